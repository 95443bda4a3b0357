"""A person's verdicts, through the library and at a terminal."""

import pytest

from ledger import AuditLabel, BadInput, NotAllowed
from records import derive, fact, prose, prose_step, rule, statuses, step
from scripted_model import ScriptedModel

FULL = prose("E1", "The disk of db1 is full.")


def propose(ledger, claim, parent="E1", **fields):
    nodes = [FULL] if parent == "E1" else []
    return derive(ledger, *nodes, prose_step("D1", claim, parent), **fields).nodes["D1"]


def test_a_persons_pass_is_supported_and_kept_under_their_login(ledger, login):
    node_id = propose(ledger, "db1 has a full disk.")
    person = login("verifier")
    assert person.ledger().review(node_id, passed=True).status == "supported"
    (row,) = ledger.sql("SELECT * FROM audit.verifier_results")
    assert (row["grader_tier"], row["verifier_version"], row["login"]) == ("human", person.name, person.name)
    assert list(ledger.review_queue()) == []
    ledger.revoke_verifier("review", person.name)
    assert [each.node_id for each in ledger.review_queue()] == [node_id]
    with pytest.raises(NotAllowed, match="revoked"):
        person.ledger().review(node_id, passed=True)


def test_a_writer_cannot_review(ledger, login):
    with pytest.raises(NotAllowed, match="ledger_verifier"):
        login("writer").ledger().review(propose(ledger, "db1 has a full disk."), passed=True)


def test_a_person_overrules_a_guard_and_may_think_again(ledger):
    node_id = propose(ledger, "The disk of db7 is full.")
    assert (list(ledger.review_queue()), [s.why for s in ledger.review_queue(vetoes=True)]) == ([], ["model_veto"])
    assert ledger.review(node_id, passed=True).status == "supported"
    assert ledger.review(node_id, passed=False, failure="r-6", reason="Another host.").status == "verification_failed"


def test_a_verdict_that_could_not_count_is_refused(ledger):
    exact = derive(ledger, fact("F1", "a"), step("D1", "b", "F1")).nodes
    pending = propose(ledger, "db1 has a full disk.")
    for node_id, options, message in (
        (exact["D1"], {"passed": True}, "exact verdict"),
        (exact["F1"], {"passed": True}, "is an input"),
        (999, {"passed": True}, "999"),
        (pending, {"passed": "no"}, "True or False"),
        (pending, {"passed": False, "reason": " "}, "say why"),
        (pending, {"passed": False, "reason": "No.", "failure": "R-99"}, "not a failure tag"),
        (pending, {"passed": True, "failure": "R-3"}, "no failure tag"),
    ):
        with pytest.raises(BadInput, match=message):
            ledger.review(node_id, **options)
    assert statuses(ledger, exact["D1"], pending) == ["verification_failed", "pending"]


def test_the_queue_is_worked_through_highest_tier_first(ledger, cli):
    wrong = propose(ledger, "The disk is old.")
    above = propose(ledger, "A disk is old.", wrong)
    skipped, left = propose(ledger, "A disk is full.\x1b[H."), propose(ledger, "db1 has a disk.")
    urgent = propose(ledger, "db1 has a full disk.", consequence_tier=4)
    assert [row["node_id"] for row in cli("review", "--list")] == [urgent, wrong, above, skipped, left]
    done = cli.run("review", "--vetoes", stdin="\nyes\np\nf\nR-77\nr-5\n\nNothing gives its age.\ns\nq\n")
    assert (done.returncode, done.stdout.count("given"), "\x1b" in done.stdout) == (0, 4, False)
    assert done.stdout.endswith("2 steps judged.\n")
    assert statuses(ledger, urgent, wrong, above, left) == ["supported", "verification_failed", "undermined", "pending"]
    (row,) = ledger.sql(f"SELECT failure, reason FROM audit.verifier_results WHERE node_id = {wrong}")
    assert row == {"failure": "R-5", "reason": "Nothing gives its age."}


def test_an_exact_step_that_a_label_queued_is_dismissed_or_skipped_and_takes_no_verdict(ledger, cli):
    exact = derive(
        ledger,
        fact("E", "timeout(db1)"),
        rule("R", "timeout(?h) -> down(?h)"),
        rule("S", "down(?h) -> paged(?h)"),
        step("D", "down(db1)", "E", "R"),
        step("P", "paged(db1)", "D", "S"),
    ).nodes
    ledger.review(propose(ledger, "db1 has a full disk."), passed=True)
    packets = ledger.sample_packets(ledger.draw_sample().sample_id)
    ledger.label(AuditLabel(packet.item_id, "overstated") for packet in packets)
    done = cli.run("review", stdin="p\nf\nd\ns\nd\np\n")
    assert (done.returncode, done.stdout.count("[d]ismiss"), done.stdout.count("[p]ass")) == (0, 4, 2)
    assert done.stdout.endswith("1 step judged, and 1 dismissed. That is the end of the queue.\n")
    assert [queued.node_id for queued in ledger.review_queue()] == [exact["P"]]


def test_the_reviewer_is_not_shown_what_a_model_said(ledger, cli, monkeypatch):
    with ScriptedModel() as judge:
        for name, value in judge.env("judge").items():
            monkeypatch.setenv(name, value)
        judge.script({"follows": True, "confidence": 0.87})
        node_id = propose(ledger, "db1 has a full disk.")
    shown = cli.run("review", stdin="f\n").stdout
    assert FULL["claim"] in shown
    assert [word for word in ("87", "model", "judge ") if word in shown] == []
    assert statuses(ledger, node_id) == ["conditional"]
    (known,) = cli("verifier", "list")
    assert [row["status"] for row in cli("verifier", "trust", known["name"], known["version"])] == ["supported"]
    assert cli("review", node_id, "--fail", "--reason", "No.")[0]["status"] == "verification_failed"


@pytest.mark.parametrize("args", [["--pass"], ["2"], ["2", "--pass", "--fail"]])
def test_an_unclear_command_judges_nothing(cli, args):
    assert cli.run("review", *args).returncode == 2
