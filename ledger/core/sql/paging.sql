-- Beliefs a page at a time, by id.

-- The beliefs that began in a span of ids and, if there is a pattern, are facts that match it.
CREATE OR REPLACE FUNCTION beliefs_between(lid integer, pattern jsonb, after_id bigint, through_id bigint) RETURNS SETOF bigint
LANGUAGE plpgsql STABLE AS $$
BEGIN
    IF pattern IS NULL THEN
        RETURN QUERY
        SELECT n.node_id FROM generate_series(after_id + 1, through_id) id, node_at(lid, id) n WHERE n.belief_id = n.node_id;
        RETURN;
    END IF;
    RETURN QUERY
    SELECT n.node_id FROM matching(lid, pattern, '{}', after_id, through_id) m, node_at(lid, m.node_id) n
    WHERE n.belief_id = n.node_id;
    -- A belief whose first node was erased still has that node's id, and only its other nodes have its words.
    IF EXISTS (SELECT FROM barred_keys b WHERE b.ledger_id = lid) THEN
        RETURN QUERY
        SELECT n.node_id FROM nodes n
        WHERE n.erased_seal IS NOT NULL AND n.ledger_id = lid AND n.node_id > after_id AND n.node_id <= through_id AND EXISTS (
            SELECT FROM belief_nodes(lid, n.node_id) x WHERE x.is_fact AND unify(pattern, x.tree, '{}') IS NOT NULL OFFSET 0);
    END IF;
END $$;

-- Where a span of ids ends that holds `size` nodes which could match.
CREATE OR REPLACE FUNCTION span_end(head ledgers, pattern jsonb, after_id bigint, size bigint) RETURNS bigint
LANGUAGE plpgsql STABLE AS $$
DECLARE
    wanted bigint;
BEGIN
    IF pattern IS NULL OR after_id + size >= head.last_node_id THEN
        RETURN least(after_id + size, head.last_node_id);
    END IF;
    wanted := narrowest_key(head.ledger_id, keys_of(pattern));
    RETURN coalesce((SELECT id FROM found_by(head.ledger_id, wanted, after_id) id OFFSET size - 1 LIMIT 1), head.last_node_id);
END $$;

-- At most `most` beliefs (NULL: all) with ids above `after_id`. The span doubles until the page is full, so the
-- work is in proportion to what the page holds and passes over. Unless it is to have `all_roots`, those that take a walk are NULL.
CREATE OR REPLACE FUNCTION ledger_client.belief_page(ledger_name text, pattern jsonb, supported_only boolean, as_of timestamptz,
                                                     valid_at timestamptz, after_id bigint, most bigint, all_roots boolean)
RETURNS TABLE (belief_id bigint, node_id bigint, claim text, formula text, epistemic_label text, status text,
               confidence double precision, assurance text, root_evidence_ids bigint[], independent_confirmations integer)
LANGUAGE plpgsql STABLE SECURITY DEFINER SET search_path = ledger_private, pg_temp AS $$
DECLARE
    head constant ledgers := head_of(ledger_name);
    lid constant integer := head.ledger_id;
    wanted bigint := least(most, head.last_node_id);
    span bigint := wanted;
    through_id bigint;
    current_ids bigint[];
    ids bigint[];
    served bigint;
BEGIN
    IF pattern IS NOT NULL THEN
        pattern := canonical_pattern(pattern, 'pattern');
        current_ids := CASE WHEN supported_only AND coalesce(as_of, valid_at) IS NULL THEN current_values(lid, pattern, '{}') END;
    END IF;
    WHILE wanted > 0 AND after_id < head.last_node_id LOOP
        IF current_ids IS NULL THEN
            through_id := span_end(head, pattern, after_id, span);
            ids := ARRAY(SELECT beliefs_between(lid, pattern, after_id, through_id) ORDER BY 1);
        ELSE
            through_id := head.last_node_id;
            ids := ARRAY(SELECT DISTINCT n.belief_id FROM unnest(current_ids) id, node_at(lid, id) n
                         WHERE n.belief_id > after_id AND unify(pattern, n.tree, '{}') IS NOT NULL ORDER BY 1);
        END IF;
        RETURN QUERY
        SELECT x.id, b.node_id, b.claim, b.formula, b.epistemic_label, b.status, b.confidence, b.assurance,
               coalesce(b.root_evidence_ids, CASE WHEN all_roots THEN walk_roots(lid, b.node_id, as_of) END), b.independent_confirmations
        FROM unnest(ids) x (id), belief_row(lid, x.id, as_of, valid_at, CASE WHEN cardinality(current_ids) <= 64 THEN current_ids END) b
        WHERE b.status = 'supported' OR NOT supported_only
        LIMIT wanted;
        GET DIAGNOSTICS served = ROW_COUNT;
        wanted := wanted - served;
        after_id := through_id;
        span := span * 2;
    END LOOP;
END $$;

CREATE OR REPLACE FUNCTION ledger_client.root_graph(ledger_name text, ids bigint[], as_of timestamptz)
RETURNS TABLE (node_id bigint, roots bigint[], support bigint[])
LANGUAGE plpgsql STABLE SECURITY DEFINER SET search_path = ledger_private, pg_temp AS $$
DECLARE
    lid constant integer := granted_ledger(ledger_name);
BEGIN
    RETURN QUERY SELECT * FROM root_graph(lid, ids, as_of);
END $$;
