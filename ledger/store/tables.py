"""The tables as they are today. `migrations/` builds them, and a test holds the two together.

Every key ends with the ledger id rather than beginning with it. A new ledger has no statistics, so the planner takes
"all rows of this ledger" for one row, and would scan them all through any index that let it.

Words are the columns that erasure empties. They are hashed with the row's `salt`; erasure destroys the salt and keeps
the hash as `erased_seal`, so the chain stays whole.
"""

from typing import Any

from sqlalchemy import (
    ARRAY,
    BigInteger,
    Boolean,
    CheckConstraint,
    Column,
    Identity,
    Index,
    Integer,
    Interval,
    LargeBinary,
    Numeric,
    SmallInteger,
    Table,
    Text,
    Uuid,
    text,
)
from sqlalchemy.dialects.postgresql import JSONB

from ledger.records.routes import TaskClass
from ledger.records.vocabulary import Grader, Label, Role, SourceKind, UseKind
from ledger.store.table_parts import SCHEMA, Ids, Instant, metadata, one_of, partial_index, refers, required, table

__all__ = ["SCHEMA", "metadata"]


def _erasable() -> list[Column[Any]]:
    return [Column("salt", Uuid), Column("erased_seal", LargeBinary)]


def _logged() -> list[Column[Any]]:
    return [required("logged_at", Instant), required("login", Text), required("task_id", Text)]


def _state() -> list[Column[Any]]:
    """How a node stands. `sql/status.sql` says how each column is computed."""
    return [
        required("node_id", BigInteger),
        required("change_id", BigInteger),
        required("position", BigInteger),
        required("changed_at", Instant),
        Column("cause_id", BigInteger),
        Column("was", Text, comment="The status before this change."),
        required("status", Text, comment="The status at changed_at."),
        Column("due_at", Instant, comment="When the clock alone may next change the status."),
        required("retracted", Boolean),
        required("replaced", Boolean, comment="Its pack no longer holds this rule, or no longer reads this fact."),
        required("intruded", Boolean, comment="Evidence has turned up in a window that this step relied on."),
        Column("outdated_at", Instant, comment="The timestamp of the first later value for its latest_by key."),
        Column("contradicted_from", Instant),
        required("disputed", Boolean, comment="A rival at least as strong held at some time when it did."),
        required("awaits_verdict", Boolean),
        required("standing", Text, comment="The status, with conflicts and the clock ignored."),
        required("former_standing", Text, comment="The standing, with latest_by ignored too."),
        Column("held_until", Instant, comment="The earliest outdated_at in its lineage."),
        Column("undermined_from", Instant, comment="The earliest contradicted_from among its ancestors."),
        required("doubted", Boolean, comment="An ancestor is disputed."),
        Column("inferred_from", Instant, comment="When it is first supported."),
        Column("assurance", Text),
        required("confidence", Numeric),
        Column("condition_ids", Ids, comment="NULL where there are too many to keep inline."),
    ]


Table(
    "ledgers",
    metadata,
    Column("ledger_id", Integer, Identity(always=True), primary_key=True),
    required("name", Text, unique=True),
    required("position", BigInteger, server_default="0"),
    Column("written_at", Instant),
    required("hash", LargeBinary, server_default=""),
    *(
        required(f"last_{row}_id", BigInteger, server_default="0")
        for row in ("node", "derivation", "verdict", "outcome", "change", "use", "act")
    ),
    comment="The head of each ledger. Every write begins by updating it, so a ledger has one writer at a time.",
)

Table(
    "transform_types",
    metadata,
    Column("name", Text, primary_key=True),
    required("description", Text),
)

# Settings: small tables that an administrator changes. Each change is copied to `acts`.

table("ledger_grants", "Who may use a ledger.", "login ledger_id", required("login", Text))

table(
    "sources",
    "Where inputs come from.",
    "name ledger_id",
    required("name", Text),
    required("kind", Text),
    required("trusted", Boolean),
    Column("pack_digest", LargeBinary, comment="Identifies the declarations of the pack that reads this source."),
    one_of("kind", SourceKind),
    CheckConstraint("kind = 'person' OR NOT trusted", name="trusted"),
)

table(
    "source_grants",
    "Who may write inputs from a source.",
    "source ledger_id login",
    required("source", Text),
    required("login", Text),
    refers("source", "sources", "name"),
)

