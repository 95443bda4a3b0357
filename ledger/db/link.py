"""A connection to a database whose schema is this release's, and what its login may do there."""

import time
from typing import Any

import psycopg
from psycopg import errors
from psycopg.adapt import Transformer

from ledger.db import sources
from ledger.db.connection import INSTALLED_DIGEST, REVISION, Driver, connect, refuse_newer, translate
from ledger.db.embedded.server import EmbeddedServer
from ledger.db.pipeline import is_ready
from ledger.errors import NotAllowed, Unavailable

# A firewall, or a host that restarts, drops a connection without a word. One that was just used is taken to be there.
_TRUSTED_SECONDS = 1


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

    def _connect(self, connection: Driver | None = None) -> None:
        url = self.url or EmbeddedServer().start()
        connection = connection or connect(url)
        try:
            revision, digest, roles, login = _introduce(connection)
            refuse_newer(revision)
            if (revision, digest) != (REVISION, sources.digest()):
                if self.url:
                    raise Unavailable(f"the database {_lack(revision)}. Run `ledger db upgrade` as its owner.")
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


def _lack(revision: str | None) -> str:
    if revision == REVISION:
        return "has functions and views that are not this release's"
    return "has no ledger schema" if revision is None else f"has an older schema ({revision})"


def _introduce(connection: Driver) -> tuple[str | None, str | None, list[str], str]:
    query = f"SELECT revision, ({INSTALLED_DIGEST}), roles, session_user FROM ledger_client.session()"
    try:
        ((revision, digest, roles, login),) = connection.execute(query)
    except (errors.InvalidSchemaName, errors.UndefinedFunction):
        return None, None, [], connection.info.user
    except errors.InsufficientPrivilege:
        user = connection.info.user
        raise NotAllowed(f"{user} has no ledger role. Grant one with: GRANT ledger_reader TO {user}") from None
    return revision, digest, roles, login
