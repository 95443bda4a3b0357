"""Whether cost follows the size of the ledger, or that of the database around it."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path
from statistics import median

import psycopg

from benchmarks import workload
from benchmarks.figures import Figure, Stopwatch, expect, race
from benchmarks.ratios import derive_one, explain_one, pass_over
from benchmarks.rig import Place, Rig
from ledger import Ledger

_SMALL, _MEDIUM, _BIG = 10_000, 100_000, 1_000_000
_NEW_FACTS = 100


@dataclass(frozen=True, slots=True)
class Grown:
    """A ledger that is alone in its database: a fact and a step for each line. Peaks are the commands', in MiB."""

    place: Place
    lines: int
    stored_bytes: int
    ingest_peak: float
    reason_peak: float

    @property
    def nodes(self) -> int:
        return 2 * self.lines

    def job(self, number: int) -> str:
        """Successive numbers land far apart, so that no round finds its pages warm from the round before."""
        return f"J-{int(number * 0.6180339887 % 1 * self.lines)}"


@cache
def _grown(rig: Rig, full_size: int) -> Grown:
    """Built once a run, by `ledger ingest` and `ledger reason`."""
    place, lines = Place(rig.stack.enter_context(rig.database())), rig.size(full_size // 2, least=10)
    place.create().close()
    empty = _table_bytes(place)
    log = workload.write_log(rig.folder / "gateway.log", range(lines))
    (ingested,), ingest_peak = place.weighed_command("ingest", log, "--pack", workload.PACK)
    expect(ingested["stored"], lines, "facts stored")
    derived, reason_peak, complete = 0, 0.0, False
    while not complete:  # A pass stops at a bound, and the next goes on.
        (done,), peak = place.weighed_command("reason")
        derived, reason_peak, complete = derived + done["derived"], max(reason_peak, peak), done["complete"]
        expect(complete or done["derived"] > 0, True, "a pass that is cut short has written something")
    expect(derived, lines, "steps stored")
    return Grown(place, lines, _table_bytes(place) - empty, ingest_peak, reason_peak)


def _table_bytes(place: Place) -> int:
    with psycopg.connect(place.url) as connection:
        ((size,),) = connection.execute(
            "SELECT sum(pg_total_relation_size(oid))::bigint FROM pg_class "
            "WHERE relkind = 'r' AND relnamespace = 'ledger_private'::regnamespace"
        )
    return size


def growth(rig: Rig, full_size: int = _BIG) -> Iterator[Figure]:
    big, small = sizes = _grown(rig, full_size), _grown(rig, _SMALL)
    yield Figure(f"a node with its indexes, at {big.nodes:,} nodes", big.stored_bytes / big.nodes, "bytes", at_most=800)
    with big.place.open() as big_ledger, small.place.open() as small_ledger:
        ledgers = big_ledger, small_ledger

        def compare(work: str, act: Callable[..., object], at_most: float | None = 1.5, **rounds: int) -> Figure:
            at_big, at_small = race(*(partial(act, *each) for each in zip(ledgers, sizes, strict=True)), **rounds)
            return Figure(f"{work}, at {big.nodes:,} nodes", at_big, "s", f"at {small.nodes:,}", at_small, at_most)

        def write(ledger: Ledger, _: Grown, number: int, watch: Stopwatch) -> None:
            conclusions[ledger].append(derive_one(ledger, number, watch))

        def explain(ledger: Ledger, _: Grown, number: int, watch: Stopwatch) -> None:
            explain_one(ledger, conclusions[ledger][number % len(conclusions[ledger])], watch)

        def apply(ledger: Ledger, grown: Grown, number: int, watch: Stopwatch) -> None:
            first = grown.lines + number * _NEW_FACTS
            pass_over(rig, ledger, range(first, first + _NEW_FACTS), watch)

        conclusions: dict[Ledger, list[int]] = {ledger: [] for ledger in ledgers}
        brief = {"rounds": rig.size(300, least=10), "warm_up": 10, "turn": 10}
        yield compare("the first search after the load", _search, None, rounds=1, warm_up=0)
        for each in sizes:
            each.place.command("index")
        yield compare("look-up by a pattern", _look_up, **brief)
        yield compare("search, with two matches", _search, **brief)
        yield compare("`why` on an old 3-node proof", _explain_old, **brief)
        yield compare(f"a pass over {_NEW_FACTS} new facts", apply, rounds=5, warm_up=1)
        yield compare("one 7-node record", write, rounds=rig.size(50, least=10), warm_up=10, turn=10)
        yield compare("`why` on a 7-node proof", explain, **brief)


def _look_up(ledger: Ledger, grown: Grown, number: int, watch: Stopwatch) -> None:
    pattern = f"http_error('{grown.job(number)}', 429, _)"
    with watch:
        found = ledger.beliefs(pattern)
    expect(len(found), 1, pattern)


def _search(ledger: Ledger, grown: Grown, number: int, watch: Stopwatch) -> None:
    """Half of all the nodes have the query's other words."""
    query = f"was {grown.job(number + 1000)} rate limited?"
    with watch:
        found = ledger.search(query)
    expect(len(found.matches), 2, query)


def _explain_old(ledger: Ledger, grown: Grown, number: int, watch: Stopwatch) -> None:
    """The steps follow the rule and the facts."""
    node_id = 2 + grown.lines + int(grown.job(number + 2000).removeprefix("J-"))
    with watch:
        proof = ledger.why(node_id)
    expect((proof.status, len(proof.nodes)), ("supported", 3), "a proof's status and nodes")


def newcomer(rig: Rig) -> Iterator[Figure]:
    """Each round has a new ledger and a new connection, so no plan and no statistic has met that ledger before."""
    big = _grown(rig, _BIG)
    works = (
        "first write",
        "first `why`",
        f"first pass, over {_NEW_FACTS} facts",
        "first search",
        "first retraction",
        "first `check`",
    )
    with ExitStack() as stack:
        urls = big.place.url, stack.enter_context(rig.database())
        watches = [[Stopwatch() for _ in works] for _ in urls]
        for number in range(1 + rig.size(9, least=2)):
            for url, each in zip(urls, watches, strict=True):
                _begin(rig, Place(url, f"newcomer-{number}"), number, *each)
    for work, *pair in zip(works, *watches, strict=True):
        crowded, alone = (median(watch.samples[1:]) for watch in pair)
        yield Figure(f"a new ledger's {work}, beside {big.nodes:,} nodes", crowded, "s", "in a new database", alone)


def _begin(rig: Rig, place: Place, number: int, *watches: Stopwatch) -> None:
    writing, explaining, reasoning, searching, retracting, checking = watches
    with place.create() as ledger:
        explain_one(ledger, derive_one(ledger, number, writing), explaining)
        pass_over(rig, ledger, range(_NEW_FACTS), reasoning, records=1)
        with searching:
            found = ledger.search("was J-41 rate limited?")
        with retracting:
            changes = ledger.retract(1, reason="benchmark")
        with checking:
            problems = ledger.check().problems
    expect((len(found.matches), len(changes), problems), (2, 5, ()), "matches, nodes that fell, and problems")


def memory(rig: Rig) -> Iterator[Figure]:
    big, medium = sizes = _grown(rig, _BIG), _grown(rig, _MEDIUM)

    def figure(command: str, at_big: float, at_medium: float) -> Figure:
        work = f"peak memory of `ledger {command}`, at {big.nodes:,} nodes"
        return Figure(work, at_big, "MiB", f"at {medium.nodes:,}", at_medium, 1.5)

    yield figure("ingest", big.ingest_peak, medium.ingest_peak)
    yield figure("reason", big.reason_peak, medium.reason_peak)
    for command, weigh in ("check", _check), ("dump", partial(_dump, rig.folder / "dump.jsonl")):
        watch = Stopwatch()
        yield figure(command, *(weigh(grown, watch) for grown in sizes))
        at_big, at_medium = watch.samples
        yield Figure(f"`ledger {command}`, at {big.nodes:,} nodes", at_big, "s", f"at {medium.nodes:,}", at_medium)


def _check(grown: Grown, watch: Stopwatch) -> float:
    """It exits with 0 only if it found no problem."""
    with watch:
        (report,), peak = grown.place.weighed_command("check")
    expect(report["verdicts"]["replayed"] >= grown.lines, True, "every step was replayed")
    return peak


def _dump(file: Path, grown: Grown, watch: Stopwatch) -> float:
    with watch:
        (dumped,), peak = grown.place.weighed_command("dump", "--out", file)
    file.unlink()
    expect(dumped["nodes"] > grown.nodes, True, "every node was dumped")
    return peak
