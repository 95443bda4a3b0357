"""What a process's workers share, and the two connections that each of its threads has."""

import hashlib
import os
import threading
from collections.abc import Callable
from datetime import timedelta
from importlib.metadata import version

from ledger.db.address import configured_url
from ledger.db.link import Link
from workers.jobs import within_reach
from workers.schedule import Schedule

THREADS = 3
_LONGEST_PAUSE = timedelta(seconds=2)
_MODELS = ("ENTAILMENT_MODEL", "EMBEDDING_MODEL")
_OF_A_ROLE = ("URL", "MODEL", "MAX_TOKENS")


class Crew:
    """With no `schedule`, each job is owed one run and no more. `setup` differs for workers that could do more."""

    def __init__(self, schedule: Schedule | None, term: timedelta, stopping: threading.Event) -> None:
        self.schedule, self.term, self.stopping = schedule, term, stopping
        self.jobs = within_reach()
        settings = (*_MODELS, *(f"{role}_{name}" for role in ("PROPOSER", "JUDGE") for name in _OF_A_ROLE))
        known = version("belief-ledger"), [os.environ.get(f"LEDGER_{name}") for name in settings]
        self.setup = hashlib.sha256(repr(known).encode()).hexdigest()[:16]
        self.others_wait: Callable[[], bool] = lambda: False
        # A job that has failed may be one that kills its worker. Two such never run together, so it parks no other.
        self.trying_again = threading.Lock()
        # A model may take minutes, so one thread is kept for work that needs none.
        self.asking_models = threading.Semaphore(THREADS - 1)
        self._links: dict[tuple[int, str], Link] = {}

    @property
    def pause(self) -> timedelta:
        """How long to leave between looks, so that a tick or the end of a lease is soon noticed."""
        interval = self.schedule and self.schedule.interval
        return min(_LONGEST_PAUSE, self.term / 4, (interval or self.term) / 4)

    def link(self, purpose: str) -> Link:
        key = threading.get_ident(), purpose
        if key not in self._links:
            self._links[key] = Link(configured_url())
        return self._links[key]

    def close(self) -> None:
        for link in self._links.values():
            link.connection.close()
