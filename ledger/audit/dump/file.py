"""A dump as a file: a first line, the rows of each type in turn, and a last line that counts them all."""

import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import IO, Any

from ledger.audit.dump.results import LineType
from ledger.audit.results import Head, Problem
from ledger.audit.snapshot import subject
from ledger.errors import BadInput

VERSION = 2
# The fields that version 1 lacks: those of each type from this one on.
_FIRST_ADDED = {
    "node": "plain_marks",
    "derivation": "origin_key",
    "verdict": "warrant",
    "change": "indirect",
    "sample": "by_model",
}

_FIRST, _LAST = "ledger_dump", "end"
# PostgreSQL's bound on a jsonb value.
_LINE_BYTES = 256 * 1024 * 1024
_BATCH_LINES = 500
_BATCH_CHARACTERS = 1024 * 1024
_PROBLEMS_SHOWN = 10
# JSON allows these in a string, but terminals obey them, and some readers end a line at them.
_UNSAFE = re.compile("[\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069]")


def first_line(ledger: str, head: Head) -> str:
    return json.dumps({"type": _FIRST, "version": VERSION, "ledger": ledger, "head": str(head)}, separators=(",", ":"))


def last_line(lines: int) -> str:
    return json.dumps({"type": _LAST, "lines": lines}, separators=(",", ":"))


def encoded(line: str) -> bytes:
    return _UNSAFE.sub(lambda found: f"\\u{ord(found[0]):04x}", line).encode() + b"\n"


@dataclass(frozen=True, slots=True)
class Batch:
    """Lines as the file has them, since a seal depends on how a number is spelled. `start` numbers the first."""

    start: int
    lines: Sequence[str]


