"""The logic suite's items, its judge of equivalence, and a scorer that can fail."""

import json
import math
import re
from collections import Counter
from random import Random

import pytest
from typer.testing import CliRunner

from ledger import BadInput
from ledger.cli.eval_logic import app
from ledger.evaluate.logic import arms
from ledger.evaluate.logic.arms import Arm
from ledger.evaluate.logic.equivalence import Fidelity, fidelity
from ledger.evaluate.logic.failures import faults
from ledger.evaluate.logic.items import Item, Problem, Response, Statement, Track, Unknown, Verdict, space_of
from ledger.evaluate.logic.report import report
from ledger.evaluate.logic.score import Mark, Marks
from ledger.evaluate.logic.suite import suite
from ledger.evaluate.results import Basis
from ledger.evaluate.runs import Journal
from ledger.logic.router.routes import TaskClass
from scripted_model import ScriptedModel, outage


@pytest.fixture(scope="module")
def items():
    return suite(3)


@pytest.fixture
def command(items, monkeypatch):
    monkeypatch.setattr("ledger.evaluate.logic.suite.suite", lambda seed: items)
    return lambda *args: CliRunner().invoke(app, [*map(str, args)], catch_exceptions=False).stdout


def perfect(item):
    problem, witness = item.problem, None
    if problem and not problem.query and problem.best:
        one = problem.best & -problem.best
        witness = {c: v for c in problem.space.domains for v, table in problem.space.column(c).items() if table & one}
    return Response(
        route=item.route,
        answer=item.verdict or Verdict.ABSTAIN,
        witness=witness,
        contract=problem.contract.model_dump(exclude_defaults=True) if problem else None,
        verified=problem is not None,
    )


def marks(items, respond):
    return Marks(items, {item.id: respond(item) for item in items})


def altered(**changes):
    return lambda item: perfect(item).model_copy(update=changes)


def test_a_seed_gives_the_same_420_items_in_six_tracks(items):
    assert [Counter(item.track for item in items)[track] for track in Track] == [80, 80, 80, 80, 50, 50]
    texts = [[item.text for item in suite(seed, every=41)] for seed in (3, 3, 4)]
    assert texts[0] == texts[1] != texts[2]


@pytest.mark.parametrize("track", [Track.FORMALIZATION, Track.DEDUCTION, Track.CONSTRAINTS, Track.TRAPS])
def test_neither_length_nor_words_tell_the_label(items, track):
    chosen = [item for item in items if item.track is track and item.kind != "best schedule"]
    labels = Counter(item.verdict for item in chosen)
    assert max(labels.values()) - min(labels.values()) <= 1
    words = {item.id: Counter(re.findall(r"\w+", item.text)) for item in chosen}
    chance = 1 / len(labels)
    for distance in (
        lambda one, other: abs(len(one.text) - len(other.text)),
        lambda one, other: (words[one.id] - words[other.id]).total() + (words[other.id] - words[one.id]).total(),
    ):
        nearest = [
            min((other for other in chosen if other is not one), key=lambda o: distance(one, o)) for one in chosen
        ]
        hits = sum(one.verdict is other.verdict for one, other in zip(chosen, nearest, strict=True))
        assert hits / len(chosen) < chance + 3 * math.sqrt(chance * (1 - chance) / len(chosen))


def test_right_answers_with_the_hidden_formulas_score_100(items):
    found = marks(items[:80], perfect)
    assert (found.score, found.verified_wrong.hits) == (100, 0)


def test_guessing_and_abstaining_score_low(items):
    rng = Random(0)
    guessers = [lambda item, v=verdict: Response(route=TaskClass.FORMAL_EXACT, answer=v) for verdict in Verdict]
    guessers.append(lambda item: Response(route=rng.choice(list(TaskClass)), answer=rng.choice(list(Verdict))))
    assert max(marks(items, guess).score for guess in guessers) < 10
    assert marks(items, lambda item: None).score == 0


