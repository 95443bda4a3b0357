-- Walks over the graph. Each uses UNION over ids alone, so it visits a node once however many paths lead to it.

-- The first ids are included.
CREATE OR REPLACE FUNCTION with_ancestors(lid integer, ids bigint[]) RETURNS SETOF bigint
LANGUAGE plpgsql STABLE SECURITY DEFINER SET search_path = ledger_private, pg_temp AS $$
BEGIN
    RETURN QUERY
    WITH RECURSIVE walk (id) AS (
        SELECT unnest(ids)
        UNION
        SELECT unnest(n.parent_ids) FROM walk, node_at(lid, walk.id) n)
    SELECT walk.id FROM walk;
END $$;

CREATE OR REPLACE FUNCTION with_descendants(lid integer, ids bigint[]) RETURNS SETOF bigint
LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN QUERY
    WITH RECURSIVE walk (id) AS (
        SELECT unnest(ids)
        UNION
        SELECT child.node_id
        FROM walk, LATERAL (SELECT e.node_id FROM edges e WHERE e.parent_id = walk.id AND e.ledger_id = lid OFFSET 0) child)
    SELECT walk.id FROM walk;
END $$;

-- In order, each once. Most lists are short, and a query to sort one would cost more than the rest of a step.
CREATE OR REPLACE FUNCTION distinct_ids(ids bigint[]) RETURNS bigint[]
LANGUAGE plpgsql IMMUTABLE STRICT AS $$
DECLARE
    sorted bigint[] := '{}';
    id bigint;
    place integer;
BEGIN
    IF cardinality(ids) > 12 THEN
        RETURN ARRAY(SELECT DISTINCT x FROM unnest(ids) x ORDER BY x);
    END IF;
    FOREACH id IN ARRAY ids LOOP
        place := width_bucket(id, sorted);
        IF sorted[place] IS DISTINCT FROM id THEN
            sorted := sorted[:place] || id || sorted[place + 1:];
        END IF;
    END LOOP;
    RETURN sorted;
END $$;

-- Roots and conditions are kept on the node while there are at most 64. Whole sets on every node would be quadratic
-- on a running summary. NULL means "too many: walk", and stays NULL.
CREATE OR REPLACE FUNCTION merge_inline(these bigint[], those bigint[]) RETURNS bigint[]
LANGUAGE plpgsql IMMUTABLE STRICT AS $$
BEGIN
    IF these @> those THEN
        RETURN these;
    ELSIF those @> these THEN
        RETURN those;
    END IF;
    these := CASE WHEN these[cardinality(these)] < those[1] THEN these || those ELSE distinct_ids(these || those) END;
    RETURN CASE WHEN cardinality(these) <= 64 THEN these END;
END $$;

CREATE OR REPLACE FUNCTION is_root(role text, label text) RETURNS boolean
LANGUAGE sql IMMUTABLE
RETURN coalesce(role = 'evidence' AND label IN ('observed', 'stated'), false);

CREATE OR REPLACE FUNCTION walk_roots(lid integer, id bigint) RETURNS bigint[]
LANGUAGE plpgsql STABLE SECURITY DEFINER SET search_path = ledger_private, pg_temp AS $$
BEGIN
    RETURN ARRAY(
        WITH RECURSIVE walk (node_id) AS (
            SELECT id
            UNION
            SELECT unnest(n.parent_ids) FROM walk, node_at(lid, walk.node_id) n WHERE n.root_ids IS NULL)
        SELECT DISTINCT unnest(n.root_ids) FROM walk, node_at(lid, walk.node_id) n ORDER BY 1);
END $$;

CREATE OR REPLACE FUNCTION roots_of(lid integer, id bigint, inline bigint[]) RETURNS bigint[]
LANGUAGE sql STABLE
RETURN coalesce(inline, walk_roots(lid, id));

CREATE OR REPLACE FUNCTION origins_of(lid integer, ids bigint[]) RETURNS bytea[]
LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN ARRAY(SELECT DISTINCT n.origin_key FROM unnest(ids) id, node_at(lid, id) n WHERE n.role = 'evidence');
END $$;

-- What may count towards a confirmation or an at_least. A summary has roots, but confirms nothing.
CREATE OR REPLACE FUNCTION confirming_origins(n nodes) RETURNS bytea[]
LANGUAGE sql STABLE
RETURN CASE WHEN n.source IS NULL THEN origins_of(n.ledger_id, roots_of(n.ledger_id, n.node_id, n.root_ids))
            WHEN is_root(n.role, n.label) THEN ARRAY[n.origin_key]
            ELSE '{}' END;
