-- Captures: what a host says that users, documents and tools said. Each passage of one is an input.

-- A passage claims only that its source said these words at that time, so no other node has its claim or its text.
-- One of a text with versions is the same in each version that holds it in the same section.
CREATE OR REPLACE FUNCTION as_passage(n nodes) RETURNS nodes
LANGUAGE plpgsql STABLE AS $$
BEGIN
    n.claim_key := key_of('passage:' || json_build_array(
        hex(n.origin_key), coalesce(n.source_ref, instant(n.stamped_at) || ' ' || hex(n.thread)), n.claim)::text);
    n.text_key := substr(n.claim_key, 1, 8);
    RETURN n;
END $$;

-- Whoever first had a run of words is its witness, however often it is repeated. If that is a stranger, an agent may
-- still have carried the words from there into a trusted text, so for such a text strangers are passed over.
CREATE OR REPLACE FUNCTION with_copies(n nodes, kind text) RETURNS nodes
LANGUAGE plpgsql STABLE AS $$
DECLARE
    lid constant integer := n.ledger_id;
    runs constant bigint[] := run_keys(n.claim);
    firsts constant bigint[] := ARRAY(
        SELECT f.node_id FROM unnest(runs) run,
                              LATERAL (SELECT x.node_id FROM lookups x WHERE x.key = run AND x.ledger_id = lid ORDER BY x.node_id LIMIT 1) f);
BEGIN
    IF firsts <> '{}' THEN
        SELECT array_agg(DISTINCT coalesce(f.origin_key, key_of('step ' || id))) FILTER (WHERE f.origin_key IS DISTINCT FROM n.origin_key)
        INTO n.copied_origins FROM unnest(distinct_ids(firsts)) id, node_at(lid, id) f;
    END IF;
    IF firsts <> '{}' AND kind IN ('document', 'tool') THEN
        SELECT true INTO n.copies_agent
        FROM unnest(runs) run, sources own, LATERAL (
            SELECT f.copies_agent OR f.source IS NULL OR s.kind = 'model' AS is_agents
            FROM lookups x, node_at(lid, x.node_id) f LEFT JOIN sources s ON s.name = f.source AND s.ledger_id = lid
            WHERE x.key = run AND x.ledger_id = lid
              AND (own.kind = 'tool' AND NOT own.trusted OR s.kind IN ('tool', 'person') IS NOT TRUE OR s.trusted)
            ORDER BY x.node_id LIMIT 1) earliest
        WHERE own.name = n.source AND own.ledger_id = lid AND earliest.is_agents LIMIT 1;
    END IF;
    RETURN n;
END $$;

CREATE OR REPLACE FUNCTION versions_of(lid integer, wanted bytea) RETURNS SETOF derivations
LANGUAGE sql STABLE
BEGIN ATOMIC
    SELECT * FROM derivations d
    WHERE indexed(d.origin_key, d.ledger_id) = indexed(wanted, lid) AND d.origin_key = wanted AND d.ledger_id = lid
    ORDER BY d.captured_at DESC, d.derivation_id DESC;
END;

-- Stores passages that are `like_this` draft but for their words, and returns all their ids, in order.
-- One that marks an erased node is left out.
CREATE OR REPLACE FUNCTION store_passages(INOUT head ledgers, like_this nodes, passages jsonb, sections jsonb, known jsonb, OUT ids bigint[])
LANGUAGE plpgsql AS $$
DECLARE
    drafts nodes[] := '{}';
    first_said timestamptz;
    stored record;
    n nodes;
