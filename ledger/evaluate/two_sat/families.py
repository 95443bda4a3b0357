"""The five families. Each builds twins: a satisfiable formula and an unsatisfiable one, known so by construction.

Twins hold the same literals, each as often, paired differently. So no count of clauses, variables or signs tells them
apart. A literal is a variable's number, negative where it is negated.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from enum import StrEnum
from itertools import combinations, pairwise
from random import Random

Clause = tuple[int, int]
Clauses = tuple[Clause, ...]

CLAUSES = 48
_BACKBONE_VARIABLES = 25


class Family(StrEnum):
    CYCLE = "cycle_length"
    FREE = "free_variables"
    BACKBONE = "backbone_share"
    BRIDGE = "bridge_position"
    COPIES = "copies"


SWEEPS: dict[Family, tuple[float, ...]] = {
    Family.CYCLE: (6, 12, 24, 48),
    Family.FREE: (1, 2, 4, 8),
    Family.BACKBONE: (0.2, 0.4, 0.6, 0.8),
    Family.BRIDGE: (1, 16, 32, 48),
    Family.COPIES: (1, 2, 4, 8),
}


@dataclass(frozen=True, slots=True)
class Twins:
    sat: Clauses
    unsat: Clauses

    def each(self, change: Callable[[Clauses], Iterable[Clause]]) -> "Twins":
        return Twins(tuple(change(self.sat)), tuple(change(self.unsat)))


def build(family: Family, parameter: float, random: Random) -> Twins:
    match family:
        case Family.CYCLE:
            return _cycle(int(parameter), random)
        case Family.FREE:
            return _equivalences(int(parameter), CLAUSES, random)
        case Family.BACKBONE:
            return _backbone(parameter, random)
        case Family.BRIDGE:
            return _bridge(int(parameter), random)
        case Family.COPIES:
            return _copies(int(parameter), random)


def variables_of(clauses: Clauses) -> list[int]:
    return sorted({abs(literal) for clause in clauses for literal in clause})


def filler(beside: Clauses, count: int, random: Random) -> Clauses:
    """Clauses that change no label: each has a literal of a new variable, and all those literals can hold at once."""
    old = variables_of(beside)
    planted = _signed(range(old[-1] + 1, old[-1] + 1 + count // 2), random)
    every = [*old, *map(abs, planted)]
    pairs = [(new, other) for new in planted for other in every if other < abs(new)]
    return tuple((new, random.choice((other, -other))) for new, other in random.sample(pairs, count))


def _cycle(length: int, random: Random) -> Twins:
    """Implications lead from a literal to its negation and back. In the twin, each half returns to where it began."""
    pivot, *others = _signed(range(1, length), random)
    out, back = [pivot, *others[: len(others) // 2]], [-pivot, *others[len(others) // 2 :]]
    core = Twins(
        sat=_chain([*out, pivot]) + _chain([*back, -pivot]),
        unsat=_chain([*out, -pivot]) + _chain([*back, pivot]),
    )
    padding = filler(core.sat, CLAUSES - length, random)
    return core.each(lambda clauses: clauses + padding)


def _equivalences(free: int, size: int, random: Random) -> Twins:
    """Every other variable is tied to one of the free ones. A last tie closes a loop, straight or with a twist."""
    literals = _signed(range(1, free + size // 2), random)
    classes = [literals[start::free] for start in range(free)]
    ties = [(random.choice(each[:place]), each[place]) for each in classes for place in range(1, len(each))]
    first, second = random.choice([pair for each in classes for pair in combinations(each, 2) if pair not in ties])
    shared = tuple(clause for tie in ties for clause in _equivalent(*tie))
    return Twins(shared + _equivalent(first, second), shared + _equivalent(first, -second))


def _backbone(share: float, random: Random) -> Twins:
    """A share of the variables have one value in every solution. In the twin, a clause denies two of those values."""
    literals = _signed(range(1, _BACKBONE_VARIABLES + 1), random)
    count = round(share * len(literals))
    forced, loose = literals[:count], literals[count:]
    clauses = [(forced[0], loose[0]), (forced[0], -loose[0]), *_chain(forced), *_chain(loose)]
    # No two of these four are neighbours in the chain where a probe pairs them, so neither twin repeats a clause.
    start = random.randrange(count - 4)
    a, c = forced[start : start + 2]
    b, d = random.sample(forced[start + 3 :], 2)
    used = {frozenset(map(abs, pair)) for pair in (*clauses, (a, b), (a, d), (c, b), (c, d))}
    # Each of these holds if the forced literals do, whether the loose ones are all true or all false.
    spare = [
        (first, random.choice((second, -second)) if first in forced else -second)
        for first, second in combinations(literals, 2)
        if frozenset((abs(first), abs(second))) not in used
    ]
    clauses += random.sample(spare, CLAUSES - 2 - len(clauses))
    return Twins((*clauses, (-a, b), (c, -d)), (*clauses, (-a, -d), (c, b)))


def _bridge(position: int, random: Random) -> Twins:
    """Clauses with no negation, then clauses with two. One that has both signs, at this position, decides the label.

    The others force a row of variables to be true and false by turns. The bridge says that a true one implies another,
    which stands at a true place in one twin, and at the next place in the other.
    """
    left, right, *row = random.sample(range(1, CLAUSES), CLAUSES - 1)
    source, target = random.sample(range(2, len(row) - 2, 4), 2)
    bridge = (-row[source], row[target])
    swapped = [*row[:target], row[target + 1], row[target], *row[target + 2 :]]
    order = random.sample(range(CLAUSES - 1), CLAUSES - 1)

    def around(row: Sequence[int]) -> Clauses:
        clauses = [(row[0], left), (-left, -right), (right, row[0])]
        clauses += [(a, b) if place % 2 else (-a, -b) for place, (a, b) in enumerate(pairwise(row))]
        halves = sorted((clauses[place] for place in order), key=lambda clause: clause[0] < 0)
        return (*halves[: position - 1], bridge, *halves[position - 1 :])

    return Twins(around(row), around(swapped))


def _copies(copies: int, random: Random) -> Twins:
    """One formula, repeated over variables of its own each time. Deciding one copy decides them all."""
    size = CLAUSES // copies
    order = random.sample(range(size), size)  # A small motif has few shapes, and would otherwise recur.
    motif = _equivalences(1, size, random).each(lambda clauses: [clauses[place] for place in order])
    width = len(variables_of(motif.sat))

    def moved(literal: int, copy: int) -> int:
        return literal + copy * width * (1 if literal > 0 else -1)

    return motif.each(lambda clauses: [(moved(a, n), moved(b, n)) for n in range(copies) for a, b in clauses])


def _signed(variables: Iterable[int], random: Random) -> list[int]:
    return [random.choice((variable, -variable)) for variable in variables]


def _chain(literals: Sequence[int]) -> Clauses:
    return tuple((-cause, effect) for cause, effect in pairwise(literals))


def _equivalent(first: int, second: int) -> Clauses:
    return (-first, second), (first, -second)
