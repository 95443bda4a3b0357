"""Draws a problem with a wanted label, in words that say nothing of the label."""

from collections.abc import Callable, Collection, Iterable
from random import Random

from ledger.evaluate.logic.items import Problem, Verdict

Filler = Callable[[], Iterable[Problem]]
"""Fills in fixed sentences with names and numbers, differently at each call."""

_FILLINGS = 40


def balanced(sentences: Callable[[], Filler], labels: Collection[Verdict], wanted: Verdict, rng: Random) -> Problem:
    """Sentences are kept only if some filling gives each of the labels, so their choice is blind to the one wanted."""
    while True:
        fill = sentences()
        found: dict[Verdict, list[Problem]] = {}
        for _ in range(_FILLINGS):
            for problem in fill():
                found.setdefault(problem.verdict, []).append(problem)
            if all(label in found for label in labels):
                return rng.choice(found[wanted])


def listed(names: Iterable[object], last: str = "and") -> str:
    *others, final = map(str, names)
    return f"{', '.join(others)} {last} {final}"
