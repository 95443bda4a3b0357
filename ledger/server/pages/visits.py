"""Who is signed in. A cookie holds only a random key to a visit in this process, so it opens nothing else."""

import secrets
import threading
import time
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field
from typing import Protocol

from ledger.access.principals import Principal
from ledger.agent.pool import Pool
from ledger.api import Ledger
from ledger.errors import NotAllowed
from ledger.server.guard import ForAuditors

VISIT_SECONDS = 12 * 3600
VISITS_OF_A_VISITOR = 50


class Visitor(Protocol):
    @property
    def name(self) -> str: ...

    @property
    def ledger(self) -> str: ...

    @property
    def may_review(self) -> bool: ...

    def stands(self) -> bool: ...

    def open(self) -> AbstractContextManager[Ledger]: ...


class TokenHolder:
    may_review = False

    def __init__(self, pool: Pool, token: str, principal: Principal) -> None:
        if principal.role not in ForAuditors.roles:
            raise NotAllowed(f"these pages need an auditor's or an admin's token, and this is a {principal.role}'s")
        self._pool, self._token, self._principal = pool, token, principal
        self.name, self.ledger = principal.name, principal.ledger

    def stands(self) -> bool:
        return self._pool.authenticate(self._token) is not None

    def open(self) -> AbstractContextManager[Ledger]:
        return self._pool.ledger(self._principal)


class OwnLogin:
    """The user of `ledger ui`. PostgreSQL checks the login's rights at every call."""

    def __init__(self, ledger: Ledger) -> None:
        self._opened, inspector = ledger, ledger.inspector()
        self.name, self.ledger, self.may_review = inspector.login, ledger.name, inspector.may_review

    def stands(self) -> bool:
        return True

    def open(self) -> AbstractContextManager[Ledger]:
        return nullcontext(self._opened)


def secret() -> str:
    return secrets.token_urlsafe(32)


def same(given: object, expected: str | None) -> bool:
    return (
        isinstance(given, str)
        and bool(expected)
        and secrets.compare_digest(given.encode(errors="replace"), str(expected).encode(errors="replace"))
    )


@dataclass(frozen=True, slots=True)
class Visit:
    visitor: Visitor
    key: str = field(default_factory=secret, repr=False)
    csrf: str = field(default_factory=secret, repr=False)
    began: float = field(default_factory=time.time)

    def open(self) -> AbstractContextManager[Ledger]:
        """It may hold a pooled connection, so keep the block short."""
        return self.visitor.open()

    @property
    def over(self) -> bool:
        return time.time() - self.began > VISIT_SECONDS


class Visits:
    """Threads may share it."""

    def __init__(self) -> None:
        self._open: dict[str, Visit] = {}
        self._lock = threading.Lock()

    def begin(self, visitor: Visitor) -> Visit:
        visit, who = Visit(visitor), (visitor.ledger, visitor.name)
        with self._lock:
            # One who signs in over and over ends only their own oldest visits.
            own = [each.key for each in self._open.values() if (each.visitor.ledger, each.visitor.name) == who]
            ended = set(own[::-1][VISITS_OF_A_VISITOR - 1 :])
            self._open = {key: each for key, each in self._open.items() if key not in ended and not each.over}
            self._open[visit.key] = visit
        return visit

    def find(self, key: str) -> Visit | None:
        visit = self._open.get(key)
        if visit and (visit.over or not visit.visitor.stands()):
            self.end(key)
            return None
        return visit

    def end(self, key: str) -> None:
        with self._lock:
            self._open.pop(key, None)


class Invitation:
    """The link that `ledger ui` prints. It lets one browser in, once."""

    def __init__(self, visitor: Visitor) -> None:
        self.visitor, self.key = visitor, secret()
        self._spent = threading.Lock()

    def accept(self, key: str) -> bool:
        return same(key, self.key) and self._spent.acquire(blocking=False)
