"""A ledger with something in every table, in a database that tests may copy and spoil."""

from contextlib import contextmanager
from dataclasses import dataclass

import psycopg
import pytest

from history import ingest, write_history, write_logs
from ledger import Ledger
from ledger.db.session import Session


@pytest.fixture(scope="session", name="ingest")
def _ingest():
    return ingest


@pytest.fixture(scope="session")
def history(server):
    """The name of a template database, whose ledger `default` has had every kind of write."""
    write_history(server.create_database("history", template="migrated"))
    return "history"


@pytest.fixture
def history_url(server, history):
    with server.temporary_database(template=history) as url:
        yield url


@dataclass
class Tamperer:
    """The owner and an auditor on one connection, so that each tampering can be checked and then rolled back."""

    session: Session
    ledger: Ledger
    head: str

    @contextmanager
    def trial(self):
        with self.session.transaction("auditor", keep=False) as connection:
            connection.execute("SET LOCAL ROLE NONE; SET LOCAL search_path = ledger_private")
            yield connection

    def problems(self, statements):
        with self.trial() as owner:
            owner.execute(statements)
            owner.execute("SET LOCAL ledger.uid = ''")  # As if it were opened afterwards.
            return self.ledger.check(self.head).problems


@pytest.fixture(scope="module")
def tamperer(server, history):
    with server.temporary_database(template=history) as url:
        write_logs(url)
        with psycopg.connect(url, autocommit=True) as owner:
            # Constraints do not bind an owner, so the check must not lean on them.
            for (drop,) in owner.execute(
                "SELECT format('ALTER TABLE %s DROP CONSTRAINT %I', conrelid::regclass, conname) FROM pg_constraint "
                "WHERE connamespace = 'ledger_private'::regnamespace AND contype IN ('c', 'f')"
            ).fetchall():
                owner.execute(drop)
        session = Session(url)
        with Ledger(session) as ledger:
            yield Tamperer(session, ledger, ledger.head())
