"""Reads the formulas that most records hold, many times faster than the grammar does.

They are literals and comparisons, joined by `and` and at most one `->`, in ASCII and spaced as they are printed.
This refuses nothing: whatever it does not read, or reads as faulty, is left to the grammar.
"""

import re
from functools import lru_cache
from typing import Any

from ledger.core.formula import values
from ledger.core.formula.syntax import (
    Arithmetic,
    Atom,
    Comparison,
    Connective,
    Formula,
    Not,
    Term,
    Text,
    Variable,
    Wildcard,
)
from ledger.errors import BadInput

# Far enough within the limits that neither a name nor the canonical text can pass them.
_LONGEST_TEXT = 1000
_WORD = r"[A-Za-z]\w{0,99}"

_RESERVED = "|".join(sorted({*values.KEYWORDS, "in", "all_different", "exactly", "at_most"}))
_NAME = rf"(?!(?:{_RESERVED})\b){_WORD}"
_LEAF = rf"'[^'\\\0]*'|\?{_WORD}|{_NAME}|\d{{4}}-\d\d-\d\dT[\d:.]+Z|-?\d+(?:\.\d+)?[smhd]?"
_ARGUMENT = re.compile(f"{_LEAF}|_", re.ASCII)
_SIDE = rf"({_LEAF})(?: ([-+*/]) ({_LEAF}))?"
_JOINT = r"( and | -> |\Z)"
_LITERAL = re.compile(rf"(not )?({_NAME})(?:\(((?:{_LEAF}|_)(?:, ?(?:{_LEAF}|_))*)\))?{_JOINT}", re.ASCII)
_COMPARISON = re.compile(rf"{_SIDE} (=|!=|<=?|>=?) {_SIDE}{_JOINT}", re.ASCII)


def read(text: str) -> Formula | None:
    if len(text) > _LONGEST_TEXT or not text.isascii():
        return None
    try:
        return _claim(text)
    except BadInput:
        return None


def _claim(text: str) -> Formula | None:
    premises: Formula | None = None
    parts: list[Formula] = []
    position, has_wildcard = 0, False
    while True:
        if found := _LITERAL.match(text, position):
            negated, predicate, listed, joint = found.groups()
            args = _ARGUMENT.findall(listed or "")
            has_wildcard |= "_" in args
            atom = Atom(predicate, tuple(map(_leaf, args)))
            parts.append(Not(atom) if negated else atom)
        elif found := _COMPARISON.match(text, position):
            pieces = found.groups()
            sign: Any = pieces[3]
            parts.append(Comparison(sign, _side(*pieces[:3]), _side(*pieces[4:7])))
            joint = pieces[7]
        else:
            return None
        position = found.end()
        if joint == " and ":
            continue
        joined = parts[0] if len(parts) == 1 else Connective("and", tuple(parts))
        if not joint:
            return None if has_wildcard else Connective("->", (premises, joined)) if premises else joined
        if premises:
            return None
        premises, parts, has_wildcard = joined, [], False


def _side(first: str, sign: Any, second: str) -> Term:
    if not sign:
        return _leaf(first)
    left, right = _leaf(first), _leaf(second)
    if isinstance(left, Text) or isinstance(right, Text):
        raise BadInput("text takes no arithmetic")
    return Arithmetic(sign, left, right)


@lru_cache(maxsize=1024)
def _leaf(spelling: str) -> Term:
    first, last = spelling[0], spelling[-1]
    if first == "'":
        return Text(spelling[1:-1])
    if first == "?":
        return Variable(spelling[1:])
    if first == "_":
        return Wildcard()
    if first.isalpha():
        return Text(spelling)
    if last == "Z":
        return values.parse_time(spelling)
    return values.read_duration(spelling) if last.isalpha() else values.read_number(spelling)
