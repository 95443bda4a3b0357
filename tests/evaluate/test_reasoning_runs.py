"""Each kind of system, through the command, on a few packets."""

import json

import pytest
from typer.testing import CliRunner

from ledger import AuditLabel, BadInput, Unavailable
from ledger.cli.app import app
from ledger.evaluate.reasoning.generator import suite
from ledger.evaluate.reasoning.systems_file import read_response
from tests.records import fact, record, rule, step
from tests.scripted_model import ScriptedModel, outage

CASES = suite(5)


@pytest.fixture
def command(ledger, url, monkeypatch):
    """Runs the command on only the given cases, and returns its JSON."""
    monkeypatch.setenv("LEDGER_URL", url)
    monkeypatch.setenv("LEDGER_NAME", ledger.name)

    def run(cases, *args):
        monkeypatch.setattr("ledger.evaluate.reasoning.run.suite", lambda seed: cases)
        done = CliRunner().invoke(app, ["eval", "reasoning", "--json", *map(str, args)], catch_exceptions=False)
        return json.loads(done.stdout)

    return run


@pytest.fixture
def model(monkeypatch):
    with ScriptedModel() as scripted:
        for name, value in scripted.env("proposer").items():
            monkeypatch.setenv(name, value)
        yield scripted


def one(**wanted):
    return next(case for case in CASES if all(getattr(case.plan, name) == value for name, value in wanted.items()))


def figures(found):
    return {figure["name"]: figure for figure in found["figures"]}


def knowing(*cases, verdict=True):
    """A model that writes out the gold derivation, and a judge that always gives `verdict`."""

    def reply(request):
        if request.model == "scripted-judge":
            return {"reason": "scripted", "follows": verdict, "confidence": float(verdict), "failure": None}
        asked = json.loads(request.user)
        if "premises" in asked:
            return {"needed": list(asked["premises"])}
        if "conclusion" in asked:
            return {"alternative": None}
        nodes = {known["claim"][1:].partition("]")[0]: known["node_id"] for known in asked["evidence"]}
        case = next(each for each in cases if each.query in asked["question"])
        if '"sufficient"' in request.system:
            return {"sufficient": case.gold.answerable}
        return {
            "derived_nodes": [
                {
                    "node_id": each.id,
                    "formula": each.formula,
                    "parent_node_ids": [nodes.get(p, p) for p in each.parents],
                }
                for each in case.gold.steps
            ]
        }

    return reply


def test_the_rule_worker_meets_every_target_that_is_measured_and_leaves_nothing(command, ledger):
    cases = list({case.trap or case.plan.verdict: case for case in CASES if case.depth <= 3}.values())
    found = command(cases)
    assert (found["cases"], found["final_answer_correctness"], found["circular_support_rate"]) == (len(cases), 1, 0)
    assert not [name for name, figure in figures(found).items() if figure["met"] is False]
    assert figures(found)["steps wrongly supported"]["value"]["total"] > len(cases)
    assert (found["overall_score"], figures(found)["random production audit"]["basis"]) == (None, "not_measured")
    assert ledger.beliefs(all=True) == []


def test_the_production_points_come_from_the_ledgers_audits(command, ledger, tmp_path):
    for name in "ab":
        nodes = (fact(name, f"p({name})"), rule("R", "p(?x) -> q(?x)"), step("D", f"q({name})", name, "R"))
        ledger.record_use(ledger.derive(record(*nodes)).belief_id, "alert", tier=3)
    for kind, findings in (("random", ["supported", "overstated"]), ("consequential", ["supported"] * 2)):
        items = ledger.sample_packets(ledger.draw_sample(kind).sample_id)
        ledger.label(AuditLabel(item.item_id, finding, 1.0) for item, finding in zip(items, findings, strict=True))
    newer, _ = ledger.sample_packets(ledger.draw_sample("random").sample_id)
    ledger.label([AuditLabel(newer.item_id, "supported", 1.0)])  # Half labelled, so it must not count.
    cases = [one(verdict="true"), one(verdict="insufficient")]
    (tmp_path / "answers").write_text(json.dumps({"id": cases[0].id, "answer": "false"}))
    found = command(cases, "--answers", tmp_path / "answers")
    assert (found["frozen_score"], found["overall_score"]) == (0, 7.5 + 5 + 5)
    assert [figures(found)[f"{kind} production audit"]["met"] for kind in ("random", "consequential")] == [False, True]


