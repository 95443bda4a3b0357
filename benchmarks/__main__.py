"""python -m benchmarks [PART ...] [--scale X] [--url URL] [--json FILE]"""

import argparse
import json
import os
import platform
import sys
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from pathlib import Path

import psycopg

from benchmarks import depth, growth, latency, meaning, ratios, shapes, talk, users
from benchmarks.baselines import HAS_PEER
from benchmarks.figures import HEADING, WrongResult
from benchmarks.rig import WORDS_ALONE, Rig

PARTS = {
    "derive": ratios.derive,
    "derive-file": ratios.derive_file,
    "ingest": ratios.ingest,
    "reason": ratios.reason,
    "why": ratios.why,
    "retract": ratios.retract,
    "observe": talk.observe,
    "context": talk.context,
    "hook": talk.hook,
    "start-up": latency.start_up,
    "http": latency.http,
    "users": users.users,
    "bystander": latency.bystander,
    "depth": depth.depth,
    "shapes": shapes.shapes,
    # Last, since the big ledger that they share keeps the server busy with vacuum and checkpoints.
    "growth": growth.growth,
    "newcomer": growth.newcomer,
    "memory": growth.memory,
}
ON_REQUEST = {"ten-million": partial(growth.growth, full_size=10_000_000), "meaning": meaning.meaning}


def main() -> None:
    options = _options()
    os.environ.update(WORDS_ALONE)
    if not HAS_PEER:
        print(
            "ftl-reasons is not installed, so nothing is compared with it. `make bench` installs it.", file=sys.stderr
        )
    with ExitStack() as stack:
        rig = Rig(stack, options.url, options.scale)
        setup = (
            f"PostgreSQL {rig.setting('server_version')}, shared_buffers {rig.setting('shared_buffers')}, fsync on; "
            f"Python {platform.python_version()}; {os.cpu_count()} cores; scale {options.scale:g}"
        )
        print(f"{setup}\n\n{HEADING}", flush=True)
        figures = []
        for part in options.parts or PARTS:
            for measured in (PARTS | ON_REQUEST)[part](rig):
                figure = measured if options.scale == 1 else replace(measured, at_most=None)
                print(figure.as_row(), flush=True)
                figures.append({"part": part} | figure.as_json())
                if options.json:  # After each figure, since a run is long and may be cut short.
                    options.json.write_text(json.dumps({"setup": setup, "figures": figures}, indent=2) + "\n")


def _options() -> argparse.Namespace:
    parser = argparse.ArgumentParser("python -m benchmarks", description="Measure the ledger, and print a table.")
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"all by default: {', '.join(PARTS)}")
    parser.add_argument("--scale", type=float, default=1, metavar="X", help="multiplies the sizes; targets are for 1")
    parser.add_argument("--url", help="a server to make databases on; by default an embedded one of the run's own")
    parser.add_argument("--json", type=Path, metavar="FILE", help="also write the figures here")
    options = parser.parse_args()
    if unknown := [part for part in options.parts if part not in PARTS | ON_REQUEST]:
        parser.error(f"no part is called {unknown[0]}. There are: {', '.join(PARTS | ON_REQUEST)}")
    if not options.scale > 0:
        parser.error("--scale must be more than 0")
    if options.json and not os.access(options.json.parent, os.W_OK):
        parser.error(f"cannot write in {options.json.parent}")
    return options


if __name__ == "__main__":
    try:
        main()
    except (WrongResult, psycopg.Error) as error:
        sys.exit(f"error: {error}")
