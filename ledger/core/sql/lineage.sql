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
        SELECT child FROM walk, children_of(lid, walk.id) child)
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
