"""Exact calculation and comparison, for the conditions between a rule's premises."""

import operator
from collections.abc import Callable
from datetime import UTC, datetime, timedelta
from decimal import MAX_PREC, Context, Decimal
from typing import Any

from ledger import limits
from ledger.core.formula.syntax import Arithmetic, Comparison, Duration, Number, Term, Text, Time, Variable
from ledger.core.formula.values import write_decimal
from ledger.rules.premises import Bindings

RESULTS: dict[tuple[type, str, type], type] = {
    **{(Number, sign, Number): Number for sign in "+-*/"},
    **{(Duration, sign, Duration): Duration for sign in "+-"},
    **{(Duration, sign, Number): Duration for sign in "*/"},
    **{(Time, sign, Duration): Time for sign in "+-"},
    (Number, "*", Duration): Duration,
    (Duration, "/", Duration): Number,
    (Duration, "+", Time): Time,
    (Time, "-", Time): Duration,
}

_RELATIONS: dict[str, Callable[[Any, Any], bool]] = {
    "=": operator.eq,
    "!=": operator.ne,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}
_EXACT = Context(prec=MAX_PREC)
_times = _EXACT.multiply
_ONE = Decimal(1)
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_MICROSECOND = timedelta(microseconds=1)
_MOST_DIGITS = 5 * limits.NUMBER_DIGITS  # Of a fraction on the way to a result: within what the checkers calculate.

# A type, and a fraction whose denominator is positive. Times and durations are in seconds.
_Quantity = tuple[type, Decimal, Decimal]


def holds(comparison: Comparison, bindings: Bindings) -> bool:
    """Nothing holds of what has no value. Values of different types differ, and text has no order."""
    sign = comparison.operator
    left, right = _quantity(comparison.left, bindings), _quantity(comparison.right, bindings)
    if left is None or right is None:
        return False
    if left[0] is not right[0]:
        return sign == "!="
    if left[0] is Text:
        return sign == ("=" if value_of(comparison.left, bindings) == value_of(comparison.right, bindings) else "!=")
    return _RELATIONS[sign](_times(left[1], right[2]), _times(right[1], left[2]))


def value_of(term: Term, bindings: Bindings) -> Term | None:
    """A quotient that no decimal writes stays a quotient, which later conditions can still use."""
    if not isinstance(term, Arithmetic):
        return bindings[term.name] if isinstance(term, Variable) else term
    if (quantity := _quantity(term, bindings)) is None:
        return None
    kind, over, under = quantity
    places = 6 if kind is Time else limits.NUMBER_DIGITS
    units, rest = _EXACT.divmod(_EXACT.scaleb(over, places), under)
    if kind is Time:
        try:
            return None if rest else Time(_EPOCH + int(units) * _MICROSECOND)
        except OverflowError:
            return None
    if rest:
        return Arithmetic("/", kind(over), Number(under))
    written = write_decimal(_EXACT.scaleb(units, -places))
    return kind(Decimal(written)) if len(written.lstrip("-").replace(".", "")) <= limits.NUMBER_DIGITS else None


def _quantity(term: Term, bindings: Bindings) -> _Quantity | None:
    if isinstance(term, Variable):
        term = bindings[term.name]
    if isinstance(term, Number):
        return Number, term.value, _ONE
    if isinstance(term, Time):
        return Time, _EXACT.scaleb((term.value - _EPOCH) // _MICROSECOND, -6), _ONE
    if isinstance(term, Duration):
        return Duration, term.seconds, _ONE
    if isinstance(term, Arithmetic):
        left, right = _quantity(term.left, bindings), _quantity(term.right, bindings)
        return left and right and _calculate(left, term.operator, right)
    return (Text, _ONE, _ONE) if isinstance(term, Text) else None


def _calculate(left: _Quantity, sign: str, right: _Quantity) -> _Quantity | None:
    (left_kind, a, b), (right_kind, c, d) = left, right
    if (kind := RESULTS.get((left_kind, sign, right_kind))) is None or (sign == "/" and not c):
        return None
    if sign == "/":
        over, under = _times(a, d.copy_sign(c)), _times(b, c.copy_abs())
    elif sign == "*":
        over, under = _times(a, c), _times(b, d)
    else:
        over, under = (_EXACT.add if sign == "+" else _EXACT.subtract)(_times(a, d), _times(c, b)), _times(b, d)
    return (kind, over, under) if len(f"{over:f}{under:f}") <= _MOST_DIGITS else None
