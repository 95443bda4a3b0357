"""Derived from the record, for speed. `ledger check` computes them again."""

from sqlalchemy import (
    BigInteger,
    Index,
    LargeBinary,
    text,
)

from ledger.db.tables.parts import Instant, required, table
from ledger.db.tables.record import state_columns

table(
    "states",
    "Each node's latest row of history.",
    "node_id ledger_id",
    *state_columns(),
    Index("states_by_change", "change_id", "ledger_id"),
    Index("states_due", "ledger_id", "due_at", postgresql_where=text("due_at IS NOT NULL")),
    Index("states_awaiting", "ledger_id", "node_id", postgresql_where=text("awaits_verdict")),
    Index(
        "states_unusual",
        "ledger_id",
        "node_id",
        # Were it `due_at IS NOT NULL`, the planner could read all of this index for what is due, at every write.
        postgresql_where=text("status <> 'supported' OR num_nonnulls(due_at) = 1 OR assurance <> 'exact'"),
    ),
)

table(
    "edges",
    "nodes.parent_ids, the other way round.",
    "parent_id ledger_id node_id",
    required("parent_id", BigInteger),
    required("node_id", BigInteger),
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
    "ledger_id key ends_at starts_at node_id",
    required("key", BigInteger),
    required("ends_at", Instant),
    required("starts_at", Instant),
    required("node_id", BigInteger),
)
