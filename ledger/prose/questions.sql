-- Questions in prose, queued for the reason-worker. What an answer establishes is in its derivation, so they stay out
-- of the chain. Asking, answering and erasing take the counter 'asked' in turn, and never the ledger's head.

CREATE OR REPLACE FUNCTION question_state(q questions) RETURNS text
LANGUAGE sql IMMUTABLE
RETURN CASE WHEN q.text IS NULL THEN 'erased' WHEN q.answered_at IS NOT NULL THEN 'answered'
            WHEN cardinality(q.faults) >= 3 THEN 'failed' ELSE 'waiting' END;

CREATE OR REPLACE FUNCTION may_read_question(q questions) RETURNS boolean
LANGUAGE sql STABLE
RETURN q.login = actor() OR holds_role('auditor') OR holds_role('verifier');

CREATE OR REPLACE FUNCTION existing_question(lid integer, id bigint) RETURNS questions
LANGUAGE plpgsql AS $$
DECLARE
    q questions;
BEGIN
    SELECT * INTO q FROM questions x WHERE x.question_id = id AND x.ledger_id = lid;
    IF NOT FOUND THEN
        PERFORM bad_input(format('question %s', id), 'there is no such question in this ledger');
    END IF;
    RETURN q;
END $$;

CREATE OR REPLACE FUNCTION ledger_client.enqueue_question(ledger_name text, words text, tier integer, options jsonb) RETURNS bigint
LANGUAGE plpgsql SECURITY DEFINER SET search_path = ledger_private, pg_temp AS $$
DECLARE
    lid constant integer := ledger_to_log_in(ledger_name);
    id bigint;
BEGIN
    PERFORM checked_object(jsonb_build_object('question', words, 'tier', tier, 'options', options), NULL,
                           '{"question": "text", "tier": [0, 1, 2, 3, 4], "options": "object"}', '{question,tier,options}');
    PERFORM checked_text(to_jsonb(options::text), 'options', @CLAIM_BYTES@);
    id := take_counter(lid, 'asked') + 1;
    PERFORM charge(lid, '{"questions": 1}'), wake(lid);
    UPDATE progress p SET last_id = id WHERE p.name = 'asked' AND p.ledger_id = lid;
    INSERT INTO questions (ledger_id, question_id, asked_at, login, tier, options, text)
    VALUES (lid, id, statement_timestamp(), actor(), tier, options, words);
    RETURN id;
END $$;

CREATE OR REPLACE FUNCTION ledger_client.question(ledger_name text, id bigint)
RETURNS TABLE (question_id bigint, state text, words text, tier smallint, options jsonb, asked_at timestamptz,
               answered_at timestamptz, answer jsonb, derivation_id bigint)
LANGUAGE plpgsql STABLE SECURITY DEFINER SET search_path = ledger_private, pg_temp AS $$
DECLARE
    q constant questions := existing_question(granted_ledger(ledger_name), id);
BEGIN
    IF NOT may_read_question(q) THEN
        PERFORM forbid(format('question %s was asked by another login', id), 'An auditor can read it in audit.questions.');
    END IF;
    RETURN QUERY
    SELECT q.question_id, question_state(q), q.text, q.tier, q.options, q.asked_at, q.answered_at, q.answer, q.derivation_id;
END $$;

CREATE OR REPLACE FUNCTION ledger_client.questions(ledger_name text)
RETURNS TABLE (question_id bigint, state text, words text, tier smallint, options jsonb, asked_at timestamptz,
               answered_at timestamptz, answer jsonb, derivation_id bigint)
LANGUAGE plpgsql STABLE SECURITY DEFINER SET search_path = ledger_private, pg_temp AS $$
DECLARE
    lid constant integer := granted_ledger(ledger_name);
BEGIN
    RETURN QUERY
    SELECT q.question_id, question_state(ROW(q.*)::questions), q.text, q.tier, q.options, q.asked_at, q.answered_at, q.answer, q.derivation_id
    FROM questions q
    WHERE q.question_id <= counter_at(lid, 'asked') AND q.ledger_id = lid AND may_read_question(ROW(q.*)::questions)
    ORDER BY q.question_id;
END $$;

CREATE OR REPLACE FUNCTION ledger_client.waiting_questions(ledger_name text, after_id bigint, most integer)
RETURNS TABLE (question_id bigint, state text, words text, tier smallint, options jsonb, asked_at timestamptz,
               answered_at timestamptz, answer jsonb, derivation_id bigint)
LANGUAGE plpgsql STABLE SECURITY DEFINER SET search_path = ledger_private, pg_temp AS $$
DECLARE
    lid constant integer := granted_ledger(ledger_name);
