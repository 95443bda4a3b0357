"""Time and memory to write, explain and retract deep graphs, at three sizes each: python benchmarks/depth.py"""

import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from resource import RUSAGE_SELF, getrusage

import psycopg

from ledger import Ledger
from ledger.store import migrate
from ledger.store.embedded import EmbeddedServer

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

import graphs
from records import add_sources

SIZES = {"diamonds": (50, 100, 200), "chain": (2500, 5000, 10_000)}


def server_peak_kib(url, name):
    """The most that the connection's server process has held, which counts the shared buffers that it touched."""
    with psycopg.connect(url) as connection:
        (pid,) = connection.execute("SELECT pid FROM pg_stat_activity WHERE application_name = %s", [name]).fetchone()
    status = Path(f"/proc/{pid}/status").read_text()
    return int(status.partition("VmHWM:")[2].split()[0])


def measure(url, shape, size):
    name = f"{shape}-{size}"
    graph = getattr(graphs, shape)(size)
    with Ledger.open(f"{url}&application_name={name}", name=name) as ledger:
        add_sources(ledger)
        marks = [time.perf_counter()]
        outcome = ledger.derive(graph)
        marks.append(time.perf_counter())
        proof = ledger.why(outcome.belief_id)
        marks.append(time.perf_counter())
        fallen = ledger.retract(outcome.nodes["E"], reason="benchmark")
        marks.append(time.perf_counter())
        server = server_peak_kib(url, name)
    if (outcome.status, len(proof.nodes), len(fallen)) != (
        "supported",
        len(outcome.nodes),
        len(graph["derived_nodes"]) + 1,
    ):
        raise SystemExit(f"{name} gave a wrong result")
    seconds = " | ".join(f"{marks[n + 1] - marks[n]:.2f} s" for n in range(3))
    client = getrusage(RUSAGE_SELF).ru_maxrss
    return f"| {shape}, {size:,} | {len(outcome.nodes):,} | {seconds} | {client // 1024} MiB | {server // 1024} MiB |"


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
