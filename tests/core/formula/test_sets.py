import pickle
from decimal import Decimal

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from formulas import formulas_over_sets
from ledger.core.formula import (
    FormulaError,
    Names,
    free_variables,
    from_tree,
    is_fact,
    parse,
    parse_domain,
    parse_pattern,
    parse_term,
    show,
    substitute,
    to_tree,
    uses_finite_sets,
    values_of,
    walk,
)
from ledger.core.formula.syntax import Number, Range, Text, Total, Variable

NAMES = Names({"S": (Text("a"), Text("b")), "D": Range(1, 2)}, frozenset({"c"}))


@pytest.mark.parametrize(
    ("written", "canonical"),
    [
        ("f(c, 'c') not in -1..1", "not (f(c(), c) in -1..1)"),
        ("forall x in S, c in D (p(x, c))", "forall ?x (?x in {a, b} -> forall ?c (?c in 1..2 -> p(?x, ?c)))"),
        ("exists x in S (p(x) and q) or r", "exists ?x (?x in {a, b} and p(?x) and q) or r"),
        ("?n = sum(x in D, y in D: x * y)", "?n = sum(?x in 1..2: sum(?y in 1..2: ?x * ?y))"),
        ("exactly(c, x in S, y in D: p(x))", "sum(?x in {a, b}: count(?y in 1..2: p(?x))) = c()"),
        ("at_least(1, x in D: p(x)) -> q", "count(?x in 1..2: p(?x)) >= 1 -> q"),
        ("at_least(1, {p}) -> q", "count(?i in 1..1: p) >= 1 -> q"),
        ("at_least(1, p, q)", "count(?i in 1..1: p) + count(?i in 1..1: q) >= 1"),
        ("at_most(0, p(?i), q)", "count(?i1 in 1..1: p(?i)) + count(?i1 in 1..1: q) <= 0"),
        ("all_different(a, ?x)", "all_different({a, ?x})"),
        ("all_different(x in S, y in D: f(x, y))", "all_different({f(a, 1), f(a, 2), f(b, 1), f(b, 2)})"),
    ],
)
def test_a_short_form_is_what_it_stands_for(written, canonical):
    assert show(parse(written, NAMES)) == canonical
    assert parse(written, NAMES) == parse(canonical)


@pytest.mark.parametrize(
    "text",
    [
        "in(in, count) and in and not in",
        "forall x in(x)",
        "forall x not in",
        "forall in forall x in - 1 = x",
        "count(a, 3) and exactly(1) and at_most and all_different",
        "at_least(1, p(a)) -> q",
    ],
)
def test_the_words_of_sets_are_still_ordinary_names(text):
    assert not uses_finite_sets(parse(text))


@pytest.mark.parametrize("text", ["exactly(1, a, b)", "not at_most(3, retries)", "all_different(?x, ?y + 1) -> q"])
def test_what_is_a_constraint_in_a_logic_problem_is_never_an_atom_elsewhere(text):
    assert uses_finite_sets(parse(text, NAMES))
    with pytest.raises(FormulaError, match="cannot name a predicate"):
        parse(text)


@pytest.mark.parametrize(
    ("text", "column", "cause"),
    [
        ("x in Staff", 6, "no set is named 'Staff'"),
        ("x in (a)", 3, "'in' and then a set"),
        ("x in {a", 8, "or '}'"),
        ("x in {}", 6, "at least one"),
        ("x in {1, 1.0}", 10, "already holds"),
        ("x in {a, c}", 10, "expected a value"),
        ("x in 2..1", 6, "not below"),
        ("x in 0..1000001", 6, "at most 1,000,000"),
        ("x in 1..2.5", 9, "a whole number"),
        ("count(p: q) = 1", 7, "a variable and its set"),
        ("count(x in S, x in D: q) = 1", 15, "twice"),
        ("exactly(x in S: p)", 11, "a count first"),
        ("exactly(1: p)", 1, "a variable and its set"),
        ("exactly(-1, p, q)", 9, "0 or more"),
        ("exactly(two, p, q)", 9, "a whole number"),
        ("all_different(x in S: x + 1)", 1, "text takes no arithmetic"),
        ("all_different(x in 1..99999: x)", 1, "16 KiB"),
        ("forall x in 1..400 (count(y in 1..400: p) = 1)", 1, "100,000 cases"),
        ("p(f(_)) -> q", 5, "'_' may only be"),
        ("absent(p, log, f(1), ?t) -> q", 16, "a window's bound"),
        ("p(12:30)", 1, "put that text in quotes"),
        (f"count({'x in D, ' * 1000}y in D: p) = 1", 1, "100 levels"),
    ],
    ids=lambda part: str(part)[:30],
)
def test_an_error_gives_the_column_and_the_cause(text, column, cause):
    with pytest.raises(FormulaError) as raised:
        parse(text, NAMES)
    error = pickle.loads(pickle.dumps(raised.value))
    assert error.column == column
    assert cause in error.problem


def test_a_function_makes_neither_a_fact_nor_a_pattern():
    assert not is_fact(parse("p(f(a))"))
    for text in ("p(f(a))", "p(count(x in 1..2: q))", "exactly(1, {a})"):
        with pytest.raises(FormulaError, match="pattern"):
            parse_pattern(text)


def test_a_long_list_stays_shallow_and_whole():
    formula = parse(f"exactly(1, {', '.join(f'p({n})' for n in range(300))})")
    assert [show(node.body) for node in walk(formula) if isinstance(node, Total)] == [f"p({n})" for n in range(300)]
    assert parse(show(formula)) == formula


@pytest.mark.parametrize("inner", ["all_different({f(a)})", "count(x in {1}: p) = 1", "f(a) in 1..2"])
def test_a_tree_with_sets_may_be_100_deep_and_no_deeper(inner):
    def depth(tree):
        return 1 + max(map(depth, tree)) if isinstance(tree, list) else 0

    deepest = "not " * (100 - depth(to_tree(parse(inner)))) + inner
    assert depth(to_tree(parse(deepest))) == 100
    with pytest.raises(FormulaError, match="100 levels"):
        parse(f"not {deepest}")


def test_a_total_binds_its_variable_and_captures_no_other():
    total = parse_term("sum(x in D: f(x, ?y))", NAMES)
    assert free_variables(total) == ("y",)
    assert show(substitute(total, {"y": Variable("x"), "x": Text("a")})) == "sum(?x_1 in 1..2: f(?x_1, ?x))"


def test_a_range_has_its_whole_numbers_and_both_ends():
    values = values_of(parse_domain("-1..1"))
    assert list(map(show, values)) == ["-1", "0", "1"]
    assert Number(Decimal("1.0")) in values
    assert Number(Decimal("0.5")) not in values
    assert Text("1") not in values


@settings(derandomize=True, deadline=None, max_examples=200)
@given(formulas_over_sets())
def test_text_and_trees_read_back(formula):
    assert parse(show(formula)) == formula
    assert from_tree(to_tree(formula)) == formula


PIECES = [*"(){},:=-1xSc", "..", "in", "not", "forall x", "f(", "count(", "exactly(1,", "all_different(", "x in S"]


@settings(derandomize=True, deadline=None, max_examples=300)
@given(st.lists(st.sampled_from(PIECES), max_size=10).map(" ".join))
def test_any_text_is_a_formula_or_a_formula_error(text):
    try:
        formula = parse(text, NAMES)
    except FormulaError:
        return
    assert parse(show(formula)) == formula
