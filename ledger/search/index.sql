-- The index of words.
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

-- PostgreSQL's own parser reads J-41 as "j" and "-41", and depends on the locale. Chinese and Japanese have no spaces,
-- so each of their characters is a word. A day is found within a time.
CREATE OR REPLACE FUNCTION words_in(prose text) RETURNS SETOF text
LANGUAGE sql IMMUTABLE
BEGIN ATOMIC
    SELECT DISTINCT (regexp_matches(
        regexp_replace(plain_letters(prose) COLLATE "C", '(-[0-9]{2}-[0-9]{2})t([0-9])', '\1 \2', 'g'),
        '[\u3040-\u9fff\U00020000-\U0003ffff]|' || letters || '(?:[-._]' || letters || ')*', 'g'))[1]
    FROM (VALUES ('[a-z0-9\u00c0-\u00d6\u00d8-\u00f6\u00f8-\u1fff\u2c00-\u2dff\ua000-\ud7ff\U00010000-\U0001efff]+')) v (letters);
END;

-- A word with a digit is an identifier, and is sought only whole. It is stored with its parts as well, bare numbers
-- aside, so that db1 finds db1.example.org.
CREATE OR REPLACE FUNCTION terms_of(word text, stored boolean) RETURNS text[]
LANGUAGE plpgsql IMMUTABLE AS $$
DECLARE
    terms text[];
    part text;
BEGIN
    IF octet_length(word) <> length(word) THEN  -- These letters have no accent to take off.
        word := replace(replace(translate(fold_case(word), 'øłđı', 'oldi'), 'æ', 'ae'), 'œ', 'oe');
    END IF;
    IF word !~ '[-._]' THEN
        RETURN stems_of(word);
    END IF;
    terms := ARRAY[word];
    IF stored OR word !~ '[0-9]' THEN
        FOREACH part IN ARRAY string_to_array(translate(word, '-_', '..'), '.') LOOP
            CONTINUE WHEN part !~ '[^0-9]';
            terms := terms || stems_of(part);
        END LOOP;
        FOREACH part IN ARRAY string_to_array(translate(word, '_', '.'), '.') LOOP
            CONTINUE WHEN part !~ '-';
            terms := array_append(terms, part);
        END LOOP;
    END IF;
    RETURN terms;
END $$;

CREATE OR REPLACE FUNCTION terms_in(prose text, stored boolean) RETURNS SETOF text
LANGUAGE sql IMMUTABLE
BEGIN ATOMIC
    SELECT unnest(terms_of(word, stored)) FROM words_in(prose) word;
END;

-- The ledger's id is part of each key, so a search never meets another ledger's entries.
CREATE OR REPLACE FUNCTION term_key(lid integer, term text) RETURNS bigint
LANGUAGE sql IMMUTABLE
RETURN short_key(lid::text || ' ' || term);

CREATE OR REPLACE FUNCTION term_keys(lid integer, words text, VARIADIC shelves text[]) RETURNS bigint[]
LANGUAGE plpgsql IMMUTABLE AS $$
BEGIN
    RETURN ARRAY(SELECT DISTINCT term_key(lid, shelf || term) FROM terms_in(words, false) term, unnest(shelves) shelf);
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
CREATE OR REPLACE FUNCTION search_rows(lid integer, after_id bigint, last_id bigint) RETURNS SETOF search_terms
LANGUAGE sql STABLE
BEGIN ATOMIC
    SELECT lid, k.node_id, array_agg(DISTINCT k.key)
    FROM (SELECT unnest(t.node_ids), t.key
          FROM (SELECT array_agg(n.node_id), term_key(lid, f.shelf || unnest(terms_of(word, true)))
                FROM nodes_between(lid, after_id, last_id) n, shelves_of(n) f, words_in(f.words) word
                WHERE n.erased_seal IS NULL
                GROUP BY f.shelf, word) t (node_ids, key)) k (node_id, key)
    GROUP BY k.node_id;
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
    INSERT INTO progress AS p
    SELECT lid, 'said', count(*) FROM nodes_between(lid, done, goal) n, shelves_of(n) f WHERE n.thread IS NOT NULL AND f.shelf = 'said '
    ON CONFLICT (name, ledger_id) DO UPDATE SET last_id = p.last_id + excluded.last_id;
    RETURN goal - done;
END $$;

-- The nodes that have one of the keys. GIN serves only bitmap scans, and a plan made while the table was small would
-- read all of the ledger instead.
CREATE OR REPLACE FUNCTION rows_with_any(head ledgers, wanted bigint[]) RETURNS SETOF search_terms
LANGUAGE plpgsql STABLE SET enable_bitmapscan = on SET plan_cache_mode = force_custom_plan AS $$
DECLARE
    lid constant integer := head.ledger_id;
    done constant bigint := counter_at(lid, 'indexed');
BEGIN
    RETURN QUERY SELECT * FROM search_terms x WHERE x.keys && wanted AND x.ledger_id = lid;
    IF done < head.last_node_id THEN
        RETURN QUERY SELECT * FROM search_rows(lid, done, head.last_node_id) x WHERE x.keys && wanted;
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
