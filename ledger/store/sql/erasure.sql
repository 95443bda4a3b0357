-- Erasure removes words for good, and leaves the shape of the graph and the chain whole.
-- Every erasure is listed in `acts`, so that `ledger check` can tell it from words that someone removed by hand.

-- A logged record goes whole, since any of its fields may quote what is erased. Its other nodes keep their own words.
CREATE OR REPLACE FUNCTION erase_derivations(lid integer, ids bigint[]) RETURNS void
LANGUAGE sql
BEGIN ATOMIC
    UPDATE derivations d
    SET erased_seal = hash_of(words_of(d)), salt = NULL, node_names = NULL, reason = NULL, record = NULL
    WHERE d.derivation_id = ANY (ids) AND d.ledger_id = lid AND d.erased_seal IS NULL;
END;

-- Whether a rejected record holds a barred origin, or cites or repeats a node that is about to be erased.
-- It has no nodes of its own, so its logged words are all there is to go by.
CREATE OR REPLACE FUNCTION quotes_any(d derivations, ids bigint[], claims text[]) RETURNS boolean
LANGUAGE sql STABLE
RETURN EXISTS (
    SELECT FROM jsonb_path_query(d.record, 'lax $.*[*] ? (@.type() == "object")') item
    WHERE stored_ids(coalesce(item -> 'parent_node_ids', nullif(item -> 'derived_from', 'null'), '[]')) && ids
       OR ARRAY[item ->> 'formula', item ->> 'claim', item ->> 'excerpt'] && claims
       OR EXISTS (SELECT FROM regexp_matches(item::text, '\[ *ledger *: *([0-9]{1,18}) *\]', 'gi') m WHERE m[1]::bigint = ANY (ids))
       OR EXISTS (SELECT FROM barred_keys b
                  WHERE b.key = origin_key_of(item ->> 'source', coalesce(item ->> 'origin', item ->> 'source_ref'))
                    AND b.ledger_id = d.ledger_id));

-- An input is erased with every other of its origin. A step is erased alone. Either way, so is all that rests on them.
CREATE OR REPLACE FUNCTION ledger_client.erase(ledger_name text, id bigint, reason text)
RETURNS TABLE (node_id bigint, status text, was text, claim text)
LANGUAGE plpgsql SECURITY DEFINER SET search_path = ledger_private, pg_temp AS $$
DECLARE
    head ledgers := begin_write(ledger_name);
    lid constant integer := head.ledger_id;
    target constant nodes := existing_node(lid, id);
    barred constant bytea := coalesce(target.origin_key, target.identity_key);
    ids bigint[];
    claims text[];
    logged bigint[];
BEGIN
    ids := ARRAY(SELECT n.node_id
                 FROM with_descendants(lid, id || ARRAY(SELECT o.node_id FROM nodes o WHERE o.origin_key = target.origin_key AND o.ledger_id = lid)) below,
                      node_at(lid, below) n
                 WHERE n.erased_seal IS NULL
                 ORDER BY 1);
    IF barred IS NOT NULL THEN
        INSERT INTO barred_keys VALUES (lid, barred) ON CONFLICT DO NOTHING;
        head := record_setting(head, 'barred key', hex(barred));
    END IF;

    claims := ARRAY(SELECT unnest(ARRAY[n.formula, n.claim, n.excerpt]) FROM unnest(ids) x, node_at(lid, x) n);
    logged := ARRAY(
        SELECT d.derivation_id FROM derivations d
        WHERE d.derivation_id BETWEEN 1 AND head.last_derivation_id AND d.ledger_id = lid AND d.erased_seal IS NULL
          AND CASE WHEN d.status = 'rejected' THEN quotes_any(d, ids, claims)
                   ELSE EXISTS (SELECT FROM unnest(d.node_ids) x WHERE x IN (SELECT unnest(ids))) END);
    IF ids <> '{}' OR logged <> '{}' THEN
        head := record_act(head, 'erasure', 'node ' || id, jsonb_build_object('node', ids, 'derivation', logged));
    END IF;

    -- Conflicts and windows are found through the words, so what these nodes held down is released before they go.
    head := set_retracted(head, ids, true);

    DELETE FROM lookups x USING unnest(ids) gone, node_at(lid, gone) n, unnest(lookup_keys(n)) k
    WHERE (x.key, x.ledger_id, x.node_id) = (k, lid, gone);
    DELETE FROM watchers x USING unnest(ids) gone, watcher_rows(lid, gone) w
    WHERE (x.key, x.ledger_id, x.ends_at, x.starts_at, x.node_id) = (w.key, lid, w.ends_at, w.starts_at, gone);
    DELETE FROM series r WHERE r.node_id = ANY (ids) AND r.ledger_id = lid;
    PERFORM erase_derivations(lid, logged);
    UPDATE verdicts v SET erased_seal = hash_of(words_of(v)), salt = NULL, reason = NULL, watches = NULL
    WHERE v.node_id = ANY (ids) AND v.ledger_id = lid;
    UPDATE uses u SET erased_seal = hash_of(words_of(u)), salt = NULL, note = NULL
    WHERE u.use_id BETWEEN 1 AND head.last_use_id AND u.ledger_id = lid AND u.node_id IN (SELECT unnest(ids)) AND u.erased_seal IS NULL;
    UPDATE nodes n
    SET erased_seal = hash_of(words_of(n)), salt = NULL, identity_key = NULL, claim_key = NULL, text_key = NULL, claim = NULL,
        formula = NULL, tree = NULL, gloss = NULL, assumptions = NULL, origin = NULL, source_ref = NULL, excerpt = NULL,
        excerpt_hash = NULL
    WHERE n.node_id = ANY (ids) AND n.ledger_id = lid;
    UPDATE states s SET intruded = false, outdated_at = NULL WHERE s.node_id = ANY (ids) AND s.ledger_id = lid;

    RETURN QUERY SELECT * FROM end_with_changes(settle(head, ids), 'erase', checked_reason(reason));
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
