"""After `erase`, the words are in no table, and the chain still verifies."""

import subprocess

import pytest

from harness import postgres_program
from ledger import BadInput, Ledger
from records import add_sources, derive, fact, prose, prose_step, rule, statuses, step

LINE = "02:03 Zebediah was admitted to ward nine"


@pytest.fixture
def ledger(own_url):
    with Ledger.open(own_url) as opened:
        add_sources(opened)
        yield opened


@pytest.fixture
def dump(own_url):
    program = postgres_program("pg_dump")
    return lambda: subprocess.run([program, own_url], capture_output=True, text=True, check=True).stdout.lower()


def secret(**fields):
    return fact("E", "admitted(zebediah)", **{"source_ref": "zebediah.log:1", "excerpt": LINE} | fields)


def refused(ledger, *nodes, **fields):
    outcome = derive(ledger, fact("X", "harmless", source="unregistered"), *nodes, **fields)
    assert outcome.status == "rejected"
    return outcome.derivation_id


def wordless(ledger):
    return {row["derivation_id"] for row in ledger.sql("SELECT * FROM audit.derivations WHERE record IS NULL")}


def test_the_words_of_an_origin_and_of_all_that_rests_on_it_are_absent_from_a_dump(ledger, own_url, dump):
    first = derive(
        ledger,
        secret(claim="Zebediah is in"),
        fact("zebediah's ward", "ward(zebediah, 9)", source_ref="zebediah.log:1"),
        fact("C", "covered(log, 2026-03-01T00:00:00Z, 2026-03-01T09:00:00Z)"),
        rule("R", "admitted(?p) and absent(left(?p), log, 2026-03-01T01:00:00Z, 2026-03-01T02:00:00Z) -> inside(?p)"),
        step("D", "inside(zebediah)", "E", "C", "R"),
        question_or_trigger="Where is Zebediah?",
    )
    evidence, conclusion = first.nodes["E"], first.nodes["D"]
    assert first.status == "supported"
    derive(ledger, secret(claim="Zebediah, said again"))
    assert "zebediah" in derive(ledger, step("D", "cured(zebediah)", evidence)).reason
    derive(ledger, prose_step("D", "Zebediah is ill", conclusion, assumptions=["Zebediah is no visitor"]))
    derive(ledger, prose("S", "Zebediah stays", source="summarizer", derived_from=[conclusion]))
    derive(ledger, prose("Echo", f"As [ledger:{conclusion}] says, Zebediah stays", source="operator"))
    assert derive(ledger, step("D", "admitted(zebediah)", evidence)).failure == "R-16"
    derive(ledger, missing_evidence=["admitted(zebediah)"])
    ledger.record_use(conclusion, "alert", note="rang Zebediah's doctor")
    ledger.record_use(first.nodes["C"], "answer", note=f"Zebediah, see [ledger:{evidence}]")
    kept = ledger.head()
    assert "zebediah" in dump()

    ledger.erase(evidence, reason="on request")
    again = [
        derive(ledger, secret()),
        derive(ledger, step("D", "well(zebediah)", conclusion)),
        derive(ledger, prose("Echo", f"Zebediah [ledger:{evidence}]", source="unregistered")),
        derive(ledger, prose("S", "Zebediah stays", source="summarizer", derived_from=[conclusion])),
    ]
    ledger.reason()
    assert {outcome.failure for outcome in again} == {"R-17"}
    assert "zebediah" not in dump()
    assert "inside(?p)" in dump()
    assert statuses(ledger, conclusion, first.nodes["C"]) == ["retracted", "supported"]
    assert ledger.check(kept).problems == ()


