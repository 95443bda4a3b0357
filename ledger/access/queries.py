"""Tokens, agents and logins, as the database keeps them."""

from collections.abc import Sequence
from datetime import UTC

import psycopg
from psycopg import errors, sql

from ledger.access.principals import AccessRole, KnownToken, Principal
from ledger.core.changes import set_grant
from ledger.db.connection import translate
from ledger.db.link import Link
from ledger.db.session import Session, checked_name
from ledger.errors import BadInput, NotAllowed
from ledger.text import storable


def create_token(session: Session, name: str, role: AccessRole, digest: bytes, sources: Sequence[str]) -> Principal:
    named = [storable(source) for source in sources]
    ((holder, held),) = session.call("admin", "ledger_client.create_token", name, role.value, digest, named)
    return Principal(holder, session.name, role, tuple(held))


def revoke_token(session: Session, name: str) -> str:
    return str(session.call("admin", "ledger_client.revoke_token", name)[0][0])


def tokens(session: Session) -> list[KnownToken]:
    return [
        KnownToken(name, AccessRole(role), tuple(held), created.astimezone(UTC), by, ended and ended.astimezone(UTC))
        for name, role, held, created, by, ended in session.call("admin", "ledger_client.tokens")
    ]


def authenticate(link: Link, digest: bytes) -> Principal | None:
    if "admin" not in link.roles:
        raise NotAllowed(f"{link.login} cannot act for tokens. That takes: GRANT ledger_admin TO {link.login}")
    # Two statements sent together are one transaction, and one round trip.
    query = sql.SQL("SET LOCAL ROLE ledger_admin; SELECT * FROM ledger_client.authenticate({})").format(digest)
    try:
        cursor = link.execute_first(query.as_bytes())
        cursor.nextset()
        row = cursor.fetchone()
    except psycopg.Error as error:
        raise translate(error) from error
    return None if row is None else Principal(row[0], row[1], AccessRole(row[2]), tuple(row[3]))


def agent(link: Link, ledger: str, name: str) -> Principal:
    session = Session.on(link, checked_name(ledger))
    ((holder, held),) = session.call("writer", "ledger_client.agent", name.removeprefix("agent:"))
    return Principal(holder, session.name, AccessRole.WRITER, tuple(held))


def add_login(session: Session, name: str, password: str, role: AccessRole, sources: Sequence[str]) -> None:
    """Make a login and its grants, or neither. The server is sent only a salted SCRAM verifier of the password."""
    session.require_login("add a login")
    with session.transaction("admin") as connection:
        verifier = connection.pgconn.encrypt_password(password.encode(), name.encode(), b"scram-sha-256").decode()
        create = sql.SQL(
            "SET LOCAL ROLE NONE; CREATE ROLE {} LOGIN PASSWORD {} IN ROLE {}; SET LOCAL ROLE ledger_admin"
        )
        try:
            connection.execute(create.format(sql.Identifier(name), verifier, sql.Identifier(f"ledger_{role}")))
        except (errors.DuplicateObject, errors.UniqueViolation):
            raise BadInput(
                f"PostgreSQL already has a role {name}. `ledger grant {name}` grants it this ledger."
            ) from None
        except errors.ReservedName:
            raise BadInput(f"PostgreSQL keeps the name {name} for itself") from None
        except errors.InsufficientPrivilege:
            raise NotAllowed(f"adding a login takes CREATEROLE, and the admin option on ledger_{role}") from None
        if connection.execute("SELECT ledger_client.login_is_known(%s)", [name]).fetchone() == (True,):
            raise BadInput(
                f"an earlier login was called {name}, and this one would inherit from it. Choose another name."
            )
        for source in (None, *sources):
            set_grant(session, name, source, True)
