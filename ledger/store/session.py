"""One connection to one ledger."""

import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext, suppress
from typing import Any, Literal

import psycopg

from ledger.errors import BadInput, NotAllowed, Unavailable
from ledger.formula.text import storable
from ledger.store.address import configured_url, ledger_name
from ledger.store.connection import translate
from ledger.store.link import Link

DatabaseRole = Literal["reader", "writer", "verifier", "auditor", "admin"]
Row = tuple[Any, ...]


class Session:
    """Runs each call under the one role that it needs, so a login never proposes and verifies with the same rights.

    Threads take turns. After the connection is lost, the call in flight raises `Unavailable` and the next reconnects.
    """

    # Where calls to models are logged, if not here: a ledger that is rolled back would forget what they cost.
    payer: "Session | None" = None

    def __init__(self, url: str | None = None, name: str | None = None) -> None:
        name = checked_name(ledger_name() if name is None else name)
        self._attach(Link(url or configured_url()), name)
        try:
            self._connection.execute("SELECT ledger_client.require_ledger(%s)", [name])
        except psycopg.Error as error:
            self.close()
            raise translate(error) from error

    @staticmethod
    def on(link: Link, name: str) -> "Session":
        """A session on a link that is already open."""
        session = Session.__new__(Session)
        session._attach(link, name)
        return session

    def _attach(self, link: Link, name: str) -> None:
        self.name = name
        self._link = link
        self._lock = threading.RLock()
        self._in_transaction = False
        self._role: DatabaseRole | None = None
        self._closed = False

    @property
    def _connection(self) -> psycopg.Connection[Any]:
        return self._link.connection

    @property
    def roles(self) -> frozenset[str]:
        return self._link.roles

    def close(self) -> None:
        self._closed = True
        self._connection.close()

    def another(self, name: str) -> "Session":
        """A connection of its own to a ledger in the same database."""
        return Session(self._link.url, name)

    @property
    def may_write(self) -> bool:
        return "writer" in self.roles and not self._link.read_only

    def out_of_time(self) -> bool:
        """Whether steps that are still unchecked should be left pending, for a worker."""
        return False

    def require(self, role: DatabaseRole) -> None:
        if role not in self.roles:
            raise NotAllowed(f"this needs the role ledger_{role}. Grant it with: GRANT ledger_{role} TO <login>")

    def require_login(self, what: str) -> None:
        """Refuse `what` to a token or an agent."""

    def either(self, role: DatabaseRole) -> DatabaseRole:
        """The role for a call that is open both to `role` and to a verifier."""
        return "verifier" if "verifier" in self.roles else role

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
            self._link.execute_first(begin.encode() + self._scope())
            self._in_transaction, self._role = True, role
            yield
            if keep:
                self._connection.commit()
        finally:
            self._in_transaction = False
            with suppress(psycopg.OperationalError):
                self._connection.rollback()

    def _scope(self) -> bytes:
        """More statements to begin each transaction with."""
        return b""


def checked_name(name: str) -> str:
    if not storable(name).strip():
        raise BadInput("a ledger's name cannot be blank")
    return storable(name)
