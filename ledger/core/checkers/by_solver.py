"""The solver as a verifier: it looks for a world in which the parents hold and the claim does not.

It meets no count and no window. A proof is sought without the rules that have one, and a model with those rules
applying in full. So neither answer depends on whether they are met, and a pass needs no watch.
"""

import time
from collections.abc import Sequence
from datetime import datetime

from ledger.core import solver
from ledger.core.checkers.classical import asserted, denied, weighs_evidence
from ledger.core.checkers.counterexample import describe
from ledger.core.checkers.findings import Proof
from ledger.core.checkers.instances import conjuncts
from ledger.core.checkers.named import hides_facts, named_facts, nudged
from ledger.core.checkers.verifier import Doubt, Opinion, Verifier, decided, failed, has_prose
from ledger.core.checkers.warrants import Undecided, irredundant, warrant
from ledger.core.checkers.words import Quantity, own_words
from ledger.core.checkers.work import OutOfWork, Work
from ledger.core.formula import is_fact, negate, show
from ledger.core.formula.syntax import Atom, Connective, Formula, Not
from ledger.core.solver import Answer, Limits, Result
from ledger.core.verification import Parent, SolverCall, StepToCheck, Verdict
from ledger.core.vocabulary import Failure
from ledger.errors import BadInput

NAME = "z3"
LIMITS = Limits(timeout_ms=5_000)
MOST_CALLS = 1000
MOST_SECONDS = 60
_NOT_REPLAYED = "The solver's model could not be replayed apart from it."


def _check(step: StepToCheck, _now: datetime) -> Opinion:
    if step.formula is None or weighs_evidence(step.formula):
        return Opinion(Doubt.BEYOND_IT)
    inquiry = _Inquiry(step)
    try:
        answer = inquiry.answer(step.formula)
    except _GaveUp:
        answer = Doubt.GAVE_UP
    except (Undecided, OutOfWork, BadInput):  # The step is well formed, so a refusal says only that the solver cannot.
        answer = Doubt.BEYOND_IT
    return Opinion(answer, tuple(inquiry.calls))


SOLVER = Verifier(NAME, lambda: solver.version(), _check)


class _GaveUp(Exception):
    pass


