-- Withdrawing nodes, and taking that back.

CREATE OR REPLACE FUNCTION set_retracted(head ledgers, ids bigint[], withdrawn boolean) RETURNS ledgers
LANGUAGE plpgsql AS $$
BEGIN
    WITH changed AS (UPDATE states s SET retracted = withdrawn
                     WHERE s.node_id = ANY (ids) AND s.ledger_id = head.ledger_id AND s.retracted <> withdrawn
                     RETURNING s.node_id)
    SELECT ARRAY(SELECT changed.node_id FROM changed) INTO ids;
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

CREATE OR REPLACE FUNCTION ledger_client.retract_source(ledger_name text, source_name text, reason text)
RETURNS TABLE (node_id bigint, status text, was text, claim text)
LANGUAGE plpgsql SECURITY DEFINER SET search_path = ledger_private, pg_temp AS $$
DECLARE
    head ledgers := begin_write(ledger_name);
BEGIN
    PERFORM existing_source(head.ledger_id, source_name);
    head := set_retracted(head, ARRAY(SELECT n.node_id FROM all_nodes(head) n WHERE n.source = source_name), true);
    RETURN QUERY SELECT * FROM end_with_changes(head, 'retract', checked_reason(reason));
END $$;

CREATE OR REPLACE FUNCTION ledger_client.restore(ledger_name text, id bigint, reason text)
RETURNS TABLE (node_id bigint, status text, was text, claim text)
LANGUAGE plpgsql SECURITY DEFINER SET search_path = ledger_private, pg_temp AS $$
DECLARE
    head constant ledgers := begin_write(ledger_name);
BEGIN
    IF (existing_node(head.ledger_id, id)).erased_seal IS NOT NULL THEN
        PERFORM bad_input(format('node %s', id), 'it was erased, which cannot be undone');
    END IF;
    RETURN QUERY SELECT * FROM end_with_changes(set_retracted(head, ARRAY[id], false), 'restore', checked_reason(reason));
END $$;
