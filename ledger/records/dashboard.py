"""Two weeks of figures about reasoning. None is "no data", never zero."""

from dataclasses import dataclass
from datetime import datetime

from ledger.records.samples import SampleKind
from ledger.records.vocabulary import Grader


@dataclass(frozen=True, slots=True)
class Reading:
    """A figure for one period: `hits` of `total` for a rate, or over `total` for a median. Audits add an interval."""

    since: datetime
    until: datetime
    value: float | None
    hits: int | None = None
    total: int | None = None
    low: float | None = None
    high: float | None = None


@dataclass(frozen=True, slots=True)
class Trend:
    """`column` holds it in its view. The 14 `days` are oldest first. Only an audit's has a `kind` and a `grader`."""

    column: str
    last_week: Reading
    previous_week: Reading
    days: tuple[Reading, ...]
    kind: SampleKind | None = None
    grader: Grader | None = None


@dataclass(frozen=True, slots=True)
class LogicCounter:
    column: str
    value: int | None


@dataclass(frozen=True, slots=True)
class Dashboard:
    trends: tuple[Trend, ...]
    logic: tuple[LogicCounter, ...]

    def trend(self, column: str, kind: SampleKind | None = None, grader: Grader | None = None) -> Trend:
        return next(each for each in self.trends if (each.column, each.kind, each.grader) == (column, kind, grader))

    def counter(self, column: str) -> int | None:
        return next(each.value for each in self.logic if each.column == column)
