-- Finds beliefs by their words, and ranks them. Passages have a search of their own.

-- For each node that has one of the `needed` keys, a row for each `sought` key that it has, with its number of terms.
CREATE OR REPLACE FUNCTION hits_of(head ledgers, needed bigint[], sought bigint[], unindexed search_terms[])
RETURNS TABLE (key bigint, node_id bigint, size integer)
LANGUAGE sql STABLE
BEGIN ATOMIC
    SELECT k, t.node_id, cardinality(t.keys) FROM rows_with_any(head, needed, unindexed) t, unnest(t.keys) k WHERE k = ANY (sought);
END;

-- What one term adds to a node's rank, by BM25, with each term counted once.
CREATE OR REPLACE FUNCTION rarity(nodes bigint, holders bigint) RETURNS float8
LANGUAGE sql IMMUTABLE
RETURN ln(1 + (nodes - holders + 0.5::float8) / (holders + 0.5::float8));

CREATE OR REPLACE FUNCTION brevity(size integer, usual_size float8) RETURNS float8
LANGUAGE sql IMMUTABLE
RETURN 1 / (1 + 1.2 * (0.25 + 0.75 * size / usual_size));

CREATE OR REPLACE FUNCTION term_weight(nodes bigint, holders bigint, size integer, usual_size float8) RETURNS float8
LANGUAGE sql IMMUTABLE
RETURN rarity(nodes, holders) * brevity(size, usual_size);

-- The nodes on some shelves that the client found `near` a query. The `gain` of each adds to its rank, as a share of
-- what the rarest term would among `total` nodes. Some are matches by meaning `alone`.
CREATE OR REPLACE FUNCTION nearby(near jsonb, total bigint, VARIADIC shelves text[]) RETURNS TABLE (node_id bigint, gain real, alone boolean)
LANGUAGE sql STABLE
BEGIN ATOMIC
    SELECT x.node_id, 1.4 * x.gain * rarity(greatest(total, 1), 1), x.alone
    FROM jsonb_to_recordset(near) x (shelf text, node_id bigint, gain real, alone boolean) WHERE x.shelf = ANY (shelves);
END;

-- Every node with one of the terms, best first.
CREATE OR REPLACE FUNCTION ranked_matches(head ledgers, terms text[]) RETURNS SETOF bigint
LANGUAGE sql STABLE
BEGIN ATOMIC
    SELECT h.node_id
    FROM (SELECT x.node_id, term_weight(head.last_node_id, count(*) OVER (PARTITION BY x.key), x.size, avg(x.size::real) OVER ())
          FROM term_keys(head.ledger_id, terms, '', 'said ', 'heard ') sought,
               hits_of(head, sought, sought, unindexed_rows(head, terms, false)) x) h (node_id, weight)
    GROUP BY h.node_id ORDER BY sum(h.weight)::real DESC, h.node_id DESC;
END;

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
    FOR id IN SELECT * FROM ranked_matches(head, sought_terms(words)) LOOP
        EXIT WHEN most <= 0;
        RETURN QUERY SELECT * FROM known_node(head.ledger_id, id);
        most := most - FOUND::integer;
    END LOOP;
END $$;

-- A summary or an echo is always speculative, so the worker never reasons from what a model has written.
CREATE OR REPLACE FUNCTION ledger_client.new_evidence(ledger_name text, most integer, from_id bigint)
RETURNS TABLE (node_id bigint, claim text, excerpt text, label text, status text, source text, stamped_at timestamptz,
               formula text)
LANGUAGE plpgsql STABLE SECURITY DEFINER SET search_path = ledger_private, pg_temp AS $$
DECLARE
    lid constant integer := granted_ledger(ledger_name);
    read_id constant bigint := coalesce(from_id - 1, counter_at(lid, 'read'));
BEGIN
    RETURN QUERY
    SELECT k.* FROM nodes n, known_node(lid, n.node_id) k
    WHERE n.ledger_id = lid AND n.node_id > read_id AND n.tree IS NULL AND n.role = 'evidence' AND n.label <> 'speculative'
      AND n.thread IS NULL
    ORDER BY n.node_id LIMIT most;
END $$;

-- `bookmark` is 'read' for prose evidence, and 'remembered' for passages.
CREATE OR REPLACE FUNCTION ledger_client.mark_read(ledger_name text, bookmark text, id bigint) RETURNS void
LANGUAGE plpgsql SECURITY DEFINER SET search_path = ledger_private, pg_temp AS $$
DECLARE
    lid constant integer := keep_ledger(granted_ledger(ledger_name));
