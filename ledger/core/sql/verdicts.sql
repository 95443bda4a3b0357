-- What verifiers are shown, and how their verdicts are recorded. A verifier reads, checks, and only then takes the head.

-- A verifier looks through a step whose formula is more than one fact, to the inputs and facts that are its ground.
CREATE OR REPLACE FUNCTION is_seen_through(n nodes) RETURNS boolean
LANGUAGE sql IMMUTABLE
RETURN n.source IS NULL AND n.tree IS NOT NULL AND NOT n.is_fact;

-- A step with its parents and, unless it is shown `as_prose`, enough of those beneath them to pass the limit.
-- The origins that a count needs are withheld while a verdict to come could change them, unless it is shown `as_it_is`.
CREATE OR REPLACE FUNCTION steps_shown(lid integer, ids bigint[], as_prose boolean DEFAULT false, as_it_is boolean DEFAULT false)
RETURNS SETOF jsonb
LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN QUERY
    SELECT jsonb_build_object('node_id', n.node_id, 'claim', n.claim, 'tree', n.tree, 'assumptions', n.assumptions,
                              'transform', n.transform_type, 'parent_ids', n.parent_ids, 'nodes', (
        WITH RECURSIVE walk (id) AS (
            SELECT unnest(n.parent_ids)
            UNION
            SELECT unnest(x.parent_ids) FROM walk, node_at(lid, walk.id) x WHERE is_seen_through(x) AND NOT as_prose
        ), under AS (
            SELECT x AS p, bool_or(strpos(x.formula, 'at_least(') > 0) OVER () AS is_counted
            FROM (SELECT * FROM walk LIMIT cardinality(n.parent_ids) + @GROUND_NODES@ + 1) walk, node_at(lid, walk.id) x)
        SELECT jsonb_agg(jsonb_build_object(
            'node_id', (p).node_id, 'claim', (p).claim, 'tree', (p).tree, 'label', (p).label, 'role', (p).role, 'source', (p).source,
            'origin', (p).origin, 'timestamp', show_time((p).stamped_at), 'excerpt', CASE WHEN as_prose THEN (p).excerpt END,
            'is_passage', (p).thread IS NOT NULL,
            'parent_ids', CASE WHEN is_seen_through(p) AND NOT as_prose THEN (p).parent_ids ELSE '{}' END,
            'root_origins', CASE WHEN is_counted AND (p).is_fact THEN (
                SELECT confirming_origins(p, s) FROM state_at(lid, (p).node_id) s
                WHERE as_it_is OR (p).source IS NOT NULL OR NOT (s.standing = 'pending' OR s.awaits_verdict AND s.assurance IS NULL))
                            ELSE '{}' END) ORDER BY (p).node_id)
        FROM under))
    FROM unnest(ids) id, node_at(lid, id) n
    ORDER BY n.node_id;
END $$;

-- Whose turn it is at a formal step: the first of a chain of verifiers that is not revoked, and has not abstained.
-- An abstention for any version, '*', is made by a verifier before it, and lapses if all of those are revoked.
-- A NULL version is one that the caller has not read yet, and so is taken to be new.
CREATE OR REPLACE FUNCTION next_verifier(n nodes, names text[], versions text[]) RETURNS text
LANGUAGE plpgsql STABLE AS $$
DECLARE
    follows boolean := false;
BEGIN
    IF n.tree IS NULL THEN
        RETURN NULL;
    END IF;
    FOR i IN 1..cardinality(names) LOOP
        CONTINUE WHEN is_revoked(n.ledger_id, names[i], versions[i]);
        IF NOT EXISTS (SELECT FROM abstentions a WHERE (a.node_id, a.ledger_id, a.verifier) = (n.node_id, n.ledger_id, names[i])
                                                   AND (a.version = versions[i] OR a.version = '*' AND follows)) THEN
            RETURN names[i];
        END IF;
        follows := true;
    END LOOP;
    RETURN NULL;
END $$;

CREATE OR REPLACE FUNCTION ledger_client.abstain(ledger_name text, verifier_name text, verifier_version text, ids bigint[])
RETURNS void
LANGUAGE plpgsql SECURITY DEFINER SET search_path = ledger_private, pg_temp AS $$
DECLARE
    lid constant integer := keep_ledger(granted_ledger(ledger_name));