BEGIN
    RETURN QUERY
    SELECT q.question_id, question_state(ROW(q.*)::questions), q.text, q.tier, q.options, q.asked_at, q.answered_at, q.answer, q.derivation_id
    FROM questions q
    WHERE q.ledger_id = lid AND q.question_id > after_id AND q.answered_at IS NULL AND q.text IS NOT NULL
      AND question_state(ROW(q.*)::questions) = 'waiting'
    ORDER BY q.question_id LIMIT most;
END $$;

-- False, with nothing stored, unless the question is waiting. If something that the model was `shown` has been erased
-- meanwhile, the answer may hold its words, so the question goes on waiting for another.
CREATE OR REPLACE FUNCTION ledger_client.finish_question(ledger_name text, id bigint, given jsonb, derivation bigint, shown bigint[])
RETURNS boolean
LANGUAGE plpgsql SECURITY DEFINER SET search_path = ledger_private, pg_temp AS $$
DECLARE
    lid constant integer := granted_ledger(ledger_name);
BEGIN
    PERFORM existing_question(lid, id);
    PERFORM checked_object(jsonb_build_object('answer', given), NULL, '{"answer": "object"}', '{answer}');
    PERFORM take_counter(lid, 'asked');
    UPDATE questions q SET answered_at = statement_timestamp(), answer = given, derivation_id = derivation, shown_ids = shown
    WHERE q.question_id = id AND q.ledger_id = lid AND question_state(ROW(q.*)::questions) = 'waiting'
      AND NOT EXISTS (SELECT FROM unnest(shown) x, node_at(lid, x) n WHERE n.erased_seal IS NOT NULL)
      AND NOT EXISTS (SELECT FROM derivations d WHERE d.derivation_id = derivation AND d.ledger_id = lid AND d.erased_seal IS NOT NULL);
    RETURN FOUND;
END $$;

-- Each try is paid for, so a question that makes a model fail is not tried for ever.
CREATE OR REPLACE FUNCTION ledger_client.fail_question(ledger_name text, id bigint, fault text) RETURNS void
LANGUAGE plpgsql SECURITY DEFINER SET search_path = ledger_private, pg_temp AS $$
DECLARE
    lid constant integer := granted_ledger(ledger_name);
BEGIN
    PERFORM existing_question(lid, id);
    PERFORM checked_object(jsonb_build_object('fault', fault), NULL,
                           '{"fault": ["outage", "timeout", "cut_off", "refusal", "unreadable", "rejected"]}', '{fault}');
    PERFORM take_counter(lid, 'asked');
    UPDATE questions q SET faults = array_append(q.faults, fault)
    WHERE q.question_id = id AND q.ledger_id = lid AND question_state(ROW(q.*)::questions) = 'waiting';
END $$;

CREATE OR REPLACE FUNCTION ledger_client.erase_question(ledger_name text, id bigint) RETURNS void
LANGUAGE plpgsql SECURITY DEFINER SET search_path = ledger_private, pg_temp AS $$
DECLARE
    lid constant integer := granted_ledger(ledger_name);
BEGIN
    PERFORM existing_question(lid, id);
    PERFORM erase_questions(lid, ARRAY[id]);
END $$;

CREATE OR REPLACE VIEW audit.questions WITH (security_barrier) AS
SELECT l.name AS ledger, q.question_id, q.asked_at, q.login, question_state(ROW(q.*)::questions) AS state, q.text AS question,
       q.tier AS consequence_tier, q.options, q.answered_at, q.answer, q.derivation_id, q.erased_at, q.erased_by,
       coalesce(q.faults, '{}') AS faults
FROM visible_ledgers l
JOIN questions q ON q.ledger_id = l.ledger_id;

COMMENT ON VIEW audit.questions IS 'Every question that was queued for the reason-worker.';
COMMENT ON COLUMN audit.questions.question_id IS 'Its id, in order of asking.';
COMMENT ON COLUMN audit.questions.asked_at IS 'When it was queued.';
COMMENT ON COLUMN audit.questions.login IS 'Who asked.';
COMMENT ON COLUMN audit.questions.state IS 'waiting, answered, failed or erased.';
COMMENT ON COLUMN audit.questions.faults IS 'The fault of each try that failed while the models were up. After three, it has failed.';
COMMENT ON COLUMN audit.questions.question IS 'Its words. NULL once erased.';
COMMENT ON COLUMN audit.questions.consequence_tier IS 'From 0 to 4.';
COMMENT ON COLUMN audit.questions.options IS 'The checks that the asker chose.';
COMMENT ON COLUMN audit.questions.answered_at IS 'When the worker answered it.';
COMMENT ON COLUMN audit.questions.answer IS 'The answer as it stood then. audit.nodes has how its nodes stand now. NULL once erased.';
COMMENT ON COLUMN audit.questions.derivation_id IS 'The record behind the answer, if there is one.';
COMMENT ON COLUMN audit.questions.erased_at IS 'When its words were erased.';
COMMENT ON COLUMN audit.questions.erased_by IS 'Who erased them.';
