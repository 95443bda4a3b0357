-- Finds the facts that match a pattern. Keys are short hashes: a collision costs time, since every hit is unified.
--
-- `nodes` has an index for a fact's predicate, and one for each of its first three arguments. A key's last three bits say
-- which has it. Further arguments, the parts of a conjunction, rules, and what finds prose are in the table `lookups`.

CREATE OR REPLACE FUNCTION short_key(content text) RETURNS bigint
LANGUAGE sql IMMUTABLE
RETURN hashtextextended(content COLLATE "C", 0);

CREATE OR REPLACE FUNCTION signature_of(literal jsonb) RETURNS text
LANGUAGE sql IMMUTABLE
RETURN (literal ->> 0) || ' ' || (atom_of(literal) ->> 1) || '/' || (jsonb_array_length(atom_of(literal)) - 2)::text;

CREATE OR REPLACE FUNCTION fact_key(words text, place integer) RETURNS bigint
LANGUAGE sql IMMUTABLE
RETURN hashtext(words)::bigint * 8 + least(place, 4);

-- The keys under which facts that match `pattern` are found: one for each argument that is known, then the predicate's.
CREATE OR REPLACE FUNCTION keys_of(pattern jsonb, bindings jsonb DEFAULT '{}') RETURNS bigint[]
LANGUAGE plpgsql IMMUTABLE STRICT AS $$
DECLARE
    atom constant jsonb := atom_of(pattern);
    predicate constant text := CASE pattern ->> 0 WHEN 'not' THEN 'not ' ELSE '' END || (atom ->> 1);
    keys bigint[] := '{}';
    arg jsonb;
BEGIN
    FOR i IN 1..jsonb_array_length(atom) - 2 LOOP
        arg := atom -> i + 1;
        keys := keys || fact_key(predicate || ' ' || (CASE arg ->> 0 WHEN 'var' THEN bindings -> (arg ->> 1) ELSE arg END ->> 1), i);
    END LOOP;
    RETURN array_remove(keys, NULL) || fact_key(predicate, 0);
END $$;

