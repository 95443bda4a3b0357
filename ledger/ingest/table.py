"""The entries of a CSV file."""

import csv
import re
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, dropwhile, islice
from typing import NamedTuple

from ledger import limits
from ledger.ingest.entry import Entry, fold, nfc
from ledger.ingest.extract import Need
from ledger.ingest.lines import Line, too_long
from ledger.ingest.problems import Report, Unreadable, choices, stop
from ledger.ingest.totals import Sums

DELIMITERS = ",;\t"

# How far down a header is looked for.
HEADER_LINES = 32
_FOOTER_ROWS = 3
# Excel's way to name the delimiter. It pads the line like any other when it saves the file again.
SEP_LINE = re.compile(r'"?sep=(.)"?[,;\t ]*', re.IGNORECASE)


class Layout(NamedTuple):
    """What a pack says of its tables."""

    delimiter: str | None = None
    header_row: int | None = None
    totals: bool | None = None
    sheet: str | None = None
    decimal: str | None = None


class Table(NamedTuple):
    delimiter: str | None
    entries: Iterator[Entry]


class _Row(NamedTuple):
    line: int
    text: str
    cells: list[str]


class _Header(NamedTuple):
    """A line that may be the header. `start` is its index in the head of the file."""

    start: int
    delimiters: list[str]
    names: list[str]

    @property
    def width(self) -> int:
        return sum(map(bool, self.names))


def read_table(lines: Iterable[Line], layout: Layout, needs: Sequence[Need], report: Report = stop) -> Table:
    """Find the header, and return an entry for each row under it that is not empty."""
    # The module's own limit is for the whole process, and lower than ours. It is only ever raised.
    csv.field_size_limit(max(csv.field_size_limit(), limits.EXCERPT_BYTES))
    delimiter, header_row, rest = layout.delimiter, layout.header_row, iter(lines)
    head = list(islice(rest, 1))
    if head and (named := SEP_LINE.fullmatch(head[0].text)) and named[1] != '"':
        delimiter, head = named[1], []
    rest = dropwhile(lambda line: line.number < (header_row or 0) or _is_empty(line), chain(head, rest))
    if not (head := list(islice(rest, HEADER_LINES))):
        if header_row is not None:
            raise Unreadable(header_row, "input.header_row names this line, but the file ends before it")
        return Table(delimiter, iter(()))
    if header_row is not None and head[0].number != header_row:
        raise Unreadable(header_row, "input.header_row names this line, but it is empty")
    delimiters = delimiter or DELIMITERS
    header = _header_at(head, 0, delimiters) if header_row or not needs else _find_header(head, delimiters, needs)
    line = head[header.start].number
    if len(header.names) > 1 and len(header.delimiters) > 1:
        raise Unreadable(line, f"the delimiter may be {' or '.join(map(repr, header.delimiters))}; set input.delimiter")
    delimiter = header.delimiters[0]
    next(_rows(head[header.start :], delimiter), None)  # A malformed header is a fault of the whole file.
    _check_header(line, header.names, needs)
    rows = islice(_rows(chain(head[header.start :], rest), delimiter, report), 1, None)
    kept = rows if layout.totals is False else _without_totals(rows, layout, report)
    return Table(delimiter, _entries(kept, header.names, report))


def _entries(rows: Iterator[_Row], names: list[str], report: Report) -> Iterator[Entry]:
    # A separator at the end of the header adds a column with no name, which rows may leave out.
    least = max((index + 1 for index, name in enumerate(names) if name), default=0)
    for line, text, cells in rows:
        if not least <= len(cells) <= len(names):
            hint = "; quote any cell that holds the delimiter" if len(cells) > len(names) else ""
            report(Unreadable(line, f"the row has {len(cells)} fields, but the header has {len(names)}{hint}"))
        # Files that were concatenated repeat their header.
        elif least == 1 or fold(cells[0]) != names[0] or list(map(fold, cells)) != names:
            yield Entry(line, text, list(zip(names, map(nfc, cells), strict=False)))


