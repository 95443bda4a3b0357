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
_COPIES = regex.compile(r"(?<!\\)\{([0-9]+)(?:,[0-9]*)?\}")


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
        if any(float(count) > _MOST_COPIES for count in _COPIES.findall(text)):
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
