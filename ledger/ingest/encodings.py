"""From bytes to text, whatever the compression, the encoding and the line ends."""

import codecs
import gzip
import io
import re
import tomllib
import zlib
from collections.abc import Callable
from typing import Any, BinaryIO

from ledger import limits
from ledger.errors import BadInput
from ledger.ingest.problems import Unreadable, quoted, syntax_hint

BROKEN_STREAM = (OSError, EOFError, zlib.error)
FENCE = re.compile(r"\s*```[\w+-]*\s*")

_GZIP = b"\x1f\x8b"
_OTHER_ARCHIVES = {
    b"PK\x03\x04": "a zip archive or a workbook",
    b"\xd0\xcf\x11\xe0": "a workbook",
    b"\xfd7zXZ\x00": "compressed with xz",
    b"\x28\xb5\x2f\xfd": "compressed with zstd",
    **{b"BZh%d1AY" % level: "compressed with bzip2" for level in range(1, 10)},
}
# A byte-order mark or, for UTF-32, two characters. Its LE mark begins with that of UTF-16, so it comes first.
_BEGINNINGS = {
    "utf-32-le": re.compile(rb"\xff\xfe\0\0|(?:[^\0][\0-\x08]\0\0){2}"),
    "utf-32-be": re.compile(rb"\0\0\xfe\xff|(?:\0\0[\0-\x08][^\0]){2}"),
    "utf-16-le": re.compile(rb"\xff\xfe"),
    "utf-16-be": re.compile(rb"\xfe\xff"),
}
_HEAD_BYTES = 256
# Unpacking is bounded because a small file can hold gigabytes.
_DOCUMENT_CHARACTERS = 16 * limits.RECORD_BYTES

_UNDECODED = re.compile("[\udc80-\udcff]")
_DECODED = re.compile("[^\x00-\x7f\udc80-\udcff]")
# What other code pages look like when read as Windows-1252: runs of accented letters, or a symbol inside a word.
_FOREIGN = re.compile(r"[^\x00-\x7f\xa0«»\u2013-\u2026€°]{3}|[^\W\d][£¥³¹¼¾±¶¿¯¡¦¬ƒ][^\W\d]")
# What damage looks like: bytes that are all but unused, or the first half of a character of UTF-8.
_DAMAGED = re.compile("[\ufffdÿ]|[a-z][ÂÃ]|â€")


def codec(name: str) -> str:
    """Return the codec for an encoding that a user names, or raise ValueError."""
    try:
        b"text".decode(name, "backslashreplace")
    except (LookupError, ValueError):
        raise ValueError(f"{quoted(name)} is not an encoding such as utf-8, windows-1251 or shift_jis") from None
    found = codecs.lookup(name).name
    return {"utf-16": "utf-16-le", "utf-32": "utf-32-le", "utf-8-sig": "utf-8"}.get(found, found)


def text_of(
    stream: BinaryIO, encoding: str | None, errors: str, on_progress: Callable[[int], None] | None = None
) -> io.TextIOWrapper:
    """Return the text of `stream`, its lines ending in LF. What the file itself shows outranks `encoding`.

    If neither names one, it is read as UTF-8, and each line must go through `mended`.
    """
    source = _Source(stream, on_progress)
    if source.head.startswith(_GZIP):
        source = _Source(gzip.GzipFile(fileobj=io.BufferedReader(source)), None)
    for magic, kind in _OTHER_ARCHIVES.items():
        if source.head.startswith(magic):
            raise Unreadable(1, f"the file is {kind}; unpack it, or save it as text")
    if encoding and source.head.startswith(codecs.BOM_UTF8):
        encoding = "utf-8"
    encoding = _wide_encoding(source.head) or encoding
    return io.TextIOWrapper(
        io.BufferedReader(source), encoding or "utf-8", errors if encoding else "surrogateescape", newline=None
    )


def mended(line: str) -> str | None:
    """Return a line that may not have been UTF-8 as it was meant, or None if it is in some unknown encoding.

    Each line is judged alone, so it reads the same in a file that has grown, or that two programs wrote.
    """
    if not _UNDECODED.search(line):
        return line
    data = line.encode(errors="surrogateescape")
    western = data.decode("cp1252", "replace")
    # Characters that did decode are left out: the bytes of one are themselves a run.
    if _FOREIGN.search(_DECODED.sub("", line).encode(errors="surrogateescape").decode("cp1252", "replace")):
        return None
    return data.decode(errors="backslashreplace") if _DECODED.search(line) or _DAMAGED.search(western) else western


