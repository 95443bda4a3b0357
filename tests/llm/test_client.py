"""The client, against a server that speaks the real protocol."""

import json
import logging
import socket
import subprocess
import sys
import traceback
from datetime import UTC, datetime
from decimal import Decimal

import pytest

from ledger.errors import Unavailable
from ledger.llm import MemoryMeter, ModelError, endpoint
from ledger.llm.calls import ModelFault, Usage
from scripted_model import (
    Raw,
    Reply,
    ScriptedModel,
    chance,
    cut_off,
    http_error,
    outage,
    rate_limited,
    refusal,
    silence,
    stated,
)

KEY = "sk-made-up-for-this-test"


class Clock:
    """Stands in for `time`, so that waits are seen and not sat through."""

    def __init__(self):
        self.now = 1000.0
        self.waits = []

    def monotonic(self):
        return self.now

    def sleep(self, seconds):
        self.now += seconds
        if seconds:
            self.waits.append(seconds)


@pytest.fixture
def scripted():
    with ScriptedModel() as running:
        yield running


@pytest.fixture
def clock(monkeypatch):
    monkeypatch.setattr(endpoint, "time", clock := Clock())
    return clock


def ask(model):
    return model.ask("system", "user", purpose="test")


def probability(model):
    return model.probability("system", "Is it?", purpose="test")


def failure(model, call=ask):
    with pytest.raises(ModelError) as raised:
        call(model)
    assert isinstance(raised.value, Unavailable)
    assert model.calls[-1].error is raised.value.fault
    return raised.value


def test_a_call_keeps_its_tokens_cost_and_latency(scripted):
    scripted.script(Reply("Paris", usage=(1000, 200)), Reply("Rome", usage=None))
    model = scripted.model("judge", price_in="2.5", price_out=10)
    assert [ask(model), ask(model)] == ["Paris", "Rome"]
    first, second = model.calls
    assert (first.role, first.purpose, first.provider, first.model) == ("judge", "test", "127.0.0.1", "scripted-judge")
    assert (second.prompt_tokens, second.cost) == (None, None)
    assert first.latency_ms > 0
    assert Usage.of(model.calls) == Usage(2, 1000, 200, Decimal("0.0045"), first.latency_ms + second.latency_ms)
    assert (scripted.requests[0].system, scripted.requests[0].user) == ("system", "user")


def test_json_is_read_from_after_thoughts_and_between_chat(scripted):
    scripted.script('<think>{"ok": false}?</think>Sure!\n```json\n{"ok": true}\n```\nAnything else?')
    assert scripted.model().ask_json("s", "u \ud800", purpose="test") == {"ok": True}


def test_json_that_fails_the_callers_check_is_a_fault_of_the_call(scripted):
    def check(reply):
        raise ModelError(ModelFault.UNREADABLE, f"gave {reply['verdict']} as its verdict")

    scripted.script({"verdict": 3})
    error = failure(scripted.model(), lambda model: model.ask_json("s", "u", purpose="test", check=check))
    assert str(error).endswith("gave 3 as its verdict.")


@pytest.mark.parametrize(
    ("reply", "fault"),
    [
        (cut_off('{"whole": "by chance"}'), ModelFault.CUT_OFF),
        (refusal(), ModelFault.REFUSAL),
        ("I'm sorry, but I can't help with that.", ModelFault.REFUSAL),
        (Reply("Part", finish_reason="content_filter"), ModelFault.REFUSAL),
        (" \n", ModelFault.UNREADABLE),
        (Reply(None), ModelFault.UNREADABLE),
        ("<think>Perhaps yes", ModelFault.UNREADABLE),
        (Raw(200, "<html>Sign in</html>"), ModelFault.UNREADABLE),
        (Raw(200, '{"choices": []}'), ModelFault.UNREADABLE),
        (Reply("x" * 9_000_000), ModelFault.UNREADABLE),
        (Raw(200, '{"choices"', missing=50), ModelFault.OUTAGE),
        (outage(), ModelFault.OUTAGE),
        (rate_limited(), ModelFault.RATE_LIMITED),
        (http_error(400), ModelFault.REJECTED),
    ],
)
def test_what_is_no_answer_is_an_error_and_can_be_asked_again(scripted, reply, fault):
    scripted.script(reply, "answer")
    model = scripted.model()
    error = failure(model)
    assert error.fault is fault
    assert str(error).startswith("The proposer (scripted-proposer at 127.0.0.1)")
    assert ask(model) == "answer"


