-- How each node stands.
--
-- A node's state follows from its own row, its verdicts, the marks that have been put on it, and its parents' states.
-- Whatever depends on the clock is stored as an instant and compared when it is read, so no worker is needed for a
-- belief to expire.

CREATE OR REPLACE FUNCTION status_rank(status text) RETURNS integer
LANGUAGE sql IMMUTABLE
RETURN array_position('{supported,conditional,contradicted,pending,expired,undermined,superseded,retracted,verification_failed}'::text[], status);

CREATE OR REPLACE FUNCTION grader_rank(grader text) RETURNS integer
LANGUAGE sql IMMUTABLE
RETURN array_position('{exact,human,model}'::text[], grader);

CREATE OR REPLACE FUNCTION has_fallen(standing text) RETURNS boolean
LANGUAGE sql IMMUTABLE
RETURN standing IN ('retracted', 'verification_failed', 'superseded', 'undermined');

CREATE OR REPLACE FUNCTION stands(standing text) RETURNS boolean
LANGUAGE sql IMMUTABLE
RETURN standing IN ('supported', 'conditional');

CREATE OR REPLACE FUNCTION status_at(n nodes, s states, moment timestamptz) RETURNS text
LANGUAGE sql IMMUTABLE
RETURN CASE WHEN has_fallen(s.standing) THEN s.standing
            WHEN n.valid_until <= moment THEN 'expired'
            WHEN s.contradicted_from <= moment THEN 'contradicted'
            WHEN s.undermined_from <= moment THEN 'undermined'
            WHEN n.starts_at > moment THEN 'pending'
            ELSE s.standing END;

-- Whether the claim held at a moment, by what the state knows. A value that was replaced only later did hold.
CREATE OR REPLACE FUNCTION status_valid_at(n nodes, s states, moment timestamptz) RETURNS text
LANGUAGE sql IMMUTABLE
RETURN CASE WHEN has_fallen(s.former_standing) THEN s.former_standing
            WHEN s.outdated_at <= moment THEN 'superseded'
            WHEN s.held_until <= moment THEN 'undermined'
            WHEN n.valid_until <= moment THEN 'expired'
            WHEN s.disputed THEN 'contradicted'
            WHEN s.doubted THEN 'undermined'
            WHEN greatest(n.valid_from, n.starts_at) > moment THEN 'pending'
            ELSE s.former_standing END;

CREATE OR REPLACE FUNCTION label_at(n nodes, s states, moment timestamptz) RETURNS text
LANGUAGE sql IMMUTABLE
RETURN CASE WHEN n.source IS NOT NULL THEN n.label WHEN s.inferred_from <= moment THEN 'inferred' ELSE 'speculative' END;

-- Why a node is not supported, in a phrase.
CREATE OR REPLACE FUNCTION status_reason(n nodes, s states, moment timestamptz) RETURNS text
LANGUAGE sql STABLE
RETURN CASE WHEN n.erased_seal IS NOT NULL THEN 'it was erased'
            WHEN s.retracted THEN 'it was retracted'
            WHEN s.standing = 'verification_failed' THEN 'it failed its check'
            WHEN s.replaced THEN 'its pack no longer gives it'
            WHEN s.intruded THEN 'evidence has turned up in a window that it relied on'
            WHEN s.outdated_at IS NOT NULL THEN 'another value was recorded at ' || show_time(s.outdated_at)
            WHEN s.standing = 'undermined' THEN 'it rests on a node that was retracted, superseded or failed its check'
            WHEN n.valid_until <= moment THEN 'it was valid only until ' || show_time(n.valid_until)
            WHEN s.contradicted_from <= moment THEN 'it conflicts with a node that is at least as strong'
            WHEN s.undermined_from <= moment THEN 'it rests on a node that is contradicted'
            WHEN s.standing = 'pending' AND s.awaits_verdict THEN 'it awaits a verdict'
            WHEN s.standing = 'pending' THEN 'it rests on a step that awaits a verdict'
            WHEN n.starts_at > moment THEN 'it is not valid before ' || show_time(n.starts_at)
            WHEN s.condition_ids = ARRAY[n.node_id] THEN
                CASE WHEN n.role = 'assumption' THEN 'it is an assumption'
                     WHEN n.label = 'speculative' THEN 'it is speculative'
                     WHEN n.source IS NOT NULL THEN 'it is the word of ' || n.source
                     WHEN n.assumptions <> '{}' THEN 'it declares an assumption'
                     ELSE 'only a model has checked it' END
            WHEN s.standing = 'conditional' THEN
                coalesce('it is conditional on node ' || array_to_string(s.condition_ids, ', '), 'it has many conditions')
       END;

