-- From a draft to a stored node.

-- The parents that a draft's marks add, an input's label, and the key that makes writing it twice change nothing.
CREATE OR REPLACE FUNCTION identified(n nodes, cited bigint[], last_stored_id bigint, source_kind text) RETURNS nodes
LANGUAGE plpgsql STABLE AS $$
DECLARE
    marks constant numeric[] := marks_in(n);
    parents constant bigint[] := CASE WHEN cardinality(cited) < 2 THEN cited ELSE distinct_ids(cited) END;
BEGIN
    n.parent_ids := CASE WHEN marks IS NULL THEN parents ELSE distinct_ids(parents || marked_nodes(n, last_stored_id)) END;
    IF n.source IS NOT NULL THEN
        n.label := CASE WHEN parents <> '{}' OR marks IS NOT NULL THEN 'speculative'
                        ELSE coalesce(n.label, strongest_label(source_kind)) END;
        -- A summary's period does not free a step from the end of what it summarises.
        n.has_period := source_kind = 'document' AND n.parent_ids = '{}' AND coalesce(n.starts_at, n.valid_until) IS NOT NULL;
    END IF;
    n.identity_key := hash_of(json_build_array(
        hex(n.claim_key), n.label, n.confidence, parents, instant(n.valid_until), n.transform_type, n.assumptions,
        hex(n.origin_key), n.role, instant(n.stamped_at), instant(n.valid_from), marks));
    RETURN n;
END $$;

-- A draft that rests on nothing can be identified at once. Any other must wait for its parents' ids.
CREATE OR REPLACE FUNCTION prepared(n nodes, parents bigint[], known_sources jsonb) RETURNS nodes
LANGUAGE plpgsql STABLE AS $$
BEGIN
    IF parents = '{}' AND marks_in(n) IS NULL THEN
        RETURN identified(n, '{}', 0, known_sources -> n.source ->> 'kind');
    END IF;
    n.parent_ids := parents;
    RETURN n;
END $$;

-- What a node takes from its parents. A summary keeps its own start, but ends with what it summarises.
CREATE OR REPLACE FUNCTION with_lineage(n nodes, parents nodes[]) RETURNS nodes
LANGUAGE plpgsql IMMUTABLE AS $$
DECLARE
    parent nodes;
    documents_from timestamptz;
    documents_until timestamptz;
BEGIN
    n.depth := 0;
    n.root_ids := CASE WHEN is_root(n.role, n.label) THEN ARRAY[n.node_id] ELSE '{}' END;
    n.observed_at := CASE WHEN n.role = 'evidence' AND n.label = 'observed' THEN n.stamped_at END;
    FOREACH parent IN ARRAY parents LOOP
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

CREATE OR REPLACE FUNCTION nodes_at(lid integer, ids bigint[]) RETURNS nodes[]
LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN ARRAY(SELECT n FROM unnest(ids) id, node_at(lid, id) n);
END $$;

-- The state from which a new node's first is computed.
CREATE OR REPLACE FUNCTION first_marks(head ledgers) RETURNS states
LANGUAGE plpgsql IMMUTABLE AS $$
DECLARE
    s states;
BEGIN
    s.ledger_id := head.ledger_id;
    s.position := head.position;
    s.changed_at := head.written_at;
    s.retracted := false;
    s.replaced := false;
    s.intruded := false;
    s.disputed := false;
    RETURN s;
END $$;

-- What the ledger and the other drafts mean for each draft, in arrays side by side with them.
--
--   claim_slots     the first draft with the same claim
--   beliefs         the stored belief of that claim
--   identity_slots  the first draft with the same identity, if its parents are known by now
--   stored_ids      the stored node of that identity
--   echoes          whether another node or draft has its claim or its text. If none has, a step is new and not circular.
--   stirs           whether it may supersede, repeat or conflict with anything. If not, its first state is the whole of its effect.
CREATE OR REPLACE FUNCTION survey(lid integer, drafts nodes[], declarations jsonb, OUT claim_slots integer[], OUT beliefs bigint[],
                                  OUT identity_slots integer[], OUT stored_ids bigint[], OUT echoes boolean[], OUT stirs boolean[])
LANGUAGE plpgsql STABLE AS $$
DECLARE
    is_watched constant boolean := EXISTS (SELECT FROM watchers w WHERE w.ledger_id = lid);
    negations constant boolean := has_negations(lid);
