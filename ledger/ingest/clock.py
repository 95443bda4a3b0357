"""Times, read as a pack says. Every fault is a ValueError."""

import math
import re
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta, tzinfo
from fractions import Fraction
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from ledger.ingest.dates import as_iso
from ledger.ingest.layouts import layout_of
from ledger.ingest.numbers import read_number
from ledger.ingest.problems import quoted

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_EPOCH_UNITS = {
    "epoch_seconds": 1,
    "epoch_milliseconds": 10**3,
    "epoch_microseconds": 10**6,
    "epoch_nanoseconds": 10**9,
}
# `fromisoformat` alone is too lenient: it takes some runs of digits for dates, and 12:30.5 for half a second past.
_ISO = re.compile(
    r"(\d{4}-\d\d-\d\d[T ]\d\d:\d\d(?::\d\d(?:[.,]\d+)?)?|\d{8}T\d{4}(?:\d\d(?:[.,]\d+)?)?)"
    r"(?: ?(Z|UTC|[+-]\d\d(?::?[0-5]\d)?))?"
    r"|(\d{4}-\d\d-\d\d)",
    re.ASCII | re.IGNORECASE,
)
_LEAP_SECOND = re.compile(r"(?<=\d:[0-5][49]:)60(?:\.\d+)?")
_AFTER_GOS_OFFSET = re.compile(r"(?<= [+-]\d{4}) (?:[A-Z]{3,5}|[+-]\d{2,4})(?: m=[+-][\d.]+)?$")
_FINER_THAN_MICROSECONDS = re.compile(r"([.,:]\d{6})\d+")
_YEAR_DAY_MONTH = re.compile(r"%Y\W*%d\W*%m")
_SERIAL = re.compile(r"[0-9]{5}(?:[.,][0-9]+)?")
_OFFSET = re.compile(r"[+-](?:[01][0-9]|2[0-3]):[0-5][0-9]")
_DIRECTIVE = re.compile(r"%(.?)", re.DOTALL)
_DIRECTIVES = "YymbBdjaAHIpMSfz"
_INSTEAD = {
    "Z": "an abbreviation such as CST names several zones, so write it out in the format and set timezone",
    "s": "use epoch_seconds",
    "e": "use %d",
    "F": "use %Y-%m-%d",
    "T": "use %H:%M:%S",
}


class Repeated(ValueError):
    """A local time that was shown `first`, and again after a `shift`."""

    def __init__(self, problem: str, first: datetime, shift: timedelta) -> None:
        super().__init__(problem)
        self.first, self.shift = first, shift


