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
RETURN (SELECT n.belief_id FROM nodes n WHERE n.claim_key = key_of('formula:' || fact) AND n.ledger_id = lid LIMIT 1);

CREATE OR REPLACE FUNCTION fact_of(lid integer, belief bigint) RETURNS text
LANGUAGE sql STABLE
RETURN (SELECT n.formula FROM nodes n WHERE n.belief_id = belief AND n.ledger_id = lid AND n.is_fact AND n.formula IS NOT NULL LIMIT 1);

CREATE OR REPLACE FUNCTION holders_of(lid integer, fact text) RETURNS SETOF bigint
LANGUAGE sql STABLE
BEGIN ATOMIC
    SELECT x.node_id FROM lookups x WHERE x.key = inner_key(fact) AND x.ledger_id = lid OFFSET 0;
END;

-- The nodes that may assert something against a belief, which may be a `fact`. `against` is that inner fact, if it is one.
CREATE OR REPLACE FUNCTION opponents(lid integer, fact text, belief bigint) RETURNS TABLE (node_id bigint, kind text, against text)
LANGUAGE sql STABLE
BEGIN ATOMIC
    SELECT o.node_id, 'negation', NULL FROM nodes o WHERE o.claim_key = key_of('formula:' || opposite(fact)) AND o.ledger_id = lid
    UNION ALL
    SELECT id, 'negation', opposite(fact) FROM holders_of(lid, opposite(fact)) id
    UNION ALL
    SELECT o.node_id, 'declared', o.against
    FROM declared_conflicts d,
         LATERAL (SELECT x.node_id, NULL FROM nodes x WHERE x.belief_id = d.rival_id AND x.ledger_id = lid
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
    FROM series mine,
         LATERAL (SELECT x.node_id FROM series x
                  WHERE x.series_key = mine.series_key AND x.ledger_id = lid
                    AND x.stamped_at = mine.stamped_at AND x.value_key <> mine.value_key OFFSET 0) other
    WHERE mine.node_id = id AND mine.ledger_id = lid
    OFFSET 0;
END;

-- The nodes, whatever their status, that cannot hold together with this one. `is_own` is false where it is a lemma that
-- they deny. One that is still to begin takes part only from then on. They `met` unless a later value came between.
CREATE OR REPLACE FUNCTION rivals_of(n nodes, s states)
RETURNS TABLE (node_id bigint, kind text, is_own boolean, standing text, former_standing text, change_id bigint,
               begins_at timestamptz, met boolean)
LANGUAGE sql STABLE
BEGIN ATOMIC
    SELECT o.node_id, o.kind, mine.is_own, rs.standing, rs.former_standing, rs.change_id,
           greatest(begins_at(n, s), begins_at(r, rs), '-infinity'),
           overlap(mine.valid_from, least(mine.valid_until, s.held_until), theirs.valid_from, least(theirs.valid_until, rs.held_until))
    FROM (SELECT CASE WHEN n.is_fact THEN n.formula END, true, holds_from(n, s), holds_until(n, s), n.belief_id, true
          UNION ALL
          SELECT i.*, belief_in(n.ledger_id, i.fact), false FROM inner_facts(n, s) i WHERE may_hold_facts(n, s)
         ) mine (fact, is_own, valid_from, valid_until, belief_id, is_claim),
         LATERAL (SELECT * FROM opponents(n.ledger_id, mine.fact, mine.belief_id)
                  UNION ALL
                  SELECT id, 'two values', NULL FROM other_values(n.ledger_id, n.node_id) id WHERE mine.is_claim) o,
         node_at(n.ledger_id, o.node_id) r, state_at(n.ledger_id, o.node_id) rs,
         LATERAL (SELECT holds_from(r, rs), holds_until(r, rs) WHERE o.against IS NULL
                  UNION ALL
                  SELECT i.valid_from, i.valid_until FROM inner_facts(r, rs) i WHERE o.against IS NOT NULL AND i.fact = o.against
                 ) theirs (valid_from, valid_until)
    WHERE o.kind = 'two values' OR overlap(mine.valid_from, mine.valid_until, theirs.valid_from, theirs.valid_until)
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

CREATE OR REPLACE FUNCTION conflict_marks(n nodes, s states)
RETURNS TABLE (contradicted_from timestamptz, lemma_contradicted_from timestamptz, disputed boolean, rival_id bigint)
LANGUAGE sql STABLE
BEGIN ATOMIC
    SELECT min(r.begins_at) FILTER (WHERE unseats(r.standing, s.standing) AND r.is_own),
           min(r.begins_at) FILTER (WHERE unseats(r.standing, s.standing) AND NOT r.is_own),
           coalesce(bool_or(unseats(r.former_standing, s.former_standing) AND r.met), false),
           coalesce(max(r.node_id) FILTER (WHERE unseats(r.standing, s.standing)), (array_agg(r.node_id ORDER BY r.change_id DESC))[1])
    FROM rivals_of(n, s) r;
END;

-- The nodes whose marks a change to these may bear on. What a step asserted by an earlier verdict may have held one down.
CREATE OR REPLACE FUNCTION contestants(lid integer, ids bigint[]) RETURNS SETOF bigint
LANGUAGE sql STABLE
BEGIN ATOMIC
    SELECT DISTINCT side.id
    FROM unnest(ids) changed_id, node_at(lid, changed_id) c, state_at(lid, changed_id) cs,
         LATERAL (SELECT c.node_id WHERE cs.disputed OR coalesce(cs.contradicted_from, cs.lemma_contradicted_from) IS NOT NULL
                  UNION ALL
                  -- A supported input can only add to a conflict, so a rival that has lost already is left alone.
                  SELECT unnest(ARRAY[c.node_id, CASE WHEN (cs.standing = 'supported' AND c.source IS NOT NULL AND rs.disputed
                                                            AND rs.contradicted_from = '-infinity' AND rs.indirect IS NULL) IS NOT TRUE
                                                      THEN o.id END])
                  FROM (SELECT x.node_id FROM opponents(lid, CASE WHEN c.is_fact THEN c.formula END, c.belief_id) x
                        UNION ALL
                        SELECT other_values FROM other_values(lid, c.node_id)
                        UNION ALL
                        SELECT x.node_id
                        FROM (SELECT show_tree(part) FROM facts_in(c) part WHERE NOT c.is_fact AND c.source IS NOT NULL
                              UNION SELECT facts_by_verdicts FROM facts_by_verdicts(c) WHERE c.source IS NULL) held (fact),
                             opponents(lid, held.fact, belief_in(lid, held.fact)) x) o (id),
                       state_at(lid, o.id) rs) side (id);
END;

CREATE OR REPLACE FUNCTION mark_conflicts(lid integer, ids bigint[]) RETURNS TABLE (node_id bigint, cause_id bigint)
LANGUAGE plpgsql AS $$
DECLARE
    due record;
BEGIN
    FOR due IN
        SELECT n.node_id, m.*
        FROM contestants(lid, ids) id, node_at(lid, id) n, state_at(lid, id) s, conflict_marks(n, s) m
        WHERE (s.contradicted_from, s.lemma_contradicted_from, s.disputed)
              IS DISTINCT FROM (m.contradicted_from, m.lemma_contradicted_from, m.disputed)
    LOOP
        UPDATE states s
        SET (contradicted_from, lemma_contradicted_from, disputed) = (due.contradicted_from, due.lemma_contradicted_from, due.disputed)
        WHERE s.node_id = due.node_id AND s.ledger_id = lid;
        node_id := due.node_id;
        cause_id := due.rival_id;
        RETURN NEXT;
    END LOOP;
END $$;
