"""Reading another system's table of beliefs as speculative inputs."""

import hashlib
import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import closing
from dataclasses import dataclass
from datetime import datetime
from itertools import chain, dropwhile
from pathlib import PurePath
from typing import BinaryIO, TypeVar

from ledger.core.formula import parse, show
from ledger.core.record import Input
from ledger.core.vocabulary import Label
from ledger.errors import BadInput
from ledger.ingest.belief_names import SKIP, column_names, key, label_meanings
from ledger.ingest.clock import Clock, read_zone
from ledger.ingest.encodings import codec
from ledger.ingest.entry import Entry, nfc
from ledger.ingest.extract import Need
from ledger.ingest.formats import TimeFormats
from ledger.ingest.jsonl import JSON_START, json_entries
from ledger.ingest.numbers import plain_number, read_number
from ledger.ingest.opening import lines_of
from ledger.ingest.origin import Origins
from ledger.ingest.problems import Unreadable, choices, quoted
from ledger.ingest.table import Layout, read_table
from ledger.text import storable

_T = TypeVar("_T")

# The opening of whatever PostgreSQL would take for a [ledger:14] mark, even one that closes in another field.
_MARK = re.compile(r"\[(?=[\s*_`]*ledger[\s\\]*:)", re.IGNORECASE)
# The readers advise a change to the pack, and an import has none.
_PACK_ADVICE = re.compile(r"; (?:to skip it, )?set input\.(\w+).*")
_ADVICE = {
    "timezone": "; give --timezone",
    "day_first": "; give --day-first or --month-first",
    "sheet": "; save one of them alone",
    "header_row": "; move it or remove it",
}
_MOST_LISTED = 50
_EPOCHS = TimeFormats.of([f"epoch_{unit}seconds" for unit in ("", "milli", "micro", "nano")], Clock(), None)


@dataclass(frozen=True, slots=True)
class Row:
    line: int
    input: Input


