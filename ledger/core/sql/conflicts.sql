-- Conflicts. They are judged from standings, which ignore conflicts, so the order of arrival never matters.
-- A node asserts its claim, each fact in its conjunction, and each fact that its proof passes through.

CREATE OR REPLACE FUNCTION overlap(from_a timestamptz, until_a timestamptz, from_b timestamptz, until_b timestamptz)
RETURNS boolean
LANGUAGE sql IMMUTABLE
RETURN coalesce(greatest(from_a, from_b) < least(until_a, until_b), true);

CREATE OR REPLACE FUNCTION may_hold_facts(n nodes, s states) RETURNS boolean
LANGUAGE sql IMMUTABLE
RETURN n.tree ->> 0 = 'and' OR s.indirect;

-- What a node asserts besides its claim. An exact proof has each part of a conjunction as a lemma, or from an ancestor.
CREATE OR REPLACE FUNCTION inner_facts(n nodes, s states)
RETURNS TABLE (fact text, is_own boolean, valid_from timestamptz, valid_until timestamptz)
LANGUAGE plpgsql STABLE ROWS 2 AS $$
DECLARE
    verdict record;
    footings states[];
    f states;
BEGIN
    SELECT * INTO verdict FROM deciding_verdict(n.ledger_id, n.node_id);
    IF NOT n.is_fact AND (n.source IS NOT NULL OR verdict.grader <> 'exact') THEN
        RETURN QUERY SELECT show_tree(part), true, holds_from(n, s), holds_until(n, s) FROM facts_in(n) part;
    END IF;
    footings := lemma_footings(n.ledger_id, verdict.warrant);
    FOR i IN 1..cardinality(footings) LOOP
        f := bounded(footings[i], true);
        fact := show_tree(verdict.warrant -> 'lemmas' -> i - 1 -> 'fact');
        is_own := false;
        valid_from := f.valid_from;
        valid_until := f.valid_until;
        RETURN NEXT;
    END LOOP;
END $$;

CREATE OR REPLACE FUNCTION belief_in(lid integer, fact text) RETURNS bigint
LANGUAGE sql STABLE
RETURN (SELECT n.belief_id FROM claiming(lid, key_of('formula:' || fact)) n LIMIT 1);

CREATE OR REPLACE FUNCTION fact_of(lid integer, belief bigint) RETURNS text
LANGUAGE sql STABLE
RETURN (SELECT n.formula FROM belief_nodes(lid, belief) n WHERE n.is_fact AND n.formula IS NOT NULL LIMIT 1);

CREATE OR REPLACE FUNCTION holders_of(lid integer, fact text) RETURNS SETOF bigint
LANGUAGE sql STABLE
BEGIN ATOMIC
    SELECT x.node_id FROM lookups x WHERE x.key = inner_key(fact) AND x.ledger_id = lid OFFSET 0;
END;

-- The nodes that may assert something against a belief, which may be a `fact`. `against` is that inner fact, if it is one.
CREATE OR REPLACE FUNCTION opponents(lid integer, fact text, belief bigint) RETURNS TABLE (node_id bigint, kind text, against text)
LANGUAGE sql STABLE
BEGIN ATOMIC
    SELECT o.node_id, 'negation', NULL FROM claiming(lid, key_of('formula:' || opposite(fact))) o
    UNION ALL
    SELECT id, 'negation', opposite(fact) FROM holders_of(lid, opposite(fact)) id
    UNION ALL
    SELECT o.node_id, 'declared', o.against
    FROM declared_conflicts d,
         LATERAL (SELECT x.node_id, NULL FROM belief_nodes(lid, d.rival_id) x
                  UNION ALL
                  SELECT id, rival FROM fact_of(lid, d.rival_id) rival, holders_of(lid, rival) id OFFSET 0) o (node_id, against)
    WHERE d.belief_id = belief AND d.ledger_id = lid
    OFFSET 0;
END;