class DumpFile:
    """Reads a dump once, a line ahead. It checks the file's shape; the database checks the values."""

    def __init__(self, stream: IO[bytes], name: str, types: Sequence[LineType]) -> None:
        self.number = 0
        self._stream, self._name, self._types = stream, name, types
        self._places: dict[str, range] = {}
        self._change_ids: list[str] = []  # They have gaps, where plain nodes were born.
        self._advance()
        if self._row.get("type") != _FIRST:
            raise self.fault("this is not the first line of a `ledger dump`")
        self.version = self._row.get("version")
        if self.version not in (1, VERSION):
            raise self.fault(
                f"version: this release reads versions 1 and {VERSION}. If the file's is later, upgrade belief-ledger"
            )
        self._require_fields(("version", "ledger", "head"))
        try:
            self.head = Head.parse(self._row["head"])
        except BadInput as error:
            raise self.fault(str(error)) from None
        self._advance()

    def count(self, type_name: str) -> int:
        return len(self._places[type_name])

    def batches(self, line_type: LineType) -> Iterator[Batch]:
        """The lines of one type. Ask for each type in its turn."""
        first, size = self.number, 0
        lines: list[str] = []
        fields = line_type.fields
        if self.version == 1 and line_type.name in _FIRST_ADDED:
            fields = fields[: fields.index(_FIRST_ADDED[line_type.name])]
        while self._row.get("type") == line_type.name:
            self._require_fields(fields)
            if line_type.numbered:
                self._require_id(line_type, self.number - first + 1)
            if line_type.name == "node":
                self._require_parents_first()
            elif line_type.name == "change":
                self._change_ids.append(str(self._row["change_id"])[:20])
            lines.append(self._text)
            size += len(self._text)
            self._advance()
            if len(lines) == _BATCH_LINES or size > _BATCH_CHARACTERS:
                yield Batch(self.number - len(lines), lines)
                lines, size = [], 0
        if lines:
            yield Batch(self.number - len(lines), lines)
        self._places[line_type.name] = range(first, self.number)
        still_to_come = [each.name for each in self._types if each.name not in self._places] + [_LAST]
        if self._row.get("type") not in still_to_come:
            raise self.fault(f"type: after the lines before it, expected one of {', '.join(still_to_come)}")

    def require_end(self) -> None:
        self._require_fields(("lines",))
        if self._row["lines"] != self.number:
            raise self.fault(f"lines: it does not say {self.number}, so lines were added or removed")
        while rest := self._read():
            if rest.strip():
                raise self.fault("the file goes on after its last line")

    def fault(self, problem: str, line: int | None = None) -> BadInput:
        return BadInput(f"{self._name}, line {line or self.number}: {problem.rstrip('.')}. Nothing was loaded.")

    def refuse(self, problems: Sequence[Problem]) -> None:
        """Raise if there are any, naming the line of each row."""
        if not problems:
            return
        shown = [f"  {self._line_of(each.subject)}{each.subject}: {each.detail}" for each in problems[:_PROBLEMS_SHOWN]]
        if len(problems) > len(shown):
            shown.append(f"  and {len(problems) - len(shown):,} more")
        raise BadInput("\n".join([f"{self._name} does not pass its checks. Nothing was loaded.", *shown]))

    def _line_of(self, called: str) -> str:
        if called == "kept head":
            return "line 1: "
        key = called.rpartition(" ")[2]
        if called == subject("change", key) and key in self._change_ids:
            return f"line {self._places['change'][self._change_ids.index(key)]}: "
        for type_name, lines in self._places.items():
            names = {subject(type_name, key), subject("state", key) if type_name == "node" else None}
            if called in names and type_name != "change" and key.isdecimal() and 1 <= int(key) <= len(lines):
                return f"line {lines[int(key) - 1]}: "
        return ""

    def _read(self) -> bytes:
        try:
            return self._stream.readline(_LINE_BYTES + 1)
        except OSError as error:
            raise BadInput(f"{self._name}: {error.strerror}") from None

    def _advance(self) -> None:
        self.number += 1
        raw = self._read()
        if not raw:
            raise self.fault(
                "the file is empty" if self.number == 1 else "the file is cut short: it lacks its last line"
            )
        if len(raw) > _LINE_BYTES:
            raise self.fault(f"it is longer than {_LINE_BYTES >> 20} MiB")
        try:
            self._text = raw.decode("utf-8-sig")
            row = json.loads(self._text)
        except (ValueError, RecursionError) as error:
            cut = "" if raw.endswith(b"\n") else ", and the file may be cut short"
            raise self.fault(f"it is not JSON in UTF-8 ({getattr(error, 'msg', error)}){cut}") from None
        if not isinstance(row, dict):
            raise self.fault("expected a JSON object")
        self._row: dict[str, Any] = row

    def _require_fields(self, fields: Sequence[str]) -> None:
        if odd := self._row.keys() ^ {"type", *fields}:
            field = min(odd)
            raise self.fault(
                f"{field}: it is missing" if field in fields else f"{field[:80]!r}: there is no such field"
            )

    def _require_id(self, line_type: LineType, expected: int) -> None:
        field, line = line_type.fields[0], self.number
        given = self._row[field]
        if type(given) is not int:
            raise self.fault(f"{field}: expected the number {expected}")
        if line_type.name == "node" and given > expected:
            self._blame_a_child_of(range(expected, given))
        if given != expected:
            raise self.fault(
                f"{field}: expected {expected}, not {given}. A line is missing, repeated or out of order", line
            )

    def _blame_a_child_of(self, missing: range) -> None:
        for node_id, parents in self._later_nodes():
            if node_id in missing:
                return
            for parent in parents:
                if parent in missing:
                    raise self.fault(f"node {node_id} has a missing parent: no line before it holds node {parent}")

    def _require_parents_first(self) -> None:
        node_id, line = self._row["node_id"], self.number
        for parent in self._parents():
            if 1 <= parent < node_id:
                continue
            if parent >= node_id and any(later == parent for later, _ in self._later_nodes()):
                problem = (
                    f"cites node {parent}, which does not come before it. Parents come first, so there can be no cycle"
                )
            else:
                problem = f"has a missing parent: the file has no node {parent}"
            raise self.fault(f"node {node_id} {problem}", line)

    def _parents(self) -> list[int]:
        parents = self._row.get("parent_ids")
        if not isinstance(parents, list) or any(type(parent) is not int for parent in parents):
            raise self.fault("parent_ids: expected a list of node ids")
        return parents

    def _later_nodes(self) -> Iterator[tuple[int, list[int]]]:
        """Reads on from the present node, only to say better why the file is refused."""
        while self._row.get("type") == "node" and type(self._row.get("node_id")) is int:
            yield self._row["node_id"], self._parents()
            self._advance()
