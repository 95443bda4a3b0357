"""Steps that are stored with their verdicts, and many records at once."""

import random

import pytest

from ledger import BadInput, BadRecord, Ledger, Record
from ledger.core import submissions
from ledger.core.checkers import NAME, VERSION
from ledger.rules import batches
from records import STATES_PACK, add_sources, derive, fact, prose, prose_step, record, rule, statuses, step

EARLY, LATE = "2026-03-01T00:00:00Z", "2026-03-02T00:00:00Z"


def history(ledger, node_id):
    rows = ledger.sql(f"SELECT status FROM audit.history WHERE node_id = {node_id:d} ORDER BY position")
    return [row["status"] for row in rows]


def verifiers(ledger, node_id):
    rows = ledger.sql(f"SELECT verifier_type FROM audit.verifier_results WHERE node_id = {node_id:d}")
    return [row["verifier_type"] for row in rows]


def revoke_exact(ledger):
    derive(ledger, fact("Once", "v and w"), step("D", "v", "Once"))
    ledger.revoke_verifier(NAME, VERSION)


def test_a_routine_step_is_never_pending_and_any_other_is_checked_after_it_is_stored(ledger):
    stored = derive(ledger, fact("E", "p(a)")).nodes["E"]
    parents = rule("R", "p(?x) -> q(?x)"), fact("F", "r xor not q(a)")
    nodes = derive(ledger, *parents, step("D1", "q(a)", stored, "R"), step("D2", "r", "D1", "F")).nodes
    assert (history(ledger, nodes["D1"]), verifiers(ledger, nodes["D1"])) == (["supported"], ["exact"])
    assert (history(ledger, nodes["D2"]), verifiers(ledger, nodes["D2"])) == (["pending", "supported"], ["z3"])
    assert ledger.check().ok


def test_a_name_that_looks_like_an_id_is_not_that_node(ledger):
    stored = derive(ledger, fact("E", "p")).nodes["E"]
    assert derive(ledger, fact(str(stored), "q"), step("D", "q", stored)).status == "verification_failed"
    assert derive(ledger, fact(str(stored), "q"), step("D", "p and p", str(stored))).status == "verification_failed"


def test_a_step_that_was_left_pending_gets_its_verdict_when_a_verifier_sends_it_again(ledger, login):
    sent = record(fact("E", "p and q"), step("D1", "p", "E"), step("D2", "q", "E"))
    assert login("writer", sources=["log"]).ledger().derive(sent).status == "pending"
    assert statuses(ledger, *ledger.derive(sent).nodes.values()) == ["supported"] * 3


def test_a_revoked_verifier_vouches_for_nothing(ledger):
    revoke_exact(ledger)
    outcome = derive(ledger, fact("E", "p and q"), step("D", "p", "E"))
    assert (outcome.status, verifiers(ledger, outcome.nodes["D"])) == ("supported", ["z3"])


def test_text_that_postgresql_might_normalise_otherwise_is_checked_as_it_was_stored(ledger):
    unassigned = "p('\U000e0fff')"
    nodes = derive(ledger, fact("E", f"{unassigned} and q"), step("D", unassigned, "E")).nodes
    assert history(ledger, nodes["D"]) == ["pending", "supported"]


def entangled(draw, number):
    """Records that cite, repeat and contradict each other, with steps for each verifier."""
    x, name = draw.choice("abc"), f"E{number % 7}"
    sign = draw.choice(["", "", "not "])
    return record(
        *draw.choice(
            [
                (fact(name, f"{sign}q({x})"),),
                (fact(name, f"p({x})"), rule("R", "p(?x) -> q(?x)"), step("D", f"q({x})", name, "R")),
                (fact(name, f"{sign}q({x}) and r"), step("D", f"{sign}q({x})", name)),
                (fact(name, f"{sign}q({x}) or s"), fact("N", "not s"), step("D", f"{sign}q({x})", name, "N")),
                (fact(name, f"p({x})"), step("D", "t", name)),
                (fact(name, "u"), step("D", f"u and {number} > 0", name, draw.randint(1, number + 3))),
                (prose(name, "It rains."), prose_step("D", "It is wet.", name)),
            ]
        )
    )


@pytest.mark.parametrize("revoked", [False, True])
def test_records_sent_together_fare_as_if_sent_singly(ledger, url, monkeypatch, revoked):
    monkeypatch.setattr(batches, "_NODES_AT_ONCE", 25)
    draw = random.Random(revoked)
    records = [entangled(draw, number) for number in range(20 if revoked else 60)]
    with Ledger.open(url, name=f"{ledger.name} singly") as other:
        add_sources(other)
        for each in (ledger, other) if revoked else ():
            revoke_exact(each)
        assert ledger.derive_all(records) == [other.derive(sent) for sent in records]
        nodes = "SELECT node_id, claim, status FROM audit.nodes ORDER BY 1"
        assert ledger.sql(nodes) == other.sql(nodes)


