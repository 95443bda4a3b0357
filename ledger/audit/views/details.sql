-- What the page of one belief reads.

-- Whether `n` may itself be why `top`, which rests on it or is it, has `status`. The first such node is the cause:
-- later ones may only have inherited its expiry or its start.
CREATE OR REPLACE FUNCTION explains(n nodes, s states, top nodes, top_state states, status text, moment timestamptz)
RETURNS boolean
LANGUAGE sql STABLE
RETURN coalesce(CASE WHEN has_fallen(top_state.standing) THEN has_fallen(s.standing) AND s.standing <> 'undermined'
                     WHEN status = 'expired' THEN expires_at(n, s) = expires_at(top, top_state)
                     WHEN status = 'contradicted' THEN n.node_id = top.node_id
                     WHEN status = 'undermined' THEN least(s.contradicted_from, s.lemma_contradicted_from) <= moment
                     WHEN top_state.standing = 'pending' THEN s.standing = 'pending' AND s.awaits_verdict
                     WHEN status = 'pending' THEN begins_at(n, s) = begins_at(top, top_state) END, false);

-- A node and all that it rests on, without their words. No rows if there is no such node.
CREATE OR REPLACE FUNCTION ledger_client.outline(ledger_name text, id bigint)
RETURNS TABLE (node_id bigint, parent_ids bigint[], role text, origin bytea, at_fault boolean, is_condition boolean)
LANGUAGE plpgsql STABLE SECURITY DEFINER SET search_path = ledger_private, pg_temp AS $$
DECLARE
    lid constant integer := granted_ledger(ledger_name);
    moment constant timestamptz := statement_timestamp();
    top constant nodes := (SELECT n FROM node_at(lid, id) n);
    top_state constant states := (SELECT s FROM state_at(lid, id) s);
    top_status constant text := status_at(top, top_state, moment);
BEGIN
    RETURN QUERY
    SELECT n.node_id, n.parent_ids, n.role, CASE WHEN n.role = 'evidence' THEN n.origin_key END,
           explains(n, s, top, top_state, top_status, moment),
           CASE WHEN s.condition_ids IS NULL THEN is_condition(n) ELSE n.node_id = ANY (s.condition_ids) END
    FROM with_ancestors(lid, ARRAY[id]) a, node_at(lid, a) n, state_at(lid, a) s
    ORDER BY n.node_id;
END $$;

-- What stands in a superseded node's place now, if one node does.
CREATE OR REPLACE FUNCTION successor_of(n nodes, s states, moment timestamptz) RETURNS bigint
LANGUAGE plpgsql STABLE AS $$
DECLARE
    lid constant integer := n.ledger_id;
BEGIN
    IF n.memory_key IS NOT NULL THEN
        RETURN (SELECT m.successor_id FROM memories_of(lid, n.memory_key, moment) m WHERE m.node_id = n.node_id);
    ELSIF s.outdated_at <= moment THEN
        RETURN (SELECT r.node_id
                FROM member_at(lid, n.node_id) own,
                     LATERAL (SELECT * FROM series x WHERE x.series_key = own.series_key AND x.ledger_id = lid AND x.stamped_at > own.stamped_at
                                                       AND x.stamped_at <= moment ORDER BY x.stamped_at DESC OFFSET 0) r,
                     node_at(lid, r.node_id) later, state_at(lid, r.node_id) its
                WHERE r.value_key <> own.value_key AND replaces(later, its, moment) AND (is_guess(n, s) OR NOT is_guess(later, its)) LIMIT 1);
    END IF;
    RETURN (SELECT cause.node_id FROM state_at(lid, s.cause_id) cause WHERE cause.node_id <> n.node_id AND NOT cause.retracted);
END $$;

-- The words of some nodes. Each text is cut at `most` characters, and one more to show that it was cut.
CREATE OR REPLACE FUNCTION ledger_client.node_details(ledger_name text, ids bigint[], most integer)
RETURNS TABLE (node_id bigint, belief_id bigint, claim text, formula text, gloss text, label text, status text, reason text,
               confidence double precision, assurance text, grader text, transform text, role text, depth integer,
               assumptions text[], source text, source_ref text, origin text, excerpt text, excerpt_bytes integer,
               excerpt_hash text, stamped_at timestamptz, valid_from timestamptz, valid_until timestamptz,
               written_at timestamptz, producer text, reservation text, successor_id bigint, is_passage boolean, takes_verdict boolean)
LANGUAGE plpgsql STABLE SECURITY DEFINER SET search_path = ledger_private, pg_temp AS $$
DECLARE
    lid constant integer := granted_ledger(ledger_name);
    moment constant timestamptz := statement_timestamp();
    cut constant integer := most + 1;
