-- The hash chain. Each write seals the rows that it added, so a row that is later altered or removed can be named.
-- What is hashed is listed column by column, in forms that no session setting changes. A column that was added later
-- is hashed only where it has a value, so the seals of earlier rows still hold.

CREATE OR REPLACE FUNCTION hash_of(content jsonb) RETURNS bytea
LANGUAGE sql STABLE
RETURN key_of(content::text);

CREATE OR REPLACE FUNCTION hash_of(content json) RETURNS bytea
LANGUAGE sql STABLE
RETURN key_of(content::text);

CREATE OR REPLACE FUNCTION instant(moment timestamptz) RETURNS text
LANGUAGE sql STABLE
RETURN extract(epoch FROM moment)::text;

CREATE OR REPLACE FUNCTION hex(bytes bytea) RETURNS text
LANGUAGE sql IMMUTABLE
RETURN encode(bytes, 'hex');

CREATE OR REPLACE FUNCTION words_of(n nodes) RETURNS json
LANGUAGE sql STABLE
RETURN CASE WHEN n.memory_key IS NULL
            THEN json_build_array(n.salt, hex(n.identity_key), hex(n.claim_key), hex(n.text_key), n.claim, n.formula, n.tree, n.gloss,
                                  n.assumptions, n.origin, n.source_ref, n.excerpt, hex(n.excerpt_hash))
            ELSE json_build_array(n.salt, hex(n.identity_key), hex(n.claim_key), hex(n.text_key), n.claim, n.formula, n.tree, n.gloss,
                                  n.assumptions, n.origin, n.source_ref, n.excerpt, hex(n.excerpt_hash), n.memory_key) END;

CREATE OR REPLACE FUNCTION words_of(d derivations) RETURNS json
LANGUAGE sql STABLE
RETURN json_build_array(d.salt, d.node_names, d.reason, d.record);

CREATE OR REPLACE FUNCTION words_of(v verdicts) RETURNS json
LANGUAGE sql STABLE
RETURN CASE WHEN v.warrant IS NULL THEN json_build_array(v.salt, v.reason, v.watches)
            ELSE json_build_array(v.salt, v.reason, v.watches, v.warrant) END;

CREATE OR REPLACE FUNCTION words_of(u uses) RETURNS json
LANGUAGE sql STABLE
RETURN json_build_array(u.salt, u.note);

-- The seal of erased words counts only while there are none, so no others can be put in their place.
CREATE OR REPLACE FUNCTION words_seal(words json, erased_seal bytea) RETURNS text
LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN hex(CASE WHEN erased_seal IS NULL THEN hash_of(words) WHEN words::jsonb <@ '[null]' THEN erased_seal END);
END $$;

CREATE OR REPLACE FUNCTION span(spans jsonb, kind text, side integer) RETURNS bigint
LANGUAGE sql IMMUTABLE
RETURN (spans -> kind ->> side)::bigint;

CREATE OR REPLACE FUNCTION seal(content text) RETURNS bytea
LANGUAGE sql STABLE
RETURN substr(key_of(content), 1, 16);

CREATE OR REPLACE FUNCTION blank_seals(count bigint) RETURNS bytea
LANGUAGE sql IMMUTABLE
RETURN decode(repeat('00', 16 * count::integer), 'hex');

