-- `ledger load`: puts the rows of a dump into an empty ledger.
--
-- Only the record, the logs and the blind audit travel. Settings are built again from the acts, states from the history, and indexes
-- from the nodes. The client then checks the whole, in the same transaction, before it commits.

-- Version 2 of the format: each type of line, in the order of the file. Where `numbered`, the first field counts from 1.
-- Files outlive releases. So when a table changes, this gets a new version, and lines of the old one are converted.
-- Version 1 lacks the fields of a node, a derivation and a verdict after erased_seal, those of a change after condition_ids,
-- and a sample's by_model.
CREATE OR REPLACE FUNCTION dump_types() RETURNS TABLE (place integer, line_type text, home text, numbered boolean, fields text[])
LANGUAGE sql IMMUTABLE
BEGIN ATOMIC
    SELECT t.place, t.line_type, t.home, t.numbered, regexp_split_to_array(t.fields, '\s+')
    FROM (VALUES
        (1, 'write', 'chain', true, 'position written_at login action reason spans seals hash'),
        (2, 'act', 'acts', true, 'act_id position kind subject state'),
        (3, 'node', 'nodes', true,
         'node_id parent_ids claim formula label confidence transform_type assumptions role source origin source_ref excerpt
          gloss stamped_at valid_from valid_until starts_at observed_at has_period is_fact tree position derivation_id
          belief_id depth root_ids origin_key identity_key claim_key text_key excerpt_hash salt erased_seal plain_marks
          change_id written_at plain verifier verifier_version verifier_login found_transform thread copied_origins
          copies_agent memory_key'),
        (4, 'derivation', 'derivations', true,
         'derivation_id position producer model_version consequence_tier status failure reason node_ids node_names
          conclusion_id record salt erased_seal origin_key captured_at'),
        (5, 'verdict', 'verdicts', true,
         'verdict_id position node_id verifier version grader passed score failure reason watches login salt erased_seal warrant'),
        (6, 'outcome', 'outcomes', true, 'outcome_id derivation_id status verdict_id'),
        (7, 'change', 'history', false,
         'change_id position node_id changed_at cause_id was status due_at retracted replaced intruded outdated_at
          contradicted_from disputed awaits_verdict standing former_standing held_until undermined_from doubted
          inferred_from assurance confidence condition_ids indirect root_ids observed_at valid_from valid_until
          events_from events_until starts_at lapsed_at lemma_contradicted_from repeats_id remains'),
        (8, 'use', 'uses', true, 'use_id position belief_id node_id status kind tier note salt erased_seal'),
        (9, 'route', 'routes', false,
         'route_id logged_at login task_id task_class reasons candidate tier router_version text erased_at erased_by'),
        (10, 'solver_call', 'solver_calls', false,
         'call_id logged_at login task_id result solver_name solver_version logic_fragment latency_ms formalizer_model
          source_constraint_count formal_constraint_count parse_ok type_ok witness_checks witness_failures repair_attempts
          derivation_id'),
        (11, 'model_call', 'model_calls', false,
         'call_id logged_at login role purpose provider model prompt_tokens completion_tokens cost latency_ms error'),
        (12, 'sample', 'samples', true,
         'sample_id kind seed head_hash position after_position size population drawn_at login scheduled by_model'),
        (13, 'sample_item', 'sample_items', true, 'item_id sample_id node_id route_id'),
        (14, 'label', 'labels', true, 'label_id item_id finding provenance failure grader grader_name labelled_at login'),
        (15, 'dismissal', 'dismissals', false, 'label_id dismissed_at login')
    ) t (place, line_type, home, numbered, fields);
END;

CREATE OR REPLACE FUNCTION column_list(fields text[]) RETURNS text
LANGUAGE sql IMMUTABLE
RETURN (SELECT string_agg(quote_ident(f.name), ', ' ORDER BY f.place) FROM unnest(fields) WITH ORDINALITY f (name, place));

-- Takes the head of a ledger that has had no write. A file brings verdicts, which the role ledger_admin alone cannot give.
CREATE OR REPLACE FUNCTION empty_ledger(ledger_name text) RETURNS ledgers
LANGUAGE plpgsql AS $$
DECLARE
    head ledgers;
BEGIN
    IF narrowed_to() IS NOT NULL OR NOT holds_role('verifier') THEN
        PERFORM forbid(format('%s may not load a ledger, since that records verdicts', actor()),
                       'It takes a login with both ledger_admin and ledger_verifier, such as the database''s owner.');
    END IF;
    SET LOCAL ledger.scratch = on;  -- Its file may be slow to come.
    head := begin_write(ledger_name);
    IF head.position > 1 THEN
        PERFORM bad_input(format('ledger %L', ledger_name),
                          'it is not empty. Load into one that has had no write: LEDGER_NAME chooses it');
    END IF;
    RETURN head;
END $$;

CREATE OR REPLACE FUNCTION ledger_client.begin_load(ledger_name text) RETURNS integer
LANGUAGE sql SECURITY DEFINER SET search_path = ledger_private, pg_temp
RETURN (empty_ledger(ledger_name)).ledger_id;

-- The first field that its column cannot hold just as it is given. A cast alone would take "now" for a time.
CREATE OR REPLACE FUNCTION misfit(home text, line jsonb) RETURNS text
LANGUAGE plpgsql AS $$
DECLARE
    field record;
    held jsonb;
BEGIN
    FOR field IN SELECT * FROM jsonb_each(line - 'type') LOOP
        EXECUTE format('SELECT to_jsonb(jsonb_populate_record(NULL::%I, $1))', home)
        INTO held USING jsonb_build_object(field.key, field.value);
        IF held -> field.key IS DISTINCT FROM field.value THEN
            RETURN field.key || ': its value is not in the form that `ledger dump` writes';
        END IF;
    END LOOP;
    RETURN NULL;
EXCEPTION WHEN data_exception THEN
    RETURN field.key || ': ' || SQLERRM;
END $$;

-- Stores lines of one type, or returns the place of the first bad one. Only a batch that fails is gone through singly.
CREATE OR REPLACE FUNCTION store_lines(lid integer, home text, fields text[], lines text[], OUT place integer, OUT problem text)
LANGUAGE plpgsql AS $$
DECLARE
    exact boolean;
BEGIN
    EXECUTE format(
        'WITH given AS MATERIALIZED (SELECT line - ''type'' AS line, jsonb_populate_record(NULL::%1$I, line || $3) AS held FROM unnest($2) line),
              stored AS (%2$s)
         SELECT bool_and(jsonb_strip_nulls(to_jsonb(held)) - ''ledger_id'' = jsonb_strip_nulls(line)) FROM given, (SELECT count(*) FROM stored) s',
        home, CASE home WHEN 'nodes' THEN 'SELECT insert_nodes(array_agg(held)) FROM given'
                        WHEN 'verdicts' THEN 'SELECT insert_verdict(held) FROM given'
                        ELSE format('INSERT INTO %1$I (ledger_id, %2$s) SELECT $1, %2$s FROM (SELECT (held).* FROM given) rows RETURNING 1',
                                    home, column_list(fields)) END)
    INTO exact USING lid, lines::jsonb[], jsonb_build_object('ledger_id', lid);
    IF NOT exact THEN
        RAISE data_exception;
    END IF;
EXCEPTION WHEN data_exception OR integrity_constraint_violation OR case_not_found OR program_limit_exceeded OR statement_too_complex THEN
    problem := SQLERRM;
    IF cardinality(lines) = 1 THEN
        place := 1;
        BEGIN
            problem := coalesce(misfit(home, lines[1]::jsonb), problem);
        EXCEPTION WHEN data_exception OR program_limit_exceeded OR statement_too_complex THEN
            NULL;  -- It is not even jsonb, as `problem` says.
        END;
        RETURN;
    END IF;
    FOR i IN 1..cardinality(lines) LOOP
        place := i;
        problem := (store_lines(lid, home, fields, lines[i:i])).problem;
        EXIT WHEN problem IS NOT NULL;
    END LOOP;
END $$;

CREATE OR REPLACE FUNCTION ledger_client.load_lines(ledger_name text, wanted text, lines text[], OUT place integer, OUT problem text)
LANGUAGE plpgsql SECURITY DEFINER SET search_path = ledger_private, pg_temp AS $$
DECLARE
    lid constant integer := (empty_ledger(ledger_name)).ledger_id;
    t record;
BEGIN
    SELECT * INTO STRICT t FROM dump_types() d WHERE d.line_type = wanted;
    SELECT * INTO place, problem FROM store_lines(lid, t.home, t.fields, lines);
END $$;

-- It compares spellings of times and bytes, which must not depend on the session's settings.
ALTER FUNCTION ledger_client.load_lines SET TimeZone = 'UTC' SET bytea_output = hex;

-- Builds the settings from the last act on each, and returns an act that cannot be read. No grant comes back, and every
-- token is revoked. An agent has no credential, so it stays, with its own source alone.
CREATE OR REPLACE FUNCTION ledger_client.load_settings(ledger_name text) RETURNS TABLE (kind text, id text, detail text)
LANGUAGE plpgsql SECURITY DEFINER SET search_path = ledger_private, pg_temp AS $$
DECLARE
    lid constant integer := (empty_ledger(ledger_name)).ledger_id;
    a acts;
    is_agent boolean;
BEGIN
    FOR a IN
        SELECT * FROM (SELECT DISTINCT ON (x.kind, x.subject) * FROM acts x WHERE x.ledger_id = lid
                       ORDER BY x.kind, x.subject, x.act_id DESC) latest
        WHERE latest.state IS NOT NULL
        ORDER BY latest.kind = 'source grant'
    LOOP
        CASE a.kind
        WHEN 'source' THEN
            INSERT INTO sources
            VALUES (lid, a.subject, a.state ->> 'kind', (a.state -> 'trusted')::boolean, decode(a.state ->> 'pack', 'hex'),
                    'epoch'::timestamptz + (a.state ->> 'retracted_at' || ' seconds')::interval,
                    'epoch'::timestamptz + (a.state ->> 'resumed_at' || ' seconds')::interval);
        WHEN 'predicate' THEN
            INSERT INTO predicates
            SELECT lid, substring(a.subject FROM '^(.*)/'), substring(a.subject FROM '[^/]*$')::integer, p.*
            FROM jsonb_to_record(a.state) p (args text[], says text, latest_by text[], source text);
        WHEN 'verifier' THEN
            INSERT INTO verifiers VALUES (lid, a.subject::jsonb ->> 0, a.subject::jsonb ->> 1,
                                          (a.state -> 'revoked')::boolean, (a.state -> 'trusted')::boolean);
        WHEN 'conflict' THEN
            INSERT INTO declared_conflicts VALUES (lid, (a.subject::jsonb -> 0)::bigint, (a.subject::jsonb -> 1)::bigint);
        WHEN 'barred key' THEN
            INSERT INTO barred_keys VALUES (lid, decode(a.subject, 'hex'));
        WHEN 'principal' THEN
            is_agent := starts_with(a.subject, 'agent:') AND a.state = '{"role": "writer", "token": null, "revoked": false}';
            INSERT INTO principals VALUES (lid, a.subject, a.state ->> 'role', NULL, NOT is_agent);
        WHEN 'source grant' THEN
            INSERT INTO source_grants
            SELECT lid, s.name, p.name FROM principals p JOIN sources s USING (name, ledger_id)
            WHERE p.name = a.subject::jsonb ->> 0 AND p.name = a.subject::jsonb ->> 1 AND p.ledger_id = lid
              AND NOT p.revoked AND s.kind = 'model';
        WHEN 'ledger grant', 'erasure', 'sample', 'label', 'dismissal' THEN
            NULL;
        ELSE
            PERFORM bad_input('kind', 'no act is of this kind');
        END CASE;
    END LOOP;
EXCEPTION WHEN data_exception OR integrity_constraint_violation OR program_limit_exceeded THEN
    RETURN QUERY SELECT 'act', a.act_id::text, SQLERRM;
END $$;

-- Builds the head, the states and the indexes, and returns a row that stops that. The load is then a write of its own,
-- which records who made it and the access that was left behind. It changes no state, so the check sees the file's.
CREATE OR REPLACE FUNCTION ledger_client.finish_load(ledger_name text) RETURNS TABLE (kind text, id text, detail text)
LANGUAGE plpgsql SECURITY DEFINER SET search_path = ledger_private, pg_temp AS $$
DECLARE
    head ledgers := empty_ledger(ledger_name);
    lid constant integer := head.ledger_id;
    arrived text;
    dropped record;
    n nodes;
BEGIN
    UPDATE ledgers l SET (position, written_at, hash) = (c.position, c.written_at, c.hash)
    FROM (SELECT * FROM chain x WHERE x.ledger_id = lid ORDER BY x.position DESC LIMIT 1) c
    WHERE l.ledger_id = lid;
    UPDATE ledgers l
    SET last_act_id = (SELECT coalesce(max(x.act_id), 0) FROM acts x WHERE x.ledger_id = lid),
        last_change_id = (SELECT coalesce(max(x.change_id), 0) FROM all_history x WHERE x.ledger_id = lid),
        last_derivation_id = (SELECT coalesce(max(x.derivation_id), 0) FROM derivations x WHERE x.ledger_id = lid),
        last_node_id = (SELECT coalesce(max(x.node_id), 0) FROM nodes x WHERE x.ledger_id = lid),
        last_outcome_id = (SELECT coalesce(max(x.outcome_id), 0) FROM outcomes x WHERE x.ledger_id = lid),
        last_use_id = (SELECT coalesce(max(x.use_id), 0) FROM uses x WHERE x.ledger_id = lid),
        last_verdict_id = (SELECT coalesce(max(x.verdict_id), 0) FROM verdicts x WHERE x.ledger_id = lid)
    WHERE l.ledger_id = lid
    RETURNING * INTO head;

    -- Later writes are dated after this one, and verdicts are replayed at their dates, so windows would close early.
    IF head.written_at > clock_timestamp() + interval '1 minute' THEN
        RETURN QUERY SELECT 'write', head.position::text, 'it is dated in the future, by this database''s clock';
        RETURN;
    END IF;
    RETURN QUERY
    SELECT 'change', h.change_id::text, 'it has a node or a status that does not exist'
    FROM history h
    WHERE h.ledger_id = lid AND (h.node_id NOT BETWEEN 1 AND head.last_node_id
                                 OR status_rank(h.status) + status_rank(h.standing) + status_rank(h.former_standing) IS NULL)
    UNION ALL
    SELECT 'verdict', v.verdict_id::text, 'there is no such node'
    FROM verdicts v WHERE v.ledger_id = lid AND v.node_id NOT BETWEEN 1 AND head.last_node_id
    UNION ALL
    SELECT 'sample_item', i.item_id::text, 'there is no such node'
    FROM sample_items i WHERE i.ledger_id = lid AND i.node_id NOT BETWEEN 1 AND head.last_node_id
    LIMIT 1;
    IF FOUND THEN
        RETURN;
    END IF;

    INSERT INTO progress
    SELECT lid, 'sampled', count(*) FROM samples x WHERE x.ledger_id = lid
    UNION ALL SELECT lid, 'items', count(*) FROM sample_items x WHERE x.ledger_id = lid
    UNION ALL SELECT lid, 'labelled', count(*) FROM labels x WHERE x.ledger_id = lid
    ON CONFLICT (name, ledger_id) DO UPDATE SET last_id = excluded.last_id;
    PERFORM store_states(array_agg(ROW(s.*)::states))
    FROM (SELECT DISTINCT ON (h.node_id) * FROM history h WHERE is_in(h.ledger_id, lid) ORDER BY h.node_id, h.change_id DESC) s
    GROUP BY s.node_id / 1000;
    BEGIN
        FOR n IN SELECT * FROM all_nodes(head) x WHERE has_keys(lid) LOOP
            INSERT INTO series SELECT r.* FROM state_at(lid, n.node_id) s, series_row(n, s) r;
        END LOOP;
    EXCEPTION WHEN data_exception OR integrity_constraint_violation OR case_not_found OR program_limit_exceeded THEN
        RETURN QUERY SELECT 'node', n.node_id::text, 'its formula cannot be read: ' || SQLERRM;
        RETURN;
    END;

    arrived := format('%s:%s', head.position, rpad(hex(head.hash), 64, '0'));
    head.position := head.position + 1;
    head.written_at := greatest(clock_timestamp(), head.written_at + interval '1 microsecond');
    FOR dropped IN
        SELECT * FROM unrecorded_settings(head) u WHERE u.kind IN ('ledger grant', 'source grant', 'principal') ORDER BY 1, 2
    LOOP
        head := record_act(head, dropped.kind, dropped.subject, dropped.state);
    END LOOP;
    PERFORM end_write(record_act(head, 'load', arrived, NULL), 'load', 'loaded from a dump that ends at ' || arrived);
END $$;
