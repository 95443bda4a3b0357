"""Storing what packs declare and read."""

from collections.abc import Sequence

from ledger.formula import to_tree
from ledger.records.reading import Declarations, Reading
from ledger.records.record import Input
from ledger.store.connection import to_json
from ledger.store.session import Session
from ledger.store.writes import fields_of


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
    return _ingest(session, source, [fields_of(row) for row in rows], [row.origin for row in rows])


def _ingest(session: Session, source: str, inputs: object, origins: Sequence[str | None]) -> tuple[int, int, int]:
    ((stored, erased, superseded),) = session.call("writer", "ledger_client.ingest", source, to_json(inputs), origins)
    return stored, erased, superseded
