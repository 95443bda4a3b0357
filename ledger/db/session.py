"""One connection to one ledger."""

import math
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from functools import lru_cache
from typing import Any, NamedTuple
from uuid import uuid4

import psycopg

from ledger.db.address import configured_url, ledger_name
from ledger.db.connection import DatabaseRole, Driver, translate
from ledger.db.link import Link, lacking
from ledger.db.pipeline import Flight, Statement
from ledger.db.pipeline import Row as Row
from ledger.errors import BadInput, Unavailable
from ledger.text import storable

# Writers queue on the ledger's head, so READ COMMITTED loses nothing and never has to be retried.
_BEGIN = b"BEGIN ISOLATION LEVEL READ COMMITTED"
_SNAPSHOT = b"BEGIN ISOLATION LEVEL REPEATABLE READ, READ ONLY"


class Call(NamedTuple):
    """One of the ledger's SQL functions, and its arguments after the ledger's name."""

    role: DatabaseRole
    function: str
    args: Sequence[object] = ()


class Reply:
    """The answer to calls that the server may still be working on."""

    def __init__(self, wait: Callable[[], None]) -> None:
        self._wait = wait
        self.result: list[Row] | psycopg.Error | None = None

    def rows(self) -> list[Row]:
        """Wait for the rows of the last call."""
        if self.result is None:
            self._wait()
        if self.result is None:
            raise Unavailable("the call was interrupted")
        if isinstance(self.result, psycopg.Error):
            raise translate(self.result) from self.result
        return self.result


