"""Predicates and functions in Z3.

Each application to known values is a *cell*: a variable of its own, of the cheapest sort that will do. Only a symbol
that is also applied to something unknown gets a Z3 function, which is then tied to its cells.
"""

from collections.abc import Mapping, Sequence
from fractions import Fraction
from typing import NamedTuple, TypeAlias

import z3

from ledger.core.formula.syntax import Domain, Range
from ledger.core.solver import cases
from ledger.core.solver.cases import Case, Cases, Kind, Point
from ledger.core.solver.circuits import Circuits, Truth
from ledger.core.solver.universe import Universe

Meaning: TypeAlias = Cases | z3.ExprRef  # Of a term: its cases, or a member of the universe, which is always defined.
_MOST_CHOICES = 64  # A wider range is an integer variable.


class Symbol(NamedTuple):
    name: str
    arity: int
    is_predicate: bool


Cell = tuple[Symbol, tuple[Point, ...]]


class Symbols:
    def __init__(self, circuits: Circuits, universe: Universe, domains: Mapping[Cell, Domain]) -> None:
        self._circuits, self._universe, self._domains = circuits, universe, domains
        self.atoms: dict[Cell, z3.BoolRef] = {}
        self.values: dict[Cell, Meaning] = {}
        self.functions: dict[Symbol, z3.FuncDeclRef] = {}
        self.applications: list[tuple[Symbol, Sequence[z3.ExprRef]]] = []
        self._axioms: list[Truth] = []
        self.has_unknowns = False

    def atom(self, cell: Cell) -> z3.BoolRef:
        if cell not in self.atoms:
            self.atoms[cell] = self._circuits.fresh()
        return self.atoms[cell]

    def value(self, cell: Cell) -> Meaning:
        if cell not in self.values:
            self.values[cell] = self._variable(self._domains.get(cell))
        return self.values[cell]

    def apply(self, symbol: Symbol, members: Sequence[z3.ExprRef]) -> z3.ExprRef:
        if symbol not in self.functions:
            sort = self._universe.sort
            result = z3.BoolSort(self._circuits.context) if symbol.is_predicate else sort
            self.functions[symbol] = z3.Function(f"f{len(self.functions)}", *[sort] * symbol.arity, result)
        self.applications.append((symbol, members))
        return self.functions[symbol](*members)

    def unknowns(self) -> list[z3.ExprRef]:
        """The terms that no domain confines."""
        applied = (self.functions[symbol](*members) for symbol, members in self.applications if not symbol.is_predicate)
        cells = (meaning for meaning in self.values.values() if not isinstance(meaning, tuple))
        return list({term.get_id(): term for term in (*cells, *applied)}.values())

    def axioms(self) -> list[Truth]:
        """What the cells' domains say, and the ties between cells and functions."""
        axioms = list(self._axioms)
        for (symbol, points), meaning in (*self.atoms.items(), *self.values.items()):
            if symbol in self.functions:
                applied = self.functions[symbol](*map(self._universe.name, points))
                if isinstance(meaning, tuple):
                    axioms.append(cases.compare(self._circuits, "=", self._universe.open(applied), meaning))
                else:
                    axioms.append(applied == meaning)
        return axioms

    def _variable(self, domain: Domain | None) -> Meaning:
        circuits = self._circuits
        if domain is None:
            self.has_unknowns = True
            return self._universe.fresh()
        if not isinstance(domain, Range):
            points = list(dict.fromkeys(map(self._universe.point, domain)))
        elif domain.high - domain.low < _MOST_CHOICES:
            points = [Point(Kind.NUMBER, Fraction(each)) for each in range(domain.low, domain.high + 1)]
        else:
            circuits.arithmetic = True
            whole = z3.FreshInt(ctx=circuits.context)
            self._axioms += [whole >= domain.low, whole <= domain.high]
            return (Case(True, Kind.NUMBER, z3.ToReal(whole)),)
        return tuple(Case(when, *point) for when, point in zip(circuits.choice(len(points)), points, strict=True))
