-- Schemas, and who may see which ledger.
--
--   ledger          functions that any client may rely on
--   audit           views that any client may rely on
--   ledger_client   functions for this release's Python code; they change with it
--   ledger_private  tables and helpers, which no role but the owner can name
--
-- Helpers use unqualified names. They run only under a SECURITY DEFINER function, which pins the search path.

CREATE SCHEMA IF NOT EXISTS ledger;
CREATE SCHEMA IF NOT EXISTS audit;
CREATE SCHEMA IF NOT EXISTS ledger_client;

-- Roles belong to the whole cluster, so another database may have made them, or be making them now.
DO $$
DECLARE
    role_name text;
BEGIN
    FOREACH role_name IN ARRAY '{ledger_reader,ledger_writer,ledger_verifier,ledger_auditor,ledger_admin}'::text[] LOOP
        CONTINUE WHEN to_regrole(role_name) IS NOT NULL;
        BEGIN
            EXECUTE format('CREATE ROLE %I NOLOGIN', role_name);
        EXCEPTION WHEN duplicate_object OR unique_violation THEN
            NULL;
        END;
    END LOOP;
END $$;

-- session_user is the login. Neither SET ROLE nor SECURITY DEFINER changes it.
CREATE OR REPLACE FUNCTION is_admin() RETURNS boolean
LANGUAGE sql STABLE
RETURN pg_has_role(session_user, 'ledger_admin', 'MEMBER');

CREATE OR REPLACE VIEW granted_ledgers AS
SELECT l.*
FROM ledgers l
WHERE is_admin() OR EXISTS (SELECT FROM ledger_grants g WHERE g.login = session_user::text AND g.ledger_id = l.ledger_id);

-- A session can narrow the audit views to one of its ledgers with SET ledger.name.
CREATE OR REPLACE VIEW visible_ledgers AS
SELECT l.*
FROM granted_ledgers l
WHERE l.name = coalesce(nullif(current_setting('ledger.name', true), ''), l.name);

CREATE OR REPLACE FUNCTION forbid(what text, remedy text) RETURNS void
LANGUAGE plpgsql AS $$
BEGIN
    RAISE insufficient_privilege USING MESSAGE = what, HINT = remedy;
END $$;

CREATE OR REPLACE FUNCTION bad_input(field text, problem text) RETURNS void
LANGUAGE plpgsql AS $$
BEGIN
    RAISE invalid_parameter_value USING MESSAGE = field || ': ' || problem;
END $$;

-- NULL for an administrator whose ledger has had no write yet. Others do not learn whether a name is taken.
CREATE OR REPLACE FUNCTION granted_ledger(ledger_name text) RETURNS integer
LANGUAGE plpgsql STABLE AS $$
DECLARE
    lid integer := (SELECT l.ledger_id FROM granted_ledgers l WHERE l.name = ledger_name);
BEGIN
    IF lid IS NULL AND NOT is_admin() THEN
        PERFORM forbid(format('ledger %L does not exist, or is not granted to %s', ledger_name, session_user),
                       format('An administrator can run `ledger grant %s` in that ledger.', session_user));
    END IF;
    RETURN lid;
END $$;

CREATE OR REPLACE FUNCTION may_write_from(lid integer, source_name text) RETURNS boolean
LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN is_admin() OR EXISTS (
        SELECT FROM source_grants g WHERE g.source = source_name AND g.ledger_id = lid AND g.login = session_user::text);
END $$;

-- What a client asks first. Its name and its columns never change, so that old code can tell a newer schema.
CREATE OR REPLACE FUNCTION ledger_client.session(OUT revision text, OUT roles text[])
LANGUAGE plpgsql STABLE SECURITY DEFINER SET search_path = ledger_private, pg_temp AS $$
BEGIN
    revision := (SELECT v.version_num FROM alembic_version v);
    roles := ARRAY(SELECT r FROM unnest('{reader,writer,verifier,auditor,admin}'::text[]) r
                   WHERE pg_has_role(session_user, 'ledger_' || r, 'MEMBER'));
END $$;

CREATE OR REPLACE FUNCTION ledger_client.require_ledger(ledger_name text) RETURNS boolean
LANGUAGE sql STABLE SECURITY DEFINER SET search_path = ledger_private, pg_temp
RETURN granted_ledger(ledger_name) IS NOT NULL;

-- For reading. Every field is NULL where granted_ledger() is.
CREATE OR REPLACE FUNCTION head_of(ledger_name text) RETURNS ledgers
LANGUAGE plpgsql STABLE AS $$
DECLARE
    lid constant integer := granted_ledger(ledger_name);
BEGIN
    RETURN (SELECT l FROM ledgers l WHERE l.ledger_id = lid);
END $$;
