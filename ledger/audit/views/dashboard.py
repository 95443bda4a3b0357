"""Two weeks of figures about reasoning. None is "no data", never zero."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from psycopg.rows import DictRow, dict_row

from ledger.audit.blind.rates import Rate
from ledger.audit.views.details import Detail, Some, details
from ledger.db.session import Session


@dataclass(frozen=True, slots=True)
class Reading:
    """A figure for one period: `hits` of `total` for a rate, or over `total` for a median."""

    since: datetime
    until: datetime
    value: float | None
    hits: int | None = None
    total: int | None = None


@dataclass(frozen=True, slots=True)
class Trend:
    """`column` holds it in its view. The 14 `days` are oldest first."""

    column: str
    last_week: Reading
    previous_week: Reading
    days: tuple[Reading, ...]


@dataclass(frozen=True, slots=True)
class LogicCounter:
    column: str
    value: int | None


@dataclass(frozen=True, slots=True)
class Dashboard:
    trends: tuple[Trend, ...]
    logic: tuple[LogicCounter, ...]

    def trend(self, column: str) -> Trend:
        return next(each for each in self.trends if each.column == column)

    def counter(self, column: str) -> int | None:
        return next(each.value for each in self.logic if each.column == column)


@dataclass(frozen=True, slots=True)
class CountedRecord:
    derivation_id: int
    said: str | None


@dataclass(frozen=True, slots=True)
class Result:
    """Of some steps, those that `passed` are out of those that have a verdict."""

    name: str
    steps: int
    passed: Rate


# Each figure's column, with those of its numerator and its denominator.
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


def read(session: Session) -> Dashboard | None:
    """None for a ledger that has never been written to."""
    with session.transaction("auditor", snapshot=True) as connection:
        cursor = connection.cursor(row_factory=dict_row)
        # The planner overrates a function's rows, and would spend longer compiling these than running them.
        cursor.execute("SET LOCAL jit = off")
        periods, counters = (
            cursor.execute(
                f"SELECT * FROM audit.{view} WHERE ledger = %s ORDER BY since".encode(), [session.name]
            ).fetchall()
            for view in ("dashboard", "logic_counters")
        )
    if not periods:
        return None
    trends = [_trend(periods, columns) for columns in _FIGURES]
    logic = (LogicCounter(name, value) for name, value in counters[0].items() if name not in ("ledger", "since"))
    return Dashboard(tuple(trends), tuple(logic))


def behind(session: Session, figure: str, skipped: int, most: int) -> Some[Detail | CountedRecord]:
    """What one of last week's counts counted."""
    with session.transaction("auditor", snapshot=True):
        rows = session.call("auditor", "ledger_client.behind_figure", figure, skipped, most)
        steps = {each.node_id: each for each in details(session, filter(None, (row[0] for row in rows)), 300)}
    listed = (
        steps[node_id] if node_id else CountedRecord(derivation_id, said) for node_id, derivation_id, said, _ in rows
    )
    return Some(tuple(listed), rows[0][-1] if rows else 0, skipped)


def results(session: Session) -> dict[str, list[Result]]:
    """The last 14 days' steps by `transform`, by their writer's `version`, and by fifths of `confidence`."""
    found: dict[str, list[Result]] = {"transform": [], "version": [], "confidence": []}
    for grouping, name, steps, judged, rejected in session.call("auditor", "ledger_client.step_results"):
        found[grouping].append(Result(name, steps, Rate(judged - rejected, judged)))
    return found


def _trend(rows: Sequence[DictRow], columns: Sequence[str | None]) -> Trend:
    def readings(period: str) -> tuple[Reading, ...]:
        return tuple(_reading(row, columns) for row in rows if row["period"] == period)

    return Trend(str(columns[0]), readings("last_week")[0], readings("previous_week")[0], readings("day"))


def _reading(row: DictRow, columns: Sequence[str | None]) -> Reading:
    values: list[Any] = [column and row[column] for column in columns]
    return Reading(row["since"], row["until"], *values)
