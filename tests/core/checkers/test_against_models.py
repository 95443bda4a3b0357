"""Random steps, judged by listing every model.

The world has two named values and one without a name. That is enough to refute, because a world of three values
extends to an endless one by copying the unnamed value. Copying keeps the truth of every comparison with a name, so
those are the only comparisons drawn.
"""

import operator
import random
from collections import Counter
from functools import reduce

import pytest

from ledger.core.checkers.exact import EXACT
from ledger.core.formula import parse
from ledger.core.formula.syntax import Atom, Comparison, Connective, Not, Quantified, Variable

WORLD = ["a", "b", "unnamed"]
ARITY = {"s": 0, "t": 0, "p": 1, "q": 1, "r": 2}
ATOMS = [("s",), ("t",), *((name, x) for name in "pq" for x in WORLD), *(("r", x, y) for x in WORLD for y in WORLD)]
# A set of models is a number with one bit for each assignment to the atoms.
SIZE = 2 ** len(ATOMS)
EVERY = 2**SIZE - 1
WHERE = {atom: int(("1" * 2**n + "0" * 2**n) * (SIZE // 2 ** (n + 1)), 2) for n, atom in enumerate(ATOMS)}
COMBINE = {
    "and": operator.and_,
    "or": operator.or_,
    "xor": operator.xor,
    "->": lambda left, right: (EVERY ^ left) | right,
    "<->": lambda left, right: EVERY ^ left ^ right,
}


def models(formula, given):
    def value(term):
        return given[term.name] if isinstance(term, Variable) else term.value

    match formula:
        case Atom(predicate, args):
            return WHERE[predicate, *map(value, args)]
        case Comparison(sign, left, right):
            return EVERY if (value(left) == value(right)) == (sign == "=") else 0
        case Not(operand):
            return EVERY ^ models(operand, given)
        case Connective(sign, operands):
            return reduce(COMBINE[sign], (models(operand, given) for operand in operands))
        case Quantified(quantifier, name, body):
            each = (models(body, {**given, name: x}) for x in WORLD)
            return reduce(operator.and_ if quantifier == "forall" else operator.or_, each)


def models_of(text):
    return models(Quantified("forall", "x", Quantified("forall", "y", parse(text))), {})


def literal(draw, terms):
    if draw.random() < 0.08:
        return f"{draw.choice(terms)} {draw.choice(['=', '!='])} {draw.choice('ab')}"
    name = draw.choice("stppqqr")
    return f"{'not ' * (draw.random() < 0.3)}{name}({', '.join(draw.choices(terms, k=ARITY[name]))})"


def formula(draw, terms, depth, quantifiers):
    if depth == 0 or draw.random() < 0.3:
        return literal(draw, terms)
    sign = draw.choice(["and", "or", "->", "->", "->", "<->", "xor", "not", *quantifiers])
    if sign in quantifiers:
        name = draw.choice(["?x", "?y"])
        return f"{sign} {name} ({formula(draw, [*terms, name, name], depth - 1, quantifiers)})"
    left, right = (formula(draw, terms, depth - 1, quantifiers) for _ in range(2))
    return f"not ({left})" if sign == "not" else f"({left}) {sign} ({right})"


KINDS = {
    "ground": (["a", "b"], []),
    "universal": (["a", "b", "?x", "?x", "?y"], []),
    "quantified": (["a", "b", "?x"], ["forall", "exists", "exists"]),
}


@pytest.mark.parametrize("kind", KINDS)
def test_no_model_refutes_a_pass_and_none_satisfies_inconsistent_parents(verdict, kind):
    terms, quantifiers = KINDS[kind]
    draw = random.Random(kind)
    seen = Counter()
    for _ in range(500):
        parents = [formula(draw, terms, draw.randrange(3), quantifiers) for _ in range(draw.randint(1, 5))]
        possible = reduce(operator.and_, map(models_of, parents))
        for _ in range(3):
            claim = formula(draw, terms, draw.randrange(3), quantifiers)
            if not (found := verdict(claim, *parents, verifiers=[EXACT])):
                continue
            seen[found.failure] += 1
            if found.passed:
                assert bool(possible), (parents, claim)
                assert not possible & ~models_of(claim), (parents, claim)
            elif found.failure == "R-10":
                assert not possible, parents
            elif kind == "ground":
                assert bool(possible), parents
    assert min(seen[None], seen["R-3"], seen["R-10"]) > 50
