"""`reason-worker` as a child of the server. It ends when its standard input does, so even if the server is killed."""

import logging
import os
import signal
import subprocess
import sys
import threading
import time
from importlib.metadata import distribution

log = logging.getLogger("ledger.server")

_RESTART_SECONDS = 5


class Worker:
    def __init__(self) -> None:
        self._start()

    def _start(self) -> None:
        self._started_at = time.monotonic()
        # In a session of its own, since Ctrl-C is for the server to handle.
        command = [sys.executable, "-P", "-m", __name__, "--all"]
        self._process = subprocess.Popen(command, stdin=subprocess.PIPE, start_new_session=True)

    @property
    def failed(self) -> bool:
        """Whether it gave up, as it does when its login lacks a role. Starting it again would not help."""
        return (self._process.poll() or 0) > 0

    def tend(self) -> bool:
        """Start it again if it was killed. Returns False if it has failed."""
        ended = self._process.poll() is not None
        if ended and not self.failed and time.monotonic() - self._started_at > _RESTART_SECONDS:
            log.warning("the reason-worker was stopped, and is started again")
            self.close()
            self._start()
        return not self.failed

    def ask_to_stop(self) -> None:
        self._process.terminate()

    def close(self) -> None:
        self._process.communicate()


def _stop_with_parent() -> None:
    os.read(0, 1)
    os.kill(os.getpid(), signal.SIGTERM)


if __name__ == "__main__":
    threading.Thread(target=_stop_with_parent, daemon=True).start()
    distribution("belief-ledger").entry_points["reason-worker"].load()()