-- Two values meet at the instant that they are stamped with, whatever their periods.
CREATE OR REPLACE FUNCTION other_values(lid integer, id bigint) RETURNS SETOF bigint
LANGUAGE sql STABLE
BEGIN ATOMIC
    SELECT other.node_id
    FROM member_at(lid, id) mine,
         LATERAL (SELECT x.node_id FROM series x
                  WHERE x.series_key = mine.series_key AND x.ledger_id = lid
                    AND x.stamped_at = mine.stamped_at AND x.value_key <> mine.value_key OFFSET 0) other
    WHERE mine.stamped_at < 'infinity'
    OFFSET 0;
END;

-- All that a node asserts, by the fact and by its belief. `is_own` is false for a lemma.
CREATE OR REPLACE FUNCTION assertions(n nodes, s states)
RETURNS TABLE (fact text, is_own boolean, valid_from timestamptz, valid_until timestamptz, belief_id bigint)
LANGUAGE sql STABLE
BEGIN ATOMIC
    SELECT CASE WHEN n.is_fact THEN n.formula END, true, holds_from(n, s), holds_until(n, s), n.belief_id
    UNION ALL
    SELECT i.*, belief_in(n.ledger_id, i.fact) FROM inner_facts(n, s) i WHERE may_hold_facts(n, s)
    OFFSET 0;
END;

-- What is asserted against a belief, whatever its status, or against the value of node `id` at its instant.
CREATE OR REPLACE FUNCTION denials(lid integer, fact text, belief bigint, id bigint)
RETURNS TABLE (node_id bigint, kind text, standing text, former_standing text, change_id bigint, begins_at timestamptz,
               valid_from timestamptz, valid_until timestamptz, held_until timestamptz)
LANGUAGE sql STABLE
BEGIN ATOMIC
    SELECT o.node_id, o.kind, rs.standing, rs.former_standing, rs.change_id, begins_at(r, rs), theirs.*, rs.held_until
    FROM (SELECT * FROM opponents(lid, fact, belief) UNION ALL SELECT other, 'two values', NULL FROM other_values(lid, id) other) o,
         node_at(lid, o.node_id) r, state_at(lid, o.node_id) rs,
         LATERAL (SELECT holds_from(r, rs), holds_until(r, rs) WHERE o.against IS NULL
                  UNION ALL
                  SELECT i.valid_from, i.valid_until FROM inner_facts(r, rs) i WHERE o.against IS NOT NULL AND i.fact = o.against) theirs
    OFFSET 0;
END;

-- The nodes that cannot hold together with this one. One that is still to begin takes part only from then on.
CREATE OR REPLACE FUNCTION rivals_of(n nodes, s states) RETURNS TABLE (node_id bigint, kind text, standing text, begins_at timestamptz)
LANGUAGE sql STABLE
BEGIN ATOMIC
    SELECT d.node_id, d.kind, d.standing, greatest(begins_at(n, s), d.begins_at, '-infinity')
    FROM assertions(n, s) a, denials(n.ledger_id, a.fact, a.belief_id, n.node_id) d
    WHERE d.kind = 'two values' OR overlap(a.valid_from, a.valid_until, d.valid_from, d.valid_until)
    OFFSET 0;
END;

CREATE OR REPLACE FUNCTION unseats(rival_standing text, standing text) RETURNS boolean
LANGUAGE sql IMMUTABLE
RETURN stands(standing) AND rival_standing IN ('supported', standing);

CREATE OR REPLACE FUNCTION unseated_by(n nodes, s states) RETURNS TABLE (rival_id bigint, kind text)
LANGUAGE plpgsql STABLE ROWS 2 SECURITY DEFINER SET search_path = ledger_private, pg_temp AS $$
BEGIN
    RETURN QUERY
    SELECT r.node_id, min(r.kind) FROM rivals_of(n, s) r
    WHERE unseats(r.standing, s.standing) AND r.begins_at <= statement_timestamp()
    GROUP BY r.node_id;
END $$;

-- Many reports of one fact differ only in when they begin. Of those, the first to begin and the last to change stand for all.
-- Against `endless` assertions, one supported denial that is bound to no time does all that the others could.
CREATE OR REPLACE FUNCTION chief_denials(lid integer, fact text, belief bigint, id bigint, endless boolean)
RETURNS TABLE (node_id bigint, kind text, standing text, former_standing text, change_id bigint, begins_at timestamptz,
               valid_from timestamptz, valid_until timestamptz, held_until timestamptz)
