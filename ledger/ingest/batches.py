"""Storing what packs declare and read."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Self

import pydantic_core
from psycopg.types.json import Jsonb

from ledger.core.formula import to_tree
from ledger.core.formula.values import write_time
from ledger.core.record import Input
from ledger.core.submissions import fields_of
from ledger.db.connection import to_json
from ledger.db.session import Session
from ledger.ingest.past import open_end, storable_settings
from ledger.ingest.readings import Declarations, Reading


@dataclass(frozen=True, slots=True)
class Batch:
    """One write, ready to send. `origins` is an SQL array of the entries read, and `inputs` is their facts as JSON.

    `notes` is what `ledger_client.ingest` takes to know the entries again.
    """

    inputs: bytes
    origins: str
    notes: bytes = b"{}"

    @classmethod
    def of_readings(cls, readings: Sequence[Reading]) -> Self:
        inputs = []
        for reading in readings:
            for fact in reading.facts:
                fields = {"formula": to_tree(fact), "origin": reading.origin, "source_ref": reading.source_ref}
                if reading.excerpt.strip():
                    fields["excerpt"] = reading.excerpt
                if reading.timestamp:
                    fields["timestamp"] = write_time(reading.timestamp)
                inputs.append(fields)
        notes = {
            "log": next((each.source_ref.rpartition(":")[0] for each in readings[:1] if each.rest is not None), None),
            "entries": {
                each.origin: {"rest": each.rest, "formers": each.formers}
                for each in readings
                if each.rest or each.formers
            },
            "ends": [open_end(each) for each in readings[-1:] if each.is_open and each.facts],
        }
        return cls(
            pydantic_core.to_json(inputs), _array(each.origin for each in readings), pydantic_core.to_json(notes)
        )

    @classmethod
    def of_rows(cls, rows: Sequence[Input]) -> Self:
        """Imported rows take the path of a pack's readings, and are counted as they are."""
        inputs = [{name: value for name, value in fields_of(row).items() if value is not None} for row in rows]
        return cls(pydantic_core.to_json(inputs), _array(row.origin for row in rows if row.origin))


def _array(texts: Iterable[str]) -> str:
    """The driver would take five times as long over a list, and while the server waits."""
    escaped = (text.replace("\\", "\\\\").replace('"', '\\"') for text in texts)
    return "{" + ",".join(f'"{text}"' for text in escaped) + "}"


def register_pack(session: Session, pack: Declarations) -> list[str]:
    """Returns a warning if it is new to a source that has others."""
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
    ((others,),) = session.call(
        "writer",
        "ledger_client.register_pack",
        to_json(declared),
        pack.name,
        pack.folder,
        to_json(storable_settings(pack.edition)),
    )
    return [
        f"the source {pack.source!r} also has the pack {other!r}, whose rules and readings stand. "
        f"If this one is an edit of that, give it name = {other!r}"
        for other in others or ()
    ]


def store_batches(
    session: Session, source: str, batches: Iterable[Batch], marks: bool = True, pack: str | None = None
) -> tuple[int, int, int]:
    """A write each. Returns how many nodes are new, entries were left out as erased, and readings are superseded."""
    stored = erased = superseded = 0
    for batch in batches:
        inputs, notes = Jsonb(batch.inputs, dumps=bytes), Jsonb(batch.notes, dumps=bytes)
        (counts,) = session.call("writer", "ledger_client.ingest", source, inputs, batch.origins, marks, pack, notes)
        stored, erased, superseded = stored + counts[0], erased + counts[1], superseded + counts[2]
    return stored, erased, superseded


def store_readings(session: Session, pack: Declarations, readings: Sequence[Reading]) -> tuple[int, int, int]:
    return store_batches(session, pack.source, [Batch.of_readings(readings)], pack.marks, pack.name)
