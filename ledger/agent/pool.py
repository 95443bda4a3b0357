"""A few connections of one login, lent in turn to many tokens and agents."""

import threading
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from typing import Any
from weakref import WeakValueDictionary

import psycopg
from psycopg_pool import ConnectionPool, PoolClosed, PoolTimeout

from ledger.access import queries, tokens
from ledger.access.principals import Principal
from ledger.access.session import Narrowed
from ledger.agent.memory import Memory
from ledger.api import Ledger
from ledger.db.address import configured_url, database_url
from ledger.db.connection import connection_options, libpq_url, translate
from ledger.db.link import Link
from ledger.db.session import Session, checked_name
from ledger.errors import BadInput, Busy, Unavailable
from ledger.text import storable


@dataclass(frozen=True, slots=True)
class PoolStats:
    size: int
    in_use: int
    idle: int
    waiting: int


class _Connection(psycopg.Connection[Any]):
    link: Link


class Pool:
    """Threads may share it, and are served in order. It keeps one connection open, and opens the rest as needed."""

    def __init__(self, url: str | None = None, size: int = 10, *, wait_seconds: float = 10) -> None:
        if size < 1:
            raise BadInput("size: a pool needs at least one connection")
        self._url = url or configured_url()
        self._lent: set[_Connection] = set()
        self._shares: WeakValueDictionary[str, threading.Semaphore] = WeakValueDictionary()
        self._sharing = threading.Lock()
        self._require_database()
        address = libpq_url(self._url or database_url())
        self._pool = ConnectionPool(
            address,
            connection_class=_Connection,
            kwargs=connection_options(address),
            configure=self._link,
            min_size=1,
            max_size=size,
            timeout=wait_seconds,
            reconnect_timeout=1,  # The next borrower makes it try again.
            open=True,
        )
        self._pool.wait()

    def authenticate(self, token: str, ledger_name: str = "") -> Principal | None:
        """None if the token is unknown or revoked. A service's is for the ledger that is named."""
        return self.authenticate_all([(token, ledger_name)])[0]

    def authenticate_all(self, asked: Sequence[tuple[str, str]]) -> list[Principal | None]:
        with self._borrow() as link:
            return queries.authenticate(link, [(tokens.digest(token), storable(name)) for token, name in asked])

    def enlist(self, service: Principal, *, create: bool) -> Principal:
        """Make a service a principal of the ledger that it has asked for, which it may `create`."""
        with self.as_login(service.ledger) as session:
            if not (create or session.identify()):
                raise BadInput(f"ledger {service.ledger!r}: there is no such ledger")
            return queries.enlist(session, service)

    def agent(self, ledger_name: str, name: str) -> Principal:
        """A writer with a `model` source of its own, made on first use. A login that is only a writer is itself."""
        with self.as_login(checked_name(ledger_name)) as session:
            return queries.agent(session, name)

    @contextmanager
    def ledger(self, principal: Principal) -> Iterator[Ledger]:
        """The principal's ledger, as it may use it, until the block ends."""
        with self.session(principal) as session:
            yield Ledger(session)

    @contextmanager
    def memory(self, principal: Principal) -> Iterator[Memory]:
        with self.session(principal) as session:
            yield Memory(session)

    @contextmanager
    def session(self, principal: Principal) -> Iterator[Session]:
        with self._borrow() as link, closing(Narrowed(link, principal)) as session:
            yield session

    @contextmanager
    def as_login(self, ledger_name: str) -> Iterator[Session]:
        """With all the rights of the pool's login. A ledger has at most a third of the connections at once."""
        with self._sharing:
            share = self._shares.setdefault(ledger_name, threading.Semaphore(max(self._pool.max_size // 3, 1)))
        if not share.acquire(timeout=self._pool.timeout):
            raise Busy(f"the ledger's earlier calls were still at work after {self._pool.timeout:g} s")
        try:
            with self._borrow() as link:
                yield Session.on(link, ledger_name)
        finally:
            share.release()

    def ping(self) -> None:
        """Raise `Unavailable` unless the database answers."""
        with self._borrow() as link:
            try:
                link.execute_first(b"SELECT 1")
            except psycopg.Error as error:
                raise translate(error) from error

    def stats(self) -> PoolStats:
        known = self._pool.get_stats()
        return PoolStats(known["pool_max"], len(self._lent), known["pool_available"], known["requests_waiting"])

    def close(self) -> None:
        """Close the idle connections now, and the others as they come back."""
        self._pool.close()

    def _link(self, connection: _Connection) -> None:
        connection.link = Link(self._url, connection, check=True)

    def _require_database(self) -> None:
        """The pool connects in the background, and would only time out. This says at once what is wrong."""
        Link(self._url).connection.close()

    @contextmanager
    def _borrow(self) -> Iterator[Link]:
        if not (self._lent or self._pool.closed or self.stats().idle):
            self._require_database()
        try:
            connection = self._pool.getconn()
        except PoolClosed:
            raise Unavailable("the pool has been closed") from None
        except PoolTimeout:
            if not self._lent:
                self._require_database()
            size, seconds = self._pool.max_size, self._pool.timeout
            raise Unavailable(f"all {size} connections stayed busy for {seconds:g} s. Try again.") from None
        self._lent.add(connection)
        try:
            yield connection.link
        finally:
            if connection.closed:
                connection.link.connection.close()  # The link may have connected again by itself.
            self._lent.remove(connection)
            self._pool.putconn(connection)
