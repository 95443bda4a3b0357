"""A few connections of one login, lent in turn to many tokens and agents."""

import threading
from collections import deque
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass

import psycopg
from psycopg.pq import TransactionStatus

from ledger.access import queries, tokens
from ledger.access.principals import Principal
from ledger.access.session import Narrowed
from ledger.api import Ledger
from ledger.db.address import configured_url
from ledger.db.connection import translate
from ledger.db.link import Link
from ledger.db.session import Session
from ledger.errors import BadInput, Unavailable


@dataclass(frozen=True, slots=True)
class PoolStats:
    size: int
    in_use: int
    idle: int
    waiting: int


class Pool:
    """Threads may share it, and are served in order. It opens one connection at once, and the rest as needed."""

    def __init__(self, url: str | None = None, size: int = 10, *, wait_seconds: float = 10) -> None:
        if size < 1:
            raise BadInput("size: a pool needs at least one connection")
        self._url, self._size, self._wait_seconds = url or configured_url(), size, wait_seconds
        self._idle = [Link(self._url)]
        self._in_use = 0
        self._closed = False
        self._lock = threading.Lock()
        self._queue: deque[threading.Condition] = deque()

    def authenticate(self, token: str) -> Principal | None:
        """None if the token is unknown or revoked."""
        with self._borrow() as link:
            return queries.authenticate(link, tokens.digest(token))

    def agent(self, ledger_name: str, name: str) -> Principal:
        """A writer with a `model` source of its own, made on first use. A login that is only a writer is itself."""
        with self._borrow() as link:
            return queries.agent(link, ledger_name, name.removeprefix("agent:"))

    @contextmanager
    def ledger(self, principal: Principal) -> Iterator[Ledger]:
        """The principal's ledger, as it may use it, until the block ends."""
        with self.session(principal) as session:
            yield Ledger(session)

    @contextmanager
    def session(self, principal: Principal) -> Iterator[Session]:
        with self._borrow() as link, closing(Narrowed(link, principal)) as session:
            yield session

    def ping(self) -> None:
        """Raise `Unavailable` unless the database answers."""
        with self._borrow() as link:
            try:
                link.execute_first(b"SELECT 1")
            except psycopg.Error as error:
                raise translate(error) from error

    def stats(self) -> PoolStats:
        with self._lock:
            return PoolStats(self._size, self._in_use, len(self._idle), len(self._queue))

    def close(self) -> None:
        """Close the idle connections now, and the others as they come back."""
        with self._lock:
            self._closed = True
            while self._idle:
                self._idle.pop().connection.close()
            self._call_next()

    @contextmanager
    def _borrow(self) -> Iterator[Link]:
        link = self._take()
        try:
            link = link or Link(self._url)
            yield link
        finally:
            self._give_back(link)

    def _take(self) -> Link | None:
        """A place in the pool, with its link if it has one. A newcomer never takes one that another has waited for."""
        turn = threading.Condition(self._lock)
        with turn:
            self._queue.append(turn)
            try:
                free = turn.wait_for(
                    lambda: self._closed or (self._queue[0] is turn and self._in_use < self._size), self._wait_seconds
                )
            finally:
                self._queue.remove(turn)
                self._call_next()
            if self._closed:
                raise Unavailable("the pool has been closed")
            if not free:
                raise Unavailable(f"all {self._size} connections stayed busy for {self._wait_seconds:g} s. Try again.")
            self._in_use += 1
            return self._idle.pop() if self._idle else None

    def _give_back(self, link: Link | None) -> None:
        with self._lock:
            if link is not None:
                # A transaction left open would still be its principal's.
                if self._closed or link.connection.info.transaction_status is not TransactionStatus.IDLE:
                    link.connection.close()
                else:
                    self._idle.append(link)
            self._in_use -= 1
            self._call_next()

    def _call_next(self) -> None:
        if self._queue:
            self._queue[0].notify()
