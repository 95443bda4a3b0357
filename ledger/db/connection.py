"""Connecting, and the one place where the driver's errors become the ledger's."""

import json
import os
import re
from datetime import datetime
from typing import Any, Literal

import psycopg
from psycopg import errors
from psycopg.conninfo import conninfo_to_dict

from ledger.db.pipeline import Row as Row
from ledger.errors import BadInput, Busy, Deleted, LedgerError, NotAllowed, Unavailable

# The head of migrations/.
REVISION = "0002"
INSTALLED_DIGEST = "SELECT obj_description(to_regnamespace('ledger_client'), 'pg_namespace')"

Driver = psycopg.Connection[Any]

_CONNECT_SECONDS = 10
_KEEPALIVES = {"keepalives_idle": 15, "keepalives_interval": 10, "keepalives_count": 4}
_ENCODER = json.JSONEncoder(ensure_ascii=False, separators=(",", ":"), allow_nan=False, check_circular=False)


def libpq_url(url: str) -> str:
    """SQLAlchemy's spelling of a URL names a driver, which libpq does not take."""
    return re.sub(r"^postgres(ql)?\+\w+://", "postgresql://", url)


def connection_options(url: str, autocommit: bool = True) -> dict[str, Any]:
    try:
        given = conninfo_to_dict(url)
    except psycopg.ProgrammingError:
        # The driver's message may quote the password.
        raise BadInput("`url` or LEDGER_URL is not a PostgreSQL URL, such as postgresql://user@host/database") from None
    return {
        # So that a server which vanishes is given up within a minute, and not after two hours.
        **{name: given.get(name, usual) for name, usual in _KEEPALIVES.items()},
        "autocommit": autocommit,
        "prepare_threshold": None,  # Behind a pooler, the next transaction may be on another server connection.
        "connect_timeout": given.get("connect_timeout") or os.environ.get("PGCONNECT_TIMEOUT") or _CONNECT_SECONDS,
        "client_encoding": "UTF8",
        "fallback_application_name": "belief-ledger",
    }


def connect(url: str, *, autocommit: bool = True) -> psycopg.Connection[Any]:
    url = libpq_url(url)
    try:
        return with_usual_settings(psycopg.connect(url, **connection_options(url, autocommit)))
    except psycopg.Error as error:
        raise Unavailable(
            f"cannot connect to the database: {_first_line(error)}\n"
            "Start the server, or correct LEDGER_URL. With LEDGER_URL unset, the ledger runs a server of its own."
        ) from error


def with_usual_settings(connection: Driver) -> Driver:
    """The driver reads no other styles. PgBouncer keeps these settings for each of its clients."""
    for name, usual in ("DateStyle", "ISO"), ("IntervalStyle", "postgres"), ("standard_conforming_strings", "on"):
        if (connection.info.parameter_status(name) or usual).partition(",")[0] != usual:
            connection.execute(f"SET {name} = {usual}".encode())
            connection.commit()
    return connection


def refuse_newer(revision: str | None) -> None:
    if revision is not None and not (revision.isdecimal() and int(revision) <= int(REVISION)):
        raise Unavailable(
            f"the database's schema ({revision}) is newer than this code's ({REVISION}). Upgrade belief-ledger."
        )


def translate(error: psycopg.Error) -> LedgerError:
    message = error.diag.message_primary or _first_line(error)
    if isinstance(error, errors.InsufficientPrivilege):
        return NotAllowed(f"{message}. {error.diag.message_hint or 'An administrator can grant the role it needs.'}")
    if isinstance(error, errors.LockNotAvailable):
        return Busy(f"{message}. Try again")
    if error.sqlstate == "LD001":
        return Deleted(message)
    if isinstance(error, psycopg.DataError | errors.ProgramLimitExceeded):
        return BadInput(message)
    if isinstance(error, errors.ReadOnlySqlTransaction):
        return NotAllowed("this connection is read-only. A write must go to the primary, and not to a replica.")
    if isinstance(error, psycopg.OperationalError | psycopg.InterfaceError):
        return Unavailable(f"the database did not finish: {message}\nCheck that it is running, and try again.")
    return LedgerError(f"the database refused: {message}")


def to_json(value: object) -> str:
    return _ENCODER.encode(value)


def instant(shown: str | None) -> datetime | None:
    return None if shown is None else datetime.fromisoformat(shown)


def _first_line(error: Exception) -> str:
    return str(error).strip().partition("\n")[0]


DatabaseRole = Literal["reader", "writer", "host", "verifier", "auditor", "admin"]
