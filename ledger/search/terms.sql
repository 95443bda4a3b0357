-- From text to the terms that are stored, and those that are sought.
-- PostgreSQL's own parser reads J-41 as "j" and "-41", and depends on the locale.

-- Without accents or ASCII case, and with one kind of hyphen.
CREATE OR REPLACE FUNCTION plain_letters(words text) RETURNS text
LANGUAGE sql IMMUTABLE
RETURN lower(CASE WHEN octet_length(words) = length(words) THEN words
                  ELSE normalize(regexp_replace(regexp_replace(normalize(words, NFKD), '[\u0300-\u036f\u00ad]', '', 'g'),
                                                '[\u2010-\u2013\u2212]', '-', 'g'), NFC) END COLLATE "C");

-- A word's English stem, and none for a stop word. Whether a thing is up or down is worth finding.
-- The stemmer leaves "allergi" of "allergy", and "allerg" of "allergic".
CREATE OR REPLACE FUNCTION stems_of(word text) RETURNS text[]
LANGUAGE sql IMMUTABLE
RETURN CASE WHEN word IN ('up', 'down', 'off', 'out') OR word ~ '[^a-z]' THEN ARRAY[word]
            WHEN word ~ '.{4}[gmh][iy]' THEN ARRAY(SELECT regexp_replace(unnest(ts_lexize('pg_catalog.english_stem', word)), '(.{4}(?:g|m|ph))i$', '\1'))
            ELSE ts_lexize('pg_catalog.english_stem', word) END;

-- Words, which may be joined as in db1.example.org, and runs of the scripts that do not set words apart. A day is found
-- within a time. A word in camelCase is also its parts, and a stop word that is written as a name gets a ^ before it.
CREATE OR REPLACE FUNCTION words_in(prose text) RETURNS SETOF text
LANGUAGE sql IMMUTABLE
BEGIN ATOMIC
    SELECT (regexp_matches(
        regexp_replace(plain_letters(spaced) COLLATE "C", '(-[0-9]{2}-[0-9]{2})t([0-9])', '\1 \2', 'g'),
        '[\u4e00-\u9fff\u3400-\u4dbf\U00020000-\U0003ffff]+|[\u3041-\u309f]{2,}|[\u30a1-\u30fa\u30fc]+|[\uac00-\ud7a3]+|[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff]+|'
        || CASE WHEN spaced ~ '::|(?::[0-9A-Fa-f]{1,4}){4}' THEN '[0-9a-f]{0,4}(?::[0-9a-f]{1,4})*::(?:[0-9a-f]{1,4}(?::[0-9a-f]{1,4})*)?\M|[0-9a-f]{1,4}(?::[0-9a-f]{1,4}){4,}|'
                ELSE '' END
        || letters || '(?:[-._]' || letters || ')*(?:[.][a-z]+:[0-9]+)?|[a-z](?:[+][+]|#)', 'g'))[1]
    FROM (VALUES ('[a-z0-9\u00c0-\u00d6\u00d8-\u00f6\u00f8-\u0dff\u0f00-\u0fff\u10a0-\u177f\u1800-\u1fff\u2c00-\u2dff\ua000-\uabff\U00010000-\U0001efff]+')) v (letters),
         (SELECT prose UNION ALL SELECT regexp_replace(prose, '(?<=[a-z]{2}|[A-Z]{2})([A-Z][a-z]{2})', ' \1', 'g')
                                 WHERE prose COLLATE "C" ~ '(?:[a-z]{2}|[A-Z]{2})[A-Z][a-z]{2}') s (spaced)
    UNION
    SELECT '^' || lower(name[1] COLLATE "C")
    FROM regexp_matches(prose COLLATE "C", '\m(IT|WHO|AS|AM|AN|DO|HE|NO|OR|SO|Will|Don|Can|(?<=[a-z,] )(?:An|Do|He|So))\M(?!''t|’t| (?:you|I|it|we|he|she|they|the|there)\M)', 'g') name;
END;

-- One spelling for each IPv6 address.
CREATE OR REPLACE FUNCTION plain_address(word text) RETURNS text
LANGUAGE plpgsql IMMUTABLE AS $$
BEGIN
    RETURN host(word::inet);
EXCEPTION WHEN invalid_text_representation THEN
    RETURN word;
END $$;

-- A run is sought by each two of its Chinese characters or Korean syllables, and by each three of other letters. Shorter
-- pieces are stored too, for a shorter query. A Korean syllable before a particle is a word.
CREATE OR REPLACE FUNCTION grams_of(run text, stored boolean) RETURNS text[]
LANGUAGE sql IMMUTABLE
RETURN ARRAY(SELECT substr(run, place, size)
             FROM (SELECT least(length(run), CASE WHEN ascii(run) >= 13312 THEN 2 ELSE 3 END)) s (longest),
                  generate_series(CASE WHEN stored THEN greatest(longest - 1, 1 + (ascii(run) < 13312)::integer) ELSE longest END, longest) size,
                  generate_series(1, length(run) - size + 1) place
             UNION SELECT left(run, 1) WHERE run ~ '^.[은는이가을를에의도]$');

-- A word with a digit is sought only whole. It is stored with its parts as well, so that db1 finds db1.example.org, and
-- 4117 finds export-4117. Shorter numbers, and those of an address or a version, are no parts.
CREATE OR REPLACE FUNCTION terms_of(word text, stored boolean) RETURNS text[]
LANGUAGE plpgsql IMMUTABLE AS $$
DECLARE
    terms text[];
    part text;
