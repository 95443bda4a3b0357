-- The index of words.
--
-- Writes never touch the index. The worker fills it, and so does a search, a part at a time, if it may write. What is still
-- left out is read directly, so a search sees every committed node.

-- Takes one of a ledger's counters in `progress` until the transaction ends, and returns it.
CREATE OR REPLACE FUNCTION take_counter(lid integer, counter text) RETURNS bigint
LANGUAGE plpgsql AS $$
DECLARE
    counted bigint;
BEGIN
    PERFORM keep_ledger(lid);
    INSERT INTO progress AS p VALUES (lid, counter, 0) ON CONFLICT (name, ledger_id) DO UPDATE SET last_id = p.last_id
    RETURNING p.last_id INTO counted;
    RETURN counted;
END $$;

CREATE OR REPLACE FUNCTION counter_at(lid integer, counter text) RETURNS bigint
LANGUAGE sql STABLE
RETURN coalesce((SELECT p.last_id FROM progress p WHERE p.name = counter AND p.ledger_id = lid), 0);

-- The ledger's id is part of each key, so a search never meets another ledger's entries.
CREATE OR REPLACE FUNCTION term_key(lid integer, term text) RETURNS bigint
LANGUAGE sql IMMUTABLE
RETURN short_key(lid::text || ' ' || term);

CREATE OR REPLACE FUNCTION term_keys(lid integer, terms text[], VARIADIC shelves text[]) RETURNS bigint[]
LANGUAGE plpgsql IMMUTABLE AS $$
BEGIN
    RETURN ARRAY(SELECT term_key(lid, shelf || term) FROM unnest(shelves) shelf, unnest(terms) term);
END $$;

-- The shelves on which a node's words are filed, each searched and ranked apart. Passages that are `said` by a trusted
-- source have one to themselves, so that no amount of what is only `heard` can crowd them out.
CREATE OR REPLACE FUNCTION shelves_of(n nodes) RETURNS TABLE (shelf text, words text)
LANGUAGE sql STABLE
BEGIN ATOMIC
    SELECT '', concat_ws(' ', n.claim, nullif(n.formula, n.claim), nullif(n.excerpt, n.claim)) WHERE n.thread IS NULL
    UNION ALL
    SELECT CASE WHEN s.condition_ids = '{}' THEN 'said ' ELSE 'heard ' END, n.claim
    FROM state_at(n.ledger_id, n.node_id) s WHERE n.thread IS NOT NULL
    UNION ALL
    SELECT 'memory ', concat_ws(' ', n.claim, n.memory_key)
    FROM node_at(n.ledger_id, n.parent_ids[1]) p WHERE n.source IS NULL AND n.tree IS NULL AND p.thread IS NOT NULL;
END;

-- Neighbouring nodes share most of their words, so each word is stemmed and hashed once for them all.
-- A reference such as api.log:297, and a passage's day and month, are stored only whole. The empty term shows that a shelf is in use.
CREATE OR REPLACE FUNCTION search_rows(lid integer, ids bigint[]) RETURNS SETOF search_terms
LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN QUERY
    SELECT lid, k.node_id, array_agg(DISTINCT k.key)
    FROM (SELECT unnest(t.node_ids), t.key
          FROM (SELECT array_agg(n.node_id), term_key(lid, f.shelf || unnest(terms_of(word, true)))
                FROM unnest(ids) id, node_at(lid, id) n, shelves_of(n) f, words_in(f.words) word
                WHERE n.erased_seal IS NULL
                GROUP BY f.shelf, word) t (node_ids, key)
          UNION ALL
          SELECT n.node_id, term_key(lid, f.shelf || term)
          FROM unnest(ids) id, node_at(lid, id) n, shelves_of(n) f,
               unnest(ARRAY[substring(plain_letters(n.source_ref) FROM '[^/\\ ]*[0-9]$')]
                      || CASE WHEN n.thread IS NOT NULL THEN string_to_array(to_char(n.stamped_at AT TIME ZONE 'UTC', 'YYYY-MM YYYY-MM-DD'), ' ') END
                      || CASE WHEN f.shelf IN ('heard ', 'memory ') THEN ARRAY[''] END) term
          WHERE n.erased_seal IS NULL AND term IS NOT NULL) k (node_id, key)
    GROUP BY k.node_id;
END $$;

-- The rows that the index lacks. Of a long backlog, only the newest 1,000 nodes that seem to have each term are read closely.
CREATE OR REPLACE FUNCTION unindexed_rows(head ledgers, terms text[], prose_only boolean) RETURNS search_terms[]
LANGUAGE plpgsql STABLE AS $$
DECLARE
    lid constant integer := head.ledger_id;
    done constant bigint := counter_at(lid, 'indexed');
