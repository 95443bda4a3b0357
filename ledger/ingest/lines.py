"""From text to numbered lines, through the damage that logs suffer."""

import io
import re
from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

from ledger import limits
from ledger.ingest.encodings import BROKEN_STREAM, UNDECODED, not_unicode
from ledger.ingest.problems import Report, Unreadable, stop
from ledger.text import storable

# Room for the longest line allowed, a byte-order mark and a line end. A line cut short is too long.
LONGEST = limits.EXCERPT_BYTES + 2

_HOLE = re.compile('\0{2,}+(?![,;\t"| \n])')  # Before a separator, NULs only pad a value.
_WIDE_ASCII = re.compile("(?:\udcff\udcfe)?\0?(?:[\t -~]\0){2,}[\t -~]?\n?")
_WIDE = re.compile("(?:[^\0]\0){4}")
_NARROW = re.compile(rb"[ -~]{24}\r?\n")
# A byte that no code page has much use for, and characters of UTF-8 that were cut short.
_DAMAGE = re.compile(
    "(?<![\udc80-\udcff])(?:\udcff+\udcfe?|(?<![A-Z])[\udcc2\udcc3](?![A-Z])|[\udce2-\udce9\udcf0][\udc80-\udc9f][\udc80-\udcbf]?)"
)
_DECODED = re.compile("[^\x00-\x7f\udc80-\udcff]")


class Line(NamedTuple):
    """One line without its line end, safe to store. `size` counts its bytes in UTF-8.

    `lost_quotes` counts the double quotes in a text that was lost.
    """

    number: int
    text: str
    size: int
    lost_quotes: int = 0
    has_end: bool = True

    @property
    def is_lost(self) -> bool:
        """It was too long, and has been reported. It has no text, but what lies on each side must not be joined."""
        return self.size > limits.EXCERPT_BYTES


def read_lines(decoded: io.TextIOWrapper, report: Report = stop, head: str = "") -> Iterator[Line]:
    """`head` has already been read from it."""
    number, begun, surplus = 1, io.StringIO(head), 0
    is_utf8 = cache(lambda: _surplus(head) >= 0)

    def readline() -> str:
        text = begun.readline(LONGEST)
        return text if text.endswith("\n") or len(text) == LONGEST else text + decoded.readline(LONGEST - len(text))

    try:
        while text := readline():
            while len(text) == LONGEST and text[-1] != "\n" and _HOLE.search(text):
                text = _HOLE.sub("\0" * 8, text) + readline()
            has_end = text.endswith("\n")
            if text.isascii() and "\0" not in text:
                line = Line(number, text := text.removesuffix("\n"), len(text))
            else:
                surplus += _surplus(text) if UNDECODED.search(text) else not text.isascii()
                is_damaged = surplus >= 0 or (begun.tell() < len(head) and is_utf8())
                text = storable(_mended(number, text, decoded.encoding, is_damaged, report))
                line = Line(number, text, len(text.encode()))
            if line.is_lost:
                report(too_long(number))
                quotes = text.count('"')
                while not has_end and (text := readline()):
                    quotes, has_end = quotes + text.count('"'), text.endswith("\n")
                line = line._replace(text="", lost_quotes=quotes)
            yield line if has_end else line._replace(has_end=False)
            number += 1
    except (*BROKEN_STREAM, UnicodeError) as error:
        raise Unreadable(number, f"cannot be read: {error}") from None


def _surplus(text: str) -> int:
    """How many more characters beyond ASCII are valid UTF-8 than bytes are not."""
    return len(_DECODED.findall(text)) - len(UNDECODED.findall(_DAMAGE.sub("", text)))


def _mended(number: int, text: str, encoding: str, is_utf8: bool, report: Report) -> str:
    """If the file `is_utf8` in the main, any other byte is damage."""
    # Files that were concatenated carry their marks into the middle of the stream.
    text = text.removeprefix("\ufeff")
    if _WIDE_ASCII.fullmatch(text):  # Windows PowerShell appends UTF-16 to any file.
        return re.sub("[\0\n\udcff\udcfe]", "", text)
    *cut, text = _HOLE.split(text.lstrip("\0"))
    text = text.removesuffix("\n")
    if cut:
        report(Unreadable(number, "NULs cut this line short, so its start is left out", is_minor=True))
    if _WIDE.search(text) or (encoding.startswith("utf-16") and _NARROW.search(text.encode(encoding, "ignore"))):
        report(Unreadable(number, "the file changes between UTF-8 and UTF-16 here; split it at this line"))
    if not UNDECODED.search(text):
        return text
    if UNDECODED.search(_DAMAGE.sub("", text)) and not is_utf8:
        report(not_unicode(number, text))
    else:
        report(Unreadable(number, "a byte is not UTF-8, and is kept as an escape such as \\xff", is_minor=True))
    return text.encode(errors="surrogateescape").decode(errors="backslashreplace")


def too_long(line: int, hint: str = "") -> Unreadable:
    return Unreadable(line, f"the entry passes the limit of {limits.EXCERPT_BYTES} bytes for an excerpt{hint}")
