"""Timing, and the figures that come of it."""

import time
from collections.abc import Callable, Iterable
from dataclasses import asdict, dataclass
from statistics import median


class WrongResult(Exception):
    """The work that was timed did not do what it should, so its time means nothing."""


def expect(found: object, wanted: object, what: str) -> None:
    if found != wanted:
        raise WrongResult(f"{what}: expected {wanted!r}, found {found!r}")


@dataclass(frozen=True, slots=True)
class Figure:
    """`at_most` bounds the ratio to the baseline or, where there is none, the value."""

    work: str
    value: float
    unit: str = "s"
    against: str | None = None
    baseline: float | None = None
    at_most: float | None = None

    @property
    def ratio(self) -> float | None:
        return None if self.baseline is None else self.value / self.baseline

    @property
    def met(self) -> bool | None:
        if self.at_most is None:
            return None
        return (self.value if self.ratio is None else self.ratio) <= self.at_most

    def as_json(self) -> dict[str, object]:
        return asdict(self) | {"ratio": self.ratio, "met": self.met}

    def as_row(self) -> str:
        baseline = ratio = target = ""
        if self.baseline is not None:
            baseline, ratio = f"{self.against}: {_amount(self.baseline, self.unit)}", _times(self.value / self.baseline)
        if self.at_most is not None:
            target = _times(self.at_most) if ratio else _amount(self.at_most, self.unit)
        result = {True: "met", False: "**missed**", None: ""}[self.met]
        return f"| {self.work} | {_amount(self.value, self.unit)} | {baseline} | {ratio} | {target} | {result} |"


HEADING = "| work | figure | baseline | ratio | target | result |\n|---|---|---|---|---|---|"


def _amount(value: float, unit: str) -> str:
    if unit == "s" and value < 1:
        value, unit = value * 1000, "ms"
    return f"{_digits(value)} {unit}"


def _times(ratio: float) -> str:
    return f"{_digits(ratio)}×" if ratio >= 0.5 else f"1/{_digits(1 / ratio)}"


def _digits(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


class Stopwatch:
    """Each `with` block is one sample, so that making its input and checking its result stay off the clock."""

    def __init__(self) -> None:
        self.samples: list[float] = []

    def __enter__(self) -> None:
        self._started = time.perf_counter()

    def __exit__(self, *_: object) -> None:
        self.samples.append(time.perf_counter() - self._started)


Contender = Callable[[int, Stopwatch], object]


def race(*contenders: Contender, rounds: int, warm_up: int, turn: int = 1) -> list[float]:
    """The median time of each. Each is given every round's number once, and they change over each `turn` rounds.

    Whatever runs just after other work finds the processor's caches cold. That would slow a short baseline by more
    than it slows the ledger, so short work takes turns of several rounds.
    """
    watches = [Stopwatch() for _ in contenders]
    numbers = range(warm_up + rounds)
    for first in numbers[::turn]:
        for contender, watch in zip(contenders, watches, strict=True):
            for number in numbers[first : first + turn]:
                contender(number, watch)
    return [median(watch.samples[warm_up:]) for watch in watches]


def percentile(samples: Iterable[float], rank: int) -> float:
    """By nearest rank, so it is always a time that was seen."""
    ordered = sorted(samples)
    return ordered[-(-len(ordered) * rank // 100) - 1]
