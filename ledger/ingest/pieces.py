"""Reads a file piece by piece, and gives the readings that `read` would give for the whole of it.

There is no second parser here. Each piece goes through `read`, behind the file's first entries, so that the format,
the encoding and a table's header are found as they always are. The last entry may yet be continued, so its lines are
kept and read again with the next piece.
"""

import io
import re
from dataclasses import dataclass, field, replace
from itertools import zip_longest

from ledger import limits
from ledger.ingest.encodings import Source, text_of
from ledger.ingest.origin import Origins
from ledger.ingest.pack import Pack
from ledger.ingest.problems import Unreadable
from ledger.ingest.reader import Piece, line_of, read
from ledger.ingest.readings import Reading
from ledger.ingest.table import HEADER_LINES

# More than this is past the limit for an excerpt in any encoding, so the rest need not be kept.
_MOST_BYTES = 4 * limits.EXCERPT_BYTES + 64
_TELLING_BYTES = 16  # Enough to know how wide a file's characters are.


@dataclass(slots=True)
class _Block:
    """Lines that must be read together. Most hold one entry, but JSON objects may share a line."""

    readings: list[Reading] = field(default_factory=list)
    problems: list[Unreadable] = field(default_factory=list)


class Growing:
    """One file, from its first byte. `name` is as for `read`."""

    def __init__(self, pack: Pack, name: str) -> None:
        self._pack = pack
        self._name = name
        self._origins = Origins()
        self._timeline = pack.extractor.timeline(may_grow=True)
        self._line_pattern: re.Pattern[bytes] | None = None
        self._partial = b""
        self._head: list[bytes] = []
        self._open: list[bytes] = []
        self._first = 1  # The number of the first open line.
        self._told = _Block()  # What has been said of the block that starts there.

    def close(self) -> None:
        self._origins.close()

    def feed(self, data: bytes, *, more_waiting: bool, is_last: bool) -> tuple[list[Reading], list[Unreadable]]:
        """Return the readings that are new or have changed, and the fault of each entry that cannot be read.

        While there is `more_waiting` the last entry is held back, since it is likely to be cut short.
        """
        self._open += self._whole_lines(data)
        blocks = self._read()
        starts = list(blocks)
        is_endless = sum(map(len, self._open[starts[-1] - self._first if starts else 0 :])) > _MOST_BYTES
        is_over = is_last or is_endless
        readings: list[Reading] = []
        problems: list[Unreadable] = []
        for line, block in blocks.items():
            told = self._told = self._told if line == self._first else _Block()
            if line == starts[-1] and more_waiting and not is_over:
                break
            now = [self._numbered(*pair) for pair in zip_longest(block.readings, told.readings)]
            readings += [reading for reading, earlier in zip_longest(now, told.readings) if reading != earlier]
            faults = [problem for problem in block.problems if is_over or not problem.unfinished]
            problems += faults[len(told.problems) :]
            self._told = _Block(now, faults)
        if is_endless:
            starts.append(self._first + len(self._open))
            self._told = _Block()
        self._forget_all_but_last(starts)
        if is_last and self._partial.strip(b"\0\r\t "):
            reason = "the file was rotated before this line was finished, so it is left out"
            problems.append(Unreadable(self._first + len(self._open), reason))
        return readings, problems

    def _whole_lines(self, data: bytes) -> list[bytes]:
        data = re.sub(rb"(?:\0{4}){9,}", bytes(32), self._partial + data)  # A hole of any size reads the same.
        if self._line_pattern is None and (
            len(data.lstrip(b"\0")) >= _TELLING_BYTES or re.fullmatch(rb"[ -~]+\r?\n", data)
        ):
            try:
                self._line_pattern = _line_pattern(data, self._pack.encoding)
            except Unreadable as problem:
                raise problem.in_file(self._name) from None
        lines, position = [], 0
        while self._line_pattern and (found := self._line_pattern.match(data, position)):
            lines.append(found[0])
            position = found.end()
        rest = data[position:]
        # What is dropped is a whole number of characters, and the end stays, as it may be half of a line end.
        self._partial = rest[:_MOST_BYTES] + rest[max(_MOST_BYTES, len(rest) // 4 * 4 - 4) :]
        return lines

    def _read(self) -> dict[int, _Block]:
        """What starts in the open lines, in order, by the line in the file at which each block starts."""
        shift = self._first - len(self._head) - 1
        found: list[tuple[int, Reading | Unreadable]] = []

        def note(problem: Unreadable) -> None:
            problem.line += shift
            found.append((problem.line, problem))

        data, piece = io.BytesIO(b"".join(self._head + self._open)), Piece(len(self._head) + 1, self._timeline)
        for reading in read(self._pack, data, self._name, on_unreadable=note, piece=piece):
            line = line_of(reading) + shift
            found.append((line, replace(reading, source_ref=f"{reading.source_ref.rpartition(':')[0]}:{line}")))

        blocks: dict[int, _Block] = {}
        end = 0
        for line, item in sorted((pair for pair in found if pair[0] >= self._first), key=lambda pair: pair[0]):
            if line > end:
                block = blocks[line] = _Block()
            if isinstance(item, Reading):
                block.readings.append(item)
            else:
                block.problems.append(item)
            end = max(end, line + (item.excerpt.count("\n") if isinstance(item, Reading) else 0))
        return blocks

    def _numbered(self, reading: Reading | None, earlier: Reading | None) -> Reading:
        """Give a reading its ordinal in the file, in place of that in the piece. An entry keeps its first origin."""
        if earlier is not None:
            # If it can no longer be read at all, what it gave before it grew must fall.
            return (
                replace(earlier, facts=())
                if reading is None
                else replace(reading, origin=earlier.origin, formers=earlier.formers, after=earlier.after)
            )
        assert reading is not None

        def numbered(origin: str, is_former: bool) -> str:
            digest = origin.rpartition("#")[0]
            return f"{digest}#{self._origins.next(digest, is_former).rpartition('#')[2]}"

        formers = (
            each if each.kind == "half" else each._replace(origin=numbered(each.origin, True))
            for each in reading.formers
        )
        return replace(reading, origin=numbered(reading.origin, False), formers=tuple(formers))

    def _forget_all_but_last(self, starts: list[int]) -> None:
        if not starts:
            return
        if self._first == len(self._head) + 1 <= HEADER_LINES:
            end = next((line for line in starts[1:] if line > HEADER_LINES), starts[-1])
            self._head += self._open[: end - self._first]
        del self._open[: starts[-1] - self._first]
        self._first = starts[-1]


def _line_pattern(start: bytes, declared: str | None) -> re.Pattern[bytes]:
    """Matches a line with its end. A final CR is not one yet, since LF may follow."""
    if start.startswith(b"\x1f\x8b"):
        raise Unreadable(1, "a compressed file cannot be followed; ingest it without --follow")
    encoding = text_of(Source(io.BytesIO(start)), declared, "replace").encoding
    cr, lf = (re.escape(end.encode(encoding)) for end in "\r\n")
    unit = b"." * len(" ".encode(encoding))
    return re.compile(b"(?:%b)*?(?:%b%b|%b|%b(?=%b))" % (unit, cr, lf, lf, cr, unit), re.DOTALL)
