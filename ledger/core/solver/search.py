"""The order in which encodings are tried. This runs in the solver's own process."""

import time
from collections.abc import Iterable, Iterator
from dataclasses import replace

from ledger.core.formula.syntax import Formula
from ledger.core.solver.attempts import Attempt, Question
from ledger.core.solver.cores import minimal_core
from ledger.core.solver.encoding import OutOfTime
from ledger.core.solver.objectives import optimize
from ledger.core.solver.results import Answer, Objective, Result
from ledger.core.solver.shapes import may_declare

_SETTLED = (Answer.SAT, Answer.UNSAT)
_FIRST_TURN = 4_000_000
_Formulas = tuple[Formula, ...]


def search(
    formulas: _Formulas, background: _Formulas, objectives: tuple[Objective, ...], want_core: bool, seconds: float
) -> Iterator[Result]:
    """Yield ever better results, each of them true, so that the last one stands if the process is stopped."""
    deadline = time.monotonic() + seconds
    attempt, result = _decide(Question((*background, *formulas), objectives=objectives), deadline)
    if attempt and result.answer == Answer.SAT and objectives:
        yield from optimize(attempt, result)
    elif result.answer == Answer.UNSAT and want_core:
        yield (result := replace(result, core=tuple(range(len(formulas))), core_is_minimal=not formulas))
        for core, minimal in _cores(formulas, background, deadline):
            yield replace(result, core=core, core_is_minimal=minimal)
    else:
        yield result


def _decide(question: Question, deadline: float) -> tuple[Attempt | None, Result]:
    try:
        whole = Attempt(question, deadline, sample=False)
        if not whole.encoding.quantified:
            return whole, whole.decide()
        attempts = [Attempt(question, deadline, sample=True), whole]
    except OutOfTime:
        return None, Result(Answer.TIMEOUT, reason="time ran out while the formulas were being written out")
    # Either may run for ever on what the other decides at once, so they take turns that grow.
    work = _FIRST_TURN
    while True:
        for attempt in tuple(attempts):
            attempt.allow(work if len(attempts) > 1 and work < 2**32 else 0)
            result = attempt.decide()
            if result.answer == Answer.UNKNOWN:
                attempts.remove(attempt)
            if result.answer in _SETTLED or not attempts or time.monotonic() >= deadline:
                attempt.allow(0)
                return attempt, result
        work *= 4


def _cores(formulas: _Formulas, background: _Formulas, deadline: float) -> Iterator[tuple[tuple[int, ...], bool]]:
    """Yield ever smaller conflicts among formulas that are known to conflict, and whether each is minimal."""
    # Domains stay on at first, since only then can they be built into the encoding.
    domains = tuple(index for index, formula in enumerate(formulas) if may_declare(formula))
    rules = tuple(index for index in range(len(formulas)) if index not in domains)

    def pick(indices: Iterable[int]) -> _Formulas:
        return tuple(formulas[index] for index in indices)

    attempt, result = _decide(Question(background + pick(domains), pick(rules)), deadline)
    if attempt is None or result.answer != Answer.UNSAT:
        return
    needed, minimal = minimal_core(attempt.solver, attempt.switches, deadline)
    core = tuple(sorted((*domains, *(rules[at] for at in needed))))
    # Where that solver's `sat` proved nothing, each formula must be shown to be needed by a model of the others.
    doubted, minimal = (domains, minimal) if attempt.is_exact else (core, True)
    for candidate in doubted:
        yield core, False
        if time.monotonic() >= deadline:
            return
        others = tuple(index for index in core if index != candidate)
        _, trial = _decide(Question(background + pick(others)), deadline)
        if trial.answer == Answer.UNSAT:
            core = others
        minimal = minimal and trial.answer in _SETTLED
    yield core, minimal
