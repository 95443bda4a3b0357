-- The ways to reach stored nodes, their states and their verdicts.
--
-- Most nodes are `plain`: born supported and exact, and bound to no time. Such a node has its first state on its own row,
-- and no row in `states` or `history` until that changes. Likewise a routine step has its verdict on its own row.
--
-- Each function here is inlined. Joined laterally, it costs an index probe a row, whatever the statistics say.

CREATE OR REPLACE FUNCTION node_at(lid integer, id bigint) RETURNS SETOF nodes
LANGUAGE sql STABLE
BEGIN ATOMIC
    SELECT * FROM nodes n WHERE n.node_id = id AND n.ledger_id = lid OFFSET 0;
END;

CREATE OR REPLACE FUNCTION nodes_between(lid integer, after_id bigint, last_id bigint) RETURNS SETOF nodes
LANGUAGE sql STABLE
BEGIN ATOMIC
    SELECT * FROM nodes n WHERE n.node_id > after_id AND n.node_id <= last_id AND n.ledger_id = lid OFFSET 0;
END;

CREATE OR REPLACE FUNCTION all_nodes(head ledgers) RETURNS SETOF nodes
LANGUAGE sql STABLE
BEGIN ATOMIC
    SELECT * FROM nodes_between(head.ledger_id, 0, head.last_node_id);
END;

CREATE OR REPLACE FUNCTION existing_node(lid integer, id bigint) RETURNS nodes
LANGUAGE plpgsql AS $$
DECLARE
    n nodes;
BEGIN
    SELECT * INTO n FROM node_at(lid, id);
    IF NOT FOUND THEN
        PERFORM bad_input(format('node %s', id), 'there is no such node in this ledger');
    END IF;
    RETURN n;
END $$;

-- A key as the indexes of `nodes` hold it. A collision costs only time, since the key itself is compared too.
CREATE OR REPLACE FUNCTION indexed(key bytea, lid integer) RETURNS bigint
LANGUAGE sql IMMUTABLE
RETURN hashtextextended(encode(substr(key, 1, 8), 'hex'), lid);

-- Two keys in the space of one. Only the last 32 bits of each count.
CREATE OR REPLACE FUNCTION paired(high bigint, low bigint) RETURNS bigint
LANGUAGE sql IMMUTABLE
RETURN (high << 32) | (low & 4294967295);

CREATE OR REPLACE FUNCTION claiming(lid integer, wanted bytea) RETURNS SETOF nodes
LANGUAGE sql STABLE
BEGIN ATOMIC
    SELECT * FROM nodes n WHERE indexed(n.claim_key, n.ledger_id) = indexed(wanted, lid) AND n.claim_key = wanted AND n.ledger_id = lid
    OFFSET 0;
END;

CREATE OR REPLACE FUNCTION worded(lid integer, wanted bytea) RETURNS SETOF nodes
LANGUAGE sql STABLE
BEGIN ATOMIC
    SELECT * FROM nodes n WHERE indexed(n.text_key, n.ledger_id) = indexed(wanted, lid) AND n.ledger_id = lid OFFSET 0;
END;

CREATE OR REPLACE FUNCTION of_origin(lid integer, wanted bytea) RETURNS SETOF nodes
LANGUAGE sql STABLE
BEGIN ATOMIC
    SELECT * FROM nodes n
    WHERE paired(indexed(n.origin_key, n.ledger_id), coalesce(indexed(n.identity_key, 0), 0))
              BETWEEN paired(indexed(wanted, lid), 0) AND paired(indexed(wanted, lid), -1)
      AND n.origin_key = wanted AND n.ledger_id = lid
    OFFSET 0;
END;

-- Release 0.1.0 stored longer keys, of which today's are the beginnings.
CREATE OR REPLACE FUNCTION same_key(stored bytea, wanted bytea) RETURNS boolean
LANGUAGE sql IMMUTABLE
RETURN substr(stored, 1, length(wanted)) = wanted;