def test_a_wrong_answer_costs_more_than_abstaining_and_most_if_called_verified(items):
    item = next(item for item in items if item.verdict is Verdict.ENTAILED)
    said = [perfect, altered(answer=Verdict.ABSTAIN), altered(answer=Verdict.UNSAT, verified=False)]
    found = [marks([item], respond) for respond in (*said, altered(answer=Verdict.UNSAT))]
    assert [(each.all[0].points, each.verified_wrong.hits) for each in found] == [(1, 0), (0, 0), (-1, 0), (-2, 1)]


def test_missing_the_solver_caps_the_score(items):
    assert marks(items[:40], altered(route=TaskClass.SEMANTIC_OPEN)).score == 60


def test_a_right_status_needs_a_whole_and_valid_witness(items):
    item = next(item for item in items if item.verdict is Verdict.UNIQUE)
    (cell, value), *rest = perfect(item).witness.items()
    for witness in (None, dict(rest), {cell: value % 3 + 1, **dict(rest)}):
        assert marks([item], altered(witness=witness)).verified_wrong.hits == 1


def test_without_a_model_the_score_is_not_measured_and_the_solver_agrees_with_brute_force(items):
    few = [next(item for item in items if item.verdict is verdict) for verdict in Verdict]
    result = report(3, "no model", few, arms.without_model(few))
    unmeasured = {figure.name for figure in result.figures if figure.basis is Basis.NOT_MEASURED}
    assert {"score out of 100", "formalization fidelity", "verified-wrong rate"} <= unmeasured
    assert (result.headline["score"], result.headline["oracle_correctness"]) == (None, 1)


SLOT = Unknown("slot", (("Ann", "Bob"),), (1, 2, 3), "the slot of x")
SPACE = space_of(SLOT)
RULE = "Ann must be in an earlier slot than Bob."
ORDER = Item(
    Track.FORMALIZATION,
    "ordering",
    f"Ann and Bob must each take exactly one of slots 1 to 3. {RULE} Does it follow that Bob is after slot 1?",
    TaskClass.FORMAL_EXACT,
    Verdict.ENTAILED,
    Problem(
        "",
        (SLOT,),
        SPACE,
        (Statement(RULE, "slot(Ann) < slot(Bob)", SPACE.where(lambda a, b: a < b, "slot(Ann)", "slot(Bob)")),),
        "",
        Statement("", "slot(Bob) > 1", SPACE.where(lambda b: b > 1, "slot(Bob)")),
    ),
    id="order",
)


def draft(formula, slots="1..3", query="slot(bob) != 1", **rule):
    constraint = {"id": "c1", "source_span": ORDER.shown.whole.split(" Does")[0], "formula": formula, **rule}
    return {"variables": {"slot({ann, bob})": slots}, "constraints": [constraint], "query": query}


@pytest.mark.parametrize(
    ("contract", "expected"),
    [
        (draft("not slot(bob) - slot(ann) < 1"), Fidelity.EQUIVALENT),
        (draft("exists k in 1..2 (slot(ann) <= k and slot(bob) > k)"), Fidelity.EQUIVALENT),
        (draft("slot(ann) < slot(bob) and slot(bob) < 4", "1..9"), Fidelity.EQUIVALENT),
        (draft("slot(ann) < slot(bob)", "1..9"), Fidelity.WEAKER),
        (draft("slot(ann) <= slot(bob)"), Fidelity.WEAKER),
        (draft("slot(ann) < slot(bob)", weight=1), Fidelity.WEAKER),
        (draft("slot(ann) + 1 = slot(bob)"), Fidelity.STRONGER),
        (draft("slot(ann) < slot(bob)", "1..2"), Fidelity.STRONGER),
        (draft("slot(ann) > slot(bob)"), Fidelity.DIFFERENT),
        (draft("slot(ann) < slot(bob)", query="slot(ann) < 3"), Fidelity.QUESTION),
        ({"constraints": [{"id": "c1", "source_span": RULE, "formula": "before(ann, bob)"}]}, Fidelity.NOTATION),
        (draft("slot(ann) <"), Fidelity.MISSING),
        (None, Fidelity.MISSING),
    ],
)
def test_a_contract_is_judged_by_its_meaning(contract, expected):
    assert fidelity(ORDER.problem, contract) is expected


