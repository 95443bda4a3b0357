"""Finding the parts of formulas that are almost surely mistakes, because their sorts cannot fit.

Predicates take things of any sort. A variable has the sorts of the set that it ranges over, and a function those of the
sets that the formulas say its values are in. Where a sort is not known, nothing is reported.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from decimal import Decimal

from ledger.core.formula import show
from ledger.core.formula.syntax import (
    AllDifferent,
    Apply,
    Arithmetic,
    Atom,
    Comparison,
    Connective,
    Domain,
    Duration,
    Formula,
    Member,
    Not,
    Number,
    Quantified,
    Range,
    Term,
    Text,
    Time,
    Total,
    Value,
    Variable,
)
from ledger.core.solver.model import Symbol
from ledger.core.solver.things import RESULT_SORTS, Sort

_Sorts = frozenset[Sort]
_Scope = Mapping[str, _Sorts]
_ANY: _Sorts = frozenset(Sort)
_SORT_OF = {Text: Sort.TEXT, Number: Sort.NUMBER, Time: Sort.TIME, Duration: Sort.DURATION}
_LONGEST_QUOTE = 60
_ZERO = Decimal(0)


@dataclass(frozen=True, slots=True)
class SortError:
    """A problem in the formula at `index`."""

    index: int
    problem: str


def type_errors(formulas: Sequence[Formula]) -> list[SortError]:
    """Return each problem once for each formula that has it, in the order of the formulas."""
    checker = _Checker(_declared(formulas))
    return [SortError(index, problem) for index, each in enumerate(formulas) for problem in checker.problems_of(each)]


class _Checker:
    def __init__(self, declared: Mapping[Apply | Symbol, _Sorts]) -> None:
        self._declared = declared
        self._roles: dict[str, str] = {}
        self._problems: list[str] = []

    def problems_of(self, formula: Formula) -> list[str]:
        self._problems = []
        self._formula(formula, {})
        return list(dict.fromkeys(self._problems))

    def _formula(self, formula: Formula, scope: _Scope) -> None:
        match formula:
            case Atom(predicate, args):
                self._application(predicate, "predicate", args, scope)
            case Comparison():
                self._comparison(formula, scope)
            case Member(term, domain):
                sorts, held = self._term(term, scope), _sorts_in(domain)
                if not sorts & held:
                    self._report(formula, f"can never hold: {_is(term, sorts)}, and each member is {_either(held)}")
            case AllDifferent(terms):
                for term in terms:
                    self._term(term, scope)
            case Not(operand):
                self._formula(operand, scope)
            case Connective(_, operands):
                for operand in operands:
                    self._formula(operand, scope)
            case Quantified(_, variable, body):
                self._formula(body, {**scope, variable: _range_of(formula)})

    def _comparison(self, comparison: Comparison, scope: _Scope) -> None:
        left, right = self._term(comparison.left, scope), self._term(comparison.right, scope)
        texts = [side for side, sorts in ((comparison.left, left), (comparison.right, right)) if sorts == {Sort.TEXT}]
        if comparison.operator not in ("=", "!=") and texts:
            self._report(comparison, f"orders text: {_quote(texts[0])} is not a number, a time or a duration")
        elif not left & right:
            self._report(comparison, f"compares {_either(left)} with {_either(right)}")

    def _term(self, term: Term, scope: _Scope) -> _Sorts:
        """Return the sorts that a term may have. A faulty one may have any, so that one mistake gives one message."""
        match term:
            case Variable(name):
                return scope.get(name, _ANY)
            case Arithmetic():
                return self._arithmetic(term, scope)
            case Apply(function, args):
                self._application(function, "function", args, scope)
                return self._declared.get(term) or self._declared.get((function, len(args)), _ANY)
            case Total(variable, domain, body):
                inner = {**scope, variable: _sorts_in(domain)}
                if not isinstance(body, Term):
                    self._formula(body, inner)
                    return frozenset({Sort.NUMBER})
                sorts = self._term(body, inner)
                if not (addable := sorts & {Sort.NUMBER, Sort.DURATION}):
                    self._report(term, f"can add only numbers or durations, but {_is(body, sorts)}")
                return addable or _ANY
        return _sorts_in((term,)) if isinstance(term, Value) else _ANY

    def _arithmetic(self, term: Arithmetic, scope: _Scope) -> _Sorts:
        left, right = self._term(term.left, scope), self._term(term.right, scope)
        results = frozenset(
            result
            for (a, sign, b), result in RESULT_SORTS.items()
            if sign == term.operator and a in left and b in right
        )
        if not results:
            sides = [(term.left, left), (term.right, right)]
            blamed = [side for side in sides if side[1] == {Sort.TEXT}] or [side for side in sides if side[1] != _ANY]
            self._report(term, f"is undefined: {' and '.join(_is(*side) for side in blamed)}")
        elif term.operator == "/" and term.right in (Number(_ZERO), Duration(_ZERO)):
            self._report(term, "divides by zero")
        return results or _ANY

    def _application(self, name: str, role: str, args: Sequence[Term], scope: _Scope) -> None:
        if (first := self._roles.setdefault(name, role)) != role:
            self._problems.append(f"`{name}` is used as a {role} here, but as a {first} before")
        for arg in args:
            self._term(arg, scope)

    def _report(self, node: Formula | Term, problem: str) -> None:
        self._problems.append(f"{_quote(node)} {problem}")


def _declared(formulas: Sequence[Formula]) -> dict[Apply | Symbol, _Sorts]:
    """Gather the sorts stated for single applications, as in `f(a) in S`, and for functions, as in `f(?x) in S`."""
    declared: dict[Apply | Symbol, _Sorts] = {}
    equated: dict[Apply | Symbol, _Sorts] = {}
    for statement in (each for formula in formulas for each in _statements(formula)):
        match statement:
            case Member(Apply(_, args) as term, domain) if all(isinstance(arg, Value) for arg in args):
                declared.setdefault(term, _sorts_in(domain))
            case Member(Apply(function, args), domain):
                key = function, len(args)
                declared[key] = declared.get(key, frozenset()) | _sorts_in(domain)
            case Comparison("=", Apply(_, ()) as term, value) if isinstance(value, Value):
                equated.setdefault(term, _sorts_in((value,)))
    return equated | declared


def _statements(formula: Formula) -> Iterator[Formula]:
    """The parts that a formula states outright, or for each member of a set."""
    match formula:
        case Connective("and", operands):
            for operand in operands:
                yield from _statements(operand)
        case Quantified("forall", _, body) | Connective("->", (Member(Variable(), _), body)):
            yield from _statements(body)
        case _:
            yield formula


def _range_of(formula: Quantified) -> _Sorts:
    match formula.quantifier, formula.body:
        case ("forall", Connective("->", (guard, _))) | ("exists", Connective("and", (guard, *_))):
            if isinstance(guard, Member) and guard.term == Variable(formula.variable):
                return _sorts_in(guard.of)
    return _ANY


def _sorts_in(domain: Domain) -> _Sorts:
    return frozenset({Sort.NUMBER} if isinstance(domain, Range) else (_SORT_OF[type(value)] for value in domain))


def _is(term: Term, sorts: _Sorts) -> str:
    return f"{_quote(term)} is {_either(sorts)}"


def _either(sorts: _Sorts) -> str:
    return " or ".join(sort for sort in Sort if sort in sorts)


def _quote(node: Formula | Term) -> str:
    text = show(node)
    return f"`{text}`" if len(text) <= _LONGEST_QUOTE else f"`{text[:_LONGEST_QUOTE]}...`"
