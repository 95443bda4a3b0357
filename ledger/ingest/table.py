"""The entries of a CSV file."""

import csv
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, dropwhile, islice

from ledger import limits
from ledger.ingest.entry import Entry, fold, nfc
from ledger.ingest.extract import Need
from ledger.ingest.lines import Line, too_long
from ledger.ingest.problems import Unreadable, choices

DELIMITERS = ",;\t"

# A header is one line, unless its names hold quoted line ends.
HEADER_LINES = 16


def table_entries(lines: Iterable[Line], delimiter: str | None, needs: Sequence[Need]) -> Iterator[Entry]:
    """Yield an entry for each row under the header that is not empty."""
    # The module's own limit is for the whole process, and lower than ours. It is only ever raised.
    csv.field_size_limit(max(csv.field_size_limit(), limits.EXCERPT_BYTES))
    rest = dropwhile(lambda line: not line.text.strip(DELIMITERS + ' "'), lines)
    head = list(islice(rest, HEADER_LINES))
    if not head:
        return
    names: list[str] = []
    for line, excerpt, cells in _rows(chain(head, rest), delimiter or _delimiter(head)):
        if not names:
            names = [fold(cell) for cell in cells]
            _check_header(line, names, needs)
        elif len(cells) != len(names):
            raise Unreadable(line, f"the row has {len(cells)} fields, but the header has {len(names)}")
        else:
            yield Entry(line, excerpt, list(zip(names, map(nfc, cells), strict=True)))


def header_names(head: Sequence[Line], delimiter: str) -> list[str]:
    """Return the names of the columns, were `head` the start of a table with that delimiter."""
    try:
        return next(([fold(cell) for cell in cells] for _, _, cells in _rows(head, delimiter)), [])
    except Unreadable:
        return []


def _delimiter(head: Sequence[Line]) -> str:
    widths = {delimiter: len(header_names(head, delimiter)) for delimiter in DELIMITERS}
    most = max(widths.values())
    best = [delimiter for delimiter, width in widths.items() if width == most]
    if most > 1 and len(best) > 1:
        raise Unreadable(head[0].number, f"the delimiter may be {' or '.join(map(repr, best))}; set input.delimiter")
    return best[0]


def _check_header(line: int, names: Sequence[str], needs: Sequence[Need]) -> None:
    for need in needs:
        if not need.met_by(names):
            reason = f"no column has this name, which {need.purpose} needs; {choices(need.field, names)}"
            raise Unreadable(line, reason, need.field)


def _rows(lines: Iterable[Line], delimiter: str) -> Iterator[tuple[int, str, list[str]]]:
    """Yield the first line's number, the text and the stripped cells of each row that is not empty."""
    taken: list[Line] = []

    def feed() -> Iterator[str]:
        size = 0
        for line in lines:
            size = size + 1 + line.size if taken else line.size
            taken.append(line)
            if size > limits.EXCERPT_BYTES:
                raise too_long(taken[0].number, "; is a quote left open?")
            yield line.text + "\n"

    try:
        for row in csv.reader(feed(), delimiter=delimiter, skipinitialspace=True, strict=True):
            cells = [cell.strip() for cell in row]
            if any(cells):
                yield taken[0].number, "\n".join(line.text for line in taken), cells
            taken.clear()
    except csv.Error as error:
        raise Unreadable(taken[0].number, f"malformed CSV: {error}; check the row's quotes") from None
