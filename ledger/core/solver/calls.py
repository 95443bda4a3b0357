"""The solver's front door. Z3 is loaded only in the process that `isolation` keeps for it."""

from collections.abc import Iterator, Sequence
from functools import cache

from ledger.core.formula import show, walk
from ledger.core.formula.syntax import Absent, Aggregate, AtLeast, Formula
from ledger.core.solver.isolation import Stopped, run_to_best
from ledger.core.solver.results import Limits, Objective, Result
from ledger.errors import BadInput

_DEFAULT_LIMITS = Limits()


@cache
def version() -> str:
    """The version of the Z3 that is installed."""
    import z3

    return str(z3.get_version_string())


def check(
    formulas: Sequence[Formula],
    limits: Limits = _DEFAULT_LIMITS,
    *,
    objectives: Sequence[Objective] = (),
    want_core: bool = False,
    background: Sequence[Formula] = (),
) -> Result:
    """Decide whether the formulas and the background can all hold. A core indexes `formulas` alone.

    An atom or comparison with an undefined term is false, and `not` is classical. An objective ranges over
    the models in which it is a number or, if there are none, a time, or else a duration.
    """
    for formula in (*formulas, *background):
        for node in walk(formula):
            if isinstance(node, AtLeast | Absent | Aggregate):
                raise BadInput(f"the solver cannot take {show(node)}: it speaks of evidence, not of what is true")
    args = (tuple(formulas), tuple(background), tuple(objectives), want_core, limits.timeout_ms / 1000)
    try:
        return run_to_best(_search, args, limits)
    except Stopped as stopped:
        return Result(stopped.answer, reason=stopped.reason)


def _search(
    formulas: tuple[Formula, ...],
    background: tuple[Formula, ...],
    objectives: tuple[Objective, ...],
    want_core: bool,
    seconds: float,
) -> Iterator[Result]:
    from ledger.core.solver.search import search

    return search(formulas, background, objectives, want_core, seconds)
