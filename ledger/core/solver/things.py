"""What the evaluator computes with: things, exact arithmetic on them, and what comparing them may come to."""

from __future__ import annotations

import operator
from collections.abc import Iterable, Set
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from enum import Enum, StrEnum, auto
from fractions import Fraction

from ledger.core.formula.syntax import Duration, Time
from ledger.core.solver.model import Element, exact_decimal

NUMBER_BITS = 2048
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_MICROSECOND = timedelta(microseconds=1)
_OPERATIONS = {"+": operator.add, "-": operator.sub, "*": operator.mul, "/": operator.truediv}
_ORDERS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}


class Sort(StrEnum):
    TEXT = "text"
    NUMBER = "a number"
    TIME = "a time"
    DURATION = "a duration"


RESULT_SORTS = {
    **{(Sort.NUMBER, sign, Sort.NUMBER): Sort.NUMBER for sign in "+-*/"},
    **{(Sort.DURATION, sign, Sort.DURATION): Sort.DURATION for sign in "+-"},
    **{(Sort.DURATION, sign, Sort.NUMBER): Sort.DURATION for sign in "*/"},
    **{(Sort.TIME, sign, Sort.DURATION): Sort.TIME for sign in "+-"},
    (Sort.DURATION, "+", Sort.TIME): Sort.TIME,
    (Sort.TIME, "-", Sort.TIME): Sort.DURATION,
    (Sort.NUMBER, "*", Sort.DURATION): Sort.DURATION,
    (Sort.DURATION, "/", Sort.DURATION): Sort.NUMBER,
}

Truth = bool | None  # None: the model leaves it open.


class OutOfWork(Exception):
    """A bound was reached, so nothing is known."""


@dataclass(frozen=True, slots=True)
class Quantity:
    """A number, or a time or duration in seconds. It is a thing only where no element equals it, as for `1s / 3`."""

    sort: Sort
    amount: Fraction


class Stranger:
    """Stands for each thing that is neither `familiar` nor another stranger. It may be of any sort."""

    __slots__ = ("familiar",)

    def __init__(self, familiar: Set[Element]) -> None:
        self.familiar = familiar


class Gap(Enum):
    """Why a term does not come to one thing."""

    SOMETHING = auto()  # It has a value, which is not known.
    NOTHING = auto()  # It is undefined.
    UNKNOWN = auto()  # It may be either.


Thing = Element | Quantity | Stranger


def negated(truth: Truth) -> Truth:
    return None if truth is None else not truth


def joined(every: bool, truths: Iterable[Truth]) -> Truth:
    """The `and` of truths, or else their `or`. It reads no more of them than it needs."""
    result: Truth = every
    for truth in truths:
        if truth is None:
            result = None
        elif truth != every:
            return truth
    return result


def quantity_of(thing: Thing | Gap) -> Quantity | None:
    match thing:
        case Fraction():
            return Quantity(Sort.NUMBER, thing)
        case Time(instant):
            return Quantity(Sort.TIME, Fraction((instant - _EPOCH) // _MICROSECOND, 1_000_000))
        case Duration(seconds):
            return Quantity(Sort.DURATION, Fraction(seconds))
    return thing if isinstance(thing, Quantity) else None


def thing_of(quantity: Quantity) -> Thing:
    """Return the element that equals a quantity if there is one, so that equal things always compare equal."""
    if quantity.sort is Sort.NUMBER:
        return quantity.amount
    if quantity.sort is Sort.DURATION:
        seconds = exact_decimal(quantity.amount)
        return quantity if seconds is None else Duration(seconds)
    microseconds = quantity.amount * 1_000_000
    try:
        return Time(_EPOCH + int(microseconds) * _MICROSECOND) if microseconds.denominator == 1 else quantity
    except OverflowError:
        return quantity


def calculate(sign: str, left: Thing | Gap, right: Thing | Gap) -> Thing | Gap:
    one, other = quantity_of(left), quantity_of(right)
    if one is None or other is None:
        return Gap.UNKNOWN if _may_be_quantity(left) and _may_be_quantity(right) else Gap.NOTHING
    sort = RESULT_SORTS.get((one.sort, sign, other.sort))
    if sort is None or (sign == "/" and not other.amount):
        return Gap.NOTHING
    amount = _OPERATIONS[sign](one.amount, other.amount)
    if max(amount.numerator.bit_length(), amount.denominator.bit_length()) > NUMBER_BITS:
        raise OutOfWork
    return thing_of(Quantity(sort, amount))


def compare(sign: str, left: Thing | Gap, right: Thing | Gap) -> Truth:
    """No comparison holds of what is undefined, not even `!=`, and there is order only within a sort of quantity."""
    if sign in _ORDERS:
        one, other = quantity_of(left), quantity_of(right)
        if one is None or other is None:
            return None if _may_be_quantity(left) and _may_be_quantity(right) else False
        return one.sort is other.sort and bool(_ORDERS[sign](one.amount, other.amount))
    if left is Gap.NOTHING or right is Gap.NOTHING:
        return False
    if isinstance(left, Gap) or isinstance(right, Gap) or _may_be(left, right) or _may_be(right, left):
        return None
    return (left == right) == (sign == "=")


def _may_be(one: Thing, other: Thing) -> bool:
    return isinstance(one, Stranger) and not isinstance(other, Stranger) and other not in one.familiar


def _may_be_quantity(thing: Thing | Gap) -> bool:
    return thing is Gap.SOMETHING or thing is Gap.UNKNOWN or isinstance(thing, Stranger) or bool(quantity_of(thing))
