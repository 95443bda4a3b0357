-- Labels on sampled items, and the little that they can do: fail a prose step, or queue a step for review.
-- No label passes a step, so an auditor can make the ledger believe less, and never more.

-- As opposed to a step that an exact checker has decided, or has yet to see.
CREATE OR REPLACE FUNCTION is_judged_as_prose(n nodes) RETURNS boolean
LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN NOT EXISTS (SELECT FROM deciding_verdict(n.ledger_id, n.node_id) v WHERE v.grader = 'exact')
       AND (n.tree IS NULL OR EXISTS (
                SELECT FROM abstentions a WHERE (a.node_id, a.ledger_id, a.verifier) = (n.node_id, n.ledger_id, 'exact tier')));
END $$;

CREATE OR REPLACE FUNCTION read_label(head ledgers, given jsonb) RETURNS labels
LANGUAGE plpgsql AS $$
DECLARE
    path constant text := concat('item ', left(given ->> 'item_id', 20));
    item sample_items;
    l labels;
BEGIN
    PERFORM checked_object(jsonb_build_object('item_id', given -> 'item_id'), 'label', '{"item_id": "id"}', '{item_id}');
    SELECT * INTO item FROM sample_items i WHERE i.item_id = (given ->> 'item_id')::bigint AND i.ledger_id = head.ledger_id;
    IF NOT FOUND THEN
        PERFORM bad_input(path, 'there is no such item in this ledger''s samples');
    END IF;
    given := checked_object(given, path, '{
        "item_id": "id", "provenance": "fraction", "grader": ["human", "model"], "grader_name": "name",
        "failure": ["R-1", "R-2", "R-3", "R-4", "R-5", "R-6", "R-7", "R-8", "R-9", "R-10", "R-11", "R-12", "R-13", "R-14",
                    "R-15", "R-16", "R-17", "R-18"]}'::jsonb
        || CASE WHEN item.route_id IS NULL THEN '{"finding": ["supported", "overstated", "unsupported", "contradicted", "cannot_evaluate"]}'
                ELSE '{"finding": ["warranted", "optional", "inappropriate"]}' END::jsonb, '{finding,grader}');
    l := jsonb_populate_record(l, given);
    IF l.grader = 'model' AND l.grader_name IS NULL THEN
        PERFORM bad_input(path || '.grader_name', 'a model''s label names the model');
    ELSIF item.route_id IS NOT NULL AND given ?| '{provenance,failure}' THEN
        PERFORM bad_input(path, 'a routing decision takes no provenance score and no failure tag');
    END IF;
    IF NOT (holds_role('auditor') OR l.grader = 'model' AND item.sample_id IN (SELECT ledger_client.daily_challenges(head.name))) THEN
        PERFORM forbid(format('%s may record only a model''s labels on the daily challenge', actor()), 'The rest takes the role ledger_auditor.');
    END IF;
    l.ledger_id := head.ledger_id;
    l.labelled_at := head.written_at;
    l.login := actor();
    RETURN l;
END $$;

CREATE OR REPLACE FUNCTION ledger_client.label_items(ledger_name text, given jsonb)
RETURNS TABLE (node_id bigint, status text, was text, claim text)
LANGUAGE plpgsql SECURITY DEFINER SET search_path = ledger_private, pg_temp AS $$
DECLARE
    head ledgers := begin_write(ledger_name);
    lid constant integer := head.ledger_id;
    last_label bigint := take_counter(lid, 'labelled');
    failed bigint[] := '{}';
    item jsonb;
    l labels;
    earlier labels;
    n nodes;
