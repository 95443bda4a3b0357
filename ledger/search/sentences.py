"""Where sentences end, in prose and in the lines of a file."""

import re
from collections.abc import Iterable
from itertools import pairwise

# A full stop after an initial or a title, or before a small letter, seldom ends one.
_END = re.compile(
    r"""(?:[!?…]|\.(?<!\b\w\.)(?<!\b(?:Mr|Ms|Dr|St|No|vs)\.)(?<!\b(?:Mrs|Fig|Inc)\.)(?<!\bProf\.))
        ['"”’)\]]*+\s++(?![a-z])
    | [。！？][”」』）]*+\s*+""",
    re.VERBOSE,
)
# Prose that was wrapped goes on in a small letter, after a long line.
_LINE = re.compile(r"\n(?:(?<![^\n]{50}\n)|(?![a-z]+,? [a-z]))\s*+")


def sentences(text: str) -> list[str]:
    """Each keeps the space after it, so that together they are the text."""
    return cut_after(_END, text)


def lines(text: str) -> list[str]:
    return cut_after(_LINE, text)


def cut_after(pattern: re.Pattern[str], text: str) -> list[str]:
    ends = [0, *(found.end() for found in pattern.finditer(text)), len(text)]
    return [text[start:end] for start, end in pairwise(ends) if start < end]


def around(pieces: Iterable[tuple[str, int]], most: int) -> str:
    """The piece with the highest score, and as many beside it as fit in `most` characters. Empty if it does not fit."""
    texts, scores = zip(*pieces, strict=True)
    start = end = scores.index(max(scores))
    size, grown = 0, True
    while grown:
        if grown := end < len(texts) and size + len(texts[end].rstrip()) <= most:
            size, end = size + len(texts[end]), end + 1
        if 0 < start < end and size + len(texts[start - 1]) <= most:
            size, start, grown = size + len(texts[start - 1]), start - 1, True
    return "".join(texts[start:end]).strip()
