-- Tokens and agents: making them, finding them and ending them. access.sql decides what they may do.
-- Their names begin with token:, service: or agent:, and no login so named can be granted a ledger, so none passes for another.

-- The token or agent that a grant names, or NULL if it names a login. The prefix may be left out where that is clear.
CREATE OR REPLACE FUNCTION principal_called(lid integer, given text) RETURNS principals
LANGUAGE plpgsql STABLE AS $$
DECLARE
    meant constant principals[] := ARRAY(
        SELECT ROW(p.*)::principals FROM principals p WHERE p.name IN (given, 'token:' || given, 'agent:' || given) AND p.ledger_id = lid);
BEGIN
    IF given ~ '^(token|service|agent):' THEN
        IF meant = '{}' THEN
            PERFORM bad_input(format('%L', given), 'this ledger has no such token or agent. An agent or a service exists once it has connected');
        END IF;
    ELSIF is_login(given) OR EXISTS (SELECT FROM ledger_grants g WHERE g.login = given AND g.ledger_id = lid) THEN
        RETURN NULL;
    ELSIF cardinality(meant) > 1 THEN
        PERFORM bad_input(format('%L', given), format('say which is meant, token:%s or agent:%1$s', given));
    END IF;
    RETURN meant[1];
END $$;

CREATE OR REPLACE FUNCTION sources_held(lid integer, holder text) RETURNS text[]
LANGUAGE sql STABLE
RETURN ARRAY(SELECT g.source FROM source_grants g WHERE is_in(g.ledger_id, lid) AND g.login = holder
             ORDER BY g.source <> holder, g.source COLLATE "C");

CREATE OR REPLACE FUNCTION checked_short_name(given text) RETURNS text
LANGUAGE plpgsql AS $$
BEGIN
    IF (given COLLATE "C" ~ '^[A-Za-z0-9][A-Za-z0-9._-]{0,62}$') IS NOT TRUE THEN
        PERFORM bad_input('name', 'expected 1 to 63 letters, digits, dots, dashes or underscores, beginning with a letter or digit');
    END IF;
    RETURN given;
END $$;

-- Whatever may write gets a model source of its own, under its own name, for what it says on its own authority.
CREATE OR REPLACE FUNCTION add_principal(head ledgers, prefix text, short_name text, its_role text, digest bytea, source_names text[])
RETURNS ledgers
LANGUAGE plpgsql AS $$
DECLARE
    lid constant integer := head.ledger_id;
    holder constant text := prefix || checked_short_name(short_name);
    source_name text;
BEGIN
    IF its_role <> 'writer' AND source_names <> '{}' THEN
        PERFORM bad_input('source', 'only a writer is granted sources. An admin writes from all of them, and the others from none');
    END IF;
    INSERT INTO principals VALUES (lid, holder, its_role, digest, false) ON CONFLICT (name, ledger_id) DO NOTHING;
    IF NOT FOUND THEN
        PERFORM bad_input('name', format('%s is taken. A name is never used twice, even after it is revoked', holder));
    END IF;
    head := record_setting(head, 'principal', holder);
    IF role_includes(its_role, 'writer') THEN
        -- A host may have captured an agent's replies before the agent connected.
        IF EXISTS (SELECT FROM sources s WHERE s.name = holder AND s.ledger_id = lid AND (prefix = 'token:' OR s.kind <> 'model')) THEN
            PERFORM bad_input('name', format('there is already a source %L, which would not be its own. Choose another name', holder));
        END IF;
        PERFORM register_source(head, holder, 'model');
        head := record_setting(head, 'source', holder);
        source_names := holder || source_names;
    END IF;
    FOREACH source_name IN ARRAY source_names LOOP
        INSERT INTO source_grants VALUES (lid, (existing_source(lid, source_name)).name, holder) ON CONFLICT DO NOTHING;
        head := record_setting(head, 'source grant', jsonb_build_array(source_name, holder)::text);
    END LOOP;
    RETURN head;
END $$;

-- The client sends only a token's hash, here and to authenticate, so the server's log never holds a token.
CREATE OR REPLACE FUNCTION ledger_client.create_token(ledger_name text, short_name text, its_role text, digest bytea,
                                                      source_names text[], OUT holder text, OUT held text[])
LANGUAGE plpgsql SECURITY DEFINER SET search_path = ledger_private, pg_temp AS $$
DECLARE
    head constant ledgers := add_principal(begin_write(ledger_name), 'token:', short_name, its_role, digest, source_names);
BEGIN
    holder := 'token:' || short_name;
    held := sources_held(head.ledger_id, holder);
    PERFORM end_write(head, 'create token', format('%s was created, with the role %s', holder, its_role));
END $$;

CREATE OR REPLACE FUNCTION ledger_client.revoke_token(ledger_name text, short_name text) RETURNS text
LANGUAGE plpgsql SECURITY DEFINER SET search_path = ledger_private, pg_temp AS $$
DECLARE
    head ledgers := begin_write(ledger_name);
    holder constant text := 'token:' || short_name;
    source_name text;
