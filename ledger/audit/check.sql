-- What `ledger check` reads. The client follows the chain and replays verdicts itself. The check_ functions compute
-- again whatever follows from other rows, and return what differs.
--
-- Each row is compared with what its parents or rivals have stored, never with a walk. Parents come first, so if every
-- row agrees with its neighbours then all are right, and the time is linear however deep the graph is.

CREATE OR REPLACE FUNCTION ledger_client.head(ledger_name text)
RETURNS TABLE ("position" bigint, hash bytea, written_at text, last_ids jsonb)
LANGUAGE sql STABLE SECURITY DEFINER SET search_path = ledger_private, pg_temp
BEGIN ATOMIC
    SELECT l.position, l.hash, instant(l.written_at), last_ids(l) FROM head_of(ledger_name) l WHERE l.ledger_id IS NOT NULL;
END;

-- One write may seal any number of rows, so an entry comes once for each piece of 256 seals.
CREATE OR REPLACE FUNCTION ledger_client.chain_entries(ledger_name text)
RETURNS TABLE ("position" bigint, written_at text, login text, action text, reason text, spans text, hash bytea,
               seal_bytes integer, seals bytea)
LANGUAGE plpgsql STABLE SECURITY DEFINER SET search_path = ledger_private, pg_temp AS $$
DECLARE
    lid constant integer := granted_ledger(ledger_name);
BEGIN
    RETURN QUERY
    SELECT c.position, instant(c.written_at), c.login, c.action, c.reason, c.spans::text, c.hash, length(c.seals),
           substr(c.seals, start, 4096)
    FROM chain c, generate_series(1, greatest(length(c.seals), 1), 4096) start
    WHERE is_in(c.ledger_id, lid)
    ORDER BY c.position, start;
END $$;

CREATE OR REPLACE VIEW sealed_rows (kind, ledger_id, id, position, moment) AS
SELECT 'act', a.ledger_id, a.act_id, a.position, NULL::timestamptz FROM acts a
UNION ALL SELECT 'change', h.ledger_id, h.change_id, h.position, h.changed_at FROM history h
UNION ALL SELECT 'derivation', d.ledger_id, d.derivation_id, d.position, NULL FROM derivations d
UNION ALL SELECT 'node', n.ledger_id, n.node_id, n.position, n.written_at FROM nodes n
UNION ALL SELECT 'outcome', o.ledger_id, o.outcome_id, NULL, NULL FROM outcomes o
UNION ALL SELECT 'use', u.ledger_id, u.use_id, u.position, NULL FROM uses u
UNION ALL SELECT 'verdict', v.ledger_id, v.verdict_id, v.position, NULL FROM verdicts v;

-- Every row of one kind as it is now, whatever the head and the chain say there should be.
CREATE OR REPLACE FUNCTION ledger_client.row_seals(ledger_name text, row_kind text) RETURNS TABLE (id bigint, seal bytea)
LANGUAGE plpgsql STABLE SECURITY DEFINER SET search_path = ledger_private, pg_temp AS $$
DECLARE
    lid constant integer := granted_ledger(ledger_name);
BEGIN
    RETURN QUERY
    SELECT r.id, r.seal
    FROM (SELECT min(x.id + 0) AS first_id, max(x.id + 0) AS last_id FROM sealed_rows x WHERE x.kind = (SELECT row_kind) AND is_in(x.ledger_id, lid)) every,
         seals_of(lid, row_kind, every.first_id, every.last_id) r
    ORDER BY r.id;
END $$;

-- A row that a later write seals must not pass for an earlier write's, or the past could be added to.
CREATE OR REPLACE FUNCTION ledger_client.check_dates(ledger_name text) RETURNS TABLE (kind text, id text, detail text)
LANGUAGE plpgsql STABLE SECURITY DEFINER SET search_path = ledger_private, pg_temp AS $$
DECLARE
    lid constant integer := granted_ledger(ledger_name);
