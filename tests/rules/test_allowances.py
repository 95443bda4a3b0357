"""A rule that concludes without end is set aside, and takes nothing else with it."""

import pytest

from ledger.rules import allowances, engine
from records import believed, derive, fact, rule


@pytest.fixture(autouse=True)
def small_allowances(monkeypatch):
    monkeypatch.setattr(allowances, "ALLOWED", {False: (16, 1000), True: (4, 64)})


def stored(ledger):
    return ledger.sql("SELECT count(*) FROM audit.nodes")[0]["count"]


@pytest.mark.parametrize("source", ["runbook", "guess"])
@pytest.mark.parametrize(
    "rules",
    [
        ["n(?x) -> n(?x + 1)"],
        ["n(?x) and ?y = ?x * 2 -> m(?y)", "m(?x) -> n(?x)"],
        ["n(?x) and n(?y) and ?x <= ?y -> n(?x + ?y)"],
    ],
)
def test_it_is_set_aside_once_and_named(ledger, source, rules):
    ledger.add_source("guess", "model")
    nodes = derive(ledger, fact("E", "n(1)"), *(rule(each, each, source=source) for each in rules)).nodes
    endless, done = nodes[rules[0]], ledger.reason()
    assert (done.complete, done.set_aside) == (False, (endless,))

    before = stored(ledger)
    derive(ledger, fact("E", "n(0.5)"), fact("F", "p(a)"), rule("R", "p(?x) -> q(?x)"))
    answer = ledger.ask("q(a)")
    assert (answer.answer, answer.complete, stored(ledger)) == ("true", False, before + 4)
    report = ledger.status()
    assert (report.rules_set_aside, f"`ledger retract {endless}`" in report.problems[0]) == ((endless,), True)

    ledger.retract(endless, reason="it has no end")
    assert ledger.reason().complete
    assert not ledger.status().stuck


def test_a_retry_lets_a_long_rule_finish(ledger):
    derive(ledger, fact("E", "n(0)"), rule("R", "n(?x) and ?x < 25 -> n(?x + 1)"))
    assert not ledger.reason().complete
    ledger.retry("reason")
    assert ledger.reason().complete
    assert len(believed(ledger, "n(_)")) == 26


def test_an_allowance_outlasts_short_passes_and_is_whole_again_once_the_rules_have_caught_up(ledger, monkeypatch):
    derive(ledger, rule("R", "n(?k, ?x) and ?x < 12 -> n(?k, ?x + 1)"))
    for key in "ab":
        derive(ledger, fact("E", f"n({key}, 0)"))
        assert ledger.reason().complete
    monkeypatch.setattr(engine, "MOST_ROUNDS", 7)
    derive(ledger, fact("E", "n(c, -1000)"))
    assert [bool(ledger.reason().set_aside) for _ in range(3)] == [False, False, True]


def test_a_proposer_cannot_have_a_trusted_rule_set_aside_for_trusted_facts(ledger):
    ledger.add_source("guess", "model")
    derive(ledger, rule("R", "depth(?a, ?n) and under(?b, ?a) -> depth(?b, ?n + 1)"))
    derive(ledger, fact("E", "depth(x, 0)", source="guess"), fact("F", "under(x, x)", source="guess"))
    assert ledger.reason().set_aside
    derive(ledger, fact("E", "depth(0, 0)"), *(fact(f"F{n}", f"under({n + 1}, {n})") for n in range(8)))
    assert ledger.ask("depth(8, 8)").status == "supported"


def test_a_guess_that_joins_too_much_is_set_aside_and_a_trusted_rule_is_not(ledger):
    ledger.add_source("guess", "model")
    derive(ledger, *(fact(f"E{n}", f"p({n})") for n in range(12)), rule("R", "p(?x) and p(?y) -> pair(?x, ?y)"))
    (guess,) = derive(ledger, rule("G", "p(?x) and p(?y) -> twin(?x, ?y)", source="guess")).nodes.values()
    assert ledger.reason().set_aside == (guess,)
    assert (len(believed(ledger, "pair(_, _)")), len(ledger.beliefs("twin(_, _)", all=True))) == (144, 64)