CREATE OR REPLACE FUNCTION stored_input(lid integer, origin bytea, identity bytea) RETURNS SETOF bigint
LANGUAGE sql STABLE
BEGIN ATOMIC
    SELECT n.node_id FROM nodes n
    WHERE paired(indexed(n.origin_key, n.ledger_id), coalesce(indexed(n.identity_key, 0), 0))
              = paired(indexed(stored_input.origin, lid), indexed(identity, 0))
      AND n.origin_key = stored_input.origin AND same_key(n.identity_key, identity) AND n.ledger_id = lid
    OFFSET 0;
END;

CREATE OR REPLACE FUNCTION belief_nodes(lid integer, id bigint) RETURNS SETOF nodes
LANGUAGE sql STABLE
BEGIN ATOMIC
    SELECT * FROM nodes n WHERE n.node_id = id AND n.ledger_id = lid AND n.belief_id = n.node_id
    UNION ALL
    SELECT * FROM nodes n WHERE n.belief_id = id AND n.ledger_id = lid AND n.belief_id <> n.node_id
    OFFSET 0;
END;

CREATE OR REPLACE FUNCTION children_of(lid integer, id bigint) RETURNS SETOF bigint
LANGUAGE sql STABLE
BEGIN ATOMIC
    SELECT n.node_id FROM nodes n WHERE paired(n.ledger_id, n.parent_ids[1]) = paired(lid, id) AND n.parent_ids[1] = id AND n.ledger_id = lid
    UNION ALL
    SELECT n.node_id FROM nodes n WHERE paired(n.ledger_id, n.parent_ids[2]) = paired(lid, id) AND n.parent_ids[2] = id AND n.ledger_id = lid
    UNION ALL
    SELECT e.node_id FROM edges e WHERE e.parent_id = id AND e.ledger_id = lid
    OFFSET 0;
END;

-- The columns of `states`. A node that is not plain has no status here: this is what its first state is computed from.
CREATE OR REPLACE VIEW first_states AS
SELECT n.ledger_id, n.node_id, n.change_id, n.position, n.written_at AS changed_at, NULL::bigint AS cause_id, NULL::text AS was,
       CASE WHEN n.plain THEN 'supported' END AS status, NULL::timestamptz AS due_at, false AS retracted, false AS replaced,
       false AS intruded, NULL::timestamptz AS outdated_at, NULL::timestamptz AS contradicted_from, false AS disputed,
       false AS awaits_verdict, CASE WHEN n.plain THEN 'supported' END AS standing,
       CASE WHEN n.plain THEN 'supported' END AS former_standing, NULL::timestamptz AS held_until,
       NULL::timestamptz AS undermined_from, false AS doubted, CASE WHEN n.source IS NULL AND n.plain THEN n.written_at END AS inferred_from,
       'exact' AS assurance, n.confidence, '{}'::bigint[] AS condition_ids, NULL::boolean AS indirect, NULL::bigint[] AS root_ids,
       NULL::timestamptz AS observed_at, NULL::timestamptz AS valid_from, NULL::timestamptz AS valid_until,
       NULL::timestamptz AS events_from, NULL::timestamptz AS events_until, NULL::timestamptz AS starts_at,
       NULL::timestamptz AS lapsed_at, NULL::timestamptz AS lemma_contradicted_from, NULL::bigint AS repeats_id, NULL::jsonb AS remains
FROM nodes n;

CREATE OR REPLACE FUNCTION stored_state(lid integer, id bigint) RETURNS SETOF states
LANGUAGE sql STABLE
BEGIN ATOMIC
    SELECT * FROM states s WHERE s.node_id = id AND s.ledger_id = lid OFFSET 0;
END;

CREATE OR REPLACE FUNCTION state_at(lid integer, id bigint) RETURNS SETOF states
LANGUAGE sql STABLE
BEGIN ATOMIC
    SELECT * FROM states s WHERE s.node_id = id AND s.ledger_id = lid
    UNION ALL
    SELECT * FROM first_states s WHERE s.node_id = id AND s.ledger_id = lid
    LIMIT 1;
END;

