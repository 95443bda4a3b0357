"""Formulas as Z3 terms. Quantifiers and totals over finite sets are written out, and the others are left to Z3.

The logic has two values: an atom or comparison with an undefined term is false, and `not` makes that true.
"""

import math
import time
from collections.abc import Iterator, Mapping, Sequence
from fractions import Fraction
from functools import cache
from itertools import product

import z3

from ledger.core.formula import syntax
from ledger.core.formula.syntax import Connective, Domain, Formula, Member, Quantified, Range, Term, Variable
from ledger.core.solver import cases
from ledger.core.solver.cases import Case, Cases, Kind, Point
from ledger.core.solver.circuits import Circuits, Truth
from ledger.core.solver.shapes import closed, finite_range, for_some, may_declare
from ledger.core.solver.symbols import Cell, Meaning, Symbol, Symbols
from ledger.core.solver.universe import Universe
from ledger.errors import BadInput

_Scope = Mapping[str, Meaning]
_MOST_CELLS = 1_000  # An application whose arguments could name more cells is not written out.


class OutOfTime(Exception):
    """The deadline passed while formulas were being written out."""


class Encoding:
    """Encodes formulas over one set of symbols. Whatever is `given` must be asserted: its domains are built in."""

    def __init__(self, circuits: Circuits, universe: Universe, given: Sequence[Formula], deadline: float) -> None:
        self.circuits, self.universe, self._deadline = circuits, universe, deadline
        self._domains: dict[Cell, Domain] = {}
        self.symbols = Symbols(circuits, universe, self._domains)
        self.concluded: set[Symbol] = set()  # The predicates that a quantified formula may force to hold.
        self.quantified = False
        self.equates_members = False
        self._binders = 0
        self._present: list[Truth] = []
        self._axioms: list[Truth] = []
        self._known = cache(lambda value: cases.known(universe.point(value)))
        for formula in given:
            self._declare(closed(formula), {})

    def formula(self, formula: Formula) -> Truth:
        return self._formula(closed(formula), {}, True)

    def term(self, term: Term) -> Cases:
        return self._cases(self._term(term, {}))

    def axioms(self) -> list[Truth]:
        """What holds besides the formulas. Ask once all are encoded."""
        unknowns = () if self.quantified else self.symbols.unknowns()
        spelt_out = map(self.universe.spell_out, unknowns)
        return [*self._axioms, *self.symbols.axioms(), *self.universe.axioms(), *spelt_out]

    def _declare(self, formula: Formula, scope: _Scope) -> None:
        """Note each cell that the formula confines to a finite set, whatever else holds."""
        match formula:
            case Connective("and", operands):
                for operand in operands:
                    self._declare(operand, scope)
            case Quantified("forall", variable, body) if (domain := finite_range(formula)) is not None:
                for value in self._values(domain) if may_declare(body) else ():
                    self._declare(body, {**scope, variable: value})
            case Connective("->", (Member(Variable(name)) as guard, consequence)) if name in scope:
                if self._formula(guard, scope, True) is True:
                    self._declare(consequence, scope)
            case Member(syntax.Apply(function, args), domain) if all(
                isinstance(a, syntax.Value | Variable) for a in args
            ):
                symbol = Symbol(function, len(args), False)
                for _, cell in self._cells(symbol, [self._term(arg, scope) for arg in args]) or ():
                    self._domains.setdefault(cell, domain)

    def _formula(self, formula: Formula, scope: _Scope, positive: bool) -> Truth:
        """`positive` says whether the formula stands under an even number of negations. It only guides the search."""
        if time.monotonic() > self._deadline:
            raise OutOfTime
        circuits = self.circuits
        match formula:
            case syntax.Atom(_, args) | syntax.Not(syntax.Atom(_, args)) if syntax.Wildcard() in args:
                return self._formula(for_some(formula), scope, positive)
            case syntax.Not(operand):
                return circuits.negate(self._formula(operand, scope, not positive))
            case Connective("and" | "or" as sign, operands):
                join = circuits.all if sign == "and" else circuits.any
                return join(self._formula(operand, scope, positive) for operand in operands)
            case Connective("->", (left, right)):
                condition = self._formula(left, scope, not positive)
                return condition is False or circuits.implies(condition, self._formula(right, scope, positive))
            case Connective(sign, (left, right)):
                same = circuits.same(self._formula(left, scope, True), self._formula(right, scope, True))
                return same if sign == "<->" else circuits.negate(same)
            case Quantified():
                return self._quantified(formula, scope, positive)
        outer, self._present = self._present, []
        truth = self._simple(formula, scope, positive)
        present, self._present = circuits.all(self._present), outer
        # `present` is true in the whole universe, so both forms are sound. Each makes a sample hold what it needs.
        return circuits.all((present, truth)) if positive else circuits.implies(present, truth)

    def _quantified(self, formula: Quantified, scope: _Scope, positive: bool) -> Truth:
        every = formula.quantifier == "forall"

        def instance(meaning: Meaning) -> Truth:
            return self._formula(formula.body, {**scope, formula.variable: meaning}, positive)

        if (domain := finite_range(formula)) is not None:
            return (self.circuits.all if every else self.circuits.any)(map(instance, self._values(domain)))
        self.quantified = True
        member = self.universe.fresh()
        self._binders += 1
        body = instance(member)
        self._binders -= 1
        return body if isinstance(body, bool) else (z3.ForAll if every else z3.Exists)([member], body)

    def _simple(self, formula: Formula, scope: _Scope, positive: bool) -> Truth:
        circuits = self.circuits
        match formula:
            case syntax.Atom(predicate, args):
                symbol = Symbol(predicate, len(args), True)
                if positive and self._binders:
                    self.concluded.add(symbol)
                return self._atom(symbol, [self._term(arg, scope) for arg in args])
            case syntax.Comparison(sign, left, right):
                return self._compare(sign, self._term(left, scope), self._term(right, scope))
            case Member(term, Range(low, high)):
                return cases.within(circuits, self._cases(self._term(term, scope)), low, high)
            case Member(term, tuple(values)):
                meaning = self._term(term, scope)
                return circuits.any(self._compare("=", meaning, self._known(value)) for value in values)
            case syntax.AllDifferent(terms):
                return cases.all_different(circuits, [self._cases(self._term(term, scope)) for term in terms])
        raise TypeError(f"not a classical formula: {formula!r}")

    def _compare(self, sign: str, left: Meaning, right: Meaning) -> Truth:
        if _is_undefined(left) or _is_undefined(right):
            return False
        if sign in ("=", "!=") and not (isinstance(left, tuple) and isinstance(right, tuple)):
            one, other = self._as_member(left), self._as_member(right)
            if sign == "=" and self._binders and self.universe.sample and (one is None or other is None):
                # `?y = ?x * 3` binds, so a sample must hold the product.
                defined, (one, other) = self._members((left, right))
                return self.circuits.all((defined, one == other))
            if one is not None and other is not None:
                self.equates_members = True
                return one == other if sign == "=" else one != other
        return cases.compare(self.circuits, sign, self._cases(left), self._cases(right))

    def _atom(self, symbol: Symbol, args: Sequence[Meaning]) -> Truth:
        circuits = self.circuits
        if (cells := self._cells(symbol, args)) is not None:
            return circuits.any(circuits.all((when, self.symbols.atom(cell))) for when, cell in cells)
        when, applied = self._apply(symbol, args)
        return circuits.all((when, applied))

    def _term(self, term: Term, scope: _Scope) -> Meaning:
        match term:
            case Variable(name) if name in scope:
                return scope[name]
            case syntax.Text() | syntax.Number() | syntax.Time() | syntax.Duration():
                return self._known(term)
            case syntax.Arithmetic(sign, left, right):
                sides = [self._cases(self._term(side, scope)) for side in (left, right)]
                return cases.calculate(self.circuits, sign, *sides)
            case syntax.Apply(function, args):
                return self._value(Symbol(function, len(args), False), [self._term(arg, scope) for arg in args])
            case syntax.Total(variable, over, body):
                scopes = ({**scope, variable: value} for value in self._values(over))
                if isinstance(body, Formula):
                    count = self.circuits.count(self._formula(body, inner, True) for inner in scopes)
                    return (Case(True, Kind.NUMBER, count),)
                return cases.total(self.circuits, [self._cases(self._term(body, inner)) for inner in scopes])
        raise BadInput("`_` may only be an argument of an atom, and an objective may hold no free variable")

    def _value(self, symbol: Symbol, args: Sequence[Meaning]) -> Meaning:
        if (cells := self._cells(symbol, args)) is not None:
            ways = [(when, self.symbols.value(cell)) for when, cell in cells]
        else:
            ways = [self._apply(symbol, args)]
        if len(ways) == 1 and ways[0][0] is True:
            return ways[0][1]
        guarded = (
            Case(self.circuits.all((when, case.when)), case.kind, case.amount)
            for when, meaning in ways
            for case in self._cases(meaning)
        )
        return cases.merged(self.circuits, guarded)

    def _cells(self, symbol: Symbol, args: Sequence[Meaning]) -> list[tuple[Truth, Cell]] | None:
        """Each cell that an application may be, and when it is. None if they are not few."""
        if any(map(_is_undefined, args)):
            return []
        finite = [arg for arg in args if isinstance(arg, tuple) and cases.is_finite(arg)]
        if len(finite) < len(args) or math.prod(map(len, finite)) > _MOST_CELLS:
            return None
        return [
            (self.circuits.all(case.when for case in way), (symbol, tuple(Point(*case[1:]) for case in way)))
            for way in product(*finite)
        ]

    def _apply(self, symbol: Symbol, args: Sequence[Meaning]) -> tuple[Truth, z3.ExprRef]:
        """Return when the arguments are defined, and the application of the symbol's Z3 function to them."""
        defined, members = self._members(args)
        return defined, self.symbols.apply(symbol, members)

    def _members(self, args: Sequence[Meaning]) -> tuple[Truth, list[z3.ExprRef]]:
        members, defined = [], []
        for arg in args:
            if (member := self._as_member(arg)) is None:
                member, present = self.universe.close(arg)
                (self._present if self._binders else self._axioms).append(present)
                defined.append(cases.defined(self.circuits, arg))
            members.append(member)
        return self.circuits.all(defined), members

    def _as_member(self, meaning: Meaning) -> z3.ExprRef | None:
        match meaning:
            case (Case(True, kind, Fraction() as amount),):
                return self.universe.name(Point(kind, amount))
        return None if isinstance(meaning, tuple) else meaning

    def _cases(self, meaning: Meaning) -> Cases:
        return meaning if isinstance(meaning, tuple) else self.universe.open(meaning)

    def _values(self, domain: Domain) -> Iterator[Cases]:
        if not isinstance(domain, Range):
            yield from map(self._known, domain)
            return
        for whole in range(domain.low, domain.high + 1):
            if time.monotonic() > self._deadline:
                raise OutOfTime
            yield cases.known(Point(Kind.NUMBER, Fraction(whole)))


def _is_undefined(meaning: Meaning) -> bool:
    return isinstance(meaning, tuple) and not meaning
