-- The blind audit: drawing samples, showing them, and what labels do.
--
-- A draw lines its population up by stratum, shuffles the strata and the members of each, and takes members at even
-- intervals from a random start. So each stratum gets its share to within one, and every member has the same chance,
-- size / population, whatever its stratum. Inventing strata changes nobody's chance, and rates need no weights.
--
-- A draw reads only the record as it stood at the sample's position, so it can be made again at any time.

-- The head's hash covers random salts, so even a seed that is known beforehand tells a writer nothing.
CREATE OR REPLACE FUNCTION ticket(s samples, what text) RETURNS bytea
LANGUAGE sql STABLE
RETURN sha256(s.head_hash || int8send(s.seed) || convert_to(what, 'UTF8'));

-- `place` counts from 0. Exactly least(size, population) places are taken.
CREATE OR REPLACE FUNCTION is_taken(place bigint, size integer, population bigint, start bigint) RETURNS boolean
LANGUAGE sql IMMUTABLE
RETURN (place * size + start) % population < size;

CREATE OR REPLACE FUNCTION start_of(s samples) RETURNS bigint
LANGUAGE sql STABLE
RETURN ('x' || hex(substr(ticket(s, 'start'), 1, 7)))::bit(56)::bigint;

-- Nodes that were erased before the draw, and steps that failed their check without ever having been believed.
-- All else that has fallen can be drawn, or retracting a mistake would hide it.
CREATE OR REPLACE FUNCTION left_out(s samples, head ledgers) RETURNS SETOF bigint
LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN QUERY
    SELECT unnest(stored_ids(a.state -> 'node')) FROM acts a
    WHERE a.act_id BETWEEN 1 AND head.last_act_id AND a.ledger_id = s.ledger_id AND a.kind = 'erasure' AND a.position <= s.position
    UNION
    SELECT v.node_id FROM verdicts v
    WHERE v.verdict_id BETWEEN 1 AND head.last_verdict_id AND v.ledger_id = s.ledger_id AND NOT v.passed AND v.position <= s.position
      AND (SELECT NOT bool_or(stands(h.status)) AND (array_agg(h.status ORDER BY h.change_id DESC))[1] = 'verification_failed'
           FROM all_history h WHERE h.node_id = v.node_id AND h.ledger_id = s.ledger_id AND h.position <= s.position);
END $$;

CREATE OR REPLACE FUNCTION may_be_drawn(s samples, n nodes) RETURNS boolean
LANGUAGE sql STABLE
RETURN n.position > s.after_position AND n.position <= s.position
       AND CASE s.kind WHEN 'imported' THEN starts_with(n.origin, 'import:') AND n.label = 'speculative' ELSE n.source IS NULL END;

-- A belief is one member, however many derivations it has. Its stratum is that of the first: the producer, its model, the tier,
-- the kind of source, the depth, the confidence, and which quarter of the ledger's writes it is from.
CREATE OR REPLACE FUNCTION stratified_beliefs(s samples, head ledgers, barred jsonb) RETURNS TABLE (id bigint, population bigint)
LANGUAGE plpgsql STABLE AS $$
DECLARE
    lid constant integer := s.ledger_id;
    start constant bigint := start_of(s);
    kinds constant jsonb := (SELECT jsonb_object_agg(o.name, o.kind) FROM sources o WHERE is_in(o.ledger_id, lid));
BEGIN
    RETURN QUERY
    SELECT line.belief_id, line.members
    FROM (SELECT b.belief_id, count(*) OVER () AS members,
                 row_number() OVER (ORDER BY ticket(s, concat_ws(' ', 'stratum', d.producer, CASE WHEN s.by_model THEN d.model_version END,
                                                                 d.consequence_tier, kinds ->> root.source, b.traits)),
                                             ticket(s, 'belief ' || b.belief_id::text)) - 1 AS place
          FROM (SELECT DISTINCT ON (n.belief_id) n.belief_id, n.derivation_id, n.root_ids[1] AS root_id,
                       ARRAY[least(n.depth, 3), floor(n.confidence * 4), (n.position - 1) * 4 / s.position]::integer[] AS traits
                FROM all_nodes(head) n
                WHERE may_be_drawn(s, n) AND NOT barred ? n.node_id::text
                ORDER BY n.belief_id, n.node_id) b
          CROSS JOIN LATERAL (SELECT x.producer, x.model_version, x.consequence_tier FROM derivations x
                              WHERE x.derivation_id = b.derivation_id AND x.ledger_id = lid OFFSET 0) d
          LEFT JOIN LATERAL (SELECT x.source FROM nodes x WHERE x.node_id = b.root_id AND x.ledger_id = lid OFFSET 0) root ON true) line
    WHERE is_taken(line.place, s.size, line.members, start);
