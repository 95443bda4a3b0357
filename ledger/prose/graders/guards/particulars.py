"""Numbers, dates and identifiers: a claim may use only those that its parents give."""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import date
from decimal import Decimal

from ledger.core.vocabulary import Failure
from ledger.prose.graders.guards.objections import Objection

_SMALL = "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen"
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety"
_ORDINALS = "first second third fourth fifth sixth seventh eighth ninth tenth eleventh twelfth"
_MONTH_NAMES = "january february march april may june july august september october november december"
_DAY_NAMES = "monday tuesday wednesday thursday friday saturday sunday"

NUMBERS = {word: n for n, word in enumerate(f"{_SMALL} seventeen eighteen nineteen".split())}
NUMBERS |= {word: 10 * n for n, word in enumerate(_TENS.split(), 2)}
_SCALES = {"dozen": 12, "hundred": 100, "thousand": 10**3, "million": 10**6, "billion": 10**9}
# In a parent these give a number. In a claim they are too often no number at all: "a second", "both A and B".
_IMPLIED = {word: n for n, word in enumerate(_ORDINALS.split(), 1)}
_IMPLIED |= {"no": 0, "none": 0, "a": 1, "an": 1, "once": 1, "single": 1, "both": 2, "pair": 2, "twice": 2}
_IMPLIED |= {"double": 2, "doubled": 2, "thrice": 3, "tripled": 3, "half": 50}
MONTHS = _MONTH_NAMES.split()
DAYS = _DAY_NAMES.split()
_MONTH = "(?:" + "|".join(f"{month[:3]}(?:{month[3:]})?" for month in MONTHS) + "|sept)"
_WORD = "(?:" + "|".join([*NUMBERS, *_SCALES]) + r")\b"
_SCALE = "(?:" + "|".join(_SCALES) + r")\b"

_PARTICULAR = re.compile(
    rf"""(?<![^\W_])(?:
      (?P<iso>\d{{4}}[-/]\d\d[-/]\d\d)(?:T|\b)
    | (?P<time>\d\d?(?::\d\d){{0,2}}\ ?[ap]\.?m\b|noon\b|midnight\b)
    | (?P<day>{_MONTH}\.?\ \d\d?(?:st|nd|rd|th)?\b(?!:)|\d\d?(?:st|nd|rd|th)?\ (?:of\ )?(?!(?-i:may)){_MONTH}\b)
    | (?P<name>(?:{"|".join(DAYS)})(?=s?\b)|(?!may|march)(?:{"|".join(MONTHS)})\b|(?<=\w\ )(?-i:May|March)\b)
    | (?P<words>{_WORD}(?:(?:[ -]|(?<=hundred)\ and\ ){_WORD}){{0,8}})
    | v?(?P<dotted>\d+(?:\.\d+){{2,}})
    | (?:v(?=\d+\.\d))?(?P<number>(?:(?<![\w)%-])-)?(?:\d{{1,3}}(?:,\d{{3}}){{1,9}}|\d+)(?:\.\d+)?)
        (?!\d|:\d\d|[a-z]{{1,8}}\d)(?P<scale>\ {_SCALE}|k\b)?
    | (?P<identifier>[^\W\d_]{{1,40}}[-_#]?\d[^\W_]*(?:[-_.]\d[^\W_]*)*|\d+[a-z]+\d[^\W_]*)
    )| (?<!\d)(?P<clock>\d\d?(?::\d\d){{1,2}})""",
    re.VERBOSE | re.IGNORECASE,
)
_LETTERS = re.compile(r"[^\W\d_]+")
_NAMED_NUMBER = re.compile(r"\b([^\W\d_]+)[ (#'\"]{1,2}(\d+)\b")
_NEXT_WORD = re.compile(r" ?([^\W\d_]+)")
_UNITS = """ms millisecond, s sec second, min minute, h hr hour, day, week, month, year, time, percent, kb kilobyte,
    mb megabyte, gb gigabyte, tb terabyte, mg milligram, g gram, kg kilogram, km kilometre kilometer, mile,
    dollar, euro"""
_UNIT_OF = {name + plural: unit for unit in _UNITS.split(",") for name in unit.split() for plural in ("", "s")}


@dataclass(frozen=True, slots=True)
class _Particular:
    kind: str
    value: str
    written: str = ""
    next_word: str = ""


def normalized(text: str) -> str:
    """The text with one form for each digit, dash and apostrophe."""
    return unicodedata.normalize("NFKC", text).translate(str.maketrans("’‘“”‐–−", "''\"\"---"))


