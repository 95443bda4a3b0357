"""The rules of leases and of `ledger status`, with the clock moved by hand."""

import json
import threading
from contextlib import closing
from datetime import timedelta

import pytest

from harness import earlier
from ledger import BadInput, NotAllowed
from ledger.core.checkers import NAME, VERSION
from ledger.jobs import leases, work
from ledger.jobs.leases import Lease, Refusal
from ledger.jobs.reports import Backlog
from ledger.rules import engine
from records import believed, derive, fact, prose, prose_step, rule
from workers.crew import Crew
from workers.jobs import JOBS
from workers.schedule import Schedule
from workers.worker import Worker

MINUTE = timedelta(minutes=1)


def claim(site, job="reason", every="30m", *, starting=False):
    tick_after = every and Schedule.every(every).tick_after
    return leases.claim(site.session, job, "host:1", MINUTE, tick_after, leases.now(site.session) if starting else None)


def lapse(site):
    site.owner.execute("UPDATE ledger_private.jobs SET leased_until = now()")


def let_pass(site, time):
    site.owner.execute(f"UPDATE ledger_private.jobs SET next_due_at = {earlier('next_due_at')}", [time])
    site.owner.execute(f"UPDATE ledger_private.agenda SET wake_at = {earlier('wake_at')}", [time])


@pytest.fixture
def worker(site, monkeypatch):
    monkeypatch.setenv("LEDGER_URL", site.url)
    with closing(Crew(Schedule.every("30m"), MINUTE, threading.Event())) as crew:
        yield Worker("default", crew)


def test_a_job_has_one_holder_and_then_rests_until_its_tick(site):
    lease = claim(site, starting=True)
    assert claim(site, starting=True) is claim(site, "verify", starting=True) is Refusal.HELD
    leases.finish(site.session, lease, None)
    assert claim(site) is Refusal.IDLE
    let_pass(site, "30m")
    assert isinstance(claim(site), Lease)


def test_the_schedule_that_comes_round_first_decides(site):
    leases.finish(site.session, claim(site, every="1d", starting=True), None)
    assert claim(site, every="5m") is Refusal.IDLE
    let_pass(site, "5m")
    assert isinstance(claim(site, every="1d"), Lease)


def test_a_lease_that_was_taken_over_can_change_nothing_of_the_new_one(site):
    old = claim(site, starting=True)
    lapse(site)
    new = claim(site)
    assert not leases.renew(site.session, old)
    leases.fail(site.session, old, "late")
    leases.finish(site.session, old, None)
    assert leases.renew(site.session, new)
    assert (site.job("reason").last_success_at, site.job("reason").error) == (None, None)


def test_a_job_that_always_kills_its_worker_is_parked_even_if_no_worker_is_left(site):
    for _ in range(3):
        assert isinstance(claim(site, starting=True), Lease)
        lapse(site)
    report = site.ledger.status()
    assert report.stuck
    assert "host:1 died or fell silent" in report.problems[0]
    assert claim(site, starting=True) is Refusal.PARKED
    site.ledger.retry("reason")
    assert isinstance(claim(site), Lease)


def test_a_worker_that_was_only_cut_off_takes_its_failed_try_back(site):
    for _ in range(3):
        lease = claim(site, starting=True)
        lapse(site)
    assert claim(site) is Refusal.PARKED
    leases.release(site.session, lease)
    assert isinstance(claim(site), Lease)


def test_a_lease_that_a_restart_of_the_server_cut_short_is_no_failed_try(site):
    claim(site, starting=True)
    lapse(site)
    site.owner.execute("UPDATE ledger_private.jobs SET started_at = pg_postmaster_start_time() - interval '1s'")
    assert isinstance(claim(site), Lease)
    assert site.job("reason").failed_tries == 0


def test_a_statement_that_times_out_is_a_failed_try(site, worker):
    site.submit_unchecked()
    site.before_each_verdict("RAISE query_canceled")
    worker.look()
    assert site.job("verify").error.startswith("QueryCanceled")


