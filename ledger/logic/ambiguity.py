"""Whether the answer depends on how an ambiguous rule is read."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import product

from ledger.core.solver import Answer
from ledger.logic.compiler import Compiled
from ledger.logic.decisions import Decision, decide, premises
from ledger.logic.search import Search
from ledger.logic.solutions import Alternative, SolverStatus

_SOLVED = (SolverStatus.SAT, SolverStatus.OPTIMUM_FOUND)
_UNDECIDED = (SolverStatus.UNKNOWN, SolverStatus.TIMEOUT)


def alternatives(compiled: Compiled, first: Decision, search: Search) -> Iterator[Alternative]:
    """Every combination of readings: two that are each harmless may change the answer together."""
    for numbers in product(*(range(len(others) + 1) for others in compiled.readings.values())):
        if taken := {name: number for name, number in zip(compiled.readings, numbers, strict=True) if number}:
            rules = {name: compiled.readings[name][number - 1] for name, number in taken.items()}
            variant = replace(compiled, constraints=tuple(rules.get(rule[0].id, rule) for rule in compiled.constraints))
            other = decide(variant, search)
            changes = _differ(first, other, variant, search)
            yield Alternative(taken, other.solution.status, changes, other.solution.witness if changes else None)


def _differ(first: Decision, other: Decision, variant: Compiled, search: Search) -> bool | None:
    one, two = first.solution, other.solution
    if one.status in _UNDECIDED or two.status in _UNDECIDED:
        return None
    if one.status not in _SOLVED or two.status not in _SOLVED:
        return one.status != two.status
    if variant.proposed:
        return False
    if {one.unique, two.unique} == {True, False}:
        return True
    # The solver may pick any solution, so two witnesses that differ show nothing. Is the first still a right answer?
    if first.assignment is None or (two.objectives and not other.best):
        return None
    still = search.check(premises(variant), [*first.assignment.formulas, *other.best])
    return {Answer.SAT: False, Answer.UNSAT: True}.get(still.answer)
