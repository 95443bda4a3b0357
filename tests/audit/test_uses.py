"""Uses of beliefs, and the feed that tells when those beliefs change."""

from datetime import timedelta

import pytest

from harness import database_time, wait_until_after
from ledger import BadInput
from records import derive, fact, rule, step

CHAIN = [fact("E1", "timeout(db1)"), rule("R1", "timeout(?h) -> down(?h)"), step("D1", "down(db1)", "E1", "R1")]


def fallen(ledger):
    return [row["note"] for row in ledger.sql("SELECT note FROM audit.fallen_uses ORDER BY use_id")]


def test_an_agent_learns_that_a_belief_it_used_has_fallen_and_risen(ledger, login):
    ids = derive(ledger, *CHAIN).nodes
    agent = login("writer").ledger()
    uses = [
        agent.record_use(ids["D1"], "alert", tier=3, note="paged"),
        agent.record_use(ids["D1"], "answer", note="told"),
    ]
    assert (agent.feed(), fallen(ledger)) == ([], [])

    ledger.retract(ids["E1"], reason="the probe was broken")
    (fell,) = agent.feed()
    assert (fell.belief_id, fell.was, fell.status, fell.tier) == (ids["D1"], "supported", "undermined", 3)
    assert (fell.cause_id, fell.reason) == (ids["E1"], "the probe was broken")
    assert fell.use_ids == tuple(use.use_id for use in uses)
    assert fallen(ledger) == ["paged", "told"]

    ledger.restore(ids["E1"], reason="it was not")
    assert [event.status for event in agent.feed(fell.event_id)] == ["supported"]
    assert fallen(ledger) == []


def test_a_belief_with_other_support_does_not_fall(ledger):
    ids = derive(ledger, *CHAIN, fact("E2", "down(db1)", "probe")).nodes
    ledger.record_use(ids["D1"], "dispatch")
    ledger.retract(ids["E1"], reason="wrong")
    assert (ledger.feed(), fallen(ledger)) == ([], [])


def test_a_belief_whose_nodes_fall_together_is_one_event(ledger):
    derive(ledger, fact("E1", "up"), fact("E2", "up"))
    ledger.record_use(1, "answer")
    ledger.retract_source("log", reason="wrong", dry_run=True)
    assert ledger.feed() == []
    ledger.retract_source("log", reason="wrong")
    assert [event.status for event in ledger.feed()] == ["retracted"]


def test_the_feed_can_be_resumed_after_any_event(ledger):
    ids = derive(ledger, *(fact(f"E{n}", f"p({n})") for n in range(5))).nodes.values()
    for node_id in ids:
        ledger.record_use(node_id, "project")
    ledger.retract_source("log", reason="wrong")
    seen = []
    while page := ledger.feed(seen[-1].event_id if seen else 0, limit=2):
        seen += page
    assert seen == ledger.feed()
    assert [event.belief_id for event in seen] == list(ids)


def test_expiry_reaches_the_feed_with_no_other_write(ledger, login):
    for seconds in (0.5, 5, 50):  # The use must come before the end, however slow the machine.
        end = database_time(ledger) + timedelta(seconds=seconds)
        lease = derive(ledger, fact("E1", f"lease({seconds})", valid_until=end)).nodes["E1"]
        if ledger.record_use(lease, "experiment").status == "supported":
            break
    wait_until_after(ledger, end)
    assert [event.status for event in login("reader").ledger().feed() if event.belief_id == lease] == ["expired"]


def test_withdrawn_trust_and_a_revoked_verifier_reach_the_feed(ledger):
    ids = derive(ledger, CHAIN[0] | {"source": "owner"}, *CHAIN[1:]).nodes
    ledger.record_use(ids["D1"], "alert", note="paged")
    ledger.trust_source("owner", withdraw=True)
    assert fallen(ledger) == ["paged"]
    (result,) = ledger.sql("SELECT * FROM audit.verifier_results")
    ledger.revoke_verifier(result["verifier_type"], result["verifier_version"])
    assert [event.status for event in ledger.feed()] == ["conditional", "pending"]
    ledger.reason()  # The solver judges the step again.
    assert ledger.feed()[-1].status == "conditional"


def test_a_use_of_a_conditional_belief_has_not_fallen_while_it_is_conditional(ledger):
    derive(ledger, fact("E1", "up", "operator"))
    assert ledger.record_use(1, "answer").status == "conditional"
    assert fallen(ledger) == []


@pytest.mark.parametrize(
    ("arguments", "named"),
    [
        ({"node_id": 9}, "node 9"),
        ({"kind": "guess"}, "kind"),
        ({"tier": 5}, "tier"),
        ({"note": "x" * 20_000}, "note"),
    ],
)
def test_a_bad_use_is_named(ledger, arguments, named):
    derive(ledger, fact("E1", "up"))
    with pytest.raises(BadInput, match=named):
        ledger.record_use(**{"node_id": 1, "kind": "answer"} | arguments)
