"""Time and memory to write, explain and retract deep graphs, at three sizes each. It reads /proc, so it needs Linux."""

import os
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace

import psycopg

from benchmarks import workload
from benchmarks.figures import Figure, Stopwatch, expect
from benchmarks.peak import peak_mib
from benchmarks.rig import Place, Rig

_SHAPES = {
    "diamonds": (workload.diamonds, (50, 100, 200)),
    "steps in a chain": (lambda length: workload.chains(1, length), (2500, 5000, 10_000)),
}


def depth(rig: Rig) -> Iterator[Figure]:
    """Each size is compared with the one before, which is half of it. Each has a process and a backend of its own."""
    with rig.database() as url, ProcessPoolExecutor(1, max_tasks_per_child=1) as fresh_process:
        for shape, (graph, full_sizes) in _SHAPES.items():
            before: list[Figure] = []
            for full_size in full_sizes:
                size = rig.size(full_sizes[0]) * full_size // full_sizes[0]
                place = Place(url, f"{size:,} {shape}")
                figures = fresh_process.submit(_measure, place, graph(size), rig.is_own_server).result()
                halves = {n: {"against": "half as many", "baseline": half.value} for n, half in enumerate(before)}
                yield from (replace(figure, **halves.get(n, {})) for n, figure in enumerate(figures))
                before = figures


def _measure(place: Place, graph: workload.Json, server_is_here: bool) -> list[Figure]:
    watch = Stopwatch()
    with place.create() as ledger:
        with watch:
            outcome = ledger.derive(graph)
        with watch:
            proof = ledger.why(outcome.belief_id)
        with watch:
            fallen = ledger.retract(outcome.nodes["E"], reason="benchmark")
        peaks = {"client": os.getpid()} | ({"server": _newest_backend(place)} if server_is_here else {})
        memory = [Figure(f"{place.name}: the {who}'s peak memory", peak_mib(pid), "MiB") for who, pid in peaks.items()]
    wanted = "supported", len(outcome.nodes), len(graph["derived_nodes"]) + 1
    expect((outcome.status, len(proof.nodes), len(fallen)), wanted, f"{place.name}: status, proof and fallen")
    works = zip(("write and verify", "explain", "retract"), watch.samples, strict=True)
    return [*(Figure(f"{place.name}: {work}", seconds) for work, seconds in works), *memory]


def _newest_backend(place: Place) -> int:
    with psycopg.connect(place.url) as connection:
        ((pid,),) = connection.execute(
            "SELECT pid FROM pg_stat_activity WHERE datname = current_database() "
            "AND application_name = 'belief-ledger' ORDER BY backend_start DESC LIMIT 1"
        )
    return pid