BEGIN
    RETURN QUERY
    SELECT n.node_id, n.belief_id, left(n.claim, cut), left(n.formula, cut), left(n.gloss, cut), label_at(n, s, moment),
           status_at(n, s, moment),
           left(status_reason(n, s, moment)
                || coalesce(CASE WHEN NOT v.passed AND s.standing = 'verification_failed' THEN ': ' || v.reason END, ''), cut),
           s.confidence::double precision, s.assurance, v.grader, coalesce(v.warrant ->> 'transform', n.transform_type), n.role, n.depth,
           ARRAY(SELECT left(a, cut) FROM unnest(n.assumptions) a), n.source, left(n.source_ref, cut), left(n.origin, cut),
           left(n.excerpt, cut), coalesce(octet_length(n.excerpt), 0), hex(key_of(n.excerpt)), n.stamped_at,
           greatest(n.valid_from, s.valid_from), expires_at(n, s),
           (SELECT c.written_at FROM chain c WHERE c.position = n.position AND c.ledger_id = lid),
           (SELECT left(d.producer, cut) FROM derivations d WHERE d.derivation_id = n.derivation_id AND d.ledger_id = lid),
           CASE WHEN v.warrant IS NOT NULL THEN reservation(lid, id) END,
           CASE WHEN status_at(n, s, moment) = 'superseded' THEN successor_of(n, s, moment) END, n.thread IS NOT NULL,
           n.claim IS NOT NULL AND (n.source IS NULL OR n.copies_agent IS NOT NULL) AND (v.grader = 'exact' AND v.warrant -> 'own_words' IS NULL) IS NOT TRUE
    FROM unnest(ids) WITH ORDINALITY asked (id, place) CROSS JOIN node_at(lid, id) n CROSS JOIN state_at(lid, id) s
    LEFT JOIN deciding_verdict(lid, id) v ON true
    ORDER BY asked.place;
END $$;

-- The other nodes that make the same claim, strongest first.
CREATE OR REPLACE FUNCTION ledger_client.other_derivations(ledger_name text, id bigint, most integer)
RETURNS TABLE (node_id bigint, total bigint)
LANGUAGE plpgsql STABLE SECURITY DEFINER SET search_path = ledger_private, pg_temp AS $$
DECLARE
    lid constant integer := granted_ledger(ledger_name);
BEGIN
    RETURN QUERY
    SELECT (b.node).node_id, count(*) OVER ()
    FROM node_at(lid, id) n, nodes_of_belief(lid, n.belief_id, NULL, NULL) b
    WHERE (b.node).node_id <> id
    ORDER BY status_rank(b.status), grader_rank((b.state).assurance), (b.state).confidence DESC, 1
    LIMIT most;
END $$;

-- The conflicts that some nodes are in, on either side: one that a node wins is worth knowing of too.
CREATE OR REPLACE FUNCTION ledger_client.conflicts_of(ledger_name text, ids bigint[], most integer)
RETURNS TABLE (node_id bigint, rival_id bigint, kind text, total bigint)
LANGUAGE plpgsql STABLE SECURITY DEFINER SET search_path = ledger_private, pg_temp AS $$
DECLARE
    lid constant integer := granted_ledger(ledger_name);
BEGIN
    RETURN QUERY
    SELECT n.node_id, r.node_id, min(r.kind), count(*) OVER ()
    FROM unnest(ids) WITH ORDINALITY asked (id, place), node_at(lid, asked.id) n, state_at(lid, asked.id) s, rivals_of(n, s) r
    WHERE stands(s.standing) AND stands(r.standing) AND r.begins_at <= statement_timestamp()
    GROUP BY asked.place, n.node_id, r.node_id
    ORDER BY asked.place, r.node_id
    LIMIT most;
END $$;

CREATE OR REPLACE FUNCTION ledger_client.uses_of(ledger_name text, belief bigint, most integer)
RETURNS TABLE (used_at timestamptz, login text, kind text, tier smallint, note text, status text, total bigint)
LANGUAGE plpgsql STABLE SECURITY DEFINER SET search_path = ledger_private, pg_temp AS $$
DECLARE
    lid constant integer := granted_ledger(ledger_name);
BEGIN
    RETURN QUERY
    SELECT c.written_at, c.login, u.kind, u.tier, u.note, u.status, u.total
    FROM (SELECT x.*, count(*) OVER () AS total FROM uses x WHERE x.belief_id = belief AND x.ledger_id = lid
          ORDER BY x.use_id DESC LIMIT most) u
    LEFT JOIN chain c ON (c.position, c.ledger_id) = (u.position, lid)
    ORDER BY u.use_id DESC;
