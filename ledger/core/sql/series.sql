-- latest_by: a key holds one value, and a later one supersedes it. The nodes of one key are a series.
-- Like every mark_ function, mark_outdated changes marks alone and returns the nodes concerned; settle() does the rest.

-- Times are not values, so a repeated heartbeat replaces nothing. But a key with no other value is compared by them.
CREATE OR REPLACE FUNCTION keyed_value(lid integer, fact jsonb) RETURNS TABLE (series_key bytea, value_key bytea, key jsonb)
LANGUAGE sql STABLE
BEGIN ATOMIC
    SELECT key_of(jsonb_build_array(signature_of(fact), parts.key)::text),
           key_of(jsonb_build_array(CASE WHEN parts.has_value THEN parts.value ELSE args_of(fact) END)::text), parts.key
    FROM declaration_of(lid, fact) p,
         LATERAL (SELECT jsonb_agg(a.arg ORDER BY a.place) FILTER (WHERE p.arg_names[a.place] = ANY (p.latest_by)) AS key,
                         jsonb_agg(a.arg ORDER BY a.place) FILTER (WHERE a.arg ->> 0 <> 'time') AS value,
                         bool_or(a.arg ->> 0 <> 'time' AND p.arg_names[a.place] <> ALL (p.latest_by)) AS has_value
                  FROM jsonb_array_elements(args_of(fact)) WITH ORDINALITY a (arg, place)) parts
    WHERE fact ->> 0 = 'atom' AND p.latest_by IS NOT NULL;
END;

CREATE OR REPLACE FUNCTION member_at(lid integer, id bigint) RETURNS SETOF series
LANGUAGE sql STABLE
BEGIN ATOMIC
    SELECT * FROM series r WHERE r.node_id = id AND r.ledger_id = lid OFFSET 0;
END;

-- An erased value keeps no hash of itself. It is the same as a member that still has its words, or else unlike any.
CREATE OR REPLACE FUNCTION erased_value(s states) RETURNS bytea
LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN coalesce(
        (SELECT CASE WHEN n.erased_seal IS NULL THEN (SELECT k.value_key FROM keyed_value(n.ledger_id, n.tree) k) ELSE erased_value(twin) END
         FROM node_at(s.ledger_id, (s.remains -> 'same_as')::bigint) n, state_at(s.ledger_id, n.node_id) twin),
        key_of('erased ' || s.node_id));
END $$;

-- The row of `series` that a node should have, if any. An input that is no dated evidence lies at infinity, and replaces nothing.
CREATE OR REPLACE FUNCTION series_row(n nodes, s states) RETURNS SETOF series
LANGUAGE sql STABLE
BEGIN ATOMIC
    SELECT n.ledger_id, k.series_key, coalesce(value_time(n, s), 'infinity'), n.node_id, k.value_key
    FROM keyed_value(n.ledger_id, n.tree) k WHERE n.is_fact
    UNION ALL
    SELECT n.ledger_id, decode(s.remains ->> 'series', 'hex'), (s.remains ->> 'at')::timestamptz, n.node_id, erased_value(s)
    WHERE n.erased_seal IS NOT NULL AND s.remains ? 'series';
END;

-- Whether a member replaces earlier values. An erased one still does.
CREATE OR REPLACE FUNCTION replaces(n nodes, s states, moment timestamptz) RETURNS boolean
LANGUAGE sql IMMUTABLE
RETURN CASE WHEN s.remains ? 'series' THEN true
            WHEN n.source IS NOT NULL THEN NOT (s.retracted OR s.replaced OR value_time(n, s) IS NULL)
            ELSE stands(s.former_standing) AND (s.lapsed_at <= moment OR n.starts_at > moment) IS NOT TRUE END;

CREATE OR REPLACE FUNCTION is_guess(n nodes, s states) RETURNS boolean
LANGUAGE sql STABLE
RETURN coalesce((s.remains -> 'guess')::boolean, s.condition_ids IS DISTINCT FROM '{}');

