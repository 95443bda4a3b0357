"""From bytes to text. Unicode is read as it is, and a legacy code page only once it is named."""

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
UNDECODED = re.compile("[\udc80-\udcff]")
ZIP = b"PK\x03\x04"

_OTHER_ARCHIVES = {
    ZIP: "a zip archive or a workbook",
    b"\xd0\xcf\x11\xe0": "an old or encrypted workbook",
    b"\xfd7zXZ\x00": "compressed with xz",
    b"\x28\xb5\x2f\xfd": "compressed with zstd",
    **{b"BZh%d1AY" % level: "compressed with bzip2" for level in range(1, 10)},
}
_HEAD_BYTES = 256
_HOLE = bytes(16)
_DOCUMENT_CHARACTERS = 4 * limits.RECORD_BYTES


def codec(name: str) -> str:
    """Return the codec for an encoding that a user names, or raise ValueError."""
    try:
        b"text".decode(name, "backslashreplace")
    except (LookupError, ValueError):
        raise ValueError(f"{quoted(name)} is not an encoding such as utf-8, windows-1251 or shift_jis") from None
    found = codecs.lookup(name).name
    return {"utf-16": "utf-16-le", "utf-32": "utf-32-le", "utf-8-sig": "utf-8"}.get(found, found)


def text_of(source: "Source", encoding: str | None, errors: str) -> io.TextIOWrapper:
    """What the file shows outranks `encoding`. With neither, bytes that are not UTF-8 are left `UNDECODED`."""
    if source.head.startswith(b"\x1f\x8b"):
        source = Source(gzip.GzipFile(fileobj=io.BufferedReader(source)))
    for magic, kind in _OTHER_ARCHIVES.items():
        if source.head.startswith(magic):
            raise Unreadable(1, f"the file is {kind}; unpack it, or save it as text")
    head = source.head.partition(_HOLE)[0]
    head = b"" if re.match(rb"\0*[ -~]{8}", head) else head  # Only what comes after is in doubt.
    if (
        (b"\0" in head or not head.isascii())
        and (shown := guess(head))
        and shown.startswith(("utf-16", "utf-32", "utf-8-"))
    ):
        encoding = shown[:6] + "-be" if head.startswith((codecs.BOM_UTF16_BE, codecs.BOM_UTF32_BE)) else codec(shown)
    errors = errors if encoding else "surrogateescape"
    return io.TextIOWrapper(io.BufferedReader(source), encoding or "utf-8", errors, newline=None)


def guess(data: bytes) -> str | None:
    import chardet

    return (chardet.detect(data)["encoding"] or "").lower() or None


def not_unicode(number: int, text: str) -> Unreadable:
    likely = guess(text.encode(errors="surrogateescape"))
    advice = "name its encoding with --encoding or a pack's input.encoding, or save it as UTF-8"
    return Unreadable(number, f"this is not UTF-8{f', and may be {likely}' if likely else ''}; {advice}")


def decode_text(stream: BinaryIO, name: str, encoding: str | None = None) -> str:
    """Return the text of a whole file. Unlike a log, it may hold no damaged byte."""
    lines: list[str] = []
    room = _DOCUMENT_CHARACTERS
    try:
        decoded = text_of(Source(stream), encoding, "strict")
        while line := decoded.readline(limits.RECORD_BYTES + 1):
            if len(line) > limits.RECORD_BYTES:
                raise Unreadable(len(lines) + 1, f"the line passes the limit of {limits.RECORD_BYTES} characters")
            if (room := room - len(line) - 64) < 0:  # A short line costs more than its characters.
                raise BadInput(f"{name}: the file passes the limit of {_DOCUMENT_CHARACTERS} characters; split it")
            if UNDECODED.search(line):
                raise not_unicode(len(lines) + 1, line + decoded.read(4096))
            lines.append(line.removeprefix("\ufeff"))
    except Unreadable as problem:
        raise problem.in_file(name) from None
    except UnicodeDecodeError as error:
        raise BadInput(f"{name}: this is not {error.encoding} text ({error.reason}); save it as UTF-8") from None
    except BROKEN_STREAM as error:
        raise BadInput(f"{name}: cannot be read: {error}") from None
    return "".join(lines)


def unfenced(text: str) -> str:
    """Blank the Markdown fence around text that was copied with one. Lines keep their numbers."""
    found = re.fullmatch(r"(\s*+)```[\w+-]*[^\S\n]*(\n.*\n)[^\S\n]*```\s*", text, re.DOTALL)
    return "\n" * found[1].count("\n") + found[2] if found else text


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


class Source(io.RawIOBase):
    """A stream whose first bytes can be seen without consuming them, and which reports how far it has been read.

    A file that is truncated under its writer begins with a hole of NULs, which may be gigabytes. That is passed over.
    """

    def __init__(self, stream: BinaryIO | gzip.GzipFile, on_progress: Callable[[int], None] | None = None) -> None:
        # On a buffered pipe `read` waits for a full buffer, while `read1` returns what has arrived.
        self._read: Callable[[int], bytes] = getattr(stream, "read1", stream.read)
        self._on_progress = on_progress
        self._consumed = self._hole = 0
        self._has_an_end = not isinstance(stream, gzip.GzipFile) and stream.seekable()
        self._rest = b""
        while len(self._rest) < _HEAD_BYTES and (chunk := self._take(1 << 16)):
            self._rest = re.sub(rb"\A(?:\0{4})+", b"", self._rest + chunk)
        self.head = self._rest[:_HEAD_BYTES]

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        chunk = self._rest[: len(buffer)] or self._take(len(buffer))
        self._rest = self._rest[len(buffer) :]
        buffer[: len(chunk)] = chunk
        return len(chunk)

    def _take(self, size: int) -> bytes:
        chunk = self._read(size)
        self._consumed += len(chunk)
        self._hole = 0 if self._has_an_end or chunk != bytes(len(chunk)) else self._hole + len(chunk)
        if self._hole > _DOCUMENT_CHARACTERS:
            raise OSError(f"it has over {_DOCUMENT_CHARACTERS} NULs in a row")
        if self._on_progress is not None:
            self._on_progress(self._consumed)
        return chunk
