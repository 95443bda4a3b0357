"""The Logic Gate's log. Nothing here waits for the ledger's head."""

from collections.abc import Sequence
from dataclasses import asdict

from psycopg.types.json import Jsonb

from ledger.formula.text import storable
from ledger.records.logic_calls import SolverCall
from ledger.records.routes import Decision
from ledger.store.session import DatabaseRole, Session


def log_calls(session: Session, calls: Sequence[SolverCall]) -> None:
    """Does nothing unless the login is a writer or a verifier, on a database that takes writes."""
    role: DatabaseRole = "writer" if "writer" in session.roles else "verifier"
    if calls and role in session.roles:
        rows = [{k: storable(v) if isinstance(v, str) else v for k, v in asdict(call).items()} for call in calls]
        session.call(role, "ledger_client.log_calls", Jsonb(rows))


def log_route(session: Session, task_id: str, decision: Decision, tier: int, version: str, text: str | None) -> str:
    reasons = [reason.value for reason in decision.reasons]
    entry = task_id, decision.task_class.value, reasons, decision.candidate, tier, version, text
    return str(session.call("writer", "ledger_client.log_route", *entry)[0][0])


def erase_route_text(session: Session, task_id: str) -> int:
    return int(session.call("admin", "ledger_client.erase_route_text", task_id)[0][0])