-- The highest grader decides, by its latest verdict that is not void.
CREATE OR REPLACE FUNCTION deciding_verdict(lid integer, id bigint)
RETURNS TABLE (verdict_id bigint, grader text, passed boolean, score numeric, trusted boolean, failure text, reason text)
LANGUAGE sql STABLE
BEGIN ATOMIC
    SELECT v.verdict_id, v.grader, v.passed, v.score, v.grader <> 'model' OR coalesce(r.trusted, false), v.failure, v.reason
    FROM verdicts v
    LEFT JOIN verifiers r ON (r.name, r.ledger_id, r.version) = (v.verifier, lid, v.version)
    WHERE v.node_id = id AND v.ledger_id = lid AND r.revoked IS NOT TRUE
    ORDER BY grader_rank(v.grader), v.verdict_id DESC
    LIMIT 1;
END;

-- Each model that passed a step caps its confidence, so a second and surer one cannot raise it.
CREATE OR REPLACE FUNCTION lowest_model_score(lid integer, id bigint) RETURNS numeric
LANGUAGE sql STABLE
RETURN (SELECT min(v.score)
        FROM verdicts v
        LEFT JOIN verifiers r ON (r.name, r.ledger_id, r.version) = (v.verifier, lid, v.version)
        WHERE v.node_id = id AND v.ledger_id = lid AND v.grader = 'model' AND v.passed AND r.revoked IS NOT TRUE);

CREATE OR REPLACE FUNCTION is_untrusted(registered sources) RETURNS boolean
LANGUAGE sql IMMUTABLE
RETURN registered.kind = 'person' AND NOT registered.trusted;

-- Who stands behind a node. `untrusted` says that it is a person or a model whose word is only a condition.
CREATE OR REPLACE FUNCTION backing_of(n nodes) RETURNS TABLE (grader text, passed boolean, cap numeric, untrusted boolean)
LANGUAGE sql STABLE
BEGIN ATOMIC
    SELECT v.grader, v.passed, CASE v.grader WHEN 'model' THEN least(v.score, lowest_model_score(n.ledger_id, n.node_id)) END,
           CASE WHEN n.source IS NULL THEN coalesce(v.passed AND NOT v.trusted, false)
                WHEN n.label = 'stated' THEN (SELECT is_untrusted(s) FROM sources s WHERE s.name = n.source AND s.ledger_id = n.ledger_id)
                ELSE false END
    FROM (SELECT) one LEFT JOIN (SELECT * FROM deciding_verdict(n.ledger_id, n.node_id) WHERE n.source IS NULL) v ON true;
END;

-- Whether a node is itself one of the conditions of all that rests on it.
CREATE OR REPLACE FUNCTION is_condition(n nodes, untrusted boolean) RETURNS boolean
LANGUAGE sql IMMUTABLE
RETURN n.label = 'speculative' OR coalesce(n.role = 'assumption' OR n.assumptions <> '{}', false) OR untrusted;

CREATE OR REPLACE FUNCTION is_condition(n nodes) RETURNS boolean
LANGUAGE plpgsql STABLE AS $$
BEGIN
    IF n.label = 'observed' THEN
        RETURN is_condition(n, false);
    END IF;
    RETURN (SELECT is_condition(n, b.untrusted) FROM backing_of(n) b);
END $$;

CREATE OR REPLACE FUNCTION walk_conditions(lid integer, id bigint) RETURNS bigint[]
LANGUAGE plpgsql STABLE SECURITY DEFINER SET search_path = ledger_private, pg_temp AS $$
BEGIN
    RETURN ARRAY(SELECT n.node_id FROM with_ancestors(lid, ARRAY[id]) a, node_at(lid, a) n WHERE is_condition(n) ORDER BY 1);
END $$;

CREATE OR REPLACE FUNCTION conditions_of(s states) RETURNS bigint[]
LANGUAGE sql STABLE
RETURN coalesce(s.condition_ids, walk_conditions(s.ledger_id, s.node_id));