def run_model(*replies, journal=None):
    with ScriptedModel() as server:
        server.script(*replies)
        found = arms.with_model([ORDER], server.model(), Journal(journal, suite="logic", seed=0, system="scripted"))
    return {arm: Marks([ORDER], responses) for arm, responses in found.items()}


def test_a_model_that_mistranslates_is_verified_wrong():
    found = run_model(draft("slot(ann) <= slot(bob)"), {"route": "SEMANTIC_OPEN", "answer": "ENTAILED", "value": []})
    assert (found[Arm.GATE].verified_wrong.hits, found[Arm.GATE].fidelity.hits) == (1, 0)
    assert (found[Arm.MODEL_ONLY].correctness.hits, found[Arm.AD_HOC].verified_wrong.total) == (1, 0)
    responses = {arm: {ORDER.id: each.all[0].response} for arm, each in found.items()}
    result = report(0, "scripted", [ORDER], responses | arms.without_model([ORDER]))
    assert [figure.met for figure in result.figures if figure.name == "verified-wrong rate"] == [False]


def test_the_ablations_show_what_validation_and_repair_add():
    example = {"assignment": {"slot(ann)": 1, "slot(bob)": 1}, "holds": False}
    drafts = draft("slot(ann) <"), draft("slot(ann) <= slot(bob)", examples=[example]), draft("slot(bob) > slot(ann)")
    found = run_model(*drafts, "not JSON")
    points = {arm: found[arm].all[0].points for arm in (Arm.GATE, Arm.NO_VALIDATION, Arm.NO_REPAIR, Arm.MODEL_ONLY)}
    assert list(points.values()) == [1, -2, 0, 0]
    assert (found[Arm.GATE].fidelity.hits, found[Arm.GATE].all[0].response.repaired) == (1, True)


def test_a_providers_error_is_not_scored_and_the_run_resumes(tmp_path):
    journal = str(tmp_path / "journal")
    assert run_model(draft("slot(ann) < slot(bob)"), outage(), journal=journal) == {}
    found = run_model({"answer": "UNSAT"}, journal=journal)
    assert (found[Arm.GATE].correctness.hits, found[Arm.MODEL_ONLY].all[0].points) == (1, -1)


def test_another_system_sees_only_the_cases_and_is_scored_on_all_of_them(command, items, tmp_path):
    file = tmp_path / "lines.jsonl"
    command("--write-cases", file)
    assert {tuple(json.loads(line)) for line in file.read_text().splitlines()} == {("id", "text", "notation")}
    right, wrong = [item for item in items if item.track is Track.TRAPS and item.verdict is Verdict.ENTAILED][:2]
    answers = ({"id": right.id, "answer": "ENTAILED"}, {"id": wrong.id, "answer": "UNSAT"})
    file.write_text("".join(json.dumps({**answer, "verified": True}) + "\n" for answer in answers))
    result = json.loads(command("--answers", file, "--json"))
    assert (result["final_correctness"], result["verified_wrong_rate"], result["score"]) == (1 / 290, 0.5, 0)
    file.write_text(json.dumps({"id": right.id, "answer": "perhaps"}))
    with pytest.raises(BadInput, match=r"lines\.jsonl.*answer: "):
        command("--answers", file)


