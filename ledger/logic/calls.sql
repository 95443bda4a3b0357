-- The Logic Gate's log: routing decisions, solver calls, and a week's counts of both.
-- It says nothing about what is believed. So it stays out of the chain, and no function here locks the ledger's head.

-- An administrator's first act in a ledger may be to log.
CREATE OR REPLACE FUNCTION ledger_to_log_in(ledger_name text) RETURNS integer
LANGUAGE plpgsql AS $$
BEGIN
    IF granted_ledger(ledger_name) IS NULL THEN
        PERFORM checked_text(to_jsonb(ledger_name), 'ledger', @NAME_BYTES@);
        PERFORM create_ledger(ledger_name);
    END IF;
    RETURN keep_ledger(granted_ledger(ledger_name));
END $$;

CREATE OR REPLACE FUNCTION ledger_client.log_route(ledger_name text, task_id text, task_class text, reasons text[],
                                                   candidate boolean, tier integer, router_version text, words text)
RETURNS uuid
LANGUAGE plpgsql SECURITY DEFINER SET search_path = ledger_private, pg_temp AS $$
DECLARE
    lid constant integer := ledger_to_log_in(ledger_name);
    id constant uuid := gen_random_uuid();
BEGIN
    PERFORM checked_object(jsonb_build_object('task_id', task_id, 'reasons', array_to_string(reasons, ' '), 'tier', tier,
                                              'router_version', router_version, 'text', words), NULL,
        '{"task_id": "name", "reasons": "text", "tier": [0, 1, 2, 3, 4], "router_version": "name", "text": "excerpt"}',
        '{task_id,reasons,tier,router_version}');
    INSERT INTO routes (ledger_id, route_id, logged_at, login, task_id, task_class, reasons, candidate, tier, router_version, text)
    VALUES (lid, id, statement_timestamp(), actor(), task_id, task_class, reasons, candidate, tier, router_version, words);
    RETURN id;
END $$;

-- Names are cut rather than refused: a long one must not cost the caller an answer that it already has.
CREATE OR REPLACE FUNCTION ledger_client.log_calls(ledger_name text, calls jsonb) RETURNS void
LANGUAGE plpgsql SECURITY DEFINER SET search_path = ledger_private, pg_temp AS $$
DECLARE
    lid integer;
BEGIN
    IF current_setting('transaction_read_only')::boolean THEN
        PERFORM granted_ledger(ledger_name);
        RETURN;
    END IF;
    lid := ledger_to_log_in(ledger_name);
    INSERT INTO solver_calls (ledger_id, call_id, logged_at, login, task_id, result, solver_name, solver_version, logic_fragment,
                              latency_ms, formalizer_model, source_constraint_count, formal_constraint_count, parse_ok,
                              type_ok, witness_checks, witness_failures, repair_attempts, derivation_id)
    SELECT lid, gen_random_uuid(), statement_timestamp(), actor(), left(c.task_id, @NAME_BYTES@), left(c.result, @NAME_BYTES@),
           left(c.solver_name, @NAME_BYTES@), left(c.solver_version, @NAME_BYTES@), left(c.logic_fragment, @NAME_BYTES@),
           round(c.latency_ms, 3), left(c.formalizer_model, @NAME_BYTES@), c.source_constraint_count,
           c.formal_constraint_count, c.parse_ok, c.type_ok, c.witness_checks, c.witness_failures, c.repair_attempts,
           c.derivation_id
    FROM jsonb_populate_recordset(NULL::solver_calls, calls) c;
END $$;

-- The text goes from every decision on the same task. The decisions stay, so the counters do not change.
CREATE OR REPLACE FUNCTION ledger_client.erase_route_text(ledger_name text, task text) RETURNS integer
LANGUAGE plpgsql SECURITY DEFINER SET search_path = ledger_private, pg_temp AS $$
DECLARE
    lid constant integer := granted_ledger(ledger_name);
    erased integer;
BEGIN
    UPDATE routes r SET text = NULL, erased_at = statement_timestamp(), erased_by = actor()
    WHERE r.task_id = task AND r.ledger_id = lid AND r.text IS NOT NULL;
    GET DIAGNOSTICS erased = ROW_COUNT;
    IF erased = 0 THEN
        PERFORM bad_input('task ' || left(task, 64), 'no text is kept under this task_id in audit.routes');
    END IF;
    RETURN erased;
END $$;

CREATE OR REPLACE VIEW audit.routes WITH (security_barrier) AS
SELECT l.name AS ledger, r.route_id, r.logged_at, r.login, r.task_id, r.task_class, r.reasons, r.candidate, r.tier,
       r.router_version, r.text, r.erased_at, r.erased_by
FROM visible_ledgers l
JOIN routes r ON r.ledger_id = l.ledger_id;

