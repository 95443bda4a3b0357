"""Finite sets: their values, the names that stand for them, and how many cases they make of a formula."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from decimal import Decimal
from typing import overload

from ledger.core.formula.structure import parts_of, walk
from ledger.core.formula.syntax import (
    AllDifferent,
    Apply,
    Connective,
    Domain,
    Formula,
    Member,
    Number,
    Quantified,
    Range,
    Term,
    Total,
    Value,
    Variable,
)

_OVER_SETS = frozenset({Apply, Total, Member, AllDifferent})


@dataclass(frozen=True, slots=True)
class Names:
    """What a logic problem declares. A set's name stands for its values, and a constant `c` for `c()`."""

    sets: Mapping[str, Domain] = field(default_factory=dict)
    constants: frozenset[str] = frozenset()


@dataclass(frozen=True, slots=True)
class _Numbers(Sequence[Value]):
    wholes: range

    def __len__(self) -> int:
        return len(self.wholes)

    @overload
    def __getitem__(self, index: int) -> Value: ...
    @overload
    def __getitem__(self, index: slice) -> Sequence[Value]: ...
    def __getitem__(self, index: int | slice) -> Value | Sequence[Value]:
        return _Numbers(self.wholes[index]) if isinstance(index, slice) else Number(Decimal(self.wholes[index]))

    def __contains__(self, value: object) -> bool:
        return isinstance(value, Number) and value.value == int(value.value) and int(value.value) in self.wholes


def values_of(domain: Domain) -> Sequence[Value]:
    """Return a set's values in order. Those of a range are made as they are read."""
    return _Numbers(range(domain.low, domain.high + 1)) if isinstance(domain, Range) else domain


def uses_finite_sets(node: Formula | Term) -> bool:
    """Whether it holds a function, a membership, a total or `all_different`."""
    return not _OVER_SETS.isdisjoint(map(type, walk(node)))


def cases_in(node: Formula | Term) -> int:
    """How often its most repeated part would stand in it, were totals and bounded quantifiers written out."""
    inner = max(map(cases_in, parts_of(node)), default=1)
    match node:
        case Total(_, over):
            return len(values_of(over)) * inner
        case Quantified(_, variable, Connective("->" | "and", (Member(Variable(name), over), *_))) if name == variable:
            return len(values_of(over)) * inner
    return inner
