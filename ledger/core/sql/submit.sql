-- The one door. People, agents, packs and the reason-worker all write nodes through store_lot().
--
-- Records are judged one after another, each as if it had been sent alone. But a statement costs as much as many rows,
-- so new nodes are held in memory and inserted together. They are written out early only when something must read them:
-- a rule that walks the graph, or a node that may change the status of others.

-- Stores what read_lot() gave, and completes the entries. Without `log_repeats`, an accepted record that adds no node is
-- left out of the log, and has no derivation_id. An outcome is `awaiting` unless the voucher names each of its steps.
CREATE OR REPLACE FUNCTION store_lot(INOUT head ledgers, INOUT entries derivations[], lot nodes[], start integer, known_sources jsonb,
                                     declarations jsonb, voucher vouchers, log_repeats boolean, OUT outcomes jsonb[])
LANGUAGE plpgsql AS $$
DECLARE
    lid constant integer := head.ledger_id;
    moment constant timestamptz := head.written_at;
    surveyed constant record := survey(lid, lot, declarations);
    claim_slots constant integer[] := surveyed.claim_slots;
    identity_slots constant integer[] := surveyed.identity_slots;
    echoes constant boolean[] := surveyed.echoes;
    stirs constant boolean[] := surveyed.stirs;
    beliefs bigint[] := surveyed.beliefs;
    stored_ids bigint[] := surveyed.stored_ids;
    vouched constant jsonb := voucher.steps;
    erasures constant boolean := has_erasures(lid);
    unmarked constant states := first_marks(head);

    -- Nodes up to written_id are in the tables, and the rest in `born`. Those up to admitted_id are complete.
    written_id bigint := head.last_node_id;
    admitted_id bigint := head.last_node_id;
    born nodes[] := '{}';
    born_states states[] := '{}';
    passed verdicts[] := '{}';
    ids bigint[] := '{}';  -- By draft.
    here integer := 0;

    -- Stored parents. The first read is of all that the lot cites, and serves until a status may have changed.
    fetched_ids bigint[];
    fetched nodes[];
    fetched_states states[];
    place integer;

    -- The record in hand.
    d derivations;
    before ledgers;
    first integer;
    names text[];
    own_ids bigint[];
    passes jsonb;
    own_passed verdicts[];
    stirring bigint[];
    has_old_steps boolean;
    old_passed verdicts[];
    awaiting boolean;
    refused text[];
    outcome jsonb;

    -- The node in hand.
    n nodes;
    s states;
    id bigint;
    cited bigint[];
    by_id bigint[];
    parents nodes[];
    parent_states states[];
    walks boolean;
    is_passed boolean;
    needs_all boolean;
