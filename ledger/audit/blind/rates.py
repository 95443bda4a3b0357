"""A proportion, with what it was counted from and how far to trust it."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, field

_Z = 1.959964  # 95% of a normal distribution lies within this many deviations.


@dataclass(frozen=True, slots=True)
class Rate:
    """`low` and `high` bound Wilson's 95% interval, which holds up near 0 and 1, and on few cases."""

    hits: int
    total: int
    value: float | None = field(init=False)
    low: float = field(init=False)
    high: float = field(init=False)

    def __post_init__(self) -> None:
        if not 0 <= self.hits <= self.total:
            raise ValueError(f"{self.hits} of {self.total} is not a rate")
        object.__setattr__(self, "value", self.hits / self.total if self.total else None)
        object.__setattr__(self, "low", _lower_bound(self.hits, self.total))
        object.__setattr__(self, "high", 1 - _lower_bound(self.total - self.hits, self.total))

    @classmethod
    def of(cls, outcomes: Iterable[bool]) -> "Rate":
        counted = list(outcomes)
        return cls(sum(counted), len(counted))

    def less(self, other: "Rate") -> tuple[float, float, float]:
        """The difference from another, measured apart, and the ends of Newcombe's 95% interval for it."""
        own, its = self.value or 0, other.value or 0
        down, up = math.hypot(own - self.low, other.high - its), math.hypot(self.high - own, its - other.low)
        return own - its, own - its - down, own - its + up

    def __str__(self) -> str:
        if self.value is None:
            return "0/0"
        return f"{self.hits}/{self.total} {self.value:.1%} ({self.low:.1%} to {self.high:.1%})"


def _lower_bound(hits: int, total: int) -> float:
    if hits == 0:
        return 0.0
    spread = _Z * math.sqrt(hits * (total - hits) / total + _Z**2 / 4)
    return (hits + _Z**2 / 2 - spread) / (total + _Z**2)