BEGIN
    INSERT INTO abstentions SELECT lid, unnest(ids), verifier_name, verifier_version ON CONFLICT DO NOTHING;
END $$;

-- Formal steps that await the last of a chain of verifiers: those `among` some ids, or else the next page.
CREATE OR REPLACE FUNCTION ledger_client.pending_steps(ledger_name text, names text[], versions text[],
                                                       among bigint[], after_id bigint, page integer) RETURNS SETOF jsonb
LANGUAGE plpgsql STABLE SECURITY DEFINER SET search_path = ledger_private, pg_temp AS $$
DECLARE
    lid constant integer := granted_ledger(ledger_name);
    asking constant text := names[cardinality(names)];
BEGIN
    IF among IS NULL THEN
        among := ARRAY(SELECT s.node_id FROM states s, node_at(lid, s.node_id) n
                       WHERE s.ledger_id = lid AND s.awaits_verdict AND s.node_id > after_id
                         AND next_verifier(n, names, versions) = asking
                       ORDER BY s.node_id LIMIT page);
    ELSE
        among := ARRAY(SELECT DISTINCT id FROM unnest(among) id, state_at(lid, id) s, node_at(lid, id) n
                       WHERE s.awaits_verdict AND next_verifier(n, names, versions) = asking);
    END IF;
    RETURN QUERY SELECT steps_shown(lid, among);
END $$;

-- A premise is an earlier node, or an earlier lemma.
CREATE OR REPLACE FUNCTION read_warrant(given jsonb, step_id bigint, path text) RETURNS jsonb
LANGUAGE plpgsql AS $$
DECLARE
    warrant constant jsonb := checked_object(given, path, '{
        "parts": "list", "lemmas": "list", "needless": "nodes", "own_words": [true], "turn_before": [true], "transform": "name"}', '{}');
    lemmas constant integer := coalesce(jsonb_array_length(warrant -> 'lemmas'), 0);
    item record;
BEGIN
    IF NOT transform_descriptions() ? (warrant ->> 'transform') OR lemmas > 0 AND NOT warrant ? 'parts' THEN
        PERFORM bad_input(path, 'its transform is a known one, and it has parts if it has lemmas');
    END IF;
    FOR item IN
        SELECT l.place - 1 AS earlier, checked_object(l.lemma, path, '{"fact": "formula", "premises": "nodes"}', '{fact,premises}') AS fields
        FROM jsonb_array_elements(warrant -> 'lemmas') WITH ORDINALITY l (lemma, place)
        UNION ALL
        SELECT lemmas, checked_object(part, path, '{"premises": "nodes", "undated": [true]}', '{premises}')
        FROM jsonb_array_elements(warrant -> 'parts') part
    LOOP
        IF NOT is_fact(item.fields -> 'fact') OR EXISTS (
            SELECT FROM jsonb_array_elements(item.fields -> 'premises') id
            WHERE id = '0' OR id NOT BETWEEN to_jsonb(-item.earlier) AND to_jsonb(step_id - 1)) THEN
            PERFORM bad_input(path, 'a lemma is one fact, and a premise is an earlier node or an earlier lemma');
        END IF;
    END LOOP;
    RETURN nullif(warrant, '{}');
END $$;

CREATE OR REPLACE FUNCTION read_verdict(lid integer, item jsonb, path text) RETURNS verdicts
LANGUAGE plpgsql AS $$
DECLARE
    v verdicts;
    watch jsonb;
