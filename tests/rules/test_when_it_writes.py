"""A step is written only where it makes a belief stronger, and written anew where one was lost."""

import pytest

from ledger.errors import NotAllowed
from records import believed, derive, fact, rule, statuses, step

JANUARY, FEBRUARY = "2026-01-01T00:00:00Z", "2026-02-01T00:00:00Z"


def roots(ledger, pattern):
    return [belief.root_evidence_ids for belief in ledger.beliefs(pattern)]


@pytest.mark.parametrize(
    ("weak", "strong"),
    [
        ({"source": "operator"}, {"confidence": 0.1}),
        ({"confidence": 0.5}, {"confidence": 0.6, "valid_until": "2091-01-01T00:00:00Z"}),
        ({"valid_until": "2091-01-01T00:00:00Z"}, {"valid_until": "2092-01-01T00:00:00Z"}),
    ],
    ids=["status", "confidence", "expiry"],
)
def test_only_stronger_evidence_gives_another_step(ledger, tell, reason, weak, strong):
    tell("p(?x) -> q(?x)")
    tell("q(?x) -> r(?x)")
    tell("p(a)", **weak)
    assert reason() == 2
    tell("p(a)", **weak)
    assert reason() == 0
    stronger = tell("p(a)", **strong)
    assert reason() == 2
    assert roots(ledger, "r(a)") == [(stronger,)]
    tell("p(a)", **weak)
    assert reason() == 0


def test_of_several_ways_only_the_strongest_is_written(ledger, tell, reason):
    tell("p(_) -> q")
    ids = [tell(f"p({confidence})", confidence=confidence) for confidence in (0.3, 0.9, 0.6)]
    assert reason() == 1
    assert roots(ledger, "q") == [(ids[1],)]


def test_what_was_observed_is_not_derived_again(tell, reason):
    for formula in ("p(a)", "q(a)", "p(?x) -> q(?x)"):
        tell(formula)
    assert reason() == 0


def test_a_weak_step_of_another_producer_gets_a_stronger_one(ledger, login, tell, reason):
    parents = tell("p(a)"), tell("p(?x) -> q(?x)")
    derive(login("writer").ledger(), step("D1", "q(a)", *parents, confidence=0.2))
    assert reason() == 1
    assert [belief.confidence for belief in ledger.beliefs("q(a)")] == [1]


@pytest.mark.parametrize("loss", ["retract", "erase"])
@pytest.mark.parametrize("lost", ["fact", "rule"])
def test_a_belief_that_lost_a_parent_gets_another_derivation(ledger, tell, reason, loss, lost):
    first = {"fact": tell("p(a)"), "rule": tell("p(?x) -> q(?x)")}
    tell("q(?x) -> r(?x)")
    reason()
    other = tell("o(a)")
    tell("o(?x) -> q(?x)")
    assert reason() == 0
    getattr(ledger, loss)(first[lost], reason="wrong")
    assert believed(ledger, "r(_)") == []
    assert reason() == 2
    assert roots(ledger, "r(a)") == [(other,)]


@pytest.fixture
def db1_is_down(ledger, tmp_path):
    (pack := tmp_path / "pack.toml").write_text("""
        [source]
        name = "states"
        kind = "system"
        [input]
        format = "csv"
        [predicates.state]
        args = { host = "text", state = "text" }
        latest_by = ["host"]
        [[extract]]
        formula = "state(?host, ?state)"
    """)
    (rows := tmp_path / "states.csv").write_text(f"timestamp,host,state\n{JANUARY},db1,down\n")
    ledger.ingest(rows, pack=pack)
    return pack, rows


def test_a_belief_whose_reading_was_superseded_gets_another_derivation(ledger, tell, reason, db1_is_down):
    pack, rows = db1_is_down
    tell("state(?h, down) or paged(?h) -> watch(?h)")
    reason()
    paged = tell("paged(db1)")
    assert reason() == 0
    rows.write_text(f"timestamp,host,state\n{FEBRUARY},db1,up\n")
    ledger.ingest(rows, pack=pack)
    assert reason() == 1
    assert roots(ledger, "watch(db1)") == [(paged,)]


def test_a_step_that_its_own_batch_undermines_gives_way_to_the_other_proof(ledger, tell, reason, db1_is_down):
    tell("state(?h, down) -> watch(?h)")
    tell("restarted(?h) -> watch(?h)")
    tell("restarted(?h) -> state(?h, up)")
    restarted = tell("restarted(db1)", timestamp=FEBRUARY)
    reason()
    assert roots(ledger, "watch(db1)") == [(restarted,)]


