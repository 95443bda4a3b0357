-- Supersession by newer evidence: a later value for a latest_by key, or a record in a window that a step relied on.
-- The mark_ functions change marks alone and return the nodes whose marks they changed; settle() does the rest.

CREATE OR REPLACE FUNCTION declaration_of(lid integer, fact jsonb) RETURNS SETOF predicates
LANGUAGE sql STABLE
BEGIN ATOMIC
    SELECT * FROM predicates p
    WHERE p.name = atom_of(fact) ->> 1 AND p.ledger_id = lid AND p.arity = jsonb_array_length(args_of(fact))
    OFFSET 0;
END;

-- The row of `series` that a node should have, if any. Times are not values, so a repeated heartbeat replaces nothing.
CREATE OR REPLACE FUNCTION series_row(n nodes) RETURNS SETOF series
LANGUAGE sql STABLE
BEGIN ATOMIC
    SELECT n.ledger_id,
           key_of(jsonb_build_array(signature_of(n.tree), parts.key)::text),
           n.stamped_at,
           n.node_id,
           key_of(jsonb_build_array(parts.value)::text)
    FROM declaration_of(n.ledger_id, n.tree) p,
         LATERAL (SELECT jsonb_agg(a.arg ORDER BY a.place) FILTER (WHERE p.arg_names[a.place] = ANY (p.latest_by)) AS key,
                         jsonb_agg(a.arg ORDER BY a.place) FILTER (WHERE a.arg ->> 0 <> 'time') AS value
                  FROM jsonb_array_elements(args_of(n.tree)) WITH ORDINALITY a (arg, place)) parts
    WHERE n.is_fact AND n.role = 'evidence' AND n.tree ->> 0 = 'atom' AND n.stamped_at IS NOT NULL AND p.latest_by IS NOT NULL;
END;

-- For each member of a series from `since` on, the first later one with another value that may replace it. One pass, newest first.
-- Slot 1 follows the members that may replace any other, slot 2 those that may replace a conditional one.
CREATE OR REPLACE FUNCTION successors(lid integer, wanted bytea, since timestamptz DEFAULT '-infinity')
RETURNS TABLE (node_id bigint, successor_id bigint, successor_at timestamptz)
LANGUAGE plpgsql STABLE AS $$
DECLARE
    nearest series[] := '{NULL,NULL}';
    nearest_other series[] := '{NULL,NULL}';
    instant record;
    member series;
    successor series;
    slot integer;
BEGIN
    FOR instant IN
        SELECT array_agg(r) AS members, array_agg(is_condition(n)) AS conditional,
               array_agg(NOT s.retracted AND NOT s.replaced) AS counts
        FROM series r, node_at(lid, r.node_id) n, state_at(lid, r.node_id) s
        WHERE r.series_key = wanted AND r.ledger_id = lid AND r.stamped_at >= since
        GROUP BY r.stamped_at
        ORDER BY r.stamped_at DESC
    LOOP
        FOR i IN 1..cardinality(instant.members) LOOP
            member := instant.members[i];
            slot := 1 + instant.conditional[i]::integer;
            successor := CASE WHEN nearest[slot].value_key <> member.value_key THEN nearest[slot] ELSE nearest_other[slot] END;
            node_id := member.node_id;
            successor_id := successor.node_id;
            successor_at := successor.stamped_at;
            RETURN NEXT;
        END LOOP;
        FOR i IN 1..cardinality(instant.members) LOOP
            CONTINUE WHEN NOT instant.counts[i];
            member := instant.members[i];
            FOR slot IN 1 + instant.conditional[i]::integer..2 LOOP
                IF nearest[slot].value_key <> member.value_key THEN
                    nearest_other[slot] := nearest[slot];
                END IF;
                nearest[slot] := member;
            END LOOP;
        END LOOP;
    END LOOP;
END $$;

-- How far back a change to members with these values, none before `changed_from`, can reach. It stops at a member that may
-- replace any other and has their one value, or at two that differ: whatever lies before those is replaced by them first.
CREATE OR REPLACE FUNCTION reach_of(lid integer, wanted bytea, changed_from timestamptz, changed_values bytea[]) RETURNS timestamptz
LANGUAGE plpgsql STABLE AS $$
DECLARE
    member record;
    later_value bytea;
BEGIN
    FOR member IN
        SELECT r.stamped_at, r.value_key, NOT (s.retracted OR s.replaced OR is_condition(n)) AS replaces_any
        FROM (SELECT * FROM series x WHERE x.series_key = wanted AND x.ledger_id = lid AND x.stamped_at < changed_from
              ORDER BY x.stamped_at DESC OFFSET 0) r,
             node_at(lid, r.node_id) n, state_at(lid, r.node_id) s
    LOOP
        CONTINUE WHEN NOT member.replaces_any;
        IF member.value_key = ALL (changed_values) OR member.value_key <> later_value THEN
            RETURN member.stamped_at;
        END IF;
        later_value := member.value_key;
    END LOOP;
    RETURN '-infinity';
END $$;

CREATE OR REPLACE FUNCTION mark_outdated(lid integer, ids bigint[]) RETURNS TABLE (node_id bigint, cause_id bigint)
LANGUAGE plpgsql AS $$
DECLARE
    moment timestamptz;
