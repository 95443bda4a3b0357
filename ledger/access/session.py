"""A session on a borrowed link, in which a login acts for a token or an agent."""

import math
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager

from psycopg import sql

from ledger.access import queries
from ledger.access.principals import AccessRole, Principal
from ledger.db.connection import DatabaseRole
from ledger.db.link import Link
from ledger.db.session import Session
from ledger.errors import NotAllowed

# Each step may take the solver seconds, and others wait for the link.
CHECKING_SECONDS = 30

# Whatever may write has the login's verifier role too, so that its steps are checked at once.
_ROLES = {
    AccessRole.READER: {"reader"},
    AccessRole.WRITER: {"reader", "writer", "verifier"},
    AccessRole.HOST: {"reader", "writer", "host", "verifier"},
    AccessRole.AUDITOR: {"reader", "auditor"},
    AccessRole.REVIEWER: {"reader", "auditor", "verifier"},
    AccessRole.ADMIN: {"reader", "writer", "host", "auditor", "admin", "verifier"},
}


class Narrowed(Session):
    """Names its principal as each transaction begins, in the same round trip. `core/sql/access.sql` enforces it."""

    def __init__(self, link: Link, principal: Principal, *, borrowed: bool = True) -> None:
        """Unless the link is `borrowed`, it has no deadline, and closes the link with itself."""
        self._attach(link, principal.ledger)
        self._principal, self._borrowed, self.uid = principal, borrowed, principal.uid or ""
        self._deadline = time.monotonic() + CHECKING_SECONDS if borrowed else math.inf
        as_itself = principal.name == link.login and "admin" not in link.roles
        # An empty name would leave the session with all the login's rights.
        if not principal.name:
            raise NotAllowed("a principal needs a name")
        self._scope = (
            sql.SQL("SET LOCAL ledger.name = {}").format(principal.ledger).as_bytes(),
            sql.SQL("SET LOCAL ledger.principal = {}").format("" if as_itself else principal.name).as_bytes(),
        )

    @property
    def roles(self) -> frozenset[str]:
        return self._link.roles & _ROLES[self._principal.role]

    def close(self) -> None:
        """Leave a borrowed link open for its next user, once any call in flight has ended."""
        with self._lock:
            self._closed = True
            self._land() if self._borrowed else self._connection.close()

    def scratch(self, purpose: str) -> Session:
        raise NotAllowed(f"{self._principal.name} is for the ledger {self.name} alone")

    def time_left(self) -> float:
        return self._deadline - time.monotonic()

    def require(self, role: DatabaseRole) -> None:
        if role not in _ROLES[self._principal.role]:
            who = self._principal
            raise NotAllowed(f"this needs the role {role}, and {who.name} has the role {who.role}")
        super().require(role)

    def require_reviewer(self) -> str:
        if (who := self._principal).role is not AccessRole.REVIEWER:
            raise NotAllowed(f"{who.name} cannot give a verdict. That takes a reviewer's token, or a PostgreSQL login.")
        self.require("verifier")
        return who.name

    def require_login(self, what: str) -> None:
        raise NotAllowed(f"{self._principal.name} cannot {what}. That takes a PostgreSQL login.")

    def either(self, role: DatabaseRole) -> DatabaseRole:
        return role


def open_as_agent(url: str | None, name: str | None, agent: str) -> Session:
    session = Session(url, name)
    try:
        return Narrowed(session._link, queries.agent(session, agent), borrowed=False)
    except BaseException:
        session.close()
        raise


@contextmanager
def as_agent(session: Session, agent: str) -> Iterator[tuple[Session, Principal]]:
    """The session's link, narrowed to an agent until the block ends. A token is its own agent."""
    if isinstance(session, Narrowed):
        yield session, session._principal
        return
    with session._lock:
        session._require_open()
        principal = queries.agent(session, agent)
        with closing(Narrowed(session._link, principal)) as narrowed:
            yield narrowed, principal
