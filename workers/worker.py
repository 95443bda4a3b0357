"""One process's share of one ledger's jobs: claim what is due, run it, and say how that went."""

import logging
import os
import socket
import threading
import time
import traceback
from datetime import datetime, timedelta
from pathlib import Path

from ledger.db.session import Session
from ledger.errors import BadInput, LedgerError, Unavailable
from ledger.jobs import leases
from ledger.jobs.leases import Lease, Refusal
from workers.attempt import Attempt, Ending, Failed, Interrupted, Postponed
from workers.jobs import JOBS, Done, within_reach
from workers.schedule import Schedule

log = logging.getLogger("workers")

_LONGEST_PAUSE = timedelta(seconds=2)
_EXCUSES = {
    Refusal.IDLE: "another worker has just run it",
    Refusal.HELD: "waiting for another worker",
    Refusal.NO_LEDGER: "nothing to do, as the ledger has had no write yet",
}


def identity() -> str:
    return f"{socket.gethostname()}:{os.getpid()}"


class Worker:
    """With no `schedule`, it owes each job one run and no more."""

    def __init__(self, name: str, schedule: Schedule | None, term: timedelta, stopping: threading.Event) -> None:
        self.name = name
        self._schedule = schedule
        self._term = term
        self._stopping = stopping
        self._session: Session | None = None
        self._started_at: datetime | None = None
        self._jobs = within_reach()
        self._owed = set(self._jobs) if schedule is None or schedule.interval else set()
        self._unsettled: tuple[Lease, Ending] | None = None
        self._last_said: dict[str | None, object] = {}
        self._trouble = False
        self.postponed: set[str] = set()

    @property
    def pause(self) -> timedelta:
        """How long to leave between looks, so that a tick or the end of a lease is soon noticed."""
        interval = self._schedule and self._schedule.interval
        return min(_LONGEST_PAUSE, self._term / 4, (interval or self._term) / 4)

    def look(self) -> None:
        """Run what is due. Whatever ails the database is logged, and left for the next look."""
        try:
            self._run_what_is_due()
        except BadInput:
            raise
        except LedgerError as error:
            self.close()
            if self._is_news(None, str(error)):
                log.warning("%s: waiting: %s", self.name, str(error).partition("\n")[0])

    def run_once(self) -> bool:
        """Run each job, or wait for the worker that holds it. Returns whether all went well."""
        self._run_what_is_due()
        while self._owed and not self._stopping.wait(self.pause.total_seconds()):
            self._run_what_is_due()
        return not self._trouble

    def close(self) -> None:
        if self._session:
            self._session.close()
        self._session = None

    def _run_what_is_due(self) -> None:
        if self._stopping.is_set():
            return
        session = self._session = self._session or Session(name=self.name)
        session.require("writer")
        self._started_at = self._started_at or leases.now(session)
        self._settle(session)
        for job in self._jobs:
            if self._stopping.is_set() or not self._offer(session, job):
                break

    def _offer(self, session: Session, job: str) -> bool:
        """Returns whether to go on to the next job. It may build on this one, so it waits for this one to end."""
        if self._schedule is None and job not in self._owed:
            return True
        tick_after = self._schedule.tick_after if self._schedule else None
        wanted_at = self._started_at if job in self._owed else None
        asked_at = time.monotonic()
        answer = leases.claim(session, job, identity(), self._term, tick_after, wanted_at)
        if self._last_said.pop(None, None):
            log.info("%s: the database answers", self.name)
        if isinstance(answer, Refusal):
            return self._heed(job, answer)
        self._last_said.pop(job, None)
        self._unsettled = answer, Interrupted("it did not begin")
        ending = Attempt(JOBS[job], answer, asked_at, session, self._stopping).run()
        self._unsettled = answer, ending
        self._log(job, ending, time.monotonic() - asked_at)
        self._settle(session)
        if isinstance(ending, Interrupted):
            if self._schedule is None and not self._stopping.is_set():
                raise Unavailable(f"{job} was cut short: {ending.why}\nCheck the database, and try again.")
            return False
        self._owed.discard(job)
        self._trouble |= isinstance(ending, Failed)
        if isinstance(ending, Postponed):
            self.postponed.add(job)
        return True

    def _heed(self, job: str, refusal: Refusal) -> bool:
        if refusal is Refusal.PARKED:
            self._say_parked(job)
        elif self._is_news(job, refusal) and job in self._owed:
            log.info("%s %s: %s", self.name, job, _EXCUSES[refusal])
        if refusal is Refusal.HELD:
            return False
        if refusal is not Refusal.NO_LEDGER or self._schedule is None:  # A schedule's first run awaits the first write.
            self._owed.discard(job)
        return True

    def _settle(self, session: Session) -> None:
        """Tell the database how the last try ended. If it is down, that is the first thing it hears when it is back."""
        match self._unsettled:
            case lease, Done(bound=bound):
                leases.finish(session, lease, bound)
            case lease, Postponed(error):  # The message may quote the endpoint, which may quote stored words.
                leases.finish(session, lease, f"a model gave no answer ({error.fault})")
            case lease, Failed(error):
                if leases.fail(session, lease, _fault(error)):
                    self._say_parked(lease.job)
            case lease, Interrupted():
                leases.release(session, lease)
        self._unsettled = None

    def _log(self, job: str, ending: Ending, seconds: float) -> None:
        match ending:
            case Done(summary, None):
                log.info("%s %s: %s in %.2fs", self.name, job, summary, seconds)
            case Done(summary, bound):
                # It waits for its next tick like any other: a rule without end must not have the database to itself.
                log.warning("%s %s: %s in %.2fs and is not complete: %s", self.name, job, summary, seconds, bound)
            case Interrupted(why):
                log.warning("%s %s: stopped after %.2fs: %s", self.name, job, seconds, why)
            case Postponed(error):
                log.warning("%s %s: postponed after %.2fs: %s", self.name, job, seconds, error)
            case Failed(error):
                bug = None if isinstance(error, LedgerError) else error
                log.error("%s %s: failed after %.2fs: %s", self.name, job, seconds, error, exc_info=bug)

    def _say_parked(self, job: str) -> None:
        self._trouble = True
        if self._is_news(job, Refusal.PARKED):
            log.error("%s %s: parked. Mend the cause, and run `ledger retry %s`", self.name, job, job)

    def _is_news(self, job: str | None, state: object) -> bool:
        """A state that lasts is logged once, not at every look. The database's own is kept under None."""
        before, self._last_said[job] = self._last_said.get(job), state
        return state != before


def _fault(error: Exception) -> str:
    """What kind of error it was, and where. Its message may quote words that are later erased, so it is not kept."""
    if code := leases.sqlstate(error):
        return f"{type(error.__cause__).__name__} (SQLSTATE {code}) on {identity()}"
    frame = traceback.extract_tb(error.__traceback__)[-1]
    return f"{type(error).__name__} at {Path(frame.filename).name}:{frame.lineno} on {identity()}"
