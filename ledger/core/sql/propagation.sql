-- Spreads a change to all that rests on it. Parents have lower ids, so one pass in id order is enough.

-- The one function that writes a status. Unlike a join, an insert leaves the planner no choice that could read the whole table.
CREATE OR REPLACE FUNCTION store_states(fresh states[]) RETURNS void
LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO states SELECT * FROM unnest(fresh)
    ON CONFLICT (node_id, ledger_id) DO UPDATE
    SET (change_id, position, changed_at, cause_id, was, status, due_at, retracted, replaced, intruded, outdated_at,
         contradicted_from, disputed, awaits_verdict, standing, former_standing, held_until, undermined_from, doubted,
         inferred_from, assurance, confidence, condition_ids, indirect, root_ids, observed_at, valid_from, valid_until,
         events_from, events_until, starts_at, lapsed_at, lemma_contradicted_from, repeats_id, remains)
      = (excluded.change_id, excluded.position, excluded.changed_at, excluded.cause_id, excluded.was, excluded.status,
         excluded.due_at, excluded.retracted, excluded.replaced, excluded.intruded, excluded.outdated_at,
         excluded.contradicted_from, excluded.disputed, excluded.awaits_verdict, excluded.standing, excluded.former_standing,
         excluded.held_until, excluded.undermined_from, excluded.doubted, excluded.inferred_from, excluded.assurance,
         excluded.confidence, excluded.condition_ids, excluded.indirect, excluded.root_ids, excluded.observed_at,
         excluded.valid_from, excluded.valid_until, excluded.events_from, excluded.events_until, excluded.starts_at,
         excluded.lapsed_at, excluded.lemma_contradicted_from, excluded.repeats_id, excluded.remains);
END $$;

-- Sets some fields of some states, which are then to be settled. Those that next_state() takes as given are the marks.
CREATE OR REPLACE FUNCTION set_marks(lid integer, ids bigint[], marks jsonb) RETURNS void
LANGUAGE plpgsql AS $$
BEGIN
    PERFORM store_states(array_agg(jsonb_populate_record(s, marks))) FROM unnest(ids) id, state_at(lid, id) s GROUP BY id / 1000;
END $$;

-- Brings some nodes up to date, in memory, and stores those that changed with one statement. `ids` ascend.
-- One that has a cause is a seed, and gets a row of history even if only a mark changed.
CREATE OR REPLACE FUNCTION refresh(INOUT head ledgers, ids bigint[], causes bigint[], OUT changed bigint[])
LANGUAGE plpgsql AS $$
DECLARE
    lid constant integer := head.ledger_id;
    fresh states[] := '{}';  -- Side by side with `changed`.
    stored integer := 0;
    visit record;
    parents states[];
    parent states;
    inherited bigint;
    worst integer;
    place integer;
    s states;
    unplain bigint[];
BEGIN
    changed := '{}';
    FOR visit IN
        SELECT node_row AS n, state_row AS old, reached.cause_id, p.states AS parents,
               CASE WHEN b.untrusted IS NULL THEN 'exact' ELSE b.grader END AS grader, CASE WHEN b.untrusted IS NULL THEN true ELSE b.passed END AS passed,
               b.cap, coalesce(b.untrusted, false) AS untrusted, b.warrant
        FROM unnest(ids, causes) WITH ORDINALITY reached (id, cause_id, turn),
             node_at(lid, reached.id) node_row, state_at(lid, reached.id) state_row,
             states_at(lid, node_row.parent_ids) p
             -- Only a seed's backing can have changed, so an exact, direct and unconditional node's is known.
             LEFT JOIN LATERAL (SELECT * FROM backing_of(node_row)
                                WHERE (reached.cause_id IS NULL AND state_row.status IS NOT NULL AND state_row.assurance = 'exact'
                                       AND state_row.indirect IS NULL AND state_row.condition_ids = '{}') IS NOT TRUE OFFSET 0) b ON true
        ORDER BY reached.turn
    LOOP
        parents := visit.parents;
        inherited := NULL;
        worst := 0;
        FOR i IN 1..cardinality(parents) LOOP
            parent := parents[i];
            place := width_bucket(parent.node_id, changed);
            IF changed[place] = parent.node_id THEN
                parent := fresh[place];
                parents[i] := parent;
            END IF;
            IF parent.position = head.position AND status_rank(parent.status) > worst THEN
                worst := status_rank(parent.status);
                inherited := parent.cause_id;
            END IF;
        END LOOP;
        LOOP
            s := next_state(visit.n, visit.old, parents, visit.grader, visit.passed, visit.cap, visit.untrusted, visit.warrant,
                            head.written_at);
            EXIT WHEN s.indirect IS NULL OR stored = cardinality(fresh);
            PERFORM store_states(fresh[stored + 1:]);
            stored := cardinality(fresh);
        END LOOP;
        CONTINUE WHEN visit.cause_id IS NULL AND s IS NOT DISTINCT FROM visit.old;

        -- A node has at most one row of history for a write, however often the write comes back to it.
        IF s.position <> head.position THEN
            head.last_change_id := head.last_change_id + 1;
            s.change_id := head.last_change_id;
            s.position := head.position;
            s.changed_at := head.written_at;
            s.was := (visit.old).status;
        ELSIF (visit.n).plain AND s.change_id = (visit.n).change_id THEN
            unplain := unplain || s.node_id;
        END IF;
        s.cause_id := CASE WHEN (visit.old).status IS NOT NULL THEN coalesce(visit.cause_id, inherited) END;
        changed := changed || s.node_id;
        fresh[cardinality(changed)] := s;
    END LOOP;
    PERFORM store_states(fresh[stored + 1:]);
    IF unplain IS NOT NULL THEN  -- They were born in this write, and it has changed them already.
        UPDATE nodes n SET plain = NULL WHERE n.node_id = ANY (unplain) AND n.ledger_id = lid;
    END IF;
