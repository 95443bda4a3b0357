-- Reads a submitted record into draft nodes. Whatever is malformed raises an error that names the field.

INSERT INTO transform_types (name, description) VALUES
    ('conjunction', 'Joins claims, or takes one out of several.'),
    ('comparison', 'Compares quantities.'),
    ('temporal_ordering', 'Orders events in time.'),
    ('identity_join', 'Joins records that are about the same thing.'),
    ('subsumption', 'Goes from a kind to its members, or to a wider kind.'),
    ('arithmetic', 'Computes a value.'),
    ('rule_application', 'Applies a rule to facts.'),
    ('elimination', 'Rules out all the alternatives but one.'),
    ('aggregation', 'Counts or pools reports. They may share no origin.'),
    ('consistency_check', 'Tests whether claims can hold together.'),
    ('direct_entailment', 'Draws what the parents imply.'),
    ('domain_specific', 'Uses knowledge of one field.'),
    ('other', 'None of the others.')
ON CONFLICT (name) DO UPDATE SET description = excluded.description;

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

-- `fields` gives each field's type, or the list of its values. A null is the same as no field. The result has no nulls,
-- and its formula is canonical.
CREATE OR REPLACE FUNCTION checked_object(given jsonb, path text, fields jsonb, required text[]) RETURNS jsonb
LANGUAGE plpgsql AS $$
DECLARE
    key text;
    value jsonb;
    field text;
    expected text;
BEGIN
    IF jsonb_typeof(given) IS DISTINCT FROM 'object' THEN
        PERFORM bad_input(coalesce(path, 'record'), 'expected a JSON object');
    END IF;
    FOR key, value IN SELECT * FROM jsonb_each(given) LOOP
        field := concat_ws('.', path, left(key, 100));
        IF NOT fields ? key THEN
            PERFORM bad_input(field, 'there is no such field');
        ELSIF value = 'null' THEN
            given := given - key;
            CONTINUE;
        END IF;
        CASE fields ->> key
            WHEN 'name' THEN value := to_jsonb(checked_text(value, field, @NAME_BYTES@));
            WHEN 'text' THEN value := to_jsonb(checked_text(value, field, @CLAIM_BYTES@));
            WHEN 'excerpt' THEN value := to_jsonb(checked_text(value, field, @EXCERPT_BYTES@));
            WHEN 'time' THEN value := to_jsonb(read_time(value #>> '{}', field));
            WHEN 'formula' THEN given := given || jsonb_build_object(key, canonical_formula(value, field));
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
                expected := CASE WHEN jsonb_typeof(value) <> 'array' OR value @? 'strict $[*] ? (!(@.type() == "string"
                                          || @.type() == "number" && @ == @.floor() && @.abs() < 1e18))'
                                 THEN 'a list of names in this record and integer ids of stored nodes' END;
            ELSE
                expected := CASE WHEN NOT fields -> key @> jsonb_build_array(value) THEN 'one of ' || (fields ->> key) END;
        END CASE;
        IF expected IS NOT NULL THEN
            PERFORM bad_input(field, 'expected ' || expected);
        END IF;
    END LOOP;
    FOREACH key IN ARRAY required LOOP
        IF NOT given ? key THEN
            PERFORM bad_input(concat_ws('.', path, key), 'this field is required');
        END IF;
    END LOOP;
    RETURN given;
END $$;

-- What inputs and steps have in common: the claim, its keys, the confidence and the end of validity.
CREATE OR REPLACE FUNCTION draft_claim(lid integer, item jsonb, path text) RETURNS nodes
LANGUAGE plpgsql AS $$
DECLARE
    n nodes;
    declared predicates;
    prose text;
