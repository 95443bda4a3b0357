"""The exact verifier: a formal step passes if its formula follows from its parents', and its ground is consistent."""

from collections.abc import Sequence
from contextlib import suppress
from datetime import datetime

from ledger.core.checkers.classical import weighs_evidence
from ledger.core.checkers.consistency import consistent
from ledger.core.checkers.findings import Finding, Proof, Result
from ledger.core.checkers.parents import Parents
from ledger.core.checkers.proof import follows
from ledger.core.checkers.routine import routine
from ledger.core.checkers.verifier import Doubt, Opinion, Verifier, decided, failed, has_prose
from ledger.core.checkers.warrants import Undecided, ground_of, irredundant, warrant
from ledger.core.checkers.work import OutOfWork, Work
from ledger.core.formula import free_variables, is_fact, uses_finite_sets
from ledger.core.formula.syntax import Connective, Formula, Not, Quantified
from ledger.core.verification import Parent, StepToCheck, Verdict, Warrant
from ledger.core.vocabulary import Failure, Grader, Role

NAME = "exact"
VERSION = "1"

# A longer proof is taken as it was found: every node in it is still a premise of a rule that it applies.
_MOST_PRUNED = 16
_PRUNING_OPERATIONS = 20_000


def _answer(step: StepToCheck, now: datetime) -> Verdict | Doubt:
    if step.formula is None:
        return Doubt.BEYOND_IT
    looks_through = any(parent.parent_ids for parent in step.parents)
    if not looks_through and (passed := _routine_pass(step, step.formula, step.parents)):
        return passed
    if any(node.root_origins is None for node in (*step.parents, *step.beneath)):
        return Doubt.TOO_EARLY
    finding = examine(step.formula, step.parents, now)
    match finding.result:
        case Result.SHOWN:
            with suppress(Undecided, OutOfWork):
                passed = _routine_pass(step, step.formula, ground_of(step)) if looks_through else None
                return passed or decided(step, NAME, VERSION, warrant(step, step.formula, _Prover(now)))
        case Result.INCONSISTENT:
            reason = f"The parents are inconsistent: {finding.reason}."
            return failed(step, NAME, VERSION, Failure.CONTRADICTION_BLINDNESS, reason)
        case Result.TOO_EARLY:
            return Doubt.TOO_EARLY
        case Result.REFUTED if has_prose(step):
            return Doubt.NEEDS_PROSE
        case Result.REFUTED:
            reason = f"The claim does not follow from its parents: {finding.reason}."
            return failed(step, NAME, VERSION, Failure.UNSUPPORTED_BRIDGE, reason)
        case Result.NOT_SHOWN if weighs_evidence(step.formula) and not has_prose(step):
            # No other verifier reads a claim with a count or a window.
            reason = f"The claim is not shown to follow from its parents: {finding.reason}."
            return failed(step, NAME, VERSION, Failure.UNSUPPORTED_BRIDGE, reason)
    return Doubt.BEYOND_IT


EXACT = Verifier(NAME, lambda: VERSION, lambda step, now: Opinion(_answer(step, now)))


def _routine_pass(step: StepToCheck, claim: Formula, ground: Sequence[Parent]) -> Verdict | None:
    formulas = [node.formula for node in ground if node.formula]
    if any(node.formula is None for node in (*step.parents, *step.beneath)) or not (found := routine(claim, formulas)):
        return None
    warranted = Warrant(transform=None if found is step.transform else found)
    return Verdict(step.node_id, NAME, VERSION, Grader.EXACT, passed=True, warrant=warranted)


