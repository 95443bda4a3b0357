"""Letting others in: tokens for the service, and logins for those who speak SQL."""

import hashlib
import re
import secrets
from collections.abc import Iterable

from ledger.access import queries
from ledger.access.principals import AccessRole, KnownToken, NewLogin, Token
from ledger.db.session import Session
from ledger.errors import BadInput

# It lets a scanner for secrets, and a person, tell a token at sight.
_MARK = "ledger_"
_LOGIN = re.compile("[A-Za-z_][A-Za-z0-9_.-]{0,62}")


def create_token(
    session: Session,
    role: AccessRole | str,
    sources: Iterable[str] = (),
    name: str | None = None,
    ledgers: str | None = None,
) -> Token:
    """A token for this ledger or, as a service, for `ledgers` such as `user:*`. A writer has a `model` source."""
    role = _role(role)
    token = _MARK + secrets.token_urlsafe(32)
    short = f"{role}-{secrets.token_hex(4)}" if name is None else _short(name)
    if ledgers is not None:
        if not ledgers.endswith("*") or "*" in ledgers[:-1]:
            raise BadInput("ledgers: expected the start of their names and then a star, such as 'user:*', or '*'")
        if list(sources):
            raise BadInput("source: a source is one ledger's. Grant it there, with `ledger source grant`")
        return Token(
            token, queries.create_service(session, short, role, digest(token), ledgers[:-1]), ledgers, role, ()
        )
    made = queries.create_token(session, short, role, digest(token), list(sources))
    return Token(token, made.name, made.ledger, made.role, made.sources)


def tokens(session: Session) -> list[KnownToken]:
    """This ledger's tokens, revoked ones too, oldest first."""
    return queries.tokens(session)


def services(session: Session) -> list[KnownToken]:
    return queries.services(session)


def revoke_token(session: Session, name: str) -> str:
    """End a token for good, and return its full name. What it wrote stays."""
    if name.startswith("service:"):
        if not queries.revoke_service(session, name):
            raise BadInput(f"{name}: there is no such service. `ledger token list` shows them")
        return name
    return queries.revoke_token(session, _short(name))


def add_login(session: Session, name: str, role: AccessRole | str, sources: Iterable[str] = ()) -> NewLogin:
    role, named = _role(role), tuple(dict.fromkeys(sources))
    if not _LOGIN.fullmatch(name):
        raise BadInput("name: expected 1 to 63 letters, digits, dots, dashes or underscores, beginning with a letter")
    if named and role is not AccessRole.WRITER:
        raise BadInput("source: only a writer is granted sources")
    password = secrets.token_hex(24)
    queries.add_login(session, name, password, role, named)
    return NewLogin(name, password, session.name, role, named, every_ledger=role is AccessRole.ADMIN)


def digest(token: str) -> bytes:
    """A token is 256 random bits, so a slow or salted hash would add nothing."""
    return hashlib.sha256(token.encode(errors="backslashreplace")).digest()


def _short(name: str) -> str:
    short = name.removeprefix("token:")
    if short.startswith(_MARK):  # It must not reach the chain, or an error in the server's log.
        raise BadInput(f"name: a name cannot begin with {_MARK}, as a token itself does")
    return short


def _role(role: str) -> AccessRole:
    try:
        return AccessRole(role)
    except ValueError:
        raise BadInput(f"role: expected one of {', '.join(AccessRole)}") from None
