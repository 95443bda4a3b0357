"""The logs of the Logic Gate and of models. They are outside the chain too, so that logging never waits for a writer.

For the same reason their ids are random: the head hands out the gapless ones.
"""

from typing import Any

from sqlalchemy import (
    ARRAY,
    BigInteger,
    Boolean,
    Column,
    Index,
    Integer,
    Numeric,
    SmallInteger,
    Text,
    Uuid,
    text,
)

from ledger.db.tables.parts import Instant, one_of, required, table


def _logged() -> list[Column[Any]]:
    return [required("logged_at", Instant), required("login", Text), required("task_id", Text)]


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
    one_of("task_class", "FORMAL_EXACT QUANT_EXACT CODE_CHECK SEMANTIC_OPEN HYBRID"),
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
    Column("retry_after", Numeric, comment="The seconds for which the endpoint asked to be left alone."),
    Index("model_calls_by_role", "role", "ledger_id", "logged_at"),
)
