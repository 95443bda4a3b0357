"""What the exact tools share: their result, their refusal, and plain text to read."""

import re
from dataclasses import dataclass
from fractions import Fraction

_SMALL = (
    "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen seventeen "
    "eighteen nineteen twenty"
)
_NUMBERS = {word: str(number) for number, word in enumerate(_SMALL.split())}
# Read a word at a time, "twenty-one" would be 20-1.
_NUMBERS = {f"twenty-{word}": f"2{digit}" for word, digit in list(_NUMBERS.items())[1:10]} | _NUMBERS
_NUMBER_WORD = re.compile(rf"\b(?:{'|'.join(_NUMBERS)})\b")
_SIGNS = str.maketrans("’‘“”−", "''\"\"-")


class Unreadable(Exception):
    """The task cannot be read with certainty, or is past a bound. The message says which."""


@dataclass(frozen=True, slots=True)
class Finding:
    answer: str | None
    detail: str
    value: Fraction | None = None


def plain(text: str) -> str:
    """Lower case, with single spaces, straight quotes, and digits for the number words below thirty."""
    folded = " ".join(text.translate(_SIGNS).lower().split())
    return _NUMBER_WORD.sub(lambda found: _NUMBERS[found[0]], folded)


def exact(value: Fraction, reading: str) -> Finding:
    return Finding(str(value), f"Read as: {reading}.", value)
