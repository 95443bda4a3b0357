-- Steps that are judged as prose: those that wait for a model, and those that want a person.

-- A formal step is judged as prose only once the exact tier has found that its formulas alone do not give it.
-- One on which the solver ran out of time stays pending.
CREATE OR REPLACE FUNCTION awaits_grade(n nodes, s states) RETURNS boolean
LANGUAGE plpgsql STABLE AS $$
BEGIN
    IF NOT s.awaits_verdict OR s.standing <> 'pending' THEN
        RETURN false;
    END IF;
    RETURN n.tree IS NULL
        OR EXISTS (SELECT FROM abstentions a WHERE (a.node_id, a.ledger_id, a.verifier) = (n.node_id, n.ledger_id, 'exact tier'))
           AND NOT EXISTS (SELECT FROM deciding_verdict(n.ledger_id, n.node_id));
END $$;

CREATE OR REPLACE FUNCTION awaits_graders(n nodes, s states, graders text) RETURNS boolean
LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN awaits_grade(n, s) AND NOT EXISTS (
        SELECT FROM abstentions a WHERE (a.node_id, a.ledger_id, a.verifier) = (n.node_id, n.ledger_id, graders)) AND NOT EXISTS (
        SELECT FROM setbacks b WHERE (b.ledger_id, b.job, b.node_id) = (n.ledger_id, 'verify', n.node_id) AND is_given_up(ROW(b.*)::setbacks, graders));
END $$;

-- Those `among` some ids, or else the next page. `graders` names a whole chain, so another chain is asked afresh.
CREATE OR REPLACE FUNCTION ledger_client.steps_to_grade(ledger_name text, graders text, among bigint[], after_id bigint, page integer)
RETURNS SETOF jsonb
LANGUAGE plpgsql STABLE SECURITY DEFINER SET search_path = ledger_private, pg_temp AS $$
DECLARE
    lid constant integer := granted_ledger(ledger_name);
BEGIN
    IF among IS NULL THEN
        among := ARRAY(SELECT s.node_id FROM states s, node_at(lid, s.node_id) n
                       WHERE s.ledger_id = lid AND s.awaits_verdict AND s.node_id > after_id AND awaits_graders(n, ROW(s.*)::states, graders)
                       ORDER BY s.node_id LIMIT page);
    ELSE
        among := ARRAY(SELECT DISTINCT id FROM unnest(among) id, state_at(lid, id) s, node_at(lid, id) n
                       WHERE s.awaits_verdict AND awaits_graders(n, s, graders));
    END IF;
    RETURN QUERY
    SELECT shown || jsonb_build_object('proposed_by', (
        SELECT d.model_version FROM derivations d WHERE d.derivation_id = n.derivation_id AND d.ledger_id = lid), 'turn_before', (
        SELECT jsonb_build_array(t.node_id, t.source, t.claim)
        FROM node_at(lid, n.parent_ids[1]) p, turns_around(p, 1, 0) t WHERE t.claim IS NOT NULL))
    FROM steps_shown(lid, among, as_prose => true) shown, node_at(lid, (shown -> 'node_id')::bigint) n
    ORDER BY n.node_id;
END $$;

CREATE OR REPLACE FUNCTION ledger_client.revoked_verifiers(ledger_name text) RETURNS TABLE (name text, version text)
LANGUAGE plpgsql STABLE SECURITY DEFINER SET search_path = ledger_private, pg_temp AS $$
DECLARE
    lid constant integer := granted_ledger(ledger_name);
BEGIN
    RETURN QUERY SELECT r.name, r.version FROM verifiers r WHERE is_in(r.ledger_id, lid) AND r.revoked;
END $$;

-- Every version that has judged, or that an administrator has named.
CREATE OR REPLACE FUNCTION ledger_client.known_verifiers(ledger_name text)
RETURNS TABLE (name text, version text, grader text, passes bigint, fails bigint, trusted boolean, revoked boolean)
LANGUAGE plpgsql STABLE SECURITY DEFINER SET search_path = ledger_private, pg_temp AS $$
DECLARE
    head constant ledgers := head_of(ledger_name);
