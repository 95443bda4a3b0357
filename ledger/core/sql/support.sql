-- What a step really stands on.
--
-- A node's row has the roots, the event time and the period of all that it cites. For most steps that is the truth. Where
-- it is not, the step's verdict has a warrant, which names the support of each part of its claim and of each fact that
-- its proof passes through. The step is then `indirect`, as is all that rests on it, and its state has the true values.

CREATE OR REPLACE FUNCTION grader_rank(grader text) RETURNS integer
LANGUAGE sql IMMUTABLE
RETURN array_position('{exact,human,model}'::text[], grader);

CREATE OR REPLACE FUNCTION is_revoked(lid integer, verifier text, its_version text) RETURNS boolean
LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN EXISTS (SELECT FROM verifiers r WHERE (r.name, r.ledger_id, r.version) = (verifier, lid, its_version) AND r.revoked);
END $$;

-- The highest grader decides, by its latest verdict that is not void.
CREATE OR REPLACE FUNCTION deciding_verdict(lid integer, id bigint)
RETURNS TABLE (verdict_id bigint, grader text, passed boolean, score numeric, trusted boolean, failure text, reason text,
               warrant jsonb)
LANGUAGE sql STABLE
BEGIN ATOMIC
    SELECT v.verdict_id, v.grader, v.passed, v.score, v.grader <> 'model' OR coalesce(r.trusted, false), v.failure, v.reason,
           v.warrant
    FROM all_verdicts v
    LEFT JOIN verifiers r ON (r.name, r.ledger_id, r.version) = (v.verifier, lid, v.version)
    WHERE v.node_id = id AND v.ledger_id = lid AND r.revoked IS NOT TRUE
    ORDER BY grader_rank(v.grader), v.verdict_id DESC
    LIMIT 1;
END;

CREATE OR REPLACE FUNCTION warrant_of(n nodes) RETURNS jsonb
LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN (SELECT v.warrant FROM deciding_verdict(n.ledger_id, n.node_id) v);
END $$;

CREATE OR REPLACE FUNCTION support_of(n nodes, s states) RETURNS bigint[]
LANGUAGE plpgsql STABLE AS $$
DECLARE
    warrant constant jsonb := CASE WHEN s.indirect THEN warrant_of(n) END;
BEGIN
    IF warrant ? 'parts' THEN
        RETURN ARRAY(SELECT DISTINCT id::bigint FROM jsonb_path_query(warrant, '$.*.premises[*] ? (@ > 0)') id);
    END IF;
    RETURN n.parent_ids;
END $$;

-- The inputs that a node's support leads down to.
CREATE OR REPLACE FUNCTION inputs_under(lid integer, id bigint) RETURNS bigint[]
LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN ARRAY(
        WITH RECURSIVE walk (node_id) AS (
            SELECT id
            UNION
            SELECT unnest(support_of(n, s)) FROM walk, node_at(lid, walk.node_id) n, state_at(lid, walk.node_id) s)
        SELECT n.node_id FROM walk, node_at(lid, walk.node_id) n WHERE n.source IS NOT NULL ORDER BY 1);
END $$;

CREATE OR REPLACE FUNCTION inline_roots(n nodes, s states) RETURNS bigint[]
LANGUAGE sql IMMUTABLE
RETURN CASE WHEN s.indirect THEN s.root_ids ELSE n.root_ids END;

CREATE OR REPLACE FUNCTION event_time(n nodes, s states) RETURNS timestamptz
LANGUAGE sql IMMUTABLE
RETURN CASE WHEN s.indirect THEN s.observed_at ELSE n.observed_at END;

-- A needless parent may make a step start later or expire sooner. It cannot take the step out of a conflict.
CREATE OR REPLACE FUNCTION holds_from(n nodes, s states) RETURNS timestamptz
LANGUAGE sql IMMUTABLE
RETURN CASE WHEN s.indirect THEN s.valid_from ELSE n.valid_from END;

CREATE OR REPLACE FUNCTION holds_until(n nodes, s states) RETURNS timestamptz
LANGUAGE sql IMMUTABLE
RETURN CASE WHEN s.indirect THEN s.valid_until ELSE n.valid_until END;

CREATE OR REPLACE FUNCTION expires_at(n nodes, s states) RETURNS timestamptz
LANGUAGE sql IMMUTABLE
RETURN least(n.valid_until, s.valid_until);

