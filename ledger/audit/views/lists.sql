-- The lists that auditors page through, newest first. Each page begins below an id, so a late one costs no more.

-- The nodes that have every one of the words, newest first. It is planned as `rows_with_any` is.
CREATE OR REPLACE FUNCTION nodes_with_words(head ledgers, words text) RETURNS bigint[]
LANGUAGE plpgsql STABLE SET enable_bitmapscan = on SET plan_cache_mode = force_custom_plan AS $$
DECLARE
    lid constant integer := head.ledger_id;
    terms constant text[] := sought_terms(words);
    sought constant bigint[] := term_keys(lid, terms, '');
    said constant bigint[] := term_keys(lid, terms, 'said ');
    heard constant bigint[] := term_keys(lid, terms, 'heard ');
    unindexed constant search_terms[] := unindexed_rows(head, terms, false);
BEGIN
    IF sought = '{}' THEN
        RETURN '{}';
    END IF;
    RETURN ARRAY(
        SELECT t.node_id
        FROM (SELECT * FROM search_terms x WHERE x.ledger_id = lid
              UNION ALL
              SELECT * FROM unnest(unindexed)) t
        WHERE t.keys @> sought OR t.keys @> said OR t.keys @> heard ORDER BY 1 DESC);
END $$;

-- NULL takes any value. Nothing checks evidence, so it fits no assurance.
CREATE OR REPLACE FUNCTION fits(n nodes, s states, its_status text, its_label text, its_assurance text, derived boolean) RETURNS boolean
LANGUAGE sql STABLE
RETURN (its_status IS NULL OR status_at(n, s, statement_timestamp()) = its_status)
   AND (its_label IS NULL OR label_at(n, s, statement_timestamp()) = its_label)
   AND (its_assurance IS NULL OR n.source IS NULL AND s.assurance IS NOT DISTINCT FROM its_assurance)
   AND (derived IS NULL OR (n.source IS NULL) = derived);

-- The newest nodes in a span of ids that fit, and are among the `hits` if those are given. What is not plainly supported
-- is found through the index states_unusual, whose condition is repeated here and for conflicts.
CREATE OR REPLACE FUNCTION fitting_nodes(lid integer, hits bigint[], its_status text, its_label text, its_assurance text, derived boolean,
                                         lowest bigint, highest bigint, most integer) RETURNS SETOF bigint
LANGUAGE plpgsql STABLE AS $$
BEGIN
    IF its_status <> 'supported' OR its_label = 'speculative' OR its_assurance <> 'exact' THEN
        RETURN QUERY
        SELECT s.node_id FROM states s, node_at(lid, s.node_id) n
        WHERE s.ledger_id = lid AND s.node_id BETWEEN lowest AND highest
          AND (s.status <> 'supported' OR num_nonnulls(s.due_at) = 1 OR s.assurance <> 'exact')
          AND (hits IS NULL OR s.node_id IN (SELECT unnest(hits)))
          AND fits(n, ROW(s.*)::states, its_status, its_label, its_assurance, derived)
        ORDER BY s.node_id DESC LIMIT most;
    ELSIF hits IS NOT NULL THEN
        RETURN QUERY
        SELECT h.id FROM unnest(hits) WITH ORDINALITY h (id, place), node_at(lid, h.id) n, state_at(lid, h.id) s
        WHERE h.id BETWEEN lowest AND highest AND fits(n, s, its_status, its_label, its_assurance, derived)
        ORDER BY h.place LIMIT most;
    ELSE
        RETURN QUERY
        SELECT n.node_id FROM nodes n, state_at(lid, n.node_id) s
        WHERE n.ledger_id = lid AND n.node_id BETWEEN lowest AND highest
          AND (its_label IS NULL OR its_label = CASE WHEN n.source IS NULL THEN 'inferred' ELSE n.label END)
          AND fits(ROW(n.*)::nodes, s, its_status, its_label, its_assurance, derived)
        ORDER BY n.node_id DESC LIMIT most;
    END IF;
END $$;

