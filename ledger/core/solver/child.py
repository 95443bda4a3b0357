"""The process in which the solver runs. `isolation.py` starts it, and is the only one to talk to it."""

import os
import pickle
import resource
import signal
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from enum import Enum, auto
from importlib import import_module
from multiprocessing.connection import Connection
from typing import Any

import psutil

from ledger.errors import BadInput


class Reply(Enum):
    """What the child says, each with one value."""

    STARTED = auto()
    VALUE = auto()
    DONE = auto()
    REFUSED = auto()
    OUT_OF_MEMORY = auto()
    FAILED = auto()


def serve(descriptor: int, parent: int) -> None:
    """Answer calls until the parent hangs up or dies, or a call fails and leaves z3 in a state that nobody knows."""
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    signal.signal(signal.SIGALRM, signal.SIG_DFL)
    sys.setrecursionlimit(10_000)
    threading.Thread(target=_follow, args=(parent,), daemon=True).start()
    with Connection(descriptor) as line, suppress(EOFError, OSError):
        while True:
            request = line.recv_bytes()
            try:
                _answer(request, line)
            except BadInput as error:
                line.send((Reply.REFUSED, _portable(error)))
            except Exception as error:
                starved = isinstance(error, MemoryError) or "out of memory" in str(error) or "bad_alloc" in str(error)
                line.send((Reply.OUT_OF_MEMORY if starved else Reply.FAILED, f"{type(error).__name__}: {error}"))
                return


def _answer(request: bytes, line: Connection) -> None:
    import_module("z3")  # Now, so that loading it is charged to neither limit.
    function, args, yields, seconds, memory_bytes = pickle.loads(request)
    line.send((Reply.STARTED, None))
    with _bounded(seconds, memory_bytes):
        for value in function(*args) if yields else [function(*args)]:
            line.send((Reply.VALUE, value))
    line.send((Reply.DONE, None))


@contextmanager
def _bounded(seconds: float, memory_bytes: int) -> Iterator[None]:
    before = resource.getrlimit(resource.RLIMIT_AS)
    # Refused past the hard limit, which then binds anyway, and on some systems always: the parent watches too.
    with suppress(ValueError, OSError, OverflowError):
        resource.setrlimit(resource.RLIMIT_AS, (psutil.Process().memory_info().vms + memory_bytes, before[1]))
    # Later than the parent's own kill. It ends an orphan whose work holds the GIL, so that `_follow` cannot run.
    signal.alarm(int(min(seconds + 2, 10**8)))
    try:
        yield
    finally:
        with suppress(ValueError, OSError):
            resource.setrlimit(resource.RLIMIT_AS, before)
        signal.alarm(0)


def _follow(parent: int) -> None:
    """Die with the parent. PR_SET_PDEATHSIG would not do: it fires when the thread that started us ends."""
    while os.getppid() == parent:
        time.sleep(0.25)
    os._exit(1)


def _portable(error: BadInput) -> Any:
    """The error, or only its message if its class does not survive pickling."""
    with suppress(Exception):
        if str(pickle.loads(pickle.dumps(error))) == str(error):
            return error
    return BadInput(str(error))
