-- What administrators decide: sources, grants, trust, and declared conflicts.

-- Every setting of a ledger, in the form in which `acts` records it and `ledger check` compares it.
CREATE OR REPLACE FUNCTION settings_of(lid integer) RETURNS TABLE (kind text, subject text, state jsonb)
LANGUAGE sql STABLE
BEGIN ATOMIC
    SELECT 'ledger grant', g.login, 'true'::jsonb FROM ledger_grants g WHERE is_in(g.ledger_id, lid)
    UNION ALL
    SELECT 'principal', p.name, jsonb_build_object('role', p.role, 'token', hex(p.token_hash), 'revoked', p.revoked)
    FROM principals p WHERE is_in(p.ledger_id, lid)
    UNION ALL
    SELECT 'source', s.name, jsonb_build_object('kind', s.kind, 'trusted', s.trusted, 'pack', hex(s.pack_digest))
                             || jsonb_strip_nulls(jsonb_build_object('retracted_at', instant(s.retracted_at), 'resumed_at', instant(s.resumed_at)))
    FROM sources s WHERE is_in(s.ledger_id, lid)
    UNION ALL
    SELECT 'source grant', jsonb_build_array(g.source, g.login)::text, 'true' FROM source_grants g WHERE is_in(g.ledger_id, lid)
    UNION ALL
    SELECT 'predicate', format('%s/%s', p.name, p.arity),
           jsonb_build_object('args', p.arg_names, 'says', p.says, 'latest_by', p.latest_by, 'source', p.source)
    FROM predicates p WHERE p.ledger_id = lid
    UNION ALL
    SELECT 'verifier', jsonb_build_array(r.name, r.version)::text, jsonb_build_object('revoked', r.revoked, 'trusted', r.trusted)
    FROM verifiers r WHERE is_in(r.ledger_id, lid)
    UNION ALL
    SELECT 'conflict', jsonb_build_array(c.belief_id, c.rival_id)::text, 'true' FROM declared_conflicts c WHERE is_in(c.ledger_id, lid)
    UNION ALL
    SELECT 'barred key', hex(b.key), 'true' FROM barred_keys b WHERE b.ledger_id = lid;
END;

-- The settings that differ from what `acts` last said of them.
CREATE OR REPLACE FUNCTION unrecorded_settings(head ledgers) RETURNS TABLE (kind text, subject text, state jsonb)
LANGUAGE sql STABLE
BEGIN ATOMIC
    SELECT kind, subject, present.state
    FROM settings_of(head.ledger_id) present
    FULL JOIN (SELECT DISTINCT ON (a.kind, a.subject) a.kind, a.subject, a.state
               FROM acts a
               WHERE is_in(a.ledger_id, head.ledger_id) AND a.act_id + 0 <= head.last_act_id AND a.kind NOT IN ('erasure', 'sample', 'label', 'dismissal')
               ORDER BY a.kind, a.subject, a.act_id DESC) recorded USING (kind, subject)
    WHERE present.state IS DISTINCT FROM recorded.state;
END;

CREATE OR REPLACE FUNCTION record_act(head ledgers, what text, about text, content jsonb) RETURNS ledgers
LANGUAGE plpgsql AS $$
BEGIN
    head.last_act_id := head.last_act_id + 1;
    INSERT INTO acts (ledger_id, act_id, position, kind, subject, state)
    VALUES (head.ledger_id, head.last_act_id, head.position, what, about, content);
    RETURN head;
END $$;

-- Copies one setting into the chain, if it has changed.
CREATE OR REPLACE FUNCTION record_setting(head ledgers, what text, about text) RETURNS ledgers
LANGUAGE plpgsql AS $$
BEGIN
    RETURN coalesce((SELECT record_act(head, what, about, u.state) FROM unrecorded_settings(head) u
                     WHERE u.kind = what AND u.subject = about), head);
END $$;

CREATE OR REPLACE FUNCTION existing_source(lid integer, source_name text) RETURNS sources
LANGUAGE plpgsql AS $$
DECLARE
    registered sources;
