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

-- Stores what a pack gives for some origins, in place of what it gave before. The nodes hold all that was read, so the
-- entry in the log has only the producer. An entry that marks an erased node is erased at once, so that it still fills its window.
CREATE OR REPLACE FUNCTION store_readings(INOUT head ledgers, pack text, source_name text, inputs jsonb, origins text[],
                                          marks boolean, OUT stored bigint, OUT skipped integer)
LANGUAGE plpgsql AS $$
DECLARE
    lid constant integer := head.ledger_id;
    last_id constant bigint := head.last_node_id;
    known constant jsonb := known_to_write(lid, jsonb_build_array(source_name));
    earlier_ids constant bigint[] := ARRAY(SELECT o.node_id FROM unnest(origins) x, of_origin(lid, origin_key_of(source_name, x)) o);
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

CREATE OR REPLACE FUNCTION declare_predicate(head ledgers, source_name text, declared predicates) RETURNS ledgers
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
    IF earlier.source <> source_name THEN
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

-- `pack` is {source, kind, predicates, rules}. Anyone granted the source may use a pack that is registered as it is.
CREATE OR REPLACE FUNCTION ledger_client.register_pack(ledger_name text, pack jsonb) RETURNS void
LANGUAGE plpgsql SECURITY DEFINER SET search_path = ledger_private, pg_temp AS $$
DECLARE
    head ledgers := begin_write(ledger_name);
    lid constant integer := head.ledger_id;
    source_name constant text := pack ->> 'source';
    rulebook constant text := 'pack:' || source_name;
    declared predicates;
BEGIN
    IF EXISTS (SELECT FROM sources s WHERE s.name = source_name AND s.ledger_id = lid AND s.pack_digest = hash_of(pack)) THEN
        RETURN;
    ELSIF NOT is_admin() THEN
        PERFORM forbid(format('the pack for %L is new or has changed', source_name), 'An administrator must ingest with it first.');
    END IF;
    PERFORM register_source(head, source_name, pack ->> 'kind');
    PERFORM register_source(head, rulebook, 'document');
    UPDATE sources s SET pack_digest = hash_of(pack) WHERE s.name = source_name AND s.ledger_id = lid;
    head := record_setting(record_setting(head, 'source', source_name), 'source', rulebook);
    FOR declared IN SELECT * FROM jsonb_populate_recordset(NULL::predicates, pack -> 'predicates') LOOP
        head := declare_predicate(head, source_name, declared);
    END LOOP;
    head := (store_readings(head, rulebook, rulebook, pack -> 'rules',
                            ARRAY(SELECT DISTINCT n.origin FROM all_nodes(head) n WHERE n.source = rulebook), true)).head;
    PERFORM end_write(head, 'register pack', format('the pack for %s was registered', source_name));
END $$;

-- `origins` lists every entry that was read, and `inputs` the facts that they gave.
CREATE OR REPLACE FUNCTION ledger_client.ingest(ledger_name text, source_name text, inputs jsonb, origins text[], marks boolean,
                                                OUT stored bigint, OUT erased integer, OUT superseded bigint)
LANGUAGE plpgsql SECURITY DEFINER SET search_path = ledger_private, pg_temp AS $$
DECLARE
    head constant ledgers := begin_write(ledger_name);
    result record;
BEGIN
    IF NOT may_write_from(head.ledger_id, source_name) THEN
        PERFORM forbid(format('source %L is not granted to %s', source_name, actor()),
                       'An administrator can grant it with `ledger source grant`.');
    END IF;
    result := store_readings(head, 'pack:' || source_name, source_name, inputs, origins, marks);
    stored := result.stored;
    erased := result.skipped;
    superseded := (SELECT count(*) FROM end_with_changes(result.head, 'ingest') c, stored_state(head.ledger_id, c.node_id) s
                   WHERE c.status = 'superseded' AND s.replaced);
END $$;
