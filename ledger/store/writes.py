"""Submitting records, and what packs read."""

from collections.abc import Sequence
from datetime import datetime
from types import MappingProxyType
from typing import Any

from ledger import limits
from ledger.errors import BadInput
from ledger.formula import to_tree
from ledger.records.reading import Declarations, Reading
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


def register_pack(session: Session, pack: Declarations) -> None:
    predicates = [
        {
            "name": predicate.name,
            "arity": len(predicate.args),
            "arg_names": [name for name, _ in predicate.args],
            "says": predicate.says,
            "latest_by": predicate.latest_by,
        }
        for predicate in pack.predicates
    ]
    # All of a pack's rules have one origin, so that a rule that is only renamed stays the same node.
    rules = [
        {"formula": to_tree(rule), "role": "rule", "origin": "rules", "source_ref": name} for name, rule in pack.rules
    ]
    declared = {"source": pack.source, "kind": pack.kind, "predicates": predicates, "rules": rules}
    session.call("writer", "ledger_client.register_pack", to_json(declared))


def store_readings(session: Session, source: str, readings: Sequence[Reading]) -> tuple[int, int, int]:
    """Returns how many nodes are new, entries were left out as erased, and earlier readings are superseded."""
    inputs = [
        {
            "formula": to_tree(fact),
            "origin": reading.origin,
            "source_ref": reading.source_ref,
            "excerpt": reading.excerpt if reading.excerpt.strip() else None,
            "timestamp": reading.timestamp and reading.timestamp.isoformat(),
        }
        for reading in readings
        for fact in reading.facts
    ]
    return _ingest(session, source, inputs, [reading.origin for reading in readings])


def store_rows(session: Session, source: str, rows: Sequence[Input]) -> tuple[int, int, int]:
    """Imported rows take the path of a pack's readings, and are counted as they are."""
    return _ingest(session, source, [_fields(row) for row in rows], [row.origin for row in rows])


def _ingest(session: Session, source: str, inputs: object, origins: Sequence[str | None]) -> tuple[int, int, int]:
    ((stored, erased, superseded),) = session.call("writer", "ledger_client.ingest", source, to_json(inputs), origins)
    return stored, erased, superseded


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
    sent = to_json(_fields(record))
    if (size := len(sent.encode())) > limits.RECORD_BYTES:
        raise BadInput(f"record: {size:,} bytes is past the limit of {limits.RECORD_BYTES:,} (32 MiB)")
    return sent


def _fields(part: Record | Input | Step) -> dict[str, object]:
    fields: dict[str, object] = {}
    for name in part.model_fields_set:
        value = getattr(part, name)
        if name == "formula" and value is not None:
            value = to_tree(parse_once(value))
        elif name in ("evidence_nodes", "derived_nodes"):
            value = [_fields(node) for node in value]
        elif isinstance(value, RecordUsage):
            value = value.model_dump(exclude_none=True)
        elif isinstance(value, datetime):
            value = value.isoformat().replace("+00:00", "Z")
        fields[name] = value
    return fields
