"""The way back to the formula language, for reasons and watches."""

from datetime import datetime
from decimal import Decimal
from fractions import Fraction

from ledger.core.checkers.premises import Test
from ledger.core.checkers.values import (
    DURATION,
    EPOCH,
    MICROSECOND,
    NUMBER,
    SECOND,
    TIME,
    Binding,
    Calculation,
    Fresh,
    Literal,
    Quantity,
    Signed,
    Term,
    Value,
    Var,
)
from ledger.core.formula import show, syntax
from ledger.limits import NUMBER_DIGITS


def moment(microseconds: int | Fraction) -> datetime | None:
    """The instant, if a timestamp can hold it exactly."""
    try:
        return EPOCH + MICROSECOND * microseconds.numerator if microseconds.denominator == 1 else None
    except OverflowError:
        return None


def written_literal(literal: Literal, binding: Binding) -> syntax.Atom | syntax.Not:
    atom = syntax.Atom(literal.predicate, tuple(written(arg, binding) for arg in literal.args))
    return atom if literal.positive else syntax.Not(atom)


def say(part: Literal | Test | Value, binding: Binding) -> str:
    if isinstance(part, Test):
        return show(syntax.Comparison(part.sign, written(part.left, binding), written(part.right, binding)))
    return show(written_literal(part, binding) if isinstance(part, Signed) else written(part, binding))


def is_writable(quantity: Quantity) -> bool:
    """Whether the language has a literal for it, as it has not for a third."""
    return not isinstance(_written_quantity(quantity), syntax.Arithmetic)


def written(term: Term, binding: Binding) -> syntax.Term:
    match term:
        case Var() if term in binding:
            return written(binding[term], binding)
        case Var(name) | Fresh(name):
            return syntax.Variable(name) if name else syntax.Wildcard()
        case Calculation(sign, left, right):
            return syntax.Arithmetic(sign, written(left, binding), written(right, binding))
        case Quantity():
            return _written_quantity(term)
        case _:
            return syntax.Text(term)


def _written_quantity(quantity: Quantity) -> syntax.Term:
    if quantity.kind == TIME:
        if instant := moment(quantity.amount):
            return syntax.Time(instant)
        return syntax.Arithmetic("+", syntax.Time(EPOCH), _written_quantity(Quantity(DURATION, quantity.amount)))
    kind = syntax.Number if quantity.kind == NUMBER else syntax.Duration
    amount = Fraction(quantity.amount, 1 if quantity.kind == NUMBER else SECOND)
    for places in range(NUMBER_DIGITS):
        digits, remainder = divmod(amount.numerator * 10**places, amount.denominator)
        if remainder == 0 and abs(digits) < 10**NUMBER_DIGITS:
            return kind(Decimal(f"{digits}E-{places}"))
    return syntax.Arithmetic("/", kind(Decimal(amount.numerator)), syntax.Number(Decimal(amount.denominator)))
