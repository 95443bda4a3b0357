-- Packs: their declarations, and what they read. Both go through store_drafts(), with `pack:<source>` as the producer.

-- Of what a pack has given for some origins, which is `earlier_ids`, the `current_ids` stand and the rest are replaced.
CREATE OR REPLACE FUNCTION reread(head ledgers, pack text, earlier_ids bigint[], current_ids bigint[]) RETURNS ledgers
LANGUAGE plpgsql AS $$
DECLARE
    lid constant integer := head.ledger_id;
    revived constant bigint[] := ARRAY(SELECT DISTINCT id FROM unnest(current_ids) id, stored_state(lid, id) s WHERE s.replaced);
    replaced constant bigint[] := ARRAY(
        SELECT n.node_id
        FROM (SELECT unnest(earlier_ids) EXCEPT SELECT unnest(current_ids)) gone (node_id),
             node_at(lid, gone.node_id) n, state_at(lid, gone.node_id) s
        WHERE NOT s.replaced
          AND (SELECT d.producer FROM derivations d WHERE d.derivation_id = n.derivation_id AND d.ledger_id = lid) = pack);
BEGIN
    PERFORM set_marks(lid, revived, '{"replaced": false}'), set_marks(lid, replaced, '{"replaced": true}');
    RETURN settle(head, revived || replaced);
END $$;

-- A pack's inputs as drafts, without those of a barred origin, which are `left_out`. Without `marks`, those are plain text.
CREATE OR REPLACE FUNCTION draft_readings(lid integer, source_name text, inputs jsonb, marks boolean, known jsonb,
                                          OUT drafts nodes[], OUT left_out text[])
LANGUAGE plpgsql AS $$
DECLARE
    common constant jsonb := jsonb_build_object('evidence_id', 'entry', 'source', source_name);
    refused text[];
    n nodes;
BEGIN
    IF jsonb_array_length(inputs) > @RECORD_NODES@ OR inputs @? '$[*].derived_from[*] ? (@ != null)' THEN
        PERFORM bad_input('entry', 'a pack gives at most @RECORD_NODES@ inputs at once, and none with derived_from');
    END IF;
    drafts := '{}';
    FOR i IN 0..jsonb_array_length(inputs) - 1 LOOP
        n := draft_input(lid, (inputs -> i) || common, 'entry', known);
        IF i = 0 OR n.label IS NOT NULL THEN
            refused := provenance_refusal(ARRAY[n], '{entry}', known -> 'sources');
            PERFORM bad_input('entry', refused[2]) WHERE refused IS NOT NULL;
        END IF;
        IF NOT marks AND marks_in(n) IS NOT NULL THEN
            n.plain_marks := true;
        END IF;
        IF known -> 'erasures' = 'true' AND is_barred(lid, n.origin_key) THEN
            left_out := left_out || n.origin;
        ELSE
            drafts := drafts || prepared(n, '{}', known);
        END IF;
    END LOOP;
END $$;

-- Stores what a pack gives for some entries, in place of their `earlier_ids`. The nodes hold all that was read, so the
-- entry in the log has only the producer. An entry that marks an erased node is erased at once, so that it still fills its window.
CREATE OR REPLACE FUNCTION store_readings(INOUT head ledgers, pack text, source_name text, inputs jsonb, earlier_ids bigint[],
                                          marks boolean, OUT stored bigint, OUT skipped integer)
LANGUAGE plpgsql AS $$
DECLARE
    lid constant integer := head.ledger_id;
    last_id constant bigint := head.last_node_id;
    known constant jsonb := known_to_write(lid, jsonb_build_array(source_name));
    read constant record := draft_readings(lid, source_name, inputs, marks, known);
    d derivations := log_entry(head, jsonb_build_object('producer', pack));
    result record;
    echoes bigint[];
BEGIN
    IF cardinality(read.drafts) > 0 THEN
        result := store_drafts(head, read.drafts, NULL, known);
        head := result.head;
        d.node_ids := result.ids;
    END IF;
    stored := head.last_node_id - last_id;
    IF stored > 0 THEN
        head.last_derivation_id := head.last_derivation_id + 1;
        d.derivation_id := head.last_derivation_id;
        INSERT INTO derivations SELECT d.*;
    END IF;
    IF earlier_ids <> '{}' OR stored < cardinality(d.node_ids) THEN
        head := reread(head, pack, earlier_ids, d.node_ids);
    END IF;
    skipped := (SELECT count(DISTINCT origin) FROM unnest(read.left_out) origin);
    IF known -> 'erasures' = 'true' THEN
        SELECT array_agg(n.node_id), stored - count(*), skipped + count(DISTINCT n.origin) INTO echoes, stored, skipped
        FROM nodes_between(lid, last_id, head.last_node_id) n
        WHERE EXISTS (SELECT FROM unnest(n.parent_ids) id, node_at(lid, id) p WHERE p.erased_seal IS NOT NULL);
        head := CASE WHEN echoes IS NULL THEN head ELSE erase_nodes(head, echoes, false) END;
    END IF;