BEGIN
    SELECT * INTO registered FROM sources s WHERE s.name = source_name AND s.ledger_id = lid;
    IF NOT FOUND THEN
        PERFORM bad_input(format('source %L', source_name), 'there is no such source in this ledger');
    END IF;
    RETURN registered;
END $$;

CREATE OR REPLACE FUNCTION register_source(head ledgers, source_name text, source_kind text) RETURNS void
LANGUAGE plpgsql AS $$
DECLARE
    known_kind text;
BEGIN
    INSERT INTO sources (ledger_id, name, kind, trusted)
    VALUES (head.ledger_id, checked_text(to_jsonb(source_name), 'source', @NAME_BYTES@), source_kind, false)
    ON CONFLICT DO NOTHING;
    known_kind := (existing_source(head.ledger_id, source_name)).kind;
    IF known_kind <> source_kind THEN
        PERFORM bad_input(format('source %L', source_name), format('it is a %s source, and a kind never changes', known_kind));
    END IF;
END $$;

CREATE OR REPLACE FUNCTION set_trust(head ledgers, source_name text, trust boolean) RETURNS ledgers
LANGUAGE plpgsql AS $$
DECLARE
    registered constant sources := existing_source(head.ledger_id, source_name);
BEGIN
    IF registered.kind NOT IN ('person', 'tool') THEN
        PERFORM bad_input(format('source %L', source_name), format('it is a %s source, and only a person or a tool is trusted or not', registered.kind));
    ELSIF registered.trusted = trust THEN
        RETURN head;
    END IF;
    UPDATE sources s SET trusted = trust WHERE s.name = source_name AND s.ledger_id = head.ledger_id;
    RETURN settle(head, ARRAY(SELECT n.node_id FROM all_nodes(head) n WHERE n.source = source_name));
END $$;

-- Adding a source again changes nothing, except that it can give trust. Only trust_source takes trust away.
CREATE OR REPLACE FUNCTION ledger_client.add_source(ledger_name text, source_name text, source_kind text, trust boolean)
RETURNS void
LANGUAGE plpgsql SECURITY DEFINER SET search_path = ledger_private, pg_temp AS $$
DECLARE
    head ledgers := begin_write(ledger_name);
BEGIN
    IF starts_with(source_name, 'pack:') THEN
        PERFORM bad_input(format('source %L', source_name), 'names that begin with pack: are kept for the rules of packs');
    END IF;
    PERFORM register_source(head, source_name, source_kind);
    IF trust THEN
        head := set_trust(head, source_name, true);
    END IF;
    PERFORM end_write(record_setting(head, 'source', source_name), 'add source');
END $$;

CREATE OR REPLACE FUNCTION ledger_client.trust_source(ledger_name text, source_name text, trust boolean)
RETURNS TABLE (node_id bigint, status text, was text, claim text)
LANGUAGE sql SECURITY DEFINER SET search_path = ledger_private, pg_temp
BEGIN ATOMIC
    SELECT * FROM end_with_changes(
        record_setting(set_trust(begin_write(ledger_name), source_name, trust), 'source', source_name), 'trust source',
        format(CASE WHEN trust THEN '%s is trusted' ELSE '%s is no longer trusted' END, source_name));
END;

-- Grants the ledger to a login and, if one is named, a source. Withdrawing the ledger withdraws its sources too.
-- A token or an agent belongs to its ledger, so it can be granted only sources.
CREATE OR REPLACE FUNCTION ledger_client.set_grant(ledger_name text, grantee text, source_name text, granted boolean)
RETURNS void
LANGUAGE plpgsql SECURITY DEFINER SET search_path = ledger_private, pg_temp AS $$
DECLARE
    head ledgers := begin_write(ledger_name);
    lid constant integer := head.ledger_id;
    holder constant principals := principal_called(lid, grantee);
    sources_changed text[];
