-- Conflicts. They are judged from standings, which ignore conflicts, so the order of arrival never matters.

CREATE OR REPLACE FUNCTION overlap(from_a timestamptz, until_a timestamptz, from_b timestamptz, until_b timestamptz)
RETURNS boolean
LANGUAGE sql IMMUTABLE
RETURN coalesce(greatest(from_a, from_b) < least(until_a, until_b), true);

-- The nodes, whatever their status, that cannot hold together with this one. Two values meet at the instant that
-- they are stamped with, whatever their periods.
CREATE OR REPLACE FUNCTION rivals_of(n nodes)
RETURNS TABLE (node_id bigint, kind text, valid_from timestamptz, valid_until timestamptz, starts_at timestamptz)
LANGUAGE sql STABLE
BEGIN ATOMIC
    SELECT r.node_id, r.kind, r.valid_from, r.valid_until, r.starts_at
    FROM (SELECT o.node_id, 'negation' AS kind, o.valid_from, o.valid_until, o.starts_at
          FROM nodes o
          WHERE n.is_fact AND o.claim_key = opposite_claim_key(n.formula) AND o.ledger_id = n.ledger_id
          UNION ALL
          SELECT o.node_id, 'two values', o.valid_from, o.valid_until, o.starts_at
          FROM series mine,
               LATERAL (SELECT x.node_id FROM series x
                        WHERE x.series_key = mine.series_key AND x.ledger_id = n.ledger_id
                          AND x.stamped_at = mine.stamped_at AND x.value_key <> mine.value_key OFFSET 0) other,
               node_at(n.ledger_id, other.node_id) o
          WHERE mine.node_id = n.node_id AND mine.ledger_id = n.ledger_id
          UNION ALL
          SELECT o.node_id, 'declared', o.valid_from, o.valid_until, o.starts_at
          FROM declared_conflicts d,
               LATERAL (SELECT * FROM nodes x WHERE x.belief_id = d.rival_id AND x.ledger_id = n.ledger_id OFFSET 0) o
          WHERE d.belief_id = n.belief_id AND d.ledger_id = n.ledger_id) r
    WHERE r.kind = 'two values' OR overlap(n.valid_from, n.valid_until, r.valid_from, r.valid_until)
    OFFSET 0;
END;

CREATE OR REPLACE FUNCTION unseats(rival_standing text, standing text) RETURNS boolean
LANGUAGE sql IMMUTABLE
RETURN stands(standing) AND rival_standing IN ('supported', standing);

CREATE OR REPLACE FUNCTION unseated_by(n nodes, s states) RETURNS TABLE (rival_id bigint, kind text)
LANGUAGE sql STABLE ROWS 2 SECURITY DEFINER SET search_path = ledger_private, pg_temp
BEGIN ATOMIC
    SELECT r.node_id, min(r.kind) FROM rivals_of(n) r, state_at(n.ledger_id, r.node_id) rs
    WHERE unseats(rs.standing, s.standing) AND greatest(n.starts_at, r.starts_at, '-infinity') <= statement_timestamp()
    GROUP BY r.node_id;
END;

-- The marks that conflicts put on a node. One whose valid_from is still to come takes part only from then on.
CREATE OR REPLACE FUNCTION conflict_marks(n nodes, s states)
RETURNS TABLE (contradicted_from timestamptz, disputed boolean, rival_id bigint)
LANGUAGE sql STABLE
BEGIN ATOMIC
    SELECT min(greatest(n.starts_at, r.starts_at, '-infinity')) FILTER (WHERE unseats(rs.standing, s.standing)),
           coalesce(bool_or(unseats(rs.former_standing, s.former_standing)
                            AND overlap(n.valid_from, least(n.valid_until, s.held_until),
                                        r.valid_from, least(r.valid_until, rs.held_until))), false),
           coalesce(max(r.node_id) FILTER (WHERE unseats(rs.standing, s.standing)), (array_agg(r.node_id ORDER BY rs.change_id DESC))[1])
    FROM rivals_of(n) r, state_at(n.ledger_id, r.node_id) rs;
END;

CREATE OR REPLACE FUNCTION mark_conflicts(lid integer, ids bigint[]) RETURNS TABLE (node_id bigint, cause_id bigint)
LANGUAGE plpgsql AS $$
DECLARE
    due record;
BEGIN
    FOR due IN
        SELECT n.node_id, m.*
        FROM (SELECT DISTINCT side.id
              FROM unnest(ids) changed_id, node_at(lid, changed_id) c, state_at(lid, changed_id) cs,
                   LATERAL (SELECT c.node_id WHERE cs.disputed OR cs.contradicted_from IS NOT NULL
                            UNION ALL
                            -- A supported node can only add to a conflict, so a rival that has lost already is left alone.
                            SELECT unnest(ARRAY[c.node_id, CASE WHEN (cs.standing = 'supported' AND rs.disputed
                                                                      AND rs.contradicted_from = '-infinity') IS NOT TRUE
                                                                THEN r.node_id END])
                            FROM rivals_of(c) r, state_at(lid, r.node_id) rs) side (id)) affected,
             node_at(lid, affected.id) n, state_at(lid, affected.id) s, conflict_marks(n, s) m
        WHERE (s.contradicted_from, s.disputed) IS DISTINCT FROM (m.contradicted_from, m.disputed)
    LOOP
        UPDATE states s SET contradicted_from = due.contradicted_from, disputed = due.disputed
        WHERE s.node_id = due.node_id AND s.ledger_id = lid;
        node_id := due.node_id;
        cause_id := due.rival_id;
        RETURN NEXT;
    END LOOP;
END $$;
