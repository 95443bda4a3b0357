"""The Z3 sort that variables range over, and the way between its members and cases.

The *whole* universe is every pair of a kind and an amount. A *sample* is an uninterpreted sort: some part of the whole
that holds whatever the formulas name. Formulas that no sample satisfies have no model. In a sample Z3 finds finite
models quickly, but one counts only once it is shown to extend to the whole.
"""

from datetime import UTC, datetime, timedelta
from fractions import Fraction

import z3

from ledger.core.formula.syntax import Number, Text, Time, Value
from ledger.core.solver.cases import Case, Cases, Kind, Point, amount_of
from ledger.core.solver.circuits import Circuits, Truth

EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
MICROSECONDS = 1_000_000
STRANGER = Point(Kind.THING, Fraction(-1))  # A thing that the formulas do not name: texts are labelled from 0.


class Universe:
    def __init__(self, circuits: Circuits, *, sample: bool) -> None:
        self._circuits = circuits
        self.sample = sample
        self.texts: dict[str, Fraction] = {}
        self.named: dict[Point, z3.ExprRef] = {}
        self.opened = False  # Whether any member was asked its kind and amount.
        context = circuits.context
        kind, self.kinds = z3.EnumSort("Kind", [kind.name for kind in Kind], context)
        real = z3.RealSort(context)
        if sample:
            self.sort = z3.DeclareSort("Member", context)
            self._make = z3.Function("member", kind, real, self.sort)
            self.kind, self.amount = z3.Function("kind", self.sort, kind), z3.Function("amount", self.sort, real)
            self.name(STRANGER)
        else:
            pair = z3.Datatype("Member", context)
            pair.declare("member", ("kind", kind), ("amount", real))
            self.sort = pair.create()
            self._make, self.kind, self.amount = self.sort.member, self.sort.kind, self.sort.amount

    def point(self, value: Value) -> Point:
        if isinstance(value, Text):
            return Point(Kind.THING, self.texts.setdefault(value.value, Fraction(len(self.texts))))
        if isinstance(value, Number):
            return Point(Kind.NUMBER, Fraction(value.value))
        if isinstance(value, Time):
            return Point(Kind.TIME, Fraction((value.value - EPOCH) // timedelta(microseconds=1), MICROSECONDS))
        return Point(Kind.DURATION, Fraction(value.seconds))

    def fresh(self) -> z3.ExprRef:
        return z3.FreshConst(self.sort)

    def name(self, point: Point) -> z3.ExprRef:
        if point not in self.named:
            self.named[point] = self.fresh() if self.sample else self._make(*self._parts(point))
        return self.named[point]

    def open(self, member: z3.ExprRef) -> Cases:
        self.opened = True
        kind, amount = self.kind(member), self.amount(member)
        return tuple(Case(kind == self.kinds[each], each, amount) for each in Kind)

    def close(self, cases: Cases) -> tuple[z3.ExprRef, Truth]:
        """Return the member that a defined term is, and the truth that the sample holds it."""
        kind = self.kinds[cases[-1].kind]
        for case in cases[:-1]:
            kind = z3.If(self._circuits.term(case.when), self.kinds[case.kind], kind)
        amount = self._circuits.real(amount_of(self._circuits, cases))
        member = self._make(kind, amount)
        self.opened = True
        return member, not self.sample or self._is(member, kind, amount)

    def spell_out(self, member: z3.ExprRef) -> Truth:
        """Say that a member has some kind and amount. Else Z3's model may invent one that another member has."""
        kind, amount = z3.FreshConst(self.kinds[0].sort()), z3.FreshReal(ctx=self._circuits.context)
        return member == self._make(kind, amount)

    def axioms(self) -> list[Truth]:
        if not self.sample:
            return []
        axioms: list[Truth] = [z3.Distinct(*self.named.values())]
        if self.opened:
            axioms += [self._is(member, *self._parts(point)) for point, member in self.named.items()]
            axioms.append(self._identity())
        return axioms

    def _identity(self) -> Truth:
        """Members of one kind and amount are one member."""
        member = self.fresh()
        same = self._make(self.kind(member), self.amount(member)) == member
        return z3.ForAll([member], same, patterns=[self.kind(member), self.amount(member)])

    def _is(self, member: z3.ExprRef, kind: z3.ExprRef, amount: z3.ArithRef) -> Truth:
        return self._circuits.all((self.kind(member) == kind, self.amount(member) == amount))

    def _parts(self, point: Point) -> tuple[z3.ExprRef, z3.ArithRef]:
        return self.kinds[point.kind], self._circuits.real(point.amount)