BEGIN
    RETURN QUERY
    SELECT r.kind, r.id::text, format('it is dated as part of write %s, which did not add it', r.position)
    FROM (SELECT x.kind, x.id, x.position, x.moment FROM sealed_rows x WHERE is_in(x.ledger_id, lid) AND x.kind <> (SELECT 'outcome')
          UNION ALL
          SELECT 'change', n.change_id, n.position, NULL FROM nodes n WHERE is_in(n.ledger_id, lid) AND n.change_id IS NOT NULL) r
    WHERE (SELECT to_jsonb(r.id) BETWEEN c.spans -> r.kind -> 0 AND c.spans -> r.kind -> 1
                  AND c.written_at = coalesce(r.moment, c.written_at)
           FROM chain c WHERE c.position = r.position AND c.ledger_id = lid) IS NOT TRUE;
END $$;

-- What foreign keys would hold. Ids have no gaps, and the chain names any row that is missing, so a range is enough.
CREATE OR REPLACE FUNCTION ledger_client.check_references(ledger_name text) RETURNS TABLE (kind text, id text, detail text)
LANGUAGE plpgsql STABLE SECURITY DEFINER SET search_path = ledger_private, pg_temp AS $$
DECLARE
    head constant ledgers := head_of(ledger_name);
    lid constant integer := head.ledger_id;
    lasts constant jsonb := last_ids(head);
    registered constant text[] := ARRAY(SELECT s.name FROM sources s WHERE is_in(s.ledger_id, lid));
BEGIN
    RETURN QUERY
    SELECT r.kind, r.id::text, format('it refers to %s %s, which no write added', r.target, cited)
    FROM (SELECT 'change', h.change_id, 'node', ARRAY[h.node_id, h.cause_id] FROM history h WHERE is_in(h.ledger_id, lid)
          UNION ALL SELECT 'derivation', d.derivation_id, 'node', d.node_ids || d.conclusion_id FROM derivations d WHERE is_in(d.ledger_id, lid)
          UNION ALL SELECT 'node', n.node_id, 'derivation', ARRAY[n.derivation_id] FROM nodes n WHERE is_in(n.ledger_id, lid)
          UNION ALL SELECT 'node', n.node_id, 'node', n.parent_ids FROM nodes n WHERE is_in(n.ledger_id, lid)
          UNION ALL SELECT 'outcome', o.outcome_id, 'derivation', ARRAY[o.derivation_id] FROM outcomes o WHERE is_in(o.ledger_id, lid)
          UNION ALL SELECT 'outcome', o.outcome_id, 'verdict', ARRAY[o.verdict_id] FROM outcomes o WHERE is_in(o.ledger_id, lid)
          UNION ALL SELECT 'use', u.use_id, 'node', ARRAY[u.belief_id, u.node_id] FROM uses u WHERE is_in(u.ledger_id, lid)
          UNION ALL SELECT 'verdict', v.verdict_id, 'node', ARRAY[v.node_id] FROM verdicts v WHERE is_in(v.ledger_id, lid)
         ) r (kind, id, target, ids), unnest(r.ids) cited
    WHERE cited NOT BETWEEN 1 AND (lasts -> r.target)::bigint
    UNION ALL
    SELECT 'node', n.node_id::text, format('its source %L is not registered', n.source)
    FROM nodes n WHERE is_in(n.ledger_id, lid) AND n.source IS NOT NULL AND n.source <> ALL (registered);
END $$;

CREATE OR REPLACE FUNCTION ledger_client.check_settings(ledger_name text) RETURNS TABLE (kind text, id text, detail text)
LANGUAGE plpgsql STABLE SECURITY DEFINER SET search_path = ledger_private, pg_temp AS $$
DECLARE
    head constant ledgers := head_of(ledger_name);