BEGIN
    IF holder.name IS NOT NULL THEN
        grantee := holder.name;
        IF source_name IS NULL THEN
            PERFORM bad_input(grantee, 'it is for this ledger alone. Grant it a source, or end a token with `ledger token revoke`');
        ELSIF granted AND holder.revoked THEN
            PERFORM bad_input(grantee, 'it was revoked');
        ELSIF granted AND holder.role <> 'writer' THEN
            PERFORM bad_input(grantee, format('its role is %s, and only a writer is granted sources', holder.role));
        END IF;
    END IF;
    IF source_name IS NOT NULL THEN
        PERFORM existing_source(lid, source_name);
    END IF;
    IF granted THEN
        IF holder.name IS NULL AND NOT is_login(grantee) THEN
            PERFORM bad_input(format('login %L', grantee), 'PostgreSQL has no such login. Make it with `ledger login add`, or CREATE ROLE ... LOGIN');
        END IF;
        INSERT INTO ledger_grants SELECT lid, grantee WHERE holder.name IS NULL ON CONFLICT DO NOTHING;
        INSERT INTO source_grants SELECT lid, source_name, grantee WHERE source_name IS NOT NULL ON CONFLICT DO NOTHING;
        sources_changed := array_remove(ARRAY[source_name], NULL);
    ELSE
        DELETE FROM ledger_grants g WHERE g.login = grantee AND g.ledger_id = lid AND source_name IS NULL;
        WITH gone AS (DELETE FROM source_grants g
                      WHERE g.source = coalesce(source_name, g.source) AND g.ledger_id = lid AND g.login = grantee
                      RETURNING g.source)
        SELECT ARRAY(SELECT gone.source FROM gone) INTO sources_changed;
    END IF;
    FOREACH source_name IN ARRAY sources_changed LOOP
        head := record_setting(head, 'source grant', jsonb_build_array(source_name, grantee)::text);
    END LOOP;
    PERFORM end_write(record_setting(head, 'ledger grant', grantee), CASE WHEN granted THEN 'grant' ELSE 'withdraw grant' END);
END $$;

CREATE OR REPLACE FUNCTION judged_by(head ledgers, verifier_name text, verifier_version text) RETURNS bigint[]
LANGUAGE sql STABLE
RETURN ARRAY(SELECT DISTINCT v.node_id FROM all_verdicts v
             WHERE is_in(v.ledger_id, head.ledger_id) AND (v.verifier, v.version) = (verifier_name, verifier_version));

-- A trusted version's passes support a step, past and future ones alike, so it can be named before it has judged.
CREATE OR REPLACE FUNCTION ledger_client.trust_verifier(ledger_name text, verifier_name text, verifier_version text, trust boolean)
RETURNS TABLE (node_id bigint, status text, was text, claim text)
LANGUAGE plpgsql SECURITY DEFINER SET search_path = ledger_private, pg_temp AS $$
DECLARE
    head ledgers := begin_write(ledger_name);
    named constant text := format('verifier %L, version %L', verifier_name, verifier_version);
    known verifiers;
BEGIN
    PERFORM checked_text(to_jsonb(verifier_name), 'verifier', @NAME_BYTES@),
            checked_text(to_jsonb(verifier_version), 'version', @NAME_BYTES@);
    SELECT * INTO known FROM verifiers r WHERE (r.name, r.ledger_id, r.version) = (verifier_name, head.ledger_id, verifier_version);
    IF trust AND known.revoked THEN
        PERFORM bad_input(named, 'it was revoked, and its verdicts are void for good');
    ELSIF NOT trust AND NOT FOUND THEN  -- A mistyped name must not pass for trust withdrawn.
        PERFORM bad_input(named, 'it has never been trusted in this ledger');
    ELSIF trust IS DISTINCT FROM known.trusted THEN
        INSERT INTO verifiers VALUES (head.ledger_id, verifier_name, verifier_version, false, trust)
        ON CONFLICT (name, ledger_id, version) DO UPDATE SET trusted = trust;
        head := settle(record_setting(head, 'verifier', jsonb_build_array(verifier_name, verifier_version)::text),
                       judged_by(head, verifier_name, verifier_version));
    END IF;
    RETURN QUERY SELECT * FROM end_with_changes(
        head, 'trust verifier',
        format(CASE WHEN trust THEN '%s %s is trusted' ELSE '%s %s is no longer trusted' END, verifier_name, verifier_version));
