-- Which of many ledgers a worker is to visit next.
--
-- A ledger whose jobs have seen all of it is asleep, and costs nothing. Its next write puts it on the agenda, and workers
-- take the one that has waited longest. A row that is locked is passed over, so no worker waits here for a stalled ledger.

-- The login whose grants apply, or NULL for an administrator.
CREATE OR REPLACE FUNCTION confined_login() RETURNS text
LANGUAGE plpgsql STABLE AS $$
BEGIN
    IF narrowed_to() IS NOT NULL THEN
        PERFORM forbid(format('%s is for one ledger', actor()), 'This takes a PostgreSQL login.');
    END IF;
    RETURN CASE WHEN NOT is_admin() THEN login() END;
END $$;

CREATE OR REPLACE FUNCTION ledger_client.due_ledgers(most integer) RETURNS SETOF text
LANGUAGE plpgsql STABLE SECURITY DEFINER SET search_path = ledger_private, pg_temp AS $$
DECLARE
    who constant text := confined_login();
    moment constant timestamptz := statement_timestamp();
BEGIN
    RETURN QUERY
    SELECT (SELECT l.name FROM ledgers l WHERE l.ledger_id = a.ledger_id) FROM agenda a
    WHERE a.wake_at <= moment AND (who IS NULL OR EXISTS (SELECT FROM ledger_grants g WHERE g.login = who AND g.ledger_id = a.ledger_id))
    ORDER BY a.wake_at LIMIT most;
END $$;

-- Those that are not due, though one of the jobs has yet to see all of them, or did so with another setup if one is given.
-- A worker that lacked the job has put them to sleep, or a slower one has put them off. This reads every ledger, so it is seldom asked.
CREATE OR REPLACE FUNCTION ledger_client.overlooked_ledgers(names text[], its_setup text) RETURNS SETOF text
LANGUAGE plpgsql STABLE SECURITY DEFINER SET search_path = ledger_private, pg_temp AS $$
DECLARE
    who constant text := confined_login();
    moment constant timestamptz := statement_timestamp();
BEGIN
    RETURN QUERY
    SELECT l.name FROM ledgers l
    WHERE (l.asleep OR its_setup IS NOT NULL) AND (who IS NULL OR EXISTS (SELECT FROM ledger_grants g WHERE g.login = who AND g.ledger_id = l.ledger_id))
      AND (SELECT count(*) FROM jobs j
           WHERE j.name = ANY (names) AND j.ledger_id = l.ledger_id
             AND (is_parked(ROW(j.*)::jobs) OR j.read_to = l.position AND j.setup = coalesce(its_setup, j.setup)
                  AND (j.name <> 'answer' OR NOT EXISTS (SELECT FROM questions q WHERE q.ledger_id = l.ledger_id AND q.asked_at > j.started_at
                                                                                   AND q.answered_at IS NULL AND q.text IS NOT NULL))))
          < cardinality(names)
      AND NOT EXISTS (SELECT FROM agenda a WHERE a.ledger_id = l.ledger_id AND a.wake_at <= moment);
END $$;

-- False if another worker has taken it. If this one is not heard from, the ledger is due again after the `term`.
CREATE OR REPLACE FUNCTION ledger_client.begin_visit(ledger_name text, term interval, overlooked boolean) RETURNS boolean
LANGUAGE plpgsql SECURITY DEFINER SET search_path = ledger_private, pg_temp AS $$
DECLARE
    lid constant integer := granted_ledger(ledger_name);
    moment constant timestamptz := now();
BEGIN
    IF overlooked AND lid IS NOT NULL THEN
        PERFORM wake(keep_ledger(lid));
    END IF;
    PERFORM FROM agenda a WHERE a.ledger_id = lid AND a.wake_at <= moment FOR UPDATE SKIP LOCKED;
    IF FOUND THEN
        UPDATE agenda a SET wake_at = moment + term WHERE a.ledger_id = lid;
    END IF;
    RETURN FOUND;
END $$;

-- The next visit is when a job that has more to do is due, but not within the `pause`. If none has, the ledger sleeps until
-- a write, or until the clock changes something in it. It is put to sleep under its head, so that no write is missed.
CREATE OR REPLACE FUNCTION ledger_client.end_visit(ledger_name text, names text[], its_setup text, pause interval) RETURNS void
LANGUAGE plpgsql SECURITY DEFINER SET search_path = ledger_private, pg_temp AS $$
DECLARE
    lid constant integer := granted_ledger(ledger_name);
    soonest constant timestamptz := clock_timestamp() + pause;
    head ledgers;
    asked boolean;
    sleeps boolean;
    next_at timestamptz;
