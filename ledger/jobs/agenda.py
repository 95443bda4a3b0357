"""Which of many ledgers have work. `agenda.sql` explains."""

from collections.abc import Sequence
from datetime import timedelta

from ledger.db.session import Session
from ledger.jobs.reports import Workload


def due(session: Session, most: int) -> list[str]:
    return [name for (name,) in session.query("verifier", "SELECT ledger_client.due_ledgers(%s)", [most])]


def overlooked(session: Session, jobs: Sequence[str], setup: str | None) -> list[str]:
    rows = session.query("verifier", "SELECT ledger_client.overlooked_ledgers(%s, %s)", [list(jobs), setup])
    return [name for (name,) in rows]


def begin_visit(session: Session, term: timedelta, was_overlooked: bool) -> bool:
    return bool(session.call("verifier", "ledger_client.begin_visit", term, was_overlooked)[0][0])


def end_visit(session: Session, jobs: Sequence[str], setup: str, pause: timedelta) -> None:
    session.call("verifier", "ledger_client.end_visit", list(jobs), setup, pause)


def workload(session: Session) -> Workload:
    return Workload(*session.query("admin", "SELECT * FROM ledger_client.workload()")[0])
