"""Splits text into the terminals of the grammar.

Lark's own lexer is not used: `re` has no class for combining marks, and a mistake is best named where it is seen.
"""

import re
import unicodedata
from collections.abc import Iterator

from lark import Token

from ledger.core.formula.expression import FormulaError
from ledger.core.formula.values import cite

_SIGNS = {
    "¬": "not",
    "∧": "and",
    "∨": "or",
    "⊕": "xor",
    "→": "->",
    "↔": "<->",
    "∀": "forall",
    "∃": "exists",
    "≠": "!=",
    "≤": "<=",
    "≥": ">=",
}
_TERMINALS = {
    spelling: terminal
    for terminal, spellings in {
        "IFF": "<->",
        "IMPLIES": "->",
        "OR": "or xor",
        "AND": "and",
        "NOT": "not",
        "QUANTIFIER": "forall exists",
        "COMPARE": "= != < <= > >=",
        "PLUS": "+",
        "MINUS": "-",
        "TIMES": "* /",
        "BUILTIN": "at_least absent",
        "WILDCARD": "_",
        "_OPEN": "(",
        "_CLOSE": ")",
        "_COMMA": ",",
        "_COLON": ":",
        "BRACE": "{",
        "_UNBRACE": "}",
        "_DOTS": "..",
    }.items()
    for spelling in spellings.split()
}

# Wider than a name's characters, so as to take in combining marks. `_check_name` refuses the rest.
_LETTER = rf"(?:\w|[^\x00-\x7f\s{''.join(_SIGNS)}])"
_DECIMAL = r"[0-9]+(?:\.[0-9]+)?"
# TIME takes whatever begins like a date, so that a faulty time is refused whole and never read as a subtraction.
_TOKEN = re.compile(
    rf"""(?P<TIME>     [0-9]{{4}}-[0-9]{{2}}-[0-9]{{2}} (?: [Tt\ ][0-9][0-9:.]* (?:[+-][0-9:]+)? )? {_LETTER}* )
       | (?P<EXPONENT> (?: {_DECIMAL}[eE][+-] | [0-9]+\.[0-9]+[eE] ) [0-9]+ (?!{_LETTER}) )
       | (?P<DURATION> {_DECIMAL}[smhd] (?!{_LETTER}) )
       | (?P<NUMBER>   {_DECIMAL} (?!{_LETTER}) )
       | (?P<VARIABLE> \?{_LETTER}+ )
       | (?P<NAME>     {_LETTER}+ )
       | (?P<QUOTED>   '(?:[^'\\]|\\.)*' | "(?:[^"\\]|\\.)*" )
       | (?P<SIGN>     <-> | -> | \.\. | [!<>]= | [=<>]\u0338 | \S )""",
    re.DOTALL | re.VERBOSE,
)
_ENDS_A_TERM = {"NAME", "VARIABLE", "WILDCARD", "QUOTED", "NUMBER", "DURATION", "TIME", "_CLOSE"}


def tokens(text: str) -> Iterator[Token]:
    """Yield each token with its column. Names come in NFC, and operators in ASCII.

    `in` is no keyword. It is an operator between a term and a set, where no name could stand, and elsewhere a name.
    """
    found = list(_split(text))
    place, after_term = 0, False
    while place < len(found):
        token = found[place]
        word = place + (token.type == "NOT")
        if after_term and _is_membership(found[word : word + 4]):
            token = Token("IN", "in", column=token.column) if word == place else token.update("NOT_IN")
            place = word
        yield token
        place, after_term = place + 1, token.type in _ENDS_A_TERM


def _is_membership(ahead: list[Token]) -> bool:
    match [token.type for token in ahead]:
        case ["NAME", "BRACE" | "NAME" | "NUMBER", *_] | ["NAME", "MINUS", "NUMBER", "_DOTS"]:
            return str(ahead[0]) == "in"
    return False


def _split(text: str) -> Iterator[Token]:
    for found in _TOKEN.finditer(text):
        terminal, spelling, column = str(found.lastgroup), found[0], found.start() + 1
        if terminal == "EXPONENT":
            raise FormulaError(column, f"expected a plain decimal with no exponent, found {cite(spelling)}")
        if terminal in ("NAME", "VARIABLE", "SIGN"):
            if not spelling.isascii():
                if terminal != "SIGN":
                    _check_name(spelling, column)
                spelling = unicodedata.normalize("NFC", spelling)
                spelling = _SIGNS.get(spelling, spelling)
            terminal = _TERMINALS.get(spelling, terminal)
        if terminal == "SIGN":
            raise FormulaError(column, _stray(spelling))
        yield Token(terminal, spelling, column=column)


def _check_name(spelling: str, start: int) -> None:
    for column, character in enumerate(spelling, start):
        if not (character.isalnum() or character in "?_" or unicodedata.category(character) in ("Mn", "Mc")):
            raise FormulaError(column, _stray(character))


def _stray(character: str) -> str:
    if character in "'\"":
        return "this quote is never closed"
    if character == "?":
        return "expected a variable's name after '?'"
    return f"unknown character {cite(character)}: if it is part of a text, put that text in quotes"
