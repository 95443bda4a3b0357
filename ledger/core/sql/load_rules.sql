-- The write rules, applied to nodes that were loaded from a file.

-- Why the one door would not have stored this node. `ledger check` need not ask, since a kept head vouches for the
-- rows; a file may have been sealed again by whoever edited it. `last_stored_id` is the last node before its record.
CREATE OR REPLACE FUNCTION broken_rule(n nodes, last_stored_id bigint) RETURNS text
LANGUAGE plpgsql STABLE AS $$
DECLARE
    is_step constant boolean := n.source IS NULL;
    known_sources constant jsonb := CASE WHEN NOT is_step THEN known_to_write(n.ledger_id, jsonb_build_array(n.source)) -> 'sources' END;
    refused text[] := provenance_refusal(ARRAY[n], ARRAY[n.node_id::text], known_sources);
    draft nodes := n;
    -- A claim that was cut from a long excerpt is keyed by the whole.
    prose constant text := fold_space(CASE WHEN n.tree IS NULL AND n.claim = left(n.excerpt, @CLAIM_BYTES@ / 4 - 1) || '…'
                                                AND octet_length(n.excerpt) > @CLAIM_BYTES@ THEN n.excerpt ELSE n.claim END);
BEGIN
    IF is_step THEN
        refused := coalesce(refused, CASE WHEN n.parent_ids = '{}' THEN refusal('R-3', 'step %s has no parents.', n.node_id::text) END,
                            ancestry_refusal(n, n.node_id::text, n.parent_ids, '{}', '{}'),
                            CASE WHEN n.memory_key IS NOT NULL THEN key_refusal(n, n.node_id::text) END,
                            parent_refusal(n, n.node_id::text, '{}', false, NULL, '{}', '{}'));
        draft.valid_from := NULL;
        draft.has_period := false;
    END IF;
    draft := identified(draft, n.parent_ids, last_stored_id, known_sources -> n.source ->> 'kind');
    RETURN CASE
        WHEN refused IS NOT NULL THEN array_to_string(refused, ': ')
        WHEN is_barred(n.ledger_id, n.origin_key) OR is_barred(n.ledger_id, n.identity_key)
          OR EXISTS (SELECT FROM unnest(n.parent_ids) id, node_at(n.ledger_id, id) p WHERE p.erased_seal IS NOT NULL)
            THEN 'R-17: it repeats or cites something that was erased'
        WHEN n.claim IS NULL OR n.identity_key IS NULL OR is_step <> (n.role IS NULL) OR is_step <> (n.origin IS NULL)
          OR is_step <> coalesce(transform_descriptions() ? n.transform_type, false)
            THEN 'it lacks a field that its kind of node needs, or has one of the other kind''s'
        WHEN n.confidence NOT BETWEEN 0 AND 1 THEN 'its confidence is not between 0 and 1'
        WHEN CASE WHEN n.tree IS NOT NULL THEN canonical_formula(n.tree, 'tree') <> n.tree END THEN 'its tree is not in canonical form'
        WHEN (draft.parent_ids, draft.label) <> (n.parent_ids, n.label) THEN 'its label or parents are not those of what it summarises'
        WHEN draft.has_period <> n.has_period
          OR NOT is_step AND n.parent_ids = '{}' AND n.valid_from IS DISTINCT FROM coalesce(n.starts_at, n.stamped_at)
            THEN 'its period is not the one that it states'
        WHEN n.thread IS NOT NULL AND (is_step OR n.tree IS NOT NULL OR n.stamped_at IS NULL) OR n.memory_key IS NOT NULL AND NOT is_step
            THEN 'only dated prose from a source is a passage, and only a step has a key'
        WHEN n.thread IS NULL AND (NOT coalesce(same_key(n.text_key, substr(key_of(fold_case(prose)), 1, 8)), false)
                                   OR n.tree IS NULL AND n.claim_key IS DISTINCT FROM key_of('prose:' || prose))
            THEN 'its keys are not those of its claim'
        WHEN n.verifier IS NOT NULL AND (NOT is_step OR n.tree IS NULL) THEN 'only a formal step has a routine verdict'
        -- The key holds the end and the parents as they were sent, which a parent's end or a mark may have changed since.
        WHEN NOT same_key(n.identity_key, draft.identity_key) AND (n.parent_ids = '{}' OR n.valid_until IS NULL AND marks_in(n) IS NULL)
            THEN 'its identity_key is not that of its fields' END;
END $$;

CREATE OR REPLACE FUNCTION ledger_client.broken_rules(ledger_name text) RETURNS TABLE (kind text, id text, detail text)
LANGUAGE plpgsql STABLE SECURITY DEFINER SET search_path = ledger_private, pg_temp AS $$
DECLARE
    head constant ledgers := head_of(ledger_name);
    n nodes;
    in_record bigint;
    last_stored_id bigint;
BEGIN
    -- An erased verdict is not replayed, so it must not decide a step that still has its words.
    RETURN QUERY
    SELECT 'verdict', v.verdict_id::text, 'it is stored as erased, and its step is not'
    FROM verdicts v, node_at(head.ledger_id, v.node_id) step
    WHERE v.ledger_id = head.ledger_id AND v.erased_seal IS NOT NULL AND step.erased_seal IS NULL;

    kind := 'node';
    FOR n IN SELECT * FROM all_nodes(head) x ORDER BY x.node_id LOOP
        IF n.derivation_id IS DISTINCT FROM in_record THEN
            in_record := n.derivation_id;
            last_stored_id := n.node_id - 1;
        END IF;
        id := n.node_id;
        detail := CASE WHEN n.erased_seal IS NULL THEN broken_rule(n, last_stored_id)
                       WHEN NOT words_of(n)::jsonb <@ '[null]' THEN 'it is stored as erased, and has words' END;
        IF detail IS NOT NULL THEN
            RETURN NEXT;
        END IF;
    END LOOP;
EXCEPTION WHEN data_exception OR case_not_found OR program_limit_exceeded THEN
    detail := SQLERRM;
    RETURN NEXT;
END $$;

-- Every verifier that has passed a step as exact.
CREATE OR REPLACE FUNCTION ledger_client.exact_verifiers(ledger_name text) RETURNS TABLE (verifier text, version text)
LANGUAGE plpgsql STABLE SECURITY DEFINER SET search_path = ledger_private, pg_temp AS $$
DECLARE
    lid constant integer := granted_ledger(ledger_name);
BEGIN
    RETURN QUERY SELECT DISTINCT v.verifier, v.version FROM all_verdicts v WHERE is_in(v.ledger_id, lid) AND v.grader = 'exact' AND v.passed;
END $$;