@pytest.mark.parametrize("reply", [silence(), Raw(200, " " * 10_000, pause=0.01)], ids=["silent", "trickling"])
def test_a_slow_reply_times_out(scripted, reply):
    scripted.script(reply)
    error = failure(scripted.model(timeout=0.1))
    assert error.fault is ModelFault.TIMEOUT
    assert "LEDGER_PROPOSER_TIMEOUT" in str(error)


def test_a_server_that_is_not_listening_is_an_outage(scripted):
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        model = scripted.model(url=f"http://127.0.0.1:{reserved.getsockname()[1]}/v1", timeout=2)
        assert "cannot be reached" in str(failure(model))
    assert model.calls[0].error is ModelFault.OUTAGE


def test_retries_back_off_and_end(scripted, clock):
    scripted.answer_with(lambda request: outage())
    model = scripted.model(retries=3)
    assert failure(model).fault is ModelFault.OUTAGE
    assert (len(scripted.requests), len(model.calls), len(clock.waits)) == (4, 1, 3)
    assert clock.waits == sorted(clock.waits)


def test_a_retry_waits_as_long_as_it_is_told(scripted, clock):
    scripted.script(rate_limited(7), http_error(503, retry_after=30), "answer")
    assert ask(scripted.model(retries=2)) == "answer"
    assert clock.waits == [7, 30]


def test_a_long_wait_fails_at_once_and_nothing_is_sent_until_it_is_over(scripted, clock):
    scripted.script(rate_limited("Fri, 01 Jan 2100 00:00:00 GMT"), "answer")
    model = scripted.model(retries=3)
    assert [failure(model).fault, failure(model).fault] == [ModelFault.RATE_LIMITED] * 2
    assert (len(scripted.requests), clock.waits) == (1, [])
    clock.now += 100 * 366 * 86400
    assert ask(model) == "answer"


@pytest.mark.parametrize(
    ("headers", "seconds"),
    [
        ({"retry-after": "1.5"}, 1.5),
        ({"retry-after": "Sun, 01 Mar 2026 00:00:20 GMT"}, 20),
        ({"retry-after": "Sun, 01 Mar 2026 00:00:20 GMT", "date": "Sun, 01 Mar 2026 00:00:15 GMT"}, 5),
        ({"retry-after": "Sat, 28 Feb 2026 00:00:00 GMT"}, 0),
        ({"retry-after": "soon"}, None),
        ({"retry-after": "nan"}, None),
        ({}, None),
    ],
)
def test_retry_after_is_seconds_or_a_date(headers, seconds):
    assert endpoint.retry_after(headers, datetime(2026, 3, 1, tzinfo=UTC)) == seconds


@pytest.mark.parametrize("status", [307, 400, 401, 404])
def test_a_rejected_request_is_neither_repeated_nor_redirected(scripted, status):
    scripted.script(Raw(status, "{}", {"Location": f"{scripted.url}/chat/completions"}), "answer")
    assert failure(scripted.model(retries=3)).fault is ModelFault.REJECTED
    assert len(scripted.requests) == 1


def test_options_that_the_endpoint_rejects_by_name_are_given_up(scripted):
    scripted.script(
        http_error(400, "'max_tokens' is not supported. Use 'max_completion_tokens' instead."),
        http_error(400, "'temperature' does not support 0"),
        http_error(400, "'logprobs' is not supported"),
        "Yes",
        stated(0.7),
    )
    assert probability(scripted.model(max_tokens=9000)) == 0.7
    last = scripted.requests[-1].body
    assert (last.keys(), last["max_completion_tokens"]) == ({"model", "messages", "max_completion_tokens"}, 9000)


@pytest.mark.parametrize("cap", [{"cap_tokens": 240}, {"cap_cost": "0.00028", "price_in": 1, "price_out": 2}])
def test_the_cap_counts_failed_calls_and_holds_for_a_day(scripted, cap):
    scripted.script("answer", cut_off(), "judged", "tomorrow")
    clock = Clock()
    meter = MemoryMeter(clock.monotonic)
    model = scripted.model(meter=meter, **cap)
    ask(model)
    failure(model)
    error = failure(scripted.model(meter=meter, **cap))
    assert (error.fault, len(scripted.requests)) == (ModelFault.SPENDING_CAP, 2)
    assert "LEDGER_PROPOSER_CAP_" in str(error)
    assert ask(scripted.model("judge", meter=meter, **cap)) == "judged"
    clock.now += 86400
    assert ask(model) == "tomorrow"


