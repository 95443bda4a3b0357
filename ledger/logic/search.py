"""Every question that one problem puts to the solver, under one time limit."""

import time
from collections.abc import Sequence

from ledger.core import solver
from ledger.core.formula.syntax import Formula
from ledger.core.solver import Answer, Limits, Objective, Result
from ledger.logic.files.results import FileResult


class Search:
    """Also counts what the log of calls keeps."""

    def __init__(self, timeout_ms: int) -> None:
        self._started = time.monotonic()
        self._timeout_ms = timeout_ms
        self.fragment = ""
        self.witness_checks = 0
        self.witness_failures = 0

    @property
    def elapsed_ms(self) -> float:
        return (time.monotonic() - self._started) * 1000

    @property
    def limits(self) -> Limits:
        return Limits(timeout_ms=max(int(self._timeout_ms - self.elapsed_ms), 1))

    @property
    def is_over(self) -> bool:
        return self.elapsed_ms >= self._timeout_ms

    def check(
        self,
        formulas: Sequence[Formula],
        given: Sequence[Formula] = (),
        *,
        objectives: Sequence[Objective] = (),
        want_core: bool = False,
    ) -> Result:
        if self.is_over:
            return Result(Answer.TIMEOUT, reason="the time limit was reached")
        result = solver.check(formulas, self.limits, objectives=objectives, want_core=want_core, background=given)
        self.note(result)
        return result

    def core(self, formulas: Sequence[Formula], given: Sequence[Formula]) -> tuple[tuple[int, ...], bool]:
        """The places of the formulas in conflict, and whether each is needed. The conflict must be known already."""
        result = self.check(formulas, given, want_core=True)
        if result.answer is Answer.UNSAT:
            return tuple(sorted(result.core)), result.core_is_minimal
        return tuple(range(len(formulas))), False

    def note(self, result: "Result | FileResult") -> None:
        self.fragment = self.fragment or result.fragment
        self.witness_checks += result.replayed or result.replay_failed
        self.witness_failures += result.replay_failed
