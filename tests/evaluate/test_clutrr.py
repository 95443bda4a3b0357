import json

import pytest

from ledger import AbductionOptions, BadInput
from ledger.evaluate import clutrr
from ledger.evaluate.clutrr_ablations import ablations
from ledger.evaluate.clutrr_files import read_kinship, read_problems, read_relations
from ledger.logic.abduction.propagation import Propagation
from scripted_model import ScriptedModel, chance

RELATIONS = """
child: {male: {rel: son}, female: {rel: daughter}}
inv-child: {male: {rel: father}, female: {rel: mother}}
sibling: {male: {rel: brother}, female: {rel: sister}}
grand: {male: {rel: grandson}, female: {rel: granddaughter}}
un: {male: {rel: nephew}, female: {rel: neice}}
"""
RULES = """
symmetric: {family: {sibling: sibling}}
inverse-equivalence: {family: {child: inv-child}}
compositional: {family: {child: {child: grand, sibling: child}, sibling: {child: un}}}
"""
HEADER = "story,target,proof_state,story_edges,edge_types,query_edge,genders\n"


def row(target, first, second, last_gender, query="(0, 2)"):
    people = f"Ada:female,Ben:male,Cam:{last_gender}"
    return f'SECRET,{target},SECRET,"[(0, 1), (1, 2)]","[\'{first}\', \'{second}\']","{query}","{people}"\n'


GRANDSON = row("grandson", "son", "son", "male")
PATH = {"son(p0, p1)", "son(p1, p2)"}
PROBLEMS = (
    HEADER
    + GRANDSON
    + row("niece", "brother", "daughter", "female")
    + row("nephew", "son", "brother", "male")  # The label is wrong: the rules give "son".
    + row("sister", "father", "father", "male")  # No rule applies.
)
NAMED, KINSHIP = read_relations(RELATIONS, "relations"), read_kinship(RULES, "rules")


def counts(found):
    return [rate.hits for rate in (found.label_only, found.label_and_others, found.wrong_only, found.no_answer)]


def measure(text, kinship=KINSHIP):
    searcher = clutrr.with_library(clutrr.library_of(kinship, NAMED), AbductionOptions())
    return clutrr.measure("library", read_problems(text, "problems", NAMED), NAMED, searcher)


@pytest.fixture
def files(tmp_path):
    for name, text in {"problems.csv": PROBLEMS, "relations.yaml": RELATIONS, "rules.yaml": RULES}.items():
        (tmp_path / name).write_text(text)
    return tmp_path


def test_each_problem_is_counted_by_what_its_story_yields():
    assert counts(measure(PROBLEMS)) == [2, 0, 1, 1]


def test_a_second_answer_spoils_the_label():
    kinship = type(KINSHIP)(KINSHIP.inverses, (*KINSHIP.compositions, ("child", "child", "un")))
    assert counts(measure(HEADER + GRANDSON, kinship)) == [0, 1, 0, 0]


def test_an_answer_that_the_solver_does_not_confirm_is_not_counted(monkeypatch):
    monkeypatch.setattr(Propagation, "decides", lambda self, query: True)
    found = measure(HEADER + GRANDSON)
    assert (counts(found), found.unconfirmed) == ([0, 0, 0, 1], 1)


def test_the_simulation_is_seeded_and_the_threshold_keeps_wrong_rules_out():
    problems = read_problems(HEADER + GRANDSON + row("niece", "brother", "daughter", "female"), "problems", NAMED)
    first, again = (list(ablations(problems, KINSHIP, NAMED, AbductionOptions(), 0)) for _ in range(2))
    assert first == again
    assert [(each.run, each.simulated) for each in first] == [
        (n, True) for n in ("full", "no backbone", "no threshold")
    ]
    assert first[0].label_only.hits > first[2].label_only.hits == 0


def test_the_command_labels_what_is_simulated(cli, files):
    args = files / "problems.csv", "--rules", files / "rules.yaml", "--relations", files / "relations.yaml"
    shown = cli.run("eval", "clutrr", *args, "--ablations", "--limit", 1).stdout
    measured, simulated = shown.split("\nSIMULATED\n")
    assert "\nlibrary  1/1 " in measured
    for run in ("full", "no backbone", "no threshold"):
        assert f"\n{run} " in simulated
        assert run not in measured


def test_without_rules_the_proposer_is_measured_and_sees_only_the_edges(cli, files):
    def answer(request):
        if '"conclusions"' not in request.system:
            return chance(0.9)
        return {"conclusions": ["grandson(p0, p2)"] * (set(json.loads(request.user)["if"]) == PATH)}

    with ScriptedModel() as server:
        server.answer_with(answer)
        args = files / "problems.csv", "--relations", files / "relations.yaml", "--limit", 2, "--max-tries", 6
        [found] = json.loads(cli.run("eval", "clutrr", *args, "--json", **server.env()).stdout)["runs"]
    assert (found["run"], found["label_only"]["hits"], found["no_answer"]["hits"]) == ("scripted-proposer", 1, 1)
    assert not any("SECRET" in request.text for request in server.requests)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("target\nson\n", "line 1: there is no column story_edges"),
        (HEADER + GRANDSON + row("cousin", "son", "son", "male"), "line 3: target: 'cousin'"),
        (HEADER + row("son", "son", "son", "tall"), "line 2: genders"),
        (HEADER + row("son", "son", "son", "male", query="(0, 3)"), "line 2: query_edge"),
        (HEADER + row("son", "son", "son", "male", query="print(1)"), "line 2: query_edge"),
        (HEADER + "cut,short\n", "line 2: genders"),
    ],
)
def test_a_bad_row_is_named(text, message):
    with pytest.raises(BadInput, match=f"problems, {message}"):
        read_problems(text, "problems", NAMED)


@pytest.mark.parametrize("reader", [read_relations, read_kinship])
@pytest.mark.parametrize("text", ["", "a: [", "- a", "compositional: {family: {a: {b: 1}}}"])
def test_bad_yaml_is_named(reader, text):
    with pytest.raises(BadInput, match=r"^store\.yaml: "):
        reader(text, "store.yaml")
