"""Expressions and percentages, in exact rationals. The whole question must be read, or there is no answer."""

import math
import re
from collections import deque
from fractions import Fraction

from ledger.logic.router.readings import Finding, Unreadable, exact, plain

MOST_CHARACTERS = 1000
MOST_BITS = 10_000
MOST_DEPTH = 50

_NUMBER = r"(?:[1-9]\d{0,2}(?:,\d{3})+|[1-9]\d*|0)(?:\.\d+)?|\.\d+"
_TOKEN = re.compile(rf"{_NUMBER}|\S", re.ASCII)
_QUESTION = re.compile(
    r"(?:please )?(?:(?:what is|what's|how much is|calculate|compute|evaluate|work out|simplify|find):? )?"
    r"(?:the (?:exact )?(?:value|result) of )?(.*?)(?:,? (?:exactly|please|as an? (?:exact )?fraction))?[ =?.]*"
)
_WORDS = {
    r"\bplus\b": "+",
    r"\bminus\b": "-",
    r"\btimes\b|\bmultiplied by\b|[×·]|(?<=[\d)] )x(?= [\d(])": "*",
    r"\bdivided by\b": "÷",
    r"\*\*|\b(?:raised )?to the power(?: of)?\b": "^",
    r" ?(?:\bsquared\b|²)": "^2",
    r" ?(?:\bcubed\b|³)": "^3",
    r" factorial\b": "!",
    r" ?(?:\bper ?cent\b|%)": "%",
}
_A, _B = (rf"[$£€]?(?P<{name}>{_NUMBER})" for name in "ab")
# Each wording, and the expression that it stands for.
_WORDINGS = {
    rf"{_A}% of {_B}": "{a} / 100 * {b}",
    rf"{_A}% off {_B}": "{b} * (1 - {a} / 100)",
    rf"{_A} increased by {_B}%": "{a} * (1 + {b} / 100)",
    rf"{_A} (?:decreased|reduced) by {_B}%": "{a} * (1 - {b} / 100)",
    rf"(?P<a>\d+/\d+) of {_B}": "{a} * {b}",
}
_IN_PERCENT = {
    rf"what ?(?:%|percentage) of {_B} is {_A}": "100 * {a} / {b}",
    rf"{_A} (?:is what|as a) ?(?:%|percentage) of {_B}": "100 * {a} / {b}",
    rf"(?:the)? ?(?:%|percentage) (?:change|increase) from {_A} to {_B}": "100 * ({b} - {a}) / {a}",
}
_TO_THE = r"\^|\*\*|(?:raised )?to the power(?: of)?"
_SMALL_POWER = "squared|cubed|[²³]"
# What people write with two meanings, or with one that the operators above would lose.
_DOUBTFUL = {
    r"\d(?:\.\.| \. ?\.|…)": "dots could mean that the digits go on. Write a fraction",
    r"\d·\d": "· could be a decimal point. Put spaces round it",
    rf"(?:{_TO_THE})[ \d.,!-]*(?:{_SMALL_POWER})|(?:{_SMALL_POWER}) ?(?:{_TO_THE}|{_SMALL_POWER})": (
        "its powers can be grouped in two ways. Add parentheses"
    ),
}
_MEAN = re.compile(r"(?:the )?(?:mean|average) of ((?:-?\d+(?:\.\d+)?(?:, and |, | and |$)){2,})", re.ASCII)


def is_expression(text: str) -> bool:
    """Whether the text is only numbers and operators, even if they cannot be evaluated."""
    if len(text) > MOST_CHARACTERS:
        return re.fullmatch(r"[\d\s.+*/^()!-]+", text) is not None
    body = _body(text)
    return bool(re.fullmatch(r"[\d .,+*/÷^()!%-]+", body) and re.search(r"\d[ )]*[-+*/÷^!%]", body))