END $$;

-- What refresh() would make of nodes that rest on one just retracted, if they are all calm: they are undermined, and no more.
-- No parent need be read for that. With no cause, or if any is not calm, it does nothing and returns NULL.
CREATE OR REPLACE FUNCTION undermine(INOUT head ledgers, ids bigint[], cause_id bigint, OUT changed bigint[])
LANGUAGE plpgsql AS $$
DECLARE
    fresh states[] := '{}';
    s states;
BEGIN
    IF cause_id IS NULL THEN
        RETURN;
    END IF;
    FOR s IN SELECT x.* FROM unnest(ids) id, state_at(head.ledger_id, id) x LOOP
        IF is_calm(s) IS NOT TRUE OR s.due_at IS NOT NULL OR s.status <> 'supported' OR s.position = head.position THEN
            RETURN;
        END IF;
        s.change_id := head.last_change_id + cardinality(fresh) + 1;
        s.position := head.position;
        s.changed_at := head.written_at;
        s.cause_id := cause_id;
        s.was := s.status;
        s.status := 'undermined';
        s.standing := s.status;
        s.former_standing := s.status;
        fresh := fresh || s;
    END LOOP;
    PERFORM store_states(fresh);
    head.last_change_id := head.last_change_id + cardinality(fresh);
    changed := ids;
END $$;

-- Brings the seeds, and all that rests on them, up to date. The seeds have had a mark or a verdict changed, each
-- because of the node at the same place in `causes` or, where that is NULL, itself.
CREATE OR REPLACE FUNCTION propagate(INOUT head ledgers, seeds bigint[], causes bigint[], OUT changed bigint[])
LANGUAGE plpgsql AS $$
DECLARE
    fall_cause bigint;
    page record;
    spread record;
BEGIN
    changed := '{}';
    FOR page IN
        SELECT array_agg(reached.id ORDER BY reached.id) AS ids, array_agg(reached.cause_id ORDER BY reached.id) AS causes
        FROM (SELECT every.id, max(every.cause_id) AS cause_id, (row_number() OVER (ORDER BY every.id) + 498) / 500 AS number
              FROM (SELECT seed.id, coalesce(seed.cause_id, seed.id) FROM unnest(seeds, causes) seed (id, cause_id)
                    UNION ALL
                    SELECT id, NULL FROM with_descendants(head.ledger_id, seeds) id) every (id, cause_id)
              GROUP BY every.id) reached
        GROUP BY reached.number
        ORDER BY reached.number
    LOOP
        spread := undermine(head, page.ids, fall_cause);
        IF spread.changed IS NULL THEN
            spread := refresh(head, page.ids, page.causes);
        END IF;
        head := spread.head;
        changed := changed || spread.changed;
        IF page.ids = ARRAY[seeds[1]] AND seeds[2] IS NULL THEN  -- The first node has a page to itself.
            SELECT s.cause_id INTO fall_cause FROM stored_state(head.ledger_id, seeds[1]) s
            WHERE s.retracted AND s.was = 'supported' AND s.position = head.position AND is_unencumbered(s);
        END IF;
    END LOOP;
END $$;

-- The one way that statuses change. `touched` have had a mark or a verdict changed; `born` have their first state.
-- Each kind of mark depends only on those before it, so none is judged in a circle. A step replaces a latest_by value only
-- while no later evidence replaces one under it, so those take two turns.
CREATE OR REPLACE FUNCTION settle(head ledgers, touched bigint[], born bigint[] DEFAULT '{}') RETURNS ledgers
LANGUAGE plpgsql AS $$
DECLARE
    lid constant integer := head.ledger_id;
    changed bigint[] := touched || born;
    has_steps constant boolean := EXISTS (SELECT FROM unnest(changed) id, node_at(lid, id) n WHERE n.source IS NULL);
    latest bigint[];
    turn text;
    marked record;
    spread record;
BEGIN
    IF changed = '{}' THEN
        RETURN head;
    END IF;
    FOREACH turn IN ARRAY '{windows,repeats,memories,values,concluded values,conflicts}'::text[] LOOP
        SELECT array_agg(m.node_id) AS ids, array_agg(m.cause_id) AS causes INTO marked
        FROM (SELECT * FROM mark_intruded(lid, changed) WHERE turn = 'windows'
              UNION ALL SELECT * FROM mark_repeats(lid, touched, changed) WHERE turn = 'repeats' AND has_steps
              UNION ALL SELECT * FROM mark_memories(lid, changed, head.written_at) WHERE turn = 'memories'
              UNION ALL SELECT * FROM mark_outdated(lid, changed, true, head.written_at) WHERE turn = 'values'
              UNION ALL SELECT * FROM mark_outdated(lid, latest, false, head.written_at) WHERE turn = 'concluded values' AND latest <> '{}'
              UNION ALL SELECT * FROM mark_conflicts(lid, changed) WHERE turn = 'conflicts') m;
        latest := marked.ids || CASE turn WHEN 'windows' THEN touched END;
        IF latest <> '{}' THEN
            spread := propagate(head, latest, marked.causes);
            head := spread.head;
            latest := spread.changed;
            changed := CASE turn WHEN 'windows' THEN born ELSE changed END || latest;
        END IF;
    END LOOP;
    RETURN head;
END $$;
