"""The first schema"""

import sqlalchemy as sa
from alembic import op
from sqlalchemy.dialects import postgresql

revision = "0001"
down_revision = None


def upgrade() -> None:
    op.create_table(
        "abstentions",
        sa.Column("ledger_id", sa.Integer(), nullable=False),
        sa.Column("node_id", sa.BigInteger(), nullable=False),
        sa.Column("verifier", sa.Text(), nullable=False),
        sa.Column("version", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("node_id", "ledger_id", "verifier", "version", name=op.f("abstentions_pkey")),
        schema="ledger_private",
        comment="Steps that a verifier could not decide, and need not be shown again.",
    )
    op.create_table(
        "acts",
        sa.Column("ledger_id", sa.Integer(), nullable=False),
        sa.Column("act_id", sa.BigInteger(), nullable=False),
        sa.Column("position", sa.BigInteger(), nullable=False),
        sa.Column("kind", sa.Text(), nullable=False),
        sa.Column("subject", sa.Text(), nullable=False),
        sa.Column(
            "state",
            postgresql.JSONB(astext_type=sa.Text()),
            nullable=True,
            comment="NULL where the setting was removed.",
        ),
        sa.PrimaryKeyConstraint("act_id", "ledger_id", name=op.f("acts_pkey")),
        schema="ledger_private",
        comment="Each change to a setting, and each erasure.",
    )
    op.create_table(
        "barred_keys",
        sa.Column("ledger_id", sa.Integer(), nullable=False),
        sa.Column("key", sa.LargeBinary(), nullable=False),
        sa.PrimaryKeyConstraint("ledger_id", "key", name=op.f("barred_keys_pkey")),
        schema="ledger_private",
        comment="Origins and steps that were erased.",
    )
    op.create_table(
        "bookmarks",
        sa.Column("ledger_id", sa.Integer(), nullable=False),
        sa.Column("change_id", sa.BigInteger(), nullable=False),
        sa.Column(
            "revisit_at",
            sa.DateTime(timezone=True),
            nullable=True,
            comment="When a covered window that a rule waits for is over.",
        ),
        sa.PrimaryKeyConstraint("ledger_id", name=op.f("bookmarks_pkey")),
        schema="ledger_private",
        comment="How far reasoning has read the history.",
    )
    op.create_table(
        "chain",
        sa.Column("ledger_id", sa.Integer(), nullable=False),
        sa.Column("position", sa.BigInteger(), nullable=False),
        sa.Column("written_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("login", sa.Text(), nullable=False),
        sa.Column("action", sa.Text(), nullable=False),
        sa.Column("reason", sa.Text(), nullable=True),
        sa.Column(
            "spans",
            postgresql.JSONB(astext_type=sa.Text()),
            nullable=False,
            comment="For each kind of row that the write added, the first and last id.",
        ),
        sa.Column(
            "seals", sa.LargeBinary(), nullable=False, comment="16 bytes of each such row's hash, by kind and then id."
        ),
        sa.Column("hash", sa.LargeBinary(), nullable=False),
        sa.PrimaryKeyConstraint("position", "ledger_id", name=op.f("chain_pkey")),
        schema="ledger_private",
        comment="One entry for each write.",
    )
    op.create_table(
        "declared_conflicts",
        sa.Column("ledger_id", sa.Integer(), nullable=False),
        sa.Column("belief_id", sa.BigInteger(), nullable=False),
        sa.Column("rival_id", sa.BigInteger(), nullable=False),
        sa.PrimaryKeyConstraint("belief_id", "ledger_id", "rival_id", name=op.f("declared_conflicts_pkey")),
        schema="ledger_private",
        comment="Pairs of beliefs that cannot both hold, stored in both directions.",
    )
    op.create_table(
        "derivations",
        sa.Column("ledger_id", sa.Integer(), nullable=False),
        sa.Column("derivation_id", sa.BigInteger(), nullable=False),
        sa.Column("position", sa.BigInteger(), nullable=False),
        sa.Column("producer", sa.Text(), nullable=False),
        sa.Column(
            "model_version",
            sa.Text(),
            nullable=True,
            comment="It outlives erasure, so that a model never passes its own step.",
        ),
        sa.Column("consequence_tier", sa.SmallInteger(), nullable=False),
        sa.Column("status", sa.Text(), nullable=False),
        sa.Column("failure", sa.Text(), nullable=True),
        sa.Column("node_ids", sa.ARRAY(sa.BigInteger()), nullable=False, comment="Parents first."),
        sa.Column("conclusion_id", sa.BigInteger(), nullable=True),
        sa.Column("node_names", sa.ARRAY(sa.Text()), nullable=True),
        sa.Column("reason", sa.Text(), nullable=True),
        sa.Column("record", postgresql.JSONB(astext_type=sa.Text()), nullable=True),
        sa.Column("salt", sa.Uuid(), nullable=True),
        sa.Column("erased_seal", sa.LargeBinary(), nullable=True),
        sa.PrimaryKeyConstraint("derivation_id", "ledger_id", name=op.f("derivations_pkey")),
        schema="ledger_private",
        comment="Every record that was submitted, refused ones too.",
    )
    op.create_index(
        "derivations_refused",
        "derivations",
        ["ledger_id", "derivation_id"],
        unique=False,
        schema="ledger_private",
        postgresql_where=sa.text("status = 'rejected'"),
    )
    op.create_index(
        "derivations_weighty",
        "derivations",
        ["ledger_id"],
        unique=False,
        schema="ledger_private",
        postgresql_where=sa.text("consequence_tier > 1"),
    )
    op.create_table(
        "edges",
        sa.Column("ledger_id", sa.Integer(), nullable=False),
        sa.Column("parent_id", sa.BigInteger(), nullable=False),
        sa.Column("node_id", sa.BigInteger(), nullable=False),
        sa.PrimaryKeyConstraint("parent_id", "ledger_id", "node_id", name=op.f("edges_pkey")),
        schema="ledger_private",
        comment="nodes.parent_ids, the other way round.",
    )
    op.create_table(
        "history",
        sa.Column("ledger_id", sa.Integer(), nullable=False),
        sa.Column("node_id", sa.BigInteger(), nullable=False),
        sa.Column("change_id", sa.BigInteger(), nullable=False),
        sa.Column("position", sa.BigInteger(), nullable=False),
        sa.Column("changed_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("cause_id", sa.BigInteger(), nullable=True),
        sa.Column("was", sa.Text(), nullable=True, comment="The status before this change."),
        sa.Column("status", sa.Text(), nullable=False, comment="The status at changed_at."),
        sa.Column(
            "due_at",
            sa.DateTime(timezone=True),
            nullable=True,
            comment="When the clock alone may next change the status.",
        ),
        sa.Column("retracted", sa.Boolean(), nullable=False),
        sa.Column(
            "replaced",
            sa.Boolean(),
            nullable=False,
            comment="Its pack no longer holds this rule, or no longer reads this fact.",
        ),
        sa.Column(
            "intruded",
            sa.Boolean(),
            nullable=False,
            comment="Evidence has turned up in a window that this step relied on.",
        ),
        sa.Column(
            "outdated_at",
            sa.DateTime(timezone=True),
            nullable=True,
            comment="The timestamp of the first later value for its latest_by key.",
        ),
        sa.Column("contradicted_from", sa.DateTime(timezone=True), nullable=True),
        sa.Column(
            "disputed",
            sa.Boolean(),
            nullable=False,
            comment="A rival at least as strong held at some time when it did.",
        ),
        sa.Column("awaits_verdict", sa.Boolean(), nullable=False),
        sa.Column("standing", sa.Text(), nullable=False, comment="The status, with conflicts and the clock ignored."),
        sa.Column("former_standing", sa.Text(), nullable=False, comment="The standing, with latest_by ignored too."),
        sa.Column(
            "held_until", sa.DateTime(timezone=True), nullable=True, comment="The earliest outdated_at in its lineage."
        ),
        sa.Column(
            "undermined_from",
            sa.DateTime(timezone=True),
            nullable=True,
            comment="The earliest contradicted_from among its ancestors.",
        ),
        sa.Column("doubted", sa.Boolean(), nullable=False, comment="An ancestor is disputed."),
        sa.Column("inferred_from", sa.DateTime(timezone=True), nullable=True, comment="When it is first supported."),
        sa.Column("assurance", sa.Text(), nullable=True),
        sa.Column("confidence", sa.Numeric(), nullable=False),
        sa.Column(
            "condition_ids",
            sa.ARRAY(sa.BigInteger()),
            nullable=True,
            comment="NULL where there are too many to keep inline.",
        ),
        sa.PrimaryKeyConstraint("change_id", "ledger_id", name=op.f("history_pkey")),
        schema="ledger_private",
        comment="Every state that a node has had at the end of a write.",
    )
    op.create_index(
        "history_by_node", "history", ["node_id", "ledger_id", "change_id"], unique=False, schema="ledger_private"
    )
    op.create_table(
        "jobs",
        sa.Column("ledger_id", sa.Integer(), nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("lease", sa.Uuid(), nullable=True),
        sa.Column("leased_to", sa.Text(), nullable=True),
        sa.Column("leased_until", sa.DateTime(timezone=True), nullable=True),
        sa.Column("started_at", sa.DateTime(timezone=True), nullable=True),
        sa.Column("next_due_at", sa.DateTime(timezone=True), nullable=True),
        sa.Column(
            "grace",
            sa.Interval(),
            nullable=True,
            comment="How late it may be. NULL if no worker has had it on a schedule.",
        ),
        sa.Column("last_success_at", sa.DateTime(timezone=True), nullable=True),
        sa.Column(
            "failed_tries",
            sa.ARRAY(sa.Uuid()),
            server_default="{}",
            nullable=False,
            comment="Their leases, since the last success.",
        ),
        sa.Column("last_error", sa.Text(), nullable=True),
        sa.Column(
            "bounded_runs",
            sa.Integer(),
            server_default="0",
            nullable=False,
            comment="How many in a row have ended at a bound.",
        ),
        sa.Column("last_bound", sa.Text(), nullable=True),
        sa.PrimaryKeyConstraint("name", "ledger_id", name=op.f("jobs_pkey")),
        schema="ledger_private",
        comment="Scheduled work, and who holds it.",
    )
    op.create_table(
        "ledger_grants",
        sa.Column("ledger_id", sa.Integer(), nullable=False),
        sa.Column("login", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("login", "ledger_id", name=op.f("ledger_grants_pkey")),
        schema="ledger_private",
        comment="Who may use a ledger.",
    )
    op.create_table(
        "ledgers",
        sa.Column("ledger_id", sa.Integer(), sa.Identity(always=True), nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("position", sa.BigInteger(), server_default="0", nullable=False),
        sa.Column("written_at", sa.DateTime(timezone=True), nullable=True),
        sa.Column("hash", sa.LargeBinary(), server_default="", nullable=False),
        sa.Column("last_node_id", sa.BigInteger(), server_default="0", nullable=False),
        sa.Column("last_derivation_id", sa.BigInteger(), server_default="0", nullable=False),
        sa.Column("last_verdict_id", sa.BigInteger(), server_default="0", nullable=False),
        sa.Column("last_outcome_id", sa.BigInteger(), server_default="0", nullable=False),
        sa.Column("last_change_id", sa.BigInteger(), server_default="0", nullable=False),
        sa.Column("last_use_id", sa.BigInteger(), server_default="0", nullable=False),
        sa.Column("last_act_id", sa.BigInteger(), server_default="0", nullable=False),
        sa.PrimaryKeyConstraint("ledger_id", name=op.f("ledgers_pkey")),
        sa.UniqueConstraint("name", name=op.f("ledgers_name_key")),
        schema="ledger_private",
        comment="The head of each ledger. Every write begins by updating it, so a ledger has one writer at a time.",
    )
    op.create_table(
        "lookups",
        sa.Column("ledger_id", sa.Integer(), nullable=False),
        sa.Column("key", sa.BigInteger(), nullable=False),
        sa.Column("node_id", sa.BigInteger(), nullable=False),
        sa.PrimaryKeyConstraint("key", "ledger_id", "node_id", name=op.f("lookups_pkey")),
        schema="ledger_private",
        comment="Finds rules, and finds facts by predicate or by any one argument.",
    )
    op.create_table(
        "model_calls",
        sa.Column("ledger_id", sa.Integer(), nullable=False),
        sa.Column("call_id", sa.Uuid(), nullable=False),
        sa.Column("logged_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("login", sa.Text(), nullable=False),
        sa.Column("role", sa.Text(), nullable=False),
        sa.Column("purpose", sa.Text(), nullable=False),
        sa.Column("provider", sa.Text(), nullable=False),
        sa.Column("model", sa.Text(), nullable=False),
        sa.Column("prompt_tokens", sa.BigInteger(), nullable=True),
        sa.Column("completion_tokens", sa.BigInteger(), nullable=True),
        sa.Column("cost", sa.Numeric(), nullable=True),
        sa.Column("latency_ms", sa.Numeric(), nullable=False),
        sa.Column("error", sa.Text(), nullable=True),
        sa.PrimaryKeyConstraint("call_id", "ledger_id", name=op.f("model_calls_pkey")),
        schema="ledger_private",
        comment="Each call to a language model, without its words.",
    )
    op.create_index(
        "model_calls_by_role", "model_calls", ["role", "ledger_id", "logged_at"], unique=False, schema="ledger_private"
    )
    op.create_table(
        "nodes",
        sa.Column("ledger_id", sa.Integer(), nullable=False),
        sa.Column("node_id", sa.BigInteger(), nullable=False),
        sa.Column("position", sa.BigInteger(), nullable=False),
        sa.Column("derivation_id", sa.BigInteger(), nullable=False),
        sa.Column("belief_id", sa.BigInteger(), nullable=False),
        sa.Column("depth", sa.Integer(), nullable=False),
        sa.Column("parent_ids", sa.ARRAY(sa.BigInteger()), nullable=False),
        sa.Column(
            "root_ids",
            sa.ARRAY(sa.BigInteger()),
            nullable=True,
            comment="NULL where there are too many to keep inline.",
        ),
        sa.Column("label", sa.Text(), nullable=False, comment="A step's is the label it aims at."),
        sa.Column("confidence", sa.Numeric(), nullable=False, comment="As submitted, before any cap."),
        sa.Column("transform_type", sa.Text(), nullable=True),
        sa.Column("role", sa.Text(), nullable=True),
        sa.Column("source", sa.Text(), nullable=True),
        sa.Column("origin_key", sa.LargeBinary(), nullable=True),
        sa.Column("stamped_at", sa.DateTime(timezone=True), nullable=True),
        sa.Column("valid_from", sa.DateTime(timezone=True), nullable=True),
        sa.Column("valid_until", sa.DateTime(timezone=True), nullable=True),
        sa.Column(
            "starts_at",
            sa.DateTime(timezone=True),
            nullable=True,
            comment="The latest valid_from that it or an ancestor states.",
        ),
        sa.Column(
            "observed_at",
            sa.DateTime(timezone=True),
            nullable=True,
            comment="The newest stamped observation in its lineage.",
        ),
        sa.Column("has_period", sa.Boolean(), nullable=False, comment="A document with a stated period."),
        sa.Column("is_fact", sa.Boolean(), nullable=False, comment="A literal whose arguments are all values."),
        sa.Column("identity_key", sa.LargeBinary(), nullable=True),
        sa.Column("claim_key", sa.LargeBinary(), nullable=True),
        sa.Column("text_key", sa.LargeBinary(), nullable=True),
        sa.Column("claim", sa.Text(), nullable=True),
        sa.Column("formula", sa.Text(), nullable=True),
        sa.Column("tree", postgresql.JSONB(astext_type=sa.Text()), nullable=True),
        sa.Column("gloss", sa.Text(), nullable=True),
        sa.Column("assumptions", sa.ARRAY(sa.Text()), nullable=True),
        sa.Column("origin", sa.Text(), nullable=True),
        sa.Column("source_ref", sa.Text(), nullable=True),
        sa.Column("excerpt", sa.Text(), nullable=True),
        sa.Column("excerpt_hash", sa.LargeBinary(), nullable=True),
        sa.Column("salt", sa.Uuid(), nullable=True),
        sa.Column("erased_seal", sa.LargeBinary(), nullable=True),
        sa.CheckConstraint(
            "label IN ('observed', 'stated', 'inferred', 'speculative')", name=op.f("nodes_label_check")
        ),
        sa.CheckConstraint("role IN ('evidence', 'rule', 'assumption')", name=op.f("nodes_role_check")),
        sa.CheckConstraint("(source IS NULL) <> (transform_type IS NULL)", name=op.f("nodes_input_or_step_check")),
        sa.CheckConstraint("node_id > ALL (parent_ids)", name=op.f("nodes_parents_come_first_check")),
        sa.PrimaryKeyConstraint("node_id", "ledger_id", name=op.f("nodes_pkey")),
        schema="ledger_private",
        comment="Inputs, which have a source, and steps, which have a transform type.",
    )
    op.create_index("nodes_by_belief", "nodes", ["belief_id", "ledger_id"], unique=False, schema="ledger_private")
    op.create_index(
        "nodes_by_claim",
        "nodes",
        ["claim_key", "ledger_id", "node_id"],
        unique=False,
        schema="ledger_private",
        postgresql_where=sa.text("claim_key IS NOT NULL"),
    )
    op.create_index(
        "nodes_by_identity",
        "nodes",
        ["identity_key", "ledger_id"],
        unique=True,
        schema="ledger_private",
        postgresql_where=sa.text("identity_key IS NOT NULL"),
    )
    op.create_index(
        "nodes_by_origin",
        "nodes",
        ["origin_key", "ledger_id"],
        unique=False,
        schema="ledger_private",
        postgresql_where=sa.text("origin_key IS NOT NULL"),
    )
    op.create_index(
        "nodes_by_text",
        "nodes",
        ["text_key", "ledger_id"],
        unique=False,
        schema="ledger_private",
        postgresql_where=sa.text("text_key IS NOT NULL"),
    )
    op.create_index(
        "nodes_erased",
        "nodes",
        ["ledger_id", "node_id"],
        unique=False,
        schema="ledger_private",
        postgresql_where=sa.text("erased_seal IS NOT NULL"),
    )
    op.create_index(
        "nodes_prose_evidence",
        "nodes",
        ["ledger_id", "node_id"],
        unique=False,
        schema="ledger_private",
        postgresql_where=sa.text("tree IS NULL AND role = 'evidence' AND label <> 'speculative'"),
    )
    op.create_table(
        "outcomes",
        sa.Column("ledger_id", sa.Integer(), nullable=False),
        sa.Column("outcome_id", sa.BigInteger(), nullable=False),
        sa.Column("derivation_id", sa.BigInteger(), nullable=False),
        sa.Column("status", sa.Text(), nullable=False),
        sa.Column("verdict_id", sa.BigInteger(), nullable=True, comment="The verdict that failed it."),
        sa.PrimaryKeyConstraint("outcome_id", "ledger_id", name=op.f("outcomes_pkey")),
        schema="ledger_private",
        comment="What became of a derivation whose submitter verified it at once.",
    )
    op.create_index(
        "outcomes_by_derivation", "outcomes", ["derivation_id", "ledger_id"], unique=True, schema="ledger_private"
    )
    op.create_index(
        "outcomes_failed",
        "outcomes",
        ["ledger_id", "derivation_id"],
        unique=False,
        schema="ledger_private",
        postgresql_where=sa.text("status = 'verification_failed'"),
    )
    op.create_table(
        "predicates",
        sa.Column("ledger_id", sa.Integer(), nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("arity", sa.Integer(), nullable=False),
        sa.Column("arg_names", sa.ARRAY(sa.Text()), nullable=False),
        sa.Column("says", sa.Text(), nullable=True),
        sa.Column("latest_by", sa.ARRAY(sa.Text()), nullable=True),
        sa.Column("source", sa.Text(), nullable=False, comment="That of the pack which declared it."),
        sa.PrimaryKeyConstraint("ledger_id", "name", "arity", name=op.f("predicates_pkey")),
        schema="ledger_private",
        comment="What packs have declared about predicates.",
    )
    op.create_table(
        "principals",
        sa.Column("ledger_id", sa.Integer(), nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("role", sa.Text(), nullable=False),
        sa.Column(
            "token_hash", sa.LargeBinary(), nullable=True, comment="The SHA-256 of the token. An agent has none."
        ),
        sa.Column("revoked", sa.Boolean(), nullable=False),
        sa.CheckConstraint("role IN ('reader', 'writer', 'auditor', 'admin')", name=op.f("principals_role_check")),
        sa.PrimaryKeyConstraint("name", "ledger_id", name=op.f("principals_pkey")),
        sa.UniqueConstraint("token_hash", name=op.f("principals_token_hash_key")),
        schema="ledger_private",
        comment="Tokens and agents. A row is never removed, so a name is never used twice.",
    )
    op.create_table(
        "progress",
        sa.Column("ledger_id", sa.Integer(), nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("last_id", sa.BigInteger(), nullable=False),
        sa.PrimaryKeyConstraint("name", "ledger_id", name=op.f("progress_pkey")),
        schema="ledger_private",
        comment="The last node that was 'indexed' for search, the last 'read' as prose evidence, and the last"
        " question 'asked'.",
    )
    op.create_table(
        "questions",
        sa.Column("ledger_id", sa.Integer(), nullable=False),
        sa.Column("question_id", sa.BigInteger(), nullable=False),
        sa.Column("asked_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("login", sa.Text(), nullable=False),
        sa.Column("tier", sa.SmallInteger(), nullable=False),
        sa.Column("options", postgresql.JSONB(astext_type=sa.Text()), nullable=False),
        sa.Column("text", sa.Text(), nullable=True),
        sa.Column("answered_at", sa.DateTime(timezone=True), nullable=True),
        sa.Column("answer", postgresql.JSONB(astext_type=sa.Text()), nullable=True),
        sa.Column("derivation_id", sa.BigInteger(), nullable=True),
        sa.Column(
            "faults",
            sa.ARRAY(sa.Text()),
            nullable=True,
            comment="The fault of each try that failed while the models were up.",
        ),
        sa.Column(
            "shown_ids",
            sa.ARRAY(sa.BigInteger()),
            nullable=True,
            comment="The nodes that the model saw, and so may have quoted.",
        ),
        sa.Column("erased_at", sa.DateTime(timezone=True), nullable=True),
        sa.Column("erased_by", sa.Text(), nullable=True),
        sa.PrimaryKeyConstraint("question_id", "ledger_id", name=op.f("questions_pkey")),
        schema="ledger_private",
        comment="Questions in prose that were queued, and their answers.",
    )
    op.create_index(
        "questions_waiting",
        "questions",
        ["ledger_id", "question_id"],
        unique=False,
        schema="ledger_private",
        postgresql_where=sa.text("answered_at IS NULL AND text IS NOT NULL"),
    )
    op.create_table(
        "routes",
        sa.Column("ledger_id", sa.Integer(), nullable=False),
        sa.Column("route_id", sa.Uuid(), nullable=False),
        sa.Column("logged_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("login", sa.Text(), nullable=False),
        sa.Column("task_id", sa.Text(), nullable=False),
        sa.Column("task_class", sa.Text(), nullable=False),
        sa.Column("reasons", sa.ARRAY(sa.Text()), nullable=False),
        sa.Column("candidate", sa.Boolean(), nullable=False),
        sa.Column("tier", sa.SmallInteger(), nullable=False),
        sa.Column("router_version", sa.Text(), nullable=False),
        sa.Column("text", sa.Text(), nullable=True, comment="Only where the caller asked to keep it."),
        sa.Column("erased_at", sa.DateTime(timezone=True), nullable=True),
        sa.Column("erased_by", sa.Text(), nullable=True),
        sa.CheckConstraint(
            "task_class IN ('FORMAL_EXACT', 'QUANT_EXACT', 'CODE_CHECK', 'SEMANTIC_OPEN', 'HYBRID')",
            name=op.f("routes_task_class_check"),
        ),
        sa.PrimaryKeyConstraint("route_id", "ledger_id", name=op.f("routes_pkey")),
        schema="ledger_private",
        comment="Each routing decision, entered before any tool ran.",
    )
    op.create_index("routes_by_time", "routes", ["logged_at", "ledger_id"], unique=False, schema="ledger_private")
    op.create_index(
        "routes_kept",
        "routes",
        ["task_id", "ledger_id"],
        unique=False,
        schema="ledger_private",
        postgresql_where=sa.text("text IS NOT NULL"),
    )
    op.create_table(
        "samples",
        sa.Column("ledger_id", sa.Integer(), nullable=False),
        sa.Column("sample_id", sa.BigInteger(), nullable=False),
        sa.Column("kind", sa.Text(), nullable=False),
        sa.Column("seed", sa.BigInteger(), nullable=False),
        sa.Column(
            "head_hash",
            sa.LargeBinary(),
            nullable=False,
            comment="The chain's, at `position`. It is hashed with the seed.",
        ),
        sa.Column("position", sa.BigInteger(), nullable=False, comment="The last write before the draw."),
        sa.Column(
            "after_position", sa.BigInteger(), nullable=False, comment="Only steps written after it could be drawn."
        ),
        sa.Column("size", sa.Integer(), nullable=False),
        sa.Column("population", sa.BigInteger(), nullable=False),
        sa.Column("drawn_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("login", sa.Text(), nullable=False),
        sa.Column("scheduled", sa.Boolean(), nullable=False),
        sa.CheckConstraint(
            "kind IN ('random', 'consequential', 'daily', 'deep', 'routing', 'imported')",
            name=op.f("samples_kind_check"),
        ),
        sa.PrimaryKeyConstraint("sample_id", "ledger_id", name=op.f("samples_pkey")),
        schema="ledger_private",
        comment="Each draw, with all that is needed to make it again.",
    )
    op.create_table(
        "search_terms",
        sa.Column("ledger_id", sa.Integer(), nullable=False),
        sa.Column("node_id", sa.BigInteger(), nullable=False),
        sa.Column("keys", sa.ARRAY(sa.BigInteger()), nullable=False),
        sa.PrimaryKeyConstraint("node_id", "ledger_id", name=op.f("search_terms_pkey")),
        schema="ledger_private",
        comment="The hashed words of each node that has been indexed.",
    )
    op.create_index(
        "search_terms_by_key",
        "search_terms",
        ["keys"],
        unique=False,
        schema="ledger_private",
        postgresql_using="gin",
        postgresql_with={"gin_pending_list_limit": 64},
    )
    op.create_table(
        "series",
        sa.Column("ledger_id", sa.Integer(), nullable=False),
        sa.Column("series_key", sa.LargeBinary(), nullable=False),
        sa.Column("stamped_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("node_id", sa.BigInteger(), nullable=False),
        sa.Column("value_key", sa.LargeBinary(), nullable=False),
        sa.PrimaryKeyConstraint("series_key", "ledger_id", "stamped_at", "node_id", name=op.f("series_pkey")),
        schema="ledger_private",
        comment="The evidence for each latest_by key.",
    )
    op.create_index("series_by_node", "series", ["node_id", "ledger_id"], unique=True, schema="ledger_private")
    op.create_table(
        "solver_calls",
        sa.Column("ledger_id", sa.Integer(), nullable=False),
        sa.Column("call_id", sa.Uuid(), nullable=False),
        sa.Column("logged_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("login", sa.Text(), nullable=False),
        sa.Column("task_id", sa.Text(), nullable=False),
        sa.Column("result", sa.Text(), nullable=False),
        sa.Column("solver_name", sa.Text(), nullable=False),
        sa.Column("solver_version", sa.Text(), nullable=False),
        sa.Column("logic_fragment", sa.Text(), nullable=False),
        sa.Column("latency_ms", sa.Numeric(), nullable=False),
        sa.Column("formalizer_model", sa.Text(), nullable=True),
        sa.Column("source_constraint_count", sa.Integer(), nullable=True),
        sa.Column("formal_constraint_count", sa.Integer(), nullable=True),
        sa.Column("parse_ok", sa.Boolean(), nullable=False),
        sa.Column("type_ok", sa.Boolean(), nullable=False),
        sa.Column("witness_checks", sa.Integer(), nullable=False),
        sa.Column("witness_failures", sa.Integer(), nullable=False),
        sa.Column("repair_attempts", sa.Integer(), nullable=True),
        sa.Column("derivation_id", sa.BigInteger(), nullable=True),
        sa.PrimaryKeyConstraint("call_id", "ledger_id", name=op.f("solver_calls_pkey")),
        schema="ledger_private",
        comment="Each problem or step that was put to the solver.",
    )
    op.create_index(
        "solver_calls_by_time", "solver_calls", ["logged_at", "ledger_id"], unique=False, schema="ledger_private"
    )
    op.create_table(
        "sources",
        sa.Column("ledger_id", sa.Integer(), nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("kind", sa.Text(), nullable=False),
        sa.Column("trusted", sa.Boolean(), nullable=False),
        sa.Column(
            "pack_digest",
            sa.LargeBinary(),
            nullable=True,
            comment="Identifies the declarations of the pack that reads this source.",
        ),
        sa.CheckConstraint("kind = 'person' OR NOT trusted", name=op.f("sources_trusted_check")),
        sa.CheckConstraint("kind IN ('system', 'document', 'person', 'model')", name=op.f("sources_kind_check")),
        sa.PrimaryKeyConstraint("name", "ledger_id", name=op.f("sources_pkey")),
        schema="ledger_private",
        comment="Where inputs come from.",
    )
    op.create_table(
        "states",
        sa.Column("ledger_id", sa.Integer(), nullable=False),
        sa.Column("node_id", sa.BigInteger(), nullable=False),
        sa.Column("change_id", sa.BigInteger(), nullable=False),
        sa.Column("position", sa.BigInteger(), nullable=False),
        sa.Column("changed_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("cause_id", sa.BigInteger(), nullable=True),
        sa.Column("was", sa.Text(), nullable=True, comment="The status before this change."),
        sa.Column("status", sa.Text(), nullable=False, comment="The status at changed_at."),
        sa.Column(
            "due_at",
            sa.DateTime(timezone=True),
            nullable=True,
            comment="When the clock alone may next change the status.",
        ),
        sa.Column("retracted", sa.Boolean(), nullable=False),
        sa.Column(
            "replaced",
            sa.Boolean(),
            nullable=False,
            comment="Its pack no longer holds this rule, or no longer reads this fact.",
        ),
        sa.Column(
            "intruded",
            sa.Boolean(),
            nullable=False,
            comment="Evidence has turned up in a window that this step relied on.",
        ),
        sa.Column(
            "outdated_at",
            sa.DateTime(timezone=True),
            nullable=True,
            comment="The timestamp of the first later value for its latest_by key.",
        ),
        sa.Column("contradicted_from", sa.DateTime(timezone=True), nullable=True),
        sa.Column(
            "disputed",
            sa.Boolean(),
            nullable=False,
            comment="A rival at least as strong held at some time when it did.",
        ),
        sa.Column("awaits_verdict", sa.Boolean(), nullable=False),
        sa.Column("standing", sa.Text(), nullable=False, comment="The status, with conflicts and the clock ignored."),
        sa.Column("former_standing", sa.Text(), nullable=False, comment="The standing, with latest_by ignored too."),
        sa.Column(
            "held_until", sa.DateTime(timezone=True), nullable=True, comment="The earliest outdated_at in its lineage."
        ),
        sa.Column(
            "undermined_from",
            sa.DateTime(timezone=True),
            nullable=True,
            comment="The earliest contradicted_from among its ancestors.",
        ),
        sa.Column("doubted", sa.Boolean(), nullable=False, comment="An ancestor is disputed."),
        sa.Column("inferred_from", sa.DateTime(timezone=True), nullable=True, comment="When it is first supported."),
        sa.Column("assurance", sa.Text(), nullable=True),
        sa.Column("confidence", sa.Numeric(), nullable=False),
        sa.Column(
            "condition_ids",
            sa.ARRAY(sa.BigInteger()),
            nullable=True,
            comment="NULL where there are too many to keep inline.",
        ),
        sa.PrimaryKeyConstraint("node_id", "ledger_id", name=op.f("states_pkey")),
        schema="ledger_private",
        comment="Each node's latest row of history.",
    )
    op.create_index(
        "states_awaiting",
        "states",
        ["ledger_id", "node_id"],
        unique=False,
        schema="ledger_private",
        postgresql_where=sa.text("awaits_verdict"),
    )
    op.create_index("states_by_change", "states", ["change_id", "ledger_id"], unique=False, schema="ledger_private")
    op.create_index(
        "states_due",
        "states",
        ["ledger_id", "due_at"],
        unique=False,
        schema="ledger_private",
        postgresql_where=sa.text("due_at IS NOT NULL"),
    )
    op.create_index(
        "states_unusual",
        "states",
        ["ledger_id", "node_id"],
        unique=False,
        schema="ledger_private",
        postgresql_where=sa.text("status <> 'supported' OR num_nonnulls(due_at) = 1 OR assurance <> 'exact'"),
    )
    op.create_table(
        "timetable",
        sa.Column("ledger_id", sa.Integer(), nullable=False),
        sa.Column("block", sa.BigInteger(), nullable=False),
        sa.Column("starts_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("ends_at", sa.DateTime(timezone=True), nullable=False),
        sa.PrimaryKeyConstraint("block", "ledger_id", name=op.f("timetable_pkey")),
        schema="ledger_private",
        comment="For each block of node ids, the times of the windows that rules have for its facts.",
    )
    op.create_index("timetable_by_end", "timetable", ["ledger_id", "ends_at"], unique=False, schema="ledger_private")
    op.create_table(
        "uses",
        sa.Column("ledger_id", sa.Integer(), nullable=False),
        sa.Column("use_id", sa.BigInteger(), nullable=False),
        sa.Column("position", sa.BigInteger(), nullable=False),
        sa.Column("belief_id", sa.BigInteger(), nullable=False),
        sa.Column("node_id", sa.BigInteger(), nullable=False),
        sa.Column("status", sa.Text(), nullable=False, comment="The belief's, when it was used."),
        sa.Column("kind", sa.Text(), nullable=False),
        sa.Column("tier", sa.SmallInteger(), nullable=False),
        sa.Column("note", sa.Text(), nullable=True),
        sa.Column("salt", sa.Uuid(), nullable=True),
        sa.Column("erased_seal", sa.LargeBinary(), nullable=True),
        sa.CheckConstraint(
            "kind IN ('answer', 'alert', 'dispatch', 'project', 'experiment')", name=op.f("uses_kind_check")
        ),
        sa.PrimaryKeyConstraint("use_id", "ledger_id", name=op.f("uses_pkey")),
        schema="ledger_private",
        comment="What agents did on the strength of a belief.",
    )
    op.create_index("uses_by_belief", "uses", ["belief_id", "ledger_id"], unique=False, schema="ledger_private")
    op.create_table(
        "verdicts",
        sa.Column("ledger_id", sa.Integer(), nullable=False),
        sa.Column("verdict_id", sa.BigInteger(), nullable=False),
        sa.Column("position", sa.BigInteger(), nullable=False),
        sa.Column("node_id", sa.BigInteger(), nullable=False),
        sa.Column("verifier", sa.Text(), nullable=False),
        sa.Column("version", sa.Text(), nullable=False),
        sa.Column("grader", sa.Text(), nullable=False),
        sa.Column("passed", sa.Boolean(), nullable=False),
        sa.Column("score", sa.Numeric(), nullable=True),
        sa.Column("failure", sa.Text(), nullable=True),
        sa.Column("reason", sa.Text(), nullable=True),
        sa.Column("watches", postgresql.JSONB(astext_type=sa.Text()), nullable=True),
        sa.Column(
            "login",
            sa.Text(),
            nullable=False,
            comment="A write may be a token's, but its verdicts are those of the login.",
        ),
        sa.Column("salt", sa.Uuid(), nullable=True),
        sa.Column("erased_seal", sa.LargeBinary(), nullable=True),
        sa.CheckConstraint("grader IN ('exact', 'human', 'model')", name=op.f("verdicts_grader_check")),
        sa.PrimaryKeyConstraint("verdict_id", "ledger_id", name=op.f("verdicts_pkey")),
        schema="ledger_private",
        comment="What verifiers found.",
    )
    op.create_index(
        "verdicts_by_models",
        "verdicts",
        ["ledger_id", "node_id"],
        unique=False,
        schema="ledger_private",
        postgresql_where=sa.text("grader = 'model'"),
    )
    op.create_index("verdicts_by_node", "verdicts", ["node_id", "ledger_id"], unique=False, schema="ledger_private")
    op.create_table(
        "verifiers",
        sa.Column("ledger_id", sa.Integer(), nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("version", sa.Text(), nullable=False),
        sa.Column("revoked", sa.Boolean(), nullable=False),
        sa.Column("trusted", sa.Boolean(), nullable=False),
        sa.PrimaryKeyConstraint("name", "ledger_id", "version", name=op.f("verifiers_pkey")),
        schema="ledger_private",
        comment="Versions of verifiers that an administrator has revoked or trusted.",
    )
    op.create_table(
        "vouchers",
        sa.Column("ledger_id", sa.Integer(), nullable=False),
        sa.Column("transaction_key", sa.Text(), nullable=False),
        sa.Column("verifier", sa.Text(), nullable=False),
        sa.Column("version", sa.Text(), nullable=False),
        sa.Column("steps", postgresql.JSONB(astext_type=sa.Text()), nullable=False),
        sa.PrimaryKeyConstraint("ledger_id", "transaction_key", name=op.f("vouchers_pkey")),
        schema="ledger_private",
        comment="Verdicts on steps that the same transaction is about to submit.",
    )
    op.create_table(
        "watchers",
        sa.Column("ledger_id", sa.Integer(), nullable=False),
        sa.Column("key", sa.BigInteger(), nullable=False),
        sa.Column("ends_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("starts_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("node_id", sa.BigInteger(), nullable=False),
        sa.PrimaryKeyConstraint("ledger_id", "key", "ends_at", "starts_at", "node_id", name=op.f("watchers_pkey")),
        schema="ledger_private",
        comment="Finds the steps whose windows a new fact may fall in.",
    )
    op.create_table(
        "sample_items",
        sa.Column("ledger_id", sa.Integer(), nullable=False),
        sa.Column("item_id", sa.BigInteger(), nullable=False),
        sa.Column("sample_id", sa.BigInteger(), nullable=False),
        sa.Column("node_id", sa.BigInteger(), nullable=True),
        sa.Column("route_id", sa.Uuid(), nullable=True),
        sa.CheckConstraint("(node_id IS NULL) <> (route_id IS NULL)", name=op.f("sample_items_node_or_route_check")),
        sa.ForeignKeyConstraint(
            ["sample_id", "ledger_id"],
            ["ledger_private.samples.sample_id", "ledger_private.samples.ledger_id"],
            name=op.f("sample_items_sample_id_fkey"),
        ),
        sa.PrimaryKeyConstraint("item_id", "ledger_id", name=op.f("sample_items_pkey")),
        schema="ledger_private",
        comment="What was drawn: a node or a routing decision.",
    )
    op.create_index(
        "sample_items_by_node",
        "sample_items",
        ["node_id", "ledger_id"],
        unique=False,
        schema="ledger_private",
        postgresql_where=sa.text("node_id IS NOT NULL"),
    )
    op.create_index(
        "sample_items_by_sample",
        "sample_items",
        ["sample_id", "ledger_id", "item_id"],
        unique=False,
        schema="ledger_private",
    )
    op.create_table(
        "source_grants",
        sa.Column("ledger_id", sa.Integer(), nullable=False),
        sa.Column("source", sa.Text(), nullable=False),
        sa.Column("login", sa.Text(), nullable=False),
        sa.ForeignKeyConstraint(
            ["source", "ledger_id"],
            ["ledger_private.sources.name", "ledger_private.sources.ledger_id"],
            name=op.f("source_grants_source_fkey"),
        ),
        sa.PrimaryKeyConstraint("source", "ledger_id", "login", name=op.f("source_grants_pkey")),
        schema="ledger_private",
        comment="Who may write inputs from a source.",
    )
    op.create_table(
        "labels",
        sa.Column("ledger_id", sa.Integer(), nullable=False),
        sa.Column("label_id", sa.BigInteger(), nullable=False),
        sa.Column("item_id", sa.BigInteger(), nullable=False),
        sa.Column("finding", sa.Text(), nullable=False),
        sa.Column("provenance", sa.Numeric(), nullable=True),
        sa.Column("failure", sa.Text(), nullable=True),
        sa.Column("grader", sa.Text(), nullable=False),
        sa.Column("grader_name", sa.Text(), nullable=True),
        sa.Column("labelled_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("login", sa.Text(), nullable=False),
        sa.CheckConstraint(
            "finding IN ('supported', 'overstated', 'unsupported', 'contradicted', 'cannot_evaluate',"
            " 'warranted', 'optional', 'inappropriate')",
            name=op.f("labels_finding_check"),
        ),
        sa.CheckConstraint("grader IN ('human', 'model')", name=op.f("labels_grader_check")),
        sa.ForeignKeyConstraint(
            ["item_id", "ledger_id"],
            ["ledger_private.sample_items.item_id", "ledger_private.sample_items.ledger_id"],
            name=op.f("labels_item_id_fkey"),
        ),
        sa.PrimaryKeyConstraint("label_id", "ledger_id", name=op.f("labels_pkey")),
        schema="ledger_private",
        comment="What reviewers found.",
    )
    op.create_index(
        "labels_by_item", "labels", ["item_id", "ledger_id", "label_id"], unique=False, schema="ledger_private"
    )
    op.create_table(
        "dismissals",
        sa.Column("ledger_id", sa.Integer(), nullable=False),
        sa.Column("label_id", sa.BigInteger(), nullable=False),
        sa.Column("dismissed_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("login", sa.Text(), nullable=False),
        sa.ForeignKeyConstraint(
            ["label_id", "ledger_id"],
            ["ledger_private.labels.label_id", "ledger_private.labels.ledger_id"],
            name=op.f("dismissals_label_id_fkey"),
        ),
        sa.PrimaryKeyConstraint("label_id", "ledger_id", name=op.f("dismissals_pkey")),
        schema="ledger_private",
        comment="Adverse labels that someone has since looked into, and that queue their step no longer.",
    )