BEGIN
    outcomes := '{}';
    FOR number IN 1..cardinality(entries) LOOP
        d := entries[number];
        d.ledger_id := lid;
        d.position := head.position;
        before := head;
        names := coalesce(d.node_names, '{}');
        first := here + 1;
        own_ids := '{}';
        passes := vouched -> (start + number - 1);
        own_passed := '{}';
        stirring := '{}';
        has_old_steps := false;
        old_passed := '{}';
        awaiting := false;
        refused := NULL;

        FOR i IN 1..cardinality(names) LOOP
            here := here + 1;
            n := lot[here];
            parents := '{}';
            parent_states := '{}';

            -- Find the node if it is stored already, and its parents.
            IF n.identity_key IS NOT NULL THEN
                n.node_id := stored_ids[identity_slots[here]];
            ELSE
                cited := '{}';
                by_id := '{}';
                FOREACH id IN ARRAY n.parent_ids LOOP
                    cited := cited || CASE WHEN id < 0 THEN ids[-id] ELSE id END;
                    IF id > 0 THEN
                        by_id := by_id || id;
                    END IF;
                END LOOP;
                n := identified(n, cited, before.last_node_id, known_sources -> n.source ->> 'kind');

                walks := echoes[here] OR n.transform_type = 'aggregation' OR erasures AND is_barred(lid, step_bar(n, 0));
                IF walks THEN
                    PERFORM write_out(born, born_states);
                    born := '{}';
                    born_states := '{}';
                    written_id := head.last_node_id;
                    n.node_id := (SELECT o.node_id FROM nodes o WHERE o.identity_key = n.identity_key AND o.ledger_id = lid);
                END IF;
                FOREACH id IN ARRAY n.parent_ids LOOP
                    IF id > written_id THEN
                        parents := parents || born[id - written_id];
                        parent_states := parent_states || born_states[id - written_id];
                        CONTINUE;
                    END IF;
                    place := width_bucket(id, fetched_ids);
                    IF fetched_ids[place] IS DISTINCT FROM id THEN
                        SELECT * INTO fetched_ids, fetched, fetched_states
                        FROM fetch_nodes(lid, n.parent_ids || CASE WHEN fetched IS NULL THEN stored_ids || cited_in(lot) END);
                        place := width_bucket(id, fetched_ids);
                    END IF;
                    parents := parents || fetched[place];
                    parent_states := parent_states || fetched_states[place];
                END LOOP;
            END IF;

            -- Apply the rules for a step, even one that is stored already.
            ids[here] := coalesce(n.node_id, head.last_node_id + 1);
            own_ids[i] := ids[here];
            CONTINUE WHEN n.node_id IS NOT NULL AND n.source IS NOT NULL;
            n.node_id := ids[here];
            n := with_lineage(n, parents);
            is_passed := NULL;
            IF n.source IS NULL THEN
                is_passed := CASE WHEN passes ? names[i] AND n.tree IS NOT NULL THEN true END;
                needs_all := n.tree IS NULL OR is_passed IS TRUE AND n.is_fact;
                -- The names of the record's nodes are costly to pass, and needed only in the words of a refusal.
                IF step_refusal(n, NULL, parents, parent_states, cited, by_id, walks, needs_all, erasures, moment, NULL, NULL) IS NOT NULL THEN
                    refused := step_refusal(n, names[i], parents, parent_states, cited, by_id, walks, needs_all, erasures, moment,
                                            own_ids[:i - 1], names);
                    EXIT;
                END IF;
                awaiting := awaiting OR is_passed IS NULL;
                IF n.node_id <= head.last_node_id THEN
                    has_old_steps := true;
                    old_passed := old_passed || CASE WHEN is_passed THEN ARRAY[routine_pass(n, passes ->> names[i])] END;
                    CONTINUE;
                ELSIF is_passed THEN
                    own_passed := own_passed || routine_pass(n, passes ->> names[i]);
                END IF;
            END IF;

            -- It is new.
            head.last_node_id := n.node_id;
            head.last_change_id := head.last_change_id + 1;
            n.position := head.position;
            n.derivation_id := head.last_derivation_id + 1;
            n.salt := gen_random_uuid();
            n.belief_id := coalesce(beliefs[claim_slots[here]], n.node_id);
            beliefs[claim_slots[here]] := n.belief_id;
            stored_ids[identity_slots[here]] := n.node_id;
            LOOP
                s := unmarked;
                s.node_id := n.node_id;
                s.change_id := head.last_change_id;
                s := next_state(n, s, parent_states, CASE WHEN is_passed THEN 'exact' END, is_passed, NULL,
                                coalesce((known_sources -> n.source -> 'untrusted')::boolean, false), NULL, moment);
                EXIT WHEN s.indirect IS NULL OR cardinality(born) = 0;
                PERFORM write_out(born, born_states);
                born := '{}';
                born_states := '{}';
                written_id := n.node_id - 1;
            END LOOP;
            born[n.node_id - written_id] := n;
            born_states[n.node_id - written_id] := s;
            IF stirs[here] THEN
                stirring := stirring || n.node_id;
            END IF;
        END LOOP;
        here := first + cardinality(names) - 1;

        -- A refused record leaves no trace but its entry. An accepted one takes effect before the next is judged.
        IF refused IS NOT NULL THEN
            head := before;
            IF written_id > head.last_node_id THEN
                PERFORM take_back(lid, head.last_node_id, written_id);
                written_id := head.last_node_id;
                fetched_ids := NULL;
            END IF;
            born := born[:head.last_node_id - written_id];
            born_states := born_states[:head.last_node_id - written_id];
            FOR i IN first..here LOOP
                beliefs[claim_slots[i]] := CASE WHEN beliefs[claim_slots[i]] <= head.last_node_id THEN beliefs[claim_slots[i]] END;
                stored_ids[identity_slots[i]] := CASE WHEN stored_ids[identity_slots[i]] <= head.last_node_id
                                                      THEN stored_ids[identity_slots[i]] END;
            END LOOP;
            d := rejected(d, refused);
            d.node_ids := '{}';
        ELSE
            d.node_ids := own_ids;
            d.conclusion_id := ids[-d.conclusion_id];
            passed := passed || own_passed;
            IF stirring <> '{}' OR has_old_steps OR d.conclusion_id <= written_id THEN
                PERFORM write_out(born, born_states);
                head := admit(head, admitted_id, stirring, passed, voucher);
                head := pass_again(head, old_passed, voucher);
                born := '{}';
                born_states := '{}';
                passed := '{}';
                written_id := head.last_node_id;
                admitted_id := head.last_node_id;
                fetched_ids := CASE WHEN stirring = '{}' AND cardinality(old_passed) = 0 THEN fetched_ids END;
            END IF;
        END IF;

        IF log_repeats OR d.status = 'rejected' OR head.last_node_id > before.last_node_id THEN
            head.last_derivation_id := head.last_derivation_id + 1;
            d.derivation_id := head.last_derivation_id;
        END IF;
        outcome := CASE WHEN d.conclusion_id > written_id
                        THEN concluded(d, born[d.conclusion_id - written_id], born_states[d.conclusion_id - written_id], moment)
                        ELSE outcome_of(d, moment) END;
        outcomes[number] := outcome || jsonb_build_object('awaiting', refused IS NULL AND awaiting);
        d.status := outcome ->> 'status';
        d.failure := outcome ->> 'failure';
        d.reason := CASE WHEN d.failure IS NOT NULL THEN outcome ->> 'reason' END;
        d.salt := gen_random_uuid();
        entries[number] := d;
    END LOOP;

    PERFORM write_out(born, born_states);
    head := admit(head, admitted_id, '{}', passed, voucher);
    INSERT INTO derivations SELECT * FROM unnest(entries) e WHERE e.derivation_id IS NOT NULL;
