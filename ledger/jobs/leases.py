"""The workers' side of the store: leases on jobs, and how the work stands."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime, timedelta
from enum import StrEnum
from uuid import UUID

import psycopg

from ledger.core.verdicts import Chain, columns
from ledger.db.link import Link, lacking
from ledger.db.session import Session
from ledger.errors import Unavailable
from ledger.jobs.reports import Backlog, FailingModel, JobReport, WorkReport
from ledger.llm.calls import ModelFault
from ledger.rules import passes, queries

# SQLSTATEs: a lost connection, a server going down or coming up, no free connection, a full disk, a standby,
# a ledger that another holds, a worker that was suspended, and a ledger that is gone.
_OUTAGES = ("08", "57P", "53300", "53100", "25006", "55P03", "25P03", "LD001")

# As many failed calls in a row as there are failed tries before a job is parked.
_FAILED_CALLS = 3
# A model that is taken out of use never succeeds again, and must not keep work stuck for ever.
_FAULTS_LAPSE = timedelta(hours=24)
_LONG_HOLD = timedelta(seconds=5)
_REMEDIES = {
    ModelFault.SPENDING_CAP: "Raise its cap, or wait for the last 24 hours' spending to fall.",
    ModelFault.RATE_LIMITED: "The endpoint is limiting its rate: wait, or raise that limit.",
}


class Refusal(StrEnum):
    """Why a job was not leased."""

    IDLE = "idle"
    HELD = "held"
    PARKED = "parked"
    NO_LEDGER = "no_ledger"


@dataclass(frozen=True, slots=True)
class Lease:
    job: str
    token: UUID
    term: timedelta
    next_tick: datetime | None
    position: int
    failed_tries: int


def report(session: Session, verifier: str, version: str, later: Chain = ()) -> WorkReport:
    """The backlog is that of a verifier and of those that come `later`."""
    chain = columns([(verifier, version), *later])
    with session.transaction("reader", snapshot=True):
        backlog = Backlog(*session.call("reader", "ledger_client.backlog", *chain)[0])
        jobs = tuple(JobReport(*row) for row in session.call("reader", "ledger_client.jobs"))
        ((queued, to_review, ungraded),) = session.call("reader", "ledger_client.prose_backlog")
        moment = now(session)
        held = session.call("reader", "ledger_client.head_holder")
        given_up = session.call("reader", "ledger_client.given_up")
        aside = passes.set_aside(session, queries.bookmark(session))
        failing = tuple(
            FailingModel(role, provider, model, ModelFault(fault), *rest)
            for role, provider, model, fault, *rest in session.call("reader", "ledger_client.model_faults")
        )
    waiting = {
        "verify": backlog.awaiting_checker > 0,
        "reason": backlog.unread_changes > 0 or backlog.window_ended,
        "answer": queued > 0,
        "propose": False,  # Nobody waits for these three.
        "sample": False,
        "challenge": False,
    }
    # A job whose work is not counted is taken to have some.
    found = [_problem(job, waiting.get(job.name, True)) for job in jobs]
    found += [_model_problem(model, queued, ungraded) for model in failing if model.failed_at > moment - _FAULTS_LAPSE]
    found += [
        f"PostgreSQL process {pid} of {login} has held the ledger for {(moment - since).total_seconds():.0f} s, and "
        f"other writers must wait. If it is not at work, end it with: SELECT pg_terminate_backend({pid})"
        for pid, login, since in held
        if moment - since > _LONG_HOLD
    ]
    found += [
        f"the rule at node {rule_id} is set aside, as it concluded too much and may never end. "
        f"Run `ledger retract {rule_id}`, or `ledger retry reason` to let it go on."
        for rule_id in aside
    ]
    found += [
        f"{job} has left node {ids[0]}{f' and {len(ids) - 1:,} more' * (len(ids) > 1)}, on which its model keeps "
        f"failing. Change the model or its MAX_TOKENS, or run `ledger retry {job}`."
        for job, ids in given_up
    ]
    problems = tuple(filter(None, found))
    return WorkReport(bool(problems), problems, backlog, jobs, queued, to_review, failing, aside)


def retry(session: Session, job: str) -> None:
    session.call(session.either("admin"), "ledger_client.retry_job", job)


def require_worker_roles(link: Link) -> None:
    if missing := [role for role in ("writer", "verifier") if role not in link.roles]:
        raise lacking(link.login, *missing)


def now(session: Session) -> datetime:
    moment: datetime = session.query("reader", "SELECT now()")[0][0]
    return moment


def claim(
    session: Session,
    job: str,
    worker: str,
    term: timedelta,
    tick_after: Callable[[datetime], datetime] | None,
    wanted_at: datetime | None,
) -> Lease | Refusal:
    """Lease a job that is due, or has not succeeded since `wanted_at`. `tick_after` is the worker's schedule."""
    with session.transaction("verifier"):
        next_tick = tick_after(now(session)) if tick_after else None
        rows = session.call("verifier", "ledger_client.claim_job", job, worker, term, next_tick, wanted_at)
    ((state, token, position, tries),) = rows
    return Lease(job, token, term, next_tick, position, tries) if token else Refusal(state)


def renew(session: Session, lease: Lease) -> bool:
    """False if the lease is lost."""
    return bool(session.call("verifier", "ledger_client.renew_lease", lease.job, lease.token, lease.term)[0][0])


def release(session: Session, lease: Lease) -> None:
    session.call("verifier", "ledger_client.release_job", lease.job, lease.token)


def finish(session: Session, lease: Lease, bound: str | None, setup: str | None = None) -> None:
    """Given the worker's `setup`, the job has nothing more to do until the ledger or that changes."""
    done_to = lease.position if setup else None
    session.call("verifier", "ledger_client.finish_job", lease.job, lease.token, lease.next_tick, bound, done_to, setup)


def fail(session: Session, lease: Lease, fault: str) -> bool:
    """Count a failed try, and return whether that parks the job. The next comes after one term of the lease."""
    return bool(session.call("verifier", "ledger_client.fail_job", lease.job, lease.token, fault, lease.term)[0][0])


def sqlstate(error: BaseException) -> str | None:
    return error.__cause__.sqlstate if isinstance(error.__cause__, psycopg.Error) else None


def is_outage(error: BaseException) -> bool:
    """Whether the database is at fault, rather than the job. A statement that times out is the job's."""
    code = sqlstate(error)
    return code.startswith(_OUTAGES) if code else isinstance(error, Unavailable)


def _problem(job: JobReport, has_work: bool) -> str | None:
    if job.parked:
        return (
            f"{job.name} is parked after {job.failed_tries} failed tries: {job.error}. "
            f"See the worker's log, mend the cause, and run `ledger retry {job.name}`."
        )
    if job.overdue and has_work:
        return (
            f"{job.name} is overdue and has work waiting, but no worker has taken it. "
            "Start `reason-worker` for this ledger, or one more if those that run are busy."
        )
    return None


def _model_problem(model: FailingModel, queued: int, ungraded: int) -> str | None:
    """A question needs the graders as well as the proposer."""
    work = "steps" if ungraded and model.role != "proposer" else "questions" if queued else None
    if work is None or model.failed_calls < _FAILED_CALLS:
        return None
    if model.role == "entailment":
        return (
            f"the entailment model cannot be loaded or run while {work} wait for it. "
            "See the worker's log, and check LEDGER_ENTAILMENT_MODEL and the entailment extra."
        )
    remedy = _REMEDIES.get(model.fault, f"Check the endpoint and the LEDGER_{model.role.upper()}_* settings.")
    return f"the {model.role} keeps failing ({model.fault}) while {work} wait for it. {remedy}"
