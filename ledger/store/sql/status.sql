-- How each node stands.
--
-- A node's state follows from its own row, its verdicts, the marks that have been put on it, and its parents' states.
-- Parents have lower ids, so one pass in id order brings any set of nodes up to date. Whatever depends on the clock is
-- stored as an instant and compared when it is read, so no worker is needed for a belief to expire.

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

-- Whether a node is itself one of the conditions of all that rests on it.
CREATE OR REPLACE FUNCTION is_condition(n nodes) RETURNS boolean
LANGUAGE plpgsql STABLE AS $$
BEGIN
    IF n.label = 'speculative' OR n.role = 'assumption' OR n.assumptions <> '{}' THEN
        RETURN true;
    ELSIF n.label = 'observed' THEN
        RETURN false;
    ELSIF n.source IS NOT NULL THEN
        RETURN (SELECT s.kind = 'person' AND NOT s.trusted FROM sources s WHERE s.name = n.source AND s.ledger_id = n.ledger_id);
    END IF;
    RETURN EXISTS (SELECT FROM deciding_verdict(n.ledger_id, n.node_id) v WHERE v.passed AND NOT v.trusted);
END $$;

CREATE OR REPLACE FUNCTION walk_conditions(lid integer, id bigint) RETURNS bigint[]
LANGUAGE plpgsql STABLE SECURITY DEFINER SET search_path = ledger_private, pg_temp AS $$
BEGIN
    RETURN ARRAY(SELECT n.node_id FROM with_ancestors(lid, ARRAY[id]) a, node_at(lid, a) n WHERE is_condition(n) ORDER BY 1);
END $$;

CREATE OR REPLACE FUNCTION conditions_of(s states) RETURNS bigint[]
LANGUAGE sql STABLE
RETURN coalesce(s.condition_ids, walk_conditions(s.ledger_id, s.node_id));

-- The state that a node should have at `moment`. Its marks are taken from `s`: retracted, replaced, intruded,
-- outdated_at, contradicted_from and disputed.
CREATE OR REPLACE FUNCTION next_state(n nodes, s states, moment timestamptz) RETURNS states
LANGUAGE plpgsql STABLE AS $$
DECLARE
    is_step constant boolean := n.source IS NULL;
    weakest integer := 1;
    unjudged boolean := false;
    failed boolean := false;
    verdict record;
    parent states;
    supported_from timestamptz;
BEGIN
    s.awaits_verdict := false;
    s.assurance := 'exact';
    s.confidence := n.confidence;
    IF is_step THEN
        SELECT * INTO verdict FROM deciding_verdict(n.ledger_id, n.node_id);
        unjudged := NOT FOUND;
        -- An exact verdict outranks any other, so a formal step waits for one whatever it has been given meanwhile.
        s.awaits_verdict := n.erased_seal IS NULL AND (unjudged OR n.tree IS NOT NULL AND verdict.grader <> 'exact');
        failed := FOUND AND NOT verdict.passed;
        s.assurance := CASE WHEN verdict.passed THEN verdict.grader END;
        IF verdict.grader = 'model' THEN
            s.confidence := least(s.confidence, verdict.score, lowest_model_score(n.ledger_id, n.node_id));
        END IF;
    END IF;

    s.condition_ids := CASE WHEN is_condition(n) THEN ARRAY[n.node_id] ELSE '{}' END;
    s.held_until := s.outdated_at;
    s.undermined_from := NULL;
    s.doubted := false;
    IF n.parent_ids <> '{}' THEN
        FOR parent IN SELECT p.* FROM unnest(n.parent_ids) id, state_at(n.ledger_id, id) p LOOP
            weakest := greatest(weakest, status_rank(parent.former_standing));
            s.condition_ids := merge_inline(s.condition_ids, parent.condition_ids);
            s.confidence := least(s.confidence, parent.confidence);
            s.assurance := ('{exact,human,model}'::text[])[greatest(coalesce(grader_rank(s.assurance), 4),
                                                                    coalesce(grader_rank(parent.assurance), 4))];
            s.held_until := least(s.held_until, parent.held_until);
            s.undermined_from := least(s.undermined_from, parent.undermined_from, parent.contradicted_from);
            s.doubted := s.doubted OR parent.doubted OR parent.disputed;
        END LOOP;
    END IF;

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