class BeliefTable:
    """Reads one file. Its counts, and the columns that were `used` and `unread`, are whole once `rows` has ended."""

    def __init__(
        self,
        source: str,
        columns: Mapping[str, str],
        labels: Mapping[str, str],
        timezone: str | None,
        day_first: bool | None,
        encoding: str | None,
    ) -> None:
        self._source = source
        self._chosen = {field: name for field, name in columns.items() if name.strip()}
        self._names = column_names(columns)
        self._keys = {field: [key(name) for name in names] for field, names in self._names.items()}
        self._meanings = label_meanings(labels)
        if not self._names["claim"] + self._names["formula"]:
            raise BadInput("columns: a claim or a formula must be read")
        try:
            self._clock = Clock(zone=None if timezone is None else read_zone(timezone), day_first=day_first)
        except ValueError as fault:
            raise BadInput(f"timezone: {fault}") from None
        try:
            self._encoding = encoding and codec(encoding)
        except ValueError as fault:
            raise BadInput(f"encoding: {fault}") from None
        self._unknown_labels: dict[str, int] = {}
        self.count = self.skipped = 0
        self.used: dict[str, str] = {}
        self.unread: dict[str, None] = {}

    def rows(self, stream: BinaryIO, name: str) -> Iterator[Row]:
        """Yield rows in constant memory. Some faults show only at the end, so store nothing before it."""
        name = storable(name)
        try:
            with closing(Origins()) as seen:
                for entry in self._entries(stream):
                    self.count += 1
                    if row := self._row(entry, PurePath(name).name, seen):
                        yield row
            self._refuse_unknown_labels()
        except Unreadable as problem:
            reason = _PACK_ADVICE.sub(lambda found: _ADVICE.get(found[1], ""), str(problem))
            raise Unreadable(problem.line, reason, problem.field).in_file(name) from None
        for field, column in self._chosen.items():
            if self.count and field not in self.used:
                raise BadInput(f"{name}: no row has the column {quoted(column)}; {choices(column, self.unread)}")

    def _entries(self, stream: BinaryIO) -> Iterator[Entry]:
        claim, *others = self._names["claim"] + self._names["formula"]
        needs = [Need(claim, "an import (see --column)", 0, "claim", tuple(others))]
        lines, held_as = lines_of(stream, self._encoding, Layout(), needs)
        lines = dropwhile(lambda line: not line.text.strip(), lines)
        if (first := next(lines, None)) is None:
            return iter(())
        if held_as != "csv" and JSON_START.match(first.text):
            return json_entries(chain([first], lines))
        # Confidences may well add up to the last one.
        return read_table(chain([first], lines), Layout(held_as and ",", totals=False), needs).entries

    def _instant(self, text: str) -> datetime:
        return (_EPOCHS if re.fullmatch(r"[0-9]{9,}(?:\.[0-9]+)?", text) else self._clock).instant(text)

    def _row(self, entry: Entry, file: str, seen: Origins) -> Row | None:
        cells = self._cells(entry)

        def read(field: str, reader: Callable[[str], _T]) -> _T | None:
            try:
                return reader(cells[field]) if field in cells else None
            except ValueError as fault:
                raise Unreadable(entry.line, str(fault), field) from None

        place = f"{file}:{entry.line}"
        if label := cells.get("label"):
            meaning = self._meanings.get(key(label))
            if meaning is None and len(self._unknown_labels) < _MOST_LISTED:
                self._unknown_labels.setdefault(label, entry.line)
            if meaning in (None, SKIP):
                self.skipped += 1
                return None
            place += f", labelled {label} ({meaning})"
        if "claim" not in cells and "formula" not in cells:
            found = choices("claim", (name for name, value in entry.fields if value))
            raise Unreadable(entry.line, f"the row has no claim; name its column with --column claim=NAME; {found}")
        said = {
            "claim": read("claim", _unmarked),
            # Printed first, since a quoted text may spell a mark with escapes.
            "formula": read("formula", lambda text: _unmarked(show(parse(text)))),
            "confidence": read("confidence", _confidence),
            "timestamp": read("timestamp", self._instant),
            "valid_until": read("valid_until", self._instant),
        }
        if "id" not in cells:
            origin = "import:sha256:" + hashlib.sha256("\0".join(map(str, said.values())).encode()).hexdigest()
        elif not seen.next(origin := "import:id:" + _unmarked(cells["id"])).endswith("#1"):
            reason = f"an earlier row has {quoted(cells['id'])} too; if this column is no id, give --column id="
            raise Unreadable(entry.line, reason, "id")
        given = {"source": self._source, "origin": origin, "source_ref": _unmarked(place), **said}
        try:
            return Row(
                entry.line, Input.of({"evidence_id": f"E{self.count}", "epistemic_label": Label.SPECULATIVE, **given})
            )
        except BadInput as fault:
            raise Unreadable(entry.line, str(fault)) from None

    def _cells(self, entry: Entry) -> dict[str, str]:
        """The row's values that are not blank, by field."""
        names = {key(name): name for name, _ in entry.fields}
        cells = {}
        for field, wanted in self._keys.items():
            if name := next((names.pop(one) for one in wanted if one in names), None):
                self.used.setdefault(field, name)
                if value := (entry.value(name) or "").strip():
                    cells[field] = value
        if len(self.unread) < _MOST_LISTED:
            # An array, such as an embedding, is one column.
            self.unread.update((re.sub(r"\.\d+\b.*", "", name), None) for name in names.values() if name)
        return cells

    def _refuse_unknown_labels(self) -> None:
        if self._unknown_labels:
            listed = ", ".join(f"{quoted(label)} (line {line})" for label, line in self._unknown_labels.items())
            reason = f"unknown labels: {listed}. Map each with --label THEIRS=OURS, to {', '.join(Label)} or {SKIP}"
            raise Unreadable(min(self._unknown_labels.values()), reason, "label")


def _unmarked(text: str) -> str:
    """Another system's [ledger:14] is not this ledger's node 14, and must not borrow its roots."""
    return _MARK.sub("[foreign ", nfc(text))


def _confidence(text: str) -> float:
    # No share has thousands, so a comma can only be the decimal mark.
    number = plain_number(text.removesuffix("%").strip().replace(",", "."))
    if number is None or not 0 <= (share := read_number(number) / (100 if text.endswith("%") else 1)) <= 1:
        raise ValueError(
            f"{quoted(text)} is not from 0 to 1, or 0% to 100%; to leave it out, give --column confidence="
        )
    return float(share)
