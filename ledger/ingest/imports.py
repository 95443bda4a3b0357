"""Brings in another system's table of beliefs.

As with ingest, the whole file is read and validated first, and waits in a temporary file. So a bad row stores nothing,
and neither memory nor the ledger's head is held for a whole table.
"""

import re
from collections.abc import Iterator, Mapping
from itertools import islice
from pathlib import Path
from types import MappingProxyType

from ledger import progress
from ledger.core import beliefs, changes, submissions
from ledger.core.record import Input, Record
from ledger.core.vocabulary import SourceKind
from ledger.db.session import Session
from ledger.errors import BadInput
from ledger.files import opened
from ledger.ingest.batches import Batch, store_batches
from ledger.ingest.beliefs import BeliefTable, Row
from ledger.ingest.results import Imported
from ledger.ingest.spool import spooling

_ROWS_AT_ONCE = 250  # A row has four texts of at most 16 KiB, so these fit in a record.
_PLACE = re.compile(r"evidence_nodes\[(\d+)\]\.?")


def import_beliefs(
    session: Session,
    file: str | Path,
    source: str,
    columns: Mapping[str, str] | None = None,
    labels: Mapping[str, str] | None = None,
    timezone: str | None = None,
    day_first: bool | None = None,
    encoding: str | None = None,
) -> Imported:
    session.require("writer")
    source = Input(evidence_id="E", source=source, claim="A name is checked even if the table is empty.").source
    table = BeliefTable(source, columns or {}, labels or {}, timezone, day_first, encoding)
    kind = next((known.kind for known in beliefs.sources(session) if known.name == source), None)
    if kind is None and "admin" not in session.roles:
        raise BadInput(f"source: {source!r} is not registered. An administrator can add it with `ledger source add`")
    if kind not in (None, SourceKind.MODEL):
        raise BadInput(f"source: {source!r} is a {kind} source. Beliefs of unknown lineage need a model source")
    with spooling() as spool:
        with opened(str(file)) as (stream, name):
            for rows in _validated(session, progress.each("reading rows", table.rows(stream, name)), name):
                spool.add(Batch.of_rows(rows))
        if kind is None and spool:
            changes.add_source(session, source, SourceKind.MODEL, False)
        with progress.bar("storing"):
            stored, erased, superseded = store_batches(session, source, spool.take(len(spool)))
    used, unread = MappingProxyType(table.used), tuple(table.unread)
    return Imported(str(file), source, table.count, stored, table.skipped, erased, superseded, used, unread)


def _validated(session: Session, rows: Iterator[Row], name: str) -> Iterator[tuple[Input, ...]]:
    """Some faults only PostgreSQL can see, such as a fact with no time where its predicate needs one."""
    while batch := list(islice(rows, _ROWS_AT_ONCE)):
        inputs = tuple(row.input for row in batch)
        try:
            submissions.validate(session, Record(producer="import", evidence_nodes=inputs))
        except BadInput as error:
            if found := _PLACE.match(str(error)):
                line = batch[int(found[1])].line
                raise BadInput(f"{name}, line {line}, field {str(error)[found.end() :]}") from None
            raise
        yield inputs