BEGIN
    RETURN QUERY
    SELECT coalesce(given.verifier, r.name), coalesce(given.version, r.version), given.grader, coalesce(given.passes, 0),
           coalesce(given.fails, 0), coalesce(r.trusted AND NOT r.revoked, false), coalesce(r.revoked, false)
    FROM (SELECT v.verifier, v.version, v.grader, count(*) FILTER (WHERE v.passed) AS passes,
                 count(*) FILTER (WHERE NOT v.passed) AS fails
          FROM all_verdicts v WHERE is_in(v.ledger_id, head.ledger_id)
          GROUP BY 1, 2, 3) given
    FULL JOIN (SELECT * FROM verifiers x WHERE is_in(x.ledger_id, head.ledger_id)) r ON (r.name, r.version) = (given.verifier, given.version)
    ORDER BY 1, 2, 3;
END $$;

-- What a new verdict on a step would overturn: a person's verdict, a model's veto, or an audit's doubt.
CREATE OR REPLACE FUNCTION last_objection(lid integer, id bigint, OUT mark text, OUT news text)
LANGUAGE plpgsql STABLE AS $$
DECLARE
    v verdicts;
    l labels;
BEGIN
    SELECT * INTO v FROM verdicts x WHERE x.node_id = id AND x.ledger_id = lid AND (x.grader = 'human' OR NOT x.passed)
    ORDER BY x.verdict_id DESC LIMIT 1;
    SELECT x.* INTO l FROM sample_items i JOIN labels x ON (x.item_id, x.ledger_id) = (i.item_id, i.ledger_id)
    WHERE i.node_id = id AND i.ledger_id = lid AND is_open(ROW(x.*)::labels) ORDER BY x.label_id DESC LIMIT 1;
    mark := concat(v.verdict_id, '.', l.label_id);
    news := coalesce(nullif(concat_ws(', and ',
        CASE v.grader WHEN 'human' THEN v.version ELSE v.verifier END || CASE WHEN v.passed THEN ' passed it' ELSE ' failed it' END
            || coalesce(' (' || v.reason || ')', ''),
        'an audit labelled it ' || l.finding), ''), 'an audit''s label on it was dismissed or corrected');
END $$;

-- A step's tier is the highest among the derivations that rest on it, however much later they were written.
-- Tier 1 is the default, so only the tiers above it are walked for. Where a step has two causes, min() gives audit_label.
CREATE OR REPLACE FUNCTION steps_to_review(lid integer, vetoes boolean) RETURNS TABLE (node_id bigint, why text, tier integer)
LANGUAGE plpgsql STABLE SECURITY DEFINER SET search_path = ledger_private, pg_temp AS $$
BEGIN
    RETURN QUERY
    WITH wanted AS MATERIALIZED (
        SELECT n.node_id, n.derivation_id, 'pending' AS why
        FROM states s, node_at(lid, s.node_id) n
        WHERE s.ledger_id = lid AND s.awaits_verdict AND awaits_grade(n, ROW(s.*)::states)
        UNION ALL
        SELECT n.node_id, n.derivation_id, CASE WHEN NOT v.passed THEN 'model_veto' WHEN v.trusted THEN 'tier_4' ELSE 'model_pass' END
        FROM (SELECT DISTINCT m.node_id FROM verdicts m WHERE m.ledger_id = lid AND m.grader = 'model') graded,
             deciding_verdict(lid, graded.node_id) v, state_at(lid, graded.node_id) s, node_at(lid, graded.node_id) n
        WHERE v.grader = 'model' AND (NOT has_fallen(s.standing) OR vetoes AND s.standing = 'verification_failed')
        UNION ALL
        SELECT n.node_id, n.derivation_id, 'audit_fail'
        FROM unnest(CASE WHEN vetoes THEN ARRAY(SELECT steps_failed_by_audit(lid)) END) id, node_at(lid, id) n
        UNION ALL
        SELECT n.node_id, n.derivation_id, 'audit_label' FROM steps_labelled_adversely(lid) id, node_at(lid, id) n
    ), weighty AS (
        SELECT id, t.tier
        FROM (SELECT d.consequence_tier AS tier, array_agg(own_id) AS ids
              FROM derivations d, unnest(d.node_ids) own_id
              WHERE d.ledger_id = lid AND d.consequence_tier > 1 AND d.conclusion_id IS NOT NULL AND EXISTS (SELECT FROM wanted)
              GROUP BY 1) t,
             with_ancestors(lid, t.ids) id
    )
    SELECT every.id, min(every.why), max(every.tier)::integer
    FROM (SELECT w.node_id, w.why,
                 (SELECT d.consequence_tier FROM derivations d WHERE d.derivation_id = w.derivation_id AND d.ledger_id = lid)
          FROM wanted w
          UNION ALL
          SELECT w.id, NULL, w.tier FROM weighty w) every (id, why, tier)
    GROUP BY every.id
    HAVING min(every.why) <> 'tier_4' OR min(every.why) = 'tier_4' AND max(every.tier) = 4;
