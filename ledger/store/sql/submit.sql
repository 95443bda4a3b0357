-- The one door. People, agents, packs and the reason-worker all write nodes through store_record().

-- What a node takes from its parents. A summary keeps its own start, but ends with what it summarises.
CREATE OR REPLACE FUNCTION with_lineage(n nodes) RETURNS nodes
LANGUAGE plpgsql STABLE AS $$
DECLARE
    parent record;
    documents_from timestamptz;
    documents_until timestamptz;
BEGIN
    n.depth := 0;
    n.root_ids := CASE WHEN is_root(n.role, n.label) THEN ARRAY[n.node_id] ELSE '{}' END;
    n.observed_at := CASE WHEN n.role = 'evidence' AND n.label = 'observed' THEN n.stamped_at END;
    IF n.parent_ids = '{}' THEN
        RETURN n;
    END IF;
    FOR parent IN
        SELECT p.depth, p.root_ids, p.observed_at, p.starts_at, p.has_period, p.valid_from, p.valid_until
        FROM unnest(n.parent_ids) id, node_at(n.ledger_id, id) p
    LOOP
        n.depth := greatest(n.depth, parent.depth + 1);
        n.root_ids := merge_inline(n.root_ids, parent.root_ids);
        n.observed_at := greatest(n.observed_at, parent.observed_at);
        n.starts_at := greatest(n.starts_at, parent.starts_at);
        IF n.source IS NOT NULL THEN
            n.valid_until := least(n.valid_until, parent.valid_until);
        ELSIF parent.has_period THEN
            documents_from := greatest(documents_from, parent.valid_from);
            documents_until := least(documents_until, parent.valid_until);
        ELSE
            n.valid_from := greatest(n.valid_from, parent.valid_from);
            n.valid_until := least(n.valid_until, parent.valid_until);
        END IF;
    END LOOP;
    IF n.observed_at IS NULL THEN  -- With no event to apply to, a document is an ordinary parent.
        n.valid_from := greatest(n.valid_from, documents_from);
        n.valid_until := least(n.valid_until, documents_until);
    END IF;
    RETURN n;
END $$;

CREATE OR REPLACE FUNCTION distinct_ids(ids bigint[]) RETURNS bigint[]
LANGUAGE plpgsql IMMUTABLE AS $$
BEGIN
    IF cardinality(ids) < 2 THEN
        RETURN ids;
    END IF;
    RETURN ARRAY(SELECT DISTINCT id FROM unnest(ids) id ORDER BY id);
END $$;

-- Gives a draft its parents, an input's label, and the key that makes writing it twice change nothing.
CREATE OR REPLACE FUNCTION identified(n nodes, parents bigint[], last_stored_id bigint) RETURNS nodes
LANGUAGE plpgsql STABLE AS $$
DECLARE
    marks constant numeric[] := marks_in(n);
    source_kind text;
BEGIN
    parents := distinct_ids(parents);
    n.parent_ids := CASE WHEN marks IS NULL THEN parents ELSE distinct_ids(parents || marked_nodes(n, last_stored_id)) END;
    IF n.source IS NOT NULL THEN
        source_kind := (SELECT s.kind FROM sources s WHERE s.name = n.source AND s.ledger_id = n.ledger_id);
        n.label := CASE WHEN parents <> '{}' OR marks IS NOT NULL THEN 'speculative'
                        ELSE coalesce(n.label, strongest_label(source_kind)) END;
        -- A summary's period does not free a step from the end of what it summarises.
        n.has_period := source_kind = 'document' AND n.parent_ids = '{}' AND coalesce(n.starts_at, n.valid_until) IS NOT NULL;
    END IF;
    n.identity_key := hash_of(jsonb_build_array(
        hex(n.claim_key), n.label, n.confidence, parents, instant(n.valid_until), n.transform_type, n.assumptions,
        hex(n.origin_key), n.role, instant(n.stamped_at), instant(n.valid_from), marks));
    RETURN n;
END $$;

-- Stores a node and its first state. The next node of the record may need both.
CREATE OR REPLACE FUNCTION store_node(head ledgers, n nodes) RETURNS ledgers
LANGUAGE plpgsql AS $$
DECLARE
    s states;
BEGIN
    n.position := head.position;
    n.derivation_id := head.last_derivation_id + 1;
    n.salt := gen_random_uuid();
    n.belief_id := coalesce((SELECT o.belief_id FROM nodes o WHERE o.claim_key = n.claim_key AND o.ledger_id = n.ledger_id LIMIT 1),
                            n.node_id);
    INSERT INTO nodes SELECT n.*;

    head.last_node_id := n.node_id;
    head.last_change_id := head.last_change_id + 1;
    s.ledger_id := n.ledger_id;
    s.node_id := n.node_id;
    s.change_id := head.last_change_id;
    s.position := head.position;
    s.changed_at := head.written_at;
    s.retracted := false;
    s.replaced := false;
    s.intruded := false;
    s.disputed := false;
    s := next_state(n, s, head.written_at);
    INSERT INTO states SELECT s.*;
    RETURN head;
