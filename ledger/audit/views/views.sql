-- What auditors see. Each view is a security barrier, so a function in a query's WHERE never meets another ledger's rows.
-- Columns are only ever added, at the end. "<= last id" changes no result, but lets a small ledger be read by its keys.

-- As node_at() and state_at(), which in a view would read the tables with the rights of whoever asks.
CREATE OR REPLACE VIEW nodes_and_states AS
SELECT x.*, ROW(x.*)::nodes AS n, ROW(state.*)::states AS s
FROM nodes x, LATERAL (SELECT * FROM states s WHERE s.node_id = x.node_id AND s.ledger_id = x.ledger_id
                       UNION ALL
                       SELECT * FROM first_states s WHERE s.node_id = x.node_id AND s.ledger_id = x.ledger_id
                       LIMIT 1) state;

CREATE OR REPLACE VIEW audit.nodes WITH (security_barrier) AS
SELECT l.name AS ledger, n.node_id, n.belief_id, n.claim, n.formula,
       label_at(n, s, statement_timestamp()) AS epistemic_label,
       status_at(n, s, statement_timestamp()) AS status,
       (s).confidence::double precision AS confidence, n.depth, n.transform_type, n.parent_ids AS parent_node_ids,
       n.derivation_id, n.role, n.source, n.origin, n.stamped_at AS "timestamp",
       greatest(n.valid_from, (s).valid_from) AS valid_from, expires_at(n, s) AS valid_until,
       coalesce(n.assumptions, '{}') AS assumptions, conditions_of(s) AS conditions,
       status_reason(n, s, statement_timestamp()) AS reason, (s).assurance, n.gloss, n.source_ref, n.excerpt,
       c.written_at AS created_at, c.login
FROM visible_ledgers l
JOIN nodes_and_states n ON n.ledger_id = l.ledger_id AND n.node_id <= l.last_node_id
LEFT JOIN chain c ON (c.position, c.ledger_id) = (n.position, n.ledger_id);

CREATE OR REPLACE VIEW audit.beliefs WITH (security_barrier) AS
SELECT l.name AS ledger, n.node_id AS belief_id, b.node_id, b.claim, b.formula, b.epistemic_label, b.status, b.confidence, b.assurance,
       coalesce(b.root_evidence_ids, walk_roots(l.ledger_id, b.node_id)) AS root_evidence_ids, b.independent_confirmations
FROM visible_ledgers l
JOIN nodes n ON n.ledger_id = l.ledger_id AND n.node_id <= l.last_node_id AND n.belief_id = n.node_id
CROSS JOIN belief_row(l.ledger_id, n.node_id) b;

CREATE OR REPLACE FUNCTION audit.beliefs_as_of(as_of timestamptz) RETURNS SETOF audit.beliefs
LANGUAGE sql STABLE STRICT SECURITY DEFINER SET search_path = ledger_private, pg_temp
BEGIN ATOMIC
    SELECT l.name, b.* FROM visible_ledgers l, ledger_client.belief_page(l.name, NULL, false, as_of, NULL, 0, NULL, true) b;
END;

CREATE OR REPLACE FUNCTION audit.beliefs_valid_at(valid_at timestamptz, as_of timestamptz DEFAULT NULL) RETURNS SETOF audit.beliefs
LANGUAGE sql STABLE SECURITY DEFINER SET search_path = ledger_private, pg_temp
BEGIN ATOMIC
    SELECT l.name, b.* FROM visible_ledgers l, ledger_client.belief_page(l.name, NULL, false, as_of, valid_at, 0, NULL, true) b
    WHERE valid_at IS NOT NULL;
END;

CREATE OR REPLACE VIEW audit.lineage WITH (security_barrier) AS
SELECT l.name AS ledger, n.node_id, ancestor_id
FROM visible_ledgers l
JOIN nodes n ON n.ledger_id = l.ledger_id AND n.node_id <= l.last_node_id
CROSS JOIN with_ancestors(l.ledger_id, n.parent_ids) ancestor_id;

CREATE OR REPLACE VIEW audit.root_evidence WITH (security_barrier) AS
SELECT l.name AS ledger, n.node_id, e.node_id AS evidence_id, e.source, e.source_ref, e.excerpt,
       hex(key_of(e.excerpt)) AS excerpt_hash, e.origin, e.claim, e.stamped_at AS "timestamp"
FROM visible_ledgers l
JOIN nodes_and_states n ON n.ledger_id = l.ledger_id AND n.node_id <= l.last_node_id
CROSS JOIN unnest(roots_of(n, s)) root_id
CROSS JOIN LATERAL (SELECT * FROM nodes x WHERE x.node_id = root_id AND x.ledger_id = l.ledger_id OFFSET 0) e;

CREATE OR REPLACE VIEW audit.verifier_results WITH (security_barrier) AS
SELECT l.name AS ledger, v.node_id, v.verifier AS verifier_type, v.version AS verifier_version, v.grader AS grader_tier,
       CASE WHEN v.passed THEN 'pass' ELSE 'fail' END AS result, v.score::double precision AS score, v.failure, v.reason,
       coalesce(r.revoked, false) AS revoked, c.written_at AS created_at, v.login, coalesce(r.trusted, false) AS trusted,
       v.warrant