-- For each member of a series from `since` on, the first later one with another value that replaces it, and the time of
-- the first such evidence. One pass, newest first. Slot 1 follows the members that may replace any other, and slot 2
-- those that may replace a conditional one. Slots 3 and 4 are the same, for evidence alone.
CREATE OR REPLACE FUNCTION successors(lid integer, wanted bytea, since timestamptz, moment timestamptz)
RETURNS TABLE (node_id bigint, successor_id bigint, successor_at timestamptz, evidence_at timestamptz)
LANGUAGE plpgsql STABLE AS $$
DECLARE
    nearest series[] := '{NULL,NULL,NULL,NULL}';
    nearest_other series[] := nearest;
    instant record;
    member series;
    successor series;
    slot integer;
BEGIN
    FOR instant IN
        SELECT array_agg(ROW(r.*)::series) AS members, array_agg(1 + is_guess(n, s)::integer) AS slots, array_agg(replaces(n, s, moment)) AS counts,
               array_agg(n.source IS NOT NULL) AS are_evidence
        FROM series r, node_at(lid, r.node_id) n, state_at(lid, r.node_id) s
        WHERE r.series_key = wanted AND r.ledger_id = lid AND r.stamped_at >= since
        GROUP BY r.stamped_at
        ORDER BY r.stamped_at DESC
    LOOP
        FOR i IN 1..cardinality(instant.members) LOOP
            member := instant.members[i];
            slot := instant.slots[i];
            successor := CASE WHEN nearest[slot].value_key <> member.value_key THEN nearest[slot] ELSE nearest_other[slot] END;
            node_id := member.node_id;
            successor_id := successor.node_id;
            successor_at := successor.stamped_at;
            evidence_at := CASE WHEN nearest[slot + 2].value_key <> member.value_key THEN nearest[slot + 2].stamped_at
                                ELSE nearest_other[slot + 2].stamped_at END;
            RETURN NEXT;
        END LOOP;
        FOR i IN 1..cardinality(instant.members) LOOP
            CONTINUE WHEN NOT instant.counts[i];
            member := instant.members[i];
            FOR slot IN instant.slots[i]..CASE WHEN instant.are_evidence[i] THEN 4 ELSE 2 END BY instant.slots[i] LOOP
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
-- A change to evidence stops only at evidence.
CREATE OR REPLACE FUNCTION reach_of(lid integer, wanted bytea, changed_from timestamptz, changed_values bytea[], to_evidence boolean,
                                    moment timestamptz) RETURNS timestamptz
LANGUAGE plpgsql STABLE AS $$
DECLARE
    member record;
    later_value bytea;
BEGIN
    FOR member IN
        SELECT r.stamped_at, r.value_key,
               replaces(n, s, moment) AND NOT is_guess(n, s) AND (n.source IS NOT NULL OR NOT to_evidence) AS replaces_any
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

-- If a pattern with its `bindings` names one key, the members that may still stand. Else NULL.
CREATE OR REPLACE FUNCTION current_values(lid integer, pattern jsonb, bindings jsonb) RETURNS bigint[]
LANGUAGE plpgsql STABLE STRICT AS $$
DECLARE
    moment constant timestamptz := statement_timestamp();
    wanted bytea;
    since timestamptz;
BEGIN
    FOR i IN 2..jsonb_array_length(pattern) - 1 LOOP
        CONTINUE WHEN (pattern -> i ->> 0 = 'var' AND bindings ? (pattern -> i ->> 1)) IS NOT TRUE;
        pattern := jsonb_set(pattern, ARRAY[i::text], bindings -> (pattern -> i ->> 1));
    END LOOP;
    SELECT k.series_key INTO wanted FROM keyed_value(lid, pattern) k
    WHERE is_fact('["atom", "key"]' || coalesce(k.key, '[]'));
    IF NOT FOUND THEN
        RETURN NULL;
    END IF;
    since := reach_of(lid, wanted, moment, NULL, false, moment);
    RETURN ARRAY(SELECT r.node_id FROM series r WHERE r.series_key = wanted AND r.ledger_id = lid AND r.stamped_at >= since);
