-- The write rules. Each function returns a refusal, or NULL. They are here in the order of their precedence:
--
--   for the whole record      erased words (R-17), provenance (R-14), missing parents (R-3), loops (R-16)
--   then node by node,        circularity (R-16), shared origins (R-15), fallen parents (R-17, R-3), periods (R-7)
--   parents first
--
-- A refusal is a value, {failure, reason}, since raising an error would undo its entry in the log.

CREATE OR REPLACE FUNCTION refusal(failure text, problem text, VARIADIC details text[]) RETURNS text[]
LANGUAGE sql STABLE
RETURN ARRAY[failure, format(problem, VARIADIC details)];

CREATE OR REPLACE FUNCTION stored_ids(cited jsonb) RETURNS bigint[]
LANGUAGE sql IMMUTABLE
RETURN string_to_array(btrim(jsonb_path_query_array(cited, 'strict $[*] ? (@.type() == "number").floor()')::text, '[]'), ',')::bigint[];

-- The numbers in [ledger:14] marks, whether or not they name nodes. NULL if there is no mark. Marks come back through
-- models and Markdown, so escapes, spacing and lists such as [ledger:14, 15] are all taken.
CREATE OR REPLACE FUNCTION marks_in(words text) RETURNS numeric[]
LANGUAGE plpgsql IMMUTABLE AS $$
DECLARE
    mark constant text := '\[[ *_`]*ledger[ \\]*:([^][]{0,255})\]';
BEGIN
    IF words !~* 'ledger' OR fold_space(words) !~* mark THEN
        RETURN NULL;
    END IF;
    RETURN ARRAY(SELECT DISTINCT number[1]::numeric
                 FROM regexp_matches(fold_space(words), mark, 'gi') inside, regexp_matches(inside[1], '[0-9]+', 'g') number
                 ORDER BY 1);
END $$;

CREATE OR REPLACE FUNCTION marks_in(n nodes) RETURNS numeric[]
LANGUAGE sql STABLE
RETURN CASE WHEN n.source IS NOT NULL THEN marks_in(concat_ws(' ', n.claim, n.formula, n.gloss, n.excerpt)) END;

CREATE OR REPLACE FUNCTION marked_nodes(n nodes, last_id bigint) RETURNS bigint[]
LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN ARRAY(SELECT mark::bigint FROM unnest(marks_in(n)) mark WHERE mark BETWEEN 1 AND last_id);
END $$;

CREATE OR REPLACE FUNCTION erased_refusal() RETURNS text[]
LANGUAGE sql IMMUTABLE
RETURN ARRAY['R-17', 'the record repeats or cites something that was erased. It was logged without its words.'];

CREATE OR REPLACE FUNCTION touches_erased(head ledgers, drafts nodes[], cited jsonb[]) RETURNS boolean
LANGUAGE plpgsql STABLE AS $$
BEGIN
    FOR i IN 1..cardinality(drafts) LOOP
        IF EXISTS (SELECT FROM barred_keys b WHERE b.key = drafts[i].origin_key AND b.ledger_id = head.ledger_id) THEN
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

CREATE OR REPLACE FUNCTION provenance_refusal(drafts nodes[], names text[]) RETURNS text[]
LANGUAGE plpgsql STABLE AS $$
DECLARE
    strength constant text[] := '{speculative,stated,observed}';
    n nodes;
    registered sources;
BEGIN
    FOR i IN 1..cardinality(drafts) LOOP
        n := drafts[i];
        IF n.source IS NULL THEN
            CONTINUE WHEN n.label IN ('inferred', 'speculative');
            RETURN refusal('R-14', 'step %s is labelled %s, which only an input can be. Leave its label out.', names[i], n.label);
        END IF;
        IF n.source IS DISTINCT FROM registered.name THEN
            SELECT * INTO registered FROM sources s WHERE s.name = n.source AND s.ledger_id = n.ledger_id;
            IF NOT FOUND THEN
                RETURN refusal('R-14', 'input %s is from %L, which is not a registered source. An administrator can '
                                       'register it with `ledger source add`.', names[i], n.source);
            ELSIF NOT may_write_from(n.ledger_id, n.source) THEN
                RETURN refusal('R-14', 'input %s is from %L, which is not granted to %s. An administrator can grant it '
                                       'with `ledger source grant`.', names[i], n.source, actor());
            END IF;
        END IF;
        IF n.label = 'inferred' THEN
            RETURN refusal('R-14', 'input %s is labelled inferred. Submit it as a step, with its parents.', names[i]);
        ELSIF array_position(strength, n.label) > array_position(strength, strongest_label(registered.kind)) THEN
            RETURN refusal('R-14', 'input %s is labelled %s, but %L is a %s source, whose strongest label is %s.',
                           names[i], n.label, n.source, registered.kind, strongest_label(registered.kind));
        END IF;
    END LOOP;
    RETURN NULL;
END $$;

CREATE OR REPLACE FUNCTION missing_parent_refusal(head ledgers, drafts nodes[], names text[], cited jsonb[], places jsonb)
RETURNS text[]
LANGUAGE plpgsql STABLE AS $$
DECLARE
    parent jsonb;
