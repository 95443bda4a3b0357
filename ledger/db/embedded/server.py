"""A private PostgreSQL server that comes into being on first use and outlives the command that started it.

Every command calls `start`, so what only a stopped server needs (psutil, psycopg) is imported where it is used.
"""

import fcntl
import os
import signal
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path

from ledger.db.embedded.account import Account
from ledger.db.embedded.cluster import Cluster, opened, recorded_pid, try_lock
from ledger.db.embedded.sockets import DATABASE, Answer, ServerSocket
from ledger.errors import Unavailable

_ROOT_HOME = Path("/var/lib/belief-ledger")
# Long enough for crash recovery, or a last checkpoint, on a slow disk.
_PATIENCE_SECONDS = 120.0
_KILL_SECONDS = 5.0
_POLL_SECONDS = 0.02


class EmbeddedServer:
    """The server whose data is in `home`: by default LEDGER_HOME, else the user's data folder."""

    def __init__(self, home: Path | None = None) -> None:
        chosen = home or _default_home()
        try:
            self._home = chosen.expanduser().resolve()
        except (OSError, RuntimeError, ValueError) as error:
            raise _unusable(chosen, error) from error
        self._cluster = Cluster(self._home)
        self._socket = ServerSocket.of(self._home)

    @property
    def url(self) -> str:
        """The database `ledger`, as its superuser. It depends on the home alone."""
        return self._socket.url(DATABASE)

    @property
    def exists(self) -> bool:
        return self._cluster.data.exists()

    @property
    def is_running(self) -> bool:
        from ledger.db.embedded import processes

        with self._explaining_errors():
            return processes.postmaster(self._cluster) is not None

    def start(self) -> str:
        """Create and start whatever is missing, and return the URL once it accepts connections."""
        if self._ask() is Answer.READY:
            return self.url
        with self._explaining_errors():
            _make_private_folder(self._home)
            with self._turn():
                self._bring_up()
        return self.url

    def stop(self) -> bool:
        """Shut the server down, ending its sessions, and wait for that. Returns whether it was running."""
        with self._explaining_errors():
            if not self._home.exists():
                return self._shut_down()
            with self._turn():
                return self._shut_down()

    def _ask(self) -> Answer:
        """What the socket says, provided that it is private and that the server behind it is this home's."""
        with suppress(OSError):
            if self._socket.is_private_to(self._cluster.data.stat().st_uid):
                pid = recorded_pid(self._cluster.pid_file)
                if pid is not None and pid == recorded_pid(self._socket.lock_file):
                    return self._socket.ask()
        return Answer.NONE

    def _bring_up(self) -> None:
        if not self._cluster.data.exists():
            self._shut_down()  # A server may have outlived its data.
            self._cluster.create()
        account = Account.owning(self._cluster.data)
        self._socket.prepare(account)
        # A server that is recovering, or on its way down, is left to finish. One that lost its socket is replaced.
        answer = self._await_answer(lambda: self.is_running and self._socket.path.exists())
        if answer is Answer.NONE:
            self._shut_down()
            self._launch(account)
            answer = self._await_answer(lambda: self._cluster.is_in_use)
        if answer is Answer.NONE:
            raise self._cluster.failure("The embedded server did not start. Mend the cause and try again.")
        if answer is Answer.NO_DATABASE:
            self._create_database()

    def _await_answer(self, is_alive: Callable[[], bool]) -> Answer:
        """Wait until the server accepts connections. The answer is NONE if it stops being alive first."""
        for _ in _polls(_PATIENCE_SECONDS):
            answer = self._ask()
            if answer in (Answer.READY, Answer.NO_DATABASE):
                return answer
            if not is_alive():
                return Answer.NONE
        raise self._cluster.failure("The embedded server is running but accepts no connections yet. Try again later.")

    def _launch(self, account: Account) -> None:
        from ledger.db.embedded import processes

        if self._cluster.is_in_use:
            raise Unavailable(
                f"{self._cluster.data} is in use by a server that cannot be reached from here, perhaps in another "
                "container. Stop it there, or share one PostgreSQL server through LEDGER_URL."
            )
        # PostgreSQL takes a zombie or a reused id for a live server, so its stale lock files have to go.
        if not processes.may_be_run_by_hand(self._cluster):
            self._cluster.pid_file.unlink(missing_ok=True)
        self._socket.prepare(account)
        self._socket.clear()
        self._cluster.launch(account, self._socket)

    def _create_database(self) -> None:
        import psycopg

        try:
            with psycopg.connect(self._socket.url("template1"), autocommit=True, options="") as connection:
                connection.execute(f"CREATE DATABASE {DATABASE} TEMPLATE template0")
        except psycopg.Error as error:
            raise self._cluster.failure(f"The embedded server could not create its database: {error}.") from error

    def _shut_down(self) -> bool:
        from ledger.db.embedded import processes

        own = processes.postmaster(self._cluster)
        postmasters = {pid for pid in (own, processes.listener(self._socket)) if pid is not None}
        for pid in postmasters:
            with suppress(ProcessLookupError):
                # SIGINT ends with a checkpoint. A server whose data is no longer here must not write one.
                os.kill(pid, signal.SIGINT if pid == own else signal.SIGQUIT)
            if not _comes_true(partial(processes.has_exited, pid), _PATIENCE_SECONDS):
                raise self._cluster.failure(f"The embedded server, process {pid}, is still stopping. Try again later.")
        if self._cluster.data.exists() and self._cluster.is_in_use:
            processes.kill_orphans(self._cluster)
            _comes_true(lambda: not self._cluster.is_in_use, _KILL_SECONDS)
        with suppress(OSError):
            self._socket.folder.rmdir()
        return bool(postmasters)

    @contextmanager
    def _turn(self) -> Iterator[None]:
        """Be the only command that is starting or stopping this server."""
        with opened(self._home) as descriptor:
            if not _comes_true(partial(try_lock, descriptor), 2 * _PATIENCE_SECONDS):
                raise Unavailable(
                    f"Another command is still starting or stopping the server in {self._home}. "
                    "Let it finish, or end it, and try again."
                )
            try:
                yield
            finally:
                # Closing is not enough if another thread has forked meanwhile.
                fcntl.flock(descriptor, fcntl.LOCK_UN)

    @contextmanager
    def _explaining_errors(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise _unusable(self._home, error) from error


def _default_home() -> Path:
    if setting := os.environ.get("LEDGER_HOME"):
        return Path(setting)
    if os.geteuid() == 0:
        return _ROOT_HOME
    from platformdirs import user_data_path

    return user_data_path("belief-ledger")


def _unusable(home: Path, error: Exception) -> Unavailable:
    return Unavailable(
        f"The embedded server cannot work in {home}: {error}. Set LEDGER_HOME to a folder that you can write to."
    )


def _make_private_folder(folder: Path) -> None:
    """Create a folder and its missing parents, whatever the umask. Those that exist keep their modes."""
    for level in (*reversed(folder.parents), folder):
        if not level.exists():
            level.mkdir(mode=0o700, exist_ok=True)
            level.chmod(0o700)


def _polls(seconds: float) -> Iterator[None]:
    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline:
        yield
        time.sleep(_POLL_SECONDS)


def _comes_true(condition: Callable[[], bool], seconds: float) -> bool:
    return any(condition() for _ in _polls(seconds))
