"""What the grammar reads: expressions that are not yet sorted into terms and formulas."""

from __future__ import annotations

from dataclasses import dataclass
from enum import Enum, auto
from typing import Literal

from ledger.errors import BadInput

AGGREGATES: dict[str, Literal["sum", "min", "max"]] = {"sum": "sum", "min": "min", "max": "max"}


class Kind(Enum):
    NAME = auto()
    VARIABLE = auto()
    WILDCARD = auto()
    QUOTED = auto()
    NUMBER = auto()
    DURATION = auto()
    TIME = auto()
    CALL = auto()
    OPERATION = auto()


@dataclass(frozen=True, slots=True)
class Expression:
    """`text` is a leaf's spelling, a call's name or an operator in ASCII. `depth` is that of the JSON tree to come."""

    kind: Kind
    text: str
    column: int
    operands: tuple[Expression, ...] = ()
    depth: int = 1

    @property
    def operator(self) -> str | None:
        return self.text if self.kind is Kind.OPERATION else None

    @property
    def function(self) -> str | None:
        return self.text if self.kind is Kind.CALL else None

    @property
    def is_aggregate(self) -> bool:
        return self.operator == "=" and self.operands[1].function in AGGREGATES


def malformed(column: int, problem: str) -> BadInput:
    return BadInput(f"bad formula at column {column}: {problem}")