BEGIN
    ids := '{}';
    FOR i IN 0..jsonb_array_length(passages) - 1 LOOP
        n := like_this;
        n.claim := checked_text(passages -> i, 'text', 4 * @PASSAGE_CHARACTERS@);
        n.excerpt := n.claim;
        n.source_ref := n.source_ref || coalesce('#' || nullif(left(sections ->> i, 200), ''), '');
        n.plain_marks := CASE WHEN starts_with(n.source, 'user:') AND marks_in(n) IS NOT NULL THEN true END;
        n := as_passage(n);
        first_said := CASE WHEN n.source_ref IS NOT NULL THEN (SELECT min(o.stamped_at) FROM claiming(head.ledger_id, n.claim_key) o) END;
        IF first_said IS NULL THEN
            n := with_copies(n, known -> 'sources' -> n.source ->> 'kind');
        ELSE  -- An earlier version holds it.
            n.stamped_at := first_said;
            n.valid_from := first_said;
        END IF;
        IF known -> 'erasures' = 'false' OR NOT touches_erased(head, ARRAY[n], ARRAY['[]'::jsonb]) THEN
            drafts := drafts || prepared(n, '{}', known);
        END IF;
        CONTINUE WHEN cardinality(drafts) = 0 OR cardinality(drafts) < 500 AND passages -> i + 1 IS NOT NULL;
        stored := store_drafts(head, drafts, NULL, known);
        head := stored.head;
        ids := ids || stored.ids;
        drafts := '{}';
    END LOOP;
END $$;

-- Registers a capture's source on its first use. The role decides its kind, and no name can leave the role's prefix.
CREATE OR REPLACE FUNCTION add_speaker(head ledgers, role text, source_name text) RETURNS ledgers
LANGUAGE plpgsql AS $$
BEGIN
    IF source_name !~ '^[a-z]+:[^]["\u0001-\u001f:]+$' THEN
        PERFORM bad_input('name', 'it cannot hold a colon, a bracket, a quotation mark or a control character');
    ELSIF role = 'user' THEN
        INSERT INTO sources (ledger_id, name, kind, trusted) VALUES (head.ledger_id, source_name, 'person', true) ON CONFLICT DO NOTHING;
    END IF;
    PERFORM register_source(head, source_name, speaker_kind(role));
    RETURN record_setting(head, 'source', source_name);
END $$;

CREATE OR REPLACE FUNCTION speaker_kind(role text) RETURNS text
LANGUAGE sql IMMUTABLE
RETURN CASE role WHEN 'user' THEN 'person' WHEN 'assistant' THEN 'model' ELSE role END;

-- Logs a capture that has a ref, unless it was seen before, and leaves only the latest version's passages standing.
-- To see the latest again changes nothing in the record. Its time is kept aside, and logged if an earlier one turns up.
CREATE OR REPLACE FUNCTION store_version(head ledgers, d derivations) RETURNS ledgers
LANGUAGE plpgsql AS $$
DECLARE
    lid constant integer := head.ledger_id;
    seen constant text := 'seen ' || hex(d.origin_key);
    latest derivations;
    seen_at timestamptz;
BEGIN
    SELECT * INTO latest FROM versions_of(lid, d.origin_key) LIMIT 1;
    IF d.node_ids = coalesce(latest.node_ids, '{}') THEN
        INSERT INTO progress AS p VALUES (lid, seen, extract(epoch FROM d.captured_at) * 1e6)
        ON CONFLICT (name, ledger_id) DO UPDATE SET last_id = greatest(p.last_id, excluded.last_id);
        RETURN head;
    ELSIF EXISTS (SELECT FROM versions_of(lid, d.origin_key) v WHERE v.captured_at = d.captured_at AND v.node_ids = d.node_ids) THEN
        RETURN head;
    END IF;
    head.last_derivation_id := d.derivation_id;
    INSERT INTO derivations SELECT d.*;
    IF latest.derivation_id IS NULL THEN
        RETURN head;
    END IF;
    DELETE FROM progress p WHERE p.name = seen AND p.ledger_id = lid RETURNING to_timestamp(p.last_id / 1e6) INTO seen_at;
    IF d.captured_at >= greatest(latest.captured_at, seen_at) THEN
        RETURN reread(head, d.producer, latest.node_ids, d.node_ids);
    ELSIF seen_at > latest.captured_at THEN
        head.last_derivation_id := head.last_derivation_id + 1;
        latest.derivation_id := head.last_derivation_id;
        latest.position := head.position;
        latest.captured_at := seen_at;
        latest.record := d.record - 'thread' || jsonb_build_object('at', show_time(seen_at));
        latest.salt := gen_random_uuid();
        latest.erased_seal := NULL;
        INSERT INTO derivations SELECT latest.*;
    END IF;
    RETURN reread(head, d.producer, d.node_ids, latest.node_ids);
