-- Verdicts that are given before their steps are stored, so that a checked record takes one write.
--
-- A verifier checks the steps and leaves a voucher. The writer's role then submits them in the same transaction, and
-- those that the voucher names are stored with its verdict. No voucher counts beyond the transaction that left it.

-- An id alone could come round again in a database that was restored elsewhere.
CREATE OR REPLACE FUNCTION transaction_key() RETURNS text
LANGUAGE sql
RETURN pg_current_xact_id()::text || ' ' || instant(transaction_timestamp());

-- `steps` has, for each record that is about to be submitted, the name of each routine step and the transform found.
CREATE OR REPLACE FUNCTION ledger_client.vouch(ledger_name text, verifier text, version text, steps jsonb) RETURNS void
LANGUAGE plpgsql SECURITY DEFINER SET search_path = ledger_private, pg_temp AS $$
DECLARE
    v vouchers;
BEGIN
    v.ledger_id := granted_ledger(ledger_name);
    v.transaction_key := transaction_key();
    v.verifier := checked_text(to_jsonb(verifier), 'verifier', @NAME_BYTES@);
    v.version := checked_text(to_jsonb(version), 'version', @NAME_BYTES@);
    v.steps := steps;
    IF v.ledger_id IS NOT NULL THEN
        INSERT INTO vouchers SELECT v.*;
    END IF;
END $$;

-- This transaction's voucher, unless its verifier is revoked. Any that another committed unused goes too.
CREATE OR REPLACE FUNCTION take_voucher(lid integer) RETURNS vouchers
LANGUAGE plpgsql AS $$
DECLARE
    v vouchers;
    own vouchers;
BEGIN
    FOR v IN DELETE FROM vouchers x WHERE x.ledger_id = lid RETURNING * LOOP
        CONTINUE WHEN v.transaction_key <> transaction_key();
        IF NOT EXISTS (SELECT FROM verifiers r WHERE (r.name, r.ledger_id, r.version) = (v.verifier, lid, v.version) AND r.revoked) THEN
            own := v;
        END IF;
    END LOOP;
    RETURN own;
END $$;

-- What a voucher says of one step.
CREATE OR REPLACE FUNCTION routine_pass(n nodes, transform text) RETURNS verdicts
LANGUAGE plpgsql IMMUTABLE AS $$
DECLARE
    v verdicts;
BEGIN
    v.node_id := n.node_id;
    v.warrant := CASE WHEN transform <> n.transform_type THEN jsonb_build_object('transform', transform) END;
    RETURN v;
END $$;

CREATE OR REPLACE FUNCTION redeem(head ledgers, passes verdicts[], voucher vouchers) RETURNS ledgers
LANGUAGE plpgsql AS $$
DECLARE
    lid constant integer := head.ledger_id;
BEGIN
    INSERT INTO verdicts (ledger_id, verdict_id, position, node_id, verifier, version, grader, passed, login, salt, warrant)
    SELECT lid, head.last_verdict_id + p.ordinality, head.position, p.node_id, voucher.verifier, voucher.version, 'exact', true,
           login(), gen_random_uuid(), p.warrant
    FROM unnest(passes) WITH ORDINALITY p;
    head.last_verdict_id := head.last_verdict_id + cardinality(passes);
    RETURN head;
END $$;

-- Of vouched steps that were stored before, those still pending take the verdict now: the next record must find it given.
CREATE OR REPLACE FUNCTION pass_again(head ledgers, passes verdicts[], voucher vouchers) RETURNS ledgers
LANGUAGE plpgsql AS $$
DECLARE
    lid constant integer := head.ledger_id;
BEGIN
    IF cardinality(passes) > 0 THEN
        passes := ARRAY(SELECT DISTINCT ON (p.node_id) p FROM unnest(passes) p, state_at(lid, p.node_id) s WHERE s.awaits_verdict);
    END IF;
    IF cardinality(passes) = 0 THEN
        RETURN head;
    END IF;
    head := redeem(head, passes, voucher);
    RETURN settle(head, ARRAY(SELECT p.node_id FROM unnest(passes) p));
END $$;
