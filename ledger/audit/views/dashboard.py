"""Two weeks of figures about reasoning. None is "no data", never zero."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from itertools import groupby
from typing import Any

from psycopg.rows import DictRow, dict_row

from ledger.audit.blind.samples import SampleKind
from ledger.core.vocabulary import Grader
from ledger.db.session import Session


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


# Each figure's column, with those of its numerator, its denominator and the ends of its interval.
_FIGURES: Sequence[Sequence[str | None]] = (
    ("steps",),
    ("verified_by_model",),
    ("refused",),
    ("insufficient",),
    ("circular",),
    ("auditable_rate", "auditable", "steps"),
    ("traced_rate", "traced", "steps"),
    ("verified_rate", "verified", "steps"),
    ("rejected_rate", "rejected", "judged"),
    ("repaired_rate", "repaired", "rejected"),
    ("unbridged_rate", "unbridged", "judged"),
    ("assuming_rate", "assuming", "judged_as_prose"),
    ("median_depth", None, "steps"),
    ("median_cost", None, "priced_checks"),
)
_AUDITED = (
    ("supported_rate", "supported", "labelled", "supported_low", "supported_high"),
    ("accurate_rate", "accurate", "scored", "accurate_low", "accurate_high"),
)


def read(session: Session) -> Dashboard | None:
    """None for a ledger that has never been written to."""
    with session.transaction("auditor", snapshot=True) as connection:
        cursor = connection.cursor(row_factory=dict_row)
        # The planner overrates a function's rows, and would spend longer compiling these than running them.
        cursor.execute("SET LOCAL jit = off")
        periods, audits, counters = (
            cursor.execute(
                f"SELECT * FROM audit.{view} WHERE ledger = %s ORDER BY {order}".encode(), [session.name]
            ).fetchall()
            for view, order in (
                ("dashboard", "since"),
                ("dashboard_audits", "kind, grader_tier, since"),
                ("logic_counters", "since"),
            )
        )
    if not periods:
        return None
    trends = [_trend(periods, columns) for columns in _FIGURES]
    for (kind, grader), group in groupby(audits, key=lambda row: (row["kind"], row["grader_tier"])):
        rows = list(group)
        trends += [_trend(rows, columns, SampleKind(kind), Grader(grader)) for columns in _AUDITED]
    logic = (LogicCounter(name, value) for name, value in counters[0].items() if name not in ("ledger", "since"))
    return Dashboard(tuple(trends), tuple(logic))


def _trend(
    rows: Sequence[DictRow], columns: Sequence[str | None], kind: SampleKind | None = None, grader: Grader | None = None
) -> Trend:
    def readings(period: str) -> tuple[Reading, ...]:
        return tuple(_reading(row, columns) for row in rows if row["period"] == period)

    return Trend(str(columns[0]), readings("last_week")[0], readings("previous_week")[0], readings("day"), kind, grader)


def _reading(row: DictRow, columns: Sequence[str | None]) -> Reading:
    values: list[Any] = [column and row[column] for column in columns]
    return Reading(row["since"], row["until"], *values)