END $$;

-- Beliefs that were acted on, then those that only their record calls weighty, each by tier. The seed breaks ties.
-- A deep audit goes to a belief that has had fewest.
CREATE OR REPLACE FUNCTION consequential_beliefs(s samples, head ledgers, barred jsonb) RETURNS TABLE (id bigint, population bigint)
LANGUAGE plpgsql STABLE AS $$
DECLARE
    lid constant integer := s.ledger_id;
BEGIN
    RETURN QUERY
    SELECT w.belief_id, count(*) OVER ()
    FROM (SELECT u.belief_id, u.tier, true AS used FROM uses u
          WHERE u.use_id BETWEEN 1 AND head.last_use_id AND u.ledger_id = lid AND u.position <= s.position
          UNION ALL
          SELECT n.belief_id, d.consequence_tier, false FROM derivations d, node_at(lid, d.conclusion_id) n
          WHERE d.ledger_id = lid AND d.consequence_tier > 1 AND d.position <= s.position) w
    GROUP BY w.belief_id
    HAVING EXISTS (SELECT FROM belief_nodes(lid, w.belief_id) n WHERE may_be_drawn(s, n) AND NOT barred ? n.node_id::text)
    ORDER BY CASE s.kind WHEN 'deep' THEN (
                 SELECT count(*) FROM belief_nodes(lid, w.belief_id) n
                 JOIN sample_items i ON (i.node_id, i.ledger_id) = (n.node_id, lid)
                 JOIN samples earlier ON (earlier.sample_id, earlier.ledger_id) = (i.sample_id, lid)
                 WHERE earlier.kind = 'deep' AND earlier.sample_id < s.sample_id) END,
             bool_or(w.used) DESC, max(w.tier) DESC, ticket(s, 'belief ' || w.belief_id::text)
    LIMIT s.size;
END $$;

-- The items, in an order that says nothing about them. The seed picks which of a belief's steps is shown, except that
-- a belief drawn for its consequences is shown by a step that was acted on.
CREATE OR REPLACE FUNCTION items_drawn(s samples, head ledgers) RETURNS TABLE (node_id bigint, route_id uuid, population bigint)
LANGUAGE plpgsql STABLE AS $$
DECLARE
    lid constant integer := s.ledger_id;
    weighty constant boolean := s.kind IN ('consequential', 'deep');
    barred jsonb;
BEGIN
    IF s.kind = 'routing' THEN
        RETURN QUERY
        SELECT NULL::bigint, line.route_id, line.members
        FROM (SELECT r.route_id, count(*) OVER () AS members,
                     row_number() OVER (ORDER BY ticket(s, 'stratum ' || r.task_class), ticket(s, 'route ' || r.route_id::text)) - 1 AS place
              FROM routes r
              WHERE r.logged_at <= s.drawn_at AND r.ledger_id = lid AND (r.text IS NOT NULL OR r.erased_at > s.drawn_at)) line
        WHERE is_taken(line.place, s.size, line.members, start_of(s))
        ORDER BY ticket(s, 'order ' || line.route_id::text);
        RETURN;
    END IF;
    barred := (SELECT coalesce(jsonb_object_agg(id, true), '{}') FROM left_out(s, head) id);
    RETURN QUERY
    SELECT (SELECT n.node_id FROM belief_nodes(lid, b.id) n
            WHERE may_be_drawn(s, n) AND NOT barred ? n.node_id::text
            ORDER BY weighty AND EXISTS (SELECT FROM uses u WHERE u.belief_id = b.id AND u.ledger_id = lid
                                                              AND u.node_id = n.node_id AND u.position <= s.position) DESC,
                     ticket(s, 'node ' || n.node_id::text)
            LIMIT 1),
           NULL::uuid, b.population
    FROM (SELECT * FROM consequential_beliefs(s, head, barred) WHERE weighty
          UNION ALL
          SELECT * FROM stratified_beliefs(s, head, barred) WHERE NOT weighty) b
    ORDER BY ticket(s, 'order ' || b.id::text);
