"""What the order of a file's entries tells of their times: a new year, and the hour that the clocks repeat."""

import calendar
from datetime import UTC, datetime, timedelta

from ledger.ingest.clock import Clock, Repeated
from ledger.ingest.entry import TIMESTAMP
from ledger.ingest.formats import TimeFormats
from ledger.ingest.problems import Report, Unreadable, quoted

_JITTER = timedelta(minutes=1)  # Processes that share a log write a little out of order.
_DAY = timedelta(days=1)


class Timeline:
    """Is told each entry's time in turn. `year` is that of the first, if times have none.

    A time in the repeated hour is of its first passing, provided that the clock is then seen to go back. If the file
    `may_grow`, that cannot be waited for.
    """

    def __init__(self, reader: Clock | TimeFormats, year: int | None, may_grow: bool = False) -> None:
        self.reader, self._year, self._may_grow = reader, year, may_grow
        self._last: datetime | None = None
        self._in_the_hour: Repeated | None = None
        self._has_gone_back = self._is_disordered = self._shows_its_order = False
        self._trusting: Unreadable | None = None
        self._broken: list[Unreadable] = []

    def instant(self, text: str, line: int, is_used: bool = True) -> datetime:
        """Raises ValueError. To tell it of the same time again changes nothing."""
        try:
            time = self.reader.instant(text)
        except Repeated as repeated:
            time = self._repeated(repeated, line, is_used)
        except ValueError:
            if not (
                self._year and self._last and self._last.month > 6 and calendar.isleap(self._year + 1) and "29" in text
            ):
                raise
            time = self.reader.in_year(self._year + 1).instant(text)  # 29 February, if it is a time at all.
            self.reader, self._year = self.reader.in_year(self._year + 1), self._year + 1
        else:
            if self._in_the_hour and abs(time - self._in_the_hour.first) > _JITTER * 2:
                self._leave_the_hour(in_order=time > self._in_the_hour.first)
            self._shows_its_order = True
            if self._year and self._last and abs(time - self._last) > 183 * _DAY:
                time = self._across_new_year(text, time, self._year, self._last)
        self._last = time
        return time

    def finish(self, report: Report) -> None:
        self._leave_the_hour(in_order=self._shows_its_order)
        for problem in self._broken:
            report(problem)

    def _repeated(self, repeated: Repeated, line: int, is_used: bool) -> datetime:
        time, shift, earlier = repeated.first, repeated.shift, self._in_the_hour
        if earlier and abs(time - earlier.first) > shift:
            self._leave_the_hour(in_order=True)
        elif earlier and time < earlier.first - _JITTER:
            self._is_disordered |= self._has_gone_back or time > earlier.first - 10 * _JITTER
            self._has_gone_back = True
        elif not earlier and self._last and self._last > time + _JITTER:
            self._is_disordered = True
        self._in_the_hour = repeated
        is_sure = self._has_gone_back or time + shift > datetime.now(UTC) + _JITTER
        if self._is_disordered or (self._may_grow and not is_sure):
            raise repeated
        if is_used and not self._trusting and (self._has_gone_back or not is_sure):
            self._trusting = Unreadable(
                line, f"{repeated}, and the order of the lines does not say which time this was", TIMESTAMP
            )
        return time + shift * self._has_gone_back

    def _leave_the_hour(self, in_order: bool) -> None:
        if self._trusting and not (self._has_gone_back and in_order and not self._is_disordered):
            self._broken.append(self._trusting)
        self._in_the_hour = self._trusting = None
        self._has_gone_back = self._is_disordered = False

    def _across_new_year(self, text: str, time: datetime, year: int, last: datetime) -> datetime:
        """A jump back of over half a year is into the next. Just after it, a line may still be of the year before."""
        year += 1 if time < last else -1
        reader = self.reader.in_year(year)
        if (other := reader.instant(text)) == time or other < last - 10 * _DAY:
            return time
        if other < last - _DAY:
            raise ValueError(
                f"{quoted(text)} may be of {year} or {year + 1}; put the lines in order, or split the file"
            )
        if other > datetime.now(UTC) + _DAY:
            raise ValueError(
                f"{quoted(text)} is in a new year, {year}, and so in the future; give the first line's year"
            )
        self.reader, self._year = reader, year
        return other