BEGIN
    RETURN QUERY
    SELECT u.kind, u.subject,
           CASE WHEN u.state IS NULL THEN 'it is gone, and no write removed it'
                WHEN u.state = 'true' THEN 'it is there, and no write added it'
                ELSE format('it is %s, and no write made it so', u.state) END
    FROM unrecorded_settings(head) u
    UNION ALL
    SELECT * FROM unsealed_audits(head.ledger_id)
    ORDER BY 1, 2;
END $$;

-- Erasing leaves a row's seal as it was, so only the acts can tell an erasure from words removed by hand.
CREATE OR REPLACE FUNCTION ledger_client.check_erasures(ledger_name text) RETURNS TABLE (kind text, id text, detail text)
LANGUAGE plpgsql STABLE SECURITY DEFINER SET search_path = ledger_private, pg_temp AS $$
DECLARE
    lid constant integer := granted_ledger(ledger_name);
BEGIN
    RETURN QUERY
    SELECT coalesce(bare.kind, listed.kind), coalesce(bare.id, listed.id)::text,
           CASE WHEN listed.id IS NULL THEN 'its words are gone, and no erasure removed them'
                ELSE 'an erasure lists it, but it is not stored as erased' END
    FROM (SELECT 'derivation', d.derivation_id FROM derivations d WHERE is_in(d.ledger_id, lid) AND d.erased_seal IS NOT NULL
          UNION ALL SELECT 'node', n.node_id FROM nodes n WHERE is_in(n.ledger_id, lid) AND n.erased_seal IS NOT NULL
          UNION ALL SELECT 'use', u.use_id FROM uses u WHERE is_in(u.ledger_id, lid) AND u.erased_seal IS NOT NULL
          UNION ALL SELECT 'verdict', v.verdict_id FROM verdicts v WHERE is_in(v.ledger_id, lid) AND v.erased_seal IS NOT NULL
         ) bare (kind, id)
    FULL JOIN (SELECT list.key, erased_id::bigint
               FROM acts a, jsonb_each(a.state) list, jsonb_array_elements(list.value) erased_id
               WHERE is_in(a.ledger_id, lid) AND a.kind = 'erasure') listed (kind, id) ON (bare.kind, bare.id) = (listed.kind, listed.id)
    WHERE bare.id IS NULL OR listed.id IS NULL;
END $$;

CREATE OR REPLACE FUNCTION differences(stored jsonb, expected jsonb) RETURNS text
LANGUAGE sql STABLE
RETURN (SELECT string_agg(format('%s is %s, not %s', f.key, left(f.value::text, 80), left((expected -> f.key)::text, 80)),
                          '; ' ORDER BY f.key)
        FROM jsonb_each(stored) f WHERE f.value <> expected -> f.key);

-- A node's text and keys, from its tree or its words. `wordings` holds each predicate's declarations, newest first,
-- since a fact keeps the words that it was given when it was written.
CREATE OR REPLACE FUNCTION with_keys(n nodes, wordings jsonb) RETURNS nodes
LANGUAGE plpgsql STABLE AS $$
DECLARE
    declared jsonb;
    prose text;
