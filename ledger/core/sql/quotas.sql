-- What a proposer may store in a day. Whoever is trusted with a source or a verdict has no quota.

CREATE OR REPLACE FUNCTION has_quota(lid integer) RETURNS boolean
LANGUAGE plpgsql STABLE AS $$
DECLARE
    who text;
BEGIN
    IF holds_role('host') OR narrowed_to() IS NULL AND login_has('verifier') THEN
        RETURN false;
    END IF;
    who := actor();
    RETURN NOT EXISTS (
        SELECT FROM source_grants g
        WHERE is_in(g.ledger_id, lid) AND g.login = who
          AND (SELECT s.kind FROM sources s WHERE s.name = g.source AND s.ledger_id = lid) <> 'model');
END $$;

CREATE OR REPLACE FUNCTION charge(lid integer, amounts jsonb) RETURNS void
LANGUAGE plpgsql AS $$
DECLARE
    allowed constant jsonb := '{"nodes": @DAILY_NODES@, "rules": @DAILY_RULES@, "bytes": @DAILY_BYTES@, "uses": @DAILY_USES@,
                                "questions": @DAILY_QUESTIONS@}';
    today constant date := now() AT TIME ZONE 'UTC';
    who constant text := actor();
    spent record;
BEGIN
    IF NOT has_quota(lid) THEN
        RETURN;
    END IF;
    FOR spent IN
        INSERT INTO quotas AS q SELECT lid, who, a.key, today, a.value::bigint FROM jsonb_each(amounts) a WHERE a.value <> '0'
        ON CONFLICT (ledger_id, login, kind) DO UPDATE
        SET day = excluded.day, used = excluded.used + CASE WHEN q.day = excluded.day THEN q.used ELSE 0 END
        RETURNING q.kind, q.used
    LOOP
        IF spent.used > (allowed -> spent.kind)::bigint THEN
            RAISE program_limit_exceeded USING MESSAGE = format(
                'this would take %s past its quota of %s %s a day. The count begins again at 00:00 UTC', who, allowed -> spent.kind, spent.kind);
        END IF;
    END LOOP;
END $$;