END $$;

-- Once a record is accepted, its new nodes become findable and may affect others.
CREATE OR REPLACE FUNCTION admit(head ledgers, born bigint[]) RETURNS ledgers
LANGUAGE plpgsql AS $$
DECLARE
    lid constant integer := head.ledger_id;
BEGIN
    WITH new_edges AS (
        INSERT INTO edges SELECT lid, unnest(n.parent_ids), id FROM unnest(born) id, node_at(lid, id) n
    ), new_lookups AS (
        INSERT INTO lookups SELECT DISTINCT lid, unnest(lookup_keys(n)), id FROM unnest(born) id, node_at(lid, id) n
    )
    INSERT INTO series SELECT r.* FROM unnest(born) id, node_at(lid, id) n, series_row(n) r;
    RETURN settle(head, '{}', born);
END $$;

-- Stores a record's nodes, parents first, or refuses it and leaves none. `ids` is by the nodes' places in the record.
CREATE OR REPLACE FUNCTION store_nodes(INOUT head ledgers, drafts nodes[], names text[], cited jsonb[], places jsonb,
                                       sequence integer[], OUT ids bigint[], OUT refused text[])
LANGUAGE plpgsql AS $$
DECLARE
    before constant ledgers := head;
    lid constant integer := head.ledger_id;
    born bigint[] := '{}';
    parents bigint[];
    stored_id bigint;
    i integer;
    n nodes;
BEGIN
    ids := array_fill(NULL::bigint, ARRAY[cardinality(drafts)]);
    FOREACH i IN ARRAY sequence LOOP
        parents := '{}';
        FOR j IN 0..jsonb_array_length(cited[i]) - 1 LOOP
            parents := parents || CASE jsonb_typeof(cited[i] -> j) WHEN 'string' THEN ids[(places -> (cited[i] ->> j))::integer]
                                                                   ELSE (cited[i] -> j)::bigint END;
        END LOOP;
        n := identified(drafts[i], parents, before.last_node_id);
        stored_id := (SELECT o.node_id FROM nodes o WHERE o.identity_key = n.identity_key AND o.ledger_id = lid);
        n.node_id := coalesce(stored_id, head.last_node_id + 1);
        n := with_lineage(n);
        IF n.source IS NULL THEN
            refused := CASE WHEN EXISTS (SELECT FROM barred_keys b WHERE b.key = n.identity_key AND b.ledger_id = lid)
                            THEN erased_refusal()
                            ELSE step_refusal(n, names[i], parents, stored_ids(cited[i]), head.written_at, ids, names) END;
        END IF;
        IF refused IS NOT NULL THEN
            -- No other transaction has seen these rows, and nothing refers to them yet.
            DELETE FROM states s WHERE s.node_id = ANY (born) AND s.ledger_id = lid;
            DELETE FROM nodes o WHERE o.node_id = ANY (born) AND o.ledger_id = lid;
            head := before;
            RETURN;
        ELSIF stored_id IS NULL THEN
            head := store_node(head, n);
            born := born || n.node_id;
        END IF;
        ids[i] := n.node_id;
    END LOOP;
    IF born <> '{}' THEN
        head := admit(head, born);
    END IF;
END $$;

-- What has become of a derivation, as its nodes stand now.
CREATE OR REPLACE FUNCTION outcome_of(d derivations, moment timestamptz) RETURNS jsonb
LANGUAGE plpgsql STABLE AS $$
DECLARE
    lid constant integer := d.ledger_id;
    outcome jsonb := jsonb_build_object(
        'derivation_id', d.derivation_id, 'status', d.status, 'belief_id', NULL, 'confidence', NULL, 'failure', d.failure,
        'failed_node', NULL, 'reason', d.reason,
        'nodes', (SELECT coalesce(jsonb_object_agg(x.name, x.id), '{}') FROM unnest(d.node_names, d.node_ids) x (name, id)
                  WHERE x.name IS NOT NULL));
