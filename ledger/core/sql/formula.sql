-- Validates a formula's syntax tree, and writes each of its values in the one canonical way.
-- A tree is a JSON array: a tag, then its parts. docs/formats.md lists them.

CREATE OR REPLACE FUNCTION bad_tree(tree jsonb, field text, depth integer) RETURNS text
LANGUAGE plpgsql AS $$
BEGIN
    PERFORM bad_input(field, CASE WHEN depth > @FORMULA_DEPTH@ THEN 'a formula may have at most @FORMULA_DEPTH@ levels of nesting'
                                  ELSE format('expected a syntax tree such as ["atom", "down", ["text", "db1"]], not %s',
                                              left(tree::text, 60)) END);
END $$;

CREATE OR REPLACE FUNCTION tag_of(tree jsonb, field text, depth integer) RETURNS text
LANGUAGE sql
RETURN CASE WHEN depth <= @FORMULA_DEPTH@ AND jsonb_typeof(tree) = 'array' AND jsonb_typeof(tree -> 0) = 'string' THEN tree ->> 0
            ELSE bad_tree(tree, field, depth) END;

CREATE OR REPLACE FUNCTION canonical_name(part jsonb, field text) RETURNS text
LANGUAGE plpgsql AS $$
DECLARE
    word constant text := nfc(part #>> '{}');
BEGIN
    IF (jsonb_typeof(part) = 'string' AND is_name(word)) IS NOT TRUE THEN
        PERFORM bad_input(field, format('%s is not a name', left(part::text, 60)));
    END IF;
    RETURN word;
END $$;

CREATE OR REPLACE FUNCTION size_of_set(domain jsonb) RETURNS numeric
LANGUAGE sql IMMUTABLE
RETURN CASE domain ->> 0 WHEN 'range' THEN (domain -> 2 ->> 1)::numeric - (domain -> 1 ->> 1)::numeric + 1
                         ELSE jsonb_array_length(domain) - 1 END;

CREATE OR REPLACE FUNCTION canonical_set(domain jsonb, field text, depth integer) RETURNS jsonb
LANGUAGE plpgsql AS $$
DECLARE
    tag constant text := tag_of(domain, field, depth);
    members jsonb;
BEGIN
    IF tag NOT IN ('set', 'range') OR jsonb_array_length(domain) = 1 THEN
        PERFORM bad_input(field, format('%s is not a set of one value or more', left(domain::text, 60)));
    END IF;
    members := canonical_terms(domain - 0, field, depth + 1);
    domain := jsonb_build_array(tag) || members;
    IF tag = 'range' THEN
        IF jsonb_array_length(members) <> 2
           OR EXISTS (SELECT FROM jsonb_array_elements(members) m WHERE m ->> 0 <> 'number' OR strpos(m ->> 1, '.') > 0) THEN
            PERFORM bad_input(field, 'a range is two whole numbers');
        ELSIF size_of_set(domain) - 1 NOT BETWEEN 0 AND @RANGE_SPAN@ THEN
            PERFORM bad_input(field, 'a range ends at most @RANGE_SPAN@ above its start, and not below');
        END IF;
    ELSIF (SELECT count(DISTINCT m) FROM jsonb_array_elements(members) m
           WHERE m ->> 0 IN ('text', 'number', 'duration', 'time')) < size_of_set(domain) THEN
        PERFORM bad_input(field, 'a set lists only values, and each of them once');
    END IF;
    RETURN domain;
END $$;

-- How often a canonical tree's most repeated part would stand in it, were totals and bounded quantifiers written out.
CREATE OR REPLACE FUNCTION cases_in(tree jsonb) RETURNS numeric
LANGUAGE plpgsql IMMUTABLE AS $$
BEGIN
    RETURN (SELECT coalesce(max(cases_in(part)), 1) FROM jsonb_array_elements(tree) part
            WHERE jsonb_typeof(part) = 'array' AND part ->> 0 NOT IN ('set', 'range'))
           * CASE WHEN tree ->> 0 IN ('count', 'total') THEN size_of_set(tree -> 2)
                  WHEN tree ->> 0 IN ('forall', 'exists') AND tree #>> '{2,0}' IN ('->', 'and') AND tree #>> '{2,1,0}' = 'in'
                       AND tree #> '{2,1,1}' = jsonb_build_array('var', tree -> 1) THEN size_of_set(tree #> '{2,1,2}')
                  ELSE 1 END;
END $$;

CREATE OR REPLACE FUNCTION has_functions(tree jsonb) RETURNS boolean
LANGUAGE sql IMMUTABLE
RETURN tree @? 'strict $.** ? (@[0] == "apply" || @[0] == "count" || @[0] == "total")';

CREATE OR REPLACE FUNCTION canonical_terms(terms jsonb, field text, depth integer) RETURNS jsonb
LANGUAGE plpgsql AS $$
BEGIN
    RETURN (SELECT coalesce(jsonb_agg(canonical_term(t.term, field, depth) ORDER BY t.place), '[]')
            FROM jsonb_array_elements(terms) WITH ORDINALITY t (term, place));
END $$;

CREATE OR REPLACE FUNCTION canonical_term(term jsonb, field text, depth integer, may_be_any boolean DEFAULT false)
RETURNS jsonb
LANGUAGE plpgsql AS $$
DECLARE
    tag constant text := tag_of(term, field, depth);
    parts constant integer := jsonb_array_length(term) - 1;
    word text;
BEGIN
    IF parts = 1 AND jsonb_typeof(term -> 1) = 'string' AND tag IN ('text', 'number', 'duration', 'time', 'var') THEN
        word := CASE tag WHEN 'text' THEN nfc(term ->> 1)
                         WHEN 'time' THEN CASE WHEN is_plain_time(term ->> 1) THEN term ->> 1 ELSE show_time(read_time(term ->> 1, field)) END
                         WHEN 'var' THEN canonical_name(term -> 1, field)
                         ELSE read_number(term ->> 1, field)::text END;
        RETURN CASE WHEN word = term ->> 1 THEN term ELSE jsonb_build_array(tag, word) END;
    ELSIF parts = 2 AND tag IN ('+', '-', '*', '/') THEN
        IF 'text' IN (term -> 1 ->> 0, term -> 2 ->> 0) THEN
            PERFORM bad_input(field, 'text takes no arithmetic');
        END IF;
        RETURN jsonb_build_array(tag, canonical_term(term -> 1, field, depth + 1), canonical_term(term -> 2, field, depth + 1));
    ELSIF parts >= 1 AND tag = 'apply' THEN
        word := canonical_name(term -> 1, field);
        IF is_keyword(word) OR word ~ '^([0-9]+[smhd]?|sum|min|max)$' THEN
            PERFORM bad_input(field, format('%s cannot name a function', word));
        END IF;
        RETURN jsonb_build_array(tag, word) || canonical_terms(term - 0 - 0, field, depth + 1);
    ELSIF parts = 3 AND tag IN ('count', 'total') THEN
        RETURN jsonb_build_array(tag, canonical_name(term -> 1, field), canonical_set(term -> 2, field, depth + 1),
                                 CASE tag WHEN 'count' THEN canonical_formula(term -> 3, field, depth + 1, 'other')
                                          ELSE canonical_term(term -> 3, field, depth + 1) END);
    ELSIF parts = 0 AND tag = 'any' AND may_be_any THEN
        RETURN term;
    END IF;
    PERFORM bad_input(field, CASE WHEN term = '["any"]' THEN '_ may stand only in a premise or a pattern'
                                  ELSE format('%s is not a term', left(term::text, 60)) END);
END $$;

CREATE OR REPLACE FUNCTION atom_of(literal jsonb) RETURNS jsonb
LANGUAGE sql IMMUTABLE
RETURN CASE WHEN literal ->> 0 = 'not' THEN literal -> 1 ELSE literal END;

CREATE OR REPLACE FUNCTION args_of(literal jsonb) RETURNS jsonb
LANGUAGE sql IMMUTABLE
RETURN atom_of(literal) - 0 - 0;

CREATE OR REPLACE FUNCTION predicate_of(literal jsonb) RETURNS text
LANGUAGE sql IMMUTABLE
RETURN (atom_of(literal) ->> 1) || '/' || (jsonb_array_length(atom_of(literal)) - 2)::text;

CREATE OR REPLACE FUNCTION is_fact(tree jsonb) RETURNS boolean
LANGUAGE sql IMMUTABLE
RETURN atom_of(tree) ->> 0 = 'atom'
       AND '["text", "number", "time", "duration"]' @> jsonb_path_query_array(args_of(tree), 'lax $[*][0]');

CREATE OR REPLACE FUNCTION has_variables(tree jsonb) RETURNS boolean
LANGUAGE sql IMMUTABLE
RETURN tree @? 'strict $.** ? (@[0] == "var")';

CREATE OR REPLACE FUNCTION canonical_pattern(pattern jsonb, field text, depth integer DEFAULT 1) RETURNS jsonb
LANGUAGE plpgsql AS $$
BEGIN
    pattern := canonical_formula(pattern, field, depth, 'inner premise');
    IF atom_of(pattern) ->> 0 <> 'atom' OR jsonb_path_query_array(args_of(pattern), 'lax $[*][0]') ?| '{+,-,*,/,apply,count,total}' THEN
        PERFORM bad_input(field, 'a pattern is one literal, whose arguments are values, variables or _');
    END IF;
    RETURN pattern;
END $$;

-- `parts` is [pattern, source, from, to].
CREATE OR REPLACE FUNCTION canonical_window(parts jsonb, field text, depth integer) RETURNS jsonb
LANGUAGE plpgsql AS $$
BEGIN
    IF tag_of(parts -> 1, field, depth) NOT IN ('text', 'var') THEN
        PERFORM bad_input(field, 'the source of a window is text or a variable');
    ELSIF has_functions(parts - 0) THEN
        PERFORM bad_input(field, 'the bounds of a window are values, variables or arithmetic on them');
    END IF;
    RETURN jsonb_build_array(canonical_pattern(parts -> 0, field, depth), canonical_term(parts -> 1, field, depth),
                             canonical_term(parts -> 2, field, depth), canonical_term(parts -> 3, field, depth));
END $$;

-- What may stand in a formula depends on its place:
--   claim          the top, under any leading foralls
--   consequent     the right side of a rule, where a further -> brings more premises
--   premises       a rule's whole left side: at_least, and all that a premise may hold
--   premise        one of the conjuncts there: absent, aggregates, and _
--   inner premise  deeper among the premises: _
--   other          none of these
CREATE OR REPLACE FUNCTION canonical_formula(tree jsonb, field text, depth integer DEFAULT 1, place text DEFAULT 'claim')
RETURNS jsonb
LANGUAGE plpgsql AS $$
DECLARE
    tag constant text := tag_of(tree, field, depth);
    parts constant integer := jsonb_array_length(tree) - 1;
    in_premise constant boolean := place IN ('premises', 'premise', 'inner premise');
    result jsonb := jsonb_build_array(tag);
    part jsonb;
BEGIN
    IF tag = 'atom' AND parts >= 1 THEN
        result := jsonb_build_array(tag, canonical_name(tree -> 1, field));
        IF is_keyword(result ->> 1) OR result ->> 1 ~ '^[0-9]+[smhd]?$' THEN
            PERFORM bad_input(field, format('%s cannot name a predicate', result -> 1));
        END IF;
        FOR i IN 2..parts LOOP
            result := result || jsonb_build_array(canonical_term(tree -> i, field, depth + 1, in_premise));
        END LOOP;
        -- Its text would read as a constraint.
        IF result ->> 1 = 'all_different' AND parts > 1 OR result ->> 1 IN ('exactly', 'at_most') AND parts > 2 THEN
            PERFORM bad_input(field, format('%s cannot name a predicate with these arguments', result -> 1));
        END IF;
    ELSIF tag = 'in' AND parts = 2 THEN
        result := jsonb_build_array(tag, canonical_term(tree -> 1, field, depth + 1), canonical_set(tree -> 2, field, depth + 1));
    ELSIF tag = 'all_different' AND parts >= 1 THEN
        result := result || canonical_terms(tree - 0, field, depth + 1);
    ELSIF tag IN ('=', '!=', '<', '<=', '>', '>=') AND parts = 2 THEN
        result := jsonb_build_array(tag, canonical_term(tree -> 1, field, depth + 1), canonical_term(tree -> 2, field, depth + 1));
    ELSIF tag = 'not' AND parts = 1 THEN
        place := CASE WHEN in_premise AND tree -> 1 ->> 0 = 'atom' THEN 'inner premise' ELSE 'other' END;
        result := jsonb_build_array(tag, canonical_formula(tree -> 1, field, depth + 1, place));
    ELSIF tag IN ('and', 'or') AND parts >= 2 THEN
        place := CASE WHEN tag = 'and' AND place IN ('premises', 'premise') THEN 'premise'
                      WHEN in_premise THEN 'inner premise' ELSE 'other' END;
        FOR i IN 1..parts LOOP
            part := canonical_formula(tree -> i, field, depth + 1, place);
            result := result || CASE WHEN part ->> 0 = tag THEN part - 0 ELSE jsonb_build_array(part) END;
        END LOOP;
    ELSIF tag = '->' AND parts = 2 AND place IN ('claim', 'consequent') THEN
        place := CASE place WHEN 'claim' THEN 'premises' ELSE 'inner premise' END;
        result := jsonb_build_array(tag, canonical_formula(tree -> 1, field, depth + 1, place),
                                    canonical_formula(tree -> 2, field, depth + 1, 'consequent'));
    ELSIF tag IN ('->', '<->', 'xor') AND parts = 2 THEN
        result := jsonb_build_array(tag, canonical_formula(tree -> 1, field, depth + 1, 'other'),
                                    canonical_formula(tree -> 2, field, depth + 1, 'other'));
    ELSIF tag IN ('forall', 'exists') AND parts = 2 THEN
        place := CASE WHEN tag = 'forall' AND place = 'claim' THEN 'claim' ELSE 'other' END;
        result := jsonb_build_array(tag, canonical_name(tree -> 1, field), canonical_formula(tree -> 2, field, depth + 1, place));
    ELSIF tag = 'at_least' AND parts IN (2, 3) THEN
        part := canonical_term(tree -> 1, field, depth + 1);
        IF place <> 'premises' OR part ->> 0 <> 'number' OR part ->> 1 !~ '^[1-9][0-9]*$' THEN
            PERFORM bad_input(field, 'at_least takes a whole count of 1 or more, and is its rule''s only premise');
        END IF;
        result := jsonb_build_array(tag, part, canonical_pattern(tree -> 2, field, depth + 1));
        IF parts = 3 THEN
            part := canonical_term(tree -> 3, field, depth + 1);
            IF part ->> 0 <> 'duration' OR starts_with(part ->> 1, '-') OR args_of(result -> 2) = '[]' THEN
                PERFORM bad_input(field, 'at_least takes a duration last, and then its pattern''s last argument is a time');
            END IF;
            result := result || jsonb_build_array(part);
        END IF;
    ELSIF (tag = 'absent' AND parts = 4 OR tag IN ('sum', 'min', 'max') AND parts = 6) AND place NOT IN ('premises', 'premise') THEN
        PERFORM bad_input(field, format('%s may only be one of a rule''s premises', tag));
    ELSIF tag = 'absent' AND parts = 4 THEN
        result := result || canonical_window(tree - 0, field, depth + 1);
    ELSIF tag IN ('sum', 'min', 'max') AND parts = 6 THEN
        result := jsonb_build_array(tag, canonical_term(tree -> 1, field, depth + 1), canonical_term(tree -> 2, field, depth + 1))
                  || canonical_window(tree - 0 - 0 - 0, field, depth + 1);
        part := jsonb_path_query_array(args_of(result -> 3), 'strict $[*] ? (@[0] == "var")[1]');
        IF result -> 1 ->> 0 <> 'var' OR result -> 2 ->> 0 <> 'var' OR part ? (result -> 1 ->> 1) OR NOT part ? (result -> 2 ->> 1) THEN
            PERFORM bad_input(field, format('%s binds a variable that is not in its pattern, and ranges over one that is', tag));
        END IF;
    ELSE
        PERFORM bad_input(field, format('%s is not a formula', left(tree::text, 60)));
    END IF;
    IF depth = 1 AND result::text ~ '"(set|range)"' AND cases_in(result) > @FORMULA_CASES@ THEN  -- Only a set makes cases.
        PERFORM bad_input(field, 'the sets that it ranges over make more than @FORMULA_CASES@ cases');
    END IF;
    RETURN result;
END $$;