BEGIN
    IF octet_length(word) <> length(word) THEN
        IF word ~ '^[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3041-\u9fff\uac00-\ud7a3\U00020000-\U0003ffff]' THEN
            RETURN grams_of(word, stored);
        END IF;
        word := replace(replace(translate(fold_case(word), 'øłđı', 'oldi'), 'æ', 'ae'), 'œ', 'oe');  -- These have no accent to take off.
    END IF;
    IF word !~ '[-._:]' THEN
        RETURN stems_of(word);
    ELSIF word ~ '^v[0-9]+[.][0-9]' THEN
        word := substr(word, 2);
    ELSIF word ~ '::|:.*:' THEN
        RETURN ARRAY[plain_address(word)];
    ELSIF strpos(word, ':') > 0 THEN
        RETURN word || CASE WHEN stored THEN terms_of(split_part(word, ':', 1), true) || split_part(word, ':', 2) END;
    END IF;
    terms := ARRAY[word];
    IF stored AND word ~ '[a-z].*[0-9][.][0-9]|[0-9][.][0-9].*[a-z]' THEN  -- A version, as in python3.12 and node-v18.2.0.
        terms := terms || substring(word FROM '[0-9]+(?:[.][0-9]+)+') || stems_of(coalesce(substring(word FROM '^[a-z]{2,}'), 'a'));
    END IF;
    IF stored OR word !~ '[0-9]' THEN
        FOREACH part IN ARRAY string_to_array(translate(word, '-_', '..'), '.') LOOP
            CONTINUE WHEN part !~ '[^0-9]' AND (length(part) < 3 OR word ~ '[0-9][.][0-9]');
            terms := terms || stems_of(part);
        END LOOP;
        FOREACH part IN ARRAY string_to_array(translate(word, '_', '.'), '.') LOOP
            CONTINUE WHEN part !~ '-';
            terms := array_append(terms, part);
        END LOOP;
    END IF;
    RETURN terms;
END $$;

CREATE OR REPLACE FUNCTION terms_in(prose text, stored boolean) RETURNS SETOF text
LANGUAGE sql IMMUTABLE
BEGIN ATOMIC
    SELECT unnest(terms_of(word, stored)) FROM words_in(prose) word;
END;

-- A query of one stop word is taken for a name.
CREATE OR REPLACE FUNCTION sought_terms(words text) RETURNS text[]
LANGUAGE plpgsql IMMUTABLE AS $$
BEGIN
    IF octet_length(words) > @CLAIM_BYTES@ THEN
        PERFORM bad_input('search', format('%s bytes is past the limit of @CLAIM_BYTES@', octet_length(words)));
    END IF;
    RETURN coalesce((SELECT array_agg(DISTINCT t) FROM terms_in(words, false) t), (SELECT array_agg('^' || w) FROM words_in(words) w HAVING count(*) = 1), '{}');
END $$;

-- J-41, db1, 10.0.0.1 and 4117 name things. Small numbers, amounts with a unit, ranges, years and dates seldom do.
CREATE OR REPLACE FUNCTION is_identifier(term text) RETURNS boolean
LANGUAGE sql IMMUTABLE
RETURN term COLLATE "C" ~ '[0-9]' AND term COLLATE "C" !~ '(?x) ^(?:
      \d{1,2} | [\d.]+[a-z]{1,3} | [\d.]+(?:[kmg]bps|mins|secs|hours?|days?|weeks?) | \d+-[a-z-]+ | (?:\d+[dhms])+ | \d{1,2}-\d{1,3}[a-z]{0,3}
    | q[1-4] | fy\d\d | (?:(?:mid|early|late|pre|post|fy|q[1-4]|h[12]|\d\d?[.-]\d\d?|(?:\d\d?-)?(?:jan|feb|ma[ry]|apr|ju[nl]|aug|sep|oct|nov|dec)[a-z]*)[.-]?)?
      (?:19|20)\d\d (?:[.-]\d\d){0,2} (?:-(?:19|20)\d\d|-q[1-4])? )$';

-- A query's identifiers. A number is none if it counts something, as in "100 days" and "of 500 users".
CREATE OR REPLACE FUNCTION identifiers_in(words text, terms text[]) RETURNS text[]
LANGUAGE plpgsql IMMUTABLE AS $$
BEGIN
    RETURN ARRAY(SELECT t FROM unnest(terms) t
                 WHERE is_identifier(t) AND CASE WHEN t ~ '^[0-9]+(?:[.][0-9]+)?$' THEN lower(words COLLATE "C") !~ replace('(?x)
                       [$€£,] N\M | \m N (?:%|,\d) | \m(?:of|over|under|than|about|for|with|after|all|least|most|the)\s N \s(?!was|has|is|does)[a-z]+s\M
                     | \m N \s(?:(?:second|minute|hour|day|week|month|year|time|euro|dollar|byte|row|request)s|ms|[kmgt]b|k[gm]|people|percent)\M',
                     'N', t) ELSE true END);
END $$;

-- Whether a claim has, in place of an identifier that was sought, another of its kind: J-14 for J-41.
CREATE OR REPLACE FUNCTION names_another(claim text, sought text[], held text[]) RETURNS boolean
LANGUAGE plpgsql IMMUTABLE AS $$
BEGIN
    RETURN EXISTS (
        (SELECT regexp_replace(t, '[0-9]+', '0', 'g') FROM unnest(sought) t
         EXCEPT SELECT regexp_replace(t, '[0-9]+', '0', 'g') FROM unnest(held) t WHERE is_identifier(t))
        INTERSECT SELECT regexp_replace(t, '[0-9]+', '0', 'g') FROM terms_in(claim, true) t WHERE is_identifier(t));
END $$;
