"""The two ways to run: once, or on a schedule. Either way, `names` is None for every ledger that the login may use."""

import time
from collections import deque
from collections.abc import Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait

from ledger.access import ledgers
from ledger.db.session import Session
from ledger.errors import Unavailable
from ledger.jobs import agenda, leases
from workers.crew import THREADS, Crew
from workers.worker import Worker, identity, log

_DUE_AT_ONCE = 100
_SWEEP_SECONDS = 5
_SWEEP_REST = 1000  # So many times as long as it took.
_RECONNECT_SECONDS = 1


def run_once(names: Sequence[str] | None, crew: Crew) -> bool:
    """Returns whether all went well. An outage is raised only once every other ledger and job has had its run."""
    leases.require_worker_roles(link := crew.link("control"))
    well, faults = True, []
    for name in names or [each.ledger for each in ledgers.listed(Session.on(link, ""), "", "", None)]:
        worker = Worker(name, crew)
        try:
            well &= worker.run_once()
        except Unavailable as error:
            faults.append(str(error))
            if link.connection.closed:
                break
        if worker.postponed:
            jobs = ", ".join(f"{name} {job}" for job in sorted(worker.postponed))
            faults.append(f"a model gave no answer, so work is left for the next run: {jobs}")
    if faults:
        raise Unavailable("\n".join(faults[:10]))
    return well


class Service:
    """Hands ledgers to a few threads, in turn. Whether a job is due is for the database to say."""

    def __init__(self, names: Sequence[str] | None, crew: Crew) -> None:
        self._names, self._crew = names, crew
        self._workers = {name: Worker(name, crew) for name in names or ()}
        self._running: dict[Future[None], str] = {}
        self._due: deque[str] = deque()
        self._overlooked: dict[str, None] = {}
        self._sweep_at: float | None = None
        self._said: str | None = None
        self.answered_at: float | None = None
        crew.others_wait = lambda: bool(self._due) and len(self._running) >= THREADS

    def run(self) -> None:
        crew = self._crew
        while not (self._look_for_work() or crew.stopping.wait(_RECONNECT_SECONDS)):
            pass
        served, schedule = ", ".join(self._names or ["every ledger"]), crew.schedule and crew.schedule.description
        log.info("%s serves %s, %s", identity(), served, schedule)
        with ThreadPoolExecutor(min(THREADS, len(self._names or range(THREADS)))) as threads:
            try:
                while not crew.stopping.is_set():
                    self._hand_out(threads, time.monotonic() + crew.pause.total_seconds())
                    self._look_for_work()
            finally:
                crew.stopping.set()

    def _hand_out(self, threads: ThreadPoolExecutor, until: float) -> None:
        """What is due goes before what was overlooked. It returns early only if more may be due."""
        is_full = self._names is None and len(self._due) > _DUE_AT_ONCE / 2
        while not self._crew.stopping.is_set() and (left := until - time.monotonic()) > 0:
            while len(self._running) < THREADS and (name := self._next()):
                worker = self._workers.setdefault(name, Worker(name, self._crew, on_the_agenda=True))
                was_overlooked = self._overlooked.pop(name, False) is None
                self._running[threads.submit(worker.look, was_overlooked)] = name
            if is_full and not self._due:
                return
            if not self._running:
                self._crew.stopping.wait(left)
            for done in wait(self._running, left, FIRST_COMPLETED).done:
                name = self._running.pop(done)
                done.result()
                if self._names is None and not self._workers[name].owes_word:
                    del self._workers[name]

    def _next(self) -> str | None:
        if self._due:
            return self._due.popleft()
        return next((name for name in self._overlooked if name not in self._running.values()), None)

    def _look_for_work(self) -> bool:
        """Returns whether the database answered."""
        try:
            leases.require_worker_roles(link := self._crew.link("control"))
            session = Session.on(link, "")
            if self._names:
                leases.now(session)
                found = [*self._due, *self._names]
            else:
                self._sweep(session)
                unsettled = [name for name, worker in self._workers.items() if worker.owes_word]
                found = [*unsettled, *agenda.due(session, _DUE_AT_ONCE)]
        except Unavailable as error:
            if str(error) != self._said:
                self._said = str(error)
                log.warning("waiting: %s", self._said.partition("\n")[0])
            return False
        self._due = deque(name for name in dict.fromkeys(found) if name not in self._running.values())
        self._said, self.answered_at = None, time.monotonic()
        return True

    def _sweep(self, session: Session) -> None:
        """Only the first looks for another setup, or two workers that differ would wake every ledger by turns."""
        if (began := time.monotonic()) >= (self._sweep_at or began):
            setup = self._crew.setup if self._sweep_at is None else None
            self._overlooked |= dict.fromkeys(agenda.overlooked(session, self._crew.jobs, setup))
            self._sweep_at = began + min(max(_SWEEP_SECONDS, _SWEEP_REST * (time.monotonic() - began)), 600)