def test_the_clock_alone_ends_one_derivation_and_starts_others(ledger, tell, reason, soon):
    tell("p(?x) -> q(?x)")
    lasting = tell("p(a)", confidence=0.5)
    outcome = derive(
        ledger,
        fact("brief", "p(a)", valid_until=str(soon)),
        fact("coming", "p(b)", valid_from=str(soon)),
        rule("new rule", "p(a) -> r", valid_from=str(soon)),
    )
    before, in_time, after = ledger.reason().derived, soon.wait(), ledger.reason().derived
    if in_time:
        assert (before, after, reason()) == (1, 3, 0)
    assert roots(ledger, "q(a)") == roots(ledger, "r") == [(lasting,)]
    assert roots(ledger, "q(b)") == [(outcome.nodes["coming"],)]


def test_beliefs_do_not_keep_each_other_alive(ledger, tell, reason):
    evidence = tell("p(a)")
    for formula in ("p(?x) -> q(?x)", "q(?x) -> r(?x)", "r(?x) -> q(?x)", "r(?x) -> p(?x)"):
        tell(formula)
    assert reason() == 2
    ledger.retract(evidence, reason="wrong")
    assert reason() == 0
    assert believed(ledger, "q(_)") == believed(ledger, "r(_)") == []


def test_a_retracted_step_is_not_written_again_but_new_evidence_counts(ledger, tell, reason):
    evidence = tell("p(a)")
    tell("p(?x) -> q(?x)")
    reason()
    ledger.retract(ledger.beliefs("q(a)")[0].node_id, reason="the rule is not meant for a")
    assert reason() == 0
    ledger.retract(evidence, reason="in doubt")
    ledger.restore(evidence, reason="right after all")
    assert reason() == 0
    again = tell("p(a)")
    assert reason() == 1
    assert roots(ledger, "q(a)") == [(again,)]


def test_an_erased_step_does_not_return(ledger, tell, reason):
    tell("p(a)")
    tell("p(?x) -> q(?x)")
    reason()
    ledger.erase(ledger.beliefs("q(a)")[0].node_id, reason="private")
    done = ledger.reason()
    assert (done.derived, done.complete) == (0, True)
    assert believed(ledger, "q(_)") == []


def test_facts_whose_periods_do_not_overlap_give_no_step(tell, reason):
    tell("p(a)", valid_until="2091-01-01T00:00:00Z")
    tell("q(a)", timestamp="2092-01-01T00:00:00Z")
    tell("p(?x) and q(?x) -> r(?x)")
    assert reason() == 0


def test_a_document_applies_to_the_events_of_its_period(ledger, tell, reason):
    tell("limit(2)", "runbook", valid_from=JANUARY, valid_until=FEBRUARY)
    tell("limit(5)", "runbook", valid_from=FEBRUARY)
    tell("tries(?j, ?n) and limit(?most) and ?n > ?most -> over(?j, ?most)")
    tell("tries(before, 9)", timestamp="2025-12-31T23:59:59Z")
    tell("tries(january, 9)", timestamp=JANUARY)
    tell("tries(february, 9)", timestamp=FEBRUARY)
    tell("tries(unstamped, 9)")
    reason()
    assert believed(ledger, "over(_, _)") == ["over(february, 5)", "over(january, 2)", "over(unstamped, 5)"]


def test_a_document_is_not_derived_from_what_outlasts_it(ledger, tell, reason):
    tell("licensed(db1)", "runbook", valid_from=JANUARY, valid_until=FEBRUARY)
    tell("ran(db1)", timestamp=JANUARY)
    tell("licensed(?h) and ran(?h) -> lawful(?h)")
    tell("lawful(?h) -> licensed(?h)")
    assert reason() == 1
    assert believed(ledger, "licensed(_)") == []


def test_a_writer_that_cannot_verify_leaves_one_pending_step_for_the_worker(ledger, login, tell, reason):
    for formula in ("o(a)", "p(a)", "p(?x) -> q(?x)", "q(?x) -> r(?x)"):
        last = tell(formula)
    writer = login("writer").ledger()
    assert writer.reason().derived == 1
    assert statuses(ledger, last + 1) == ["pending"]
    assert writer.reason().derived == 0
    tell("o(?x) -> q(?x)")
    assert writer.reason().derived == 0
    assert writer.ask("q(a)").answer == "unknown"

    assert reason() == 1
    assert writer.ask("r(a)").status == "supported"


def test_a_reader_asks_without_applying_rules(ledger, login, tell, reason):
    tell("p(a)")
    tell("p(?x) -> q(?x)")
    reader = login("reader").ledger()
    found = reader.ask("q(a)")
    assert (found.answer, found.established, found.missing_evidence) == ("unknown", ("p(a)",), ())
    with pytest.raises(NotAllowed, match="ledger_writer"):
        reader.reason()
    assert reason() == 1
    assert reader.ask("q(a)").answer == "true"
