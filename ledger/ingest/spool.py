"""Batches that wait on disk, between being read and being stored."""

import os
import pickle
import tempfile
from collections.abc import Iterator
from contextlib import closing, contextmanager
from typing import Generic, TypeVar

from ledger.errors import Unavailable
from ledger.ingest.batches import Batch

_T = TypeVar("_T")


class Spool(Generic[_T]):
    """A queue in a temporary file."""

    def __init__(self) -> None:
        self._file = tempfile.TemporaryFile()  # noqa: SIM115 - It lives as long as this object.
        self._start = self._next = self._length = 0

    def __len__(self) -> int:
        return self._length

    def close(self) -> None:
        self._file.close()

    def add(self, item: _T) -> None:
        self._file.seek(0, os.SEEK_END)
        pickle.dump(item, self._file)
        self._file.flush()  # A full disk must show now, before anything is stored.
        self._length += 1

    def first(self) -> _T:
        self._file.seek(self._start)
        item: _T = pickle.load(self._file)
        self._next = self._file.tell()
        return item

    def drop(self) -> None:
        """Remove what `first` has just returned."""
        self._length -= 1
        self._start = self._next if self._length else self._file.truncate(0)

    def take(self, count: int) -> Iterator[_T]:
        for _ in range(count):
            yield self.first()
            self.drop()


@contextmanager
def spooling() -> Iterator[Spool[Batch]]:
    try:
        with closing(Spool[Batch]()) as spool:
            yield spool
    except OSError as error:
        raise Unavailable(f"cannot keep a temporary file: {error.strerror}. Free some space, or set TMPDIR.") from error