CREATE OR REPLACE FUNCTION begins_at(n nodes, s states) RETURNS timestamptz
LANGUAGE sql IMMUTABLE
RETURN greatest(n.starts_at, s.starts_at);

-- Where the roots of some nodes are to be found. Each node reached has its `roots` at hand, or else takes its `support`'s.
CREATE OR REPLACE FUNCTION root_graph(lid integer, ids bigint[], as_of timestamptz)
RETURNS TABLE (node_id bigint, roots bigint[], support bigint[])
LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN QUERY
    WITH RECURSIVE walk (id) AS (
        SELECT unnest(ids)
        UNION
        SELECT unnest(CASE WHEN s.indirect THEN support_of(n, s) ELSE n.parent_ids END)
        FROM walk, node_at(lid, walk.id) n, state_as_of(lid, walk.id, as_of) s WHERE inline_roots(n, s) IS NULL)
    SELECT walk.id, inline_roots(n, s), CASE WHEN inline_roots(n, s) IS NULL THEN support_of(n, s) END
    FROM walk, node_at(lid, walk.id) n, state_as_of(lid, walk.id, as_of) s;
END $$;

CREATE OR REPLACE FUNCTION walk_roots(lid integer, id bigint, as_of timestamptz DEFAULT NULL) RETURNS bigint[]
LANGUAGE plpgsql STABLE SECURITY DEFINER SET search_path = ledger_private, pg_temp AS $$
BEGIN
    RETURN ARRAY(SELECT DISTINCT unnest(g.roots) FROM root_graph(lid, ARRAY[id], as_of) g ORDER BY 1);
END $$;

CREATE OR REPLACE FUNCTION roots_of(n nodes, s states) RETURNS bigint[]
LANGUAGE sql STABLE
RETURN coalesce(inline_roots(n, s), walk_roots(n.ledger_id, n.node_id));

-- A passage counts as one witness with those that it copies.
CREATE OR REPLACE FUNCTION origins_of(lid integer, ids bigint[]) RETURNS bytea[]
LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN ARRAY(SELECT DISTINCT unnest(n.copied_origins || n.origin_key) FROM unnest(ids) id, node_at(lid, id) n WHERE n.role = 'evidence');
END $$;

-- What may count towards a confirmation or an at_least. A summary has roots, but confirms nothing.
CREATE OR REPLACE FUNCTION confirming_origins(n nodes, s states) RETURNS bytea[]
LANGUAGE sql STABLE
RETURN CASE WHEN n.source IS NULL THEN origins_of(n.ledger_id, roots_of(n, s))
            WHEN is_root(n.role, n.label) THEN n.copied_origins || n.origin_key
            ELSE '{}' END;

CREATE OR REPLACE FUNCTION is_outside(event timestamptz, s states) RETURNS boolean
LANGUAGE sql IMMUTABLE
RETURN coalesce(event < s.events_from OR event >= s.events_until, false);

-- A footing is what some premises give together, held in the fields of a state. A premise is a node's id or, negated,
-- the place of an earlier footing. A document's period is kept apart, since it is not yet known if there is an event.
CREATE OR REPLACE FUNCTION footing(lid integer, premises jsonb, earlier states[]) RETURNS states
LANGUAGE plpgsql STABLE AS $$
DECLARE
    whole states;
    one record;
BEGIN
    whole.root_ids := '{}';
    FOR one IN
        SELECT inline_roots(n, s) AS root_ids, event_time(n, s) AS observed_at, s.events_from, s.events_until,
               CASE WHEN NOT n.has_period THEN holds_from(n, s) END AS valid_from,
               CASE WHEN NOT n.has_period THEN holds_until(n, s) END AS valid_until
        FROM jsonb_array_elements(premises) id, node_at(lid, id::bigint) n, state_at(lid, id::bigint) s
        UNION ALL
        SELECT (f).root_ids, (f).observed_at, (f).events_from, (f).events_until, (f).valid_from, (f).valid_until
        FROM (SELECT earlier[-id::integer] FROM jsonb_array_elements(premises) id WHERE id < '0') lemma (f)
    LOOP
        whole.root_ids := merge_inline(whole.root_ids, one.root_ids);
        whole.observed_at := greatest(whole.observed_at, one.observed_at);
        whole.valid_from := greatest(whole.valid_from, one.valid_from);
        whole.valid_until := least(whole.valid_until, one.valid_until);
        whole.events_from := greatest(whole.events_from, one.events_from);
        whole.events_until := least(whole.events_until, one.events_until);
    END LOOP;
    RETURN whole;
