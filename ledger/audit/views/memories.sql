-- What the pages of memory read.

-- Every memory that still has its words or its passage's, newest first: a step in prose on a passage, or an agent's note.
CREATE OR REPLACE FUNCTION ledger_client.browse_memories(ledger_name text)
RETURNS TABLE (node_id bigint, key text, status text, passage_ids bigint[])
LANGUAGE plpgsql STABLE SECURITY DEFINER SET search_path = ledger_private, pg_temp AS $$
DECLARE
    lid constant integer := granted_ledger(ledger_name);
BEGIN
    RETURN QUERY
    SELECT n.node_id, n.memory_key, status_at(ROW(n.*)::nodes, s, statement_timestamp()), CASE WHEN n.source IS NULL THEN n.parent_ids ELSE '{}' END
    FROM nodes n, state_at(lid, n.node_id) s
    WHERE is_in(n.ledger_id, lid) AND n.tree IS NULL AND n.thread IS NULL
      AND CASE WHEN n.source IS NULL THEN (SELECT p.thread IS NOT NULL AND p.claim IS NOT NULL FROM node_at(lid, n.parent_ids[1]) p)
               ELSE n.claim IS NOT NULL AND n.source ~ '^(agent|token|service):' END
    ORDER BY n.node_id DESC;
END $$;

-- Each source that has been captured, with how many of its passages are served, and how many are left out.
CREATE OR REPLACE FUNCTION ledger_client.browse_speakers(ledger_name text)
RETURNS TABLE (name text, kind text, trusted boolean, served bigint, left_out bigint)
LANGUAGE plpgsql STABLE SECURITY DEFINER SET search_path = ledger_private, pg_temp AS $$
DECLARE
    lid constant integer := granted_ledger(ledger_name);
BEGIN
    RETURN QUERY
    SELECT o.name, o.kind, o.trusted, said.served, said.left_out
    FROM (SELECT n.source, count(*) FILTER (WHERE s.status = 'supported') AS served, count(*) FILTER (WHERE s.status = 'conditional') AS left_out
          FROM nodes n, state_at(lid, n.node_id) s WHERE is_in(n.ledger_id, lid) AND n.thread IS NOT NULL GROUP BY 1) said,
         LATERAL (SELECT * FROM sources x WHERE x.name = said.source AND x.ledger_id = lid OFFSET 0) o
    ORDER BY o.kind = 'model', said.served = 0, o.name;
END $$;

-- Passages of one source or, with none, the conditional ones of all but agents. Newest first.
CREATE OR REPLACE FUNCTION ledger_client.browse_passages(ledger_name text, source_name text, its_status text, skipped bigint, most integer)
RETURNS TABLE (node_id bigint, total bigint)
LANGUAGE plpgsql STABLE SECURITY DEFINER SET search_path = ledger_private, pg_temp AS $$
DECLARE
    lid constant integer := granted_ledger(ledger_name);
BEGIN
    RETURN QUERY
    SELECT n.node_id, count(*) OVER () FROM nodes n, state_at(lid, n.node_id) s
    WHERE is_in(n.ledger_id, lid) AND n.thread IS NOT NULL AND s.status = its_status
      AND coalesce(n.source = source_name, NOT starts_with(n.source, 'agent:'))
    ORDER BY n.node_id DESC OFFSET skipped LIMIT most;
END $$;

-- The versions of a passage's text, the latest first.
CREATE OR REPLACE FUNCTION ledger_client.versions(ledger_name text, id bigint)
RETURNS TABLE (derivation_id bigint, captured_at timestamptz, node_ids bigint[])
LANGUAGE plpgsql STABLE SECURITY DEFINER SET search_path = ledger_private, pg_temp AS $$
DECLARE
    lid constant integer := granted_ledger(ledger_name);
    n constant nodes := existing_node(lid, id);
BEGIN
    RETURN QUERY SELECT v.derivation_id, v.captured_at, v.node_ids FROM versions_of(lid, n.origin_key) v LIMIT 100;
END $$;