BEGIN
    n.is_fact := coalesce(is_fact(n.tree), false);
    n.formula := NULL;
    IF n.tree IS NOT NULL THEN
        n.formula := show_tree(n.tree);
        n.claim_key := formal_claim_key(n.tree, n.formula);
        declared := jsonb_path_query_first(wordings -> CASE WHEN n.is_fact THEN predicate_of(n.tree) END, '$[*] ? (@.position <= $written)',
                                           jsonb_build_object('written', n.position));
        n.claim := CASE WHEN declared ->> 'template' IS NULL THEN n.formula ELSE say(n.tree, declared ->> 'template') END;
    END IF;

    -- Beyond ASCII, folding depends on the version of Unicode, which an upgrade may change. The seal covers those keys.
    prose := n.claim;
    IF n.thread IS NOT NULL THEN
        n := as_passage(n);
    ELSIF octet_length(prose) = length(prose) THEN
        prose := fold_space(prose);
        n.text_key := substr(key_of(fold_case(prose)), 1, CASE WHEN n.change_id IS NULL THEN 32 ELSE 8 END);
        n.claim_key := CASE WHEN n.tree IS NULL THEN key_of('prose:' || prose) ELSE n.claim_key END;
    END IF;
    n.excerpt_hash := CASE WHEN n.excerpt_hash IS NOT NULL THEN key_of(n.excerpt) END;
    n.origin_key := CASE WHEN n.source IS NOT NULL THEN origin_key_of(n.source, n.origin) END;

    -- A belief keeps its id when its first node is erased. Any node of the claim will do: if each agrees with that one, all do.
    n.belief_id := coalesce(
        (SELECT CASE WHEN founder.erased_seal IS NOT NULL OR founder.claim_key = n.claim_key AND founder.node_id <= n.node_id
                     THEN founder.belief_id END
         FROM (SELECT x.belief_id FROM claiming(n.ledger_id, n.claim_key) x LIMIT 1) o, node_at(n.ledger_id, o.belief_id) founder),
        n.node_id);
    RETURN n;
END $$;

CREATE OR REPLACE FUNCTION ledger_client.check_nodes(ledger_name text) RETURNS TABLE (kind text, id text, detail text)
LANGUAGE plpgsql STABLE SECURITY DEFINER SET search_path = ledger_private, pg_temp AS $$
DECLARE
    head constant ledgers := head_of(ledger_name);
    wordings constant jsonb := (
        SELECT jsonb_object_agg(p.subject, p.versions)
        FROM (SELECT a.subject,
                     jsonb_agg(jsonb_build_object('position', a.position, 'template', template_of(
                                   a.state ->> 'says', ARRAY(SELECT jsonb_array_elements_text(a.state -> 'args'))))
                               ORDER BY a.act_id DESC) AS versions
              FROM acts a WHERE is_in(a.ledger_id, head.ledger_id) AND a.kind = 'predicate' GROUP BY a.subject) p);
    r record;
    n nodes;
    expected nodes;
BEGIN
    FOR r IN
        SELECT x AS node, ARRAY(SELECT lineage_of(p, NULL, NULL)
                                FROM unnest(x.parent_ids) parent_id, node_at(head.ledger_id, parent_id) p) AS parents
        FROM all_nodes(head) x
    LOOP
        n := r.node;
        expected := with_lineage(n, r.parents);
        IF n.erased_seal IS NULL THEN
            expected := with_keys(expected, wordings);
        END IF;
        IF expected IS DISTINCT FROM n THEN
            RETURN QUERY SELECT 'node', n.node_id::text, differences(to_jsonb(n), to_jsonb(expected));
        END IF;
    END LOOP;
END $$;

-- A state is judged at the moment when it was stored. What the clock has changed since then is no difference.
CREATE OR REPLACE FUNCTION ledger_client.check_states(ledger_name text) RETURNS TABLE (kind text, id text, detail text)
LANGUAGE plpgsql STABLE SECURITY DEFINER SET search_path = ledger_private, pg_temp AS $$
DECLARE
    head constant ledgers := head_of(ledger_name);
    lid constant integer := head.ledger_id;
    r record;
    s states;
    expected states;
