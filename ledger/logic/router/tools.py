"""Runs the tool that a decision calls for, where that needs no formulas."""

from ledger.logic.router.arithmetic import calculate
from ledger.logic.router.code import check_syntax
from ledger.logic.router.probability import probability
from ledger.logic.router.readings import Finding, Unreadable
from ledger.logic.router.routes import Decision, RouteReason, TaskClass

_ADVICE = {
    TaskClass.FORMAL_EXACT: "Write its constraints as a problem for `ledger solve`.",
    TaskClass.HYBRID: "Give its hard constraints to `ledger solve`. The rest needs judgement.",
    TaskClass.SEMANTIC_OPEN: "No exact tool fits: formulas for it would state more than its words do.",
}


def run(text: str, decision: Decision) -> Finding:
    if advice := _ADVICE.get(decision.task_class):
        return Finding(None, advice)
    try:
        if decision.task_class is TaskClass.CODE_CHECK:
            return check_syntax(text)
        return probability(text) if RouteReason.PROBABILITY in decision.reasons else calculate(text)
    except Unreadable as problem:
        return Finding(None, f"No answer: {problem}.")
