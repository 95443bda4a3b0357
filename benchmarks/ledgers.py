"""python -m benchmarks.ledgers URL: records a second into many ledgers of one database, which may be distributed.

It leaves its ledgers behind, so give it a database that is for nothing else.
"""

import sys
import time
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack
from itertools import repeat
from uuid import uuid4

from benchmarks.figures import Stopwatch
from benchmarks.ratios import derive_one
from benchmarks.rig import Place

_WRITERS = 4
_LEDGERS_EACH = 6
_SECONDS = 20


def _write(url: str) -> float:
    with ExitStack() as stack:
        ledgers = [stack.enter_context(Place(url, uuid4().hex).create()) for _ in range(_LEDGERS_EACH)]
        for ledger in ledgers:
            derive_one(ledger, 0, Stopwatch())
        started, number = time.perf_counter(), 0
        while (seconds := time.perf_counter() - started) < _SECONDS:
            number += 1
            derive_one(ledgers[number % _LEDGERS_EACH], number, Stopwatch())
        return number / seconds


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    with ProcessPoolExecutor(_WRITERS) as writers:
        rate = sum(writers.map(_write, repeat(sys.argv[1], _WRITERS)))
    print(f"{rate:.0f} verified 7-node records a second: {_WRITERS} writers, {_WRITERS * _LEDGERS_EACH} ledgers")
