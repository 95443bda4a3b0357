-- The rule engine's half in PostgreSQL: joins over the stored facts, and the conditions between them.
-- It only finds candidates. Nothing here writes a node, and nothing that it finds is believed until it has been checked.

-- The value of a term, exactly: a kind and a fraction. Times and durations are in seconds. Text has only its kind, and
-- what has no value, such as a time times a time, has not even that.
CREATE OR REPLACE FUNCTION evaluate(term jsonb, bindings jsonb, OUT kind text, OUT over numeric, OUT under numeric)
LANGUAGE plpgsql STABLE AS $$
DECLARE
    tag constant text := term ->> 0;
    a record;
    b record;
BEGIN
    IF tag IN ('text', 'number', 'duration', 'time') THEN
        kind := tag;
        over := CASE tag WHEN 'text' THEN NULL WHEN 'time' THEN extract(epoch FROM (term ->> 1)::timestamptz) ELSE (term ->> 1)::numeric END;
        under := 1;
        RETURN;
    ELSIF tag = 'var' THEN
        a := evaluate(bindings -> (term ->> 1), '{}');
        kind := a.kind;
        over := a.over;
        under := a.under;
        RETURN;
    ELSIF tag IS NULL THEN
        RETURN;
    END IF;

    a := evaluate(term -> 1, bindings);
    b := evaluate(term -> 2, bindings);
    kind := CASE
        WHEN tag = '/' AND b.over = 0 THEN NULL
        WHEN (a.kind, b.kind) = ('number', 'number') OR (a.kind, tag, b.kind) = ('duration', '/', 'duration') THEN 'number'
        WHEN a.kind || tag || b.kind IN ('time+duration', 'time-duration', 'duration+time') THEN 'time'
        WHEN a.kind || tag || b.kind IN ('time-time', 'duration+duration', 'duration-duration', 'duration*number',
                                         'number*duration', 'duration/number') THEN 'duration' END;
    over := CASE tag WHEN '+' THEN a.over * b.under + b.over * a.under
                     WHEN '-' THEN a.over * b.under - b.over * a.under
                     WHEN '*' THEN a.over * b.over
                     ELSE a.over * b.under * sign(b.over) END;
    under := a.under * CASE tag WHEN '/' THEN abs(b.over) ELSE b.under END;
    -- Far below where numeric would round or overflow, and within what the checkers calculate.
    IF length(over::text) + length(under::text) > 5 * @NUMBER_DIGITS@ THEN
        SELECT NULL, NULL, NULL INTO kind, over, under;
    END IF;
END $$;

-- A term as a value. A quotient that no decimal writes stays a quotient, which later conditions can still use.
CREATE OR REPLACE FUNCTION value_of(term jsonb, bindings jsonb) RETURNS jsonb
LANGUAGE plpgsql STABLE AS $$
DECLARE
    v record;
    amount numeric;
BEGIN
    IF term ->> 0 = 'var' THEN
        RETURN bindings -> (term ->> 1);
    ELSIF term ->> 0 NOT IN ('+', '-', '*', '/') THEN
        RETURN term;
    END IF;
    v := evaluate(term, bindings);
    IF v.kind IS NULL THEN
        RETURN NULL;
    END IF;
    amount := trim_scale(div(v.over * 1e@NUMBER_DIGITS@, v.under) * 1e-@NUMBER_DIGITS@);
    IF amount * v.under <> v.over THEN
        RETURN CASE WHEN v.kind <> 'time' THEN jsonb_build_array('/', ARRAY[v.kind, v.over::text], ARRAY['number', v.under::text]) END;
    ELSIF v.kind <> 'time' THEN
        RETURN CASE WHEN length(translate(amount::text, '-.', '')) <= @NUMBER_DIGITS@ THEN jsonb_build_array(v.kind, amount::text) END;
    END IF;
    RETURN CASE WHEN scale(amount) <= 6 AND amount >= -62135596800 AND amount < 253402300800  -- The years 1 to 9999.
                THEN jsonb_build_array('time', show_time(to_timestamp(floor(amount)) + (amount - floor(amount)) * 1e6 * interval '1 microsecond')) END;
