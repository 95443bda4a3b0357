-- How each node stands.
--
-- A node's state follows from its own row, its verdicts, the marks that have been put on it, and its parents' states.
-- Whatever depends on the clock is stored as an instant and compared when it is read, so no worker is needed for a
-- belief to expire.

CREATE OR REPLACE FUNCTION status_rank(status text) RETURNS integer
LANGUAGE sql IMMUTABLE
RETURN array_position('{supported,conditional,contradicted,pending,expired,undermined,superseded,retracted,verification_failed}'::text[], status);

CREATE OR REPLACE FUNCTION has_fallen(standing text) RETURNS boolean
LANGUAGE sql IMMUTABLE
RETURN standing IN ('retracted', 'verification_failed', 'superseded', 'undermined');

CREATE OR REPLACE FUNCTION stands(standing text) RETURNS boolean
LANGUAGE sql IMMUTABLE
RETURN standing IN ('supported', 'conditional');

CREATE OR REPLACE FUNCTION status_at(n nodes, s states, moment timestamptz) RETURNS text
LANGUAGE sql IMMUTABLE
RETURN CASE WHEN has_fallen(s.standing) THEN s.standing
            WHEN s.outdated_at <= moment THEN 'superseded'
            WHEN s.held_until <= moment THEN 'undermined'
            WHEN expires_at(n, s) <= moment THEN 'expired'
            WHEN s.contradicted_from <= moment THEN 'contradicted'
            WHEN s.undermined_from <= moment THEN 'undermined'
            WHEN begins_at(n, s) > moment THEN 'pending'
            ELSE s.standing END;

-- Whether the claim held at a moment, by what the state knows. A value that was replaced only later did hold.
CREATE OR REPLACE FUNCTION status_valid_at(n nodes, s states, moment timestamptz) RETURNS text
LANGUAGE sql IMMUTABLE
RETURN CASE WHEN has_fallen(s.former_standing) THEN s.former_standing
            WHEN s.outdated_at <= moment THEN 'superseded'
            WHEN s.held_until <= moment THEN 'undermined'
            WHEN expires_at(n, s) <= moment THEN 'expired'
            WHEN s.disputed THEN 'contradicted'
            WHEN s.doubted THEN 'undermined'
            WHEN greatest(n.valid_from, s.valid_from, begins_at(n, s)) > moment THEN 'pending'
            ELSE s.former_standing END;

CREATE OR REPLACE FUNCTION label_at(n nodes, s states, moment timestamptz) RETURNS text
LANGUAGE sql IMMUTABLE
RETURN CASE WHEN n.source IS NOT NULL THEN n.label WHEN s.inferred_from <= moment THEN 'inferred' ELSE 'speculative' END;

CREATE OR REPLACE FUNCTION declaration_of(lid integer, fact jsonb) RETURNS SETOF predicates
LANGUAGE sql STABLE
BEGIN ATOMIC
    SELECT * FROM predicates p
    WHERE p.name = atom_of(fact) ->> 1 AND p.ledger_id = lid AND p.arity = jsonb_array_length(args_of(fact))
    OFFSET 0;
END;

CREATE OR REPLACE FUNCTION is_keyed(lid integer, fact jsonb) RETURNS boolean
LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN fact ->> 0 = 'atom' AND EXISTS (SELECT FROM declaration_of(lid, fact) p WHERE p.latest_by IS NOT NULL);
END $$;

-- When a latest_by value took effect. One that nothing dates is older than any other.
CREATE OR REPLACE FUNCTION value_time(n nodes, s states) RETURNS timestamptz
LANGUAGE sql IMMUTABLE
RETURN CASE WHEN n.source IS NULL THEN coalesce(event_time(n, s), holds_from(n, s), '-infinity')
            WHEN n.role = 'evidence' THEN n.stamped_at END;

-- Why a step that a trusted grader passed is only conditional, if it is. A person's pass vouches for its words.
CREATE OR REPLACE FUNCTION reservation(lid integer, id bigint) RETURNS text
LANGUAGE plpgsql STABLE SECURITY DEFINER SET search_path = ledger_private, pg_temp AS $$
DECLARE
    warrant constant jsonb := (SELECT v.warrant FROM deciding_verdict(lid, id) v);
