"""The checks that ask the solver."""

from itertools import product

import pytest

from ledger.cli import validation as cli_validation
from ledger.core.solver import Limits
from ledger.logic.compiler import compile
from ledger.logic.coverage import uncovered
from ledger.logic.problems import Contract
from ledger.logic.validation import validate

ROTA = {
    "entities": {"Staff": ["ann", "bob", "cy"], "Days": ["mon", "tue"]},
    "variables": {"works(Staff, Days)": "bool"},
}
COVER = "forall d in Days (exactly(1, p in Staff: works(p, d)))"


def contract(*rules, **fields):
    rules = [{"formula": rule} if isinstance(rule, str) else rule for rule in rules]
    constraints = [{"id": f"c{n}", "source_span": "words", **rule} for n, rule in enumerate(rules, 1)]
    return Contract.model_validate({"constraints": constraints, **fields})


def validated(*rules, timeout_ms=120_000, **fields):
    compiled = compile(contract(*rules, **fields))
    assert compiled.diagnostics == ()
    return validate(compiled, Limits(timeout_ms))


def findings(validation):
    return [(found.code, found.where) for found in validation.diagnostics]


def effects(review):
    return [(mutation.change, mutation.effect) for mutation in review.mutations]


def test_a_correct_rota_draws_no_complaint():
    rules = [
        {"source_span": "One person works each day.", "formula": COVER},
        {"source_span": "Ann cannot work Monday.", "formula": "not works(ann, mon)"},
        {"source_span": "Bob would rather work Tuesday.", "formula": "works(bob, tue)", "weight": 1},
    ]
    text = " ".join(["Ann, Bob and Cy run the shop.", *(rule["source_span"] for rule in rules), "Find a rota."])
    validation = validated(*rules, text=text, **ROTA)
    assert (validation.consistent, validation.diagnostics, validation.unchecked) == (True, (), ())
    assert uncovered(contract(*rules, text=text, **ROTA)) == []


@pytest.mark.parametrize(
    ("formula", "meaning"),
    [
        ("exactly(1, a, b, c)", lambda a, b, c: a + b + c == 1),
        ("a and b -> c", lambda a, b, c: c or not (a and b)),
        ("(a xor b) and not c", lambda a, b, c: a != b and not c),
    ],
)
def test_found_assignments_agree_with_the_truth_table(formula, meaning):
    (review,) = validated(formula).constraints
    rows = [dict(zip("abc", row, strict=True)) for row in product([False, True], repeat=3)]
    for examples, truth in ((review.allows, True), (review.forbids, False)):
        assert examples
        assert len({tuple(example.items()) for example in examples}) == len(examples)
        for example in examples:
            assert {meaning(**row) for row in rows if example.items() <= row.items()} == {truth}


def test_a_rule_about_everyone_is_shown_at_work_for_one_case():
    (review,) = validated("man(?x) -> mortal(?x)").constraints
    assert review.allows[0] == {"man(some_x)": True, "mortal(some_x)": True}
    assert review.forbids == ({"man(some_x)": True, "mortal(some_x)": False},)
    (review,) = validated("forall p in Staff (p = cy -> not works(p, mon))", **ROTA).constraints
    assert review.forbids == ({"works(cy, mon)": True},)


def test_a_count_is_shown_with_one_too_many_and_one_too_few():
    (review,) = validated(COVER, **ROTA).constraints
    assert [sum(example.values()) for example in review.forbids] == [2, 0]


def test_no_list_of_values_is_said_to_refute_that_something_exists():
    assert validated("exists ?x (red(?x)) or blue(sky)").constraints[0].forbids == ()


def test_the_authors_examples_catch_a_wrong_formula():
    examples = [
        {"assignment": {"works(ann, mon)": True}, "holds": True},
        {"assignment": {"works(ann, mon)": True, "works(bob, mon)": True}, "holds": False},
        {"assignment": {"works(anne, mon)": True}, "holds": True},
    ]
    right = validated({"formula": COVER, "examples": examples}, **ROTA)
    assert findings(right) == [("example", "c1.examples[2]")]
    assert ("exactly_to_at_least", "fails_example") in effects(right.constraints[0])
    wrong = validated({"formula": COVER.replace("exactly", "at_least"), "examples": examples[:2]}, **ROTA)
    assert findings(wrong) == [("example", "c1.examples[1]")]


def test_mutations_say_which_slips_the_answer_would_hide():
    validation = validated("a and b", "a -> not c", assumptions=["d"], query="not c")
    assert [effects(review) for review in validation.constraints] == [
        [("drop_premise", "changes_answer"), ("and_to_or", "changes_answer")],
        [("drop_premise", "changes_answer"), ("drop_not", "changes_answer")],
        [("drop_premise", "unnoticed")],
    ]


def test_a_mutation_that_means_the_same_is_no_weakness():
    (review,) = validated("x >= 3", variables={"x": "1..3"}).constraints
    assert [mutation.effect for mutation in review.mutations] == ["changes_answer"] * 3
    (review,) = validated("x * 2 > 5", variables={"x": "1..3"}).constraints
    assert (review.mutations[1].reading, review.mutations[1].effect) == ("x times 2 is at least 5", "same_meaning")


def test_vacuous_and_redundant_rules_are_each_named_once():
    validation = validated("x < y", "x <= 3", "y > x", variables={"x": "1..3", "y": "1..3"})
    assert findings(validation) == [("vacuous", "c2"), ("redundant", "c3")]
    assert validation.diagnostics[1].message == "it follows from c1"


def test_inconsistent_premises_are_named_and_make_nothing_redundant():
    validation = validated("a", "b", "not a", query="b")
    (found,) = validation.diagnostics
    assert (validation.consistent, found.severity, found.code) == (False, "error", "inconsistent")
    assert "c1, c3" in found.message


def test_a_preference_that_can_never_be_met_is_named():
    validation = validated({"formula": "x > 3", "weight": 1}, variables={"x": "1..3"})
    assert (validation.consistent, findings(validation)) == (True, [("impossible", "c1")])


def test_what_the_time_did_not_reach_is_listed_and_never_passed():
    validation = validated(COVER, timeout_ms=1, **ROTA)
    (review,) = validation.constraints
    assert (validation.consistent, review.reading[:19]) == (None, "for every d in Days")
    assert {mutation.effect for mutation in review.mutations} == {"not_checked"}
    assert {"consistency", "vacuity", "assignments", "mutations"} <= {left.check for left in validation.unchecked}


def test_a_span_is_printed_as_text(capsys):
    cli_validation.show(validated({"formula": "a", "source_span": "[red]a\x1b[2J"}))
    assert "c1: [red]a\\x1b[2J\n" in capsys.readouterr().out