END $$;

-- The beliefs that stand, in part or whole, on a node, and the best that each has without it: NULL if nothing that stands.
-- The walk stops after `most` nodes. Support that it did not reach is then taken to be independent, so nothing is ever
-- said to fall that would not. A belief that only the node holds down, by conflict or by replacing it, is not looked for.
CREATE OR REPLACE FUNCTION ledger_client.dependants(ledger_name text, id bigint, most integer)
RETURNS TABLE (belief_id bigint, node_id bigint, status text, status_without text, used boolean, complete boolean)
LANGUAGE plpgsql STABLE SECURITY DEFINER SET search_path = ledger_private, pg_temp AS $$
DECLARE
    lid constant integer := granted_ledger(ledger_name);
    reached constant bigint[] := ARRAY(
        WITH RECURSIVE walk (node_id) AS (
            SELECT id
            UNION
            SELECT child FROM walk, children_of(lid, walk.node_id) child)
        SELECT walk.node_id FROM walk LIMIT most + 1);
    gone constant jsonb := (SELECT jsonb_object_agg(x, true) FROM unnest(reached) x);
BEGIN
    RETURN QUERY
    SELECT touched.belief_id, best.node_id, best.status, best.status_without,
           EXISTS (SELECT FROM uses u WHERE u.belief_id = touched.belief_id AND u.ledger_id = lid OFFSET 0),
           cardinality(reached) <= most
    FROM (SELECT DISTINCT n.belief_id FROM unnest(reached) x, node_at(lid, x) n) touched,
         -- Of the two statuses that stand, the stronger sorts last.
         LATERAL (SELECT min((b.node).node_id) FILTER (WHERE gone ? (b.node).node_id::text) AS node_id, max(b.status) AS status,
                         max(b.status) FILTER (WHERE NOT gone ? (b.node).node_id::text) AS status_without
                  FROM nodes_of_belief(lid, touched.belief_id, NULL, NULL) b WHERE stands(b.status)) best
    WHERE best.node_id IS NOT NULL
    ORDER BY best.node_id;
    IF NOT FOUND THEN  -- A row of NULLs, to say whether the walk was whole.
        complete := cardinality(reached) <= most;
        RETURN NEXT;
    END IF;
END $$;

-- Of the nearest `most` nodes that rest on one, those that are undermined.
CREATE OR REPLACE FUNCTION ledger_client.fallen_with(ledger_name text, id bigint, most integer) RETURNS SETOF bigint
LANGUAGE plpgsql STABLE SECURITY DEFINER SET search_path = ledger_private, pg_temp AS $$
DECLARE
    lid constant integer := granted_ledger(ledger_name);
BEGIN
    RETURN QUERY
    WITH RECURSIVE walk (node_id) AS (
        SELECT id
        UNION
        SELECT child FROM walk, children_of(lid, walk.node_id) child)
    SELECT n.node_id FROM (SELECT * FROM walk LIMIT most + 1) near, node_at(lid, near.node_id) n, state_at(lid, near.node_id) s
    WHERE n.node_id <> id AND status_at(n, s, statement_timestamp()) = 'undermined' ORDER BY 1;
END $$;

-- For a preview, within a transaction that will be rolled back. The first takes the head, and gives the last change.
-- The second gives the nodes that later changes have touched.
CREATE OR REPLACE FUNCTION ledger_client.begin_rehearsal(ledger_name text) RETURNS bigint
LANGUAGE sql SECURITY DEFINER SET search_path = ledger_private, pg_temp
RETURN (end_write(begin_write(ledger_name), 'clock')).last_change_id;

CREATE OR REPLACE FUNCTION ledger_client.rehearsed(ledger_name text, after_id bigint) RETURNS TABLE (node_id bigint, status text, erased boolean)
LANGUAGE plpgsql STABLE SECURITY DEFINER SET search_path = ledger_private, pg_temp AS $$
DECLARE
    head constant ledgers := head_of(ledger_name);
    lid constant integer := head.ledger_id;
BEGIN
    RETURN QUERY
    SELECT n.node_id, status_at(n, s, statement_timestamp()), n.erased_seal IS NOT NULL
    FROM (SELECT DISTINCT h.node_id FROM history h WHERE h.change_id > after_id AND h.change_id <= head.last_change_id AND h.ledger_id = lid) c,
         node_at(lid, c.node_id) n, state_at(lid, c.node_id) s
    ORDER BY 1;
END $$;