table(
    "predicates",
    "What packs have declared about predicates.",
    "name ledger_id arity",
    required("name", Text),
    required("arity", Integer),
    required("arg_names", ARRAY(Text)),
    Column("says", Text),
    Column("latest_by", ARRAY(Text)),
    required("source", Text, comment="That of the pack which declared it."),
)

table(
    "verifiers",
    "Versions of verifiers that an administrator has revoked or trusted.",
    "name ledger_id version",
    required("name", Text),
    required("version", Text),
    required("revoked", Boolean),
    required("trusted", Boolean),
)

table(
    "declared_conflicts",
    "Pairs of beliefs that cannot both hold, stored in both directions.",
    "belief_id ledger_id rival_id",
    required("belief_id", BigInteger),
    required("rival_id", BigInteger),
)

table("barred_keys", "Origins and steps that were erased.", "key ledger_id", required("key", LargeBinary))

# The record: rows with gapless ids, sealed into the chain, and never changed but by erasure.

table(
    "chain",
    "One entry for each write.",
    "position ledger_id",
    required("position", BigInteger),
    required("written_at", Instant),
    required("login", Text),
    required("action", Text),
    Column("reason", Text),
    required("spans", JSONB, comment="For each kind of row that the write added, the first and last id."),
    required("seals", LargeBinary, comment="16 bytes of each such row's hash, by kind and then id."),
    required("hash", LargeBinary),
)

table(
    "nodes",
    "Inputs, which have a source, and steps, which have a transform type.",
    "node_id ledger_id",
    required("node_id", BigInteger),
    required("position", BigInteger),
    required("derivation_id", BigInteger),
    required("belief_id", BigInteger),
    required("depth", Integer),
    required("parent_ids", Ids),
    Column("root_ids", Ids, comment="NULL where there are too many to keep inline."),
    required("label", Text, comment="A step's is the label it aims at."),
    required("confidence", Numeric, comment="As submitted, before any cap."),
    Column("transform_type", Text),
    Column("role", Text),
    Column("source", Text),
    Column("origin_key", LargeBinary),
    Column("stamped_at", Instant),
    Column("valid_from", Instant),
    Column("valid_until", Instant),
    Column("starts_at", Instant, comment="The latest valid_from that it or an ancestor states."),
    Column("observed_at", Instant, comment="The newest stamped observation in its lineage."),
    required("has_period", Boolean, comment="A document with a stated period."),
    required("is_fact", Boolean, comment="A literal whose arguments are all values."),
    Column("identity_key", LargeBinary),
    Column("claim_key", LargeBinary),
    Column("text_key", LargeBinary),
    Column("claim", Text),
    Column("formula", Text),
    Column("tree", JSONB),
    Column("gloss", Text),
    Column("assumptions", ARRAY(Text)),
    Column("origin", Text),
    Column("source_ref", Text),
    Column("excerpt", Text),
    Column("excerpt_hash", LargeBinary),
    *_erasable(),
    refers("source", "sources", "name"),
    one_of("label", Label),
    one_of("role", Role),
    CheckConstraint("(source IS NULL) <> (transform_type IS NULL)", name="input_or_step"),
    CheckConstraint("node_id > ALL (parent_ids)", name="parents_come_first"),
    partial_index("nodes_by_identity", "identity_key", unique=True),
    partial_index("nodes_by_claim", "claim_key", "node_id"),
    partial_index("nodes_by_text", "text_key"),
    partial_index("nodes_by_origin", "origin_key"),
    Index("nodes_by_belief", "belief_id", "ledger_id"),
    Index(
        "nodes_prose_evidence",
        "ledger_id",
        "node_id",
        postgresql_where=text("tree IS NULL AND role = 'evidence' AND label <> 'speculative'"),
    ),
)

table(
    "derivations",
    "Every record that was submitted, refused ones too.",
    "derivation_id ledger_id",
    required("derivation_id", BigInteger),
    required("position", BigInteger),
    required("producer", Text),
    Column("model_version", Text, comment="It outlives erasure, so that a model never passes its own step."),
    required("consequence_tier", SmallInteger),
    required("status", Text),
    Column("failure", Text),
    required("node_ids", Ids, comment="Parents first."),
    Column("conclusion_id", BigInteger),
    Column("node_names", ARRAY(Text)),
    Column("reason", Text),
    Column("record", JSONB),
    *_erasable(),
    Index("derivations_weighty", "ledger_id", postgresql_where=text("consequence_tier > 1")),
)