END $$;

CREATE OR REPLACE FUNCTION key_places(p predicates) RETURNS integer[]
LANGUAGE sql IMMUTABLE
RETURN (SELECT ARRAY(SELECT array_position(p.arg_names, k) FROM unnest(p.latest_by) k ORDER BY 1) WHERE p.latest_by IS NOT NULL);

CREATE OR REPLACE FUNCTION declare_predicate(head ledgers, source_name text, declared predicates, is_shared boolean) RETURNS ledgers
LANGUAGE plpgsql AS $$
DECLARE
    lid constant integer := head.ledger_id;
    any_fact constant jsonb := jsonb_build_array('atom', declared.name) || to_jsonb(array_fill('["any"]'::jsonb, ARRAY[declared.arity]));
    earlier predicates;
    facts bigint[];
BEGIN
    declared.ledger_id := lid;
    declared.source := source_name;
    SELECT * INTO earlier FROM declaration_of(lid, any_fact);
    -- Packs may share a predicate, but none undoes what another has said of it.
    IF earlier.source <> source_name OR is_shared THEN
        IF key_places(earlier) <> key_places(declared) THEN
            PERFORM bad_input(format('predicates.%s.latest_by', declared.name),
                              format('the pack for %L declares another key', earlier.source));
        ELSIF earlier.latest_by IS NOT NULL OR declared.latest_by IS NULL AND earlier.says IS NOT NULL THEN
            RETURN head;
        END IF;
    END IF;
    DELETE FROM predicates p WHERE (p.name, p.ledger_id, p.arity) = (declared.name, lid, declared.arity);
    INSERT INTO predicates SELECT declared.*;
    head := record_setting(head, 'predicate', format('%s/%s', declared.name, declared.arity));
    IF key_places(earlier) IS NOT DISTINCT FROM key_places(declared) THEN
        RETURN head;
    END IF;

    facts := ARRAY(SELECT m.node_id FROM matching(lid, any_fact) m);
    facts := facts || ARRAY(SELECT n.node_id FROM nodes n, state_at(lid, n.node_id) s
                            WHERE n.ledger_id = lid AND n.erased_seal IS NOT NULL AND s.remains ? 'series');
    PERFORM place_in_series(lid, facts);
    RETURN settle(head, facts || ARRAY(
        SELECT v.node_id FROM verdicts v
        WHERE v.verdict_id BETWEEN 1 AND head.last_verdict_id AND v.ledger_id = lid
          AND jsonb_path_query_array(v.warrant, '$.lemmas[*].fact[1]') ? declared.name));
END $$;

-- A source's first pack writes as pack:SOURCE, and each other as pack:SOURCE/NAME. A dump keeps only those producers.
CREATE OR REPLACE FUNCTION producer_of(lid integer, source_name text, pack_name text) RETURNS text
LANGUAGE sql STABLE
RETURN coalesce((SELECT n.note ->> 'producer' FROM notes_of(lid, source_name, 'pack') n WHERE n.name = pack_name), 'pack:' || source_name);

-- `pack` is {source, kind, predicates, rules}. Anyone granted the source may use a pack that is registered as it is.
-- A pack under a new name is one that was renamed if it declares the same, and else a second: then the others are returned.
CREATE OR REPLACE FUNCTION ledger_client.register_pack(ledger_name text, pack jsonb, pack_name text, folder text, edition jsonb) RETURNS text[]
LANGUAGE plpgsql SECURITY DEFINER SET search_path = ledger_private, pg_temp AS $$
DECLARE
    head ledgers := begin_write(ledger_name);
    lid constant integer := head.ledger_id;
    source_name constant text := pack ->> 'source';
    rulebook constant text := 'pack:' || source_name;
    second constant text := rulebook || '/' || pack_name;
    digest constant text := hex(hash_of(pack));
    packs constant pack_notes[] := ARRAY(SELECT n FROM notes_of(lid, source_name, 'pack') n);
    last_digest constant text := (SELECT hex(s.pack_digest) FROM sources s WHERE s.name = source_name AND s.ledger_id = lid);
    own jsonb := (SELECT p.note FROM unnest(packs) p WHERE p.name = pack_name OR p.note ->> 'digest' = digest ORDER BY p.name <> pack_name LIMIT 1);
    names constant text[] := ARRAY(SELECT p ->> 'name' FROM jsonb_array_elements(pack -> 'predicates') p);
    others text[];
    declared predicates;
