-- Finds nodes by their words.
--
-- Writes never touch the index. A search, or a worker, first adds the nodes written since last time. What is still left
-- out, as on a standby, is read directly, so a search sees every committed node.

-- Takes one of a ledger's counters in `progress` until the transaction ends, and returns it.
CREATE OR REPLACE FUNCTION take_counter(lid integer, counter text) RETURNS bigint
LANGUAGE sql
BEGIN ATOMIC
    INSERT INTO progress AS p VALUES (lid, counter, 0) ON CONFLICT (name, ledger_id) DO UPDATE SET last_id = p.last_id
    RETURNING p.last_id;
END;

CREATE OR REPLACE FUNCTION counter_at(lid integer, counter text) RETURNS bigint
LANGUAGE sql STABLE
RETURN coalesce((SELECT p.last_id FROM progress p WHERE p.name = counter AND p.ledger_id = lid), 0);

-- Without accents or ASCII case, and with one kind of hyphen.
CREATE OR REPLACE FUNCTION plain_letters(words text) RETURNS text
LANGUAGE sql IMMUTABLE
RETURN lower(CASE WHEN octet_length(words) = length(words) THEN words
                  ELSE regexp_replace(regexp_replace(normalize(words, NFKD), '[\u0300-\u036f\u00ad]', '', 'g'),
                                      '[\u2010-\u2013\u2212]', '-', 'g') END COLLATE "C");

-- A word's English stem, and none for a stop word. Whether a thing is up or down is worth finding.
CREATE OR REPLACE FUNCTION stems_of(word text) RETURNS text[]
LANGUAGE sql IMMUTABLE
RETURN CASE WHEN word IN ('up', 'down', 'off', 'out') OR word ~ '[^a-z]' THEN ARRAY[word]
            ELSE ts_lexize('pg_catalog.english_stem', word) END;

-- PostgreSQL's own parser reads J-41 as "j" and "-41", and depends on the locale. Here a word with a digit is an
-- identifier, and is sought only whole. It is stored with its parts as well, bare numbers aside, so that db1 finds
-- db1.example.org. Chinese and Japanese have no spaces, so each of their characters is a word.
CREATE OR REPLACE FUNCTION terms_in(words text, stored boolean) RETURNS SETOF text
LANGUAGE plpgsql IMMUTABLE AS $$
DECLARE
    letters constant text := '[a-z0-9\u00c0-\u00d6\u00d8-\u00f6\u00f8-\u1fff\u2c00-\u2dff\ua000-\ud7ff\U00010000-\U0001efff]+';
    token constant text := '[\u3040-\u9fff\U00020000-\U0003ffff]|' || letters || '(?:[-._]' || letters || ')*';
    word text;
BEGIN
    FOR word IN SELECT DISTINCT m[1] FROM regexp_matches(plain_letters(words) COLLATE "C", token, 'g') m LOOP
        IF octet_length(word) <> length(word) THEN  -- These letters have no accent to take off.
            word := replace(replace(translate(fold_case(word), 'øłđı', 'oldi'), 'æ', 'ae'), 'œ', 'oe');
        END IF;
        IF word !~ '[-._]' THEN
            FOREACH word IN ARRAY stems_of(word) LOOP
                RETURN NEXT word;
            END LOOP;
            CONTINUE;
        END IF;
        RETURN NEXT word;
        IF stored OR word !~ '[0-9]' THEN
            RETURN QUERY SELECT unnest(stems_of(part)) FROM regexp_split_to_table(word, '[-._]') part WHERE part ~ '[^0-9]'
                         UNION ALL SELECT part FROM regexp_split_to_table(word, '[._]') part WHERE part ~ '-';
        END IF;
    END LOOP;
END $$;

-- The ledger's id is part of each key, so a search never meets another ledger's entries.
CREATE OR REPLACE FUNCTION term_keys(lid integer, words text, stored boolean) RETURNS bigint[]
LANGUAGE plpgsql IMMUTABLE AS $$
BEGIN
    RETURN ARRAY(SELECT DISTINCT short_key(lid || ' ' || term) FROM terms_in(words, stored) term);
END $$;

CREATE OR REPLACE FUNCTION search_rows(lid integer, after_id bigint, last_id bigint) RETURNS SETOF search_terms
LANGUAGE sql STABLE
BEGIN ATOMIC
    SELECT lid, n.node_id, term_keys(lid, concat_ws(' ', n.claim, nullif(n.formula, n.claim), nullif(n.excerpt, n.claim)), true)
    FROM nodes n WHERE n.node_id > after_id AND n.node_id <= last_id AND n.ledger_id = lid AND n.erased_seal IS NULL;
END;

-- Indexes the next page of nodes, and returns its length. Erasure takes the same counter, so no erased word slips in.
CREATE OR REPLACE FUNCTION ledger_client.index_words(ledger_name text, page integer) RETURNS integer
LANGUAGE plpgsql SECURITY DEFINER SET search_path = ledger_private, pg_temp AS $$
DECLARE
    head constant ledgers := head_of(ledger_name);
    lid constant integer := head.ledger_id;
    done bigint;
    goal bigint;
