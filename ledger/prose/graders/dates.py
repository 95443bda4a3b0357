"""Reads "yesterday" and "last week" against the day on which they were said."""

import calendar
import re
from datetime import date, timedelta

from ledger.prose.graders.guards.particulars import DAYS, MONTHS, NUMBERS

_DAYS_AWAY = {"today": 0, "tonight": 0, "yesterday": -1, "last night": -1, "tomorrow": 1}
_DAYS_AWAY |= {"the day before yesterday": -2, "the day after tomorrow": 2}
_DAYS_AWAY |= {f"this {part}": 0 for part in ("morning", "afternoon", "evening")}
_COUNTS = NUMBERS | {"a": 1}
_RELATIVE = re.compile(
    rf"""\b(?: (?P<day>{"|".join(_DAYS_AWAY).replace(" ", "[ ]")})
             | (?<!the[ ])(?P<side>last|this|next)[ ](?P<unit>weekend|week|month|year|{"|".join(DAYS)})
             | (?P<count>\d{{1,3}}|{"|".join(_COUNTS)})[ ](?P<units>day|week|month|year)s?[ ]ago )\b(?!')""",
    re.VERBOSE | re.IGNORECASE,
)


def dated(text: str, said_on: date) -> str:
    """The text, with its date in brackets after each such phrase."""

    def explain(found: re.Match[str]) -> str:
        try:
            return f"{found[0]} ({_meaning(found, said_on)})"
        except (OverflowError, ValueError):  # It lies outside the calendar.
            return found[0]

    return _RELATIVE.sub(explain, text)


def spelled(day: date) -> str:
    return f"{DAYS[day.weekday()].title()}, {day.day} {_month(day)}"


def _meaning(found: re.Match[str], today: date) -> str:
    if found["day"]:
        return f"on {spelled(today + timedelta(_DAYS_AWAY.get(found['day'].lower(), 0)))}"
    unit = (found["unit"] or found["units"]).lower()
    if count := found["count"]:
        away = -(int(count) if count.isdigit() else _COUNTS.get(count.lower(), 0))
    else:
        away = {"last": -1, "next": 1}.get(found["side"].lower(), 0)
    if unit in DAYS:
        ahead = DAYS.index(unit) - today.weekday()
        return f"on {spelled(today + timedelta(ahead + 7 * away * (ahead * away <= 0)))}"
    if unit == "day":
        return f"on {spelled(today + timedelta(away))}"
    if unit == "year":
        return f"in {today.year + away}"
    if unit == "month":
        year, month = divmod(12 * today.year + today.month - 1 + away, 12)
        return f"in {_month(date(year, month + 1, 1))}"
    monday = today + timedelta(7 * away - today.weekday())
    first = monday + timedelta(calendar.SATURDAY if unit == "weekend" else 0)
    last = monday + timedelta(calendar.SUNDAY)
    within = f"in {_month(first)}, " if first.month == last.month else ""
    return f"{within}in the {unit} of {first.day} {_month(first)}"


def _month(day: date) -> str:
    return f"{MONTHS[day.month - 1].title()} {day.year}"
