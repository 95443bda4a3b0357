-- A proof, as a certificate holds it. Being STABLE, the function reads one snapshot and judges one moment throughout.

CREATE OR REPLACE FUNCTION certified_node(n nodes, s states, moment timestamptz) RETURNS jsonb
LANGUAGE plpgsql STABLE AS $$
DECLARE
    either constant jsonb := jsonb_build_object(
        'node_id', n.node_id, 'parent_node_ids', n.parent_ids, 'claim', n.claim, 'formula', n.formula,
        'erased', n.erased_seal IS NOT NULL, 'epistemic_label', label_at(n, s, moment), 'status', status_at(n, s, moment),
        'reason', status_reason(n, s, moment), 'confidence', s.confidence::double precision,
        'valid_from', show_time(n.valid_from), 'valid_until', show_time(n.valid_until), 'pending_until', show_time(n.starts_at));
BEGIN
    IF n.source IS NOT NULL THEN
        RETURN either || jsonb_build_object(
            'kind', 'input', 'role', n.role, 'source', n.source, 'source_ref', n.source_ref, 'origin', n.origin,
            'timestamp', show_time(n.stamped_at), 'excerpt', n.excerpt, 'excerpt_hash', hex(key_of(n.excerpt)),
            'plain_marks', n.plain_marks, 'passage', CASE WHEN n.thread IS NOT NULL THEN true END);
    END IF;
    RETURN either || jsonb_build_object(
        'kind', 'step', 'transform_type', n.transform_type, 'assumptions', coalesce(n.assumptions, '{}'),
        'speculative', n.label = 'speculative',
        'words_confirmed', CASE WHEN warrant_of(n) ? 'own_words' AND reservation(n.ledger_id, n.node_id) IS NULL THEN true END,
        'verdict', (SELECT jsonb_build_object('verifier', v.verifier, 'version', v.version, 'grader_tier', v.grader,
                                              'passed', v.passed, 'trusted', d.trusted, 'score', v.score::double precision,
                                              'failure', v.failure, 'reason', v.reason)
                    FROM deciding_verdict(n.ledger_id, n.node_id) d, verdicts_of(n.ledger_id, n.node_id) v
                    WHERE v.verdict_id = d.verdict_id));
END $$;

-- A heading, then the nodes, parents first. Unless `this_node`, the id of a belief stands for its best node.
-- A node keeps the wording that it was stored with, so the heading has every wording that a pack has ever declared.
CREATE OR REPLACE FUNCTION ledger_client.certificate(ledger_name text, id bigint, this_node boolean) RETURNS SETOF jsonb
LANGUAGE plpgsql STABLE SECURITY DEFINER SET search_path = ledger_private, pg_temp AS $$
DECLARE
    head constant ledgers := head_of(ledger_name);
    lid constant integer := head.ledger_id;
    moment constant timestamptz := statement_timestamp();
    named constant nodes := existing_node(lid, id);
    proved constant bigint := CASE WHEN this_node OR named.belief_id <> id THEN id ELSE (SELECT b.node_id FROM belief_row(lid, id) b) END;
    ids constant bigint[] := ARRAY(SELECT with_ancestors(lid, ARRAY[proved]));
BEGIN
    RETURN NEXT jsonb_build_object(
        'ledger', ledger_name, 'exported_at', show_time(moment), 'belief_id', named.belief_id, 'node_id', proved,
        'head', (SELECT c.position || ':' || hex(c.hash) FROM chain c WHERE c.position = head.position AND c.ledger_id = lid),
        'sources', ARRAY(SELECT jsonb_build_object('name', s.name, 'kind', s.kind, 'trusted', s.trusted)
                         FROM (SELECT DISTINCT n.source FROM unnest(ids) x, node_at(lid, x) n) used
                         JOIN sources s ON s.name = used.source AND s.ledger_id = lid
                         ORDER BY s.name COLLATE "C"),
        'wordings', ARRAY(SELECT DISTINCT jsonb_build_object('predicate', split_part(a.subject, '/', 1), 'args', a.state -> 'args',
                                                             'says', a.state -> 'says')
                          FROM acts a
                          WHERE a.act_id BETWEEN 1 AND head.last_act_id AND a.ledger_id = lid AND a.kind = 'predicate'
                            AND a.state ->> 'says' IS NOT NULL
                          ORDER BY 1));
    RETURN QUERY SELECT certified_node(n, s, moment) FROM unnest(ids) x, node_at(lid, x) n, state_at(lid, x) s ORDER BY n.node_id;
END $$;
