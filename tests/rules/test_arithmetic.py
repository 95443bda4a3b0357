"""The engine calculates exactly, and finds no value where there is none."""

import operator
from fractions import Fraction

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ledger.core.formula import parse, parse_term, show
from ledger.core.formula.syntax import Arithmetic, Comparison, Number, Variable
from ledger.rules.arithmetic import holds, value_of

SIGNS = {"+": operator.add, "-": operator.sub, "*": operator.mul, "/": operator.truediv}
RELATIONS = {"=": operator.eq, "!=": operator.ne, "<": operator.lt, "<=": operator.le, ">": operator.gt}

numbers = st.decimals(-(10**12), 10**12, places=3).map(Number) | st.decimals(-4, 4, places=0).map(Number)
terms = st.recursive(
    numbers, lambda inner: st.builds(Arithmetic, st.sampled_from(list(SIGNS)), inner, inner), max_leaves=4
)


def exactly(term):
    if isinstance(term, Number):
        return Fraction(term.value)
    left, right = exactly(term.left), exactly(term.right)
    return None if None in (left, right) or (term.operator, right) == ("/", 0) else SIGNS[term.operator](left, right)


@given(terms, st.sampled_from(list(RELATIONS)), terms)
def test_it_agrees_with_fractions(left, sign, right):
    a, b, value = exactly(left), exactly(right), value_of(left, {})
    expected = None not in (a, b) and RELATIONS[sign](a, b)
    assert holds(Comparison(sign, left, right), {}) == expected
    assert (value and exactly(value)) == a
    if value:
        assert holds(Comparison(sign, Variable("x"), right), {"x": value}) == expected


@pytest.mark.parametrize(
    ("term", "expected"),
    [
        ("2026-03-01T02:00:00Z - 2026-03-01T03:00:00+02:00", "1h"),
        ("1h / 90s", "40"),
        ("1969-12-31T23:59:59Z + 0.25s", "1969-12-31T23:59:59.25Z"),
        ("2026-03-01T02:00:00Z + 0.0000001s", None),
        ("2026-03-01T02:00:00Z + 1s / 3", None),
        ("0001-01-01T00:00:00Z - 1s", None),
        ("2026-03-01T02:00:00Z + 1", None),
        ("1 / 1s", None),
        (f"{'9' * 100} + 1", None),
    ],
)
def test_times_and_durations_keep_their_types_and_limits(term, expected):
    value = value_of(parse_term(term), {})
    assert (value and show(value)) == expected


def test_values_of_different_types_only_differ_and_text_has_no_order():
    bindings = {"a": parse_term("'a'"), "b": parse_term("'b'"), "n": parse_term("1"), "d": parse_term("1s")}
    signs = ("=", "!=", "<", "<=", ">", ">=")
    met = {
        pair: [s for s in signs if holds(parse(f"?{pair[0]} {s} ?{pair[1]}"), bindings)] for pair in ("aa", "ab", "nd")
    }
    assert met == {"aa": ["="], "ab": ["!="], "nd": ["!="]}
