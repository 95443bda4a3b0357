"""A connection to a database whose schema is this release's, and what its login may do there."""

import re
import time
from contextlib import suppress
from typing import Any

import psycopg
from psycopg import errors, sql
from psycopg.adapt import Transformer

from ledger.db import sources
from ledger.db.connection import (
    INSTALLED_DIGEST,
    REVISION,
    Driver,
    connect,
    refuse_newer,
    translate,
    with_usual_settings,
)
from ledger.db.embedded.server import EmbeddedServer
from ledger.db.pipeline import is_ready
from ledger.errors import NotAllowed, Unavailable

# A firewall, or a host that restarts, drops a connection without a word. One that was just used is taken to be there.
_TRUSTED_SECONDS = 1
_IS_OPEN = """(SELECT coalesce(has_schema_privilege(to_regrole('ledger_reader'), oid, 'USAGE'), false)
               FROM pg_namespace WHERE nspname = 'ledger_client')"""


class Link:
    """It keeps nothing from one transaction to the next, so it can serve one ledger after another."""

    def __init__(self, url: str | None, connection: Driver | None = None, *, check: bool = False) -> None:
        """Without a `url`, it is the embedded server's, which is started and upgraded as needed.

        A `connection` that is given is taken to have this release's schema, unless it is to `check`.
        """
        self.url = url
        if connection and not check:
            self._adopt(connection, *_introduce(connection)[2:])
        else:
            self._connect(connection)
        self._last_used = time.monotonic()

    @property
    def read_only(self) -> bool:
        """The server reports each change, such as a replica's promotion."""
        settings = ("in_hot_standby", "default_transaction_read_only")
        return any(self.connection.info.parameter_status(name) == "on" for name in settings)

    def revive(self) -> None:
        """Connect again if the server went away while the link was idle. A write cannot be sent twice to find out."""
        last_used, self._last_used = self._last_used, time.monotonic()
        if self.connection.closed or self._last_used - last_used > _TRUSTED_SECONDS or is_ready(self.connection):
            self.execute_first(b"SELECT")

    def execute_first(self, statement: bytes) -> psycopg.Cursor[Any]:
        """Run a statement that changes nothing. If the server went away while the link was idle, connect again."""
        try:
            return self.connection.execute(statement)
        except psycopg.OperationalError:
            self.connection.close()
            self._connect()
            return self.connection.execute(statement)

    def interrupt(self) -> None:
        """For another thread: cancel the statement in flight, if the server can be reached."""
        with suppress(psycopg.Error):
            self.connection.cancel_safe(timeout=1)

    def _connect(self, connection: Driver | None = None) -> None:
        url = self.url or EmbeddedServer().start()
        connection = with_usual_settings(connection) if connection else connect(url)
        try:
            revision, digest, roles, login = _introduce(connection)
            refuse_newer(revision)
            if (revision, digest) != (REVISION, sources.digest()):
                if self.url:
                    raise Unavailable(f"the database {_lack(revision, digest)}. Run `ledger db upgrade` as its owner.")
                from ledger.db.schema import upgrade  # Alembic is slow to import, and seldom needed.

                upgrade(url)
                roles, login = _introduce(connection)[2:]
        except BaseException as error:
            connection.close()
            if isinstance(error, psycopg.Error):
                raise translate(error) from error
            raise
        self._adopt(connection, roles, login)

    def _adopt(self, connection: Driver, roles: list[str], login: str) -> None:
        self.connection, self.roles, self.login = connection, frozenset(roles), login
        self.adapter = Transformer(connection)


def lacking(login: str, *roles: str) -> NotAllowed:
    wanted = ", ".join(f"ledger_{role}" for role in roles)
    grant = f"GRANT {wanted} TO {login if re.fullmatch('[a-z_][a-z0-9_]*', login) else _quoted(login)}"
    return NotAllowed(f"this needs the role{'s' * (len(roles) > 1)} {wanted}. A superuser can run: {grant}")


def _quoted(name: str) -> str:
    return sql.Identifier(name).as_string()


def _lack(revision: str | None, digest: str | None) -> str:
    if digest == "ungranted":
        return "grants nothing to the ledger's roles, as after a pg_restore into a new cluster"
    if revision == REVISION:
        return "has functions and views that are not this release's"
    return "has no ledger schema" if revision is None else f"has an older schema ({revision})"


def _introduce(connection: Driver) -> tuple[str | None, str | None, list[str], str]:
    """PostgreSQL's own dumps hold no roles, and a restore of one goes on without the grants to them."""
    ((digest, login, is_open),) = connection.execute(f"SELECT ({INSTALLED_DIGEST}), session_user, {_IS_OPEN}".encode())
    if is_open is False:
        return REVISION, "ungranted", [], login
    try:
        ((revision, roles),) = connection.execute("SELECT * FROM ledger_client.session()")
    except (errors.InvalidSchemaName, errors.UndefinedFunction):
        return None, None, [], login
    except errors.InsufficientPrivilege:
        raise lacking(login, "reader") from None
    return revision, digest, roles, login