BEGIN
    PERFORM FROM agenda a WHERE a.ledger_id = lid FOR UPDATE SKIP LOCKED;
    IF NOT FOUND THEN
        RETURN;
    END IF;
    head := head_of(ledger_name);
    asked := EXISTS (SELECT FROM questions q
                     WHERE q.ledger_id = lid AND q.answered_at IS NULL AND q.text IS NOT NULL AND question_state(ROW(q.*)::questions) = 'waiting');
    SELECT min(greatest(j.next_due_at, soonest)) INTO next_at
    FROM unnest(names) wanted LEFT JOIN LATERAL (SELECT * FROM jobs x WHERE x.name = wanted AND x.ledger_id = lid OFFSET 0) j ON true
    WHERE (cardinality(j.failed_tries) >= 3 OR j.read_to = head.position AND j.setup = its_setup AND NOT (asked AND j.name = 'answer')) IS NOT TRUE;

    IF next_at IS NULL THEN
        IF try_head(lid) THEN
            UPDATE ledgers l SET asleep = true WHERE l.ledger_id = lid AND l.position = head.position RETURNING true INTO sleeps;
        END IF;
        next_at := CASE WHEN sleeps IS NULL THEN soonest
                        ELSE least((SELECT min(s.due_at) FROM states s WHERE s.ledger_id = lid AND s.due_at IS NOT NULL),
                                   (SELECT b.revisit_at FROM bookmarks b WHERE b.ledger_id = lid)) END;
        next_at := (SELECT greatest(next_at, soonest, j.next_due_at) FROM jobs j WHERE j.name = 'reason' AND j.ledger_id = lid AND next_at IS NOT NULL);
    END IF;
    IF next_at IS NULL THEN
        DELETE FROM agenda a WHERE a.ledger_id = lid;
    ELSE
        UPDATE agenda a SET wake_at = next_at WHERE a.ledger_id = lid;
    END IF;
END $$;

-- The whole database at a glance, for /metrics.
CREATE OR REPLACE FUNCTION ledger_client.workload(OUT backlog_ledgers bigint, OUT backlog_changes numeric, OUT overdue_ledgers bigint,
                                                  OUT parked_jobs bigint, OUT lock_waits bigint, OUT longest_write_seconds numeric,
                                                  OUT waiting_questions bigint, OUT given_up_texts bigint)
LANGUAGE plpgsql STABLE SECURITY DEFINER SET search_path = ledger_private, pg_temp AS $$
DECLARE
    moment constant timestamptz := statement_timestamp();
BEGIN
    PERFORM confined_login();
    SELECT count(*), coalesce(sum(l.last_change_id - coalesce(b.change_id, 0)), 0),
           count(*) FILTER (WHERE greatest(j.next_due_at, j.leased_until, a.wake_at) + coalesce(j.grace, '1 minute') < moment)
    INTO backlog_ledgers, backlog_changes, overdue_ledgers
    FROM agenda a JOIN ledgers l ON l.ledger_id = a.ledger_id
    LEFT JOIN bookmarks b ON b.ledger_id = a.ledger_id LEFT JOIN jobs j ON j.name = 'reason' AND j.ledger_id = a.ledger_id
    WHERE l.last_change_id > coalesce(b.change_id, 0);
    parked_jobs := (SELECT count(*) FROM jobs j WHERE is_parked(ROW(j.*)::jobs));
    waiting_questions := (SELECT count(*) FROM questions q
                          WHERE q.answered_at IS NULL AND q.text IS NOT NULL AND question_state(ROW(q.*)::questions) = 'waiting');
    given_up_texts := (SELECT count(*) FROM setbacks s WHERE is_given_up(ROW(s.*)::setbacks, s.setup) AND s.job IN ('propose', 'remember'));
    lock_waits := (SELECT count(*) FROM pg_locks k JOIN pg_stat_activity a USING (pid) WHERE NOT k.granted AND a.datname = current_database());
    longest_write_seconds := (SELECT greatest(extract(epoch FROM moment - min(h.since)), 0) FROM head_holders h);
END $$;
