-- A retracted step stays so, however it is put again: as another step to its claim, or as a lemma, from the same inputs.

CREATE OR REPLACE FUNCTION retracted_steps(lid integer, wanted bytea) RETURNS SETOF bigint
LANGUAGE sql STABLE
BEGIN ATOMIC
    SELECT n.node_id FROM claiming(lid, wanted) n, stored_state(lid, n.node_id) s WHERE n.source IS NULL AND s.retracted OFFSET 0;
END;

CREATE OR REPLACE FUNCTION repeated_step(n nodes, s states) RETURNS SETOF bigint
LANGUAGE sql STABLE
BEGIN ATOMIC
    SELECT min(id)
    FROM (SELECT n.claim_key
          UNION ALL SELECT key_of('formula:' || i.fact) FROM inner_facts(n, s) i WHERE may_hold_facts(n, s)) made (claim),
         retracted_steps(n.ledger_id, made.claim) id
    WHERE n.source IS NULL AND NOT s.retracted AND inputs_under(n.ledger_id, id) <@ (SELECT inputs_under(n.ledger_id, n.node_id));
END;

CREATE OR REPLACE FUNCTION repeats_of(lid integer, ids bigint[]) RETURNS SETOF bigint
LANGUAGE sql STABLE
BEGIN ATOMIC
    SELECT s.node_id FROM states s WHERE is_in(s.ledger_id, lid) AND s.repeats_id IN (SELECT unnest(ids));
END;

-- One of the `touched` may have been restored, so the other steps to its claim are judged again too.
CREATE OR REPLACE FUNCTION mark_repeats(lid integer, touched bigint[], changed bigint[]) RETURNS TABLE (node_id bigint, cause_id bigint)
LANGUAGE plpgsql AS $$
DECLARE
    repeated bigint;
BEGIN
    FOR node_id, repeated, cause_id IN
        SELECT n.node_id, r, coalesce(r, s.repeats_id)
        FROM (SELECT unnest(changed)
              UNION
              SELECT twin.id
              FROM (SELECT DISTINCT t.claim_key, CASE WHEN t.is_fact THEN t.formula END AS fact
                    FROM (SELECT unnest(touched)
                          UNION SELECT id FROM unnest(changed) id, state_at(lid, id) x WHERE x.retracted) withdrawn (id),
                         node_at(lid, withdrawn.id) t
                    WHERE t.source IS NULL) claim,
                   LATERAL (SELECT o.node_id FROM claiming(lid, claim.claim_key) o
                            UNION ALL SELECT holders_of FROM holders_of(lid, claim.fact) OFFSET 0) twin (id)) affected (id),
             node_at(lid, affected.id) n, state_at(lid, affected.id) s, repeated_step(n, s) r
        WHERE s.repeats_id IS DISTINCT FROM r
    LOOP
        PERFORM set_marks(lid, ARRAY[node_id], jsonb_build_object('repeats_id', repeated));
        RETURN NEXT;
    END LOOP;
END $$;