@pytest.mark.parametrize("usage", [None, (0, 0), (100, -100)])
def test_an_endpoint_that_counts_no_tokens_cannot_slip_under_a_cap(scripted, usage):
    scripted.answer_with(lambda request: Reply("answer", usage=usage))
    model = scripted.model(cap_tokens=1000)
    assert "LEDGER_PROPOSER_CAP_TOKENS cannot be enforced" in str(failure(model))
    assert failure(model).fault is ModelFault.SPENDING_CAP


@pytest.mark.parametrize("status", [400, 401, 429, 500])
def test_the_key_is_sent_and_never_shown(scripted, caplog, status):
    caplog.set_level(logging.DEBUG)
    scripted.script(http_error(status, f"Bad key {KEY}\x1b[2J"))
    model = scripted.model(key=KEY)
    error = failure(model)
    assert scripted.requests[0].headers["authorization"] == f"Bearer {KEY}"
    shown = "".join([*traceback.format_exception(error), caplog.text, repr(model), repr(vars(model))])
    assert KEY not in shown
    assert "\x1b" not in str(error)


def test_the_variables_of_the_openai_package_are_not_used(scripted, monkeypatch):
    for name in ("API_KEY", "ADMIN_KEY", "ORG_ID", "PROJECT_ID"):
        monkeypatch.setenv(f"OPENAI_{name}", "ambient")
    monkeypatch.setenv("OPENAI_BASE_URL", f"{scripted.url}/ambient")
    monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", "X-Team: ambient\nAuthorization: Bearer ambient")
    scripted.script("answer")
    assert ask(scripted.model()) == "answer"
    assert "ambient" not in repr(scripted.requests)
    assert "authorization" not in scripted.requests[0].headers


@pytest.mark.parametrize(
    ("reply", "expected"),
    [
        (chance(0.25), 0.25),
        (chance(1), 1),
        (Reply("Yes, as", "length", first_token={"Yes": 0.4, " yes": 0.2, "No": 0.2, "Yesterday": 0.2}), 0.75),
    ],
)
def test_probability_comes_from_log_probabilities(scripted, reply, expected):
    scripted.script(reply)
    assert probability(scripted.model()) == pytest.approx(expected)


@pytest.mark.parametrize(
    "first",
    [
        "Yes",
        cut_off("0.9"),
        Reply("No", first_token={"No": 0.3, "It": 0.29, "The": 0.29}),
        Reply("No", first_token={"Yes": 0.9, "No": 0.1}),
    ],
    ids=["none given", "cut off", "little mass", "of hidden thoughts"],
)
def test_probability_is_a_stated_score_where_log_probabilities_do_not_serve(scripted, first):
    scripted.script(first, stated(0.6))
    assert probability(scripted.model()) == 0.6


def test_an_endpoint_without_log_probabilities_is_asked_for_them_once(scripted):
    scripted.script("Yes", stated(0.6), "80%")
    model = scripted.model()
    assert [probability(model), probability(model)] == [0.6, 0.8]
    assert ["logprobs" in request.body for request in scripted.requests] == [True, False, False]


@pytest.mark.parametrize("score", ["Yes", "7", stated(1.2), stated(True), stated("high")])
def test_a_probability_is_never_made_up(scripted, score):
    scripted.script("Yes", score)
    assert failure(scripted.model(), probability).fault is ModelFault.UNREADABLE


def test_content_may_come_in_parts(scripted):
    parts = [{"type": "thinking", "text": "Hmm."}, {"type": "text", "text": "answer"}]
    scripted.script(Raw(200, json.dumps({"choices": [{"message": {"content": parts}, "finish_reason": "stop"}]})))
    assert ask(scripted.model()) == "answer"


def test_without_the_extra_the_error_says_what_to_install(scripted, monkeypatch):
    monkeypatch.setitem(sys.modules, "openai", None)
    monkeypatch.delitem(sys.modules, "ledger.llm.endpoint")
    with pytest.raises(Unavailable, match=r"belief-ledger\[llm\]"):
        ask(scripted.model())


def test_openai_is_not_imported_before_a_call():
    subprocess.run([sys.executable, "-c", "import sys, ledger.llm; assert 'openai' not in sys.modules"], check=True)