class _Prover:
    def __init__(self, now: datetime) -> None:
        self._now = now
        self._work = Work()
        self._read: tuple[Sequence[Parent], Parents] | None = None

    def clash(self, nodes: Sequence[Parent]) -> str | None:
        finding = consistent(self._parents(nodes), self._work)
        if finding.result not in (Result.SHOWN, Result.INCONSISTENT):
            raise Undecided
        return finding.reason

    def refutes(self, claim: Formula, nodes: Sequence[Parent]) -> bool:
        return examine(claim, nodes, self._now).result is Result.REFUTED

    def prove(self, part: Formula, nodes: Sequence[Parent]) -> Proof | None:
        proof = self._pruned(part, nodes)
        used = [node for node in nodes if proof and node.node_id in proof.node_ids]
        # These checkers prove `p or not p` from `p`. Only the solver can tell that it does without.
        doubtful = isinstance(part, Connective) and any(map(_may_be_a_root, used))
        for node in used if doubtful and len(used) <= _MOST_PRUNED and not (proof and proof.watches) else ():
            if not _may_be_false(part, [each for each in used if each is not node], self._now, self._work):
                raise Undecided
        return proof

    def _pruned(self, part: Formula, nodes: Sequence[Parent]) -> Proof | None:
        first = follows(part, self._parents(nodes), self._work).proof
        if first is None or not 1 < len(used := first.node_ids) <= _MOST_PRUNED:
            return first

        def without_some(fewer: Sequence[Parent]) -> Proof | None:
            work = Work(_PRUNING_OPERATIONS)
            with suppress(OutOfWork):
                proof = follows(part, Parents(fewer, self._now, work), work).proof
                # A total needs every record of its window, even one that adds nothing to it.
                return proof if proof and set(proof.watches) <= set(first.watches) else None
            return None

        few = nodes if len(nodes) <= _MOST_PRUNED else [node for node in nodes if node.node_id in used]
        return irredundant(few, first, without_some)

    def _parents(self, nodes: Sequence[Parent]) -> Parents:
        if self._read is None or self._read[0] is not nodes:
            if _has_finite_sets(*(node.formula for node in nodes)):
                raise Undecided
            self._read = nodes, Parents(nodes, self._now, self._work)
        return self._read[1]


def _may_be_a_root(node: Parent) -> bool:
    return node.role is Role.EVIDENCE or bool(node.formula and is_fact(node.formula))


def _has_finite_sets(*formulas: Formula | None) -> bool:
    """Those are the solver's. To set such a parent aside would be to pass over an inconsistency in it."""
    return any(uses_finite_sets(each) for each in formulas if each is not None)


def examine(claim: Formula, cited: Sequence[Parent], now: datetime) -> Finding:
    if _has_finite_sets(claim, *(parent.formula for parent in cited)):
        return Finding(Result.UNDECIDED)
    work = Work()
    parents = None
    try:
        parents = Parents(cited, now, work)
        finding = consistent(parents, work)
        if finding.result is Result.SHOWN:
            finding = follows(claim, parents, work)
            explained = finding.result is Result.NOT_SHOWN and not parents.awaits_window and _is_explained(parents)
            if explained and _may_be_false(claim, cited, now, work):
                finding = Finding(Result.REFUTED, finding.reason)
    except OutOfWork:
        finding = Finding(Result.UNDECIDED)
    undecided = finding.result in (Result.NOT_SHOWN, Result.UNDECIDED)
    return Finding(Result.TOO_EARLY) if undecided and parents and parents.awaits_window else finding


def _is_explained(parents: Parents) -> bool:
    """Whether the unmet premise is the best account of a failure. Otherwise the solver's counterexample is."""
    return all(rule.head for rule, _ in parents.rules) or any(map(weighs_evidence, parents.compound))


def _may_be_false(claim: Formula, cited: Sequence[Parent], now: datetime, work: Work) -> bool:
    """Whether the parents have a model in which the claim is false. No proof, by any verifier, can then exist."""
    if weighs_evidence(claim):
        return False
    for name in free_variables(claim):
        claim = Quantified("forall", name, claim)
    denied = (*cited, Parent(0, "", claim.operand if isinstance(claim, Not) else Not(claim)))
    result = consistent(Parents(denied, now, work), work).result
    plain = [parent for parent in denied if parent.formula and not weighs_evidence(parent.formula)]
    if result is Result.NOT_SHOWN and len(plain) < len(denied):
        # A count or a window that cannot be judged serves no proof, here or in the solver.
        result = consistent(Parents(plain, now, work), work).result
    return result is Result.SHOWN
