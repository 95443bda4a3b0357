-- The dashboard: two weeks of figures, by the week and by the day. Nothing is kept for it. Ids and positions rise with
-- time, so the fortnight's rows are one range of each key, and what is older is read only where they rest on it.

-- Days 1 to 14 are spans of 24 hours, and the last ends now. Periods 15 and 16 are the two weeks.
CREATE OR REPLACE VIEW dashboard_periods AS
SELECT p.number, p.name, statement_timestamp() - (p.days_back + p.days) * interval '24 hours' AS since,
       statement_timestamp() - p.days_back * interval '24 hours' AS until
FROM (SELECT day, 'day', 14 - day, 1 FROM generate_series(1, 14) day
      UNION ALL
      VALUES (15, 'previous_week', 7, 7), (16, 'last_week', 0, 7)) p (number, name, days_back, days);

CREATE OR REPLACE FUNCTION week_of(day integer) RETURNS integer
LANGUAGE sql IMMUTABLE
RETURN CASE WHEN day <= 7 THEN 15 ELSE 16 END;

CREATE OR REPLACE FUNCTION share(hits bigint, total bigint) RETURNS double precision
LANGUAGE sql IMMUTABLE
RETURN hits::double precision / nullif(total, 0);

-- The lower end of Wilson's 95% interval, as in blind/rates.py. The upper is 1 less that of the misses.
CREATE OR REPLACE FUNCTION wilson_low(hits bigint, total bigint) RETURNS double precision
LANGUAGE sql IMMUTABLE
RETURN CASE WHEN total = 0 THEN NULL WHEN hits = 0 THEN 0
            ELSE (hits + 1.959964 ^ 2 / 2 - 1.959964 * sqrt(hits::numeric * (total - hits) / total + 1.959964 ^ 2 / 4))
                 / (total + 1.959964 ^ 2) END;

-- The id of the last node, or of the last derivation, that was written by `moment`; else 0. It bisects, since an index on
-- time would cost every write.
CREATE OR REPLACE FUNCTION last_written_by(head ledgers, kind text, moment timestamptz) RETURNS bigint
LANGUAGE plpgsql STABLE AS $$
DECLARE
    lid constant integer := head.ledger_id;
    low bigint := 0;
    high bigint := CASE kind WHEN 'node' THEN head.last_node_id WHEN 'derivation' THEN head.last_derivation_id END;
    middle bigint;
    place bigint;
BEGIN
    WHILE low < high LOOP
        middle := (low + high + 1) / 2;
        place := CASE kind WHEN 'node' THEN (SELECT n.position FROM node_at(lid, middle) n)
                 ELSE (SELECT d.position FROM derivations d WHERE d.derivation_id = middle AND d.ledger_id = lid) END;
        IF (SELECT c.written_at <= moment FROM chain c WHERE c.position = place AND c.ledger_id = lid) THEN
            low := middle;
        ELSE
            high := middle - 1;
        END IF;
    END LOOP;
    RETURN low;
END $$;

-- The first id of each of the 14 days, for width_bucket().
CREATE OR REPLACE FUNCTION day_starts(lid integer, kind text) RETURNS bigint[]
LANGUAGE sql STABLE
RETURN ARRAY(SELECT last_written_by(ROW(l.*)::ledgers, kind, p.since) + 1 FROM ledgers l, dashboard_periods p
             WHERE l.ledger_id = lid AND p.name = 'day' ORDER BY p.number);

-- Of the nodes from `first_id` on, those that rest on a root whose words are missing, or on evidence that leads nowhere.
-- It walks down from the flaws once: walking up from each step would be quadratic on a running summary.
CREATE OR REPLACE FUNCTION flawed_lineages(lid integer, first_id bigint, last_id bigint, OUT unreadable bigint[], OUT untraced bigint[])
LANGUAGE plpgsql STABLE AS $$
BEGIN
    WITH recent AS NOT MATERIALIZED (
        SELECT * FROM nodes n WHERE n.node_id BETWEEN first_id AND last_id AND n.ledger_id = lid
    ), older AS (
        SELECT n.*
        FROM with_ancestors(lid, ARRAY(SELECT id FROM recent r, unnest(r.parent_ids) id
                                       WHERE first_id > 1 AND first_id > ANY (r.parent_ids) AND id < first_id)) id, node_at(lid, id) n
    )
    SELECT array_agg(n.node_id) FILTER (WHERE is_root(n.role, n.label) AND coalesce(n.excerpt, '') = ''
                                          AND (n.tree IS NOT NULL OR n.claim IS NULL)),
           array_agg(n.node_id) FILTER (WHERE NOT is_root(n.role, n.label) OR coalesce(n.source_ref, '') = '')
    INTO unreadable, untraced
    FROM (SELECT * FROM recent UNION ALL SELECT * FROM older) n
    WHERE n.role = 'evidence' AND n.parent_ids = '{}';
    unreadable := ARRAY(SELECT id FROM with_descendants(lid, unreadable) id WHERE id >= first_id);
    untraced := ARRAY(SELECT id FROM with_descendants(lid, untraced) id WHERE id >= first_id);
