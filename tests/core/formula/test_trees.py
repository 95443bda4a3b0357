import json

import pytest
from hypothesis import given, settings

from formulas import formulas
from ledger.core.formula import from_tree, parse, term_from_tree, to_tree
from ledger.errors import BadInput

P, Q, X, Y = ["atom", "p"], ["atom", "q"], ["var", "x"], ["var", "y"]
WINDOW = [["atom", "p", X, ["any"]], ["text", "log"], ["var", "a"], ["var", "b"]]


@pytest.mark.parametrize(
    ("text", "tree"),
    [
        ("p(db1, 429.0, 1.5m)", ["atom", "p", ["text", "db1"], ["number", "429"], ["duration", "90"]]),
        ("p(2026-03-01T03:03:00+01:00)", ["atom", "p", ["time", "2026-03-01T02:03:00Z"]]),
        ("?x * ?y ≥ -1", [">=", ["*", X, Y], ["number", "-1"]]),
        ("p and (q and not p)", ["and", P, Q, ["not", P]]),
        ("∀x (p ↔ q)", ["forall", "x", ["<->", P, Q]]),
        ("at_least(5, not p) -> q", ["->", ["at_least", ["number", "5"], ["not", P]], Q]),
        ("absent(p(?x, _), log, ?a, ?b) -> q", ["->", ["absent", *WINDOW], Q]),
        ("?y = max(?x, p(?x, _), log, ?a, ?b) -> q", ["->", ["max", Y, X, *WINDOW], Q]),
    ],
)
def test_a_tree_has_the_documented_shape(text, tree):
    assert to_tree(parse(text)) == tree
    assert from_tree(tree) == parse(text)


@settings(derandomize=True, deadline=None, max_examples=200)
@given(formulas())
def test_a_formula_survives_json(formula):
    assert from_tree(json.loads(json.dumps(to_tree(formula)))) == formula


def test_terms_and_formulas_are_not_mistaken_for_each_other():
    with pytest.raises(BadInput, match="'var'"):
        from_tree(X)
    with pytest.raises(BadInput, match="'atom'"):
        term_from_tree(P)