-- Where the indexes of facts have a key's hash near an id. An entry serves 64 ids, so a common key takes little room.
CREATE OR REPLACE FUNCTION filed(hash integer, lid integer, id bigint) RETURNS bigint
LANGUAGE sql IMMUTABLE
RETURN paired(hash # lid, least(id >> 6, 4294967295));

-- `node_id + 0` keeps a range of ids from tempting the planner to the primary key.
CREATE OR REPLACE FUNCTION found_by(lid integer, wanted bigint, after_id bigint DEFAULT 0, through_id bigint DEFAULT 9223372036854775807)
RETURNS SETOF bigint
LANGUAGE sql STABLE
BEGIN ATOMIC
    SELECT f.id
    FROM (SELECT n.node_id + 0, n.ledger_id, filed(hashtext(split_part(n.formula, '(', 1)), n.ledger_id, n.node_id)
          FROM nodes n WHERE wanted & 7 = 0 AND n.is_fact
          UNION ALL
          SELECT n.node_id + 0, n.ledger_id,
                 filed(hashtext(split_part(n.formula, '(', 1) || ' ' || coalesce(n.tree #>> '{2,1}', n.tree #>> '{1,2,1}')), n.ledger_id, n.node_id)
          FROM nodes n WHERE wanted & 7 = 1 AND n.is_fact AND coalesce(n.tree #>> '{2,1}', n.tree #>> '{1,2,1}') IS NOT NULL
          UNION ALL
          SELECT n.node_id + 0, n.ledger_id,
                 filed(hashtext(split_part(n.formula, '(', 1) || ' ' || coalesce(n.tree #>> '{3,1}', n.tree #>> '{1,3,1}')), n.ledger_id, n.node_id)
          FROM nodes n WHERE wanted & 7 = 2 AND n.is_fact AND coalesce(n.tree #>> '{3,1}', n.tree #>> '{1,3,1}') IS NOT NULL
          UNION ALL
          SELECT n.node_id + 0, n.ledger_id,
                 filed(hashtext(split_part(n.formula, '(', 1) || ' ' || coalesce(n.tree #>> '{4,1}', n.tree #>> '{1,4,1}')), n.ledger_id, n.node_id)
          FROM nodes n WHERE wanted & 7 = 3 AND n.is_fact AND coalesce(n.tree #>> '{4,1}', n.tree #>> '{1,4,1}') IS NOT NULL
         ) f (id, ledger_id, place)
    WHERE f.place BETWEEN filed((wanted >> 3)::integer, lid, greatest(after_id, 0)) AND filed((wanted >> 3)::integer, lid, through_id)
      AND f.ledger_id = lid AND f.id > after_id AND f.id <= through_id
    UNION ALL
    SELECT x.node_id FROM lookups x WHERE x.key = wanted AND x.ledger_id = lid AND x.node_id > after_id AND x.node_id <= through_id
    OFFSET 0;
END;

-- The facts that a node states outright: its formula, or the conjuncts of it.
CREATE OR REPLACE FUNCTION facts_in(n nodes) RETURNS SETOF jsonb
LANGUAGE sql IMMUTABLE
BEGIN ATOMIC
    SELECT n.tree WHERE n.is_fact AND n.tree IS NOT NULL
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

CREATE OR REPLACE FUNCTION needs_lookups(tree jsonb, is_fact boolean, source text, formula text) RETURNS boolean
LANGUAGE sql IMMUTABLE
RETURN tree IS NULL OR strpos(formula, 'not ') > 0
       OR CASE WHEN is_fact THEN tree -> 5 IS NOT NULL ELSE source IS NOT NULL OR tree ->> 0 <> 'and' END;

-- Keys for the runs of ten words in a text. Only the least of each three in a row is kept, so two texts that have twelve
-- words in common always share a key. Each Chinese or Japanese character is a word.
CREATE OR REPLACE FUNCTION run_keys(prose text) RETURNS bigint[]
LANGUAGE plpgsql IMMUTABLE STRICT AS $$
DECLARE
    spaced constant text := CASE WHEN octet_length(prose) = length(prose) THEN prose
                                 ELSE regexp_replace(prose, '[\u3040-\u9fff]', ' \& ', 'g') END;
    words constant text[] := array_remove(regexp_split_to_array(lower(spaced COLLATE "C"), '[^a-z0-9\u00c0-\u1fff\u3040-\ud7ff]'), '');
    runs bigint[];
    kept bigint[] := '{}';
BEGIN
    FOR i IN 1..cardinality(words) - 9 LOOP
        runs[i] := short_key(array_to_string(words[i:i + 9], ' '));
        CONTINUE WHEN i < 3 OR least(runs[i - 2], runs[i - 1], runs[i]) = kept[cardinality(kept)];
        kept := kept || least(runs[i - 2], runs[i - 1], runs[i]);
    END LOOP;
    RETURN kept;
END $$;

-- A node's keys in `lookups`, apart from those that its verdicts give it.
CREATE OR REPLACE FUNCTION lookup_keys(n nodes) RETURNS bigint[]
LANGUAGE sql IMMUTABLE
RETURN CASE WHEN n.memory_key IS NOT NULL THEN run_keys(n.claim) || short_key('memory keys') || short_key('memory key ' || n.memory_key)
            WHEN n.tree IS NULL THEN run_keys(n.claim)
            WHEN n.is_fact THEN (trim_array(keys_of(n.tree), 1))[4:]
            ELSE rule_keys(n) END || negation_keys(n.formula);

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
            PERFORM FROM found_by(lid, keys[i]) OFFSET enough - 1 LIMIT 1;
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
          FROM found_by(lid, wanted, after_id, through_id) id, node_at(lid, id) n WHERE n.is_fact
          OFFSET 0) hit
    WHERE hit.bindings IS NOT NULL;
END $$;