def test_a_pending_step_that_is_sent_again_has_its_verdict_before_the_next_record_is_judged(ledger, login):
    affirmed = record(fact("E", "x"), rule("R", "x -> p(a)"), step("D", "p(a)", "E", "R"))
    denied = record(fact("E", "y"), rule("R", "y -> not p(a)"), step("D", "not p(a)", "E", "R"))
    assert login("writer", sources=["log", "runbook"]).ledger().derive(affirmed).status == "pending"
    outcomes = ledger.derive_all([affirmed, denied, affirmed])
    assert [outcome.status for outcome in outcomes] == ["supported", "contradicted", "contradicted"]
    assert len(ledger.sql("SELECT 1 FROM audit.verifier_results")) == 2
    assert ledger.check().ok


def test_many_records_take_few_writes_and_others_may_write_between_them(ledger, login):
    records = [record(fact("E", f"p({n}) and q"), step("D", f"p({n})", "E")) for n in range(400)]
    before = len(ledger.sql("SELECT 1 FROM audit.chain"))
    other, between = login("writer", sources=["log"]).ledger(), []
    first, *_, last = ledger.derive_all(
        records, progress=lambda _: between or between.append(derive(other, fact("E", "r")))
    )
    assert first.derivation_id < between[0].derivation_id < last.derivation_id == 401
    assert len(ledger.sql("SELECT 1 FROM audit.chain")) - before < 10


@pytest.fixture
def declared(ledger, tmp_path):
    (tmp_path / "pack.toml").write_text(STATES_PACK)
    (tmp_path / "states.jsonl").write_text(f'{{"timestamp": "{EARLY}", "service": "db", "value": "up"}}\n')
    ledger.ingest(tmp_path / "states.jsonl", pack=tmp_path / "pack.toml")


@pytest.mark.usefixtures("declared")
@pytest.mark.parametrize(
    ("nodes", "problem"),
    [
        ([fact("E", "p(")], "bad formula"),
        ([fact("E", "p"), step("E", "p or q", "E")], "more than one node"),
        ([fact("E", "p", timestamp=LATE, valid_until=LATE)], "valid_until"),
        ([fact("E", "p", timestamp=EARLY, valid_from=LATE, valid_until=LATE)], "valid_until"),
        ([fact("E", "state(db, down)")], "latest_by"),
        ([fact("E", "p and state(db, down)", timestamp=LATE)], "latest_by"),
    ],
)
def test_bad_input_in_a_later_batch_stores_nothing(ledger, monkeypatch, nodes, problem):
    monkeypatch.setattr(batches, "_NODES_AT_ONCE", 1)
    head = ledger.head()
    with pytest.raises(BadRecord, match=rf"^records\[3\]: .*{problem}"):
        ledger.derive_all([*(record(fact("E", f"p({n})")) for n in range(3)), record(*nodes)])
    assert ledger.head() == head


@pytest.mark.usefixtures("declared")
def test_postgresql_refuses_no_record_that_is_taken_to_be_valid(ledger):
    draw = random.Random(1)
    texts = ["x", " x ", "\u200b", "\x1c.", "\0", "\ud800", "é" * 128, "[ledger:99999999999999999999]", None]
    times = [EARLY, LATE, "0001-01-01T00:00:00Z", "9999-12-31T23:59:59.999999Z", "20260301T02+23:59", None]
    formulas = [
        "p",
        "state(db, up)",
        "not state(db, up)",
        "state(?x, up)",
        "state(a, b) and p",
        "é(1)",
        "f(x) = 1",
        None,
    ]
    shared = {"formula": formulas, "claim": texts, "confidence": [0, 1, 1e-300, None], "valid_until": times}
    of_inputs = {"excerpt": texts, "origin": texts, "timestamp": times, "valid_from": times}
    of_inputs |= {"role": ["evidence", "rule", None], "derived_from": [[], [1 - 10**18], [""], None]}
    of_steps = {"assumptions": [["x", "x"], None], "epistemic_label": ["observed", None]}
    of_records = {"usage": [{}, {"cost": 1e-300, "calls": 10**15 - 1}, None], "producer_version": texts}

    def some(choices):
        return {name: draw.choice(values) for name, values in choices.items() if draw.random() < 0.5}

    sure = 0
    for _ in range(400):
        nodes = fact("E", "p") | some(shared | of_inputs), step(draw.choice("DDDE"), "q", "E") | some(shared | of_steps)
        try:
            sent = Record.of(record(*nodes, **some(of_records)))
        except BadInput:
            continue
        if batches.is_surely_valid(sent, submissions.submission(sent), {"state"}):
            submissions.validate(ledger._session, sent)
            sure += 1
    assert sure > 100
