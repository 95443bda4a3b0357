-- Packs: their declarations, and what they read. Both go through store_record(), with `pack:<source>` as the producer.

-- Of what a pack has ever given for these origins, `current_ids` stand and the rest are replaced.
CREATE OR REPLACE FUNCTION reread(head ledgers, pack text, origin_keys bytea[], current_ids bigint[]) RETURNS ledgers
LANGUAGE plpgsql AS $$
DECLARE
    lid constant integer := head.ledger_id;
    changed bigint[];
BEGIN
    changed := ARRAY(
        SELECT s.node_id FROM unnest(current_ids) id, state_at(lid, id) s WHERE s.replaced
        UNION
        SELECT n.node_id
        FROM (SELECT earlier.node_id
              FROM unnest(origin_keys) k,
                   LATERAL (SELECT o.node_id FROM nodes o WHERE o.origin_key = k AND o.ledger_id = lid OFFSET 0) earlier
              EXCEPT
              SELECT unnest(current_ids)) gone,
             node_at(lid, gone.node_id) n, state_at(lid, gone.node_id) s
        WHERE NOT s.replaced
          AND (SELECT d.producer FROM derivations d WHERE d.derivation_id = n.derivation_id AND d.ledger_id = lid) = pack);
    UPDATE states s SET replaced = NOT s.replaced WHERE s.node_id = ANY (changed) AND s.ledger_id = lid;
    RETURN settle(head, changed);
END $$;

-- Stores what a pack gives for some origins, in place of what it gave before. What was erased is left out.
CREATE OR REPLACE FUNCTION store_readings(INOUT head ledgers, pack text, source_name text, inputs jsonb, origins text[],
                                          OUT skipped integer)
LANGUAGE plpgsql AS $$
DECLARE
    lid constant integer := head.ledger_id;
    allowed jsonb;
    stored record;
BEGIN
    SELECT coalesce(jsonb_agg(i.item || jsonb_build_object('evidence_id', 'E' || i.place, 'source', source_name) ORDER BY i.place)
                        FILTER (WHERE NOT erased.touched), '[]'),
           count(DISTINCT i.item -> 'origin') FILTER (WHERE erased.touched)
    INTO allowed, skipped
    FROM jsonb_array_elements(inputs) WITH ORDINALITY i (item, place),
         LATERAL (SELECT EXISTS (SELECT FROM barred_keys b WHERE b.ledger_id = lid)
                         AND touches_erased(head, ARRAY[draft_input(lid, i.item || jsonb_build_object('evidence_id', 'E', 'source', source_name),
                                                                    'entry')], ARRAY['[]'::jsonb]) AS touched OFFSET 0) erased;
    stored := store_record(head, jsonb_build_object('producer', pack, 'evidence_nodes', allowed), false);
    IF stored.outcome ->> 'status' = 'rejected' THEN
        PERFORM bad_input('entry', stored.outcome ->> 'reason');
    END IF;
    head := reread(stored.head, pack, ARRAY(SELECT origin_key_of(source_name, o) FROM unnest(origins) o),
                   ARRAY(SELECT id::bigint FROM jsonb_each(stored.outcome -> 'nodes') x (name, id)));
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
    DELETE FROM series r WHERE r.node_id = ANY (facts) AND r.ledger_id = lid;
    INSERT INTO series SELECT r.* FROM unnest(facts) id, node_at(lid, id) n, series_row(n) r;
    UPDATE states s SET outdated_at = NULL WHERE s.node_id = ANY (facts) AND s.ledger_id = lid;
    RETURN settle(head, facts);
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
                            ARRAY(SELECT DISTINCT n.origin FROM all_nodes(head) n WHERE n.source = rulebook))).head;
    PERFORM end_write(head, 'register pack', format('the pack for %s was registered', source_name));
END $$;

-- `origins` lists every entry that was read, and `inputs` the facts that they gave.
CREATE OR REPLACE FUNCTION ledger_client.ingest(ledger_name text, source_name text, inputs jsonb, origins text[],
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
    result := store_readings(head, 'pack:' || source_name, source_name, inputs, origins);
    stored := (result.head).last_node_id - head.last_node_id;
    erased := result.skipped;
    superseded := (SELECT count(*) FROM end_with_changes(result.head, 'ingest') c, state_at(head.ledger_id, c.node_id) s
                   WHERE c.status = 'superseded' AND s.replaced);
END $$;
