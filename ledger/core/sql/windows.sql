-- Windows: a step that took one to be completely known is superseded while it is not.

-- A fact or a pattern as hashes: of its predicate, and of the value at each of some places.
CREATE OR REPLACE FUNCTION blurred(literal jsonb, places bigint[] DEFAULT NULL) RETURNS jsonb
LANGUAGE sql IMMUTABLE
RETURN (SELECT jsonb_build_object('predicate', short_key(signature_of(literal))::text)
               || coalesce(jsonb_object_agg(a.place, short_key(signature_of(literal) || a.arg::text)::text), '{}')
        FROM jsonb_array_elements(args_of(literal)) WITH ORDINALITY a (arg, place)
        WHERE a.arg ->> 0 NOT IN ('any', 'var') AND coalesce(a.place = ANY (places), true));

-- Whether an input says that something happened. A mark or a derived_from may make it speculative, but cannot unsay it.
CREATE OR REPLACE FUNCTION is_report(n nodes) RETURNS boolean
LANGUAGE sql STABLE
RETURN is_root(n.role, n.label) OR n.role = 'evidence' AND (n.parent_ids <> '{}' OR marks_in(n) IS NOT NULL);

-- What a source has recorded in a window. Evidence with no timestamp could lie in any window. An erased entry counts
-- unless what remains of it differs from the pattern.
CREATE OR REPLACE FUNCTION evidence_in(lid integer, pattern jsonb, source_name text, starts timestamptz, ends timestamptz)
RETURNS SETOF bigint
LANGUAGE plpgsql STABLE AS $$
DECLARE
    wanted constant bigint := narrowest_key(lid, keys_of(pattern));
BEGIN
    RETURN QUERY
    SELECT n.node_id
    FROM found_by(lid, wanted) id, node_at(lid, id) n, state_at(lid, id) s
    WHERE n.source = source_name AND is_report(ROW(n.*)::nodes) AND (s.remains ? 'facts' OR NOT s.retracted AND NOT s.replaced)
      AND EXISTS (SELECT FROM facts_in(ROW(n.*)::nodes) fact WHERE unify(pattern, fact, '{}') IS NOT NULL)
      AND coalesce(n.stamped_at BETWEEN starts AND ends, true)
    UNION ALL
    SELECT n.node_id
    FROM nodes n, state_at(lid, n.node_id) s
    WHERE n.ledger_id = lid AND n.erased_seal IS NOT NULL AND n.source = source_name
      AND coalesce(n.stamped_at BETWEEN starts AND ends, true)
      AND EXISTS (SELECT FROM jsonb_array_elements(s.remains -> 'facts') fact, blurred(pattern) sought
                  WHERE fact || sought = sought || fact);
END $$;

-- A source that stands retracted as a whole proves nothing by its silence, about any time before it resumed.
CREATE OR REPLACE FUNCTION is_void(lid integer, source_name text, starts timestamptz) RETURNS boolean
LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN EXISTS (SELECT FROM sources s WHERE s.name = source_name AND s.ledger_id = lid AND s.retracted_at IS NOT NULL
                                               AND coalesce(s.resumed_at > starts, true));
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
    FROM facts_in(n) fact, unnest(keys_of(fact)) k,
         LATERAL (SELECT x.node_id FROM watchers x
                  WHERE x.ledger_id = n.ledger_id AND x.key = k AND x.ends_at >= coalesce(n.stamped_at, '-infinity')
                    AND x.starts_at <= coalesce(n.stamped_at, 'infinity') OFFSET 0) w;
END;

-- Every step with a window.
CREATE OR REPLACE FUNCTION all_watchers(lid integer) RETURNS bigint[]
LANGUAGE sql STABLE
RETURN ARRAY(SELECT DISTINCT w.node_id FROM watchers w WHERE w.ledger_id = lid);

-- What spoils one of a step's windows: a record that it did not count or, where the source is void, the step's own id.
CREATE OR REPLACE FUNCTION first_intruder(lid integer, id bigint) RETURNS bigint
LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN (SELECT min(stray.id)
            FROM watches_of(lid, id) w,
                 LATERAL (SELECT evidence_in(lid, w.pattern, w.source, w.starts_at, w.ends_at)
                          EXCEPT
                          SELECT jsonb_array_elements(w.counted)::bigint
                          UNION ALL
                          SELECT id WHERE is_void(lid, w.source, w.starts_at)) stray (id));
END $$;

CREATE OR REPLACE FUNCTION mark_intruded(lid integer, ids bigint[]) RETURNS TABLE (node_id bigint, cause_id bigint)
LANGUAGE plpgsql AS $$
DECLARE
    intruder bigint;
BEGIN
    IF NOT EXISTS (SELECT FROM watchers w WHERE w.ledger_id = lid) THEN
        RETURN;
    END IF;
    FOR node_id, cause_id IN
        SELECT affected.node_id, max(affected.evidence_id)
        FROM (SELECT watcher_id, n.node_id FROM unnest(ids) id, node_at(lid, id) n, watchers_of(n) watcher_id
              WHERE n.role = 'evidence'
              UNION ALL
              SELECT id, NULL FROM unnest(ids) id
              WHERE EXISTS (SELECT FROM verdicts v WHERE v.node_id = id AND v.ledger_id = lid AND v.watches IS NOT NULL OFFSET 0)
             ) affected (node_id, evidence_id)
        GROUP BY affected.node_id
    LOOP
        intruder := first_intruder(lid, node_id);
        IF (SELECT s.intruded FROM state_at(lid, mark_intruded.node_id) s) <> (intruder IS NOT NULL) THEN
            PERFORM set_marks(lid, ARRAY[node_id], jsonb_build_object('intruded', intruder IS NOT NULL));
            cause_id := coalesce(intruder, cause_id);
            RETURN NEXT;
        END IF;
    END LOOP;
END $$;
