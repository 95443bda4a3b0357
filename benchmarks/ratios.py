"""The ledger against bare rows and against the peer."""

from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from functools import partial
from itertools import product

from benchmarks import workload
from benchmarks.baselines import HAS_PEER, Bare, Peer
from benchmarks.figures import Figure, Stopwatch, expect, race
from benchmarks.rig import Place, Rig
from benchmarks.workload import PACK, seven_nodes
from ledger import Ledger

_BULK_ROUNDS = 3
_CHAINS = 40


def derive_one(ledger: Ledger, number: int, watch: Stopwatch) -> int:
    """Returns the id of the conclusion."""
    record = seven_nodes(number)
    with watch:
        outcome = ledger.derive(record)
    expect((outcome.status, len(set(outcome.nodes.values()))), ("supported", 7), "a record's status and nodes")
    return outcome.nodes["D3"]


def explain_one(ledger: Ledger, node_id: int, watch: Stopwatch) -> None:
    with watch:
        proof = ledger.why(node_id)
    expect((proof.status, len(proof.nodes)), ("supported", 7), "a proof's status and nodes")


@contextmanager
def _peers(rig: Rig) -> Iterator[list[Peer]]:
    """One that is left alone, as the ledger is, and one that is analyzed. Each has a database of its own."""
    with ExitStack() as stack:
        yield [
            stack.enter_context(closing(Peer(stack.enter_context(rig.database()), analyzed=analyzed)))
            for analyzed in ((False, True) if HAS_PEER else ())
        ]


def derive(rig: Rig) -> Iterator[Figure]:
    def add(peer: Peer, number: int, watch: Stopwatch) -> None:
        peer.add(seven_nodes(number), number, watch)

    with rig.database() as url, Place(url).create() as ledger, closing(Bare(url)) as bare, _peers(rig) as peers:
        ours, insert, *theirs = race(
            partial(derive_one, ledger),
            lambda number, watch: bare.insert([seven_nodes(number)], watch),
            *(partial(add, peer) for peer in peers),
            rounds=rig.size(300, least=10),
            warm_up=20,
            turn=10,
        )
    work = "one 7-node record through `Ledger.derive`"
    yield Figure(work, ours, "s", "a bare insert", insert, 9)
    yield from (Figure(work, ours, "s", peer.name, time, 1 / 5) for peer, time in zip(peers, theirs, strict=True))


def derive_file(rig: Rig) -> Iterator[Figure]:
    size = rig.size(5000)

    def records(number: int) -> list[workload.Json]:
        return [seven_nodes(n) for n in _numbers(number, size)]

    def command(number: int, watch: Stopwatch) -> None:
        place, sent = Place(url, f"round-{number}"), records(number)
        place.create().close()
        file = workload.write_records(rig.folder / "records.jsonl", sent)
        with watch:
            outcomes = place.command("derive", file)
        expect([outcome["status"] for outcome in outcomes].count("supported"), len(sent), "supported records")
        expect(len({n for outcome in outcomes for n in outcome["nodes"].values()}), 7 * len(sent), "nodes")

    with rig.database() as url, closing(Bare(url)) as bare:
        ours, inserts = race(command, lambda n, watch: bare.insert(records(n), watch), rounds=_BULK_ROUNDS, warm_up=1)
    yield Figure(f"{size:,} such records through `ledger derive`", ours, "s", "as many bare inserts", inserts, 4)


def ingest(rig: Rig) -> Iterator[Figure]:
    size = rig.size(100_000)

    def read(number: int, watch: Stopwatch) -> None:
        with Place(url, f"round-{number}").open() as ledger:
            ingest_lines(rig, ledger, _numbers(number, size), watch)

    def insert(number: int, watch: Stopwatch) -> None:
        bare.insert_batched(map(workload.line_as_input, _numbers(number, size)), watch)

    with rig.database() as url, closing(Bare(url)) as bare:
        ours, batched = race(read, insert, rounds=_BULK_ROUNDS, warm_up=1)
    yield Figure(f"ingest of {size:,} matching log lines", ours, "s", "a bare batched insert", batched, 15)


