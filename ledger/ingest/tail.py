"""The bytes that are added under one path, whichever file has that path at the time."""

import os
import stat
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from ledger.errors import BadInput

PIECE_BYTES = 256 * 1024
# Some of a service's processes may write to the renamed file after others have begun the new one.
QUIET_LOOKS = 20
_MARK_BYTES = 4096


@dataclass(frozen=True, slots=True)
class Piece:
    """More of one file. `generation` tells the files apart, and `is_last` says that this one is over."""

    generation: int
    data: bytes
    more_waiting: bool = False
    is_last: bool = False


class Tail:
    """Each `look` reads a bounded amount, from the oldest file that has more."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._notices: list[str] = []
        self._obstacle: str | None = None
        self._generations = 1
        try:
            self._files = [_File(_open(path), 1)]
        except OSError as error:
            raise BadInput(f"{path}: {error.strerror}") from None

    def close(self) -> None:
        while self._files:
            os.close(self._files.pop().descriptor)

    def take_notices(self) -> list[str]:
        notices, self._notices = self._notices, []
        return notices

    def look(self) -> Iterator[Piece]:
        self._meet_successor()
        waiting = list(self._files)
        while waiting:
            file = waiting.pop(0)
            data = file.read()
            if data is None:
                if file is self._files[-1]:
                    self._notices.append(f"{self._path} was truncated; following it from its start")
                    waiting.append(self._begin(os.dup(file.descriptor)))
                data = self._resume_in_copy(file)
            if len(data) == PIECE_BYTES:
                yield Piece(file.generation, data, more_waiting=True)
                return
            # Until a later file has been written to, the writer may not have heard of the rotation.
            file.quiet = file.quiet + 1 if not data and any(later.offset for later in waiting) else 0
            is_last = file.is_spent or file.quiet >= QUIET_LOOKS
            if is_last:
                self._files.remove(file)
                os.close(file.descriptor)
            if data or is_last or file.had_more:
                yield Piece(file.generation, data, is_last=is_last)

    def _begin(self, descriptor: int) -> "_File":
        self._generations += 1
        self._files.append(_File(descriptor, self._generations))
        return self._files[-1]

    def _meet_successor(self) -> None:
        try:
            descriptor = _open(self._path)
        except OSError as error:
            if error.strerror != self._obstacle:
                self._notices.append(f"{self._path}: {error.strerror}; waiting for it")
            self._obstacle = error.strerror
            return
        self._obstacle = None
        if any(os.path.sameopenfile(descriptor, file.descriptor) for file in self._files):
            os.close(descriptor)
            return
        self._notices.append(f"{self._path} was replaced; following the new file")
        # Files that were rotated while empty would otherwise pile up for as long as the log is silent.
        for file in self._files[:-1]:
            file.is_spent |= os.fstat(file.descriptor).st_nlink == 0
        self._begin(descriptor)

    def _resume_in_copy(self, file: "_File") -> bytes:
        """Read on in the copy that was made before the truncation: what was written since the last look is there."""
        file.is_spent = True
        for candidate in self._neighbours(file.modified):
            with suppress(OSError):
                descriptor = _open(candidate)
                os.close(file.descriptor)
                file.descriptor = descriptor
                if (data := file.read()) is not None:
                    return data
        self._notices.append(f"no copy of {self._path} is beside it; lines written just before then may be missed")
        return b""

    def _neighbours(self, since: int) -> list[Path]:
        """Files named like this one, newest first. An older one may begin alike, but is from an earlier rotation."""
        found = []
        with suppress(OSError):
            for path in self._path.parent.iterdir():
                if path.name.startswith(self._path.stem) and path.name != self._path.name:
                    with suppress(OSError):
                        found.append((path.stat().st_mtime_ns, path))
        return [path for modified, path in sorted(found, reverse=True) if modified >= since]


class _File:
    """An open file. It remembers the first and last bytes read, since one may be cut and regrown between looks."""

    def __init__(self, descriptor: int, generation: int) -> None:
        self.descriptor = descriptor
        self.generation = generation
        self.offset = self.modified = self.quiet = 0
        self.is_spent = self.had_more = self._was_full = False
        self._first = self._last = b""

    def read(self) -> bytes | None:
        """Return the next bytes, or None if the file no longer holds what was read from it."""
        modified = os.fstat(self.descriptor).st_mtime_ns
        # One read takes the old bytes and the new, so that no truncation comes between them.
        found = os.pread(self.descriptor, len(self._last) + PIECE_BYTES, self.offset - len(self._last))
        if not found.startswith(self._last) or os.pread(self.descriptor, len(self._first), 0) != self._first:
            return None
        data = found[len(self._last) :]
        self.offset += len(data)
        self.modified = modified if data else self.modified
        self.had_more, self._was_full = self._was_full, len(data) == PIECE_BYTES
        self._first += data[: _MARK_BYTES - len(self._first)]
        self._last = found[-_MARK_BYTES:]
        return data


def _open(path: Path) -> int:
    descriptor = os.open(path, os.O_RDONLY | os.O_NONBLOCK)  # Opening a named pipe would otherwise wait for a writer.
    if not stat.S_ISREG(os.fstat(descriptor).st_mode):
        os.close(descriptor)
        raise OSError(0, "only a regular file can be followed")
    return descriptor
