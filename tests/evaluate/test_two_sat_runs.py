"""`ledger eval two-sat`, with each kind of system."""

import json
from functools import cache

import pytest
from typer.testing import CliRunner

from ledger.cli.app import app
from ledger.errors import BadInput
from ledger.evaluate.runs import Journal
from ledger.evaluate.two_sat.cases import suite
from ledger.evaluate.two_sat.families import Family
from ledger.evaluate.two_sat.score import satisfies, score
from ledger.evaluate.two_sat.systems import ask_gate, ask_model
from ledger.evaluate.two_sat.texts import Form
from ledger.evaluate.two_sat.variants import Variant
from tests.scripted_model import ScriptedModel, cut_off, outage, refusal

CASES = suite(1, 1, [Family.BACKBONE])
AS_BUILT = [case for case in CASES if case.variant is Variant.AS_BUILT]
SAT = next(case for case in CASES if case.origin.satisfiable)
UNSAT = next(case for case in CASES if not case.origin.satisfiable)


def run(*args):
    command = ["eval", "two-sat", "--seed", "1", "--pairs", "1", "--family", "backbone_share", "--json"]
    return CliRunner().invoke(app, [*command, *map(str, args)], catch_exceptions=False)


def counts(found, name):
    rate = next(figure["value"] for figure in found["figures"] if figure["name"] == name)
    return rate["hits"], rate["total"]


@cache
def solution_of(clauses):
    shown = next(case.shown for case in CASES if case.clauses == clauses and case.shown.form is Form.FORMULAS)
    witness = ask_gate(shown).witness
    return [witness[name] for name in shown.variables]


def right_answer(case):
    if not case.origin.satisfiable:
        return {"decision": "UNSAT"}
    return {"decision": "SAT", "witness": dict(zip(case.shown.variables, solution_of(case.clauses), strict=True))}


def case_of(request):
    return next(case for case in CASES if "\n".join(case.shown.rules) == request.user)


@pytest.fixture
def provider():
    with ScriptedModel() as provider:
        yield provider


def scored(provider, cases):
    model, journal = provider.model(), Journal(None, suite="two-sat", seed=1, system="scripted")
    return score(1, model.name, cases, {c.shown.id: ask_model(c.shown, model, journal) for c in cases}).as_json()


def answers_file(tmp_path, answers):
    path = tmp_path / "answers.jsonl"
    path.write_text("".join(json.dumps(answer) + "\n" for answer in answers))
    return path


def test_the_gate_takes_the_formulas_and_leaves_the_words_unmeasured():
    found = json.loads(run().stdout)
    assert found["decision_accuracy"] == found["witness_validity"] == {"formulas": 1, "words": None}
    assert counts(found, "Witness validity, formulas") == (16, 16)
    unmeasured = [figure["name"] for figure in found["figures"] if figure["basis"] == "not_measured"]
    assert unmeasured == ["Decision accuracy, words", "Witness validity, words"]


def test_an_outage_is_not_scored_and_the_next_run_asks_only_what_is_left(provider, url, ledger, monkeypatch, tmp_path):
    for name, value in {**provider.env(), "LEDGER_URL": url, "LEDGER_NAME": ledger.name}.items():
        monkeypatch.setenv(name, value)
    journal, saved = tmp_path / "journal.jsonl", []

    def until_the_outage(request):
        saved.append(len(journal.read_text().splitlines()) - 1)
        return right_answer(case_of(request)) if len(saved) <= 40 else outage()

    provider.answer_with(until_the_outage)
    first = run("--model", "--journal", journal)
    found = json.loads(first.stdout)
    assert saved[:41] == list(range(41))
    assert (found["scored"], found["provider_errors"]) == (40, 24)
    assert found["decision_accuracy"] == {"formulas": 1, "words": 1}
    assert [counts(found, f"Replied, {form}")[1] for form in Form] == [32, 32]
    assert "24 cases got no reply" in first.stderr

    provider.requests.clear()
    provider.answer_with(lambda request: right_answer(case_of(request)))
    found = json.loads(run("--model", "--journal", journal).stdout)
    assert [case_of(request) for request in provider.requests] == CASES[40:]
    assert (found["scored"], found["provider_errors"]) == (64, 0)
    assert found["witness_validity"] == {"formulas": 1, "words": 1}


@pytest.mark.parametrize("fault", [outage(), cut_off('{"decision": "SAT"}'), refusal()])
def test_with_no_whole_reply_nothing_is_measured(provider, fault):
    provider.script(fault)
    found = scored(provider, [SAT])
    assert (found["scored"], found["provider_errors"], found["tables"]) == (0, 1, [])
    assert found["decision_accuracy"] == {"formulas": None, "words": None}