BEGIN
    PERFORM checked_object(jsonb_build_object('labels', given), NULL, '{"labels": "list"}', '{labels}');
    FOR item IN SELECT jsonb_array_elements(given) LOOP
        l := read_label(head, item);
        SELECT * INTO earlier FROM labels o
        WHERE o.item_id = l.item_id AND o.ledger_id = lid AND (o.grader, o.login, o.grader_name) IS NOT DISTINCT FROM (l.grader, l.login, l.grader_name)
        ORDER BY o.label_id DESC LIMIT 1;
        CONTINUE WHEN (earlier.finding, earlier.provenance, earlier.failure) IS NOT DISTINCT FROM (l.finding, l.provenance, l.failure);
        last_label := last_label + 1;
        l.label_id := last_label;
        INSERT INTO labels SELECT l.*;
        head := seal_audit(head, 'label', last_label, last_label);

        -- A new score or tag must not overturn a reviewer who has put the step back.
        CONTINUE WHEN l.grader <> 'human' OR l.finding NOT IN ('unsupported', 'contradicted') OR earlier.finding IN ('unsupported', 'contradicted');
        SELECT x.* INTO n FROM sample_items i, node_at(lid, i.node_id) x WHERE i.item_id = l.item_id AND i.ledger_id = lid;
        CONTINUE WHEN NOT FOUND OR n.source IS NOT NULL OR n.erased_seal IS NOT NULL OR NOT is_judged_as_prose(n);
        head := add_auditors_fail(head, n.node_id, coalesce(l.failure, CASE l.finding WHEN 'contradicted' THEN 'R-10' ELSE 'R-3' END),
                                  format('a blind audit found it %s (item %s)', l.finding, l.item_id));
        failed := failed || n.node_id;
    END LOOP;
    UPDATE progress p SET last_id = last_label WHERE p.name = 'labelled' AND p.ledger_id = lid;
    RETURN QUERY SELECT * FROM end_with_changes(settle(head, failed), 'audit');
END $$;

-- Adverse, and neither dismissed nor corrected by its own grader.
CREATE OR REPLACE FUNCTION is_open(l labels) RETURNS boolean
LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN l.finding IN ('overstated', 'unsupported', 'contradicted')
       AND NOT EXISTS (SELECT FROM dismissals d WHERE d.label_id = l.label_id AND d.ledger_id = l.ledger_id)
       AND NOT EXISTS (SELECT FROM labels o
                       WHERE o.item_id = l.item_id AND o.ledger_id = l.ledger_id AND o.label_id > l.label_id
                         AND (o.grader, o.login, o.grader_name) IS NOT DISTINCT FROM (l.grader, l.login, l.grader_name));
END $$;

CREATE OR REPLACE FUNCTION steps_labelled_adversely(lid integer) RETURNS SETOF bigint
LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN QUERY
    SELECT DISTINCT n.node_id
    FROM labels l JOIN sample_items i ON (i.item_id, i.ledger_id) = (l.item_id, lid), node_at(lid, i.node_id) n, state_at(lid, i.node_id) s
    WHERE l.label_id BETWEEN 1 AND counter_at(lid, 'labelled') AND l.ledger_id = lid AND is_open(ROW(l.*)::labels)
      AND n.source IS NULL AND NOT has_fallen(s.standing);
END $$;

CREATE OR REPLACE FUNCTION steps_failed_by_audit(lid integer) RETURNS SETOF bigint
LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN QUERY
    SELECT DISTINCT i.node_id
    FROM labels l JOIN sample_items i ON (i.item_id, i.ledger_id) = (l.item_id, lid), state_at(lid, i.node_id) s, deciding_verdict(lid, i.node_id) d
    WHERE is_in(l.ledger_id, lid) AND l.finding IN ('unsupported', 'contradicted') AND s.standing = 'verification_failed'
      AND (SELECT v.verifier FROM verdicts v WHERE v.verdict_id = d.verdict_id AND v.ledger_id = lid) = 'audit';
END $$;

-- A person's verdict on the step does this too.
CREATE OR REPLACE FUNCTION dismiss_labels(head ledgers, id bigint) RETURNS ledgers
LANGUAGE plpgsql AS $$
DECLARE
    lid constant integer := head.ledger_id;
    who constant text := actor();
    open_id bigint;