CREATE OR REPLACE VIEW audit.solver_calls WITH (security_barrier) AS
SELECT l.name AS ledger, c.call_id, c.logged_at, c.login, c.task_id, c.result, c.solver_name, c.solver_version,
       c.logic_fragment, c.latency_ms::double precision AS latency_ms, c.formalizer_model, c.source_constraint_count,
       c.formal_constraint_count, c.parse_ok, c.type_ok, c.witness_checks, c.witness_failures, c.repair_attempts,
       c.derivation_id
FROM visible_ledgers l
JOIN solver_calls c ON c.ledger_id = l.ledger_id;

CREATE OR REPLACE VIEW audit.logic_counters WITH (security_barrier) AS
SELECT l.name AS ledger, week.since, routed.*, solved.*, used.*, NULL::bigint AS answered_without_solver
FROM visible_ledgers l
CROSS JOIN (SELECT statement_timestamp() - interval '168 hours' AS since) week
CROSS JOIN LATERAL (
    SELECT count(*) AS routed,
           count(*) FILTER (WHERE r.candidate) AS formal_candidates,
           count(*) FILTER (WHERE r.task_class IN ('FORMAL_EXACT', 'HYBRID')) AS routed_to_solver,
           count(*) FILTER (WHERE r.task_class = 'QUANT_EXACT') AS routed_to_arithmetic,
           count(*) FILTER (WHERE r.task_class = 'CODE_CHECK') AS routed_to_code_check
    FROM routes r WHERE r.logged_at > week.since AND r.ledger_id = l.ledger_id) routed
CROSS JOIN LATERAL (
    SELECT count(*) AS solver_calls,
           count(*) FILTER (WHERE c.result = 'SAT') AS sat,
           count(*) FILTER (WHERE c.result = 'UNSAT') AS unsat,
           count(*) FILTER (WHERE c.result = 'ENTAILED') AS entailed,
           count(*) FILTER (WHERE c.result = 'CONTRADICTED') AS contradicted,
           count(*) FILTER (WHERE c.result IN ('BOTH_POSSIBLE', 'UNDERDETERMINED')) AS both_possible,
           count(*) FILTER (WHERE c.result = 'OPTIMUM_FOUND') AS optimum_found,
           count(*) FILTER (WHERE c.result = 'UNKNOWN') AS unknown,
           count(*) FILTER (WHERE c.result = 'TIMEOUT') AS timeout,
           count(*) FILTER (WHERE c.result = 'FORMALIZATION_FAILED') AS formalization_failed,
           sum(c.repair_attempts) AS repair_attempts,
           sum((c.repair_attempts > 0 AND c.result <> 'FORMALIZATION_FAILED')::integer)
               FILTER (WHERE c.repair_attempts IS NOT NULL) AS successful_repairs
    FROM solver_calls c WHERE c.logged_at > week.since AND c.ledger_id = l.ledger_id AND c.task_id NOT LIKE 'node %') solved
CROSS JOIN LATERAL (
    SELECT count(DISTINCT n.belief_id) AS acted_upon
    FROM solver_calls c
    JOIN derivations d ON (d.derivation_id, d.ledger_id) = (c.derivation_id, c.ledger_id)
    JOIN nodes n ON (n.node_id, n.ledger_id) = (d.conclusion_id, d.ledger_id)
    WHERE c.logged_at > week.since AND c.ledger_id = l.ledger_id
      AND c.result NOT IN ('UNKNOWN', 'TIMEOUT', 'FORMALIZATION_FAILED')
      AND EXISTS (SELECT FROM uses u WHERE (u.belief_id, u.ledger_id) = (n.belief_id, n.ledger_id)
                                       AND u.position > d.position AND u.status IN ('supported', 'conditional'))) used;

COMMENT ON VIEW audit.routes IS 'Every routing decision, entered before any tool ran.';
COMMENT ON COLUMN audit.routes.route_id IS 'The decision''s id. It is random, so the first few by id are a fair sample.';
COMMENT ON COLUMN audit.routes.logged_at IS 'When it was made.';
COMMENT ON COLUMN audit.routes.login IS 'Who asked.';
COMMENT ON COLUMN audit.routes.task_id IS 'The SHA-256 of the task''s text.';
COMMENT ON COLUMN audit.routes.task_class IS 'FORMAL_EXACT, HYBRID, QUANT_EXACT, CODE_CHECK or SEMANTIC_OPEN.';
COMMENT ON COLUMN audit.routes.reasons IS 'The names of what the router saw.';
COMMENT ON COLUMN audit.routes.candidate IS 'Whether it showed formal structure, wherever it was then sent.';
COMMENT ON COLUMN audit.routes.tier IS 'How much hung on it, from 0 to 4, by the caller.';
COMMENT ON COLUMN audit.routes.router_version IS 'The version of the routing rules.';
COMMENT ON COLUMN audit.routes.text IS 'The task. NULL unless the caller asked to keep it, and once erased.';
COMMENT ON COLUMN audit.routes.erased_at IS 'When its kept text was erased.';
COMMENT ON COLUMN audit.routes.erased_by IS 'Who erased it.';

