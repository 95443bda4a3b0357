"""Databases and processes for tests."""

import json
import os
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import urlencode
from uuid import uuid4

import psycopg
import pytest
from psycopg.conninfo import conninfo_to_dict

from ledger.db.embedded import binaries
from ledger.db.embedded.account import Account

ROOT = Path(__file__).resolve().parents[1]
BIN = Path(sys.executable).parent
CITUS_URL = os.environ.get("LEDGER_TEST_CITUS_URL")


def postgres_program(name):
    """A program of the PostgreSQL that the tests run on."""
    return binaries.find_server(Account.for_new_cluster()) / name


def with_settings(url, **changed):
    return "postgresql://?" + urlencode({**conninfo_to_dict(url), **changed}).replace("+", "%20")


class Server:
    def __init__(self, url):
        self.url = url

    def execute(self, statement):
        with psycopg.connect(self.url, autocommit=True) as connection:
            connection.execute(statement)

    def create_database(self, name, template="template0"):
        self.execute(f"CREATE DATABASE {name} TEMPLATE {template}")
        return with_settings(self.url, dbname=name)

    @contextmanager
    def temporary_database(self, template="template0"):
        name = f"test_{uuid4().hex}"
        try:
            yield self.create_database(name, template)
        finally:
            self.drop_database(name)

    def drop_database(self, name):
        self.execute(f"DROP DATABASE IF EXISTS {name} WITH (FORCE)")


class Citus(Server):
    """A cluster that outlives the tests, by its coordinator. A database is one of the same name on every node."""

    def __init__(self, url):
        super().__init__(url)
        with psycopg.connect(url) as connection:
            self._addresses = connection.execute("SELECT * FROM citus_get_active_worker_nodes()").fetchall()
            self._coordinator = (connection.info.host, connection.info.port)
        self.workers = [Server(with_settings(url, host=host, port=port)) for host, port in self._addresses]
        self._prefix = f"run_{uuid4().hex[:8]}_"
        self._names = set()

    def create_database(self, name, template="template0"):
        self._names.add(name)
        template = template if template == "template0" else self._prefix + template
        for node in (self, *self.workers):
            # Citus keeps a process of its own in each database, and one that is in use cannot be copied.
            node.execute(f"SELECT pg_terminate_backend(pid, 10000) FROM pg_stat_activity WHERE datname = '{template}'")
            Server.create_database(node, self._prefix + name, template)
        return with_settings(self.url, dbname=self._prefix + name)

    def drop_database(self, name):
        for node in (self, *self.workers):
            Server.drop_database(node, self._prefix + name)
        self._names.discard(name)

    def close(self):
        for name in list(self._names):
            self.drop_database(name)

    def enlist(self, url):
        """Give a database the extension and the workers, and few shards."""
        database = conninfo_to_dict(url)["dbname"]
        for node in (self, *self.workers):
            Server(with_settings(node.url, dbname=database)).execute("CREATE EXTENSION citus")
        with psycopg.connect(url, autocommit=True) as connection:
            connection.execute(f"ALTER DATABASE {database} SET citus.shard_count = 4")
            connection.execute("SELECT citus_set_coordinator_host(%s, %s)", self._coordinator)
            for host, port in self._addresses:
                connection.execute("SELECT citus_add_node(%s, %s::integer)", [host, port])
        return url


class Command:
    """`run` returns the finished process. Calling it adds --json, requires exit status 0, and returns the rows."""

    def __init__(self, env, program="ledger"):
        self.env = env
        self.program = BIN / program

    def run(self, *args, stdin="", **env):
        command = [self.program, *map(str, args)]
        done = subprocess.run(
            command, input=stdin, env={**self.env, **env}, capture_output=True, text=True, timeout=300
        )
        assert "Traceback" not in done.stderr, done.stderr
        return done

    def __call__(self, *args, stdin=""):
        done = self.run(*args, "--json", stdin=stdin)
        assert done.returncode == 0, done.stderr
        return [json.loads(line) for line in done.stdout.splitlines()]


def turn_to(session, name):
    """Serve another ledger. A new connection would compile every function again."""
    session.name, session.uid = name, None


def database_time(ledger):
    return ledger.sql("SELECT clock_timestamp() AS now")[0]["now"]


def wait_until_after(ledger, moment):
    while database_time(ledger) <= moment:
        time.sleep(0.05)


def until(condition, what=lambda: ""):
    """Wait for the condition's first true value. The deadline only ends a test that would hang."""
    deadline = time.monotonic() + 300
    while not (found := condition()):
        assert time.monotonic() < deadline, f"it never happened\n{what()}"
        time.sleep(0.02)
    return found


def earlier(column):
    """SQL for a column's time less an interval, which is a parameter. Citus takes only this immutable form."""
    return f"timezone('UTC', timezone('UTC', {column}) - %s::interval)"


def hold_head(connection, ledger):
    """Keep the ledger's writers waiting until the connection's transaction ends."""
    connection.execute("UPDATE ledger_private.ledgers SET position = position WHERE name = %s", [ledger.name])


def someone_waits(connection):
    """Whether any statement is waiting for a lock."""
    query = "SELECT FROM citus_lock_waits" if CITUS_URL else "SELECT FROM pg_locks WHERE NOT granted"
    return connection.execute(query).rowcount > 0


def not_on_citus(reason):
    return pytest.mark.skipif(bool(CITUS_URL), reason=f"on Citus, {reason}")


counts_rows_read = not_on_citus("rows are read on a worker, and counted there")
edits_by_hand = not_on_citus("the tables cannot be edited by hand in this way")
needs_triggers = not_on_citus("a table can have no trigger")
