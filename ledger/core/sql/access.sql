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
    FOREACH role_name IN ARRAY '{ledger_reader,ledger_writer,ledger_host,ledger_verifier,ledger_auditor,ledger_admin}'::text[] LOOP
        CONTINUE WHEN to_regrole(role_name) IS NOT NULL;
        BEGIN
            EXECUTE format('CREATE ROLE %I NOLOGIN', role_name);
        EXCEPTION WHEN duplicate_object OR unique_violation THEN
            NULL;
        WHEN insufficient_privilege THEN
            RAISE insufficient_privilege USING MESSAGE = format('the cluster lacks the role %s, and %s may not create it', role_name, session_user),
                HINT = format('A superuser can run: ALTER ROLE %I CREATEROLE', session_user);
        END;
    END LOOP;
END $$;

-- Who is calling, and which logins and ledgers there are. Everything else asks these, so that citus.sql can give other
-- answers on a worker. Neither SET ROLE nor SECURITY DEFINER changes the login.
CREATE OR REPLACE FUNCTION login() RETURNS name
LANGUAGE sql STABLE
RETURN session_user;

CREATE OR REPLACE FUNCTION login_has(wanted text) RETURNS boolean
LANGUAGE sql STABLE
RETURN pg_has_role(session_user, 'ledger_' || wanted, 'MEMBER');

CREATE OR REPLACE FUNCTION role_in_force() RETURNS text
LANGUAGE sql STABLE
RETURN current_setting('role');

CREATE OR REPLACE FUNCTION is_login(given text) RETURNS boolean
LANGUAGE sql STABLE
RETURN EXISTS (SELECT FROM pg_roles r WHERE r.rolname::text = given AND r.rolcanlogin);

CREATE OR REPLACE VIEW all_ledgers AS SELECT * FROM ledgers;

CREATE OR REPLACE FUNCTION create_ledger(ledger_name text) RETURNS void
LANGUAGE plpgsql SET lock_timeout = '@WAIT_SECONDS@s' AS $$
BEGIN
    INSERT INTO ledgers (name) VALUES (ledger_name) ON CONFLICT (name) DO NOTHING;
END $$;

-- An administrator's login narrows itself to a token or an agent by setting ledger.name and ledger.principal.
CREATE OR REPLACE FUNCTION narrowed_to() RETURNS text
LANGUAGE sql STABLE
RETURN nullif(current_setting('ledger.principal', true), '');

-- A client says which ledger it has been reading by setting ledger.uid. What it knows of one that was deleted, such as a
-- step's parents, must not be taken to hold of the next that has the name.
CREATE OR REPLACE FUNCTION is_expected(uid uuid) RETURNS boolean
LANGUAGE sql STABLE
RETURN coalesce(current_setting('ledger.uid', true), '') IN ('', coalesce(uid::text, ''));

CREATE OR REPLACE FUNCTION role_includes(held text, wanted text) RETURNS boolean
LANGUAGE sql IMMUTABLE
RETURN wanted IN (held, 'reader') OR held = 'admin' AND wanted IN ('writer', 'host', 'auditor')
       OR (held, wanted) IN (('host', 'writer'), ('reviewer', 'auditor'));

-- The principal of a narrowed session. Anyone can change a setting, so it counts only for a login that could do all
-- that the principal can. Any doubt raises: nothing falls back to the login's own rights.
--
-- SET ROLE decides which functions and views are open, so the role in force must be one that the principal holds.
-- Under ledger_verifier it is the login that acts, to check a writer's steps, and it stays in the principal's ledger.
-- Only a reviewer acts under that role as itself.
CREATE OR REPLACE FUNCTION principal() RETURNS principals
LANGUAGE plpgsql STABLE SECURITY DEFINER SET search_path = ledger_private, pg_temp AS $$
DECLARE
    who constant text := narrowed_to();
    in_force constant text := role_in_force();
    its_ledger constant text := current_setting('ledger.name', true);
    lid constant integer := (SELECT l.ledger_id FROM all_ledgers l WHERE l.name = its_ledger AND is_expected(l.uid));
    p principals;
BEGIN
    IF NOT login_has('admin') THEN
        PERFORM forbid(format('%s may not act for a token or an agent', login()), 'That takes the role ledger_admin.');
    END IF;
    SELECT * INTO p FROM principals x WHERE x.name = who AND x.ledger_id = lid;
    IF starts_with(who, 'service:') THEN
        p.revoked := p.revoked OR NOT EXISTS (
            SELECT FROM services s WHERE (s.name, s.role) = (who, p.role) AND starts_with(its_ledger, s.prefix) AND s.revoked_at IS NULL);
    END IF;
    IF p.revoked IS NOT FALSE THEN
        PERFORM forbid(format('%s is unknown in this ledger, or was revoked', narrowed_to()),
                       'An administrator can run `ledger token create`.');
    ELSIF NOT (starts_with(in_force, 'ledger_')
               AND role_includes(p.role, CASE WHEN in_force <> 'ledger_verifier' THEN substr(in_force, 8)
                                              WHEN p.role = 'reviewer' THEN 'reviewer' ELSE 'writer' END)) THEN
        PERFORM forbid(format('%s has the role %s, which does not allow this', p.name, p.role),
                       'An administrator can run `ledger token create` with another role.');
    END IF;
    RETURN p;