FROM visible_ledgers l
JOIN all_verdicts v ON v.ledger_id = l.ledger_id AND v.node_id <= l.last_node_id
LEFT JOIN verifiers r ON (r.name, r.ledger_id, r.version) = (v.verifier, v.ledger_id, v.version)
LEFT JOIN chain c ON (c.position, c.ledger_id) = (v.position, v.ledger_id);

CREATE OR REPLACE VIEW audit.derivations WITH (security_barrier) AS
SELECT l.name AS ledger, d.derivation_id, c.written_at AS created_at, d.producer, coalesce(o.status, d.status) AS status,
       CASE WHEN o.status IS NULL THEN d.failure WHEN v.passed THEN 'R-7' ELSE v.failure END AS failure,
       CASE WHEN o.status IS NULL THEN d.reason ELSE v.reason END AS reason, d.record,
       d.conclusion_id, d.consequence_tier, c.login, (d.record #>> '{usage,calls}')::bigint AS model_calls,
       (d.record #>> '{usage,prompt_tokens}')::bigint AS prompt_tokens,
       (d.record #>> '{usage,completion_tokens}')::bigint AS completion_tokens, (d.record #>> '{usage,cost}')::numeric AS cost,
       round((d.record #>> '{usage,latency_ms}')::numeric, 3)::double precision AS latency_ms
FROM visible_ledgers l
JOIN derivations d ON d.ledger_id = l.ledger_id AND d.derivation_id <= l.last_derivation_id
LEFT JOIN outcomes o ON (o.derivation_id, o.ledger_id) = (d.derivation_id, d.ledger_id)
LEFT JOIN verdicts v ON (v.verdict_id, v.ledger_id) = (o.verdict_id, o.ledger_id)
LEFT JOIN chain c ON (c.position, c.ledger_id) = (d.position, d.ledger_id);

CREATE OR REPLACE VIEW audit.history WITH (security_barrier) AS
SELECT l.name AS ledger, h.node_id, h.position, h.changed_at, h.status, h.cause_id, c.login, c.reason, h.was, c.action
FROM visible_ledgers l
JOIN all_history h ON h.ledger_id = l.ledger_id AND h.node_id <= l.last_node_id
LEFT JOIN chain c ON (c.position, c.ledger_id) = (h.position, h.ledger_id)
WHERE h.status IS DISTINCT FROM h.was;

CREATE OR REPLACE VIEW audit.sources WITH (security_barrier) AS
SELECT l.name AS ledger, s.name, s.kind, s.trusted,
       ARRAY(SELECT g.login FROM source_grants g WHERE (g.source, g.ledger_id) = (s.name, s.ledger_id) ORDER BY 1) AS granted_to,
       s.retracted_at, s.resumed_at
FROM visible_ledgers l
JOIN sources s ON s.ledger_id = l.ledger_id;

CREATE OR REPLACE VIEW audit.transform_types WITH (security_barrier) AS
SELECT l.name AS ledger, t.name, t.description FROM visible_ledgers l, jsonb_each_text(transform_descriptions()) t (name, description);

CREATE OR REPLACE VIEW audit.conflicts WITH (security_barrier) AS
SELECT l.name AS ledger, n.node_id, n.claim, status_at(n, s, statement_timestamp()) AS status, r.rival_id,
       (SELECT x.claim FROM nodes x WHERE (x.node_id, x.ledger_id) = (r.rival_id, l.ledger_id)) AS rival_claim, r.kind
FROM visible_ledgers l
JOIN states marked ON marked.ledger_id = l.ledger_id AND marked.node_id <= l.last_node_id
                  AND coalesce(marked.contradicted_from, marked.lemma_contradicted_from) IS NOT NULL
JOIN nodes_and_states n ON (n.node_id, n.ledger_id) = (marked.node_id, marked.ledger_id)
CROSS JOIN unseated_by(n, s) r;

CREATE OR REPLACE VIEW audit.chain WITH (security_barrier) AS
SELECT l.name AS ledger, c.position, c.written_at, c.login, c.action, c.reason, hex(c.hash) AS hash
FROM visible_ledgers l
JOIN chain c ON c.ledger_id = l.ledger_id AND c.position <= l.position;

CREATE OR REPLACE VIEW audit.uses WITH (security_barrier) AS
SELECT l.name AS ledger, u.use_id, c.written_at AS used_at, c.login, u.kind, u.tier, u.note, u.belief_id, u.node_id, b.claim,
       u.status AS status_when_used, b.status
FROM visible_ledgers l
JOIN uses u ON u.ledger_id = l.ledger_id AND u.use_id <= l.last_use_id
LEFT JOIN chain c ON (c.position, c.ledger_id) = (u.position, u.ledger_id)
CROSS JOIN belief_row(l.ledger_id, u.belief_id) b;

CREATE OR REPLACE VIEW audit.fallen_uses WITH (security_barrier) AS
SELECT * FROM audit.uses u WHERE u.status <> 'supported' AND (u.status, u.status_when_used) <> ('conditional', 'conditional');
