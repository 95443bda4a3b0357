"""Writes a file that appears whole or not at all, and that only its owner can read."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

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
