-- Erasure removes words for good, and leaves the shape of the graph and the chain whole.
-- Every erasure is listed in `acts`, so that `ledger check` can tell it from words that someone removed by hand.

CREATE OR REPLACE FUNCTION erase_questions(lid integer, ids bigint[]) RETURNS void
LANGUAGE plpgsql AS $$
DECLARE
    who constant text := actor();
    moment constant timestamptz := statement_timestamp();
BEGIN
    UPDATE questions q SET text = NULL, answer = NULL, erased_at = moment, erased_by = who
    WHERE q.question_id = ANY (ids) AND q.ledger_id = lid AND q.text IS NOT NULL;
END $$;

-- A logged record goes whole, since any of its fields may quote what is erased. Its other nodes keep their own words.
-- A queued question that it answered goes with it.
CREATE OR REPLACE FUNCTION erase_derivations(lid integer, ids bigint[]) RETURNS void
LANGUAGE plpgsql AS $$
BEGIN
    UPDATE derivations d
    SET erased_seal = (SELECT hash_of(words_of(ROW(d.*)::derivations))), salt = NULL, node_names = NULL, reason = NULL, record = NULL
    WHERE d.derivation_id = ANY (ids) AND d.ledger_id = lid AND d.erased_seal IS NULL;
    PERFORM take_counter(lid, 'asked');
    PERFORM erase_questions(lid, ARRAY(SELECT q.question_id FROM questions q WHERE q.ledger_id = lid AND q.derivation_id = ANY (ids)));
END $$;

-- Words as they are compared with quotations: spacing, ASCII case and the names of variables do not count.
CREATE OR REPLACE FUNCTION wording(words text) RETURNS text
LANGUAGE sql IMMUTABLE
RETURN regexp_replace(lower(fold_space(words) COLLATE "C"), '\?[a-z0-9_]+', '?', 'g');

-- Whether free text marks an erased node, is the words of one, or contains one of the `passages`.
-- `gone` has a key for each erased node's id and for the hash of each of its wordings, so its size costs nothing here.
CREATE OR REPLACE FUNCTION quotes(words text, gone jsonb, passages text[]) RETURNS boolean
LANGUAGE plpgsql STABLE STRICT AS $$
DECLARE
    folded constant text := wording(words);
BEGIN
    RETURN gone ? hex(key_of(folded))
        OR EXISTS (SELECT FROM unnest(passages) passage WHERE strpos(folded, passage) > 0)
        OR coalesce(gone ?| marks_in(words)::text[], false);
END $$;

-- Whether a logged record has an erased node, or quotes one in its own fields. A rejected record has no nodes, so its
-- inputs and steps are searched too: for a barred origin, a citation or a quotation.
CREATE OR REPLACE FUNCTION record_quotes(d derivations, gone jsonb, passages text[]) RETURNS boolean
LANGUAGE plpgsql STABLE AS $$
DECLARE
    item jsonb;
