"""The two ways to run: on a schedule, or once. Either way a process runs one job at a time.

So a job that kills its worker takes no other job's try with it. To do more at once, start more workers.
"""

import threading
from collections.abc import Sequence
from contextlib import closing
from datetime import UTC, datetime, timedelta

from apscheduler.events import EVENT_JOB_ERROR, JobExecutionEvent
from apscheduler.executors.pool import ThreadPoolExecutor
from apscheduler.schedulers.background import BackgroundScheduler

from ledger.db.address import database_url
from ledger.errors import Unavailable
from ledger.jobs import leases
from workers.schedule import Schedule
from workers.worker import Worker, identity, log

_RECONNECT_SECONDS = 1


def run_once(names: Sequence[str], term: timedelta, stopping: threading.Event) -> bool:
    """Returns whether all went well. A model's fault is raised only once every other job has had its run."""
    leases.require_worker_roles(database_url())
    well = True
    postponed: list[str] = []
    for name in names:
        with closing(Worker(name, None, term, stopping)) as worker:
            well &= worker.run_once()
        postponed += (f"{name} {job}" for job in sorted(worker.postponed))
    if postponed:
        raise Unavailable(f"a model gave no answer, so work is left for the next run: {', '.join(postponed)}")
    return well


def serve(names: Sequence[str], schedule: Schedule, term: timedelta, stopping: threading.Event) -> None:
    """The scheduler only has each ledger looked at, in turn. Whether a job is due is for the database to say."""
    _await_database(stopping)
    if stopping.is_set():
        return
    log.info("%s serves %s, %s", identity(), ", ".join(names), schedule.description)
    workers = [Worker(name, schedule, term, stopping) for name in names]
    scheduler = BackgroundScheduler(
        executors={"default": ThreadPoolExecutor(1)},
        job_defaults={"coalesce": True, "max_instances": 1, "misfire_grace_time": None},
        timezone=UTC,
    )
    fatal: list[BaseException] = []

    def give_up(event: JobExecutionEvent) -> None:
        fatal.append(event.exception)
        stopping.set()

    scheduler.add_listener(give_up, EVENT_JOB_ERROR)
    for worker in workers:
        seconds = worker.pause.total_seconds()
        scheduler.add_job(worker.look, "interval", seconds=seconds, next_run_time=datetime.now(UTC))
    scheduler.start()
    stopping.wait()
    scheduler.shutdown()
    for worker in workers:
        worker.close()
    if fatal:
        raise fatal[0]


def _await_database(stopping: threading.Event) -> None:
    said = None
    while not stopping.is_set():
        try:
            leases.require_worker_roles(database_url())
            return
        except Unavailable as error:
            if str(error) != said:
                said = str(error)
                log.warning("waiting: %s", said.partition("\n")[0])
        stopping.wait(_RECONNECT_SECONDS)