def decode_text(data: bytes, name: str) -> str:
    """Return the text of a whole file. Unlike a log, it may hold no damaged byte."""
    try:
        text = text_of(io.BytesIO(data), None, "strict").read(_DOCUMENT_CHARACTERS + 1).removeprefix("\ufeff")
    except Unreadable as problem:
        raise problem.in_file(name) from None
    except UnicodeDecodeError as error:
        raise BadInput(f"{name}: this is not {error.encoding} text ({error.reason}); save it as UTF-8") from None
    except BROKEN_STREAM as error:
        raise BadInput(f"{name}: cannot be read: {error}") from None
    if len(text) > _DOCUMENT_CHARACTERS:
        raise BadInput(f"{name}: the file passes the limit of {_DOCUMENT_CHARACTERS} characters; split it")
    lines = []
    for number, line in enumerate(text.split("\n"), 1):
        # An escaped byte makes the line longer.
        if (meant := mended(line)) is None or len(meant) != len(line):
            raise BadInput(f"{name}, line {number}: this is not UTF-8 or Windows-1252 text; save it as UTF-8")
        lines.append(meant.removeprefix("\ufeff"))
    return "\n".join(lines)


def unfenced(text: str) -> str:
    """Blank the Markdown fence around text that was copied with one. Lines keep their numbers."""
    first, _, rest = text.lstrip().partition("\n")
    body, _, last = rest.rstrip().rpartition("\n")
    if FENCE.fullmatch(first) and last.strip() == "```":
        return "\n" * (1 + text.count("\n", 0, text.index("```"))) + body + "\n"
    return text


def decode_document(data: bytes, name: str) -> str:
    """Return the text of a whole file of TOML or JSON, ready to parse."""
    return unfenced(decode_text(data, name))


def parse_toml(text: str, name: str) -> dict[str, Any]:
    try:
        return tomllib.loads(text)
    except RecursionError:
        raise BadInput(f"{name}: malformed TOML: it is nested too deeply") from None
    except ValueError as error:
        hint = ""
        if place := re.search(r"line (\d+), column (\d+)\)$", str(error)):
            hint = syntax_hint(text.split("\n")[int(place[1]) - 1], int(place[2]) - 1)
        raise BadInput(f"{name}: malformed TOML: {error}{hint}") from None


def _wide_encoding(head: bytes) -> str | None:
    if marked := next((name for name, beginning in _BEGINNINGS.items() if beginning.match(head)), None):
        return marked
    # In UTF-16 the high byte of a digit, a separator or a letter of most alphabets is below 9. Text has no such bytes.
    even, odd = (sum(byte < 9 for byte in head[start::2]) for start in (0, 1))
    if max(even, odd) >= max(2, len(head) // 16, 4 * min(even, odd)):
        return "utf-16-le" if odd > even else "utf-16-be"
    return None


class _Source(io.RawIOBase):
    """A stream whose first bytes can be seen without consuming them, and which reports how far it has been read."""

    def __init__(self, stream: BinaryIO | gzip.GzipFile, on_progress: Callable[[int], None] | None) -> None:
        # On a buffered pipe `read` waits for a full buffer, while `read1` returns what has arrived.
        self._read: Callable[[int], bytes] = getattr(stream, "read1", stream.read)
        self._on_progress = on_progress
        self._consumed = 0
        self.head = b""
        while len(self.head) < _HEAD_BYTES and (chunk := self._take(_HEAD_BYTES - len(self.head))):
            self.head += chunk

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        chunk = self.head[: len(buffer)] or self._take(len(buffer))
        self.head = self.head[len(buffer) :]
        buffer[: len(chunk)] = chunk
        return len(chunk)

    def _take(self, size: int) -> bytes:
        chunk = self._read(size)
        self._consumed += len(chunk)
        if self._on_progress is not None:
            self._on_progress(self._consumed)
        return chunk
