"""The many small questions of one validation, under one time limit."""

import time
from collections.abc import Sequence
from dataclasses import replace

from ledger.core.formula.syntax import Formula
from ledger.core.solver import Answer, Limits, Result, check

_SHARE = 4  # One hard question may take a quarter of the time, so that the others still get a turn.


class Unsettled(Exception):
    """A question got no answer, for the reason given."""


class Prober:
    def __init__(self, background: Sequence[Formula], limits: Limits) -> None:
        self._background = background
        self._limits = limits
        self._deadline = time.monotonic() + limits.timeout_ms / 1000
        self._known: dict[tuple[tuple[Formula, ...], bool], Result] = {}

    def allowance(self) -> Limits:
        """The limits for the next question. Raises Unsettled once the time is spent."""
        left = int((self._deadline - time.monotonic()) * 1000)
        if left < 1:
            raise Unsettled(f"the time limit of {self._limits.timeout_ms} ms ran out")
        return replace(self._limits, timeout_ms=min(left, max(self._limits.timeout_ms // _SHARE, 1)))

    def ask(self, *formulas: Formula, want_core: bool = False) -> Result:
        """SAT or UNSAT, within the variables' domains. Anything else raises Unsettled."""
        key = formulas, want_core
        if key not in self._known:
            self._known[key] = check(formulas, self.allowance(), want_core=want_core, background=self._background)
        result = self._known[key]
        if result.answer is Answer.TIMEOUT:
            raise Unsettled("the solver found no answer in its share of the time limit")
        if result.answer is Answer.UNKNOWN:
            raise Unsettled(result.reason or "the solver could not tell")
        return result

    def possible(self, *formulas: Formula) -> bool:
        return self.ask(*formulas).answer is Answer.SAT
