"""Track C: two chains of rules, of which one ends in a claim and the other in its denial.

Every item has both chains and a fact at the head of each. The label is only which of the two facts set a chain off.
"""

from collections.abc import Sequence
from itertools import pairwise
from random import Random

from ledger.evaluate.logic.crews import QUESTIONS
from ledger.evaluate.logic.items import Problem, Statement, Unknown, Verdict, space_of
from ledger.evaluate.logic.space import BOOLEAN

DEPTHS = {"depth 1": (1,), "depth 2 to 3": (2, 3), "depth 4 to 6": (4, 5, 6), "depth 7 to 8": (7, 8)}

_RULES = ("Anyone who is {} is {}.", "If someone is {}, then they are {}.", "Whoever is {} is also {}.")
# What knowledge of the world would conclude, and the rules may not.
_LURES = (("wealthy", "comfortable"), ("elderly", "retired"), ("athletic", "healthy"), ("famous", "admired"))

_Literal = tuple[str, bool]


def chain(kind: str, wanted: Verdict, names: Sequence[str], rng: Random) -> Problem:
    depth, person = rng.choice(DEPTHS[kind]), names[0]
    lure, goal, *links = (name.lower() + "ish" for name in names[1 : 2 * depth + 3])
    if rng.random() < 0.5:
        lure, goal = rng.choice(_LURES)
    unknowns = tuple(Unknown(word, ((person,),), BOOLEAN, f"x being {word}") for word in sorted((lure, goal, *links)))
    space = space_of(*unknowns)

    def state(literal: _Literal) -> Statement:
        word, sign = literal
        truth = space.column(f"{word}({person})")[sign]
        return Statement(f"{person} is {_words(literal)}.", _formula(literal, person), truth)

    def rule(premise: _Literal, conclusion: _Literal) -> Statement:
        return Statement(
            rng.choice(_RULES).format(_words(premise), _words(conclusion)),
            f"forall p in {{{person}}} ({_formula(premise, 'p')} -> {_formula(conclusion, 'p')})",
            space.everything ^ state(premise).truth | state(conclusion).truth,
        )

    sign = rng.random() < 0.5
    said = [state((lure, True))]
    for words, ending, proves in (
        (links[:depth], sign, Verdict.ENTAILED),
        (links[depth:], not sign, Verdict.CONTRADICTED),
    ):
        steps = [*((word, rng.random() < 0.5) for word in words), (goal, ending)]
        head, needed = steps[0]
        said.append(state((head, needed == (wanted in (proves, Verdict.UNSAT)))))
        said += [rule(*step) for step in pairwise(steps)]
    rng.shuffle(said)
    query = state((goal, sign))
    question = rng.choice(QUESTIONS).format(query.words.removesuffix("."))
    return Problem(
        f"Here are some rules, and some facts about {person}.", unknowns, space, tuple(said), question, query
    )


def _words(literal: _Literal) -> str:
    return literal[0] if literal[1] else f"not {literal[0]}"


def _formula(literal: _Literal, subject: str) -> str:
    return f"{_words(literal)}({subject})"
