-- Samples, labels and dismissals enter the chain as acts, so that an audit's own result cannot be altered unnoticed.

-- Those of a kind in a span of ids, each with its hash. A sample's covers its items.
CREATE OR REPLACE FUNCTION audit_rows(lid integer, kind text, first_id bigint, last_id bigint) RETURNS TABLE (subject text, state jsonb)
LANGUAGE plpgsql STABLE AS $$
BEGIN
    CASE kind
    WHEN 'sample' THEN
        RETURN QUERY
        SELECT s.sample_id::text, to_jsonb(hex(hash_of(json_build_array(
            s.kind, s.seed, hex(s.head_hash), s.position, s.after_position, s.size, s.population, instant(s.drawn_at), s.login, s.scheduled,
            s.by_model, ARRAY(SELECT concat(i.item_id, ' ', i.node_id, i.route_id) FROM sample_items i
                              WHERE i.sample_id = s.sample_id AND i.ledger_id = lid ORDER BY i.item_id)))))
        FROM samples s WHERE s.sample_id BETWEEN first_id AND last_id AND s.ledger_id = lid ORDER BY s.sample_id;
    WHEN 'label' THEN
        RETURN QUERY
        SELECT l.label_id::text, to_jsonb(hex(hash_of(json_build_array(
            l.item_id, l.finding, l.provenance, l.failure, l.grader, l.grader_name, instant(l.labelled_at), l.login))))
        FROM labels l WHERE l.label_id BETWEEN first_id AND last_id AND l.ledger_id = lid ORDER BY l.label_id;
    WHEN 'dismissal' THEN
        RETURN QUERY
        SELECT d.label_id::text, to_jsonb(hex(hash_of(json_build_array(instant(d.dismissed_at), d.login))))
        FROM dismissals d WHERE d.label_id BETWEEN first_id AND last_id AND d.ledger_id = lid ORDER BY d.label_id;
    END CASE;
END $$;

CREATE OR REPLACE FUNCTION seal_audit(head ledgers, kind text, first_id bigint, last_id bigint) RETURNS ledgers
LANGUAGE plpgsql AS $$
DECLARE
    r record;
BEGIN
    FOR r IN SELECT * FROM audit_rows(head.ledger_id, kind, first_id, last_id) LOOP
        head := record_act(head, kind, r.subject, r.state);
    END LOOP;
    RETURN head;
END $$;

-- Release 0.1.0 sealed none, so they are taken as they are found.
CREATE OR REPLACE FUNCTION seal_old_audits(head ledgers) RETURNS ledgers
LANGUAGE plpgsql AS $$
DECLARE
    lid constant integer := head.ledger_id;
    kind text;
BEGIN
    IF NOT EXISTS (SELECT FROM acts a WHERE is_in(a.ledger_id, lid) AND a.kind = 'sample') THEN
        FOREACH kind IN ARRAY '{sample,label,dismissal}'::text[] LOOP
            head := seal_audit(head, kind, 1, 9223372036854775807);
        END LOOP;
    END IF;
    RETURN head;
END $$;

CREATE OR REPLACE FUNCTION unsealed_audits(lid integer) RETURNS TABLE (kind text, id text, detail text)
LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN QUERY
    SELECT coalesce(present.kind, sealed.kind), coalesce(present.subject, sealed.subject),
           CASE WHEN present.state IS NULL THEN 'it is gone, and no write removed it'
                WHEN sealed.state IS NULL THEN 'it is there, and no write added it' ELSE 'it is not as it was written' END
    FROM (SELECT k AS kind, r.* FROM unnest('{sample,label,dismissal}'::text[]) k, audit_rows(lid, k, -9223372036854775807, 9223372036854775807) r) present
    FULL JOIN (SELECT a.kind, a.subject, a.state FROM acts a
               WHERE is_in(a.ledger_id, lid) AND a.kind IN ('sample', 'label', 'dismissal')) sealed
           ON (sealed.kind, sealed.subject) = (present.kind, present.subject)
    WHERE present.state IS DISTINCT FROM sealed.state;
END $$;
