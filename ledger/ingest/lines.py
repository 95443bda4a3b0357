"""From bytes to numbered lines."""

from collections.abc import Callable, Iterator
from typing import BinaryIO, NamedTuple

from ledger import limits
from ledger.ingest.encodings import BROKEN_STREAM, mended, text_of
from ledger.ingest.problems import Report, Unreadable, stop
from ledger.text import storable

_UNKNOWN_ENCODING = (
    "this is not UTF-8, and does not look like Windows-1252; set input.encoding, such as 'windows-1251' or"
    " 'shift_jis', or 'utf-8' to keep the invalid bytes as escapes"
)


class Line(NamedTuple):
    """One line without its line end, safe to store. `size` counts its bytes in UTF-8.

    `lost_quotes` counts the double quotes in a text that was lost.
    """

    number: int
    text: str
    size: int
    lost_quotes: int = 0

    @property
    def is_lost(self) -> bool:
        """It was too long, and has been reported. It has no text, but what lies on each side must not be joined."""
        return self.size > limits.EXCERPT_BYTES


def read_lines(
    stream: BinaryIO, on_progress: Callable[[int], None] | None, encoding: str | None = None, report: Report = stop
) -> Iterator[Line]:
    """Yield the lines of `stream`, which need not be seekable and is left open."""
    number = 1
    try:
        with text_of(stream, encoding, "backslashreplace", on_progress) as decoded:
            # Room for the longest line allowed, a byte-order mark and a line end. A line cut short is too long.
            while text := decoded.readline(limits.EXCERPT_BYTES + 2):
                line = _line(number, text, report)
                if line.is_lost:
                    is_array = line.text.startswith("[{")
                    report(too_long(number, "; put each object on a line, as jq -c '.[]' does" if is_array else ""))
                    quotes = text.count('"')
                    while not text.endswith("\n") and (text := decoded.readline(limits.EXCERPT_BYTES)):
                        quotes += text.count('"')
                    line = line._replace(text="", lost_quotes=quotes)
                yield line
                number += 1
    except (*BROKEN_STREAM, UnicodeError) as error:
        raise Unreadable(number, f"cannot be read: {error}") from None


def _line(number: int, text: str, report: Report) -> Line:
    # Files that were concatenated carry their marks into the middle of the stream.
    text = text.removeprefix("\ufeff").removesuffix("\n")
    if text.isascii() and "\x00" not in text:
        return Line(number, text, len(text))
    if (meant := mended(text)) is None:
        report(Unreadable(number, _UNKNOWN_ENCODING))
        meant = text.encode(errors="surrogateescape").decode(errors="backslashreplace")
    text = storable(meant)
    return Line(number, text, len(text.encode()))


def too_long(line: int, hint: str = "") -> Unreadable:
    return Unreadable(line, f"the entry passes the limit of {limits.EXCERPT_BYTES} bytes for an excerpt{hint}")
