-- A canonical tree as text, and the keys that say when two claims are the same.
-- The text is made here, not taken from the writer, so a checked formula never vouches for other words.

CREATE OR REPLACE FUNCTION binding_level(tree jsonb) RETURNS integer
LANGUAGE sql IMMUTABLE
RETURN coalesce(('{"<->": 1, "->": 2, "or": 3, "xor": 3, "and": 4, "not": 5, "forall": 5, "exists": 5,
                   "=": 6, "!=": 6, "<": 6, "<=": 6, ">": 6, ">=": 6, "in": 6, "sum": 6, "min": 6, "max": 6,
                   "+": 7, "-": 7, "*": 8, "/": 8}'::jsonb ->> (tree ->> 0))::integer, 9);

CREATE OR REPLACE FUNCTION show_text(word text) RETURNS text
LANGUAGE plpgsql IMMUTABLE AS $$
BEGIN
    IF word ~ '^[A-Za-z_][A-Za-z0-9_]*$' AND NOT is_keyword(word) THEN
        RETURN word;
    END IF;
    word := replace(replace(word, '\', '\\'), '''', '\''');
    IF word ~ '[\u0001-\u001f\u007f-\u009f]' THEN
        word := (SELECT string_agg(CASE WHEN c.letter ~ '[\u0001-\u001f\u007f-\u009f]'
                                        THEN '\u' || lpad(to_hex(ascii(c.letter)), 4, '0') ELSE c.letter END, '' ORDER BY c.place)
                 FROM string_to_table(word, NULL) WITH ORDINALITY c (letter, place));
    END IF;
    RETURN '''' || word || '''';
END $$;

CREATE OR REPLACE FUNCTION show_duration(seconds numeric) RETURNS text
LANGUAGE sql IMMUTABLE
RETURN CASE WHEN seconds = 0 THEN '0s'
            WHEN seconds % 86400 = 0 THEN div(seconds, 86400)::text || 'd'
            WHEN seconds % 3600 = 0 THEN div(seconds, 3600)::text || 'h'
            WHEN seconds % 60 = 0 THEN div(seconds, 60)::text || 'm'
            ELSE seconds::text || 's' END;

-- Given `bound`, the variables in scope from the innermost out, the text is for a key: a bound variable is written as
-- its distance from its quantifier, and a free one between two U+0001, which no other printed text contains.
CREATE OR REPLACE FUNCTION show_tree(tree jsonb, bound text[] DEFAULT NULL) RETURNS text
LANGUAGE plpgsql IMMUTABLE AS $$
DECLARE
    tag constant text := tree ->> 0;
    level integer;
    shown text[] := '{}';
    part text;
BEGIN
    CASE tag
        WHEN 'atom' THEN
            FOR i IN 2..jsonb_array_length(tree) - 1 LOOP
                shown := shown || CASE tree -> i ->> 0 WHEN 'text' THEN show_text(tree -> i ->> 1)
                                                       WHEN 'number' THEN tree -> i ->> 1
                                                       WHEN 'time' THEN tree -> i ->> 1
                                                       ELSE show_tree(tree -> i, bound) END;
            END LOOP;
            RETURN (tree ->> 1) || CASE WHEN shown = '{}' THEN '' ELSE '(' || array_to_string(shown, ', ') || ')' END;
        WHEN 'var' THEN
            RETURN '?' || CASE WHEN bound IS NULL THEN tree ->> 1
                               ELSE coalesce('^' || array_position(bound, tree ->> 1), chr(1) || (tree ->> 1) || chr(1)) END;
        WHEN '<->', '->', 'or', 'xor', 'and', '=', '!=', '<', '<=', '>', '>=', 'in', '+', '-', '*', '/' THEN
            level := binding_level(tree);
            FOR i IN 1..jsonb_array_length(tree) - 1 LOOP
                part := show_tree(tree -> i, bound);
                -- Arithmetic groups to the left and -> to the right. Elsewhere, equal levels get parentheses.
                shown := shown || CASE WHEN binding_level(tree -> i) < level + (NOT (i = 1 AND level > 6 OR i = 2 AND tag = '->'))::integer
                                       THEN '(' || part || ')' ELSE part END;
            END LOOP;
            RETURN array_to_string(shown, ' ' || tag || ' ');
        WHEN 'text' THEN RETURN show_text(tree ->> 1);
        WHEN 'number', 'time' THEN RETURN tree ->> 1;
        WHEN 'duration' THEN RETURN show_duration((tree ->> 1)::numeric);
        WHEN 'any' THEN RETURN '_';
        WHEN 'forall', 'exists' THEN
            RETURN CASE WHEN bound IS NULL THEN format('%s ?%s (%s)', tag, tree ->> 1, show_tree(tree -> 2))
                        ELSE format('%s (%s)', tag, show_tree(tree -> 2, (tree ->> 1) || bound)) END;
        WHEN 'count', 'total' THEN
            RETURN format('%s(%sin %s: %s)', CASE tag WHEN 'total' THEN 'sum' ELSE tag END,
                          CASE WHEN bound IS NULL THEN format('?%s ', tree ->> 1) END, show_tree(tree -> 2),
                          show_tree(tree -> 3, CASE WHEN bound IS NOT NULL THEN (tree ->> 1) || bound END));
        WHEN 'range' THEN RETURN format('%s..%s', tree -> 1 ->> 1, tree -> 2 ->> 1);
        WHEN 'apply', 'set', 'all_different' THEN
            FOR i IN CASE tag WHEN 'apply' THEN 2 ELSE 1 END..jsonb_array_length(tree) - 1 LOOP
                shown := shown || show_tree(tree -> i, bound);
            END LOOP;
            RETURN CASE tag WHEN 'apply' THEN format('%s(%s)', tree ->> 1, array_to_string(shown, ', '))
                            WHEN 'set' THEN format('{%s}', array_to_string(shown, ', '))
                            ELSE format('all_different({%s})', array_to_string(shown, ', ')) END;
        WHEN 'not' THEN
            RETURN format(CASE WHEN binding_level(tree -> 1) IN (5, 9) THEN 'not %s' ELSE 'not (%s)' END,
                          show_tree(tree -> 1, bound));
        WHEN 'at_least', 'absent', 'sum', 'min', 'max' THEN
            FOR i IN 1..jsonb_array_length(tree) - 1 LOOP
                shown := shown || show_tree(tree -> i, bound);
            END LOOP;
            RETURN CASE WHEN tag IN ('at_least', 'absent') THEN format('%s(%s)', tag, array_to_string(shown, ', '))
                        ELSE format('%s = %s(%s)', shown[1], tag, array_to_string(shown[2:], ', ')) END;
    END CASE;
END $$;

-- `shown` is show_tree(tree). Free variables are numbered as they first occur.
CREATE OR REPLACE FUNCTION formal_claim_key(tree jsonb, shown text) RETURNS bytea
LANGUAGE plpgsql STABLE AS $$
DECLARE
    pieces text[];
    seen text[] := '{}';
BEGIN
    IF strpos(shown, '?') > 0 THEN
        -- Where nothing binds and no text has a question mark, each one begins a free variable.
        pieces := string_to_array(CASE WHEN tree::text ~ '[?]|"(forall|exists|count|total)"' OR octet_length(shown) > length(shown)
                                       THEN show_tree(tree, '{}')
                                       ELSE regexp_replace(shown, '[?]([A-Za-z0-9_]+)', '?' || chr(1) || '\1' || chr(1), 'g') END, chr(1));
        FOR i IN 2..cardinality(pieces) BY 2 LOOP
            IF pieces[i] <> ALL (seen) THEN
                seen := seen || pieces[i];
            END IF;
            pieces[i] := array_position(seen, pieces[i]);
        END LOOP;
        shown := array_to_string(pieces, '');
    END IF;
    RETURN key_of('formula:' || shown);
END $$;

CREATE OR REPLACE FUNCTION opposite(fact text) RETURNS text
LANGUAGE sql IMMUTABLE
RETURN CASE WHEN starts_with(fact, 'not ') THEN substr(fact, 5) ELSE 'not ' || fact END;

-- A step's variables are called x, y, z, x4 and so on, as they first occur: a name could carry any message.
CREATE OR REPLACE FUNCTION with_plain_variables(tree jsonb) RETURNS jsonb
LANGUAGE plpgsql IMMUTABLE AS $$
DECLARE
    -- Within a text every quotation mark is escaped, so nothing but a name can match.
    pieces text[] := string_to_array(regexp_replace(tree::text, '(\["(?:var|forall|exists|count|total)", ")([^"]+)',
                                                    '\1' || chr(1) || '\2' || chr(1), 'g'), chr(1));
    seen text[] := '{}';
BEGIN
    FOR i IN 2..cardinality(pieces) BY 2 LOOP
        IF pieces[i] <> ALL (seen) THEN
            seen := seen || pieces[i];
        END IF;
        pieces[i] := coalesce(('{x,y,z}'::text[])[array_position(seen, pieces[i])], 'x' || array_position(seen, pieces[i]));
    END LOOP;
    RETURN array_to_string(pieces, '');
END $$;

-- A predicate's `says`, as format() takes it.
CREATE OR REPLACE FUNCTION template_of(says text, arg_names text[]) RETURNS text
LANGUAGE plpgsql IMMUTABLE STRICT AS $$
DECLARE
    pieces text[] := string_to_array(replace(replace(says, '%', '%%'), '}', '{'), '{');
BEGIN
    FOR i IN 2..cardinality(pieces) BY 2 LOOP
        pieces[i] := coalesce('%' || array_position(arg_names, pieces[i]) || '$s', pieces[i]);
    END LOOP;
    RETURN array_to_string(pieces, '');
END $$;

CREATE OR REPLACE FUNCTION say(fact jsonb, template text) RETURNS text
LANGUAGE plpgsql STABLE AS $$
DECLARE
    atom constant jsonb := atom_of(fact);
    words text[] := '{}';
BEGIN
    FOR i IN 2..jsonb_array_length(atom) - 1 LOOP
        words := words || CASE atom -> i ->> 0 WHEN 'duration' THEN show_tree(atom -> i) ELSE atom -> i ->> 1 END;
    END LOOP;
    RETURN CASE WHEN fact ->> 0 = 'not' THEN 'it is not so that ' ELSE '' END || format(template, VARIADIC words);
END $$;
