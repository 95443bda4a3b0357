-- What a client reads before it submits records. None of it takes the head.

-- [id, tree] for each of the nodes that exists, with a null tree unless it is its own ground. A verifier checks new steps against these.
CREATE OR REPLACE FUNCTION ledger_client.cited_formulas(ledger_name text, ids bigint[]) RETURNS jsonb
LANGUAGE plpgsql STABLE SECURITY DEFINER SET search_path = ledger_private, pg_temp AS $$
DECLARE
    lid constant integer := granted_ledger(ledger_name);
BEGIN
    RETURN (SELECT coalesce(jsonb_agg(jsonb_build_array(id, CASE WHEN NOT is_seen_through(n) THEN n.tree END)), '[]') FROM unnest(ids) id, node_at(lid, id) n);
END $$;

-- The predicates with latest_by. Whether a record is bad input depends on nothing else that is stored.
CREATE OR REPLACE FUNCTION ledger_client.changing_predicates(ledger_name text) RETURNS SETOF text
LANGUAGE plpgsql STABLE SECURITY DEFINER SET search_path = ledger_private, pg_temp AS $$
DECLARE
    lid constant integer := granted_ledger(ledger_name);
BEGIN
    RETURN QUERY SELECT p.name FROM predicates p WHERE p.ledger_id = lid AND p.latest_by IS NOT NULL;
END $$;
