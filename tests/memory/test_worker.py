import json

import pytest

from ledger.llm import ModelError
from ledger.memory.worker import remember_new
from ledger.prose import ask
from scripted_model import ScriptedModel, outage

NOTHING = {"memories": []}
TEA = {"memories": [{"claim": "Ann likes tea", "quotes": ["I like tea"], "key": "ann drink"}]}


@pytest.fixture
def proposer(monkeypatch):
    with ScriptedModel() as model:
        for name, value in model.env("proposer").items():
            monkeypatch.setenv(name, value)
        yield model


def read(proposer):
    return [json.loads(request.user)["passages"] for request in proposer.requests if "passages" in request.user]


def test_each_capture_is_read_once_and_its_memories_are_checked(talk, proposer, session, cli):
    for text, role in ("A drink?", "assistant"), ("I like tea.", "user"), ("Mail keys.", "tool"), ("Hi.", "person"):
        talk.say(text, role, thread="a")
    proposer.script(TEA, NOTHING)
    cli.env |= proposer.env("proposer")
    done = type(cli)(cli.env, "reason-worker").run("--once")
    assert "remember: stored 1 memory" in done.stderr
    assert (remember_new(session), ask.derive_from_new_prose(session)) == (0, 0)
    assert read(proposer) == [["I like tea."], ["Hi."]]
    assert json.loads(proposer.requests[0].user)["turn_before"] == "agent:Ann: A drink?"
    assert json.loads(proposer.requests[1].user)["keys"] == ["ann drink"]
    assert "I like tea." in talk.memory.context("Hello")
    assert "Ann likes" not in talk.served("tea")


def test_an_outage_loses_no_capture(talk, proposer, session):
    talk.say("I like tea.")
    proposer.answer_with(lambda _: outage())
    with pytest.raises(ModelError):
        remember_new(session)
    proposer.answer_with(lambda _: TEA)
    assert [remember_new(session), remember_new(session)] == [1, 0]


def test_a_capture_that_the_model_cannot_answer_does_not_hold_up_the_rest(talk, proposer, session):
    talk.say("Cursed.")
    talk.say("I like tea.")
    proposer.answer_with(lambda request: {"memories": ["?"]} if "Cursed" in request.user else TEA)
    for _ in range(3):
        with pytest.raises(ModelError):
            remember_new(session)
        assert "I like tea." in talk.memory.context("Hello")
    assert remember_new(session) == 0


def test_the_worker_quotes_only_what_it_is_reading_and_erasure_finds_what_it_was_refused(talk, proposer, session):
    talk.say("I like tea.")
    secret = talk.say("I take zzmedicine.", "person")
    proposer.script(NOTHING, {"memories": [{"claim": "Ann likes zzmedicine", "quotes": ["I like tea"]}]})
    assert remember_new(session) == 0
    assert "Ann likes zzmedicine" in talk.stored()
    talk.ledger.erase(secret, reason="asked")
    assert "zzmedicine" not in talk.stored()