def reason(rig: Rig) -> Iterator[Figure]:
    size = rig.size(100_000)

    def apply(number: int, watch: Stopwatch) -> None:
        with Place(url, f"round-{number}").open() as ledger:
            pass_over(rig, ledger, _numbers(number, size), watch)

    def insert(number: int, watch: Stopwatch) -> None:
        bare.insert_batched(map(workload.line_as_step, _numbers(number, size)), watch)

    with rig.database() as url, closing(Bare(url)) as bare:
        ours, batched = race(apply, insert, rounds=_BULK_ROUNDS, warm_up=1)
    yield Figure(
        f"a rule pass that verifies and stores {size:,} steps", ours, "s", "a bare batched insert", batched, 20
    )


def ingest_lines(rig: Rig, ledger: Ledger, numbers: range, watch: Stopwatch) -> None:
    file = workload.write_log(rig.folder / "gateway.log", numbers)
    with watch:
        (ingested,) = ledger.ingest(file, pack=PACK)
    expect(ingested.stored, len(numbers), "facts stored")


def pass_over(rig: Rig, ledger: Ledger, numbers: range, watch: Stopwatch, records: int = 0) -> None:
    """Only the pass is timed. It also draws the conclusion of each of some 7-node `records` by a shorter way."""
    ingest_lines(rig, ledger, numbers, Stopwatch())
    with watch:
        done = ledger.reason()
    expect((done.derived, done.complete), (len(numbers) + records, True), "a pass's steps, and whether it was complete")
    backlog = ledger.status().backlog
    expect(backlog.awaiting_checker + backlog.awaiting_grader, 0, "steps left pending")
    for number in (numbers[0], numbers[-1]):
        expect(len(ledger.beliefs(f"rate_limited('J-{number}')")), 1, "supported conclusions of a line")


def why(rig: Rig) -> Iterator[Figure]:
    stored = rig.size(200, least=10)

    def explain(peer: Peer, number: int, watch: Stopwatch) -> None:
        expect(peer.explain("D3", number % stored, watch), 7, "the peer's proof")

    with rig.database() as url, Place(url).create() as ledger, closing(Bare(url)) as bare, _peers(rig) as peers:
        conclusions = [derive_one(ledger, number, Stopwatch()) for number in range(stored)]
        bare.insert(map(seven_nodes, range(stored)), Stopwatch())
        for peer, number in product(peers, range(stored)):
            peer.add(seven_nodes(number), number, Stopwatch())
        ours, select, *theirs = race(
            lambda n, watch: explain_one(ledger, conclusions[n % stored], watch),
            lambda n, watch: expect(bare.select(n % stored, watch), seven_nodes(n % stored), "the bare row"),
            *(partial(explain, peer) for peer in peers),
            rounds=10 * stored,
            warm_up=20,
            turn=10,
        )
    work = "`why` on a 7-node proof"
    yield Figure(work, ours, "s", "a key select", select, 6)
    yield from (Figure(work, ours, "s", peer.name, time) for peer, time in zip(peers, theirs, strict=True))


def retract(rig: Rig) -> Iterator[Figure]:
    length = rig.size(2000 // _CHAINS)
    record, reached = workload.chains(_CHAINS, length), _CHAINS * length

    def withdraw(_: int, watch: Stopwatch) -> None:
        with watch:
            changes = ledger.retract(outcome.nodes["E"], reason="benchmark")
        expect([change.status for change in changes].count("undermined"), reached, "steps that fell")
        ledger.restore(outcome.nodes["E"], reason="benchmark")

    def withdraw_from(peer: Peer, _: int, watch: Stopwatch) -> None:
        expect(peer.retract_and_restore("E", 0, watch), reached + 1, "nodes that fell in the peer")

    with rig.database() as url, Place(url).create() as ledger, _peers(rig) as peers:
        outcome = ledger.derive(record)
        expect(outcome.status, "supported", "the graph")
        for peer in peers:
            peer.add(record, 0, Stopwatch())
        ours, *theirs = race(withdraw, *(partial(withdraw_from, peer) for peer in peers), rounds=3, warm_up=1)
    work = f"a retraction that reaches {reached:,} nodes"
    figures = [Figure(work, ours, "s", peer.name, time, 1 / 20) for peer, time in zip(peers, theirs, strict=True)]
    yield from figures or [Figure(work, ours)]


def _numbers(round_number: int, size: int) -> range:
    """A round's own numbers. Round 0 is the warm-up, which need not be long."""
    return range(round_number * size, round_number * size + (size if round_number else -(-size // 20)))
