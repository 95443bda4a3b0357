-- Scheduled work, and its leases. Every instant here is on the database's clock, so workers need not agree on the time.
--
-- A job has one row, and each change to it is one conditional UPDATE. No lock outlives its transaction, and a worker
-- that finds nothing to do writes nothing. A lease only saves effort: writing twice changes nothing, so a worker that
-- runs on for a moment without one does no harm.

CREATE OR REPLACE FUNCTION is_held(j jobs) RETURNS boolean
LANGUAGE sql STABLE
RETURN j.lease IS NOT NULL AND j.leased_until > statement_timestamp();

CREATE OR REPLACE FUNCTION is_parked(j jobs) RETURNS boolean
LANGUAGE sql IMMUTABLE
RETURN cardinality(j.failed_tries) >= 3;

-- A caller with no schedule, and so no next tick, is after nothing but its own run.
CREATE OR REPLACE FUNCTION is_due(j jobs, next_tick timestamptz, wanted_at timestamptz) RETURNS boolean
LANGUAGE sql STABLE
RETURN (next_tick IS NOT NULL AND j.next_due_at <= now()) OR wanted_at > coalesce(j.last_success_at, '-infinity');

-- A job once a lease that has run out is struck off. The job may have killed its worker, so that is a failed try,
-- unless the database itself went down under it.
CREATE OR REPLACE FUNCTION after_lapse(j jobs) RETURNS jobs
LANGUAGE plpgsql STABLE AS $$
BEGIN
    IF j.lease IS NOT NULL AND NOT is_held(j) THEN
        IF j.started_at > pg_postmaster_start_time() THEN
            j.failed_tries := j.failed_tries || j.lease;
            j.last_error := format('its worker %s died or fell silent', j.leased_to);
        END IF;
        j.next_due_at := least(j.next_due_at, j.leased_until);
        j.lease := NULL;
    END IF;
    RETURN j;
END $$;

-- Every change to a job begins here.
CREATE OR REPLACE FUNCTION open_job(ledger_name text, job text) RETURNS integer
LANGUAGE plpgsql AS $$
DECLARE
    lid constant integer := granted_ledger(ledger_name);
BEGIN
    -- A worker that froze before its COMMIT would otherwise keep the row, and so the job, from all the others.
    SET LOCAL idle_in_transaction_session_timeout = '10s';
    UPDATE jobs j
    SET (lease, failed_tries, last_error, next_due_at) = (SELECT a.lease, a.failed_tries, a.last_error, a.next_due_at
                                                          FROM after_lapse(ROW(j.*)::jobs) a)
    WHERE j.name = job AND j.ledger_id = lid AND j.lease IS NOT NULL AND NOT (SELECT is_held(ROW(j.*)::jobs));
    RETURN lid;
END $$;

-- Leases a job if it is due, or has not succeeded since `wanted_at`. `next_tick` is the first after now() on the
-- caller's schedule, if it has one. Of the workers' schedules, the one that comes round first decides.
--
-- A ledger's jobs take turns. They would only queue on its head, and one would check the steps that another has just
-- written and is checking itself.
--
-- `state` is granted, held, parked, idle, or no_ledger.
CREATE OR REPLACE FUNCTION ledger_client.claim_job(ledger_name text, job text, worker text, term interval, next_tick timestamptz,
                                                   wanted_at timestamptz, OUT state text, OUT token uuid, OUT head_position bigint,
                                                   OUT tries integer)
LANGUAGE plpgsql SECURITY DEFINER SET search_path = ledger_private, pg_temp AS $$
DECLARE
    lid constant integer := open_job(ledger_name, job);
    offered constant uuid := gen_random_uuid();
    began constant timestamptz := now();
    moment constant timestamptz := clock_timestamp();
BEGIN
    IF lid IS NULL THEN
        state := 'no_ledger';
        RETURN;
    END IF;
    IF NOT EXISTS (SELECT FROM jobs j WHERE j.name = job AND j.ledger_id = lid) THEN
        job := checked_text(to_jsonb(job), 'job', @NAME_BYTES@);
        PERFORM keep_ledger(lid);
        INSERT INTO jobs (ledger_id, name) VALUES (lid, job) ON CONFLICT DO NOTHING;
    END IF;
    UPDATE jobs j SET next_due_at = least(j.next_due_at, next_tick), grace = term
    WHERE j.name = job AND j.ledger_id = lid AND next_tick IS NOT NULL AND (j.grace IS NULL OR next_tick < j.next_due_at)
      AND (j.started_at >= next_tick) IS NOT TRUE;  -- The tick may have come, and been served, since the caller read the clock.

    -- The job stays due while it runs, so a try that is cut short is followed by another at once.
    UPDATE jobs j
    SET lease = offered, leased_to = worker, leased_until = moment + term, started_at = began, read_to = NULL,
        next_due_at = CASE WHEN next_tick IS NULL THEN j.next_due_at ELSE least(j.next_due_at, began) END,
        grace = CASE WHEN next_tick IS NULL THEN j.grace ELSE term END
    WHERE j.name = job AND j.ledger_id = lid AND j.lease IS NULL AND NOT is_parked(ROW(j.*)::jobs) AND (SELECT is_due(ROW(j.*)::jobs, next_tick, wanted_at))
      AND NOT EXISTS (SELECT FROM jobs other WHERE is_in(other.ledger_id, lid) AND is_held(ROW(other.*)::jobs))
    RETURNING j.lease, cardinality(j.failed_tries) INTO token, tries;
    head_position := (SELECT l.position FROM ledgers l WHERE l.ledger_id = lid);

    SELECT CASE WHEN token IS NOT NULL THEN 'granted' WHEN is_parked(ROW(j.*)::jobs) THEN 'parked'
                WHEN is_due(ROW(j.*)::jobs, next_tick, wanted_at) THEN 'held' ELSE 'idle' END INTO state
    FROM jobs j WHERE j.name = job AND j.ledger_id = lid;
