"""The verifiers in their order, and a step's way through them. It needs no database."""

from collections.abc import Iterable
from datetime import datetime

from ledger.core.checkers.by_solver import SOLVER
from ledger.core.checkers.exact import EXACT
from ledger.core.checkers.quotation import quotation
from ledger.core.checkers.verifier import Doubt, Opinion, Verifier
from ledger.core.verification import StepToCheck, Verdict
from ledger.core.vocabulary import Grader


def quoted(step: StepToCheck) -> Verdict | None:
    if (warrant := quotation(step)) is None:
        return None
    return Verdict(step.node_id, QUOTATION.name, QUOTATION.version(), Grader.EXACT, passed=True, warrant=warrant)


QUOTATION: Verifier = Verifier("quotation", lambda: "1", lambda step, _: Opinion(quoted(step) or Doubt.BEYOND_IT))
VERIFIERS = (EXACT, SOLVER)
# Every verifier of the exact tier, whose verdicts `ledger check` therefore gives again.
REPLAYED = (*VERIFIERS, QUOTATION)


def check(step: StepToCheck, now: datetime, verifiers: Iterable[Verifier] = VERIFIERS) -> Verdict | None:
    """Return the first verdict on a step, or None to leave it pending. `now` tells only whether a window is over."""
    needs_prose = False
    for verifier in verifiers:
        if needs_prose and not verifier.reads_prose:
            continue
        answer = verifier.check(step, now).answer
        if isinstance(answer, Verdict):
            return answer
        if answer is Doubt.TOO_EARLY:
            break
        needs_prose |= answer is Doubt.NEEDS_PROSE
    return None
