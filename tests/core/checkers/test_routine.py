"""What passes as routine, the general checkers pass too, with the same warrant, whatever the order."""

import random
from datetime import UTC, datetime

import pytest

from ledger.core.checkers import routine
from ledger.core.checkers.exact import _Prover, examine
from ledger.core.checkers.findings import Result
from ledger.core.checkers.warrants import warrant
from ledger.core.formula import parse
from ledger.core.verification import Parent, StepToCheck, Warrant

NOW = datetime(2026, 6, 1, tzinfo=UTC)
VALUES = ["a", "1", "1", "2", "1s"]
OPEN = [*VALUES, "?x", "?x", "?x", "?x", "?y", "?x + 1", "2 / ?x"]
FACTS = [parse(text) for text in ["s", "not s", "p(a)", "p(1)", "p(2)", "q(1)", "q(2)", "not q(1)", "r(1, 1)"]]
SELDOM = [
    "p(a) or q(a)",
    "p(?x)",
    "not q(?x)",
    "exists x (p(x))",
    "forall x (p(x) -> q(x))",
    "p(?x) or r(?x, _) -> q(?x) and s",
    "p(?x) <-> q(?x)",
    "p(?x) -> ?x > 1",
    "p(?x) -> q(?x) or s",
    "s and (p(?x) -> q(?x))",
    "p(1 / 0)",
    "p(f(a))",
    "f(a) = 1",
    "at_least(1, p(_)) -> s",
    "p(?x) and absent(q(?x), log, 2026-01-01T00:00:00Z, 2026-01-02T00:00:00Z) -> s",
]


def part(draw, terms, comparisons=0.15):
    first, second = draw.choices(terms, k=2)
    if draw.random() < comparisons:
        return f"{first} {draw.choice(['=', '!=', '<', '>='])} {second}"
    atom = draw.choice(["s", *[f"p({first})", f"q({first})"] * 2, f"r({first}, {second})"])
    return "not " * (draw.random() < 0.12) + atom


def conjunction(draw, terms):
    return " and ".join(part(draw, terms) for _ in range(draw.choice([1, 1, 2])))


def parent(draw):
    if draw.random() < 0.06:
        return draw.choice(SELDOM)
    if draw.random() < 0.4:
        return f"{conjunction(draw, [*OPEN, '?x'])} -> {part(draw, OPEN, comparisons=0)}"
    return conjunction(draw, VALUES)


def test_the_general_checkers_show_whatever_is_routine():
    draw = random.Random(1)
    by_rule = 0
    for _ in range(3000):
        texts = [parent(draw) for _ in range(draw.randint(2, 3))]
        parents = [parse(text) for text in texts]
        for claim in [*FACTS, parse(draw.choice(SELDOM)), parse(conjunction(draw, VALUES))]:
            found = routine(claim, parents)
            assert routine(claim, parents[::-1]) == found, (texts, claim)
            if found:
                step = StepToCheck(9, "", claim, tuple(Parent(n, "", each) for n, each in enumerate(parents, 1)))
                assert examine(claim, step.parents, NOW).result is Result.SHOWN, (texts, claim)
                assert warrant(step, claim, _Prover(NOW)).warrant == Warrant(transform=found), (texts, claim)
                by_rule += found == "rule_application"
    assert by_rule > 20


@pytest.mark.parametrize(
    ("claim", "parents", "found"),
    [
        ("q and p(a)", ["p(a)", "q and r"], "conjunction"),
        ("q(7)", ["p(2)", "p(?x) and ?y = ?x * 3 -> q(?y + 1)"], "rule_application"),
        ("q(a)", ["p(a, 1)", "not r(b)", "forall x (p(x, _) and not r(_) -> q(x))"], "rule_application"),
        ("q", ["p", "p -> q", "needless"], None),
        ("q", ["p(a)", "p(b)", "p(?x) and p(?y) -> q"], None),
        ("q(a)", ["p", "p -> q(?x)"], None),
        ("p(a) and 1 + 1 < 3", ["p(a)"], None),
        ("q", ["q and p and not p"], None),
        ("q", ["q and 2 < 1"], None),
        ("q", ["p", "(p -> q) and (p -> not q)"], None),
        ("q(1)", ["p(0)", "p(?x) -> q(1 / ?x)"], None),
        ("q", ["p(a)", "at_least(1, p(_)) -> q"], None),
        ("?x = ?x", ["p"], None),
    ],
)
def test_examples(claim, parents, found):
    assert routine(parse(claim), [parse(parent) for parent in parents]) == found


def test_a_search_past_the_bound_is_given_up():
    facts = parse(" and ".join(f"p({number})" for number in range(100)))
    assert routine(parse("q"), [facts, parse("p(?x) and p(?y) -> q")])
    assert not routine(parse("q"), [facts, parse("p(?x) and p(?y) and p(?z) -> q")])
