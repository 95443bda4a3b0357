import pytest

from ledger.core.formula import Names, parse
from ledger.logic.sorts import SortError, type_errors
from problems import FINITE, FIRST_ORDER, draw

SHIFTS = "forall p in {ann, bob} (shift(p) in {early, late})"


def errors(*texts):
    return type_errors([parse(text, Names()) for text in texts])


@pytest.mark.parametrize(
    ("text", "problem"),
    [
        ("shift(ann) + 1 > 2", "`shift(ann) + 1` is undefined: `shift(ann)` is text"),
        ("p((1m + 1) * 2)", "`1m + 1` is undefined: `1m` is a duration and `1` is a number"),
        ("2026-03-01T00:00:00Z * ?x = 1", "`2026-03-01T00:00:00Z * ?x` is undefined: `2026-03-01T00:00:00Z` is a time"),
        ("2026-03-01T00:00:00Z > 5", "`2026-03-01T00:00:00Z > 5` compares a time with a number"),
        ("shift(bob) = 1", "`shift(bob) = 1` compares text with a number"),
        ("shift(bob) < ?x", "`shift(bob) < ?x` orders text: `shift(bob)` is not a number, a time or a duration"),
        ("exists d in 1..7 (d = mon)", "`?d = mon` compares a number with text"),
        (
            "shift(ann) not in 1..3",
            "`shift(ann) in 1..3` can never hold: `shift(ann)` is text, and each member is a number",
        ),
        ("sum(p in {a}: p) > 1", "`sum(?p in {a}: ?p)` can add only numbers or durations, but `?p` is text"),
        ("?x / 0 = 1", "`?x / 0` divides by zero"),
        ("shift(ann) or shift(bob)", "`shift` is used as a predicate here, but as a function before"),
    ],
)
def test_a_mistake_is_named_once_with_its_formula(text, problem):
    assert errors(SHIFTS, text) == [SortError(1, problem)]


def test_the_first_set_that_a_constant_is_in_gives_its_sort():
    assert [error.index for error in errors("size() in 1..3", "size() in {large}")] == [1]


def test_a_declaration_may_follow_its_use():
    assert [error.index for error in errors("start() > 5", "start() = 2026-03-01T00:00:00Z")] == [0]


@pytest.mark.parametrize(
    "texts",
    [
        ["p(1)", "p(a)", "p(a, b)", "p(?x) -> ?x > 1"],
        ["f(a) in {red}", "f(b) in 1..3", "f(b) > 1", "f(c) > 1"],
        ["f() in {none, 1, 2}", "f() = none or f() > 1"],
        ["f() in {red} or f() > 1"],
        ["p -> f() in {red}", "not p -> f() > 1"],
        ["forall x in {a} (exists x (x > 1))"],
        ["?t - 2026-03-01T00:00:00Z < 10m", "sum(d in {1m, 2m}: d) / 1m = 3"],
    ],
)
def test_what_may_be_meant_is_left_alone(texts):
    assert errors(*texts) == []


@pytest.mark.parametrize("family", [*FINITE, FIRST_ORDER], ids=repr)
def test_well_sorted_random_problems_have_no_errors(family):
    for seed in range(30):
        assert errors(*family.background, *(said.text for said in draw(family, seed).formulas)) == []
