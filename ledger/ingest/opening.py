"""From a file's bytes to its lines, whatever holds them."""

from collections.abc import Callable, Iterator, Sequence
from typing import BinaryIO

from ledger.ingest import exports
from ledger.ingest.encodings import BROKEN_STREAM, ZIP, Source, text_of
from ledger.ingest.extract import Need
from ledger.ingest.lines import LONGEST, Line, read_lines
from ledger.ingest.problems import Report, Unreadable, stop
from ledger.ingest.schema import Format
from ledger.ingest.table import Layout


def lines_of(
    stream: BinaryIO,
    encoding: str | None,
    layout: Layout,
    needs: Sequence[Need] | None,
    report: Report = stop,
    on_progress: Callable[[int], None] | None = None,
) -> tuple[Iterator[Line], Format | None]:
    """A workbook or a JSON export also decides the format. With no `needs`, neither is looked for."""
    try:
        source = Source(stream, on_progress)
        if needs is not None and source.head.startswith(ZIP):
            from ledger.ingest.workbook import sheet_lines

            return sheet_lines(source, needs, layout.sheet, layout.decimal), "csv"
        decoded = text_of(source, encoding, "backslashreplace")
        head = decoded.read(1 << 16 if needs is None else 2 * LONGEST)
    except (*BROKEN_STREAM, UnicodeError) as error:
        raise Unreadable(1, f"cannot be read: {error}") from None
    if needs is not None and (path := exports.items_path(head, needs)):
        return exports.items(head, decoded, path), "jsonl"
    return read_lines(decoded, report, head), None
