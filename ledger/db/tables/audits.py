"""The blind audit. Rows are only added, and hold no claim's words, so erasure has nothing to remove from them.

The hash of each is an act in the chain.
"""

from sqlalchemy import BigInteger, Boolean, CheckConstraint, Column, Index, Integer, LargeBinary, Numeric, Text, Uuid

from ledger.db.tables.parts import Instant, one_of, partial_index, refers, required, table

table(
    "samples",
    "Each draw, with all that is needed to make it again.",
    "sample_id ledger_id",
    required("sample_id", BigInteger),
    required("kind", Text),
    required("seed", BigInteger),
    required("head_hash", LargeBinary, comment="The chain's, at `position`. It is hashed with the seed."),
    required("position", BigInteger, comment="The last write before the draw."),
    required("after_position", BigInteger, comment="Only steps written after it could be drawn."),
    required("size", Integer),
    required("population", BigInteger),
    required("drawn_at", Instant),
    required("login", Text),
    required("scheduled", Boolean),
    Column("by_model", Boolean, comment="Its strata tell models apart, as those of release 0.1.0 did not."),
    one_of("kind", "random consequential daily deep routing imported"),
)

table(
    "sample_items",
    "What was drawn: a node or a routing decision.",
    "item_id ledger_id",
    required("item_id", BigInteger),
    required("sample_id", BigInteger),
    Column("node_id", BigInteger),
    Column("route_id", Uuid),
    refers("sample_id", "samples", "sample_id"),
    CheckConstraint("(node_id IS NULL) <> (route_id IS NULL)", name="node_or_route"),
    Index("sample_items_by_sample", "sample_id", "ledger_id", "item_id"),
    partial_index("sample_items_by_node", "node_id"),
)

table(
    "labels",
    "What reviewers found.",
    "label_id ledger_id",
    required("label_id", BigInteger),
    required("item_id", BigInteger),
    required("finding", Text),
    Column("provenance", Numeric),
    Column("failure", Text),
    required("grader", Text),
    Column("grader_name", Text),
    required("labelled_at", Instant),
    required("login", Text),
    refers("item_id", "sample_items", "item_id"),
    one_of("finding", "supported overstated unsupported contradicted cannot_evaluate warranted optional inappropriate"),
    one_of("grader", "human model"),
    Index("labels_by_item", "item_id", "ledger_id", "label_id"),
)

table(
    "dismissals",
    "Adverse labels that someone has since looked into, and that queue their step no longer.",
    "label_id ledger_id",
    required("label_id", BigInteger),
    required("dismissed_at", Instant),
    required("login", Text),
    refers("label_id", "labels", "label_id"),
)
