"""Decides whether a claim follows from premises, by brute force. It shares only the syntax tree with the ledger.

It applies rules forwards, so it never passes what does not follow. It finds no contraposition or proof by cases, which
no packet needs.
"""

import operator
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from fractions import Fraction
from functools import lru_cache
from itertools import combinations

from ledger.core.formula import parse
from ledger.core.formula.syntax import (
    Absent,
    Arithmetic,
    AtLeast,
    Atom,
    Comparison,
    Connective,
    Duration,
    Formula,
    Not,
    Number,
    Term,
    Text,
    Time,
    Value,
    Variable,
    Wildcard,
    Window,
)
from ledger.errors import BadInput
from ledger.evaluate.reasoning.cases import Evidence

_Bindings = Mapping[str, Term]
_Facts = dict[Formula, frozenset[str]]  # Each with its origins.

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_COMPARE: Mapping[str, Callable[[Fraction, Fraction], bool]] = {
    "=": operator.eq,
    "!=": operator.ne,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}


@dataclass(frozen=True, slots=True)
class Premise:
    """`origins` are the real-world records behind it, which `at_least` may count only once."""

    formula: str
    origins: frozenset[str] = frozenset()


@lru_cache(maxsize=8192)
def read(text: str) -> Formula | None:
    """None for what is not a formula."""
    try:
        return parse(text)
    except BadInput:
        return None


def opposite(formula: Formula) -> Formula:
    return formula.operand if isinstance(formula, Not) else Not(formula)


def follows(claim: str, premises: Sequence[Premise], packet: Sequence[Evidence] = ()) -> bool:
    """Premises that contradict each other support nothing. `packet` is all the evidence, which `absent` speaks of."""
    facts: _Facts = {}
    rules: list[Connective] = []
    for premise in premises:
        for part in _conjuncts(formula) if (formula := read(premise.formula)) else ():
            if isinstance(part, Connective) and part.operator == "->":
                rules.append(part)
            elif _is_ground(part):
                facts.setdefault(part, premise.origins)
    while new := {head: origins for head, origins in _fired(rules, facts, packet) if head not in facts}:
        facts |= new
    if (wanted := read(claim)) is None or any(opposite(fact) in facts for fact in facts):
        return False
    return all(
        _compares(part, {}) if isinstance(part, Comparison) else part in facts or part in rules
        for part in _conjuncts(wanted)
    )


def _conjuncts(formula: Formula) -> tuple[Formula, ...]:
    return formula.operands if isinstance(formula, Connective) and formula.operator == "and" else (formula,)


def _atom(formula: Formula) -> Atom | None:
    inner = formula.operand if isinstance(formula, Not) else formula
    return inner if isinstance(inner, Atom) else None


def _is_ground(formula: Formula) -> bool:
    return (atom := _atom(formula)) is not None and all(isinstance(arg, Value) for arg in atom.args)


def _fired(
    rules: Sequence[Connective], facts: _Facts, packet: Sequence[Evidence]
) -> Iterator[tuple[Formula, frozenset[str]]]:
    for rule in rules:
        body, head = rule.operands
        literals_first = sorted(_conjuncts(body), key=lambda part: _atom(part) is None)
        for bindings, origins in _ways(literals_first, {}, facts, packet):
            for part in _conjuncts(head):
                if _is_ground(fact := _filled(part, bindings)):
                    yield fact, origins


def _ways(
    conditions: Sequence[Formula], bindings: _Bindings, facts: _Facts, packet: Sequence[Evidence]
) -> Iterator[tuple[_Bindings, frozenset[str]]]:
    if not conditions:
        yield bindings, frozenset()
        return
    for met, origins in _meeting(conditions[0], bindings, facts, packet):
        for whole, more in _ways(conditions[1:], met, facts, packet):
            yield whole, origins | more


def _meeting(
    condition: Formula, bindings: _Bindings, facts: _Facts, packet: Sequence[Evidence]
) -> Iterator[tuple[_Bindings, frozenset[str]]]:
    match condition:
        case Comparison() if _compares(condition, bindings):
            yield bindings, frozenset()
        case Absent(window) if _is_empty(window, bindings, facts, packet):
            yield bindings, frozenset()
        case AtLeast(count, pattern):
            matches = list(_meeting(pattern, bindings, facts, packet))
            for met, _ in matches:
                group = [origins for other, origins in matches if other == met and origins]
                for chosen in combinations(group, count):
                    if len(together := frozenset[str]().union(*chosen)) == sum(map(len, chosen)):
                        yield met, together
                        break
        case Atom() | Not():
            for fact, origins in facts.items():
                if (matched := _match(condition, fact, bindings)) is not None:
                    yield matched, origins


