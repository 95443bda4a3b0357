"""The log of calls to language models. Nothing here waits for the ledger's head."""

from dataclasses import asdict
from decimal import Decimal

from ledger.formula.text import storable
from ledger.records.model_calls import ModelCall, ModelFault, ModelRole
from ledger.store.connection import to_json
from ledger.store.session import DatabaseRole, Session


def log(session: Session, call: ModelCall) -> bool:
    """False, with nothing logged, unless the login is a writer or a verifier on a database that takes writes."""
    role: DatabaseRole = "writer" if "writer" in session.roles else "verifier"
    if role not in session.roles:
        return False
    fields = {name: storable(value) if isinstance(value, str) else value for name, value in asdict(call).items()}
    fields["cost"] = None if call.cost is None else float(call.cost)
    return bool(session.call(role, "ledger_client.log_model_call", to_json(fields))[0][0])


def spent(session: Session, role: ModelRole) -> tuple[int, Decimal]:
    """Tokens and cost in the last 24 hours, by every login of the ledger."""
    ((tokens, cost),) = session.call("reader", "ledger_client.model_spending", role)
    return int(tokens), cost


def last_fault(session: Session, role: ModelRole) -> ModelFault | None:
    """None unless the role's latest call failed."""
    rows = session.call("reader", "ledger_client.model_faults")
    return next((ModelFault(fault) for failing, _, _, fault, *_ in rows if failing == role), None)