BEGIN
    FOR node_id, cause_id, moment IN
        SELECT next.node_id, next.successor_id, next.successor_at
        FROM (SELECT r.series_key, min(r.stamped_at) AS changed_from, array_agg(DISTINCT r.value_key) AS changed_values
              FROM series r WHERE r.node_id = ANY (ids) AND r.ledger_id = lid GROUP BY r.series_key) affected,
             reach_of(lid, affected.series_key, affected.changed_from, affected.changed_values) since,
             successors(lid, affected.series_key, since) next, state_at(lid, next.node_id) s
        WHERE s.outdated_at IS DISTINCT FROM next.successor_at
    LOOP
        UPDATE states s SET outdated_at = moment WHERE s.node_id = mark_outdated.node_id AND s.ledger_id = lid;
        RETURN NEXT;
    END LOOP;
END $$;

-- What a source has recorded in a window. Evidence with no timestamp could lie in any window.
CREATE OR REPLACE FUNCTION evidence_in(lid integer, pattern jsonb, source_name text, starts timestamptz, ends timestamptz)
RETURNS SETOF bigint
LANGUAGE plpgsql STABLE AS $$
DECLARE
    wanted constant bigint := narrowest_key(lid, keys_of(pattern));
BEGIN
    RETURN QUERY
    SELECT n.node_id
    FROM lookups x, node_at(lid, x.node_id) n, state_at(lid, x.node_id) s
    WHERE x.key = wanted AND x.ledger_id = lid
      AND n.source = source_name AND is_root(n.role, n.label) AND NOT s.retracted AND NOT s.replaced
      AND EXISTS (SELECT FROM facts_in(n) fact WHERE unify(pattern, fact, '{}') IS NOT NULL)
      AND coalesce(n.stamped_at BETWEEN starts AND ends, true);
END $$;

-- A verifier says which windows a step relied on. Whether they hold is judged here, and again whenever evidence changes.
CREATE OR REPLACE FUNCTION watches_of(lid integer, id bigint)
RETURNS TABLE (pattern jsonb, source text, starts_at timestamptz, ends_at timestamptz, counted jsonb)
LANGUAGE sql STABLE
BEGIN ATOMIC
    SELECT w -> 'pattern', w ->> 'source', (w ->> 'from')::timestamptz, (w ->> 'to')::timestamptz, coalesce(w -> 'counted', '[]')
    FROM verdicts v, jsonb_array_elements(v.watches) w
    WHERE v.node_id = id AND v.ledger_id = lid;
END;

CREATE OR REPLACE FUNCTION watcher_rows(lid integer, id bigint) RETURNS SETOF watchers
LANGUAGE sql STABLE
BEGIN ATOMIC
    SELECT DISTINCT lid, (keys_of(w.pattern))[1], w.ends_at, w.starts_at, id FROM watches_of(lid, id) w;
END;

-- The steps in whose windows a node may fall.
CREATE OR REPLACE FUNCTION watchers_of(n nodes) RETURNS SETOF bigint
LANGUAGE sql STABLE
BEGIN ATOMIC
    SELECT w.node_id
    FROM unnest(lookup_keys(n)) k,
         LATERAL (SELECT x.node_id FROM watchers x
                  WHERE x.ledger_id = n.ledger_id AND x.key = k AND x.ends_at >= coalesce(n.stamped_at, '-infinity')
                    AND x.starts_at <= coalesce(n.stamped_at, 'infinity') OFFSET 0) w;
END;

CREATE OR REPLACE FUNCTION has_watchers(n nodes) RETURNS boolean
LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN EXISTS (SELECT FROM watchers_of(n));
END $$;

CREATE OR REPLACE FUNCTION first_intruder(lid integer, id bigint) RETURNS bigint
LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN (SELECT min(stray.id)
            FROM watches_of(lid, id) w,
                 LATERAL (SELECT evidence_in(lid, w.pattern, w.source, w.starts_at, w.ends_at)
                          EXCEPT
                          SELECT jsonb_array_elements(w.counted)::bigint) stray (id));
END $$;

CREATE OR REPLACE FUNCTION mark_intruded(lid integer, ids bigint[]) RETURNS TABLE (node_id bigint, cause_id bigint)
LANGUAGE plpgsql AS $$
DECLARE
    intruder bigint;
BEGIN
    FOR node_id, cause_id IN
        SELECT affected.node_id, max(affected.evidence_id)
        FROM (SELECT watcher_id, n.node_id FROM unnest(ids) id, node_at(lid, id) n, watchers_of(n) watcher_id
              WHERE is_root(n.role, n.label)
              UNION ALL
              SELECT id, NULL FROM unnest(ids) id
              WHERE EXISTS (SELECT FROM verdicts v WHERE v.node_id = id AND v.ledger_id = lid AND v.watches IS NOT NULL OFFSET 0)
             ) affected (node_id, evidence_id)
        GROUP BY affected.node_id
    LOOP
        intruder := first_intruder(lid, node_id);
        UPDATE states s SET intruded = intruder IS NOT NULL
        WHERE s.node_id = mark_intruded.node_id AND s.ledger_id = lid AND s.intruded <> (intruder IS NOT NULL);
        IF FOUND THEN
            cause_id := coalesce(intruder, cause_id);
            RETURN NEXT;
        END IF;
    END LOOP;
END $$;