BEGIN
    IF own ->> 'folder' <> folder AND NOT own -> 'predicates' ?| names AND own ->> 'digest' <> digest THEN
        PERFORM bad_input('name', format('the source %L has a pack called %L in another folder, with other predicates. Give this one a name of its own',
                                         source_name, pack_name));
    ELSIF own IS NULL THEN
        others := ARRAY(SELECT p.name FROM unnest(packs) p);
        own := jsonb_strip_nulls(jsonb_build_object(
            'producer', CASE WHEN rulebook IN (SELECT p.note ->> 'producer' FROM unnest(packs) p) OR last_digest IS NOT NULL AND EXISTS (
                                 SELECT FROM derivations d WHERE is_in(d.ledger_id, lid) AND d.producer = second) THEN second ELSE rulebook END,
            'digest', CASE WHEN packs = '{}' THEN last_digest END, 'inherited', CASE WHEN packs = '{}' AND last_digest IS NOT NULL THEN true END));
    END IF;
    IF may_write_from(lid, source_name) THEN
        PERFORM keep_note(head, source_name, 'edition', hex(hash_of(edition)), edition, 20),
                keep_note(head, source_name, 'pack', n.name, own || jsonb_build_object('digest', digest, 'predicates', names, 'folder', folder), 1000)
        FROM (SELECT pack_name UNION SELECT p.name FROM unnest(packs) p WHERE p.note -> 'producer' = own -> 'producer') n (name);
    END IF;
    IF own ->> 'digest' = digest THEN
        RETURN NULL;
    ELSIF NOT is_admin() THEN
        PERFORM forbid(format('the pack for %L is new or has changed', source_name), 'An administrator must ingest with it first.');
    END IF;
    PERFORM register_source(head, source_name, pack ->> 'kind');
    PERFORM register_source(head, rulebook, 'document');
    UPDATE sources s SET pack_digest = hash_of(pack) WHERE s.name = source_name AND s.ledger_id = lid;
    head := record_setting(record_setting(head, 'source', source_name), 'source', rulebook);
    FOR declared IN SELECT * FROM jsonb_populate_recordset(NULL::predicates, pack -> 'predicates') LOOP
        head := declare_predicate(head, source_name, declared, EXISTS (
            SELECT FROM unnest(packs) p WHERE p.note -> 'producer' <> own -> 'producer' AND p.note -> 'predicates' ? declared.name));
    END LOOP;
    head := (store_readings(head, own ->> 'producer', rulebook,
                            (SELECT coalesce(jsonb_agg(r || jsonb_build_object('origin', 'rules' || substr(own ->> 'producer', length(rulebook) + 1))), '[]')
                             FROM jsonb_array_elements(pack -> 'rules') r),
                            ARRAY(SELECT n.node_id FROM all_nodes(head) n WHERE n.source = rulebook), true)).head;
    PERFORM end_write(head, 'register pack', format('the pack for %s was registered', source_name));
    RETURN others;
END $$;

-- `origins` lists every entry that was read, and `inputs` the facts that they gave. `notes` has the name of the `log`, if
-- it is one, the `rest` and the `formers` of some `entries`, and its open `ends`. An import has no `pack_name`.
CREATE OR REPLACE FUNCTION ledger_client.ingest(ledger_name text, source_name text, inputs jsonb, origins text[], marks boolean,
                                                pack_name text, notes jsonb, OUT stored bigint, OUT erased integer, OUT superseded bigint)
LANGUAGE plpgsql SECURITY DEFINER SET search_path = ledger_private, pg_temp AS $$
DECLARE
    head ledgers := begin_write(ledger_name);
    lid constant integer := head.ledger_id;
    pack constant text := producer_of(lid, source_name, pack_name);
    earlier bigint[];
    unusual text[];
    finished text[];
    exposed bigint[];
    moved jsonb := '{}';
    withdrawn jsonb := '{}';
    entry record;
    result record;