BEGIN
    IF EXISTS (SELECT FROM jsonb_path_query(warrant, '$.lemmas[*].fact') fact WHERE is_keyed(lid, fact)) THEN
        RETURN 'its proof passes through a latest_by value, which only a step of its own can show to be current';
    ELSIF warrant ? 'turn_before' THEN
        RETURN 'a model passed it only with the turn before in view, which it does not rest on';
    ELSIF warrant ? 'own_words' AND (
        SELECT v.passed FROM verdicts v LEFT JOIN verifiers r ON (r.name, r.ledger_id, r.version) = (v.verifier, lid, v.version)
        WHERE v.node_id = id AND v.ledger_id = lid AND v.grader = 'human' AND r.revoked IS NOT TRUE
        ORDER BY v.verdict_id DESC LIMIT 1) IS NOT TRUE THEN
        RETURN 'some of its words are its writer''s own: its support neither holds nor computes them';
    END IF;
    RETURN NULL;
END $$;

-- Why a node is not supported, in a phrase.
CREATE OR REPLACE FUNCTION status_reason(n nodes, s states, moment timestamptz) RETURNS text
LANGUAGE sql STABLE
RETURN CASE WHEN n.erased_seal IS NOT NULL THEN 'it was erased'
            WHEN s.retracted THEN 'it was retracted'
            WHEN s.repeats_id IS NOT NULL THEN 'it makes step ' || s.repeats_id::text || ' again, which was retracted'
            WHEN s.standing = 'verification_failed' AND (s.assurance IS NULL OR n.copies_agent) THEN 'it failed its check'
            WHEN s.standing = 'verification_failed' THEN 'it applies a document to an event outside that document''s period'
            WHEN s.replaced THEN CASE WHEN n.thread IS NOT NULL THEN 'the latest version of its text lacks it'
                                      WHEN n.memory_key IS NOT NULL THEN 'a later memory has its key'
                                      ELSE 'its pack no longer gives it' END
            WHEN s.intruded THEN 'evidence has turned up in a window that it relied on, or that window''s source was retracted'
            WHEN s.outdated_at <= moment THEN 'another value was recorded at ' || show_time(s.outdated_at)
            WHEN s.standing = 'undermined' OR s.held_until <= moment
                THEN 'it rests on a node that was retracted, superseded or failed its check'
            WHEN expires_at(n, s) <= moment THEN 'it was valid only until ' || show_time(expires_at(n, s))
            WHEN s.contradicted_from <= moment THEN 'it conflicts with a node that is at least as strong'
            WHEN s.lemma_contradicted_from <= moment THEN 'its proof passes through a fact that another node denies'
            WHEN s.undermined_from <= moment THEN 'it rests on a node that is contradicted'
            WHEN s.standing = 'pending' AND s.awaits_verdict THEN 'it awaits a verdict'
            WHEN s.standing = 'pending' THEN 'it rests on a step that awaits a verdict'
            WHEN begins_at(n, s) > moment THEN 'it is not valid before ' || show_time(begins_at(n, s))
            WHEN s.condition_ids = ARRAY[n.node_id] THEN
                CASE WHEN n.role = 'assumption' THEN 'it is an assumption'
                     WHEN n.label = 'speculative' THEN 'it is speculative'
                     WHEN n.copies_agent THEN 'it is the word of ' || n.source || ', and an agent said it first'
                     WHEN n.source IS NOT NULL THEN 'it is the word of ' || n.source
                     WHEN n.assumptions <> '{}' THEN 'it declares an assumption'
                     ELSE coalesce(reservation(n.ledger_id, n.node_id), 'only a model has checked it') END
            WHEN s.standing = 'conditional' THEN
                coalesce('it is conditional on node ' || array_to_string(s.condition_ids, ', '), 'it has many conditions')
       END;

-- Each model that passed a step caps its confidence, so a second and surer one cannot raise it.
CREATE OR REPLACE FUNCTION lowest_model_score(lid integer, id bigint) RETURNS numeric
LANGUAGE sql STABLE
RETURN (SELECT min(v.score)
        FROM verdicts v
        LEFT JOIN verifiers r ON (r.name, r.ledger_id, r.version) = (v.verifier, lid, v.version)
        WHERE v.node_id = id AND v.ledger_id = lid AND v.grader = 'model' AND v.passed AND r.revoked IS NOT TRUE);

CREATE OR REPLACE FUNCTION is_untrusted(kind text, trusted boolean) RETURNS boolean
LANGUAGE sql IMMUTABLE
RETURN kind IN ('person', 'tool') AND NOT trusted;

