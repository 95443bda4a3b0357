"""Compares two systems, or two arms, that were given the same cases."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import NormalDist


@dataclass(frozen=True, slots=True)
class Difference:
    """Of two rates, with a 95% interval and the two-sided p."""

    value: float
    low: float
    high: float
    p: float


def difference(groups: Sequence[Sequence[int]]) -> Difference:
    """Each case is 1, 0 or -1, by which side alone got it right. Groups are independent, and their cases need not be.

    The interval is Agresti and Min's, on the groups' means. The test tries every way to swap the sides within groups.
    With one case a group, that is McNemar's exact test.
    """
    means, size = [sum(group) / len(group) for group in groups], len(groups) + 2
    centre = sum(means) / size
    spread = NormalDist().inv_cdf(0.975) * math.sqrt(((sum(mean**2 for mean in means) + 1) / size - centre**2) / size)
    sums = [total for group in groups if (total := sum(group))]
    chances: dict[int, float] = {0: 1}
    for step in sums:
        reached = {total + sign * step for total in chances for sign in (1, -1)}
        chances = {total: (chances.get(total - step, 0) + chances.get(total + step, 0)) / 2 for total in reached}
    p = math.fsum(chance for total, chance in chances.items() if abs(total) >= abs(sum(sums)))
    return Difference(sum(means) / len(means), max(centre - spread, -1), min(centre + spread, 1), min(p, 1))


def adjusted(ps: Sequence[float]) -> list[float]:
    """By Benjamini and Hochberg, since among many comparisons some look real by chance."""
    scaled = {p: p * len(ps) / rank for rank, p in enumerate(sorted(ps), 1)}
    return [min(value for other, value in scaled.items() if other >= p) for p in ps]