def test_of_a_bug_only_its_kind_and_place_are_kept(site, request, monkeypatch):
    monkeypatch.setitem(JOBS, "extra", lambda turn: {}["private words"])
    worker = request.getfixturevalue("worker")
    worker.look()
    let_pass(site, "30m")
    worker.look()
    assert site.job("extra").error.startswith("KeyError at test_leases.py:")
    assert "private" not in repr(site.ledger.status())


def test_a_pass_that_ends_at_a_bound_is_shown_and_goes_on_only_at_its_next_tick(site, worker, monkeypatch, caplog):
    monkeypatch.setattr(engine, "MOST_ROUNDS", 3)
    nodes = derive(site.ledger, fact("E", "n(0)"), rule("R", "n(?x) -> n(?x + 1)")).nodes
    worker.look()
    worker.look()
    assert len(believed(site.ledger, "n(_)")) == 4
    assert "is not complete: it reached its bound of 3 rounds" in caplog.text
    let_pass(site, "30m")
    worker.look()
    assert len(believed(site.ledger, "n(_)")) == 7
    shown = site.cli.run("status")
    assert shown.returncode == 0
    assert "reason ended early (2 runs in a row)" in shown.stdout

    site.ledger.retract(nodes["R"], reason="it has no end")
    site.ledger.retry("reason")
    worker.look()
    assert (site.job("reason").bounded_runs, site.job("reason").bound) == (0, None)


def test_the_backlog_tells_steps_for_the_checker_from_those_for_a_grader(site):
    site.submit_unchecked()
    site.submit_unchecked(prose("E", "The disk is full."), prose_step("D", "Writes fail.", "E"))
    assert site.ledger.status().backlog == Backlog(5, False, awaiting_checker=1, awaiting_grader=1)
    site.ledger.reason()
    assert site.ledger.status().backlog == Backlog(0, False, awaiting_checker=0, awaiting_grader=1)
    site.ledger.revoke_verifier(NAME, VERSION)
    backlog = work.status(site.ledger._session).backlog
    assert (backlog.awaiting_checker, backlog.awaiting_grader) == (1, 1)  # The solver has yet to see it.


def test_a_ledger_that_no_worker_had_on_a_schedule_is_not_stuck(site):
    site.submit_unchecked()
    assert not site.ledger.status().stuck
    claim(site, every=None, starting=True)
    lapse(site)
    let_pass(site, "1d")
    assert not site.ledger.status().stuck


def test_work_is_stuck_when_it_is_overdue_and_waiting_and_no_worker_is_on_the_ledger(site, worker):
    worker.look()
    site.submit_unchecked(prose("E", "The disk is full."), prose_step("D", "Writes fail.", "E"))
    assert not site.ledger.status().stuck
    let_pass(site, "32m")
    done = site.cli.run("status", "--json")
    assert done.returncode == 1
    (problem,) = json.loads(done.stdout)["problems"]
    assert problem.startswith("reason is overdue")

    lease = claim(site, "verify")
    assert not site.ledger.status().stuck
    leases.release(site.session, lease)
    site.ledger.reason()
    assert site.job("reason").overdue
    assert not site.ledger.status().stuck


def test_a_reader_sees_the_status_but_neither_it_nor_a_writer_can_touch_a_job(login):
    assert not login("reader").ledger().status().stuck
    for role in ("reader", "writer"):
        with pytest.raises(NotAllowed):
            login(role).ledger().retry("reason")
    may = "SELECT has_function_privilege('ledger_client.claim_job'::regproc::oid, 'EXECUTE')"
    assert login("writer").sql().execute(may).fetchone() == (False,)


def test_retrying_an_unknown_job_names_the_known_ones(site, worker):
    with pytest.raises(BadInput, match="no worker has run"):
        site.ledger.retry("reason")
    worker.look()
    with pytest.raises(BadInput, match="only reason, sample, verify"):
        site.ledger.retry("resaon")
