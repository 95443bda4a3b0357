-- The log of derivations, and what a record's submitter is told.

-- As it is before anything is stored.
CREATE OR REPLACE FUNCTION log_entry(head ledgers, logged jsonb) RETURNS derivations
LANGUAGE plpgsql AS $$
DECLARE
    d derivations;
BEGIN
    d.ledger_id := head.ledger_id;
    d.position := head.position;
    d.producer := logged ->> 'producer';
    d.model_version := logged ->> 'model_version';
    d.consequence_tier := coalesce((logged ->> 'consequence_tier')::numeric, 1);
    d.status := CASE WHEN logged #> '{missing_evidence,0}' IS NOT NULL THEN 'insufficient' ELSE 'recorded' END;
    d.node_ids := '{}';
    d.record := logged;
    d.salt := gen_random_uuid();
    RETURN d;
END $$;

-- What has become of a derivation, as its nodes stand now. Those of a `settled` one are known to be plain.
CREATE OR REPLACE FUNCTION outcome_of(d derivations, moment timestamptz, settled boolean DEFAULT false) RETURNS jsonb
LANGUAGE plpgsql STABLE AS $$
DECLARE
    lid constant integer := d.ledger_id;
    outcome constant jsonb := jsonb_build_object(
        'derivation_id', d.derivation_id, 'status', d.status, 'belief_id', NULL, 'confidence', NULL, 'failure', d.failure,
        'failed_node', NULL, 'reason', d.reason, 'nodes', '{}'::jsonb);
BEGIN
    IF d.conclusion_id IS NULL OR settled THEN
        RETURN outcome || named_nodes(d) || coalesce((
            SELECT jsonb_build_object('status', 'supported', 'belief_id', n.belief_id, 'confidence', n.confidence)
            FROM node_at(lid, d.conclusion_id) n), '{}');
    END IF;
    RETURN outcome || named_nodes(d)
        || (SELECT jsonb_build_object('status', status_at(n, s, moment), 'belief_id', n.belief_id, 'confidence', s.confidence,
                                      'failure', NULL, 'reason', status_reason(n, s, moment))
            FROM node_at(lid, d.conclusion_id) n, state_at(lid, d.conclusion_id) s)
        || coalesce((SELECT jsonb_build_object('status', s.standing, 'failure', coalesce(v.failure, 'R-7'), 'failed_node', x.name,
                                               'reason', CASE WHEN v.passed THEN status_reason(n, s, moment) ELSE v.reason END)
                     FROM unnest(d.node_names, d.node_ids) WITH ORDINALITY x (name, id, place), stored_state(lid, x.id) s,
                          node_at(lid, x.id) n, deciding_verdict(lid, x.id) v
                     WHERE s.standing = 'verification_failed'
                     ORDER BY x.place
                     LIMIT 1), '{}');
END $$;

CREATE OR REPLACE FUNCTION with_outcome(d derivations, outcome jsonb) RETURNS derivations
LANGUAGE plpgsql IMMUTABLE AS $$
BEGIN
    d.status := outcome ->> 'status';
    d.failure := outcome ->> 'failure';
    d.reason := CASE WHEN d.failure IS NOT NULL THEN outcome ->> 'reason' END;
    RETURN d;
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