def _without_totals(rows: Iterator[_Row], layout: Layout, report: Report) -> Iterator[_Row]:
    """The totals may have a mean or a note under them."""
    sums, held = Sums(layout.decimal), deque[_Row]()
    for row in rows:
        held.append(row)
        if len(held) > _FOOTER_ROWS:
            sums.add(held[0].cells)
            yield held.popleft()
    for row in held:
        if sums.are(row.cells, is_last=row is held[-1]) or (layout.totals and row is held[-1]):
            if not layout.totals:
                report(
                    Unreadable(
                        row.line,
                        "this row looks like totals; set input.totals to true if so, or to false if it is data",
                    )
                )
            return
        sums.add(row.cells)
        yield row


def header_names(head: Sequence[Line], delimiter: str) -> list[str]:
    """Return the names of the columns, were `head` the start of a table with that delimiter."""
    try:
        return next(([fold(cell) for cell in cells] for _, _, cells in _rows(head, delimiter)), [])
    except Unreadable:
        return []


def _is_empty(line: Line) -> bool:
    return not line.text.strip(DELIMITERS + ' "\xa0')


def _header_at(head: Sequence[Line], start: int, delimiters: str) -> _Header:
    names = {delimiter: header_names(head[start:], delimiter) for delimiter in delimiters}
    most = max(map(len, names.values()))
    best = [delimiter for delimiter in delimiters if len(names[delimiter]) == most]
    return _Header(start, best, names[best[0]])


def _find_header(head: Sequence[Line], delimiters: str, needs: Sequence[Need]) -> _Header:
    """Return the first line that names the columns which the pack needs or, for the error, that comes closest."""

    def merit(header: _Header) -> tuple[int, bool]:
        # A title may be the name of a column, but it stands alone.
        return sum(need.met_by(header.names) for need in needs), header.width > 1

    seen = []
    for start, line in enumerate(head):
        if not _is_empty(line):
            seen.append(_header_at(head, start, delimiters))
            if merit(seen[-1]) == (len(needs), True):
                break
    header = max(seen, key=merit)
    for above in seen[: seen.index(header)]:
        if above.width >= header.width > 1 and merit(header)[0] == len(needs):
            line = head[header.start]
            reason = f"this may be a row, yet it is above the header; to skip it, set input.header_row = {line.number}"
            raise Unreadable(head[above.start].number, reason)
    return header


def _check_header(line: int, names: Sequence[str], needs: Sequence[Need]) -> None:
    for need in needs:
        if not need.met_by(names):
            reason = f"no column has this name, which {need.purpose} needs; {choices(need.field, names)}"
            raise Unreadable(line, reason, need.field)


def _rows(lines: Iterable[Line], delimiter: str, report: Report = stop) -> Iterator[_Row]:
    """Yield the first line's number, the text and the stripped cells of each row that is not empty."""
    taken: list[Line] = []
    rest = iter(lines)

    def feed() -> Iterator[str]:
        size = 0
        for line in rest:
            if line.is_lost and not taken and not _flips_quoting(line):
                continue
            size = size + 1 + line.size if taken else line.size
            taken.append(line)
            if size > limits.EXCERPT_BYTES:
                raise too_long(taken[0].number, "; is a quote left open?")
            yield line.text + "\n"

    while True:
        try:
            for row in csv.reader(feed(), delimiter=delimiter, skipinitialspace=True, strict=True):
                cells = [cell.strip() for cell in row]
                if any(cells):
                    yield _Row(taken[0].number, "\n".join(line.text for line in taken), cells)
                taken.clear()
        except csv.Error as error:
            reason = f"malformed CSV: {error}; check the row's quotes"
            report(Unreadable(taken[0].number, reason, unfinished="end of data" in str(error)))
        except Unreadable as problem:
            if not taken or problem.line != taken[0].number:
                raise
            report(problem)
            # The rest of the row is passed over, or lines inside a cell would be read as rows.
            if (len(taken) > 1) != _flips_quoting(taken[-1]):
                next(filter(_flips_quoting, rest), None)
        else:
            return
        taken.clear()


def _flips_quoting(line: Line) -> bool:
    return (line.text.count('"') + line.lost_quotes) % 2 == 1
