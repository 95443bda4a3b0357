"""The checks that need no solver: readings, coverage, vague words and near-miss names."""

import pytest

from ledger.core.formula import Names, parse, parse_domain
from ledger.logic.compiler import compile
from ledger.logic.coverage import uncovered
from ledger.logic.paraphrase import paraphrase
from ledger.logic.problems import Contract
from ledger.logic.suspicions import near_misses, vague_rules

NAMES = Names({"Staff": parse_domain("{ann, bob}"), "Days": parse_domain("1..3")})


def contract(*rules, **fields):
    constraints = [{"id": f"c{n}", "source_span": "words", "formula": "a", **rule} for n, rule in enumerate(rules, 1)]
    return Contract.model_validate({"constraints": constraints, **fields})


def gaps(text, *spans, **fields):
    found = uncovered(contract(*({"source_span": span} for span in spans), text=text, **fields))
    return [(each.code, each.message.split('"')[1]) for each in found]


@pytest.mark.parametrize(
    ("formula", "reading"),
    [
        ("slot(bob) > slot(ann)", "the slot of bob is more than the slot of ann"),
        ("man(?x) -> not god(?x)", 'for every x, if "man" is true of x, then "god" is false of x'),
        ("exists p in Staff (day(p) not in 1..2)", "for at least one p in Staff, the day of p is not in 1..2"),
        ("at_most(2, d in Days: on(ann, d))", 'for at most 2 of the d in Days, "on" is true of (ann, d)'),
        ("exactly(1, a, not b)", 'of these, exactly 1 must hold: "a" is true; "b" is false'),
        ("sum(p in Staff: pay(p)) <= 9", "the sum over p in Staff of [the pay of p] is at most 9"),
        ("all_different(p in Staff: day(p))", "these all differ: the day of ann, the day of bob"),
        ("a xor b", 'either "a" is true or "b" is true, but not both'),
    ],
)
def test_a_reading_says_what_the_formula_says(formula, reading):
    assert paraphrase(parse(formula, NAMES), NAMES) == reading


def test_formulas_that_differ_only_in_scope_read_differently():
    formulas = [
        *("(a and b) or c", "a and (b or c)", "not (a and b)", "not a and b", "(a -> b) -> c", "a -> (b -> c)"),
        *("forall ?x (p(?x) -> a)", "forall ?x (p(?x)) -> a", "(f() + 1) * 2 = 4", "f() + 1 * 2 = 4"),
        *("exactly(1, d in Days: p(d) and a)", "exactly(1, d in Days: p(d)) and a"),
    ]
    assert len({paraphrase(parse(formula, NAMES)) for formula in formulas}) == len(formulas)


def test_a_set_with_two_names_goes_by_its_values():
    names = Names({"Days": parse_domain("1..3"), "Rooms": parse_domain("1..3")})
    assert paraphrase(parse("f() in Rooms", names), names) == "f is in 1..3"


def test_a_dropped_rule_is_quoted():
    text = "Rules:\n1. Dr. Ash works at 9.30.\n2. Bob rests\n3. Cy can\u2019t work\n   on Monday."
    assert gaps(text, "dr ash works at 9.30", "Cy can't work on Monday.") == [("uncovered", "Bob rests")]


def test_a_dropped_exception_is_quoted_but_other_leftovers_are_not():
    assert gaps("Sadly, Ann works Monday unless Bob does.", "Ann works Monday") == [("uncovered", "unless Bob does")]


def test_a_span_must_be_in_the_text():
    assert gaps("Ann never works.", "Ann works") == [("span_not_found", "Ann works"), ("uncovered", "Ann never works.")]
    assert gaps("Ann, our nurse, works.", "Ann ... works", assumptions=["b"]) == []


def test_one_span_covers_one_place():
    assert gaps("Ann works. Ann works late.", "Ann works") == [("uncovered", "Ann works late.")]


def test_the_cast_and_the_question_need_no_constraint():
    text = "Ann and Bob run the shop. Ann opens. Ann and Bob hate Mondays. Who closes?"
    assert gaps(text, "Ann opens", entities={"Staff": ["ann", "bob"]}) == [("uncovered", "Ann and Bob hate Mondays.")]


def test_asking_whether_a_solution_is_unique_states_no_rule():
    assert gaps("Ann opens. Is there a solution, and is it the only one?", "Ann opens") == []
    assert gaps("Ann opens. Can only one close?", "Ann opens") == [("uncovered", "Can only one close?")]


@pytest.mark.parametrize(
    ("rule", "warned"),
    [
        ({}, True),
        ({"weight": 1}, False),
        ({"normalized_meaning": "Two nights each."}, False),
        ({"formula": "fair(nights)"}, False),
        ({"formula": "IsFair(nights)"}, False),
    ],
)
def test_a_vague_word_is_named_unless_the_author_owns_it(rule, warned):
    compiled = compile(contract({"source_span": "Nights must be fair.", **rule}))
    assert [(found.code, found.where) for found in vague_rules(compiled)] == [("vague", "c1")] * warned


@pytest.mark.parametrize(
    ("formula", "source", "slip"),
    [
        ("mortal(a) and mortal(b) and motral(c)", "mortal", "motral"),
        ("man(socrates) and wise(socrate)", "Socrates", "socrate"),
        ("cat(a) and cats(b) and cat(c)", "cat cats", "cats"),
        ("p(mary) and p(mark)", "Mary and Mark", None),
        ("p(room1) and p(room2) and p(box_a) and p(box_b) and q(a)", "rooms", None),
    ],
)
def test_a_name_that_is_nearly_another(formula, source, slip):
    found = near_misses(compile(contract({"formula": formula, "source_span": source})))
    assert [(each.code, each.message.split()[2]) for each in found] == ([("near_miss", slip)] if slip else [])
