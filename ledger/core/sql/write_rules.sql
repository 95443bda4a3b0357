-- The write rules. Each function returns a refusal, or NULL. They are here in the order of their precedence:
--
--   for the whole record      erased words (R-17), provenance (R-14), missing parents (R-3), loops (R-16)
--   then node by node,        circularity (R-16), shared origins (R-15), keys (R-3), fallen parents (R-17, R-3), periods (R-7)
--   parents first
--
-- A refusal is a value, {failure, reason}, since raising an error would undo its entry in the log.

CREATE OR REPLACE FUNCTION refusal(failure text, problem text, VARIADIC details text[]) RETURNS text[]
LANGUAGE sql STABLE
RETURN ARRAY[failure, format(problem, VARIADIC details)];

CREATE OR REPLACE FUNCTION stored_ids(cited jsonb) RETURNS bigint[]
LANGUAGE sql IMMUTABLE
RETURN string_to_array(btrim(jsonb_path_query_array(cited, 'strict $[*] ? (@.type() == "number").floor()')::text, '[]'), ',')::bigint[];

CREATE OR REPLACE FUNCTION erased_refusal() RETURNS text[]
LANGUAGE sql IMMUTABLE
RETURN ARRAY['R-17', 'the record repeats or cites something that was erased. It was logged without its words.'];

-- Release 0.1.0 barred a step by a key of which today's is the first half.
CREATE OR REPLACE FUNCTION is_barred(lid integer, wanted bytea) RETURNS boolean
LANGUAGE plpgsql STABLE STRICT AS $$
BEGIN
    RETURN EXISTS (SELECT FROM barred_keys b WHERE b.ledger_id = lid AND b.key BETWEEN wanted AND wanted || decode(repeat('ff', 16), 'hex'));
END $$;

-- An erased step bars its claim from all that rests on its newest root or, if it has none, its newest parent.
-- Its key for node 0 says that there is such a bar, so no other claim takes a walk.
CREATE OR REPLACE FUNCTION step_bar(n nodes, under bigint) RETURNS bytea
LANGUAGE sql IMMUTABLE
RETURN key_of('step:' || hex(n.claim_key) || ':' || under::text);

CREATE OR REPLACE FUNCTION repeats_erased(n nodes) RETURNS boolean
LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN is_barred(n.ledger_id, n.identity_key) OR is_barred(n.ledger_id, step_bar(n, 0))
           AND EXISTS (SELECT FROM with_ancestors(n.ledger_id, n.parent_ids) id WHERE is_barred(n.ledger_id, step_bar(n, id)));
END $$;

CREATE OR REPLACE FUNCTION touches_erased(head ledgers, drafts nodes[], cited jsonb[]) RETURNS boolean
LANGUAGE plpgsql STABLE AS $$
BEGIN
    FOR i IN 1..cardinality(drafts) LOOP
        IF is_barred(head.ledger_id, drafts[i].origin_key) THEN
            RETURN true;
        END IF;
        CONTINUE WHEN cited[i] = '[]' AND marks_in(drafts[i]) IS NULL;
        IF EXISTS (SELECT FROM unnest(stored_ids(cited[i]) || marked_nodes(drafts[i], head.last_node_id)) id,
                               node_at(head.ledger_id, id) n
                   WHERE n.erased_seal IS NOT NULL) THEN
            RETURN true;
        END IF;
    END LOOP;
    RETURN false;
END $$;

CREATE OR REPLACE FUNCTION strongest_label(kind text) RETURNS text
LANGUAGE sql IMMUTABLE
RETURN CASE kind WHEN 'system' THEN 'observed' WHEN 'model' THEN 'speculative' ELSE 'stated' END;

CREATE OR REPLACE FUNCTION provenance_refusal(drafts nodes[], names text[], known_sources jsonb) RETURNS text[]
LANGUAGE plpgsql STABLE AS $$
DECLARE
    strength constant text[] := '{speculative,stated,observed}';
    source text;
    label text;
    kind text;
