"""Runs the solver in a child process, so that its crash, its hunger or its refusal to stop never harms the caller.

A child is a fresh interpreter: forking would copy the caller's locks and database sockets, and multiprocessing's
spawn would run the caller's `__main__` again. Children are kept for the next call, since loading z3 is slow.
"""

import atexit
import os
import signal
import socket
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from multiprocessing.connection import Connection
from typing import Any, TypeVar, cast

import psutil

from ledger.core.solver.child import Reply
from ledger.core.solver.results import Answer, Limits
from ledger.errors import LedgerError

T = TypeVar("T")

CHILDREN = max(2, min(4, os.cpu_count() or 1))
_START_SECONDS = 120
_GRACE_SECONDS = 1.0  # For z3 to notice its own timeout, which spares the child.
_WATCH_SECONDS = 0.1
_IDLE_BYTES = 256 * 2**20  # A child that has grown past this is not kept.
_BOOT = (
    "import sys; sys.path[:] = sys.argv[3:]; "
    "from ledger.core.solver.child import serve; serve(int(sys.argv[1]), int(sys.argv[2]))"
)


class Stopped(LedgerError):
    """The call ended without a value: `answer` is TIMEOUT or UNKNOWN."""

    def __init__(self, answer: Answer, reason: str) -> None:
        super().__init__(reason)
        self.answer = answer
        self.reason = reason


def run(function: Callable[..., T], args: Sequence[object], limits: Limits) -> T:
    """`function(*args)` in a child, within the limits. Raises the function's BadInput, or Stopped.

    The function must be at the top of a module, and its arguments and value must pickle. Time spent waiting for a
    child or starting one is not counted, nor is the memory that the child held before the call.
    """
    return cast("T", _pool.call(function, args, limits, yields=False))


def run_to_best(function: Callable[..., Iterator[T]], args: Sequence[object], limits: Limits) -> T:
    """As `run`, for a generator of ever better values: the last that it yielded, even if it was then stopped."""
    return cast("T", _pool.call(function, args, limits, yields=True))


class _Child:
    def __init__(self) -> None:
        ours, theirs = socket.socketpair()
        with ours, theirs:
            self.process = subprocess.Popen(
                [sys.executable, "-P", "-c", _BOOT, str(theirs.fileno()), str(os.getpid()), *map(str, sys.path)],
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                pass_fds=[theirs.fileno()],
                start_new_session=True,  # Ctrl-C is for the caller to handle.
                env={**os.environ, "MALLOC_ARENA_MAX": "1"},  # Else each thread reserves 64 MB of the limit.
            )
            ours.setblocking(True)  # Whatever socket.setdefaulttimeout says.
            self.line = Connection(ours.detach())
        self.busy = False

    def call(self, function: Callable[..., object], args: Sequence[object], limits: Limits, yields: bool) -> object:
        seconds = limits.timeout_ms / 1000 + _GRACE_SECONDS
        memory_bytes = limits.memory_mb * 2**20
        out_of_memory = Stopped(Answer.UNKNOWN, f"out of memory at the limit of {limits.memory_mb} MB")
        late = Stopped(Answer.UNKNOWN, f"the solver's process did not start within {_START_SECONDS} s")
        deadline, ceiling = time.monotonic() + _START_SECONDS, float("inf")
        best: list[object] = []
        self.busy = True
        try:
            self._send((function, tuple(args), yields, seconds, memory_bytes))
            while True:
                if not self.line.poll(_WATCH_SECONDS):
                    if time.monotonic() > deadline:
                        raise late
                    if self.resident_bytes() > ceiling:
                        raise out_of_memory
                    continue
                match self._receive():
                    case Reply.STARTED, _:
                        late = Stopped(Answer.TIMEOUT, f"no answer within {limits.timeout_ms} ms")
                        deadline, ceiling = time.monotonic() + seconds, self.resident_bytes() + memory_bytes
                    case Reply.VALUE, value:
                        best = [value]
                    case Reply.DONE, _:
                        self.busy = False
                        return best[0]
                    case Reply.REFUSED, error:
                        self.busy = False
                        raise error
                    case Reply.OUT_OF_MEMORY, _:
                        raise out_of_memory
                    case _, problem:
                        raise Stopped(Answer.UNKNOWN, f"the solver failed: {problem}")
        except Stopped:
            if best:
                return best[0]
            raise

    def _send(self, request: object) -> None:
        try:
            self.line.send(request)
        except OSError:
            raise self._death() from None

    def _receive(self) -> tuple[Reply, Any]:
        try:
            return cast("tuple[Reply, Any]", self.line.recv())
        except (EOFError, OSError):
            raise self._death() from None

    def _death(self) -> Stopped:
        with suppress(subprocess.TimeoutExpired):
            self.process.wait(1)
        self.close()
        code = self.process.returncode
        if code == -signal.SIGALRM:
            return Stopped(Answer.TIMEOUT, "no answer within the time limit")
        how = signal.strsignal(-code) if code < 0 else f"exit status {code}"
        return Stopped(Answer.UNKNOWN, f"the solver's process died ({how}): it crashed or ran out of memory")

    def resident_bytes(self) -> int:
        try:
            return psutil.Process(self.process.pid).memory_info().rss
        except psutil.Error:
            return 0

    def close(self) -> None:
        self.process.kill()
        self.process.wait()
        self.line.close()


class _Pool:
    def __init__(self) -> None:
        self._turns = threading.BoundedSemaphore(CHILDREN)
        self._idle: list[_Child] = []  # Only appended to and popped, which need no lock.

    def call(self, function: Callable[..., object], args: Sequence[object], limits: Limits, yields: bool) -> object:
        with self._turns:
            child = self._take()
            try:
                return child.call(function, args, limits, yields)
            finally:
                if child.busy or child.resident_bytes() > _IDLE_BYTES:
                    child.close()
                else:
                    self._idle.append(child)

    def _take(self) -> _Child:
        with suppress(IndexError):
            while (child := self._idle.pop()).process.poll() is not None:
                child.close()
            return child
        try:
            return _Child()
        except OSError as error:
            raise Stopped(Answer.UNKNOWN, f"the solver's process could not start: {error}") from None

    def close(self) -> None:
        with suppress(IndexError):
            while True:
                self._idle.pop().close()

    def disown(self) -> None:
        """After a fork, the children still belong to the original, and its turns to threads that were not copied."""
        self._turns = threading.BoundedSemaphore(CHILDREN)
        for child in self._idle:
            child.line.close()
            child.process.poll()  # Finds that it is not ours, and so will not warn that it still runs.
        self._idle = []


_pool = _Pool()
atexit.register(_pool.close)
os.register_at_fork(after_in_child=_pool.disown)
