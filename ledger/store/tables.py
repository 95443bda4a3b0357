"""The tables as they are today. `migrations/` builds them, and a test holds the two together.

Every key ends with the ledger id rather than beginning with it. A new ledger has no statistics, so the planner takes
"all rows of this ledger" for one row, and would scan them all through any index that let it.

Words are the columns that erasure empties. They are hashed with the row's `salt`; erasure destroys the salt and keeps
the hash as `erased_seal`, so the chain stays whole.
"""

from collections.abc import Iterable
from typing import Any

from sqlalchemy import (
    ARRAY,
    BigInteger,
    Boolean,
    CheckConstraint,
    Column,
    DateTime,
    ForeignKeyConstraint,
    Identity,
    Index,
    Integer,
    Interval,
    LargeBinary,
    MetaData,
    Numeric,
    PrimaryKeyConstraint,
    SmallInteger,
    Table,
    Text,
    Uuid,
    text,
)
from sqlalchemy.dialects.postgresql import JSONB
from sqlalchemy.schema import SchemaItem

from ledger.records.vocabulary import Grader, Label, Role, SourceKind, UseKind

SCHEMA = "ledger_private"
metadata = MetaData(
    schema=SCHEMA,
    naming_convention={
        "pk": "%(table_name)s_pkey",
        "uq": "%(table_name)s_%(column_0_name)s_key",
        "fk": "%(table_name)s_%(column_0_name)s_fkey",
        "ck": "%(table_name)s_%(constraint_name)s_check",
    },
)

Instant = DateTime(timezone=True)
Ids = ARRAY(BigInteger)


def _required(name: str, type_: Any, **options: Any) -> Column[Any]:
    return Column(name, type_, nullable=False, **options)


def _one_of(column: str, words: Iterable[str]) -> CheckConstraint:
    return CheckConstraint(f"{column} IN ({', '.join(repr(str(word)) for word in words)})", name=column)


def _refers(column: str, table: str, key: str) -> ForeignKeyConstraint:
    return ForeignKeyConstraint([column, "ledger_id"], [f"{table}.{key}", f"{table}.ledger_id"])


def _index(name: str, column: str, *rest: str, unique: bool = False) -> Index:
    """Partial, so that only a query on `column` can choose it."""
    return Index(name, column, "ledger_id", *rest, unique=unique, postgresql_where=text(f"{column} IS NOT NULL"))


def _table(name: str, comment: str, key: str, *items: SchemaItem) -> Table:
    primary = PrimaryKeyConstraint(*key.split())
    return Table(name, metadata, _required("ledger_id", Integer), *items, primary, comment=comment)


def _erasable() -> list[Column[Any]]:
    return [Column("salt", Uuid), Column("erased_seal", LargeBinary)]


def _state() -> list[Column[Any]]:
    """How a node stands. `sql/status.sql` says how each column is computed."""
    return [
        _required("node_id", BigInteger),
        _required("change_id", BigInteger),
        _required("position", BigInteger),
        _required("changed_at", Instant),
        Column("cause_id", BigInteger),
        Column("was", Text, comment="The status before this change."),
        _required("status", Text, comment="The status at changed_at."),
        Column("due_at", Instant, comment="When the clock alone may next change the status."),
        _required("retracted", Boolean),
        _required("replaced", Boolean, comment="Its pack no longer holds this rule, or no longer reads this fact."),
        _required("intruded", Boolean, comment="Evidence has turned up in a window that this step relied on."),
        Column("outdated_at", Instant, comment="The timestamp of the first later value for its latest_by key."),
        Column("contradicted_from", Instant),
        _required("disputed", Boolean, comment="A rival at least as strong held at some time when it did."),
        _required("awaits_verdict", Boolean),
        _required("standing", Text, comment="The status, with conflicts and the clock ignored."),
        _required("former_standing", Text, comment="The standing, with latest_by ignored too."),
        Column("held_until", Instant, comment="The earliest outdated_at in its lineage."),
        Column("undermined_from", Instant, comment="The earliest contradicted_from among its ancestors."),
        _required("doubted", Boolean, comment="An ancestor is disputed."),
        Column("inferred_from", Instant, comment="When it is first supported."),
        Column("assurance", Text),
        _required("confidence", Numeric),
        Column("condition_ids", Ids, comment="NULL where there are too many to keep inline."),
    ]


Table(
    "ledgers",
    metadata,
    Column("ledger_id", Integer, Identity(always=True), primary_key=True),
    _required("name", Text, unique=True),
    _required("position", BigInteger, server_default="0"),
    Column("written_at", Instant),
    _required("hash", LargeBinary, server_default=""),
    *(
        _required(f"last_{row}_id", BigInteger, server_default="0")
        for row in ("node", "derivation", "verdict", "outcome", "change", "use", "act")
    ),
    comment="The head of each ledger. Every write begins by updating it, so a ledger has one writer at a time.",
)

