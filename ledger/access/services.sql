-- A service is a token for every ledger whose name has a prefix. It belongs to none of them, so only a login makes one.

CREATE OR REPLACE FUNCTION ledger_client.create_service(short_name text, its_role text, digest bytea, its_prefix text) RETURNS text
LANGUAGE plpgsql SECURITY DEFINER SET search_path = ledger_private, pg_temp AS $$
DECLARE
    holder constant text := 'service:' || checked_short_name(short_name);
    who constant text := coalesce(confined_login(), login());
BEGIN
    INSERT INTO services VALUES (holder, its_role, its_prefix, digest, now(), who) ON CONFLICT DO NOTHING;
    IF NOT FOUND THEN
        PERFORM bad_input('name', format('%s is taken. A name is never used twice, even after it is revoked', holder));
    END IF;
    RETURN holder;
END $$;

-- NULL if there is no such service.
CREATE OR REPLACE FUNCTION ledger_client.revoke_service(holder text) RETURNS text
LANGUAGE plpgsql SECURITY DEFINER SET search_path = ledger_private, pg_temp AS $$
DECLARE
    moment constant timestamptz := now();
BEGIN
    PERFORM confined_login();
    UPDATE services s SET revoked_at = coalesce(s.revoked_at, moment) WHERE s.name = holder;
    RETURN CASE WHEN FOUND THEN holder END;
END $$;

CREATE OR REPLACE FUNCTION ledger_client.services()
RETURNS TABLE (holder text, its_role text, held text[], created_at timestamptz, created_by text, revoked_at timestamptz, ledgers text)
LANGUAGE plpgsql STABLE SECURITY DEFINER SET search_path = ledger_private, pg_temp AS $$
BEGIN
    PERFORM confined_login();
    RETURN QUERY SELECT s.name, s.role, '{}'::text[], s.created_at, s.created_by, s.revoked_at, s.prefix || '*' FROM services s ORDER BY s.created_at;
END $$;

-- Makes a service a principal of a ledger, at its first call there. One that was loaded from a dump is not believed.
CREATE OR REPLACE FUNCTION ledger_client.enlist(ledger_name text, holder text, OUT held text[], OUT uid text)
LANGUAGE plpgsql SECURITY DEFINER SET search_path = ledger_private, pg_temp AS $$
DECLARE
    its_role constant text := (SELECT s.role FROM services s WHERE s.name = holder AND starts_with(ledger_name, s.prefix) AND s.revoked_at IS NULL);
    head ledgers;
BEGIN
    PERFORM confined_login();
    IF its_role IS NULL THEN
        PERFORM forbid(format('ledger %L is not open to %s', ledger_name, holder), '`ledger token list` shows which are.');
    END IF;
    head := begin_write(ledger_name);
    DELETE FROM principals p WHERE p.name = holder AND p.ledger_id = head.ledger_id AND (p.revoked OR p.role <> its_role);
    IF NOT EXISTS (SELECT FROM principals p WHERE p.name = holder AND p.ledger_id = head.ledger_id) THEN
        PERFORM end_write(add_principal(head, 'service:', substr(holder, 9), its_role, NULL, '{}'), 'add service', format('%s connected', holder));
    END IF;
    held := sources_held(head.ledger_id, holder);
    uid := head.uid;
END $$;
