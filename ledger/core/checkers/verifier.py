"""What a verifier is. Verifiers form a chain, in which each is shown the steps that those before it left."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime
from enum import Enum, auto

from ledger.core.checkers.warrants import Warranted
from ledger.core.verification import SolverCall, StepToCheck, Verdict
from ledger.core.vocabulary import Failure, Grader

_REASON_CHARACTERS = 1000


class Doubt(Enum):
    """Why a verifier gives no verdict."""

    # It never will, and the next verifier may try.
    BEYOND_IT = auto()
    # The same, but with more time or memory it might have.
    GAVE_UP = auto()
    # The formulas alone do not give the claim. Prose may, so no other verifier of formulas need try.
    NEEDS_PROSE = auto()
    # A window is not over, or what it counts awaits a verdict. The step stays with this verifier.
    TOO_EARLY = auto()


@dataclass(frozen=True, slots=True)
class Opinion:
    """`calls` are the uses of the solver that it took, for the log."""

    answer: Verdict | Doubt
    calls: tuple[SolverCall, ...] = ()


@dataclass(frozen=True, slots=True)
class Verifier:
    """`check` is given a step and the time. `version` is a call, since to read it may load what is seldom needed."""

    name: str
    version: Callable[[], str]
    check: Callable[[StepToCheck, datetime], Opinion]
    reads_prose: bool = False


def has_prose(step: StepToCheck) -> bool:
    """Prose can supply a missing premise, but no further premise makes inconsistent parents consistent."""
    return bool(step.assumptions) or any(parent.formula is None for parent in step.parents)


def failed(step: StepToCheck, verifier: str, version: str, failure: Failure, reason: str) -> Verdict:
    return Verdict(step.node_id, verifier, version, Grader.EXACT, passed=False, failure=failure, reason=brief(reason))


def decided(
    step: StepToCheck, verifier: str, version: str, found: Warranted | str, remark: str | None = None
) -> Verdict:
    """The verdict on a step that follows from its parents."""
    if isinstance(found, str):
        reason = f"What its parents rest on is inconsistent: {found}."
        return failed(step, verifier, version, Failure.CONTRADICTION_BLINDNESS, reason)
    return Verdict(
        step.node_id, verifier, version, Grader.EXACT, True, None, None, remark, found.watches, found.warrant
    )


def brief(reason: str) -> str:
    return reason if len(reason) <= _REASON_CHARACTERS else reason[: _REASON_CHARACTERS - 1] + "…"
