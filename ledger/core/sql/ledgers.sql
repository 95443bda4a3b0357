-- Whole ledgers: listing them, and deleting one.

CREATE OR REPLACE FUNCTION ledger_client.ledgers(prefix text, after_name text, most bigint)
RETURNS TABLE (name text, nodes bigint, written_at timestamptz)
LANGUAGE plpgsql STABLE SECURITY DEFINER SET search_path = ledger_private, pg_temp AS $$
BEGIN
    RETURN QUERY
    SELECT l.name, l.last_node_id, l.written_at FROM granted_ledgers l
    WHERE l.name > after_name AND starts_with(l.name, prefix) ORDER BY l.name LIMIT most;
END $$;

-- Returns how many nodes it had, or NULL if there is no such ledger. The head goes first, which waits for keep_ledger().
CREATE OR REPLACE FUNCTION ledger_client.delete_ledger(ledger_name text) RETURNS bigint
LANGUAGE plpgsql SECURITY DEFINER SET search_path = ledger_private, pg_temp AS $$
DECLARE
    lid constant integer := granted_ledger(ledger_name);
    head ledgers;
BEGIN
    IF lid IS NOT NULL THEN
        head := begin_write(ledger_name);
        PERFORM keep_ledger(lid);  -- For its deadline.
        DELETE FROM ledgers l WHERE l.ledger_id = lid;
        @DELETE_FROM_EVERY_TABLE@
    END IF;
    RETURN head.last_node_id;
END $$;
