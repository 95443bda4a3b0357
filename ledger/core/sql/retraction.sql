-- Withdrawing nodes, and taking that back.

CREATE OR REPLACE FUNCTION set_retracted(head ledgers, ids bigint[], withdrawn boolean) RETURNS ledgers
LANGUAGE plpgsql AS $$
BEGIN
    ids := ARRAY(SELECT DISTINCT id FROM unnest(ids) id, state_at(head.ledger_id, id) s WHERE s.retracted <> withdrawn);
    PERFORM set_marks(head.ledger_id, ids, jsonb_build_object('retracted', withdrawn));
    RETURN settle(head, ids);
END $$;

CREATE OR REPLACE FUNCTION checked_reason(reason text) RETURNS text
LANGUAGE sql
RETURN checked_text(to_jsonb(reason), 'reason', @CLAIM_BYTES@);

-- A writer may retract what it wrote, while it still holds the source. An administrator may retract anything.
CREATE OR REPLACE FUNCTION ledger.retract(ledger_name text, id bigint, reason text)
RETURNS TABLE (node_id bigint, status text, was text, claim text)
LANGUAGE plpgsql SECURITY DEFINER SET search_path = ledger_private, pg_temp AS $$
DECLARE
    head constant ledgers := begin_write(ledger_name);
    n constant nodes := existing_node(head.ledger_id, id);
    author constant text := (SELECT c.login FROM chain c WHERE c.position = n.position AND c.ledger_id = n.ledger_id);
BEGIN
    IF NOT is_admin() AND (author <> actor() OR n.source IS NOT NULL AND NOT may_write_from(n.ledger_id, n.source)) THEN
        PERFORM forbid(format('node %s is not for %s to retract', id, actor()),
                       'A writer retracts only what it wrote, from sources that it still holds. Ask an administrator.');
    ELSIF NOT is_admin() AND n.source IS NULL AND n.tree IS NOT NULL THEN
        -- The worker never writes a retracted step again, so this would let a writer suppress what the evidence implies.
        PERFORM forbid(format('node %s is a formal step, which stands or falls with its parents', id),
                       'Retract the input that is wrong, or ask an administrator.');
    END IF;
    RETURN QUERY SELECT * FROM end_with_changes(set_retracted(head, ARRAY[id], true), 'retract', checked_reason(reason));
END $$;

-- A step whose window was void may never have been written, so the worker looks at every window again.
CREATE OR REPLACE FUNCTION set_source_retracted(head ledgers, source_name text, since timestamptz) RETURNS ledgers
LANGUAGE plpgsql AS $$
BEGIN
    UPDATE sources s SET retracted_at = since, resumed_at = NULL WHERE s.name = source_name AND s.ledger_id = head.ledger_id;
    UPDATE bookmarks b SET revisit_at = '0100-01-01Z' WHERE b.ledger_id = head.ledger_id AND since IS NULL;
    RETURN settle(record_setting(head, 'source', source_name), '{}', all_watchers(head.ledger_id));
END $$;

-- A source that was retracted as a whole is heard again from its next input on.
CREATE OR REPLACE FUNCTION resume_sources(head ledgers, after_id bigint) RETURNS ledgers
LANGUAGE plpgsql AS $$
DECLARE
    names constant text[] := ARRAY(SELECT DISTINCT n.source FROM nodes_between(head.ledger_id, after_id, head.last_node_id) n);
    resumed text;
BEGIN
    FOR resumed IN
        UPDATE sources s SET resumed_at = head.written_at
        WHERE s.name = ANY (names) AND s.ledger_id = head.ledger_id AND s.retracted_at IS NOT NULL AND s.resumed_at IS NULL RETURNING s.name
    LOOP
        head := record_setting(head, 'source', resumed);
    END LOOP;
    RETURN head;
END $$;

