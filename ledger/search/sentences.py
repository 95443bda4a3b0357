"""Where sentences end, in prose and in the lines of a file."""

import re
from collections.abc import Iterator, Sequence
from itertools import groupby, pairwise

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


def around(pieces: Sequence[str], centres: Sequence[int]) -> Iterator[list[str]]:
    """Ever longer choices of the pieces, as runs: each of the centres in turn, and then their nearest neighbours."""
    rest = sorted(range(len(pieces)), key=lambda place: min(abs(place - centre - 0.1) for centre in centres))
    chosen: set[int] = set()
    for place in dict.fromkeys([*centres, *rest]):
        chosen.add(place)
        runs = groupby(range(len(pieces)), key=chosen.__contains__)
        yield ["".join(pieces[each] for each in run).strip() for is_chosen, run in runs if is_chosen]
