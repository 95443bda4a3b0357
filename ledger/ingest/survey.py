"""Counts what a pack made of a file, so that a pack that does not fit it is noticed."""

import re

from ledger.ingest.entry import nfc
from ledger.ingest.pack import Pack
from ledger.ingest.problems import Unreadable, stop
from ledger.ingest.reader import line_of
from ledger.ingest.readings import Reading
from ledger.redaction import MARK

_LISTED_LINES = 5
# Stack traces and wrapped text are indented, or have no time near their start.
_STAMPED = re.compile(r"(?=\S).{0,64}?(?:\d\d:\d\d:\d\d|\d{4}[-/]\d\d[-/]\d\d)")
_DIGITS = re.compile(r"\d+")


class Survey:
    """Sees the readings of one file.

    `continued` counts the lines joined to the entry before them, `suspect` those of them that look like entries
    themselves, and `preamble` the lines before the first entry. Blank lines are not counted.
    """

    def __init__(self, pack: Pack) -> None:
        self._pack = pack
        self._only_preamble = False
        self.entries = self.matched = self.continued = self.suspect = self.preamble = 0
        self.suspect_lines: list[int] = []
        self._minor: dict[str, tuple[int, int]] = {}

    def note(self, problem: Unreadable) -> None:
        """Raises one that is not minor."""
        stop(problem)
        first, count = self._minor.get(str(problem), (problem.line, 0))
        self._minor[str(problem)] = first, count + 1

    def see(self, reading: Reading) -> None:
        self.entries += 1
        self.matched += bool(reading.facts)
        self._only_preamble = self.entries == 1 and self._is_preamble(reading)
        if self._pack.entry is None or not (self._only_preamble or "\n" in reading.excerpt):
            return
        first, *rest = reading.excerpt.split("\n")
        if self._only_preamble:
            self.preamble += 1 + sum(bool(line.strip()) for line in rest)
            return
        for number, line in enumerate(rest, line_of(reading) + 1):
            self.continued += bool(line.strip())
            if _looks_like_an_entry(line, first):
                self.suspect += 1
                if len(self.suspect_lines) < _LISTED_LINES:
                    self.suspect_lines.append(number)

    def warnings(self) -> tuple[str, ...]:
        if self._only_preamble:
            return (f"input.entry matches no line ({self.preamble} read); is this the pack for the file?",)
        warnings = [
            f"line {first}{f' and {count - 1} more' * (count > 1)}: {text}"
            for text, (first, count) in self._minor.items()
        ]
        if self.preamble:
            warnings.append(f"input.entry does not match the first {_lines(self.preamble)}, which gave no fact")
        if self.suspect:
            listed = ", ".join(map(str, self.suspect_lines)) + (", ..." if self.suspect > _LISTED_LINES else "")
            warnings.append(
                f"input.entry does not match {_lines(self.suspect)} with the look of an entry (at line {listed}); "
                "each was read as part of the entry before it"
            )
        if self.entries and not self.matched:
            warnings.append(f"no extract matches any entry ({self.entries} read), so there is no fact to store")
        return tuple(warnings)

    def _is_preamble(self, reading: Reading) -> bool:
        first = nfc(reading.excerpt.partition("\n")[0])
        # An entry may no longer match once it is redacted.
        if self._pack.entry is None or reading.facts or MARK in first:
            return False
        try:
            return self._pack.entry.match(first, 1) is None
        except Unreadable:
            return True


def _looks_like_an_entry(line: str, entry: str) -> bool:
    start = _shape(line)
    return bool(_STAMPED.match(line)) or (start == _shape(entry) and not start.isalpha() and bool(start))


def _shape(line: str) -> str:
    return _DIGITS.sub("0", line.partition(" ")[0])


def _lines(count: int) -> str:
    return f"{count} line{'s' * (count != 1)}"
