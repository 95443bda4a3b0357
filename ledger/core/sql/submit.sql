-- The one door for records. They are judged one after another, each as if it had been sent alone.

-- What a write needs to know of its ledger, read once. Most ledgers have no keys, windows, declared conflicts, erasures or
-- silent sources, and their writes look for none.
CREATE OR REPLACE FUNCTION known_to_write(lid integer, source_names jsonb) RETURNS jsonb
LANGUAGE plpgsql STABLE AS $$
DECLARE
    is_admin constant boolean := source_names <> '[]' AND is_admin();
BEGIN
    RETURN (
        SELECT jsonb_build_object(
            'sources', s.sources, 'silent', coalesce(s.silent, '[]'), 'wordings', p.wordings, 'keys', coalesce(p.keys, '[]'),
            'windows', EXISTS (SELECT FROM watchers w WHERE w.ledger_id = lid),
            'conflicts', EXISTS (SELECT FROM declared_conflicts c WHERE is_in(c.ledger_id, lid)),
            'erasures', EXISTS (SELECT FROM barred_keys b WHERE b.ledger_id = lid))
        FROM (SELECT jsonb_object_agg(x.name, jsonb_build_object('kind', x.kind, 'untrusted', is_untrusted(x.kind, x.trusted),
                                                                 'granted', is_admin OR may_write_from(lid, x.name))) AS sources,
                     jsonb_agg(x.name) FILTER (WHERE x.retracted_at IS NOT NULL AND x.resumed_at IS NULL) AS silent
              FROM sources x WHERE x.ledger_id = lid AND x.name = ANY (ARRAY(SELECT jsonb_array_elements_text(source_names)))) s,
             (SELECT jsonb_object_agg(x.name || '/' || x.arity, template_of(x.says, x.arg_names)) AS wordings,
                     jsonb_agg(x.name || '/' || x.arity) FILTER (WHERE x.latest_by IS NOT NULL) AS keys
              FROM predicates x WHERE x.ledger_id = lid) p);
END $$;

-- Raises what submitting would raise, and stores nothing.
CREATE OR REPLACE FUNCTION ledger_client.validate(ledger_name text, sent jsonb) RETURNS void
LANGUAGE plpgsql SECURITY DEFINER SET search_path = ledger_private, pg_temp AS $$
DECLARE
    lid constant integer := granted_ledger(ledger_name);
BEGIN
    PERFORM read_record(lid, sent, known_to_write(lid, '[]'), false);
END $$;

-- Applies the rules that judge a record as a whole, and puts its drafts in order. `passes` has the transform that the
-- `checker` found for each routine step, by name. `conclusion` is the place of the last step listed. Among records that
-- are stored together, it is the one at `place`, and follows some `earlier` drafts.
CREATE OR REPLACE FUNCTION ordered_drafts(head ledgers, sent jsonb, known jsonb, checker text[], passes jsonb, whole boolean,
                                          place integer DEFAULT 1, earlier integer DEFAULT 0, OUT ordered nodes[], OUT ordered_names text[],
                                          OUT conclusion integer, OUT has_summaries boolean, OUT refused text[], OUT logged jsonb)
LANGUAGE plpgsql AS $$
DECLARE
    parts constant record := read_record(head.ledger_id, sent, known, whole);
    drafts constant nodes[] := parts.drafts;
    names constant text[] := parts.names;
    cited constant jsonb[] := parts.cited;
    places constant jsonb := parts.places;
    ordering record;
    turns integer[];
    parents bigint[];
    i integer;
    n nodes;