BEGIN
    IF NOT may_write_from(lid, source_name) THEN
        PERFORM forbid(format('source %L is not granted to %s', source_name, actor()),
                       'An administrator can grant it with `ledger source grant`.');
    END IF;
    -- Most entries are new, or are on one line and stand where they were.
    SELECT coalesce(array_agg(o.node_id), '{}'), array_agg(x) FILTER (WHERE pack_name IS NOT NULL AND (
               notes ->> 'log' IS NOT NULL AND (strpos(o.excerpt, E'\n') > 0 OR notes -> 'entries' ? x)
               OR EXISTS (SELECT FROM stored_state(lid, o.node_id) s WHERE s.retracted) OR notes #>> '{ends,0,1}' = x))
    INTO earlier, unusual FROM unnest(origins) x, of_origin(lid, origin_key_of(source_name, x)) o;
    unusual := ARRAY(SELECT unnest(unusual) UNION SELECT e.key FROM jsonb_each(notes -> 'entries') e WHERE e.value -> 'formers' <> '[]');
    earlier := ARRAY(SELECT unnest(earlier) EXCEPT SELECT o.node_id FROM unnest(unusual) x, of_origin(lid, origin_key_of(source_name, x)) o);
    erased := 0;
    FOR entry IN SELECT x AS wanted, p.* FROM unnest(unusual) x, place_entry(lid, source_name, pack, x, notes, x = origins[cardinality(origins)]) p LOOP
        earlier := earlier || entry.earlier || entry.halves;
        exposed := exposed || entry.exposed;
        erased := erased + (entry.barred IS TRUE)::integer;
        IF entry.barred THEN  -- A dump keeps this, and not the editions.
            head := bar_key(head, origin_key_of(source_name, entry.origin));
        END IF;
        IF entry.barred OR entry.origin IS DISTINCT FROM entry.wanted THEN
            moved := moved || jsonb_build_object(entry.wanted, CASE WHEN entry.barred IS NOT TRUE THEN entry.origin END);
        END IF;
        withdrawn := withdrawn || coalesce((SELECT jsonb_build_object(entry.origin, w) FROM withdrawn_of(lid, entry.earlier) w WHERE w IS NOT NULL), '{}');
    END LOOP;
    IF moved <> '{}' THEN
        SELECT coalesce(jsonb_agg(i.input || jsonb_build_object('origin', m.origin) ORDER BY i.place), '[]') INTO inputs
        FROM jsonb_array_elements(inputs) WITH ORDINALITY i (input, place), coalesce(moved -> (i.input ->> 'origin'), i.input -> 'origin') m (origin)
        WHERE m.origin <> 'null';
    END IF;
    IF exposed <> '{}' THEN
        PERFORM forbid(format('the pack for %L now redacts what is stored, which must be erased', source_name),
                       'An administrator must ingest these files first.') WHERE NOT is_admin();
        head := erase_nodes(set_retracted(head, exposed, true), exposed, false, for_good => false);
    END IF;
    result := store_readings(head, pack, source_name, inputs, earlier, marks);
    head := result.head;
    IF withdrawn <> '{}' THEN
        head := set_retracted(head, ARRAY(SELECT o.node_id FROM jsonb_each(withdrawn) w, readings_at(lid, source_name, w.key) r, node_at(lid, r.node_id) o
                                          WHERE r.producer = pack AND NOT r.replaced AND is_withdrawn(o, w.value)), true);
    END IF;
    IF unusual <> '{}' THEN
        finished := ARRAY(SELECT jsonb_path_query(notes, 'strict $.entries.*.formers[*] ? (@[1] == "half")[0]') #>> '{}');
        DELETE FROM pack_notes n WHERE (n.source, n.ledger_id, n.kind) = (source_name, lid, 'end') AND n.name = ANY (finished);
    END IF;
    PERFORM keep_note(head, source_name, 'end', e ->> 1, e, 1000) FROM jsonb_array_elements(notes -> 'ends') e
    WHERE moved -> (e ->> 1) IS DISTINCT FROM 'null';
    stored := result.stored;
    erased := erased + result.skipped;
    superseded := (SELECT count(*) FROM end_with_changes(head, 'ingest') c, stored_state(lid, c.node_id) s
                   WHERE c.status = 'superseded' AND s.replaced);
END $$;
