-- The log of calls to language models, from which the spending cap and `ledger status` are read. It holds no prompt and
-- no reply, so erasure has nothing to do here. Like the Logic Gate's log, it never waits for the ledger's head.

-- False on a database that takes no writes.
CREATE OR REPLACE FUNCTION ledger_client.log_model_call(ledger_name text, call jsonb) RETURNS boolean
LANGUAGE plpgsql SECURITY DEFINER SET search_path = ledger_private, pg_temp AS $$
DECLARE
    lid integer := granted_ledger(ledger_name);
BEGIN
    IF current_setting('transaction_read_only')::boolean THEN
        RETURN false;
    END IF;
    lid := ledger_to_log_in(ledger_name);
    call := checked_object(call, 'call', '{
        "role": ["proposer", "judge", "entailment"], "purpose": "text", "provider": "text", "model": "text",
        "prompt_tokens": "count", "completion_tokens": "count", "cost": "amount", "latency_ms": "amount", "retry_after": "amount",
        "error": ["outage", "timeout", "rate_limited", "cut_off", "refusal", "unreadable", "rejected", "spending_cap"]}',
        '{role,purpose,provider,model,latency_ms}');
    INSERT INTO model_calls (ledger_id, call_id, logged_at, login, role, purpose, provider, model, prompt_tokens,
                             completion_tokens, cost, latency_ms, error, retry_after)
    SELECT lid, gen_random_uuid(), clock_timestamp(), actor(), c.role, left(c.purpose, @NAME_BYTES@),
           left(c.provider, @NAME_BYTES@), left(c.model, @NAME_BYTES@), c.prompt_tokens, c.completion_tokens, c.cost,
           round(c.latency_ms, 3), c.error,
           CASE WHEN login_has('verifier') AND c.retry_after > 0 THEN least(c.retry_after, 86400) END  -- No proposer can silence the judge.
    FROM jsonb_populate_record(NULL::model_calls, call) c;
    RETURN true;
END $$;

CREATE OR REPLACE FUNCTION ledger_client.model_spending(ledger_name text, model_role text, OUT tokens numeric, OUT cost numeric)
LANGUAGE plpgsql STABLE SECURITY DEFINER SET search_path = ledger_private, pg_temp AS $$
DECLARE
    lid constant integer := granted_ledger(ledger_name);
BEGIN
    SELECT coalesce(sum(c.prompt_tokens), 0) + coalesce(sum(c.completion_tokens), 0), coalesce(sum(c.cost), 0) INTO tokens, cost
    FROM model_calls c
    WHERE c.role = model_role AND c.ledger_id = lid AND c.logged_at > statement_timestamp() - interval '24 hours';
END $$;

-- The seconds for which the role's endpoint has asked to be left alone.
CREATE OR REPLACE FUNCTION ledger_client.model_rest(ledger_name text, model_role text, its_provider text, its_model text)
RETURNS double precision
LANGUAGE plpgsql STABLE SECURITY DEFINER SET search_path = ledger_private, pg_temp AS $$
DECLARE
    lid constant integer := granted_ledger(ledger_name);
BEGIN
    RETURN greatest(0, (SELECT c.retry_after - extract(epoch FROM statement_timestamp() - c.logged_at)
                        FROM (SELECT * FROM model_calls x WHERE x.role = model_role AND x.ledger_id = lid ORDER BY x.logged_at DESC LIMIT 1) c
                        WHERE (c.provider, c.model) = (its_provider, its_model)));
END $$;

-- For each role whose last call failed: that call, and how many have failed since one succeeded.
CREATE OR REPLACE FUNCTION ledger_client.model_faults(ledger_name text)
RETURNS TABLE (role text, provider text, model text, fault text, failed_at timestamptz, failed_calls bigint)
LANGUAGE plpgsql STABLE SECURITY DEFINER SET search_path = ledger_private, pg_temp AS $$
DECLARE
    lid constant integer := granted_ledger(ledger_name);
BEGIN
    RETURN QUERY
    SELECT r.name, latest.provider, latest.model, latest.error, latest.logged_at,
           (SELECT count(*) FROM model_calls c
            WHERE c.role = r.name AND c.ledger_id = lid AND c.logged_at > coalesce(
                (SELECT max(ok.logged_at) FROM model_calls ok WHERE ok.role = r.name AND ok.ledger_id = lid AND ok.error IS NULL),
                '-infinity'))
    FROM unnest('{proposer,judge,entailment}'::text[]) r (name),
         LATERAL (SELECT * FROM model_calls c WHERE c.role = r.name AND c.ledger_id = lid ORDER BY c.logged_at DESC LIMIT 1) latest
    WHERE latest.error IS NOT NULL;
END $$;

-- What waits for a model or a person.
CREATE OR REPLACE FUNCTION ledger_client.prose_backlog(ledger_name text, OUT queued_questions bigint, OUT awaiting_review bigint,
                                                       OUT ungraded_steps bigint)
LANGUAGE plpgsql STABLE SECURITY DEFINER SET search_path = ledger_private, pg_temp AS $$
DECLARE
    lid constant integer := granted_ledger(ledger_name);
BEGIN
    SELECT count(*) INTO queued_questions FROM questions q
    WHERE q.ledger_id = lid AND q.answered_at IS NULL AND q.text IS NOT NULL AND question_state(ROW(q.*)::questions) = 'waiting';
    SELECT count(*), count(*) FILTER (WHERE r.why = 'pending') INTO awaiting_review, ungraded_steps FROM steps_to_review(lid, false) r;
END $$;

CREATE OR REPLACE VIEW audit.model_calls WITH (security_barrier) AS
SELECT l.name AS ledger, c.call_id, c.logged_at, c.login, c.role, c.purpose, c.provider, c.model, c.prompt_tokens,
       c.completion_tokens, c.cost, c.latency_ms::double precision AS latency_ms, c.error AS fault
FROM visible_ledgers l
JOIN model_calls c ON c.ledger_id = l.ledger_id;

COMMENT ON VIEW audit.model_calls IS 'Every call to a language model, failed ones too, as its caller reported it. No words are kept.';
COMMENT ON COLUMN audit.model_calls.call_id IS 'The call''s id, which is random.';
COMMENT ON COLUMN audit.model_calls.logged_at IS 'When it was logged, after it ended.';
COMMENT ON COLUMN audit.model_calls.login IS 'Who called.';
COMMENT ON COLUMN audit.model_calls.role IS 'proposer or judge; or entailment, for a run in which the local model failed and the first in which it worked again.';
COMMENT ON COLUMN audit.model_calls.purpose IS 'The kind of thing that it was asked for.';
COMMENT ON COLUMN audit.model_calls.provider IS 'The endpoint''s host.';
COMMENT ON COLUMN audit.model_calls.model IS 'The model''s name.';
COMMENT ON COLUMN audit.model_calls.prompt_tokens IS 'Tokens sent. NULL if unknown.';
COMMENT ON COLUMN audit.model_calls.completion_tokens IS 'Tokens received. NULL if unknown.';
COMMENT ON COLUMN audit.model_calls.cost IS 'By the caller''s configured prices. NULL without them.';
COMMENT ON COLUMN audit.model_calls.latency_ms IS 'How long it took, in milliseconds.';
COMMENT ON COLUMN audit.model_calls.fault IS 'Why it failed, such as outage, cut_off or spending_cap. NULL if it succeeded.';
