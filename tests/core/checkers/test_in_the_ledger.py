"""The chain of verifiers on stored steps: whose turn it is, revocation, the backlog and replays."""

import pytest

from ledger.audit.results import Replays
from ledger.cli import check
from ledger.core import solver
from ledger.core.solver import Answer, Result
from records import derive, fact, rule, statuses, step

BY_THE_SOLVER = [fact("E1", "a xor b"), fact("E2", "not b"), step("D", "a", "E1", "E2")]
ROUTINE = [fact("E", "p(a)"), rule("R", "p(?x) -> q(?x)"), step("D", "q(a)", "E", "R")]


def verifiers(ledger):
    rows = ledger.sql("SELECT verifier_type, verifier_version, grader_tier FROM audit.verifier_results")
    return sorted(tuple(row.values()) for row in rows)


def backlog(ledger):
    found = ledger.status().backlog
    return found.awaiting_checker, found.awaiting_grader


@pytest.fixture
def time_out(monkeypatch):
    """Makes each later call of the solver time out, and returns the list of those calls."""

    def begin():
        calls = []
        monkeypatch.setattr(solver, "check", lambda *args, **_: calls.append(args) or Result(Answer.TIMEOUT))
        return calls

    return begin


def test_the_solver_gives_an_exact_verdict_that_is_logged_and_replayed(ledger):
    assert derive(ledger, *BY_THE_SOLVER).status == "supported"
    assert verifiers(ledger) == [("z3", solver.version(), "exact")]
    assert ledger.sql("SELECT solver_calls FROM audit.logic_counters") == [{"solver_calls": 0}]
    logged = ledger.sql("SELECT result, solver_version FROM audit.solver_calls")
    assert {tuple(row.values()) for row in logged} == {("SAT", solver.version()), ("UNSAT", solver.version())}
    report = ledger.check()
    assert (report.problems, report.verdicts) == ((), Replays(replayed=1))


def test_a_worker_takes_a_step_through_both(ledger, login):
    node = derive(login("writer", sources=["log"]).ledger(), *BY_THE_SOLVER).nodes["D"]
    assert backlog(ledger) == (1, 0)
    assert ledger.reason().verified == 1
    assert (statuses(ledger, node), backlog(ledger)) == (["supported"], (0, 0))


def test_the_solver_judges_again_what_a_revoked_exact_verifier_had(ledger):
    node = derive(ledger, *ROUTINE).nodes["D"]
    ledger.revoke_verifier("exact", "1")
    assert (statuses(ledger, node), backlog(ledger)) == (["pending"], (1, 0))
    ledger.reason()
    assert statuses(ledger, node) == ["supported"]
    assert ledger.check().verdicts == Replays(replayed=1, revoked=1)


def test_the_steps_of_a_revoked_solver_wait_for_another_version(ledger, monkeypatch):
    node = derive(ledger, *BY_THE_SOLVER).nodes["D"]
    ledger.revoke_verifier("z3", solver.version())
    assert ledger.reason().verified == 0
    assert (statuses(ledger, node), backlog(ledger)) == (["pending"], (0, 1))
    monkeypatch.setattr(solver, "version", lambda: "99.0")
    assert backlog(ledger) == (1, 0)
    ledger.reason()
    assert statuses(ledger, node) == ["supported"]


def test_a_step_that_timed_out_is_pending_and_is_not_tried_again(ledger, time_out):
    calls = time_out()
    assert derive(ledger, *BY_THE_SOLVER).status == "pending"
    assert calls
    calls.clear()
    ledger.reason()
    derive(ledger, *BY_THE_SOLVER)
    assert (calls, backlog(ledger)) == ([], (0, 1))


def test_a_replay_that_times_out_is_no_fault(ledger, time_out, capsys):
    derive(ledger, *BY_THE_SOLVER)
    time_out()
    report = ledger.check()
    assert (report.problems, report.verdicts) == ((), Replays(undecided=1))
    check._show(report)  # The command's own process would have a solver that does not time out.
    assert "1 that the solver could not decide in time" in capsys.readouterr().out


def test_a_replay_finds_a_pass_that_the_solver_would_not_give(ledger, login):
    guess = derive(login("writer", sources=["log"]).ledger(), fact("E", "a or b"), step("D", "a", "E")).nodes["D"]
    forged = "SELECT ledger.judge(%s, jsonb_build_object('node_id', %s, 'verifier_type', 'z3', "
    forged += "'verifier_version', %s::text, 'grader_tier', 'exact', 'result', 'pass'))"
    ledger._session.query("verifier", forged, [ledger.name, guess, solver.version()])
    (problem,) = ledger.check().problems
    assert "which the checker fails" in problem.detail


def test_routine_work_never_reaches_the_solver(ledger, monkeypatch):
    monkeypatch.delattr(solver, "version")
    monkeypatch.delattr(solver, "check")
    wrong, bridged = step("W", "q(b)", "E", "R"), step("B", "q(c)", "E", "R", assumptions=["c is a"])
    nodes = derive(ledger, *ROUTINE, wrong, bridged).nodes
    ledger.reason()
    assert statuses(ledger, nodes["D"], nodes["W"], nodes["B"]) == ["supported", "verification_failed", "pending"]
    assert (backlog(ledger), ledger.check().problems) == ((0, 1), ())