END $$;

CREATE OR REPLACE FUNCTION holds(comparison jsonb, bindings jsonb) RETURNS boolean
LANGUAGE plpgsql STABLE AS $$
DECLARE
    operator constant text := comparison ->> 0;
    a record := evaluate(comparison -> 1, bindings);
    b record := evaluate(comparison -> 2, bindings);
    difference constant numeric := a.over * b.under - b.over * a.under;
BEGIN
    IF a.kind IS NULL OR b.kind IS NULL THEN
        RETURN false;
    ELSIF a.kind <> b.kind THEN
        RETURN operator = '!=';
    ELSIF a.kind = 'text' THEN
        RETURN operator = CASE WHEN value_of(comparison -> 1, bindings) = value_of(comparison -> 2, bindings) THEN '=' ELSE '!=' END;
    END IF;
    RETURN CASE operator WHEN '=' THEN difference = 0 WHEN '!=' THEN difference <> 0 WHEN '<' THEN difference < 0
                         WHEN '<=' THEN difference <= 0 WHEN '>' THEN difference > 0 ELSE difference >= 0 END;
END $$;

-- What rules work on. Conflicts are ignored, so that a conclusion against an observation is written, and seen.
CREATE OR REPLACE FUNCTION is_usable(n nodes, s states, moment timestamptz) RETURNS boolean
LANGUAGE sql IMMUTABLE
RETURN stands(s.standing) AND (n.starts_at > moment) IS NOT TRUE AND (n.has_period OR (n.valid_until <= moment) IS NOT TRUE);

-- Runs each goal, {plan, bindings, nodes, after, through}, through its plan: a list of ["match", pattern],
-- ["test", comparison] and ["bind", variable, term]. `after` and `through` bound the ids of a first match.
-- Facts that changed after `horizon` are left for the round that reads that change, so no firing is found twice over.
-- After `most` partial solutions it gives up, and says so with a row whose goal is NULL.
CREATE OR REPLACE FUNCTION ledger_client.solve_goals(ledger_name text, plans jsonb, goals jsonb, horizon bigint, most integer)
RETURNS TABLE (goal integer, bindings jsonb, node_ids bigint[])
LANGUAGE plpgsql STABLE SECURITY DEFINER SET search_path = ledger_private, pg_temp AS $$
DECLARE
    lid constant integer := granted_ledger(ledger_name);
    moment constant timestamptz := statement_timestamp();
BEGIN
    RETURN QUERY
    WITH RECURSIVE partial (goal, plan, done, bindings, node_ids, after_id, through_id) AS (
        SELECT g.place::integer - 1, (g.item -> 'plan')::integer, 0, g.item -> 'bindings', '{}'::bigint[],
               (g.item -> 'after')::bigint, (g.item -> 'through')::bigint
        FROM jsonb_array_elements(goals) WITH ORDINALITY g (item, place)
        UNION ALL
        SELECT p.goal, p.plan, p.done + 1, advanced.bindings, p.node_ids || advanced.node_ids,
               CASE advanced.node_ids WHEN '{}' THEN p.after_id END, CASE advanced.node_ids WHEN '{}' THEN p.through_id END
        FROM partial p,
             LATERAL (SELECT plans -> p.plan -> p.done AS op OFFSET 0) o,
             LATERAL (SELECT m.bindings, ARRAY[m.node_id]
                      FROM matching(lid, o.op -> 1, p.bindings, coalesce(p.after_id, 0), coalesce(p.through_id, 9223372036854775807)) m,
                           node_at(lid, m.node_id) n, state_at(lid, m.node_id) s
                      WHERE o.op ->> 0 = 'match' AND is_usable(n, s, moment) AND s.change_id <= coalesce(horizon, s.change_id)
                      UNION ALL
                      SELECT p.bindings, '{}' WHERE CASE o.op ->> 0 WHEN 'test' THEN holds(o.op -> 1, p.bindings) END
                      UNION ALL
                      SELECT p.bindings || jsonb_build_object(o.op ->> 1, v.value), '{}'
                      FROM (SELECT value_of(o.op -> 2, p.bindings) AS value WHERE o.op ->> 0 = 'bind' OFFSET 0) v
                      WHERE v.value = coalesce(p.bindings -> (o.op ->> 1), v.value)
                     ) advanced (bindings, node_ids))
    SELECT CASE WHEN p.turn <= most THEN p.goal END, p.bindings, p.node_ids
    FROM (SELECT *, row_number() OVER () AS turn FROM partial LIMIT most + 1) p
    WHERE p.done = jsonb_array_length(plans -> p.plan) OR p.turn > most;
