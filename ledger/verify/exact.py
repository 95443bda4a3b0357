"""The exact verifier: a formal step passes if its formula follows from its parents', and those are consistent."""

from datetime import datetime

from ledger.formula import free_variables, uses_finite_sets
from ledger.formula.syntax import Formula, Not, Quantified
from ledger.records.verification import Parent, StepToCheck, Verdict
from ledger.records.vocabulary import Failure, Grader
from ledger.verify.classical import weighs_evidence
from ledger.verify.consistency import consistent
from ledger.verify.findings import SHOWN, Finding, Result
from ledger.verify.parents import Parents
from ledger.verify.proof import follows
from ledger.verify.routine import is_routine
from ledger.verify.verifier import Doubt, Opinion, Verifier, failed, has_prose
from ledger.verify.work import OutOfWork, Work

NAME = "exact"
VERSION = "1"


def _answer(step: StepToCheck, now: datetime) -> Verdict | Doubt:
    if step.formula is None:
        return Doubt.BEYOND_IT
    routine = is_routine(step.formula, (parent.formula for parent in step.parents if parent.formula))
    finding = SHOWN if routine else examine(step.formula, step.parents, now)
    match finding.result:
        case Result.SHOWN:
            return Verdict(step.node_id, NAME, VERSION, Grader.EXACT, passed=True, watches=finding.watches)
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


def examine(claim: Formula, cited: tuple[Parent, ...], now: datetime) -> Finding:
    # To set such a parent aside would be to pass over an inconsistency in it.
    if any(uses_finite_sets(each) for each in (claim, *(parent.formula for parent in cited)) if each is not None):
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


def _may_be_false(claim: Formula, cited: tuple[Parent, ...], now: datetime, work: Work) -> bool:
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
