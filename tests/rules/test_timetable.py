"""Coverage and late records find the windows that they touch, without a rule's whole join."""

import random
from datetime import UTC, datetime, timedelta

import pytest

from ledger.rules import queries, timetable
from records import believed, derive, fact

RULE = "watched(?h) and started(?j, ?h, ?t) and absent(outage, log, ?t, ?t + 2h) -> quiet(?j)"


def at(hour):
    return (datetime(2024, 1, 1, tzinfo=UTC) + timedelta(hours=hour)).isoformat()


@pytest.fixture(autouse=True)
def _small_blocks(monkeypatch, tell):
    monkeypatch.setattr(timetable, "_BLOCK", 2)
    monkeypatch.setattr(timetable, "_MOST_RANGES", 2)
    tell(RULE)
    tell("watched(db1)")


@pytest.mark.parametrize("seed", range(3))
def test_no_window_is_missed_in_whatever_order_things_arrive(ledger, tell, seed):
    chance = random.Random(seed)
    starts, covered, outages = {}, set(), {}
    for turn in range(30):
        hour, event = chance.randrange(12), chance.choice(["job", "job", "coverage", "outage", "mistake"])
        if event == "job":
            tell(f"started(j{turn}, db1, {at(hour)})")
            starts[f"quiet(j{turn})"] = hour
        elif event == "coverage":
            tell(f"covered(log, {at(hour)}, {at(hour + 4)})", "probe")
            covered.update(range(hour, hour + 4))
        elif event == "outage":
            outages[tell("outage", timestamp=at(hour))] = hour
        elif outages:
            ledger.retract(outages.popitem()[0], reason="a false alarm")
        if chance.random() < 0.7:
            assert ledger.reason().complete
            clear = (job for job, t in starts.items() if not any(t <= each <= t + 2 for each in outages.values()))
            assert believed(ledger, "quiet(_)") == sorted(
                job for job in clear if {starts[job], starts[job] + 1} <= covered
            )


def test_coverage_reads_only_the_facts_near_its_span(ledger, tell, reason, monkeypatch):
    derive(ledger, *(fact(f"job {n}", f"started(j{n}, db1, {at(10 * n)})") for n in range(40)))
    assert reason() == 0
    tell(f"covered(log, {at(200)}, {at(202)})", "probe")
    read, usable = [], queries.usable

    def counting(*args):
        found = usable(*args)
        read.extend(each for some in found for each in some)
        return found

    monkeypatch.setattr(queries, "usable", counting)
    assert reason() == 1
    assert len(read) == 3  # One block, and the host.