def test_written_cases_hide_the_answer_and_can_be_answered(command, tmp_path):
    case = one(verdict="true", depth=1, trap=None)
    command([case], "--write-cases", tmp_path / "cases")
    shown, variant = sorted(
        map(json.loads, (tmp_path / "cases").read_text().splitlines()), key=lambda each: each["id"] != case.id
    )
    assert case.id not in variant["id"]
    assert set(variant["id"].removeprefix("case-")) <= set("0123456789abcdef")
    assert shown.keys() == {"id", "question", "query", "vocabulary", "records", "files"}
    steps = [{"id": "S1", "formula": shown["query"], "parents": case.gold.steps[0].parents}]
    (tmp_path / "answers").write_text(json.dumps({"id": shown["id"], "answer": True, "steps": steps}))
    found = command([case], "--answers", tmp_path / "answers")
    assert (found["final_answer_correctness"], found["step_validity"]) == (1, 1)


@pytest.mark.parametrize(
    ("answer", "problem"),
    [
        ({}, "answer: expected one of true, false, unknown"),
        ({"answer": "unknown", "status": "supported"}, "status: expected one of insufficient, contradicted"),
        ({"answer": "true", "step": []}, "step: there is no such field"),
        ({"answer": "true", "steps": [{"id": "S1"}]}, r"steps\[0\].formula: expected text"),
        ({"answer": "true", "steps": [{"id": "S", "formula": "p"}] * 2}, "two have the same id"),
        ({"answer": "true", "cited": [{"id": "E", "label": []}]}, r"cited\[0\].label: expected one of"),
    ],
)
def test_a_malformed_answer_is_refused_by_its_field(answer, problem):
    with pytest.raises(BadInput, match=problem):
        read_response(answer)


@pytest.mark.parametrize(("verdict", "correctness"), [(True, 1), (False, 0)])
def test_a_model_is_scored_on_what_the_ladder_serves(command, model, ledger, monkeypatch, verdict, correctness):
    case = one(verdict="false", depth=2, trap=None, timeline=False)
    for name, value in model.env("judge").items():
        monkeypatch.setenv(name, value)
    model.answer_with(knowing(case, verdict=verdict))
    found = command([case], "--model")
    assert found["final_answer_correctness"] == correctness
    assert found["provenance_accuracy"] == (1 if verdict else None)
    assert not any('"formula"' in json.dumps(json.loads(each.user).get("evidence")) for each in model.requests)
    assert len(ledger.sql("SELECT * FROM audit.model_calls")) == len(model.requests)


def test_an_outage_is_not_scored_and_the_run_resumes(command, model, tmp_path):
    cases = [one(verdict="true", depth=1, trap=None), one(verdict="insufficient")]
    model.script(outage())
    model.answer_with(knowing(*cases))
    found = command(cases, "--model", "--journal", tmp_path / "journal")
    assert (found["cases"], found["provider_errors"], found["final_answer_correctness"]) == (1, 1, 1)
    assert found["frozen_score"] is None
    assert {figure["met"] for figure in found["figures"]} == {None}
    assert "provider errors" in figures(found)["step validity"]["note"]
    model.requests.clear()
    found = command(cases, "--model", "--journal", tmp_path / "journal")
    assert (found["cases"], found["provider_errors"], found["final_answer_correctness"]) == (2, 0, 1)
    assert not any(cases[1].query in request.user for request in model.requests)


@pytest.mark.parametrize("reply", ["I would rather chat.", {"sufficient": "perhaps"}])
def test_an_unreadable_reply_is_a_wrong_answer_and_no_abstention(command, model, reply):
    model.answer_with(lambda request: reply)
    found = command([one(verdict="insufficient")], "--model")
    assert (found["cases"], found["final_answer_correctness"]) == (1, 0)


def test_a_model_that_never_answers_gets_no_score(command, model):
    with pytest.raises(Unavailable, match="answered no case"):
        command([one(verdict="true")], "--model")
