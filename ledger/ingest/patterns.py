"""A pack's regular expressions. Each search is timed, since one line can keep a careless pattern busy for years."""

from dataclasses import dataclass
from typing import Self

import regex

from ledger.ingest.entry import fold, nfc
from ledger.ingest.literals import required_text
from ledger.ingest.problems import Unreadable

Match = regex.Match[str]

# Of processor time, so a busy machine does not fail a sound pattern.
SECONDS = 2.0
# `regex` compiles x{n} to n copies of x.
_MOST_COPIES = 10_000
_TOKEN = regex.compile(r"\\.|\[\^?.(?:\\.|[^\]])*+\]|\{([0-9]+)(?:,[0-9]*)?\}|\S", regex.DOTALL)


@dataclass(frozen=True, slots=True)
class Pattern:
    """`key` says where the pack has it. `groups` pairs the folded name of each group with its index.

    Every match holds the text `required`.
    """

    key: str
    compiled: regex.Pattern[str]
    groups: tuple[tuple[str, int], ...]
    required: str

    @classmethod
    def compile(cls, key: str, text: str) -> Self:
        if _copies(text) > _MOST_COPIES:
            raise ValueError(f"bad regular expression: it requires more than {_MOST_COPIES} repeats")
        try:
            compiled = regex.compile(nfc(text))
        except (regex.error, OverflowError, RecursionError) as error:
            raise ValueError(f"bad regular expression: {error}") from None
        groups = tuple((fold(name), index) for name, index in compiled.groupindex.items())
        if len(dict(groups)) < len(groups):
            raise ValueError("two groups have names that differ only in case")
        return cls(key, compiled, groups, required_text(compiled.pattern))

    def match(self, text: str, line: int) -> Match | None:
        try:
            return self.compiled.match(text, timeout=SECONDS)
        except (TimeoutError, MemoryError):
            raise self._runaway(line) from None

    def search(self, text: str, line: int) -> Match | None:
        if self.required not in text:
            return None
        try:
            return self.compiled.search(text, timeout=SECONDS)
        except (TimeoutError, MemoryError):
            raise self._runaway(line) from None

    def every(self, text: str, line: int) -> list[Match]:
        if self.search(text, line) is None:  # It is the usual answer, and `finditer` takes twice as long to give it.
            return []
        try:
            return list(self.compiled.finditer(text, timeout=SECONDS))
        except (TimeoutError, MemoryError):
            raise self._runaway(line) from None

    def _runaway(self, line: int) -> Unreadable:
        advice = "anchor it, and avoid repeats that can match the same text in many ways, such as (a|aa)+ or .*.*"
        return Unreadable(line, f"the pattern {self.key} timed out (the limit is {SECONDS:g} s); {advice}")


def _copies(pattern: str) -> float:
    """The most copies that any part needs. Repeats within repeats multiply."""
    groups, last = [1.0], 1.0
    for token in _TOKEN.finditer(pattern):
        if token[0] == "(":
            groups.append(1)
        last = last * max(float(token[1]), 1) if token[1] else groups.pop() if token[0] == ")" and groups[1:] else 1
        groups[-1] = max(groups[-1], last)
    return max(groups)