-- Brings the seeds, and all that rests on them, up to date. The seeds have had a mark or a verdict changed, each
-- because of the node at the same place in `causes` or, where that is NULL, itself.
CREATE OR REPLACE FUNCTION propagate(INOUT head ledgers, seeds bigint[], causes bigint[], OUT changed bigint[])
LANGUAGE plpgsql AS $$
DECLARE
    lid constant integer := head.ledger_id;
    visit record;
    old states;
    s states;
BEGIN
    changed := '{}';
    FOR visit IN
        SELECT node_row, state_row, reached.cause_id
        FROM (SELECT every.id, max(every.cause_id) AS cause_id
              FROM (SELECT seed.id, coalesce(seed.cause_id, seed.id) FROM unnest(seeds, causes) seed (id, cause_id)
                    UNION ALL
                    SELECT id, NULL FROM with_descendants(lid, seeds) id) every (id, cause_id)
              GROUP BY every.id
              ORDER BY every.id) reached,
             node_at(lid, reached.id) node_row, state_at(lid, reached.id) state_row
        ORDER BY reached.id
    LOOP
        old := visit.state_row;
        s := next_state(visit.node_row, old, head.written_at);
        CONTINUE WHEN visit.cause_id IS NULL AND s IS NOT DISTINCT FROM old;

        -- A node has at most one row of history for a write, however often the write comes back to it.
        IF old.position <> head.position THEN
            head.last_change_id := head.last_change_id + 1;
            s.change_id := head.last_change_id;
            s.was := old.status;
        END IF;
        UPDATE states t
        SET (change_id, position, changed_at, was, status, due_at, awaits_verdict, standing, former_standing, held_until,
             undermined_from, doubted, inferred_from, assurance, confidence, condition_ids)
          = (s.change_id, head.position, head.written_at, s.was, s.status, s.due_at, s.awaits_verdict, s.standing,
             s.former_standing, s.held_until, s.undermined_from, s.doubted, s.inferred_from, s.assurance, s.confidence,
             s.condition_ids),
            cause_id = coalesce(visit.cause_id, (
                SELECT p.cause_id FROM unnest((visit.node_row).parent_ids) id, state_at(lid, id) p
                WHERE p.position = head.position ORDER BY status_rank(p.status) DESC LIMIT 1))
        WHERE t.node_id = s.node_id AND t.ledger_id = lid;
        changed := changed || s.node_id;
    END LOOP;
END $$;

-- The one way that statuses change. `touched` have had a mark or a verdict changed; `born` have their first state.
-- Supersession looks only at marks, and conflicts only at standings, so each is judged once and in this order.
CREATE OR REPLACE FUNCTION settle(head ledgers, touched bigint[], born bigint[] DEFAULT '{}') RETURNS ledgers
LANGUAGE plpgsql AS $$
DECLARE
    lid constant integer := head.ledger_id;
    marked record;
    spread record;
    changed bigint[] := '{}';
BEGIN
    IF touched = '{}' AND born = '{}' THEN
        RETURN head;
    END IF;

    SELECT array_agg(m.node_id) AS ids, array_agg(m.cause_id) AS causes INTO marked
    FROM (SELECT * FROM mark_outdated(lid, touched || born) UNION ALL SELECT * FROM mark_intruded(lid, touched || born)) m;
    IF marked.ids || touched <> '{}' THEN
        spread := propagate(head, marked.ids || touched, marked.causes);
        head := spread.head;
        changed := spread.changed;
    END IF;

    SELECT array_agg(m.node_id) AS ids, array_agg(m.cause_id) AS causes INTO marked FROM mark_conflicts(lid, changed || born) m;
    IF marked.ids IS NOT NULL THEN
        spread := propagate(head, marked.ids, marked.causes);
        head := spread.head;
    END IF;
    RETURN head;
END $$;
