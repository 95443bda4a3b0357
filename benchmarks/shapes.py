"""Shapes of data on which work could grow faster than the job. Each is timed at two sizes, one ten times the other."""

from collections.abc import Callable, Iterator
from statistics import median

import psycopg

from benchmarks import workload
from benchmarks.figures import Figure, Stopwatch, expect
from benchmarks.rig import Place, Rig
from benchmarks.workload import KEYED_PACK
from ledger import Ledger

_ROUNDS = 3
_READS = 20
# For each work, its time and the most that ten times the size may multiply that by.
Times = dict[str, tuple[float, float]]
_LINEAR, _FLAT = 12, 2


def shapes(rig: Rig) -> Iterator[Figure]:
    for shape, full_size in (_chain, 500), (_conflict, 500), (_heartbeats, 2000), (_changing, 1000):
        sizes = rig.size(full_size, least=10), 10 * rig.size(full_size, least=10)
        small, large = (_medians(rig, shape, size) for size in sizes)
        for work, (seconds, at_most) in large.items():
            yield Figure(work.format(sizes[1]), seconds, "s", f"{sizes[0]:,}", small[work][0], at_most)


def _medians(rig: Rig, shape: Callable[[Rig, Ledger, int], Times], size: int) -> Times:
    """Each round has a new ledger, in the same database. From the second on, its tables have been analyzed."""
    rounds = []
    with rig.database() as url:
        for number in range(1 + _ROUNDS):
            with Place(url, f"round-{number}").create() as ledger:
                rounds.append(shape(rig, ledger, size))
            with psycopg.connect(url, autocommit=True) as owner:
                owner.execute("ANALYZE")
    return {work: (median(each[work][0] for each in rounds[1:]), bound) for work, (_, bound) in rounds[0].items()}


def _timed(work: Callable[[], object], wanted: object, times: int = 1) -> float:
    watch = Stopwatch()
    for _ in range(times):
        with watch:
            found = work()
        expect(found, wanted, "the result")
    return median(watch.samples)


def _chain(_: Rig, ledger: Ledger, size: int) -> Times:
    expect(ledger.derive(workload.running_total(size)).status, "supported", "the chain")
    query = "SELECT count(claim) AS n FROM audit.beliefs WHERE status = 'supported'"
    times = {
        "listing the beliefs of a chain of {:,} steps, each with one more root": (
            _timed(lambda: len(ledger.beliefs()), 2 * size + 2),
            _LINEAR,
        ),
        "the claims of such a chain of {:,}, in `audit.beliefs`": (
            _timed(lambda: ledger.sql(query)[0]["n"], 2 * size + 2),
            _LINEAR,
        ),
    }
    expect(len(ledger.beliefs()[-1].root_evidence_ids), size + 1, "the last step's roots")
    return times


def _conflict(_: Rig, ledger: Ledger, size: int) -> Times:
    ledger.add_source("probe", "system")
    records = [workload.report(number) for number in range(size)]
    return {
        "{:,} reports of `up(a)` and `not up(a)`, a record each": (
            _timed(lambda: len(ledger.derive_all(records)), size),
            _LINEAR,
        ),
        "retracting one of {:,} such reports": (_timed(lambda: len(ledger.retract(1, reason="benchmark")), 1), _LINEAR),
        "retracting the source of half of {:,}": (
            _timed(lambda: len(ledger.retract_source("probe", reason="benchmark")), size - 1),
            _LINEAR,
        ),
    }


def _heartbeats(rig: Rig, ledger: Ledger, size: int) -> Times:
    log = workload.write_values(rig.folder / "values.log", ((number, 1) for number in range(size)))
    seconds = _timed(lambda: ledger.ingest(log, pack=KEYED_PACK)[0].stored, size)
    return {"ingest of {:,} lines that repeat one `latest_by` value": (seconds, _LINEAR)}


def _changing(rig: Rig, ledger: Ledger, size: int) -> Times:
    log = workload.write_values(rig.folder / "values.log", ((number, number % 7) for number in range(size)))
    ingest = _timed(lambda: ledger.ingest(log, pack=KEYED_PACK)[0].stored, size)
    ledger.reason()
    later = iter(range(size, size + _READS))
    return {
        "ingest of {:,} lines that change one key": (ingest, _LINEAR),
        "`beliefs` on a key with {:,} past values": (
            _timed(lambda: len(ledger.beliefs("replicas(api, _)")), 1, _READS),
            _FLAT,
        ),
        "`ask` on a key with {:,} past values": (
            _timed(lambda: len(ledger.ask("replicas(api, ?n)").values), 1, _READS),
            _FLAT,
        ),
        "a new value for a key with {:,} past values": (
            _timed(lambda: ledger.derive(workload.value(next(later))).status, "recorded", _READS),
            _FLAT,
        ),
    }