BEGIN
    IF (done < head.last_node_id) IS NOT TRUE THEN
        RETURN '{}';
    END IF;
    RETURN ARRAY(SELECT r FROM search_rows(lid, ARRAY(
        SELECT DISTINCT seen.node_id
        FROM (SELECT n.node_id, row_number() OVER (PARTITION BY piece ORDER BY n.node_id DESC) AS place
              FROM (SELECT x.node_id, plain_letters(concat_ws(' ', x.claim, x.formula, x.excerpt, x.source_ref, x.memory_key,
                                                              CASE WHEN x.thread IS NOT NULL THEN show_time(x.stamped_at) END)) AS words
                    FROM nodes_between(lid, done, head.last_node_id) x WHERE x.tree IS NULL OR NOT prose_only OFFSET 0) n,
                   unnest(ARRAY(SELECT regexp_replace(t, '^\^|(?<=...)[ie]$|(?<=.)::.*', '', 'g') FROM unnest(terms) t)) piece
              WHERE strpos(n.words, piece) > 0 OR octet_length(n.words) <> length(n.words) OR head.last_node_id - done <= 1000) seen
        WHERE seen.place <= 1000)) r);
END $$;

-- Makes this transaction the ledger's one indexer, if it can be. Erasure does so too, so no erased word slips in: the
-- counter's row stops a transaction whose snapshot is older than the last indexer's work.
CREATE OR REPLACE FUNCTION take_index(lid integer, may_wait boolean) RETURNS boolean
LANGUAGE plpgsql AS $$
BEGIN
    IF current_setting('transaction_read_only')::boolean OR NOT (may_wait OR pg_try_advisory_xact_lock(hashtext('belief-ledger index'), lid)) THEN
        RETURN false;
    END IF;
    PERFORM pg_advisory_xact_lock(hashtext('belief-ledger index'), keep_ledger(lid));
    RETURN take_counter(lid, 'indexed') IS NOT NULL;
END $$;

-- Indexes the next nodes, and returns how many: a `page`, or a 32nd of the backlog if it is `for_a_search`, which never waits.
CREATE OR REPLACE FUNCTION ledger_client.index_words(ledger_name text, page integer, for_a_search boolean) RETURNS integer
LANGUAGE plpgsql SECURITY DEFINER SET search_path = ledger_private, pg_temp AS $$
DECLARE
    head constant ledgers := head_of(ledger_name);
    lid constant integer := head.ledger_id;
    done bigint := counter_at(lid, 'indexed');
    goal bigint;
BEGIN
    IF (done < head.last_node_id) IS NOT TRUE THEN
        RETURN 0;
    ELSIF NOT take_index(lid, NOT for_a_search) THEN
        RETURN 0;
    END IF;
    done := counter_at(lid, 'indexed');
    page := greatest(page, CASE WHEN for_a_search THEN least((head.last_node_id - done) / 32, 20000) END);
    goal := greatest(done, least(done + page, head.last_node_id));
    INSERT INTO search_terms
    SELECT r.* FROM generate_series(done + 1, goal, 2000) start, search_rows(lid, ARRAY(SELECT generate_series(start, least(start + 1999, goal)))) r;
    UPDATE progress p SET last_id = goal WHERE p.name = 'indexed' AND p.ledger_id = lid;
    INSERT INTO progress AS p
    SELECT lid, 'said', count(*) FROM nodes_between(lid, done, goal) n, shelves_of(n) f WHERE n.thread IS NOT NULL AND f.shelf = 'said '
    ON CONFLICT (name, ledger_id) DO UPDATE SET last_id = p.last_id + excluded.last_id;
    RETURN goal - done;
END $$;

-- The nodes that have one of the keys, in the index or among the `unindexed`. GIN serves only bitmap scans, and a plan
-- made while the table was small would read all of the ledger instead.
CREATE OR REPLACE FUNCTION rows_with_any(head ledgers, wanted bigint[], unindexed search_terms[]) RETURNS SETOF search_terms
LANGUAGE plpgsql STABLE SET enable_bitmapscan = on SET plan_cache_mode = force_custom_plan AS $$
DECLARE
    lid constant integer := head.ledger_id;
BEGIN
    RETURN QUERY SELECT * FROM search_terms x WHERE x.keys && wanted AND x.ledger_id = lid;
    IF unindexed <> '{}' THEN
        RETURN QUERY SELECT * FROM unnest(unindexed) x WHERE x.keys && wanted;
    END IF;
END $$;

-- Some of the nodes that have all of the keys.
CREATE OR REPLACE FUNCTION rows_with_all(head ledgers, wanted bigint[], most integer) RETURNS SETOF search_terms
LANGUAGE plpgsql STABLE SET enable_bitmapscan = on SET enable_indexscan = off SET plan_cache_mode = force_custom_plan AS $$
DECLARE
    lid constant integer := head.ledger_id;
BEGIN
    RETURN QUERY SELECT * FROM search_terms x WHERE x.keys @> wanted AND x.ledger_id = lid LIMIT most;
END $$;
