-- `ledger dump`: a ledger's rows as JSON, in the format that dump_types() gives.

CREATE OR REPLACE FUNCTION ledger_client.dump_types(ledger_name text) RETURNS TABLE (line_type text, numbered boolean, fields text[])
LANGUAGE sql STABLE SECURITY DEFINER SET search_path = ledger_private, pg_temp
BEGIN ATOMIC
    SELECT t.line_type, t.numbered, t.fields FROM dump_types() t ORDER BY t.place;
END;

CREATE OR REPLACE FUNCTION ledger_client.dump_lines(ledger_name text, wanted text) RETURNS SETOF text
LANGUAGE plpgsql STABLE SECURITY DEFINER SET search_path = ledger_private, pg_temp AS $$
DECLARE
    lid constant integer := granted_ledger(ledger_name);
    t record;
BEGIN
    SELECT * INTO STRICT t FROM dump_types() d WHERE d.line_type = wanted;
    RETURN QUERY EXECUTE format(
        'SELECT row_to_json(line.*)::text FROM (SELECT $2 AS type, %s FROM %I WHERE ledger_id = $1) line ORDER BY line.%I',
        column_list(t.fields), t.home, t.fields[1]) USING lid, wanted;
END $$;

ALTER FUNCTION ledger_client.dump_lines SET TimeZone = 'UTC' SET bytea_output = hex;