BEGIN
    item := checked_object(item, path, '{
        "node_id": "id", "verifier_type": "name", "verifier_version": "name", "grader_tier": ["exact", "human", "model"],
        "result": ["pass", "fail"], "score": "fraction", "reason": "text", "watches": "list", "warrant": "object",
        "failure": ["R-1", "R-2", "R-3", "R-4", "R-5", "R-6", "R-7", "R-8", "R-9", "R-10", "R-11", "R-12", "R-13", "R-14",
                    "R-15", "R-16", "R-17", "R-18"]}', '{node_id,verifier_type,verifier_version,grader_tier,result}');
    v.ledger_id := lid;
    v.node_id := item ->> 'node_id';
    v.verifier := item ->> 'verifier_type';
    v.version := item ->> 'verifier_version';
    v.grader := item ->> 'grader_tier';
    v.passed := item ->> 'result' = 'pass';
    v.score := item ->> 'score';
    v.failure := CASE WHEN NOT v.passed THEN coalesce(item ->> 'failure', 'R-3') END;
    v.reason := item ->> 'reason';
    v.salt := gen_random_uuid();
    IF item -> 'warrant' <> '{}' THEN
        v.warrant := read_warrant(item -> 'warrant', v.node_id, path || '.warrant');
    END IF;
    FOR i IN 0..coalesce(jsonb_array_length(item -> 'watches'), 0) - 1 LOOP
        watch := checked_object(item -> 'watches' -> i, path || '.watches',
                                '{"pattern": "list", "source": "text", "from": "time", "to": "time", "counted": "nodes"}',
                                '{pattern,source,from,to}');
        v.watches := coalesce(v.watches, '[]')
                     || (watch || jsonb_build_object('pattern', canonical_pattern(watch -> 'pattern', path || '.watches.pattern'),
                                                     'counted', stored_ids(coalesce(watch -> 'counted', '[]'))));
    END LOOP;
    RETURN v;
END $$;

-- The one function that adds verdicts to stored steps. It makes the steps findable by what the verdicts say of them.
CREATE OR REPLACE FUNCTION insert_verdict(v verdicts) RETURNS void
LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO verdicts SELECT v.*;
    IF v.watches IS NOT NULL OR v.warrant ? 'lemmas' OR v.grader <> 'exact' THEN
        PERFORM index_verdicts(v.ledger_id, v.node_id);
    END IF;
END $$;

CREATE OR REPLACE FUNCTION index_verdicts(lid integer, id bigint) RETURNS void
LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO watchers SELECT * FROM watcher_rows(lid, id) ON CONFLICT DO NOTHING;
    INSERT INTO lookups SELECT lid, k, id FROM node_at(lid, id) n, verdict_keys(n) k ON CONFLICT DO NOTHING;
END $$;

-- An auditor who finds a step unsupported fails it, as a person. The version is their login, so that it can be revoked.
CREATE OR REPLACE FUNCTION add_auditors_fail(head ledgers, id bigint, failure text, reason text) RETURNS ledgers
LANGUAGE plpgsql AS $$
BEGIN
    head.last_verdict_id := head.last_verdict_id + 1;
    PERFORM insert_verdict(ROW(head.ledger_id, head.last_verdict_id, head.position, id, 'audit', actor(), 'human', false, NULL, failure,
                               reason, NULL, actor(), gen_random_uuid(), NULL, NULL)::verdicts);
    RETURN head;
END $$;

-- Adds verdicts, and returns the steps that are then to be settled.
CREATE OR REPLACE FUNCTION add_verdicts(INOUT head ledgers, given jsonb, OUT judged bigint[])
LANGUAGE plpgsql AS $$
DECLARE
    lid constant integer := head.ledger_id;
    item jsonb;
    n nodes;
    v verdicts;
BEGIN
    judged := '{}';
    FOR item IN SELECT jsonb_array_elements(given) LOOP
        v := read_verdict(lid, item, 'verdict');
        IF narrowed_to() IS NOT NULL AND (v.grader = 'human') <> holds_role('reviewer') THEN
            PERFORM forbid(format('%s cannot give this verdict', actor()), 'A person reviews with a login, or a reviewer''s token.');
        END IF;
        n := existing_node(lid, v.node_id);
        IF n.source IS NOT NULL AND (n.copies_agent AND v.grader = 'human') IS NOT TRUE THEN
            PERFORM bad_input(format('node %s', v.node_id), 'it is an input, and only a step or a copy of an agent''s words takes a verdict');
        END IF;
        IF v.grader = 'human' THEN
            head := dismiss_labels(head, v.node_id);
        END IF;
        -- While it was being checked, the step may have been erased, or another worker may have given this same verdict.
        CONTINUE WHEN n.erased_seal IS NOT NULL OR (
            SELECT (o.verifier, o.version, o.passed, o.score, o.failure, o.watches, o.warrant)
                   IS NOT DISTINCT FROM (v.verifier, v.version, v.passed, v.score, v.failure, v.watches, v.warrant)
            FROM verdicts_of(lid, v.node_id) o WHERE o.grader = v.grader
            ORDER BY o.verdict_id DESC LIMIT 1);
        head.last_verdict_id := head.last_verdict_id + 1;
        v.verdict_id := head.last_verdict_id;
        v.position := head.position;
        v.login := CASE v.grader WHEN 'human' THEN actor() ELSE login() END;  -- A check is never a principal's.
        PERFORM insert_verdict(v);
        judged := judged || v.node_id;
    END LOOP;