@dataclass(frozen=True, slots=True)
class Clock:
    """`format` is None for ISO 8601 and the common spellings. `year` is set only where the format has none."""

    format: str | None = None
    zone: tzinfo | None = None
    year: int | None = None
    day_first: bool | None = None

    def instant(self, text: str) -> datetime:
        """Return the one instant that `text` names, in UTC."""
        text = text.strip()
        if ":60" in text or " " in text:
            text = _LEAP_SECOND.sub(lambda found: "59" + ".999999" * (self.format is None), text)
            text = _AFTER_GOS_OFFSET.sub("", text) if self.format is None else text
        try:
            if self.format in _EPOCH_UNITS:
                seconds = Fraction(read_number(text)) / _EPOCH_UNITS[self.format]
                return _EPOCH + timedelta(microseconds=math.floor(seconds * 10**6))
            time = (_from_iso(text) if self.format is None else self._from_format(text)) or self._respelled(text)
            if time is None:
                raise ValueError(f"{quoted(text)} is not a time{self._expected(text)}")
            return (time if time.tzinfo else self._in_zone(time, text)).astimezone(UTC)
        except OverflowError:
            raise ValueError(f"{quoted(text)} is outside the years 1 to 9999") from None

    def in_year(self, year: int) -> "Clock":
        return replace(self, year=self.year and year)

    def spelling(self, text: str) -> str | None:
        """Return one spelling for all the ways to write this time, or None if `text` is not a time.

        It is the time on the pack's wall clock rather than in UTC. So a time written with no zone keeps its spelling
        when the pack's zone is corrected, and the new reading of its row replaces the old.
        """
        try:
            time = _from_iso(text) or self._from_format(text) or self._respelled(text)
        except ValueError:
            return None
        if time is None:
            return None
        if time.tzinfo is not None:
            try:
                time = time.astimezone(UTC).astimezone(self.zone or UTC)
            except OverflowError:
                return None
        return time.replace(tzinfo=None).isoformat() + (" again" if time.fold else "")

    def _respelled(self, text: str) -> datetime | None:
        # Where the pack puts the day before the month, 2026-01-31 shows that 2026-01-02 has been misread.
        if self.format is not None and _YEAR_DAY_MONTH.search(self.format):
            return None
        try:
            iso = as_iso(text, self.day_first)
        except ValueError:
            if self.format is None:
                raise
            return None  # The fault to name is that it is not in the pack's format.
        return None if iso is None else _from_iso(iso)

    def _expected(self, text: str) -> str:
        if self.format is not None:
            return f"{'' if self.year is None else f' of {self.year}'} in the format {self.format!r}"
        if _SERIAL.fullmatch(text):
            return "; if it is a spreadsheet's count of days, format the column as a date and save it again"
        order = "" if self.day_first is None else f" with the {'day' if self.day_first else 'month'} first"
        return f" in ISO 8601 or a common spelling{order}; set input.time_format"

    def _from_format(self, text: str) -> datetime | None:
        if self.format is None or self.format in _EPOCH_UNITS:
            return None
        # The year goes in before parsing: strptime's own is 1900, which has no 29 February.
        year, directive = ("", "") if self.year is None else (f"{self.year:04} ", "%Y ")
        if (layout := layout_of(directive + self.format)) and (time := layout.read(year + text)):
            return time
        for attempt in dict.fromkeys((text, _FINER_THAN_MICROSECONDS.sub(r"\1", text))):
            try:
                return datetime.strptime(year + attempt, directive + self.format)  # noqa: DTZ007
            except ValueError:
                continue
        return None

    def _in_zone(self, time: datetime, text: str) -> datetime:
        if self.zone is None:
            raise ValueError(f"{quoted(text)} has no time zone; set input.timezone")
        if self.zone.utcoffset(None) is None:  # Its offset depends on the date.
            before, after = self.zone.utcoffset(time), self.zone.utcoffset(time.replace(fold=1))
            assert before is not None
            assert after is not None
            if before > after:
                problem = f"{quoted(text)} is ambiguous in {self.zone}: the clocks went back, and showed it twice"
                raise Repeated(problem, (time - before).replace(tzinfo=UTC), before - after)
            if before < after:
                raise ValueError(f"{quoted(text)} does not exist in {self.zone}: the clocks went forward over it")
        return datetime.combine(time, time.time(), self.zone)


def _from_iso(text: str) -> datetime | None:
    if not (found := _ISO.fullmatch(text)):
        return None
    try:
        return datetime.fromisoformat("".join(found.groups("")).upper().replace("UTC", "Z"))
    except ValueError:
        return None


def read_zone(name: str) -> tzinfo:
    """Return the zone with that IANA name, or that fixed offset."""
    if _OFFSET.fullmatch(name):
        zone = datetime.strptime(name, "%z").tzinfo
        assert zone is not None
        return zone
    try:
        return ZoneInfo(name)
    except (ZoneInfoNotFoundError, ValueError, OSError):
        raise ValueError(f"{quoted(name)} is not a time zone such as UTC, Europe/Berlin or +02:00") from None


def make_clock(time_format: str | None, zone: tzinfo | None, year: int | None, day_first: bool | None = None) -> Clock:
    """Return the clock for these settings, if they name whole instants. strptime would make up what they lack."""
    if time_format is None or time_format in _EPOCH_UNITS:
        return Clock(time_format, zone, None, day_first)
    directives = [letter for letter in _DIRECTIVE.findall(time_format) if letter != "%"]
    for letter in directives:
        if not letter or letter not in _DIRECTIVES:
            known = "use " + " ".join(f"%{known}" for known in _DIRECTIVES)
            raise ValueError(f"%{letter} is not supported; {_INSTEAD.get(letter, known)}")
        if directives.count(letter) > 1:
            raise ValueError(f"%{letter} appears twice")
    used = set(directives)
    if not used:
        named = ", ".join(_EPOCH_UNITS)
        raise ValueError(f"expected a format such as %Y-%m-%d %H:%M:%S, or one of {named}; for ISO 8601 leave it out")
    if "j" not in used and not ("d" in used and used & set("mbB")):
        raise ValueError("the format needs a month and a day")
    if "I" in used and "p" not in used:
        raise ValueError("%I needs %p, to tell morning from afternoon")
    if "p" in used and "I" not in used:
        raise ValueError("%p needs %I, the hour on a 12-hour clock")
    if "z" not in used and zone is None:
        raise ValueError("the format has no time zone (%z); set input.timezone")
    if used & set("Yy"):
        return Clock(time_format, zone, None, day_first)
    if year is None:
        raise ValueError("the format has no year; set input.year")
    return Clock(time_format, zone, year, day_first)
