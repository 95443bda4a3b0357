-- What \d+ shows an auditor. A test holds that no column is left out.

COMMENT ON VIEW audit.nodes IS 'Every input and step, as it stands now.';
COMMENT ON COLUMN audit.nodes.node_id IS 'The node''s id, in order of writing.';
COMMENT ON COLUMN audit.nodes.belief_id IS 'The id of the first node that made this claim.';
COMMENT ON COLUMN audit.nodes.claim IS 'What it says. For a formal node, generated from the formula. NULL once erased.';
COMMENT ON COLUMN audit.nodes.formula IS 'Its formula in canonical form. NULL for prose.';
COMMENT ON COLUMN audit.nodes.epistemic_label IS 'observed, stated, inferred or speculative. A step is speculative until it has been supported.';
COMMENT ON COLUMN audit.nodes.status IS 'How it stands at this moment.';
COMMENT ON COLUMN audit.nodes.confidence IS 'From 0 to 1, capped by its parents and by the score of a model that verified it.';
COMMENT ON COLUMN audit.nodes.depth IS 'The length of the longest path to an input with no parents.';
COMMENT ON COLUMN audit.nodes.transform_type IS 'What kind of step it is. NULL for an input.';
COMMENT ON COLUMN audit.nodes.parent_node_ids IS 'A step''s parents, or what a summary was derived from.';
COMMENT ON COLUMN audit.nodes.derivation_id IS 'The record that first stored it.';
COMMENT ON COLUMN audit.nodes.role IS 'evidence, rule or assumption. NULL for a step.';
COMMENT ON COLUMN audit.nodes.source IS 'Where an input came from.';
COMMENT ON COLUMN audit.nodes.origin IS 'The record in that source. Inputs that share one are not independent.';
COMMENT ON COLUMN audit.nodes.timestamp IS 'When the event happened, by the source.';
COMMENT ON COLUMN audit.nodes.valid_from IS 'The start of its validity.';
COMMENT ON COLUMN audit.nodes.valid_until IS 'The end of its validity, not included.';
COMMENT ON COLUMN audit.nodes.assumptions IS 'The premises that a step newly introduces.';
COMMENT ON COLUMN audit.nodes.conditions IS 'The nodes, itself or ancestors, that it is conditional on.';
COMMENT ON COLUMN audit.nodes.reason IS 'Why it is not supported. NULL if it is.';
COMMENT ON COLUMN audit.nodes.assurance IS 'The weakest grader under it: exact, human or model. NULL unless every step has passed.';
COMMENT ON COLUMN audit.nodes.gloss IS 'Wording that was sent beside the formula. Nothing has checked it.';
COMMENT ON COLUMN audit.nodes.source_ref IS 'Where in the source to look.';
COMMENT ON COLUMN audit.nodes.excerpt IS 'The source''s own words.';
COMMENT ON COLUMN audit.nodes.created_at IS 'When it was stored.';
COMMENT ON COLUMN audit.nodes.login IS 'Who stored it.';

COMMENT ON VIEW audit.beliefs IS 'Each claim once, as strong as its best node.';
COMMENT ON COLUMN audit.beliefs.belief_id IS 'The id of its first node.';
COMMENT ON COLUMN audit.beliefs.node_id IS 'Its best node: by status, then assurance, confidence and later expiry.';
COMMENT ON COLUMN audit.beliefs.claim IS 'What it says.';
COMMENT ON COLUMN audit.beliefs.formula IS 'Its formula in canonical form. NULL for prose.';
COMMENT ON COLUMN audit.beliefs.epistemic_label IS 'Its best node''s label.';
COMMENT ON COLUMN audit.beliefs.status IS 'Its best node''s status.';
COMMENT ON COLUMN audit.beliefs.confidence IS 'Its best node''s confidence.';
COMMENT ON COLUMN audit.beliefs.assurance IS 'The weakest grader under its best node: exact, human or model.';
COMMENT ON COLUMN audit.beliefs.root_evidence_ids IS 'The observed or stated evidence under its best node.';
COMMENT ON COLUMN audit.beliefs.independent_confirmations IS 'A lower bound on how many of its supported nodes share no origin.';

COMMENT ON VIEW audit.lineage IS 'Each node with each of its ancestors. Filter on node_id: the whole view can be quadratic.';
COMMENT ON COLUMN audit.lineage.node_id IS 'A node.';
COMMENT ON COLUMN audit.lineage.ancestor_id IS 'A node that it rests on, directly or not.';

