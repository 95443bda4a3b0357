"""Storing imported rows. They take the path of a pack's readings, which skips what was erased."""

from collections.abc import Sequence

from ledger.records.record import Input
from ledger.store.connection import to_json
from ledger.store.session import Session
from ledger.store.writes import _fields


def store_rows(session: Session, source: str, inputs: Sequence[Input]) -> tuple[int, int, int]:
    """Returns how many nodes are new, rows were left out as erased, and earlier versions of rows are superseded."""
    sent, origins = to_json([_fields(one) for one in inputs]), [one.origin for one in inputs]
    ((stored, erased, superseded),) = session.call("writer", "ledger_client.ingest", source, sent, origins)
    return stored, erased, superseded