END $$;

CREATE OR REPLACE FUNCTION usual_size(kind text) RETURNS integer
LANGUAGE sql IMMUTABLE
RETURN CASE kind WHEN 'consequential' THEN 20 WHEN 'daily' THEN 3 WHEN 'deep' THEN 1 ELSE 100 END;

-- Draws take turns at the counter 'sampled', and take the head only to be sealed. A scheduled one that finds nothing is not
-- stored, and gives NULL. A draw by hand takes nothing from the next scheduled one.
CREATE OR REPLACE FUNCTION draw(ledger_name text, kind text, size integer, seed bigint, scheduled boolean) RETURNS samples
LANGUAGE plpgsql AS $$
DECLARE
    lid constant integer := granted_ledger(ledger_name);
    head ledgers;
    s samples;
    node_ids bigint[];
    route_ids uuid[];
    last_item bigint;
BEGIN
    s.sample_id := take_counter(lid, 'sampled') + 1;
    SELECT * INTO head FROM ledgers l WHERE l.ledger_id = lid;
    s.ledger_id := lid;
    s.kind := kind;
    s.scheduled := scheduled;
    s.by_model := true;
    s.size := coalesce(size, usual_size(kind));
    s.seed := coalesce(seed, ('x' || left(replace(gen_random_uuid()::text, '-', ''), 12))::bit(48)::bigint);
    s.head_hash := coalesce(head.hash, '');
    s.position := head.position;
    s.after_position := (SELECT coalesce(max(o.position), 0) FROM samples o
                         WHERE s.kind = 'daily' AND o.sample_id < s.sample_id AND o.ledger_id = lid AND o.kind = 'daily'
                           AND (o.scheduled OR NOT s.scheduled));
    s.drawn_at := clock_timestamp();
    s.login := actor();
    SELECT array_agg(i.node_id ORDER BY i.ordinality), array_agg(i.route_id ORDER BY i.ordinality), count(*), coalesce(max(i.population), 0)
    INTO node_ids, route_ids, s.size, s.population
    FROM items_drawn(s, head) WITH ORDINALITY i;
    IF scheduled AND s.size = 0 THEN
        RETURN NULL;
    END IF;

    last_item := take_counter(lid, 'items');
    INSERT INTO samples SELECT s.*;
    INSERT INTO sample_items (ledger_id, item_id, sample_id, node_id, route_id)
    SELECT lid, last_item + i.place, s.sample_id, i.node_id, i.route_id
    FROM unnest(node_ids, route_ids) WITH ORDINALITY i (node_id, route_id, place);
    UPDATE progress p SET last_id = CASE WHEN p.name = 'sampled' THEN s.sample_id ELSE last_item + s.size END
    WHERE p.name IN ('sampled', 'items') AND p.ledger_id = lid;
    PERFORM end_write(seal_audit(begin_write(ledger_name), 'sample', s.sample_id, s.sample_id), 'draw');
    RETURN s;
END $$;

-- A form that is sent twice draws once: the caller's own sample that fits it, if it came after `last_seen`, is given again.
CREATE OR REPLACE FUNCTION ledger_client.draw_sample(ledger_name text, kind text, size integer, seed bigint, last_seen bigint) RETURNS bigint
LANGUAGE plpgsql SECURITY DEFINER SET search_path = ledger_private, pg_temp AS $$
DECLARE
    lid constant integer := ledger_to_log_in(ledger_name);
    who constant text := actor();