END $$;

-- The steps of the last 14 days, each with the figures that count it.
CREATE OR REPLACE FUNCTION counted_steps(lid integer)
RETURNS TABLE (node_id bigint, day integer, depth integer, transform text, derivation_id bigint, confidence numeric, auditable boolean,
               traced boolean, verified boolean, by_model boolean, judged boolean, rejected boolean, repaired boolean, unbridged boolean,
               as_prose boolean, assuming boolean, circular boolean)
LANGUAGE plpgsql STABLE SET work_mem = '32MB' AS $$
DECLARE
    starts constant bigint[] := day_starts(lid, 'node');
    first_id constant bigint := starts[1];
    last_id constant bigint := (SELECT l.last_node_id FROM ledgers l WHERE l.ledger_id = lid);
    unreadable bigint[];
    untraced bigint[];
BEGIN
    SELECT * INTO unreadable, untraced FROM flawed_lineages(lid, first_id, last_id);
    RETURN QUERY
    WITH recent AS MATERIALIZED (
        SELECT n.node_id, n.belief_id, n.parent_ids, n.assumptions, n.depth, n.root_ids IS DISTINCT FROM '{}' AS rooted, n.transform_type,
               n.derivation_id, n.confidence
        FROM nodes n WHERE n.node_id BETWEEN first_id AND last_id AND n.ledger_id = lid AND n.source IS NULL
    ), firsts AS (
        -- Sent again with another confidence or transform type, a step is a new node, but no new reasoning.
        SELECT DISTINCT ON (x.belief_id, x.parent_ids, x.assumptions) x.*
        FROM (SELECT * FROM recent
              UNION ALL
              SELECT o.*
              FROM (SELECT DISTINCT r.belief_id FROM recent r WHERE r.belief_id < first_id) b,
                   LATERAL (SELECT n.node_id, n.belief_id, n.parent_ids, n.assumptions, n.depth, false, n.transform_type, n.derivation_id, n.confidence
                            FROM belief_nodes(lid, b.belief_id) n OFFSET 0) o
              WHERE o.node_id < first_id) x
        ORDER BY x.belief_id, x.parent_ids, x.assumptions, x.node_id
    ), graded AS (
        SELECT f.node_id, width_bucket(f.node_id, starts) AS day, f.depth, f.transform_type, f.derivation_id, f.confidence, s.assurance, v.passed, v.failure,
               coalesce(v.grader, s.assurance) AS grader,
               f.rooted AND f.node_id NOT IN (SELECT unnest(unreadable)) AS readable,
               f.rooted AND f.node_id NOT IN (SELECT unnest(untraced)) AS traceable,
               max(f.node_id) FILTER (WHERE s.assurance IS NOT NULL) OVER (PARTITION BY f.belief_id) > f.node_id AS redone
        FROM firsts f
        CROSS JOIN state_at(lid, f.node_id) s
        -- Exact assurance already says what the verdict was.
        LEFT JOIN LATERAL (SELECT * FROM deciding_verdict(lid, f.node_id) WHERE s.assurance IS DISTINCT FROM 'exact' OFFSET 0) v ON true
        WHERE f.node_id >= first_id
    )
    SELECT g.node_id, g.day, g.depth, g.transform_type, g.derivation_id, g.confidence, g.readable, g.traceable, g.assurance IS NOT NULL,
           g.assurance = 'model', g.grader IS NOT NULL, NOT g.passed, NOT g.passed AND g.redone, g.failure = 'R-3', g.grader <> 'exact',
           g.grader <> 'exact' AND g.failure IN ('R-3', 'R-4'), g.failure = 'R-16'
    FROM graded g;
END $$;

