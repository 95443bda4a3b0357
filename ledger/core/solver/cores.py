"""Searches that share one deadline, and the shrinking of a conflict to a minimal one."""

import math
import time
from collections.abc import Sequence

import z3


def check_by(
    solver: z3.Solver | z3.Optimize, deadline: float, assumptions: Sequence[z3.BoolRef] = ()
) -> z3.CheckSatResult:
    """Search until `deadline`, which is on the clock of `time.monotonic`."""
    left = deadline - time.monotonic()
    if left <= 0:
        return z3.unknown
    solver.set(timeout=math.ceil(left * 1000))
    return solver.check(*assumptions)


def minimal_core(solver: z3.Solver, literals: Sequence[z3.BoolRef], deadline: float) -> tuple[tuple[int, ...], bool]:
    """Return the indices of literals that conflict, and whether each was shown to be needed.

    The solver's last check must have assumed `literals`, and been unsat. What is returned always conflicts.
    """
    untried, needed, minimal = _blamed(solver, literals, range(len(literals))), list[int](), True
    while untried and (now := time.monotonic()) < deadline:
        candidate = untried.pop()
        # Half of what is left, so that one undecidable trial does not starve the others.
        until = (now + deadline) / 2 if untried else deadline
        outcome = check_by(solver, until, [literals[index] for index in untried + needed])
        if outcome == z3.unsat:
            untried = _blamed(solver, literals, untried)
        else:
            needed.append(candidate)
            minimal = minimal and outcome == z3.sat
    return tuple(sorted(untried + needed)), minimal and not untried


def _blamed(solver: z3.Solver, literals: Sequence[z3.BoolRef], among: Sequence[int]) -> list[int]:
    core = {literal.get_id() for literal in solver.unsat_core()}
    return [index for index in among if literals[index].get_id() in core]
