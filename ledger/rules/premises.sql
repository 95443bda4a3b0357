-- What the rule engine reads. Nothing here writes a node, and nothing that it finds is believed until it has been checked.
-- Long answers come as one JSON array, which a client decodes in a fraction of the time that as many rows take.

-- What rules work on. Conflicts are ignored, so that a conclusion against an observation is written, and seen.
CREATE OR REPLACE FUNCTION is_usable(n nodes, s states, moment timestamptz) RETURNS boolean
LANGUAGE sql IMMUTABLE
RETURN stands(s.standing) AND (begins_at(n, s) > moment OR s.held_until <= moment) IS NOT TRUE
       AND (n.has_period OR (expires_at(n, s) <= moment) IS NOT TRUE);

CREATE OR REPLACE FUNCTION premise_of(n nodes, s states) RETURNS json
LANGUAGE sql STABLE
RETURN json_build_array(
    n.node_id, n.tree, s.change_id, s.standing, status_at(n, s, statement_timestamp()),
    is_usable(n, s, statement_timestamp()), s.assurance, s.confidence, show_time(greatest(n.valid_from, s.valid_from)),
    show_time(expires_at(n, s)), n.has_period, show_time(event_time(n, s)), show_time(n.stamped_at), n.origin,
    CASE WHEN n.source IS NULL THEN n.parent_ids ELSE '{}' END, s.indirect IS NULL,
    (s.undermined_from <= statement_timestamp()) IS NOT TRUE, show_time(s.events_from), show_time(s.events_until),
    s.standing = 'conditional' AND (n.source IS NULL OR n.label = 'speculative'));

