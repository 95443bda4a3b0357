-- The vectors of prose, by model. The client makes and compares them, and only a host or a verifier may store them:
-- an agent that could would decide what is found.

-- The prose among some nodes that has no vector. Each shelf is searched apart, so that what agents have `noted` or tools
-- have been `heard` to say crowds out nothing else.
CREATE OR REPLACE FUNCTION lacking_vectors(lid integer, model text, after_id bigint, last_id bigint)
RETURNS TABLE (node_id bigint, shelf text, words text)
LANGUAGE sql STABLE
BEGIN ATOMIC
    SELECT n.node_id, f.shelf, left(concat_ws(' ', n.claim, n.memory_key), 2000)
    FROM nodes n, LATERAL (SELECT coalesce(nullif(max(s.shelf), ''), (
                               SELECT CASE WHEN n.source IS NOT NULL AND t.condition_ids = '{}' THEN '' ELSE 'noted ' END
                               FROM state_at(lid, n.node_id) t))
                           FROM shelves_of(ROW(n.*)::nodes) s) f (shelf)
    WHERE n.node_id > after_id AND n.node_id <= last_id AND n.ledger_id = lid AND n.tree IS NULL AND n.claim IS NOT NULL
      AND NOT EXISTS (SELECT FROM vectors v
                      WHERE (v.ledger_id, v.model, v.shelf, v.node_id) = (lid, lacking_vectors.model, f.shelf, n.node_id) OFFSET 0);
END;

-- About `most` characters to embed: of the last 1,000 nodes the newest first, and then the oldest of the others.
-- The arrays are NULL if every node has been looked at, and empty if only some more have.
CREATE OR REPLACE FUNCTION ledger_client.unembedded(ledger_name text, model text, most integer,
                                                    OUT ids bigint[], OUT shelves text[], OUT texts text[], OUT is_last boolean)
LANGUAGE plpgsql STABLE SECURITY DEFINER SET search_path = ledger_private, pg_temp AS $$
DECLARE
    head constant ledgers := head_of(ledger_name);
    lid constant integer := head.ledger_id;
    done constant bigint := counter_at(lid, 'embedded ' || model);
    recent constant bigint := greatest(done, head.last_node_id - 1000);
    lacking record;
BEGIN
    IF done < head.last_node_id THEN
        SELECT '{}', '{}', '{}', false INTO ids, shelves, texts, is_last;
        FOR lacking IN (SELECT * FROM lacking_vectors(lid, model, recent, head.last_node_id) x ORDER BY x.node_id DESC LIMIT 101)
                       UNION ALL
                       (SELECT * FROM lacking_vectors(lid, model, done, least(done + 5000, recent)) x ORDER BY x.node_id LIMIT 101)
        LOOP
            IF most <= 0 OR cardinality(ids) = 100 THEN
                RETURN;
            END IF;
            SELECT ids || lacking.node_id, shelves || lacking.shelf, texts || lacking.words INTO ids, shelves, texts;
            most := most - length(lacking.words);
        END LOOP;
        is_last := done + 5000 >= recent;
    END IF;
END $$;

-- Returns whether it could. It takes the lock of the index of
-- words, as erasure does, so the vector of a node that was erased meanwhile is left out.
CREATE OR REPLACE FUNCTION ledger_client.store_vectors(ledger_name text, model text, ids bigint[], shelves text[], packed bytea[],
                                                       signs bytea[], may_wait boolean) RETURNS boolean
LANGUAGE plpgsql SECURITY DEFINER SET search_path = ledger_private, pg_temp AS $$
DECLARE
    head constant ledgers := head_of(ledger_name);
    lid constant integer := head.ledger_id;
    done bigint;
    goal bigint;
BEGIN
    IF NOT take_index(lid, may_wait) THEN
        RETURN false;
    END IF;
    INSERT INTO vectors
    SELECT lid, store_vectors.model, v.shelf, v.id, v.vector, ('x' || hex(v.signs))::bit(1024)
    FROM unnest(ids, shelves, packed, signs) v (id, shelf, vector, signs), node_at(lid, v.id) n WHERE n.erased_seal IS NULL
    ON CONFLICT DO NOTHING;
    done := take_counter(lid, 'embedded ' || model);
    goal := greatest(done, least(done + 5000, head.last_node_id));
    goal := coalesce((SELECT x.node_id - 1 FROM lacking_vectors(lid, model, done, goal) x ORDER BY x.node_id LIMIT 1), goal);
    UPDATE progress p SET last_id = goal WHERE p.name = 'embedded ' || model AND p.ledger_id = lid;
    RETURN true;
END $$;

CREATE OR REPLACE FUNCTION ledger_client.drop_other_vectors(ledger_name text, kept text) RETURNS bigint
LANGUAGE plpgsql SECURITY DEFINER SET search_path = ledger_private, pg_temp AS $$
DECLARE
    lid constant integer := granted_ledger(ledger_name);
    dropped bigint;