BEGIN
    kind := 'state';
    -- One query reads it all. Statements for each node would spend most of their time in starting.
    FOR r IN
        SELECT n AS node, stored AS state, m.*, repeated, p.states AS parents, b.*,
               (SELECT h FROM past_state(lid, n.node_id, 'infinity') h) AS latest,
               CASE WHEN n.source IS NULL AND EXISTS (SELECT FROM watches_of(lid, n.node_id) OFFSET 0)
                    THEN first_intruder(lid, n.node_id) END AS intruder_id
        FROM generate_series(1, head.last_node_id, 10000) first_id,
             conflict_marks(lid, ARRAY(SELECT generate_series(first_id, least(first_id + 9999, head.last_node_id)))) m,
             node_at(lid, m.node_id) n, state_at(lid, m.node_id) stored,
             repeated_step(n, stored) repeated, states_at(lid, n.parent_ids) p, backing_of(n) b
    LOOP
        id := (r.node).node_id;
        s := r.state;
        IF s.status IS NULL THEN
            detail := 'it has none';
            RETURN NEXT;
            CONTINUE;
        END IF;

        expected := r.latest;
        IF expected IS DISTINCT FROM s THEN
            detail := CASE WHEN expected.node_id IS NULL THEN 'it has no history'
                           ELSE 'by its history, ' || differences(to_jsonb(s), to_jsonb(expected)) END;
            RETURN NEXT;
        END IF;

        expected := s;
        expected.retracted := s.retracted OR (r.node).erased_seal IS NOT NULL;
        expected.intruded := r.intruder_id IS NOT NULL;
        expected.contradicted_from := r.contradicted_from;
        expected.lemma_contradicted_from := r.lemma_contradicted_from;
        expected.disputed := r.disputed;
        expected.repeats_id := r.repeated;
        expected := next_state(r.node, expected, r.parents, r.grader, r.passed, r.cap, r.untrusted, r.warrant, s.changed_at);
        IF expected IS DISTINCT FROM s THEN
            detail := 'computed again, ' || differences(to_jsonb(s), to_jsonb(expected));
            RETURN NEXT;
        END IF;
    END LOOP;

    RETURN QUERY
    SELECT 'state', node_id::text,
           'computed again, ' || differences(jsonb_build_object('outdated_at', marked.outdated_at, 'lapsed_at', marked.lapsed_at),
                                             jsonb_build_object('outdated_at', due.successor_at, 'lapsed_at', due.evidence_at))
    FROM (SELECT t.node_id, t.outdated_at, CASE WHEN n.parent_ids = '{}' THEN t.lapsed_at END AS lapsed_at
          FROM states t, node_at(lid, t.node_id) n WHERE is_in(t.ledger_id, lid) AND coalesce(t.outdated_at, t.lapsed_at) IS NOT NULL) marked
    FULL JOIN (SELECT next.node_id, next.successor_at, CASE WHEN n.parent_ids = '{}' THEN next.evidence_at END AS evidence_at
               FROM (SELECT DISTINCT x.series_key FROM series x WHERE is_in(x.ledger_id, lid)) every,
                    successors(lid, every.series_key, '-infinity', head.written_at) next, node_at(lid, next.node_id) n) due USING (node_id)
    WHERE (marked.outdated_at, marked.lapsed_at) IS DISTINCT FROM (due.successor_at, due.evidence_at);

    RETURN QUERY
    SELECT 'state', m.node_id::text, format('computed again, replaced is %s, not %s', m.was_replaced::text, m.is_replaced::text)
    FROM memory_keys(lid) k, memories_of(lid, k.key, head.written_at) m WHERE m.was_replaced <> m.is_replaced;

    RETURN QUERY
    SELECT 'state', t.node_id::text, 'there is no such node'
    FROM states t WHERE is_in(t.ledger_id, lid) AND t.node_id NOT BETWEEN 1 AND head.last_node_id;
END $$;

-- The tables through which nodes are found. A row missing from one would hide a node from a retraction or a conflict.
CREATE OR REPLACE FUNCTION ledger_client.check_indexes(ledger_name text) RETURNS TABLE (kind text, id text, detail text)
LANGUAGE plpgsql STABLE SECURITY DEFINER SET search_path = ledger_private, pg_temp AS $$
DECLARE
    head constant ledgers := head_of(ledger_name);
    lid constant integer := head.ledger_id;