BEGIN
    logged := parts.logged;
    refused := coalesce(CASE WHEN known -> 'erasures' = 'true' AND touches_erased(head, drafts, cited) THEN erased_refusal() END,
                        provenance_refusal(drafts, names, known -> 'sources'),
                        missing_parent_refusal(head.last_node_id, drafts, names, cited, places));
    IF refused IS NULL THEN
        ordering := parents_first(names, cited, places);
        refused := ordering.refused;
    END IF;
    IF refused IS NOT NULL THEN
        RETURN;
    END IF;
    ordered := '{}';
    FOREACH i IN ARRAY ordering.sequence LOOP
        parents := '{}';
        FOR j IN 0..jsonb_array_length(cited[i]) - 1 LOOP
            parents := parents || CASE jsonb_typeof(cited[i] -> j)
                WHEN 'string' THEN -earlier - turns[(places ->> (cited[i] ->> j))::integer] ELSE (cited[i] -> j)::bigint END;
        END LOOP;
        n := drafts[i];
        IF passes ? names[i] AND n.source IS NULL AND n.tree IS NOT NULL THEN
            n.verifier := checker[1];
            n.verifier_version := checker[2];
            n.verifier_login := login();
            n.found_transform := nullif(passes ->> names[i], n.transform_type);
        END IF;
        n.derivation_id := head.last_derivation_id + place;
        n := prepared(n, parents, known);
        has_summaries := has_summaries OR n.source IS NOT NULL AND n.identity_key IS NULL;
        ordered := ordered || n;
        ordered_names := ordered_names || names[i];
        turns[i] := cardinality(ordered_names);
    END LOOP;
    conclusion := CASE WHEN drafts[cardinality(drafts)].source IS NULL THEN turns[cardinality(drafts)] END;
END $$;

-- Of the routine steps that were stored before, those still pending take the verdict now: the next record must find it given.
CREATE OR REPLACE FUNCTION pass_again(head ledgers, drafts nodes[], ids bigint[]) RETURNS ledgers
LANGUAGE plpgsql AS $$
DECLARE
    added constant record := add_verdicts(head, (
        SELECT jsonb_agg(jsonb_build_object(
            'node_id', s.node_id, 'verifier_type', n.verifier, 'verifier_version', n.verifier_version, 'grader_tier', 'exact',
            'result', 'pass', 'warrant', jsonb_strip_nulls(jsonb_build_object('transform', n.found_transform))))
        FROM unnest(drafts) WITH ORDINALITY n, stored_state(head.ledger_id, ids[n.ordinality]) s
        WHERE n.verifier IS NOT NULL AND s.awaits_verdict));
BEGIN
    RETURN settle(added.head, added.judged);
END $$;

-- Stores one record, and returns its entry for the log. Unless it is to be logged `whole`, the entry of an accepted record
-- lacks the nodes, which say the same, and has no id if it added none.
CREATE OR REPLACE FUNCTION store_record(INOUT head ledgers, sent jsonb, known jsonb, checker text[], passes jsonb, whole boolean,
                                        OUT d derivations, OUT outcome jsonb)
LANGUAGE plpgsql AS $$
DECLARE
    last_id constant bigint := head.last_node_id;
    parts constant record := ordered_drafts(head, sent, known, checker, passes, whole);
    refused text[] := parts.refused;
    settled boolean;
    stored record;
BEGIN
    d := log_entry(head, parts.logged);
    IF parts.ordered_names IS NOT NULL THEN
        stored := store_drafts(head, parts.ordered, parts.ordered_names, known);
        head := stored.head;
        refused := stored.refused;
        settled := stored.settled;
        IF refused IS NULL THEN
            d.node_ids := stored.ids;
            d.node_names := CASE WHEN whole OR NOT settled THEN parts.ordered_names END;
            d.conclusion_id := d.node_ids[parts.conclusion];
            head := CASE WHEN settled OR passes IS NULL THEN head ELSE pass_again(head, parts.ordered, d.node_ids) END;
        END IF;
    END IF;
    IF refused IS NOT NULL THEN
        d.status := 'rejected';
        d.failure := refused[1];
        d.reason := refused[2];
        d.record := CASE WHEN refused = erased_refusal() THEN NULL WHEN whole THEN d.record
                         ELSE (read_record(head.ledger_id, sent, known, true)).logged END;
    END IF;
    IF whole OR refused IS NOT NULL OR head.last_node_id > last_id THEN
        head.last_derivation_id := head.last_derivation_id + 1;
        d.derivation_id := head.last_derivation_id;
    END IF;
    outcome := outcome_of(d, head.written_at, settled) || jsonb_build_object('added', head.last_node_id - last_id);
    d := with_outcome(d, outcome);