END $$;

CREATE OR REPLACE FUNCTION ledger_client.renew_lease(ledger_name text, job text, token uuid, term interval) RETURNS boolean
LANGUAGE plpgsql SECURITY DEFINER SET search_path = ledger_private, pg_temp AS $$
DECLARE
    lid constant integer := open_job(ledger_name, job);
    moment constant timestamptz := clock_timestamp();
BEGIN
    UPDATE jobs j SET leased_until = moment + term WHERE j.name = job AND j.ledger_id = lid AND j.lease = token;
    RETURN FOUND;
END $$;

-- Gives a job back, still due. A worker that was only cut off calls this when it can: if its lease ran out meanwhile
-- and was taken for a failed try, that is undone.
CREATE OR REPLACE FUNCTION ledger_client.release_job(ledger_name text, job text, token uuid) RETURNS void
LANGUAGE plpgsql SECURITY DEFINER SET search_path = ledger_private, pg_temp AS $$
DECLARE
    lid constant integer := open_job(ledger_name, job);
BEGIN
    UPDATE jobs j
    SET lease = nullif(j.lease, token), failed_tries = array_remove(j.failed_tries, token),
        last_error = CASE WHEN array_remove(j.failed_tries, token) <> '{}' THEN j.last_error END
    WHERE j.name = job AND j.ledger_id = lid AND (j.lease = token OR token = ANY (j.failed_tries));
END $$;

-- `bound` is the one that ended the run early, if any. A run on no schedule leaves the schedule of others as it is.
CREATE OR REPLACE FUNCTION ledger_client.finish_job(ledger_name text, job text, token uuid, next_tick timestamptz, bound text,
                                                    done_to bigint, its_setup text) RETURNS void
LANGUAGE plpgsql SECURITY DEFINER SET search_path = ledger_private, pg_temp AS $$
DECLARE
    lid constant integer := open_job(ledger_name, job);
    moment constant timestamptz := clock_timestamp();
BEGIN
    UPDATE jobs j
    SET lease = NULL, failed_tries = '{}', last_error = NULL, last_success_at = moment, last_bound = bound, read_to = done_to,
        setup = its_setup, bounded_runs = CASE WHEN bound IS NULL THEN 0 ELSE j.bounded_runs + 1 END,
        next_due_at = coalesce(next_tick, CASE WHEN j.grace IS NOT NULL THEN j.next_due_at END)
    WHERE j.name = job AND j.ledger_id = lid AND j.lease = token;
    IF NOT FOUND THEN
        PERFORM ledger_client.release_job(ledger_name, job, token);
    END IF;
END $$;

-- Erasure does not reach `fault`, so it must quote nothing that was stored. Returns whether the job is now parked.
CREATE OR REPLACE FUNCTION ledger_client.fail_job(ledger_name text, job text, token uuid, fault text, pause interval)
RETURNS boolean
LANGUAGE plpgsql SECURITY DEFINER SET search_path = ledger_private, pg_temp AS $$
DECLARE
    lid constant integer := open_job(ledger_name, job);
    moment constant timestamptz := clock_timestamp();
BEGIN
    UPDATE jobs j
    SET lease = NULL, failed_tries = j.failed_tries || token, last_error = fault, next_due_at = moment + pause
    WHERE j.name = job AND j.ledger_id = lid AND j.lease = token;
    RETURN (SELECT is_parked(ROW(j.*)::jobs) FROM jobs j WHERE j.name = job AND j.ledger_id = lid);
END $$;

