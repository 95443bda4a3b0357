"""The graders of prose, cheapest first. Any of them can veto a step, and it passes only if all of them pass it."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field

from ledger.core.checkers.chain import QUOTATION, quoted
from ledger.core.checkers.verifier import brief
from ledger.core.formula import show
from ledger.core.verification import Parent, StepToCheck, Verdict
from ledger.core.vocabulary import Failure, Grader
from ledger.errors import LedgerError
from ledger.llm import ModelError
from ledger.llm.calls import ModelFault
from ledger.prose.graders import guards
from ledger.prose.graders.entailment import Entailment, Judgement
from ledger.prose.graders.judge import Judge
from ledger.text import storable

# A longer excerpt would make the step too long for a model, though its parent's claim may be all that it needs.
_EXCERPT_CHARACTERS = 1000
# These may be the doing of one step's words, which must not keep the judge from the steps after it.
_FAULTS_OF_A_STEP = (ModelFault.CUT_OFF, ModelFault.REFUSAL, ModelFault.UNREADABLE, ModelFault.REJECTED)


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

    def grade(self, steps: Sequence[StepToCheck]) -> Iterator[Graded]:
        """Those that need no model come first. The judge is called only as the results are read."""
        left = []
        for step in steps:
            if verdict := self._without_a_model(step):
                yield Graded(step.node_id, verdict)
            else:
                left.append(step)
        for step, heard in zip(left, self._ask_entailment(left), strict=True):
            try:
                yield Graded(step.node_id, self._conclude(step, heard))
            except LedgerError as fault:
                if not (isinstance(fault, ModelError) and fault.fault in _FAULTS_OF_A_STEP):
                    self.outage = fault
                yield Graded(step.node_id, fault=fault)

    def _without_a_model(self, step: StepToCheck) -> Verdict | None:
        if (QUOTATION.name, QUOTATION.version()) not in self.revoked and (verdict := quoted(step)):
            return verdict
        if (guards.NAME, guards.VERSION) in self.revoked:
            return None
        objection = guards.objection(*_as_words(step))
        return _veto(step, guards.NAME, guards.VERSION, objection.failure, objection.reason) if objection else None

    def _ask_entailment(self, steps: Sequence[StepToCheck]) -> list[list[_Heard]]:
        if steps and (model := self.entailment) and not self.outage:
            try:
                if (model.name, model.version) not in self.revoked:
                    found = model.judge([_as_words(step) for step in steps])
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

    def _ask_judge(self, step: StepToCheck) -> list[_Heard]:
        judge = self.judge
        if judge is None or (judge.name, judge.version) in self.revoked:
            return []
        (judgement,) = judge.judge([_as_shown(step)])
        if judgement.passed and judge.is_model(step.proposed_by):
            return []  # A model may take its own step back, but not vouch for it.
        return [_Heard(judge.name, judge.version, judgement)]


def _veto(
    step: StepToCheck, name: str, version: str, failure: Failure | None, reason: str, score: float | None = None
) -> Verdict:
    return Verdict(step.node_id, name, version, Grader.MODEL, False, score, failure, brief(storable(reason)))


def _as_shown(step: StepToCheck, *, spaced: bool = False) -> tuple[str, list[str]]:
    """The claim and its premises. A formal node is shown by its formula, since nothing checks the words beside one."""

    def said(node: StepToCheck | Parent) -> str:
        if node.formula is None:
            return node.claim
        return show(node.formula).replace("_", " ") if spaced else show(node.formula)

    premises = []
    for parent in step.parents:
        premises.append(said(parent))
        if parent.excerpt and len(parent.excerpt) <= _EXCERPT_CHARACTERS:
            premises.append(parent.excerpt)
    return said(step), list(dict.fromkeys([*premises, *step.assumptions]))


def _as_words(step: StepToCheck) -> tuple[str, list[str]]:
    """For graders that know only English, `rate_limited` is two words and not an identifier."""
    return _as_shown(step, spaced=True)