BEGIN
    PERFORM checked_object(jsonb_build_object('kind', kind, 'size', size), NULL,
        '{"kind": ["random", "consequential", "daily", "deep", "routing", "imported"], "size": "count"}', '{kind}');
    PERFORM take_counter(lid, 'sampled');
    RETURN coalesce((SELECT max(s.sample_id) FROM samples s
                     WHERE s.sample_id > last_seen AND s.ledger_id = lid AND (s.kind, s.login, s.scheduled) = (draw_sample.kind, who, false)
                       AND s.size = least(coalesce(draw_sample.size, usual_size(s.kind)), s.population) AND s.seed = coalesce(draw_sample.seed, s.seed)),
                    (draw(ledger_name, kind, size, seed, false)).sample_id);
END $$;

-- The worker is a producer too. So it can only ask for what the calendar says is due, by UTC days and ISO weeks:
-- it chooses nothing, and is shown neither an item nor the head's hash.
CREATE OR REPLACE FUNCTION ledger_client.draw_due_samples(ledger_name text)
RETURNS TABLE (sample_id bigint, kind text, seed bigint, size integer, population bigint, "position" bigint,
               drawn_at timestamptz, login text)
LANGUAGE plpgsql SECURITY DEFINER SET search_path = ledger_private, pg_temp AS $$
DECLARE
    lid constant integer := granted_ledger(ledger_name);
    due text;
    s samples;
BEGIN
    IF narrowed_to() IS NOT NULL THEN
        PERFORM forbid(format('%s cannot draw the scheduled samples', actor()), 'That takes a login with the role ledger_verifier.');
    ELSIF lid IS NULL THEN
        RETURN;
    END IF;
    PERFORM take_counter(lid, 'sampled');
    FOREACH due IN ARRAY '{daily,random,consequential,deep,routing}'::text[] LOOP
        CONTINUE WHEN EXISTS (
            SELECT FROM samples o
            WHERE o.sample_id <= counter_at(lid, 'sampled') AND o.ledger_id = lid AND o.scheduled AND o.kind = due
              AND o.drawn_at >= date_trunc(CASE due WHEN 'daily' THEN 'day' ELSE 'week' END, clock_timestamp(), 'UTC'));
        s := draw(ledger_name, due, NULL, NULL, true);
        RETURN QUERY SELECT s.sample_id, s.kind, s.seed, s.size, s.population, s.position, s.drawn_at, s.login
                     WHERE s.sample_id IS NOT NULL;
    END LOOP;
END $$;

-- The scheduled daily samples of the last week. A worker may show these, and no others, to its judge.
CREATE OR REPLACE FUNCTION ledger_client.daily_challenges(ledger_name text) RETURNS SETOF bigint
LANGUAGE plpgsql STABLE SECURITY DEFINER SET search_path = ledger_private, pg_temp AS $$
DECLARE
    lid constant integer := granted_ledger(ledger_name);
    since constant timestamptz := statement_timestamp() - interval '7 days';
BEGIN
    RETURN QUERY
    SELECT s.sample_id FROM samples s
    WHERE is_in(s.ledger_id, lid) AND s.scheduled AND s.kind = 'daily' AND s.drawn_at > since AND narrowed_to() IS NULL ORDER BY 1;
END $$;

CREATE OR REPLACE FUNCTION existing_sample(lid integer, id bigint) RETURNS samples
LANGUAGE plpgsql AS $$
DECLARE
    s samples;
BEGIN
    SELECT * INTO s FROM samples x WHERE x.sample_id = id AND x.ledger_id = lid;
    IF NOT FOUND THEN
        PERFORM bad_input(format('sample %s', id), 'there is no such sample in this ledger');
    END IF;
    RETURN s;
END $$;

CREATE OR REPLACE FUNCTION ledger_client.sample_reproduces(ledger_name text, id bigint) RETURNS boolean
LANGUAGE plpgsql STABLE SECURITY DEFINER SET search_path = ledger_private, pg_temp AS $$
DECLARE
    head constant ledgers := head_of(ledger_name);
    s constant samples := existing_sample(head.ledger_id, id);
