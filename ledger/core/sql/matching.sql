-- Finds the facts that match a pattern. Lookup keys are short hashes: a collision costs time, since every hit is unified.

-- Joining through these two, laterally, costs one index probe a row whatever the statistics say.
CREATE OR REPLACE FUNCTION node_at(lid integer, id bigint) RETURNS SETOF nodes
LANGUAGE sql STABLE
BEGIN ATOMIC
    SELECT * FROM nodes n WHERE n.node_id = id AND n.ledger_id = lid OFFSET 0;
END;

CREATE OR REPLACE FUNCTION state_at(lid integer, id bigint) RETURNS SETOF states
LANGUAGE sql STABLE
BEGIN ATOMIC
    SELECT * FROM states s WHERE s.node_id = id AND s.ledger_id = lid OFFSET 0;
END;

CREATE OR REPLACE FUNCTION short_key(content text) RETURNS bigint
LANGUAGE sql IMMUTABLE
RETURN hashtextextended(content COLLATE "C", 0);

CREATE OR REPLACE FUNCTION signature_of(literal jsonb) RETURNS text
LANGUAGE sql IMMUTABLE
RETURN (literal ->> 0) || ' ' || (atom_of(literal) ->> 1) || '/' || (jsonb_array_length(atom_of(literal)) - 2)::text;

-- The keys under which facts that match `pattern` are found: one for each argument that is known, then the predicate's.
CREATE OR REPLACE FUNCTION keys_of(pattern jsonb, bindings jsonb DEFAULT '{}') RETURNS bigint[]
LANGUAGE plpgsql IMMUTABLE AS $$
DECLARE
    signature constant text := signature_of(pattern);
    atom constant jsonb := atom_of(pattern);
    keys bigint[] := '{}';
    arg jsonb;
BEGIN
    FOR i IN 0..jsonb_array_length(atom) - 3 LOOP
        arg := atom -> i + 2;
        keys := keys || short_key(signature || ' ' || i::text || ' ' || (CASE arg ->> 0 WHEN 'var' THEN bindings -> (arg ->> 1) ELSE arg END ->> 1));
    END LOOP;
    RETURN array_remove(keys, NULL) || short_key(signature);
END $$;

-- The facts that a node states outright: its formula, or the conjuncts of it.
CREATE OR REPLACE FUNCTION facts_in(n nodes) RETURNS SETOF jsonb
LANGUAGE sql IMMUTABLE
BEGIN ATOMIC
    SELECT n.tree WHERE n.is_fact
    UNION ALL
    SELECT part FROM jsonb_array_elements(n.tree - 0) part WHERE n.tree ->> 0 = 'and' AND is_fact(part);
END;

-- The key of the nodes that hold a fact, given as text, within a conjunction or a proof.
CREATE OR REPLACE FUNCTION inner_key(fact text) RETURNS bigint
LANGUAGE sql IMMUTABLE
RETURN short_key('within ' || fact);

-- No fact is denied in a ledger that has no node with this key, so most need look for no conflict.
CREATE OR REPLACE FUNCTION negation_keys(formula text) RETURNS bigint[]
LANGUAGE sql IMMUTABLE
RETURN CASE WHEN strpos(formula, 'not ') > 0 THEN ARRAY[short_key('negations')] END;

CREATE OR REPLACE FUNCTION has_negations(lid integer) RETURNS boolean
LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN EXISTS (SELECT FROM lookups x WHERE x.key = short_key('negations') AND x.ledger_id = lid);
END $$;

-- Besides implications and disjunctions, the rule engine takes an input that is a conjunction for a rule with no premises.
CREATE OR REPLACE FUNCTION rule_keys(n nodes) RETURNS bigint[]
LANGUAGE plpgsql IMMUTABLE AS $$
BEGIN
    IF n.tree ->> 0 = 'and' AND n.source IS NOT NULL THEN
        RETURN short_key('rules') || ARRAY(SELECT DISTINCT unnest(keys_of(fact) || inner_key(show_tree(fact))) FROM facts_in(n) fact);
    END IF;
    RETURN CASE WHEN n.tree ->> 0 IN ('->', '<->', 'or', 'forall') THEN ARRAY[short_key('rules')] ELSE '{}' END;
END $$;

CREATE OR REPLACE FUNCTION lookup_keys(n nodes) RETURNS bigint[]
LANGUAGE sql IMMUTABLE
RETURN CASE WHEN n.is_fact AND n.tree IS NOT NULL THEN keys_of(n.tree) ELSE rule_keys(n) END || negation_keys(n.formula);

-- `bindings`, extended so that the pattern is the fact, or NULL if it cannot be.
CREATE OR REPLACE FUNCTION unify(pattern jsonb, fact jsonb, bindings jsonb) RETURNS jsonb
LANGUAGE plpgsql IMMUTABLE STRICT AS $$
DECLARE
    wanted constant jsonb := atom_of(pattern);
    given constant jsonb := atom_of(fact);
    arg jsonb;
BEGIN
    IF pattern -> 0 <> fact -> 0 OR wanted -> 1 <> given -> 1 OR jsonb_array_length(wanted) <> jsonb_array_length(given) THEN
        RETURN NULL;
    END IF;
    FOR i IN 2..jsonb_array_length(wanted) - 1 LOOP
        arg := wanted -> i;
        IF arg ->> 0 = 'var' AND NOT bindings ? (arg ->> 1) THEN
            bindings := bindings || jsonb_build_object(arg ->> 1, given -> i);
        ELSIF arg ->> 0 <> 'any' AND given -> i <> (CASE arg ->> 0 WHEN 'var' THEN bindings -> (arg ->> 1) ELSE arg END) THEN
            RETURN NULL;
        END IF;
    END LOOP;
    RETURN bindings;
END $$;

-- Of several known arguments, one with few facts: fewer than 8, or than 8 times the fewest. No list is read further.
CREATE OR REPLACE FUNCTION narrowest_key(lid integer, keys bigint[]) RETURNS bigint
LANGUAGE plpgsql STABLE AS $$
DECLARE
    enough bigint := 8;
BEGIN
    WHILE cardinality(keys) > 2 LOOP
        FOR i IN 1..cardinality(keys) - 1 LOOP
            PERFORM FROM lookups x WHERE x.key = keys[i] AND x.ledger_id = lid OFFSET enough - 1 LIMIT 1;
            IF NOT FOUND THEN
                RETURN keys[i];
            END IF;
        END LOOP;
        enough := enough * 8;
    END LOOP;
    RETURN keys[1];
END $$;

-- Every node, whatever its status, whose formula is a fact that matches.
CREATE OR REPLACE FUNCTION matching(lid integer, pattern jsonb, known jsonb DEFAULT '{}',
                                    after_id bigint DEFAULT 0, through_id bigint DEFAULT 9223372036854775807)
RETURNS TABLE (node_id bigint, bindings jsonb)
LANGUAGE plpgsql STABLE AS $$
DECLARE
    wanted constant bigint := narrowest_key(lid, keys_of(pattern, known));
BEGIN
    RETURN QUERY
    SELECT hit.node_id, hit.bindings
    FROM (SELECT n.node_id, unify(pattern, n.tree, known) AS bindings
          FROM lookups x, node_at(lid, x.node_id) n
          WHERE x.key = wanted AND x.ledger_id = lid AND x.node_id > after_id AND x.node_id <= through_id AND n.is_fact
          OFFSET 0) hit
    WHERE hit.bindings IS NOT NULL;
END $$;
