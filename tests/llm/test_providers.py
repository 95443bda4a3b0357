"""What providers really do, and that none of it loses work, escapes a cap or passes a step."""

import json
from contextlib import closing

import pytest

from ledger import Memory
from ledger.access import session as access
from ledger.agent.pool import Pool
from ledger.llm import ModelError, endpoint
from ledger.llm.spending import model_for
from ledger.memory import worker
from ledger.prose import ask
from records import derive, prose, prose_step
from scripted_model import Raw, Reply, ScriptedModel, cut_off, http_error, rate_limited, refusal, silence, stated

PASS = {"reason": "It does.", "follows": True, "confidence": 0.9, "failure": None}
ANSWER = {"index": 0, "message": {"content": "yes"}, "finish_reason": "stop"}
FAILURE = {"code": 502, "message": "Provider returned error"}
WITHIN_200 = [
    Raw(200, json.dumps({"error": FAILURE})),
    Raw(200, json.dumps({"choices": [ANSWER | {"finish_reason": "error", "error": FAILURE}]})),
]


@pytest.fixture
def endpoint_of(monkeypatch):
    with ScriptedModel() as server:

        def configure(role, **settings):
            for name, value in server.env(role, **settings).items():
                monkeypatch.setenv(name, value)
            return server

        yield configure


def steps(ledger, count, evidence="The disk of db{} is full."):
    for n in range(count):
        yield derive(ledger, prose("E", evidence.format(n)), prose_step("D", f"The disk of db{n} has no room.", "E"))


@pytest.mark.parametrize("reply", WITHIN_200)
def test_an_error_inside_a_200_is_an_outage_and_is_tried_again(endpoint_of, reply):
    server = endpoint_of("judge")
    server.script(reply, reply, "ready")
    with pytest.raises(ModelError, match="Provider returned error") as raised:
        server.model().ask("s", "u", purpose="test")
    assert raised.value.fault == "outage"
    assert server.model(retries=1).ask("s", "u", purpose="test") == "ready"


@pytest.mark.parametrize(
    "usage",
    [
        {"completion_tokens": 20, "total_tokens": 5120},
        {"completion_tokens": 20, "total_tokens": 120, "completion_tokens_details": {"reasoning_tokens": 5000}},
        {"completion_tokens": 20, "reasoning_tokens": 5000},
        {"completion_tokens": 5020, "total_tokens": 5120, "completion_tokens_details": {"reasoning_tokens": 5000}},
    ],
)
def test_thoughts_count_once_against_a_cap_wherever_they_are_reported(endpoint_of, usage):
    server = endpoint_of("judge")
    server.answer_with(lambda _: Raw(200, json.dumps({"choices": [ANSWER], "usage": {"prompt_tokens": 100} | usage})))
    model = server.model(cap_tokens=6000)
    for _ in range(2):
        model.ask("s", "u", purpose="test")
    with pytest.raises(ModelError, match="has used 10240"):
        model.ask("s", "u", purpose="test")


def test_retry_after_holds_for_later_calls_and_other_processes(endpoint_of, session):
    server = endpoint_of("judge")
    server.script(rate_limited(3600))
    for _ in range(3):
        with pytest.raises(ModelError, match=r"rate limited|no more calls"):
            model_for(session, "judge").ask("s", "u", purpose="test")
        endpoint._learnt.cache_clear()
    assert len(server.requests) == 1


@pytest.mark.parametrize("status", [401, 402])
def test_a_denial_is_not_repeated_for_each_step_nor_held_against_any(endpoint_of, ledger, status):
    server = endpoint_of("judge")
    server.answer_with(lambda _: http_error(status))
    assert {outcome.status for outcome in steps(ledger, 4)} == {"pending"}
    assert [ledger.reason().verified for _ in range(3)] == [0, 0, 0]
    assert len(server.requests) == 1
    endpoint._learnt.cache_clear()
    server.answer_with(lambda _: PASS)
    assert ledger.reason().verified == 4


