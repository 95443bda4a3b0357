"""Calls to models: their log, the cap that is read from it, and what `ledger status` says of them."""

import json
from decimal import Decimal

import psycopg
import pytest
from psycopg.types.json import Jsonb

from ledger import BadInput
from ledger.llm import MemoryMeter, ModelError, spending
from ledger.llm.calls import ModelCall, ModelFault, Usage
from ledger.llm.spending import model_for
from ledger.prose import queue
from records import derive, prose, prose_step, record
from scripted_model import ScriptedModel


@pytest.fixture
def capped(monkeypatch):
    """A proposer whose cap is spent by one call."""
    monkeypatch.setattr("ledger.llm.spending._unlogged", MemoryMeter())
    with ScriptedModel() as server:
        for name, value in server.env("proposer", cap_tokens=120, price_in=1, price_out=2).items():
            monkeypatch.setenv(name, value)
        server.script("first", "second")
        yield server


def ask(session):
    return model_for(session, "proposer").ask("system", "private words", purpose="test")


def log(session, role, *faults):
    for fault in faults:
        spending.log(session, ModelCall(role, "test", "localhost", "small", None, None, None, 1.5, fault))


def test_one_logins_calls_count_against_anothers_cap_and_no_words_are_kept(ledger, session, session_of, capped):
    assert model_for(session, "judge") is None
    assert ask(session_of("writer")) == "first"
    with pytest.raises(ModelError) as refused:
        ask(session_of("reader"))
    assert (refused.value.fault, len(capped.requests)) == ("spending_cap", 1)
    (call,) = ledger.sql("SELECT * FROM audit.model_calls")
    assert (call["role"], call["prompt_tokens"], call["cost"]) == ("proposer", 100, Decimal("0.00014"))
    assert "private" not in str(call)


def test_a_login_that_cannot_log_is_still_held_to_the_cap(session_of, capped):
    reader = session_of("reader")
    assert ask(reader) == "first"
    with pytest.raises(ModelError):
        ask(reader)


def test_every_fault_shows_until_a_call_succeeds(ledger, session):
    log(session, "judge", ModelFault.OUTAGE, None, *ModelFault)
    log(session, "proposer", None)
    report = ledger.status()
    assert [(it.role, it.fault, it.failed_calls) for it in report.failing_models] == [("judge", "spending_cap", 8)]
    assert not report.stuck
    log(session, "judge", None)
    assert ledger.status().failing_models == ()


def test_a_model_that_keeps_failing_while_work_waits_makes_status_exit_1(ledger, session, cli):
    queue.enqueue(session, "Why?", 1, {})
    log(session, "proposer", ModelFault.OUTAGE, ModelFault.OUTAGE)
    assert not ledger.status().stuck
    log(session, "proposer", ModelFault.CUT_OFF)
    shown = cli.run("status")
    assert shown.returncode == 1
    assert "1 question queued" in shown.stdout
    assert "Stuck: the proposer keeps failing (cut_off)" in shown.stdout
    assert json.loads(cli.run("status", "--json").stdout)["failing_models"][0]["failed_calls"] == 3


def test_a_step_waits_for_the_judge_and_not_the_proposer(ledger, session):
    derive(ledger, prose("E", "db1 timed out"), prose_step("D", "db1 was slow", "E"))
    log(session, "proposer", *[ModelFault.TIMEOUT] * 3)
    assert (ledger.status().stuck, ledger.status().awaiting_review) == (False, 1)
    log(session, "judge", *[ModelFault.TIMEOUT] * 3)
    assert ledger.status().stuck


def test_a_day_old_call_neither_counts_against_the_cap_nor_keeps_work_stuck(ledger, session, owner):
    queue.enqueue(session, "Why?", 1, {})
    for _ in range(3):
        spending.log(session, ModelCall("judge", "test", "localhost", ledger.name, 5, 2, None, 1, ModelFault.CUT_OFF))
    assert (ledger.status().stuck, spending.spent(session, "judge")) == (True, (21, 0))
    aged = "UPDATE ledger_private.model_calls SET logged_at = now() - interval '25 hours' WHERE model = %s"
    owner.execute(aged, [ledger.name])
    report = ledger.status()
    assert (report.stuck, len(report.failing_models), spending.spent(session, "judge")) == (False, 1, (0, 0))


def test_a_derivation_keeps_its_usage(ledger):
    derive(ledger, usage=Usage(2, 300, None, Decimal("0.000012"), 41.5))
    (row,) = ledger.sql("SELECT model_calls, prompt_tokens, completion_tokens, cost, latency_ms FROM audit.derivations")
    assert list(row.values()) == [2, 300, None, Decimal("0.000012"), 41.5]


@pytest.mark.parametrize(
    "usage", [7, {"calls": 1.5}, {"calls": "1"}, {"cost": -1}, {"cost": "1"}, {"latency_ms": 1e300}, {"note": "x"}]
)
def test_malformed_usage_is_refused_at_both_doors(ledger, owner, usage):
    with pytest.raises(BadInput, match="usage"):
        derive(ledger, usage=usage)
    with pytest.raises(psycopg.errors.InvalidParameterValue, match="usage"):
        owner.execute("SELECT ledger.submit(%s, %s)", [ledger.name, Jsonb(record(usage=usage))])
