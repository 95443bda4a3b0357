-- What agents did on the strength of a belief, and the feed that tells them when it changes.

-- `id` is any node of the belief. A belief that does not stand may be recorded as used too: that is what auditors look for.
CREATE OR REPLACE FUNCTION ledger.record_use(ledger_name text, id bigint, kind text, tier integer DEFAULT 1, note text DEFAULT NULL,
                                             OUT use_id bigint, OUT belief_id bigint, OUT status text)
LANGUAGE plpgsql SECURITY DEFINER SET search_path = ledger_private, pg_temp AS $$
DECLARE
    head ledgers := begin_write(ledger_name);
    lid constant integer := head.ledger_id;
    best record;
BEGIN
    PERFORM checked_object(jsonb_build_object('kind', kind, 'tier', tier, 'note', note), NULL, '{
        "kind": ["answer", "alert", "dispatch", "project", "experiment"], "tier": [0, 1, 2, 3, 4], "note": "text"}', '{kind,tier}');
    belief_id := (existing_node(lid, id)).belief_id;
    SELECT * INTO best FROM belief_row(lid, belief_id, head.written_at);
    IF best.claim IS NULL THEN
        PERFORM bad_input(format('node %s', id), 'it was erased');
    END IF;
    PERFORM charge(lid, '{"uses": 1}');
    head.last_use_id := head.last_use_id + 1;
    use_id := head.last_use_id;
    status := best.status;
    INSERT INTO uses VALUES (lid, use_id, head.position, belief_id, best.node_id, status, kind, tier, note, gen_random_uuid());
    PERFORM end_write(head, 'use');
END $$;

-- A belief's status when a write had ended. Every write first enters what the clock changed, so the stored ones will do.
CREATE OR REPLACE FUNCTION belief_status_after(lid integer, id bigint, write bigint) RETURNS text
LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN (SELECT latest.status
            FROM belief_nodes(lid, id) n, past_state(lid, n.node_id, 'infinity', write) latest
            ORDER BY status_rank(latest.status)
            LIMIT 1);
END $$;

-- Changes in the status of beliefs that had been used, in commit order. Writers take turns, so ids are handed out in that
-- order and a reader that resumes after the last event_id it saw misses nothing.
CREATE OR REPLACE FUNCTION ledger.feed(ledger_name text, after bigint DEFAULT 0, most integer DEFAULT 1000)
RETURNS TABLE (event_id bigint, changed_at timestamptz, belief_id bigint, claim text, was text, status text, cause_id bigint,
               reason text, use_ids bigint[], tier smallint)
LANGUAGE plpgsql SECURITY DEFINER SET search_path = ledger_private, pg_temp AS $$
DECLARE
    head ledgers;
    lid integer;
    change record;
BEGIN
    PERFORM ledger_client.tick(ledger_name, false);
    head := head_of(ledger_name);
    lid := head.ledger_id;
    FOR change IN
        SELECT h.change_id, h.position, h.changed_at, h.cause_id, n.belief_id, n.claim, used.ids, used.tier
        FROM changes_between(head, after, head.last_change_id) h, node_at(lid, h.node_id) n,
             LATERAL (SELECT array_agg(u.use_id ORDER BY u.use_id) AS ids, max(u.tier) AS tier
                      FROM uses u WHERE u.belief_id = n.belief_id AND u.ledger_id = lid AND u.position < h.position) used
        WHERE h.status IS DISTINCT FROM h.was AND used.ids IS NOT NULL
        ORDER BY h.change_id
    LOOP
        EXIT WHEN most <= 0;
        -- One event for a belief and a write: the last of its nodes to change stands for them all.
        CONTINUE WHEN EXISTS (
            SELECT FROM belief_nodes(lid, change.belief_id) n,
                        LATERAL (SELECT FROM all_history h
                                 WHERE h.node_id = n.node_id AND h.ledger_id = lid AND h.change_id > change.change_id
                                   AND h.position = change.position AND h.status IS DISTINCT FROM h.was OFFSET 0) later);
        was := belief_status_after(lid, change.belief_id, change.position - 1);
        status := belief_status_after(lid, change.belief_id, change.position);
        CONTINUE WHEN was = status;
        SELECT change.change_id, change.changed_at, change.belief_id, change.claim, change.cause_id, coalesce(c.reason, c.action),
               change.ids, change.tier
        INTO event_id, changed_at, belief_id, claim, cause_id, reason, use_ids, tier
        FROM chain c WHERE c.position = change.position AND c.ledger_id = lid;
        RETURN NEXT;
        most := most - 1;
    END LOOP;
END $$;
