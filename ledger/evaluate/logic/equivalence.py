"""Whether a contract means what a problem means: both are tried under every assignment.

The product's parser reads the contract. Neither its solver nor its evaluator has any part in the judgement.
"""

import math
import operator
from collections.abc import Callable, Iterable, Mapping
from enum import StrEnum
from fractions import Fraction
from itertools import combinations, product
from typing import Any

from ledger.core.formula import free_variables, syntax, values_of
from ledger.errors import BadInput
from ledger.evaluate.logic.items import Problem
from ledger.evaluate.logic.space import BOOLEAN, Space, Table, either, key
from ledger.logic.compiler import Compiled, compile
from ledger.logic.problems import Contract

_MOST_ASSIGNMENTS = 1 << 22
_COMPARE = {
    "=": operator.eq,
    "!=": operator.ne,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}
_COMPUTE = {"+": operator.add, "-": operator.sub, "*": operator.mul, "/": Fraction}

_Spread = Mapping[Any, Table]
"""Where a term has each of its values. It is undefined elsewhere."""
_Bound = Mapping[str, Any]


class Fidelity(StrEnum):
    EQUIVALENT = "equivalent"
    WEAKER = "allows too much"
    STRONGER = "forbids too much"
    DIFFERENT = "allows and forbids too much"
    QUESTION = "asks something else"
    NOTATION = "not in the notation"
    MISSING = "missing or malformed"


class _OutsideNotation(Exception):
    """The contract speaks of something that the problem does not, so the two cannot be compared."""


def fidelity(problem: Problem, fields: Mapping[str, Any] | None) -> Fidelity:
    try:
        compiled = compile(Contract.of(fields or {}))
    except BadInput:
        return Fidelity.MISSING
    if not compiled.ok:
        return Fidelity.MISSING
    try:
        return _compare(problem, compiled)
    except _OutsideNotation:
        return Fidelity.NOTATION


def rule_tables(problem: Problem, fields: Mapping[str, Any]) -> list[Table]:
    """Where each hard rule holds, of a contract that is in the problem's notation."""
    reader = _Reader(problem.space, _things(problem))
    return [reader.closed(formula) for _, formula in compile(Contract.of(fields)).hard]


def _things(problem: Problem) -> set[Any]:
    return {key(v) if isinstance(v, str) else v for each in problem.unknowns for args in each.arguments for v in args}


def _compare(problem: Problem, compiled: Compiled) -> Fidelity:
    things = _things(problem)
    reader = _Reader(problem.space, things)
    declared = _declared(compiled, problem.space)
    solutions = reader.solutions(compiled, declared)
    allows = bool(solutions & ~problem.solutions) or _escapes(compiled, declared, problem.space, things)
    forbids = bool(problem.solutions & ~solutions)
    if allows or forbids:
        return Fidelity.DIFFERENT if allows and forbids else Fidelity.WEAKER if allows else Fidelity.STRONGER
    query = reader.closed(compiled.query) if compiled.query else None
    same = (
        query == (problem.query.truth if problem.query else None) and reader.best(compiled, solutions) == problem.best
    )
    return Fidelity.EQUIVALENT if same and compiled.proposed is None else Fidelity.QUESTION


def _declared(compiled: Compiled, space: Space) -> dict[str, tuple[Any, ...]]:
    """The values that the contract lets each cell take. A predicate needs no declaration, but a function does."""
    declared: dict[str, tuple[Any, ...]] = {
        cell: BOOLEAN for cell, values in space.domains.items() if values == BOOLEAN
    }
    for variable in compiled.variables:
        if variable.values is not None:
            values = tuple(map(_plain, values_of(variable.values)))
            for args in product(*map(values_of, variable.args)):
                declared[_cell(variable.name, map(_plain, args))] = values
    if declared.keys() != space.domains.keys():
        raise _OutsideNotation
    return declared


def _escapes(compiled: Compiled, declared: Mapping[str, tuple[Any, ...]], space: Space, things: set[Any]) -> bool:
    """Whether it has a solution with a value that the problem has not. A wide range may be narrowed by a rule."""
    if all(set(values) <= set(space.domains[cell]) for cell, values in declared.items()):
        return False
    if math.prod(map(len, declared.values())) > _MOST_ASSIGNMENTS:
        raise _OutsideNotation
    wider = Space(declared)
    inside = wider.both(wider.where(values.__contains__, cell) for cell, values in space.domains.items())
    return bool(_Reader(wider, things).solutions(compiled, declared) & ~inside)


