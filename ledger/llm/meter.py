"""Where calls are counted, for the spending cap."""

import time
from collections import deque
from collections.abc import Callable
from decimal import Decimal
from typing import Protocol

from ledger.llm.calls import ModelCall, ModelRole, Usage

_DAY = 24 * 60 * 60


class Meter(Protocol):
    def spent(self, role: ModelRole) -> tuple[int, Decimal]:
        """The tokens and the cost of the role's calls in the last 24 hours."""

    def rest(self, role: ModelRole, provider: str, model: str) -> float:
        """The seconds for which an endpoint has asked other processes to leave it alone."""

    def record(self, call: ModelCall) -> None: ...


class MemoryMeter:
    """Counts the calls of this process alone."""

    def __init__(self, clock: Callable[[], float] = time.monotonic) -> None:
        self._clock = clock
        self._calls: deque[tuple[float, ModelCall]] = deque()

    def spent(self, role: ModelRole) -> tuple[int, Decimal]:
        while self._calls and self._calls[0][0] <= self._clock() - _DAY:
            self._calls.popleft()
        usage = Usage.of(call for _, call in self._calls if call.role == role)
        return (usage.prompt_tokens or 0) + (usage.completion_tokens or 0), usage.cost or Decimal(0)

    def rest(self, role: ModelRole, provider: str, model: str) -> float:
        return 0

    def record(self, call: ModelCall) -> None:
        self._calls.append((self._clock(), call))
