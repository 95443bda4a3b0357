-- Checks the fields of what clients send. Whatever is malformed raises an error that names the field.

CREATE OR REPLACE FUNCTION checked_text(value jsonb, field text, most_bytes integer) RETURNS text
LANGUAGE plpgsql AS $$
DECLARE
    content constant text := value #>> '{}';
BEGIN
    IF jsonb_typeof(value) IS DISTINCT FROM 'string' OR content !~ '[!-~]' AND fold_space(content) = '' THEN
        PERFORM bad_input(field, 'expected text that is not blank');
    ELSIF octet_length(content) > most_bytes THEN
        PERFORM bad_input(field, format('%s bytes is past the limit of %s', octet_length(content), most_bytes));
    END IF;
    RETURN content;
END $$;

CREATE OR REPLACE FUNCTION are_citations(value jsonb) RETURNS boolean
LANGUAGE sql IMMUTABLE
RETURN jsonb_typeof(value) = 'array'
       AND NOT value @? 'strict $[*] ? (!(@.type() == "string" || @.type() == "number" && @ == @.floor() && @.abs() < 1e18))';

-- `fields` gives each field's type, or the list of its values. A null is the same as no field. The result has no nulls,
-- and its formula is canonical.
CREATE OR REPLACE FUNCTION checked_object(given jsonb, path text, fields jsonb, required text[]) RETURNS jsonb
LANGUAGE plpgsql AS $$
DECLARE
    keys jsonb;
    key text;
    kind text;
    value jsonb;
    field text;
    expected text;
    moment timestamptz;
BEGIN
    IF jsonb_typeof(given) IS DISTINCT FROM 'object' THEN
        PERFORM bad_input(coalesce(path, 'record'), 'expected a JSON object');
    END IF;
    keys := jsonb_path_query_array(given, '$.keyvalue().key');
    FOR i IN 0..jsonb_array_length(keys) - 1 LOOP
        key := keys ->> i;
        kind := fields ->> key;
        value := given -> key;
        -- Most fields are short text that begins with a visible character, and every kind of text may be that.
        CONTINUE WHEN kind IN ('name', 'text', 'excerpt') AND jsonb_typeof(value) = 'string' AND ascii(given ->> key) BETWEEN 33 AND 126
                      AND octet_length(given ->> key) <= CASE kind WHEN 'name' THEN @NAME_BYTES@ ELSE @CLAIM_BYTES@ END;
        field := concat_ws('.', path, left(key, 100));
        IF kind IS NULL THEN
            PERFORM bad_input(field, 'there is no such field');
        ELSIF value = 'null' THEN
            given := given - key;
            CONTINUE;
        END IF;
        CASE kind
            WHEN 'formula' THEN given := jsonb_set(given, ARRAY[key], canonical_formula(value, field));
            WHEN 'time' THEN moment := read_time(given ->> key, field);
            WHEN 'name' THEN value := to_jsonb(checked_text(value, field, @NAME_BYTES@));
            WHEN 'text' THEN value := to_jsonb(checked_text(value, field, @CLAIM_BYTES@));
            WHEN 'excerpt' THEN value := to_jsonb(checked_text(value, field, @EXCERPT_BYTES@));
            WHEN 'fraction' THEN
                expected := CASE WHEN value NOT BETWEEN '0' AND '1' THEN 'a number from 0 to 1' END;
            WHEN 'id' THEN
                expected := CASE WHEN value::text !~ '^[0-9]{1,18}$' THEN 'an integer id' END;
            WHEN 'count' THEN
                expected := CASE WHEN jsonb_typeof(value) <> 'number' OR value::text !~ '^[0-9]{1,15}$' THEN 'a whole number, 0 or more' END;
            WHEN 'amount' THEN
                expected := CASE WHEN value < '0' OR value >= '1e15' THEN 'a number, 0 or more' END;
            WHEN 'object' THEN
                expected := CASE WHEN jsonb_typeof(value) <> 'object' THEN 'a JSON object' END;
            WHEN 'list' THEN
                expected := CASE WHEN jsonb_typeof(value) <> 'array' THEN 'a list' END;
            WHEN 'texts' THEN
                expected := CASE WHEN jsonb_typeof(value) <> 'array' THEN 'a list of texts' END;
                PERFORM checked_text(item, field, @CLAIM_BYTES@) FROM jsonb_array_elements(value) item WHERE expected IS NULL;
            WHEN 'nodes' THEN
                expected := CASE WHEN NOT are_citations(value) THEN 'a list of names in this record and integer ids of stored nodes' END;
            ELSE
                expected := CASE WHEN NOT fields -> key @> jsonb_build_array(value) THEN 'one of ' || kind END;
        END CASE;
        IF expected IS NOT NULL THEN
            PERFORM bad_input(field, 'expected ' || expected);
        END IF;
    END LOOP;
    IF NOT given ?& required THEN
        PERFORM bad_input(concat_ws('.', path, lacking), 'this field is required') FROM unnest(required) lacking WHERE NOT given ? lacking;
    END IF;
    RETURN given;
END $$;
