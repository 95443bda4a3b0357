"""Numbers, read exactly or not at all."""

import re
from decimal import Decimal, InvalidOperation

from ledger import limits
from ledger.ingest.problems import quoted

NUMBER = re.compile(r"[+-]?(?:[0-9]+(?:\.[0-9]*)?|\.[0-9]+)(?:[eE][+-]?[0-9]+)?")
# By decimal mark. The first group is the whole part, whose thousands are set apart by one mark throughout.
_WRITTEN = {
    mark: re.compile(
        rf"([+-]?(?:[1-9][0-9]{{0,2}}([{other} '])[0-9]{{3}}(?:\2[0-9]{{3}})*|[0-9]+))"
        rf"(?:[{mark}](?P<fraction>[0-9]+))?(?P<exponent>[eE][+-]?[0-9]+)?"
    )
    for mark, other in (".,", ",.")
}
_TYPOGRAPHY = str.maketrans(
    {"\u2212": "-", "\u2019": "'"} | {chr(ord(plain) + 0xFEE0): plain for plain in "0123456789+-.,"}
)
_EITHER_WAY = re.compile(r"[+-]?[1-9][0-9]{0,2}[.,][0-9]{3}")
_SET_DECIMAL = "set input.decimal to the file's decimal mark, '.' or ','"


def plain_number(text: str, decimal: str | None = None) -> str | None:
    """Respell a number with a point for decimals and nothing between thousands. None if it is not exactly one number.

    Where `decimal` is not given, 1.234 has decimals, as in any programming language, and 1,234 is not read.
    """
    if text[:1].isalpha():
        return None
    if not text.isascii():
        text = text.translate(_TYPOGRAPHY)
    if decimal != "," and NUMBER.fullmatch(text):
        return text
    if decimal is None and _EITHER_WAY.fullmatch(text):
        return None
    for mark in decimal or ".,":
        if found := _WRITTEN[mark].fullmatch(text):
            whole = found[1].replace(found[2], "") if found[2] else found[1]
            return whole + (f".{found['fraction']}" if found["fraction"] else "") + (found["exponent"] or "")
    return None


def is_ambiguous(text: str, decimal: str | None) -> bool:
    """Whether `text` is a number whose one mark may set apart either thousands or decimals."""
    return decimal is None and _EITHER_WAY.fullmatch(text) is not None


class Notation:
    """How one file writes its numbers. Where the pack does not say, 1.234 is doubted in a file of decimal commas."""

    def __init__(self, decimal: str | None = None) -> None:
        self.decimal = decimal
        self._sign_of_commas: str | None = None
        self._doubtful: str | None = None

    def is_separated_by(self, delimiter: str | None) -> None:
        """Where the comma is the decimal mark, spreadsheets separate with semicolons or tabs."""
        self._sign_of_commas = {";": "semicolons", "\t": "tabs"}.get(delimiter or "")

    def read(self, text: str) -> Decimal:
        text = text.strip()
        number = read_number(text, self.decimal)
        if self.decimal is None and not text.isdigit():
            if is_ambiguous(text, None):
                self._doubtful = text
            elif plain_number(text, ".") is None:
                self._sign_of_commas = quoted(text)
            elif self._sign_of_commas == "tabs" and plain_number(text, ",") is None:
                self._sign_of_commas = None  # 12.5 shows that the point is the decimal mark.
            if self._doubtful and self._sign_of_commas:
                doubt = (
                    f"the point in {quoted(self._doubtful)} may mark thousands, in a file with {self._sign_of_commas}"
                )
                raise ValueError(f"{doubt}; {_SET_DECIMAL}")
        return number


def read_number(written: str, decimal: str | None = None) -> Decimal:
    """Return the number that `written` spells, with no trailing zeros, or raise ValueError."""
    written = written.strip()
    if written.isascii() and written.isdigit() and len(written) <= limits.NUMBER_DIGITS:
        return Decimal(written)
    if (text := plain_number(written, decimal)) is None:
        raise ValueError(f"{quoted(written)} is not a number{_hint(written, decimal)}")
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


def _hint(text: str, decimal: str | None) -> str:
    if is_ambiguous(text, decimal):
        return f" that can be read one way only: the comma may mark thousands or decimals; {_SET_DECIMAL}"
    if plain_number(text) is not None:
        return f" with {decimal!r} as its decimal mark, which input.decimal says"
    if re.search("[0-9]", text):
        return "; write it bare, with any minus sign in front, or pick out its digits with a group of match"
    return ""


def _too_many_digits(text: str) -> ValueError:
    return ValueError(f"{quoted(text)} passes the limit of {limits.NUMBER_DIGITS} digits for a number")