END $$;

-- Records verdicts. `submitted` are derivations that this login has just submitted and verified: what has become of
-- each enters the log, and is returned.
CREATE OR REPLACE FUNCTION ledger_client.judge(ledger_name text, given jsonb, submitted bigint[]) RETURNS SETOF jsonb
LANGUAGE plpgsql SECURITY DEFINER SET search_path = ledger_private, pg_temp AS $$
DECLARE
    added constant record := add_verdicts(begin_write(ledger_name), given);
    head ledgers := settle(added.head, added.judged);
    lid constant integer := head.ledger_id;
    outcome jsonb;
    d derivations;
BEGIN
    FOR d IN
        SELECT own.*
        FROM unnest(submitted) id,
             LATERAL (SELECT * FROM derivations x WHERE x.derivation_id = id AND x.ledger_id = lid OFFSET 0) own
        WHERE (SELECT c.login FROM chain c WHERE c.position = own.position AND c.ledger_id = lid) = actor()
    LOOP
        outcome := outcome_of(d, head.written_at);
        IF outcome ->> 'status' <> d.status THEN
            INSERT INTO outcomes (ledger_id, outcome_id, derivation_id, status, verdict_id)
            SELECT lid, head.last_outcome_id + 1, d.derivation_id, outcome ->> 'status',
                   (SELECT f.verdict_id FROM deciding_verdict(lid, (outcome -> 'nodes' -> (outcome ->> 'failed_node'))::bigint) f)
            ON CONFLICT DO NOTHING;
            head.last_outcome_id := head.last_outcome_id + FOUND::integer;
        END IF;
        RETURN NEXT outcome;
    END LOOP;
    PERFORM end_write(head, 'verify');
END $$;

CREATE OR REPLACE FUNCTION ledger.judge(ledger_name text, verdict jsonb) RETURNS void
LANGUAGE plpgsql SECURITY DEFINER SET search_path = ledger_private, pg_temp AS $$
BEGIN
    IF narrowed_to() IS NOT NULL THEN
        PERFORM forbid(format('%s cannot give a verdict', actor()), 'That takes a login with the role ledger_verifier.');
    END IF;
    PERFORM ledger_client.judge(ledger_name, jsonb_build_array(verdict), '{}');
END $$;

-- A person's verdict, under their own name. They have `seen` what last_objection() gave, if they say.
CREATE OR REPLACE FUNCTION ledger_client.review(ledger_name text, verdict jsonb, seen text) RETURNS void
LANGUAGE plpgsql SECURITY DEFINER SET search_path = ledger_private, pg_temp AS $$
DECLARE
    head constant ledgers := begin_write(ledger_name);
    latest constant record := last_objection(head.ledger_id, (verdict -> 'node_id')::bigint);
    added record;
BEGIN
    IF seen <> latest.mark THEN
        PERFORM bad_input(format('node %s', verdict -> 'node_id'), format('it has changed since you saw it: %s. Nothing was recorded', latest.news));
    END IF;
    added := add_verdicts(head, jsonb_build_array(
        verdict || jsonb_build_object('verifier_type', 'review', 'verifier_version', actor(), 'grader_tier', 'human')));
    PERFORM end_write(settle(added.head, added.judged), 'review');
END $$;

-- [id, tree] for each of the nodes that exists, with a null tree unless it is its own ground. A verifier checks new steps against these.
CREATE OR REPLACE FUNCTION ledger_client.cited_formulas(ledger_name text, ids bigint[]) RETURNS jsonb
LANGUAGE plpgsql STABLE SECURITY DEFINER SET search_path = ledger_private, pg_temp AS $$
DECLARE
    lid constant integer := granted_ledger(ledger_name);
BEGIN
    RETURN (SELECT coalesce(jsonb_agg(jsonb_build_array(id, CASE WHEN NOT is_seen_through(n) THEN n.tree END)), '[]') FROM unnest(ids) id, node_at(lid, id) n);
END $$;
