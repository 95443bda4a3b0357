"""Stored formulas with functions and sets, which the engine does not solve."""

import pytest

from ledger.errors import BadInput

NOON = "2026-03-01T12:00:00Z"


def said(ledger, query):
    found = ledger.ask(query)
    return found.answer, found.status


def test_the_engine_concludes_nothing_from_a_function_or_a_set(ledger, tell, reason):
    for formula in [
        "p(a)",
        "q(f(a))",
        "q(?x) -> r(?x)",
        "p(?x) -> r(f(?x))",
        "p(?x) and ?y = f(?x) -> r(?y)",
        "p(?x) and not (text(?x) = 1) -> r(?x)",
        "p(?x) and ?x not in {a} -> r(?x)",
        "p(?x) and count(y in 1..2: p(y)) = 0 -> r(?x)",
        "forall x in {b} (p(x) -> r(x))",
        "p(?x) -> s(?x)",
    ]:
        tell(formula, timestamp=NOON)
    assert reason() == 1
    assert said(ledger, "s(a)") == ("true", "supported")
    assert said(ledger, "r(_)") == said(ledger, "q(_)") == ("unknown", "insufficient")


def test_the_part_of_a_rule_that_needs_no_function_runs(ledger, tell, reason):
    tell("p(a)")
    tell("p(?x) or f(?x) = 1 -> q(?x) and r(f(?x))")
    assert reason() == 1
    assert said(ledger, "q(a)") == ("true", "supported")


def test_ask_tries_each_case_and_finds_what_is_stated(ledger, tell):
    for formula in ("up(a)", "not up(b)", "shift(ann) = early", "not q(f(a))"):
        tell(formula, timestamp=NOON)
    expected = {
        "exists x in {c, a} (up(x))": "true",
        "exists x in {b} (up(x) and up(c))": "false",
        "exists x in {b, c} (up(x))": "unknown",
        "forall x in {a} (up(x))": "true",
        "forall x in {a, b} (up(x))": "false",
        "forall x in {a, c} (up(x))": "unknown",
        "forall x (x in {a} and up(x))": "unknown",
        "2 in 1..3 and a not in {b}": "true",
        "shift(ann) = early": "true",
        "q(f(a))": "false",
        "shift(bob) != early": "unknown",
        "exists x (shift(x) = late)": "unknown",
        "count(x in {a, c}: up(x)) = 1": "unknown",
    }
    assert {query: ledger.ask(query).answer for query in expected} == expected


def test_ask_says_what_a_case_lacks(ledger, tell):
    tell("pings(?h) -> up(?h)")
    assert ledger.ask("forall x in {a, b} (up(x)) and up(f(a))").missing_evidence == ("pings(a)", "pings(b)")


@pytest.mark.parametrize(
    ("query", "cause"), [("up(?x) and ?x in {a}", "bind each variable"), ("forall x in 0..1000 (up(x))", "1,000 cases")]
)
def test_ask_refuses_what_it_cannot_try(ledger, query, cause):
    with pytest.raises(BadInput, match=cause):
        ledger.ask(query)
