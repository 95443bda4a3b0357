-- What verifiers are shown, and how their verdicts are recorded. A verifier reads, checks, and only then takes the head.

CREATE OR REPLACE FUNCTION steps_shown(lid integer, ids bigint[], with_excerpts boolean DEFAULT false) RETURNS SETOF jsonb
LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN QUERY
    SELECT jsonb_build_object('node_id', n.node_id, 'claim', n.claim, 'tree', n.tree, 'assumptions', n.assumptions, 'parents', (
        SELECT jsonb_agg(jsonb_build_object(
            'node_id', p.node_id, 'claim', p.claim, 'tree', p.tree, 'label', p.label, 'role', p.role, 'source', p.source,
            'origin', p.origin, 'timestamp', show_time(p.stamped_at), 'excerpt', CASE WHEN with_excerpts THEN p.excerpt END,
            'root_origins', CASE WHEN counting.needed THEN confirming_origins(p) ELSE '{}' END) ORDER BY p.node_id)
        FROM unnest(n.parent_ids) parent_id, node_at(lid, parent_id) p))
    FROM unnest(ids) id, node_at(lid, id) n,
         LATERAL (SELECT EXISTS (SELECT FROM unnest(n.parent_ids) parent_id, node_at(lid, parent_id) p
                                 WHERE strpos(p.formula, 'at_least(') > 0) AS needed OFFSET 0) counting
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
        CONTINUE WHEN EXISTS (
            SELECT FROM verifiers r WHERE (r.name, r.ledger_id, r.version) = (names[i], n.ledger_id, versions[i]) AND r.revoked);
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
LANGUAGE sql SECURITY DEFINER SET search_path = ledger_private, pg_temp
BEGIN ATOMIC
    INSERT INTO abstentions SELECT granted_ledger(ledger_name), unnest(ids), verifier_name, verifier_version ON CONFLICT DO NOTHING;
END;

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

CREATE OR REPLACE FUNCTION read_verdict(lid integer, item jsonb, path text) RETURNS verdicts
LANGUAGE plpgsql AS $$
DECLARE
    v verdicts;
    watch jsonb;
BEGIN
    item := checked_object(item, path, '{
        "node_id": "id", "verifier_type": "name", "verifier_version": "name", "grader_tier": ["exact", "human", "model"],
        "result": ["pass", "fail"], "score": "fraction", "reason": "text", "watches": "list",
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

-- Records verdicts. `submitted` are derivations that this login has just submitted and verified: what has become of
-- each enters the log, and is returned.
CREATE OR REPLACE FUNCTION ledger_client.judge(ledger_name text, given jsonb, submitted bigint[]) RETURNS SETOF jsonb
LANGUAGE plpgsql SECURITY DEFINER SET search_path = ledger_private, pg_temp AS $$
DECLARE
    head ledgers := begin_write(ledger_name);
    lid constant integer := head.ledger_id;
    judged bigint[] := '{}';
    item jsonb;
    outcome jsonb;
    n nodes;
    v verdicts;
    d derivations;
BEGIN
    FOR item IN SELECT jsonb_array_elements(given) LOOP
        v := read_verdict(lid, item, 'verdict');
        IF v.grader = 'human' AND narrowed_to() IS NOT NULL THEN
            PERFORM forbid(format('%s cannot give a verdict', actor()), 'A person reviews with a login of their own.');
        END IF;
        n := existing_node(lid, v.node_id);
        IF n.source IS NOT NULL THEN
            PERFORM bad_input('verdict.node_id', format('node %s is an input, and only a step takes a verdict', v.node_id));
        END IF;
        IF v.grader = 'human' THEN
            PERFORM dismiss_labels(head, v.node_id);
        END IF;
        -- While it was being checked, the step may have been erased, or another worker may have given this same verdict.
        CONTINUE WHEN n.erased_seal IS NOT NULL OR (
            SELECT (o.verifier, o.version, o.passed, o.score, o.watches) IS NOT DISTINCT FROM (v.verifier, v.version, v.passed, v.score, v.watches)
            FROM verdicts o WHERE o.node_id = v.node_id AND o.ledger_id = lid AND o.grader = v.grader
            ORDER BY o.verdict_id DESC LIMIT 1);
        head.last_verdict_id := head.last_verdict_id + 1;
        v.verdict_id := head.last_verdict_id;
        v.position := head.position;
        v.login := login();  -- A verdict is never a principal's.
        INSERT INTO verdicts SELECT v.*;
        IF v.watches IS NOT NULL THEN
            INSERT INTO watchers SELECT * FROM watcher_rows(lid, v.node_id) ON CONFLICT DO NOTHING;
        END IF;
        judged := judged || v.node_id;
    END LOOP;
    head := settle(head, judged);

    FOR d IN
        SELECT own.*
        FROM unnest(submitted) id,
             LATERAL (SELECT * FROM derivations x WHERE x.derivation_id = id AND x.ledger_id = lid OFFSET 0) own
        WHERE (SELECT c.login FROM chain c WHERE c.position = own.position AND c.ledger_id = lid) = actor()
    LOOP
        outcome := outcome_of(d, head.written_at) || named_nodes(d);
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