-- A node's last state by a moment, and by a write.
CREATE OR REPLACE FUNCTION past_state(lid integer, id bigint, moment timestamptz, write bigint DEFAULT 9223372036854775807)
RETURNS SETOF states
LANGUAGE sql STABLE
BEGIN ATOMIC
    (SELECT * FROM history h WHERE h.node_id = id AND h.ledger_id = lid AND h.changed_at <= moment AND h.position <= write
     ORDER BY h.change_id DESC LIMIT 1)
    UNION ALL
    SELECT * FROM first_states h
    WHERE h.node_id = id AND h.ledger_id = lid AND h.changed_at <= moment AND h.position <= write AND h.status IS NOT NULL
    LIMIT 1;
END;

CREATE OR REPLACE FUNCTION state_as_of(lid integer, id bigint, as_of timestamptz) RETURNS SETOF states
LANGUAGE sql STABLE
BEGIN ATOMIC
    SELECT * FROM state_at(lid, id) WHERE as_of IS NULL
    UNION ALL
    SELECT * FROM past_state(lid, id, as_of) WHERE as_of IS NOT NULL
    OFFSET 0;
END;

CREATE OR REPLACE VIEW all_history AS
SELECT * FROM history UNION ALL SELECT * FROM first_states s WHERE s.status IS NOT NULL;

-- The last node that was born by a change. Each birth is a change, so their ids rise together, and it can bisect.
CREATE OR REPLACE FUNCTION last_born_by(head ledgers, change bigint) RETURNS bigint
LANGUAGE plpgsql STABLE AS $$
DECLARE
    high bigint := least(head.last_node_id, change);
    low bigint := greatest(head.last_node_id - greatest(head.last_change_id - change, 0), 0);
    middle bigint;
BEGIN
    WHILE low < high LOOP
        middle := (low + high + 1) / 2;
        IF (SELECT n.change_id > change FROM node_at(head.ledger_id, middle) n) THEN
            high := middle - 1;
        ELSE
            low := middle;
        END IF;
    END LOOP;
    RETURN low;
END $$;

CREATE OR REPLACE FUNCTION changes_between(head ledgers, after_id bigint, through_id bigint) RETURNS SETOF states
LANGUAGE sql STABLE
BEGIN ATOMIC
    SELECT * FROM history h WHERE h.change_id > after_id AND h.change_id <= through_id AND h.ledger_id = head.ledger_id
    UNION ALL
    SELECT * FROM first_states s
    WHERE s.node_id > (SELECT last_born_by(head, after_id)) AND s.node_id <= (SELECT last_born_by(head, through_id))
      AND s.ledger_id = head.ledger_id AND s.status IS NOT NULL;
END;

-- The columns of `verdicts`. A verdict that came with its step has the id 0.
CREATE OR REPLACE VIEW all_verdicts AS
SELECT * FROM verdicts
UNION ALL
SELECT n.ledger_id, 0::bigint, n.position, n.node_id, n.verifier, n.verifier_version, 'exact', true, NULL::numeric, NULL::text,
       NULL::text, NULL::jsonb, n.verifier_login, NULL::uuid, n.erased_seal,
       CASE WHEN n.found_transform IS NOT NULL THEN jsonb_build_object('transform', n.found_transform) END
FROM nodes n WHERE n.verifier IS NOT NULL;

CREATE OR REPLACE FUNCTION verdicts_of(lid integer, id bigint) RETURNS SETOF verdicts
LANGUAGE sql STABLE
BEGIN ATOMIC
    SELECT * FROM all_verdicts v WHERE v.node_id = id AND v.ledger_id = lid OFFSET 0;
END;

-- Keys begin with an id, so that no plan can mistake a whole ledger for a short cut. Only this test of a row finds all
-- of one ledger, whatever their ids.
CREATE OR REPLACE FUNCTION is_in(row_ledger_id integer, lid integer) RETURNS boolean
LANGUAGE sql IMMUTABLE
RETURN -row_ledger_id = -lid AND row_ledger_id = lid;
