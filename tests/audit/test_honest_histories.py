"""`check` raises no false alarm."""

import threading
from datetime import timedelta

import pytest

from harness import database_time, wait_until_after
from ledger import BadInput, Ledger, NotAllowed
from ledger.audit.results import Replays
from ledger.core import checkers
from records import derive, fact, prose, prose_step, rule, statuses, step


def test_a_history_with_every_kind_of_write_has_no_problem(history_url):
    with Ledger.open(history_url) as ledger:
        report = ledger.check(ledger.head())
        seen = {row["status"] for row in ledger.sql("SELECT status FROM audit.nodes")}
        assert (report.problems, report.ok) == ((), True)
        assert report.head == report.kept_head == ledger.head()
        assert report.writes == len(ledger.sql("SELECT position FROM audit.chain"))
    assert report.verdicts == Replays(replayed=4, erased=1, other_verifiers=2)
    assert seen >= {"supported", "conditional", "contradicted", "superseded", "retracted", "verification_failed"}


def test_a_ledger_with_no_write_has_a_head_that_every_later_chain_passes_through(url):
    with Ledger.open(url, name="never written") as ledger:
        empty = ledger.head()
        assert empty == "0:" + "0" * 64
        assert (ledger.check(empty).ok, ledger.check().writes) == (True, 0)
        ledger.reason()
        assert ledger.check(empty).ok
        ledger.add_source("log", "system")
        assert ledger.check(empty).ok
        assert not ledger.check("0:" + "1" * 64).ok


def test_a_kept_head_stays_good_as_the_ledger_grows_and_dry_runs_do_not_move_it(ledger):
    evidence = derive(ledger, fact("E", "p")).nodes["E"]
    kept = ledger.head()
    ledger.retract(evidence, reason="to see", dry_run=True)
    assert ledger.head() == kept
    ledger.erase(evidence, reason="on request")
    assert ledger.head() != kept
    assert ledger.check(kept).problems == ()


def test_what_the_clock_has_changed_is_no_problem_before_or_after_a_write_records_it(ledger):
    soon = database_time(ledger) + timedelta(seconds=0.5)
    nodes = derive(
        ledger,
        fact("A", "a and b", valid_until=soon),
        fact("B", "c and d", valid_from=soon),
        fact("C", "not c"),
        fact("F", "far", valid_from="2999-01-01T00:00:00Z"),
        step("D1", "a", "A"),
        step("D2", "c", "B"),
    ).nodes
    assert ledger.check().problems == ()
    wait_until_after(ledger, soon)
    assert statuses(ledger, nodes["D1"], nodes["D2"], nodes["F"]) == ["expired", "contradicted", "pending"]
    assert ledger.check().problems == ()
    derive(ledger, fact("E", "later"))
    assert ledger.check().problems == ()


def test_the_verdicts_of_a_revoked_verifier_are_counted_and_not_replayed(ledger):
    derive(ledger, fact("E", "p and q"), step("D", "p", "E"))
    ledger.revoke_verifier(checkers.NAME, checkers.VERSION)
    report = ledger.check()
    assert (report.problems, report.verdicts) == ((), Replays(revoked=1))


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("runs {count} replicas", "is {count} strong"),
        ('says = "{service} runs {count} replicas"', ""),
        ('latest_by = ["service"]', ""),
        ('latest_by = ["service"]', 'latest_by = ["count"]'),
        ("?n < 3", "?n < 9"),
    ],
)
def test_editing_a_pack_is_no_problem(ledger, ingest, old, new):
    ingest(ledger)
    ledger.reason()
    ingest(ledger, "2026-03-01T03:00:00Z api has 1\n", old, new)
    ledger.reason()
    assert ledger.check().problems == ()
    ingest(ledger)
    assert ledger.check().problems == ()


