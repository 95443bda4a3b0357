"""When jobs fall due, and the options that say so."""

import re
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import Self

from croniter import CroniterBadDateError, CroniterError, croniter

from ledger.core.formula.values import cite, read_duration
from ledger.errors import BadInput

_LONGEST_SECONDS = 366 * 86_400


@dataclass(frozen=True, slots=True)
class Schedule:
    """`interval` is None for a cron schedule, whose first run waits for its tick."""

    description: str
    interval: timedelta | None
    _fields: str = ""

    @classmethod
    def every(cls, text: str) -> Self:
        return cls(f"every {text}", duration("--every", text))

    @classmethod
    def cron(cls, text: str) -> Self:
        """In UTC, so that workers on any machines agree."""
        if len(fields := text.split()) != 5:
            raise BadInput(f"--cron: expected five fields (minute, hour, day, month, weekday), found {cite(text)}")
        schedule = cls(f"at {' '.join(fields)} (UTC)", None, " ".join(fields))
        try:
            schedule.tick_after(datetime.now(UTC))
        except CroniterBadDateError:
            raise BadInput(f"--cron: {cite(text)} names a day that never comes") from None
        except CroniterError as error:
            raise BadInput(f"--cron: {error}") from None
        return schedule

    def tick_after(self, moment: datetime) -> datetime:
        if self.interval:
            return moment + self.interval
        tick: datetime = croniter(self._fields, moment.astimezone(UTC), implement_cron_bug=True).get_next(datetime)
        return tick


def duration(option: str, text: str) -> timedelta:
    if not re.fullmatch(r"[0-9]{1,20}(\.[0-9]{1,6})?[smhd]", text):
        raise BadInput(f"{option}: expected a duration such as 90s, 30m, 1h or 2d, found {cite(text)}")
    seconds = read_duration(text).seconds
    if not 1 <= seconds <= _LONGEST_SECONDS:
        raise BadInput(f"{option}: expected between 1s and 366d, found {text}")
    return timedelta(seconds=float(seconds))
