"""Searching a field that a spreadsheet may have respelled: 429.0 for 429, TRUE for true."""

import re

from ledger.ingest.numbers import Notation, is_ambiguous, plain_number, read_number
from ledger.ingest.patterns import Match, Pattern
from ledger.ingest.problems import Unreadable

_LONGEST_SPELLING = 64
# Digits alone, or a word that is neither a boolean nor the exponent of a number.
_ONE_SPELLING = re.compile(r"[0-9]+\Z|(?!true\Z|false\Z).*[a-df-z]", re.ASCII | re.IGNORECASE)
# 1e3 alone is as likely a piece of a hash, and 007 is an identifier.
_NOT_RESPELLED = re.compile(r"[0-9]+(?:[eE][0-9]+)?|0[0-9].*")
_ZERO_FRACTION = re.compile(r"\.0*$")


def search(pattern: Pattern, value: str, notation: Notation, line: int, field: str) -> Match | None:
    """Search `value` as it is written and, if all of it is a number or a boolean, as it is plainly written too."""
    written = pattern.search(value, line)
    if len(value) > _LONGEST_SPELLING or _ONE_SPELLING.match(value):
        return written
    if written is None and is_ambiguous(value, notation.decimal):
        _refuse_if_in_doubt(pattern, value, notation, line, field)
    if (plain := _respelled(value, notation.decimal)) is None or plain == value:
        return written
    respelled = pattern.search(plain, line)
    if respelled is None:
        # ^(?!200$) is meant to leave out 200, however it is spelled.
        return None if "(?!" in pattern.compiled.pattern else written
    # (\d+)$ finds 0 in 429.0, which is not what it was written for.
    return written if written is not None and written[0] == value else respelled


def _respelled(value: str, decimal: str | None) -> str | None:
    if value.lower() in ("true", "false"):
        return value.lower()
    if _NOT_RESPELLED.fullmatch(value) or (plain := plain_number(value, decimal)) is None:
        return None
    if "e" not in plain.lower():
        # Other zeros stay: version 1.10 is not 1.1.
        return _ZERO_FRACTION.sub("", plain)
    try:
        return f"{read_number(plain):f}"
    except ValueError:
        return None


def _refuse_if_in_doubt(pattern: Pattern, value: str, notation: Notation, line: int, field: str) -> None:
    if any(pattern.search(_respelled(value, mark) or value, line) for mark in ".,"):
        try:
            notation.read(value)
        except ValueError as error:
            raise Unreadable(line, str(error), field) from None
