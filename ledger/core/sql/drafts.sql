-- Reads a submitted record into draft nodes: rows that lack only what depends on their parents and on the ledger.

CREATE OR REPLACE FUNCTION transform_descriptions() RETURNS jsonb
LANGUAGE sql IMMUTABLE
RETURN '{
    "conjunction": "Joins claims, or takes one out of several.",
    "comparison": "Compares quantities.",
    "temporal_ordering": "Orders events in time.",
    "identity_join": "Joins records that are about the same thing.",
    "subsumption": "Goes from a kind to its members, or to a wider kind.",
    "arithmetic": "Computes a value.",
    "rule_application": "Applies a rule to facts.",
    "elimination": "Rules out all the alternatives but one.",
    "aggregation": "Counts or pools reports. They may share no origin.",
    "consistency_check": "Tests whether claims can hold together.",
    "direct_entailment": "Draws what the parents imply.",
    "domain_specific": "Uses knowledge of one field.",
    "other": "None of the others."}'::jsonb;

CREATE OR REPLACE FUNCTION origin_key_of(source text, origin text) RETURNS bytea
LANGUAGE sql STABLE
RETURN hash_of(json_build_array(source, origin));

-- The text of a fact that is canonical as it is, and all ASCII. NULL for any other tree, which must be walked.
CREATE OR REPLACE FUNCTION show_flat_fact(tree jsonb) RETURNS text
LANGUAGE plpgsql STABLE STRICT AS $$
DECLARE
    shown text := tree ->> 1;
    word text;
BEGIN
    IF (tree -> 0 = '"atom"' AND jsonb_typeof(tree -> 1) = 'string' AND tree -> 2 IS NOT NULL AND shown ~ '^[A-Za-z][A-Za-z0-9_]{0,63}$'
        AND NOT is_keyword(shown) AND shown NOT IN ('all_different', 'exactly', 'at_most')) IS NOT TRUE THEN
        RETURN NULL;
    END IF;
    FOR i IN 2..jsonb_array_length(tree) - 1 LOOP
        word := CASE WHEN jsonb_typeof(tree -> i -> 1) = 'string' AND tree -> i -> 2 IS NULL THEN tree -> i ->> 1 END;
        shown := shown || CASE i WHEN 2 THEN '(' ELSE ', ' END || CASE tree -> i ->> 0
            WHEN 'text' THEN CASE WHEN octet_length(word) = length(word) THEN show_text(word) END
            WHEN 'number' THEN CASE WHEN word ~ '^(?:0|-?[1-9][0-9]*)$' AND length(word) <= @NUMBER_DIGITS@ THEN word END
            WHEN 'time' THEN CASE WHEN is_plain_time(word) THEN word END END;
    END LOOP;
    RETURN shown || ')';
END $$;

-- The same, or of a conjunction of such facts.
CREATE OR REPLACE FUNCTION show_flat(tree jsonb) RETURNS text
LANGUAGE plpgsql STABLE STRICT AS $$
DECLARE
    shown text;
BEGIN
    IF (tree -> 0 = '"and"' AND tree -> 2 IS NOT NULL) IS NOT TRUE THEN
        RETURN show_flat_fact(tree);
    END IF;
    shown := show_flat_fact(tree -> 1);
    FOR i IN 2..jsonb_array_length(tree) - 1 LOOP
        shown := shown || ' and ' || show_flat_fact(tree -> i);
    END LOOP;
    RETURN shown;
END $$;

-- Whether all of an object's values are text that begins with a visible character, and short enough for any field but a name.
CREATE OR REPLACE FUNCTION has_only_words(fields jsonb) RETURNS boolean
LANGUAGE sql STABLE
RETURN pg_column_size(fields) <= @CLAIM_BYTES@ AND NOT fields @? 'strict $.* ? (!(@.type() == "string" && @ >= "!" && @ < "~"))';

-- What inputs and steps have in common: the claim, its keys, the confidence and the end of validity.
-- `flat` is what show_flat() made of its formula.
CREATE OR REPLACE FUNCTION draft_claim(lid integer, item jsonb, flat text, path text, known jsonb) RETURNS nodes
LANGUAGE plpgsql AS $$
DECLARE
    n nodes;
    template text;
    prose text;