BEGIN
    n.ledger_id := lid;
    n.label := item ->> 'epistemic_label';
    n.confidence := trim_scale(round(coalesce((item -> 'confidence')::numeric, 1), 20));
    n.valid_until := item ->> 'valid_until';
    n.has_period := false;
    n.tree := item -> 'formula';
    n.is_fact := coalesce(is_fact(n.tree), false);
    IF n.tree IS NOT NULL THEN
        n.formula := checked_text(to_jsonb(show_tree(n.tree)), path || '.formula', @CLAIM_BYTES@);
        n.claim_key := formal_claim_key(n.tree, n.formula);
        n.gloss := item ->> 'claim';
        IF n.is_fact THEN
            SELECT * INTO declared FROM declaration_of(lid, n.tree);
        END IF;
        n.claim := CASE WHEN declared.says IS NULL THEN n.formula ELSE say(n.tree, declared) END;
        prose := fold_space(n.claim);
    ELSIF item ?| '{claim,excerpt}' THEN
        n.claim := coalesce(item ->> 'claim', item ->> 'excerpt');
        prose := fold_space(n.claim);
        n.claim_key := key_of('prose:' || prose);
        IF octet_length(n.claim) > @CLAIM_BYTES@ THEN  -- Only an excerpt can be so long, and that is kept whole.
            n.claim := left(n.claim, @CLAIM_BYTES@ / 4 - 1) || '…';
        END IF;
    ELSE
        PERFORM bad_input(path, CASE WHEN item ? 'source' THEN 'an input needs a formula, a claim or an excerpt'
                                     ELSE 'a step needs a formula or a claim' END);
    END IF;
    n.text_key := key_of(fold_case(prose));
    RETURN n;
END $$;

CREATE OR REPLACE FUNCTION draft_input(lid integer, item jsonb, path text) RETURNS nodes
LANGUAGE plpgsql AS $$
DECLARE
    n nodes;
    changing text;
BEGIN
    item := checked_object(item, path, '{
        "evidence_id": "name", "source": "name", "formula": "formula", "claim": "text", "excerpt": "excerpt",
        "source_ref": "text", "origin": "text", "timestamp": "time", "valid_from": "time", "valid_until": "time",
        "epistemic_label": ["observed", "stated", "inferred", "speculative"], "role": ["evidence", "rule", "assumption"],
        "confidence": "fraction", "derived_from": "nodes"}', '{evidence_id,source}');
    n := draft_claim(lid, item, path);
    n.role := coalesce(item ->> 'role', CASE WHEN n.tree ->> 0 = '->' OR has_variables(n.tree) THEN 'rule' ELSE 'evidence' END);
    n.source := item ->> 'source';
    n.source_ref := item ->> 'source_ref';
    n.excerpt := item ->> 'excerpt';
    n.excerpt_hash := key_of(n.excerpt);
    n.origin := coalesce(item ->> 'origin', n.source_ref, 'sha256:' || hex(coalesce(n.excerpt_hash, n.claim_key)));
    n.origin_key := origin_key_of(n.source, n.origin);
    n.stamped_at := item ->> 'timestamp';
    n.starts_at := item ->> 'valid_from';
    n.valid_from := coalesce(n.starts_at, n.stamped_at);
    IF n.role = 'evidence' AND (n.stamped_at IS NULL OR NOT n.is_fact) THEN
        -- Only a stamped fact can be superseded, and any other would stand for ever beside its successors.
        SELECT p.name INTO changing FROM facts_in(n) fact, declaration_of(lid, fact) p
        WHERE fact ->> 0 = 'atom' AND p.latest_by IS NOT NULL;
        IF FOUND THEN
            PERFORM bad_input(path || CASE WHEN n.is_fact THEN '.timestamp' ELSE '.formula' END,
                              format('%s has latest_by, so its evidence is one fact alone, with a timestamp', changing));
        END IF;
    END IF;
    IF n.valid_until <= n.valid_from THEN
        PERFORM bad_input(path || '.valid_until', 'it must be later than valid_from, which defaults to the timestamp');
    END IF;
    RETURN n;
END $$;

CREATE OR REPLACE FUNCTION draft_step(lid integer, item jsonb, path text) RETURNS nodes
LANGUAGE plpgsql AS $$
DECLARE
    n nodes;
BEGIN
    item := checked_object(item, path, '{
        "node_id": "name", "formula": "formula", "claim": "text", "parent_node_ids": "nodes", "transform_type": "name",
        "assumptions": "texts", "confidence": "fraction", "valid_until": "time",
        "epistemic_label": ["observed", "stated", "inferred", "speculative"]}', '{node_id,parent_node_ids,transform_type}');
    n := draft_claim(lid, item, path);
    n.label := coalesce(n.label, 'inferred');
    n.transform_type := item ->> 'transform_type';
    SELECT ARRAY(SELECT a FROM jsonb_array_elements_text(item -> 'assumptions') a GROUP BY a ORDER BY a COLLATE "C")
    INTO n.assumptions
    FROM transform_types t WHERE t.name = n.transform_type;
    IF NOT FOUND THEN
        PERFORM bad_input(path || '.transform_type',
                          'expected one of ' || (SELECT string_agg(t.name, ', ' ORDER BY t.name) FROM transform_types t));
    END IF;
    RETURN n;
