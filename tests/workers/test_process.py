"""`reason-worker` as real processes."""

import os
import signal

import pytest

from harness import Command, needs_triggers, until
from ledger import Ledger
from ledger.db import schema
from ledger.db.embedded.server import EmbeddedServer
from records import add_sources, believed, derive, fact, rule

ITEMS = 20


def two_rounds_of_work(ledger):
    facts = [fact(f"E{i}", f"p({i})") for i in range(ITEMS)]
    derive(ledger, *facts, rule("R1", "p(?x) -> q(?x)"), rule("R2", "q(?x) -> r(?x)"))


def assert_done_exactly_once(ledger):
    assert len(believed(ledger, "q(_)")) == len(believed(ledger, "r(_)")) == ITEMS
    (counts,) = ledger.sql(
        "SELECT (SELECT count(*) FROM audit.nodes WHERE transform_type IS NOT NULL) AS steps,"
        "       (SELECT count(*) FROM audit.verifier_results) AS verdicts"
    )
    assert set(counts.values()) == {2 * ITEMS}


@pytest.fixture
def command(url):
    return Command({**os.environ, "LEDGER_URL": url}, "reason-worker")


def test_once_checks_and_reasons_in_each_ledger_and_schedules_nothing(site, start):
    site.submit_unchecked()
    with Ledger.open(site.url, name="other") as other:
        add_sources(other)
        two_rounds_of_work(other)
        worker = start(site.url, "--once", "--ledger", "default", "--ledger", "unwritten", "--ledger", "other")
        assert worker.wait() == 0
        assert_done_exactly_once(other)
    assert "x and y" in believed(site.ledger)
    for line in ("default verify: checked 1 step in ", "other reason: derived 40 steps in ", "has had no write yet"):
        assert line in worker.log
    assert [(job.next_due_at, job.holder) for job in site.ledger.status().jobs] == [(None, None)] * 3


def test_the_first_run_awaits_the_ledgers_first_write(own_url, start):
    worker = start(own_url, "--lease", "1s")
    worker.says("every 30m")
    worker.says("has had no write yet")
    with Ledger.open(own_url) as ledger:
        ledger.add_source("log", "system")
        worker.says("default reason: derived")


@needs_triggers
def test_two_workers_serve_each_tick_once_between_them(site, start):
    site.owner.execute("""
        CREATE TABLE public.runs (name text, started_at timestamptz);
        CREATE FUNCTION public.note() RETURNS trigger LANGUAGE plpgsql AS
            $$ BEGIN INSERT INTO public.runs VALUES (NEW.name, NEW.started_at); RETURN NEW; END $$;
        CREATE TRIGGER note AFTER UPDATE ON ledger_private.jobs FOR EACH ROW
            WHEN (NEW.started_at IS DISTINCT FROM OLD.started_at) EXECUTE FUNCTION public.note()""")
    workers = [start(site.url, "--every", "1s") for _ in range(2)]
    for worker in workers:
        worker.says("default reason:")  # Each start asks for a run of its own.
    site.owner.execute("DELETE FROM public.runs")
    two_rounds_of_work(site.ledger)
    gaps = """SELECT started_at - lag(started_at) OVER (ORDER BY started_at) >= '1s' FROM public.runs
              WHERE name = 'reason' ORDER BY started_at OFFSET 1"""
    until(lambda: len(site.owner.execute(gaps).fetchall()) >= 2 and len(believed(site.ledger, "r(_)")) == ITEMS)
    assert all(a_tick_apart for (a_tick_apart,) in site.owner.execute(gaps))
    assert_done_exactly_once(site.ledger)


def test_a_live_worker_keeps_its_job_and_a_killed_ones_is_taken_over_before_the_next_tick(site, start):
    two_rounds_of_work(site.ledger)
    site.close_gate(after=ITEMS)
    first = start(site.url, "--lease", "2s")
    until(site.at_gate)
    second = start(site.url, "--lease", "2s")
    second.says("waiting for another worker")
    renewed = "SELECT leased_until > started_at + '4.5s' FROM ledger_private.jobs WHERE name = 'reason'"
    until(lambda: site.owner.execute(renewed).fetchone()[0])
    assert site.job("reason").holder.endswith(f":{first.pid}")
    assert believed(site.ledger, "r(_)") == []

    first.kill()
    site.open_gate()
    second.says("reason: derived")
    until(lambda: site.job("reason").last_success_at)
    assert_done_exactly_once(site.ledger)
    assert site.job("reason").failed_tries == 0


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT], ids=["SIGTERM", "SIGINT"])
def test_a_signal_in_mid_statement_stops_the_worker_and_frees_the_job(site, start, number):
    two_rounds_of_work(site.ledger)
    site.close_gate(after=ITEMS)
    worker = start(site.url, "--lease", "1h")
    until(site.at_gate)
    worker.signal(number)
    assert worker.wait() == 0
    assert "the worker is stopping" in worker.log
    assert site.at_gate() == []
    job = site.job("reason")
    assert (job.holder, job.failed_tries, job.last_success_at) == (None, 0, None)

    site.open_gate()
    assert start(site.url, "--once").wait() == 0
    assert_done_exactly_once(site.ledger)