BEGIN
    FOR i IN 1..cardinality(drafts) LOOP
        source := drafts[i].source;
        label := drafts[i].label;
        IF source IS NULL THEN
            CONTINUE WHEN label IN ('inferred', 'speculative');
            RETURN refusal('R-14', 'step %s is labelled %s, which only an input can be. Leave its label out.', names[i], label);
        END IF;
        kind := known_sources -> source ->> 'kind';
        IF kind IS NULL THEN
            RETURN refusal('R-14', 'input %s is from %L, which is not a registered source. An administrator can '
                                   'register it with `ledger source add`.', names[i], source);
        ELSIF known_sources -> source -> 'granted' <> 'true' THEN
            RETURN refusal('R-14', 'input %s is from %L, which is not granted to %s. An administrator can grant it '
                                   'with `ledger source grant`.', names[i], source, actor());
        END IF;
        CONTINUE WHEN label IS NULL;
        IF label = 'inferred' THEN
            RETURN refusal('R-14', 'input %s is labelled inferred. Submit it as a step, with its parents.', names[i]);
        ELSIF array_position(strength, label) > array_position(strength, strongest_label(kind)) THEN
            RETURN refusal('R-14', 'input %s is labelled %s, but %L is a %s source, whose strongest label is %s.',
                           names[i], label, source, kind, strongest_label(kind));
        END IF;
    END LOOP;
    RETURN NULL;
END $$;

CREATE OR REPLACE FUNCTION missing_parent_refusal(last_id bigint, drafts nodes[], names text[], cited jsonb[], places jsonb)
RETURNS text[]
LANGUAGE plpgsql STABLE AS $$
DECLARE
    parent jsonb;
