-- Finds passages: by their own words, and by the claims and keys of memories.

-- The nodes on one shelf, of `total`, that have some of the keys, best first.
--
-- Every node with a rare term is read. A term that more than 1,000 have adds to their ranks, but finds only 250 of
-- the newest nodes, and 250 that have all such terms. So the work does not grow with the ledger.
CREATE OR REPLACE FUNCTION shelf_matches(head ledgers, sought bigint[], total bigint, unindexed search_terms[])
RETURNS TABLE (node_id bigint, rank real, keys bigint[])
LANGUAGE plpgsql STABLE AS $$
DECLARE
    lid constant integer := head.ledger_id;
    done constant bigint := counter_at(lid, 'indexed');
BEGIN
    RETURN QUERY
    WITH hits AS MATERIALIZED (
        SELECT key, r.node_id, r.keys FROM unnest(sought) key, rows_with_all(head, ARRAY[key], 1001) r
        UNION ALL
        SELECT key, r.node_id, r.keys FROM unnest(unindexed) r, unnest(sought) key WHERE key = ANY (r.keys)
    ), terms AS MATERIALIZED (
        SELECT h.key, count(*) > 1000 AS is_common, rarity(greatest(total, count(*)), count(*)) AS rarity FROM hits h GROUP BY h.key
    ), common AS MATERIALIZED (
        SELECT array_agg(t.key) AS keys FROM terms t WHERE t.is_common HAVING count(*) > 0
    ), candidates AS (
        SELECT h.node_id, h.keys FROM hits h WHERE h.node_id > done OR h.key NOT IN (SELECT unnest(c.keys) FROM common c)
        UNION ALL
        SELECT r.node_id, r.keys FROM common c, rows_with_all(head, c.keys, 250) r
        UNION ALL
        SELECT r.node_id, r.keys
        FROM common c, LATERAL (SELECT * FROM search_terms x WHERE x.node_id BETWEEN done - 5000 AND done AND x.ledger_id = lid
                                                               AND x.keys && c.keys
                                ORDER BY x.node_id DESC LIMIT 250) r
    )
    SELECT n.node_id, ((SELECT sum(t.rarity) FROM terms t WHERE t.key = ANY (n.keys))
                       * brevity(cardinality(n.keys), (SELECT avg(cardinality(h.keys))::float8 FROM hits h)))::real, n.keys
    FROM (SELECT DISTINCT ON (c.node_id) * FROM candidates c) n
    ORDER BY 2 DESC, n.node_id DESC;
END $$;

-- The passages of a thread that come just before one, and just after it. Ties in time go by the order of capture.
CREATE OR REPLACE FUNCTION turns_around(n nodes, before integer, after integer) RETURNS SETOF nodes
LANGUAGE sql STABLE
BEGIN ATOMIC
    (SELECT * FROM nodes x
     WHERE indexed(x.thread, x.ledger_id) = indexed(n.thread, n.ledger_id) AND x.thread <> '' AND x.ledger_id = n.ledger_id
       AND (x.stamped_at, x.node_id) < (n.stamped_at, n.node_id)
     ORDER BY x.stamped_at DESC, x.node_id DESC LIMIT before)
    UNION ALL
    (SELECT * FROM nodes x
     WHERE indexed(x.thread, x.ledger_id) = indexed(n.thread, n.ledger_id) AND x.thread <> '' AND x.ledger_id = n.ledger_id
       AND (x.stamped_at, x.node_id) > (n.stamped_at, n.node_id)
     ORDER BY x.stamped_at, x.node_id LIMIT after);
END;