END $$;

-- A revoked version's verdicts are void for good, past and future. Its steps are pending until another checks them.
CREATE OR REPLACE FUNCTION ledger_client.revoke_verifier(ledger_name text, verifier_name text, verifier_version text)
RETURNS TABLE (node_id bigint, status text, was text, claim text)
LANGUAGE plpgsql SECURITY DEFINER SET search_path = ledger_private, pg_temp AS $$
DECLARE
    head ledgers := begin_write(ledger_name);
    judged constant bigint[] := judged_by(head, verifier_name, verifier_version);
BEGIN
    IF judged = '{}' AND NOT EXISTS (
        SELECT FROM verifiers r WHERE (r.name, r.ledger_id, r.version) = (verifier_name, head.ledger_id, verifier_version)) THEN
        PERFORM bad_input(format('verifier %L, version %L', verifier_name, verifier_version),
                          'it has given no verdict in this ledger. audit.verifier_results lists those that have');
    END IF;
    INSERT INTO verifiers AS r VALUES (head.ledger_id, verifier_name, verifier_version, true, false)
    ON CONFLICT (name, ledger_id, version) DO UPDATE SET revoked = true WHERE NOT r.revoked;
    IF FOUND THEN
        head := settle(record_setting(head, 'verifier', jsonb_build_array(verifier_name, verifier_version)::text), judged);
    END IF;
    RETURN QUERY SELECT * FROM end_with_changes(head, 'revoke verifier', format('%s %s was revoked', verifier_name, verifier_version));
END $$;

CREATE OR REPLACE FUNCTION ledger_client.contradict(ledger_name text, one_id bigint, other_id bigint, declared boolean)
RETURNS TABLE (node_id bigint, status text, was text, claim text)
LANGUAGE plpgsql SECURITY DEFINER SET search_path = ledger_private, pg_temp AS $$
DECLARE
    head ledgers := begin_write(ledger_name);
    lid constant integer := head.ledger_id;
    a constant bigint := (existing_node(lid, one_id)).belief_id;
    b constant bigint := (existing_node(lid, other_id)).belief_id;
    both_nodes constant text := format('nodes %s and %s', one_id, other_id);
BEGIN
    IF a = b THEN
        PERFORM bad_input(both_nodes, 'they make the same claim, which cannot conflict with itself');
    ELSIF declared THEN
        INSERT INTO declared_conflicts VALUES (lid, a, b), (lid, b, a) ON CONFLICT DO NOTHING;
    ELSE
        DELETE FROM declared_conflicts c WHERE c.belief_id IN (a, b) AND c.ledger_id = lid AND c.rival_id IN (a, b);
        IF NOT FOUND THEN
            PERFORM bad_input(both_nodes, 'no conflict was declared between their claims');
        END IF;
    END IF;
    IF FOUND THEN
        head := record_setting(head, 'conflict', jsonb_build_array(a, b)::text);
        head := record_setting(head, 'conflict', jsonb_build_array(b, a)::text);
        head := settle(head, ARRAY(SELECT n.node_id FROM unnest(ARRAY[a, b]) belief, belief_nodes(lid, belief) n),
                       ARRAY(SELECT id FROM unnest(ARRAY[a, b]) belief, holders_of(lid, fact_of(lid, belief)) id));
    END IF;
    RETURN QUERY SELECT * FROM end_with_changes(
        head, 'contradict', format(CASE WHEN declared THEN '%s were declared to conflict' ELSE '%s no longer conflict' END, both_nodes));
END $$;