CREATE OR REPLACE FUNCTION ledger_client.retract_source(ledger_name text, source_name text, reason text)
RETURNS TABLE (node_id bigint, status text, was text, claim text)
LANGUAGE plpgsql SECURITY DEFINER SET search_path = ledger_private, pg_temp AS $$
DECLARE
    head ledgers := begin_write(ledger_name);
BEGIN
    PERFORM existing_source(head.ledger_id, source_name);
    head := set_source_retracted(head, source_name, head.written_at);
    head := set_retracted(head, ARRAY(SELECT n.node_id FROM all_nodes(head) n WHERE n.source = source_name), true);
    RETURN QUERY SELECT * FROM end_with_changes(head, 'retract', checked_reason(reason));
END $$;

-- The inputs that fell with their source as a whole, and have not been restored or erased since.
CREATE OR REPLACE FUNCTION retracted_with(head ledgers, source_name text) RETURNS bigint[]
LANGUAGE plpgsql STABLE AS $$
DECLARE
    lid constant integer := head.ledger_id;
    moments constant text[] := ARRAY(
        SELECT a.state ->> 'retracted_at' FROM acts a
        WHERE a.act_id BETWEEN 1 AND head.last_act_id AND a.ledger_id = lid AND (a.kind, a.subject) = ('source', source_name));
BEGIN
    RETURN ARRAY(SELECT n.node_id FROM all_nodes(head) n, state_at(lid, n.node_id) s
                 WHERE n.source = source_name AND s.retracted AND n.erased_seal IS NULL
                   AND (SELECT instant(h.changed_at) FROM history h
                        WHERE h.node_id = n.node_id AND h.ledger_id = lid AND h.status = 'retracted' AND h.was <> 'retracted'
                        ORDER BY h.change_id DESC LIMIT 1) = ANY (moments));
END $$;

CREATE OR REPLACE FUNCTION ledger_client.restore_source(ledger_name text, source_name text, reason text)
RETURNS TABLE (node_id bigint, status text, was text, claim text)
LANGUAGE plpgsql SECURITY DEFINER SET search_path = ledger_private, pg_temp AS $$
DECLARE
    head ledgers := begin_write(ledger_name);
BEGIN
    IF (existing_source(head.ledger_id, source_name)).retracted_at IS NULL THEN
        PERFORM bad_input(format('source %L', source_name), 'it does not stand retracted as a whole');
    END IF;
    head := set_source_retracted(set_retracted(head, retracted_with(head, source_name), false), source_name, NULL);
    RETURN QUERY SELECT * FROM end_with_changes(head, 'restore', checked_reason(reason));
END $$;

CREATE OR REPLACE FUNCTION ledger_client.restore(ledger_name text, id bigint, reason text)
RETURNS TABLE (node_id bigint, status text, was text, claim text)
LANGUAGE plpgsql SECURITY DEFINER SET search_path = ledger_private, pg_temp AS $$
DECLARE
    head ledgers := begin_write(ledger_name);
    n constant nodes := existing_node(head.ledger_id, id);
    repeated constant bigint := (SELECT s.repeats_id FROM state_at(n.ledger_id, id) s);
    is_last constant boolean := EXISTS (SELECT FROM sources s WHERE s.name = n.source AND s.ledger_id = n.ledger_id
                                                                AND s.retracted_at IS NOT NULL)
                                AND retracted_with(head, n.source) = ARRAY[id];
BEGIN
    IF n.erased_seal IS NOT NULL THEN
        PERFORM bad_input(format('node %s', id), 'it was erased, which cannot be undone');
    ELSIF repeated IS NOT NULL THEN
        PERFORM bad_input(format('node %s', id), format('it makes step %s again, which was retracted. Restore that one', repeated));
    END IF;
    head := set_retracted(head, ARRAY[id], false);
    IF is_last THEN
        head := set_source_retracted(head, n.source, NULL);
    END IF;
    RETURN QUERY SELECT * FROM end_with_changes(head, 'restore', checked_reason(reason));
END $$;
