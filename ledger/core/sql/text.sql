-- Canonical forms of text, numbers and times. None of them depends on the database's locale or the session's settings.

CREATE OR REPLACE FUNCTION key_of(content text) RETURNS bytea
LANGUAGE sql STABLE
RETURN sha256(convert_to(content, 'UTF8'));

CREATE OR REPLACE FUNCTION nfc(words text) RETURNS text
LANGUAGE sql IMMUTABLE
RETURN CASE WHEN octet_length(words) = length(words) THEN words ELSE normalize(words, NFC) END;

CREATE OR REPLACE FUNCTION fold_space(prose text) RETURNS text
LANGUAGE sql IMMUTABLE
RETURN btrim(CASE WHEN prose !~ '[^ -~]|  ' THEN prose
                  ELSE regexp_replace(nfc(prose), '[\t\n\v\f\r \u0085\u00a0\u1680\u2000-\u200a\u2028\u2029\u202f\u205f\u3000]+', ' ', 'g') END);

CREATE OR REPLACE FUNCTION fold_case(prose text) RETURNS text
LANGUAGE plpgsql IMMUTABLE AS $$
BEGIN
    prose := lower(prose COLLATE "C");
    IF octet_length(prose) = length(prose) THEN
        RETURN prose;
    END IF;
    RETURN (SELECT normalize(string_agg(coalesce('@CASE_FOLDS@'::jsonb ->> c.letter, c.letter), '' ORDER BY c.place), NFC)
            FROM string_to_table(prose, NULL) WITH ORDINALITY c (letter, place));
END $$;

CREATE OR REPLACE FUNCTION is_name(word text) RETURNS boolean
LANGUAGE sql IMMUTABLE
RETURN octet_length(word) <= @NAME_BYTES@ AND (word ~ '^[A-Za-z0-9_]+$' OR word ~ '^[A-Za-z0-9_@LETTERS@]+$');

CREATE OR REPLACE FUNCTION is_keyword(word text) RETURNS boolean
LANGUAGE sql IMMUTABLE
RETURN word IN ('_', 'not', 'and', 'or', 'xor', 'forall', 'exists', 'at_least', 'absent');

CREATE OR REPLACE FUNCTION read_number(written text, field text) RETURNS numeric
LANGUAGE plpgsql AS $$
DECLARE
    digits constant text := CASE WHEN written ~ '^-?[0-9]+(\.[0-9]+)?$' AND length(written) <= @CLAIM_BYTES@
                                 THEN trim_scale(written::numeric)::text END;
BEGIN
    IF digits IS NULL OR length(translate(digits, '-.', '')) > @NUMBER_DIGITS@ THEN
        PERFORM bad_input(field, format('%L is not a plain decimal of at most @NUMBER_DIGITS@ digits', left(written, 40)));
    END IF;
    RETURN digits::numeric;
END $$;

-- Whether it is a valid time, written as show_time() writes it. It may say no of one that is.
CREATE OR REPLACE FUNCTION is_plain_time(written text) RETURNS boolean
LANGUAGE sql IMMUTABLE
RETURN written ~ '^[12][0-9]{3}-(?:0[1-9]|1[0-2])-(?:0[1-9]|[12][0-9]|30)T(?:[01][0-9]|2[0-3]):[0-5][0-9]:[0-5][0-9]Z$'
       AND written NOT LIKE '_____02-29%' AND written NOT LIKE '_____02-30%';

CREATE OR REPLACE FUNCTION read_time(written text, field text) RETURNS timestamptz
LANGUAGE plpgsql AS $$
DECLARE
    instant timestamptz;
BEGIN
    IF written ~ ('^[0-9]{4}-(0[1-9]|1[0-2])-(0[1-9]|[12][0-9]|3[01])[T ]([01][0-9]|2[0-3]):[0-5][0-9]'
                  '(:[0-5][0-9](\.[0-9]{1,6}0{0,3})?)?(Z|[+-](0[0-9]|1[0-5])(:?[0-5][0-9])?)$')
       AND NOT starts_with(written, '0000') THEN
        IF substr(written, 9, 2)::integer <= 28
           OR substr(written, 9, 2)::integer <= extract(day FROM (left(written, 8) || '01')::date + interval '1 month -1 day') THEN
            instant := written::timestamptz;
        END IF;
    END IF;
    IF (instant >= '0001-01-01Z' AND instant < '10000-01-01Z') IS NOT TRUE THEN
        PERFORM bad_input(field, format('%L is not a time with a zone, such as 2026-03-01T02:03:00Z', left(written, 40)));
    END IF;
    RETURN instant;
END $$;

CREATE OR REPLACE FUNCTION show_time(instant timestamptz) RETURNS text
LANGUAGE sql STABLE
RETURN rtrim(rtrim(to_char(instant AT TIME ZONE 'UTC', 'YYYY-MM-DD"T"HH24:MI:SS.US'), '0'), '.') || 'Z';

CREATE OR REPLACE FUNCTION show_period(valid_from timestamptz, valid_until timestamptz) RETURNS text
LANGUAGE sql STABLE
RETURN coalesce('from ' || show_time(valid_from) || coalesce(' until ' || show_time(valid_until), ''),
                'until ' || show_time(valid_until), 'always');
