"""Tokens, agents and logins, as the database keeps them."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import UTC, datetime

from psycopg import errors, sql

from ledger.access.principals import AccessRole, KnownToken, Principal
from ledger.core.changes import set_grant
from ledger.db.link import Link, lacking
from ledger.db.session import Session
from ledger.errors import BadInput, NotAllowed
from ledger.text import storable


def create_token(session: Session, name: str, role: AccessRole, digest: bytes, sources: Sequence[str]) -> Principal:
    named = [storable(source) for source in sources]
    ((holder, held),) = session.call("admin", "ledger_client.create_token", name, role.value, digest, named)
    return Principal(holder, session.name, role, tuple(held))


def create_service(session: Session, name: str, role: AccessRole, digest: bytes, prefix: str) -> str:
    query = "SELECT ledger_client.create_service(%s, %s, %s, %s)"
    return str(session.query("admin", query, (name, role.value, digest, prefix))[0][0])


def revoke_token(session: Session, name: str) -> str:
    return str(session.call("admin", "ledger_client.revoke_token", name)[0][0])


def revoke_service(session: Session, holder: str) -> bool:
    return session.query("admin", "SELECT ledger_client.revoke_service(%s)", [holder]) != [(None,)]


def tokens(session: Session) -> list[KnownToken]:
    return [_known(*row) for row in session.call("admin", "ledger_client.tokens")]


def services(session: Session) -> list[KnownToken]:
    return [_known(*row) for row in session.query("admin", "SELECT * FROM ledger_client.services()")]


def _known(
    name: str, role: str, held: list[str], made: datetime, by: str, ended: datetime | None, ledgers: str | None = None
) -> KnownToken:
    ended = ended and ended.astimezone(UTC)
    return KnownToken(name, AccessRole(role), tuple(held), made.astimezone(UTC), by, ended, ledgers)


def authenticate(link: Link, asked: Sequence[tuple[bytes, str]]) -> list[Principal | None]:
    """For each token's digest, and the ledger that is wanted if it is a service's."""
    if "admin" not in link.roles:
        raise lacking(link.login, "admin")
    query, columns = "SELECT * FROM ledger_client.authenticate(%s, %s)", list(map(list, zip(*asked, strict=True)))
    found = {
        place: Principal(name, ledger, AccessRole(role), tuple(held), uid, prefix)
        for place, name, ledger, role, held, uid, prefix in Session.on(link, "").query("admin", query, columns)
    }
    return [found.get(place + 1) for place in range(len(asked))]


def enlist(session: Session, service: Principal) -> Principal:
    ((held, uid),) = session.call("admin", "ledger_client.enlist", service.name)
    return replace(service, sources=tuple(held), uid=uid)


def agent(session: Session, name: str) -> Principal:
    ((holder, held, uid),) = session.call("writer", "ledger_client.agent", name.removeprefix("agent:"))
    return Principal(holder, session.name, AccessRole.WRITER, tuple(held), uid)


def add_login(session: Session, name: str, password: str, role: AccessRole, sources: Sequence[str]) -> None:
    """Make a login and its grants, or neither. The server is sent only a salted SCRAM verifier of the password."""
    session.require_login("add a login")
    held = ("auditor", "verifier") if role is AccessRole.REVIEWER else (role,)
    with session.transaction("admin") as connection:
        verifier = connection.pgconn.encrypt_password(password.encode(), name.encode(), b"scram-sha-256").decode()
        create = sql.SQL(
            "SET LOCAL ROLE NONE; CREATE ROLE {} LOGIN PASSWORD {} IN ROLE {}; SET LOCAL ROLE ledger_admin"
        )
        try:
            connection.execute(
                create.format(
                    sql.Identifier(name),
                    verifier,
                    sql.SQL(", ").join(sql.Identifier(f"ledger_{each}") for each in held),
                )
            )
        except (errors.DuplicateObject, errors.UniqueViolation):
            raise BadInput(
                f"PostgreSQL already has a role {name}. `ledger grant {name}` grants it this ledger."
            ) from None
        except errors.ReservedName:
            raise BadInput(f"PostgreSQL keeps the name {name} for itself") from None
        except errors.InsufficientPrivilege:
            raise NotAllowed(f"adding a login takes CREATEROLE, and the admin option on ledger_{held[-1]}") from None
        if connection.execute("SELECT ledger_client.login_is_known(%s)", [name]).fetchone() == (True,):
            raise BadInput(
                f"an earlier login was called {name}, and this one would inherit from it. Choose another name."
            )
        for source in (None, *sources):
            set_grant(session, name, source, True)
