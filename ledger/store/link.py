"""A connection to a database whose schema is this release's, and what its login may do there."""

from typing import Any

import psycopg
from psycopg import errors

from ledger.errors import NotAllowed, Unavailable
from ledger.store.connection import REVISION, connect, refuse_newer, translate
from ledger.store.embedded import EmbeddedServer


class Link:
    """It keeps nothing from one transaction to the next, so it can serve one ledger after another."""

    def __init__(self, url: str | None) -> None:
        """Without a `url`, it is the embedded server's, which is started and upgraded as needed."""
        self.url = url
        self._connect()

    def execute_first(self, statement: bytes) -> psycopg.Cursor[Any]:
        """Run a statement that changes nothing. If the server went away while the link was idle, connect again."""
        try:
            return self.connection.execute(statement, prepare=False)
        except psycopg.OperationalError:
            self.connection.close()
            self._connect()
            return self.connection.execute(statement, prepare=False)

    def _connect(self) -> None:
        url = self.url or EmbeddedServer().start()
        connection = connect(url)
        try:
            revision, roles, login = _introduce(connection)
            refuse_newer(revision)
            if revision != REVISION:
                if self.url:
                    state = "has no ledger schema" if revision is None else f"has an older schema ({revision})"
                    raise Unavailable(f"the database {state}. Run `ledger db upgrade` as its owner.")
                from ledger.store.migrate import upgrade  # Alembic is slow to import, and seldom needed.

                upgrade(url)
                revision, roles, login = _introduce(connection)
        except BaseException as error:
            connection.close()
            if isinstance(error, psycopg.Error):
                raise translate(error) from error
            raise
        settings = ("in_hot_standby", "default_transaction_read_only")
        self.read_only = any(connection.info.parameter_status(name) == "on" for name in settings)
        self.connection, self.roles, self.login = connection, frozenset(roles), login


def _introduce(connection: psycopg.Connection[Any]) -> tuple[str | None, list[str], str]:
    try:
        ((revision, roles, login),) = connection.execute("SELECT *, session_user FROM ledger_client.session()")
    except (errors.InvalidSchemaName, errors.UndefinedFunction):
        return None, [], connection.info.user
    except errors.InsufficientPrivilege:
        user = connection.info.user
        raise NotAllowed(f"{user} has no ledger role. Grant one with: GRANT ledger_reader TO {user}") from None
    return revision, roles, login
