"""The embedded server's Unix socket. The server trusts whoever reaches it, so its folder is the only guard."""

from __future__ import annotations

import hashlib
import os
import socket
import stat
import struct
from contextlib import suppress
from dataclasses import dataclass
from enum import Enum, auto
from pathlib import Path

from ledger.db.embedded.account import Account
from ledger.errors import Unavailable

SUPERUSER = "ledger"
DATABASE = "ledger"
PORT = 5432

_PROTOCOL_3 = 3 << 16
_LOGIN = f"user\0{SUPERUSER}\0database\0{DATABASE}\0\0".encode()
_STARTUP = struct.pack("!ii", 8 + len(_LOGIN), _PROTOCOL_3) + _LOGIN
_TERMINATE = b"X" + struct.pack("!i", 4)
# The SQLSTATE fields of an ErrorResponse.
_CANNOT_CONNECT_NOW = b"\0C57P03\0"
_UNKNOWN_DATABASE = b"\0C3D000\0"
_REPLY_SECONDS = 5


class Answer(Enum):
    NONE = auto()
    NOT_YET = auto()
    NO_DATABASE = auto()
    READY = auto()


@dataclass(frozen=True, slots=True)
class ServerSocket:
    folder: Path

    @classmethod
    def of(cls, home: Path) -> ServerSocket:
        # Not in the home, because a socket's path holds about 100 bytes. Not in TMPDIR, which varies between shells.
        digest = hashlib.sha256(os.fsencode(home)).hexdigest()[:16]
        return cls(Path("/tmp", f"belief-ledger-{digest}"))

    @property
    def path(self) -> Path:
        return self.folder / f".s.PGSQL.{PORT}"

    @property
    def lock_file(self) -> Path:
        return self.folder / f".s.PGSQL.{PORT}.lock"

    def url(self, database: str) -> str:
        # The port is part of the socket's name: left out, PGPORT would change it.
        return f"postgresql://{SUPERUSER}@/{database}?host={self.folder}&port={PORT}"

    def is_private_to(self, uid: int) -> bool:
        status = self.folder.lstat()
        return stat.S_ISDIR(status.st_mode) and status.st_uid == uid and status.st_mode & 0o777 == 0o700

    def prepare(self, account: Account) -> None:
        """Create the folder, or check that the one in its place is ours. Anyone can take a name in /tmp."""
        with suppress(FileExistsError):
            self.folder.mkdir(mode=0o700)
        status = self.folder.lstat()
        if not stat.S_ISDIR(status.st_mode) or status.st_uid not in (account.uid, os.geteuid()):
            raise Unavailable(
                f"The embedded server keeps its socket in {self.folder}, but that is not a folder of {account}. "
                "Remove it, or move LEDGER_HOME, which gives the socket another name."
            )
        account.take(self.folder)

    def clear(self) -> None:
        """Remove what a killed server left."""
        self.path.unlink(missing_ok=True)
        self.lock_file.unlink(missing_ok=True)

    def ask(self) -> Answer:
        """Log in and out. This is two messages, where importing a driver takes a tenth of a second."""
        try:
            with socket.socket(socket.AF_UNIX) as connection:
                connection.settimeout(_REPLY_SECONDS)
                connection.connect(str(self.path))
                connection.sendall(_STARTUP + _TERMINATE)
                reply = _read_to_end(connection)
        except (FileNotFoundError, ConnectionRefusedError):
            return Answer.NONE
        except (TimeoutError, BlockingIOError, ConnectionError):
            return Answer.NOT_YET
        if not reply or _CANNOT_CONNECT_NOW in reply:
            return Answer.NOT_YET
        # Any other refusal, such as too many clients, comes from a running server and is the driver's to report.
        return Answer.NO_DATABASE if _UNKNOWN_DATABASE in reply else Answer.READY


def _read_to_end(connection: socket.socket) -> bytes:
    reply = b""
    # A server that refuses the login hangs up with our second message unread, which resets the connection.
    with suppress(ConnectionResetError):
        while chunk := connection.recv(4096):
            reply += chunk
    return reply