END $$;

-- Stores several records as one, which takes far fewer statements. If one is refused or bears on another's fate, it stores
-- nothing and returns NULL.
CREATE OR REPLACE FUNCTION store_together(INOUT head ledgers, records jsonb, known jsonb, checker text[], passes jsonb,
                                          OUT entries derivations[], OUT outcomes jsonb[])
LANGUAGE plpgsql AS $$
DECLARE
    last_id bigint := head.last_node_id;
    drafts nodes[] := '{}';
    names text[] := '{}';
    firsts integer[] := '{1}';
    conclusions integer[];
    logged jsonb[];
    parts record;
    stored record;
    added bigint;
    n nodes;
    d derivations;
BEGIN
    FOR i IN 1..jsonb_array_length(records) LOOP
        parts := ordered_drafts(head, records -> i - 1, known, checker, passes -> i - 1, true, i, firsts[i] - 1);
        IF parts.refused IS NOT NULL OR parts.has_summaries THEN
            RETURN;
        END IF;
        FOREACH n IN ARRAY parts.ordered LOOP
            drafts := drafts || n;
        END LOOP;
        names := names || parts.ordered_names;
        firsts[i + 1] := cardinality(drafts) + 1;
        conclusions[i] := parts.conclusion;
        logged[i] := parts.logged;
    END LOOP;
    BEGIN
        stored := store_drafts(head, drafts, names, known);
        IF stored.refused IS NOT NULL OR stored.stirred <> '{}'
           OR NOT stored.settled AND (pass_again(stored.head, drafts, stored.ids)).last_verdict_id > head.last_verdict_id THEN
            RAISE SQLSTATE 'LR000';
        END IF;
    EXCEPTION WHEN SQLSTATE 'LR000' THEN
        RETURN;
    END;
    head := stored.head;
    FOR i IN 1..cardinality(logged) LOOP
        head.last_derivation_id := head.last_derivation_id + 1;
        d := log_entry(head, logged[i]);
        d.derivation_id := head.last_derivation_id;
        d.node_ids := coalesce(stored.ids[firsts[i]:firsts[i + 1] - 1], '{}');
        d.node_names := nullif(names[firsts[i]:firsts[i + 1] - 1], '{}');
        d.conclusion_id := d.node_ids[conclusions[i]];
        added := 0;
        WHILE last_id + 1 = ANY (d.node_ids) LOOP
            last_id := last_id + 1;
            added := added + 1;
        END LOOP;
        outcomes[i] := outcome_of(d, head.written_at, stored.settled) || jsonb_build_object('added', added);
        entries[i] := with_outcome(d, outcomes[i]);
    END LOOP;
END $$;

-- One write. Each outcome also says how many nodes were `added`, and whether the ledger has `negations`.
CREATE OR REPLACE FUNCTION submit_records(ledger_name text, records jsonb, whole boolean, checker text[], passes jsonb) RETURNS SETOF jsonb
LANGUAGE plpgsql AS $$
DECLARE
    head ledgers := begin_write(ledger_name);
    known constant jsonb := known_to_write(head.ledger_id, jsonb_path_query_array(records, '$[*].evidence_nodes[*].source'));
    last_id constant bigint := head.last_node_id;
    entries derivations[];
    outcomes jsonb[];
    notes jsonb;
    stored record;
