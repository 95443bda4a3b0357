"""Opens a file to read. Writes one that appears whole or not at all, and that only its owner can read."""

import os
import stat
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, BinaryIO

from ledger.errors import BadInput


@contextmanager
def new_file(file: Path, overwrite: bool) -> Iterator[IO[bytes]]:
    def require_room() -> None:
        if os.path.lexists(file) and not file.is_file():
            raise BadInput(f"{file} is not a regular file")
        if file.exists() and not overwrite:
            raise BadInput(f"{file} exists. Choose another name, or replace it with --force.")

    try:
        require_room()
        descriptor, draft = tempfile.mkstemp(dir=file.parent, prefix=".ledger-backup-")  # Its mode is 0600.
    except OSError as error:
        raise BadInput(f"{file}: {error.strerror}") from None
    try:
        with os.fdopen(descriptor, "wb") as target:
            yield target
            target.flush()
            os.fsync(descriptor)
        try:
            os.link(draft, file)  # Unlike a rename, it fails if the name was taken meanwhile.
        except OSError:  # That, or a file system without links.
            require_room()
            Path(draft).replace(file)
    finally:
        Path(draft).unlink(missing_ok=True)
    folder = os.open(file.parent, os.O_RDONLY)
    try:
        os.fsync(folder)
    finally:
        os.close(folder)


@contextmanager
def opened(file: str) -> Iterator[tuple[BinaryIO, str]]:
    """A file to read, and its name in messages. `-` is standard input."""
    if file == "-":
        yield sys.stdin.buffer, "standard input"
        return
    try:
        stream = Path(file).open("rb")  # noqa: SIM115 - Only a failure to open it is the user's.
    except OSError as error:
        raise BadInput(f"{file}: {error.strerror}") from None
    with stream:
        if stat.S_ISCHR(os.fstat(stream.fileno()).st_mode) and not stream.isatty() and file != os.devnull:
            raise BadInput(f"{file} is a device, which has no end")
        yield stream, file