-- Who stands behind a node. `untrusted` says that it is only a condition: a person's word, a model's, or its writer's.
CREATE OR REPLACE FUNCTION backing_of(n nodes)
RETURNS TABLE (grader text, passed boolean, cap numeric, untrusted boolean, warrant jsonb)
LANGUAGE sql STABLE
BEGIN ATOMIC
    SELECT v.grader, v.passed, CASE v.grader WHEN 'model' THEN least(v.score, lowest_model_score(n.ledger_id, n.node_id)) END,
           CASE WHEN v.warrant ?| '{lemmas,own_words,turn_before}' THEN reservation(n.ledger_id, n.node_id) IS NOT NULL
                WHEN n.source IS NULL THEN coalesce(v.passed AND NOT v.trusted, false)
                WHEN n.copies_agent THEN v.passed IS NOT TRUE
                WHEN n.label = 'stated' THEN (SELECT is_untrusted(s.kind, s.trusted) FROM sources s WHERE s.name = n.source AND s.ledger_id = n.ledger_id)
                ELSE false END,
           v.warrant
    FROM (SELECT) one LEFT JOIN (SELECT * FROM deciding_verdict(n.ledger_id, n.node_id) WHERE n.source IS NULL OR n.copies_agent) v ON true;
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

-- When the clock alone may next change a node's status or, for a latest_by value, what it replaces.
CREATE OR REPLACE FUNCTION next_change(n nodes, s states, moment timestamptz) RETURNS timestamptz
LANGUAGE plpgsql IMMUTABLE AS $$
DECLARE
    instants timestamptz[] := ARRAY[s.outdated_at, s.held_until, s.lapsed_at, s.starts_at];
    instant timestamptz;
    soonest timestamptz;
BEGIN
    IF NOT has_fallen(s.standing) AND s.status <> 'expired' THEN
        instants := instants || ARRAY[expires_at(n, s), n.starts_at, s.contradicted_from, s.undermined_from];
    ELSIF s.held_until IS NOT NULL THEN
        instants := instants || n.starts_at;
    END IF;
    FOREACH instant IN ARRAY instants LOOP
        soonest := least(soonest, CASE WHEN instant > moment THEN instant END);
    END LOOP;
    RETURN soonest;
END $$;

-- Whether a state is exact, direct, in no conflict and bound to no time.
CREATE OR REPLACE FUNCTION is_unencumbered(s states) RETURNS boolean
LANGUAGE sql IMMUTABLE
RETURN s.assurance = 'exact' AND NOT (s.doubted OR s.disputed)
       AND num_nonnulls(s.undermined_from, s.contradicted_from, s.held_until, s.indirect, s.events_from, s.events_until, s.starts_at) = 0;

-- A calm parent passes on nothing but its confidence.
CREATE OR REPLACE FUNCTION is_calm(s states) RETURNS boolean
LANGUAGE sql IMMUTABLE
RETURN s.standing = 'supported' AND is_unencumbered(s);

-- The state that a node should have at `moment`, given its parents' and its backing. Its marks are taken from `s`:
-- retracted, repeats_id, replaced, intruded, outdated_at, an input's lapsed_at, and those of conflicts.
-- If the result is indirect, it has read its support's states from the table.
CREATE OR REPLACE FUNCTION next_state(n nodes, s states, parents states[], grader text, passed boolean, cap numeric,
                                      untrusted boolean, warrant jsonb, moment timestamptz) RETURNS states
LANGUAGE plpgsql STABLE AS $$
DECLARE
    is_step constant boolean := n.source IS NULL;
    unjudged constant boolean := is_step AND passed IS NULL;
    untimely boolean := false;
    weakest integer := 1;
    parent states;
    supported record;
    supported_from timestamptz;