@pytest.mark.parametrize(("reply", "calls"), [(refusal(), 1), (cut_off(), 3)])
def test_a_step_that_the_judge_fails_on_is_paid_for_again_only_when_asked(endpoint_of, ledger, reply, calls):
    server = endpoint_of("judge")
    server.answer_with(lambda _: reply)
    list(steps(ledger, 1))
    for _ in range(4):
        ledger.reason()
    assert (len(server.requests), ledger.status().awaiting_review) == (calls, 1)
    server.answer_with(lambda _: PASS)
    ledger.retry("verify")
    assert ledger.reason().verified == 1


@pytest.mark.parametrize(
    ("counted", "status"), [(2900, "conditional"), (2048, "pending"), (900, "pending"), (None, "pending")]
)
def test_a_judge_that_may_have_read_only_part_of_a_step_gives_no_verdict(endpoint_of, ledger, counted, status):
    endpoint_of("judge").script(Reply(json.dumps(PASS), usage=counted and (counted, 20)))
    (outcome,) = steps(ledger, 1, "The disk of db{} is full. " + "We looked at it again. " * 300)
    assert outcome.status == status


@pytest.mark.parametrize("said", ["max_tokens must be at least 1024", "Logprobs is not enabled for this model"])
def test_scoring_does_without_what_a_model_refuses(endpoint_of, said):
    server = endpoint_of("judge")
    server.answer_with(lambda request: http_error(400, said) if request.body.get("logprobs") else stated(0.8))
    assert server.model().probability("s", "u", purpose="test") == 0.8


def test_a_request_does_not_wait_for_a_slow_judge_past_its_time(endpoint_of, url, ledger, monkeypatch):
    monkeypatch.setattr(access, "CHECKING_SECONDS", 3)
    endpoint_of("judge", retries=3, timeout=3600).script(silence(), PASS)
    (given,) = derive(ledger, prose("E", "The disk is full.")).nodes.values()
    with closing(Pool(url, size=1)) as pool, pool.ledger(pool.agent(ledger.name, "bot")) as agent:
        assert derive(agent, prose_step("D", "The disk has no room.", given)).status == "pending"


@pytest.mark.parametrize("fault", [cut_off(), *WITHIN_200, Raw(200, "<html>Bad gateway</html>")])
def test_no_capture_is_lost_however_long_the_proposer_fails(endpoint_of, url, ledger, session, fault):
    server = endpoint_of("proposer", max_tokens=100)
    server.answer_with(lambda _: fault)
    with Memory.open(ledger.name, url=url) as memory:
        memory.observe("I live in Lisbon.", role="user")
    for _ in range(3):
        with pytest.raises(ModelError):
            worker.remember_new(session)
    if fault == cut_off():
        assert (worker.remember_new(session), len(server.requests)) == (0, 3)
        assert "remember has left node 1" in ledger.status().problems[0]

    endpoint_of("proposer", max_tokens=9000)
    server.answer_with(lambda _: {"memories": [{"claim": "The user lives in Lisbon.", "quotes": ["I live in Lisbon"]}]})
    assert [worker.remember_new(session) for _ in range(2)] == [1, 0]
    assert not ledger.status().stuck


def test_evidence_on_which_the_proposer_was_cut_off_is_read_in_the_next_run(endpoint_of, ledger, session):
    server = endpoint_of("proposer")
    server.answer_with(lambda _: cut_off())
    derive(ledger, prose("A", "The disk of db1 is full."), prose("B", "The disk of db1 holds the log."))
    with pytest.raises(ModelError):
        ask.derive_from_new_prose(session)
    failed = len(server.requests)
    server.answer_with(lambda _: {"steps": [], "missing_evidence": ["more"]})
    ask.derive_from_new_prose(session)
    read = len(server.requests)
    ask.derive_from_new_prose(session)
    assert len(server.requests) == read >= failed + 2