class _Reader:
    """Truth tables of formulas. A quantifier with no set of its own ranges over `things`."""

    def __init__(self, space: Space, things: set[Any]) -> None:
        self._space, self._things, self._all = space, things, space.everything

    def solutions(self, compiled: Compiled, declared: Mapping[str, tuple[Any, ...]]) -> Table:
        bounds = [self._space.where(values.__contains__, cell) for cell, values in declared.items()]
        return self._space.both([*bounds, *(self.closed(formula) for _, formula in compiled.hard)])

    def best(self, compiled: Compiled, solutions: Table) -> Table:
        for aim in compiled.objectives:
            if aim.term:
                spread = self._term(aim.term, {})
                ranked = sorted((value for value in spread if not isinstance(value, str)), reverse=aim.maximize)
                solutions = next(filter(None, (spread[value] & solutions for value in ranked)), 0)
        return solutions

    def closed(self, formula: syntax.Formula) -> Table:
        for variable in free_variables(formula):
            formula = syntax.Quantified("forall", variable, formula)
        return self._formula(formula, {})

    def _formula(self, formula: syntax.Formula, bound: _Bound) -> Table:
        match formula:
            case syntax.Atom(name, args):
                return self._apply(name, args, bound, is_predicate=True).get(True, 0)
            case syntax.Not(operand):
                return self._all ^ self._formula(operand, bound)
            case syntax.Connective(kind, operands):
                return self._connect(kind, [self._formula(each, bound) for each in operands])
            case syntax.Comparison(kind, left, right):
                return _join(_COMPARE[kind], self._term(left, bound), self._term(right, bound)).get(True, 0)
            case syntax.Member(term, domain):
                spread = self._term(term, bound)
                return either(spread.get(_plain(value), 0) for value in values_of(domain))
            case syntax.AllDifferent(terms):
                pairs = combinations([self._term(term, bound) for term in terms], 2)
                return self._space.both(_join(operator.ne, *pair).get(True, 0) for pair in pairs)
            case syntax.Quantified(kind, variable, body):
                cases = [self._formula(body, {**bound, variable: value}) for value in self._range(formula)]
                return self._connect("and" if kind == "forall" else "or", cases)
        raise _OutsideNotation

    def _range(self, formula: syntax.Quantified) -> Iterable[Any]:
        guard = "->" if formula.quantifier == "forall" else "and"
        match formula.body:
            case syntax.Connective(kind, (syntax.Member(syntax.Variable(formula.variable), domain), *_)) if (
                kind == guard
            ):
                return map(_plain, values_of(domain))
        return self._things

    def _connect(self, kind: str, tables: list[Table]) -> Table:
        if kind in ("and", "or"):
            return self._space.both(tables) if kind == "and" else either(tables)
        left, right = tables
        return {"xor": left ^ right, "<->": self._all ^ left ^ right, "->": self._all ^ left | right}[kind]

    def _term(self, term: syntax.Term | syntax.Formula, bound: _Bound) -> _Spread:
        match term:
            case syntax.Text() | syntax.Number():
                return {_plain(term): self._all}
            case syntax.Variable(name):
                return {bound[name]: self._all}
            case syntax.Apply(name, args):
                return self._apply(name, args, bound, is_predicate=False)
            case syntax.Arithmetic(kind, left, right):
                return _join(_COMPUTE[kind], self._term(left, bound), self._term(right, bound))
            case syntax.Total(variable, domain, body):
                total: _Spread = {0: self._all}
                for value in values_of(domain):
                    total = _join(operator.add, total, self._term(body, {**bound, variable: _plain(value)}))
                return total
            case syntax.Time() | syntax.Duration() | syntax.Wildcard():
                raise _OutsideNotation
        holds = self._formula(term, bound)
        return {1: holds, 0: self._all ^ holds}

    def _apply(self, name: str, args: tuple[syntax.Term, ...], bound: _Bound, *, is_predicate: bool) -> _Spread:
        spread: dict[Any, Table] = {}
        for row in product(*(self._term(arg, bound).items() for arg in args)):
            cell = _cell(name, (value for value, _ in row))
            if cell not in self._space.domains or (self._space.domains[cell] == BOOLEAN) != is_predicate:
                raise _OutsideNotation
            there = self._space.both(table for _, table in row)
            for value, table in self._space.column(cell).items():
                spread[value] = spread.get(value, 0) | table & there
        return spread


def _join(combine: Callable[..., Any], left: _Spread, right: _Spread) -> _Spread:
    spread: dict[Any, Table] = {}
    for (one, here), (other, there) in product(left.items(), right.items()):
        is_defined = combine in (operator.eq, operator.ne) or not (isinstance(one, str) or isinstance(other, str))
        if is_defined and not (combine is Fraction and other == 0):
            value = combine(one, other)
            spread[value] = spread.get(value, 0) | here & there
    return spread


def _cell(name: str, args: Iterable[Any]) -> str:
    return key(f"{name}({','.join(map(str, args))})")


def _plain(value: syntax.Value) -> str | Fraction:
    if isinstance(value, syntax.Text):
        return key(value.value)
    if isinstance(value, syntax.Number):
        return Fraction(value.value)
    raise _OutsideNotation
