import pytest
from hypothesis import given, settings

from formulas import formulas
from ledger.core.formula import (
    atom_of,
    free_variables,
    is_fact,
    is_literal,
    negate,
    parse,
    parse_query,
    show,
    substitute,
)
from ledger.core.formula.syntax import Text, Variable


@pytest.mark.parametrize(
    ("text", "names"),
    [
        ("p(a)", ""),
        ("p(?b, ?a + ?c) and ?a < ?d -> not q(?b, ?e)", "bacde"),
        ("forall x (p(x, ?y)) and q(?x)", "yx"),
        ("at_least(2, p(?x, _)) -> q", "x"),
        ("absent(p(?x), ?s, ?a, ?b) -> q", "xsab"),
        ("?n = sum(?v, p(?h, ?v), ?s, ?a, ?b) -> q", "nhsab"),
    ],
)
def test_free_variables_come_in_order_of_first_occurrence(text, names):
    assert free_variables(parse(text)) == tuple(names)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("not p(?x, ?y, ?z) or ?x < ?y + 1", "not p(a, ?x, ?z) or a < ?x + 1"),
        ("p(?x) and exists x (q(x))", "p(a) and exists ?x (q(?x))"),
        ("forall x (p(x, ?y, ?x_1))", "forall ?x_2 (p(?x_2, ?x, ?x_1))"),
        ("forall x (forall x_1 (p(x, x_1, ?y)))", "forall ?x_1 (forall ?x_1_1 (p(?x_1, ?x_1_1, ?x)))"),
        ("at_least(2, p(?x, _)) -> q", "at_least(2, p(a, _)) -> q"),
        ("absent(p(?x), ?x, ?y, ?y) -> q", "absent(p(a), a, ?x, ?x) -> q"),
        ("?n = sum(?x, p(?x, ?y), ?x, 1, 2) -> q", "?n = sum(?x_1, p(?x_1, ?x), a, 1, 2) -> q"),
        ("?y = sum(?v, p(?v), log, 1, 2) -> q(?y)", "?x = sum(?v, p(?v), log, 1, 2) -> q(?x)"),
        ("?x = sum(?v, p(?v), log, 1, 2) -> q(?x)", "?x = sum(?v, p(?v), log, 1, 2) -> q(a)"),
    ],
)
def test_substitution_is_simultaneous_and_captures_nothing(text, expected):
    assert show(substitute(parse(text), {"x": Text("a"), "y": Variable("x")})) == expected


@settings(derandomize=True, deadline=None)
@given(formulas())
def test_renaming_reaches_exactly_the_free_variables(formula):
    swap = {"x": "y", "y": "x"}
    renamed = substitute(formula, {old: Variable(new) for old, new in swap.items()})
    assert free_variables(renamed) == tuple(swap.get(name, name) for name in free_variables(formula))


@pytest.mark.parametrize(
    ("text", "literal", "fact"),
    [
        ("p", True, True),
        ("not p(a, 1, 1h, 2026-03-01T02:03:00Z)", True, True),
        ("p(?x)", True, False),
        ("not p(_)", True, False),
        ("p(1 + 1)", True, False),
        ("not not p", False, False),
        ("1 = 1", False, False),
        ("p and q", False, False),
    ],
)
def test_a_fact_is_a_literal_of_values(text, literal, fact):
    formula = parse_query(text)
    assert (is_literal(formula), is_fact(formula)) == (literal, fact)


def test_negation_flips_a_literal_and_keeps_its_atom():
    positive, negative = parse("p(a)"), parse("not p(a)")
    assert (negate(positive), negate(negative)) == (negative, positive)
    assert atom_of(positive) == atom_of(negative) == positive


def test_only_a_literal_has_an_atom():
    with pytest.raises(TypeError, match="not a literal"):
        atom_of(parse("not (p and q)"))
