-- The head row is a ledger's lock. Nobody waits for it without end, and nobody who has stopped keeps it.

CREATE OR REPLACE FUNCTION patience() RETURNS interval
LANGUAGE sql STABLE
RETURN coalesce(nullif(current_setting('ledger.wait', true), ''), nullif(current_setting('lock_timeout'), '0'), '@WAIT_SECONDS@s')::interval;

-- The second setting is for a client that has stopped reading its reply. A ledger that is `scratch` is its maker's alone.
CREATE OR REPLACE FUNCTION limit_idling() RETURNS void
LANGUAGE plpgsql AS $$
BEGIN
    IF current_setting('idle_in_transaction_session_timeout')::interval NOT BETWEEN '1ms' AND '@IDLE_SECONDS@s'
       AND current_setting('ledger.scratch', true) IS DISTINCT FROM 'on' THEN
        SET LOCAL idle_in_transaction_session_timeout = '@IDLE_SECONDS@s';
        SET LOCAL tcp_user_timeout = '@IDLE_SECONDS@s';
    END IF;
END $$;

-- PostgreSQL does not show who has locked a row. So a holder also takes a shared advisory lock, which keeps nobody
-- waiting. Its key has the ledger, and the second at which the transaction began.
CREATE OR REPLACE FUNCTION holders_key(lid integer) RETURNS bigint
LANGUAGE sql STABLE
RETURN (lid::bigint # 3735928559) << 32 | floor(extract(epoch FROM now()))::bigint;

CREATE OR REPLACE VIEW head_holders AS
SELECT (k.classid::bigint # 3735928559) AS ledger_id, k.pid, a.usename::text AS login, to_timestamp(k.objid::bigint) AS since,
       (a.wait_event_type = 'Client' AND a.state_change < clock_timestamp() - interval '@IDLE_SECONDS@s') IS TRUE AS has_stopped
FROM pg_locks k JOIN pg_stat_activity a ON (a.pid, a.datid) = (k.pid, k.database)
WHERE k.locktype = 'advisory' AND k.mode = 'ShareLock' AND k.objsubid = 1 AND k.classid::bigint >= 2147483648
  AND a.datname = current_database() AND k.pid <> pg_backend_pid();

-- Ends a holder that the timeouts have missed, if the owner may see it and end it.
CREATE OR REPLACE FUNCTION await_head(lid integer, most interval) RETURNS void
LANGUAGE plpgsql AS $$
DECLARE
    deadline constant timestamptz := clock_timestamp() + most;
    usual constant text := current_setting('lock_timeout');
    holder record;
    suspect integer;
BEGIN
    LOOP
        BEGIN
            PERFORM set_config('lock_timeout', ceil(1000 * extract(epoch FROM least(most, '2s')))::text, true);
            UPDATE ledgers l SET position = l.position WHERE l.ledger_id = lid;
            PERFORM set_config('lock_timeout', usual, true);
            RETURN;
        EXCEPTION WHEN lock_not_available THEN
            PERFORM pg_stat_clear_snapshot();
            SELECT * INTO holder FROM head_holders h WHERE h.ledger_id = lid ORDER BY h.since LIMIT 1;
        END;
        IF holder.has_stopped AND holder.pid = suspect THEN
            BEGIN
                CONTINUE WHEN pg_terminate_backend(suspect, 1000);
            EXCEPTION WHEN insufficient_privilege THEN
                NULL;
            END;
        END IF;
        suspect := CASE WHEN holder.has_stopped THEN holder.pid END;
        IF clock_timestamp() > deadline THEN
            RAISE lock_not_available USING MESSAGE = format('the ledger was still held after %s s, by %s',
                extract(epoch FROM most)::real,
                coalesce('PostgreSQL process ' || holder.pid || ' of ' || holder.login || ', since ' || show_time(holder.since), 'another transaction'));
        END IF;
    END LOOP;
END $$;

CREATE OR REPLACE FUNCTION try_head(lid integer) RETURNS boolean
LANGUAGE plpgsql AS $$
BEGIN
    PERFORM FROM ledgers l WHERE l.ledger_id = lid FOR NO KEY UPDATE SKIP LOCKED;
    RETURN FOUND;
END $$;

CREATE OR REPLACE FUNCTION wake(lid integer) RETURNS void
LANGUAGE plpgsql AS $$
DECLARE
    moment constant timestamptz := now();
BEGIN
    INSERT INTO agenda AS a VALUES (lid, moment) ON CONFLICT (ledger_id) DO UPDATE SET wake_at = least(a.wake_at, moment);
END $$;

CREATE OR REPLACE FUNCTION take_head(lid integer) RETURNS ledgers
LANGUAGE plpgsql AS $$
DECLARE
    head ledgers;
BEGIN
    IF NOT try_head(lid) THEN
        PERFORM await_head(lid, patience());
    END IF;
    UPDATE ledgers l SET position = l.position WHERE l.ledger_id = lid RETURNING * INTO head;
    IF NOT FOUND THEN
        PERFORM refuse_deleted();
    ELSIF head.asleep THEN
        UPDATE ledgers l SET asleep = false WHERE l.ledger_id = lid;
        PERFORM wake(lid);
    END IF;
    PERFORM pg_try_advisory_xact_lock_shared(holders_key(lid)), limit_idling();
    RETURN head;
END $$;

-- For those who add rows without the head: the ledger is not deleted until they have done. They keep no writer waiting.
CREATE OR REPLACE FUNCTION keep_ledger(lid integer) RETURNS integer
LANGUAGE plpgsql STRICT AS $$
BEGIN
    PERFORM limit_idling(), set_config('lock_timeout', ceil(1000 * extract(epoch FROM patience()))::text, true);
    PERFORM FROM ledgers l WHERE l.ledger_id = lid FOR KEY SHARE;
    IF NOT FOUND THEN
        PERFORM refuse_deleted();
    END IF;
    RETURN lid;
END $$;
