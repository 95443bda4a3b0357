"""Time and memory to write, explain and retract deep graphs, at three sizes each. It reads /proc, so it needs Linux."""

import os
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from itertools import pairwise
from pathlib import Path

import psycopg

from ledger import Ledger
from ledger.store import migrate
from ledger.store.embedded import EmbeddedServer

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

import graphs
from records import add_sources

SIZES = {"diamonds": (50, 100, 200), "chain": (2500, 5000, 10_000)}


def server_process(url, name):
    with psycopg.connect(url) as connection:
        return connection.execute("SELECT pid FROM pg_stat_activity WHERE application_name = %s", [name]).fetchone()[0]


def processor_seconds(pids):
    return sum(int(Path(f"/proc/{pid}/schedstat").read_text().split()[0]) for pid in pids) / 1e9


def peak_mib(pid):
    return int(Path(f"/proc/{pid}/status").read_text().partition("VmHWM:")[2].split()[0]) // 1024


def measure(url, shape, size):
    name = f"{shape}-{size}"
    graph = getattr(graphs, shape)(size)
    with Ledger.open(f"{url}&application_name={name}", name=name) as ledger:
        add_sources(ledger)
        pids = os.getpid(), server_process(url, name)
        marks = [processor_seconds(pids)]
        outcome = ledger.derive(graph)
        marks.append(processor_seconds(pids))
        proof = ledger.why(outcome.belief_id)
        marks.append(processor_seconds(pids))
        fallen = ledger.retract(outcome.nodes["E"], reason="benchmark")
        marks.append(processor_seconds(pids))
        memory = [f"{peak_mib(pid)} MiB" for pid in pids]
    expected = "supported", len(outcome.nodes), len(graph["derived_nodes"]) + 1
    if (outcome.status, len(proof.nodes), len(fallen)) != expected:
        raise SystemExit(f"{name} gave a wrong result")
    times = [f"{end - start:.2f} s" for start, end in pairwise(marks)]
    return f"| {shape}, {size:,} | {len(outcome.nodes):,} | {' | '.join(times + memory)} |"


def main():
    with tempfile.TemporaryDirectory() as home:
        server = EmbeddedServer(Path(home))
        try:
            migrate.upgrade(server.start())
            print("| graph | nodes | write and verify | explain | retract | client's peak | server's peak |")
            print("|---" * 7 + "|")
            with ProcessPoolExecutor(1, max_tasks_per_child=1) as fresh_process:
                for shape, sizes in SIZES.items():
                    for size in sizes:
                        print(fresh_process.submit(measure, server.url, shape, size).result())
        finally:
            server.stop()


if __name__ == "__main__":
    main()
