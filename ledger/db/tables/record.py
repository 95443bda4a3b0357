"""The record: rows with gapless ids, sealed into the chain, and never changed but by erasure."""

from typing import Any

from sqlalchemy import (
    ARRAY,
    BigInteger,
    Boolean,
    CheckConstraint,
    Column,
    Index,
    Integer,
    LargeBinary,
    Numeric,
    SmallInteger,
    Text,
    Uuid,
    text,
)
from sqlalchemy.dialects.postgresql import JSONB

from ledger.db.tables.parts import Ids, Instant, one_of, required, table

_HAS_DOUBTS = (
    "coalesce(record #> '{contradictions,0}', record #> '{alternative_conclusions,0}', "
    "record #> '{missing_evidence,0}') IS NOT NULL"
)


_PREDICATE = "split_part(formula, '(', 1)"


def _index(name: str, *keys: str, where: str | None = None) -> Index:
    return Index(name, *map(text, keys), postgresql_where=text(where) if where else None)


def _hashed(key: str, seed: str = "ledger_id") -> str:
    """As `indexed` in core/sql/nodes.sql has it."""
    return f"hashtextextended(encode(substr({key}, 1, 8), 'hex'), {seed})"


def _paired(high: str, low: str) -> str:
    """As `paired` there."""
    return f"(({high} << 32) | ({low} & 4294967295))"


def _filed(words: str) -> str:
    """As `filed` in core/sql/lookups.sql."""
    return _paired(f"(hashtext({words}) # ledger_id)::bigint", "least(node_id >> 6, 4294967295)")


def _by_argument(place: int) -> Index:
    value = f"coalesce(tree #>> '{{{place + 1},1}}', tree #>> '{{1,{place + 1},1}}')"
    key = _filed(f"({_PREDICATE} || ' ') || {value}")
    return _index(f"facts_by_argument_{place}", key, where=f"is_fact AND {value} IS NOT NULL")


def _erasable() -> list[Column[Any]]:
    return [Column("salt", Uuid), Column("erased_seal", LargeBinary)]


def state_columns() -> list[Column[Any]]:
    """How a node stands. `core/sql/status.sql` says how each column is computed."""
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
        Column("indirect", Boolean, comment="Its support is not just its parents, or so for an ancestor. Else NULL."),
        Column("root_ids", Ids, comment="Its support's, if it is indirect."),
        Column("observed_at", Instant, comment="Its support's, if it is indirect."),
        Column("valid_from", Instant, comment="Its support's, if it is indirect."),
        Column("valid_until", Instant, comment="Its support's, if it is indirect."),
        Column("events_from", Instant, comment="The start of the documents' period that binds it."),
        Column("events_until", Instant, comment="The end of that period."),
        Column("starts_at", Instant, comment="The time, still to come, of a latest_by value in its lineage."),
        Column("lapsed_at", Instant, comment="As held_until, were steps to replace nothing."),
        Column("lemma_contradicted_from", Instant),
        Column("repeats_id", BigInteger, comment="A retracted step that it makes again."),
        Column("remains", JSONB, comment="Of an erased node, the hashes by which it still counts."),
    ]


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
    Column("excerpt_hash", LargeBinary),  # Only release 0.1.0 stored it.
    *_erasable(),
    Column("plain_marks", Boolean, comment="Its words hold a mark, which is only text. Else NULL."),
    Column(
        "change_id",
        BigInteger,
        comment="That of its first state. Release 0.1.0 did not keep it, nor the columns that follow.",
    ),
    Column("written_at", Instant),
    Column("plain", Boolean, comment="Its first state is that of the view first_states, and has no row. Else NULL."),
    Column("verifier", Text, comment="The checker that passed it as routine, before it was stored."),
    Column("verifier_version", Text),
    Column("verifier_login", Text),
    Column("found_transform", Text, comment="That checker's, if it is not the writer's."),
    Column("thread", LargeBinary, comment="Only a passage has one: the hash of its conversation's name, or no bytes."),
    Column("copied_origins", ARRAY(LargeBinary), comment="The origins that first had runs of this passage's words."),
    Column(
        "copies_agent", Boolean, comment="One of those is an agent's, and this is a tool's or a document's. Else NULL."
    ),
    Column("memory_key", Text),
    one_of("label", "observed stated inferred speculative"),
    one_of("role", "evidence rule assumption"),
    CheckConstraint("(source IS NULL) <> (transform_type IS NULL)", name="input_or_step"),
    CheckConstraint("node_id > ALL (parent_ids)", name="parents_come_first"),
    _index("nodes_by_claim", _hashed("claim_key")),
    _index("nodes_by_text", _hashed("text_key")),
    _index(
        "nodes_by_origin",
        _paired(_hashed("origin_key"), f"coalesce({_hashed('identity_key', '0')}, 0)"),
        where="origin_key IS NOT NULL",
    ),
    _index("nodes_by_belief", "belief_id", "ledger_id", where="belief_id <> node_id"),
    *(
        _index(
            f"nodes_by_parent_{n}",
            _paired("ledger_id::bigint", f"parent_ids[{n}]"),
            where=f"parent_ids[{n}] IS NOT NULL",
        )
        for n in (1, 2)
    ),
    _index("facts_by_predicate", _filed(_PREDICATE), where="is_fact"),
    *(_by_argument(place) for place in (1, 2, 3)),
    _index("nodes_by_thread", _hashed("thread"), "stamped_at", "node_id", where="thread <> ''"),
    Index("nodes_erased", "ledger_id", "node_id", postgresql_where=text("erased_seal IS NOT NULL")),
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
    Column("origin_key", LargeBinary, comment="Of a capture that has a ref: what it is a version of."),
    Column("captured_at", Instant),
    _index(
        "derivations_by_origin", _hashed("origin_key"), "captured_at", "derivation_id", where="origin_key IS NOT NULL"
    ),
    Index("derivations_weighty", "ledger_id", postgresql_where=text("consequence_tier > 1")),
    Index("derivations_doubting", "conclusion_id", "ledger_id", postgresql_where=text(_HAS_DOUBTS)),
    Index("derivations_refused", "ledger_id", "derivation_id", postgresql_where=text("status = 'rejected'")),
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
    required("login", Text, comment="A write may be a token's, but its verdicts are those of the login."),
    *_erasable(),
    Column("warrant", JSONB, comment="Where an exact proof differs from what its step cites."),
    one_of("grader", "exact human model"),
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
    Index("outcomes_failed", "ledger_id", "derivation_id", postgresql_where=text("status = 'verification_failed'")),
)

table(
    "history",
    "Every state that a node has had at the end of a write.",
    "change_id ledger_id",
    *state_columns(),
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
    one_of("kind", "answer alert dispatch project experiment"),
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
