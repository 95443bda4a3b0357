"""One process's share of one ledger's jobs: claim what is due, run it, and say how that went."""

import logging
import os
import socket
import time
import traceback
from contextlib import ExitStack, suppress
from datetime import UTC, datetime, timedelta
from pathlib import Path

from ledger.db.session import Session
from ledger.errors import Deleted, LedgerError, NotAllowed, Unavailable
from ledger.jobs import agenda, leases
from ledger.jobs.leases import Lease, Refusal
from workers.attempt import Attempt, Ending, Failed, Interrupted, Postponed, Yielded
from workers.crew import Crew
from workers.jobs import JOBS, Done, may_ask_a_model

log = logging.getLogger("workers")

_LONG_AGO = datetime(2000, 1, 1, tzinfo=UTC)
_LATER = timedelta(seconds=2)  # For a ledger that another worker or writer holds.
_EXCUSES = {
    Refusal.IDLE: "another worker has just run it",
    Refusal.HELD: "waiting for another worker",
    Refusal.NO_LEDGER: "nothing to do, as the ledger has had no write yet",
}


def identity() -> str:
    return f"{socket.gethostname()}:{os.getpid()}"


class Worker:
    """Unless it is `on_the_agenda`, each job runs at the start, whether or not the ledger has changed."""

    def __init__(self, name: str, crew: Crew, *, on_the_agenda: bool = False) -> None:
        self.name, self._crew, self._schedule = name, crew, crew.schedule
        self._on_the_agenda = on_the_agenda
        self._started_at = _LONG_AGO if on_the_agenda else None
        self._owed = set(crew.jobs) if crew.schedule is None or crew.schedule.interval else set()
        self._unsettled: tuple[Lease, Ending] | None = None
        self._last_said: dict[str | None, object] = {}
        self._trouble = self._yielded = False
        self.postponed: set[str] = set()

    @property
    def owes_word(self) -> bool:
        """Whether the database has yet to hear how a try ended."""
        return self._unsettled is not None

    def look(self, overlooked: bool = False) -> None:
        """Run what is due. Whatever ails the database is logged, and left for the next look."""
        crew = self._crew
        try:
            session = Session.on(crew.link("control"), self.name)
            if not self._on_the_agenda:
                self._run_what_is_due(session)
            elif agenda.begin_visit(session, crew.term, overlooked) or self._unsettled:
                is_done = self._run_what_is_due(session)
                agenda.end_visit(session, crew.jobs, crew.setup, timedelta(0) if is_done or self._yielded else _LATER)
        except Deleted:
            self._unsettled = None
        except LedgerError as error:
            if isinstance(error, NotAllowed):  # Its lease will run out.
                self._unsettled = None
            if self._is_news(None, str(error)):
                log.warning("%s: waiting: %s", self.name, str(error).partition("\n")[0])

    def run_once(self) -> bool:
        """Run each job, or wait for the worker that holds it. Returns whether all went well."""
        session = Session.on(self._crew.link("control"), self.name)
        with suppress(Deleted):
            self._run_what_is_due(session)
            while self._owed and not self._crew.stopping.wait(self._crew.pause.total_seconds()):
                self._run_what_is_due(session)
        return not self._trouble

    def _run_what_is_due(self, session: Session) -> bool:
        self._started_at, self._yielded = self._started_at or leases.now(session), False
        self._settle(session)
        is_done = True
        for job in self._crew.jobs:
            with ExitStack() as held:
                if may_ask_a_model(job, session):
                    if not self._crew.asking_models.acquire(blocking=False):
                        is_done = False
                        continue
                    held.callback(self._crew.asking_models.release)
                if self._crew.stopping.is_set() or not self._offer(session, job):
                    return False
        return is_done

    def _offer(self, session: Session, job: str) -> bool:
        """Returns whether to go on to the next job. It may build on this one, so it waits for this one to end."""
        if self._schedule is None and job not in self._owed:
            return True
        tick_after = self._schedule.tick_after if self._schedule else None
        wanted_at = self._started_at if job in self._owed else None
        asked_at = time.monotonic()
        answer = leases.claim(session, job, identity(), self._crew.term, tick_after, wanted_at)
        if self._last_said.pop(None, None):
            log.info("%s: the database answers", self.name)
        if isinstance(answer, Refusal):
            return self._heed(job, answer)
        self._last_said.pop(job, None)
        self._unsettled = answer, Interrupted("it did not begin")
        with ExitStack() as held:
            if answer.failed_tries:
                if not self._crew.trying_again.acquire(blocking=False):
                    self._settle(session)
                    return False
                held.callback(self._crew.trying_again.release)
            ending = Attempt(JOBS[job], answer, asked_at, session, self._crew).run()
        self._unsettled = answer, ending
        self._log(job, ending, time.monotonic() - asked_at)
        self._settle(session)
        if isinstance(ending, Interrupted) and self._schedule is None and not self._crew.stopping.is_set():
            raise Unavailable(f"{self.name} {job} was cut short: {ending.why}")
        if isinstance(ending, Interrupted | Yielded):
            self._yielded = isinstance(ending, Yielded)
            return False
        self._owed.discard(job)
        self._trouble |= isinstance(ending, Failed)
        if isinstance(ending, Postponed):
            self.postponed.add(job)
        return True

    def _heed(self, job: str, refusal: Refusal) -> bool:
        if refusal is Refusal.PARKED:
            self._say_parked(job)
        elif self._is_news(job, refusal) and job in self._owed and not self._on_the_agenda:
            log.info("%s %s: %s", self.name, job, _EXCUSES[refusal])
        if refusal is Refusal.HELD:
            return False
        if refusal is not Refusal.NO_LEDGER or self._schedule is None:  # A schedule's first run awaits the first write.
            self._owed.discard(job)
        return True

    def _settle(self, session: Session) -> None:
        """Tell the database how the last try ended. If it is down, that is the first thing it hears when it is back."""
        match self._unsettled:
            case lease, Done(_, bound, more):
                leases.finish(session, lease, bound, None if bound or more else self._crew.setup)
            case lease, Postponed(error):  # The message may quote the endpoint, which may quote stored words.
                leases.finish(session, lease, f"a model gave no answer ({error.fault})")
            case lease, Failed(error):
                if leases.fail(session, lease, _fault(error)):
                    self._say_parked(lease.job)
            case lease, Interrupted() | Yielded():
                leases.release(session, lease)
        self._unsettled = None

    def _log(self, job: str, ending: Ending, seconds: float) -> None:
        match ending:
            case Done(summary, None):
                log.info("%s %s: %s in %.2fs", self.name, job, summary, seconds)
            case Done(summary, bound):
                # It waits for its next tick like any other: a rule without end must not have the database to itself.
                log.warning("%s %s: %s in %.2fs and is not complete: %s", self.name, job, summary, seconds, bound)
            case Yielded(summary):
                log.info("%s %s: %s in %.2fs, and goes on after other ledgers", self.name, job, summary, seconds)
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
