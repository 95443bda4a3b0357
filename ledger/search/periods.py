"""The months and days that a question names."""

import re
from datetime import date
from typing import NamedTuple

_MONTHS = ["january", "february", "march", "april", "may", "june", "july"]
_MONTHS += ["august", "september", "october", "november", "december"]
_DAY = r"([0-3]?\d)(?:st|nd|rd|th)?\b"
_NAMED = re.compile(rf"(?ia)(?:\b{_DAY} (?:of )?)?\b({'|'.join(_MONTHS)})\b(?: {_DAY})?(?:,? ((?:19|20)\d\d)\b)?")
_ISO = re.compile(r"\b((?:19|20)\d\d)-([01]\d)(?:-([0-3]\d))?")
_WHAT_THEN = re.compile(r"(?i)\b(?:say|said|tell|told|talk|discuss|mention|happen|ask|wr[io]te)|\bdid\b.*\bdo\b")
_FILLER = re.compile(r"(?i)\b(?:what|was|were|there|about|the|from|anything|new)\b")
_AFTER_A_PREPOSITION = re.compile(r"(?i)\b(?:in|of|last|this|since|until|during) $")


class Period(NamedTuple):
    year: int | None
    month: int
    day: int | None

    def holds(self, day: date) -> bool:
        """What happened on a day is often told on another, so its whole month counts."""
        return day.month == self.month and self.year in (None, day.year)

    @property
    def term(self) -> str:
        """As the index has a passage's date."""
        return f"{self.year}-{self.month:02}" + (f"-{self.day:02}" if self.day else "") if self.year else ""


def periods(query: str) -> list[Period]:
    found = [Period(int(year), int(month), int(day or 0) or None) for year, month, day in _ISO.findall(query)]
    for named in _NAMED.finditer(query):
        before, month, after, year = named.groups()
        # "May" and "March" are other words too.
        if before or after or year or _AFTER_A_PREPOSITION.search(query, 0, named.start()):
            day = int(before or after or 0) or None
            found.append(Period(int(year) if year else None, _MONTHS.index(month.casefold()) + 1, day))
    return found[:10]


def is_about_a_time(query: str) -> bool:
    """Whether it asks what was said or done then, or is only a date."""
    return bool(_WHAT_THEN.search(query)) or not re.search(r"[^\W\d]{3}", _FILLER.sub("", _NAMED.sub("", query)))
