-- What has become of a derivation, as its submitter is told.

CREATE OR REPLACE FUNCTION logged_outcome(d derivations) RETURNS jsonb
LANGUAGE sql STABLE
RETURN jsonb_build_object('derivation_id', d.derivation_id, 'status', d.status, 'belief_id', NULL, 'confidence', NULL,
                          'failure', d.failure, 'failed_node', NULL, 'reason', d.reason);

-- That of a record with steps, none of which has failed, from its conclusion.
CREATE OR REPLACE FUNCTION concluded(d derivations, n nodes, s states, moment timestamptz) RETURNS jsonb
LANGUAGE plpgsql STABLE AS $$
DECLARE
    status constant text := status_at(n, s, moment);
    reason text;
BEGIN
    IF status <> 'supported' THEN
        reason := status_reason(n, s, moment);
    END IF;
    RETURN jsonb_build_object('derivation_id', d.derivation_id, 'status', status, 'belief_id', n.belief_id,
                              'confidence', s.confidence, 'failure', NULL, 'failed_node', NULL, 'reason', reason);
END $$;

-- As its nodes stand now.
CREATE OR REPLACE FUNCTION outcome_of(d derivations, moment timestamptz) RETURNS jsonb
LANGUAGE plpgsql STABLE AS $$
DECLARE
    lid constant integer := d.ledger_id;
BEGIN
    IF d.conclusion_id IS NULL THEN
        RETURN logged_outcome(d);
    END IF;
    RETURN (SELECT concluded(d, n, s, moment) FROM node_at(lid, d.conclusion_id) n, state_at(lid, d.conclusion_id) s)
        || coalesce((SELECT jsonb_build_object('status', s.standing, 'failure', coalesce(v.failure, 'R-7'), 'failed_node', x.name,
                                               'reason', CASE WHEN v.passed THEN status_reason(n, s, moment) ELSE v.reason END)
                     FROM unnest(d.node_names, d.node_ids) WITH ORDINALITY x (name, id, place), state_at(lid, x.id) s,
                          node_at(lid, x.id) n, deciding_verdict(lid, x.id) v
                     WHERE s.standing = 'verification_failed'
                     ORDER BY x.place
                     LIMIT 1), '{}');
END $$;

CREATE OR REPLACE FUNCTION named_nodes(d derivations) RETURNS jsonb
LANGUAGE plpgsql STABLE AS $$
DECLARE
    names constant text[] := coalesce(d.node_names, '{}');
    ids constant bigint[] := d.node_ids;
    pairs text[] := '{}';
BEGIN
    FOR i IN 1..cardinality(names) LOOP
        pairs[i] := to_json(names[i])::text || ':' || ids[i];
    END LOOP;
    RETURN ('{"nodes": {' || array_to_string(pairs, ',') || '}}')::jsonb;
END $$;
