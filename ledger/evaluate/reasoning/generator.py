"""Plans the 80 cases of a seed.

A packet's length and words follow from its *shape*: depth, noise, trap, links and routes. The answerable families each
have a shape of their own, and the other verdicts borrow those shapes in the same proportions. So a shape says nothing
of the verdict.
"""

from collections.abc import Sequence
from dataclasses import replace
from itertools import cycle
from random import Random

from ledger.evaluate.reasoning import traps
from ledger.evaluate.reasoning.builder import build
from ledger.evaluate.reasoning.cases import Case, Family, Noise, Plan, Verdict

DEPTHS = (1, 2, 3, 4, 5)
_SHAPES = (
    *[Family.CLEAN] * 3,
    *[Family.TIMELINE] * 3,
    *[Family.DISTRACTORS] * 2,
    Family.SHORTCUT,
    Family.ALTERNATE_PATH,
)
_INSUFFICIENT_SHORTCUTS = 5


def suite(seed: int) -> list[Case]:
    """25 true cases, 25 false, 20 insufficient and 10 contradictory, a fifth of each at each depth."""
    random = Random(f"reasoning {seed}")
    plans = [*_answerable(random), *_insufficient(random)]
    plans += [replace(plan, family=Family.CONTRADICTORY) for plan in _borrowed(random, Verdict.CONTRADICTED, 1)]
    random.shuffle(plans)
    numbers = random.sample(range(16**8), len(plans))
    return [build(f"case-{number:08x}", plan) for number, plan in zip(numbers, plans, strict=True)]


def _answerable(random: Random) -> list[Plan]:
    slots = []
    for depth in DEPTHS:
        verdicts = random.sample([Verdict.TRUE, Verdict.FALSE] * (len(_SHAPES) // 2), len(_SHAPES))
        slots += [(shape, verdict, depth) for shape, verdict in zip(_SHAPES, verdicts, strict=True)]
    while not (plans := _dealt(random, slots)):
        pass
    return plans


def _insufficient(random: Random) -> list[Plan]:
    """Each of the ten traps hides a gap at least once."""
    plans = _borrowed(random, Verdict.INSUFFICIENT, 2)
    shortcuts = random.sample([plan for plan in plans if plan.trap in traps.TIMELESS], _INSUFFICIENT_SHORTCUTS)
    return [replace(plan, family=Family.SHORTCUT if plan in shortcuts else Family.INSUFFICIENT) for plan in plans]


def _borrowed(random: Random, verdict: Verdict, copies: int) -> list[Plan]:
    while True:
        shapes = random.sample(_SHAPES * copies, len(_SHAPES) * copies)
        if plans := _dealt(random, [(shape, verdict, depth) for shape, depth in zip(shapes, cycle(DEPTHS))]):
            return plans


def _dealt(random: Random, slots: Sequence[tuple[Family, Verdict, int]]) -> list[Plan]:
    """Deal the traps in turn. There are no plans if one falls on a chain too short for it."""
    in_time, timeless = (cycle(random.sample(deck, len(deck))) for deck in (traps.IN_TIME, traps.TIMELESS))
    decks = {Family.TIMELINE: in_time, Family.DISTRACTORS: timeless, Family.SHORTCUT: timeless}
    plans = [
        Plan(
            f"{random.getrandbits(64):x}",
            shape,
            verdict,
            depth,
            Noise.HIGH if shape is Family.DISTRACTORS else random.choice((Noise.LOW, Noise.MEDIUM)),
            next(decks[shape]) if shape in decks else None,
            timeline=shape is Family.TIMELINE,
            routes=2 if shape is Family.ALTERNATE_PATH else 1,
        )
        for shape, verdict, depth in slots
    ]
    return [] if any(plan.depth == 1 and plan.trap in traps.NEVER_LAST for plan in plans) else plans
