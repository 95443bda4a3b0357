"""A contract's sets and variables, and assignments to them."""

import math
import re
import unicodedata
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from decimal import Decimal
from itertools import product

from ledger.core.formula import Names, parse, parse_domain, parse_term, show, values_of
from ledger.core.formula.syntax import (
    Apply,
    Arithmetic,
    Atom,
    Comparison,
    Connective,
    Domain,
    Formula,
    Member,
    Not,
    Number,
    Quantified,
    Range,
    Term,
    Text,
    Value,
    Variable,
)
from ledger.core.formula.values import cite, read_number
from ledger.errors import BadInput
from ledger.logic.problems import Scalar

MOST_CELLS = 100_000
_SIGNATURE = re.compile(r"\s*([^\W\d]\w*)\s*(?:\((.*)\))?\s*", re.DOTALL)
_COMMA_OUTSIDE_BRACES = re.compile(r",(?![^{]*\})")

Cell = Atom | Apply
"""A variable at one choice of its arguments, such as `shift(ann, mon)`."""


@dataclass(frozen=True, slots=True)
class Declared:
    """A variable: a function from `args` to `values` or, where `values` is None, a predicate."""

    name: str
    args: tuple[Domain, ...]
    values: Domain | None
    wording: str

    @property
    def id(self) -> str:
        return f"variables.{self.name}"

    def cell(self, *args: Term) -> Cell:
        return Atom(self.name, args) if self.values is None else Apply(self.name, args)

    def cells(self) -> Iterator[Cell]:
        return (self.cell(*args) for args in product(*map(values_of, self.args)))

    def bounds(self) -> Formula | None:
        """The formula that keeps a function among its values."""
        if self.values is None:
            return None
        variables = [Variable(f"x{place}") for place in range(1, len(self.args) + 1)]
        formula: Formula = Member(Apply(self.name, tuple(variables)), self.values)
        for variable, domain in reversed(list(zip(variables, self.args, strict=True))):
            formula = Quantified("forall", variable.name, Connective("->", (Member(variable, domain), formula)))
        return formula


def declare(signature: str, values: str | Sequence[Scalar], sets: Mapping[str, Domain]) -> Declared:
    """Read `shift(Staff, Days)` and its values."""
    found = _SIGNATURE.fullmatch(unicodedata.normalize("NFC", signature))
    if not found:
        raise BadInput("expected a name, or a name with the sets of its arguments, such as shift(Staff, Days)")
    listed = (found[2] or "").strip()
    args = tuple(read_domain(part, sets) for part in _COMMA_OUTSIDE_BRACES.split(listed)) if listed else ()
    if (cells := math.prod(map(_size, args))) > MOST_CELLS:
        raise BadInput(f"{cells:,} choices of arguments is past the limit of {MOST_CELLS:,}")
    if values == "bool":
        return Declared(found[1], args, None, f"{signature} is true or false")
    domain = read_domain(values, sets)
    wording = values if isinstance(values, str) else "{" + ", ".join(map(show, values_of(domain))) + "}"
    return Declared(found[1], args, domain, f"{signature} is in {wording}")


def read_domain(values: str | Sequence[Scalar], sets: Mapping[str, Domain]) -> Domain:
    if isinstance(values, str):
        return parse_domain(values, Names(sets))
    read = [read_value(value) for value in values]
    if len(set(read)) < len(read):
        raise BadInput(f"{next(show(value) for value in read if read.count(value) > 1)} is listed twice")
    return tuple(read)


def read_value(value: Scalar) -> Value:
    if not isinstance(value, str):
        return read_number(str(Decimal(str(value))))
    term = _term_or_none(value)
    return term if isinstance(term, Value) else Text(unicodedata.normalize("NFC", value))


def read_assignment(key: str, value: Scalar, names: Names) -> Formula:
    """One entry of an assignment, as a literal or an equation."""
    cell = parse(key, names) if isinstance(value, bool) else parse_term(key, names)
    if not isinstance(cell, Cell) or not all(isinstance(arg, Value) for arg in cell.args):
        raise BadInput(f"{cite(key)} is not a variable with values for its arguments")
    if isinstance(cell, Atom):
        return cell if value else Not(cell)
    match _term_or_none(value) if isinstance(value, str) else None:
        case Arithmetic("/", Number(), Number()) as fraction:  # As a witness writes a third.
            return Comparison("=", cell, fraction)
    return Comparison("=", cell, read_value(value))


def holds(domain: Domain, value: Value) -> bool:
    if isinstance(domain, Range):
        return (
            isinstance(value, Number) and value.value == int(value.value) and domain.low <= value.value <= domain.high
        )
    return value in domain


def _size(domain: Domain) -> int:
    return domain.high - domain.low + 1 if isinstance(domain, Range) else len(domain)


def _term_or_none(text: str) -> Term | None:
    try:
        return parse_term(text)
    except BadInput:
        return None
