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
RETURN json_build_array(n.salt, hex(n.identity_key), hex(n.claim_key), hex(n.text_key), n.claim, n.formula, n.tree, n.gloss,
                        n.assumptions, n.origin, n.source_ref, n.excerpt, hex(n.excerpt_hash));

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

CREATE OR REPLACE FUNCTION seals_in(lid integer, spans jsonb) RETURNS TABLE (kind text, id bigint, seal bytea)
LANGUAGE sql STABLE
BEGIN ATOMIC
    SELECT r.kind, r.id, substr(key_of(r.content), 1, 16)
    FROM (SELECT 'act', a.act_id, json_build_array(a.position, a.kind, a.subject, a.state)::text
          FROM acts a
          WHERE spans ? 'act' AND a.ledger_id = lid AND a.act_id BETWEEN span(spans, 'act', 0) AND span(spans, 'act', 1)
          UNION ALL
          SELECT 'change', h.change_id, json_build_array(
              h.node_id, h.position, instant(h.changed_at), h.cause_id, h.was, h.status, instant(h.due_at), h.retracted,
              h.replaced, h.intruded, instant(h.outdated_at), instant(h.contradicted_from), h.disputed, h.awaits_verdict,
              h.standing, h.former_standing, instant(h.held_until), instant(h.undermined_from), h.doubted,
              instant(h.inferred_from), h.assurance, h.confidence, h.condition_ids)::text
              || CASE WHEN num_nonnulls(h.indirect, h.root_ids, h.observed_at, h.valid_from, h.valid_until, h.events_from,
                                        h.events_until, h.starts_at, h.lapsed_at, h.lemma_contradicted_from, h.repeats_id, h.remains) = 0
                      THEN '' ELSE json_build_array(
                  h.indirect, h.root_ids, instant(h.observed_at), instant(h.valid_from), instant(h.valid_until),
                  instant(h.events_from), instant(h.events_until), instant(h.starts_at), instant(h.lapsed_at),
                  instant(h.lemma_contradicted_from), h.repeats_id, h.remains)::text END
          FROM history h
          WHERE spans ? 'change' AND h.ledger_id = lid AND h.change_id BETWEEN span(spans, 'change', 0) AND span(spans, 'change', 1)
          UNION ALL
          SELECT 'derivation', d.derivation_id, json_build_array(
              d.position, d.producer, d.model_version, d.consequence_tier, d.status, d.failure, d.node_ids, d.conclusion_id,
              words_seal(words_of(d), d.erased_seal))::text
          FROM derivations d
          WHERE spans ? 'derivation' AND d.ledger_id = lid
            AND d.derivation_id BETWEEN span(spans, 'derivation', 0) AND span(spans, 'derivation', 1)
          UNION ALL
          SELECT 'node', n.node_id, json_build_array(
              n.position, n.derivation_id, n.belief_id, n.depth, n.parent_ids, n.root_ids, n.label, n.confidence,
              n.transform_type, n.role, n.source, hex(n.origin_key), instant(n.stamped_at), instant(n.valid_from),
              instant(n.valid_until), instant(n.starts_at), instant(n.observed_at), n.has_period, n.is_fact,
              words_seal(words_of(n), n.erased_seal))::text || coalesce(n.plain_marks::text, '')
          FROM nodes n
          WHERE spans ? 'node' AND n.ledger_id = lid AND n.node_id BETWEEN span(spans, 'node', 0) AND span(spans, 'node', 1)
          UNION ALL
          SELECT 'outcome', o.outcome_id, json_build_array(o.derivation_id, o.status, o.verdict_id)::text
          FROM outcomes o
          WHERE spans ? 'outcome' AND o.ledger_id = lid AND o.outcome_id BETWEEN span(spans, 'outcome', 0) AND span(spans, 'outcome', 1)
          UNION ALL
          SELECT 'use', u.use_id, json_build_array(
              u.position, u.belief_id, u.node_id, u.status, u.kind, u.tier, words_seal(words_of(u), u.erased_seal))::text
          FROM uses u
          WHERE spans ? 'use' AND u.ledger_id = lid AND u.use_id BETWEEN span(spans, 'use', 0) AND span(spans, 'use', 1)
          UNION ALL
          SELECT 'verdict', v.verdict_id, json_build_array(
              v.position, v.node_id, v.verifier, v.version, v.grader, v.passed, v.score, v.failure, v.login,
              words_seal(words_of(v), v.erased_seal))::text
          FROM verdicts v
          WHERE spans ? 'verdict' AND v.ledger_id = lid AND v.verdict_id BETWEEN span(spans, 'verdict', 0) AND span(spans, 'verdict', 1)
         ) r (kind, id, content);
END;

CREATE OR REPLACE FUNCTION last_ids(head ledgers) RETURNS jsonb
LANGUAGE sql STABLE
RETURN jsonb_build_object('act', head.last_act_id, 'change', head.last_change_id, 'derivation', head.last_derivation_id,
                          'node', head.last_node_id, 'outcome', head.last_outcome_id, 'use', head.last_use_id,
                          'verdict', head.last_verdict_id);

CREATE OR REPLACE FUNCTION entry_hash(previous bytea, entry chain) RETURNS bytea
LANGUAGE sql STABLE
RETURN hash_of(jsonb_build_array(hex(previous), entry.position, instant(entry.written_at), entry.login, entry.action,
                                 entry.reason, entry.spans, hex(sha256(entry.seals))));
