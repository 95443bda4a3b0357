-- Who may do what. No role has any right on a table, so the record is append-only to all but its owner.
--
--   ledger_reader     beliefs and their proofs
--   ledger_writer     a reader that may submit records, retract its own nodes and record uses
--   ledger_host       a writer that may capture what users, documents and tools said
--   ledger_verifier   a reader that may give verdicts and run the workers' jobs
--   ledger_auditor    a reader that may see every view, and check the chain
--   ledger_admin      a host and auditor in every ledger, that decides what is trusted. It gives no verdicts.

DO $$
DECLARE
    edge record;
BEGIN
    -- Memberships belong to the cluster too, and another database's owner may have no right to grant them again.
    FOR edge IN
        SELECT * FROM (VALUES ('ledger_reader', 'ledger_writer'), ('ledger_reader', 'ledger_verifier'),
                              ('ledger_reader', 'ledger_auditor'), ('ledger_writer', 'ledger_admin'),
                              ('ledger_writer', 'ledger_host'), ('ledger_host', 'ledger_admin'),
                              ('ledger_auditor', 'ledger_admin'), ('ledger_admin', session_user),
                              ('ledger_verifier', session_user)) e (role, member)
    LOOP
        CONTINUE WHEN pg_has_role(edge.member, edge.role, 'USAGE');
        BEGIN
            EXECUTE format('GRANT %I TO %I', edge.role, edge.member);
        EXCEPTION WHEN unique_violation THEN
            NULL;
        WHEN insufficient_privilege THEN
            IF edge.member <> session_user THEN
                RAISE insufficient_privilege USING MESSAGE = format('%s may not grant %s', session_user, edge.role),
                    HINT = format('A superuser can run: GRANT %s TO %s', edge.role, edge.member);
            END IF;
        END;
    END LOOP;
END $$;

REVOKE ALL ON SCHEMA ledger_private, ledger_client, ledger, audit FROM PUBLIC;
REVOKE ALL ON ALL TABLES IN SCHEMA ledger_private FROM PUBLIC;
REVOKE ALL ON ALL FUNCTIONS IN SCHEMA ledger_private, ledger_client, ledger, audit FROM PUBLIC;

GRANT USAGE ON SCHEMA ledger, ledger_client, audit TO ledger_reader;

GRANT SELECT ON audit.nodes, audit.beliefs, audit.lineage, audit.root_evidence, audit.sources, audit.transform_types,
                audit.conflicts, audit.review_queue TO ledger_reader;
GRANT EXECUTE ON FUNCTION
    audit.beliefs_as_of, audit.beliefs_valid_at, ledger.feed,
    ledger_client.session, ledger_client.require_ledger, ledger_client.tick, ledger_client.why,
    ledger_client.belief_page, ledger_client.root_graph, ledger_client.search,
    ledger_client.usable_facts, ledger_client.premises, ledger_client.rules, ledger_client.nodes_claiming,
    ledger_client.blocks_touching, ledger_client.stored_predicates, ledger_client.changing_predicates,
    ledger_client.confirming_origins, ledger_client.evidence_in, ledger_client.changes_after, ledger_client.bookmark,
    ledger_client.jobs, ledger_client.backlog, ledger_client.prose_backlog, ledger_client.review_queue,
    ledger_client.relevant, ledger_client.index_words, ledger_client.new_evidence, ledger_client.question, ledger_client.questions,
    ledger_client.model_spending, ledger_client.model_faults,
    ledger_client.outline, ledger_client.node_details, ledger_client.other_derivations, ledger_client.conflicts_of,
    ledger_client.dependants, ledger_client.find_passages, ledger_client.passages, ledger_client.keyed_passages,
    ledger_client.passages_around, ledger_client.quotable_passages, ledger_client.fallen_beliefs, ledger_client.unread_passages,
    ledger_client.unembedded, ledger_client.vectors_near, ledger_client.speakers, ledger_client.ledgers,
    ledger_client.head_holder, ledger_client.given_up, ledger_client.model_rest
TO ledger_reader;

-- A view calls functions with its reader's rights. Readers cannot name these, having no USAGE on their schema.
GRANT EXECUTE ON FUNCTION
    login_has, narrowed_to, principal, principal_ledger, role_includes, holds_role, is_admin, is_granted,
    has_fallen, status_at, label_at, status_reason, show_time, hex, key_of, roots_of, inline_roots, walk_roots, conditions_of,
    expires_at, begins_at, reservation,
    walk_conditions, with_ancestors, belief_row, unseated_by, steps_to_review, question_state, transform_descriptions
TO ledger_reader;
GRANT EXECUTE ON FUNCTION step_figures, record_figures, share, wilson_low TO ledger_auditor;

GRANT EXECUTE ON FUNCTION
    ledger.submit, ledger.retract, ledger.record_use,
    ledger_client.validate, ledger_client.submit_all, ledger_client.register_pack, ledger_client.pack_past, ledger_client.ingest,
    ledger_client.log_route, ledger_client.log_calls, ledger_client.log_model_call, ledger_client.enqueue_question,
    ledger_client.agent
