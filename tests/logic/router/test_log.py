"""The log of solver calls, and the week's counters."""

from dataclasses import replace
from uuid import uuid4

import pytest

from harness import with_settings
from ledger import Ledger
from ledger.core.verdicts import log_calls
from ledger.core.verification import SolverCall
from ledger.db.session import Session
from records import derive, fact, rule, step

CALL = SolverCall("ab12", "SAT", "z3", "4.0", "propositional", 1.5)


def log(url, name, *calls):
    session = Session(url, name)
    try:
        log_calls(session, calls)
    finally:
        session.close()


def read(owner, ledger, columns, view="logic_counters"):
    return owner.execute(f"SELECT {columns} FROM audit.{view} WHERE ledger = %s", [ledger.name]).fetchall()


@pytest.mark.parametrize(("role", "logged"), [("writer", True), ("verifier", True), ("auditor", False)])
def test_whoever_may_write_logs_under_its_own_login(owner, ledger, login, role, logged):
    caller = login(role)
    log(caller.url, ledger.name, replace(CALL, formalizer_model="m\0"))
    rows = read(owner, ledger, "login, result, latency_ms, formalizer_model", "solver_calls")
    assert rows == [(caller.name, "SAT", 1.5, "m\\u0000")] * logged


def test_a_read_only_connection_logs_nothing(url, owner, ledger):
    log(with_settings(url, options="-c default_transaction_read_only=on"), ledger.name, CALL)
    assert read(owner, ledger, "solver_calls") == [(0,)]


def test_logging_does_not_wait_for_a_writer(url, owner, ledger):
    with owner.transaction():
        owner.execute("SELECT ledger_client.add_source(%s, 'held', 'person', false)", [ledger.name])
        log(with_settings(url, options="-c lock_timeout=2s"), ledger.name, CALL)
    assert read(owner, ledger, "sat") == [(1,)]


def test_a_ledger_that_has_only_been_logged_in_passes_its_check(url, owner):
    with Ledger.open(url, name=f"new-{uuid4()}") as new:
        log(url, new.name, CALL)
        assert read(owner, new, "sat") == [(1,)]
        assert new.check().problems == ()


def test_the_counters_keep_results_apart_and_cover_seven_days(url, owner, ledger):
    old = replace(CALL, task_id=uuid4().hex)
    log(url, ledger.name, old, CALL, *(replace(CALL, result=word) for word in ("UNSAT", "TIMEOUT", "TIMEOUT")))
    owner.execute(
        "UPDATE ledger_private.solver_calls SET logged_at = now() - interval '169h' WHERE task_id = %s", [old.task_id]
    )
    assert read(owner, ledger, "solver_calls, sat, unsat, timeout, unknown") == [(4, 1, 1, 2, 0)]


def test_what_no_caller_reported_is_null(url, owner, ledger):
    columns = "repair_attempts, successful_repairs, answered_without_solver"
    log(url, ledger.name, CALL, replace(CALL, result="FORMALIZATION_FAILED"))
    assert read(owner, ledger, columns) == [(None, None, None)]
    repaired = replace(CALL, repair_attempts=2)
    log(url, ledger.name, repaired, replace(repaired, result="FORMALIZATION_FAILED"))
    assert read(owner, ledger, columns) == [(4, 1, None)]


def test_an_answer_is_acted_upon_once_a_use_of_it_is_recorded(url, owner, ledger):
    outcome = derive(ledger, fact("E1", "p(a)"), rule("R1", "p(?x) -> q(?x)"), step("D1", "q(a)", "E1", "R1"))
    call = replace(CALL, result="ENTAILED", derivation_id=outcome.derivation_id)
    log(url, ledger.name, call, call)
    ledger.record_use(outcome.nodes["E1"], "alert")
    assert read(owner, ledger, "acted_upon") == [(0,)]
    ledger.record_use(outcome.belief_id, "alert")
    ledger.record_use(outcome.belief_id, "answer")
    assert read(owner, ledger, "acted_upon") == [(1,)]
