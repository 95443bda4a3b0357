-- Installed last, and only where the tables are sharded. forwarders.py sends each call to the worker that holds its ledger.
-- Citus connects to that worker as the owner, so the call brings its caller along. The definitions that replace those of
-- access.sql read the caller from there, and every access check then runs as it does on one server.

-- On the coordinator it is the session. A worker believes only the owner, and never falls back to the owner's rights.
-- Logins and their roles come along too, since a worker's copy of them may be missing or stale.
CREATE OR REPLACE FUNCTION caller() RETURNS jsonb
LANGUAGE plpgsql STABLE SECURITY DEFINER SET search_path = ledger_private, pg_temp AS $$
DECLARE
    told constant jsonb := nullif(current_setting('ledger.caller', true), '');
BEGIN
    IF citus_is_coordinator() THEN
        RETURN jsonb_build_object(
            'login', session_user, 'role', current_setting('role'),
            'roles', ARRAY(SELECT r FROM unnest('{reader,writer,host,verifier,auditor,admin}'::text[]) r
                           WHERE pg_has_role(session_user, 'ledger_' || r, 'MEMBER')),
            'logins', ARRAY(SELECT r.rolname FROM pg_roles r WHERE r.rolcanlogin));
    ELSIF told IS NULL OR NOT pg_has_role(session_user, current_user, 'MEMBER') THEN
        RAISE feature_not_supported USING MESSAGE = 'this server is a Citus worker. Connect to the coordinator';
    END IF;
    RETURN told;
END $$;

CREATE OR REPLACE FUNCTION login() RETURNS name
LANGUAGE sql STABLE
RETURN caller() ->> 'login';

CREATE OR REPLACE FUNCTION login_has(wanted text) RETURNS boolean
LANGUAGE sql STABLE
RETURN caller() -> 'roles' ? wanted;

CREATE OR REPLACE FUNCTION role_in_force() RETURNS text
LANGUAGE sql STABLE
RETURN caller() ->> 'role';

CREATE OR REPLACE FUNCTION is_login(given text) RETURNS boolean
LANGUAGE sql STABLE
RETURN caller() -> 'logins' ? given;

-- The id that a ledger has, or will have. Citus cannot keep names unique across shards, so a new ledger's id follows from
-- its name: two that create it at once meet on the primary key. One that is deleted leaves a gap, so all of the few
-- places that a name may have are looked at.
CREATE OR REPLACE FUNCTION place_of(ledger_name text) RETURNS integer
LANGUAGE plpgsql STABLE AS $$
DECLARE
    span constant integer := 1 << 29;
    lid integer;
    home integer;
    there text;
BEGIN
    IF NOT citus_is_coordinator() THEN
        RETURN caller() ->> 'ledger_id';
    END IF;
    SELECT e.ledger_id INTO lid FROM ledger_citus.earlier_ledgers e WHERE e.name = ledger_name;
    IF NOT FOUND THEN
        home := span + (short_key(coalesce(ledger_name, '')) & (span - 1));
        FOR place IN home..home + 3 LOOP
            there := (SELECT l.name FROM ledgers l WHERE l.ledger_id = place);
            IF there = ledger_name THEN
                RETURN place;
            END IF;
            lid := coalesce(lid, CASE WHEN there IS NULL THEN place END);
        END LOOP;
    END IF;
    RETURN lid;
END $$;

CREATE OR REPLACE FUNCTION create_ledger(ledger_name text) RETURNS void
LANGUAGE plpgsql SET lock_timeout = '@WAIT_SECONDS@s' AS $$
DECLARE
    lid constant integer := place_of(ledger_name);
BEGIN
    INSERT INTO ledgers (ledger_id, name) VALUES (lid, ledger_name) ON CONFLICT DO NOTHING;
    IF NOT EXISTS (SELECT FROM ledgers l WHERE l.ledger_id = lid AND l.name = ledger_name) THEN
        RAISE serialization_failure USING MESSAGE = 'another ledger was given this one''s id at the same moment';
    END IF;
END $$;

-- What all_ledgers shows. A forwarded call knows of no ledger but its own.
CREATE OR REPLACE FUNCTION heads() RETURNS SETOF record
LANGUAGE plpgsql STABLE ROWS 1 SECURITY DEFINER SET search_path = ledger_private, pg_temp
SET citus.multi_task_query_log_level = off SET citus.max_adaptive_executor_pool_size = 1 AS $$
DECLARE
    lid integer;
BEGIN
    IF citus_is_coordinator() THEN
        RETURN QUERY SELECT * FROM ledgers;
    ELSE
        lid := caller() ->> 'ledger_id';
        RETURN QUERY SELECT * FROM ledgers l WHERE l.ledger_id = lid;
    END IF;
END $$;

-- On the coordinator: what the worker must know of a call.
CREATE OR REPLACE FUNCTION caller_in(ledger_name text, lid integer, may_write boolean) RETURNS jsonb
LANGUAGE plpgsql AS $$
DECLARE
    read_only constant boolean := current_setting('transaction_read_only');
BEGIN
    -- A principal of another ledger is refused here, where both can be seen, and so with the right reason.
    IF narrowed_to() IS NOT NULL AND ledger_name IS DISTINCT FROM current_setting('ledger.name', true) THEN
        PERFORM granted_ledger(ledger_name);
    END IF;
    -- Citus takes a forwarded call for a read, and only warns if a read fails to commit. This deletes nothing, but makes
    -- that failure an error, and makes the call wait while its shard is being moved.
    IF may_write AND NOT read_only THEN
        DELETE FROM ledgers l WHERE l.ledger_id = lid AND l.position < 0;
    END IF;
    RETURN caller() || jsonb_build_object('ledger_id', lid, 'read_only', read_only, 'settings', (
        SELECT jsonb_object_agg(s, coalesce(current_setting(s, true), ''))
        FROM unnest('{ledger.name,ledger.principal,ledger.uid,ledger.scratch}'::text[]) s) || jsonb_build_object('ledger.wait', patience()));
END $$;

-- On the worker. It hands the name back, so that as the call's first argument it is sure to run before the call.
CREATE OR REPLACE FUNCTION on_behalf_of(told jsonb, ledger_name text) RETURNS text
LANGUAGE plpgsql AS $$
BEGIN
    PERFORM set_config(s.key, s.value, true) FROM jsonb_each_text((told -> 'settings') || jsonb_build_object('ledger.caller', told)) s;
    IF (told -> 'read_only')::boolean THEN
        SET LOCAL transaction_read_only = on;
    END IF;
    RETURN ledger_name;
END $$;

-- After a deletion.
CREATE OR REPLACE FUNCTION ledger_client.forget_place(deleted text) RETURNS void
LANGUAGE plpgsql SECURITY DEFINER SET search_path = ledger_private, pg_temp AS $$
DECLARE
    lid constant integer := place_of(deleted);
BEGIN
    IF NOT EXISTS (SELECT FROM ledgers l WHERE l.ledger_id = lid) THEN
        DELETE FROM ledger_citus.earlier_ledgers e WHERE e.name = deleted;
    END IF;
END $$;

GRANT EXECUTE ON FUNCTION caller, heads TO ledger_reader;
GRANT EXECUTE ON FUNCTION ledger_client.forget_place TO ledger_admin;
