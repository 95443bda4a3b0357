"""What the grammar reads: expressions that are not yet sorted into terms and formulas."""

from __future__ import annotations

from dataclasses import dataclass
from enum import Enum, auto
from typing import Literal

from ledger import limits
from ledger.core.formula.values import cite
from ledger.errors import BadInput

AGGREGATES: dict[str, Literal["sum", "min", "max"]] = {"sum": "sum", "min": "min", "max": "max"}
TOO_DEEP = f"a formula has at most {limits.FORMULA_DEPTH} levels of nesting"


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
    OVER = auto()  # A call with a colon, as in `count(p in S: f)`. Its last operand is what follows the colon.
    SET = auto()
    RANGE = auto()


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


class FormulaError(BadInput):
    """Text that is not a formula. A fault of the whole, such as its size, is at column 1."""

    def __init__(self, column: int, problem: str) -> None:
        super().__init__(column, problem)
        self.column = column
        self.problem = problem

    def __str__(self) -> str:
        return f"bad formula at column {self.column}: {self.problem}"


def expected(wanted: str, node: Expression) -> FormulaError:
    found = f"{node.text}(...)" if node.kind in (Kind.CALL, Kind.OVER) else node.text
    return FormulaError(node.column, f"expected {wanted}, found {cite(found)}")