END $$;

CREATE OR REPLACE FUNCTION premise_of(n nodes, s states) RETURNS jsonb
LANGUAGE sql STABLE
RETURN jsonb_build_array(
    n.node_id, n.tree, s.change_id, s.standing, status_at(n, s, statement_timestamp()),
    is_usable(n, s, statement_timestamp()), s.assurance, s.confidence, show_time(n.valid_from), show_time(n.valid_until),
    n.has_period, show_time(n.observed_at), show_time(n.stamped_at), n.origin,
    CASE WHEN n.source IS NULL THEN n.parent_ids ELSE '{}' END);

CREATE OR REPLACE FUNCTION ledger_client.premises(ledger_name text, ids bigint[]) RETURNS SETOF jsonb
LANGUAGE plpgsql STABLE SECURITY DEFINER SET search_path = ledger_private, pg_temp AS $$
DECLARE
    lid constant integer := granted_ledger(ledger_name);
BEGIN
    RETURN QUERY SELECT premise_of(n, s) FROM unnest(ids) id, node_at(lid, id) n, state_at(lid, id) s;
END $$;

CREATE OR REPLACE FUNCTION ledger_client.rules(ledger_name text) RETURNS SETOF jsonb
LANGUAGE plpgsql STABLE SECURITY DEFINER SET search_path = ledger_private, pg_temp AS $$
DECLARE
    lid constant integer := granted_ledger(ledger_name);
BEGIN
    RETURN QUERY
    SELECT premise_of(n, s) FROM lookups x, node_at(lid, x.node_id) n, state_at(lid, x.node_id) s
    WHERE x.key = short_key('rules') AND x.ledger_id = lid AND is_usable(n, s, statement_timestamp());
END $$;

-- Every node, whatever its status, that makes one of these claims or, where it is a pattern, matches it.
CREATE OR REPLACE FUNCTION ledger_client.nodes_claiming(ledger_name text, trees jsonb, as_patterns boolean)
RETURNS TABLE (place integer, premise jsonb)
LANGUAGE plpgsql STABLE SECURITY DEFINER SET search_path = ledger_private, pg_temp AS $$
DECLARE
    lid constant integer := granted_ledger(ledger_name);
BEGIN
    RETURN QUERY
    SELECT t.place::integer - 1, premise_of(n, s)
    FROM jsonb_array_elements(trees) WITH ORDINALITY t (tree, place),
         LATERAL (SELECT m.node_id FROM matching(lid, t.tree) m WHERE as_patterns
                  UNION ALL
                  SELECT o.node_id FROM nodes o
                  WHERE NOT as_patterns AND o.claim_key = formal_claim_key(t.tree, show_tree(t.tree)) AND o.ledger_id = lid
                  OFFSET 0) hit,
         node_at(lid, hit.node_id) n, state_at(lid, hit.node_id) s;
END $$;