-- The best matches on each shelf, whatever their status, until `most` of them stand. Those `by_memory` are the passages of
-- memories that stand. A passage that names J-14, and not J-41, is no match for J-41. Models do not tell identifiers
-- apart, so if the query has one, a passage that is only `near` it must have none.
--
-- With `turns`, each of the best also lends a share of its rank to the supported turns near it, in rows that hold no term.
-- What a weaker passage lends counts as `by_memory`, so that it displaces nothing.
CREATE OR REPLACE FUNCTION ledger_client.find_passages(ledger_name text, words text, most integer, turns boolean, near jsonb)
RETURNS TABLE (node_id bigint, status text, rank real, held text[], by_memory boolean, source text, day date)
LANGUAGE plpgsql STABLE SECURITY DEFINER SET search_path = ledger_private, pg_temp AS $$
DECLARE
    head constant ledgers := head_of(ledger_name);
    lid constant integer := head.ledger_id;
    moment constant timestamptz := statement_timestamp();
    terms constant text[] := sought_terms(words);
    identifiers constant text[] := identifiers_in(words, terms);
    -- In talk, a bare number is mostly an amount. A long one names a thing of the kind before it, as in "job 4117".
    named constant text[] := ARRAY(SELECT t FROM unnest(identifiers) t WHERE t ~ '^[a-z]|:|[.].*[.]');
    numbered constant text := (
        SELECT string_agg(format('\m%s\W{1,2}(?!%s)[0-9]{%s}\M', m[1], m[2], length(m[2])), '|')
        FROM regexp_matches(lower(words COLLATE "C"), '([a-z]+) #?([0-9]{4,20})\M', 'g') m WHERE m[2] = ANY (identifiers) AND stems_of(m[1]) <> '{}');
    unindexed constant search_terms[] := unindexed_rows(head, terms, true);
    sought bigint[];
    shelf text;
    total bigint;
    standing integer;
    hit record;
    lenders bigint[];
    ranks real[];
BEGIN
    FOREACH shelf IN ARRAY '{"said ","heard ","memory "}'::text[] LOOP
        sought := term_keys(lid, terms, shelf);
        CONTINUE WHEN shelf <> 'said ' AND unindexed = '{}' AND NOT EXISTS (SELECT FROM rows_with_all(head, ARRAY[term_key(lid, shelf)], 1));
        standing := 0;
        by_memory := shelf = 'memory ';
        total := CASE shelf WHEN 'said ' THEN counter_at(lid, 'said') ELSE head.last_node_id END;
        FOR hit IN
            SELECT p.claim, p.node_id, status_at(p, s, moment) AS status, m.rank, p.source, p.stamped_at, p.thread,
                   ARRAY(SELECT t.term FROM unnest(terms, sought) t (term, key) WHERE t.key = ANY (m.keys)) AS held
            FROM (SELECT coalesce(w.node_id, x.node_id) AS node_id, coalesce(w.rank, 0) + coalesce(x.gain, 0) AS rank, w.keys
                  FROM shelf_matches(head, sought, total, unindexed) w FULL JOIN nearby(near, total, shelf) x ON x.node_id = w.node_id
                  WHERE w.node_id IS NOT NULL OR x.alone ORDER BY 2 DESC, 1 DESC) m,
                 LATERAL (SELECT m.node_id WHERE shelf <> 'memory '
                          UNION ALL
                          SELECT unnest(n.parent_ids) FROM node_at(lid, m.node_id) n, state_at(lid, m.node_id) t
                          WHERE shelf = 'memory ' AND status_at(n, t, moment) IN ('supported', 'conditional', 'pending')) found (id),
                 node_at(lid, found.id) p, state_at(lid, found.id) s
            WHERE p.thread IS NOT NULL
        LOOP
            CONTINUE WHEN NOT hit.held @> named AND names_another(hit.claim, named, hit.held)
                       OR NOT hit.held @> identifiers AND hit.claim ~* numbered;
            IF identifiers <> '{}' AND hit.held = '{}' THEN
                CONTINUE WHEN EXISTS (SELECT FROM terms_in(hit.claim, true) t WHERE is_identifier(t));
            END IF;
            node_id := hit.node_id;
            status := hit.status;
            rank := hit.rank;
            held := hit.held;
            source := hit.source;
            day := hit.stamped_at AT TIME ZONE 'UTC';
            RETURN NEXT;
            CONTINUE WHEN NOT stands(status);
            standing := standing + 1;
            IF turns AND standing <= 40 AND hit.thread <> '' AND NOT by_memory THEN
                lenders := lenders || node_id;
                ranks := ranks || CASE status WHEN 'supported' THEN rank ELSE -rank END;
            END IF;
            EXIT WHEN standing >= most;
        END LOOP;
    END LOOP;
    IF lenders IS NOT NULL THEN
        RETURN QUERY
        SELECT t.node_id, 'supported', (abs(l.rank) * CASE WHEN t.place = 1 THEN 0.5 ELSE 0.25 END)::real, '{}'::text[], l.rank < 0, t.source,
               (t.stamped_at AT TIME ZONE 'UTC')::date
        FROM unnest(lenders, ranks) l (id, rank), node_at(lid, l.id) n,
             LATERAL (SELECT x AS node, x.node_id, x.source, x.stamped_at, x.claim, row_number() OVER () AS place FROM turns_around(n, 0, 2) x
                      UNION ALL
                      SELECT x, x.node_id, x.source, x.stamped_at, x.claim, 0 FROM turns_around(n, 2, 0) x WHERE l.rank > 0) t,
             state_at(lid, t.node_id) s
        WHERE status_at(t.node, s, moment) = 'supported' AND (l.rank > 0 OR t.place = 1) AND (named = '{}' OR NOT names_another(t.claim, named, '{}'))
          AND (t.claim ~* numbered) IS NOT TRUE;
    END IF;