-- A belief is listed if its best node fits, at the `place` of its newest node that fits and has the words.
-- A page passes over at most `reach` ids. If it stops there unfilled, a last row has only the `place` to go on below.
CREATE OR REPLACE FUNCTION ledger_client.browse_beliefs(ledger_name text, words text, its_status text, its_label text, its_assurance text,
                                                        derived boolean, before_id bigint, most integer, reach bigint)
RETURNS TABLE (place bigint, node_id bigint, claim text, label text, status text, assurance text, source text, created_at timestamptz)
LANGUAGE plpgsql STABLE SECURITY DEFINER SET search_path = ledger_private, pg_temp AS $$
DECLARE
    head constant ledgers := head_of(ledger_name);
    lid constant integer := head.ledger_id;
    highest bigint := least(before_id - 1, coalesce(head.last_node_id, 0));
    lowest bigint := greatest(highest - reach + 1, 1);
    batch integer := most;
    hits bigint[];
    ids bigint[];
    served integer;
BEGIN
    IF words IS NOT NULL AND highest > 0 THEN
        hits := nodes_with_words(head, words);
        lowest := 1;
    END IF;
    WHILE most > 0 AND highest >= lowest LOOP
        ids := ARRAY(SELECT fitting_nodes(lid, hits, its_status, its_label, its_assurance, derived, lowest, highest, batch));
        RETURN QUERY
        SELECT g.newest, b.node_id, b.claim, b.epistemic_label, b.status, b.assurance, n.source,
               (SELECT c.written_at FROM chain c WHERE c.position = n.position AND c.ledger_id = lid)
        FROM (SELECT x.belief_id, max(x.node_id) AS newest FROM unnest(ids) id, node_at(lid, id) x GROUP BY 1 ORDER BY 2 DESC) g,
             belief_row(lid, g.belief_id) b, node_at(lid, b.node_id) n, state_at(lid, b.node_id) s
        WHERE fits(n, s, its_status, its_label, its_assurance, derived) AND NOT EXISTS (
            SELECT FROM belief_nodes(lid, g.belief_id) x, state_at(lid, x.node_id) xs
            WHERE x.node_id > g.newest
              AND (hits IS NULL OR x.node_id = ANY (hits)) AND fits(x, xs, its_status, its_label, its_assurance, derived) OFFSET 0)
        ORDER BY g.newest DESC LIMIT most;
        GET DIAGNOSTICS served = ROW_COUNT;
        most := most - served;
        highest := CASE WHEN cardinality(ids) < batch THEN 0 ELSE ids[batch] - 1 END;
        batch := batch * 2;
    END LOOP;
    IF most > 0 AND lowest > 1 THEN
        place := lowest;
        RETURN NEXT;
    END IF;
END $$;

-- A row for each contradicted node, and then for each of its first few rivals. Two that unseat each other are listed
-- once, under the newer.
CREATE OR REPLACE FUNCTION ledger_client.browse_conflicts(ledger_name text, before_id bigint, most integer, most_rivals integer)
RETURNS TABLE (place bigint, rivals integer, kind text,
               node_id bigint, claim text, label text, status text, assurance text, source text, created_at timestamptz,
               stamped_at timestamptz, source_ref text, excerpt text)
LANGUAGE plpgsql STABLE SECURITY DEFINER SET search_path = ledger_private, pg_temp AS $$
DECLARE
    head constant ledgers := head_of(ledger_name);
    lid constant integer := head.ledger_id;
    moment constant timestamptz := statement_timestamp();
BEGIN
    RETURN QUERY
    SELECT f.id, cardinality(f.ids), side.kind, n.node_id, n.claim, label_at(n, s, moment), status_at(n, s, moment), s.assurance, n.source,
           (SELECT c.written_at FROM chain c WHERE c.position = n.position AND c.ledger_id = lid),
           event_time(n, s), left(n.source_ref, 300), left(n.excerpt, 301)
    FROM (SELECT xs.node_id AS id, r.ids, r.kinds
          FROM states xs, node_at(lid, xs.node_id) x,
               LATERAL (SELECT array_agg(u.rival_id ORDER BY u.rival_id DESC), array_agg(u.kind ORDER BY u.rival_id DESC)
                        FROM unseated_by(x, ROW(xs.*)::states) u, state_at(lid, u.rival_id) us
                        WHERE u.rival_id < x.node_id OR us.standing <> xs.standing) r (ids, kinds)
          WHERE xs.ledger_id = lid AND xs.node_id <= least(before_id - 1, head.last_node_id) AND xs.contradicted_from <= moment
            AND (xs.status <> 'supported' OR num_nonnulls(xs.due_at) = 1 OR xs.assurance <> 'exact') AND r.ids IS NOT NULL
          ORDER BY xs.node_id DESC LIMIT most) f,
         unnest(f.id || f.ids[:most_rivals], NULL::text || f.kinds[:most_rivals]) WITH ORDINALITY side (id, kind, turn),
         node_at(lid, side.id) n, state_at(lid, side.id) s
    ORDER BY f.id DESC, side.turn;