def calculate(text: str) -> Finding:
    if len(text) > MOST_CHARACTERS:
        raise Unreadable(f"the question is longer than {MOST_CHARACTERS:,} characters")
    for wording, why in _DOUBTFUL.items():
        if re.search(wording, plain(text)):
            raise Unreadable(why)
    body = _body(text)
    if re.search(r"[^\d ] ?\d+!$", body) and body.count("!") == 1 and re.fullmatch(r"[a-z].*\d!", plain(text)):
        raise Unreadable("the last ! could end the sentence. Drop it, or put the factorial in parentheses")
    for wording, template in (_WORDINGS | _IN_PERCENT).items():
        if found := re.fullmatch(wording, body, re.ASCII):
            expression = template.format(**found.groupdict())
            value = _evaluate(expression)
            if wording in _IN_PERCENT:
                return Finding(f"{value}%", f"Read as: {expression}, in percent.", value / 100)
            return exact(value, expression)
    if found := _MEAN.fullmatch(body):
        items = re.findall(r"-?[\d.]+", found[1])
        body = f"({' + '.join(items)}) / {len(items)}"
    if not is_expression(body):
        raise Unreadable("it is not an expression or a plain percentage. Write the calculation out")
    if "%" in body:
        raise Unreadable("% could be a share of another number, or a remainder. Write it out")
    if re.fullmatch(r"\d{4}([-/])\d\d?\1\d\d?|\d\d?([-/])\d\d?\2\d{4}", body):
        raise Unreadable("it could be a date. Put spaces round the operators")
    # People write 3/4 ÷ 1/2 for a quotient of two fractions. With a slash or a power, that reading is only one of two.
    grouped = re.sub(r"(?<![\d.,/])(\d+/\d+)(?![\d.,/])", r"(\1)", body)
    if "÷" in body and "^" not in body and "!" not in body:
        body = grouped
    value = _evaluate(body)
    if grouped != body and value != _evaluate(grouped):
        raise Unreadable("its fractions can be grouped in two ways. Add parentheses")
    return exact(value, body)


def _body(text: str) -> str:
    question = _QUESTION.fullmatch(plain(text))
    body = question[1] if question else ""
    for words, sign in _WORDS.items():
        body = re.sub(words, sign, body)
    return body


def _evaluate(expression: str) -> Fraction:
    tokens = deque([*_TOKEN.findall(expression), ""])
    value = _sum(tokens, 0)
    if tokens[0]:
        raise Unreadable(f"an operator is expected before {tokens[0]!r}")
    return value


def _sum(tokens: deque[str], depth: int) -> Fraction:
    value = _product(tokens, depth)
    while tokens[0] in ("+", "-"):
        sign = 1 if tokens.popleft() == "+" else -1
        value = _bounded(value + sign * _product(tokens, depth))
    return value


def _product(tokens: deque[str], depth: int) -> Fraction:
    value = _power(tokens, depth)
    while tokens[0] in ("*", "/", "÷"):
        exponent = 1 if tokens.popleft() == "*" else -1
        value = _bounded(value * _raised(_power(tokens, depth), Fraction(exponent)))
    return value


def _power(tokens: deque[str], depth: int) -> Fraction:
    if depth > MOST_DEPTH:
        raise Unreadable(f"it is nested more than {MOST_DEPTH} deep")
    if tokens[0] in ("+", "-"):
        return (1 if tokens.popleft() == "+" else -1) * _power(tokens, depth + 1)
    value = _atom(tokens, depth)
    if tokens[0] == "!":
        tokens.popleft()
        if value.denominator != 1 or not 0 <= value <= 1000:
            raise Unreadable("a factorial needs a whole number from 0 to 1,000")
        value = Fraction(math.factorial(int(value)))
    if tokens[0] == "^":
        tokens.popleft()
        return _raised(value, _power(tokens, depth + 1))
    return value


def _atom(tokens: deque[str], depth: int) -> Fraction:
    token = tokens.popleft()
    if token == "(":
        value = _sum(tokens, depth + 1)
        if tokens.popleft() != ")":
            raise Unreadable("a parenthesis is not closed where it should be")
        return value
    if not re.fullmatch(_NUMBER, token, re.ASCII):
        raise Unreadable(f"a number is expected {f'before {token!r}' if token else 'at the end'}")
    return Fraction(token.replace(",", ""))


def _raised(base: Fraction, exponent: Fraction) -> Fraction:
    if exponent.denominator != 1:
        raise Unreadable("a fractional power need not be rational")
    if base == 0 and exponent <= 0:
        raise Unreadable("it divides by zero" if exponent else "0^0 has no agreed value")
    if (_bits(base) - 1) * abs(exponent) > MOST_BITS:
        raise _too_large()
    return _bounded(base ** int(exponent))


def _bits(value: Fraction) -> int:
    return max(value.numerator.bit_length(), value.denominator.bit_length())


def _bounded(value: Fraction) -> Fraction:
    if _bits(value) > MOST_BITS:
        raise _too_large()
    return value


def _too_large() -> Unreadable:
    return Unreadable(f"a number in it would have more than {MOST_BITS:,} bits")
