"""What makes the worker a well-behaved process: its log, and how it stops."""

import logging
import os
import signal
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor, wait
from queue import SimpleQueue
from typing import TypeVar

from ledger.text import visible

log = logging.getLogger("workers")

_T = TypeVar("_T")
_PATIENCE_SECONDS = 6  # Within the ten that container runtimes allow.


class _Lines(logging.Formatter):
    """An error may quote stored text, which must not pass for a line of the log or command a terminal."""

    def formatTime(self, record: logging.LogRecord, datefmt: str | None = None) -> str:  # noqa: N802
        return time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(record.created))

    def format(self, record: logging.LogRecord) -> str:
        return "\n    ".join(map(visible, super().format(record).split("\n")))


def log_to_stderr() -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(_Lines("%(asctime)s %(levelname)-7s %(message)s"))
    log.addHandler(handler)
    log.setLevel(logging.INFO)
    log.propagate = False


def until_signalled(work: Callable[[threading.Event], _T]) -> _T:
    """Run `work`, and set its event on SIGTERM or SIGINT. If it then hangs on a silent database, leave without it."""
    stopping = threading.Event()
    # A handler may interrupt this thread anywhere, and of the ways to wake it only SimpleQueue is safe then.
    news: SimpleQueue[signal.Signals | Future[_T]] = SimpleQueue()
    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, lambda received, _: news.put(signal.Signals(received)))
    with ThreadPoolExecutor(1) as pool:
        running = pool.submit(work, stopping)
        running.add_done_callback(news.put)
        if isinstance(first := news.get(), signal.Signals):
            stopping.set()
            log.info("stopping on %s", first.name)
            if wait([running], _PATIENCE_SECONDS).not_done:
                log.warning("the database does not answer. Any lease that this worker holds is left to run out")
                os._exit(0)
    return running.result()