Table(
    "transform_types",
    metadata,
    Column("name", Text, primary_key=True),
    _required("description", Text),
)

# Settings: small tables that an administrator changes. Each change is copied to `acts`.

_table("ledger_grants", "Who may use a ledger.", "login ledger_id", _required("login", Text))

_table(
    "sources",
    "Where inputs come from.",
    "name ledger_id",
    _required("name", Text),
    _required("kind", Text),
    _required("trusted", Boolean),
    Column("pack_digest", LargeBinary, comment="Identifies the declarations of the pack that reads this source."),
    _one_of("kind", SourceKind),
    CheckConstraint("kind = 'person' OR NOT trusted", name="trusted"),
)

_table(
    "source_grants",
    "Who may write inputs from a source.",
    "source ledger_id login",
    _required("source", Text),
    _required("login", Text),
    _refers("source", "sources", "name"),
)

_table(
    "predicates",
    "What packs have declared about predicates.",
    "name ledger_id arity",
    _required("name", Text),
    _required("arity", Integer),
    _required("arg_names", ARRAY(Text)),
    Column("says", Text),
    Column("latest_by", ARRAY(Text)),
    _required("source", Text, comment="That of the pack which declared it."),
)

_table(
    "verifiers",
    "Versions of verifiers that an administrator has revoked or trusted.",
    "name ledger_id version",
    _required("name", Text),
    _required("version", Text),
    _required("revoked", Boolean),
    _required("trusted", Boolean),
)

_table(
    "declared_conflicts",
    "Pairs of beliefs that cannot both hold, stored in both directions.",
    "belief_id ledger_id rival_id",
    _required("belief_id", BigInteger),
    _required("rival_id", BigInteger),
)

_table("barred_keys", "Origins and steps that were erased.", "key ledger_id", _required("key", LargeBinary))

# The record: rows with gapless ids, sealed into the chain, and never changed but by erasure.

_table(
    "chain",
    "One entry for each write.",
    "position ledger_id",
    _required("position", BigInteger),
    _required("written_at", Instant),
    _required("login", Text),
    _required("action", Text),
    Column("reason", Text),
    _required("spans", JSONB, comment="For each kind of row that the write added, the first and last id."),
    _required("seals", LargeBinary, comment="16 bytes of each such row's hash, by kind and then id."),
    _required("hash", LargeBinary),
)

_table(
    "nodes",
    "Inputs, which have a source, and steps, which have a transform type.",
    "node_id ledger_id",
    _required("node_id", BigInteger),
    _required("position", BigInteger),
    _required("derivation_id", BigInteger),
    _required("belief_id", BigInteger),
    _required("depth", Integer),
    _required("parent_ids", Ids),
    Column("root_ids", Ids, comment="NULL where there are too many to keep inline."),
    _required("label", Text, comment="A step's is the label it aims at."),
    _required("confidence", Numeric, comment="As submitted, before any cap."),
    Column("transform_type", Text),
    Column("role", Text),
    Column("source", Text),
    Column("origin_key", LargeBinary),
    Column("stamped_at", Instant),
    Column("valid_from", Instant),
    Column("valid_until", Instant),
    Column("starts_at", Instant, comment="The latest valid_from that it or an ancestor states."),
    Column("observed_at", Instant, comment="The newest stamped observation in its lineage."),
    _required("has_period", Boolean, comment="A document with a stated period."),
    _required("is_fact", Boolean, comment="A literal whose arguments are all values."),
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
    _refers("source", "sources", "name"),
    _one_of("label", Label),
    _one_of("role", Role),
    CheckConstraint("(source IS NULL) <> (transform_type IS NULL)", name="input_or_step"),
    CheckConstraint("node_id > ALL (parent_ids)", name="parents_come_first"),
    _index("nodes_by_identity", "identity_key", unique=True),
    _index("nodes_by_claim", "claim_key", "node_id"),
    _index("nodes_by_text", "text_key"),
    _index("nodes_by_origin", "origin_key"),
    Index("nodes_by_belief", "belief_id", "ledger_id"),
)

_table(
    "derivations",
    "Every record that was submitted, refused ones too.",
    "derivation_id ledger_id",
    _required("derivation_id", BigInteger),
    _required("position", BigInteger),
    _required("producer", Text),
    _required("consequence_tier", SmallInteger),
    _required("status", Text),
    Column("failure", Text),
    _required("node_ids", Ids, comment="Parents first."),
    Column("conclusion_id", BigInteger),
    Column("node_names", ARRAY(Text)),
    Column("reason", Text),
    Column("record", JSONB),
    *_erasable(),
)