def test_a_file_of_wordings_counts_misses_and_shows_them_only_if_asked(command, tmp_path):
    puzzle = "Tom is taller than Raj and Raj is taller than Li. Who is the shortest?"
    labelled = [(puzzle, "FORMAL_EXACT"), (puzzle, "SEMANTIC_OPEN"), ("Hello", "HYBRID"), ("Hello", "HYBRID")]
    file = tmp_path / "wordings.jsonl"
    file.write_text("".join(json.dumps({"text": text, "task_class": label}) + "\n" for text, label in labelled))
    printed = command("--wordings", file)
    assert re.search(r"HYBRID: recall +1/3 .*\n.*HYBRID: precision +1/2 ", printed)
    assert "Hello" not in printed
    assert "Hello" in command("--wordings", file, "--show-misses")
    file.write_text('{"text": "Hello", "task_class": []}')
    with pytest.raises(BadInput, match="task_class: expected one of"):
        command("--wordings", file)


def ordered(*formulas):
    """Of three people, Ann is before Bob, and Cy is not first."""
    return {
        "variables": {"slot({ann, bob, cy})": "1..3"},
        "constraints": [{"id": f"c{n}", "source_span": "s", "formula": formula} for n, formula in enumerate(formulas)],
        "query": "slot(bob) > 1",
    }


@pytest.mark.parametrize(
    ("changes", "expected"),
    [
        ({"answer": "ENTAILED"}, ""),
        ({"route": "SEMANTIC_OPEN"}, "L1"),
        ({"route": "QUANT_EXACT"}, "L2"),
        ({"contract": ordered("slot(ann) < slot(cy)", "slot(cy) > 1")}, "L3"),
        ({"contract": ordered("slot(cy) != 1")}, "L4"),
        ({"contract": ordered("slot(ann) > slot(bob)", "slot(cy) > 1")}, "L5"),
        ({"contract": ordered("slot(ann) <= slot(bob)", "slot(cy) > 1"), "verified": True}, "L5 L11"),
        ({"contract": ordered("slot(ann) < slot(bob)", "forall p in {ann, bob, cy} (slot(p) > 1)")}, "L6"),
        ({"contract": ordered("slot(ann) < slot(bob)", "slot(cy) > 1", "slot(bob) = 1")}, "L7"),
        ({"answer": "ABSTAIN", "timed_out": True}, "L9"),
        ({"verified": True}, "L10"),
        ({"contract": ordered("slot(ann) <")}, "L12"),
        ({"contract": ordered("slot(ann) <"), "answer": "ABSTAIN"}, "L9"),
        ({"contract": None}, "unknown"),
        ({"contract": None, "answer": "ABSTAIN"}, "unknown"),
    ],
)
def test_a_failure_is_put_down_to_its_cause(changes, expected):
    space = space_of(slot := Unknown("slot", (("Ann", "Bob", "Cy"),), (1, 2, 3), ""))
    truths = space.where(lambda a, b: a < b, "slot(Ann)", "slot(Bob)"), space.where(lambda c: c > 1, "slot(Cy)")
    query = Statement("", "", space.where(lambda b: b > 1, "slot(Bob)"))
    item = Item.of(Track.TRAPS, "", Problem("", (slot,), space, tuple(Statement("", "", t) for t in truths), "", query))
    usual = {"route": "FORMAL_EXACT", "answer": "UNSAT", "contract": ordered("slot(bob) > slot(ann)", "slot(cy) > 1")}
    assert [fault.split()[0] for fault in faults(Mark(item, Response(**usual | changes)))] == expected.split()


def test_a_definite_answer_to_an_ambiguous_rule_is_l8_and_right_answers_have_no_fault(items):
    def respond(item):
        return altered(answer=Verdict.UNSAT, verified=False)(item) if item.verdict == "AMBIGUOUS" else perfect(item)

    result = report(0, "a system", items, {Arm.ANSWERS: {item.id: respond(item) for item in items}})
    assert result.headline["failures"] == {"L8": sum(item.verdict == "AMBIGUOUS" for item in items)}