CREATE OR REPLACE FUNCTION seals_of(lid integer, kind text, first_id bigint, last_id bigint) RETURNS TABLE (id bigint, seal bytea)
LANGUAGE plpgsql STABLE AS $$
BEGIN
    CASE kind
    WHEN 'act' THEN
        RETURN QUERY
        SELECT a.act_id, seal(json_build_array(a.position, a.kind, a.subject, a.state)::text)
        FROM acts a WHERE a.ledger_id = lid AND a.act_id BETWEEN first_id AND last_id;
    WHEN 'change' THEN
        RETURN QUERY
        SELECT h.change_id, seal(json_build_array(
            h.node_id, h.position, instant(h.changed_at), h.cause_id, h.was, h.status, instant(h.due_at), h.retracted,
            h.replaced, h.intruded, instant(h.outdated_at), instant(h.contradicted_from), h.disputed, h.awaits_verdict,
            h.standing, h.former_standing, instant(h.held_until), instant(h.undermined_from), h.doubted,
            instant(h.inferred_from), h.assurance, h.confidence, h.condition_ids)::text
            || CASE WHEN num_nonnulls(h.indirect, h.root_ids, h.observed_at, h.valid_from, h.valid_until, h.events_from,
                                      h.events_until, h.starts_at, h.lapsed_at, h.lemma_contradicted_from, h.repeats_id, h.remains) = 0
                    THEN '' ELSE json_build_array(
                h.indirect, h.root_ids, instant(h.observed_at), instant(h.valid_from), instant(h.valid_until),
                instant(h.events_from), instant(h.events_until), instant(h.starts_at), instant(h.lapsed_at),
                instant(h.lemma_contradicted_from), h.repeats_id, h.remains)::text END)
        FROM history h WHERE h.ledger_id = lid AND h.change_id BETWEEN first_id AND last_id;
    WHEN 'derivation' THEN
        RETURN QUERY
        SELECT d.derivation_id, seal(json_build_array(
            d.position, d.producer, d.model_version, d.consequence_tier, d.status, d.failure, d.node_ids, d.conclusion_id,
            words_seal(words_of(ROW(d.*)::derivations), d.erased_seal))::text
            || CASE WHEN num_nonnulls(d.origin_key, d.captured_at) = 0 THEN ''
                    ELSE json_build_array(hex(d.origin_key), instant(d.captured_at))::text END)
        FROM derivations d WHERE d.ledger_id = lid AND d.derivation_id BETWEEN first_id AND last_id;
    WHEN 'node' THEN
        RETURN QUERY
        SELECT n.node_id, seal(json_build_array(
            n.position, n.derivation_id, n.belief_id, n.depth, n.parent_ids, n.root_ids, n.label, n.confidence,
            n.transform_type, n.role, n.source, hex(n.origin_key), instant(n.stamped_at), instant(n.valid_from),
            instant(n.valid_until), instant(n.starts_at), instant(n.observed_at), n.has_period, n.is_fact,
            words_seal(words_of(n), n.erased_seal))::text
            || CASE WHEN num_nonnulls(n.plain_marks, n.change_id, n.written_at, n.plain, n.verifier, n.verifier_version,
                                      n.verifier_login, n.found_transform) = 0
                    THEN '' ELSE json_build_array(n.plain_marks, n.change_id, instant(n.written_at), n.plain, n.verifier,
                                                  n.verifier_version, n.verifier_login, n.found_transform)::text END
            || CASE WHEN num_nonnulls(n.thread, n.copied_origins, n.copies_agent) = 0 THEN '' ELSE json_build_array(
                hex(n.thread), ARRAY(SELECT hex(unnest(n.copied_origins))), n.copies_agent)::text END)
        FROM nodes_between(lid, first_id - 1, last_id) n;
    WHEN 'outcome' THEN
        RETURN QUERY
        SELECT o.outcome_id, seal(json_build_array(o.derivation_id, o.status, o.verdict_id)::text)
        FROM outcomes o WHERE o.ledger_id = lid AND o.outcome_id BETWEEN first_id AND last_id;
    WHEN 'use' THEN
        RETURN QUERY
        SELECT u.use_id, seal(json_build_array(u.position, u.belief_id, u.node_id, u.status, u.kind, u.tier,
                                               words_seal(words_of(ROW(u.*)::uses), u.erased_seal))::text)
        FROM uses u WHERE u.ledger_id = lid AND u.use_id BETWEEN first_id AND last_id;
    WHEN 'verdict' THEN
        RETURN QUERY
        SELECT v.verdict_id, seal(json_build_array(v.position, v.node_id, v.verifier, v.version, v.grader, v.passed, v.score, v.failure,
                                                   v.login, words_seal(words_of(ROW(v.*)::verdicts), v.erased_seal))::text)
        FROM verdicts v WHERE v.ledger_id = lid AND v.verdict_id BETWEEN first_id AND last_id;
    END CASE;
END $$;

-- A write's seals, by kind and then by id. The birth of a plain node is a change that has no row, so its seal is blank.
CREATE OR REPLACE FUNCTION seals_in(lid integer, spans jsonb) RETURNS bytea
LANGUAGE plpgsql STABLE AS $$
DECLARE
    seals bytea := '';
    kind text;
BEGIN
    FOREACH kind IN ARRAY '{act,change,derivation,node,outcome,use,verdict}'::text[] LOOP
        CONTINUE WHEN NOT spans ? kind;
        SELECT seals || coalesce(string_agg(blank_seals(r.id - r.previous - 1) || r.seal, '' ORDER BY r.id), '')
                     || blank_seals(span(spans, kind, 1) - coalesce(max(r.id), span(spans, kind, 0) - 1))
        INTO seals
        FROM (SELECT x.*, lag(x.id, 1, span(spans, kind, 0) - 1) OVER (ORDER BY x.id) AS previous
              FROM seals_of(lid, kind, span(spans, kind, 0), span(spans, kind, 1)) x) r;
    END LOOP;
    RETURN seals;
END $$;

CREATE OR REPLACE FUNCTION last_ids(head ledgers) RETURNS jsonb
LANGUAGE sql STABLE
RETURN jsonb_build_object('act', head.last_act_id, 'change', head.last_change_id, 'derivation', head.last_derivation_id,
                          'node', head.last_node_id, 'outcome', head.last_outcome_id, 'use', head.last_use_id,
                          'verdict', head.last_verdict_id);

CREATE OR REPLACE FUNCTION entry_hash(previous bytea, entry chain) RETURNS bytea
LANGUAGE sql STABLE
RETURN hash_of(jsonb_build_array(hex(previous), entry.position, instant(entry.written_at), entry.login, entry.action,
                                 entry.reason, entry.spans, hex(sha256(entry.seals))));