table(
    "verdicts",
    "What verifiers found.",
    "verdict_id ledger_id",
    required("verdict_id", BigInteger),
    required("position", BigInteger),
    required("node_id", BigInteger),
    required("verifier", Text),
    required("version", Text),
    required("grader", Text),
    required("passed", Boolean),
    Column("score", Numeric),
    Column("failure", Text),
    Column("reason", Text),
    Column("watches", JSONB),
    *_erasable(),
    refers("node_id", "nodes", "node_id"),
    one_of("grader", Grader),
    Index("verdicts_by_node", "node_id", "ledger_id"),
    Index("verdicts_by_models", "ledger_id", "node_id", postgresql_where=text("grader = 'model'")),
)

table(
    "outcomes",
    "What became of a derivation whose submitter verified it at once.",
    "outcome_id ledger_id",
    required("outcome_id", BigInteger),
    required("derivation_id", BigInteger),
    required("status", Text),
    Column("verdict_id", BigInteger, comment="The verdict that failed it."),
    Index("outcomes_by_derivation", "derivation_id", "ledger_id", unique=True),
)

table(
    "history",
    "Every state that a node has had at the end of a write.",
    "change_id ledger_id",
    *_state(),
    Index("history_by_node", "node_id", "ledger_id", "change_id"),
)

table(
    "uses",
    "What agents did on the strength of a belief.",
    "use_id ledger_id",
    required("use_id", BigInteger),
    required("position", BigInteger),
    required("belief_id", BigInteger),
    required("node_id", BigInteger),
    required("status", Text, comment="The belief's, when it was used."),
    required("kind", Text),
    required("tier", SmallInteger),
    Column("note", Text),
    *_erasable(),
    one_of("kind", UseKind),
    Index("uses_by_belief", "belief_id", "ledger_id"),
)

table(
    "acts",
    "Each change to a setting, and each erasure.",
    "act_id ledger_id",
    required("act_id", BigInteger),
    required("position", BigInteger),
    required("kind", Text),
    required("subject", Text),
    Column("state", JSONB, comment="NULL where the setting was removed."),
)

# Derived from the record, for speed. `ledger check` computes them again.

table(
    "states",
    "Each node's latest row of history.",
    "node_id ledger_id",
    *_state(),
    refers("node_id", "nodes", "node_id"),
    Index("states_by_change", "change_id", "ledger_id"),
    Index("states_due", "ledger_id", "due_at", postgresql_where=text("due_at IS NOT NULL")),
    Index("states_awaiting", "ledger_id", "node_id", postgresql_where=text("awaits_verdict")),
)

table(
    "edges",
    "nodes.parent_ids, the other way round.",
    "parent_id ledger_id node_id",
    required("parent_id", BigInteger),
    required("node_id", BigInteger),
    refers("parent_id", "nodes", "node_id"),
)

table(
    "lookups",
    "Finds rules, and finds facts by predicate or by any one argument.",
    "key ledger_id node_id",
    required("key", BigInteger),
    required("node_id", BigInteger),
)

table(
    "series",
    "The evidence for each latest_by key.",
    "series_key ledger_id stamped_at node_id",
    required("series_key", LargeBinary),
    required("stamped_at", Instant),
    required("node_id", BigInteger),
    required("value_key", LargeBinary),
    Index("series_by_node", "node_id", "ledger_id", unique=True),
)

table(
    "watchers",
    "Finds the steps whose windows a new fact may fall in.",
    "key ledger_id ends_at starts_at node_id",
    required("key", BigInteger),
    required("ends_at", Instant),
    required("starts_at", Instant),
    required("node_id", BigInteger),
)

# The workers' own state. It says nothing about what is believed, and is not in the chain.

table(
    "bookmarks",
    "How far reasoning has read the history.",
    "ledger_id",
    required("change_id", BigInteger),
    Column("revisit_at", Instant, comment="When a covered window that a rule waits for is over."),
)