def test_every_rejected_record_that_quotes_the_words_loses_its_own_and_no_other_does(ledger):
    nodes = derive(
        ledger, secret(), rule("R", "ill(?who) -> rests(?who)", source_ref="zebediah.log:1", source="log")
    ).nodes
    evidence = nodes["E"]
    quoting = {
        "origin": refused(ledger, fact("A", "other", source_ref="zebediah.log:1")),
        "formula": refused(ledger, fact("A", "admitted( 'zebediah' )")),
        "renamed variables": refused(ledger, rule("A", "ill(?x) -> rests(?x)")),
        "spacing and case": refused(ledger, prose("A", LINE.upper().replace(" ", "\n "))),
        "inside a claim": refused(ledger, prose("A", f"The log says: {LINE}. Really.")),
        "assumption": refused(ledger, prose_step("A", "so", "X", assumptions=[LINE])),
        "question": refused(ledger, question_or_trigger=f"Is it so that {LINE}?"),
        "alternative": refused(ledger, alternative_conclusions=["no", "admitted(zebediah)"]),
        "parent": refused(ledger, step("A", "q", "X", evidence)),
        "summary": refused(ledger, prose("A", "in short", derived_from=[evidence])),
        "mark": refused(ledger, prose("A", f"see [ Ledger: {evidence:025} ]")),
        "mark in a question": refused(ledger, question_or_trigger=f"Why [ledger:{evidence}]?"),
    }
    refused(ledger, step("A", "q", "E", 10**17), step("B", "r"), prose("C", f"[ledger:{'9' * 200}] [ledger:0]"))
    refused(ledger, prose("A", "Bob was admitted", derived_from=None, origin=None), question_or_trigger=None)
    same_claim = derive(ledger, fact("A", "admitted(zebediah)", source="probe"))

    ledger.erase(evidence, reason="on request")
    gone = wordless(ledger)
    assert [case for case, derivation_id in quoting.items() if derivation_id not in gone] == []
    assert gone == {1, *quoting.values()}
    assert statuses(ledger, same_claim.nodes["A"]) == ["supported"]
    assert ledger.check().problems == ()


def test_short_words_are_not_sought_inside_other_text(ledger):
    evidence = derive(ledger, fact("E", "up")).nodes["E"]
    refused(ledger, prose("A", "the backup is late"))
    ledger.erase(evidence, reason="on request")
    assert wordless(ledger) == {1}


def test_erasing_again_reaches_later_records_that_mark_the_node_and_otherwise_writes_nothing(ledger):
    evidence = derive(ledger, secret()).nodes["E"]
    ledger.erase(evidence, reason="on request")
    head = ledger.head()
    assert (ledger.erase(evidence, reason="again"), ledger.head()) == ([], head)
    later = derive(ledger, question_or_trigger=f"Was [ledger:{evidence}] about Zebediah?")
    ledger.erase(evidence, reason="again")
    assert later.derivation_id in wordless(ledger)
    assert ledger.check(head).problems == ()


def test_an_erased_step_does_not_come_back_by_hand_or_by_rule(ledger, dump):
    nodes = derive(ledger, fact("E", "p"), prose_step("D", "So Zebediah did it", "E")).nodes
    ledger.erase(nodes["D"], reason="on request")
    assert derive(ledger, fact("E", "p"), prose_step("D", "So Zebediah did it", "E")).failure == "R-17"
    assert "zebediah" not in dump()

    derive(ledger, rule("R", "p -> q"))
    ledger.reason()
    ledger.erase(ledger.beliefs("q")[0].node_id, reason="on request")
    ledger.reason()
    assert ledger.beliefs("q") == []
    assert statuses(ledger, nodes["E"]) == ["supported"]
    assert ledger.check().problems == ()


def test_ingesting_a_file_again_skips_the_erased_entry(ledger, ingest, dump):
    log = "2026-03-01T01:00:00Z zebediah has 2\n2026-03-01T01:00:00Z api has 5\n"
    ingest(ledger, log)
    ledger.reason()
    ledger.erase(ledger.beliefs("replicas(zebediah, _)")[0].node_id, reason="on request")
    result = ingest(ledger, log + "2026-03-01T03:00:00Z web has 4\n")
    ledger.reason()
    assert (result.stored, result.erased) == (1, 1)
    assert "zebediah" not in dump()
    assert ledger.check().problems == ()


def test_an_erased_node_releases_its_rival_but_not_the_value_that_it_replaced(ledger, ingest):
    ingest(ledger)
    rivals = derive(ledger, fact("A", "up(db)"), fact("B", "not up(db)")).nodes
    ledger.erase(rivals["B"], reason="on request")
    ledger.erase(ledger.beliefs("replicas(api, _)")[0].node_id, reason="on request")
    assert statuses(ledger, rivals["A"]) == ["supported"]
    assert ledger.beliefs("replicas(api, _)") == []
    assert ledger.check().problems == ()


def test_a_rejected_record_is_erased_by_its_derivation_and_an_accepted_one_is_not(ledger, dump):
    rejected = refused(ledger, secret())
    accepted = derive(ledger, fact("E", "p")).derivation_id
    kept = ledger.head()
    ledger.erase_derivation(rejected, reason="on request")
    ledger.erase_derivation(rejected, reason="again")
    with pytest.raises(BadInput, match="accepted"):
        ledger.erase_derivation(accepted, reason="on request")
    assert "zebediah" not in dump()
    assert ledger.check(kept).problems == ()