CREATE OR REPLACE FUNCTION step_figures(lid integer)
RETURNS TABLE (period integer, steps bigint, auditable bigint, traced bigint, verified bigint, by_model bigint, judged bigint,
               rejected bigint, repaired bigint, unbridged bigint, as_prose bigint, assuming bigint, circular bigint,
               median_depth double precision)
LANGUAGE plpgsql STABLE SECURITY DEFINER SET search_path = ledger_private, pg_temp SET work_mem = '32MB' AS $$
BEGIN
    RETURN QUERY
    SELECT coalesce(g.day, g.week), count(*), count(*) FILTER (WHERE g.auditable), count(*) FILTER (WHERE g.traced),
           count(*) FILTER (WHERE g.verified), count(*) FILTER (WHERE g.by_model), count(*) FILTER (WHERE g.judged),
           count(*) FILTER (WHERE g.rejected), count(*) FILTER (WHERE g.repaired), count(*) FILTER (WHERE g.unbridged),
           count(*) FILTER (WHERE g.as_prose), count(*) FILTER (WHERE g.assuming), count(*) FILTER (WHERE g.circular),
           percentile_cont(0.5) WITHIN GROUP (ORDER BY g.depth)
    FROM (SELECT *, week_of(x.day) AS week FROM counted_steps(lid) x) g
    GROUP BY g.week, ROLLUP (g.day);
END $$;

-- A record that stored no step is known by its words, so one that is sent in a loop counts once in a period.
CREATE OR REPLACE FUNCTION counted_records(lid integer) RETURNS TABLE (derivation_id bigint, day integer, ending text, circle boolean, words bytea)
LANGUAGE plpgsql STABLE SET work_mem = '32MB' AS $$
DECLARE
    starts constant bigint[] := day_starts(lid, 'derivation');
    last_id constant bigint := (SELECT l.last_derivation_id FROM ledgers l WHERE l.ledger_id = lid);
BEGIN
    RETURN QUERY
    SELECT max(d.derivation_id), width_bucket(d.derivation_id, starts),
           CASE WHEN d.conclusion_id IS NULL THEN d.status ELSE 'concluded' END, d.status = 'rejected' AND d.failure = 'R-16',
           CASE WHEN d.status NOT IN ('rejected', 'insufficient') THEN NULL
                WHEN d.record IS NULL THEN hash_of(to_jsonb(d.derivation_id))
                WHEN d.status = 'rejected' THEN hash_of(jsonb_build_array(d.record -> 'evidence_nodes', d.record -> 'derived_nodes'))
                ELSE hash_of(jsonb_build_array(d.record -> 'question_or_trigger', d.record -> 'missing_evidence')) END
    FROM derivations d WHERE d.derivation_id BETWEEN starts[1] AND last_id AND d.ledger_id = lid
    GROUP BY 2, 3, 4, 5;
END $$;

CREATE OR REPLACE FUNCTION record_figures(lid integer)
RETURNS TABLE (period integer, attempted boolean, refused bigint, circular bigint, insufficient bigint)
LANGUAGE plpgsql STABLE SECURITY DEFINER SET search_path = ledger_private, pg_temp AS $$
BEGIN
    RETURN QUERY
    SELECT coalesce(r.day, r.week), bool_or(r.ending <> 'recorded'), count(DISTINCT r.words) FILTER (WHERE r.ending = 'rejected'),
           count(DISTINCT r.words) FILTER (WHERE r.circle), count(DISTINCT r.words) FILTER (WHERE r.ending = 'insufficient')
    FROM (SELECT *, week_of(x.day) AS week FROM counted_records(lid) x) r
    GROUP BY r.week, ROLLUP (r.day);
END $$;

-- What one of last week's counts counted, newest first: steps, or records with what they say of themselves.
CREATE OR REPLACE FUNCTION ledger_client.behind_figure(ledger_name text, figure text, skipped bigint, most integer)
RETURNS TABLE (node_id bigint, derivation_id bigint, said text, total bigint)
LANGUAGE plpgsql STABLE SECURITY DEFINER SET search_path = ledger_private, pg_temp AS $$
DECLARE
    lid constant integer := granted_ledger(ledger_name);