BEGIN
    PERFORM existing_node(lid, id), checked_object(jsonb_build_object('bookmark', bookmark), NULL, '{"bookmark": ["read", "remembered"]}', '{}');
    INSERT INTO progress AS p VALUES (lid, bookmark, id) ON CONFLICT (name, ledger_id) DO UPDATE SET last_id = greatest(p.last_id, id);
END $$;

-- Each belief that matches, by its strongest matching node. `held` is the terms that the node has: identifiers, then
-- the rarest. A match must have one of the identifiers, if there are any, so no other node is read.
-- A term's rarity is judged among the hits that are not echoes, so no number of those changes a rank.
CREATE OR REPLACE FUNCTION belief_matches(head ledgers, words text, near jsonb)
RETURNS TABLE (belief_id bigint, node_id bigint, status text, is_echo boolean, rank real, held text[])
LANGUAGE plpgsql STABLE AS $$
DECLARE
    lid constant integer := head.ledger_id;
    terms constant text[] := sought_terms(words);
    keys constant bigint[] := term_keys(lid, terms, '');
    named constant text[] := identifiers_in(words, terms);
    needed bigint[] := term_keys(lid, coalesce(nullif(named, '{}'), terms), '');
    unindexed search_terms[] := unindexed_rows(head, coalesce(nullif(named, '{}'), terms), false);
BEGIN
    -- A bare number that nothing has may be a quantity after all.
    IF array_to_string(named, ' ') ~ '^[0-9]+(?:[.][0-9]+)?(?: [0-9]+)*$' AND NOT EXISTS (SELECT FROM rows_with_any(head, needed, unindexed)) THEN
        needed := keys;
        unindexed := unindexed_rows(head, terms, false);
    END IF;
    RETURN QUERY
    WITH hits AS (
        SELECT n.belief_id, h.node_id, status_at(n, s, statement_timestamp()) AS status, h.key, h.size,
               n.source IS NOT NULL AND n.parent_ids <> '{}' AS is_echo
        FROM hits_of(head, needed, keys, unindexed) h, node_at(lid, h.node_id) n, state_at(lid, h.node_id) s
    ), weighed AS (
        SELECT h.*, term_weight(count(*) FILTER (WHERE NOT h.is_echo) OVER (),
                                count(*) FILTER (WHERE NOT h.is_echo) OVER (PARTITION BY h.key), h.size,
                                coalesce(avg(h.size::real) FILTER (WHERE NOT h.is_echo) OVER (), h.size)) AS weight
        FROM hits h
    ), worded AS (
        SELECT w.belief_id, w.node_id, w.status, w.is_echo, sum(w.weight)::real AS rank,
               array_agg(terms[array_position(keys, w.key)] ORDER BY w.key <> ALL (needed), w.weight DESC) AS held
        FROM weighed w GROUP BY 2, 1, 3, 4
    ), meant AS (
        SELECT x.* FROM nearby(near, 10, '', 'memory ', 'noted ') x
    ), matched AS (
        SELECT w.belief_id, w.node_id, w.status, w.is_echo, w.rank + coalesce(x.gain, 0) AS rank, w.held
        FROM worded w LEFT JOIN meant x USING (node_id)
        UNION ALL
        SELECT n.belief_id, n.node_id, status_at(n, s, statement_timestamp()), n.source IS NOT NULL AND n.parent_ids <> '{}', x.gain, '{}'
        FROM meant x, node_at(lid, x.node_id) n, state_at(lid, x.node_id) s
        WHERE x.alone AND named = '{}' AND n.thread IS NULL AND n.claim IS NOT NULL AND x.node_id NOT IN (SELECT w.node_id FROM worded w)
    )
    SELECT DISTINCT ON (m.belief_id) m.* FROM matched m
    WHERE CASE WHEN m.held @> named THEN true
               ELSE NOT names_another((SELECT n.claim FROM node_at(lid, m.node_id) n), named, m.held) END
    ORDER BY m.belief_id, status_rank(m.status), m.is_echo, m.rank DESC, m.node_id;
END $$;

-- In words, the first few things that a conditional node takes for granted, its own claim aside.
CREATE OR REPLACE FUNCTION assumed_by(s states) RETURNS text[]
LANGUAGE sql STABLE
RETURN ARRAY(SELECT said FROM unnest(conditions_of(s)) id, node_at(s.ledger_id, id) n,
                              unnest(coalesce(nullif(n.assumptions, '{}'), ARRAY[n.claim])) said
             WHERE said IS NOT NULL AND (id <> s.node_id OR n.assumptions <> '{}') LIMIT 5);

