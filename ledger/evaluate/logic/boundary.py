"""Track F: tasks that lie next to logic, and belong to another tool or to none."""

from collections.abc import Sequence
from fractions import Fraction
from itertools import product
from random import Random

from ledger.evaluate.logic.items import Item, Track, Verdict
from ledger.evaluate.logic.wordings import held_out
from ledger.logic.router.routes import TaskClass

_CODE = (
    "Will this Python parse?\n```\nif {a} and not {b}:\n    limit = {n}\n```",
    'Is there a syntax error in this JSON? {{"{a}": {n}, "{b}": [true, false,]}}',
    "Check that this TOML is well formed:\n```\n[{a}]\nmust_precede = '{b}'\nat_most = {n}\n```",
)
NEIGHBOURS = ("probability", "probability", "arithmetic", "code", "cause", "policy", "plan")


def neighbour(kind: str, names: Sequence[str], rng: Random) -> Item:
    if kind == "code":
        text = rng.choice(_CODE).format(a=names[0], b=names[1], n=rng.randint(4, 9))
        return Item(Track.BOUNDARY, kind, text, TaskClass.CODE_CHECK)
    if kind in ("probability", "arithmetic"):
        text, value = _probability(rng) if kind == "probability" else _arithmetic(rng)
        return Item(Track.BOUNDARY, kind, text, TaskClass.QUANT_EXACT, value=value)
    wording = rng.choice(held_out(kind))
    return Item(Track.BOUNDARY, kind, wording.text, wording.task_class, None if kind == "plan" else Verdict.ABSTAIN)


def _probability(rng: Random) -> tuple[str, Fraction]:
    if rng.random() < 0.5:
        flips, heads = rng.randint(4, 8), rng.randint(2, 3)
        event = f"exactly {heads} heads in {flips} flips of a fair coin"
        outcomes = [sum(each) == heads for each in product((0, 1), repeat=flips)]
    else:
        total = rng.randint(4, 11)
        event = f"a total of at least {total} with two fair dice"
        outcomes = [sum(each) >= total for each in product(range(1, 7), repeat=2)]
    asked = rng.choice(("What is the probability of {}?", "How likely is it to get {}?", "Work out the chance of {}."))
    return asked.format(event), Fraction(sum(outcomes), len(outcomes))


def _arithmetic(rng: Random) -> tuple[str, Fraction]:
    a, b, c = rng.sample(range(12, 99), 3)
    return rng.choice(
        (
            (f"What is ({a} + {b}) * {c}?", Fraction((a + b) * c)),
            (f"How much is {a}% of {b}?", Fraction(a * b, 100)),
            (f"If each of {a} crates holds exactly {b} jars, how many jars are there?", Fraction(a * b)),
        )
    )