BEGIN
    RETURN QUERY
    SELECT c.node_id, c.derivation_id,
           (SELECT left(coalesce(d.reason, concat_ws(': ', d.record ->> 'question_or_trigger', d.record ->> 'missing_evidence')), 301)
            FROM derivations d WHERE d.derivation_id = c.derivation_id AND d.ledger_id = lid AND c.node_id IS NULL), c.total
    FROM (SELECT *, count(*) OVER () AS total
          FROM (SELECT s.node_id, s.derivation_id FROM counted_steps(lid) s
                WHERE s.day > 7 AND CASE figure WHEN 'steps' THEN true WHEN 'auditable' THEN s.auditable WHEN 'traced' THEN s.traced
                                                WHEN 'verified' THEN s.verified WHEN 'verified_by_model' THEN s.by_model
                                                WHEN 'rejected' THEN s.rejected WHEN 'repaired' THEN s.repaired WHEN 'circular' THEN s.circular
                                                WHEN 'unbridged' THEN s.unbridged WHEN 'assuming' THEN s.assuming END
                UNION ALL
                SELECT NULL, max(r.derivation_id) FROM counted_records(lid) r
                WHERE r.day > 7 AND CASE figure WHEN 'refused' THEN r.ending = 'rejected' WHEN 'circular' THEN r.circle
                                                WHEN 'insufficient' THEN r.ending = 'insufficient' END
                GROUP BY r.words) every
          ORDER BY 2 DESC, 1 DESC OFFSET skipped LIMIT most) c
    ORDER BY 2 DESC, 1 DESC;
END $$;

-- The verdicts on the last 14 days' steps, by three groupings. Confidence is in fifths, and 1 is a group of its own.
CREATE OR REPLACE FUNCTION ledger_client.step_results(ledger_name text)
RETURNS TABLE ("grouping" text, name text, steps bigint, judged bigint, rejected bigint)
LANGUAGE plpgsql STABLE SECURITY DEFINER SET search_path = ledger_private, pg_temp AS $$
DECLARE
    lid constant integer := granted_ledger(ledger_name);
BEGIN
    RETURN QUERY
    SELECT g.kind, g.value, sum(c.steps)::bigint, sum(c.judged)::bigint, sum(c.rejected)::bigint
    FROM (SELECT s.transform, s.derivation_id, floor(s.confidence * 5) AS fifth, count(*) AS steps, count(*) FILTER (WHERE s.judged) AS judged,
                 count(*) FILTER (WHERE s.rejected) AS rejected
          FROM counted_steps(lid) s GROUP BY 1, 2, 3) c,
         LATERAL (SELECT * FROM derivations x WHERE x.derivation_id = c.derivation_id AND x.ledger_id = lid OFFSET 0) d,
         LATERAL (VALUES ('transform', c.transform), ('confidence', c.fifth::text),
                         ('version', concat_ws(' ', d.producer, d.record ->> 'producer_version', 'with ' || d.model_version))) g (kind, value)
    GROUP BY 1, 2 ORDER BY 1, 3 DESC, 2;
END $$;

CREATE OR REPLACE VIEW audit.dashboard WITH (security_barrier) AS
SELECT l.name AS ledger, f.*
FROM visible_ledgers l
CROSS JOIN LATERAL (
    SELECT p.name AS period, p.since, p.until,
           CASE WHEN r.period IS NOT NULL THEN coalesce(s.steps, 0) END AS steps,
           s.auditable, share(s.auditable, s.steps) AS auditable_rate,
           s.traced, share(s.traced, s.steps) AS traced_rate,
           s.verified, share(s.verified, s.steps) AS verified_rate, s.by_model AS verified_by_model,
           s.judged, s.rejected, share(s.rejected, s.judged) AS rejected_rate,
           s.repaired, share(s.repaired, s.rejected) AS repaired_rate,
           s.unbridged, share(s.unbridged, s.judged) AS unbridged_rate,
           s.as_prose AS judged_as_prose, s.assuming, share(s.assuming, s.as_prose) AS assuming_rate,
           CASE WHEN r.attempted THEN r.refused END AS refused,
           CASE WHEN r.attempted THEN r.insufficient END AS insufficient,
           CASE WHEN r.attempted THEN r.circular + coalesce(s.circular, 0) END AS circular,
           s.median_depth, c.priced_checks, c.median_cost
    FROM dashboard_periods p
    LEFT JOIN step_figures(l.ledger_id) s ON s.period = p.number
    LEFT JOIN record_figures(l.ledger_id) r ON r.period = p.number
    CROSS JOIN LATERAL (
        SELECT nullif(count(m.cost), 0) AS priced_checks, percentile_cont(0.5) WITHIN GROUP (ORDER BY m.cost) AS median_cost
        FROM model_calls m
        WHERE m.role = 'judge' AND m.ledger_id = l.ledger_id AND m.logged_at > p.since AND m.logged_at <= p.until
          AND m.purpose = 'judge' AND m.error IS NULL) c
    OFFSET 0) f;

