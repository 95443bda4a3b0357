"""Expiry, latest_by, what was believed at a moment, and what held at one."""

from datetime import timedelta
from itertools import permutations

import pytest

from harness import database_time, wait_until_after
from ledger import BadInput
from records import STATES_PACK, believed, derive, fact, node, rule, statuses, step

STATES = """
[source]
name = "probe"
kind = "system"

[predicates.state]
args = { service = "text", value = "text" }
latest_by = ["service"]

[[extract]]
formula = "state(?service, ?value)"
"""
PAGE = rule("R1", "state(?s, down) -> page(?s)")


def at(minute):
    return f"2020-03-01T09:{minute:02}:00Z"


def state(value, minute, source="probe", service="db"):
    return fact(f"{service} {value} {minute} {source}", f"state({service}, {value})", source, timestamp=at(minute))


@pytest.fixture
def declare(ledger, tmp_path):
    def run(pack=STATES):
        (tmp_path / "pack.toml").write_text(pack)
        ledger.ingest(pack=tmp_path / "pack.toml")

    return run


def stored(ledger, *inputs):
    return [node_id for item in inputs for node_id in derive(ledger, item).nodes.values()]


@pytest.mark.parametrize("order", list(permutations(range(3))))
def test_the_latest_value_stands_in_whichever_order_they_arrive(ledger, declare, order):
    declare()
    readings = [state("up", 0), state("down", 5), state("down", 9)]
    ids = dict(zip(order, stored(ledger, *(readings[place] for place in order)), strict=True))
    assert statuses(ledger, ids[0], ids[1], ids[2]) == ["superseded", "supported", "supported"]


def test_retracting_the_later_value_brings_back_the_earlier_and_what_rests_on_it(ledger, declare):
    declare()
    down, _, _ = stored(ledger, state("down", 0), state("up", 9, service="web"), PAGE)
    ledger.reason()
    (up,) = stored(ledger, state("up", 5))
    assert believed(ledger, "page(_)") == []
    assert ledger.sql(f"SELECT cause_id FROM audit.history WHERE node_id = {down} AND status = 'superseded'") == [
        {"cause_id": up}
    ]
    ledger.retract(up, reason="the probe was wrong")
    assert believed(ledger, "page(_)") == ["page(db)"]


def test_a_persons_word_replaces_an_observation_only_while_it_is_trusted(ledger, declare):
    declare()
    ids = stored(ledger, state("down", 0), state("up", 5, "operator"))
    assert statuses(ledger, *ids) == ["supported", "conditional"]
    ledger.trust_source("operator")
    assert statuses(ledger, *ids) == ["superseded", "supported"]
    ledger.trust_source("operator", withdraw=True)
    assert statuses(ledger, *ids) == ["supported", "conditional"]


def test_two_values_at_one_instant_conflict_and_never_held(ledger, declare):
    declare()
    ids = stored(ledger, state("up", 0), state("down", 0))
    assert statuses(ledger, *ids) == ["contradicted", "contradicted"]
    stored(ledger, state("degraded", 5))
    assert believed(ledger, valid_at=at(2)) == []


def test_declaring_latest_by_applies_to_what_is_stored_and_can_be_undone(ledger, declare):
    ids = stored(ledger, state("up", 0), state("down", 5))
    declare()
    assert statuses(ledger, *ids) == ["superseded", "supported"]
    with pytest.raises(BadInput, match=r"evidence_nodes\[0\].timestamp"):
        derive(ledger, fact("E1", "state(db, up)"))
    declare(STATES.replace('latest_by = ["service"]', ""))
    assert statuses(ledger, *ids) == ["supported", "supported"]


def test_a_value_that_could_never_be_superseded_is_refused(ledger, declare):
    declare()
    with pytest.raises(BadInput, match=r"formula: state has latest_by"):
        derive(ledger, fact("E1", "state(db, up) and checked(db)", timestamp=at(0)))


def test_another_pack_cannot_undo_latest_by(ledger, declare):
    declare()
    ids = stored(ledger, state("up", 0), state("down", 5))
    other = STATES.replace('"probe"', '"log"')
    declare(other.replace('latest_by = ["service"]', ""))
    assert statuses(ledger, *ids) == ["superseded", "supported"]
    with pytest.raises(BadInput, match="the pack for 'probe' declares another key"):
        declare(other.replace('["service"]', '["value"]'))


