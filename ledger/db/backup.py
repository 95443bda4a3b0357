"""Backs up every ledger of a database, and restores them.

A backup is a line of ours, then each table's rows as COPY writes them, all gzipped. Restoring runs none of that text:
this release builds the schema, and only the rows are copied in. So a file cannot bring functions or grants with it, and
it loads into any version of PostgreSQL, older ones too.

pg_dump is not used: it changes its session's settings, which behind a pooler are the next client's.
"""

import gzip
import re
import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from graphlib import TopologicalSorter
from pathlib import Path
from typing import IO, LiteralString

import psycopg
from alembic import command
from alembic.script import ScriptDirectory
from psycopg import errors, sql

from ledger import progress
from ledger.db.citus import is_distributed
from ledger.db.connection import REVISION, Driver, connect, refuse_newer, translate
from ledger.db.schema import alembic_config, driver_of, migrating, revision_of
from ledger.db.tables import SCHEMA
from ledger.errors import BadInput, NotAllowed, Unavailable
from ledger.files import new_file

_TITLE = "-- belief-ledger backup, schema revision "
_COPY = re.compile(rf"COPY {SCHEMA}\.(\w+) \((.*)\) FROM stdin;\n")
_END_OF_ROWS = b"\\.\n"
# The release fills these tables itself.
_NOT_COPIED = ("alembic_version",)
_PIECE_BYTES = 1024 * 1024
# Values are spelled so that any server reads them back exactly, and a row that a policy would hide is an error.
# On Citus, one connection to each worker means one snapshot of it.
_BEGIN_BACKUP = """
    BEGIN ISOLATION LEVEL REPEATABLE READ, READ ONLY;
    SET LOCAL DateStyle = ISO; SET LOCAL IntervalStyle = postgres; SET LOCAL extra_float_digits = 3;
    SET LOCAL row_security = off; SET LOCAL statement_timeout = 0; SET LOCAL idle_in_transaction_session_timeout = 0;
    SET LOCAL citus.max_adaptive_executor_pool_size = 1
"""


@dataclass(frozen=True, slots=True)
class CopiedLedger:
    ledger: str
    head: str


def back_up(url: str, file: Path, *, overwrite: bool = False) -> list[CopiedLedger]:
    """Write all ledgers, as they stand at one moment, to a file that appears whole or not at all."""
    try:
        with new_file(file, overwrite) as target, connect(url) as driver:
            driver.execute(_BEGIN_BACKUP)
            ((revision,),) = driver.execute(f"SELECT version_num FROM {SCHEMA}.alembic_version").fetchall()
            refuse_newer(revision)
            with gzip.GzipFile("", "wb", compresslevel=3, fileobj=target) as packed:
                packed.write(f"{_TITLE}{revision}\n".encode())
                _dump(driver, packed)
            return _ledgers(driver)
    except errors.UndefinedTable:
        raise Unavailable("the database has no ledger schema, so there is nothing to back up") from None
    except errors.InsufficientPrivilege:
        raise NotAllowed("a backup reads the private tables. Run it as the database's owner.") from None
    except psycopg.Error as error:
        raise translate(error) from error
    except OSError as error:
        raise Unavailable(f"cannot write {file}: {error.strerror}") from error


def restore(url: str, source: IO[bytes], name: str) -> list[CopiedLedger]:
    """Load a backup into a database that has no ledgers, in one transaction. `name` is the file's, for messages."""
    backup = _Backup(source, name)
    revisions = ScriptDirectory.from_config(alembic_config(url))
    if backup.revision not in {script.revision for script in revisions.walk_revisions()}:
        raise BadInput(
            f"{name} has schema revision {backup.revision}, and this code has {REVISION}. Upgrade belief-ledger."
        )
    with migrating(url) as connection:
        driver, config = driver_of(connection), alembic_config(url, connection)
        if is_distributed(driver):
            raise BadInput("this database is distributed. Restore into a new one, then run `ledger db distribute`.")
        if (revision_of(driver) or "") > backup.revision:
            raise BadInput("the database's schema is newer than the backup's. Restore into a new database.")
        driver.execute("SET LOCAL statement_timeout = 0")
        command.upgrade(config, backup.revision)
        _load(driver, backup)
        command.upgrade(config, REVISION)
        return _ledgers(driver)


def _ledgers(driver: Driver) -> list[CopiedLedger]:
    rows = driver.execute(f"SELECT name, position, hash FROM {SCHEMA}.ledgers ORDER BY ledger_id")
    return [CopiedLedger(name, f"{position}:{digest.hex():0<64}") for name, position, digest in rows]


