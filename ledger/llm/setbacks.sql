-- A text on which a model fails must not hold up those behind it, be paid for without end, or be forgotten.
-- It is tried in three runs, and then waits for another `setup` of the model, or for `ledger retry`.

CREATE OR REPLACE FUNCTION is_given_up(s setbacks, its_setup text) RETURNS boolean
LANGUAGE sql IMMUTABLE
RETURN s.tries >= 3 AND s.setup = its_setup;

-- With `weight` NULL, it has been dealt with.
CREATE OR REPLACE FUNCTION ledger_client.note_setback(ledger_name text, its_job text, first_id bigint, through_id bigint, its_setup text,
                                                      weight integer) RETURNS void
LANGUAGE plpgsql SECURITY DEFINER SET search_path = ledger_private, pg_temp AS $$
DECLARE
    lid constant integer := keep_ledger(granted_ledger(ledger_name));
BEGIN
    IF weight IS NULL THEN
        DELETE FROM setbacks s WHERE (s.ledger_id, s.job, s.node_id) = (lid, its_job, first_id);
    ELSE
        INSERT INTO setbacks AS s VALUES (lid, its_job, first_id, through_id, its_setup, weight)
        ON CONFLICT (ledger_id, job, node_id) DO UPDATE SET setup = its_setup, tries = weight + CASE WHEN s.setup = its_setup THEN s.tries ELSE 0 END;
    END IF;
END $$;

CREATE OR REPLACE FUNCTION ledger_client.setbacks(ledger_name text, its_job text, its_setup text, most integer, given_up boolean)
RETURNS TABLE (first_id bigint, last_id bigint)
LANGUAGE plpgsql STABLE SECURITY DEFINER SET search_path = ledger_private, pg_temp AS $$
DECLARE
    lid constant integer := granted_ledger(ledger_name);
BEGIN
    RETURN QUERY
    SELECT s.node_id, s.last_id FROM setbacks s
    WHERE s.ledger_id = lid AND s.job = its_job AND is_given_up(ROW(s.*)::setbacks, its_setup) = given_up ORDER BY s.node_id LIMIT most;
END $$;

-- But for steps and an audit's items, which a person can judge.
CREATE OR REPLACE FUNCTION ledger_client.given_up(ledger_name text) RETURNS TABLE (job text, node_ids bigint[])
LANGUAGE plpgsql STABLE SECURITY DEFINER SET search_path = ledger_private, pg_temp AS $$
DECLARE
    lid constant integer := granted_ledger(ledger_name);
BEGIN
    RETURN QUERY
    SELECT s.job, array_agg(s.node_id ORDER BY s.node_id) FROM setbacks s, state_at(lid, s.node_id) t
    WHERE s.ledger_id = lid AND is_given_up(ROW(s.*)::setbacks, s.setup) AND NOT has_fallen(t.standing) AND s.job IN ('propose', 'remember')
    GROUP BY s.job ORDER BY s.job;
END $$;