table(
    "abstentions",
    "Steps that a verifier could not decide, and need not be shown again.",
    "node_id ledger_id verifier version",
    required("node_id", BigInteger),
    required("verifier", Text),
    required("version", Text),
)

table(
    "jobs",
    "Scheduled work, and who holds it.",
    "name ledger_id",
    required("name", Text),
    Column("lease", Uuid),
    Column("leased_to", Text),
    Column("leased_until", Instant),
    Column("started_at", Instant),
    Column("next_due_at", Instant),
    Column("grace", Interval, comment="How late it may be. NULL if no worker has had it on a schedule."),
    Column("last_success_at", Instant),
    required("failed_tries", ARRAY(Uuid), server_default="{}", comment="Their leases, since the last success."),
    Column("last_error", Text),
    required("bounded_runs", Integer, server_default="0", comment="How many in a row have ended at a bound."),
    Column("last_bound", Text),
)

table(
    "progress",
    "The last node that was 'indexed' for search, the last 'read' as prose evidence, and the last question 'asked'.",
    "name ledger_id",
    required("name", Text),
    required("last_id", BigInteger),
)

table(
    "search_terms",
    "The hashed words of each node that has been indexed.",
    "node_id ledger_id",
    required("node_id", BigInteger),
    required("keys", Ids),
    # Every ledger's searches would have to read through a shared list of pending entries.
    Index("search_terms_by_key", "keys", postgresql_using="gin", postgresql_with={"fastupdate": "off"}),
)

table(
    "questions",
    "Questions in prose that were queued, and their answers.",
    "question_id ledger_id",
    required("question_id", BigInteger),
    required("asked_at", Instant),
    required("login", Text),
    required("tier", SmallInteger),
    required("options", JSONB),
    Column("text", Text),
    Column("answered_at", Instant),
    Column("answer", JSONB),
    Column("derivation_id", BigInteger),
    Column("shown_ids", Ids, comment="The nodes that the model saw, and so may have quoted."),
    Column("erased_at", Instant),
    Column("erased_by", Text),
    Index(
        "questions_waiting",
        "ledger_id",
        "question_id",
        postgresql_where=text("answered_at IS NULL AND text IS NOT NULL"),
    ),
)

# The logs of the Logic Gate and of models. They are outside the chain too, so that logging never waits for a writer.
# For the same reason their ids are random: the head hands out the gapless ones.

table(
    "routes",
    "Each routing decision, entered before any tool ran.",
    "route_id ledger_id",
    required("route_id", Uuid),
    *_logged(),
    required("task_class", Text),
    required("reasons", ARRAY(Text)),
    required("candidate", Boolean),
    required("tier", SmallInteger),
    required("router_version", Text),
    Column("text", Text, comment="Only where the caller asked to keep it."),
    Column("erased_at", Instant),
    Column("erased_by", Text),
    one_of("task_class", TaskClass),
    Index("routes_by_time", "logged_at", "ledger_id"),
    Index("routes_kept", "task_id", "ledger_id", postgresql_where=text("text IS NOT NULL")),
)

table(
    "solver_calls",
    "Each problem or step that was put to the solver.",
    "call_id ledger_id",
    required("call_id", Uuid),
    *_logged(),
    required("result", Text),
    required("solver_name", Text),
    required("solver_version", Text),
    required("logic_fragment", Text),
    required("latency_ms", Numeric),
    Column("formalizer_model", Text),
    Column("source_constraint_count", Integer),
    Column("formal_constraint_count", Integer),
    required("parse_ok", Boolean),
    required("type_ok", Boolean),
    required("witness_checks", Integer),
    required("witness_failures", Integer),
    Column("repair_attempts", Integer),
    Column("derivation_id", BigInteger),
    Index("solver_calls_by_time", "logged_at", "ledger_id"),
)

table(
    "model_calls",
    "Each call to a language model, without its words.",
    "call_id ledger_id",
    required("call_id", Uuid),
    required("logged_at", Instant),
    required("login", Text),
    required("role", Text),
    required("purpose", Text),
    required("provider", Text),
    required("model", Text),
    Column("prompt_tokens", BigInteger),
    Column("completion_tokens", BigInteger),
    Column("cost", Numeric),
    required("latency_ms", Numeric),
    Column("error", Text),
    Index("model_calls_by_role", "role", "ledger_id", "logged_at"),
)
