-- Beliefs: a claim with all its nodes, as strong as the best of them.

-- A belief's nodes, as the ledger stood at `as_of` (NULL: now), and judged for `valid_at` if that is given.
-- A caller may know that it needs no others than those `among` some ids.
CREATE OR REPLACE FUNCTION nodes_of_belief(lid integer, id bigint, as_of timestamptz, valid_at timestamptz, among bigint[] DEFAULT NULL)
RETURNS TABLE (node nodes, state states, status text)
LANGUAGE sql STABLE
BEGIN ATOMIC
    SELECT n, s, CASE WHEN valid_at IS NULL THEN status_at(n, s, coalesce(as_of, statement_timestamp()))
                      ELSE status_valid_at(n, s, valid_at) END
    FROM (SELECT x FROM belief_nodes(lid, id) x WHERE among IS NULL
          UNION ALL SELECT x FROM unnest(among) one, node_at(lid, one) x WHERE x.belief_id = id) every (n),
         state_as_of(lid, (n).node_id, as_of) s;
END;

-- A lower bound: supported nodes with roots, fewest origins first, each counted if it shares none with those before.
CREATE OR REPLACE FUNCTION confirmations(lid integer, id bigint, as_of timestamptz, valid_at timestamptz, among bigint[]) RETURNS integer
LANGUAGE plpgsql STABLE AS $$
DECLARE
    counted integer;
    taken bytea[];
    wider jsonb[];
    origins jsonb;
BEGIN
    -- Most nodes have one origin, and those can be counted all at once.
    SELECT count(DISTINCT o.keys[1]) FILTER (WHERE cardinality(o.keys) = 1),
           array_agg(o.keys[1]) FILTER (WHERE cardinality(o.keys) = 1),
           array_agg(to_jsonb(o.keys) ORDER BY cardinality(o.keys), o.node_id) FILTER (WHERE cardinality(o.keys) > 1)
    INTO counted, taken, wider
    FROM (SELECT (b.node).node_id, confirming_origins(b.node, b.state) AS keys
          FROM nodes_of_belief(lid, id, as_of, valid_at, among) b WHERE b.status = 'supported' OFFSET 0) o;
    FOREACH origins IN ARRAY coalesce(wider, '{}') LOOP
        CONTINUE WHEN origins ?| taken::text[];
        counted := counted + 1;
        taken := taken || ARRAY(SELECT jsonb_array_elements_text(origins)::bytea);
    END LOOP;
    RETURN counted;
END $$;

-- Erasure plays no part in which node is best, or it would rewrite the past. If that node is erased, another lends its words.
-- Roots that take a walk are NULL: in a list of a long chain's beliefs they would be quadratic.
CREATE OR REPLACE FUNCTION belief_row(lid integer, id bigint, as_of timestamptz DEFAULT NULL, valid_at timestamptz DEFAULT NULL,
                                      among bigint[] DEFAULT NULL)
RETURNS TABLE (node_id bigint, claim text, formula text, epistemic_label text, status text, confidence double precision,
               assurance text, root_evidence_ids bigint[], independent_confirmations integer)
LANGUAGE plpgsql STABLE ROWS 1 SECURITY DEFINER SET search_path = ledger_private, pg_temp AS $$
BEGIN
    RETURN QUERY
    SELECT (b.node).node_id, coalesce((b.node).claim, b.any_claim), coalesce((b.node).formula, b.any_formula),
           label_at(b.node, b.state, coalesce(as_of, statement_timestamp())),
           b.status, (b.state).confidence::double precision, (b.state).assurance, inline_roots(b.node, b.state),
           CASE WHEN b.status <> 'supported' THEN 0
                WHEN b.nodes = 1 THEN (inline_roots(b.node, b.state) IS DISTINCT FROM '{}')::integer
                ELSE confirmations(lid, id, as_of, valid_at, among) END
    FROM (SELECT x.*, count(*) OVER () AS nodes, min((x.node).claim) OVER () AS any_claim, min((x.node).formula) OVER () AS any_formula
          FROM nodes_of_belief(lid, id, as_of, valid_at, among) x
          ORDER BY status_rank(x.status), grader_rank((x.state).assurance), (x.state).confidence DESC,
                   expires_at(x.node, x.state) DESC NULLS FIRST, (x.node).node_id
          LIMIT 1) b;
