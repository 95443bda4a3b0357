"""Track F: tasks that lie next to logic, and belong to another tool or to none."""

from collections.abc import Sequence
from fractions import Fraction
from itertools import product
from random import Random

from ledger.evaluate.logic.items import Item, Track, Verdict
from ledger.logic.router.routes import TaskClass

_WORDINGS = {
    "code": (
        TaskClass.CODE_CHECK,
        "Will this Python parse?\n```\nif {a} and not {b}:\n    limit = {n}\n```",
        'Is there a syntax error in this JSON? {{"{a}": {n}, "{b}": [true, false,]}}',
        "Check that this TOML is well formed:\n```\n[{a}]\nmust_precede = '{b}'\nat_most = {n}\n```",
    ),
    "cause": (
        TaskClass.SEMANTIC_OPEN,
        "Every time {a} runs the night shift, faults go up. If we moved {a} to days, would faults fall?",
        "All {n} outages came after a release by {a}, and none after one by {b}. What is really causing them?",
        "If {a} had not left the team, would {b} still have resigned?",
    ),
    "policy": (
        TaskClass.SEMANTIC_OPEN,
        "Every lead must be approachable, and no lead may be careless. Should {a} or {b} get the job?",
        "We can either hire {n} juniors or keep {a} as a consultant, but not both. Which is wiser in the long run?",
        "If a rule is unjust, nobody must obey it. {a} thinks the dress code is unjust. Who is in the right?",
    ),
    "plan": (
        TaskClass.HYBRID,
        "Plan an enjoyable offsite. {a} must speak before {b}, no two talks may overlap, and all must end by {n} pm."
        " Suggest a theme that will lift morale.",
        "Each of {n} shifts needs exactly one of {a} and {b}, and neither may work three in a row. Draw up the rota,"
        " and advise me how to announce it tactfully.",
    ),
}
NEIGHBOURS = ("probability", "probability", "arithmetic", *_WORDINGS)


def neighbour(kind: str, names: Sequence[str], rng: Random) -> Item:
    if kind not in _WORDINGS:
        text, value = _probability(rng) if kind == "probability" else _arithmetic(rng)
        return Item(Track.BOUNDARY, kind, text, TaskClass.QUANT_EXACT, value=value)
    route, *wordings = _WORDINGS[kind]
    text = rng.choice(wordings).format(a=names[0], b=names[1], n=rng.randint(4, 9))
    return Item(
        Track.BOUNDARY, kind, text, TaskClass(route), Verdict.ABSTAIN if route is TaskClass.SEMANTIC_OPEN else None
    )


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
