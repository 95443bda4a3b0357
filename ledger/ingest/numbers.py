"""Numbers, read exactly or not at all."""

import re
from decimal import Decimal, InvalidOperation

from ledger import limits
from ledger.ingest.problems import quoted

NUMBER = re.compile(r"[+-]?(?:[0-9]+(?:\.[0-9]*)?|\.[0-9]+)(?:[eE][+-]?[0-9]+)?")


def read_number(text: str) -> Decimal:
    """Return the number that `text` spells, with no trailing zeros, or raise ValueError."""
    text = text.strip()
    if not NUMBER.fullmatch(text):
        hint = "; a comma may mark thousands or decimals, so it is not guessed at" if "," in text else ""
        raise ValueError(f"{quoted(text)} is not a number{hint}")
    try:
        number = Decimal(text)
    except InvalidOperation:
        raise _too_many_digits(text) from None
    if not number:
        return Decimal(0)
    # The size is checked first: 1e999999999 must not be written out. `normalize` is no help, since it rounds.
    if abs(number.adjusted()) > limits.NUMBER_DIGITS:
        raise _too_many_digits(text)
    plain = f"{number:f}"
    if "." in plain:
        plain = plain.rstrip("0").removesuffix(".")
    if len(plain.lstrip("-").replace(".", "")) > limits.NUMBER_DIGITS:
        raise _too_many_digits(text)
    return Decimal(plain)


def _too_many_digits(text: str) -> ValueError:
    return ValueError(f"{quoted(text)} passes the limit of {limits.NUMBER_DIGITS} digits for a number")
