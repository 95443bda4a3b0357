-- Judges again what release 0.1.0 stored. Its checkers took a step to need all its parents, and looked no further down.
-- It also forgot that a source had been retracted as a whole, and what an erased entry had stood for.

CREATE OR REPLACE FUNCTION begin_upgrade_write(ledger_name text) RETURNS ledgers
LANGUAGE plpgsql AS $$
BEGIN
    IF narrowed_to() IS NOT NULL OR NOT holds_role('verifier') THEN
        PERFORM forbid(format('%s may not judge a ledger again, since that records verdicts', actor()),
                       'It takes a login with both ledger_admin and ledger_verifier, such as the database''s owner.');
    END IF;
    RETURN begin_write(ledger_name);
END $$;

CREATE OR REPLACE FUNCTION end_upgrade_write(head ledgers) RETURNS ledgers
LANGUAGE sql
RETURN end_write(head, 'upgrade', 'the upgrade from release 0.1.0 judged it again, by what its proof really needs');

-- Retracting a source was recorded only as its effect. One write that left none of its inputs standing is taken for that,
-- unless it retracted just one and the source has gone on since.
CREATE OR REPLACE FUNCTION sources_once_retracted(head ledgers) RETURNS TABLE (source text, retracted_at timestamptz, resumed_at timestamptz)
LANGUAGE sql STABLE
BEGIN ATOMIC
    SELECT DISTINCT ON (fell.source) fell.source, fell.changed_at, later.resumed_at
    FROM (SELECT n.source, h.changed_at, h.position, count(*) AS inputs
          FROM all_nodes(head) n, stored_state(head.ledger_id, n.node_id) s, history h
          WHERE n.source IS NOT NULL AND s.retracted AND n.erased_seal IS NULL AND h.node_id = n.node_id AND h.ledger_id = head.ledger_id
            AND h.status = 'retracted' AND h.was <> 'retracted'
          GROUP BY 1, 2, 3) fell,
         LATERAL (SELECT c.written_at FROM chain c
                  WHERE c.ledger_id = head.ledger_id
                    AND c.position = (SELECT min(n.position) FROM all_nodes(head) n WHERE n.source = fell.source AND n.position > fell.position)
                  UNION ALL SELECT NULL LIMIT 1) later (resumed_at)
    WHERE NOT EXISTS (SELECT FROM all_nodes(head) n, past_state(head.ledger_id, n.node_id, fell.changed_at) s
                      WHERE n.source = fell.source AND NOT s.retracted)
      AND (fell.inputs > 1 OR later.resumed_at IS NULL)
    ORDER BY fell.source, fell.changed_at DESC;
END;

-- Of an erased fact, only its source and time are known. The history shows which value it had replaced.
CREATE OR REPLACE FUNCTION remains_by_history(lid integer) RETURNS TABLE (node_id bigint, remains jsonb)
LANGUAGE sql STABLE
BEGIN ATOMIC
    SELECT n.node_id,
           CASE WHEN is_root(n.role, n.label) THEN '{"facts": [{}]}' ELSE '{}' END::jsonb || coalesce((
               SELECT jsonb_build_object('series', hex(k.series_key), 'at', show_time(n.stamped_at), 'guess', before.condition_ids <> '{}')
               FROM chain c, history revived, state_as_of(lid, revived.node_id, c.written_at - interval '1 microsecond') was,
                    node_at(lid, revived.node_id) older, keyed_value(lid, older.tree) k
               WHERE c.position = erasure.position AND c.ledger_id = lid AND revived.ledger_id = lid
                 AND revived.change_id BETWEEN span(c.spans, 'change', 0) AND span(c.spans, 'change', 1)
                 AND was.outdated_at = n.stamped_at AND revived.outdated_at IS DISTINCT FROM n.stamped_at
               LIMIT 1), '{}')
    FROM acts erasure, jsonb_array_elements(erasure.state -> 'node') id, node_at(lid, id::bigint) n,
         LATERAL (SELECT * FROM history h WHERE h.node_id = n.node_id AND h.ledger_id = lid AND h.position < erasure.position
                  ORDER BY h.change_id DESC LIMIT 1) before
    WHERE erasure.ledger_id = lid AND erasure.kind = 'erasure' AND n.role = 'evidence' AND n.is_fact
      AND NOT before.retracted AND NOT before.replaced;
END;