class Session:
    """Runs each call under the one role that it needs, so a login never proposes and verifies with the same rights.

    A call is one round trip, and is never sent twice: if the connection is lost, the call in flight raises
    `Unavailable` and the next reconnects. Threads take turns.
    """

    # Where calls to models are logged, if not here: a ledger that is rolled back would forget what they cost.
    payer: "Session | None" = None
    # Tells its ledger from a later one of the same name. None until the ledger is known to exist, and "" for no ledger.
    uid: str | None = None
    # More statements to begin each transaction with.
    _scope: tuple[bytes, ...] = ()

    def __init__(self, url: str | None = None, name: str | None = None) -> None:
        name = checked_name(ledger_name() if name is None else name)
        self._attach(Link(url or configured_url()), name)
        try:
            self.identify()
        except BaseException:
            self.close()
            raise

    @staticmethod
    def on(link: Link, name: str, *, patience: float | None = None) -> "Session":
        """A session on a link that is already open, which waits `patience` seconds for the ledger's lock.

        With no `name`, it is for queries about the whole database.
        """
        session = Session.__new__(Session)
        session._attach(link, name)
        session.uid = None if name else ""
        session._scope = (f"SET LOCAL ledger.wait = '{patience:g}s'".encode(),) if patience else ()
        return session

    @staticmethod
    def within(driver: Driver, name: str) -> "Session":
        """A session in the transaction that another has open, and will end."""
        session = Session.on(Link(None, driver), name)
        session._in_transaction = True
        return session

    def _attach(self, link: Link, name: str) -> None:
        self.name = name
        self._link = link
        self._lock = threading.RLock()
        self._in_transaction = False
        self._in_flight: tuple[Flight, Reply] | None = None
        self._closed = False

    @property
    def _connection(self) -> psycopg.Connection[Any]:
        return self._link.connection

    @property
    def roles(self) -> frozenset[str]:
        return self._link.roles

    @property
    def login(self) -> str:
        return self._link.login

    def close(self) -> None:
        self._closed = True
        self._connection.close()

    def scratch(self, purpose: str) -> "Session":
        """A connection of its own to a new ledger, for transactions that are rolled back. They may idle."""
        session = Session.on(Link(self._link.url), f"{purpose} {uuid4()}")
        session.uid, session._scope = "", (b"SET LOCAL ledger.scratch = on",)
        return session

    def identify(self) -> str | None:
        """The `uid`, which is asked for until the ledger exists. Raises unless the login may use the ledger."""
        if self.uid is None:
            try:
                self._link.revive()
                ((self.uid,),) = self._connection.execute("SELECT ledger_client.require_ledger(%s)", [self.name])
            except psycopg.Error as error:
                raise translate(error) from error
        return self.uid

    @property
    def may_write(self) -> bool:
        return "writer" in self.roles and not self._link.read_only

    def time_left(self) -> float:
        return math.inf

    def out_of_time(self) -> bool:
        """Whether steps that are still unchecked should be left pending, for a worker."""
        return self.time_left() < 0

    def require(self, role: DatabaseRole) -> None:
        if role not in self.roles:
            raise lacking(self.login, role)

    def require_reviewer(self) -> str:
        """The name under which a person's verdict is given."""
        self.require("verifier")
        return self.login

    def require_login(self, what: str) -> None:
        """Refuse `what` to a token or an agent."""

    def either(self, role: DatabaseRole) -> DatabaseRole:
        """The role for a call that is open both to `role` and to a verifier."""
        return "verifier" if "verifier" in self.roles else role

    def call(self, role: DatabaseRole, function: str, *args: object) -> list[Row]:
        """Call one of the ledger's SQL functions. Each takes the ledger's name first."""
        with self._lock:
            return self.send(Call(role, function, args)).rows()

    def query(self, role: DatabaseRole, query: str, params: Sequence[object] = ()) -> list[Row]:
        with self._lock:
            return self._send([(role, query, params)]).rows()

    def send(self, *calls: Call) -> Reply:
        """Start some calls, as one transaction or within the one that is open, and return while the server works."""
        return self._send(
            [(role, f"SELECT * FROM {name}(%s{', %s' * len(args)})", (self.name, *args)) for role, name, args in calls]
        )

    def _send(self, queries: Sequence[tuple[DatabaseRole, str, Sequence[object]]]) -> Reply:
        statements: list[Statement] = []
        for role, query, params in queries:
            self.require(role)
            values = [storable(value) if isinstance(value, str) else value for value in params]
            statements += Statement(_set_role(role)), Statement(_numbered(query, len(values)), values)
        with self._lock:
            self._land()
            try:
                if not self._in_transaction:
                    statements = [*map(Statement, (_BEGIN, *self._settings())), *statements, Statement(b"COMMIT")]
                    self._link.revive()
                reply = Reply(self._land)
                self._in_flight = Flight(self._connection, self._link.adapter, statements), reply
            except psycopg.Error as error:
                raise translate(error) from error
            return reply

    def _land(self) -> None:
        """Free the connection, by waiting for what was sent. An error is kept for whoever sent it."""
        with self._lock:
            if self._in_flight is None:
                return
            (flight, reply), self._in_flight = self._in_flight, None
            try:
                reply.result = flight.land()
            except psycopg.Error as error:
                reply.result = error
                if not self._in_transaction:
                    self._roll_back()

    @contextmanager
    def transaction(
        self, role: DatabaseRole, *, keep: bool = True, snapshot: bool = False
    ) -> Iterator[psycopg.Connection[Any]]:
        """Begin a transaction, or join the one that is open. Unless `keep`, it is rolled back at the end.

        A `snapshot` is read-only, and sees one moment throughout.
        """
        self.require(role)
        with self._lock:
            self._land()
            try:
                with self._inner(role, keep) if self._in_transaction else self._outermost(role, keep, snapshot):
                    try:
                        yield self._connection
                    finally:
                        self._land()
            except psycopg.Error as error:
                raise translate(error) from error

    def _inner(self, role: DatabaseRole, keep: bool) -> AbstractContextManager[object]:
        self._connection.execute(_set_role(role))
        return nullcontext() if keep else self._connection.transaction(force_rollback=True)

    @contextmanager
    def _outermost(self, role: DatabaseRole, keep: bool, snapshot: bool) -> Iterator[None]:
        begin = b"; ".join((_SNAPSHOT if snapshot else _BEGIN, _set_role(role), *self._settings()))
        try:
            self._link.execute_first(begin)
            self._in_transaction = True
            yield
            if keep:
                self._connection.commit()
        finally:
            self._in_transaction = False
            self._roll_back()

    def _settings(self) -> tuple[bytes, ...]:
        self._require_open()
        uid = self.identify()
        return (*self._scope, f"SET LOCAL ledger.uid = '{uid}'".encode()) if uid else self._scope

    def _roll_back(self) -> None:
        with suppress(psycopg.OperationalError):
            self._connection.rollback()

    def _require_open(self) -> None:
        if self._closed:
            raise Unavailable("this Ledger has been closed")


def _set_role(role: DatabaseRole) -> bytes:
    return f"SET LOCAL ROLE ledger_{role}".encode()


@lru_cache(maxsize=512)
def _numbered(query: str, params: int) -> bytes:
    return (query % tuple(f"${number + 1}" for number in range(params))).encode()


def checked_name(name: str) -> str:
    if not storable(name).strip():
        raise BadInput("a ledger's name cannot be blank")
    return storable(name)
