"""A witness: what every predicate and function is, written as finite tables over an infinite universe."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from decimal import Decimal
from fractions import Fraction

from ledger.core.formula import show
from ledger.core.formula.syntax import Duration, Number, Text, Time, Value


@dataclass(frozen=True, slots=True)
class Unnamed:
    """A thing that no value names. It equals only itself, and has no order and no arithmetic."""

    index: int


Element = str | Fraction | Time | Duration | Unnamed
Application = tuple[str, tuple[Element, ...]]
Symbol = tuple[str, int]  # A name and its number of arguments.


@dataclass(frozen=True, slots=True)
class Model:
    """The truth of predicates and the values of functions. The first of these that exists decides an application:

    1. its own entry in `atoms` or `values`;
    2. the entry that it has once each argument outside `universe` is replaced by `universe[0]`;
    3. its symbol's entry in `default_atoms` or `default_values`.

    With none of them the model does not say. Quantifiers range over all things, not only over `universe`: a thing
    outside it is like `universe[0]` to predicates and functions, but keeps its own identity, order and arithmetic.
    So "`p` holds of these and of nothing else" is either a default of False, or a `universe[0]` of which `p` is false.
    """

    atoms: Mapping[Application, bool] = field(default_factory=dict)
    values: Mapping[Application, Element] = field(default_factory=dict)
    universe: tuple[Element, ...] = ()
    default_atoms: Mapping[Symbol, bool] = field(default_factory=dict)
    default_values: Mapping[Symbol, Element] = field(default_factory=dict)


def element_of(value: Value) -> Element:
    if isinstance(value, Text):
        return value.value
    return Fraction(value.value) if isinstance(value, Number) else value


def show_element(element: Element) -> str:
    """Write an element as a formula would. A third is `1/3`, and an unnamed thing is `#1`, which no formula can say."""
    if isinstance(element, Unnamed):
        return f"#{element.index}"
    if isinstance(element, Fraction):
        decimal = exact_decimal(element)
        return str(element) if decimal is None else show(Number(decimal))
    return show(Text(element) if isinstance(element, str) else element)


def exact_decimal(number: Fraction) -> Decimal | None:
    """Return the decimal that equals a fraction, or None if its digits never end."""
    places = number.denominator.bit_length() - 1
    scaled = number * 10**places
    if scaled.denominator != 1:
        return None
    sign, digits, _ = Decimal(scaled.numerator).as_tuple()
    return Decimal((sign, digits, -places))