COMMENT ON VIEW audit.solver_calls IS 'Every problem or step that was put to the solver, as its caller reported it.';
COMMENT ON COLUMN audit.solver_calls.call_id IS 'The call''s id, which is random.';
COMMENT ON COLUMN audit.solver_calls.logged_at IS 'When it was logged, after it ended.';
COMMENT ON COLUMN audit.solver_calls.login IS 'Who called.';
COMMENT ON COLUMN audit.solver_calls.task_id IS 'A digest of the problem or, for the check of a step, "node" and its id. The counters leave those checks out.';
COMMENT ON COLUMN audit.solver_calls.result IS 'What came of it, such as SAT, ENTAILED or TIMEOUT.';
COMMENT ON COLUMN audit.solver_calls.solver_name IS 'Which solver.';
COMMENT ON COLUMN audit.solver_calls.solver_version IS 'Its version, as it gave it at run time.';
COMMENT ON COLUMN audit.solver_calls.logic_fragment IS 'The kind of logic that the problem needed.';
COMMENT ON COLUMN audit.solver_calls.latency_ms IS 'How long it took, in milliseconds.';
COMMENT ON COLUMN audit.solver_calls.formalizer_model IS 'The model that wrote the formulas, if one was named.';
COMMENT ON COLUMN audit.solver_calls.source_constraint_count IS 'How many constraints the source''s words gave, if known.';
COMMENT ON COLUMN audit.solver_calls.formal_constraint_count IS 'How many were written as formulas.';
COMMENT ON COLUMN audit.solver_calls.parse_ok IS 'Whether every formula parsed.';
COMMENT ON COLUMN audit.solver_calls.type_ok IS 'Whether the formulas were free of type errors.';
COMMENT ON COLUMN audit.solver_calls.witness_checks IS 'How many checks of a witness were made outside the solver.';
COMMENT ON COLUMN audit.solver_calls.witness_failures IS 'How many of those failed.';
COMMENT ON COLUMN audit.solver_calls.repair_attempts IS 'How often the formulas had been corrected. NULL if the caller did not say.';
COMMENT ON COLUMN audit.solver_calls.derivation_id IS 'The record that the result belongs to, if it was stored.';

COMMENT ON VIEW audit.logic_counters IS 'The Logic Gate''s last seven days, a row for each ledger. NULL is what the ledger cannot know.';
COMMENT ON COLUMN audit.logic_counters.since IS 'The start of the seven days.';
COMMENT ON COLUMN audit.logic_counters.routed IS 'Routing decisions.';
COMMENT ON COLUMN audit.logic_counters.formal_candidates IS 'Those that showed formal structure.';
COMMENT ON COLUMN audit.logic_counters.routed_to_solver IS 'Those classed FORMAL_EXACT or HYBRID.';
COMMENT ON COLUMN audit.logic_counters.routed_to_arithmetic IS 'Those classed QUANT_EXACT, answered or not.';
COMMENT ON COLUMN audit.logic_counters.routed_to_code_check IS 'Those classed CODE_CHECK, answered or not.';
COMMENT ON COLUMN audit.logic_counters.solver_calls IS 'Solver calls, routed first or not.';
COMMENT ON COLUMN audit.logic_counters.sat IS 'Calls that ended SAT.';
COMMENT ON COLUMN audit.logic_counters.unsat IS 'Calls that ended UNSAT.';
COMMENT ON COLUMN audit.logic_counters.entailed IS 'Calls that ended ENTAILED.';
COMMENT ON COLUMN audit.logic_counters.contradicted IS 'Calls that ended CONTRADICTED.';
COMMENT ON COLUMN audit.logic_counters.both_possible IS 'Calls whose premises left the query open.';
COMMENT ON COLUMN audit.logic_counters.optimum_found IS 'Calls that ended OPTIMUM_FOUND.';
COMMENT ON COLUMN audit.logic_counters.unknown IS 'Calls that ended UNKNOWN.';
COMMENT ON COLUMN audit.logic_counters.timeout IS 'Calls that ended TIMEOUT.';
COMMENT ON COLUMN audit.logic_counters.formalization_failed IS 'Calls that ended FORMALIZATION_FAILED.';
COMMENT ON COLUMN audit.logic_counters.repair_attempts IS 'Corrections that callers reported. NULL if no call said.';
COMMENT ON COLUMN audit.logic_counters.successful_repairs IS 'Calls whose corrected formulas reached the solver. NULL if no call said.';
COMMENT ON COLUMN audit.logic_counters.acted_upon IS 'Beliefs that these calls concluded, with a later use recorded while they stood.';
COMMENT ON COLUMN audit.logic_counters.answered_without_solver IS 'Always NULL: the ledger does not see what agents answer on their own.';