BEGIN
    FOREACH open_id IN ARRAY ARRAY(SELECT l.label_id FROM sample_items i JOIN labels l ON (l.item_id, l.ledger_id) = (i.item_id, i.ledger_id)
                                   WHERE i.node_id = id AND i.ledger_id = lid AND is_open(ROW(l.*)::labels) ORDER BY 1) LOOP
        INSERT INTO dismissals (ledger_id, label_id, dismissed_at, login) VALUES (lid, open_id, head.written_at, who);
        head := seal_audit(head, 'dismissal', open_id, open_id);
    END LOOP;
    RETURN head;
END $$;

-- A writer's token borrows ledger_verifier to have its steps checked, and must not clear their labels with it.
-- False if no label was open.
CREATE OR REPLACE FUNCTION ledger_client.dismiss_labels(ledger_name text, id bigint) RETURNS boolean
LANGUAGE plpgsql SECURITY DEFINER SET search_path = ledger_private, pg_temp AS $$
DECLARE
    head constant ledgers := begin_write(ledger_name);
BEGIN
    IF NOT (holds_role('auditor') OR holds_role('verifier')) THEN
        PERFORM forbid(format('%s cannot dismiss a label', actor()), 'That takes the role auditor or verifier.');
    END IF;
    PERFORM existing_node(head.ledger_id, id);
    RETURN (end_write(ledger_private.dismiss_labels(head, id), 'dismiss')).last_act_id > head.last_act_id;
END $$;

CREATE OR REPLACE VIEW audit.samples WITH (security_barrier) AS
SELECT l.name AS ledger, s.sample_id, s.kind, s.seed, s.size, s.population, s.position, s.drawn_at, s.login,
       done.human AS human_labelled, done.model AS model_labelled, s.scheduled
FROM visible_ledgers l
JOIN samples s ON s.ledger_id = l.ledger_id
CROSS JOIN LATERAL (
    SELECT count(DISTINCT b.item_id) FILTER (WHERE b.grader = 'human') AS human,
           count(DISTINCT b.item_id) FILTER (WHERE b.grader = 'model') AS model
    FROM sample_items i JOIN labels b ON (b.item_id, b.ledger_id) = (i.item_id, i.ledger_id)
    WHERE (i.sample_id, i.ledger_id) = (s.sample_id, s.ledger_id)) done;

CREATE OR REPLACE VIEW audit.labels WITH (security_barrier) AS
SELECT l.name AS ledger, b.label_id, i.sample_id, s.kind, b.item_id, i.node_id, i.route_id, r.task_class, b.finding,
       b.provenance::double precision AS provenance, b.failure, b.grader AS grader_tier, b.grader_name, b.login, b.labelled_at,
       NOT EXISTS (SELECT FROM labels o WHERE (o.item_id, o.ledger_id, o.grader) = (b.item_id, b.ledger_id, b.grader)
                                          AND o.label_id > b.label_id) AS latest,
       d.dismissed_at, d.login AS dismissed_by, w.corrected, w.counted
FROM visible_ledgers l
JOIN labels b ON b.ledger_id = l.ledger_id
JOIN sample_items i ON (i.item_id, i.ledger_id) = (b.item_id, b.ledger_id)
JOIN samples s ON (s.sample_id, s.ledger_id) = (i.sample_id, i.ledger_id)
CROSS JOIN LATERAL (
    SELECT NOT bool_or(c.label_id = b.label_id) AS corrected,
           (array_agg(c.label_id ORDER BY array_position('{contradicted,unsupported,overstated,cannot_evaluate}', c.finding), c.label_id DESC))[1]
               = b.label_id AS counted
    FROM (SELECT DISTINCT ON (o.login, o.grader_name) o.label_id, o.finding FROM labels o
          WHERE (o.item_id, o.ledger_id, o.grader) = (b.item_id, b.ledger_id, b.grader) ORDER BY o.login, o.grader_name, o.label_id DESC) c) w