BEGIN
    n.ledger_id := lid;
    n.label := item ->> 'epistemic_label';
    n.confidence := coalesce(trim_scale(round((item -> 'confidence')::numeric, 20)), 1);
    n.valid_until := (item ->> 'valid_until')::timestamptz;
    n.has_period := false;
    n.tree := item -> 'formula';
    n.is_fact := CASE WHEN flat IS NULL THEN coalesce(is_fact(n.tree), false) ELSE n.tree ->> 0 = 'atom' END;
    IF n.tree IS NOT NULL THEN
        n.formula := coalesce(flat, show_tree(n.tree));
        IF octet_length(n.formula) > @CLAIM_BYTES@ THEN
            PERFORM checked_text(to_jsonb(n.formula), path || '.formula', @CLAIM_BYTES@);
        END IF;
        n.claim_key := CASE WHEN strpos(n.formula, '?') = 0 THEN key_of('formula:' || n.formula) ELSE formal_claim_key(n.tree, n.formula) END;
        n.gloss := item ->> 'claim';
        template := CASE WHEN n.is_fact AND known -> 'wordings' <> 'null' THEN known -> 'wordings' ->> predicate_of(n.tree) END;
        n.claim := CASE WHEN template IS NULL THEN n.formula ELSE say(n.tree, template) END;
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
    n.text_key := substr(key_of(CASE WHEN octet_length(prose) = length(prose) THEN lower(prose COLLATE "C") ELSE fold_case(prose) END), 1, 8);
    RETURN n;
END $$;

CREATE OR REPLACE FUNCTION draft_input(lid integer, item jsonb, path text, known jsonb) RETURNS nodes
LANGUAGE plpgsql AS $$
DECLARE
    flat constant text := show_flat_fact(item -> 'formula');
    n nodes;
    changing text;
BEGIN
    -- The usual input is a flat fact and a few words, and takes no closer look.
    IF (flat IS NOT NULL AND item - '{evidence_id,source,formula,excerpt,source_ref,origin,timestamp}'::text[] = '{}'
        AND has_only_words(item - 'formula') AND octet_length((item ->> 'evidence_id') || (item ->> 'source')) <= @NAME_BYTES@
        AND (NOT item ? 'timestamp' OR is_plain_time(item ->> 'timestamp'))) IS NOT TRUE THEN
        item := checked_object(item, path, '{
            "evidence_id": "name", "source": "name", "formula": "formula", "claim": "text", "excerpt": "excerpt",
            "source_ref": "text", "origin": "text", "timestamp": "time", "valid_from": "time", "valid_until": "time",
            "epistemic_label": ["observed", "stated", "inferred", "speculative"], "role": ["evidence", "rule", "assumption"],
            "confidence": "fraction", "derived_from": "nodes"}', '{evidence_id,source}');
    END IF;
    n := draft_claim(lid, item, flat, path, known);
    n.role := coalesce(item ->> 'role',
                       CASE WHEN NOT n.is_fact AND (n.tree ->> 0 = '->' OR has_variables(n.tree)) THEN 'rule' ELSE 'evidence' END);
    n.source := item ->> 'source';
    n.source_ref := item ->> 'source_ref';
    n.excerpt := item ->> 'excerpt';
    n.origin := coalesce(item ->> 'origin', n.source_ref, 'sha256:' || hex(coalesce(key_of(n.excerpt), n.claim_key)));
    n.origin_key := origin_key_of(n.source, n.origin);
    n.stamped_at := (item ->> 'timestamp')::timestamptz;
    n.starts_at := (item ->> 'valid_from')::timestamptz;
    n.valid_from := coalesce(n.starts_at, n.stamped_at);
    -- Only a stamped fact can be superseded, and any other would stand for ever beside its successors.
    IF known -> 'keys' <> '[]' AND n.role = 'evidence' AND (n.tree ->> 0 = 'and' OR n.is_fact AND n.stamped_at IS NULL) THEN
        SELECT fact ->> 1 INTO changing FROM facts_in(n) fact WHERE fact ->> 0 = 'atom' AND known -> 'keys' ? predicate_of(fact);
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

CREATE OR REPLACE FUNCTION draft_step(lid integer, item jsonb, path text, known jsonb) RETURNS nodes
LANGUAGE plpgsql AS $$
DECLARE
    flat constant text := show_flat(item -> 'formula');
    n nodes;
