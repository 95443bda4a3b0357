"""`reason-worker --all`: which ledgers it visits, and in what order."""

import re
import threading
from contextlib import closing
from datetime import timedelta

import httpx
import psycopg
import pytest

from harness import database_time, earlier, hold_head, until
from ledger import Ledger
from ledger.jobs import agenda
from ledger.rules import engine
from records import add_sources, believed, derive, fact, rule
from workers import attempt
from workers.crew import Crew
from workers.schedule import Schedule
from workers.worker import Worker

RULE = rule("R", "p(?x) -> q(?x)")


@pytest.fixture
def crew(site, monkeypatch):
    monkeypatch.setenv("LEDGER_URL", site.url)
    with closing(Crew(Schedule.every("30m"), timedelta(minutes=1), threading.Event())) as made:
        yield made


def visit(site, crew, name="default"):
    """As if a tick had come."""
    site.owner.execute(f"UPDATE ledger_private.jobs SET next_due_at = {earlier('next_due_at')}", ["31m"])
    Worker(name, crew, on_the_agenda=True).look(overlooked=True)


def awake(site):
    return site.owner.execute("SELECT count(*) FROM ledger_private.agenda").fetchone()[0]


def users(url, count):
    for number in range(count):
        with Ledger.open(url, name=f"user {number}") as ledger:
            add_sources(ledger)
            derive(ledger, fact("E", "p(a)"), RULE)
            yield ledger.name


def concluded(url):
    with psycopg.connect(url) as connection:
        return {name for (name,) in connection.execute("SELECT ledger FROM audit.beliefs WHERE formula = 'q(a)'")}


def test_a_ledger_sleeps_once_its_jobs_have_seen_it_all_and_a_write_wakes_it(site, crew):
    derive(site.ledger, fact("E", "p(a)"), RULE)
    assert agenda.due(site.session, 9) == ["default"]
    Worker("default", crew, on_the_agenda=True).look()
    assert believed(site.ledger, "q(_)") == ["q(a)"]
    assert (agenda.due(site.session, 9), awake(site)) == ([], 1)  # Its own steps are for the next tick.
    visit(site, crew)
    assert awake(site) == 0
    assert agenda.overlooked(site.session, crew.jobs, crew.setup) == []

    site.owner.execute(f"UPDATE ledger_private.jobs SET next_due_at = {earlier('next_due_at')}", ["9d"])
    derive(site.ledger, fact("E", "p(b)"))
    assert agenda.due(site.session, 9) == ["default"]
    assert not site.ledger.status().stuck


def test_a_write_that_is_under_way_keeps_its_ledger_awake(site, crew):
    visit(site, crew)
    with psycopg.connect(site.url) as writer:
        hold_head(writer, site.ledger)
        visit(site, crew)
        assert awake(site) == 1


def test_a_sleeping_ledger_wakes_for_an_expiry_a_question_or_a_worker_that_can_do_more(site, crew):
    expiry = database_time(site.ledger) + timedelta(days=3)
    derive(site.ledger, fact("E", "p(a)", valid_until=expiry.isoformat()))
    visit(site, crew)
    assert site.owner.execute("SELECT wake_at FROM ledger_private.agenda").fetchall() == [(expiry,)]
    assert agenda.overlooked(site.session, crew.jobs, "with a judge") == ["default"]
    assert agenda.overlooked(site.session, [*crew.jobs, "remember"], None) == ["default"]
    site.ledger.queue_question("Why?")
    assert agenda.due(site.session, 9) == ["default"]


def test_a_long_job_gives_way_and_goes_on_after_those_that_waited(site, crew, monkeypatch):
    monkeypatch.setattr(attempt, "TURN_SECONDS", 0)
    monkeypatch.setattr(engine, "_CHANGES_AT_ONCE", 5)
    monkeypatch.setattr(crew, "jobs", ["reason"])
    monkeypatch.setattr(crew, "others_wait", lambda: True)
    derive(site.ledger, RULE, *(fact(f"E{n}", f"p({n})") for n in range(12)))
    others, counts = list(users(site.url, 2)), []
    for _ in range(3):
        Worker("default", crew, on_the_agenda=True).look()
        counts.append(len(believed(site.ledger, "q(_)")))
        assert agenda.due(site.session, 9) == [*others, "default"]
    assert counts == sorted(set(counts))
    assert counts[-1] == 12


def test_workers_share_new_ledgers_pass_over_a_stalled_one_and_hold_few_connections(site, start):
    derive(site.ledger, fact("E", "p(a)"), RULE)
    with psycopg.connect(site.url) as stalled:
        hold_head(stalled, site.ledger)
        workers = [start(site.url, "--all", "--every", "1s", "--health", "0") for _ in range(2)]
        for worker in workers:
            worker.says("serves every ledger")
        names = set(users(site.url, 12))
        until(lambda: concluded(site.url) == names, lambda: workers[0].log)
        connections = """SELECT count(*) FROM pg_stat_activity
                         WHERE datname = current_database() AND application_name = 'belief-ledger'"""
        assert site.owner.execute(connections).fetchone()[0] <= 2 * 7 + 2
        with Ledger.open(site.url, name="user 0") as ledger:
            ledger.delete()
    until(lambda: "default" in concluded(site.url) and not awake(site), lambda: workers[0].log)
    assert "user 0" not in [each.ledger for each in site.ledger.ledgers()]
    assert not any("ERROR" in worker.log for worker in workers)
    port = re.search(r"port (\d+)", workers[0].log)[1]
    assert httpx.get(f"http://127.0.0.1:{port}/health", trust_env=False).status_code == 200


def test_a_worker_with_no_database_is_not_healthy(tmp_path, start):
    worker = start(f"postgresql:///ledger?host={tmp_path}", "--all", "--health", "0")
    worker.says("waiting: cannot connect")
    port = re.search(r"port (\d+)", worker.log)[1]
    assert httpx.get(f"http://127.0.0.1:{port}/health", trust_env=False).status_code == 503


def test_once_serves_each_ledger_that_the_login_may_use(url, ledger, login, start):
    derive(ledger, fact("E", "p(a)"), RULE)
    worker = start(login("writer", "verifier").url, "--all", "--once")
    assert worker.wait() == 0
    assert believed(ledger, "q(_)") == ["q(a)"]
    assert set(re.findall(r"INFO +(\S+)", worker.log)) == {ledger.name}


def test_rules_are_applied_while_every_thread_that_may_ask_a_model_is_waiting(site, crew, monkeypatch):
    monkeypatch.setattr(crew, "jobs", ["answer", "reason"])
    monkeypatch.setattr(crew, "asking_models", threading.Semaphore(0))
    derive(site.ledger, fact("E", "p(a)"), RULE)
    visit(site, crew)
    assert believed(site.ledger, "q(_)") == ["q(a)"]
    assert ([job.name for job in site.ledger.status().jobs], awake(site)) == (["reason"], 1)


def test_a_new_worker_looks_at_a_ledger_that_a_slower_one_has_put_off(site, crew):
    derive(site.ledger, fact("E", "p(a)"), RULE)
    visit(site, crew)
    assert (awake(site), agenda.due(site.session, 9)) == (1, [])
    assert [agenda.overlooked(site.session, crew.jobs, setup) for setup in (crew.setup, None)] == [["default"], []]