-- What at_least may count. The parents of an aggregation may share no origin, not even a guess's, so `origins` has those too.
CREATE OR REPLACE FUNCTION ledger_client.confirming_origins(ledger_name text, ids bigint[])
RETURNS TABLE (node_id bigint, confirms boolean, origins bytea[])
LANGUAGE plpgsql STABLE SECURITY DEFINER SET search_path = ledger_private, pg_temp AS $$
DECLARE
    lid constant integer := granted_ledger(ledger_name);
BEGIN
    RETURN QUERY
    SELECT id, confirming_origins(n) <> '{}', origins_of(lid, roots_of(lid, id, n.root_ids) || conditions_of(s))
    FROM unnest(ids) id, node_at(lid, id) n, state_at(lid, id) s;
END $$;

CREATE OR REPLACE FUNCTION ledger_client.evidence_in(ledger_name text, pattern jsonb, source_name text, starts timestamptz,
                                                     ends timestamptz) RETURNS SETOF jsonb
LANGUAGE plpgsql STABLE SECURITY DEFINER SET search_path = ledger_private, pg_temp AS $$
DECLARE
    lid constant integer := granted_ledger(ledger_name);
BEGIN
    RETURN QUERY SELECT premise_of(n, s) FROM evidence_in(lid, pattern, source_name, starts, ends) id, node_at(lid, id) n, state_at(lid, id) s;
END $$;

-- The formal nodes among the next changes, and the erased ones. `lost` says that one may have left its belief weaker than it was.
CREATE OR REPLACE FUNCTION ledger_client.changes_after(ledger_name text, after_id bigint, through_id bigint)
RETURNS TABLE (premise jsonb, lost boolean)
LANGUAGE plpgsql STABLE SECURITY DEFINER SET search_path = ledger_private, pg_temp AS $$
DECLARE
    lid constant integer := granted_ledger(ledger_name);
BEGIN
    RETURN QUERY
    SELECT premise_of(n, s), c.lost
    FROM (SELECT h.node_id, bool_or(h.was IS NOT NULL AND NOT (h.was = 'pending' AND stands(h.status))) AS lost
          FROM history h WHERE h.change_id > after_id AND h.change_id <= through_id AND h.ledger_id = lid
          GROUP BY h.node_id) c,
         node_at(lid, c.node_id) n, state_at(lid, c.node_id) s
    WHERE n.tree IS NOT NULL OR n.erased_seal IS NOT NULL
    ORDER BY n.node_id;
END $$;

CREATE OR REPLACE FUNCTION ledger_client.bookmark(ledger_name text, OUT change_id bigint, OUT revisit_at timestamptz,
                                                  OUT last_change_id bigint, OUT last_node_id bigint, OUT now timestamptz)
LANGUAGE plpgsql STABLE SECURITY DEFINER SET search_path = ledger_private, pg_temp AS $$
DECLARE
    head constant ledgers := head_of(ledger_name);
BEGIN
    SELECT b.change_id, b.revisit_at INTO change_id, revisit_at FROM bookmarks b WHERE b.ledger_id = head.ledger_id;
    change_id := coalesce(change_id, 0);
    last_change_id := coalesce(head.last_change_id, 0);
    last_node_id := coalesce(head.last_node_id, 0);
    now := statement_timestamp();
END $$;

-- A verifier's function: a writer that could move the bookmark could make every worker skip new evidence.
-- `revisited` is the revisit_at that the caller has dealt with, if any.
CREATE OR REPLACE FUNCTION ledger_client.move_bookmark(ledger_name text, through_id bigint, revisited timestamptz, revisit timestamptz)
RETURNS void
LANGUAGE sql SECURITY DEFINER SET search_path = ledger_private, pg_temp
BEGIN ATOMIC
    INSERT INTO bookmarks AS b VALUES (granted_ledger(ledger_name), through_id, revisit)
    ON CONFLICT (ledger_id) DO UPDATE
    SET change_id = greatest(b.change_id, through_id), revisit_at = least(nullif(b.revisit_at, revisited), revisit);
END;