def _tables(driver: Driver) -> dict[str, list[str]]:
    """The tables that are copied, with their sorted columns. Each comes after those that it refers to."""
    rows = driver.execute(
        """
        SELECT c.relname,
               ARRAY(SELECT attname::text FROM pg_attribute WHERE attrelid = c.oid AND attnum > 0 AND NOT attisdropped),
               ARRAY(SELECT other.relname::text FROM pg_constraint k JOIN pg_class other ON other.oid = k.confrelid
                     WHERE k.conrelid = c.oid AND other.oid <> c.oid)
        FROM pg_class c WHERE c.relnamespace = %s::regnamespace AND c.relkind = 'r' ORDER BY 1
        """,
        [SCHEMA],
    ).fetchall()
    columns = {table: sorted(names) for table, names, _ in rows}
    order = TopologicalSorter({table: referred for table, _, referred in rows}).static_order()
    return {table: columns[table] for table in order if table not in _NOT_COPIED}


def _copy(statement: LiteralString, table: str, columns: list[str]) -> sql.Composed:
    names = sql.SQL(", ").join(map(sql.Identifier, columns))
    return sql.SQL(statement).format(table=sql.Identifier(SCHEMA, table), columns=names)


def _dump(driver: Driver, target: gzip.GzipFile) -> None:
    for table, columns in progress.each("copying tables", _tables(driver).items()):
        piece = bytearray(f"COPY {SCHEMA}.{table} ({', '.join(columns)}) FROM stdin;\n".encode())
        # A query, since Citus copies a table's shards outside the transaction, each at a moment of its own.
        with driver.cursor().copy(_copy("COPY (SELECT {columns} FROM {table}) TO STDOUT", table, columns)) as rows:
            for row in rows:
                piece += row
                if len(piece) >= _PIECE_BYTES:
                    target.write(piece)
                    piece.clear()
        target.write(piece + _END_OF_ROWS)


class _Backup:
    """Reads a backup once, in pieces. A file that is cut short or damaged fails gzip's check by its end."""

    def __init__(self, source: IO[bytes], name: str) -> None:
        self._name = name
        self._unpacked = gzip.GzipFile(mode="rb", fileobj=source)
        title = self._piece().decode(errors="replace")
        if not (found := re.fullmatch(rf"{_TITLE}(\w{{1,32}})\n", title)):
            raise self.fault("its first line is not a backup's")
        self.revision = found[1]

    def fault(self, problem: str) -> BadInput:
        return BadInput(f"{self._name} is not a whole backup from `ledger db backup`: {problem}. Nothing was restored.")

    def tables(self) -> Iterator[tuple[str, list[str]]]:
        """Each table's name and columns. Its `rows` are to be read before the next."""
        while piece := self._piece():
            if found := _COPY.fullmatch(piece.decode(errors="replace")):
                yield found[1], found[2].split(", ")

    def rows(self) -> Iterator[bytes]:
        at_line_start = True
        while piece := self._piece():
            if at_line_start and piece == _END_OF_ROWS:
                return
            at_line_start = piece.endswith(b"\n")
            yield piece
        raise self.fault("it ends in the middle of a table")

    def _piece(self) -> bytes:
        try:
            return self._unpacked.readline(_PIECE_BYTES)
        except EOFError:
            raise self.fault("it is cut short") from None
        except (gzip.BadGzipFile, zlib.error):
            raise self.fault("it is damaged, or another kind of file") from None
        except OSError as error:
            raise BadInput(f"{self._name}: {error.strerror}") from None


def _load(driver: Driver, backup: _Backup) -> None:
    awaited = _empty_tables(driver)
    for table, columns in progress.each("restoring tables", backup.tables(), len(awaited)):
        if sorted(columns) != awaited.pop(table, None):
            raise backup.fault(f"its table {table} is not the schema's")
        try:
            with driver.cursor().copy(_copy("COPY {table} ({columns}) FROM STDIN", table, columns)) as copy:
                for piece in backup.rows():
                    copy.write(piece)
        except (psycopg.DataError, psycopg.IntegrityError, errors.ProgramLimitExceeded) as error:
            raise backup.fault(f"in {table}, {error.diag.message_primary}") from None
    if awaited:
        raise backup.fault(f"it lacks the table {min(awaited)}")
    ((next_id,),) = driver.execute(f"SELECT coalesce(max(ledger_id), 0) + 1 FROM {SCHEMA}.ledgers").fetchall()
    driver.execute(f"ALTER TABLE {SCHEMA}.ledgers ALTER ledger_id RESTART WITH {next_id:d}")


def _empty_tables(driver: Driver) -> dict[str, list[str]]:
    """The tables to fill, with their sorted columns. They stay empty, since every write begins at `ledgers`."""
    driver.execute(f"LOCK TABLE {SCHEMA}.ledgers IN EXCLUSIVE MODE")
    if present := _ledgers(driver):
        raise BadInput(f"the database already has a ledger, {present[0].ledger!r}. Restore into one that has none.")
    tables = _tables(driver)
    for table in tables:
        if driver.execute(sql.SQL("SELECT FROM {} LIMIT 1").format(sql.Identifier(SCHEMA, table))).rowcount:
            raise BadInput(f"the database has rows of a ledger in {table}. Restore into one that has none.")
    return tables