BEGIN
    IF current_setting('transaction_read_only')::boolean OR (counter_at(lid, 'indexed') < head.last_node_id) IS NOT TRUE THEN
        RETURN 0;
    END IF;
    done := take_counter(lid, 'indexed');
    goal := greatest(done, least(done + page, head.last_node_id));
    INSERT INTO search_terms SELECT * FROM search_rows(lid, done, goal);
    UPDATE progress p SET last_id = goal WHERE p.name = 'indexed' AND p.ledger_id = lid;
    RETURN goal - done;
END $$;

-- Every node with one of the keys, best first, by BM25 with each term counted once. GIN serves only bitmap scans.
CREATE OR REPLACE FUNCTION ranked_matches(head ledgers, sought bigint[]) RETURNS SETOF bigint
LANGUAGE plpgsql STABLE SET enable_bitmapscan = on AS $$
BEGIN
    RETURN QUERY
    WITH unindexed AS MATERIALIZED (
        SELECT * FROM search_rows(head.ledger_id, counter_at(head.ledger_id, 'indexed'), head.last_node_id)
    ), hits AS (
        SELECT t.node_id, t.size, count(*) OVER (PARTITION BY k) AS holders, avg(t.size::real) OVER () AS usual_size
        FROM unnest(sought) k,
             LATERAL (SELECT x.ledger_id, x.node_id, cardinality(x.keys) FROM search_terms x WHERE x.keys @> ARRAY[k]
                      UNION ALL
                      SELECT x.ledger_id, x.node_id, cardinality(x.keys) FROM unindexed x WHERE k = ANY (x.keys)
                      OFFSET 0) t (ledger_id, node_id, size)
        WHERE t.ledger_id = head.ledger_id
    )
    SELECT h.node_id FROM hits h GROUP BY h.node_id
    ORDER BY sum(ln(1 + (head.last_node_id - h.holders + 0.5::float8) / (h.holders + 0.5::float8))
                 / (1 + 1.2 * (0.25 + 0.75 * h.size / h.usual_size)))::real DESC,
             h.node_id DESC;
END $$;

CREATE OR REPLACE FUNCTION known_node(lid integer, id bigint)
RETURNS TABLE (node_id bigint, claim text, excerpt text, label text, status text, source text, stamped_at timestamptz,
               formula text)
LANGUAGE sql STABLE
BEGIN ATOMIC
    SELECT n.node_id, n.claim, n.excerpt, label_at(n, s, statement_timestamp()), status_at(n, s, statement_timestamp()),
           n.source, n.stamped_at, n.formula
    FROM node_at(lid, id) n, state_at(lid, id) s
    WHERE stands(status_at(n, s, statement_timestamp()));
END;

CREATE OR REPLACE FUNCTION ledger_client.relevant(ledger_name text, words text, most integer)
RETURNS TABLE (node_id bigint, claim text, excerpt text, label text, status text, source text, stamped_at timestamptz,
               formula text)
LANGUAGE plpgsql STABLE SECURITY DEFINER SET search_path = ledger_private, pg_temp AS $$
DECLARE
    head constant ledgers := head_of(ledger_name);
    id bigint;
BEGIN
    IF octet_length(words) > @CLAIM_BYTES@ THEN
        PERFORM bad_input('search', format('%s bytes is past the limit of @CLAIM_BYTES@', octet_length(words)));
    END IF;
    FOR id IN SELECT * FROM ranked_matches(head, term_keys(head.ledger_id, words, false)) LOOP
        EXIT WHEN most <= 0;
        RETURN QUERY SELECT * FROM known_node(head.ledger_id, id);
        most := most - FOUND::integer;
    END LOOP;
END $$;

-- A summary or an echo is always speculative, so the worker never reasons from what a model has written.
CREATE OR REPLACE FUNCTION ledger_client.new_evidence(ledger_name text, most integer)
RETURNS TABLE (node_id bigint, claim text, excerpt text, label text, status text, source text, stamped_at timestamptz,
               formula text)
LANGUAGE plpgsql STABLE SECURITY DEFINER SET search_path = ledger_private, pg_temp AS $$
DECLARE
    lid constant integer := granted_ledger(ledger_name);
    read_id constant bigint := counter_at(lid, 'read');
BEGIN
    RETURN QUERY
    SELECT k.* FROM nodes n, known_node(lid, n.node_id) k
    WHERE n.ledger_id = lid AND n.node_id > read_id AND n.tree IS NULL AND n.role = 'evidence' AND n.label <> 'speculative'
    ORDER BY n.node_id LIMIT most;
END $$;

CREATE OR REPLACE FUNCTION ledger_client.mark_read(ledger_name text, id bigint) RETURNS void
LANGUAGE plpgsql SECURITY DEFINER SET search_path = ledger_private, pg_temp AS $$
DECLARE
    lid constant integer := granted_ledger(ledger_name);
BEGIN
    PERFORM existing_node(lid, id);
    INSERT INTO progress AS p VALUES (lid, 'read', id) ON CONFLICT (name, ledger_id) DO UPDATE SET last_id = greatest(p.last_id, id);
END $$;
