import json
from collections import Counter
from contextlib import closing
from dataclasses import replace

import pytest
from typer.testing import CliRunner

from ledger.cli import eval_ablations
from ledger.core import pending
from ledger.core.vocabulary import Failure, Status, Truth
from ledger.db.session import Session
from ledger.errors import BadInput
from ledger.evaluate.ablations import run, summary
from ledger.evaluate.ablations.arms import Arm, Proposal, play
from ledger.evaluate.ablations.bench import Bench
from ledger.evaluate.ablations.drafts import as_record, as_seen, sound
from ledger.evaluate.ablations.faults import Proposer
from ledger.evaluate.ablations.seat import Seat
from ledger.evaluate.reasoning.generator import suite
from ledger.evaluate.reasoning.score_steps import judge
from ledger.evaluate.reasoning.scorer import score
from ledger.evaluate.reasoning.scratch import scratch_session
from ledger.evaluate.results import Basis
from ledger.evaluate.runs import Journal
from ledger.rules.passes import derive
from scripted_model import ScriptedModel, outage

CASES = suite(0)
ALWAYS_AN_INVALID_STEP = {Failure(f"R-{number}") for number in (3, 4, 5, 6, 7, 8, 9, 11, 18)}


def first(wanted):
    return next(case for case in CASES if wanted(case))


DEEP = first(lambda case: case.gold.answerable and case.depth == 3 and case.plan.timeline)
SHALLOW = first(lambda case: case.gold.answerable and case.depth == 1)
GAP = first(lambda case: case.gold.status is Status.INSUFFICIENT and not case.gold.conditional_answer)
DISPUTED = first(lambda case: case.gold.status is Status.CONTRADICTED and len(case.gold.steps) > case.depth)


@pytest.fixture
def session(url, ledger):
    with closing(Session(url, ledger.name)) as opened:
        yield opened


@pytest.fixture
def scratch(session):
    with scratch_session(session) as opened:
        yield opened


def figure(result, name):
    return next(each for each in result.figures if each.name == name)


def table(result, title, basis):
    return {
        row[0]: row[1:] for each in result.tables if (each.title, each.basis) == (title, basis) for row in each.rows
    }


def test_every_fault_is_committed_and_is_a_fault_to_the_oracle():
    committed = Counter()
    for case in CASES[:30]:
        proposer = Proposer(case, 0)
        for fault in Failure:
            if draft := proposer.committing(fault):
                committed[fault] += 1
                assert draft != sound(case)
                if fault in ALWAYS_AN_INVALID_STEP:
                    assert not all(each.follows for each in judge(as_seen(case, draft), draft.steps)), fault
                if fault in (Failure.INVALID_PATH, Failure.EXCESSIVE_ABSTENTION, Failure.CONTRADICTION_BLINDNESS):
                    assert fault in score(case, draft.unchecked).failures
    assert set(committed) == set(Failure)


def test_the_rate_decides_how_many_drafts_are_faulty_and_the_seed_which():
    def drafts(rate, seed=0):
        return [Proposer(SHALLOW, seed).draft(path, rate) for path in range(100)]

    assert set(drafts(0)) == {sound(SHALLOW)}
    assert sound(SHALLOW) not in drafts(1)
    assert 55 < drafts(0.3).count(sound(SHALLOW)) < 85
    assert drafts(0.3) == drafts(0.3) != drafts(0.3, seed=1)


def test_no_invalid_step_is_supported_but_faults_with_valid_steps_are_shown(session, ledger):
    runs = run.run(session, [DEEP, GAP, DISPUTED], 0, 0.5)
    result = summary.summarise(runs, 0, 0.5)

    invalid = figure(result, "invalid formal steps supported")
    assert (invalid.value.hits, invalid.met, invalid.basis) == (0, True, Basis.SIMULATED)
    assert invalid.value.total >= 8
    assert figure(result, "sound derivations blocked").value.hits == 0
    faults = table(result, "Faults against the ledger", Basis.SIMULATED)
    assert len(faults) == 18
    assert [rate.hits for rate in faults["R-10 contradiction blindness"]] == [0, 0, 0]
    assert figure(result, "distractors supported as roots").met
    assert [rate.hits for rate in faults["R-13 excessive abstention"]] == [0, 1, 0]
    assert figure(result, "seat only").basis is Basis.NOT_MEASURED
    timed = {name: row[3] is not None for name, row in table(result, "Producers", Basis.MEASURED).items()}
    assert timed == {"reason-worker only": False, "reason-worker + verifier": True}
    records = json.loads(json.dumps(result.as_json()))["experiments"]
    assert [(each["intervention"], each["basis"]) for each in records] == [
        (name, "simulated") for name in ("verifier", "sufficiency gate", "more paths")
    ]
    assert not list(ledger.beliefs())


