"""What a term may be: a few cases that exclude each other, each a kind and an amount. If none holds, it is undefined.

A choice from a small set has a case for each value, so it needs only Booleans. An unknown has a case for each kind.
"""

from collections.abc import Iterable, Sequence
from enum import IntEnum
from fractions import Fraction
from itertools import combinations, product
from typing import NamedTuple

import z3

from ledger.core.solver.circuits import Amount, Circuits, Tally, Truth


class Kind(IntEnum):
    """Texts and unnamed things are one kind, since no formula can tell them apart. Their amounts are mere labels."""

    THING = 0
    NUMBER = 1
    TIME = 2
    DURATION = 3


class Point(NamedTuple):
    """One member of the universe. Times and durations are in seconds."""

    kind: Kind
    amount: Fraction


class Case(NamedTuple):
    when: Truth
    kind: Kind
    amount: Amount


Cases = tuple[Case, ...]

_RESULT_KIND = {
    **{(Kind.NUMBER, sign, Kind.NUMBER): Kind.NUMBER for sign in "+-*/"},
    (Kind.TIME, "-", Kind.TIME): Kind.DURATION,
    (Kind.TIME, "+", Kind.DURATION): Kind.TIME,
    (Kind.TIME, "-", Kind.DURATION): Kind.TIME,
    (Kind.DURATION, "+", Kind.TIME): Kind.TIME,
    (Kind.DURATION, "+", Kind.DURATION): Kind.DURATION,
    (Kind.DURATION, "-", Kind.DURATION): Kind.DURATION,
    (Kind.DURATION, "*", Kind.NUMBER): Kind.DURATION,
    (Kind.NUMBER, "*", Kind.DURATION): Kind.DURATION,
    (Kind.DURATION, "/", Kind.NUMBER): Kind.DURATION,
    (Kind.DURATION, "/", Kind.DURATION): Kind.NUMBER,
}
_MOST_PAIRS = 150  # Past this, a table of results costs more than arithmetic does.


def known(point: Point) -> Cases:
    return (Case(True, *point),)


def is_finite(cases: Cases) -> bool:
    return all(isinstance(case.amount, Fraction) for case in cases)


def defined(circuits: Circuits, cases: Cases) -> Truth:
    return circuits.any(case.when for case in cases)


def merged(circuits: Circuits, cases: Iterable[Case]) -> Cases:
    """Return the same term with one case for each known value, or else with one for each kind."""
    possible = tuple(case for case in cases if case.when is not False)
    if not is_finite(possible):
        return by_kind(circuits, possible)
    ways: dict[tuple[Kind, Amount], list[Truth]] = {}
    for when, kind, amount in possible:
        ways.setdefault((kind, amount), []).append(when)
    return tuple(Case(circuits.any(whens), *value) for value, whens in ways.items())


def by_kind(circuits: Circuits, cases: Cases) -> Cases:
    """Return the same term with one case for each kind."""
    groups = [tuple(case for case in cases if case.kind == kind) for kind in Kind]
    return tuple(Case(defined(circuits, group), group[0].kind, amount_of(circuits, group)) for group in groups if group)


def amount_of(circuits: Circuits, cases: Cases) -> Amount:
    """The amount of the case that holds."""
    if len(cases) == 1:
        return cases[0].amount
    values = [(when, amount) for when, _, amount in cases if isinstance(amount, Fraction)]
    if len(values) == len(cases):
        least = min(value for _, value in values)  # Small weights, even for times.
        return circuits.weigh([(True, least), *((when, value - least) for when, value in values)])
    amount = circuits.real(cases[-1].amount)
    for case in cases[:-1]:
        amount = z3.If(circuits.term(case.when), circuits.real(case.amount), amount)
    return amount


def calculate(circuits: Circuits, sign: str, left: Cases, right: Cases) -> Cases:
    if not (is_finite(left + right) and len(left) * len(right) <= _MOST_PAIRS):
        # To keep one factor's values apart keeps a product linear.
        scaling = sign in "*/" and is_finite(right)
        left = left if sign == "*" and is_finite(left) and not scaling else by_kind(circuits, left)
        right = right if scaling else by_kind(circuits, right)
    results = []
    for one, other in product(left, right):
        kind = _RESULT_KIND.get((one.kind, sign, other.kind))
        by_zero = kind is not None and sign == "/" and circuits.compare("=", other.amount, Fraction(0))
        if kind is not None and by_zero is not True:
            when = circuits.all((one.when, other.when, circuits.negate(by_zero)))
            results.append(Case(when, kind, circuits.calculate(sign, one.amount, other.amount)))
    return merged(circuits, results)


def total(circuits: Circuits, terms: Sequence[Cases]) -> Cases:
    """Add up numbers, or durations. A sum of nothing is 0."""
    sums = []
    for kind in (Kind.NUMBER, Kind.DURATION) if terms else (Kind.NUMBER,):
        parts = [tuple(case for case in term if case.kind == kind) for term in terms]
        if all(parts):
            when = circuits.all(defined(circuits, part) for part in parts)
            sums.append(Case(when, kind, circuits.add([amount_of(circuits, part) for part in parts])))
    return tuple(sums)


def compare(circuits: Circuits, sign: str, left: Cases, right: Cases) -> Truth:
    """No comparison holds of what is undefined, and there is order only within a kind of quantity."""
    if sign == "!=":
        unequal = circuits.negate(compare(circuits, "=", left, right))
        return circuits.all((defined(circuits, left), defined(circuits, right), unequal))
    finite = is_finite(left + right)
    if finite and sign == "=":
        whens = {(kind, amount): when for when, kind, amount in right}
        return circuits.any(circuits.all((when, whens.get((kind, amount), False))) for when, kind, amount in left)
    if not finite or len(left) * len(right) > _MOST_PAIRS:
        left, right = by_kind(circuits, left), by_kind(circuits, right)
    return circuits.any(
        circuits.all((circuits.compare(sign, one.amount, other.amount), one.when, other.when))
        for one, other in product(left, right)
        if one.kind == other.kind and (sign == "=" or one.kind != Kind.THING)
    )


def all_different(circuits: Circuits, terms: Sequence[Cases]) -> Truth:
    conditions = [defined(circuits, term) for term in terms]
    if not all(map(is_finite, terms)):
        return circuits.all([*conditions, *(compare(circuits, "!=", *pair) for pair in combinations(terms, 2))])
    takers: dict[tuple[Kind, Amount], list[Truth]] = {}
    for term in terms:
        for when, kind, amount in term:
            takers.setdefault((kind, amount), []).append(when)
    if len(takers) < len(terms):
        return False
    if len(takers) == len(terms):  # Then every value is taken, which search would take long to find out.
        conditions += map(circuits.any, takers.values())
    return circuits.all([*conditions, *map(circuits.at_most_one, takers.values())])


def within(circuits: Circuits, cases: Cases, low: int, high: int) -> Truth:
    """Whether the term is a whole number from `low` through `high`."""
    return circuits.any(
        circuits.all(
            (
                _is_whole(circuits, amount),
                circuits.compare(">=", amount, Fraction(low)),
                circuits.compare("<=", amount, Fraction(high)),
                when,
            )
        )
        for when, kind, amount in cases
        if kind == Kind.NUMBER
    )


def _is_whole(circuits: Circuits, amount: Amount) -> Truth:
    if isinstance(amount, Fraction):
        return amount.denominator == 1
    if isinstance(amount, Tally) and all(weight.denominator == 1 for _, weight in amount.weights):
        return amount.base.denominator == 1
    return z3.IsInt(circuits.real(amount))
