"""Values and literals, with exact arithmetic and order."""

from __future__ import annotations

import operator
import typing
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from decimal import Decimal
from enum import Enum, auto
from fractions import Fraction
from typing import Generic, NamedTuple, TypeVar

from ledger.core.checkers.work import NUMBER_BITS, OutOfWork
from ledger.core.formula import syntax

NUMBER, TIME, DURATION = "number", "time", "duration"
EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
MICROSECOND = timedelta(microseconds=1)
SECOND = 1_000_000

_RESULT_KIND = {
    **{(NUMBER, sign, NUMBER): NUMBER for sign in "+-*/"},
    (TIME, "-", TIME): DURATION,
    (TIME, "+", DURATION): TIME,
    (TIME, "-", DURATION): TIME,
    (DURATION, "+", TIME): TIME,
    (DURATION, "+", DURATION): DURATION,
    (DURATION, "-", DURATION): DURATION,
    (DURATION, "*", NUMBER): DURATION,
    (NUMBER, "*", DURATION): DURATION,
    (DURATION, "/", NUMBER): DURATION,
    (DURATION, "/", DURATION): NUMBER,
}
_OPERATION = {"+": operator.add, "-": operator.sub, "*": operator.mul}
_ORDER = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}


class Quantity(NamedTuple):
    """A number, or a time or duration in microseconds. Whole amounts are kept as `int` only for speed."""

    kind: str
    amount: int | Fraction


@dataclass(frozen=True, slots=True, eq=False)
class Fresh:
    """A value of which nothing is known: it may be of any kind, and may equal any other."""

    name: str


@dataclass(frozen=True, slots=True, eq=False)
class Var:
    """A variable, nameless for `_`. It equals only itself, so two with one name never capture each other."""

    name: str


@dataclass(frozen=True, slots=True)
class Calculation:
    sign: typing.Literal["+", "-", "*", "/"]
    left: Term
    right: Term


class Gap(Enum):
    """Why a term has no value."""

    UNDEFINED = auto()
    UNKNOWN = auto()


Value = str | Quantity | Fresh
Term = Value | Var | Calculation
Binding = Mapping[Var, Value]
Key = tuple[bool, str, int]
_Arg_co = TypeVar("_Arg_co", bound=Term, covariant=True)


class Signed(NamedTuple, Generic[_Arg_co]):
    """An atom or its negation."""

    positive: bool
    predicate: str
    args: tuple[_Arg_co, ...]

    @property
    def key(self) -> Key:
        return self.positive, self.predicate, len(self.args)

    def opposite(self) -> Signed[_Arg_co]:
        return Signed(not self.positive, self.predicate, self.args)


Literal = Signed[Term]
Fact = Signed[Value]


def microseconds(moment: datetime) -> int:
    return (moment - EPOCH) // MICROSECOND


def value_of(written: syntax.Value) -> Value:
    if isinstance(written, syntax.Text):
        return written.value
    if isinstance(written, syntax.Time):
        return Quantity(TIME, microseconds(written.value))
    if isinstance(written, syntax.Number):
        return _scaled(NUMBER, written.value, 1)
    return _scaled(DURATION, written.seconds, SECOND)


def _scaled(kind: str, decimal: Decimal, scale: int) -> Quantity:
    numerator, denominator = decimal.as_integer_ratio()
    return Quantity(kind, numerator * scale if denominator == 1 else Fraction(numerator * scale, denominator))


def variables(*terms: Term) -> Iterator[Var]:
    for term in terms:
        if isinstance(term, Var):
            yield term
        elif isinstance(term, Calculation):
            yield from variables(term.left, term.right)


def evaluate(term: Term, binding: Binding) -> Value | Gap:
    if isinstance(term, Var):
        return binding.get(term, Gap.UNKNOWN)
    if not isinstance(term, Calculation):
        return term
    sign, left, right = term.sign, evaluate(term.left, binding), evaluate(term.right, binding)
    if left is Gap.UNDEFINED or right is Gap.UNDEFINED or isinstance(left, str) or isinstance(right, str):
        return Gap.UNDEFINED
    if not isinstance(left, Quantity) or not isinstance(right, Quantity):
        return Gap.UNKNOWN
    kind = _RESULT_KIND.get((left.kind, sign, right.kind))
    if kind is None or (sign == "/" and right.amount == 0):
        return Gap.UNDEFINED
    amount = Fraction(left.amount, right.amount) if sign == "/" else _OPERATION[sign](left.amount, right.amount)
    if max(amount.numerator.bit_length(), amount.denominator.bit_length()) > NUMBER_BITS:
        raise OutOfWork
    return Quantity(kind, amount)


def compare(sign: str, left: Value | Gap, right: Value | Gap) -> bool | None:
    """Whether a comparison holds, or None if that depends on a value that is not known."""
    if left is Gap.UNDEFINED or right is Gap.UNDEFINED:
        return False
    if left is Gap.UNKNOWN or right is Gap.UNKNOWN:
        return None
    fresh = isinstance(left, Fresh) or isinstance(right, Fresh)
    if sign in ("=", "!="):
        return None if fresh and left is not right else (left == right) == (sign == "=")
    if isinstance(left, Quantity) and isinstance(right, Quantity) and left.kind == right.kind:
        return bool(_ORDER[sign](left.amount, right.amount))
    return None if fresh else False


def ground(literal: Literal, binding: Binding) -> Fact | Gap:
    values = []
    for arg in literal.args:
        value = evaluate(arg, binding)
        if isinstance(value, Gap):
            return value
        values.append(value)
    return Signed(literal.positive, literal.predicate, tuple(values))


def match(pattern: Literal, fact: Fact, binding: Binding) -> Binding | None:
    """Extend `binding` so that `pattern` reads as `fact`, which has its key. Calculations are not looked at."""
    extended = dict(binding)
    for arg, value in zip(pattern.args, fact.args, strict=True):
        if isinstance(arg, Var):
            if extended.setdefault(arg, value) != value:
                return None
        elif arg != value and not isinstance(arg, Calculation):
            return None
    return extended


def may_coincide(one: Literal, other: Literal) -> bool:
    """False only if no instance of `one` is an instance of `other`."""
    return one.key == other.key and all(
        a == b or not isinstance(a, str | Quantity) or not isinstance(b, str | Quantity)
        for a, b in zip(one.args, other.args, strict=True)
    )
