-- A memory is a step in prose on passages. One with a key is replaced by another with that key, whose passages are later
-- and at least as strong.

CREATE OR REPLACE FUNCTION keys_among(lid integer, ids bigint[]) RETURNS SETOF text
LANGUAGE sql STABLE
BEGIN ATOMIC
    SELECT DISTINCT n.memory_key FROM unnest(ids) id, node_at(lid, id) n WHERE n.memory_key IS NOT NULL;
END;

CREATE OR REPLACE FUNCTION memory_keys(lid integer) RETURNS TABLE (key text, first_id bigint)
LANGUAGE sql STABLE
BEGIN ATOMIC
    SELECT n.memory_key, min(n.node_id) FROM lookups x, node_at(lid, x.node_id) n
    WHERE x.key = short_key('memory keys') AND x.ledger_id = lid AND n.memory_key IS NOT NULL
    GROUP BY n.memory_key;
END;

-- A key's memories, newest first, each with the newest that replaces it. One `holds` if it would stand but for that.
-- A passage that marks a node could rest on the very memory to be replaced, so a memory on it replaces nothing.
CREATE OR REPLACE FUNCTION memories_of(lid integer, wanted text, moment timestamptz)
RETURNS TABLE (node_id bigint, holds boolean, successor_id bigint, is_replaced boolean, was_replaced boolean)
LANGUAGE plpgsql STABLE AS $$
DECLARE
    m record;
    -- Slot 1 is for the newest that may replace any other, and slot 2 for the newest that may replace a guess.
    newest bigint[] := '{NULL,NULL}';
    newest_passages bigint[] := newest;
BEGIN
    FOR m IN
        SELECT n.node_id, s.replaced, (s.remains -> 'replaced_by')::bigint AS erased_id, under.*,
               NOT (s.standing IN ('retracted', 'verification_failed') OR under.has_fallen)
               AND (expires_at(n, s) <= moment) IS NOT TRUE AS holds
        FROM lookups x, node_at(lid, x.node_id) n, state_at(lid, x.node_id) s,
             LATERAL (SELECT max(p.stamped_at) AS said_at, (array_agg(id ORDER BY p.stamped_at DESC, id DESC))[1] AS passage_id,
                             1 + bool_or(t.condition_ids IS DISTINCT FROM '{}')::integer AS slot,
                             bool_or(has_fallen(t.standing)) AS has_fallen, bool_or(p.parent_ids <> '{}') AS marks
                      FROM unnest(n.parent_ids) id, node_at(lid, id) p, state_at(lid, id) t) under
        WHERE x.key = short_key('memory key ' || wanted) AND x.ledger_id = lid AND n.memory_key = wanted
        ORDER BY under.said_at DESC, under.passage_id DESC, n.node_id
    LOOP
        node_id := m.node_id;
        holds := m.holds;
        successor_id := coalesce(CASE WHEN newest_passages[m.slot] <> m.passage_id THEN newest[m.slot] END, m.erased_id);
        is_replaced := successor_id IS NOT NULL;
        was_replaced := m.replaced;
        RETURN NEXT;
        CONTINUE WHEN NOT holds OR m.marks;
        FOR slot IN m.slot..2 LOOP
            newest[slot] := coalesce(newest[slot], m.node_id);
            newest_passages[slot] := coalesce(newest_passages[slot], m.passage_id);
        END LOOP;
    END LOOP;
END $$;

CREATE OR REPLACE FUNCTION mark_memories(lid integer, changed bigint[], moment timestamptz) RETURNS TABLE (node_id bigint, cause_id bigint)
LANGUAGE plpgsql AS $$
DECLARE
    replaced boolean;
BEGIN
    IF NOT EXISTS (SELECT FROM lookups x WHERE x.key = short_key('memory keys') AND x.ledger_id = lid) THEN
        RETURN;
    END IF;
    FOR node_id, cause_id, replaced IN
        SELECT m.node_id, m.successor_id, m.is_replaced FROM keys_among(lid, changed) key, memories_of(lid, key, moment) m
        WHERE m.is_replaced <> m.was_replaced
    LOOP
        PERFORM set_marks(lid, ARRAY[node_id], jsonb_build_object('replaced', replaced));
        RETURN NEXT;
    END LOOP;
END $$;
