"""Times in a file that may spell them in several ways. Every fault is a ValueError."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from typing import Self

from ledger.ingest.clock import Clock, make_clock
from ledger.ingest.problems import quoted

ISO = "iso"
# Within these years no count of seconds is also a count of milliseconds, so the size of a number gives its unit.
_EPOCH_YEARS = range(1980, 2200)
_LEAP_YEAR = 2000


@dataclass(frozen=True, slots=True)
class _Format:
    """`lacks` names the settings that this format may need, and that the pack does not give."""

    name: str
    clock: Clock
    lacks: tuple[str, ...]

    def instant(self, text: str) -> datetime:
        time = self.clock.instant(text)
        if self.name.startswith("epoch_") and time.year not in _EPOCH_YEARS:
            raise ValueError(f"it is outside the years {_EPOCH_YEARS[0]} to {_EPOCH_YEARS[-1]}")
        return time


@dataclass(frozen=True, slots=True)
class TimeFormats:
    """A list of formats. A year or a zone is asked for only when a time needs it.

    `probes` are the same formats with a made-up year and zone. They serve only to say why a time could not be read.
    """

    formats: tuple[_Format, ...]
    probes: tuple[_Format, ...]

    @classmethod
    def of(cls, names: Sequence[str], default: Clock, year: int | None) -> Self:
        formats, probes = [], []
        for name in names:
            spelling = None if name == ISO else name
            probe = make_clock(spelling, UTC, _LEAP_YEAR)
            needs_zone = spelling is None or ("%" in spelling and "%z" not in spelling)
            missing = {"year": probe.year and year is None, "timezone": needs_zone and default.zone is None}
            lacks = tuple(key for key in missing if missing[key])
            probes.append(_Format(name, probe, lacks))
            if spelling is None or not lacks:
                formats.append(_Format(name, default if spelling is None else make_clock(name, default.zone, year), ()))
        return cls(tuple(formats), tuple(probes))

    def in_year(self, year: int) -> Self:
        return replace(self, formats=tuple(replace(each, clock=each.clock.in_year(year)) for each in self.formats))

    def instant(self, text: str) -> datetime:
        times, faults = set(), {}
        for candidate in self.formats:
            if ":" in text and candidate.name.startswith("epoch_"):
                continue  # No number has a colon, and wording that fault costs more than reading the time.
            try:
                times.add(candidate.instant(text))
            except ValueError as fault:
                faults[candidate.name] = fault
        if len(times) == 1:
            return times.pop()
        if times:
            raise ValueError(f"{quoted(text)} names different times in two of the formats of input.time_format")
        if (probe := self._recognise(text)) is None:
            names = ", ".join(repr(probe.name) for probe in self.probes)
            raise ValueError(f"{quoted(text)} is not a time in any of the formats {names}")
        if not probe.lacks:
            raise faults[probe.name]
        flags, keys = (" and ".join(start + key for key in probe.lacks) for start in ("--", "input."))
        raise ValueError(
            f"{quoted(text)} has no {' or '.join(probe.lacks)}, and none is guessed; give {flags}, or set {keys}"
        )

    def _recognise(self, text: str) -> _Format | None:
        for probe in self.probes:
            with suppress(ValueError):
                probe.instant(text)
                return probe
        return None