class _Inquiry:
    """Nodes say at least what those with no count or window say, and at most what they do with all of those met."""

    def __init__(self, step: StepToCheck) -> None:
        self.calls: list[SolverCall] = []
        self._step = step
        self._began = time.monotonic()
        self._said: dict[Formula, Formula] = {}
        self._replayed = True

    def answer(self, claim: Formula) -> Verdict | Doubt:
        step, parents = self._step, self._step.parents
        against = self._ask([*self._says(_plain(parents)), denied(claim, Work())])
        if against.answer is Answer.SAT:
            return self._refuted(claim, against)
        if clash := self.clash(parents):
            reason = f"The parents are inconsistent: {clash}."
            return failed(step, NAME, solver.version(), Failure.CONTRADICTION_BLINDNESS, reason)
        _is_sat(against)
        found = warrant(step, claim, self)
        remark = None if self._replayed else f"The parents are consistent. {_NOT_REPLAYED}"
        return decided(step, NAME, solver.version(), found, remark)

    def clash(self, nodes: Sequence[Parent]) -> str | None:
        plain = _plain(nodes)
        weighs = len(most := self._says(nodes)) > len(plain)
        if _is_sat(result := self._ask(most, want_core=not weighs)):
            self._replayed &= result.replayed
            return None
        if weighs and _is_sat(result := self._ask(self._says(plain), want_core=True)):
            raise Undecided
        core = (plain[index].formula for index in result.core or range(len(plain)))
        return f"nothing makes all of this true: {'; '.join(show(each) for each in core if each)}"

    def refutes(self, claim: Formula, nodes: Sequence[Parent]) -> bool:
        return not weighs_evidence(claim) and _is_sat(self._ask([*self._says(nodes), denied(claim, Work())]))

    def prove(self, part: Formula, nodes: Sequence[Parent]) -> Proof | None:
        if (proof := self._proof(part, _plain(nodes))) is None:
            return None
        support = [node for node in nodes if node.node_id in proof.premises]
        formulas = [node.formula for node in support if node.formula]
        if hides_facts(formulas, part):
            raise Undecided
        for fact in self._passed_through(support, formulas, part):
            proof.lemmas[fact] = (self._proof(fact, support) or proof).premises
        # A quantity is computed if neither of its neighbours would do as well.
        if is_fact(part):
            for word in own_words(part, formulas, proof):
                if isinstance(word, Quantity) and not any(self._gives(support, near) for near in nudged(part, word)):
                    proof.computed.add(word)
        return proof

    def _proof(self, claim: Formula, nodes: Sequence[Parent]) -> Proof | None:
        denial, is_minimal = denied(claim, Work()), False

        def from_core(some: Sequence[Parent]) -> Proof | None:
            nonlocal is_minimal
            if is_minimal or _is_sat(result := self._ask(self._says(some), [denial], want_core=True)):
                return None
            is_minimal = result.core_is_minimal and len(result.core) == len(some)
            return Proof([some[index].node_id for index in result.core])

        return (proof := from_core(nodes)) and irredundant(nodes, proof, from_core)

    def _gives(self, nodes: Sequence[Parent], claim: Formula) -> bool:
        return not _is_sat(self._ask([*self._says(nodes), denied(claim, Work())]))

    def _passed_through(
        self, support: Sequence[Parent], formulas: Sequence[Formula], part: Formula
    ) -> list[Atom | Not]:
        """The facts that a support entails, and does not state. Each model of it rules out some more."""
        stated = {each for formula in formulas for each in conjuncts(formula)}
        facts = [fact for fact in named_facts(formulas, part) if fact not in stated and fact != self._step.formula]
        while facts:
            some_false = [negate(fact) for fact in facts]
            denial = Connective("or", tuple(some_false)) if len(facts) > 1 else some_false[0]
            if not _is_sat(result := self._ask([*self._says(support), denial])):
                break
            left = [fact for fact in facts if not result.model or solver.evaluate(fact, result.model) is not False]
            if len(left) == len(facts):
                return [fact for fact in facts if self._gives(support, fact)]
            facts = left
        return facts

    def _refuted(self, claim: Formula, result: Result) -> Verdict | Doubt:
        step = self._step
        weighs = len(most := self._says(step.parents)) > len(_plain(step.parents))
        if weighs and not _is_sat(result := self._ask([*most, denied(claim, Work())])):
            return Doubt.BEYOND_IT
        if has_prose(step):
            return Doubt.NEEDS_PROSE
        sentences = ["The claim does not follow from its parents."]
        if not result.replayed:
            sentences.append(_NOT_REPLAYED)
        if result.model and (world := describe(result.model, claim)):
            sentences.append(f"Counterexample: {world}.")
        return failed(step, NAME, solver.version(), Failure.UNSUPPORTED_BRIDGE, " ".join(sentences))

    def _says(self, nodes: Sequence[Parent]) -> list[Formula]:
        formulas = [node.formula for node in nodes if node.formula]
        self._said |= {formula: asserted(formula, Work()) for formula in formulas if formula not in self._said}
        return [self._said[formula] for formula in formulas]

    def _ask(
        self, formulas: Sequence[Formula], background: Sequence[Formula] = (), *, want_core: bool = False
    ) -> Result:
        began = time.monotonic()
        if len(self.calls) >= MOST_CALLS or began - self._began > MOST_SECONDS:
            raise _GaveUp
        result = solver.check(formulas, LIMITS, want_core=want_core, background=background)
        refuted = result.replay_failed
        call = SolverCall(
            task_id=f"node {self._step.node_id}",
            result=result.answer.value,
            solver_name=NAME,
            solver_version=solver.version(),
            logic_fragment=result.fragment,
            latency_ms=(time.monotonic() - began) * 1000,
            formal_constraint_count=len(formulas) + len(background),
            witness_checks=int(result.replayed or refuted),
            witness_failures=int(refuted),
        )
        self.calls.append(call)
        return result


def _plain(nodes: Sequence[Parent]) -> list[Parent]:
    return [node for node in nodes if node.formula and not weighs_evidence(node.formula)]


def _is_sat(result: Result) -> bool:
    if result.answer not in (Answer.SAT, Answer.UNSAT):
        raise _GaveUp
    return result.answer is Answer.SAT