BEGIN
    FOR i IN 1..cardinality(drafts) LOOP
        IF cited[i] = '[]' THEN
            CONTINUE WHEN drafts[i].source IS NOT NULL;
            RETURN refusal('R-3', 'step %s has no parents. Cite what it follows from, or submit it as an input.', names[i]);
        END IF;
        FOR j IN 0..jsonb_array_length(cited[i]) - 1 LOOP
            parent := cited[i] -> j;
            IF jsonb_typeof(parent) = 'string' AND NOT places ? (parent #>> '{}') THEN
                RETURN refusal('R-3', '%s cites %s, which names no node of this record. A stored node is cited by its id, '
                                      'as an integer.', names[i], left(parent::text, @NAME_BYTES@));
            ELSIF jsonb_typeof(parent) = 'number' AND parent NOT BETWEEN '1' AND to_jsonb(last_id) THEN
                RETURN refusal('R-3', '%s cites node %s, which does not exist in this ledger.', names[i], parent::text);
            END IF;
        END LOOP;
    END LOOP;
    RETURN NULL;
END $$;

-- The record's nodes, by index, in the order listed except that parents come first. Depth first, with its own stack.
CREATE OR REPLACE FUNCTION parents_first(names text[], cited jsonb[], places jsonb, OUT sequence integer[], OUT refused text[])
LANGUAGE plpgsql STABLE AS $$
DECLARE
    next_parent integer[] := array_fill(NULL::integer, ARRAY[cardinality(names)]);  -- NULL: not reached. -1: done.
    stack integer[];
    top integer;
    here integer;
    parent integer;
BEGIN
    sequence := '{}';
    FOR start IN 1..cardinality(names) LOOP
        CONTINUE WHEN next_parent[start] IS NOT NULL;
        top := 1;
        stack[top] := start;
        next_parent[start] := 0;
        WHILE top > 0 LOOP
            here := stack[top];
            IF next_parent[here] = jsonb_array_length(cited[here]) THEN
                next_parent[here] := -1;
                sequence := sequence || here;
                top := top - 1;
                CONTINUE;
            END IF;
            parent := CASE jsonb_typeof(cited[here] -> next_parent[here])
                          WHEN 'string' THEN (places ->> (cited[here] ->> next_parent[here]))::integer END;
            next_parent[here] := next_parent[here] + 1;
            IF next_parent[parent] >= 0 THEN
                refused := refusal('R-16', '%s cites %s, and so rests on itself. Break the loop with evidence.', names[here], names[parent]);
                RETURN;
            ELSIF parent IS NOT NULL AND next_parent[parent] IS NULL THEN
                top := top + 1;
                stack[top] := parent;
                next_parent[parent] := 0;
            END IF;
        END LOOP;
    END LOOP;
END $$;

-- An ancestor that says what the step says. Most claims are new and need no walk. For the others it goes no further
-- back, by id or by depth, than the first node that could be one.
CREATE OR REPLACE FUNCTION repeated_ancestor(n nodes) RETURNS bigint
LANGUAGE plpgsql STABLE AS $$
DECLARE
    lid constant integer := n.ledger_id;
    first_id bigint;
    least_depth integer;
BEGIN
    SELECT min(twin.node_id), min(twin.depth) INTO first_id, least_depth
    FROM (SELECT o.node_id, o.depth FROM claiming(lid, n.claim_key) o UNION ALL SELECT o.node_id, o.depth FROM worded(lid, n.text_key) o) twin
    WHERE twin.node_id < n.node_id;
    IF first_id IS NULL THEN
        RETURN NULL;
    END IF;
    RETURN (WITH RECURSIVE walk (id) AS (
                SELECT unnest(n.parent_ids)
                UNION
                SELECT unnest(a.parent_ids) FROM walk, node_at(lid, walk.id) a WHERE a.node_id > first_id AND a.depth > least_depth)
            SELECT a.node_id FROM walk, node_at(lid, walk.id) a
            WHERE a.claim_key = n.claim_key OR same_key(a.text_key, substr(n.text_key, 1, 8)) AND (a.tree IS NULL OR n.tree IS NULL)
            LIMIT 1);
END $$;

-- How a refusal names a node: as the record does, if it does.
CREATE OR REPLACE FUNCTION called(id bigint, ids bigint[], names text[]) RETURNS text
LANGUAGE sql IMMUTABLE
RETURN coalesce(names[array_position(ids, id)], 'node ' || id::text);

-- The rules that look beyond a step's parents, and so read the tables. `cited` lists the parents as the record does, so a
-- repeat is still there.
CREATE OR REPLACE FUNCTION ancestry_refusal(n nodes, step text, cited bigint[], ids bigint[], names text[]) RETURNS text[]
LANGUAGE plpgsql STABLE AS $$
DECLARE
    lid constant integer := n.ledger_id;
    twin constant bigint := repeated_ancestor(n);
    sharing bigint[];
BEGIN
    IF twin IS NOT NULL THEN
        RETURN refusal('R-16', 'step %s concludes %s, but rests on %3$s, which says the same. Cite %3$s, or the evidence under it, instead.',
                       step, left(n.claim, 200), called(twin, ids, names));
    END IF;

    IF n.transform_type = 'aggregation' THEN
        -- A guess is no root, but it has an origin, and must not be counted twice either. It is always a condition.
        SELECT array_agg(p.node_id ORDER BY p.node_id) INTO sharing
        FROM unnest(cited) id, node_at(lid, id) p, state_at(lid, id) s,
             unnest(origins_of(lid, roots_of(p, s) || conditions_of(s))) shared_origin
        GROUP BY shared_origin HAVING count(*) > 1
        LIMIT 1;
        IF FOUND THEN
            RETURN refusal('R-15', 'step %s aggregates %s and %s, which come from the same origin. Cite only one of them.',
                           step, called(sharing[1], ids, names), called(sharing[2], ids, names));
        END IF;
    END IF;
    RETURN NULL;
END $$;

CREATE OR REPLACE FUNCTION key_refusal(n nodes, step text) RETURNS text[]
LANGUAGE plpgsql STABLE AS $$
BEGIN
    IF n.tree IS NOT NULL OR EXISTS (SELECT FROM unnest(n.parent_ids) id, node_at(n.ledger_id, id) p WHERE p.thread IS NULL) THEN
        RETURN refusal('R-3', 'step %s has a key, so it must be in prose and cite only passages.', step);
    END IF;
    RETURN NULL;
END $$;

-- The rules that its parents' own rows decide. `n` has the period that they leave it, and `by_id` are those cited by id.
-- Unless it is known that the step `needs_all` of them, any of their events may turn out to be its support's newest.
CREATE OR REPLACE FUNCTION parent_refusal(n nodes, step text, by_id bigint[], needs_all boolean, moment timestamptz,
                                          ids bigint[], names text[]) RETURNS text[]
LANGUAGE plpgsql STABLE AS $$
DECLARE
    parents nodes[];
    states states[];
    p nodes;
    s states;
    fallen integer;
    untimely integer;
    event timestamptz;
BEGIN
    SELECT coalesce(array_agg(x), '{}'), array_agg(xs) INTO parents, states
    FROM unnest(n.parent_ids) id, node_at(n.ledger_id, id) x, state_at(n.ledger_id, id) xs;
    FOR i IN 1..cardinality(parents) LOOP
        p := parents[i];
        s := states[i];
        IF (has_fallen(s.standing) OR expires_at(p, s) <= moment AND NOT (p.has_period AND n.observed_at IS NOT NULL))
           AND p.node_id = ANY (by_id) THEN
            IF fallen IS NULL OR array_position(by_id, p.node_id) < array_position(by_id, parents[fallen].node_id) THEN
                fallen := i;
            END IF;
        ELSIF num_nonnulls(s.events_from, s.events_until) > 0 AND untimely IS NULL AND (needs_all OR p.has_period) THEN
            SELECT max(e.time), CASE WHEN is_outside(max(e.time), s) AND (needs_all OR bool_and(is_outside(e.time, s))) THEN i END
            INTO event, untimely
            FROM (SELECT event_time(parents[j], states[j]) FROM generate_subscripts(parents, 1) j) e (time) WHERE e.time IS NOT NULL;
        END IF;
    END LOOP;

    IF fallen IS NOT NULL THEN
        RETURN refusal(CASE states[fallen].standing WHEN 'verification_failed' THEN 'R-3' ELSE 'R-17' END,
                       'step %s cites node %s, but %s. Cite evidence that still stands.',
                       step, parents[fallen].node_id::text, status_reason(parents[fallen], states[fallen], moment));
    ELSIF untimely IS NOT NULL THEN
        RETURN refusal('R-7', 'step %s applies %s, %sin force %s, to an event at %s. Cite the document of that time.',
                       step, called(parents[untimely].node_id, ids, names),
                       CASE WHEN NOT parents[untimely].has_period THEN 'which rests on a document ' END,
                       show_period(states[untimely].events_from, states[untimely].events_until), show_time(event));
    ELSIF n.valid_until <= n.valid_from THEN
        RETURN refusal('R-7', 'step %s is never valid: one thing that it needs ends at %s, and another begins only at %s.',
                       step, show_time(n.valid_until), show_time(n.valid_from));
    END IF;
    RETURN NULL;
END $$;

CREATE OR REPLACE FUNCTION resolved(cited bigint[], ids bigint[]) RETURNS bigint[]
LANGUAGE plpgsql IMMUTABLE AS $$
BEGIN
    FOR i IN 1..cardinality(cited) LOOP
        CONTINUE WHEN cited[i] > 0;
        cited[i] := ids[-cited[i]];
    END LOOP;
    RETURN cited;
END $$;

-- Of a record whose nodes have just been stored, or were before. Only a step whose words are not new, or an aggregation,
-- can break a rule of ancestry.
CREATE OR REPLACE FUNCTION first_refusal(head ledgers, drafts nodes[], names text[], ids bigint[], suspects integer[],
                                         echoes boolean[], erasures boolean) RETURNS text[]
LANGUAGE plpgsql STABLE AS $$
DECLARE
    refused text[];
    draft nodes;
    n nodes;
    i integer;
BEGIN
    FOREACH i IN ARRAY suspects LOOP
        draft := drafts[i];
        SELECT * INTO n FROM node_at(head.ledger_id, ids[i]);
        refused := coalesce(
            CASE WHEN erasures AND repeats_erased(n) THEN erased_refusal() END,
            CASE WHEN echoes[i] OR n.transform_type = 'aggregation'
                 THEN ancestry_refusal(n, names[i], resolved(draft.parent_ids, ids), ids, names) END,
            CASE WHEN n.memory_key IS NOT NULL THEN key_refusal(n, names[i]) END,
            parent_refusal(n, names[i], draft.parent_ids, n.tree IS NULL OR draft.verifier IS NOT NULL AND n.is_fact,
                           head.written_at, ids, names));
        EXIT WHEN refused IS NOT NULL;
    END LOOP;
    RETURN refused;
END $$;