def test_a_fact_inside_a_conjunction_rules_out_its_absence(ledger):
    overdue = rule("R1", f"started(?j) and absent(finished(?j), log, {at(0)}, {at(9)}) -> overdue(?j)")
    stored(
        ledger, overdue, fact("C", f"covered(log, {at(0)}, {at(9)})"), fact("A", "started(a)"), fact("B", "started(b)")
    )
    (early,) = stored(ledger, fact("E1", "finished(a) and ok(a)", timestamp=at(3)))
    ledger.reason()
    assert believed(ledger, "overdue(_)") == ["overdue(b)"]
    stored(ledger, fact("E2", "ok(b) and finished(b)", timestamp=at(4)))
    assert believed(ledger, "overdue(_)") == []
    ledger.retract(early, reason="wrong")
    ledger.reason()
    assert believed(ledger, "overdue(_)") == ["overdue(a)"]
    assert ledger.check().ok


def test_what_held_at_a_moment_includes_what_was_replaced_or_expired_only_later(ledger, declare):
    declare()
    stored(ledger, state("down", 0), PAGE, fact("E1", "deploying", valid_from=at(1), valid_until=at(3)))
    ledger.reason()
    stored(ledger, state("up", 5))

    def held(minute):
        return set(believed(ledger, valid_at=at(minute))) - {PAGE["formula"]}

    assert held(0) == {"state(db, down)", "page(db)"}
    assert held(2) == {"state(db, down)", "page(db)", "deploying"}
    assert held(5) == {"state(db, up)"}
    ledger.retract(1, reason="it never was down")
    assert held(2) == {"deploying"}


def test_as_of_reads_the_ledger_as_it_stood_in_python_and_in_sql(ledger):
    moments = [database_time(ledger)]
    derive(ledger, fact("E1", "p"), rule("R1", "p -> q"), step("D1", "q", "E1", "R1"))
    moments.append(database_time(ledger))
    derive(ledger, fact("E2", "q", "probe"))
    moments.append(database_time(ledger))
    ledger.retract_source("probe", reason="miscalibrated")
    ledger.retract(1, reason="wrong")
    moments.append(database_time(ledger))

    expected = [[], [("supported", 1)], [("supported", 2)], [("undermined", 0)]]
    for moment, then in zip(moments, expected, strict=True):
        assert [(b.status, b.independent_confirmations) for b in ledger.beliefs("q", all=True, as_of=moment)] == then
        rows = ledger.sql(
            f"SELECT status, independent_confirmations FROM audit.beliefs_as_of('{moment}') WHERE formula = 'q'"
        )
        assert [tuple(row.values()) for row in rows] == then


def test_the_clock_changes_statuses_with_no_write(ledger):
    turn = database_time(ledger) + timedelta(seconds=2)
    ids = derive(
        ledger,
        fact("ending", "lease", valid_until=turn),
        fact("starting", "frozen", valid_from=turn),
        fact("observed", "up"),
        fact("rival", "not up", "probe", valid_from=turn),
        fact("always", "x"),
        step("on ending", "lease and x", "ending", "always"),
        step("on starting", "frozen and x", "starting", "always"),
        step("on observed", "up and x", "observed", "always"),
    ).nodes
    steps = [ids[name] for name in ("on ending", "on starting", "on observed")]
    (first_write,) = ledger.sql("SELECT max(written_at) AS at FROM audit.chain")
    then = {belief.node_id: belief.status for belief in ledger.beliefs(all=True, as_of=first_write["at"])}
    if first_write["at"] < turn:  # On a stalled machine the moment may have passed already.
        assert [then[node_id] for node_id in steps] == ["supported", "pending", "supported"]

    wait_until_after(ledger, turn)
    assert statuses(ledger, *steps, ids["observed"]) == ["expired", "supported", "undermined", "contradicted"]
    assert node(ledger, ids["on starting"])["epistemic_label"] == "inferred"
    assert ledger.sql("SELECT max(written_at) AS at FROM audit.chain") == [first_write]


def test_a_time_without_a_zone_is_refused(ledger):
    with pytest.raises(BadInput, match=r"as_of: .*zone"):
        ledger.beliefs(as_of="2026-03-01T02:00:00")


def test_a_value_that_a_new_key_puts_off_contradicts_nothing_yet(ledger, tmp_path):
    derive(ledger, fact("Later", "state(a, up)", timestamp="2099-01-01T00:00:00Z"), fact("Now", "not state(a, up)"))
    (tmp_path / "pack.toml").write_text(STATES_PACK)
    (tmp_path / "states.jsonl").write_text("")
    ledger.ingest(tmp_path / "states.jsonl", pack=tmp_path / "pack.toml")
    assert [belief.formula for belief in ledger.beliefs()] == ["not state(a, up)"]
    assert ledger.check().problems == ()
