"""How a figure is written, and where its days fall in a small drawing."""

from collections.abc import Sequence
from dataclasses import dataclass
from decimal import Decimal
from enum import Enum, auto
from itertools import groupby

from ledger.audit.views.dashboard import Reading

# In the units of the template's viewBox.
_DAY_WIDTH, _TOP, _BOTTOM = 12, 13, 47


class Unit(Enum):
    NUMBER = auto()
    RATE = auto()
    MONEY = auto()

    def show(self, value: float) -> str:
        if self is Unit.NUMBER:
            return f"{value:,.1f}".removesuffix(".0")
        if self is Unit.MONEY:
            return f"{Decimal(f'{value:.3g}'):,f}"
        # Rounding must not turn one failure in thousands into none.
        if 0 < value < 0.001:
            return "<0.1%"
        if 0.999 < value < 1:
            return ">99.9%"
        return f"{value * 100:.1f}".removesuffix(".0") + "%"


@dataclass(frozen=True, slots=True)
class Point:
    x: int
    y: float
    reading: Reading


@dataclass(frozen=True, slots=True)
class Plot:
    """The scale runs from 0 to `top`. Each run is of days in a row, so no line crosses a day without data."""

    top: float
    runs: tuple[tuple[Point, ...], ...]

    @property
    def points(self) -> list[Point]:
        return [point for run in self.runs for point in run]


def plot(days: Sequence[Reading], unit: Unit) -> Plot:
    top = max((day.value or 0 for day in days), default=0) or 1
    if unit is Unit.RATE:
        top = 1 if top > 0.5 else max(top, 0.01)  # A rare failure should not look like a peak.

    def point(place: int, day: Reading) -> Point:
        height = (day.value or 0) / top * (_BOTTOM - _TOP)
        return Point(place * _DAY_WIDTH + _DAY_WIDTH // 2, round(_BOTTOM - height, 1), day)

    stretches = groupby(enumerate(days), key=lambda each: each[1].value is not None)
    return Plot(top, tuple(tuple(point(*each) for each in run) for has_data, run in stretches if has_data))
