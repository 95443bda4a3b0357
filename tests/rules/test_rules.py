"""Which rules the worker runs, and what it calculates."""

import pytest

from records import believed, statuses

RUNS = {
    "recursion": (
        ["link(a, b)", "link(b, c)", "link(c, a)", "link(a, ?y) -> out(?y)", "out(?x) and link(?x, ?y) -> out(?y)"],
        ["out(a)", "out(b)", "out(c)"],
    ),
    "a stated negation": (["p(a)", "p(b)", "not q(a)", "p(?x) and not q(?x) -> out(?x)"], ["out(a)"]),
    "or among premises": (["p(a)", "q(b)", "p(?x) or q(?x) -> out(?x)"], ["out(a)", "out(b)"]),
    "several conclusions": (["p(a)", "p(?x) -> out(?x) and out(z)"], ["out(a)", "out(z)"]),
    "a curried rule": (["p(a)", "q(a)", "p(?x) -> q(?x) -> out(?x)"], ["out(a)"]),
    "an equivalence, backwards": (["p(a)", "out(?x) <-> p(?x)"], ["out(a)"]),
    "quantifiers": (["P(a)", "∀x (P(x) → out(x))"], ["out(a)"]),
    "a conjunction as an input": (["out(a) and out(b)"], ["out(a)", "out(b)"]),
    "a repeated variable": (["p(a, a)", "p(b, c)", "p(?x, ?x) -> out(?x)"], ["out(a)"]),
    "one fact for two premises": (["p(a)", "p(?x) and p(?y) and ?x = ?y -> out(?y)"], ["out(a)"]),
    "a negated comparison": (["p(1)", "p(3)", "p(a)", "p(?x) and not ?x > 2 -> out(?x)"], ["out(1)"]),
    "a calculated premise": (["p(1)", "p(2)", "p(?x) and p(?x + 1) -> out(?x)"], ["out(1)"]),
    "text is no number": (["p(1)", "q('1')", "q(1.0)", "p(?x) and q(?x) -> out(?x)"], ["out(1)"]),
}


@pytest.mark.parametrize(("inputs", "expected"), RUNS.values(), ids=RUNS)
def test_it_applies(ledger, tell, reason, inputs, expected):
    for formula in inputs:
        tell(formula)
    reason()
    assert believed(ledger, "out(_)") == expected


def test_it_leaves_alone_what_needs_more_than_stated_facts(tell, reason):
    for formula in (
        "p(a)",
        "not q(a)",
        "r(?x) -> q(?x)",  # Contraposition.
        "p(?x) -> r(?x) or s(?x)",
        "p(?x) -> knows(?x, ?y)",
        "p(?x) -> exists y knows(?x, y)",
        "(forall x p(x)) -> all",
        "p(?x) and ?x = ?y + 1 -> before(?y)",
    ):
        tell(formula)
    assert reason() == 0


def test_arithmetic_is_exact_and_what_has_no_value_is_not_concluded(ledger, tell, reason):
    for formula in (
        "p(1, 8)",
        "p(1, 3)",
        "p(1, 0)",
        "p(a, 2)",
        "p(1h, -8)",
        "p(?a, ?b) -> quotient(?a / ?b)",
        "p(?a, ?b) and ?q = ?a / ?b and ?q * ?b = ?a -> undone(?b)",
        "p(1, 3) -> total(0.1 + 0.2)",
        "p(?a, _) -> later(2026-03-01T23:30:00.5Z + ?a)",
    ):
        tell(formula)
    reason()
    assert believed(ledger, "quotient(_)") == ["quotient(-450s)", "quotient(0.125)"]
    assert believed(ledger, "undone(_)") == ["undone(-8)", "undone(3)", "undone(8)"]
    assert believed(ledger, "total(_)") == ["total(0.3)"]
    assert believed(ledger, "later(_)") == ["later(2026-03-02T00:30:00.5Z)"]


def test_values_that_outgrow_the_limits_are_not_concluded(ledger, tell, reason):
    squarings = " and ".join(f"?v{n + 1} = ?v{n} * ?v{n}" for n in range(20))
    tell("n(10)")
    tell("n(?x) -> n(?x * ?x)")
    tell(f"n(?x) and ?v0 = ?x / 3 and {squarings} and ?v20 > 0 -> huge")
    tell("n(?x) -> at(9999-12-31T23:59:00Z + ?x * 1s)")
    reason()
    assert len(believed(ledger, "n(_)")) == 7
    assert believed(ledger, "at(_)") == ["at(9999-12-31T23:59:10Z)"]


def test_a_conclusion_against_an_observation_is_written_and_seen(ledger, tell, reason):
    observed = tell("not down(db1)")
    tell("silent(db1)")
    tell("silent(?h) -> down(?h)")
    tell("down(?h) -> page(?h)")
    assert [belief.status for belief in ledger.beliefs("down(_)", all=True)] == ["contradicted"]
    assert ledger.beliefs("page(_)", all=True) == []
    assert reason() == 1
    assert [belief.status for belief in ledger.beliefs("page(_)", all=True)] == ["undermined"]
    assert statuses(ledger, observed) == ["contradicted"]


def test_it_proposes_no_step_whose_parents_contradict_each_other(tell, reason):
    for formula in ("p(a)", "not p(a)", "p(?x) and not p(?x) -> anything", "q(a)", "q(?x) -> not q(?x)"):
        tell(formula)
    assert reason() == 0
