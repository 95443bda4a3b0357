"""The embedded server's files: creating its data directory, and launching PostgreSQL on it."""

import fcntl
import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from ledger.db.embedded import binaries
from ledger.db.embedded.account import Account
from ledger.db.embedded.sockets import PORT, SUPERUSER, ServerSocket
from ledger.errors import Unavailable

# Given on the command line, where no configuration file can override them.
_SETTINGS = (
    "listen_addresses=",
    f"port={PORT}",
    "unix_socket_permissions=0700",
    "fsync=on",
    "timezone=UTC",
    "log_timezone=UTC",
    "jit=off",
    "logging_collector=off",
    "log_checkpoints=off",
    # Failed statements and their rows would put evidence in the log, where erasure cannot reach it.
    "log_min_error_statement=panic",
    "log_error_verbosity=terse",
)
_DRAFT_PREFIX = "pgdata.draft-"
# PostgreSQL cuts paths at 1,024 bytes, its own file names included.
_PATH_BYTES = 900
_QUOTED_LINES = 10


@dataclass(frozen=True, slots=True)
class Cluster:
    home: Path

    @property
    def data(self) -> Path:
        return self.home / "pgdata"

    @property
    def pid_file(self) -> Path:
        return self.data / "postmaster.pid"

    @property
    def log(self) -> Path:
        return self.home / "postgres.log"

    @property
    def name(self) -> str:
        """Shown in the title of each of its processes. It follows the data directory when that is renamed."""
        status = self.data.stat()
        return f"ledger-{status.st_dev:x}-{status.st_ino:x}"

    @property
    def is_in_use(self) -> bool:
        """Whether any process of a launch is alive, even in another container."""
        with opened(self.data) as descriptor:
            return not try_lock(descriptor)

    def create(self) -> None:
        """Run initdb in a draft folder and rename that, so the data directory is whole or absent."""
        account = Account.for_new_cluster()
        programs = binaries.find_server(account)
        for abandoned in self.home.glob(f"{_DRAFT_PREFIX}*"):
            shutil.rmtree(abandoned, ignore_errors=True)
        draft = Path(tempfile.mkdtemp(prefix=_DRAFT_PREFIX, dir=self.home))
        try:
            account.take(draft)
            self._initdb(programs, draft, account)
            draft.rename(self.data)
        finally:
            shutil.rmtree(draft, ignore_errors=True)
        with opened(self.home) as descriptor:
            os.fsync(descriptor)

    def launch(self, account: Account, socket: ServerSocket) -> None:
        """Start the postmaster, and return without waiting for it."""
        programs = binaries.find_and_keep(account, self._major(), self.home)
        account.take(self.data)
        settings = (*_SETTINGS, f"unix_socket_directories={socket.folder}", f"cluster_name={self.name}")
        options = [word for setting in settings for word in ("-c", setting)]
        with opened(self.data) as descriptor, self._new_log() as log:
            # Every process of the server inherits this lock, so it lasts exactly as long as the last of them.
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
            data = self._path_for(account, self.data, descriptor)
            # The shell exits at once, which leaves the server no child of ours to reap or to take down with us.
            detached = ["/bin/sh", "-c", '"$@" &', "sh"]
            account.run([*detached, programs / "postgres", "-D", data, *options], keep=[descriptor], output=log)

    def failure(self, problem: str) -> Unavailable:
        """An error that quotes the end of the server's log."""
        try:
            with self.log.open("rb") as log:
                log.seek(max(0, log.seek(0, os.SEEK_END) - 8192))
                text = log.read().decode(errors="replace")
        except OSError:
            return Unavailable(problem)
        return Unavailable(f"{problem} Its log, {self.log}, ends:\n{_last_lines(text)}")

    def _initdb(self, programs: Path, draft: Path, account: Account) -> None:
        options = [f"--username={SUPERUSER}", "--auth-local=trust", "--auth-host=reject", "--data-checksums"]
        # Byte order never changes with the C library, so no upgrade of the system can corrupt an index.
        options += ["--encoding=UTF8", "--locale=C", "--no-instructions"]
        with opened(draft) as descriptor:
            command = [str(programs / "initdb"), "-D", self._path_for(account, draft, descriptor), *options]
            # Where the system has it, C.UTF-8 lets lower() and ILIKE know letters beyond ASCII.
            result = account.run([*command, "--lc-ctype=C.UTF-8"], keep=[descriptor])
            if result.returncode != 0 and "invalid locale" in result.stdout:
                result = account.run(command, keep=[descriptor])
        if result.returncode != 0:
            raise Unavailable(
                f"Could not create a database in {self.home}. Mend the cause, or set LEDGER_HOME to another folder. "
                f"initdb said:\n{_last_lines(result.stdout)}"
            )

    def _path_for(self, account: Account, folder: Path, descriptor: int) -> str:
        """A path by which the account can use a folder, given that it inherits the folder's descriptor.

        Linux follows /proc/self/fd/N straight to the folder, so its parents stay as private as they are. It also
        ties the server to that folder: PostgreSQL writes pg_control by full path, which would otherwise corrupt
        whatever cluster is put in its place, such as a restored backup.
        """
        for path in (f"/proc/self/fd/{descriptor}", str(folder)):
            # PostgreSQL writes the path on one line of its pid file.
            if len(os.fsencode(path)) > _PATH_BYTES or "\n" in path:
                continue
            if account.run(["/bin/sh", "-c", 'test -w "$1/."', "sh", path], keep=[descriptor]).returncode == 0:
                return path
        raise Unavailable(
            f"The embedded server runs as {account}, who cannot write in {self.home}. Set LEDGER_HOME to a folder "
            "with a short path that this user can reach, such as /var/lib/belief-ledger."
        )

    def _major(self) -> int:
        try:
            return int((self.data / "PG_VERSION").read_bytes())
        except (FileNotFoundError, ValueError):
            raise Unavailable(
                f"{self.data} is not a PostgreSQL data directory: it has no valid PG_VERSION. "
                "Restore it from a backup, or move it away to begin with an empty database."
            ) from None

    @contextmanager
    def _new_log(self) -> Iterator[int]:
        """Begin a log, and keep the one before, which tells how the last server ended."""
        with suppress(FileNotFoundError):
            self.log.replace(self.log.with_suffix(".log.1"))
        descriptor = os.open(self.log, os.O_WRONLY | os.O_APPEND | os.O_CREAT | os.O_EXCL, 0o600)
        try:
            os.fchmod(descriptor, 0o600)
            yield descriptor
        finally:
            os.close(descriptor)


@contextmanager
def opened(folder: Path) -> Iterator[int]:
    """A folder's descriptor. It is never 0, 1 or 2, which a child's standard streams would replace."""
    lowest = os.open(folder, os.O_RDONLY | os.O_DIRECTORY)
    try:
        descriptor = fcntl.fcntl(lowest, fcntl.F_DUPFD_CLOEXEC, 3)
    finally:
        os.close(lowest)
    try:
        yield descriptor
    finally:
        os.close(descriptor)


def try_lock(descriptor: int) -> bool:
    """Lock an open folder until every copy of its descriptor is closed, unless someone else has locked it."""
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True


def recorded_pid(lock_file: Path) -> int | None:
    """The process id in one of PostgreSQL's lock files, which may be absent, half written or out of date."""
    try:
        return abs(int(lock_file.read_bytes().partition(b"\n")[0]))  # Single-user mode writes it negated.
    except (OSError, ValueError):
        return None


def _last_lines(text: str) -> str:
    return "\n".join(f"  {line}" for line in text.strip().splitlines()[-_QUOTED_LINES:])
