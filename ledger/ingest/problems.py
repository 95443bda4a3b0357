"""How a fault in a pack or in a file is worded."""

import difflib
from collections.abc import Callable, Iterable

from ledger.errors import BadInput

_QUOTED_CHARACTERS = 60
_LISTED_NAMES = 20


class Unreadable(Exception):
    """A fault in a file. The code that finds it knows the line and the field; `in_file` adds the file's name.

    It is `unfinished` if the file ends inside the entry, so that more of the file may cure it. One that
    `is_minor` is only a warning: it is about text that is no entry.
    """

    def __init__(
        self, line: int, reason: str, field: str | None = None, *, unfinished: bool = False, is_minor: bool = False
    ) -> None:
        super().__init__(reason)
        self.line = line
        self.field = field
        self.unfinished = unfinished
        self.is_minor = is_minor

    def in_file(self, name: str) -> BadInput:
        field = "" if self.field is None else f", field {self.field}"
        return BadInput(f"{name}, line {self.line}{field}: {self}")


# Told of a fault in one entry. If it returns, reading goes on with the next.
Report = Callable[[Unreadable], None]


def stop(problem: Unreadable) -> None:
    if not problem.is_minor:
        raise problem from None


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


def syntax_hint(text: str, offset: int) -> str:
    """Name what a person cannot see, or would not suspect, at the place where a parser of JSON or TOML stopped."""
    found = text[offset : offset + 1]
    if found.isspace() and not found.isascii():
        return "; there is a no-break space here, so retype it as a plain one"
    if found and found in "\u2018\u2019\u201c\u201d":
        return "; there is a curly quote here, so retype it as a straight one"
    if text.startswith(("//", "/*"), offset):
        return "; remove the comment"
    if found in ("]", "}") and text[:offset].rstrip().endswith(","):
        return "; remove the comma after the last item"
    return ""