END $$;

CREATE OR REPLACE FUNCTION ledger_client.review_queue(ledger_name text, vetoes boolean, after_tier integer, after_id bigint,
                                                      page integer)
RETURNS TABLE (step jsonb, why text, tier integer, exact boolean, seen text)
LANGUAGE plpgsql STABLE SECURITY DEFINER SET search_path = ledger_private, pg_temp AS $$
DECLARE
    lid constant integer := granted_ledger(ledger_name);
BEGIN
    RETURN QUERY
    SELECT shown, q.why, q.tier, EXISTS (SELECT FROM deciding_verdict(lid, q.node_id) v WHERE v.grader = 'exact' AND v.warrant -> 'own_words' IS NULL),
           (last_objection(lid, q.node_id)).mark
    FROM (SELECT * FROM steps_to_review(lid, vetoes) r
          WHERE after_id IS NULL OR (-r.tier, r.node_id) > (-after_tier, after_id)
          ORDER BY r.tier DESC, r.node_id LIMIT page) q,
         steps_shown(lid, ARRAY[q.node_id], as_prose => true) shown
    ORDER BY q.tier DESC, q.node_id;
END $$;

CREATE OR REPLACE FUNCTION ledger_client.count_reviews(ledger_name text, vetoes boolean) RETURNS bigint
LANGUAGE sql STABLE SECURITY DEFINER SET search_path = ledger_private, pg_temp
RETURN (SELECT count(*) FROM steps_to_review(granted_ledger(ledger_name), vetoes));

-- One step, whether or not it is queued, with what has been said against it.
CREATE OR REPLACE FUNCTION ledger_client.step_to_review(ledger_name text, id bigint)
RETURNS TABLE (step jsonb, exact boolean, seen text, news text)
LANGUAGE plpgsql STABLE SECURITY DEFINER SET search_path = ledger_private, pg_temp AS $$
DECLARE
    lid constant integer := granted_ledger(ledger_name);
    n constant nodes := existing_node(lid, id);
BEGIN
    IF n.claim IS NULL OR n.source IS NOT NULL AND n.copies_agent IS NULL THEN
        PERFORM bad_input(format('node %s', id), CASE WHEN n.claim IS NULL THEN 'it was erased' ELSE 'it is an input, which takes no verdict' END);
    END IF;
    RETURN QUERY
    SELECT shown, EXISTS (SELECT FROM deciding_verdict(lid, id) v WHERE v.grader = 'exact' AND v.warrant -> 'own_words' IS NULL),
           o.mark, CASE WHEN o.mark <> '.' THEN o.news END
    FROM steps_shown(lid, ARRAY[id], as_prose => true) shown, last_objection(lid, id) o;
END $$;

CREATE OR REPLACE VIEW audit.review_queue WITH (security_barrier) AS
SELECT l.name AS ledger, q.node_id, n.claim, n.parent_ids AS parent_node_ids, n.assumptions, q.why, q.tier AS consequence_tier
FROM visible_ledgers l
CROSS JOIN steps_to_review(l.ledger_id, false) q
JOIN nodes n ON (n.node_id, n.ledger_id) = (q.node_id, l.ledger_id);

COMMENT ON VIEW audit.review_queue IS 'The steps that want a person''s verdict. Those that have fallen are left out.';
COMMENT ON COLUMN audit.review_queue.node_id IS 'The step.';
COMMENT ON COLUMN audit.review_queue.claim IS 'What it says.';
COMMENT ON COLUMN audit.review_queue.parent_node_ids IS 'What it is said to follow from.';
COMMENT ON COLUMN audit.review_queue.assumptions IS 'The premises that it newly introduces.';
COMMENT ON COLUMN audit.review_queue.why IS 'pending (no verdict), model_pass (an untrusted model''s), tier_4 (a trusted model''s, under tier 4) or audit_label (an adverse one, not yet looked into).';
COMMENT ON COLUMN audit.review_queue.consequence_tier IS 'That of the record which first stored it, or of a later one above tier 1 that rests on it, whichever is highest.';
