"""`at_least`."""

import pytest

from records import believed, derive, step


@pytest.fixture
def two_reports(tell):
    tell("at_least(2, report(?h, _)) -> confirmed(?h)")


def test_each_value_of_a_named_variable_is_counted_apart(ledger, tell, reason, two_reports):
    ids = [tell("report(db1, 1)"), tell("report(db2, 1)")]
    assert reason() == 0
    last = tell("report(db1, 2)")
    assert reason() == 1
    assert [(b.formula, b.root_evidence_ids) for b in ledger.beliefs("confirmed(_)")] == [
        ("confirmed(db1)", (ids[0], last))
    ]
    tell("report(db1, 3)")
    assert reason() == 0


def test_claims_from_one_origin_count_once(tell, reason, two_reports):
    tell("report(db1, 1)", origin="line 7")
    tell("report(db1, 2)", origin="line 7")
    assert reason() == 0


def test_one_claim_from_many_origins_counts_once(tell, reason, two_reports):
    tell("report(db1, 1)")
    tell("report(db1, 1)", "probe")
    assert reason() == 0


def test_summaries_guesses_and_assumptions_do_not_count(tell, reason, two_reports):
    tell("report(db1, 1)")
    tell("report(db1, 2)", "summarizer", derived_from=[tell("noise")])
    tell("report(db1, 3)", "summarizer")
    tell("report(db1, 4)", role="assumption")
    assert reason() == 0


def test_steps_that_rest_on_one_guess_count_once(tell, reason, two_reports):
    tell("flaky", "summarizer")
    tell("flaky and blip(?n) -> report(db1, ?n)")
    tell("blip(1)")
    tell("blip(2)")
    assert reason() == 2


def test_a_rule_does_not_count_the_evidence_that_it_was_drawn_from(ledger, tell, reason):
    first = tell("report(db1, 1)")
    tell("report(db1, 2)")
    tell("at_least(2, report(?h, _)) -> confirmed(?h)", "summarizer", derived_from=[first])
    assert reason() == 0
    tell("report(db1, 3)")
    assert reason() == 1


def test_claims_are_matched_to_origins_where_taking_the_first_would_fail(ledger, tell, reason, two_reports):
    tell("report(db1, 1)", origin="a")
    ids = tell("report(db1, 1)", origin="b"), tell("report(db1, 2)", origin="a")
    reason()
    assert ledger.beliefs("confirmed(db1)")[0].root_evidence_ids == ids


def test_steps_are_chosen_so_that_their_origins_do_not_overlap(ledger, tell, reason):
    a, b, c, d = (tell(f"seen({name})") for name in "abcd")
    for x, y in ("bc", "ab", "cd"):
        tell(f"seen({x}) and seen({y}) -> pair({x}, {y})")
        reason()
    tell("at_least(2, pair(_, _)) -> two_pairs")
    assert reason() == 1
    assert ledger.beliefs("two_pairs")[0].root_evidence_ids == (a, b, c, d)


def test_a_count_is_as_strong_as_the_best_that_suffice(ledger, tell, reason, two_reports):
    tell("report(db1, 1)", "operator")
    first = tell("report(db1, 2)")
    reason()
    assert [belief.status for belief in ledger.beliefs("confirmed(_)", all=True)] == ["conditional"]
    tell("report(db1, 3)")
    assert (reason(), believed(ledger, "confirmed(_)")) == (1, ["confirmed(db1)"])
    tell("report(db1, 4)")
    ledger.retract(first, reason="misread")
    assert (reason(), believed(ledger, "confirmed(_)")) == (1, ["confirmed(db1)"])


def test_events_count_only_within_their_span_and_alike_ones_count_apart(ledger, tell, reason):
    tell("at_least(3, denied(?who, _), 10m) -> flagged(?who)")
    tell("at_least(3, denied(?who, ?t), 10m) -> burst(?who, ?t)")
    for who, minutes in (("ann", (0, 0, 0)), ("bob", (0, 6, 11, 22)), ("cy", (0, 10, 12))):
        for minute in minutes:
            tell(f"denied({who}, 2026-03-01T02:{minute:02}Z)")
    reason()
    assert believed(ledger, "flagged(_)") == ["flagged(ann)"]
    late = tell("denied(cy, 2026-03-01T02:05Z)")
    reason()
    bursts = [f"burst(cy, 2026-03-01T02:{minute}:00Z)" for minute in (10, 12)]
    assert (sorted(believed(ledger, "burst(cy, _)")), believed(ledger, "flagged(cy)")) == (bursts, ["flagged(cy)"])
    ledger.retract(late, reason="wrong")
    reason()
    assert (believed(ledger, "flagged(_)"), ledger.check().problems) == (["flagged(ann)"], ())


@pytest.mark.parametrize(
    ("minutes", "end", "passes"), [((0, 10), 10, True), ((0, 11), 11, False), ((0, 5), 9, False), ((0, 5), 0, False)]
)
def test_the_checker_holds_a_writer_to_the_span_and_its_end(ledger, tell, minutes, end, passes):
    parents = [
        tell("at_least(2, denied(?t), 10m) -> burst(?t)"),
        *(tell(f"denied(2026-03-01T02:{m:02}Z)") for m in minutes),
    ]
    outcome = derive(ledger, step("D", f"burst(2026-03-01T02:{end:02}Z)", *parents))
    assert (outcome.status == "supported") == passes