BEGIN
    WITH draft AS MATERIALIZED (
        SELECT d.ordinality::integer AS place, d.claim_key, d.text_key, d.identity_key,
               d.source IS NULL AS is_step, d.source IS NOT NULL AND d.tree ->> 0 = 'and' AS holds_facts,
               CASE WHEN d.is_fact AND (negations OR d.tree ->> 0 = 'not') THEN d.formula END AS deniable,
               CASE WHEN d.is_fact THEN key_of('formula:' || opposite(d.formula)) END AS opposite_key,
               (SELECT o.belief_id FROM nodes o WHERE o.claim_key = d.claim_key AND o.ledger_id = lid LIMIT 1) AS belief_id,
               d.source IS NULL AND EXISTS (SELECT FROM nodes o WHERE o.text_key = d.text_key AND o.ledger_id = lid OFFSET 0) AS text_is_stored,
               d.is_fact AND (declaration_in(declarations, d.tree)).latest_by IS NOT NULL
                   OR is_watched AND d.role = 'evidence' AND has_watchers(drafts[d.ordinality]) AS may_supersede
        FROM unnest(drafts) WITH ORDINALITY d
    ), placed AS (
        SELECT d.place, d.belief_id,
               min(d.place) OVER (PARTITION BY d.claim_key) AS claim_slot,
               min(d.place) OVER (PARTITION BY d.identity_key) AS identity_slot,
               CASE WHEN d.belief_id IS NOT NULL
                    THEN (SELECT o.node_id FROM nodes o WHERE o.identity_key = d.identity_key AND o.ledger_id = lid) END AS stored_id,
               d.belief_id IS NOT NULL OR d.text_is_stored OR min(d.place) OVER (PARTITION BY d.claim_key) < d.place
                   OR min(d.place) OVER (PARTITION BY d.text_key) < d.place AS echoes,
               d.may_supersede OR d.opposite_key IN (SELECT claim_key FROM draft) OR bool_or(d.holds_facts) OVER ()
                   OR d.deniable IS NOT NULL AND EXISTS (SELECT FROM opponents(lid, d.deniable, NULL))
                   OR d.belief_id IS NOT NULL
                      AND (EXISTS (SELECT FROM declared_conflicts c WHERE c.belief_id = d.belief_id AND c.ledger_id = lid OFFSET 0)
                           OR d.is_step AND EXISTS (SELECT FROM retracted_steps(lid, d.claim_key))) AS stirs
        FROM draft d
        ORDER BY d.place)
    SELECT array_agg(p.claim_slot), array_agg(p.belief_id), array_agg(p.identity_slot), array_agg(p.stored_id), array_agg(p.echoes),
           array_agg(p.stirs)
    INTO claim_slots, beliefs, identity_slots, stored_ids, echoes, stirs
    FROM placed p;
END $$;

CREATE OR REPLACE FUNCTION cited_in(drafts nodes[]) RETURNS bigint[]
LANGUAGE plpgsql IMMUTABLE AS $$
BEGIN
    RETURN ARRAY(SELECT unnest(d.parent_ids) FROM unnest(drafts) d);
END $$;

-- Some stored nodes and their states, in order of id.
CREATE OR REPLACE FUNCTION fetch_nodes(lid integer, wanted bigint[], OUT ids bigint[], OUT nodes nodes[], OUT states states[])
LANGUAGE plpgsql STABLE AS $$
BEGIN
    SELECT array_agg(w.id), array_agg(n), array_agg(s) INTO ids, nodes, states
    FROM (SELECT DISTINCT id FROM unnest(wanted) id WHERE id > 0 ORDER BY id) w, node_at(lid, w.id) n, state_at(lid, w.id) s;
END $$;

CREATE OR REPLACE FUNCTION write_out(born nodes[], born_states states[]) RETURNS void
LANGUAGE plpgsql AS $$
BEGIN
    IF cardinality(born) > 0 THEN
        INSERT INTO nodes SELECT * FROM unnest(born);
        INSERT INTO states SELECT * FROM unnest(born_states);
    END IF;
END $$;

-- Removes what was written out of a record that was then refused. No other transaction has seen it, and nothing refers to it.
CREATE OR REPLACE FUNCTION take_back(lid integer, after_id bigint, last_id bigint) RETURNS void
LANGUAGE plpgsql AS $$
BEGIN
    DELETE FROM states s WHERE s.node_id > after_id AND s.node_id <= last_id AND s.ledger_id = lid;
    DELETE FROM nodes n WHERE n.node_id > after_id AND n.node_id <= last_id AND n.ledger_id = lid;
END $$;

-- Makes the nodes after `after_id`, whose records have been accepted, findable. Those that are `stirring` then take effect.
CREATE OR REPLACE FUNCTION admit(head ledgers, after_id bigint, stirring bigint[], passed verdicts[], voucher vouchers) RETURNS ledgers
LANGUAGE plpgsql AS $$
DECLARE
    lid constant integer := head.ledger_id;
BEGIN
    IF head.last_node_id = after_id THEN
        RETURN head;
    END IF;
    INSERT INTO edges
    SELECT lid, unnest(n.parent_ids), n.node_id FROM nodes_between(lid, after_id, head.last_node_id) n;
    INSERT INTO lookups
    SELECT DISTINCT lid, unnest(lookup_keys(n)), n.node_id FROM nodes_between(lid, after_id, head.last_node_id) n;
    IF cardinality(passed) > 0 THEN
        head := redeem(head, passed, voucher);
    END IF;
    IF stirring <> '{}' THEN
        head := settle(head, '{}', stirring);
    END IF;
    RETURN head;
END $$;
