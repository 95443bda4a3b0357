"""Many records in one write, and verdicts that are given before their steps are stored. All of it is in plain SQL."""

import json
import random

import psycopg
import pytest

from harness import not_on_citus
from ledger import Ledger, Record
from ledger.core import submissions
from records import STATES_PACK, add_sources, derive, fact, prose, prose_step, record, rule, step

NODES = """
    SELECT node_id, belief_id, claim, status, confidence, depth, parent_node_ids, derivation_id, conditions, valid_until
    FROM audit.nodes ORDER BY 1
"""
CHECKED = record(fact("E", "p and q"), step("D", "p", "E"))


def submit_checked(connection, ledger, *records):
    sent = f"[{','.join(submissions.submission(Record.of(each)).text for each in records)}]"
    passes = json.dumps([{"D": "other", "D2": "other"} for _ in records])
    call = "SELECT * FROM ledger_client.submit_checked(%s, %s, true, 'tester', '1', %s)"
    outcomes = connection.execute(call, [ledger.name, sent, passes])
    return [outcome | {"negations": "of the whole write"} for (outcome,) in outcomes]


def at(hour):
    return f"2026-03-01T{hour:02}:00:00Z"


def set_scene(ledger, folder):
    """A series, a window that a step relies on, a declared conflict and an erased origin."""
    (folder / "pack.toml").write_text(STATES_PACK)
    (folder / "states.jsonl").write_text(json.dumps({"timestamp": at(1), "service": "a", "value": "up"}))
    ledger.ingest(folder / "states.jsonl", pack=folder / "pack.toml")
    quiet = rule("R", f"absent(alarm(_), log, {at(0)}, {at(4)}) -> quiet")
    derive(ledger, fact("C", f"covered(log, {at(0)}, {at(9)})"), quiet, step("D", "quiet", "C", "R"))
    ledger.contradict(*derive(ledger, fact("X", "p(a)", "summarizer"), fact("Y", "p(b)", "operator")).nodes.values())
    ledger.erase(derive(ledger, fact("Gone", "secret")).nodes["Gone"], reason="private")


def entangled(draw, number):
    x, hour, some_id = draw.choice("abc"), draw.randint(0, 8), draw.randint(1, 8 + 2 * number)
    seen = draw.choice(
        [
            fact(f"E{hour}", f"{draw.choice(['', 'not '])}p({x})", draw.choice(["log", "operator"])),
            fact(f"E{hour}", f"state({x}, {draw.choice(['up', 'down'])})", timestamp=at(hour)),
            fact(f"E{hour}", f"alarm({x})", timestamp=at(hour)),
            prose(f"E{hour}", f"As in [ledger:{some_id}].", "summarizer"),
            *[fact(f"E{number}", f"fresh({number})", confidence=0.5)] * 2,
        ]
    )
    name, new = seen["evidence_id"], f"new({number})"
    return record(
        seen,
        *draw.choice(
            [
                (),
                (step("D", new, name),),
                (step("D", f"q({x})", name),),
                (step("D", new, name, some_id),),
                (step("D2", f"later({number})", "D", some_id), step("D", f"q({x})", name)),
                (step("D", new, name), step("D2", f"mid({number})", "D"), step("D3", new, "D2")),
                (step("D", f"q({x})", name), step("D2", new, "D", name, transform_type="aggregation")),
                (fact("Old", "r", valid_until=at(0)), step("D", new, name, "Old")),
                (prose_step("D", f"FRESH({number})", name),),
                (fact("Gone", "secret"),),
            ]
        ),
    )


@pytest.mark.parametrize("seed", range(3))
def test_a_batch_ends_as_its_records_would_one_by_one(ledger, url, owner, tmp_path, seed):
    draw = random.Random(seed)
    records = [entangled(draw, number) for number in range(120)]
    with Ledger.open(url, name=f"{ledger.name} singly") as other:
        add_sources(other)
        for each in (ledger, other):
            set_scene(each, tmp_path)
        together = submit_checked(owner, ledger, *records)
        assert together == [submit_checked(owner, other, each)[0] for each in records]
        assert ledger.sql(NODES) == other.sql(NODES)
    assert ledger.check().problems == ()
    assert {"R-3", "R-7", "R-15", "R-16", "R-17"} <= {outcome["failure"] for outcome in together}
    assert {"contradicted", "superseded", "undermined", "supported"} <= {node["status"] for node in ledger.sql(NODES)}


@pytest.mark.parametrize("seed", range(2))
def test_records_that_are_stored_together_end_as_they_would_one_by_one(ledger, url, owner, seed):
    draw = random.Random(seed)
    records = [entangled(draw, number) if draw.random() < 0.85 else record() for number in range(160)]
    with Ledger.open(url, name=f"{ledger.name} singly") as other:
        add_sources(other)
        for pair in zip(records[::2], records[1::2], strict=True):
            assert submit_checked(owner, ledger, *pair) == [submit_checked(owner, other, each)[0] for each in pair]
        assert ledger.sql(NODES) == other.sql(NODES)
    assert ledger.check().problems == ()


@not_on_citus("it counts calls on the coordinator")
def test_records_that_do_not_bear_on_each_other_take_one_insert(ledger, owner):
    records = [record(fact("E", f"p({n}) and q"), step("D", "q", "E")) for n in range(5)]
    with owner.transaction():
        owner.execute("SET LOCAL track_functions = pl")
        assert [each["added"] for each in submit_checked(owner, ledger, *records)] == [2] * 5
        calls = "SELECT calls FROM pg_stat_xact_user_functions WHERE funcname = 'insert_nodes'"
        assert owner.execute(calls).fetchall() == [(1,)]


@pytest.mark.parametrize("role", ["writer", "verifier"])
def test_it_takes_both_roles_to_submit_with_verdicts(ledger, login, role):
    with pytest.raises(psycopg.errors.InsufficientPrivilege):
        submit_checked(login(role, sources=["log"]).sql(), ledger, CHECKED)
    assert ledger.beliefs(all=True) == []


def test_only_the_formal_steps_that_are_named_take_the_verdict(ledger, owner):
    in_prose = record(prose("F", "It rains."), prose_step("D", "It is wet.", "F"))
    unnamed = record(fact("G", "r and s"), step("Other", "r", "G"))
    outcomes = submit_checked(owner, ledger, CHECKED, in_prose, unnamed)
    assert [each["status"] for each in outcomes] == ["supported", "pending", "pending"]


def test_a_revoked_verifier_passes_nothing(ledger, owner):
    submit_checked(owner, ledger, CHECKED)
    ledger.revoke_verifier("tester", "1")
    assert submit_checked(owner, ledger, record(fact("G", "r and s"), step("D", "r", "G")))[0]["status"] == "pending"
    assert ledger.beliefs("p") == []