LEFT JOIN routes r ON (r.route_id, r.ledger_id) = (i.route_id, i.ledger_id)
LEFT JOIN dismissals d ON (d.label_id, d.ledger_id) = (b.label_id, b.ledger_id);

COMMENT ON VIEW audit.samples IS 'Every sample that was drawn for a blind audit, labelled or not.';
COMMENT ON COLUMN audit.samples.ledger IS 'The ledger''s name.';
COMMENT ON COLUMN audit.samples.sample_id IS 'Its id, in order of drawing.';
COMMENT ON COLUMN audit.samples.kind IS 'random, consequential, daily, deep, routing or imported. Rates of different kinds must not be pooled.';
COMMENT ON COLUMN audit.samples.seed IS 'With the ledger as it stood at position, it decides the items.';
COMMENT ON COLUMN audit.samples.size IS 'How many items were drawn.';
COMMENT ON COLUMN audit.samples.population IS 'How many could have been.';
COMMENT ON COLUMN audit.samples.position IS 'The last write before the draw.';
COMMENT ON COLUMN audit.samples.drawn_at IS 'When it was drawn.';
COMMENT ON COLUMN audit.samples.login IS 'Who drew it.';
COMMENT ON COLUMN audit.samples.human_labelled IS 'How many of its items a person has labelled.';
COMMENT ON COLUMN audit.samples.model_labelled IS 'How many of its items a model has labelled.';
COMMENT ON COLUMN audit.samples.scheduled IS 'Whether the worker drew it because it was due, rather than an auditor.';

COMMENT ON VIEW audit.labels IS 'Every label on a sampled item. A correction is a new row, so use `counted` for rates.';
COMMENT ON COLUMN audit.labels.ledger IS 'The ledger''s name.';
COMMENT ON COLUMN audit.labels.label_id IS 'Its id, in order of labelling.';
COMMENT ON COLUMN audit.labels.sample_id IS 'The item''s sample.';
COMMENT ON COLUMN audit.labels.kind IS 'That sample''s kind.';
COMMENT ON COLUMN audit.labels.item_id IS 'The item, as its packet names it.';
COMMENT ON COLUMN audit.labels.node_id IS 'The step, or the imported input. NULL in a routing sample.';
COMMENT ON COLUMN audit.labels.route_id IS 'The routing decision, in a routing sample.';
COMMENT ON COLUMN audit.labels.task_class IS 'Where that decision sent the task.';
COMMENT ON COLUMN audit.labels.finding IS 'supported, overstated, unsupported, contradicted or cannot_evaluate. For routing, whether the solver was warranted, optional or inappropriate.';
COMMENT ON COLUMN audit.labels.provenance IS 'How well the evidence can be traced, from 0 to 1. NULL if not scored.';
COMMENT ON COLUMN audit.labels.failure IS 'The failure tag, from R-1 to R-18, if one was given.';
COMMENT ON COLUMN audit.labels.grader_tier IS 'human or model, as the login declared it.';
COMMENT ON COLUMN audit.labels.grader_name IS 'The model or the person, as the login named them.';
COMMENT ON COLUMN audit.labels.login IS 'Who recorded it.';
COMMENT ON COLUMN audit.labels.labelled_at IS 'When it was recorded.';
COMMENT ON COLUMN audit.labels.latest IS 'Whether it is the item''s latest from this type of grader.';
COMMENT ON COLUMN audit.labels.dismissed_at IS 'When someone looked into this adverse label, so that it queued its step no longer. It still counts in rates.';
COMMENT ON COLUMN audit.labels.dismissed_by IS 'Who did.';
COMMENT ON COLUMN audit.labels.corrected IS 'Whether the same grader has labelled the item again.';
COMMENT ON COLUMN audit.labels.counted IS 'Whether it is the one that counts in rates: of the uncorrected labels from this type of grader, the least favourable.';