def unfounded(claim: str, parents: Sequence[str]) -> Objection | None:
    used = list(_particulars(claim))
    if not used:
        return None
    given = {key for parent in parents for key in _given(parent)}
    for found in used:
        unit = _UNIT_OF.get(found.next_word)
        if unit and ("measure", found.value) in given and (unit, found.value) not in given:
            return Objection(
                "number",
                Failure.UNSUPPORTED_BRIDGE,
                f"the parents give {found.written[:60]} in another unit. Use theirs",
            )
        if (found.kind, found.value) in given or found.written.lower() == "one":
            continue
        # "Two probes agree" may count the parents themselves, unless a parent has counted the probes.
        counts_parents = found.written.isalpha() and found.value == str(len(parents))
        if counts_parents and found.next_word and not unit and ("counted", found.next_word) not in given:
            continue
        return Objection(
            found.kind,
            Failure.INVALID_JOIN if found.kind == "identifier" else Failure.UNSUPPORTED_BRIDGE,
            f"no parent gives the {found.kind} {found.written[:60]}. Use the parents' own, or cite a node that has it",
        )
    return None


def _given(parent: str) -> Iterator[tuple[str, str]]:
    """Each particular of a parent, in every form that a claim may give it."""
    for found in _particulars(parent):
        yield found.kind, found.value
        if found.kind == "number":
            yield "number", found.value.lstrip("-")
            yield "counted", found.next_word
            if found.next_word in _UNIT_OF:
                yield from (("measure", found.value), (_UNIT_OF[found.next_word], found.value))
            yield "date", f"{found.value}:00"
        elif found.kind == "identifier":
            yield from (("number", _plain(digits)) for digits in re.findall(r"\d+", found.value))
        else:
            yield from _parts_of_date(found.value)
    lower = parent.lower()
    for word in set(_LETTERS.findall(lower)):
        if word in _IMPLIED:
            yield "number", str(_IMPLIED[word])
        yield from (("date", name) for name in (*MONTHS, *DAYS) if word in (name, name[:3]))
    for name, digits in _NAMED_NUMBER.findall(lower):  # "job 41" may be written job-41 or J-41.
        yield from (("identifier", name + digits), ("identifier", name[0] + digits))


def _parts_of_date(value: str) -> Iterator[tuple[str, str]]:
    if ":" in value:
        yield "date", ":".join(value.split(":")[:2])
    elif " " in value:
        month, day = value.split()
        yield from (("date", month), ("number", day))


def _particulars(text: str) -> Iterator[_Particular]:
    for match in _PARTICULAR.finditer(text):
        following = _NEXT_WORD.match(text, match.end())
        for kind, value in _read(match):
            yield _Particular(kind, value, match[0], following[1].lower() if following else "")


def _read(match: re.Match[str]) -> Iterator[tuple[str, str]]:
    written = match[0].lower()
    if match["iso"]:
        year, month, day = map(int, re.findall(r"\d+", written))
        try:
            weekday = date(year, month, day).weekday()
        except ValueError:
            yield "identifier", written
        else:
            yield from (("date", f"{MONTHS[month - 1]} {day}"), ("number", str(year)), ("date", DAYS[weekday]))
    elif match["time"] or match["clock"]:
        yield "date", _time(written)
    elif match["day"]:
        name = next(name for name in MONTHS if name[:3] in written)
        yield "date", f"{name} {int(re.sub(r'[^0-9]', '', written) or 0)}"
    elif match["name"]:
        yield "date", written
    elif match["words"]:
        yield from (("number", str(number)) for number in _spelled(_LETTERS.findall(written)))
    elif match["dotted"]:
        yield "identifier", match["dotted"]
    elif match["number"]:
        scale = _SCALES.get(match["scale"].strip().lower(), 1000) if match["scale"] else 1
        yield "number", _plain(match["number"].replace(",", ""), scale)
    else:
        yield "identifier", re.sub(r"(?<=\D)[-_#]", "", written)


def _plain(digits: str, scale: int = 1) -> str:
    """One spelling for 007, 7 and 7.0. A number too long to be a quantity is left as it is."""
    return digits if len(digits) > 18 else f"{(Decimal(digits) * scale).normalize():f}"


def _time(written: str) -> str:
    parts = [int(part) for part in re.findall(r"\d+", written)] or [12 if written == "noon" else 0]
    hour, minute, second = [*parts, 0, 0][:3]
    if written.endswith("m"):
        hour = hour % 12 + (12 if "p" in written else 0)
    return f"{hour}:{minute:02}" + (f":{second:02}" if second else "")


def _spelled(words: Sequence[str]) -> Iterator[int]:
    """The numbers in a run of number words: one in "two hundred and six", but two in "two ten-minute waits"."""
    total = group = 0
    for place, word in enumerate(words):
        if word in NUMBERS:
            if place and words[place - 1] in NUMBERS and not (NUMBERS[words[place - 1]] >= 20 and NUMBERS[word] < 10):
                yield total + group
                total = group = 0
            group += NUMBERS[word]
        elif word in _SCALES:
            group = max(group, 1) * _SCALES[word]
            if _SCALES[word] >= 1000:
                total, group = total + group, 0
    yield total + group