LANGUAGE plpgsql STABLE ROWS 2 AS $$
BEGIN
    RETURN QUERY
    SELECT * FROM denials(lid, fact, belief, NULL) d
    WHERE endless AND d.standing = 'supported' AND num_nonnulls(d.begins_at, d.valid_until, d.held_until) = 0
    LIMIT 1;
    IF NOT FOUND THEN
        RETURN QUERY
        SELECT x.node_id, x.kind, x.standing, x.former_standing, x.change_id, x.begins_at, x.valid_from, x.valid_until, x.held_until
        FROM (SELECT d.*, row_number() OVER (alike ORDER BY d.valid_from NULLS FIRST) AS place, max(d.change_id) OVER alike AS last_change
              FROM denials(lid, fact, belief, id) d
              WINDOW alike AS (PARTITION BY d.kind, d.standing, d.former_standing, d.begins_at, d.valid_until, d.held_until)) x
        WHERE x.place = 1 OR x.change_id = x.last_change;
    END IF;
END $$;

-- The marks that conflicts give some nodes, and the rival that is the cause. Each claim's denials are read once, for all
-- the nodes that assert it. Two `met` unless a later value came between.
CREATE OR REPLACE FUNCTION conflict_marks(lid integer, ids bigint[])
RETURNS TABLE (node_id bigint, contradicted_from timestamptz, lemma_contradicted_from timestamptz, disputed boolean, rival_id bigint)
LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN QUERY
    WITH claims AS (
        SELECT a.fact, a.belief_id, CASE WHEN a.belief_id = n.belief_id THEN value.stamped_at END AS instant, min(n.node_id) AS one_id,
               array_agg(n.node_id) AS ids, array_agg(a.is_own) AS are_own, array_agg(a.valid_from) AS froms, array_agg(a.valid_until) AS untils,
               array_agg(begins_at(n, s)) AS begins, array_agg(s.held_until) AS helds, array_agg(s.standing) AS standings,
               array_agg(s.former_standing) AS formers, bool_and(coalesce(a.valid_until, s.held_until) IS NULL) AS endless
        FROM unnest(ids) id CROSS JOIN node_at(lid, id) n CROSS JOIN state_at(lid, id) s CROSS JOIN assertions(n, s) a
             LEFT JOIN member_at(lid, id) value ON true
        GROUP BY 1, 2, 3
    ), pairs AS (
        SELECT mine.id, mine.is_own, d.node_id AS rival, d.change_id, greatest(mine.begins, d.begins_at, '-infinity') AS begins,
               unseats(d.standing, mine.standing) AS unseats,
               unseats(d.former_standing, mine.former)
                   AND overlap(mine.valid_from, least(mine.valid_until, mine.held), d.valid_from, least(d.valid_until, d.held_until)) AS met
        FROM claims c, chief_denials(lid, c.fact, c.belief_id, CASE WHEN c.instant IS NOT NULL THEN c.one_id END, c.endless) d,
             unnest(CASE WHEN d.node_id IS NOT NULL THEN c.ids END, c.are_own, c.froms, c.untils, c.begins, c.helds, c.standings, c.formers)
                 mine (id, is_own, valid_from, valid_until, begins, held, standing, former)
        WHERE d.kind = 'two values' OR overlap(mine.valid_from, mine.valid_until, d.valid_from, d.valid_until)
        UNION ALL
        SELECT id, true, NULL, 0, NULL, false, false FROM unnest(ids) id
    )
    SELECT p.id, min(p.begins) FILTER (WHERE p.unseats AND p.is_own), min(p.begins) FILTER (WHERE p.unseats AND NOT p.is_own),
           coalesce(bool_or(p.met), false), (array_agg(p.rival ORDER BY p.unseats DESC, p.change_id DESC))[1]
    FROM pairs p GROUP BY p.id;
END $$;

