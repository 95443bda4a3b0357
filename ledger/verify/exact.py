"""The exact verifier: a formal step passes if its formula follows from its parents', and those are consistent."""

from datetime import datetime

from ledger.formula.syntax import Absent, Aggregate, Connective, Formula, Quantified
from ledger.records.verification import Parent, StepToCheck, Verdict
from ledger.records.vocabulary import Failure, Grader
from ledger.verify.consistency import consistent
from ledger.verify.findings import Finding, Result
from ledger.verify.parents import Parents
from ledger.verify.proof import follows
from ledger.verify.work import OutOfWork, Work

NAME = "exact"
VERSION = "1"
_REASON_CHARACTERS = 1000


def check(step: StepToCheck, now: datetime) -> Verdict | None:
    """Return the verdict on a step, or None to leave it pending. `now` tells only whether a window is over."""
    if step.formula is None:
        return None
    finding = examine(step.formula, step.parents, now)
    if finding.result is Result.SHOWN:
        return Verdict(step.node_id, NAME, VERSION, Grader.EXACT, passed=True, watches=finding.watches)
    # Prose can supply a missing premise, but no further premise makes inconsistent parents consistent.
    if finding.result is Result.INCONSISTENT:
        return _failed(step, Failure.CONTRADICTION_BLINDNESS, f"The parents are inconsistent: {finding.reason}.")
    has_prose = bool(step.assumptions) or any(parent.formula is None for parent in step.parents)
    if finding.result is Result.UNDECIDED or has_prose:
        return None
    lead = "does not follow" if finding.result is Result.REFUTED else "is not shown to follow"
    return _failed(step, Failure.UNSUPPORTED_BRIDGE, f"The claim {lead} from its parents: {finding.reason}.")


def awaits_clock(step: StepToCheck) -> bool:
    """Whether a step that is left pending now might be decided later, when a window is over."""
    return any(_has_window(parent.formula) for parent in step.parents)


def _has_window(formula: Formula | None) -> bool:
    if isinstance(formula, Quantified):
        return _has_window(formula.body)
    if isinstance(formula, Connective):
        return any(map(_has_window, formula.operands))
    return isinstance(formula, Absent | Aggregate)


def examine(claim: Formula, cited: tuple[Parent, ...], now: datetime) -> Finding:
    work = Work()
    try:
        parents = Parents(cited, now, work)
        finding = consistent(parents, work)
        if finding.result is Result.SHOWN:
            finding = follows(claim, parents, work)
    except OutOfWork:
        return Finding(Result.UNDECIDED)
    return Finding(Result.UNDECIDED) if finding.result is Result.NOT_SHOWN and parents.awaits_window else finding


def _failed(step: StepToCheck, failure: Failure, reason: str) -> Verdict:
    if len(reason) > _REASON_CHARACTERS:
        reason = reason[: _REASON_CHARACTERS - 1] + "…"
    return Verdict(step.node_id, NAME, VERSION, Grader.EXACT, passed=False, failure=failure, reason=reason)
