"""An entry of a file and its fields, alike for every format."""

import re
import unicodedata
from collections.abc import Collection
from functools import lru_cache

from ledger.ingest.problems import Unreadable

MESSAGE = "message"
TIMESTAMP = "timestamp"

_PUNCTUATION = re.compile(r"\W+")
_COLOUR = re.compile(r"\x1b\[[0-9;]*m")
_NO_BREAK_SPACE = re.compile("[\u00a0\u2007\u2009\u202f]")


def nfc(text: str) -> str:
    """Return `text` as it is compared: in NFC, with plain spaces for no-break ones, and no colour codes."""
    if "\x1b" in text:
        text = _COLOUR.sub("", text)
    return text if text.isascii() else unicodedata.normalize("NFC", _NO_BREAK_SPACE.sub(" ", text))


def fold(name: str) -> str:
    """Return a field's name as it is compared: whatever its case or outer spaces."""
    return nfc(name.strip().casefold())


def answers_to(name: str, wanted: str) -> bool:
    """Whether `wanted` names the field `name`. A variable holds no punctuation, so `job_id` also names `job id`."""
    return name == wanted or _as_variable(name) == wanted


def _as_variable(name: str) -> str:
    # Short names recur on every row. Long ones would let a file decide how much the cache holds.
    return _cached_underscored(name) if len(name) < 100 else _underscored(name)


def _underscored(name: str) -> str:
    return "_".join(filter(None, _PUNCTUATION.split(name)))


_cached_underscored = lru_cache(maxsize=4096)(_underscored)


class Entry:
    """`line` is the number of its first line. `fields` pairs folded names with values in NFC; a name may recur.

    A preamble is the lines of a log before its first entry. No extract takes it.
    """

    __slots__ = ("_values", "excerpt", "fields", "is_preamble", "line")

    def __init__(
        self, line: int, excerpt: str, fields: Collection[tuple[str, str]], *, is_preamble: bool = False
    ) -> None:
        self.line = line
        self.excerpt = excerpt
        self.fields = fields
        self.is_preamble = is_preamble
        self._values = dict(fields)

    def value(self, wanted: str) -> str | None:
        """Return the value of the field that `wanted` names, or None. To choose among several would be a guess."""
        if wanted in self._values:
            if len(self._values) == len(self.fields):
                return self._values[wanted]
            found = {value for name, value in self.fields if name == wanted}
        else:
            found = {value for name, value in self.fields if _as_variable(name) == wanted}
        if len(found) > 1:
            raise Unreadable(self.line, "several fields have this name, and their values differ", wanted)
        return found.pop() if found else None

    def within(self, wanted: str) -> list[str]:
        """Return the values inside the JSON object or array that `wanted` names."""
        prefix = wanted + "."
        return [value for name, value in self.fields if name.startswith(prefix)]
