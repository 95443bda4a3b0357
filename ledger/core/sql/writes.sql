-- How every write begins and ends.
--
-- begin_write takes the ledger's head row, so writers take turns. Under READ COMMITTED the next one waits and then
-- sees all that came before; at stricter levels it gets a serialization failure rather than a stale snapshot.
-- In between, the head travels as a value that hands out gapless ids. end_write stores it.

CREATE OR REPLACE FUNCTION new_ids(last_before bigint, last_now bigint) RETURNS bigint[]
LANGUAGE sql IMMUTABLE
RETURN CASE WHEN last_now <> last_before THEN ARRAY[last_before + 1, last_now] END;

CREATE OR REPLACE FUNCTION end_write(head ledgers, what text, why text DEFAULT NULL) RETURNS ledgers
LANGUAGE plpgsql AS $$
DECLARE
    previous ledgers;
    entry chain;
BEGIN
    SELECT * INTO previous FROM ledgers l WHERE l.ledger_id = head.ledger_id;
    entry.spans := jsonb_strip_nulls(jsonb_build_object(
        'act', new_ids(previous.last_act_id, head.last_act_id),
        'change', new_ids(previous.last_change_id, head.last_change_id),
        'derivation', new_ids(previous.last_derivation_id, head.last_derivation_id),
        'node', new_ids(previous.last_node_id, head.last_node_id),
        'outcome', new_ids(previous.last_outcome_id, head.last_outcome_id),
        'use', new_ids(previous.last_use_id, head.last_use_id),
        'verdict', new_ids(previous.last_verdict_id, head.last_verdict_id)));
    IF entry.spans = '{}' THEN
        RETURN previous;
    END IF;

    INSERT INTO history
    SELECT * FROM states s
    WHERE s.change_id > previous.last_change_id AND s.change_id <= head.last_change_id AND s.ledger_id = head.ledger_id;

    entry.ledger_id := head.ledger_id;
    entry.position := head.position;
    entry.written_at := head.written_at;
    entry.login := CASE WHEN what = 'verify' THEN login()::text ELSE actor() END;  -- A check is never a principal's.
    entry.action := what;
    entry.reason := why;
    entry.seals := seals_in(head.ledger_id, entry.spans);
    entry.hash := entry_hash(previous.hash, entry);
    INSERT INTO chain SELECT entry.*;

    UPDATE ledgers l
    SET (position, written_at, hash, last_node_id, last_derivation_id, last_verdict_id, last_outcome_id, last_change_id,
         last_use_id, last_act_id)
      = (head.position, head.written_at, entry.hash, head.last_node_id, head.last_derivation_id, head.last_verdict_id,
         head.last_outcome_id, head.last_change_id, head.last_use_id, head.last_act_id)
    WHERE l.ledger_id = head.ledger_id
    RETURNING * INTO head;
    RETURN head;
END $$;

CREATE OR REPLACE FUNCTION begin_write(ledger_name text) RETURNS ledgers
LANGUAGE plpgsql AS $$
DECLARE
    lid integer := granted_ledger(ledger_name);
    head ledgers;
    due bigint[];
BEGIN
    IF lid IS NULL THEN
        PERFORM checked_text(to_jsonb(ledger_name), 'ledger', @NAME_BYTES@);
        PERFORM create_ledger(ledger_name);
        lid := granted_ledger(ledger_name);
    END IF;
    head := take_head(lid);
    IF narrowed_to() IS NOT NULL THEN
        PERFORM principal();  -- It may have been revoked while this write waited for its turn.
    END IF;
    head.position := head.position + 1;
    head.written_at := greatest(clock_timestamp(), head.written_at + interval '1 microsecond');

    -- Readers already see what the clock has changed. It enters the history, and so the feed, as a write of its own.
    due := ARRAY(SELECT s.node_id FROM states s WHERE s.ledger_id = lid AND s.due_at <= head.written_at);
    IF due <> '{}' THEN
        head := end_write(settle(head, due), 'clock', 'time passed');
        head.position := head.position + 1;
        head.written_at := head.written_at + interval '1 microsecond';
    END IF;
    RETURN head;
END $$;

-- Enters what the clock has changed, if anything, ahead of the next write.
CREATE OR REPLACE FUNCTION ledger_client.tick(ledger_name text, may_wait boolean) RETURNS void
LANGUAGE plpgsql SECURITY DEFINER SET search_path = ledger_private, pg_temp AS $$
DECLARE
    lid constant integer := granted_ledger(ledger_name);
BEGIN
    IF current_setting('transaction_read_only')::boolean
       OR NOT EXISTS (SELECT FROM states s WHERE s.ledger_id = lid AND s.due_at <= statement_timestamp()) THEN
        RETURN;
    ELSIF may_wait OR try_head(lid) THEN
        PERFORM begin_write(ledger_name);
    END IF;
END $$;

-- Ends a write, and returns the statuses that it changed.
CREATE OR REPLACE FUNCTION end_with_changes(head ledgers, what text, why text DEFAULT NULL)
RETURNS TABLE (node_id bigint, status text, was text, claim text)
LANGUAGE plpgsql AS $$
DECLARE
    before_id constant bigint := (SELECT l.last_change_id FROM ledgers l WHERE l.ledger_id = head.ledger_id);
BEGIN
    PERFORM end_write(head, what, why);
    RETURN QUERY
    SELECT h.node_id, h.status, h.was, n.claim
    FROM history h, node_at(head.ledger_id, h.node_id) n
    WHERE h.change_id > before_id AND h.change_id <= head.last_change_id AND h.ledger_id = head.ledger_id AND h.status <> h.was
    ORDER BY h.node_id;
END $$;