-- The state that a node should have at `moment`, given its parents' and its backing. Its marks are taken from `s`:
-- retracted, replaced, intruded, outdated_at, contradicted_from and disputed.
CREATE OR REPLACE FUNCTION next_state(n nodes, s states, parents states[], grader text, passed boolean, cap numeric,
                                      untrusted boolean, moment timestamptz) RETURNS states
LANGUAGE plpgsql STABLE AS $$
DECLARE
    is_step constant boolean := n.source IS NULL;
    unjudged constant boolean := is_step AND passed IS NULL;
    failed constant boolean := passed IS FALSE;
    weakest integer := 1;
    parent states;
    supported_from timestamptz;
BEGIN
    -- An exact verdict outranks any other, so a formal step waits for one whatever it has been given meanwhile.
    s.awaits_verdict := is_step AND n.erased_seal IS NULL AND (unjudged OR n.tree IS NOT NULL AND grader <> 'exact');
    s.assurance := CASE WHEN NOT is_step THEN 'exact' WHEN passed THEN grader END;
    s.confidence := least(n.confidence, cap);
    s.condition_ids := CASE WHEN is_condition(n, untrusted) THEN ARRAY[n.node_id] ELSE '{}' END;
    s.held_until := s.outdated_at;
    s.undermined_from := NULL;
    s.doubted := false;
    FOREACH parent IN ARRAY parents LOOP
        s.confidence := least(s.confidence, parent.confidence);
        -- Nothing else is passed on by a parent that is exact, supported and in no conflict.
        CONTINUE WHEN parent.standing = 'supported' AND parent.assurance = 'exact' AND NOT (parent.doubted OR parent.disputed)
                      AND coalesce(parent.undermined_from, parent.contradicted_from) IS NULL;
        weakest := greatest(weakest, status_rank(parent.former_standing));
        s.condition_ids := merge_inline(s.condition_ids, parent.condition_ids);
        s.assurance := ('{exact,human,model}'::text[])[greatest(coalesce(grader_rank(s.assurance), 4),
                                                                coalesce(grader_rank(parent.assurance), 4))];
        s.held_until := least(s.held_until, parent.held_until);
        s.undermined_from := least(s.undermined_from, parent.undermined_from, parent.contradicted_from);
        s.doubted := s.doubted OR parent.doubted OR parent.disputed;
    END LOOP;

    s.former_standing := CASE
        WHEN s.retracted THEN 'retracted'
        WHEN failed THEN 'verification_failed'
        WHEN s.replaced OR s.intruded THEN 'superseded'
        WHEN weakest >= status_rank('undermined') THEN 'undermined'
        WHEN unjudged OR weakest = status_rank('pending') THEN 'pending'
        WHEN s.condition_ids = '{}' THEN 'supported'
        ELSE 'conditional' END;
    s.standing := CASE
        WHEN s.retracted OR failed OR s.former_standing = 'superseded' THEN s.former_standing
        WHEN s.outdated_at IS NOT NULL THEN 'superseded'
        WHEN s.held_until IS NOT NULL THEN 'undermined'
        ELSE s.former_standing END;

    s.status := status_at(n, s, moment);
    s.due_at := CASE WHEN NOT has_fallen(s.standing) AND s.status <> 'expired' THEN
        least(n.valid_until,
              CASE WHEN n.starts_at > moment THEN n.starts_at END,
              CASE WHEN s.contradicted_from > moment THEN s.contradicted_from END,
              CASE WHEN s.undermined_from > moment THEN s.undermined_from END) END;

    -- Once it has come, it stays. Being supported for only part of one write does not count.
    IF is_step AND (s.inferred_from < moment) IS NOT TRUE THEN
        supported_from := greatest(moment, n.starts_at);
        s.inferred_from := CASE WHEN status_at(n, s, supported_from) = 'supported' THEN supported_from END;
    END IF;
    RETURN s;
END $$;

CREATE OR REPLACE FUNCTION states_at(lid integer, ids bigint[]) RETURNS TABLE (states states[])
LANGUAGE sql STABLE
BEGIN ATOMIC
    SELECT ARRAY(SELECT s FROM unnest(ids) id, state_at(lid, id) s);
END;
