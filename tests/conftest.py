"""Every test runs on a real PostgreSQL: an embedded server of the run's own, or LEDGER_TEST_CITUS_URL's cluster."""

import os
from contextlib import ExitStack, closing
from uuid import uuid4

import psycopg
import pytest
from hypothesis import HealthCheck, settings

from harness import CITUS_URL, Citus, Command, Server, with_settings
from ledger import Ledger
from ledger.db import schema
from ledger.db.embedded import cluster
from ledger.db.embedded.server import EmbeddedServer
from ledger.db.session import Session
from records import add_sources

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


@pytest.hookimpl(optionalhook=True)
def pytest_xdist_auto_num_workers():
    """One more than the cores, since many tests wait for a timer or a process."""
    return min(os.cpu_count(), 8) + 1


@pytest.fixture(scope="session", autouse=True)
def _no_settings_of_the_user(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        for name in list(os.environ):
            if name.startswith("LEDGER_") and not name.startswith(("LEDGER_TEST_", "LEDGER_POSTGRES_BIN")):
                patch.delenv(name)
        patch.setenv("LEDGER_EMBEDDING_MODEL", "none")  # But for the tests of meaning.
        patch.setenv("LEDGER_SPOOL", str(tmp_path_factory.mktemp("spool")))
        yield


@pytest.fixture(scope="session")
def server(tmp_path_factory):
    if CITUS_URL:
        with closing(Citus(CITUS_URL)) as citus:
            schema.distribute(migrated := citus.enlist(citus.create_database("migrated")))
            # Tests that edit rows by hand count on the first ledger's id.
            Server(migrated).execute("INSERT INTO ledger_citus.earlier_ledgers VALUES ('default', 1)")
            yield citus
        return
    embedded = EmbeddedServer(tmp_path_factory.mktemp("server"))
    try:
        with pytest.MonkeyPatch.context() as patch:
            # Each DROP DATABASE would wait for the disk. Tests of durability start servers of their own.
            patch.setattr(cluster, "_SETTINGS", (*cluster._SETTINGS, "fsync=off"))
            running = Server(embedded.start())
        schema.upgrade(running.create_database("migrated"))
        yield running
    finally:
        embedded.stop()


@pytest.fixture(scope="session")
def url(server):
    """A database that tests share, each in a ledger of its own."""
    return server.create_database("shared", template="migrated")


@pytest.fixture
def own_url(server):
    """A migrated database for a test that alters or reads all of one."""
    with server.temporary_database(template="migrated") as created:
        yield created


@pytest.fixture
def empty_url(server):
    with server.temporary_database() as created:
        yield created


@pytest.fixture
def ledger(url):
    """A new ledger with the sources of `records.SOURCES`, opened by an administrator who is also a verifier."""
    with Ledger.open(url, name=f"test-{uuid4().hex[:12]}") as opened:
        add_sources(opened)
        yield opened


@pytest.fixture
def owner(url):
    """The database's owner, in plain SQL."""
    with psycopg.connect(url, autocommit=True) as connection:
        yield connection


@pytest.fixture
def login(url, owner, ledger):
    """Makes real logins: `login("writer", sources=["log"])` has that role, the `ledger` and those sources."""
    with ExitStack() as stack:

        def make(*roles, sources=(), granted=True):
            name = f"login_{uuid4().hex[:12]}"
            owner.execute(f"CREATE ROLE {name} LOGIN")
            for role in roles:
                owner.execute(f"GRANT ledger_{role} TO {name}")
            if granted:
                ledger.grant(name)
            for source in sources:
                ledger.grant(name, source=source)
            return Login(name, with_settings(url, user=name), ledger.name, stack)

        yield make


@pytest.fixture
def session(url, ledger):
    with closing(Session(url, ledger.name)) as opened:
        yield opened


@pytest.fixture
def session_of(ledger, login):
    """A session of a new login with some roles."""
    with ExitStack() as stack:
        yield lambda *roles: stack.enter_context(closing(Session(login(*roles).url, ledger.name)))


class Login:
    def __init__(self, name, url, ledger_name, stack):
        self.name, self.url, self._ledger_name, self._stack = name, url, ledger_name, stack

    def sql(self):
        return self._stack.enter_context(psycopg.connect(self.url, autocommit=True))

    def ledger(self):
        return self._stack.enter_context(Ledger.open(self.url, name=self._ledger_name))


@pytest.fixture
def cli(url, ledger):
    """The `ledger` command, in a process of its own, on the `ledger` fixture's ledger."""
    return Command({**os.environ, "LEDGER_URL": url, "LEDGER_NAME": ledger.name})