_table(
    "verdicts",
    "What verifiers found.",
    "verdict_id ledger_id",
    _required("verdict_id", BigInteger),
    _required("position", BigInteger),
    _required("node_id", BigInteger),
    _required("verifier", Text),
    _required("version", Text),
    _required("grader", Text),
    _required("passed", Boolean),
    Column("score", Numeric),
    Column("failure", Text),
    Column("reason", Text),
    Column("watches", JSONB),
    *_erasable(),
    _refers("node_id", "nodes", "node_id"),
    _one_of("grader", Grader),
    Index("verdicts_by_node", "node_id", "ledger_id"),
)

_table(
    "outcomes",
    "What became of a derivation whose submitter verified it at once.",
    "outcome_id ledger_id",
    _required("outcome_id", BigInteger),
    _required("derivation_id", BigInteger),
    _required("status", Text),
    Column("verdict_id", BigInteger, comment="The verdict that failed it."),
    Index("outcomes_by_derivation", "derivation_id", "ledger_id", unique=True),
)

_table(
    "history",
    "Every state that a node has had at the end of a write.",
    "change_id ledger_id",
    *_state(),
    Index("history_by_node", "node_id", "ledger_id", "change_id"),
)

_table(
    "uses",
    "What agents did on the strength of a belief.",
    "use_id ledger_id",
    _required("use_id", BigInteger),
    _required("position", BigInteger),
    _required("belief_id", BigInteger),
    _required("node_id", BigInteger),
    _required("status", Text, comment="The belief's, when it was used."),
    _required("kind", Text),
    _required("tier", SmallInteger),
    Column("note", Text),
    *_erasable(),
    _one_of("kind", UseKind),
    Index("uses_by_belief", "belief_id", "ledger_id"),
)

_table(
    "acts",
    "Each change to a setting, and each erasure.",
    "act_id ledger_id",
    _required("act_id", BigInteger),
    _required("position", BigInteger),
    _required("kind", Text),
    _required("subject", Text),
    Column("state", JSONB, comment="NULL where the setting was removed."),
)

# Derived from the record, for speed. `ledger check` computes them again.

_table(
    "states",
    "Each node's latest row of history.",
    "node_id ledger_id",
    *_state(),
    _refers("node_id", "nodes", "node_id"),
    Index("states_by_change", "change_id", "ledger_id"),
    Index("states_due", "ledger_id", "due_at", postgresql_where=text("due_at IS NOT NULL")),
    Index("states_awaiting", "ledger_id", "node_id", postgresql_where=text("awaits_verdict")),
)

_table(
    "edges",
    "nodes.parent_ids, the other way round.",
    "parent_id ledger_id node_id",
    _required("parent_id", BigInteger),
    _required("node_id", BigInteger),
    _refers("parent_id", "nodes", "node_id"),
)

_table(
    "lookups",
    "Finds rules, and finds facts by predicate or by any one argument.",
    "key ledger_id node_id",
    _required("key", BigInteger),
    _required("node_id", BigInteger),
)

_table(
    "series",
    "The evidence for each latest_by key.",
    "series_key ledger_id stamped_at node_id",
    _required("series_key", LargeBinary),
    _required("stamped_at", Instant),
    _required("node_id", BigInteger),
    _required("value_key", LargeBinary),
    Index("series_by_node", "node_id", "ledger_id", unique=True),
)

_table(
    "watchers",
    "Finds the steps whose windows a new fact may fall in.",
    "key ledger_id ends_at starts_at node_id",
    _required("key", BigInteger),
    _required("ends_at", Instant),
    _required("starts_at", Instant),
    _required("node_id", BigInteger),
)

# The workers' own state. It says nothing about what is believed, and is not in the chain.

_table(
    "bookmarks",
    "How far reasoning has read the history.",
    "ledger_id",
    _required("change_id", BigInteger),
    Column("revisit_at", Instant, comment="When a covered window that a rule waits for is over."),
)

_table(
    "abstentions",
    "Steps that a verifier could not decide, and need not be shown again.",
    "node_id ledger_id verifier version",
    _required("node_id", BigInteger),
    _required("verifier", Text),
    _required("version", Text),
)

_table(
    "jobs",
    "Scheduled work, and who holds it.",
    "name ledger_id",
    _required("name", Text),
    Column("lease", Uuid),
    Column("leased_to", Text),
    Column("leased_until", Instant),
    Column("started_at", Instant),
    Column("next_due_at", Instant),
    Column("grace", Interval, comment="How late it may be. NULL if no worker has had it on a schedule."),
    Column("last_success_at", Instant),
    _required("failed_tries", ARRAY(Uuid), server_default="{}", comment="Their leases, since the last success."),
    Column("last_error", Text),
    _required("bounded_runs", Integer, server_default="0", comment="How many in a row have ended at a bound."),
    Column("last_bound", Text),
)