def test_a_verifier_that_passes_everything_is_found_out(session, monkeypatch):
    honest = pending.verdicts_on

    def lenient(*args):
        return [replace(verdict, passed=True, failure=None, reason=None) for verdict in honest(*args)]

    monkeypatch.setattr(pending, "verdicts_on", lenient)
    result = summary.summarise(run.run(session, [SHALLOW], 0, 0), 0, 0)
    assert figure(result, "invalid formal steps supported").met is False


def test_each_arm_adds_its_mechanism(scratch):
    def right_in(case, fault, gate_open):
        faulty, bench = Proposer(case, 0).committing(fault), Bench(scratch, case)
        with bench.opened():
            played = play(bench, Proposal(faulty.unchecked, gate_open, (faulty, sound(case))))
        return "".join(arm.name for arm in Arm if played.marks[arm].correct)

    assert right_in(SHALLOW, Failure.HIDDEN_ASSUMPTION, True) == "ABE"
    assert right_in(GAP, Failure.INSUFFICIENT_EVIDENCE, False) == "DE"


def test_one_side_of_a_conflict_is_not_supported_even_before_a_pass(scratch):
    draft = Proposer(DISPUTED, 0).committing(Failure.CONTRADICTION_BLINDNESS)
    with Bench(scratch, DISPUTED).opened() as graph:
        stored = {node.name: node.node_id for node in graph.nodes}
        assert derive(scratch, as_record(draft, stored, "proposer")).status is Status.CONTRADICTED


def guessing(request):
    """Concludes the right answer from the first record alone."""
    if '"sufficient"' in request.system:
        return {"sufficient": True}
    if '"derived_nodes"' in request.system:
        step = {"node_id": "D1", "formula": SHALLOW.gold.steps[-1].formula, "parent_node_ids": [1]}
        return {"derived_nodes": [step]}
    return {"answer": SHALLOW.gold.answer}


def with_model(session, server, journal=None):
    seat = Seat(server.model("proposer"), Journal(journal, suite="ablations", seed=0, system="m"))
    return run.run(session, [SHALLOW], 0, 0, seat, trials_a_fault=0)


def test_a_model_is_measured_in_every_arm_and_a_journal_spares_its_calls(session, tmp_path):
    with ScriptedModel() as server:
        server.answer_with(guessing)
        runs, resumed = (with_model(session, server, str(tmp_path / "journal")) for _ in range(2))
        assert len(server.requests) == 5
    assert resumed[0].seat == runs[0].seat
    delegate = {SHALLOW.id: sound(SHALLOW).unchecked}
    result = summary.summarise(runs, 0, 0, "m", delegate)
    assert [row[0].hits for row in table(result, "Arms: what is served", Basis.MEASURED).values()] == [1, 1, 0, 0, 0]
    spent = table(result, "Arms: the model's calls, a case", Basis.MEASURED)
    assert [row[0] for row in spent.values()] == [120, 120, 120, 240, 480]
    producers = table(result, "Producers", Basis.MEASURED)
    assert [producers[name][0].hits for name in ("seat only", "seat + verifier", "delegate only")] == [1, 0, 1]


def test_a_providers_error_is_left_out_but_a_useless_reply_is_scored(session):
    with ScriptedModel() as server:
        server.answer_with(lambda request: outage(400))
        assert with_model(session, server)[0].seat is None
        server.answer_with(lambda request: {"mood": "fine"})
        played = with_model(session, server)[0].seat
    assert {(each.response.answer, each.correct) for each in played.marks.values()} == {(Truth.UNKNOWN, False)}


@pytest.mark.parametrize("rate", ["1.5", "-0.1", "nan"])
def test_a_rate_outside_0_to_1_is_bad_input(rate):
    with pytest.raises(BadInput, match="--fault-rate"):
        CliRunner().invoke(eval_ablations.app, ["--fault-rate", rate], catch_exceptions=False)
