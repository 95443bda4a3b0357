"""The operating-system account that the embedded server runs as. PostgreSQL refuses to run as root."""

from __future__ import annotations

import os
import pwd
import subprocess
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from ledger.errors import Unavailable

# Nothing else is inherited: PG* and locale settings would change the server, and the rest may hold secrets.
_INHERITED = ("PATH", "LD_LIBRARY_PATH", "DYLD_LIBRARY_PATH")


@dataclass(frozen=True, slots=True)
class Account:
    uid: int
    gid: int

    @classmethod
    def current(cls) -> Account:
        return cls(os.geteuid(), os.getegid())

    @classmethod
    def for_new_cluster(cls) -> Account:
        if os.geteuid() != 0:
            return cls.current()
        for name in ("postgres", "nobody"):
            with suppress(KeyError):
                entry = pwd.getpwnam(name)
                return cls(entry.pw_uid, entry.pw_gid)
        raise Unavailable(
            "PostgreSQL does not run as root, and there is no user postgres or nobody. "
            "Add one (useradd --system postgres), or run as an ordinary user."
        )

    @classmethod
    def owning(cls, data: Path) -> Account:
        """The account of an existing cluster, which only its owner and root may use."""
        status = data.stat()
        if os.geteuid() not in (0, status.st_uid):
            raise Unavailable(
                f"{data} belongs to {cls(status.st_uid, status.st_gid)}. "
                "Run as that user or as root, or set LEDGER_HOME to a folder of your own."
            )
        if status.st_uid == 0:
            raise Unavailable(
                f"{data} belongs to root, and PostgreSQL does not run as root. "
                f"Give the folder and all in it to {cls.for_new_cluster()} with chown -R."
            )
        return cls(status.st_uid, status.st_gid)

    def __str__(self) -> str:
        try:
            return f"user {pwd.getpwuid(self.uid).pw_name}"
        except KeyError:
            return f"user {self.uid}"

    def take(self, folder: Path) -> None:
        """Make a folder this account's alone, whatever the umask was."""
        folder.chmod(0o700)
        if self._is_another:
            os.chown(folder, self.uid, self.gid, follow_symlinks=False)

    def run(
        self, command: Sequence[str | Path], *, keep: Sequence[int] = (), output: int = subprocess.PIPE
    ) -> subprocess.CompletedProcess[str]:
        """Run a command away from the caller's terminal, holding none of its descriptors but those in `keep`."""
        inherited = {name: os.environ[name] for name in _INHERITED if name in os.environ}
        return subprocess.run(
            command,
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=subprocess.STDOUT,
            pass_fds=keep,
            cwd="/",
            env={**inherited, "LC_ALL": "C", "TZ": "UTC"},
            umask=0o077,
            start_new_session=True,
            user=self.uid if self._is_another else None,
            group=self.gid if self._is_another else None,
            extra_groups=[] if self._is_another else None,
            encoding="utf-8",
            errors="replace",
        )

    @property
    def _is_another(self) -> bool:
        return self.uid != os.geteuid()