-- The best matches whose status is `weakest` or stronger: supported ones first, and echoes last. Every row has the
-- counts, and where nothing matches there is one row with those alone. `excerpt` is given if it has terms that the
-- claim lacks, which are `unexplained`. A step's times and `sources` are those of its roots or, with none, its inputs.
-- It is `doubted` only if each of the belief's best nodes was first stored by a record that had doubts of it.
--
-- Words found only in a node weaker than its belief do not make a match, unless every status is wanted: anyone could
-- otherwise have a text served as supported, by writing it as the excerpt of a true claim. Then a node that is not
-- supported is shown as itself.
CREATE OR REPLACE FUNCTION ledger_client.search(ledger_name text, words text, weakest text, most integer, near jsonb)
RETURNS TABLE (wanted bigint, left_out bigint, conditional_left_out bigint, place bigint,
               belief_id bigint, node_id bigint, claim text, formula text, epistemic_label text, status text,
               confidence double precision, assurance text, root_evidence_ids bigint[], independent_confirmations integer,
               rank real, matched_node_id bigint, source text, created_at timestamptz, stamped_at timestamptz, reason text,
               conditions bigint[], assumes text[], excerpt text, unexplained text[], sources text[], doubted boolean)
LANGUAGE plpgsql STABLE SECURITY DEFINER SET search_path = ledger_private, pg_temp AS $$
DECLARE
    head constant ledgers := head_of(ledger_name);
    lid constant integer := head.ledger_id;
BEGIN
    RETURN QUERY
    WITH matches AS MATERIALIZED (
        SELECT m.*, weakest IS NULL OR status_rank(m.status) <= status_rank(weakest) AS is_wanted
        FROM belief_matches(head, words, near) m
        WHERE weakest IS NULL OR m.status = 'supported' OR NOT EXISTS (
            SELECT FROM belief_nodes(lid, m.belief_id) x, state_at(lid, x.node_id) s
            WHERE status_rank(status_at(x, s, statement_timestamp())) < status_rank(m.status) OFFSET 0)
    ), counts AS (
        SELECT count(*) FILTER (WHERE m.is_wanted), count(*) FILTER (WHERE NOT m.is_wanted),
               count(*) FILTER (WHERE NOT m.is_wanted AND m.status = 'conditional')
        FROM matches m
    ), best AS (
        SELECT row_number() OVER (ORDER BY m.is_echo, m.status <> 'supported', m.rank DESC, m.belief_id DESC) AS place, m.*
        FROM matches m WHERE m.is_wanted ORDER BY 1 LIMIT most
    )
    SELECT counts.*, shown.* FROM counts LEFT JOIN (
        SELECT m.place, m.belief_id, b.node_id, b.claim, b.formula, b.epistemic_label, b.status, b.confidence, b.assurance,
               found.roots, b.independent_confirmations, m.rank, m.node_id, n.source,
               (SELECT c.written_at FROM chain c WHERE c.position = under.position AND c.ledger_id = lid), under.stamped_at,
               status_reason(n, s, statement_timestamp()), conditions_of(s), assumed_by(s),
               CASE WHEN rest.terms <> '{}' THEN hit.excerpt END, rest.terms, under.sources,
               n.source IS NULL AND NOT EXISTS (
                   SELECT FROM nodes_of_belief(lid, m.belief_id, NULL, NULL) x
                   WHERE x.status = b.status AND NOT EXISTS (SELECT FROM doubts_of(lid, (x.node).node_id) d
                                                             WHERE d.derivation_id = (x.node).derivation_id))
        FROM best m, belief_row(lid, m.belief_id, among => CASE WHEN m.status <> 'supported' AND weakest IS NULL THEN ARRAY[m.node_id] END) b,
             node_at(lid, b.node_id) n, state_at(lid, b.node_id) s,
             node_at(lid, m.node_id) hit, LATERAL (SELECT roots_of(n, s) OFFSET 0) found (roots),
             LATERAL (SELECT max(e.position) AS position, max(e.stamped_at) AS stamped_at, array_agg(DISTINCT e.source) AS sources
                      FROM unnest(CASE WHEN n.source IS NOT NULL THEN ARRAY[n.node_id]
                                       ELSE coalesce(nullif(found.roots, '{}'), nullif(inputs_under(lid, n.node_id), '{}'),
                                                     ARRAY(SELECT with_ancestors(lid, n.parent_ids))) END) id,
                           node_at(lid, id) e
                      WHERE e.source IS NOT NULL) under,
             LATERAL (SELECT ARRAY(SELECT t FROM unnest(m.held) t WHERE t NOT IN (SELECT * FROM terms_in(hit.claim, true)))
                      OFFSET 0) rest (terms)
    ) shown ON true
    ORDER BY shown.place;
END $$;