-- Applies the rules that need no verifier, and returns the number of nodes.
CREATE OR REPLACE FUNCTION ledger_client.begin_judging_again(ledger_name text) RETURNS bigint
LANGUAGE plpgsql SECURITY DEFINER SET search_path = ledger_private, pg_temp AS $$
DECLARE
    lid constant integer := granted_ledger(ledger_name);
    head ledgers;
    remembered bigint[] := '{}';
    r record;
BEGIN
    -- The revision has emptied these tables, whose keys have changed. Even the clock's write needs them.
    IF EXISTS (SELECT FROM progress p WHERE p.name = 'judged by 0.1.0' AND p.ledger_id = lid) THEN
        PERFORM index_nodes(array_agg(ROW(n.*)::nodes)) FROM nodes n
        WHERE is_in(n.ledger_id, lid) AND (n.parent_ids[3] IS NOT NULL OR needs_lookups(n.tree, n.is_fact, n.source, n.formula))
        GROUP BY n.node_id / 10000;
        PERFORM index_verdicts(lid, v.node_id) FROM verdicts v WHERE is_in(v.ledger_id, lid) AND (v.watches IS NOT NULL OR v.grader <> 'exact');
    END IF;
    head := seal_old_audits(begin_upgrade_write(ledger_name));
    FOR r IN SELECT * FROM remains_by_history(lid) x WHERE x.remains <> '{}' LOOP
        PERFORM set_marks(lid, ARRAY[r.node_id], jsonb_build_object('remains', r.remains));
        remembered := remembered || r.node_id;
    END LOOP;
    FOR r IN SELECT * FROM sources_once_retracted(head) LOOP
        UPDATE sources s SET retracted_at = r.retracted_at, resumed_at = r.resumed_at WHERE s.name = r.source AND s.ledger_id = lid;
        head := record_setting(head, 'source', r.source);
    END LOOP;
    head := settle(
        head, remembered || ARRAY(SELECT n.node_id FROM all_nodes(head) n
                                  WHERE n.has_period OR n.is_fact AND value_time(n, NULL) > head.written_at AND is_keyed(lid, n.tree)),
        all_watchers(lid) || ARRAY(SELECT n.node_id FROM all_nodes(head) n, state_at(lid, n.node_id) s
                                   WHERE n.tree ->> 0 = 'and' OR n.source IS NULL AND s.retracted OR n.is_fact AND is_keyed(lid, n.tree)));
    PERFORM end_upgrade_write(head);
    -- The rules can now eliminate, and some steps that stood in the worker's way no longer do.
    DELETE FROM bookmarks b WHERE b.ledger_id = lid;
    DELETE FROM progress p WHERE p.name = 'judged by 0.1.0' AND p.ledger_id = lid;
    RETURN head.last_node_id;
END $$;

-- The steps in a span of ids that one of these verifiers decides, each with that verdict's verifier and time.
CREATE OR REPLACE FUNCTION ledger_client.steps_to_judge_again(ledger_name text, names text[], after_id bigint, through_id bigint)
RETURNS TABLE (step jsonb, verifier text, given_at timestamptz, passed boolean)
LANGUAGE plpgsql STABLE SECURITY DEFINER SET search_path = ledger_private, pg_temp AS $$
DECLARE
    lid constant integer := granted_ledger(ledger_name);
BEGIN
    RETURN QUERY
    SELECT shown, v.verifier, (SELECT c.written_at FROM chain c WHERE c.position = v.position AND c.ledger_id = lid), v.passed
    FROM nodes_between(lid, after_id, through_id) n, deciding_verdict(lid, n.node_id) d,
         LATERAL (SELECT * FROM verdicts x WHERE x.verdict_id = d.verdict_id AND x.ledger_id = lid OFFSET 0) v,
         steps_shown(lid, ARRAY[n.node_id], n.tree IS NULL, true) shown
    WHERE n.source IS NULL AND n.erased_seal IS NULL AND v.grader = 'exact' AND v.verifier = ANY (names)
    ORDER BY n.node_id;
END $$;

CREATE OR REPLACE FUNCTION ledger_client.judge_again(ledger_name text, given jsonb) RETURNS void
LANGUAGE plpgsql SECURITY DEFINER SET search_path = ledger_private, pg_temp AS $$
DECLARE
    added constant record := add_verdicts(begin_upgrade_write(ledger_name), given);
BEGIN
    PERFORM end_upgrade_write(settle(added.head, added.judged));
END $$;