END $$;

CREATE OR REPLACE FUNCTION ledger_client.passages(ledger_name text, ids bigint[])
RETURNS TABLE (node_id bigint, text text, source text, source_ref text, "timestamp" timestamptz, created_at timestamptz, label text, status text,
               reason text, confidence double precision, roots bigint[], conditions bigint[])
LANGUAGE plpgsql STABLE SECURITY DEFINER SET search_path = ledger_private, pg_temp AS $$
DECLARE
    lid constant integer := granted_ledger(ledger_name);
    moment constant timestamptz := statement_timestamp();
BEGIN
    RETURN QUERY
    SELECT n.node_id, n.claim, n.source, n.source_ref, n.stamped_at, n.written_at, n.label, status_at(n, s, moment), status_reason(n, s, moment),
           s.confidence::double precision, roots_of(n, s), conditions_of(s)
    FROM unnest(ids) id, node_at(lid, id) n, state_at(lid, id) s WHERE n.thread IS NOT NULL AND n.claim IS NOT NULL;
END $$;

-- For each key of a memory on one of the passages `among` some, or else for the first 100 keys that have a supported
-- passage: the standing passages of its memories, newest first. One that is replaced comes with its newest successor's.
CREATE OR REPLACE FUNCTION ledger_client.keyed_passages(ledger_name text, among bigint[])
RETURNS TABLE (key_number integer, node_id bigint, status text, replaced_by bigint, quotes jsonb)
LANGUAGE plpgsql STABLE SECURITY DEFINER SET search_path = ledger_private, pg_temp AS $$
DECLARE
    lid constant integer := granted_ledger(ledger_name);
    moment constant timestamptz := statement_timestamp();
    key text;
BEGIN
    key_number := 0;
    FOR key IN
        SELECT k.key FROM (SELECT * FROM memory_keys(lid) WHERE among IS NULL
                           UNION ALL
                           SELECT n.memory_key, child FROM unnest(among) id, children_of(lid, id) child, node_at(lid, child) n
                           WHERE n.memory_key IS NOT NULL) k
        GROUP BY k.key ORDER BY min(k.first_id)
    LOOP
        RETURN QUERY
        SELECT key_number, p.node_id, status_at(p, s, moment),
               (SELECT CASE WHEN p.node_id <> ALL (x.parent_ids) THEN max(id) END FROM node_at(lid, m.successor_id) x, unnest(x.parent_ids) id
                GROUP BY x.parent_ids),
               (SELECT coalesce(nullif(jsonb_path_query_array(d.record, '$.derived_nodes[*].quotes[*]'), '[]'), jsonb_build_array(n.claim))
                FROM derivations d WHERE d.derivation_id = n.derivation_id AND d.ledger_id = lid)
        FROM memories_of(lid, key, moment) m, node_at(lid, m.node_id) n, unnest(n.parent_ids) cited,
             node_at(lid, cited) p, state_at(lid, cited) s
        WHERE m.holds
          AND (status_at(p, s, moment) = 'supported' OR among IS NOT NULL AND status_at(p, s, moment) = 'conditional');
        key_number := key_number + FOUND::integer;
        EXIT WHEN among IS NULL AND key_number = 100;
    END LOOP;
END $$;
