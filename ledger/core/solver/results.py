"""What is asked of the solver, and what it answers."""

from __future__ import annotations

from dataclasses import dataclass
from enum import StrEnum
from fractions import Fraction
from typing import TYPE_CHECKING

from ledger.core.formula.syntax import Term
from ledger.errors import BadInput

if TYPE_CHECKING:
    from ledger.core.solver.model import Model

LONGEST_TIMEOUT_MS = 24 * 60 * 60 * 1000


@dataclass(frozen=True, slots=True)
class Limits:
    """What one call may spend in all: on encoding, search, a core, objectives and the replay."""

    timeout_ms: int = 10_000
    memory_mb: int = 2048

    def __post_init__(self) -> None:
        if not 1 <= self.timeout_ms <= LONGEST_TIMEOUT_MS:
            raise BadInput(f"the time limit must be from 1 to {LONGEST_TIMEOUT_MS} ms, not {self.timeout_ms}")
        if self.memory_mb < 1:
            raise BadInput(f"the memory limit must be 1 MB or more, not {self.memory_mb}")


@dataclass(frozen=True, slots=True)
class Objective:
    """A term to make as small, or as large, as the formulas allow."""

    term: Term
    maximize: bool = False


class Answer(StrEnum):
    SAT = "SAT"
    UNSAT = "UNSAT"
    UNKNOWN = "UNKNOWN"
    TIMEOUT = "TIMEOUT"


@dataclass(frozen=True, slots=True)
class Result:
    """An answer, with what bears it out.

    `replayed` says that the evaluator found every formula true in `model`. `core` indexes formulas that cannot hold
    together, and is minimal if any smaller part of it was shown to be satisfiable. `optimum` has a value for each
    objective (a time or duration in seconds), and is set only if all were proved best. `reason` says what fell short.
    `replay_failed` says that the evaluator refuted a model or an optimum that Z3 gave.
    """

    answer: Answer
    model: Model | None = None
    replayed: bool = False
    core: tuple[int, ...] = ()
    core_is_minimal: bool = False
    optimum: tuple[Fraction, ...] | None = None
    reason: str | None = None
    fragment: str = ""
    replay_failed: bool = False