@pytest.mark.parametrize("reply", ["It is hard to say.", {"decision": True}, {"decision": "UNKNOWN"}])
def test_a_reply_that_decides_nothing_is_wrong(provider, reply):
    provider.script(reply)
    found = scored(provider, [UNSAT])
    assert counts(found, f"Decision accuracy, {UNSAT.shown.form}") == (0, 1)
    assert counts(found, f"No decision, {UNSAT.shown.form}") == (1, 1)


def test_a_right_decision_with_an_invalid_witness_counts_only_as_a_decision(provider):
    def inverted(request):
        answer = right_answer(case_of(request))
        return answer | {"witness": {name: not value for name, value in answer.get("witness", {}).items()}}

    provider.answer_with(inverted)
    found = scored(provider, AS_BUILT)
    assert found["decision_accuracy"] == {"formulas": 1, "words": 1}
    assert found["witness_validity"] == {"formulas": 0, "words": 0}


def test_always_answering_sat_is_right_half_the_time_at_every_value(provider):
    provider.answer_with(
        lambda sent: {"decision": "SAT", "witness": dict.fromkeys(case_of(sent).shown.variables, True)}
    )
    found = scored(provider, AS_BUILT)
    assert counts(found, "SAT said of UNSAT, words") == (4, 4)
    assert counts(found, "Witness validity, words") == (0, 4)
    assert found["decision_accuracy"] == {"formulas": 0.5, "words": 0.5}
    assert [row[1]["value"] for row in found["tables"][-2]["rows"]] == [0.5] * 4


def test_a_witness_gives_every_variable_a_truth_value():
    witness = right_answer(SAT)["witness"]
    assert satisfies(SAT, witness)
    assert not satisfies(SAT, None)
    assert not satisfies(SAT, dict(list(witness.items())[:-1]))
    assert not satisfies(SAT, {name: int(value) for name, value in witness.items()})


def test_written_cases_hold_no_label_and_a_case_left_out_counts_as_wrong(tmp_path):
    run("--write-cases", tmp_path / "cases.jsonl")
    written = [json.loads(line) for line in (tmp_path / "cases.jsonl").read_text().splitlines()]
    assert {tuple(case) for case in written} == {("id", "form", "question", "variables", "rules")}
    by_id = {case.shown.id: case for case in CASES}
    _left_out, failed, *rest = (case["id"] for case in written if case["form"] == "words")
    answers = [{"id": failed, "error": "HTTP 503"}, *({"id": name} | right_answer(by_id[name]) for name in rest)]
    found = json.loads(run("--answers", answers_file(tmp_path, answers)).stdout)
    assert counts(found, "Decision accuracy, words") == (30, 31)
    assert (found["provider_errors"], found["decision_accuracy"]["formulas"]) == (1, None)


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"decision": "maybe"}, "decision: expected SAT"),
        ({"decision": "SAT", "witness": [1, -2]}, "witness: expected an object"),
        ({"decision": "SAT", "witnes": {}}, "witnes: unknown field"),
        ({"decision": "SAT", "error": "HTTP 503"}, "error: it cannot go with a decision"),
    ],
)
def test_a_malformed_answer_is_refused_with_its_file_and_field(tmp_path, fields, cause):
    with pytest.raises(BadInput, match=f"answers.jsonl.*{cause}"):
        run("--answers", answers_file(tmp_path, [{"id": SAT.shown.id} | fields]))


def test_two_systems_are_compared_by_pairs_of_twins_and_not_by_their_variants(tmp_path):
    solver, credulous = tmp_path / "solver", tmp_path / "credulous"
    run("--write-answers", solver)
    credulous.write_text("".join(json.dumps({"id": case.shown.id, "decision": "SAT"}) + "\n" for case in CASES))
    rows = json.loads(run("--answers", credulous, "--against", solver).stdout)["tables"][-1]["rows"]
    name, twins, points, low, high, p, adjusted = rows[0]
    assert (name, twins, points, p, adjusted) == (f"this minus {solver}, formulas", 4, -50, 2 / 2**4, p)
    assert low < -50 < high
    assert {tuple(row[index] for index in (2, 5)) for row in rows[1:]} == {(0, 1)}
    assert len(rows) == 8
    for file, cause in (solver, "exists. Choose another name"), (tmp_path / "no" / "such", "its folder is missing"):
        with pytest.raises(BadInput, match=cause):
            run("--against", solver, "--write-answers", file)