END $$;

-- Nothing is stored of a capture whose origin was `erased`.
CREATE OR REPLACE FUNCTION store_capture(INOUT head ledgers, given jsonb, OUT ids bigint[], OUT erased boolean)
LANGUAGE plpgsql AS $$
DECLARE
    lid constant integer := head.ledger_id;
    last_id constant bigint := head.last_node_id;
    capture constant jsonb := checked_object(given, NULL, '{
        "role": ["user", "document", "person", "tool", "assistant"], "name": "name", "ref": "text", "at": "time",
        "thread": "name", "passages": "list", "sections": "list"}', '{role,name,passages}');
    role constant text := capture ->> 'role';
    d derivations := log_entry(head, capture - 'passages' - 'sections' || '{"producer": "host"}');
    known jsonb;
    stored record;
    n nodes;
BEGIN
    n.source := CASE role WHEN 'assistant' THEN 'agent' ELSE role END || ':' || (capture ->> 'name');
    known := known_to_write(lid, jsonb_build_array(n.source));
    IF known -> 'sources' -> n.source ->> 'kind' IS DISTINCT FROM speaker_kind(role) THEN
        head := add_speaker(head, role, n.source);
        known := known_to_write(lid, jsonb_build_array(n.source));
    END IF;
    n.ledger_id := lid;
    n.role := 'evidence';
    n.confidence := 1;
    n.is_fact := false;
    n.source_ref := capture ->> 'ref';
    n.origin := coalesce(n.source_ref, 'sha256:' || hex(hash_of(capture -> 'passages')));
    n.origin_key := origin_key_of(n.source, n.origin);
    n.stamped_at := coalesce((capture ->> 'at')::timestamptz, head.written_at);
    n.valid_from := n.stamped_at;
    n.thread := coalesce(substr(key_of(capture ->> 'thread'), 1, 16), '');
    erased := known -> 'erasures' = 'true' AND is_barred(lid, n.origin_key);
    stored := store_passages(head, n, CASE WHEN erased THEN '[]' ELSE capture -> 'passages' END, capture -> 'sections', known);
    head := stored.head;
    ids := stored.ids;
    d.node_ids := ids;
    d.derivation_id := head.last_derivation_id + 1;
    IF n.source_ref IS NOT NULL AND NOT erased THEN
        d.origin_key := n.origin_key;
        d.captured_at := n.stamped_at;
        head := store_version(head, d);
    ELSIF head.last_node_id > last_id THEN
        head.last_derivation_id := d.derivation_id;
        INSERT INTO derivations SELECT d.*;
    END IF;
    erased := erased OR cardinality(ids) < jsonb_array_length(capture -> 'passages');
END $$;

-- A capture is {role, name, ref, at, thread, passages}, and the heading of each passage in `sections`.
CREATE OR REPLACE FUNCTION ledger_client.observe(ledger_name text, capture jsonb, OUT node_ids bigint[], OUT erased boolean)
LANGUAGE plpgsql SECURITY DEFINER SET search_path = ledger_private, pg_temp AS $$
DECLARE
    stored constant record := store_capture(begin_write(ledger_name), capture);
    head constant ledgers := end_write(stored.head, 'observe');
BEGIN
    node_ids := stored.ids;
    erased := stored.erased;
END $$;