BEGIN
    FOR i IN 1..cardinality(drafts) LOOP
        IF drafts[i].source IS NULL AND cited[i] = '[]' THEN
            RETURN refusal('R-3', 'step %s has no parents. Cite what it follows from, or submit it as an input.', names[i]);
        END IF;
        FOR j IN 0..jsonb_array_length(cited[i]) - 1 LOOP
            parent := cited[i] -> j;
            IF jsonb_typeof(parent) = 'string' AND NOT places ? (parent #>> '{}') THEN
                RETURN refusal('R-3', '%s cites %s, which names no node of this record. A stored node is cited by its id, '
                                      'as an integer.', names[i], left(parent::text, @NAME_BYTES@));
            ELSIF jsonb_typeof(parent) = 'number' AND parent NOT BETWEEN '1' AND to_jsonb(head.last_node_id) THEN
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
            parent := CASE jsonb_typeof(cited[here] -> next_parent[here]) WHEN 'string' THEN places -> (cited[here] ->> next_parent[here]) END;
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
    FROM (SELECT o.node_id, o.depth FROM nodes o WHERE o.claim_key = n.claim_key AND o.ledger_id = lid
          UNION ALL
          SELECT o.node_id, o.depth FROM nodes o WHERE o.text_key = n.text_key AND o.ledger_id = lid) twin;
    IF first_id IS NULL THEN
        RETURN NULL;
    END IF;
    RETURN (WITH RECURSIVE walk (id) AS (
                SELECT unnest(n.parent_ids)
                UNION
                SELECT unnest(a.parent_ids) FROM walk, node_at(lid, walk.id) a WHERE a.node_id > first_id AND a.depth > least_depth)
            SELECT a.node_id FROM walk, node_at(lid, walk.id) a
            WHERE a.claim_key = n.claim_key OR a.text_key = n.text_key AND (a.tree IS NULL OR n.tree IS NULL)
            LIMIT 1);
END $$;

-- How a refusal names a node: as the record does, if it does.
CREATE OR REPLACE FUNCTION called(id bigint, ids bigint[], names text[]) RETURNS text
LANGUAGE sql IMMUTABLE
RETURN coalesce(names[array_position(ids, id)], 'node ' || id::text);

-- `n` has its parents, and the period that they leave it. `parents` lists them as cited, so a repeat is still there.
CREATE OR REPLACE FUNCTION step_refusal(n nodes, step text, parents bigint[], by_id bigint[], moment timestamptz,
                                        ids bigint[], names text[]) RETURNS text[]
LANGUAGE plpgsql STABLE AS $$
DECLARE
    lid constant integer := n.ledger_id;
    twin constant bigint := repeated_ancestor(n);
    sharing bigint[];
    parent record;
BEGIN
    IF twin IS NOT NULL THEN
        RETURN refusal('R-16', 'step %s concludes %s, but rests on %3$s, which says the same. Cite %3$s, or the evidence under it, instead.',
                       step, left(n.claim, 200), called(twin, ids, names));
    END IF;

    IF n.transform_type = 'aggregation' THEN
        -- A guess is no root, but it has an origin, and must not be counted twice either. It is always a condition.
        SELECT array_agg(p.node_id ORDER BY p.node_id) INTO sharing
        FROM unnest(parents) id, node_at(lid, id) p, state_at(lid, id) s,
             unnest(origins_of(lid, roots_of(lid, id, p.root_ids) || conditions_of(s))) shared_origin
        GROUP BY shared_origin HAVING count(*) > 1
        LIMIT 1;
        IF FOUND THEN
            RETURN refusal('R-15', 'step %s aggregates %s and %s, which come from the same origin. Cite only one of them.',
                           step, called(sharing[1], ids, names), called(sharing[2], ids, names));
        END IF;
    END IF;

    SELECT p.node_id, s.standing, status_reason(p, s, moment) AS why INTO parent
    FROM unnest(by_id) id, node_at(lid, id) p, state_at(lid, id) s
    WHERE has_fallen(s.standing) OR p.valid_until <= moment AND NOT (p.has_period AND n.observed_at IS NOT NULL)
    LIMIT 1;
    IF FOUND THEN
        RETURN refusal(CASE parent.standing WHEN 'verification_failed' THEN 'R-3' ELSE 'R-17' END,
                       'step %s cites node %s, but %s. Cite evidence that still stands.', step, parent.node_id::text, parent.why);
    END IF;

    SELECT p.node_id, p.valid_from, p.valid_until INTO parent
    FROM unnest(n.parent_ids) id, node_at(lid, id) p
    WHERE n.observed_at IS NOT NULL AND p.has_period AND (n.observed_at < p.valid_from OR n.observed_at >= p.valid_until)
    LIMIT 1;
    IF FOUND THEN
        RETURN refusal('R-7', 'step %s applies %s, in force %s, to an event at %s. Cite the document of that time.',
                       step, called(parent.node_id, ids, names), show_period(parent.valid_from, parent.valid_until),
                       show_time(n.observed_at));
    ELSIF n.valid_until <= n.valid_from THEN
        RETURN refusal('R-7', 'step %s is never valid: one thing that it needs ends at %s, and another begins only at %s.',
                       step, show_time(n.valid_until), show_time(n.valid_from));
    END IF;
    RETURN NULL;
END $$;
