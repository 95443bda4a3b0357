"""Lexicographic objectives. A value is the optimum only once the solver has shown that nothing better exists."""

import math
from collections.abc import Iterator
from dataclasses import replace
from fractions import Fraction

import z3

from ledger.core.solver import cases
from ledger.core.solver.attempts import Attempt
from ledger.core.solver.cases import Case, Cases, Kind
from ledger.core.solver.circuits import Tally, Truth
from ledger.core.solver.cores import check_by
from ledger.core.solver.evaluation import evaluate_term
from ledger.core.solver.results import Answer, Result
from ledger.core.solver.witness import Unwritable, Witness

_MOST_STEPS = 200  # Over an infinite range, improvement may never end.


class _NoOptimum(Exception):
    """Why an objective has no proved best value."""


def optimize(attempt: Attempt, first: Result) -> Iterator[Result]:
    """Yield `first`, in case time runs out, and then the best result that was found."""
    unproved = replace(first, reason="no optimum was proved within the limits")
    yield unproved
    descent, optimum, reason = _Descent(attempt), list[Fraction](), None
    for number, (objective, goal) in enumerate(zip(attempt.question.objectives, attempt.goals, strict=True), 1):
        try:
            optimum.append(descent.best(goal, -1 if objective.maximize else 1))
        except (_NoOptimum, Unwritable) as error:
            reason = f"objective {number} has no proved optimum: {error}"
            break
    best = attempt.replay(descent.witness) if descent.witness else first
    if best.answer != Answer.SAT or (first.replayed and not best.replayed):
        reason = reason or f"no optimum was proved, since {best.reason}"
        yield replace(first, reason=reason, replay_failed=best.replay_failed)
    elif reason:
        yield replace(best, reason=reason)
    elif best.model and any(
        isinstance(value := evaluate_term(objective.term, best.model), Fraction) and value != claimed
        for objective, claimed in zip(attempt.question.objectives, optimum, strict=True)
    ):
        yield replace(best, reason="the solver's optimum failed its replay", replay_failed=True)
    else:
        yield replace(best, optimum=tuple(optimum))


class _Descent:
    def __init__(self, attempt: Attempt) -> None:
        self._attempt, self._circuits = attempt, attempt.circuits
        self.witness: Witness | None = None

    def best(self, goal: Cases, direction: int) -> Fraction:
        """Find the least value of `direction` times the goal, keep the goal there, and return the goal's value."""
        circuits = self._circuits
        quantities = (case for case in cases.by_kind(circuits, goal) if case.kind != Kind.THING)
        case = next((case for case in quantities if self._reach(case.when)), None)
        if case is None:
            raise _NoOptimum("it is never a number, a time or a duration")
        self._attempt.require(case.when)
        cost = Case(True, case.kind, circuits.calculate("*", case.amount, Fraction(direction)))
        if isinstance(cost.amount, Tally):
            self._bisect(cost, cost.amount)
        elif not isinstance(cost.amount, Fraction):
            self._descend(cost)
        value = self._value(cost)
        self._attempt.require(circuits.compare("<=", cost.amount, value))
        return value * direction

    def _bisect(self, cost: Case, tally: Tally) -> None:
        step = Fraction(1, math.lcm(*(weight.denominator for _, weight in tally.weights)))
        low = tally.base + sum(weight for _, weight in tally.weights if weight < 0)
        while low < (value := self._value(cost)):
            middle = low + (value - low - step) // (2 * step) * step
            if not self._reach(self._circuits.compare("<=", tally, middle)):
                low = middle + step

    def _descend(self, cost: Case) -> None:
        if not (self._circuits.nonlinear or self._attempt.encoding.quantified):
            self._leap(cost)
        stride = Fraction(1)
        for _ in range(_MOST_STEPS):
            if self._reach(self._circuits.compare("<=", cost.amount, self._value(cost) - stride)):
                stride *= 2
            elif self._reach(self._circuits.compare("<", cost.amount, self._value(cost))):
                stride = max(stride / 2, Fraction(1))
            else:
                return
        raise _NoOptimum(f"it was still improving after {_MOST_STEPS} steps")

    def _leap(self, cost: Case) -> None:
        """Go straight to the bound that Z3's optimizer finds. The descent then proves it."""
        optimizer = z3.Optimize(ctx=self._circuits.context)
        optimizer.add(self._attempt.solver.assertions())
        handle = optimizer.minimize(cost.amount)
        if check_by(optimizer, self._attempt.deadline) != z3.sat:
            return
        infinite, bound, infinitesimal = (Fraction(part.as_string()) for part in handle.lower_values())
        if infinite:
            raise _NoOptimum("it is unbounded")
        if not self._reach(self._circuits.compare("<=", cost.amount, bound)) and infinitesimal:
            raise _NoOptimum("it comes ever closer to a bound that it never attains")

    def _value(self, cost: Case) -> Fraction:
        assert self.witness is not None
        return self.witness.point((cost,)).amount

    def _reach(self, truth: Truth) -> bool:
        """Move to a model in which `truth` holds, if there is one."""
        switch = self._circuits.fresh()
        self._attempt.require(self._circuits.implies(switch, truth))
        outcome = self._attempt.search([switch])
        if outcome == z3.unknown:
            raise _NoOptimum(self._attempt.gave_up().reason)
        if outcome == z3.sat:
            self.witness = self._attempt.witness()
        return bool(outcome == z3.sat)