BEGIN
    IF (flat IS NOT NULL AND item - '{node_id,formula,parent_node_ids,transform_type}'::text[] = '{}'
        AND has_only_words(item - 'formula' - 'parent_node_ids') AND are_citations(item -> 'parent_node_ids')
        AND octet_length((item ->> 'node_id') || (item ->> 'transform_type')) <= @NAME_BYTES@) IS NOT TRUE THEN
        item := checked_object(item, path, '{
            "node_id": "name", "formula": "formula", "claim": "text", "parent_node_ids": "nodes", "transform_type": "name",
            "assumptions": "texts", "confidence": "fraction", "valid_until": "time", "key": "name", "quotes": "texts",
            "epistemic_label": ["observed", "stated", "inferred", "speculative"]}', '{node_id,parent_node_ids,transform_type}');
        IF (item -> 'formula')::text ~ '"(var|forall|exists|count|total)"' THEN
            item := jsonb_set(item, '{formula}', with_plain_variables(item -> 'formula'));
        END IF;
    END IF;
    n := draft_claim(lid, item, flat, path, known);
    n.label := coalesce(n.label, 'inferred');
    n.transform_type := item ->> 'transform_type';
    n.memory_key := item ->> 'key';
    IF NOT transform_descriptions() ? n.transform_type THEN
        PERFORM bad_input(path || '.transform_type',
                          'expected one of ' || (SELECT string_agg(t, ', ' ORDER BY t) FROM jsonb_object_keys(transform_descriptions()) t));
    END IF;
    n.assumptions := '{}';
    IF item -> 'assumptions' <> '[]' THEN
        n.assumptions := ARRAY(SELECT a FROM jsonb_array_elements_text(item -> 'assumptions') a GROUP BY a ORDER BY a COLLATE "C");
    END IF;
    RETURN n;
END $$;

-- The nodes of a record, inputs first, in arrays side by side. `cited` holds parent_node_ids or derived_from, and
-- `places` maps each name to its index. `logged` is the record with its formulas as text or, unless `whole`, with no nodes.
CREATE OR REPLACE FUNCTION read_record(lid integer, sent jsonb, known jsonb, whole boolean, OUT drafts nodes[],
                                       OUT names text[], OUT cited jsonb[], OUT places jsonb, OUT logged jsonb)
LANGUAGE plpgsql AS $$
DECLARE
    checked constant jsonb := checked_object(sent, NULL, '{
        "producer": "name", "producer_version": "name", "model_provider": "name", "model_version": "name",
        "question_or_trigger": "text", "missing_evidence": "texts", "contradictions": "texts",
        "alternative_conclusions": "texts", "consequence_tier": [0, 1, 2, 3, 4], "usage": "object",
        "evidence_nodes": "list", "derived_nodes": "list"}', '{producer}');
    list text;
    items jsonb;
    item jsonb;
    shown jsonb[];
    numbers text[] := '{}';
    place integer := 0;
    n nodes;
BEGIN
    IF coalesce(jsonb_array_length(checked -> 'evidence_nodes'), 0)
       + coalesce(jsonb_array_length(checked -> 'derived_nodes'), 0) > @RECORD_NODES@ THEN
        PERFORM bad_input('record', 'a record may have at most @RECORD_NODES@ nodes');
    ELSIF octet_length(sent::text) > @RECORD_BYTES@ THEN
        PERFORM bad_input('record', 'a record may have at most @RECORD_BYTES@ bytes');
    ELSIF checked ? 'usage' THEN
        PERFORM checked_object(checked -> 'usage', 'usage', '{
            "calls": "count", "prompt_tokens": "count", "completion_tokens": "count", "cost": "amount", "latency_ms": "amount"}', '{}');
    END IF;

    drafts := '{}';
    names := '{}';
    cited := '{}';
    logged := sent;
    FOREACH list IN ARRAY '{evidence_nodes,derived_nodes}'::text[] LOOP
        items := checked -> list;
        CONTINUE WHEN items IS NULL;
        shown := '{}';
        FOR i IN 0..jsonb_array_length(items) - 1 LOOP
            item := items -> i;
            n := CASE list WHEN 'evidence_nodes' THEN draft_input(lid, item, format('%s[%s]', list, i), known)
                           ELSE draft_step(lid, item, format('%s[%s]', list, i), known) END;
            place := place + 1;
            drafts[place] := n;
            names[place] := coalesce(item ->> 'evidence_id', item ->> 'node_id');
            cited[place] := coalesce(item -> 'parent_node_ids', nullif(item -> 'derived_from', 'null'), '[]');
            numbers[place] := place::text;
            CONTINUE WHEN NOT whole;
            shown[i + 1] := CASE WHEN n.formula IS NULL THEN item ELSE jsonb_set(item, '{formula}', to_jsonb(n.formula)) END;
        END LOOP;
        logged := CASE WHEN whole THEN jsonb_set(logged, ARRAY[list], to_jsonb(shown)) ELSE logged - list END;
    END LOOP;

    places := jsonb_object(names, numbers);
    FOR i IN 1..place LOOP
        IF places ->> names[i] <> numbers[i] THEN
            PERFORM bad_input('node_id', format('%L names more than one node of the record', names[i]));
        END IF;
    END LOOP;
END $$;
