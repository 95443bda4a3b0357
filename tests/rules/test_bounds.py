"""A pass ends, says when it is not complete, and costs what is new."""

from itertools import product

import pytest

from harness import counts_rows_read
from ledger import Ledger
from ledger.rules import engine
from records import add_sources, believed, derive, fact, rule


def tell_all(ledger, formulas, **fields):
    derive(ledger, *(fact(formula, formula, **fields) for formula in formulas))


@pytest.mark.parametrize(("bound", "reached"), [("MOST_ROUNDS", "5 rounds"), ("MOST_STEPS", "5 steps")])
def test_a_rule_without_end_stops_each_pass_and_others_still_run(ledger, tell, monkeypatch, bound, reached):
    monkeypatch.setattr(engine, bound, 5)
    tell("n(0)")
    endless = tell("n(?x) -> n(?x + 1)")
    done = ledger.reason()
    assert (done.complete, done.derived) == (False, 5)
    assert reached in done.reason

    tell("p(a)")
    tell("p(?x) -> q(?x)")
    found = ledger.ask("q(a)")
    assert (found.answer, found.complete) == ("true", False)
    assert "n(8)" in believed(ledger, "n(_)")

    ledger.retract(endless, reason="it has no end")
    assert ledger.reason().complete


def test_a_pass_that_is_out_of_time_leaves_the_work_to_the_next(ledger, tell, reason, monkeypatch):
    tell("p(a)")
    tell("p(?x) -> q(?x)")
    with monkeypatch.context() as patch:
        patch.setattr(engine, "MOST_SECONDS", -1)
        assert "seconds" in ledger.reason().reason
    assert reason() == 1


@pytest.mark.parametrize("rule_comes_first", [True, False])
def test_a_wide_join_is_done_in_pieces(ledger, tell, reason, monkeypatch, rule_comes_first):
    monkeypatch.setattr(engine, "MOST_JOIN_ROWS", 50)
    tell("?step = 1 and p(?x) and p(?y) and ?y = ?x + ?step -> next(?x, ?y)")
    tell("next(?x, _) -> has_next(?x)")
    if rule_comes_first:
        reason()
    tell_all(ledger, (f"p({n})" for n in range(30)))
    assert reason() == 2 * 29


def test_joins_too_wide_for_one_fact_are_reported_until_their_rules_go(ledger, tell, reason, monkeypatch):
    monkeypatch.setattr(engine, "MOST_JOIN_ROWS", 50)
    wide = [tell(f"p(?x) and p(?y) and p(?z) -> {head}") for head in ("crowd", "throng")]
    tell("p(?x) -> q(?x)")
    tell_all(ledger, (f"p({n})" for n in range(10)))
    for expected in (10, 11):
        done = ledger.reason()
        assert (done.complete, done.reason) == (
            False,
            f"the rule at node {wide[0]} joins more than 50 rows for one fact",
        )
        assert len(believed(ledger, "q(_)")) == expected
        tell(f"p({expected})")
    for rule_id in wide:
        ledger.retract(rule_id, reason="too wide")
    assert reason() == 1


def test_a_rule_that_would_take_every_pass_waits_for_the_others(ledger, tell, monkeypatch):
    monkeypatch.setattr(engine, "MOST_JOIN_ROWS", 50)
    monkeypatch.setattr(engine, "MOST_STEPS", 10)
    tell("p(?x) and p(?y) -> pair(?x, ?y)")
    tell_all(ledger, (f"p({n})" for n in range(20)))
    assert not ledger.reason().complete
    pairs = len(believed(ledger, "pair(_, _)"))

    for formula in ("o(a)", "o(?x) -> q(?x)", "q(?x) -> r(?x)"):
        tell(formula)
    assert not ledger.reason().complete
    assert believed(ledger, "r(_)") == ["r(a)"]
    assert len(believed(ledger, "pair(_, _)")) > pairs > 0


def test_changes_read_in_many_batches_miss_no_firing(ledger, tell, reason, monkeypatch):
    monkeypatch.setattr(engine, "_CHANGES_AT_ONCE", 2)
    tell_all(ledger, ("link(1, 2)", "link(3, 4)"))
    tell("link(?a, ?b) and link(?b, ?c) -> link(?a, ?c)")
    tell_all(ledger, ("link(4, 5)", "link(2, 3)"))
    reason()
    assert believed(ledger, "link(_, _)") == [f"link({a}, {b})" for a, b in product(range(1, 6), repeat=2) if a < b]


RULES = (
    "started(?j, ?t) and error(?j, 429) -> limited(?j)",
    "limited(?j) and ran_on(?j, ?h) and critical(?h) -> alert(?j)",
    "started(?j, ?t) and absent(finished(?j), log, ?t, ?t + 1h) -> overdue(?j)",
    "at_least(2, error(?j, _)) -> troubled(?j)",
    "error(_, ?code) and ran_on(_, nowhere) -> strange(?code)",
    "tries(?j, ?n) -> next_try(?n + 1)",
)

# Entries read from any index, and rows read from any table in sequence. The index of pending steps holds dead entries
# for the steps of the pass before, which are read once and then dropped, so of that one only the live entries count.
ROWS_READ = """
    SELECT (SELECT sum(CASE indexrelname WHEN 'states_awaiting' THEN idx_tup_fetch ELSE idx_tup_read END)
            FROM pg_stat_user_indexes) + (SELECT sum(seq_tup_read) FROM pg_stat_user_tables) AS rows"""


def add_jobs(ledger, jobs):
    said = ("started({}, 2026-03-01T03:00:00Z)", "error({}, 429)", "error({}, 500)", "ran_on({}, db1)")
    tell_all(ledger, (formula.format(f"j{job}") for job in jobs for formula in said))
    tell_all(ledger, (f"tries(j{job}, {job})" for job in jobs), source="operator")


def rows_read(ledger):
    ledger.sql("SELECT pg_stat_force_next_flush()")
    return int(ledger.sql(ROWS_READ)[0]["rows"])


@counts_rows_read
def test_a_pass_costs_what_is_new_and_not_what_is_stored(own_url):
    costs = []
    for stored in (10, 200):
        with Ledger.open(own_url, name=f"{stored} jobs") as ledger:
            add_sources(ledger)
            derive(ledger, *(rule(formula, formula) for formula in RULES))
            tell_all(ledger, ("critical(db1)", "covered(log, 2026-03-01T00:00:00Z, 2026-03-02T00:00:00Z)"))
            add_jobs(ledger, range(stored))
            assert ledger.reason().derived == 5 * stored

            add_jobs(ledger, range(stored, stored + 3))
            tell_all(ledger, ["finished(j0)"])
            before = rows_read(ledger)
            assert ledger.reason().derived == 5 * 3
            costs.append(rows_read(ledger) - before)
    small, large = costs
    assert 0 < large < 1.1 * small