END $$;

CREATE OR REPLACE FUNCTION has_keys(lid integer) RETURNS boolean
LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN EXISTS (SELECT FROM predicates p WHERE p.ledger_id = lid AND p.latest_by IS NOT NULL);
END $$;

-- Puts some nodes where they belong in `series`, and returns their rows, old and new. A step moves when its support does.
CREATE OR REPLACE FUNCTION place_in_series(lid integer, ids bigint[], OUT present series[], OUT vacated series[])
LANGUAGE plpgsql AS $$
DECLARE
    moved bigint[];
BEGIN
    present := ARRAY(SELECT r FROM (SELECT DISTINCT unnest(ids)) x (id), node_at(lid, x.id) n, state_at(lid, x.id) s, series_row(n, s) r);
    vacated := ARRAY(SELECT r FROM unnest(ids) id, member_at(lid, id) r EXCEPT SELECT r FROM unnest(present) r);
    IF vacated <> '{}' THEN
        moved := ARRAY(SELECT v.node_id FROM unnest(vacated) v);
        DELETE FROM series r WHERE r.node_id = ANY (moved) AND r.ledger_id = lid;
        PERFORM set_marks(lid, moved, '{"outdated_at": null, "lapsed_at": null}');
    END IF;
    INSERT INTO series SELECT * FROM unnest(present) ON CONFLICT DO NOTHING;
END $$;

CREATE OR REPLACE FUNCTION mark_outdated(lid integer, ids bigint[], with_evidence boolean, moment timestamptz)
RETURNS TABLE (node_id bigint, cause_id bigint)
LANGUAGE plpgsql AS $$
DECLARE
    placed record;
    outdated timestamptz;
    lapsed timestamptz;
BEGIN
    IF NOT has_keys(lid) THEN
        RETURN;
    ELSIF NOT with_evidence THEN
        ids := ARRAY(SELECT id FROM unnest(ids) id, node_at(lid, id) n WHERE n.source IS NULL);
    END IF;
    placed := place_in_series(lid, ids);
    -- Those that it met at its old instant are no longer its rivals.
    RETURN QUERY
    SELECT v.node_id, NULL::bigint FROM unnest(placed.vacated) v
    UNION ALL
    SELECT r.node_id, v.node_id
    FROM unnest(placed.vacated) v,
         LATERAL (SELECT x.node_id FROM series x
                  WHERE (x.series_key, x.ledger_id, x.stamped_at) = (v.series_key, lid, v.stamped_at) OFFSET 0) r;
    FOR node_id, cause_id, outdated, lapsed IN
        SELECT next.node_id, next.successor_id, next.successor_at, CASE WHEN n.parent_ids = '{}' THEN next.evidence_at ELSE s.lapsed_at END
        FROM (SELECT r.series_key, min(r.stamped_at) AS changed_from, array_agg(DISTINCT r.value_key) AS changed_values,
                     bool_or(x.source IS NOT NULL) AS to_evidence
              FROM unnest(placed.present || placed.vacated) r, node_at(lid, r.node_id) x GROUP BY r.series_key) affected,
             reach_of(lid, affected.series_key, affected.changed_from, affected.changed_values, affected.to_evidence, moment) since,
             successors(lid, affected.series_key, since, moment) next, node_at(lid, next.node_id) n, state_at(lid, next.node_id) s
        WHERE s.outdated_at IS DISTINCT FROM next.successor_at OR n.parent_ids = '{}' AND s.lapsed_at IS DISTINCT FROM next.evidence_at
    LOOP
        PERFORM set_marks(lid, ARRAY[node_id], jsonb_build_object('outdated_at', outdated, 'lapsed_at', lapsed));
        RETURN NEXT;
    END LOOP;
END $$;
