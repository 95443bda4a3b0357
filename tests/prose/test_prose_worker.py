"""What the worker does with a proposer: queued questions, and new prose evidence."""

import json

import pytest

from ladder_scene import DELAYED, ENOUGH, QUESTION, says, steps
from ledger.llm import ModelError
from ledger.prose import ask, queue
from ledger.prose.answers import Ladder
from scripted_model import http_error, outage, refusal

NO_GATE = Ladder.of(["sufficiency"])
NOTHING = {"missing_evidence": ["anything new"]}


def test_a_queued_question_is_answered_once_and_read_as_it_stands_now(scene):
    number = ask.queue_question(scene.session, QUESTION, 1, NO_GATE)
    assert ask.queued_answer(scene.session, number) is None
    scene.proposer.script(scene.sound())
    assert [ask.answer_queued(scene.session) for _ in range(2)] == [1, 0]
    answer = ask.queued_answer(scene.session, number)
    assert (answer.claim, answer.status, answer.usage.calls) == (DELAYED, "conditional", 1)
    assert [row["record"]["question_or_trigger"] for row in scene.log()] == [f"queued question {number}"]
    scene.ledger.retract(scene.drained, reason="a false alarm")
    answer = ask.queued_answer(scene.session, number)
    assert (answer.claim, answer.status) == (None, "undermined")
    scene.ledger.erase(scene.drained, reason="private")
    assert ask.queued_answer(scene.session, number) is None


@pytest.mark.parametrize("fault", [refusal(), outage(500), http_error(400)])
def test_questions_that_always_fail_stay_queued_and_do_not_block_the_rest(scene, fault):
    scene.proposer.answer_with(lambda request: fault if "cursed" in request.user else scene.sound())
    texts = ["Is the export job cursed?"] * 3 + [QUESTION]
    numbers = [ask.queue_question(scene.session, text, 1, NO_GATE) for text in texts]
    with pytest.raises(ModelError):
        ask.answer_queued(scene.session)
    assert [ask.queued_answer(scene.session, number) is None for number in numbers] == [True, True, True, False]


@pytest.mark.parametrize("fault", [refusal(), outage(500)])
def test_a_question_that_fails_three_times_costs_no_more(scene, cli, fault):
    scene.proposer.answer_with(lambda request: fault if "export" in request.user else "Yes")
    number = ask.queue_question(scene.session, QUESTION)
    for _ in range(3):
        with pytest.raises(ModelError):
            ask.answer_queued(scene.session)
    calls = len(scene.proposer.requests)
    assert (ask.answer_queued(scene.session), len(scene.proposer.requests)) == (0, calls)
    (asked,) = scene.ledger.questions(number)
    assert (asked.state, asked.answer, scene.ledger.status().queued_questions) == ("failed", None, 0)
    assert scene.ledger.sql("SELECT cardinality(faults) AS tries FROM audit.questions") == [{"tries": 3}]
    assert "A model failed on it three times" in cli.run("questions", str(number)).stdout


def test_while_the_judge_is_down_the_proposer_is_paid_once_and_no_try_is_used_up(scene):
    ask.queue_question(scene.session, QUESTION, 1, NO_GATE)
    scene.proposer.answer_with(lambda request: scene.sound())
    scene.judge.answer_with(lambda request: outage())
    for _ in range(4):
        with pytest.raises(ModelError):
            ask.answer_queued(scene.session)
    assert len(scene.proposer.requests) == 1
    scene.judge.answer_with(lambda request: {"follows": True})
    assert ask.answer_queued(scene.session) == 1


def test_options_past_their_limits_buy_no_more_calls(scene):
    queue.enqueue(scene.session, QUESTION, 1, {"paths": 10_000, "repairs": 10_000})
    scene.proposer.script(ENOUGH, scene.sound())
    assert (ask.answer_queued(scene.session), len(scene.proposer.requests)) == (1, 2)


def test_the_newest_evidence_is_not_paid_for_at_every_run(scene):
    scene.proposer.answer_with(lambda request: refusal())
    with pytest.raises(ModelError):
        ask.derive_from_new_prose(scene.session)
    assert (ask.derive_from_new_prose(scene.session), len(scene.proposer.requests)) == (0, 4)


def test_an_outage_ends_the_run_and_loses_no_question(scene):
    for _ in range(4):
        ask.queue_question(scene.session, QUESTION, 1, NO_GATE)
    scene.proposer.answer_with(lambda request: outage())
    with pytest.raises(ModelError):
        ask.answer_queued(scene.session)
    assert (len(scene.proposer.requests), scene.log()) == (2, [])
    scene.proposer.answer_with(lambda request: scene.sound())
    assert ask.answer_queued(scene.session) == 4


def test_a_question_that_is_cut_short_waits_for_the_next_run(scene):
    number = ask.queue_question(scene.session, QUESTION)
    scene.proposer.script(ENOUGH, scene.lie(), ENOUGH, scene.sound())
    assert ask.answer_queued(scene.session, lambda: len(scene.proposer.requests) == 2) == 0
    assert ask.queued_answer(scene.session, number) is None
    assert ask.answer_queued(scene.session) == 1


def test_without_a_proposer_nothing_is_used_up(scene):
    number = ask.queue_question(scene.session, QUESTION)
    scene.without("proposer")
    assert (ask.answer_queued(scene.session), ask.derive_from_new_prose(scene.session)) == (0, 0)
    assert (ask.queued_answer(scene.session, number), scene.log()) == (None, [])


def test_new_evidence_is_read_once_a_few_at_a_time_and_what_is_derived_sets_off_nothing(scene, monkeypatch):
    def endless(request):
        claim = f"The export job is {'still ' * len(scene.proposer.requests)}on the cluster."
        return steps(says("D1", claim, json.loads(request.user)["evidence"][0]["node_id"], scene.runs))

    monkeypatch.setattr(ask, "NEW_EVIDENCE_PER_RUN", 3)
    scene.judge.answer_with(lambda request: {"follows": True})
    scene.proposer.answer_with(endless)
    assert [ask.derive_from_new_prose(scene.session) for _ in range(3)] == [3, 1, 0]
    scene.add(f"The export job is on the cluster [ledger:{scene.lunch + 1}]")
    assert (ask.derive_from_new_prose(scene.session), len(scene.proposer.requests)) == (0, 4)


def test_evidence_is_kept_through_an_outage_but_one_piece_that_always_fails_is_passed_over(scene):
    scene.proposer.answer_with(lambda request: outage())
    with pytest.raises(ModelError):
        ask.derive_from_new_prose(scene.session)
    scene.proposer.answer_with(lambda request: refusal() if f"node {scene.drained} " in request.user else NOTHING)
    with pytest.raises(ModelError):
        ask.derive_from_new_prose(scene.session)
    assert ask.derive_from_new_prose(scene.session) == 0
    read = [f"new evidence [ledger:{node_id}]" for node_id in (scene.runs, scene.policy, scene.lunch)]
    assert [row["record"]["question_or_trigger"].splitlines()[0] for row in scene.log()] == read
