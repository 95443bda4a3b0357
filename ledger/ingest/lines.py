"""From bytes to numbered lines, whatever the compression, the encoding and the line ends."""

import gzip
import io
import zlib
from collections.abc import Callable, Iterator
from typing import Any, BinaryIO, NamedTuple

from ledger import limits
from ledger.formula.text import storable
from ledger.ingest.problems import Unreadable

_GZIP = b"\x1f\x8b"
_OTHER_ARCHIVES = {
    b"PK\x03\x04": "a zip archive or a workbook",
    b"\xd0\xcf\x11\xe0": "a workbook",
    b"\xfd7zXZ\x00": "compressed with xz",
    b"\x28\xb5\x2f\xfd": "compressed with zstd",
    **{b"BZh%d1AY" % level: "compressed with bzip2" for level in range(1, 10)},
}
# The mark of UTF-32 LE begins with that of UTF-16 LE, so it comes first.
_ENCODINGS = {
    b"\xff\xfe\x00\x00": "utf-32-le",
    b"\x00\x00\xfe\xff": "utf-32-be",
    b"\xff\xfe": "utf-16-le",
    b"\xfe\xff": "utf-16-be",
}
_HEAD_BYTES = 8


class Line(NamedTuple):
    """One line without its line end, safe to store. `size` counts its bytes in UTF-8."""

    number: int
    text: str
    size: int


def read_lines(stream: BinaryIO, on_progress: Callable[[int], None] | None) -> Iterator[Line]:
    """Yield the lines of `stream`, which need not be seekable and is left open."""
    number = 1
    try:
        with _decoded(stream, on_progress) as decoded:
            # Room for the longest line allowed, a byte-order mark and a line end. A line cut short is too long.
            while text := decoded.readline(limits.EXCERPT_BYTES + 2):
                # Files that were concatenated carry their marks into the middle of the stream.
                text = text.removeprefix("\ufeff").removesuffix("\n")
                if "\x00" in text:
                    text = storable(text)
                size = len(text.encode())
                if size > limits.EXCERPT_BYTES:
                    raise too_long(number)
                yield Line(number, text, size)
                number += 1
    except (OSError, EOFError, zlib.error) as error:
        raise Unreadable(number, f"cannot be read: {error}") from None


def too_long(line: int, hint: str = "") -> Unreadable:
    return Unreadable(line, f"the entry passes the limit of {limits.EXCERPT_BYTES} bytes for an excerpt{hint}")


def _decoded(stream: BinaryIO, on_progress: Callable[[int], None] | None) -> io.TextIOWrapper:
    source = _Source(stream, on_progress)
    if source.head.startswith(_GZIP):
        source = _Source(gzip.GzipFile(fileobj=io.BufferedReader(source)), None)
    for magic, kind in _OTHER_ARCHIVES.items():
        if source.head.startswith(magic):
            raise Unreadable(1, f"the file is {kind}; unpack it, or save it as text")
    encoding = next((name for mark, name in _ENCODINGS.items() if source.head.startswith(mark)), "utf-8")
    return io.TextIOWrapper(io.BufferedReader(source), encoding, errors="backslashreplace", newline=None)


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
