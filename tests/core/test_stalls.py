"""A client that stops in mid-write holds its own ledger for a while, and nothing else."""

import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import psycopg
import pytest
from psycopg.types.json import Jsonb

from harness import not_on_citus, someone_waits, until, with_settings
from ledger import Ledger, Unavailable, limits
from ledger.agent.pool import Pool
from ledger.db import schema, sources
from ledger.db.session import Session
from ledger.errors import Busy
from ledger.jobs import leases
from records import add_sources, derive, fact

SAID = Jsonb({"producer": "psql", "evidence_nodes": [{"evidence_id": "E", "source": "log", "claim": "not committed"}]})


def stall(url, name):
    connection = psycopg.connect(url)
    connection.execute("SELECT ledger.submit(%s, %s)", [name, SAID])
    return closing(connection)


@pytest.fixture
def hasty_url(own_url, monkeypatch):
    """Its schema lets a holder idle for one second."""
    with monkeypatch.context() as patch:
        patch.setattr(schema, "_constants", lambda known=schema._constants: known() | {"IDLE_SECONDS": 1})
        schema.upgrade(own_url)
    with Ledger.open(own_url) as ledger:
        add_sources(ledger)
    return own_url


def test_a_waiter_outlasts_an_idle_holder_which_is_ended_within_half_a_minute():
    assert sources.LIMITS["IDLE_SECONDS"] < limits.WAIT_SECONDS <= 30


@pytest.mark.parametrize("then", ["SELECT", "SET idle_in_transaction_session_timeout = 0"])
def test_a_holder_that_idles_is_ended_even_if_it_lifts_the_timeout(hasty_url, then):
    with stall(hasty_url, "default") as stalled, Ledger.open(hasty_url) as ledger:
        stalled.execute(then)
        assert derive(ledger, fact("E", "up(db1)")).nodes == {"E": 1}


def test_a_scratch_ledger_may_idle(hasty_url):
    with (
        closing(Session(hasty_url)) as session,
        closing(session.scratch("test")) as scratch,
        scratch.transaction("admin", keep=False),
    ):
        add_sources(ledger := Ledger(scratch))
        time.sleep(1.5)
        assert derive(ledger, fact("E", "up(db1)")).status == "recorded"


@not_on_citus("the holder is a process of a worker's")
def test_a_wait_has_a_deadline_and_its_error_and_status_name_the_holder(url, ledger, login, monkeypatch):
    writer = login("writer", sources=["log"])
    monkeypatch.setattr(leases, "_LONG_HOLD", leases.timedelta(0))
    with stall(writer.url, ledger.name) as stalled:
        named = f"process {stalled.info.backend_pid} of {writer.name}"
        impatient = Ledger.open(with_settings(url, options="-c lock_timeout=50"), name=ledger.name)
        with impatient, pytest.raises(Busy, match=named):
            derive(impatient, fact("E", "up(db1)"))
        assert named in ledger.status().problems[0]
        assert ledger.beliefs() == []
    until(lambda: not ledger.status().stuck)


def test_a_ledgers_queue_takes_only_its_share_of_a_pool(url, ledger, owner):
    def write(name):
        with pool.as_login(name) as session:
            Ledger(session).add_source("late", "system")

    with closing(Pool(url, size=3, wait_seconds=1)) as pool, ThreadPoolExecutor(4) as threads:
        with stall(url, ledger.name):
            first = threads.submit(write, ledger.name)
            until(lambda: someone_waits(owner))
            queued = [threads.submit(write, ledger.name) for _ in range(3)]
            write(f"{ledger.name} beside")
            assert all(isinstance(each.exception(), Unavailable) for each in queued)
        first.result()
