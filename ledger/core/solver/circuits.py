"""Truths and amounts that stay Python values for as long as they are known, and become Z3 terms only then.

Grounding decides most of what it meets, so folding here keeps it from ever reaching Z3. Connectives are built through
Z3's C interface, since its Python wrappers check their arguments at ten times the cost of the call.
"""

import math
import operator
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import Any, TypeAlias

import z3

Truth: TypeAlias = bool | z3.BoolRef
RELATIONS: dict[str, Callable[[Any, Any], Any]] = {
    "=": operator.eq,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}
_OPERATIONS = {"+": operator.add, "-": operator.sub, "*": operator.mul, "/": operator.truediv}
_PSEUDO_BOOLEAN_LIMIT = 2**30  # Z3 takes the weights as C ints, and wraps larger ones around.


@dataclass(frozen=True, slots=True, eq=False)
class Tally:
    """`base`, plus the weight of each condition that holds."""

    base: Fraction
    weights: tuple[tuple[z3.BoolRef, Fraction], ...]

    def times(self, factor: Fraction) -> "Tally":
        return Tally(self.base * factor, tuple((condition, weight * factor) for condition, weight in self.weights))


Amount: TypeAlias = Fraction | Tally | z3.ArithRef


class Circuits:
    """Builds in one Z3 context. `definitions` gathers what must be asserted beside whatever was built."""

    def __init__(self) -> None:
        self.context = z3.Context()
        self.definitions: list[Truth] = []
        self._choices: dict[int, Sequence[z3.BoolRef]] = {}  # By the id of each of their options.
        self._indicators: dict[int, z3.ArithRef] = {}
        self._certain: set[int] = set()
        self.arithmetic = False
        self.nonlinear = False

    def term(self, truth: Truth) -> z3.BoolRef:
        return z3.BoolVal(truth, self.context) if isinstance(truth, bool) else truth

    def fresh(self) -> z3.BoolRef:
        return z3.FreshBool(ctx=self.context)

    def choice(self, size: int) -> Sequence[z3.BoolRef]:
        """Options of which exactly one holds."""
        options = [self.fresh() for _ in range(size)]
        self.definitions += [some := self.any(options), self.at_most_one(options)]
        self._choices |= {option.get_id(): options for option in options}
        self._certain.add(self.term(some).get_id())
        return options

    def negate(self, truth: Truth) -> Truth:
        if isinstance(truth, bool):
            return not truth
        return z3.BoolRef(z3.Z3_mk_not(self.context.ref(), truth.ast), self.context)

    def all(self, truths: Iterable[Truth]) -> Truth:
        return self._join(truths, z3.Z3_mk_and, neutral=True)

    def any(self, truths: Iterable[Truth]) -> Truth:
        some = self._join(truths, z3.Z3_mk_or, neutral=False)
        return some if isinstance(some, bool) or some.get_id() not in self._certain else True

    def implies(self, condition: Truth, consequence: Truth) -> Truth:
        return self.any((self.negate(condition), consequence))

    def same(self, left: Truth, right: Truth) -> Truth:
        return self.term(left) == self.term(right)

    def count(self, truths: Iterable[Truth]) -> Amount:
        return self.weigh((truth, Fraction(1)) for truth in truths)

    def weigh(self, weights: Iterable[tuple[Truth, Fraction]]) -> Amount:
        base, undecided = Fraction(0), dict[int, tuple[z3.BoolRef, Fraction]]()
        for truth, weight in weights:
            if truth is True:
                base += weight
            elif not isinstance(truth, bool):
                key = truth.get_id()
                undecided[key] = truth, (weight + undecided[key][1] if key in undecided else weight)
        kept = tuple(pair for pair in undecided.values() if pair[1])
        return Tally(base, kept) if kept else base

    def add(self, amounts: Sequence[Amount]) -> Amount:
        weights, others = list[tuple[Truth, Fraction]](), list[z3.ArithRef]()
        for amount in amounts:
            if isinstance(amount, Fraction):
                weights.append((True, amount))
            elif isinstance(amount, Tally):
                weights += [(True, amount.base), *amount.weights]
            else:
                others.append(amount)
        tally = self.weigh(weights)
        return z3.Sum(*others, self.real(tally)) if others else tally

    def calculate(self, sign: str, left: Amount, right: Amount) -> Amount:
        """The caller sees to it that the result of a division by zero is never used."""
        if isinstance(left, Fraction) and isinstance(right, Fraction):
            return _OPERATIONS[sign](left, right)
        if sign in "+-":
            return self.add([left, right if sign == "+" else self._scale(right, Fraction(-1))])
        if isinstance(right, Fraction):
            return self._scale(left, right if sign == "*" else 1 / right)
        if sign == "*" and isinstance(left, Fraction):
            return self._scale(right, left)
        if sign == "*" and (isinstance(left, Tally) or isinstance(right, Tally)):
            tally, factor = (left, self.real(right)) if isinstance(left, Tally) else (right, self.real(left))
            parts = [z3.If(condition, factor * self.real(weight), 0) for condition, weight in tally.weights]
            return z3.Sum(*parts, factor * self.real(tally.base))
        self.nonlinear = True
        return _OPERATIONS[sign](self.real(left), self.real(right))

    def compare(self, sign: str, left: Amount, right: Amount) -> Truth:
        if isinstance(left, Fraction) and isinstance(right, Fraction):
            return RELATIONS[sign](left, right)
        if isinstance(left, z3.ArithRef) or isinstance(right, z3.ArithRef):
            return RELATIONS[sign](self.real(left), self.real(right))
        difference = self.calculate("-", left, right)
        if not isinstance(difference, Tally):
            return self.compare(sign, difference, Fraction(0))
        signs = ("<=", ">=") if sign == "=" else (sign,)
        sides = [(difference if each[0] == "<" else difference.times(Fraction(-1)), "=" not in each) for each in signs]
        return self.all(self._at_most_zero(tally, strict=strict) for tally, strict in sides)

    def at_most_one(self, truths: Iterable[Truth]) -> Truth:
        excess = self.calculate("-", self.count(truths), Fraction(1))
        return self._at_most_zero(excess, strict=False, restate=False) if isinstance(excess, Tally) else excess <= 0

    def real(self, amount: Amount) -> z3.ArithRef:
        self.arithmetic = True
        if isinstance(amount, Fraction):
            return z3.RealVal(str(amount), self.context)
        if isinstance(amount, Tally):
            zero = self.real(Fraction(0))
            parts = [z3.If(condition, self.real(weight), zero) for condition, weight in amount.weights]
            return z3.Sum(*parts, self.real(amount.base))
        return amount

    def _scale(self, amount: Amount, factor: Fraction) -> Amount:
        if isinstance(amount, Tally):
            return amount.times(factor) if factor else factor
        return amount * (factor if isinstance(amount, Fraction) else self.real(factor))

    def _at_most_zero(self, tally: Tally, *, strict: bool, restate: bool = True) -> Truth:
        scale = math.lcm(*(weight.denominator for _, weight in tally.weights))
        whole = [(condition, int(weight * scale)) for condition, weight in tally.weights]
        room = math.ceil(-tally.base * scale) - 1 if strict else math.floor(-tally.base * scale)
        room -= sum(weight for _, weight in whole if weight < 0)
        total = sum(abs(weight) for _, weight in whole)
        if not 0 <= room < total:
            return room >= 0
        if total >= _PSEUDO_BOOLEAN_LIMIT:
            return self.real(tally) < 0 if strict else self.real(tally) <= 0
        truth = z3.PbLe([(each if weight > 0 else self.negate(each), abs(weight)) for each, weight in whole], room)
        if restate:
            # Said again as an inequality: simplex sees at once that 8 people cannot work 35 shifts at 4 each, which
            # search over Booleans takes exponentially long to learn.
            least = sum(weight for _, weight in whole if weight < 0)
            linear = z3.Sum([weight * self._indicator(each) for each, weight in whole])
            self.definitions += [truth == (linear <= room + least), z3.Or(truth, linear >= room + least + 1)]
        return truth

    def _indicator(self, truth: z3.BoolRef) -> z3.ArithRef:
        """A real that is 1 where the truth holds and 0 elsewhere, in terms of the options of choices if it can be."""
        if (key := truth.get_id()) in self._indicators:
            return self._indicators[key]
        if z3.is_not(truth):
            return 1 - self._indicator(truth.arg(0))
        if z3.is_or(truth):
            parts = {part.get_id(): part for part in truth.children()}
            if parts.keys() <= {option.get_id() for option in self._choices.get(min(parts), ())}:
                return z3.Sum([self._indicator(part) for part in parts.values()])
        options = self._choices.get(key, [truth])
        for option in options:
            real = self._indicators[option.get_id()] = z3.FreshReal(ctx=self.context)
            self.definitions += [real >= 0, real <= 1, option == (real >= 1), option != (real <= 0)]
        if key in self._choices:
            self.definitions.append(z3.Sum([self._indicators[option.get_id()] for option in options]) == 1)
        return self._indicators[key]

    def _join(self, truths: Iterable[Truth], make: Callable[..., Any], *, neutral: bool) -> Truth:
        undecided = []
        for truth in truths:
            if not isinstance(truth, bool):
                undecided.append(truth)
            elif truth is not neutral:
                return truth
        if len(undecided) < 2:
            return undecided[0] if undecided else neutral
        operands = (z3.Ast * len(undecided))(*(truth.ast for truth in undecided))
        return z3.BoolRef(make(self.context.ref(), len(undecided), operands), self.context)
