"""Builds the schema: tables from Alembic's revisions, and everything else from the SQL files."""

import json
import sys
import unicodedata
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from itertools import groupby
from pathlib import Path
from typing import cast

import psycopg
from alembic import command
from alembic.config import Config
from sqlalchemy import Connection, NullPool, create_engine
from sqlalchemy.exc import DBAPIError

from ledger.db import citus, sources
from ledger.db.connection import INSTALLED_DIGEST, REVISION, Driver, connect, refuse_newer, translate
from ledger.db.forwarders import forwarded
from ledger.db.tables import SCHEMA, metadata
from ledger.errors import Unavailable

_HERE = Path(__file__).parent


def upgrade(url: str) -> None:
    command.upgrade(alembic_config(url), "head")


def distribute(url: str) -> list[str]:
    """Bring the schema up to date, and shard it on Citus in one transaction. Returns the workers' addresses."""
    try:
        with connect(url) as driver:
            citus.require_citus(driver)
            citus.create_roles_on_workers(driver)
    except psycopg.Error as error:
        raise translate(error) from error
    upgrade(url)
    with migrating(url) as connection:
        driver = driver_of(connection)
        if not citus.is_distributed(driver):
            citus.prepare(driver)
        install(driver)
        return citus.workers(driver)


def alembic_config(url: str, connection: Connection | None = None) -> Config:
    """With a `connection`, Alembic works in its transaction."""
    packaged = _HERE / "revisions"  # A wheel carries migrations/ here.
    folder = packaged if packaged.is_dir() else _HERE.parents[1] / "migrations"
    config = Config(attributes={"url": url, "connection": connection})
    config.set_main_option("script_location", str(folder).replace("%", "%%"))
    return config


@contextmanager
def migrating(url: str) -> Iterator[Connection]:
    """One transaction for Alembic to work in."""
    engine = create_engine("postgresql+psycopg://", creator=lambda: connect(url, autocommit=False), poolclass=NullPool)
    try:
        with engine.begin() as connection:
            driver = driver_of(connection)
            _require_suitable(driver)
            driver.execute("SET TRANSACTION ISOLATION LEVEL READ COMMITTED")
            driver.execute("SELECT pg_advisory_xact_lock(hashtext('belief-ledger migration'))")
            driver.execute("SET LOCAL ledger.scratch = on")  # It checks steps while it holds the heads.
            citus.begin_migration(driver)
            driver.execute(f"CREATE SCHEMA IF NOT EXISTS {SCHEMA}")
            refuse_newer(revision_of(driver))
            yield connection
    except DBAPIError as error:
        raise translate(cast("psycopg.Error", error.orig)) from error
    except psycopg.Error as error:
        raise translate(error) from error


def driver_of(connection: Connection) -> Driver:
    return cast("Driver", connection.connection.driver_connection)


def _require_suitable(driver: Driver) -> None:
    if driver.info.server_version < 150000:
        raise Unavailable("the ledger needs PostgreSQL 15 or later")
    if driver.info.parameter_status("server_encoding") != "UTF8":
        raise Unavailable("the ledger needs a database whose encoding is UTF8: create one with `createdb -E UTF8`")


def revision_of(driver: Driver) -> str | None:
    if driver.execute("SELECT to_regclass(%s)", [f"{SCHEMA}.alembic_version"]).fetchone() == (None,):
        return None
    row = driver.execute(f"SELECT version_num FROM {SCHEMA}.alembic_version").fetchone()
    return row[0] if row else None


def install(driver: Driver) -> bool:
    """Apply the SQL files, if the tables are at this release's revision. Return whether they are.

    To replace a function leaves its other signatures behind. So if the SQL has changed, the private ones are set aside,
    and dropped once the views call the new ones. Views stay, since users' own may depend on them.
    """
    if revision_of(driver) != REVISION:
        return False
    driver.execute(f"SET LOCAL search_path = {SCHEMA}, pg_temp; SET LOCAL client_min_messages = warning")
    private = (SCHEMA, "ledger_client") if driver.execute(INSTALLED_DIGEST).fetchone() != (sources.digest(),) else ()
    for schema in private:
        driver.execute(f"CREATE SCHEMA {schema}_retired")
        functions = "SELECT oid::regprocedure FROM pg_proc WHERE pronamespace = to_regnamespace(%s)"
        for (function,) in driver.execute(functions, [schema]).fetchall():
            driver.execute(f"ALTER FUNCTION {function} SET SCHEMA {schema}_retired".encode())
    _apply(driver)
    for schema in private:
        driver.execute(f"DROP SCHEMA {schema}_retired CASCADE")
    driver.execute(f"COMMENT ON SCHEMA ledger_client IS '{sources.digest()}'".encode())
    return True


def _apply(driver: Driver) -> None:
    if citus.is_distributed(driver):
        with forwarded(driver):
            _run(driver, (*sources.SQL_FILES, "db/citus"), plan_cache_mode="auto")
    else:
        _run(driver, sources.SQL_FILES, plan_cache_mode="force_generic_plan")


def _run(driver: Driver, files: Sequence[str], plan_cache_mode: str) -> None:
    constants = {**_constants(), "PLAN_CACHE_MODE": plan_cache_mode}
    for name in files:
        source = sources.read(name)
        for constant, value in constants.items():
            source = source.replace(f"@{constant}@", str(value))
        driver.execute(source.encode())


@cache
def _constants() -> dict[str, object]:
    """What `@NAME@` stands for in the SQL.

    PostgreSQL's own ideas of a letter and of case depend on the database's locale, which must not decide what is
    stored. So the two Unicode tables come from Python.
    """
    beyond_ascii = [chr(code) for code in range(128, sys.maxunicode + 1)]
    runs = groupby(beyond_ascii, key=lambda char: char.isalnum() or unicodedata.category(char) in ("Mn", "Mc"))
    letters = [list(run) for in_names, run in runs if in_names]
    folds = {char: char.casefold() for char in beyond_ascii if char.casefold() != char}
    return {
        **sources.LIMITS,
        "REVISION": REVISION,
        "DELETE_FROM_EVERY_TABLE": "".join(
            f"DELETE FROM {table.name} t WHERE is_in(t.ledger_id, lid); "
            for table in reversed(metadata.sorted_tables)
            if table.name != "ledgers" and "ledger_id" in table.columns
        ),
        "LETTERS": "".join(f"\\U{ord(run[0]):08x}-\\U{ord(run[-1]):08x}" for run in letters),
        "CASE_FOLDS": json.dumps(folds),
    }