END $$;

CREATE OR REPLACE FUNCTION lemma_footings(lid integer, warrant jsonb) RETURNS states[]
LANGUAGE plpgsql STABLE AS $$
DECLARE
    footings states[] := '{}';
BEGIN
    FOR i IN 1..coalesce(jsonb_array_length(warrant -> 'lemmas'), 0) LOOP
        footings[i] := footing(lid, warrant -> 'lemmas' -> i - 1 -> 'premises', footings);
    END LOOP;
    RETURN footings;
END $$;

-- With no event to apply to, a document is an ordinary premise.
CREATE OR REPLACE FUNCTION bounded(f states, dated boolean) RETURNS states
LANGUAGE plpgsql IMMUTABLE AS $$
BEGIN
    IF f.observed_at IS NULL OR NOT dated THEN
        f.valid_from := greatest(f.valid_from, f.events_from);
        f.valid_until := least(f.valid_until, f.events_until);
    END IF;
    RETURN f;
END $$;

-- Gives an indirect node its support's values. Each part is judged as a step of its own, and the weakest decides.
-- It is `untimely` if one of them, or a lemma, applies a document to an event of another period.
CREATE OR REPLACE FUNCTION on_support(n nodes, INOUT s states, warrant jsonb, OUT untimely boolean)
LANGUAGE plpgsql STABLE AS $$
DECLARE
    lemmas constant states[] := lemma_footings(n.ledger_id, warrant);
    parts constant jsonb := coalesce(warrant -> 'parts', CASE
        WHEN n.tree ->> 0 = 'and' THEN (SELECT jsonb_agg(jsonb_build_object('premises', ARRAY[id])) FROM unnest(n.parent_ids) id)
        ELSE jsonb_build_array(jsonb_build_object('premises', n.parent_ids)) END);
    f states;
BEGIN
    untimely := EXISTS (SELECT FROM generate_subscripts(lemmas, 1) i WHERE is_outside(lemmas[i].observed_at, lemmas[i]));
    s.root_ids := '{}';
    s.events_from := NULL;
    s.events_until := NULL;
    FOR i IN 0..jsonb_array_length(parts) - 1 LOOP
        f := bounded(footing(n.ledger_id, parts -> i -> 'premises', lemmas), NOT parts -> i ? 'undated');
        untimely := untimely OR is_outside(f.observed_at, f);
        s.root_ids := merge_inline(s.root_ids, f.root_ids);
        s.observed_at := greatest(s.observed_at, f.observed_at);
        s.valid_from := greatest(s.valid_from, f.valid_from);
        s.valid_until := least(s.valid_until, f.valid_until);
        s.events_from := greatest(s.events_from, f.events_from);
        s.events_until := least(s.events_until, f.events_until);
    END LOOP;
    IF n.source IS NOT NULL THEN  -- A summary keeps its own period.
        s.valid_from := n.valid_from;
        s.valid_until := least(s.valid_until, n.valid_until);
    END IF;
END $$;

-- A fact that holds a time inside the period that binds it is about that time, so the period binds nothing further.
CREATE OR REPLACE FUNCTION is_dated(fact jsonb, s states) RETURNS boolean
LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN EXISTS (SELECT FROM jsonb_array_elements(args_of(fact)) arg
                   WHERE CASE WHEN arg ->> 0 = 'time' THEN NOT is_outside((arg ->> 1)::timestamptz, s) END);
END $$;

-- The facts that a step holds, besides its claim, by any of its verdicts. An exact proof names those that it concludes.
CREATE OR REPLACE FUNCTION facts_by_verdicts(n nodes) RETURNS SETOF text
LANGUAGE sql STABLE
BEGIN ATOMIC
    SELECT show_tree(fact)
    FROM verdicts v,
         LATERAL (SELECT jsonb_path_query(v.warrant, '$.lemmas[*].fact')
                  UNION ALL SELECT facts_in FROM facts_in(n) WHERE v.grader <> 'exact' AND NOT n.is_fact) held (fact)
    WHERE v.node_id = n.node_id AND v.ledger_id = n.ledger_id;
END;

CREATE OR REPLACE FUNCTION verdict_keys(n nodes) RETURNS SETOF bigint
LANGUAGE sql STABLE
BEGIN ATOMIC
    SELECT DISTINCT unnest(inner_key(fact) || negation_keys(fact)) FROM facts_by_verdicts(n) fact;
END;
