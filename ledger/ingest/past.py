"""The origins that an entry may already have in a ledger: under a pack's earlier editions, or half written.

An origin is a hash of the entry as its pack redacts and spells it, so that it gives away no secret. What it was under
other settings is worked out again from the file.
"""

import hashlib
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, Self

from ledger.ingest.clock import Clock, make_clock, read_zone
from ledger.ingest.entry import Entry
from ledger.ingest.formats import ISO
from ledger.ingest.log import EVERY_LINE
from ledger.ingest.origin import Origins, identity_of
from ledger.ingest.patterns import Pattern
from ledger.ingest.problems import Unreadable
from ledger.ingest.readings import Former, Reading
from ledger.ingest.redact import Redactor
from ledger.ingest.schema import Format

Settings = Mapping[str, Any]
EDITION = ("entry", "encoding", "time_format", "timezone", "year", "day_first", "decimal")
_SWAPPED = {"%d": "%m", "%m": "%d"}


@dataclass(frozen=True, slots=True)
class Edition:
    """All of a pack that decides an origin."""

    redactor: Redactor
    clock: Clock
    decimal: str | None
    encoding: str | None

    @classmethod
    def of(cls, settings: Settings) -> Self:
        zone = settings["timezone"] and read_zone(settings["timezone"])
        spelling = settings["time_format"] if isinstance(settings["time_format"], str) else None
        clock = make_clock(None if spelling == ISO else spelling, zone, settings["year"], settings["day_first"])
        patterns = tuple(Pattern.compile("redact", each) for each in settings["redact"] if isinstance(each, str))
        fields = tuple(name for each in settings["redact"] if isinstance(each, list) for name in each)
        start = Pattern.compile("input.entry", settings["entry"]) if settings["entry"] else EVERY_LINE
        return cls(Redactor(patterns, fields, start), clock, settings["decimal"], settings["encoding"])


def storable_settings(settings: Settings) -> Settings:
    """A pattern that matches only fixed text may be the secret itself."""
    return {**settings, "redact": [each for each in settings["redact"] if not _is_fixed(each)]}


def with_fixed(stored: Settings, now: Settings) -> Iterator[Settings]:
    """What an edition may have been, as it had some of the first fixed texts that are redacted `now`."""
    fixed = [
        text
        for each in filter(_is_fixed, now["redact"])
        for text in re.split(r"(?<!\\)\|" if "(" not in each else "$^", each)
    ]
    return ({**stored, "redact": stored["redact"] + fixed[:count]} for count in range(len(fixed) + 1))


def _is_fixed(redaction: str | list[str]) -> bool:
    return isinstance(redaction, str) and not re.search(
        r"[+*{.]|\\[dswDSW]|\[\^|\w-\w\]", re.sub(r"\\[^dswDSW]", "", redaction)
    )


def guesses(settings: Settings) -> Iterator[Settings]:
    """What a pack may have been, for entries that came with no record of it, from release 0.1.0 or a dump."""
    redact, spelling = settings["redact"], settings["time_format"]
    yield from ({**settings, "redact": redact[:place] + redact[place + 1 :]} for place in range(len(redact)))
    for each in (settings, {**settings, "redact": []}):
        yield from (each, {**each, "encoding": each["encoding"] and "cp1252"})
        if each["day_first"] is not None:
            yield {**each, "day_first": not each["day_first"]}
        if isinstance(spelling, str):
            yield {**each, "time_format": re.sub("%[dm]", lambda found: _SWAPPED[found[0]], spelling)}


@dataclass(frozen=True, slots=True)
class Past:
    """`ends` are the last entries of files that had no final line end, by what came before each."""

    now: Edition
    editions: Sequence[Edition] = ()
    ends: Mapping[str, list[tuple[str, int, str]]] = field(default_factory=dict)
    _differing: dict[tuple[Format, bool], list[Edition]] = field(default_factory=dict)

    def formers(self, raw: Entry, entry: Entry, own: str, file_format: Format, origins: Origins) -> Iterator[Former]:
        """`entry` is `raw` as it is redacted now, and `own` its identity."""
        seen = {own}
        for edition in self._may_differ(file_format, raw.excerpt.isascii()) if entry is raw else self.editions:
            with suppress(Unreadable, UnicodeError):
                then = edition.redactor.entry(_recoded(raw, self.now.encoding, edition.encoding), file_format)
                identity = identity_of(then, file_format, edition.clock, edition.decimal)
                if identity not in seen:
                    seen.add(identity)
                    is_exposed = entry is not raw and self.now.redactor.entry(then, file_format).excerpt != then.excerpt
                    # With day and month swapped, a row has what was another's origin. Its spelling tells them apart.
                    spelt = [
                        value
                        for _, value in then.fields
                        if edition.clock.spelling(value) != self.now.clock.spelling(value)
                    ]
                    origin = origins.next(identity, is_former=True)
                    yield Former(
                        origin,
                        "exposed" if is_exposed else "same",
                        next((each for each in spelt if each in then.excerpt), "") if file_format != "log" else "",
                    )

    def halves(self, before: str, *texts: str) -> Iterator[Former]:
        for origin, length, digest in self.ends.get(before, ()):
            if any(text[length : length + 1].strip("\n") and _digest(text[:length]) == digest for text in texts):
                yield Former(origin, "half", "")

    def _may_differ(self, file_format: Format, is_ascii: bool) -> list[Edition]:
        """Those that may do something to an entry that is not redacted now."""
        if (file_format, is_ascii) not in self._differing:
            now = self.now
            self._differing[file_format, is_ascii] = [
                then
                for then in self.editions
                if (file_format != "log" and (then.clock, then.decimal) != (now.clock, now.decimal))
                or (then.encoding != now.encoding and not is_ascii)
                or not then.redactor.rules <= now.redactor.rules
            ]
        return self._differing[file_format, is_ascii]


def open_end(reading: Reading) -> tuple[str, str, int, str]:
    return reading.after, reading.origin, len(reading.excerpt), _digest(reading.excerpt)


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:32]


def _recoded(entry: Entry, now: str | None, then: str | None) -> Entry:
    def recoded(text: str) -> str:
        return text.encode(now or "utf-8").decode(then or "utf-8", "backslashreplace")

    if now == then:
        return entry
    return Entry(entry.line, recoded(entry.excerpt), [(recoded(name), recoded(value)) for name, value in entry.fields])