BEGIN
    -- An exact verdict outranks any other, so a formal step waits for one whatever it has been given meanwhile.
    s.awaits_verdict := is_step AND n.erased_seal IS NULL AND (unjudged OR n.tree IS NOT NULL AND grader <> 'exact');
    s.assurance := CASE WHEN NOT is_step THEN 'exact' WHEN passed THEN grader END;
    s.confidence := least(n.confidence, cap);
    s.condition_ids := CASE WHEN is_condition(n, untrusted) THEN ARRAY[n.node_id] ELSE '{}' END;
    s.held_until := s.outdated_at;
    s.undermined_from := s.lemma_contradicted_from;
    s.doubted := false;
    IF s.status IS NOT NULL OR n.has_period THEN  -- A new node has none of these to forget.
        s.indirect := NULL;
        s.root_ids := NULL;
        s.observed_at := NULL;
        s.valid_from := NULL;
        s.valid_until := NULL;
        s.starts_at := NULL;
        s.events_from := CASE WHEN n.has_period THEN n.valid_from END;
        s.events_until := CASE WHEN n.has_period THEN n.valid_until END;
        s.lapsed_at := CASE WHEN n.parent_ids = '{}' THEN s.lapsed_at END;
    END IF;
    FOREACH parent IN ARRAY parents LOOP
        s.confidence := least(s.confidence, parent.confidence);
        CONTINUE WHEN is_calm(parent);
        weakest := greatest(weakest, status_rank(parent.former_standing));
        s.condition_ids := merge_inline(s.condition_ids, parent.condition_ids);
        s.assurance := ('{exact,human,model}'::text[])[greatest(coalesce(grader_rank(s.assurance), 4),
                                                                coalesce(grader_rank(parent.assurance), 4))];
        s.held_until := least(s.held_until, parent.held_until);
        s.lapsed_at := least(s.lapsed_at, parent.lapsed_at);
        s.starts_at := greatest(s.starts_at, parent.starts_at);
        s.undermined_from := least(s.undermined_from, parent.undermined_from, parent.contradicted_from);
        s.doubted := s.doubted OR parent.doubted OR parent.disputed;
        s.indirect := coalesce(s.indirect, parent.indirect);
        s.events_from := greatest(s.events_from, parent.events_from);
        s.events_until := least(s.events_until, parent.events_until);
    END LOOP;

    IF s.indirect OR warrant ? 'parts' OR is_step AND num_nonnulls(s.events_from, s.events_until) > 0 THEN
        IF s.indirect OR warrant ? 'parts' OR n.tree ->> 0 = 'and' THEN
            s.indirect := true;
            supported := on_support(n, s, warrant);
            s := supported.s;
            untimely := supported.untimely;
        ELSE
            untimely := is_outside(n.observed_at, s);
        END IF;
        -- Until every step under it has passed, its support is not known.
        untimely := untimely AND is_step AND s.assurance IS NOT NULL;
        IF is_step AND n.is_fact AND NOT untimely AND is_dated(n.tree, s) THEN
            s.events_from := NULL;
            s.events_until := NULL;
        END IF;
    END IF;
    IF n.is_fact AND value_time(n, s) > moment AND is_keyed(n.ledger_id, n.tree) THEN
        s.starts_at := greatest(s.starts_at, value_time(n, s));
    END IF;

    s.former_standing := CASE
        WHEN s.retracted OR s.repeats_id IS NOT NULL THEN 'retracted'
        WHEN NOT passed OR untimely THEN 'verification_failed'
        WHEN s.replaced OR s.intruded THEN 'superseded'
        WHEN weakest >= status_rank('undermined') THEN 'undermined'
        WHEN unjudged OR weakest = status_rank('pending') THEN 'pending'
        WHEN s.condition_ids = '{}' THEN 'supported'
        ELSE 'conditional' END;
    s.standing := CASE
        WHEN s.former_standing IN ('retracted', 'verification_failed', 'superseded') THEN s.former_standing
        WHEN s.outdated_at <= moment THEN 'superseded'
        WHEN s.held_until <= moment THEN 'undermined'
        ELSE s.former_standing END;

    s.status := status_at(n, s, moment);
    s.due_at := NULL;
    IF num_nonnulls(n.valid_until, n.starts_at, s.valid_until, s.starts_at, s.held_until, s.contradicted_from, s.undermined_from) > 0 THEN
        s.due_at := next_change(n, s, moment);
    END IF;

    -- Once it has come, it stays. Being supported for only part of one write does not count.
    IF is_step AND (s.inferred_from < moment) IS NOT TRUE THEN
        supported_from := greatest(moment, begins_at(n, s));
        s.inferred_from := CASE WHEN status_at(n, s, supported_from) = 'supported' THEN supported_from END;
    END IF;
    RETURN s;
END $$;

CREATE OR REPLACE FUNCTION states_at(lid integer, ids bigint[]) RETURNS TABLE (states states[])
LANGUAGE sql STABLE
BEGIN ATOMIC
    SELECT ARRAY(SELECT s FROM unnest(ids) id, state_at(lid, id) s);
END;