BEGIN
    RETURN QUERY
    SELECT 'node', r.node_id::text,
           format(CASE WHEN bool_or(r.stored) THEN '%s has a row for it that does not belong: %s' ELSE '%s lacks its row %s' END,
                  r.home, r.content)
    FROM (SELECT true, 'edges', e.node_id, ROW(e.*)::text FROM edges e WHERE is_in(e.ledger_id, lid)
          UNION ALL SELECT true, 'lookups', x.node_id, ROW(x.*)::text FROM lookups x WHERE is_in(x.ledger_id, lid)
          UNION ALL SELECT true, 'series', x.node_id, ROW(x.*)::text FROM series x WHERE is_in(x.ledger_id, lid)
          UNION ALL SELECT true, 'watchers', x.node_id, ROW(x.*)::text FROM watchers x WHERE x.ledger_id = lid
          UNION ALL
          SELECT false, due.home, n.node_id, due.content
          FROM all_nodes(head) n,
               LATERAL (SELECT 'edges', ROW(lid, parent_id, n.node_id)::text FROM unnest(n.parent_ids[3:]) parent_id
                        UNION ALL SELECT 'lookups', ROW(lid, k, n.node_id)::text FROM unnest(lookup_keys(n)) k
                        UNION ALL SELECT 'lookups', ROW(lid, k, n.node_id)::text FROM verdict_keys(n) k WHERE n.source IS NULL
                        UNION ALL SELECT 'series', x::text FROM state_at(lid, n.node_id) s, series_row(n, s) x WHERE (SELECT has_keys(lid))
                        UNION ALL SELECT 'watchers', x::text FROM watcher_rows(lid, n.node_id) x
                        OFFSET 0) due (home, content)
         ) r (stored, home, node_id, content)
    GROUP BY r.node_id, r.home, r.content
    HAVING bool_or(r.stored) = bool_and(r.stored)
    ORDER BY r.node_id, r.home, r.content;
END $$;

-- Every verdict. One that the named verifiers may replay comes with its step, and any other with the reason why not.
CREATE OR REPLACE FUNCTION ledger_client.verdicts_to_replay(ledger_name text, names text[])
RETURNS TABLE (hindrance text, verdict_id bigint, node_id bigint, verifier text, version text, passed boolean, failure text,
               given_at text, watches text, warrant text, step text)
LANGUAGE plpgsql STABLE SECURITY DEFINER SET search_path = ledger_private, pg_temp AS $$
DECLARE
    lid constant integer := granted_ledger(ledger_name);
BEGIN
    IF lid IS NULL THEN  -- Citus could not route the query.
        RETURN;
    END IF;
    RETURN QUERY
    SELECT why.hindrance, v.verdict_id, v.node_id, v.verifier, v.version, v.passed, v.failure,
           (SELECT show_time(c.written_at) FROM chain c WHERE c.position = v.position AND c.ledger_id = lid),
           coalesce(v.watches, '[]')::text, coalesce(v.warrant, '{}')::text,
           CASE WHEN why.hindrance IS NULL THEN (
               SELECT shown::text FROM node_at(lid, v.node_id) n, steps_shown(lid, ARRAY[n.node_id], n.tree IS NULL, true) shown) END
    FROM all_verdicts v
    LEFT JOIN verifiers r ON (r.name, r.ledger_id, r.version) = (v.verifier, lid, v.version),
         LATERAL (SELECT CASE WHEN v.erased_seal IS NOT NULL THEN 'erased'
                              WHEN v.verifier <> ALL (names) THEN 'other'
                              WHEN r.revoked THEN 'revoked'
                              -- An upgrade has judged the step again, by rules that this verdict did not know.
                              WHEN EXISTS (SELECT FROM verdicts o
                                           WHERE o.node_id = v.node_id AND o.ledger_id = lid AND o.verdict_id > v.verdict_id
                                             AND (SELECT c.action FROM chain c WHERE c.position = o.position AND c.ledger_id = lid) = 'upgrade'
                                             AND o.grader = 'exact' OFFSET 0) THEN 'other' END) why (hindrance)
    WHERE is_in(v.ledger_id, lid)
    ORDER BY v.verdict_id, v.node_id;
END $$;
