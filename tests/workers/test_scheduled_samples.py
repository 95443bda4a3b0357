"""The worker draws the blind audit's samples, with no role but its own."""

import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from datetime import timedelta

import pytest

from harness import earlier
from ledger.db.session import Session
from records import derive, fact, rule
from workers.crew import Crew
from workers.jobs import Turn, sample
from workers.worker import Worker

WEEKLY = [("consequential", 1), ("deep", 1), ("random", 100), ("routing", 1)]


@pytest.fixture
def account(login, monkeypatch):
    made = login("writer", "verifier")
    monkeypatch.setenv("LEDGER_URL", made.url)
    return made


def start_a_worker(ledger):
    with closing(Crew(None, timedelta(minutes=1), threading.Event())) as crew:
        assert Worker(ledger.name, crew).run_once()


def drawn(ledger, after=0):
    return sorted((one.kind, one.size) for one in ledger.samples() if one.scheduled and one.sample_id > after)


def let_pass(owner, account, time):
    moved = f"UPDATE ledger_private.samples SET drawn_at = {earlier('drawn_at')} WHERE login = %s"
    owner.execute(moved, [time, account.name])


def test_each_sample_is_drawn_once_a_period_however_often_workers_restart(ledger, account, owner):
    derive(ledger, *(fact(f"E{i}", f"p({i})") for i in range(110)), rule("R", "p(?x) -> q(?x)"))
    ledger.route("Write a poem.", keep_text=True)
    start_a_worker(ledger)
    assert drawn(ledger) == [("daily", 3), ("random", 100), ("routing", 1)]

    ledger.record_use(ledger.beliefs("q(7)")[0].belief_id, "alert", tier=3)
    derive(ledger, fact("E", "p(200)"))
    ledger.draw_sample("deep", seed=1)  # One drawn by hand does not stand in for the week's.
    for _ in range(2):
        start_a_worker(ledger)
        assert drawn(ledger) == sorted([("daily", 3), *WEEKLY])

    let_pass(owner, account, "7 days")
    start_a_worker(ledger)
    assert drawn(ledger, after=6) == sorted([("daily", 1), *WEEKLY])


def test_workers_that_draw_at_the_same_moment_draw_once_between_them(ledger, account):
    derive(ledger, fact("E", "p(1)"), rule("R", "p(?x) -> q(?x)"))
    ledger.reason()
    together = threading.Barrier(4)

    def draw(_):
        with closing(Session(account.url, ledger.name)) as session:
            together.wait(60)
            return sample(Turn(session, lambda: False, lambda: False)).summary

    with ThreadPoolExecutor(4) as pool:
        assert sorted(pool.map(draw, range(4))).count("drew no sample") == 3
    assert drawn(ledger) == [("daily", 1), ("random", 1)]


def test_nothing_is_drawn_where_nothing_was_derived(ledger, account):
    derive(ledger, fact("E", "p(1)"))
    start_a_worker(ledger)
    assert ledger.samples() == []