END $$;

CREATE OR REPLACE FUNCTION principal_ledger() RETURNS integer
LANGUAGE sql STABLE
RETURN (principal()).ledger_id;

-- Who is acting.
CREATE OR REPLACE FUNCTION actor() RETURNS text
LANGUAGE sql STABLE
RETURN CASE WHEN narrowed_to() IS NULL THEN login()::text COLLATE "default" ELSE (principal()).name END;

CREATE OR REPLACE FUNCTION holds_role(wanted text) RETURNS boolean
LANGUAGE sql STABLE
RETURN CASE WHEN narrowed_to() IS NULL THEN login_has(wanted)
            ELSE role_includes((principal()).role, wanted) END;

CREATE OR REPLACE FUNCTION is_admin() RETURNS boolean
LANGUAGE sql STABLE
RETURN holds_role('admin');

CREATE OR REPLACE FUNCTION is_granted(lid integer) RETURNS boolean
LANGUAGE plpgsql STABLE SECURITY DEFINER SET search_path = ledger_private, pg_temp AS $$
DECLARE
    who constant text := login();
BEGIN
    RETURN EXISTS (SELECT FROM ledger_grants g WHERE g.login = who AND g.ledger_id = lid);
END $$;

CREATE OR REPLACE VIEW granted_ledgers AS
SELECT l.*
FROM all_ledgers l
WHERE CASE WHEN narrowed_to() IS NOT NULL THEN l.ledger_id = (SELECT principal_ledger())
           ELSE is_admin() OR is_granted(l.ledger_id) END;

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

CREATE OR REPLACE FUNCTION refuse_deleted() RETURNS void
LANGUAGE plpgsql AS $$
BEGIN
    RAISE SQLSTATE 'LD001' USING MESSAGE = 'this ledger was deleted while it was open';
END $$;

-- NULL for an administrator whose ledger has had no write yet. Others do not learn whether a name is taken.
CREATE OR REPLACE FUNCTION granted_ledger(ledger_name text) RETURNS integer
LANGUAGE plpgsql STABLE AS $$
DECLARE
    lid integer := (SELECT l.ledger_id FROM granted_ledgers l WHERE l.name = ledger_name AND is_expected(l.uid));
BEGIN
    IF lid IS NOT NULL THEN
        RETURN lid;
    ELSIF narrowed_to() IS NOT NULL THEN
        PERFORM forbid(format('ledger %L does not exist, or is not open to %s', ledger_name, actor()),
                       'A token or an agent is for one ledger.');
    ELSIF NOT is_expected((SELECT l.uid FROM all_ledgers l WHERE l.name = ledger_name)) THEN
        PERFORM refuse_deleted();
    ELSIF NOT is_admin() THEN
        PERFORM forbid(format('ledger %L does not exist, or is not granted to %s', ledger_name, login()),
                       format('An administrator can run `ledger grant %s` in that ledger.', login()));
    END IF;
    RETURN NULL;
END $$;

CREATE OR REPLACE FUNCTION may_write_from(lid integer, source_name text) RETURNS boolean
LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN is_admin() OR EXISTS (
        SELECT FROM source_grants g WHERE g.source = source_name AND g.ledger_id = lid AND g.login = actor());
END $$;

-- What a client asks first. Its name and its columns never change, so that old code can tell a newer schema.
-- From PostgreSQL 16, whoever makes a role is a member of it that may not take it up.
CREATE OR REPLACE FUNCTION ledger_client.session(OUT revision text, OUT roles text[])
LANGUAGE plpgsql STABLE SECURITY DEFINER SET search_path = ledger_private, pg_temp AS $$
BEGIN
    PERFORM login();  -- On a Citus worker, this says where to connect instead.
    roles := ARRAY(SELECT r FROM unnest('{reader,writer,host,verifier,auditor,admin}'::text[]) r
                   WHERE pg_has_role(session_user, 'ledger_' || r, CASE WHEN current_setting('server_version_num')::integer < 160000 THEN 'MEMBER' ELSE 'SET' END));
    revision := (SELECT v.version_num FROM alembic_version v);
END $$;

-- For reading. Every field is NULL where granted_ledger() is.
CREATE OR REPLACE FUNCTION head_of(ledger_name text) RETURNS ledgers
LANGUAGE plpgsql STABLE AS $$
DECLARE
    lid constant integer := granted_ledger(ledger_name);
BEGIN
    RETURN (SELECT ROW(l.*)::ledgers FROM ledgers l WHERE l.ledger_id = lid);
END $$;

CREATE OR REPLACE FUNCTION ledger_client.require_ledger(ledger_name text) RETURNS text
LANGUAGE plpgsql STABLE SECURITY DEFINER SET search_path = ledger_private, pg_temp AS $$
BEGIN
    RETURN (head_of(ledger_name)).uid;
END $$;
