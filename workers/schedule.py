"""When jobs fall due, and the options that say so."""

import re
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import Self

from apscheduler.triggers.base import BaseTrigger
from apscheduler.triggers.combining import OrTrigger
from apscheduler.triggers.cron import CronTrigger
from apscheduler.triggers.interval import IntervalTrigger

from ledger.core.formula.values import cite, read_duration
from ledger.errors import BadInput

_LONGEST_SECONDS = 366 * 86_400
_DAYS = ("sun", "mon", "tue", "wed", "thu", "fri", "sat")
_DAY = f"[0-7]|{'|'.join(_DAYS)}"
_DAY_RANGE = re.compile(rf"(?:\*|(?P<first>{_DAY})(?:-(?P<last>{_DAY}))?)(?:/(?P<step>[1-7]))?")


@dataclass(frozen=True, slots=True)
class Schedule:
    """`interval` is None for a cron schedule, whose first run waits for its tick."""

    description: str
    interval: timedelta | None
    _trigger: BaseTrigger

    @classmethod
    def every(cls, text: str) -> Self:
        interval = duration("--every", text)
        return cls(f"every {text}", interval, IntervalTrigger(seconds=interval.total_seconds(), timezone=UTC))

    @classmethod
    def cron(cls, text: str) -> Self:
        """In UTC, so that workers on any machines agree."""
        try:
            trigger = _crontab(text)
        except ValueError as error:
            raise BadInput(f"--cron: {error}") from None
        if trigger.get_next_fire_time(None, datetime.now(UTC)) is None:
            raise BadInput(f"--cron: {cite(text)} names a day that never comes")
        return cls(f"at {' '.join(text.split())} (UTC)", None, trigger)

    def tick_after(self, moment: datetime) -> datetime:
        moment = moment.astimezone(UTC)
        tick: datetime = self._trigger.get_next_fire_time(moment, moment)
        return tick


def duration(option: str, text: str) -> timedelta:
    if not re.fullmatch(r"[0-9]{1,20}(\.[0-9]{1,6})?[smhd]", text):
        raise BadInput(f"{option}: expected a duration such as 90s, 30m, 1h or 2d, found {cite(text)}")
    seconds = read_duration(text).seconds
    if not 1 <= seconds <= _LONGEST_SECONDS:
        raise BadInput(f"{option}: expected between 1s and 366d, found {text}")
    return timedelta(seconds=float(seconds))


def _crontab(text: str) -> BaseTrigger:
    """`CronTrigger.from_crontab` is not cron: its day 0 is Monday, and it needs both kinds of day to match."""
    fields = text.lower().split()
    if len(fields) != 5:
        raise ValueError(f"expected five fields (minute, hour, day, month, weekday), found {cite(text)}")
    minute, hour, day, month, weekday = fields
    shared = {"minute": minute, "hour": hour, "month": month, "timezone": UTC}
    weekdays = ",".join(name for part in weekday.split(",") for name in _weekdays(part))
    if day.startswith("*") or weekday.startswith("*"):
        return CronTrigger(day=day, day_of_week=weekdays, **shared)
    return OrTrigger([CronTrigger(day=day, **shared), CronTrigger(day_of_week=weekdays, **shared)])


def _weekdays(part: str) -> list[str]:
    found = _DAY_RANGE.fullmatch(part)
    if not found:
        raise ValueError(f"expected weekdays such as 1-5 or sat,sun, found {cite(part)}")
    first = _day_number(found["first"] or "0")
    last = _day_number(found["last"]) if found["last"] else first if found["first"] == part else 7
    if last < first:  # Through the end of the week, as in fri-sun.
        last += 7
    return [_DAYS[number % 7] for number in range(first, last + 1, int(found["step"] or 1))]


def _day_number(day: str) -> int:
    return _DAYS.index(day) if day in _DAYS else int(day)
