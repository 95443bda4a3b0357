"""The graders of prose, cheapest first. Any of them can veto a step, and it passes only if all of them pass it."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field, replace

from ledger.core.checkers.chain import QUOTATION, quoted
from ledger.core.checkers.verifier import brief
from ledger.core.verification import StepToCheck, Verdict, Warrant
from ledger.core.vocabulary import Failure, Grader
from ledger.errors import LedgerError
from ledger.llm import ModelError, probes
from ledger.prose.graders import guards, premises
from ledger.prose.graders.entailment import Entailment, Judgement
from ledger.prose.graders.judge import Judge
from ledger.text import storable


@dataclass(frozen=True, slots=True)
class Graded:
    """With neither a `verdict` nor a `fault`, these graders can never decide the step. With a fault, they may yet."""

    node_id: int
    verdict: Verdict | None = None
    fault: LedgerError | None = None


@dataclass(frozen=True, slots=True)
class _Heard:
    grader: str
    version: str
    judgement: Judgement


@dataclass(slots=True)
class Panel:
    """The graders for one run. After an `outage` of either model, neither is asked again.

    `entailment_worked` is None until that model has been asked.
    """

    entailment: Entailment | None = None
    judge: Judge | None = None
    revoked: Collection[tuple[str, str]] = field(default_factory=frozenset)
    outage: LedgerError | None = None
    entailment_worked: bool | None = None

    def grade(self, steps: Sequence[StepToCheck], *, may_probe: bool = False) -> Iterator[Graded]:
        """Those that need no model come first. The judge is called only as the results are read.

        Where someone waits for the answer, no time goes on a probe, and a doubtful fault counts as an outage.
        """
        left = []
        for step in steps:
            if verdict := self._without_a_model(step):
                yield Graded(step.node_id, verdict)
            else:
                left.append(step)
        for step, heard in zip(left, self._ask_entailment(left), strict=True):
            try:
                yield Graded(step.node_id, self._with_warrant(step, self._conclude(step, heard)))
            except LedgerError as fault:
                model = self.judge.model if self.judge and may_probe and not self.outage else None
                if not isinstance(fault, ModelError) or probes.affects_all(model, fault):
                    self.outage = fault
                yield Graded(step.node_id, fault=fault)

    def _without_a_model(self, step: StepToCheck) -> Verdict | None:
        if (QUOTATION.name, QUOTATION.version()) not in self.revoked and (verdict := quoted(step)):
            return verdict
        if (guards.NAME, guards.VERSION) in self.revoked:
            return None
        objection = premises.objection(step)
        return _veto(step, guards.NAME, guards.VERSION, objection.failure, objection.reason) if objection else None

    def _ask_entailment(self, steps: Sequence[StepToCheck]) -> list[list[_Heard]]:
        if steps and (model := self.entailment) and not self.outage:
            try:
                if (model.name, model.version) not in self.revoked:
                    found = model.judge([premises.as_words(step) for step in steps])
                    self.entailment_worked = True
                    return [[_Heard(model.name, model.version, judgement)] for judgement in found]
            except LedgerError as fault:
                self.outage, self.entailment_worked = fault, False
        return [[] for _ in steps]

    def _conclude(self, step: StepToCheck, heard: list[_Heard]) -> Verdict | None:
        if not any(each.judgement.passed is False for each in heard):
            if self.outage:
                raise self.outage
            heard = heard + self._ask_judge(step)
        if not heard:
            return None
        last = heard[-1]
        if last.judgement.passed is False:
            said = last.judgement
            return _veto(step, last.grader, last.version, said.failure, said.reason, said.score)
        # Were a model that cannot read the step passed over, a proposer could evade it by padding the parents.
        if not all(each.judgement.passed for each in heard):
            return None
        # One verdict, so that revoking its verifier leaves no other model's pass to take its place.
        score = min((each.judgement.score for each in heard if each.judgement.score is not None), default=None)
        reason = "Passed by " + " and ".join(f"{each.grader} {each.version}" for each in heard) + "."
        return Verdict(step.node_id, last.grader, last.version, Grader.MODEL, passed=True, score=score, reason=reason)

    def _with_warrant(self, step: StepToCheck, verdict: Verdict | None) -> Verdict | None:
        """A step does not rest on the turn before it, so a pass says whether it needed that."""
        if not (verdict and verdict.passed and step.turn_before):
            return verdict
        alone = premises.alone(step)
        again = self._without_a_model(alone) or self._conclude(alone, self._ask_entailment([alone])[0])
        return verdict if again and again.passed else replace(verdict, warrant=Warrant(turn_before=True))

    def _ask_judge(self, step: StepToCheck) -> list[_Heard]:
        judge = self.judge
        if judge is None or (judge.name, judge.version) in self.revoked:
            return []
        (judgement,) = judge.judge([premises.for_the_judge(step)])
        if judgement.passed and judge.is_model(step.proposed_by):
            return []  # A model may take its own step back, but not vouch for it.
        return [_Heard(judge.name, judge.version, judgement)]


def _veto(
    step: StepToCheck, name: str, version: str, failure: Failure | None, reason: str, score: float | None = None
) -> Verdict:
    return Verdict(step.node_id, name, version, Grader.MODEL, False, score, failure, brief(storable(reason)))