BEGIN
    PERFORM take_index(lid, true);
    DELETE FROM progress p WHERE p.name LIKE 'embedded %' AND p.name <> 'embedded ' || kept AND is_in(p.ledger_id, lid);
    DELETE FROM vectors v WHERE v.ledger_id = lid AND v.model <> kept;
    GET DIAGNOSTICS dropped = ROW_COUNT;
    RETURN dropped;
END $$;

-- pgvector indexes the signs, which are of one size whatever the model. No column has a type of its, so a backup
-- loads into any server. The copy in the bundled server is not installed unasked: some builds crash on some processors.
DO $$
DECLARE
    home name;
BEGIN
    BEGIN
        IF current_setting('is_superuser')::boolean THEN
            PERFORM FROM pg_config c WHERE c.name = 'BINDIR' AND c.setting LIKE '%/pginstall%';
        END IF;
        IF NOT FOUND AND EXISTS (SELECT FROM pg_available_extensions e WHERE e.name = 'vector' AND e.installed_version IS NULL) THEN
            CREATE EXTENSION vector SCHEMA public;
        END IF;
    EXCEPTION WHEN insufficient_privilege OR invalid_schema_name THEN
        NULL;
    END;
    SELECT n.nspname INTO home FROM pg_extension e JOIN pg_namespace n ON n.oid = e.extnamespace
    WHERE e.extname = 'vector' AND e.extversion !~ '^0[.][0-7][.]' AND has_schema_privilege(n.oid, 'USAGE');
    IF FOUND THEN
        EXECUTE format('CREATE INDEX IF NOT EXISTS vectors_by_signs ON vectors USING hnsw (signs %I.bit_hamming_ops)', home);
    END IF;
END $$;

-- 400 nodes of a shelf whose signs are most like some. None if there is no index, or the shelf is small, or the index
-- gives up among the vectors of other shelves and ledgers.
CREATE OR REPLACE FUNCTION nearest_by_signs(lid integer, model text, shelf text, signs bytea) RETURNS bigint[]
LANGUAGE plpgsql STABLE AS $$
DECLARE
    home regnamespace;
    ids bigint[];
BEGIN
    IF to_regclass('vectors_by_signs') IS NULL OR NOT EXISTS (
        SELECT FROM vectors v WHERE (v.ledger_id, v.model, v.shelf) = (lid, nearest_by_signs.model, nearest_by_signs.shelf) OFFSET 4000) THEN
        RETURN NULL;
    END IF;
    SELECT e.extnamespace INTO home FROM pg_extension e WHERE e.extname = 'vector';
    PERFORM set_config('hnsw.iterative_scan', 'relaxed_order', true), set_config('hnsw.ef_search', '400', true);
    EXECUTE format('SELECT ARRAY(SELECT v.node_id FROM vectors v WHERE (v.ledger_id, v.model, v.shelf) = ($1, $2, $3) '
                   'ORDER BY v.signs OPERATOR(%s.<~>) $4 LIMIT 400)', home)
    INTO ids USING lid, model, shelf, ('x' || hex(signs))::bit(1024);
    RETURN CASE cardinality(ids) WHEN 400 THEN ids END;
END $$;

-- The vectors to compare with a query's: the nearest by the index, or else all. Each follows its node's id, many to a row.
CREATE OR REPLACE FUNCTION ledger_client.vectors_near(ledger_name text, model text, signs bytea) RETURNS TABLE (shelf text, packed bytea)
LANGUAGE plpgsql STABLE SECURITY DEFINER SET search_path = ledger_private, pg_temp AS $$
DECLARE
    lid constant integer := granted_ledger(ledger_name);
    ids bigint[];
BEGIN
    FOREACH shelf IN ARRAY '{"","said ","heard ","memory ","noted "}'::text[] LOOP
        ids := nearest_by_signs(lid, model, shelf, signs);
        RETURN QUERY
        SELECT vectors_near.shelf, string_agg(int8send(x.node_id) || x.vector, '')
        FROM (SELECT v.node_id, v.vector FROM vectors v
              WHERE (v.ledger_id, v.model, v.shelf) = (lid, vectors_near.model, vectors_near.shelf) AND ids IS NULL
              UNION ALL
              SELECT v.node_id, v.vector FROM vectors v
              WHERE (v.ledger_id, v.model, v.shelf) = (lid, vectors_near.model, vectors_near.shelf) AND v.node_id = ANY (ids)) x
        GROUP BY x.node_id >> 14;
    END LOOP;
END $$;

-- The names of the people who are trusted. A stranger could choose a name that changes queries.
CREATE OR REPLACE FUNCTION ledger_client.speakers(ledger_name text) RETURNS SETOF text
LANGUAGE plpgsql STABLE SECURITY DEFINER SET search_path = ledger_private, pg_temp AS $$
DECLARE
    lid constant integer := granted_ledger(ledger_name);
BEGIN
    RETURN QUERY SELECT split_part(s.name, ':', 2) FROM sources s WHERE is_in(s.ledger_id, lid) AND s.name ~ '^(user|person):' AND s.trusted LIMIT 1000;
END $$;
