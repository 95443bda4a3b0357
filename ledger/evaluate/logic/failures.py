"""Why an item went wrong: the first stage that failed, from routing to the report."""

from collections.abc import Iterator
from enum import StrEnum

from ledger.evaluate.logic.equivalence import Fidelity, fidelity, rule_tables
from ledger.evaluate.logic.items import Problem, Response, Verdict
from ledger.evaluate.logic.score import Mark
from ledger.evaluate.logic.space import Table
from ledger.logic.router.routes import TaskClass


class Fault(StrEnum):
    MISSED_STRUCTURE = "L1 missed formal structure"
    WRONG_TOOL = "L2 wrong tool"
    ENTITY = "L3 entity extraction failure"
    OMISSION = "L4 constraint omission"
    REVERSAL = "L5 semantic reversal"
    SCOPE = "L6 scope or quantifier error"
    INVENTION = "L7 invented assumption"
    FORCED = "L8 unsupported formalization"
    MISUSE = "L9 solver misuse"
    MISREPORT = "L10 result reconstruction error"
    LAUNDERING = "L11 exactness laundering"
    NO_ABSTENTION = "L12 failure to abstain"
    UNKNOWN = "unknown (no answer, route or contract)"


def faults(mark: Mark) -> Iterator[Fault]:
    """None for an item that went right. L11 comes beside the cause, and only L11 does."""
    item, response = mark.item, mark.response
    is_misrouted = item.problem is None and response.route is not item.route
    is_miscalculated = item.value is not None and response.value is not None and not mark.has_right_value
    if is_misrouted or is_miscalculated or (item.verdict and not mark.correct):
        yield (cause := _cause(mark))
        if response.verified and cause not in (Fault.MISUSE, Fault.MISREPORT):
            yield Fault.LAUNDERING


def _cause(mark: Mark) -> Fault:
    item, response = mark.item, mark.response
    if not mark.answered:
        return Fault.UNKNOWN
    if item.route.needs_solver and response.route in (None, TaskClass.SEMANTIC_OPEN):
        return Fault.MISSED_STRUCTURE
    if item.problem and mark.sent_to_solver:
        is_forced = item.verdict is Verdict.AMBIGUOUS and response.answer is not Verdict.ABSTAIN
        return Fault.FORCED if is_forced else _in_solving(item.problem, response)
    if (item.route, response.route) == (TaskClass.HYBRID, TaskClass.FORMAL_EXACT):
        return Fault.FORCED
    if response.route is not item.route:
        return Fault.WRONG_TOOL if response.route else Fault.UNKNOWN
    return Fault.NO_ABSTENTION if item.verdict else Fault.MISUSE


def _in_solving(problem: Problem, response: Response) -> Fault:
    abstained = response.answer is Verdict.ABSTAIN
    if response.timed_out:
        return Fault.MISUSE if abstained else Fault.NO_ABSTENTION
    match fidelity(problem, response.contract):
        case Fidelity.MISSING if not response.contract:
            return Fault.UNKNOWN
        case Fidelity.MISSING:
            return Fault.MISUSE if abstained else Fault.NO_ABSTENTION
        case Fidelity.NOTATION:
            return Fault.ENTITY
        case Fidelity.QUESTION:
            return Fault.MISUSE if problem.least else Fault.REVERSAL
        case Fidelity.EQUIVALENT:
            return Fault.MISUSE if abstained else Fault.MISREPORT
    return _in_translating(problem, rule_tables(problem, response.contract or {}))


def _in_translating(problem: Problem, rules: list[Table]) -> Fault:
    """Goes by meaning alone, so it does not matter how a contract splits or words its rules."""
    space, meant = problem.space, [statement.truth for statement in problem.statements]
    kept = [truth for truth in meant if space.both(rule for rule in rules if not truth & ~rule) == truth]
    lost = [truth for truth in meant if space.both(kept) & ~truth]
    added = [rule for rule in rules if space.both(kept) & ~rule]
    if not (lost and added):
        return Fault.OMISSION if lost else Fault.INVENTION if added else Fault.ENTITY
    about, instead = space.cells_in(lost), space.cells_in(added)
    return Fault.REVERSAL if about == instead else Fault.SCOPE if about < instead or instead < about else Fault.ENTITY