BEGIN
    RETURN ARRAY(SELECT (i.node_id, i.route_id, i.population) FROM items_drawn(s, head) WITH ORDINALITY i ORDER BY i.ordinality)
         = ARRAY(SELECT (i.node_id, i.route_id, s.population) FROM sample_items i
                 WHERE i.sample_id = id AND i.ledger_id = s.ledger_id ORDER BY i.item_id);
END $$;

-- An item's inputs and steps, parents first, ending with its own row. Outside a deep audit there are at most 500 inputs,
-- its own parents and rules before others, and a step on the way gives nothing but its assumptions.
-- An imported belief gives its claim alone: where it is filed says how sure its old owner was.
CREATE OR REPLACE FUNCTION ledger_client.review_packets(ledger_name text, id bigint, unlabelled_by text, most bigint)
RETURNS TABLE (item_id bigint, omitted bigint, node_id bigint, parent_ids bigint[], claim text, formula text, assumptions text[],
               role text, excerpt text, source text, source_kind text, source_ref text, stamped_at timestamptz,
               valid_from timestamptz, valid_until timestamptz)
LANGUAGE plpgsql STABLE SECURITY DEFINER SET search_path = ledger_private, pg_temp AS $$
DECLARE
    lid constant integer := granted_ledger(ledger_name);
    s constant samples := existing_sample(lid, id);
    who constant text := actor();
    room constant integer := 500;
    deep constant boolean := s.kind = 'deep';
    item record;
BEGIN
    IF NOT (holds_role('auditor') OR id IN (SELECT ledger_client.daily_challenges(ledger_name))) THEN
        PERFORM forbid(format('%s may see only the daily challenge', actor()), 'The rest takes the role ledger_auditor.');
    END IF;
    FOR item IN
        SELECT i.item_id, i.node_id, n.parent_ids, coalesce(n.claim, r.text) AS claim, n.formula
        FROM sample_items i
        LEFT JOIN LATERAL node_at(lid, i.node_id) n ON true
        LEFT JOIN routes r ON (r.route_id, r.ledger_id) = (i.route_id, lid)
        WHERE i.sample_id = id AND i.ledger_id = lid
          AND (unlabelled_by IS NULL OR coalesce(n.claim, r.text) IS NOT NULL AND NOT EXISTS (
                   SELECT FROM labels l WHERE l.item_id = i.item_id AND l.ledger_id = lid
                     AND (l.grader = unlabelled_by OR (unlabelled_by, l.grader, l.login) = ('me', 'human', who))))
        ORDER BY i.item_id LIMIT most
    LOOP
        IF item.claim IS NULL OR s.kind IN ('routing', 'imported') THEN
            SELECT item.item_id, 0, item.claim, item.formula, '{}' INTO item_id, omitted, claim, formula, assumptions;
            RETURN NEXT;
            CONTINUE;
        END IF;
        RETURN QUERY
        SELECT item.item_id, CASE WHEN deep THEN 0 ELSE greatest(x.inputs - room, 0) END, n.node_id, n.parent_ids,
               CASE WHEN deep OR n.source IS NOT NULL OR n.node_id = item.node_id THEN n.claim END,
               CASE WHEN deep OR n.source IS NOT NULL OR n.node_id = item.node_id THEN n.formula END,
               coalesce(n.assumptions, '{}'), n.role, n.excerpt, n.source,
               (SELECT o.kind FROM sources o WHERE o.name = n.source AND o.ledger_id = lid),
               n.source_ref, n.stamped_at, n.valid_from, n.valid_until
        FROM (SELECT a.node_id, count(a.source) OVER () AS inputs,
                     row_number() OVER (ORDER BY a.source IS NULL, a.node_id <> ALL (item.parent_ids), a.role = 'evidence',
                                                 a.node_id DESC) AS place
              FROM with_ancestors(lid, ARRAY[item.node_id]) ancestor_id, node_at(lid, ancestor_id) a) x,
             node_at(lid, x.node_id) n
        WHERE deep OR n.node_id = item.node_id OR n.assumptions <> '{}' OR n.source IS NOT NULL AND x.place <= room
        ORDER BY n.node_id;
    END LOOP;
END $$;