COMMENT ON VIEW audit.root_evidence IS 'Each node with the observed or stated evidence under it.';
COMMENT ON COLUMN audit.root_evidence.node_id IS 'A node.';
COMMENT ON COLUMN audit.root_evidence.evidence_id IS 'One of its roots, which may be itself.';
COMMENT ON COLUMN audit.root_evidence.source IS 'Where the evidence came from.';
COMMENT ON COLUMN audit.root_evidence.source_ref IS 'Where in the source to look.';
COMMENT ON COLUMN audit.root_evidence.excerpt IS 'The source''s own words.';
COMMENT ON COLUMN audit.root_evidence.excerpt_hash IS 'SHA-256 of the excerpt in UTF-8, as hex.';
COMMENT ON COLUMN audit.root_evidence.origin IS 'The record in that source.';
COMMENT ON COLUMN audit.root_evidence.claim IS 'What the evidence says.';
COMMENT ON COLUMN audit.root_evidence.timestamp IS 'When the event happened, by the source.';

COMMENT ON VIEW audit.verifier_results IS 'Every verdict, void ones too.';
COMMENT ON COLUMN audit.verifier_results.node_id IS 'The step that was checked.';
COMMENT ON COLUMN audit.verifier_results.verifier_type IS 'The verifier''s name.';
COMMENT ON COLUMN audit.verifier_results.verifier_version IS 'Its version.';
COMMENT ON COLUMN audit.verifier_results.grader_tier IS 'exact, human or model. The highest decides, by its latest verdict.';
COMMENT ON COLUMN audit.verifier_results.result IS 'pass or fail.';
COMMENT ON COLUMN audit.verifier_results.score IS 'From 0 to 1, where the verifier gives one.';
COMMENT ON COLUMN audit.verifier_results.failure IS 'The tag of a failure, such as R-3.';
COMMENT ON COLUMN audit.verifier_results.reason IS 'What the verifier found.';
COMMENT ON COLUMN audit.verifier_results.warrant IS 'Where an exact proof differs from what its step cites: its support, lemmas, needless parents, own words and transform.';
COMMENT ON COLUMN audit.verifier_results.revoked IS 'Whether this version was revoked, which voids the verdict.';
COMMENT ON COLUMN audit.verifier_results.created_at IS 'When the verdict was stored.';
COMMENT ON COLUMN audit.verifier_results.login IS 'Who stored it.';
COMMENT ON COLUMN audit.verifier_results.trusted IS 'Whether an administrator accepts this version''s passes. It matters only for a model.';

COMMENT ON VIEW audit.derivations IS 'Every submitted record, refused and failed ones too.';
COMMENT ON COLUMN audit.derivations.derivation_id IS 'Its id, in order of writing.';
COMMENT ON COLUMN audit.derivations.created_at IS 'When it was submitted.';
COMMENT ON COLUMN audit.derivations.producer IS 'Who it says made it. login is what PostgreSQL knows.';
COMMENT ON COLUMN audit.derivations.status IS 'Its outcome on submission. audit.nodes has how its nodes stand now.';
COMMENT ON COLUMN audit.derivations.failure IS 'The tag of the rule that refused it, or of the check that it failed.';
COMMENT ON COLUMN audit.derivations.reason IS 'That refusal or failure, in words.';
COMMENT ON COLUMN audit.derivations.record IS 'The record as sent, with its formulas as text. NULL if it held anything that is erased.';
COMMENT ON COLUMN audit.derivations.conclusion_id IS 'The node of its last step.';
COMMENT ON COLUMN audit.derivations.consequence_tier IS 'From 0 to 4.';
COMMENT ON COLUMN audit.derivations.login IS 'Who submitted it.';
COMMENT ON COLUMN audit.derivations.model_calls IS 'How many calls to models it took. Like the next four, it is the record''s own usage, and goes when that is erased.';
COMMENT ON COLUMN audit.derivations.prompt_tokens IS 'Tokens sent in those calls.';
COMMENT ON COLUMN audit.derivations.completion_tokens IS 'Tokens received.';
COMMENT ON COLUMN audit.derivations.cost IS 'What they cost, by the producer''s configured prices.';
COMMENT ON COLUMN audit.derivations.latency_ms IS 'How long they took, in milliseconds.';

COMMENT ON VIEW audit.history IS 'Each change of a node''s status. What the clock changes enters at the next write or pass.';
COMMENT ON COLUMN audit.history.node_id IS 'The node.';
COMMENT ON COLUMN audit.history.position IS 'The write, in audit.chain.';
COMMENT ON COLUMN audit.history.changed_at IS 'When that write was made.';
COMMENT ON COLUMN audit.history.status IS 'The status after it.';
COMMENT ON COLUMN audit.history.cause_id IS 'The node whose change led to this one. NULL when the node was first stored.';
COMMENT ON COLUMN audit.history.login IS 'Who made the write.';
COMMENT ON COLUMN audit.history.reason IS 'The reason given for it.';
COMMENT ON COLUMN audit.history.was IS 'The status before it. NULL when the node was first stored.';
COMMENT ON COLUMN audit.history.action IS 'What kind of write it was.';