END $$;

-- What a proof says of a node besides its status: [reason, grader of the deciding verdict, rivals].
CREATE OR REPLACE FUNCTION remarks_on(lid integer, id bigint) RETURNS json
LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN (
        SELECT json_build_array(
            status_reason(n, s, statement_timestamp())
                || coalesce(CASE WHEN NOT v.passed AND s.standing = 'verification_failed' THEN ': ' || v.reason END, ''),
            v.grader,
            ARRAY(SELECT r.rival_id FROM unseated_by(n, s) r
                  WHERE least(s.contradicted_from, s.lemma_contradicted_from) <= statement_timestamp() ORDER BY 1))
        FROM node_at(lid, id) n CROSS JOIN state_at(lid, id) s LEFT JOIN deciding_verdict(lid, id) v ON true);
END $$;

-- The records that concluded a step, and had doubts of it. The test is that of the index `derivations_doubting`.
CREATE OR REPLACE FUNCTION doubts_of(lid integer, id bigint) RETURNS TABLE (derivation_id bigint, record jsonb)
LANGUAGE sql STABLE
BEGIN ATOMIC
    SELECT d.derivation_id, d.record FROM derivations d
    WHERE d.conclusion_id = id AND d.ledger_id = lid
      AND coalesce(d.record #> '{contradictions,0}', d.record #> '{alternative_conclusions,0}', d.record #> '{missing_evidence,0}') IS NOT NULL
    OFFSET 0;
END;

-- A node and all that it rests on, in no order, as one snapshot. Only that node has its roots and conditions: on every
-- node they would be quadratic. A node that is supported, by exact checks alone, needs no remarks.
--
-- A small proof costs mostly the start of its statements. So there is one, and each node is one JSON array.
-- They are text so that the client can parse them all at once.
CREATE OR REPLACE FUNCTION ledger_client.why(ledger_name text, id bigint) RETURNS SETOF text
LANGUAGE plpgsql STABLE SECURITY DEFINER SET search_path = ledger_private, pg_temp AS $$
DECLARE
    lid constant integer := granted_ledger(ledger_name);
    moment constant timestamptz := statement_timestamp();
BEGIN
    RETURN QUERY
    WITH RECURSIVE walk (reached) AS (
        SELECT id
        UNION
        SELECT unnest((SELECT x.parent_ids FROM nodes x WHERE x.node_id = reached AND x.ledger_id = lid)) FROM walk)
    SELECT json_build_array(
        n.node_id, n.belief_id, n.claim, n.formula, n.gloss, label_at(n, s, moment), status_at(n, s, moment), s.confidence,
        n.transform_type, n.parent_ids, n.assumptions, n.role, n.source, n.source_ref, n.excerpt, n.stamped_at AT TIME ZONE 'UTC',
        CASE WHEN (status_at(n, s, moment), s.assurance) IS DISTINCT FROM ('supported', 'exact') THEN remarks_on(lid, reached) END,
        CASE WHEN n.source IS NULL THEN (SELECT v.warrant - 'parts' - 'lemmas' FROM deciding_verdict(lid, reached) v) END,
        CASE WHEN n.source IS NULL THEN (
            SELECT json_agg(json_build_array(d.record -> 'contradictions', d.record -> 'alternative_conclusions',
                                             d.record -> 'missing_evidence') ORDER BY d.derivation_id)
            FROM doubts_of(lid, reached) d) END,
        CASE WHEN n.node_id = id THEN json_build_array(roots_of(n, s), conditions_of(s)) END)::text
    FROM walk, node_at(lid, reached) n, state_at(lid, reached) s;
    IF NOT FOUND THEN
        PERFORM existing_node(lid, id);
    END IF;
END $$;
