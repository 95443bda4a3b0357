"""The exact checkers and the solver, each alone, on the same random steps."""

import random
from collections import Counter

import pytest

from ledger.core.checkers import by_solver
from ledger.core.checkers.exact import EXACT
from ledger.core.solver import Limits

KINDS = {
    "ground": (["a", "b"], []),
    "quantified": (["a", "b", "?x", "?x"], ["forall", "exists"]),
    "calculated": (["a", "0", "1", "2", "1s", "?x", "?x", "?x + 1", "2 / ?x"], []),
}


def literal(draw, terms):
    if draw.random() < 0.2:
        signs = ["=", "!=", "<", ">="] if "1" in terms else ["=", "!="]
        text = f"{draw.choice(terms)} {draw.choice(signs)} {draw.choice(terms)}"
    else:
        text = draw.choice(["s", f"p({draw.choice(terms)})", f"q({draw.choice(terms)})"])
    return "not " * (draw.random() < 0.3) + text


def formula(draw, terms, depth, quantifiers):
    if depth == 0 or draw.random() < 0.2:
        return literal(draw, terms)
    sign = draw.choice(["and", "or", "->", "->", "->", "<->", "xor", "not", *quantifiers])
    left, right = (formula(draw, terms, depth - 1, quantifiers) for _ in range(2))
    if sign in quantifiers:
        return f"{sign} ?x ({left})"
    return f"not ({left})" if sign == "not" else f"({left}) {sign} ({right})"


def disagreements(verdict, kind, seed, steps, seen):
    terms, quantifiers = KINDS[kind]
    draw = random.Random(seed)
    for _ in range(steps):
        parents = [formula(draw, terms, draw.randrange(3), quantifiers) for _ in range(draw.randint(1, 4))]
        claim = formula(draw, terms, draw.randrange(2), quantifiers)
        if exact := verdict(claim, *parents, verifiers=[EXACT]):
            solved = verdict(claim, *parents, verifiers=[by_solver.SOLVER])
            seen[exact.failure if solved else "undecided"] += 1
            if solved and solved.failure != exact.failure:
                yield parents, claim, exact.reason, solved.reason


@pytest.mark.parametrize("kind", KINDS)
def test_where_both_decide_they_agree(verdict, kind, monkeypatch):
    monkeypatch.setattr(by_solver, "LIMITS", Limits(timeout_ms=500))
    seen = Counter()
    assert list(disagreements(verdict, kind, kind, 100, seen)) == []
    assert min(seen[None], seen["R-3"], seen["R-10"]) >= 5, seen
