"""How a fault in a pack or in a file is worded."""

import difflib
from collections.abc import Iterable

from ledger.errors import BadInput

_QUOTED_CHARACTERS = 60
_LISTED_NAMES = 20


class Unreadable(Exception):
    """A fault in a file. The code that finds it knows the line and the field; `in_file` adds the file's name."""

    def __init__(self, line: int, reason: str, field: str | None = None) -> None:
        super().__init__(reason)
        self.line = line
        self.field = field

    def in_file(self, name: str) -> BadInput:
        field = "" if self.field is None else f", field {self.field}"
        return BadInput(f"{name}, line {self.line}{field}: {self}")


def quoted(text: str) -> str:
    """Return `text` as a message can show it: short, and with no control characters."""
    return repr(text if len(text) <= _QUOTED_CHARACTERS else text[:_QUOTED_CHARACTERS] + "...")


def choices(wanted: str, names: Iterable[str]) -> str:
    """Suggest what `wanted` may have been meant to be."""
    known = list(names)
    if close := difflib.get_close_matches(wanted, known, n=1):
        return f"did you mean {quoted(close[0])}?"
    listed = ", ".join(map(quoted, known[:_LISTED_NAMES])) + (", ..." if len(known) > _LISTED_NAMES else "")
    return f"there are: {listed or 'none'}"
