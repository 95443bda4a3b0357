"""One connection to one ledger."""

import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext, suppress
from typing import Any, Literal

import psycopg
from psycopg import errors

from ledger.errors import BadInput, NotAllowed, Unavailable
from ledger.formula.text import storable
from ledger.store.address import configured_url, ledger_name
from ledger.store.connection import REVISION, connect, refuse_newer, translate
from ledger.store.embedded import EmbeddedServer

DatabaseRole = Literal["reader", "writer", "verifier", "auditor", "admin"]
Row = tuple[Any, ...]


class Session:
    """Runs each call under the one role that it needs, so a login never proposes and verifies with the same rights.

    Threads take turns. After the connection is lost, the call in flight raises `Unavailable` and the next reconnects.
    """

    def __init__(self, url: str | None = None, name: str | None = None) -> None:
        self._url = url or configured_url()
        self.name = storable(ledger_name() if name is None else name)
        if not self.name.strip():
            raise BadInput("a ledger's name cannot be blank")
        self._lock = threading.RLock()
        self._in_transaction = False
        self._role: DatabaseRole | None = None
        self._closed = False
        self._connection, self.roles = self._connect()

    def close(self) -> None:
        self._closed = True
        self._connection.close()

    def another(self, name: str) -> "Session":
        """A connection of its own to a ledger in the same database."""
        return Session(self._url, name)

    @property
    def may_write(self) -> bool:
        return "writer" in self.roles and not self._read_only

    def require(self, role: DatabaseRole) -> None:
        if role not in self.roles:
            raise NotAllowed(f"this needs the role ledger_{role}. Grant it with: GRANT ledger_{role} TO <login>")

    def call(self, role: DatabaseRole, function: str, *args: object) -> list[Row]:
        """Call one of the functions in `sql/`. Each takes the ledger's name first."""
        return self.query(role, f"SELECT * FROM {function}(%s{', %s' * len(args)})", [self.name, *args])

    def query(self, role: DatabaseRole, query: str, params: Sequence[object] = ()) -> list[Row]:
        with self.transaction(role) as connection:
            params = [storable(value) if isinstance(value, str) else value for value in params]
            return connection.execute(query.encode(), params, prepare=False).fetchall()

    @contextmanager
    def transaction(
        self, role: DatabaseRole, *, keep: bool = True, snapshot: bool = False
    ) -> Iterator[psycopg.Connection[Any]]:
        """Begin a transaction, or join the one that is open. Unless `keep`, it is rolled back at the end.

        Writers queue on the ledger's head, so READ COMMITTED loses nothing and never has to be retried.
        A `snapshot` is read-only, and sees one moment throughout.
        """
        self.require(role)
        with self._lock:
            try:
                if self._in_transaction:
                    if role != self._role:
                        self._connection.execute(f"SET LOCAL ROLE ledger_{role}", prepare=False)
                        self._role = role
                    with nullcontext() if keep else self._connection.transaction(force_rollback=True):
                        yield self._connection
                else:
                    with self._outermost(role, keep, snapshot):
                        yield self._connection
            except psycopg.Error as error:
                raise translate(error) from error

    @contextmanager
    def _outermost(self, role: DatabaseRole, keep: bool, snapshot: bool) -> Iterator[None]:
        level = "REPEATABLE READ, READ ONLY" if snapshot else "READ COMMITTED"
        begin = f"BEGIN ISOLATION LEVEL {level}; SET LOCAL ROLE ledger_{role}"
        if self._closed:
            raise Unavailable("this Ledger has been closed")
        try:
            try:
                self._connection.execute(begin, prepare=False)
            except (
                psycopg.OperationalError
            ):  # The server went away while idle. Nothing was sent, so nothing is in doubt.
                self._connection.close()
                self._connection, self.roles = self._connect()
                self._connection.execute(begin, prepare=False)
            self._in_transaction, self._role = True, role
            yield
            if keep:
                self._connection.commit()
        finally:
            self._in_transaction = False
            with suppress(psycopg.OperationalError):
                self._connection.rollback()

    def _connect(self) -> tuple[psycopg.Connection[Any], frozenset[str]]:
        url = self._url or EmbeddedServer().start()
        connection = connect(url)
        try:
            revision, roles = _introduce(connection)
            refuse_newer(revision)
            if revision != REVISION:
                if self._url:
                    state = "has no ledger schema" if revision is None else f"has an older schema ({revision})"
                    raise Unavailable(f"the database {state}. Run `ledger db upgrade` as its owner.")
                from ledger.store.migrate import upgrade  # Alembic is slow to import, and seldom needed.

                upgrade(url)
                revision, roles = _introduce(connection)
            connection.execute("SELECT ledger_client.require_ledger(%s)", [self.name])
        except BaseException as error:
            connection.close()
            if isinstance(error, psycopg.Error):
                raise translate(error) from error
            raise
        settings = ("in_hot_standby", "default_transaction_read_only")
        self._read_only = any(connection.info.parameter_status(name) == "on" for name in settings)
        return connection, frozenset(roles)


def _introduce(connection: psycopg.Connection[Any]) -> Row:
    try:
        return connection.execute("SELECT * FROM ledger_client.session()").fetchall()[0]  # type: ignore[no-any-return]
    except (errors.InvalidSchemaName, errors.UndefinedFunction):
        return None, []
    except errors.InsufficientPrivilege:
        user = connection.info.user
        raise NotAllowed(f"{user} has no ledger role. Grant one with: GRANT ledger_reader TO {user}") from None
