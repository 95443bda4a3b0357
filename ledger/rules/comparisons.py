"""Comparisons that cannot hold, whatever values their variables take."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import astuple
from itertools import permutations

from ledger.core.formula.syntax import Arithmetic, Comparison, Duration, Number, Term, Text, Time, Value, Variable
from ledger.rules.arithmetic import RESULTS

Types = frozenset[str]

_NAMES: dict[type, str] = {Text: "text", Number: "number", Time: "time", Duration: "duration"}
_ANY: Types = frozenset(_NAMES.values())
_RESULTS = {(_NAMES[a], sign, _NAMES[b]): _NAMES[result] for (a, sign, b), result in RESULTS.items()}


def types_of(term: Term, variables: Mapping[str, Types]) -> Types:
    """The types that a term may have. There are none for arithmetic such as a time plus a number."""
    match term:
        case Variable(name):
            return variables.get(name, _ANY)
        case Arithmetic(sign, left, right):
            lefts, rights = types_of(left, variables), types_of(right, variables)
            return frozenset(_RESULTS[a, sign, b] for a in lefts for b in rights if (a, sign, b) in _RESULTS)
    return frozenset({_NAMES[type(term)]}) if isinstance(term, Value) else _ANY


def named(types: Types) -> str:
    return " or ".join(name if name == "text" else f"a {name}" for name in sorted(types))


def can_compare(operator: str, left: Types, right: Types) -> bool:
    return operator == "!=" or bool(left & right if operator == "=" else (left & right) - {"text"})


def contradictory(conditions: Sequence[Comparison]) -> list[Comparison]:
    """Return some conditions that cannot hold together, none of them needless; or none, if no clash is found."""
    if not _clash(conditions):
        return []
    needed = list(conditions)
    for condition in conditions:
        if _clash(rest := [other for other in needed if other is not condition]):
            needed = rest
    return needed


def _clash(conditions: Sequence[Comparison]) -> bool:
    """Whether two terms that must differ are each at most the other. Arithmetic is not looked into."""
    at_most: defaultdict[Term, set[Term]] = defaultdict(set)
    different: list[tuple[Term, Term]] = []
    for condition in conditions:
        if condition.operator in ("<", "<=", "="):
            at_most[condition.left].add(condition.right)
        if condition.operator in (">", ">=", "="):
            at_most[condition.right].add(condition.left)
        if condition.operator in ("<", ">", "!="):
            different.append((condition.left, condition.right))
    values = {term for condition in conditions for term in (condition.left, condition.right) if isinstance(term, Value)}
    for one, other in permutations(values, 2):
        different.append((one, other))
        if type(one) is type(other) and not isinstance(one, Text) and astuple(one) < astuple(other):
            at_most[one].add(other)
    above = {term: _reached(term, at_most) for term in {term for pair in different for term in pair}}
    return any(one in above[other] and other in above[one] for one, other in different)


def _reached(start: Term, edges: Mapping[Term, set[Term]]) -> set[Term]:
    seen, waiting = {start}, [start]
    while waiting:
        new = edges.get(waiting.pop(), set()) - seen
        seen |= new
        waiting += new
    return seen
