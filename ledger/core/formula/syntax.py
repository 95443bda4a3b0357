"""The syntax tree of the formula language. Equal values compare equal, however they were written."""

from __future__ import annotations

from dataclasses import dataclass
from datetime import datetime
from decimal import Decimal
from typing import Literal


@dataclass(frozen=True, slots=True)
class Text:
    """A name or quoted text, in NFC."""

    value: str


@dataclass(frozen=True, slots=True)
class Number:
    value: Decimal


@dataclass(frozen=True, slots=True)
class Time:
    """An instant, with a zone."""

    value: datetime


@dataclass(frozen=True, slots=True)
class Duration:
    seconds: Decimal


@dataclass(frozen=True, slots=True)
class Variable:
    name: str


@dataclass(frozen=True, slots=True)
class Wildcard:
    """`_`: some value."""


@dataclass(frozen=True, slots=True)
class Arithmetic:
    operator: Literal["+", "-", "*", "/"]
    left: Term
    right: Term


@dataclass(frozen=True, slots=True)
class Apply:
    """The value of a function that the formulas constrain: `shift(ann, mon)`, or `budget()` with no arguments."""

    function: str
    args: tuple[Term, ...] = ()


@dataclass(frozen=True, slots=True)
class Range:
    """The whole numbers from `low` through `high`."""

    low: int
    high: int


@dataclass(frozen=True, slots=True)
class Total:
    """The sum of `body` as `variable` takes each value of a finite set. A formula counts 1 where it holds, else 0."""

    variable: str
    over: Domain
    body: Term | Formula


@dataclass(frozen=True, slots=True)
class Member:
    """`term in {a, b}`. `forall x in S (f)` is `forall x (x in S -> f)`; `exists x in S (f)` has `and` for `->`."""

    term: Term
    of: Domain


@dataclass(frozen=True, slots=True)
class AllDifferent:
    terms: tuple[Term, ...]


@dataclass(frozen=True, slots=True)
class Atom:
    predicate: str
    args: tuple[Term, ...] = ()


@dataclass(frozen=True, slots=True)
class Comparison:
    operator: Literal["=", "!=", "<", "<=", ">", ">="]
    left: Term
    right: Term


@dataclass(frozen=True, slots=True)
class Not:
    operand: Formula


@dataclass(frozen=True, slots=True)
class Connective:
    """`and` and `or` take two operands or more, and never hold their own kind directly. The others take two."""

    operator: Literal["and", "or", "xor", "->", "<->"]
    operands: tuple[Formula, ...]


@dataclass(frozen=True, slots=True)
class Quantified:
    quantifier: Literal["forall", "exists"]
    variable: str
    body: Formula


@dataclass(frozen=True, slots=True)
class AtLeast:
    """`at_least(count, pattern)`: that many different claims match, on evidence that shares no origin.

    With a duration `within`, it counts events, whose claims may be alike. The pattern's last argument is the time of
    the latest, and the others are no more than that long before.
    """

    count: int
    pattern: Atom | Not
    within: Duration | None = None


@dataclass(frozen=True, slots=True)
class Window:
    """What one source recorded, that matches a pattern, between two times."""

    pattern: Atom | Not
    source: Term
    start: Term
    end: Term


@dataclass(frozen=True, slots=True)
class Absent:
    """`absent(pattern, source, from, to)`: a covered window, both ends included, is empty."""

    window: Window


@dataclass(frozen=True, slots=True)
class Aggregate:
    """`?result = sum(?of, pattern, source, from, to)` over a covered window, its end not included."""

    function: Literal["sum", "min", "max"]
    result: Variable
    of: Variable
    window: Window


Value = Text | Number | Time | Duration
Domain = tuple[Value, ...] | Range  # A listed set has no value twice, and is never empty.
Term = Value | Variable | Wildcard | Arithmetic | Apply | Total
Formula = Atom | Comparison | Not | Connective | Quantified | AtLeast | Absent | Aggregate | Member | AllDifferent