BEGIN
    IF gone ?| d.node_ids::text[] OR EXISTS (
        SELECT FROM unnest('{question_or_trigger,missing_evidence,contradictions,alternative_conclusions}'::text[]) field,
                    jsonb_path_query(d.record -> field, 'lax $[*]') words
        WHERE quotes(words #>> '{}', gone, passages)) THEN
        RETURN true;
    ELSIF d.status <> 'rejected' THEN
        RETURN false;
    END IF;
    FOR item IN SELECT jsonb_path_query(d.record, 'lax $.*[*] ? (@.type() == "object")') LOOP
        IF gone ?| stored_ids(coalesce(item -> 'parent_node_ids', nullif(item -> 'derived_from', 'null'), '[]'))::text[]
           OR EXISTS (SELECT FROM unnest('{formula,claim,excerpt,assumptions}'::text[]) field,
                                  jsonb_path_query(item -> field, 'lax $[*]') words
                      WHERE quotes(words #>> '{}', gone, passages))
           OR EXISTS (SELECT FROM barred_keys b
                      WHERE b.key = origin_key_of(item ->> 'source', coalesce(item ->> 'origin', item ->> 'source_ref'))
                        AND b.ledger_id = d.ledger_id) THEN
            RETURN true;
        END IF;
    END LOOP;
    RETURN false;
END $$;

CREATE OR REPLACE FUNCTION wordings_of(lid integer, ids bigint[]) RETURNS SETOF text
LANGUAGE sql STABLE
BEGIN ATOMIC
    SELECT DISTINCT wording(words)
    FROM unnest(ids) id, node_at(lid, id) n, unnest(ARRAY[n.formula, n.claim, n.gloss, n.excerpt]) words
    WHERE words IS NOT NULL;
END;

-- What must outlast the words of some nodes, lest erasing them prove an absence or revive an older value:
--
--   facts    for a report, the hash of each predicate, and of only those values by which some rule's window picks records
--   series   for a latest_by value, the hash of its key. `at` is its time, `guess` says whether it was conditional, and
--            `same_as` names a member with the same value
--
-- Nothing is kept of an entry that was retracted, unless that was with its source, which may yet be restored.
CREATE OR REPLACE FUNCTION remains_of(head ledgers, ids bigint[]) RETURNS TABLE (node_id bigint, remains jsonb)
LANGUAGE plpgsql STABLE AS $$
DECLARE
    lid constant integer := head.ledger_id;
    gone constant jsonb := (SELECT jsonb_object_agg(id, true) FROM unnest(ids) id);
    picked constant jsonb := (
        SELECT jsonb_object_agg(w.signature, w.places)
        FROM (SELECT signature_of(pattern) AS signature, array_agg(DISTINCT a.place) AS places
              FROM lookups x, node_at(lid, x.node_id) rule,
                   jsonb_path_query(rule.tree, 'strict $.** ? (@[0] like_regex "^(absent|sum|min|max)$")') premise,
                   coalesce(CASE premise ->> 0 WHEN 'absent' THEN premise -> 1 END, premise -> 3) pattern,
                   jsonb_array_elements(args_of(pattern)) WITH ORDINALITY a (arg, place)
              WHERE x.key = short_key('rules') AND x.ledger_id = lid AND a.arg ->> 0 <> 'any'
                AND (premise ->> 0 = 'absent' OR a.arg <> premise -> 2)
              GROUP BY 1) w);
BEGIN
    RETURN QUERY
    SELECT n.node_id, nullif(jsonb_strip_nulls(
        jsonb_build_object('facts', (
            SELECT jsonb_agg(DISTINCT blurred(fact, stored_ids(coalesce(picked -> signature_of(fact), '[]'))))
            FROM facts_in(n) fact WHERE is_report(n) AND NOT (s.retracted AND NOT with_source OR s.replaced)))
        || coalesce((
            SELECT jsonb_build_object('series', hex(r.series_key), 'at', show_time(r.stamped_at), 'guess', is_guess(n, s), 'same_as', (
                SELECT min(o.node_id) FROM series o, node_at(lid, o.node_id) other
                WHERE (o.series_key, o.ledger_id, o.value_key) = (r.series_key, lid, r.value_key)
                  AND other.erased_seal IS NULL AND NOT gone ? o.node_id::text))
            FROM series r
            WHERE r.node_id = n.node_id AND r.ledger_id = lid AND isfinite(r.stamped_at)
              AND (replaces(n, s, head.written_at) OR with_source AND NOT s.replaced)), '{}')), '{}')
    FROM unnest(ids) id, node_at(lid, id) n, state_at(lid, id) s,
         LATERAL (SELECT EXISTS (SELECT FROM sources x WHERE x.name = n.source AND x.ledger_id = lid AND x.retracted_at IS NOT NULL))
             void (with_source);
END $$;

CREATE OR REPLACE FUNCTION bar_key(head ledgers, key bytea) RETURNS ledgers
LANGUAGE plpgsql AS $$
DECLARE
    lid constant integer := head.ledger_id;
BEGIN
    IF key IS NULL OR is_barred(lid, key) THEN
        RETURN head;
    END IF;
    INSERT INTO barred_keys VALUES (lid, key);
    RETURN record_setting(head, 'barred key', hex(key));
END $$;

-- Bars the return of some nodes, and returns them with all that is barred thereby: an input with every other of its origin,
-- and a step with every other to its claim from the same evidence.
CREATE OR REPLACE FUNCTION bar_nodes(INOUT head ledgers, ids bigint[], OUT barred bigint[])
LANGUAGE plpgsql AS $$
DECLARE
    lid constant integer := head.ledger_id;
    n nodes;
    under bigint;
    key bytea;
BEGIN
    barred := ids;
    FOR n IN SELECT x.* FROM unnest(ids) id, node_at(lid, id) x LOOP
        under := coalesce((SELECT max(root) FROM state_at(lid, n.node_id) s, unnest(roots_of(n, s)) root), n.parent_ids[cardinality(n.parent_ids)]);
        barred := barred || ARRAY(SELECT o.node_id FROM of_origin(lid, n.origin_key) o
                                  UNION ALL
                                  SELECT o.node_id FROM claiming(lid, n.claim_key) o
                                  WHERE o.source IS NULL AND n.source IS NULL AND under IN (SELECT with_ancestors(lid, o.parent_ids)));
        FOREACH key IN ARRAY CASE WHEN n.source IS NULL THEN ARRAY[step_bar(n, 0), step_bar(n, under)] ELSE ARRAY[n.origin_key] END LOOP
            head := bar_key(head, key);
        END LOOP;
    END LOOP;
END $$;

-- The words that lie outside the chain: in queued questions, in the search index, as vectors and in routed tasks.
CREATE OR REPLACE FUNCTION erase_copies(head ledgers, ids bigint[], traces jsonb, passages text[]) RETURNS void
LANGUAGE plpgsql AS $$
DECLARE
    lid constant integer := head.ledger_id;
BEGIN
    PERFORM erase_questions(lid, ARRAY(
        SELECT q.question_id FROM questions q
        WHERE q.ledger_id = lid AND (traces ?| q.shown_ids::text[] OR quotes(q.text, traces, passages) OR EXISTS (
            SELECT FROM jsonb_path_query(q.answer, 'strict $.** ? (@.type() == "string")') words
            WHERE quotes(words #>> '{}', traces, passages)))));
    PERFORM take_index(lid, true);
    DELETE FROM vectors v WHERE v.ledger_id = lid AND traces ? v.node_id::text;
    DELETE FROM search_terms t WHERE t.node_id = ANY (ids) AND t.ledger_id = lid;
    UPDATE routes r SET text = NULL, erased_at = head.written_at, erased_by = actor()
    WHERE r.ledger_id = lid AND r.text IS NOT NULL AND (SELECT quotes(r.text, traces, passages));
END $$;

-- The words of some nodes, of their verdicts and of some uses, with the keys by which those nodes were found.
CREATE OR REPLACE FUNCTION erase_words(lid integer, ids bigint[], noted bigint[]) RETURNS void
LANGUAGE plpgsql AS $$
DECLARE
    entry record;
    watcher watchers;
BEGIN
    -- A row at a time: as a join, the planner may read all of a key's rows for each one that it deletes.
    FOR entry IN
        SELECT k AS key, x AS node_id FROM unnest(ids) x, node_at(lid, x) n, unnest(lookup_keys(n) || ARRAY(SELECT verdict_keys(n))) k
    LOOP
        DELETE FROM lookups x WHERE (x.key, x.ledger_id, x.node_id) = (entry.key, lid, entry.node_id);
    END LOOP;
    FOR watcher IN SELECT w.* FROM unnest(ids) x, watcher_rows(lid, x) w LOOP
        DELETE FROM watchers x
        WHERE (x.key, x.ledger_id, x.ends_at, x.starts_at, x.node_id)
            = (watcher.key, lid, watcher.ends_at, watcher.starts_at, watcher.node_id);
    END LOOP;
    UPDATE verdicts v SET erased_seal = (SELECT hash_of(words_of(ROW(v.*)::verdicts))), salt = NULL, reason = NULL, watches = NULL, warrant = NULL
    WHERE v.node_id = ANY (ids) AND v.ledger_id = lid;
    UPDATE uses u SET erased_seal = (SELECT hash_of(words_of(ROW(u.*)::uses))), salt = NULL, note = NULL
    WHERE u.use_id = ANY (noted) AND u.ledger_id = lid;
    UPDATE nodes n
    SET erased_seal = (SELECT hash_of(words_of(ROW(n.*)::nodes))), salt = NULL, identity_key = NULL, claim_key = NULL, text_key = NULL,
        claim = NULL, formula = NULL, tree = NULL, gloss = NULL, assumptions = NULL, origin = NULL, source_ref = NULL,
        excerpt = NULL, excerpt_hash = NULL, memory_key = NULL
    WHERE n.node_id = ANY (ids) AND n.ledger_id = lid;
END $$;

-- Erases some nodes and all that rests on them and, `with_quotations`, whatever else quotes their words.
-- Unless that is `for_good`, they may be stored again.
CREATE OR REPLACE FUNCTION erase_nodes(head ledgers, targets bigint[], with_quotations boolean, for_good boolean DEFAULT true) RETURNS ledgers
LANGUAGE plpgsql AS $$
DECLARE
    lid constant integer := head.ledger_id;
    named constant record := bar_nodes(head, CASE WHEN for_good THEN targets END);
    reached constant bigint[] := ARRAY(SELECT with_descendants(lid, coalesce(named.barred, targets)));
    ids constant bigint[] := ARRAY(SELECT x FROM unnest(reached) x, node_at(lid, x) n WHERE n.erased_seal IS NULL ORDER BY 1);
    traces constant jsonb := (SELECT jsonb_object_agg(t.key, true)
                              FROM (SELECT unnest(reached)::text
                                    UNION ALL SELECT hex(key_of(w)) FROM wordings_of(lid, ids) w WHERE with_quotations) t (key));
    -- Shorter words turn up inside other text by chance, and erasing cannot be undone.
    passages constant text[] := ARRAY(SELECT w FROM wordings_of(lid, named.barred) w WHERE length(w) >= 16 AND with_quotations);
    logged constant bigint[] := ARRAY(
        SELECT d.derivation_id FROM derivations d
        WHERE is_in(d.ledger_id, lid) AND d.erased_seal IS NULL AND record_quotes(ROW(d.*)::derivations, traces, passages) ORDER BY 1);
    noted constant bigint[] := ARRAY(
        SELECT u.use_id FROM uses u
        WHERE is_in(u.ledger_id, lid) AND u.erased_seal IS NULL AND (traces ? u.node_id::text OR quotes(u.note, traces, passages)) ORDER BY 1);
    -- An erased member of the same series may have had its value by one of these.
    kin bigint[] := ARRAY(SELECT n.node_id FROM nodes n, stored_state(lid, n.node_id) s
                          WHERE n.ledger_id = lid AND n.erased_seal IS NOT NULL AND s.remains ? 'same_as');
    outlived bigint[];
BEGIN
    head := named.head;
    IF ids || logged || noted <> '{}' THEN
        head := record_act(head, 'erasure', 'node ' || targets[1], jsonb_build_object(
            'node', ids, 'derivation', logged, 'use', noted,
            'verdict', ARRAY(SELECT v.verdict_id FROM verdicts v WHERE v.node_id = ANY (ids) AND v.ledger_id = lid ORDER BY 1)));
    END IF;
    PERFORM set_marks(lid, ARRAY[r.node_id], jsonb_build_object('remains', r.remains)) FROM remains_of(head, ids) r WHERE r.remains IS NOT NULL;

    -- An erased memory, like an erased value, still replaces what it replaced.
    SELECT array_agg(m.node_id) INTO outlived
    FROM keys_among(lid, ids) key, memories_of(lid, key, head.written_at) m,
         LATERAL (SELECT set_marks(lid, ARRAY[m.node_id], jsonb_build_object('remains', jsonb_build_object('replaced_by', m.successor_id)))
                  WHERE m.successor_id = ANY (ids) AND m.node_id <> ALL (ids)) marked;
    -- Conflicts are found through the words, so what these nodes held down is released before they go.
    -- A step that repeats a retracted one must stay so when there are no words left to compare.
    head := set_retracted(head, ids || ARRAY(SELECT repeats_of(lid, ids)), true);
    kin := kin || ARRAY(SELECT repeats_of(lid, ids));
    PERFORM erase_derivations(lid, logged), erase_copies(head, ids, traces, passages), erase_words(lid, ids, noted),
            set_marks(lid, ids, '{"intruded": false}');
    RETURN settle(head, ids || outlived, kin || all_watchers(lid));
END $$;

CREATE OR REPLACE FUNCTION ledger_client.erase(ledger_name text, id bigint, reason text)
RETURNS TABLE (node_id bigint, status text, was text, claim text)
LANGUAGE plpgsql SECURITY DEFINER SET search_path = ledger_private, pg_temp AS $$
DECLARE
    head constant ledgers := begin_write(ledger_name);
BEGIN
    PERFORM existing_node(head.ledger_id, id);
    RETURN QUERY SELECT * FROM end_with_changes(erase_nodes(head, ARRAY[id], true), 'erase', checked_reason(reason));
END $$;

CREATE OR REPLACE FUNCTION ledger_client.erase_derivation(ledger_name text, id bigint, reason text) RETURNS void
LANGUAGE plpgsql SECURITY DEFINER SET search_path = ledger_private, pg_temp AS $$
DECLARE
    head ledgers := begin_write(ledger_name);
    d derivations;
BEGIN
    SELECT * INTO d FROM derivations x WHERE x.derivation_id = id AND x.ledger_id = head.ledger_id;
    IF NOT FOUND THEN
        PERFORM bad_input(format('derivation %s', id), 'there is no such derivation in this ledger');
    ELSIF d.node_ids <> '{}' THEN
        PERFORM bad_input(format('derivation %s', id), 'it was accepted, so its words are in its nodes too. Erase those instead');
    ELSIF d.erased_seal IS NULL THEN
        PERFORM erase_derivations(head.ledger_id, ARRAY[id]);
        head := record_act(head, 'erasure', 'derivation ' || id, jsonb_build_object('derivation', ARRAY[id]));
    END IF;
    PERFORM end_write(head, 'erase', checked_reason(reason));
END $$;