BEGIN
    IF d.conclusion_id IS NULL THEN
        RETURN outcome;
    END IF;
    RETURN outcome
        || (SELECT jsonb_build_object('status', status_at(n, s, moment), 'belief_id', n.belief_id, 'confidence', s.confidence,
                                      'failure', NULL, 'reason', status_reason(n, s, moment))
            FROM node_at(lid, d.conclusion_id) n, state_at(lid, d.conclusion_id) s)
        || coalesce((SELECT jsonb_build_object('status', s.standing, 'failure', v.failure, 'failed_node', x.name, 'reason', v.reason)
                     FROM unnest(d.node_names, d.node_ids) WITH ORDINALITY x (name, id, place), state_at(lid, x.id) s,
                          deciding_verdict(lid, x.id) v
                     WHERE s.standing = 'verification_failed'
                     ORDER BY x.place
                     LIMIT 1), '{}');
END $$;

-- Without `log_repeats`, an accepted record that adds no node is left out of the log, and has no derivation_id.
CREATE OR REPLACE FUNCTION store_record(INOUT head ledgers, sent jsonb, log_repeats boolean, OUT outcome jsonb)
LANGUAGE plpgsql AS $$
DECLARE
    last_stored_id constant bigint := head.last_node_id;
    drafts nodes[];
    names text[];
    cited jsonb[];
    places jsonb;
    sequence integer[];
    refused text[];
    stored record;
    d derivations;
BEGIN
    SELECT * INTO drafts, names, cited, places, d.record FROM read_record(head.ledger_id, sent);
    refused := coalesce(CASE WHEN touches_erased(head, drafts, cited) THEN erased_refusal() END,
                        provenance_refusal(drafts, names),
                        missing_parent_refusal(head, drafts, names, cited, places));
    IF refused IS NULL THEN
        SELECT * INTO sequence, refused FROM parents_first(names, cited, places);
    END IF;
    IF refused IS NULL THEN
        stored := store_nodes(head, drafts, names, cited, places, sequence);
        head := stored.head;
        refused := stored.refused;
    END IF;

    d.ledger_id := head.ledger_id;
    d.position := head.position;
    d.producer := sent ->> 'producer';
    d.model_version := sent ->> 'model_version';
    d.consequence_tier := coalesce((sent ->> 'consequence_tier')::numeric, 1);
    d.salt := gen_random_uuid();
    d.node_ids := '{}';
    IF refused IS NULL THEN
        SELECT coalesce(array_agg(x.id ORDER BY x.turn), '{}'), array_agg(x.name ORDER BY x.turn) INTO d.node_ids, d.node_names
        FROM (SELECT * FROM unnest(stored.ids, names, ARRAY(SELECT o.turn FROM unnest(sequence) WITH ORDINALITY o (place, turn)
                                                            ORDER BY o.place))) x (id, name, turn);
        d.conclusion_id := CASE WHEN sent -> 'derived_nodes' -> 0 IS NOT NULL
                                THEN stored.ids[cardinality(names)] END;
        d.status := CASE WHEN sent -> 'missing_evidence' -> 0 IS NOT NULL THEN 'insufficient' ELSE 'recorded' END;
    ELSE
        d.status := 'rejected';
        d.failure := refused[1];
        d.reason := refused[2];
        d.record := CASE WHEN refused <> erased_refusal() THEN d.record END;
    END IF;

    IF log_repeats OR refused IS NOT NULL OR head.last_node_id > last_stored_id THEN
        head.last_derivation_id := head.last_derivation_id + 1;
        d.derivation_id := head.last_derivation_id;
    END IF;
    outcome := outcome_of(d, head.written_at);
    IF d.derivation_id IS NOT NULL THEN
        d.status := outcome ->> 'status';
        d.failure := outcome ->> 'failure';
        d.reason := CASE WHEN d.failure IS NOT NULL THEN outcome ->> 'reason' END;
        INSERT INTO derivations SELECT d.*;
    END IF;
END $$;

CREATE OR REPLACE FUNCTION ledger_client.submit_all(ledger_name text, records jsonb, log_repeats boolean) RETURNS SETOF jsonb
LANGUAGE plpgsql SECURITY DEFINER SET search_path = ledger_private, pg_temp AS $$
DECLARE
    head ledgers := begin_write(ledger_name);
    sent jsonb;
    stored record;
BEGIN
    FOR sent IN SELECT jsonb_array_elements(records) LOOP
        stored := store_record(head, sent, log_repeats);
        head := stored.head;
        RETURN NEXT stored.outcome;
    END LOOP;
    PERFORM end_write(head, 'submit');
END $$;

CREATE OR REPLACE FUNCTION ledger.submit(ledger_name text, record jsonb) RETURNS jsonb
LANGUAGE sql SECURITY DEFINER SET search_path = ledger_private, pg_temp
RETURN (SELECT outcome FROM ledger_client.submit_all(ledger_name, jsonb_build_array(record), true) outcome);
