"""Who is signed in. A cookie holds only a random key to a visit in this process, so it opens nothing else."""

import secrets
import threading
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, field
from typing import Protocol

from ledger.access.principals import AccessRole, ListedLedger, Principal
from ledger.agent.pool import Pool
from ledger.api import Ledger
from ledger.errors import NotAllowed
from ledger.server.guard import ForAuditors

VISIT_SECONDS = 12 * 3600
VISITS_OF_A_VISITOR = 50


class Visitor(Protocol):
    """`ledger` is blank until a service has chosen one."""

    name: str
    ledger: str
    may_review: bool
    may_change: bool
    may_move: bool

    def stands(self) -> bool: ...

    def open(self) -> AbstractContextManager[Ledger]: ...

    def ledgers(self, prefix: str, after: str, limit: int) -> list[ListedLedger]: ...

    def moved_to(self, ledger: str) -> "Visitor": ...


class TokenHolder:
    def __init__(self, pool: Pool, token: str, principal: Principal) -> None:
        if principal.role not in ForAuditors.roles:
            raise NotAllowed(
                f"these pages need an auditor's, a reviewer's or an admin's token, and this is a {principal.role}'s"
            )
        self._pool, self._token, self._principal = pool, token, principal
        self.name, self.ledger, self.may_move = principal.name, principal.ledger, principal.prefix is not None
        self.may_review, self.may_change = principal.role is AccessRole.REVIEWER, principal.role is AccessRole.ADMIN

    def stands(self) -> bool:
        return self._pool.authenticate(self._token) is not None

    def open(self) -> AbstractContextManager[Ledger]:
        return self._pool.ledger(self._principal)

    def ledgers(self, prefix: str, after: str, limit: int) -> list[ListedLedger]:
        own = self._principal.prefix
        with self._pool.session(self._principal) if own is None else self._pool.as_login("") as session:
            narrower = prefix if prefix.startswith(own or "") else f"{own}{prefix}"
            return Ledger(session).ledgers(narrower, after=after, limit=limit)

    def moved_to(self, ledger: str) -> Visitor:
        principal = self._pool.authenticate(self._token, ledger)
        if not (principal and principal.ledger == ledger and ledger.startswith(principal.prefix or "")):
            raise NotAllowed(f"this token does not open the ledger {ledger}")
        return TokenHolder(
            self._pool, self._token, principal if principal.uid else self._pool.enlist(principal, create=False)
        )


class OwnLogin:
    """The user of `ledger ui`. PostgreSQL checks the login's rights at every call."""

    may_move = True

    def __init__(self, pool: Pool, ledger: str) -> None:
        self._pool, self.ledger = pool, ledger
        with pool.as_login(ledger) as session:
            session.require("auditor")
            self.name, self._uid = session.login, session.identify()
            self.may_review, self.may_change = "verifier" in session.roles, "admin" in session.roles

    def stands(self) -> bool:
        return True

    @contextmanager
    def open(self) -> Iterator[Ledger]:
        with self._pool.as_login(self.ledger) as session:
            session.uid = self._uid
            yield Ledger(session)

    def ledgers(self, prefix: str, after: str, limit: int) -> list[ListedLedger]:
        with self._pool.as_login("") as session:
            return Ledger(session).ledgers(prefix, after=after, limit=limit)

    def moved_to(self, ledger: str) -> Visitor:
        return OwnLogin(self._pool, ledger)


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
    """`resent` has the path and the token of a form that was kept while its sender signed in. It is taken once."""

    visitor: Visitor
    key: str = field(default_factory=secret, repr=False)
    csrf: str = field(default_factory=secret, repr=False)
    resent: dict[str, str] = field(default_factory=dict, repr=False, compare=False)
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
        return visit if visit and not visit.over and visit.visitor.stands() else None

    def why_ended(self, key: str) -> str | None:
        """For a key that `find` does not know."""
        visit = self._open.get(key)
        return "revoked" if visit and not visit.over else "over" if key else None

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
