-- What memory reads: the passages that a quote may be in, those around one, and those that the worker has yet to see.

-- The passages of every version of a text, those that stand first.
CREATE OR REPLACE FUNCTION ledger_client.earlier_passages(ledger_name text, source_name text, ref text) RETURNS SETOF text
LANGUAGE plpgsql STABLE SECURITY DEFINER SET search_path = ledger_private, pg_temp AS $$
DECLARE
    lid constant integer := granted_ledger(ledger_name);
BEGIN
    RETURN QUERY
    SELECT n.claim FROM of_origin(lid, origin_key_of(source_name, ref)) n, state_at(lid, n.node_id) s
    WHERE n.thread IS NOT NULL AND n.claim IS NOT NULL ORDER BY s.replaced, n.node_id DESC;
END $$;

-- Passages that have all of a quote's terms or, if it has none, any: the strongest first, and then the newest.
CREATE OR REPLACE FUNCTION ledger_client.quotable_passages(ledger_name text, quote text)
RETURNS TABLE (node_id bigint, status text, words text, source text)
LANGUAGE plpgsql STABLE SECURITY DEFINER SET search_path = ledger_private, pg_temp AS $$
DECLARE
    head constant ledgers := head_of(ledger_name);
    lid constant integer := head.ledger_id;
    terms constant text[] := ARRAY(SELECT terms_in(lower(quote COLLATE "C"), false));
    has_terms constant boolean := terms <> '{}';
BEGIN
    RETURN QUERY
    SELECT n.node_id, status_at(n, s, statement_timestamp()), n.claim, n.source
    FROM (SELECT r.node_id FROM unnest('{"said ","heard "}'::text[]) shelf, rows_with_all(head, term_keys(lid, terms, shelf), NULL) r WHERE has_terms
          UNION ALL
          SELECT x.node_id FROM nodes_between(lid, CASE WHEN has_terms THEN counter_at(lid, 'indexed') ELSE 0 END, head.last_node_id) x
          WHERE x.thread IS NOT NULL) found,
         node_at(lid, found.node_id) n, state_at(lid, found.node_id) s
    WHERE n.claim IS NOT NULL
    ORDER BY status_rank(status_at(n, s, statement_timestamp())), n.label = 'speculative', n.stamped_at DESC, n.node_id DESC
    LIMIT 5000;
END $$;

-- A passage and, in order, up to `reach` on each side: of the latest capture that holds it or, if it is all of that and
-- `turns` are wanted, of its thread.
CREATE OR REPLACE FUNCTION ledger_client.passages_around(ledger_name text, id bigint, reach integer, turns boolean) RETURNS bigint[]
LANGUAGE plpgsql STABLE SECURITY DEFINER SET search_path = ledger_private, pg_temp AS $$
DECLARE
    lid constant integer := granted_ledger(ledger_name);
    n constant nodes := existing_node(lid, id);
    ids constant bigint[] := coalesce((SELECT v.node_ids FROM versions_of(lid, n.origin_key) v WHERE id = ANY (v.node_ids) LIMIT 1),
                                      (SELECT d.node_ids FROM derivations d WHERE d.derivation_id = n.derivation_id AND d.ledger_id = lid));
BEGIN
    IF n.thread IS NULL OR n.claim IS NULL THEN
        PERFORM bad_input(format('node %s', id), CASE WHEN n.claim IS NULL THEN 'it was erased' ELSE 'it is not a passage of a captured text' END);
    ELSIF cardinality(ids) = 1 AND turns THEN
        RETURN ARRAY(SELECT x.node_id FROM (SELECT * FROM turns_around(n, reach, reach) UNION ALL SELECT n.*) x ORDER BY x.stamped_at, x.node_id);
    END IF;
    RETURN ids[array_position(ids, id) - reach:array_position(ids, id) + reach];
END $$;

-- Among the beliefs of the last 200 uses, those that were supported then and have since fallen, the last used first.
CREATE OR REPLACE FUNCTION ledger_client.fallen_beliefs(ledger_name text) RETURNS TABLE (node_id bigint, status text, claim text)
LANGUAGE plpgsql STABLE SECURITY DEFINER SET search_path = ledger_private, pg_temp AS $$
DECLARE
    head constant ledgers := head_of(ledger_name);
    lid constant integer := head.ledger_id;
BEGIN
    RETURN QUERY
    SELECT n.node_id, status_at(n, s, statement_timestamp()), n.claim
    FROM (SELECT DISTINCT ON (u.belief_id) * FROM uses u
          WHERE u.use_id > head.last_use_id - 200 AND u.use_id <= head.last_use_id AND u.ledger_id = lid AND u.status = 'supported'
          ORDER BY u.belief_id, u.use_id DESC) used,
         node_at(lid, used.node_id) n, state_at(lid, used.node_id) s
    WHERE n.claim IS NOT NULL AND status_at(n, s, statement_timestamp()) NOT IN ('supported', 'conditional', 'pending')
      AND NOT EXISTS (SELECT FROM nodes_of_belief(lid, used.belief_id, NULL, NULL) b WHERE b.status = 'supported')
    ORDER BY used.use_id DESC;
END $$;

-- The next few passages of one capture that the worker has not read, with the turn before them and some of the keys in use.
-- It reads what people say, and what is supported. With none, the bookmark may move to the `last_id` of all.
CREATE OR REPLACE FUNCTION ledger_client.unread_passages(ledger_name text, most integer, from_id bigint, OUT ids bigint[],
                                                         OUT last_id bigint, OUT turn_before bigint, OUT keys text[])
LANGUAGE plpgsql STABLE SECURITY DEFINER SET search_path = ledger_private, pg_temp AS $$
DECLARE
    lid constant integer := granted_ledger(ledger_name);
    read_id constant bigint := coalesce(from_id - 1, counter_at(lid, 'remembered'));
    first_read nodes;
    n nodes;
BEGIN
    ids := '{}';
    FOR n IN
        SELECT x.* FROM nodes x, state_at(lid, x.node_id) s
        WHERE x.ledger_id = lid AND x.node_id > read_id AND x.tree IS NULL AND x.role = 'evidence' AND x.label <> 'speculative'
          AND x.thread IS NOT NULL AND (s.standing = 'supported' OR s.standing = 'conditional' AND starts_with(x.source, 'person:'))
        ORDER BY x.node_id LIMIT most
    LOOP
        first_read := CASE WHEN ids = '{}' THEN n ELSE first_read END;
        EXIT WHEN n.derivation_id <> first_read.derivation_id;
        ids := ids || n.node_id;
    END LOOP;
    last_id := coalesce(ids[cardinality(ids)], nullif((head_of(ledger_name)).last_node_id, read_id));
    IF ids <> '{}' THEN
        turn_before := (SELECT t.node_id FROM turns_around(first_read, 1, 0) t);
        keys := ARRAY(SELECT k.key FROM memory_keys(lid) k ORDER BY k.first_id LIMIT 100);
    END IF;
END $$;