END $$;

CREATE OR REPLACE FUNCTION origin_key_of(source text, origin text) RETURNS bytea
LANGUAGE sql STABLE
RETURN hash_of(jsonb_build_array(source, origin));

-- The nodes of a record, inputs first, in arrays side by side. `cited` holds parent_node_ids or derived_from, and
-- `places` maps each name to its index. `logged` is the record with its formulas as text.
CREATE OR REPLACE FUNCTION read_record(lid integer, sent jsonb, OUT drafts nodes[], OUT names text[], OUT cited jsonb[],
                                       OUT places jsonb, OUT logged jsonb)
LANGUAGE plpgsql AS $$
DECLARE
    checked constant jsonb := checked_object(sent, NULL, '{
        "producer": "name", "producer_version": "name", "model_provider": "name", "model_version": "name",
        "question_or_trigger": "text", "missing_evidence": "texts", "contradictions": "texts",
        "alternative_conclusions": "texts", "consequence_tier": [0, 1, 2, 3, 4], "usage": "object",
        "evidence_nodes": "list", "derived_nodes": "list"}', '{producer}');
    list text;
    item jsonb;
    shown jsonb[];
    n nodes;
    repeated text;
BEGIN
    IF jsonb_array_length(coalesce(checked -> 'evidence_nodes', '[]'))
       + jsonb_array_length(coalesce(checked -> 'derived_nodes', '[]')) > @RECORD_NODES@ THEN
        PERFORM bad_input('record', 'a record may have at most @RECORD_NODES@ nodes');
    ELSIF octet_length(sent::text) > @RECORD_BYTES@ THEN
        PERFORM bad_input('record', 'a record may have at most @RECORD_BYTES@ bytes');
    END IF;

    IF checked ? 'usage' THEN
        PERFORM checked_object(checked -> 'usage', 'usage', '{
            "calls": "count", "prompt_tokens": "count", "completion_tokens": "count", "cost": "amount", "latency_ms": "amount"}', '{}');
    END IF;

    drafts := '{}';
    names := '{}';
    cited := '{}';
    logged := sent;
    FOREACH list IN ARRAY '{evidence_nodes,derived_nodes}'::text[] LOOP
        CONTINUE WHEN NOT checked ? list;
        shown := '{}';
        FOR item IN SELECT jsonb_array_elements(checked -> list) LOOP
            n := CASE list WHEN 'evidence_nodes' THEN draft_input(lid, item, format('%s[%s]', list, cardinality(shown)))
                           ELSE draft_step(lid, item, format('%s[%s]', list, cardinality(shown))) END;
            drafts := drafts || n;
            names := names || coalesce(item ->> 'evidence_id', item ->> 'node_id');
            cited := cited || coalesce(item -> 'parent_node_ids', nullif(item -> 'derived_from', 'null'), '[]');
            shown := shown || (item || jsonb_strip_nulls(jsonb_build_object('formula', n.formula)));
        END LOOP;
        logged := logged || jsonb_build_object(list, shown);
    END LOOP;

    SELECT coalesce(jsonb_object_agg(u.name, u.place), '{}'), min(u.name) FILTER (WHERE u.uses > 1) INTO places, repeated
    FROM (SELECT x.name, min(x.place) AS place, count(*) AS uses FROM unnest(names) WITH ORDINALITY x (name, place) GROUP BY 1) u;
    IF repeated IS NOT NULL THEN
        PERFORM bad_input('node_id', format('%L names more than one node of the record', repeated));
    END IF;
END $$;

-- Raises what submitting would raise, and stores nothing.
CREATE OR REPLACE FUNCTION ledger_client.validate(ledger_name text, sent jsonb) RETURNS void
LANGUAGE plpgsql SECURITY DEFINER SET search_path = ledger_private, pg_temp AS $$
BEGIN
    PERFORM read_record(granted_ledger(ledger_name), sent);
END $$;
