"""The solver as a verifier: it looks for a world in which the parents hold and the claim does not.

It meets no count and no window. A proof is sought without the rules that have one, and a model with those rules
applying in full. So neither answer depends on whether they are met, and a pass needs no watch.
"""

import time
from collections.abc import Sequence
from datetime import datetime

from ledger import solver
from ledger.errors import BadInput
from ledger.formula import show
from ledger.formula.syntax import Formula
from ledger.records.logic_calls import SolverCall
from ledger.records.verification import StepToCheck, Verdict
from ledger.records.vocabulary import Failure, Grader
from ledger.solver import Answer, Limits, Result
from ledger.verify.classical import asserted, denied, weighs_evidence
from ledger.verify.counterexample import describe
from ledger.verify.verifier import Doubt, Opinion, Verifier, failed, has_prose
from ledger.verify.work import OutOfWork, Work

NAME = "z3"
LIMITS = Limits(timeout_ms=5_000)
_NOT_REPLAYED = "The solver's model could not be replayed apart from it."


def _check(step: StepToCheck, _now: datetime) -> Opinion:
    if step.formula is None or weighs_evidence(step.formula):
        return Opinion(Doubt.BEYOND_IT)
    calls: list[SolverCall] = []
    try:
        answer = _Inquiry(step, step.formula, calls).answer()
    except (OutOfWork, BadInput):  # The step is stored and well formed, so a refusal says only that the solver cannot.
        answer = Doubt.BEYOND_IT
    return Opinion(answer, tuple(calls))


SOLVER = Verifier(NAME, lambda: solver.version(), _check)


class _Inquiry:
    """The parents say at least `_least`, and at most `_most`. Without a count or a window, those are the same."""

    def __init__(self, step: StepToCheck, claim: Formula, calls: list[SolverCall]) -> None:
        work = Work()
        formal = [parent.formula for parent in step.parents if parent.formula is not None]
        self._step = step
        self._claim = claim
        self._calls = calls
        self._denial = denied(claim, work)
        self._plain = [formula for formula in formal if not weighs_evidence(formula)]
        self._least = [asserted(formula, work) for formula in self._plain]
        self._most = self._least + [asserted(formula, work) for formula in formal if weighs_evidence(formula)]
        self._weighs = len(self._most) > len(self._least)

    def answer(self) -> Verdict | Doubt:
        against = self._ask([*self._least, self._denial])
        if against.answer is Answer.SAT:
            return self._refuted(self._ask([*self._most, self._denial]) if self._weighs else against)
        together = self._ask(self._most, want_core=not self._weighs)
        if together.answer is Answer.UNSAT:
            return self._inconsistent(self._ask(self._least, want_core=True) if self._weighs else together)
        if against.answer is not Answer.UNSAT or together.answer is not Answer.SAT:
            return Doubt.GAVE_UP
        remark = None if together.replayed else f"The parents are consistent. {_NOT_REPLAYED}"
        return Verdict(self._step.node_id, NAME, solver.version(), Grader.EXACT, passed=True, reason=remark)

    def _refuted(self, result: Result) -> Verdict | Doubt:
        if result.answer is not Answer.SAT:
            return Doubt.BEYOND_IT if result.answer is Answer.UNSAT else Doubt.GAVE_UP
        if has_prose(self._step):
            return Doubt.NEEDS_PROSE
        sentences = ["The claim does not follow from its parents."]
        if not result.replayed:
            sentences.append(_NOT_REPLAYED)
        if result.model and (world := describe(result.model, self._claim)):
            sentences.append(f"Counterexample: {world}.")
        return failed(self._step, NAME, solver.version(), Failure.UNSUPPORTED_BRIDGE, " ".join(sentences))

    def _inconsistent(self, result: Result) -> Verdict | Doubt:
        if result.answer is not Answer.UNSAT:
            return Doubt.BEYOND_IT if result.answer is Answer.SAT else Doubt.GAVE_UP
        core = "; ".join(show(self._plain[index]) for index in result.core or range(len(self._plain)))
        reason = f"The parents are inconsistent: nothing makes all of this true: {core}."
        return failed(self._step, NAME, solver.version(), Failure.CONTRADICTION_BLINDNESS, reason)

    def _ask(self, formulas: Sequence[Formula], *, want_core: bool = False) -> Result:
        began = time.monotonic()
        result = solver.check(formulas, LIMITS, want_core=want_core)
        refuted = result.replay_failed
        call = SolverCall(
            task_id=f"node {self._step.node_id}",
            result=result.answer.value,
            solver_name=NAME,
            solver_version=solver.version(),
            logic_fragment=result.fragment,
            latency_ms=(time.monotonic() - began) * 1000,
            formal_constraint_count=len(formulas),
            witness_checks=int(result.replayed or refuted),
            witness_failures=int(refuted),
        )
        self._calls.append(call)
        return result
