"""What the solver answers for a DIMACS or SMT-LIB file."""

from collections.abc import Mapping
from dataclasses import dataclass

from ledger.core.solver.results import Answer


@dataclass(frozen=True, slots=True)
class FileResult:
    """An answer, with what bears it out.

    `witness` gives a Boolean as such, and any other value in SMT-LIB's notation; what it leaves out may be anything.
    `replayed` says that code other than z3 found every constraint true under it. `core` names constraints that cannot
    hold together. `reason` says what fell short. `constraints` counts the clauses or assertions.
    `replay_failed` says that a constraint was false under the witness that z3 gave.
    """

    answer: Answer
    witness: Mapping[str, str | bool] | None = None
    replayed: bool = False
    core: tuple[str, ...] = ()
    core_is_minimal: bool = False
    reason: str | None = None
    fragment: str = ""
    constraints: int = 0
    replay_failed: bool = False


def refuted(constraint: str) -> FileResult:
    """The answer when z3's witness does not meet this constraint."""
    return FileResult(Answer.UNKNOWN, reason=f"on replay, the solver's witness fails {constraint}", replay_failed=True)