END $$;

-- Records that broke a write rule, and those whose step failed its check as they were submitted.
CREATE OR REPLACE FUNCTION ledger_client.browse_refused(ledger_name text, tag text, before_id bigint, most integer)
RETURNS TABLE (derivation_id bigint, status text, failure text, reason text, producer text, login text, created_at timestamptz,
               conclusion_id bigint)
LANGUAGE plpgsql STABLE SECURITY DEFINER SET search_path = ledger_private, pg_temp AS $$
DECLARE
    head constant ledgers := head_of(ledger_name);
    lid constant integer := head.ledger_id;
    highest constant bigint := least(before_id - 1, head.last_derivation_id);
BEGIN
    RETURN QUERY
    SELECT r.id, r.status, r.failure, r.reason, d.producer, c.login, c.written_at, d.conclusion_id
    FROM ((SELECT x.derivation_id, x.status, x.failure, x.reason FROM derivations x
           WHERE x.ledger_id = lid AND x.derivation_id <= highest AND x.status = 'rejected' AND (tag IS NULL OR x.failure = tag)
           ORDER BY 1 DESC LIMIT most)
          UNION ALL
          (SELECT o.derivation_id, o.status, v.failure, v.reason
           FROM outcomes o LEFT JOIN verdicts v ON (v.verdict_id, v.ledger_id) = (o.verdict_id, lid)
           WHERE o.ledger_id = lid AND o.derivation_id <= highest AND o.status = 'verification_failed' AND (tag IS NULL OR v.failure = tag)
           ORDER BY 1 DESC LIMIT most)
          ORDER BY 1 DESC LIMIT most) r (id, status, failure, reason),
         LATERAL (SELECT * FROM derivations x WHERE x.derivation_id = r.id AND x.ledger_id = lid OFFSET 0) d,
         LATERAL (SELECT * FROM chain x WHERE x.position = d.position AND x.ledger_id = lid OFFSET 0) c
    ORDER BY r.id DESC;
END $$;

-- How many beliefs have each status. Only those with a node that is not plainly supported are looked at.
CREATE OR REPLACE FUNCTION ledger_client.count_beliefs(ledger_name text) RETURNS TABLE (status text, beliefs bigint)
LANGUAGE plpgsql STABLE SECURITY DEFINER SET search_path = ledger_private, pg_temp AS $$
DECLARE
    head constant ledgers := head_of(ledger_name);
    lid constant integer := head.ledger_id;
    total constant bigint := coalesce(head.last_node_id, 0) - (
        SELECT count(*) FROM nodes n WHERE n.belief_id <= head.last_node_id AND n.belief_id <> n.node_id AND n.ledger_id = lid);
BEGIN
    RETURN QUERY
    WITH others AS (
        SELECT best.status, count(*) AS beliefs
        FROM (SELECT DISTINCT n.belief_id FROM states s, node_at(lid, s.node_id) n
              WHERE s.ledger_id = lid AND (s.status <> 'supported' OR num_nonnulls(s.due_at) = 1 OR s.assurance <> 'exact')) unusual,
             LATERAL (SELECT x.status FROM nodes_of_belief(lid, unusual.belief_id, NULL, NULL) x ORDER BY status_rank(x.status) LIMIT 1) best
        WHERE best.status <> 'supported' GROUP BY 1)
    SELECT 'supported', total - coalesce(sum(o.beliefs), 0)::bigint FROM others o
    UNION ALL
    (SELECT * FROM others o ORDER BY status_rank(o.status));
END $$;
