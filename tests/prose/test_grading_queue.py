"""Steps that are judged as prose: what graders are offered, whom the ledger trusts, and what a person is asked."""

import pytest

from ledger import BadInput, Grader, NotAllowed
from ledger.core import changes, verdicts
from ledger.core.verification import KnownVerifier, Verdict
from ledger.prose import review_queue
from records import derive, fact, node, prose, prose_step, statuses, step


@pytest.fixture
def write(login):
    """Submits as a login that cannot verify, so that steps stay pending."""
    writer = login("writer", sources=["log"]).ledger()
    return lambda *nodes, **fields: derive(writer, *nodes, **fields).nodes


@pytest.fixture
def slow(write):
    return write(prose("E", "db1 timed out", excerpt="02:03 db1 timeout"), prose_step("D", "db1 was slow", "E"))["D"]


def judge(session, node_id, name="nli", passed=True, score=None, grader=Grader.MODEL):
    verdicts.judge(session, [Verdict(node_id, name, "1", grader, passed, score)])


def offered(session, graders="chain", **options):
    return [found.node_id for found in verdicts.steps_to_grade(session, graders, **options)]


def queued(session, *args, **options):
    return [
        (found.node_id, found.why, found.consequence_tier) for found in review_queue.queue(session, *args, **options)
    ]


def test_a_grader_is_shown_an_inputs_own_words_until_the_step_has_a_verdict(session, slow):
    (shown,) = verdicts.steps_to_grade(session, "chain")
    assert (shown.claim, shown.parents[0].excerpt) == ("db1 was slow", "02:03 db1 timeout")
    assert (offered(session, among=[slow, slow, 1, 99]), offered(session, after=slow)) == ([slow], [])
    judge(session, slow)
    assert offered(session) == []
    changes.revoke_verifier(session, "nli", "1")
    assert (offered(session), verdicts.revoked(session)) == ([slow], {("nli", "1")})


def test_a_chain_that_abstained_is_not_asked_again_but_another_is(session, slow):
    verdicts.abstain_from_grading(session, "chain", [slow])
    assert (offered(session), offered(session, "longer chain")) == ([], [slow])
    assert queued(session) == [(slow, "pending", 1)]


def test_nobody_is_asked_about_a_step_that_has_fallen(ledger, session, slow):
    ledger.retract(1, reason="a bad probe")
    assert offered(session) == queued(session) == []


def test_a_formal_step_is_graded_only_once_the_exact_tier_has_left_it(session, write):
    left = write(prose("E", "db1 timed out"), fact("F", "p"), step("D", "slow(db1)", "E", "F"))["D"]
    verdicts.abstain(session, "z3", "4", [left])  # As after a timeout.
    assert offered(session) == []
    verdicts.abstain(session, verdicts.EXACT_TIER, verdicts.ANY_VERSION, [left])
    assert offered(session) == [left]
    judge(session, left)
    assert offered(session) == []


def test_the_exact_tier_leaves_for_prose_what_the_formulas_do_not_give(ledger, session):
    left = derive(ledger, fact("F", "timeout(db1)"), step("D", "slow(db1)", "F", assumptions=["Timeouts are slow"]))
    assert offered(session) == [left.nodes["D"]]


def test_trust_and_its_withdrawal_reach_all_that_rests_on_a_pass(ledger, session, write, slow):
    above = write(prose_step("A", "something was slow", slow))["A"]
    judge(session, slow)
    judge(session, above, "ann", grader=Grader.HUMAN)
    changed = changes.trust_verifier(session, "nli", "1", True)
    assert [(it.node_id, it.status) for it in changed] == [(slow, "supported"), (above, "supported")]
    head = ledger.head()
    assert (changes.trust_verifier(session, "nli", "1", True), ledger.head()) == ([], head)
    changes.trust_verifier(session, "nli", "1", False)
    assert statuses(ledger, slow, above) == ["conditional", "conditional"]
    written = ledger.sql("SELECT reason FROM audit.chain WHERE action = 'trust verifier' ORDER BY position")
    assert [row["reason"] for row in written] == ["nli 1 is trusted", "nli 1 is no longer trusted"]
    assert ledger.check().ok


def test_a_version_can_be_trusted_before_it_has_judged_but_not_once_revoked(ledger, session, slow):
    assert changes.trust_verifier(session, "nli", "1", True) == []
    judge(session, slow)
    assert statuses(ledger, slow) == ["supported"]
    changes.revoke_verifier(session, "nli", "1")
    assert statuses(ledger, slow) == ["pending"]
    with pytest.raises(BadInput, match="revoked"):
        changes.trust_verifier(session, "nli", "1", True)
    with pytest.raises(BadInput, match="never been trusted"):
        changes.trust_verifier(session, "nil", "1", False)


def test_a_verifier_cannot_trust_itself(session_of):
    with pytest.raises(NotAllowed):
        changes.trust_verifier(session_of("verifier", "writer"), "nli", "1", True)


def test_a_surer_model_does_not_lift_the_cap_of_another(ledger, session, slow):
    judge(session, slow, "nli", score=0.6)
    judge(session, slow, "llm", score=0.9)
    assert node(ledger, slow)["confidence"] == 0.6
    changes.revoke_verifier(session, "nli", "1")
    assert node(ledger, slow)["confidence"] == 0.9
    assert ledger.check().ok


def test_a_trusted_pass_is_reviewed_only_when_tier_4_rests_on_it(ledger, session, write, slow):
    other = write(prose_step("O", "db1 had trouble", 1), consequence_tier=2)["O"]
    judge(session, slow)
    assert queued(session) == [(other, "pending", 2), (slow, "model_pass", 1)]
    changes.trust_verifier(session, "nli", "1", True)
    assert queued(session) == [(other, "pending", 2)]
    above = write(prose_step("A", "something was slow", slow), consequence_tier=4)["A"]
    whole = [(slow, "tier_4", 4), (above, "pending", 4), (other, "pending", 2)]
    assert queued(session) == whole
    assert queued(session, (whole[0][2], whole[0][0])) == whole[1:]
    assert len(ledger.sql("SELECT * FROM audit.review_queue")) == 3
    judge(session, slow, "ann", grader=Grader.HUMAN)
    assert queued(session) == whole[1:]


def test_a_veto_is_reviewed_on_request(session, slow):
    judge(session, slow, passed=False)
    assert (queued(session), queued(session, vetoes=True)) == ([], [(slow, "model_veto", 1)])


def test_graders_are_told_who_proposed_a_step_even_after_its_record_is_erased(ledger, session, write):
    ids = write(
        prose("X", "private"), prose("E", "it timed out"), prose_step("D", "it was slow", "E"), model_version="m"
    )
    ledger.erase(ids["X"], reason="on request")
    assert [found.proposed_by for found in verdicts.steps_to_grade(session, "chain")] == ["m"]


def test_verifiers_are_listed_whether_they_have_judged_or_only_been_named(session, session_of, slow):
    judge(session, slow)
    changes.trust_verifier(session, "llm", "2", True)
    assert verdicts.known_verifiers(session_of("admin")) == [
        KnownVerifier("llm", "2", None, 0, 0, trusted=True, revoked=False),
        KnownVerifier("nli", "1", Grader.MODEL, 1, 0, trusted=False, revoked=False),
    ]