CREATE OR REPLACE VIEW audit.dashboard_audits WITH (security_barrier) AS
WITH counted AS MATERIALIZED (
    -- A belief that two samples of a kind both drew is still one belief.
    SELECT DISTINCT ON (a.ledger, p.number, a.kind, a.grader_tier, n.belief_id)
           a.ledger, p.number, a.kind, a.grader_tier, a.finding, a.provenance
    FROM audit.labels a
    JOIN dashboard_periods p ON a.labelled_at > p.since AND a.labelled_at <= p.until
    JOIN ledgers l ON l.name = a.ledger
    CROSS JOIN LATERAL (SELECT x.belief_id FROM nodes x WHERE x.node_id = a.node_id AND x.ledger_id = l.ledger_id OFFSET 0) n
    WHERE a.counted
    ORDER BY a.ledger, p.number, a.kind, a.grader_tier, n.belief_id, a.label_id DESC
), tallies AS (
    SELECT c.ledger, c.number, c.kind, c.grader_tier, count(*) AS labelled,
           count(*) FILTER (WHERE c.finding = 'supported') AS supported,
           count(c.provenance) AS scored, count(*) FILTER (WHERE c.provenance = 1) AS accurate
    FROM counted c GROUP BY 1, 2, 3, 4
)
SELECT l.name AS ledger, p.name AS period, p.since, p.until, k.kind, g.grader_tier,
       t.labelled, t.supported, share(t.supported, t.labelled) AS supported_rate,
       wilson_low(t.supported, t.labelled) AS supported_low, 1 - wilson_low(t.labelled - t.supported, t.labelled) AS supported_high,
       t.scored, t.accurate, share(t.accurate, t.scored) AS accurate_rate,
       wilson_low(t.accurate, t.scored) AS accurate_low, 1 - wilson_low(t.scored - t.accurate, t.scored) AS accurate_high
FROM visible_ledgers l
CROSS JOIN dashboard_periods p
CROSS JOIN (VALUES ('random'), ('consequential'), ('daily')) k (kind)
CROSS JOIN (VALUES ('human'), ('model')) g (grader_tier)
LEFT JOIN tallies t ON (t.ledger, t.number, t.kind, t.grader_tier) = (l.name, p.number, k.kind, g.grader_tier);