BEGIN
    IF holder = narrowed_to() THEN
        PERFORM bad_input(holder, 'a token cannot revoke itself. Use another, or an administrator''s login');
    END IF;
    UPDATE principals p SET revoked = true WHERE p.name = holder AND p.ledger_id = head.ledger_id;
    IF NOT FOUND THEN
        PERFORM bad_input(format('token %L', short_name), 'this ledger has no token of that name. `ledger token list` shows them');
    END IF;
    FOREACH source_name IN ARRAY sources_held(head.ledger_id, holder) LOOP
        DELETE FROM source_grants g WHERE (g.source, g.ledger_id, g.login) = (source_name, head.ledger_id, holder);
        head := record_setting(head, 'source grant', jsonb_build_array(source_name, holder)::text);
    END LOOP;
    PERFORM end_write(record_setting(head, 'principal', holder), 'revoke token', format('%s was revoked', holder));
    RETURN holder;
END $$;

CREATE OR REPLACE FUNCTION ledger_client.tokens(ledger_name text)
RETURNS TABLE (holder text, its_role text, held text[], created_at timestamptz, created_by text, revoked_at timestamptz)
LANGUAGE plpgsql STABLE SECURITY DEFINER SET search_path = ledger_private, pg_temp AS $$
DECLARE
    head constant ledgers := head_of(ledger_name);
BEGIN
    RETURN QUERY
    SELECT p.name, p.role, sources_held(p.ledger_id, p.name), min(c.written_at), (array_agg(c.login ORDER BY c.position))[1],
           max(c.written_at) FILTER (WHERE a.state -> 'revoked' = 'true')
    FROM acts a
    JOIN principals p ON (p.name, p.ledger_id) = (a.subject, a.ledger_id)
    JOIN chain c ON (c.position, c.ledger_id) = (a.position, a.ledger_id)
    WHERE a.act_id BETWEEN 1 AND head.last_act_id AND a.ledger_id = head.ledger_id AND a.kind = 'principal'
      AND p.token_hash IS NOT NULL
    GROUP BY p.name, p.ledger_id
    ORDER BY min(c.position);
END $$;

-- A row for each digest that is a live token's. A service's is for the ledger that is `wanted`, and has no `uid` until it
-- has been enlisted there.
CREATE OR REPLACE FUNCTION ledger_client.authenticate(digests bytea[], wanted text[])
RETURNS TABLE (place integer, holder text, ledger_name text, its_role text, held text[], uid text, prefix text)
LANGUAGE plpgsql STABLE SECURITY DEFINER SET search_path = ledger_private, pg_temp AS $$
DECLARE
    lid integer;
BEGIN
    PERFORM confined_login();
    FOR i IN 1..cardinality(digests) LOOP
        place := i;
        SELECT p.name, l.name, p.role, l.uid, NULL, l.ledger_id INTO holder, ledger_name, its_role, uid, prefix, lid
        FROM principals p JOIN ledgers l ON l.ledger_id = p.ledger_id WHERE p.token_hash = digests[i] AND NOT p.revoked;
        IF NOT FOUND THEN
            SELECT s.name, wanted[i], s.role, s.prefix INTO holder, ledger_name, its_role, prefix
            FROM services s WHERE s.token_hash = digests[i] AND s.revoked_at IS NULL;
            CONTINUE WHEN NOT FOUND;
            SELECT l.uid, l.ledger_id INTO uid, lid FROM ledgers l JOIN principals p ON p.ledger_id = l.ledger_id
            WHERE l.name = wanted[i] AND (p.name, p.role, p.revoked) = (holder, its_role, false);
        END IF;
        held := CASE WHEN lid IS NULL THEN '{}' ELSE sources_held(lid, holder) END;
        RETURN NEXT;
    END LOOP;
END $$;

-- An agent is made at its first call, and later calls give back nothing that was withdrawn.
-- A login that is no administrator cannot narrow itself, and is its own agent.
CREATE OR REPLACE FUNCTION ledger_client.agent(ledger_name text, short_name text, OUT holder text, OUT held text[], OUT uid text)
LANGUAGE plpgsql SECURITY DEFINER SET search_path = ledger_private, pg_temp AS $$
DECLARE
    lid integer := granted_ledger(ledger_name);
    head ledgers;
BEGIN
    holder := CASE WHEN is_admin() THEN 'agent:' || short_name ELSE actor() END;
    IF is_admin() AND NOT EXISTS (SELECT FROM principals p WHERE p.name = holder AND p.ledger_id = lid) THEN
        head := begin_write(ledger_name);
        lid := head.ledger_id;
        -- Another process may have made it while this one waited for its turn.
        IF NOT EXISTS (SELECT FROM principals p WHERE p.name = holder AND p.ledger_id = lid) THEN
            PERFORM end_write(add_principal(head, 'agent:', short_name, 'writer', NULL, '{}'), 'add agent', format('%s connected', holder));
        END IF;
    END IF;
    held := sources_held(lid, holder);
    uid := (head_of(ledger_name)).uid;
END $$;

-- Whether a login of this name was ever granted a ledger, or wrote in one. A new one would pass for it.
CREATE OR REPLACE FUNCTION ledger_client.login_is_known(login_name text) RETURNS boolean
LANGUAGE plpgsql STABLE SECURITY DEFINER SET search_path = ledger_private, pg_temp AS $$
DECLARE
    lids constant integer[] := ARRAY(SELECT l.ledger_id FROM granted_ledgers l);
BEGIN
    RETURN EXISTS (SELECT 1 FROM acts a WHERE a.ledger_id = ANY (lids) AND a.kind = 'ledger grant' AND a.subject = login_name)
        OR EXISTS (SELECT 1 FROM chain c WHERE c.ledger_id = ANY (lids) AND c.login = login_name);
END $$;