def test_a_worker_that_has_lost_its_lease_stops_work(site, start):
    site.submit_unchecked()
    site.close_gate()
    worker = start(site.url, "--lease", "4s")
    until(site.at_gate)
    site.owner.execute(
        "UPDATE ledger_private.jobs SET lease = gen_random_uuid(), leased_to = 'rival', leased_until = now() + '1h'"
    )
    worker.says("its lease was lost")
    assert site.at_gate() == []
    assert site.job("verify").holder == "rival"


def test_a_job_that_always_fails_is_parked_without_its_words_until_retried(site, start):
    site.submit_unchecked()
    site.before_each_verdict("RAISE division_by_zero USING MESSAGE = 'private words'")
    worker = start(site.url, "--lease", "1s")
    worker.says("verify: parked")
    assert worker.log.count("verify: failed") == worker.log.count("private words") == 3
    assert "private" not in str(site.owner.execute("SELECT * FROM ledger_private.jobs").fetchall())
    until(lambda: site.job("reason").last_success_at)

    shown = site.cli.run("status")
    assert shown.returncode == 1
    assert "DivisionByZero (SQLSTATE 22012)" in shown.stdout
    assert "`ledger retry verify`" in shown.stdout
    assert start(site.url, "--once").wait() == 1

    site.before_each_verdict("NULL")
    assert site.cli("retry", "verify") == [{"job": "verify"}]
    until(lambda: site.job("verify").last_success_at)
    assert "x and y" in believed(site.ledger)
    assert not site.ledger.status().stuck


def test_a_worker_outlives_a_database_that_is_down_at_its_start_and_again_in_mid_pass(tmp_path, open_site, start):
    server = EmbeddedServer(tmp_path / "home")
    try:
        schema.upgrade(url := server.start())
        site = open_site(url)
        two_rounds_of_work(site.ledger)
        site.before_each_verdict("PERFORM pg_sleep(600) WHERE NOT EXISTS (SELECT FROM public.go)")
        site.owner.execute("CREATE TABLE public.go ()")
        server.stop()
        worker = start(url, "--lease", "2s")
        worker.says("waiting: cannot connect")

        server.start()
        until(lambda: (job := site.job("reason")) and job.holder)
        server.stop()
        worker.says("waiting: cannot connect", times=2)
        server.start()
        site = open_site(url)
        assert site.job("reason").failed_tries == 0
        site.owner.execute("INSERT INTO public.go DEFAULT VALUES")
        site.owner.execute("SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE wait_event = 'PgSleep'")
        worker.says("reason: derived")
        assert_done_exactly_once(site.ledger)
        assert "ERROR" not in worker.log
    finally:
        server.stop()


def test_a_cron_schedule_waits_for_its_tick(site, start):
    worker = start(site.url, "--cron", "0 0 29 2 *")
    job = until(lambda: (job := site.job("reason")) and job.next_due_at and job)
    assert (job.last_success_at, job.holder) == (None, None)
    worker.signal(signal.SIGTERM)
    assert worker.wait() == 0


@pytest.mark.parametrize(("role", "lacking"), [("writer", "ledger_verifier"), ("verifier", "ledger_writer")])
def test_a_login_that_lacks_a_role_is_told_at_start(command, login, role, lacking):
    account = login(role, granted=False)
    done = command.run(LEDGER_URL=account.url)
    assert done.returncode == 1
    assert f"GRANT {lacking} TO {account.name}" in done.stderr


def test_the_two_roles_are_enough_and_a_ledger_not_yet_granted_is_waited_for(login, ledger, start):
    account = login("writer", "verifier", granted=False)
    two_rounds_of_work(ledger)
    worker = start(account.url, "--ledger", ledger.name, "--lease", "4s")
    worker.says("is not granted")
    ledger.grant(account.name)
    worker.says("reason: derived")
    assert_done_exactly_once(ledger)


def test_once_exits_3_if_the_database_is_down(command, tmp_path):
    done = command.run("--once", LEDGER_URL=f"postgresql:///ledger?host={tmp_path}")
    assert done.returncode == 3
    assert "cannot connect" in done.stderr


@pytest.mark.parametrize(
    ("args", "named"),
    [
        (["--every", "soon"], "--every"),
        (["--once", "--cron", "* * * * *"], "only one"),
        (["--ledger", " "], "--ledger"),
    ],
)
def test_a_bad_option_exits_2(command, args, named):
    done = command.run(*args)
    assert done.returncode == 2
    assert named in done.stderr