COMMENT ON VIEW audit.dashboard IS 'How reasoning has gone for two weeks, a row a period. NULL means no data: a figure about steps is NULL where there are none, and a rate where its denominator is 0.';
COMMENT ON COLUMN audit.dashboard.ledger IS 'The ledger''s name.';
COMMENT ON COLUMN audit.dashboard.period IS 'last_week (the 168 hours up to now), previous_week (the 168 before), or day (each 24 hours of those).';
COMMENT ON COLUMN audit.dashboard.since IS 'The period''s start, not included.';
COMMENT ON COLUMN audit.dashboard.until IS 'Its end, included.';
COMMENT ON COLUMN audit.dashboard.steps IS 'Steps first stored in the period. Those with the same claim, parents and assumptions are one step, judged by the first. NULL if no record was submitted.';
COMMENT ON COLUMN audit.dashboard.auditable IS 'Steps that have a root, and whose every root still has its words: an excerpt, or a claim in prose.';
COMMENT ON COLUMN audit.dashboard.auditable_rate IS 'auditable / steps.';
COMMENT ON COLUMN audit.dashboard.traced IS 'Steps that have a root, and whose every path through evidence ends at an observed or stated input with a source_ref.';
COMMENT ON COLUMN audit.dashboard.traced_rate IS 'traced / steps: the completeness of source lineage.';
COMMENT ON COLUMN audit.dashboard.verified IS 'Steps that have passed, as has every step under them, by the verdicts that decide them now. Their evidence may have fallen since.';
COMMENT ON COLUMN audit.dashboard.verified_rate IS 'verified / steps.';
COMMENT ON COLUMN audit.dashboard.verified_by_model IS 'Verified steps whose weakest grader is a model, trusted or not.';
COMMENT ON COLUMN audit.dashboard.judged IS 'Steps that have a verdict which is not void.';
COMMENT ON COLUMN audit.dashboard.rejected IS 'Judged steps whose deciding verdict is a fail, even if they were retracted since.';
COMMENT ON COLUMN audit.dashboard.rejected_rate IS 'rejected / judged.';
COMMENT ON COLUMN audit.dashboard.repaired IS 'Rejected steps whose claim a later, verified step makes from other parents or assumptions. A reworded claim does not count.';
COMMENT ON COLUMN audit.dashboard.repaired_rate IS 'repaired / rejected.';
COMMENT ON COLUMN audit.dashboard.unbridged IS 'Rejected steps tagged R-3, unsupported bridge.';
COMMENT ON COLUMN audit.dashboard.unbridged_rate IS 'unbridged / judged.';
COMMENT ON COLUMN audit.dashboard.judged_as_prose IS 'Judged steps whose deciding verdict is a person''s or a model''s. An exact pass leaves no room for an unstated premise.';
COMMENT ON COLUMN audit.dashboard.assuming IS 'Steps judged as prose that failed for a premise that was neither supplied nor declared: R-4, or R-3.';
COMMENT ON COLUMN audit.dashboard.assuming_rate IS 'assuming / judged_as_prose: the rate of assumption injection.';
COMMENT ON COLUMN audit.dashboard.refused IS 'Records that a write rule refused. Those with the same nodes count once a period, until erased. NULL if no record had a step, was refused or was insufficient.';
COMMENT ON COLUMN audit.dashboard.insufficient IS 'Records with missing_evidence and no step. Those with the same question and missing evidence count once a period, until erased. NULL as for refused.';
COMMENT ON COLUMN audit.dashboard.circular IS 'Refused records, and rejected steps, tagged R-16. NULL as for refused.';
COMMENT ON COLUMN audit.dashboard.median_depth IS 'The median of the steps'' depths: the longest path from each to an input with no parents.';
COMMENT ON COLUMN audit.dashboard.priced_checks IS 'Calls in which a language model judged a step, that succeeded and have a cost. NULL if there are none.';
COMMENT ON COLUMN audit.dashboard.median_cost IS 'The median cost of those calls, by the configured prices. Exact checks, local models and people have no price, and are left out.';

COMMENT ON VIEW audit.dashboard_audits IS 'What blind audits found in the same periods, over all the samples of a kind. Kinds of sample and types of grader have their own rows, and must not be added up.';
COMMENT ON COLUMN audit.dashboard_audits.ledger IS 'The ledger''s name.';
COMMENT ON COLUMN audit.dashboard_audits.period IS 'last_week (the 168 hours up to now), previous_week (the 168 before), or day (each 24 hours of those).';
COMMENT ON COLUMN audit.dashboard_audits.since IS 'The period''s start, not included.';
COMMENT ON COLUMN audit.dashboard_audits.until IS 'Its end, included.';
COMMENT ON COLUMN audit.dashboard_audits.kind IS 'The kind of sample: random, consequential or daily.';
COMMENT ON COLUMN audit.dashboard_audits.grader_tier IS 'human or model.';
COMMENT ON COLUMN audit.dashboard_audits.labelled IS 'Beliefs of such samples whose counted label by this type of grader was given in the period. Each counts once, by the last. NULL if there are none.';
COMMENT ON COLUMN audit.dashboard_audits.supported IS 'Those labelled supported. Overstated and cannot_evaluate count against.';
COMMENT ON COLUMN audit.dashboard_audits.supported_rate IS 'supported / labelled.';
COMMENT ON COLUMN audit.dashboard_audits.supported_low IS 'The lower end of its 95% Wilson interval.';
COMMENT ON COLUMN audit.dashboard_audits.supported_high IS 'The upper end.';
COMMENT ON COLUMN audit.dashboard_audits.scored IS 'Labelled beliefs whose label has a provenance score.';
COMMENT ON COLUMN audit.dashboard_audits.accurate IS 'Those whose score is 1.';
COMMENT ON COLUMN audit.dashboard_audits.accurate_rate IS 'accurate / scored: provenance accuracy.';
COMMENT ON COLUMN audit.dashboard_audits.accurate_low IS 'The lower end of its 95% Wilson interval.';
COMMENT ON COLUMN audit.dashboard_audits.accurate_high IS 'The upper end.';
