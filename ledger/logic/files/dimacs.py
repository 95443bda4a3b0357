"""Reads DIMACS CNF, and replays a witness against it."""

import re
from collections.abc import Mapping
from dataclasses import dataclass

from ledger.errors import BadInput

_HEADER = re.compile(r"p\s+cnf\s+([0-9]{1,18})\s+([0-9]{1,18})")
_LITERAL = re.compile(r"[-+]?[0-9]{1,18}")


@dataclass(frozen=True, slots=True)
class Clause:
    number: int
    line: int
    literals: tuple[int, ...]

    @property
    def name(self) -> str:
        return f"clause {self.number} (line {self.line})"

    def holds(self, witness: Mapping[str, str | bool]) -> bool:
        return any(witness.get(str(abs(literal))) is (literal > 0) for literal in self.literals)


def read_clauses(text: str) -> list[Clause]:
    """A file that disagrees with its header is refused: one that was cut short could look satisfiable."""
    lines = _content(text)
    header_line, header = lines[0] if lines else (1, "")
    if not (counts := _HEADER.fullmatch(header)):
        raise BadInput(f"line {header_line}: expected the header `p cnf VARIABLES CLAUSES`, found {header[:40]!r}")
    variables, promised = int(counts[1]), int(counts[2])
    clauses: list[Clause] = []
    literals: list[int] = []
    start = 0
    for line, content in lines[1:]:
        for word in content.split():
            if not _LITERAL.fullmatch(word):
                raise BadInput(f"line {line}: expected a literal or 0, found {word[:40]!r}")
            if abs(literal := int(word)) > variables:
                raise BadInput(f"line {line}: variable {abs(literal)} is past the {variables} that the header declares")
            start = start if literals else line
            if literal:
                literals.append(literal)
            else:
                clauses.append(Clause(len(clauses) + 1, start, tuple(literals)))
                literals = []
    if literals:  # The last clause may go without its 0.
        clauses.append(Clause(len(clauses) + 1, start, tuple(literals)))
    if len(clauses) != promised:
        raise BadInput(f"line {header_line}: the header declares {promised} clauses, but the file has {len(clauses)}")
    return clauses


def _content(text: str) -> list[tuple[int, str]]:
    """The numbered lines, without comments, or the `%` and `0` that end SATLIB's files."""
    lines: list[tuple[int, str]] = []
    ended = False
    for line, raw in enumerate(re.split(r"\r\n?|\n", text.removeprefix("\ufeff")), 1):
        content = raw.strip()
        if not content or content.startswith("c") or (ended and content == "0"):
            continue
        if ended:
            raise BadInput(f"line {line}: found {content[:40]!r} after the `%` that ends the clauses")
        ended = content == "%"
        if not ended:
            lines.append((line, content))
    return lines
