"""Submitting records."""

from collections.abc import Sequence
from datetime import datetime
from types import MappingProxyType
from typing import Any

from ledger import limits
from ledger.errors import BadInput
from ledger.formula import to_tree
from ledger.formula.values import write_time
from ledger.records.record import Input, Record, RecordUsage, Step, parse_once
from ledger.records.results import Outcome
from ledger.records.vocabulary import Failure, Status
from ledger.store.connection import to_json
from ledger.store.session import Session


def submit(session: Session, records: Sequence[Record], *, log_repeats: bool = True) -> list[Outcome]:
    """One write for them all. Without `log_repeats`, a record that adds no node is not logged and has no outcome."""
    sent = f"[{','.join(map(_record_json, records))}]"
    rows = session.call("writer", "ledger_client.submit_all", sent, log_repeats)
    return [outcome_from(row) for (row,) in rows if row["derivation_id"] is not None]


def validate(session: Session, record: Record) -> None:
    session.call("writer", "ledger_client.validate", _record_json(record))


def outcome_from(row: dict[str, Any]) -> Outcome:
    return Outcome(
        derivation_id=row["derivation_id"],
        status=Status(row["status"]),
        belief_id=row["belief_id"],
        confidence=None if row["confidence"] is None else float(row["confidence"]),
        nodes=MappingProxyType(dict(sorted(row["nodes"].items(), key=lambda named: named[1]))),
        failure=row["failure"] and Failure(row["failure"]),
        failed_node=row["failed_node"],
        reason=row["reason"],
    )


def _record_json(record: Record) -> str:
    sent = to_json(fields_of(record))
    if (size := len(sent.encode())) > limits.RECORD_BYTES:
        raise BadInput(f"record: {size:,} bytes is past the limit of {limits.RECORD_BYTES:,} (32 MiB)")
    return sent


def fields_of(part: Record | Input | Step) -> dict[str, object]:
    fields: dict[str, object] = {}
    for name in part.model_fields_set:
        value = getattr(part, name)
        if name == "formula" and value is not None:
            value = to_tree(parse_once(value))
        elif name in ("evidence_nodes", "derived_nodes"):
            value = [fields_of(node) for node in value]
        elif isinstance(value, RecordUsage):
            value = value.model_dump(exclude_none=True)
        elif isinstance(value, datetime):
            value = write_time(value)
        fields[name] = value
    return fields