COMMENT ON VIEW audit.sources IS 'Where inputs may come from.';
COMMENT ON COLUMN audit.sources.name IS 'The source''s name.';
COMMENT ON COLUMN audit.sources.kind IS 'system, document, person or model. It never changes.';
COMMENT ON COLUMN audit.sources.trusted IS 'Whether a person''s word is supported rather than conditional.';
COMMENT ON COLUMN audit.sources.retracted_at IS 'When it was retracted as a whole, while it stands so.';
COMMENT ON COLUMN audit.sources.resumed_at IS 'When it next gave an input. Only windows that start from then on count.';
COMMENT ON COLUMN audit.sources.granted_to IS 'The logins, tokens and agents, besides administrators, that may write from it.';

COMMENT ON VIEW audit.transform_types IS 'The kinds of step.';
COMMENT ON COLUMN audit.transform_types.name IS 'The value of transform_type.';
COMMENT ON COLUMN audit.transform_types.description IS 'What such a step does.';

COMMENT ON VIEW audit.conflicts IS 'Each node with each rival that is at least as strong. A conflict between equals has two rows.';
COMMENT ON COLUMN audit.conflicts.node_id IS 'The node that is unseated.';
COMMENT ON COLUMN audit.conflicts.claim IS 'What it says.';
COMMENT ON COLUMN audit.conflicts.status IS 'contradicted or, if its period is over, expired.';
COMMENT ON COLUMN audit.conflicts.rival_id IS 'The node that it conflicts with.';
COMMENT ON COLUMN audit.conflicts.rival_claim IS 'What that says.';
COMMENT ON COLUMN audit.conflicts.kind IS 'negation, two values (for one latest_by key at one instant) or declared.';

COMMENT ON VIEW audit.chain IS 'One row for each write, in commit order.';
COMMENT ON COLUMN audit.chain.position IS '1, 2, 3 and so on, with no gaps.';
COMMENT ON COLUMN audit.chain.written_at IS 'When it was made.';
COMMENT ON COLUMN audit.chain.login IS 'Who made it: a login, token:NAME, service:NAME or agent:NAME.';
COMMENT ON COLUMN audit.chain.action IS 'What kind of write it was.';
COMMENT ON COLUMN audit.chain.reason IS 'The reason given for it.';
COMMENT ON COLUMN audit.chain.hash IS 'SHA-256 over the hash before it, this row and every row that it added.';

COMMENT ON VIEW audit.uses IS 'What agents did on the strength of a belief.';
COMMENT ON COLUMN audit.uses.use_id IS 'Its id, in order of writing.';
COMMENT ON COLUMN audit.uses.used_at IS 'When it was recorded.';
COMMENT ON COLUMN audit.uses.login IS 'Who recorded it.';
COMMENT ON COLUMN audit.uses.kind IS 'answer, alert, dispatch, project or experiment.';
COMMENT ON COLUMN audit.uses.tier IS 'How much hangs on it, from 0 to 4.';
COMMENT ON COLUMN audit.uses.note IS 'What was done.';
COMMENT ON COLUMN audit.uses.belief_id IS 'The belief.';
COMMENT ON COLUMN audit.uses.node_id IS 'Its best node at the time.';
COMMENT ON COLUMN audit.uses.claim IS 'What it says.';
COMMENT ON COLUMN audit.uses.status_when_used IS 'The belief''s status at the time.';
COMMENT ON COLUMN audit.uses.status IS 'The belief''s status now.';

COMMENT ON VIEW audit.fallen_uses IS 'The uses whose belief no longer stands, or was supported and is now only conditional.';

COMMENT ON FUNCTION audit.beliefs_as_of IS 'audit.beliefs as the ledger stood at a moment.';
COMMENT ON FUNCTION audit.beliefs_valid_at IS 'audit.beliefs with each status judged for a moment in the world, by what is known now or was known at as_of.';

DO $$
DECLARE
    target record;
BEGIN
    FOR target IN
        SELECT c.oid::regclass AS view, 'ledger'::name AS attname, 'The ledger''s name.' AS comment
        FROM pg_class c WHERE c.relnamespace = 'audit'::regnamespace AND obj_description(c.oid, 'pg_class') IS NOT NULL
          AND EXISTS (SELECT FROM pg_attribute a WHERE a.attrelid = c.oid AND a.attname = 'ledger')
        UNION ALL
        SELECT 'audit.fallen_uses', a.attname, col_description(a.attrelid, a.attnum)
        FROM pg_attribute a WHERE a.attrelid = 'audit.uses'::regclass AND a.attname <> 'ledger'
    LOOP
        EXECUTE format('COMMENT ON COLUMN %s.%I IS %L', target.view, target.attname, target.comment);
    END LOOP;
END $$;

COMMENT ON FUNCTION ledger.submit IS 'Submits a record, and returns its outcome.';
COMMENT ON FUNCTION ledger.retract IS 'Withdraws a node, and returns each node_id, status, was and claim that changed.';
COMMENT ON FUNCTION ledger.record_use IS 'Records a use, and returns its use_id, belief_id and status.';
COMMENT ON FUNCTION ledger.feed IS 'The changes to beliefs that had been used.';
COMMENT ON FUNCTION ledger.judge IS 'Records a verdict.';