TO ledger_writer;

GRANT EXECUTE ON FUNCTION ledger_client.observe, ledger_client.earlier_passages TO ledger_host;
GRANT EXECUTE ON FUNCTION ledger_client.store_vectors TO ledger_host, ledger_verifier;

GRANT EXECUTE ON FUNCTION
    ledger.judge,
    ledger_client.judge, ledger_client.submit_checked, ledger_client.pending_steps, ledger_client.abstain, ledger_client.move_bookmark,
    ledger_client.claim_job, ledger_client.renew_lease, ledger_client.release_job, ledger_client.finish_job,
    ledger_client.fail_job, ledger_client.retry_job, ledger_client.log_calls, ledger_client.log_model_call,
    ledger_client.steps_to_grade, ledger_client.revoked_verifiers, ledger_client.known_verifiers,
    ledger_client.waiting_questions, ledger_client.finish_question, ledger_client.fail_question, ledger_client.mark_read,
    ledger_client.dismiss_labels, ledger_client.draw_due_samples, ledger_client.cited_formulas, ledger_client.due_ledgers,
    ledger_client.overlooked_ledgers, ledger_client.begin_visit, ledger_client.end_visit, ledger_client.note_setback,
    ledger_client.setbacks, ledger_client.review, ledger_client.daily_challenges, ledger_client.review_packets, ledger_client.label_items
TO ledger_verifier;

GRANT SELECT ON audit.verifier_results, audit.derivations, audit.history, audit.chain, audit.uses, audit.fallen_uses,
                audit.routes, audit.solver_calls, audit.logic_counters, audit.model_calls, audit.questions,
                audit.samples, audit.labels, audit.dashboard, audit.dashboard_audits
TO ledger_auditor;
GRANT EXECUTE ON FUNCTION
    ledger_client.head, ledger_client.chain_entries, ledger_client.row_seals, ledger_client.verdicts_to_replay,
    ledger_client.check_dates, ledger_client.check_references, ledger_client.check_settings, ledger_client.check_erasures,
    ledger_client.check_nodes, ledger_client.check_states, ledger_client.check_indexes, ledger_client.known_verifiers,
    ledger_client.certificate,
    ledger_client.draw_sample, ledger_client.sample_reproduces, ledger_client.review_packets, ledger_client.label_items,
    ledger_client.dismiss_labels, ledger_client.browse_beliefs, ledger_client.browse_conflicts, ledger_client.browse_refused,
    ledger_client.uses_of, ledger_client.fallen_with, ledger_client.count_beliefs, ledger_client.behind_figure, ledger_client.step_results,
    ledger_client.browse_memories, ledger_client.browse_speakers, ledger_client.browse_passages, ledger_client.versions,
    ledger_client.begin_rehearsal, ledger_client.rehearsed, ledger_client.step_to_review, ledger_client.count_reviews
TO ledger_auditor;

GRANT EXECUTE ON FUNCTION
    ledger_client.add_source, ledger_client.trust_source, ledger_client.set_grant, ledger_client.revoke_verifier,
    ledger_client.contradict, ledger_client.retract_source, ledger_client.restore_source, ledger_client.restore, ledger_client.erase,
    ledger_client.erase_derivation, ledger_client.erase_route_text, ledger_client.erase_question, ledger_client.retry_job,
    ledger_client.trust_verifier, ledger_client.create_token, ledger_client.revoke_token, ledger_client.tokens,
    ledger_client.authenticate, ledger_client.login_is_known, ledger_client.delete_ledger, ledger_client.workload,
    ledger_client.create_service, ledger_client.revoke_service, ledger_client.services, ledger_client.enlist,
    ledger_client.dump_types, ledger_client.dump_lines, ledger_client.begin_load, ledger_client.load_lines,
    ledger_client.load_settings, ledger_client.finish_load, ledger_client.broken_rules, ledger_client.exact_verifiers,
    ledger_client.begin_judging_again, ledger_client.steps_to_judge_again, ledger_client.judge_again, ledger_client.drop_other_vectors
TO ledger_admin;

-- Every statement behind these functions is a few index probes, whatever the statistics say. A plan made while a ledger
-- was small must still be right when one long write has made it large, so the planner gets no other choice.
-- Citus alone must see a statement's values, to find its shard. Nor may a client's settings change what their text means.
DO $$
DECLARE
    entry regprocedure;
BEGIN
    FOR entry IN
        SELECT p.oid FROM pg_proc p
        WHERE p.prosecdef AND p.pronamespace::regnamespace::text IN ('ledger_private', 'ledger_client', 'ledger', 'audit')
          AND p.proconfig @> '{"search_path=ledger_private, pg_temp"}'
    LOOP
        EXECUTE format('ALTER FUNCTION %s SET plan_cache_mode = @PLAN_CACHE_MODE@ SET enable_seqscan = off '
                       'SET enable_bitmapscan = off SET enable_memoize = off SET jit = off '
                       'SET standard_conforming_strings = on SET DateStyle = ''ISO, MDY''', entry);
    END LOOP;
END $$;
