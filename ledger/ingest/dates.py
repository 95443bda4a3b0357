"""Dates as people and spreadsheets write them. The order of day and month is never guessed."""

import re

from ledger.ingest.problems import quoted

# The calendar module's names follow the locale.
_NAMES = "january february march april may june july august september october november december"
_MONTHS = {name[:size]: number for number, name in enumerate(_NAMES.split(), 1) for size in (3, 4, 9)}
_WEEKDAY = r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?"
_DAY = r"(?P<day>\d\d?)(?:st|nd|rd|th|\.)?"
_MONTH = r"(?P<month>[a-z]{3,9})\.?"
_TIME = (
    r"(?:(?:T|,? +|:)(?P<hour>\d\d?):(?P<minute>\d\d)(?P<second>:\d\d(?:[.,]\d+)?)?(?: ?(?P<half>[ap])m)?"
    r"(?: ?(?P<zone>Z|UTC|GMT|[+-]\d\d(?::?\d\d)?))?)?"
)
_SPELLINGS = [
    re.compile(_WEEKDAY + date + _TIME, re.ASCII | re.IGNORECASE)
    for date in (
        r"(?P<year>\d{4})([-/.])(?P<month>\d\d?)\2(?P<day>\d\d?)",
        r"(?P<first>\d\d?)([-/.])(?P<next>\d\d?)\2(?P<year>\d{4})",
        rf"{_DAY}[-/ ]{_MONTH},?[-/ ](?P<year>\d{{4}})",
        rf"{_MONTH} +{_DAY},? (?P<year>\d{{4}})",
    )
]


def as_iso(text: str, day_first: bool | None) -> str | None:
    """Return `text` respelled in ISO 8601, or None. Raise ValueError if it needs `day_first`, and that is not given.

    Even 31/01/2026 needs it: a file that could be read in late January would otherwise fail in February.
    """
    # Every cell with a digit is tried, for its origin. Identifiers end here.
    if " " not in text and not text[:1].isdigit():
        return None
    if not (found := next(filter(None, (spelling.fullmatch(text) for spelling in _SPELLINGS)), None)):
        return None
    parts = found.groupdict("")
    if "first" in parts:
        first, second = int(parts["first"]), int(parts["next"])
        if day_first is None:
            advice = "set input.day_first to true or false"
            raise ValueError(f"in {quoted(text)} the order of day and month is not guessed; {advice}")
        day, month = (first, second) if day_first else (second, first)
    else:
        day = int(parts["day"])
        month = int(parts["month"]) if parts["month"].isdigit() else _MONTHS.get(parts["month"].lower(), 0)
    hour = int(parts["hour"] or 0)
    if parts["half"]:
        if not 1 <= hour <= 12:
            return None
        hour = hour % 12 + (12 if parts["half"] in "pP" else 0)
    zone = parts["zone"].upper().replace("GMT", "Z")
    return f"{parts['year']}-{month:02}-{day:02}T{hour:02}:{parts['minute'] or '00'}{parts['second']}{zone}"
