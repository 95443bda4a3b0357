"""A sheet of an .xlsx workbook, as the lines of a CSV file."""

import csv
import io
import shutil
import tempfile
import warnings
import zipfile
from collections.abc import Iterator, Sequence
from datetime import datetime
from itertools import islice
from typing import Any

from ledger import limits
from ledger.ingest.encodings import Source
from ledger.ingest.entry import fold
from ledger.ingest.extract import Need
from ledger.ingest.lines import Line, too_long
from ledger.ingest.problems import Unreadable, choices, quoted
from ledger.ingest.table import HEADER_LINES
from ledger.text import storable

_HELD_BYTES = 4 * limits.RECORD_BYTES  # All but the sheets is read into memory.


def sheet_lines(source: Source, needs: Sequence[Need], name: str | None, decimal: str | None) -> Iterator[Line]:
    """The sheet is the one of that `name`, or else the one that has the columns that are needed."""
    import openpyxl

    with tempfile.TemporaryFile() as file:  # A zip is read from its end.
        shutil.copyfileobj(source, file)
        try:
            parts = zipfile.ZipFile(file).infolist()
            if not any(part.filename.startswith("xl/") for part in parts):
                raise Unreadable(1, "the file is a zip archive; unpack it, or save it as text or .xlsx")
            if (
                sum(part.file_size for part in parts if not part.filename.startswith(("xl/worksheets/", "xl/media/")))
                > _HELD_BYTES
            ):
                raise Unreadable(
                    1, f"the workbook's texts pass the limit of {_HELD_BYTES} bytes; save the sheet as CSV"
                )
            with warnings.catch_warnings(action="ignore"):
                sheets = openpyxl.load_workbook(file, read_only=True, data_only=True, keep_links=False).worksheets
            for number, row in enumerate(_rows(_chosen(sheets, needs, name)), 1):
                text = io.StringIO()
                csv.writer(text).writerow(_cell(value, decimal) for value in row)
                line = storable(text.getvalue().removesuffix("\r\n"))
                if len(line.encode()) > limits.EXCERPT_BYTES:
                    raise too_long(number)
                yield Line(number, line, len(line.encode()))
        except Unreadable:
            raise
        except Exception as error:  # Each of the library's parsers raises its own.
            raise Unreadable(1, f"the workbook cannot be read: {quoted(str(error))}") from None


def _chosen(sheets: list[Any], needs: Sequence[Need], name: str | None) -> Any:
    if name is not None:
        if not (named := [sheet for sheet in sheets if fold(sheet.title) == fold(name)]):
            raise Unreadable(1, f"no sheet is called {quoted(name)}; {choices(name, (each.title for each in sheets))}")
        return named[0]
    heads = [
        [[fold(str(cell)) for cell in row if cell] for row in islice(_rows(sheet), HEADER_LINES)] for sheet in sheets
    ]
    merits = [max((1 + sum(need.met_by(row) for need in needs) for row in head if row), default=0) for head in heads]
    best = [sheet for sheet, merit in zip(sheets, merits, strict=True) if merit == max(merits)]
    if len(best) > 1 and max(merits) > len(needs):
        raise Unreadable(1, f"the sheets {quoted(best[0].title)} and {quoted(best[1].title)} both fit; set input.sheet")
    return best[0]


def _rows(sheet: Any) -> Iterator[list[object]]:
    """None is shorter than the rows above, and no empty cell widens one."""
    sheet.reset_dimensions()  # Some programs state them wrongly.
    width = 0
    for row in sheet.iter_rows(values_only=True):
        width = max([width, *(place for place, value in enumerate(row, 1) if value is not None)])
        yield [*row[:width], *[None] * (width - len(row))]


def _cell(value: object, decimal: str | None) -> str:
    if isinstance(value, float):  # To the digits that a spreadsheet shows.
        return f"{value:.15g}".replace(".", decimal or ".")
    if isinstance(value, datetime):
        return value.isoformat(" ").removesuffix(" 00:00:00")
    return "" if value is None else str(value).lower() if isinstance(value, bool) else str(value)