def test_a_belief_keeps_its_id_when_its_first_node_is_erased_and_gets_a_new_one_when_all_are(ledger):
    first, second = derive(ledger, fact("A", "p"), fact("B", "p")).nodes.values()
    ledger.erase(first, reason="on request")
    third = derive(ledger, fact("C", "p")).nodes["C"]
    assert ledger.check().problems == ()
    ledger.erase(second, reason="on request")
    ledger.erase(third, reason="on request")
    derive(ledger, fact("D", "p"))
    assert ledger.check().problems == ()


def test_an_excerpt_too_long_to_be_its_own_claim_is_no_problem(ledger):
    derive(ledger, {"evidence_id": "E", "source": "log", "excerpt": "word  " * 5000})
    assert ledger.check().problems == ()


def test_stacked_diamonds_are_checked_whole(ledger):
    nodes = [prose("T0", "top 0")]
    for level in range(1, 201):
        nodes += [prose_step(f"{side}{level}", f"{side} {level}", f"T{level - 1}") for side in "LR"]
        nodes.append(prose_step(f"T{level}", f"top {level}", f"L{level}", f"R{level}"))
    ledger.retract(derive(ledger, *nodes).nodes["T0"], reason="wrong")
    report = ledger.check()
    assert report.problems == ()
    assert report.rows > 3 * len(nodes)


def test_a_running_summary_with_more_roots_and_conditions_than_are_kept_inline_is_no_problem(ledger):
    nodes = [fact("S0", "s(0)")]
    for i in range(1, 71):
        nodes += [fact(f"E{i}", f"s({i - 1}) -> s({i})", source="operator", role="evidence")]
        nodes += [step(f"S{i}", f"s({i})", f"S{i - 1}", f"E{i}")]
    assert derive(ledger, *nodes).status == "conditional"
    ledger.trust_source("operator")
    report = ledger.check()
    assert (report.problems, report.verdicts.replayed) == ((), 70)


def test_counts_and_sums_are_replayed(ledger):
    derive(
        ledger,
        *(fact(f"E{i}", f"sent(a, {i})", timestamp=f"2026-03-01T0{i}:00:00Z") for i in (1, 2, 3)),
        fact("C", "covered(log, 2026-03-01T00:00:00Z, 2026-03-01T09:00:00Z)"),
        rule("R1", "at_least(3, sent(?h, _)) -> chatty(?h)"),
        rule("R2", "?n = sum(?b, sent(a, ?b), log, 2026-03-01T00:00:00Z, 2026-03-01T05:00:00Z) -> total(?n)"),
    )
    ledger.reason()
    report = ledger.check()
    assert (report.problems, report.verdicts.replayed) == ((), 2)


def test_a_check_sees_one_moment_while_writers_go_on(url, ledger):
    done = threading.Event()
    turns = threading.Semaphore(0)  # Or a quick writer would make each check longer than the last.

    def write():
        with Ledger.open(url, name=ledger.name) as writer:
            while turns.acquire() and not done.is_set():
                name = writer.head()
                outcome = derive(writer, fact("E", "p and q", origin=name), step("D", "p", "E"))
                writer.retract(outcome.nodes["E"], reason="churn")

    writer = threading.Thread(target=write)
    writer.start()
    try:
        heads = set()
        while len(heads) < 5 and writer.is_alive():
            turns.release(10)
            report = ledger.check()
            assert report.problems == ()
            heads.add(report.head)
    finally:
        done.set()
        turns.release()
        writer.join()
    assert len(heads) == 5


def test_an_auditor_may_check_and_a_writer_may_not(login):
    assert login("auditor").ledger().check().ok
    with pytest.raises(NotAllowed, match="ledger_auditor"):
        login("writer").ledger().check()


@pytest.mark.parametrize("token", ["", "12", "12:abc", "-1:" + "0" * 64, "9" * 30 + ":" + "0" * 64, 12])
def test_a_malformed_head_is_bad_input(ledger, token):
    with pytest.raises(BadInput, match="ledger head"):
        ledger.check(token)