-- The nodes that may match a pattern. `known` binds some of its variables or, where that makes it a fact, is its text.
-- Of a latest_by key's past values, those that have surely been replaced are left out if only `current` ones are wanted.
CREATE OR REPLACE FUNCTION candidates(lid integer, pattern jsonb, known jsonb, after_id bigint, through_id bigint, current boolean)
RETURNS SETOF bigint
LANGUAGE sql STABLE
BEGIN ATOMIC
    SELECT o.node_id FROM claiming(lid, key_of('formula:' || (known #>> '{}'))) o
    WHERE jsonb_typeof(known) = 'string' AND o.node_id > after_id AND o.node_id <= through_id
    UNION ALL
    SELECT hit.id
    FROM (SELECT CASE WHEN current THEN current_values(lid, pattern, known) END WHERE jsonb_typeof(known) = 'object' OFFSET 0) key (ids),
         LATERAL (SELECT id FROM unnest(key.ids) id WHERE id > after_id AND id <= through_id
                  UNION ALL
                  SELECT id FROM narrowest_key(lid, keys_of(CASE jsonb_typeof(pattern) WHEN 'array' THEN pattern END, known)) wanted,
                                 found_by(lid, wanted, after_id, through_id) id
                  WHERE key.ids IS NULL OFFSET 0) hit
    OFFSET 0;
END;

CREATE OR REPLACE FUNCTION is_match(pattern jsonb, known jsonb, candidate nodes) RETURNS boolean
LANGUAGE sql IMMUTABLE
RETURN candidate.is_fact AND (jsonb_typeof(known) = 'string' OR unify(pattern, candidate.tree, known) IS NOT NULL);

CREATE OR REPLACE FUNCTION ledger_client.premises(ledger_name text, ids bigint[]) RETURNS SETOF json
LANGUAGE plpgsql STABLE SECURITY DEFINER SET search_path = ledger_private, pg_temp AS $$
DECLARE
    lid constant integer := granted_ledger(ledger_name);
BEGIN
    RETURN QUERY SELECT premise_of(n, s) FROM unnest(ids) id, node_at(lid, id) n, state_at(lid, id) s;
END $$;

CREATE OR REPLACE FUNCTION ledger_client.rules(ledger_name text) RETURNS SETOF json
LANGUAGE plpgsql STABLE SECURITY DEFINER SET search_path = ledger_private, pg_temp AS $$
DECLARE
    lid constant integer := granted_ledger(ledger_name);
BEGIN
    RETURN QUERY
    SELECT premise_of(n, s) FROM lookups x, node_at(lid, x.node_id) n, state_at(lid, x.node_id) s
    WHERE x.key = short_key('rules') AND x.ledger_id = lid AND is_usable(n, s, statement_timestamp());
END $$;

-- Returns [place, premise] for each usable fact that one of the lookups finds, and that last changed by `horizon`.
-- NULL if there are more than `most`.
CREATE OR REPLACE FUNCTION ledger_client.usable_facts(ledger_name text, wanted jsonb, horizon bigint, most integer) RETURNS json
LANGUAGE plpgsql STABLE SECURITY DEFINER SET search_path = ledger_private, pg_temp AS $$
DECLARE
    lid constant integer := granted_ledger(ledger_name);
    keyed constant boolean := has_keys(lid);
BEGIN
    RETURN (
        SELECT CASE WHEN count(*) <= most THEN coalesce(json_agg(hit.item), '[]') END
        FROM (SELECT json_build_array(w.place - 1, premise_of(n, s)) AS item
              FROM ROWS FROM (jsonb_to_recordset(wanted) AS (pattern jsonb, each jsonb, after_id bigint, through_id bigint))
                       WITH ORDINALITY w (pattern, each, after_id, through_id, place),
                   jsonb_array_elements(w.each) known, candidates(lid, w.pattern, known, w.after_id, w.through_id, keyed) id,
                   -- The state comes first, since it alone rules out the facts that the caller has just read.
                   state_at(lid, id) s, node_at(lid, s.node_id) n
              WHERE stands(s.standing) AND (s.change_id > horizon) IS NOT TRUE
                AND is_usable(n, s, statement_timestamp()) AND is_match(w.pattern, known, n)
              LIMIT most + 1) hit);
END $$;

-- Returns [place, premise] for every node, whatever its status, that makes one of these claims or, where they are
-- patterns, matches one. A fact may be given as its text.
CREATE OR REPLACE FUNCTION ledger_client.nodes_claiming(ledger_name text, trees jsonb, as_patterns boolean, current boolean)
RETURNS json
LANGUAGE plpgsql STABLE SECURITY DEFINER SET search_path = ledger_private, pg_temp AS $$
DECLARE
    lid constant integer := granted_ledger(ledger_name);
BEGIN
    RETURN (
        SELECT coalesce(json_agg(json_build_array(t.place - 1, premise_of(n, s))), '[]')
        FROM (SELECT e.*, CASE WHEN jsonb_typeof(e.tree) = 'string' THEN e.tree WHEN as_patterns THEN '{}' END AS known
              FROM jsonb_array_elements(trees) WITH ORDINALITY e (tree, place)) t,
             LATERAL (SELECT candidates FROM candidates(lid, t.tree, t.known, 0, 9223372036854775807, current)
                      UNION ALL
                      SELECT o.node_id FROM claiming(lid, formal_claim_key(t.tree, show_tree(t.tree))) o WHERE t.known IS NULL
                      OFFSET 0) hit (id),
             node_at(lid, hit.id) n, state_at(lid, hit.id) s
        WHERE t.known IS NULL OR is_match(t.tree, t.known, n));
END $$;

-- What at_least may count. The parents of an aggregation may share no origin, not even a guess's, so `origins` has those too.
CREATE OR REPLACE FUNCTION ledger_client.confirming_origins(ledger_name text, ids bigint[])
RETURNS TABLE (node_id bigint, confirms boolean, origins bytea[])
LANGUAGE plpgsql STABLE SECURITY DEFINER SET search_path = ledger_private, pg_temp AS $$
DECLARE
    lid constant integer := granted_ledger(ledger_name);
BEGIN
    RETURN QUERY
    SELECT id, confirming_origins(n, s) <> '{}', origins_of(lid, roots_of(n, s) || conditions_of(s))
    FROM unnest(ids) id, node_at(lid, id) n, state_at(lid, id) s;
END $$;

-- A NULL says that what the window holds cannot be known.
CREATE OR REPLACE FUNCTION ledger_client.evidence_in(ledger_name text, pattern jsonb, source_name text, starts timestamptz,
                                                     ends timestamptz) RETURNS SETOF json
LANGUAGE plpgsql STABLE SECURITY DEFINER SET search_path = ledger_private, pg_temp AS $$
DECLARE
    lid constant integer := granted_ledger(ledger_name);
BEGIN
    RETURN QUERY
    SELECT CASE WHEN n.erased_seal IS NULL AND is_root(n.role, n.label) THEN premise_of(n, s) END
    FROM evidence_in(lid, pattern, source_name, starts, ends) id, node_at(lid, id) n, state_at(lid, id) s
    UNION ALL
    SELECT NULL WHERE is_void(lid, source_name, starts);
END $$;

-- Returns [premise, is_fact, lost] for the formal nodes among the next changes, and the erased ones. One that is lost may
-- have left its belief weaker than it was, or than the worker meant: a later value in the same write can fell a step at once.
-- Of the other facts, only those of the given predicates are wanted.
CREATE OR REPLACE FUNCTION ledger_client.changes_after(ledger_name text, after_id bigint, through_id bigint, predicates text[])
RETURNS json
LANGUAGE plpgsql STABLE SECURITY DEFINER SET search_path = ledger_private, pg_temp AS $$
DECLARE
    head constant ledgers := head_of(ledger_name);
    lid constant integer := head.ledger_id;
BEGIN
    RETURN (
        SELECT coalesce(json_agg(json_build_array(premise_of(n, s), n.is_fact, l.lost) ORDER BY c.node_id), '[]')
        FROM (SELECT h.node_id, bool_or(CASE WHEN h.was IS NULL THEN h.repeats_id IS NOT NULL
                                            ELSE NOT (h.was = 'pending' AND stands(h.status) AND h.indirect IS NULL) END) AS fell,
                     bool_or(h.was IS NULL AND h.status IN ('undermined', 'superseded')) AS never_stood
              FROM changes_between(head, after_id, through_id) h
              GROUP BY h.node_id) c,
             node_at(lid, c.node_id) n, state_at(lid, n.node_id) s, LATERAL (SELECT c.fell OR c.never_stood AND n.source IS NULL) l (lost)
        WHERE n.erased_seal IS NOT NULL
           OR n.tree IS NOT NULL AND (NOT n.is_fact OR l.lost OR atom_of(n.tree) ->> 1 = ANY (predicates)));
END $$;

-- Of some patterns, the places of those whose predicate a stored fact has, with that sign. NULL if nothing is ever denied.
CREATE OR REPLACE FUNCTION ledger_client.stored_predicates(ledger_name text, patterns jsonb) RETURNS integer[]
LANGUAGE plpgsql STABLE SECURITY DEFINER SET search_path = ledger_private, pg_temp AS $$
DECLARE
    lid constant integer := granted_ledger(ledger_name);
BEGIN
    RETURN CASE WHEN has_negations(lid) THEN ARRAY(
        SELECT p.place - 1 FROM jsonb_array_elements(patterns) WITH ORDINALITY p (pattern, place)
        WHERE EXISTS (SELECT FROM unnest((keys_of(p.pattern))[cardinality(keys_of(p.pattern)):]) k, found_by(lid, k))) END;
END $$;

-- A `subset` names some of the rules, which may have been applied further than the rest.
CREATE OR REPLACE FUNCTION ledger_client.bookmark(ledger_name text, subset text, OUT change_id bigint, OUT revisit_at timestamptz,
                                                  OUT last_change_id bigint, OUT last_node_id bigint, OUT now timestamptz, OUT allowances jsonb)
LANGUAGE plpgsql STABLE SECURITY DEFINER SET search_path = ledger_private, pg_temp AS $$
DECLARE
    head constant ledgers := head_of(ledger_name);
BEGIN
    SELECT b.change_id, b.revisit_at, b.allowances INTO change_id, revisit_at, allowances FROM bookmarks b WHERE b.ledger_id = head.ledger_id;
    allowances := coalesce(allowances, '{}');
    change_id := greatest(change_id, counter_at(head.ledger_id, 'rules ' || subset));
    last_change_id := coalesce(head.last_change_id, 0);
    last_node_id := coalesce(head.last_node_id, 0);
    now := statement_timestamp();
END $$;

-- A verifier's function: a writer that could move the bookmark could make every worker skip new evidence.
-- `revisited` is the revisit_at that the caller has dealt with, if any. `spans` are those of the windows that it has met.
-- `spent` has the allowances that have changed.
CREATE OR REPLACE FUNCTION ledger_client.move_bookmark(ledger_name text, subset text, through_id bigint, revisited timestamptz,
                                                       revisit timestamptz, spans jsonb, spent jsonb) RETURNS void
LANGUAGE plpgsql SECURITY DEFINER SET search_path = ledger_private, pg_temp AS $$
DECLARE
    lid constant integer := keep_ledger(granted_ledger(ledger_name));
BEGIN
    INSERT INTO bookmarks AS b VALUES (lid, CASE WHEN subset IS NULL THEN through_id ELSE 0 END, revisit, jsonb_strip_nulls(spent))
    ON CONFLICT (ledger_id) DO UPDATE
    SET change_id = greatest(b.change_id, excluded.change_id), revisit_at = least(nullif(b.revisit_at, revisited), revisit),
        allowances = jsonb_strip_nulls(coalesce(b.allowances, '{}') || spent);
    IF subset IS NOT NULL THEN
        INSERT INTO progress AS p VALUES (lid, 'rules ' || subset, through_id)
        ON CONFLICT (name, ledger_id) DO UPDATE SET last_id = greatest(p.last_id, through_id);
    END IF;

    INSERT INTO timetable AS t
    SELECT lid, s.block, s.starts_at, s.ends_at FROM jsonb_to_recordset(spans) s (block bigint, starts_at timestamptz, ends_at timestamptz)
    ON CONFLICT (block, ledger_id) DO UPDATE
    SET starts_at = least(t.starts_at, excluded.starts_at), ends_at = greatest(t.ends_at, excluded.ends_at)
    WHERE excluded.starts_at < t.starts_at OR excluded.ends_at > t.ends_at;
END $$;

CREATE OR REPLACE FUNCTION ledger_client.blocks_touching(ledger_name text, starts timestamptz, ends timestamptz) RETURNS SETOF bigint
LANGUAGE plpgsql STABLE SECURITY DEFINER SET search_path = ledger_private, pg_temp AS $$
DECLARE
    lid constant integer := granted_ledger(ledger_name);
BEGIN
    RETURN QUERY SELECT t.block FROM timetable t WHERE is_in(t.ledger_id, lid) AND t.ends_at >= starts AND t.starts_at <= ends;
END $$;
