"""Reads a model of Z3's into tables that the evaluator can replay."""

import time
from collections.abc import Collection, Iterator
from contextlib import suppress
from datetime import timedelta
from fractions import Fraction

import z3

from ledger.core.formula.syntax import Duration, Time
from ledger.core.solver.cases import Cases, Kind, Point
from ledger.core.solver.circuits import Amount, Tally, Truth
from ledger.core.solver.encoding import Encoding, OutOfTime
from ledger.core.solver.model import Application, Element, Model, Unnamed, exact_decimal
from ledger.core.solver.symbols import Meaning, Symbol
from ledger.core.solver.universe import EPOCH, MICROSECONDS, STRANGER

_MOST_ROWS = 50_000


class Unwritable(Exception):
    """The model holds a value that no formula can write, or is too large for tables."""


class Irrational(Unwritable):
    """The model holds a number that is not a fraction, and so is not in the universe at all."""


class Witness:
    def __init__(
        self, encoding: Encoding, model: z3.ModelRef, deadline: float, listed: Collection[Symbol] = ()
    ) -> None:
        """`listed` predicates are known to hold of nothing but their cells, which spares a search of their tables."""
        self._listed = listed
        self._encoding, self._model, self._deadline = encoding, model, deadline
        self._universe = encoding.universe
        self._texts = {label: text for text, label in self._universe.texts.items()}
        self._unnamed: dict[Fraction, Unnamed] = {STRANGER.amount: Unnamed(0)}
        self._points: dict[int, Point] = {}
        self._rows = 0
        self._members: list[z3.ExprRef] = []
        if self._universe.sample:
            named = {point: self._evaluate(member) for point, member in self._universe.named.items()}
            self._points = {member.get_id(): point for point, member in named.items()}
            others = [
                each for each in model.get_universe(self._universe.sort) or () if each.get_id() not in self._points
            ]
            self._members = [*named.values(), *others]

    def tables(self) -> Model:
        symbols = self._encoding.symbols
        rows: dict[tuple[Symbol, tuple[Element, ...]], bool | Element] = {}
        defaults: dict[Symbol, bool | Element] = {}
        if self._universe.sample:
            for symbol, function in symbols.functions.items():
                default = self._evaluate(function(*self._members[:1] * symbol.arity))
                defaults[symbol] = self._result(default)
                for args, result in () if symbol in self._listed else self._exceptions(function, default, []):
                    rows[symbol, tuple(map(self._element, args))] = self._result(result)
        elif not self._encoding.quantified:
            for symbol, members in symbols.applications:
                # An undefined argument stands for an arbitrary member. If that cannot be written, no formula reads it.
                with suppress(Unwritable):
                    applied = self._evaluate(symbols.functions[symbol](*members))
                    rows[symbol, tuple(map(self._element, members))] = self._result(applied)
        for (symbol, points), truth in symbols.atoms.items():
            rows[symbol, tuple(map(self._write, points))] = self.holds(truth)
        for (symbol, points), meaning in symbols.values.items():
            rows[symbol, tuple(map(self._write, points))] = self._element(meaning)
        entries = [((symbol.name, args), result) for (symbol, args), result in rows.items()]
        atoms: dict[Application, bool] = {key: result for key, result in entries if isinstance(result, bool)}
        return Model(
            atoms,
            {key: result for key, result in entries if not isinstance(result, bool)},
            tuple(map(self._element, self._members)),
            {(each.name, each.arity): result for each, result in defaults.items() if isinstance(result, bool)},
            {(each.name, each.arity): result for each, result in defaults.items() if not isinstance(result, bool)},
        )

    def holds(self, truth: Truth) -> bool:
        return truth if isinstance(truth, bool) else bool(z3.is_true(self._evaluate(truth)))

    def point(self, cases: Cases) -> Point:
        case = next(case for case in cases if self.holds(case.when))
        return Point(case.kind, self._amount(case.amount))

    def _exceptions(
        self, function: z3.FuncDeclRef, default: z3.ExprRef, fixed: list[z3.ExprRef]
    ) -> Iterator[tuple[list[z3.ExprRef], z3.ExprRef]]:
        """The rows that begin with `fixed` and differ from the default. Whole blocks that do not are passed over."""
        self._rows += 1
        if time.monotonic() > self._deadline:
            raise OutOfTime
        if self._rows > _MOST_ROWS:
            raise Unwritable("its tables are too large")
        rest = [self._universe.fresh() for _ in range(function.arity() - len(fixed))]
        result = self._model.eval(function(*fixed, *rest), model_completion=not rest)
        if result.eq(default):
            return
        if not rest:
            yield fixed, result
        for member in self._members if rest else ():
            yield from self._exceptions(function, default, [*fixed, member])

    def _evaluate(self, term: z3.ExprRef) -> z3.ExprRef:
        return self._model.eval(term, model_completion=True)

    def _result(self, value: z3.ExprRef) -> bool | Element:
        return self.holds(value) if z3.is_bool(value) else self._element(value)

    def _amount(self, amount: Amount) -> Fraction:
        if isinstance(amount, Fraction):
            return amount
        if isinstance(amount, Tally):
            return amount.base + sum(weight for condition, weight in amount.weights if self.holds(condition))
        value = self._evaluate(amount)
        if not z3.is_rational_value(value):
            raise Irrational("it holds an irrational number")
        return Fraction(value.numerator_as_long(), value.denominator_as_long())

    def _element(self, meaning: Meaning) -> Element:
        if isinstance(meaning, tuple):
            return self._write(self.point(meaning))
        universe, member = self._universe, self._evaluate(meaning)
        if (point := self._points.get(member.get_id())) is not None:
            return self._write(point)
        if universe.sample and not universe.opened:
            return self._write(Point(Kind.THING, Fraction(-2 - member.get_id())))
        kind = self._evaluate(universe.kind(member))
        index = next(index for index, each in enumerate(universe.kinds) if each.eq(kind))
        return self._write(Point(Kind(index), self._amount(universe.amount(member))))

    def _write(self, point: Point) -> Element:
        kind, amount = point
        if kind == Kind.NUMBER:
            return amount
        if kind == Kind.THING:
            if amount in self._texts:
                return self._texts[amount]
            return self._unnamed.setdefault(amount, Unnamed(len(self._unnamed)))
        if kind == Kind.DURATION and (seconds := exact_decimal(amount)) is not None:
            return Duration(seconds)
        if kind == Kind.TIME and (amount * MICROSECONDS).denominator == 1:
            with suppress(OverflowError):
                return Time(EPOCH + timedelta(microseconds=int(amount * MICROSECONDS)))
        raise Unwritable(f"it holds a {kind.name.lower()} that no formula can write")
