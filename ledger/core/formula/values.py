"""How values are read, and the one way that each is written."""

import re
import unicodedata
from datetime import UTC, datetime
from decimal import MAX_PREC, Context, Decimal

from ledger import limits
from ledger.core.formula.syntax import Duration, Number, Text, Time
from ledger.errors import BadInput
from ledger.text import storable

KEYWORDS = frozenset({"not", "and", "or", "xor", "forall", "exists", "at_least", "absent"})

# The default context rounds to 28 digits, which would make different values equal.
_EXACT = Context(prec=MAX_PREC)
_SECONDS_IN = {"d": 86_400, "h": 3_600, "m": 60, "s": 1}

# Narrower than `fromisoformat`, which reads 02:03.5 as half a second and drops digits past the microsecond.
_TIME = re.compile(
    r"""(?: \d{4}-\d\d-\d\d | \d{8} )
        (?P<clock> [T\ ]\d\d (?: (?P<colon>:?)\d\d (?: (?P=colon)\d\d (?: [.,](?P<fraction>\d+) )? )? )?
            (?P<zone> Z | [+-](?:[01]\d|2[0-3]) (?: :?[0-5]\d )? )?
        )?""",
    re.ASCII | re.IGNORECASE | re.VERBOSE,
)

_ESCAPE = re.compile(r"""\\([\\'"ntr]|u[0-9A-Fa-f]{4})""")
_CONTROLS = {"n": "\n", "t": "\t", "r": "\r"}
_BARE = re.compile(r"[A-Za-z_][A-Za-z0-9_]*")
_ESCAPED = {ord("\\"): r"\\", ord("'"): r"\'"} | {
    code: f"\\u{code:04x}" for code in (*range(0x01, 0x20), *range(0x7F, 0xA0))
}


def cite(text: str) -> str:
    """Quote a piece of input for an error message, briefly and with nothing unprintable."""
    return repr(text if len(text) <= 40 else f"{text[:40]}...")


def parse_time(text: str) -> Time:
    """Read an ISO 8601 time that has a zone, as an instant in UTC."""
    found = _TIME.fullmatch(text.strip())
    if not found:
        raise BadInput(f"expected an ISO 8601 time such as 2026-03-01T02:03:00Z, found {cite(text)}")
    if not found["clock"]:
        raise BadInput(f"{cite(text)} is a date alone: add a time and a zone, such as T00:00:00Z")
    if not found["zone"]:
        raise BadInput(f"the time {cite(text)} has no zone: add Z for UTC, or an offset such as +01:00")
    if len((found["fraction"] or "").rstrip("0")) > 6:
        raise BadInput(f"the time {cite(text)} is finer than a microsecond")
    try:
        return Time(datetime.fromisoformat(found[0].upper()).astimezone(UTC))
    except OverflowError:
        raise BadInput(f"the time {cite(text)} is outside the years 0001 to 9999 in UTC") from None
    except ValueError as error:
        raise BadInput(f"there is no such time as {cite(text)}: {error}") from None


def read_number(spelling: str) -> Number:
    return Number(_bounded(Decimal(spelling)))


def read_duration(spelling: str) -> Duration:
    return Duration(_bounded(_EXACT.multiply(Decimal(spelling[:-1]), _SECONDS_IN[spelling[-1]])))


def read_quoted(spelling: str) -> Text:
    text = _ESCAPE.sub(_unescape, spelling[1:-1])
    # Two escapes may spell one character, as they do in JSON. A trip through UTF-16 joins them.
    text = text.encode("utf-16-le", "surrogatepass").decode("utf-16-le", "surrogatepass")
    return Text(unicodedata.normalize("NFC", storable(text)))


def write_decimal(value: Decimal) -> str:
    if not value:
        return "0"
    digits = f"{value:f}"
    return digits.rstrip("0").rstrip(".") if "." in digits else digits


def write_duration(seconds: Decimal) -> str:
    whole, denominator = seconds.as_integer_ratio()
    if whole and denominator == 1:
        return next(f"{whole // size}{unit}" for unit, size in _SECONDS_IN.items() if whole % size == 0)
    return f"{write_decimal(seconds)}s"


def write_time(instant: datetime) -> str:
    utc = instant.astimezone(UTC)
    written = utc.isoformat().removesuffix("+00:00")
    return (written.rstrip("0") if utc.microsecond else written) + "Z"


def write_text(text: str) -> str:
    if _BARE.fullmatch(text) and text != "_" and text not in KEYWORDS:
        return text
    return f"'{text.translate(_ESCAPED)}'"


def _bounded(value: Decimal) -> Decimal:
    canonical = write_decimal(value)
    if len(canonical.lstrip("-").replace(".", "")) > limits.NUMBER_DIGITS:
        raise BadInput(f"a number, or a duration in seconds, has at most {limits.NUMBER_DIGITS} digits")
    return Decimal(canonical)


def _unescape(found: re.Match[str]) -> str:
    code = found[1]
    return chr(int(code[1:], 16)) if code[0] == "u" else _CONTROLS.get(code, code)