BEGIN
    IF checker IS NOT NULL AND is_revoked(head.ledger_id, checked_text(to_jsonb(checker[1]), 'verifier', @NAME_BYTES@),
                                          checked_text(to_jsonb(checker[2]), 'version', @NAME_BYTES@)) THEN
        passes := NULL;
    END IF;
    IF whole AND records -> 1 IS NOT NULL AND known -> 'keys' = '[]' AND known -> 'silent' = '[]' THEN
        stored := store_together(head, records, known, checker, passes);
        head := stored.head;
        entries := stored.entries;
        outcomes := stored.outcomes;
    END IF;
    FOR i IN coalesce(cardinality(entries), 0)..jsonb_array_length(records) - 1 LOOP
        stored := store_record(head, records -> i, known, checker, passes -> i, whole);
        head := stored.head;
        entries[i + 1] := stored.d;
        outcomes[i + 1] := stored.outcome;
    END LOOP;
    -- What the rule engine concludes is charged to its rules, and not to whoever asked.
    IF (whole OR checker IS NULL) AND has_quota(head.ledger_id) THEN
        PERFORM charge(head.ledger_id, jsonb_build_object(
            'nodes', head.last_node_id - last_id, 'bytes', pg_column_size(records),
            'rules', (SELECT count(*) FROM lookups x WHERE x.key = short_key('rules') AND x.ledger_id = head.ledger_id AND x.node_id > last_id)));
    END IF;
    notes := jsonb_build_object('negations', has_negations(head.ledger_id), 'checked', passes IS NOT NULL);
    FOR i IN 1..jsonb_array_length(records) LOOP
        RETURN NEXT outcomes[i] || notes;
    END LOOP;
    INSERT INTO derivations SELECT * FROM unnest(entries) e WHERE e.derivation_id IS NOT NULL;
    head := end_write(head, 'submit');
END $$;

CREATE OR REPLACE FUNCTION ledger_client.submit_all(ledger_name text, records jsonb, whole boolean) RETURNS SETOF jsonb
LANGUAGE plpgsql SECURITY DEFINER SET search_path = ledger_private, pg_temp AS $$
BEGIN
    RETURN QUERY SELECT submit_records(ledger_name, records, whole, NULL, NULL);
END $$;

-- A verifier's function, for a login that may also write: it has checked the routine steps, and they take its verdict at once.
CREATE OR REPLACE FUNCTION ledger_client.submit_checked(ledger_name text, records jsonb, whole boolean, verifier text, version text,
                                                        passes jsonb) RETURNS SETOF jsonb
LANGUAGE plpgsql SECURITY DEFINER SET search_path = ledger_private, pg_temp AS $$
BEGIN
    IF NOT holds_role('writer') THEN
        PERFORM forbid(format('%s may not submit records', actor()), 'That takes the role ledger_writer.');
    END IF;
    RETURN QUERY SELECT submit_records(ledger_name, records, whole, ARRAY[verifier, version], passes);
END $$;

CREATE OR REPLACE FUNCTION ledger.submit(ledger_name text, record jsonb) RETURNS jsonb
LANGUAGE plpgsql SECURITY DEFINER SET search_path = ledger_private, pg_temp AS $$
BEGIN
    RETURN (SELECT outcome - '{added,negations,checked}'::text[] FROM submit_records(ledger_name, jsonb_build_array(record), true, NULL, NULL) outcome);
END $$;

-- The predicates with latest_by. Whether a record is bad input depends on nothing else that is stored.
CREATE OR REPLACE FUNCTION ledger_client.changing_predicates(ledger_name text) RETURNS SETOF text
LANGUAGE plpgsql STABLE SECURITY DEFINER SET search_path = ledger_private, pg_temp AS $$
DECLARE
    lid constant integer := granted_ledger(ledger_name);
BEGIN
    RETURN QUERY SELECT p.name FROM predicates p WHERE p.ledger_id = lid AND p.latest_by IS NOT NULL;
END $$;