-- The nodes whose marks a change to these may bear on. What a step asserted by an earlier verdict may have held one down.
CREATE OR REPLACE FUNCTION contestants(lid integer, ids bigint[]) RETURNS bigint[]
LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN ARRAY(
        WITH changed AS (
            SELECT c.node_id, held.fact, held.belief_id, coalesce(holds_from(c, cs), '-infinity') AS valid_from,
                   cs.standing = 'supported' AND c.source IS NOT NULL AND coalesce(cs.held_until, cs.starts_at) IS NULL AS only_adds,
                   cs.disputed OR coalesce(cs.contradicted_from, cs.lemma_contradicted_from) IS NOT NULL AS is_marked
            FROM unnest(ids) id, node_at(lid, id) c, state_at(lid, id) cs,
                 LATERAL (SELECT CASE WHEN c.is_fact THEN c.formula END, c.belief_id
                          UNION ALL
                          SELECT inside.fact, belief_in(lid, inside.fact)
                          FROM (SELECT show_tree(part) FROM facts_in(c) part WHERE NOT c.is_fact AND c.source IS NOT NULL
                                UNION SELECT facts_by_verdicts FROM facts_by_verdicts(c) WHERE c.source IS NULL) inside (fact)
                         ) held (fact, belief_id))
        SELECT c.node_id FROM changed c WHERE c.is_marked
        UNION
        SELECT unnest(ARRAY[c.node_id, other]) FROM changed c, other_values(lid, c.node_id) other
        UNION
        -- A supported input can only add to a conflict. So it leaves alone a rival that has lost already, and leaves all alone
        -- if another node has asserted as much for as long.
        SELECT unnest(claim.ids || ARRAY(
            SELECT o.node_id FROM opponents(lid, claim.fact, claim.belief_id) o LEFT JOIN stored_state(lid, o.node_id) rs ON true
            WHERE (claim.only_adds AND rs.disputed AND rs.contradicted_from = '-infinity' AND rs.indirect IS NULL) IS NOT TRUE
              AND NOT (claim.only_adds AND EXISTS (
                  SELECT FROM belief_nodes(lid, claim.belief_id) t, state_at(lid, t.node_id) ts
                  WHERE t.node_id < claim.first_id AND ts.standing = 'supported' AND (holds_from(t, ts) > claim.valid_from) IS NOT TRUE
                    AND num_nonnulls(begins_at(t, ts), holds_until(t, ts), ts.held_until) = 0))))
        FROM (SELECT c.fact, c.belief_id, array_agg(c.node_id) AS ids, min(c.node_id) AS first_id, min(c.valid_from) AS valid_from,
                     bool_and(c.only_adds) AS only_adds
              FROM changed c GROUP BY 1, 2) claim
        WHERE EXISTS (SELECT FROM opponents(lid, claim.fact, claim.belief_id)));
END $$;

CREATE OR REPLACE FUNCTION has_rivals(lid integer) RETURNS boolean
LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN has_negations(lid) OR has_keys(lid) OR EXISTS (SELECT FROM declared_conflicts c WHERE is_in(c.ledger_id, lid));
END $$;

CREATE OR REPLACE FUNCTION mark_conflicts(lid integer, ids bigint[]) RETURNS TABLE (node_id bigint, cause_id bigint)
LANGUAGE plpgsql AS $$
DECLARE
    alike record;
BEGIN
    -- Where nothing is denied any more, only marks that are left over can change.
    ids := CASE WHEN has_rivals(lid) THEN contestants(lid, ids) ELSE ARRAY(
        SELECT id FROM unnest(ids) id, stored_state(lid, id) s
        WHERE s.disputed OR coalesce(s.contradicted_from, s.lemma_contradicted_from) IS NOT NULL) END;
    IF ids = '{}' THEN
        RETURN;
    END IF;
    FOR alike IN
        SELECT array_agg(m.node_id) AS ids, array_agg(m.rival_id) AS causes, to_jsonb(m) - 'node_id' - 'rival_id' AS marks
        FROM conflict_marks(lid, ids) m, state_at(lid, m.node_id) s
        WHERE (s.contradicted_from, s.lemma_contradicted_from, s.disputed)
              IS DISTINCT FROM (m.contradicted_from, m.lemma_contradicted_from, m.disputed)
        GROUP BY 3
    LOOP
        PERFORM set_marks(lid, alike.ids, alike.marks);
        RETURN QUERY SELECT * FROM unnest(alike.ids, alike.causes);
    END LOOP;
END $$;