def _match(pattern: Formula, fact: Formula, bindings: _Bindings) -> _Bindings | None:
    wanted, found = _atom(pattern), _atom(fact)
    if wanted is None or found is None or type(pattern) is not type(fact):
        return None
    if (wanted.predicate, len(wanted.args)) != (found.predicate, len(found.args)):
        return None
    bound = dict(bindings)
    for term, value in zip(wanted.args, found.args, strict=True):
        expected = bound.setdefault(term.name, value) if isinstance(term, Variable) else term
        if expected != value and not isinstance(term, Wildcard):
            return None
    return bound


def _filled(formula: Formula, bindings: _Bindings) -> Formula:
    match formula:
        case Not(operand):
            return Not(_filled(operand, bindings))
        case Atom(predicate, args):
            return Atom(predicate, tuple(_bound(arg, bindings) for arg in args))
    return formula


def _bound(term: Term, bindings: _Bindings) -> Term:
    return bindings.get(term.name, term) if isinstance(term, Variable) else term


def _compares(comparison: Comparison, bindings: _Bindings) -> bool:
    one, other = _bound(comparison.left, bindings), _bound(comparison.right, bindings)
    if isinstance(one, Text) and isinstance(other, Text):
        return comparison.operator == ("=" if one == other else "!=")
    left, right = _amount(one, bindings), _amount(other, bindings)
    return bool(left and right and left[0] is right[0] and _COMPARE[comparison.operator](left[1], right[1]))


def _amount(term: Term, bindings: _Bindings) -> tuple[type, Fraction] | None:
    """A term's kind and size. Times and durations are in seconds."""
    match _bound(term, bindings):
        case Number(value):
            return Number, Fraction(value)
        case Duration(seconds):
            return Duration, Fraction(seconds)
        case Time(instant):
            return Time, _seconds(instant)
        case Arithmetic("+" | "-" as sign, left, right):
            one, other = _amount(left, bindings), _amount(right, bindings)
            if one and other and (kind := _KIND_OF.get((one[0], sign, other[0]))):
                return kind, one[1] + other[1] if sign == "+" else one[1] - other[1]
    return None


_KIND_OF: Mapping[tuple[type, str, type], type] = {
    (Time, "-", Time): Duration,
    **{(Time, sign, Duration): Time for sign in "+-"},
    **{(kind, sign, kind): kind for kind in (Number, Duration) for sign in "+-"},
}


def _seconds(instant: datetime) -> Fraction:
    since = instant - _EPOCH
    return since.days * 86_400 + since.seconds + Fraction(since.microseconds, 10**6)


def _is_empty(window: Window, bindings: _Bindings, facts: _Facts, packet: Sequence[Evidence]) -> bool:
    """The premises must cover the window, and the source's records in it, cited or not, must hold no match."""
    source, start, end = _bound(window.source, bindings), _amount(window.start, bindings), _amount(window.end, bindings)
    if not (start and end and any(first <= start[1] and end[1] <= last for first, last in _covered(source, facts))):
        return False
    return not any(
        Text(record.source) == source
        and (record.timestamp is None or start[1] <= _seconds(record.timestamp) <= end[1])
        and (fact := read(record.formula)) is not None
        and _match(window.pattern, fact, bindings) is not None
        for record in packet
    )


def _covered(source: Term, facts: _Facts) -> list[tuple[Fraction, Fraction]]:
    """The spans that `covered` facts give, joined where they touch."""
    spans = []
    for fact in facts:
        match fact:
            case Atom("covered", (named, Time(first), Time(last))) if named == source:
                spans.append((_seconds(first), _seconds(last)))
    joined: list[tuple[Fraction, Fraction]] = []
    for begins, ends in sorted(spans):
        if joined and begins <= joined[-1][1]:
            joined[-1] = joined[-1][0], max(ends, joined[-1][1])
        else:
            joined.append((begins, ends))
    return joined