END $$;

CREATE OR REPLACE FUNCTION ledger_client.submit_all(ledger_name text, records jsonb, log_repeats boolean) RETURNS SETOF jsonb
LANGUAGE plpgsql SECURITY DEFINER SET search_path = ledger_private, pg_temp AS $$
DECLARE
    head ledgers := begin_write(ledger_name);
    known_sources constant jsonb := sources_named(head.ledger_id, jsonb_path_query_array(records, '$[*].evidence_nodes[*].source'));
    declarations constant jsonb := declarations_of(head.ledger_id);
    voucher constant vouchers := take_voucher(head.ledger_id);
    done integer := 0;
    lot record;
    stored record;
    entries derivations[];
    outcomes jsonb[];
    negations boolean;
BEGIN
    WHILE done < jsonb_array_length(records) LOOP
        lot := read_lot(head, records, done, known_sources, declarations);
        stored := store_lot(head, lot.entries, lot.lot, done, known_sources, declarations, voucher, log_repeats);
        head := stored.head;
        entries := stored.entries;
        outcomes := stored.outcomes;
        negations := has_negations(head.ledger_id);
        FOR i IN 1..cardinality(entries) LOOP
            RETURN NEXT outcomes[i] || named_nodes(entries[i]) || jsonb_build_object('negations', negations);
        END LOOP;
        done := done + cardinality(entries);
    END LOOP;
    head := end_write(head, 'submit');
END $$;

CREATE OR REPLACE FUNCTION ledger.submit(ledger_name text, record jsonb) RETURNS jsonb
LANGUAGE sql SECURITY DEFINER SET search_path = ledger_private, pg_temp
RETURN (SELECT outcome - 'awaiting' - 'negations' FROM ledger_client.submit_all(ledger_name, jsonb_build_array(record), true) outcome);
