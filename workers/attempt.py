"""One try at a job. It runs in a thread of its own, while the caller's keeps the lease alive."""

import threading
import time
from contextlib import suppress
from dataclasses import dataclass

from ledger.db.session import Session
from ledger.errors import LedgerError
from ledger.jobs import leases
from ledger.jobs.leases import Lease
from ledger.llm import ModelError
from workers.crew import Crew
from workers.jobs import Done, Job, Turn

TURN_SECONDS = 2.0
_LOCK_SECONDS = 1  # A ledger that is held for longer is left for later.
_GLANCE_SECONDS = 0.1
_PARTING_SECONDS = 2  # How long a worker that is stopping waits for its job to notice.


@dataclass(frozen=True, slots=True)
class Failed:
    error: Exception


@dataclass(frozen=True, slots=True)
class Interrupted:
    """The job is not at fault."""

    why: str


@dataclass(frozen=True, slots=True)
class Postponed:
    """A model gave no answer. Calls cost money, so the job waits for its next tick; and an outage must not park it."""

    error: ModelError


@dataclass(frozen=True, slots=True)
class Yielded:
    """It has had its turn, and goes on after the ledgers that wait."""

    summary: str


Ending = Done | Failed | Interrupted | Postponed | Yielded


class Attempt:
    """`asked_at` is when the lease was asked for, by `time.monotonic`: it lasts at least a term from then.

    So a worker that cannot reach the database stops before another can take over, whatever their clocks say.
    """

    def __init__(self, job: Job, lease: Lease, asked_at: float, control: Session, crew: Crew) -> None:
        self._job, self._lease, self._control, self._crew = job, lease, control, crew
        self._term = lease.term.total_seconds()
        self._began_at = self._renewed_at = asked_at
        self._stopping = crew.stopping
        self._halted: Interrupted | None = None
        self._yielded = False
        self._ending: Ending = Interrupted("it did not return")

    def run(self) -> Ending:
        # A connection of its own, or a long statement would hold up the renewals.
        link = self._crew.link("work")
        session = Session.on(link, self._control.name, patience=_LOCK_SECONDS if self._crew.schedule else None)
        session.uid = self._control.uid
        thread = threading.Thread(target=self._work, args=[session], name=self._lease.job, daemon=True)
        thread.start()
        while thread.is_alive() and not self._should_stop():
            self._renew_if_due()
            thread.join(_GLANCE_SECONDS)
        patient_until = time.monotonic() + _PARTING_SECONDS
        while thread.is_alive() and not (self._stopping.is_set() and time.monotonic() > patient_until):
            link.interrupt()
            thread.join(_GLANCE_SECONDS)
        if self._yielded and isinstance(self._ending, Done):
            return self._halted or Yielded(self._ending.summary)
        return self._halted or self._ending

    def _should_yield(self) -> bool:
        self._yielded |= time.monotonic() > self._began_at + TURN_SECONDS and self._crew.others_wait()
        return self._yielded or self._should_stop()

    def _work(self, session: Session) -> None:
        try:
            self._ending = self._job(Turn(session, self._should_stop, self._should_yield))
        except ModelError as error:
            self._ending = Postponed(error)
        except Exception as error:
            self._ending = Interrupted(str(error).partition("\n")[0]) if leases.is_outage(error) else Failed(error)

    def _should_stop(self) -> bool:
        if self._stopping.is_set():
            self._halt("the worker is stopping")
        elif time.monotonic() > self._renewed_at + self._term:
            self._halt("its lease ran out")
        return self._halted is not None

    def _halt(self, why: str) -> None:
        self._halted = self._halted or Interrupted(why)

    def _renew_if_due(self) -> None:
        asked_at = time.monotonic()
        if asked_at < self._renewed_at + self._term / 4:
            return
        with suppress(LedgerError):  # The database may be back before the lease runs out.
            if leases.renew(self._control, self._lease):
                self._renewed_at = asked_at
            else:
                self._halt("its lease was lost")