-- Also gives what the job had set aside another chance.
CREATE OR REPLACE FUNCTION ledger_client.retry_job(ledger_name text, job text) RETURNS void
LANGUAGE plpgsql SECURITY DEFINER SET search_path = ledger_private, pg_temp AS $$
DECLARE
    lid constant integer := keep_ledger(open_job(ledger_name, job));
    renewed constant jsonb := (SELECT jsonb_object_agg(a.key, -1) FROM bookmarks b, jsonb_each(b.allowances) a
                               WHERE b.ledger_id = lid AND job = 'reason' AND a.value >= '1');
    known boolean;
BEGIN
    UPDATE bookmarks b SET allowances = b.allowances || renewed WHERE b.ledger_id = lid AND renewed IS NOT NULL;
    UPDATE setbacks s SET tries = 0 WHERE s.ledger_id = lid AND s.job = retry_job.job;
    known := FOUND OR renewed IS NOT NULL;
    UPDATE jobs j SET failed_tries = '{}', last_error = NULL, next_due_at = now(), read_to = NULL WHERE j.name = job AND j.ledger_id = lid;
    IF NOT (FOUND OR known) THEN
        PERFORM bad_input(format('job %L', job), coalesce(
            'this ledger has only ' || (SELECT string_agg(j.name, ', ' ORDER BY j.name) FROM jobs j WHERE is_in(j.ledger_id, lid)),
            'no worker has run on this ledger'));
    END IF;
    PERFORM wake(lid);
END $$;

-- A ledger's jobs take turns, so none is overdue while another is held. Nor is one before its ledger woke.
CREATE OR REPLACE FUNCTION ledger_client.jobs(ledger_name text)
RETURNS TABLE (name text, holder text, held_since timestamptz, last_success_at timestamptz, next_due_at timestamptz,
               overdue boolean, parked boolean, failed_tries integer, error text, bounded_runs integer, bound text)
LANGUAGE plpgsql STABLE SECURITY DEFINER SET search_path = ledger_private, pg_temp AS $$
DECLARE
    lid constant integer := granted_ledger(ledger_name);
    woke_at constant timestamptz := coalesce((SELECT a.wake_at FROM agenda a WHERE a.ledger_id = lid), 'infinity');
    asked_at constant timestamptz := (SELECT min(q.asked_at) FROM questions q WHERE is_in(q.ledger_id, lid) AND q.answered_at IS NULL AND q.text IS NOT NULL);
BEGIN
    RETURN QUERY
    SELECT j.name, CASE WHEN is_held(j) THEN j.leased_to END, CASE WHEN is_held(j) THEN j.started_at END, j.last_success_at,
           CASE WHEN j.grace IS NOT NULL AND NOT is_parked(j) THEN j.next_due_at END,
           (greatest(j.next_due_at, least(woke_at, CASE j.name WHEN 'answer' THEN asked_at END)) + j.grace < statement_timestamp()) IS TRUE AND NOT is_parked(j)
               AND NOT bool_or(is_held(j)) OVER (),
           is_parked(j), cardinality(j.failed_tries), j.last_error, j.bounded_runs, j.last_bound
    FROM jobs stored, after_lapse(ROW(stored.*)::jobs) j
    WHERE is_in(stored.ledger_id, lid)
    ORDER BY j.name;
END $$;

-- What the clock has changed counts as unread, though it has yet to enter the history.
CREATE OR REPLACE FUNCTION ledger_client.backlog(ledger_name text, names text[], versions text[],
                                                 OUT unread_changes bigint, OUT window_ended boolean,
                                                 OUT awaiting_checker bigint, OUT awaiting_grader bigint)
LANGUAGE plpgsql STABLE SECURITY DEFINER SET search_path = ledger_private, pg_temp AS $$
DECLARE
    lid constant integer := granted_ledger(ledger_name);
BEGIN
    SELECT b.last_change_id - b.change_id + (SELECT count(*) FROM states s WHERE s.ledger_id = lid AND s.due_at <= b.now),
           (b.revisit_at < b.now) IS TRUE
    INTO unread_changes, window_ended
    FROM ledger_client.bookmark(ledger_name, NULL) b;

    SELECT count(*) FILTER (WHERE step.exact), count(*) FILTER (WHERE NOT step.exact AND step.standing = 'pending')
    INTO awaiting_checker, awaiting_grader
    FROM (SELECT s.standing, next_verifier(n, names, versions) IS NOT NULL AS exact
          FROM states s, node_at(lid, s.node_id) n
          WHERE s.ledger_id = lid AND s.awaits_verdict OFFSET 0) step;
END $$;

CREATE OR REPLACE FUNCTION ledger_client.head_holder(ledger_name text) RETURNS TABLE (pid integer, login text, since timestamptz)
LANGUAGE plpgsql STABLE SECURITY DEFINER SET search_path = ledger_private, pg_temp AS $$
DECLARE
    lid constant integer := granted_ledger(ledger_name);
BEGIN
    RETURN QUERY SELECT h.pid, h.login, h.since FROM head_holders h WHERE h.ledger_id = lid ORDER BY h.since LIMIT 1;
END $$;
