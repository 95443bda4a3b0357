"""Models whose calls are counted in PostgreSQL, so that one spending cap holds for all of a ledger's processes."""

from dataclasses import asdict
from decimal import Decimal

from ledger.db.connection import DatabaseRole, to_json
from ledger.db.session import Session
from ledger.llm import MemoryMeter, Model, Settings
from ledger.llm.calls import ModelCall, ModelFault, ModelRole
from ledger.text import storable

# The calls of a login that cannot write to the log still count against the cap, within its own process.
_unlogged = MemoryMeter()


def model_for(session: Session, role: ModelRole) -> Model | None:
    """None if no model is configured for the role."""
    settings = Settings.from_env(role)
    return None if settings is None else Model(settings, _LedgerMeter(session.payer or session), session.time_left)


class _LedgerMeter:
    def __init__(self, session: Session) -> None:
        self._session = session

    def spent(self, role: ModelRole) -> tuple[int, Decimal]:
        tokens, cost = spent(self._session, role)
        own_tokens, own_cost = _unlogged.spent(role)
        return tokens + own_tokens, cost + own_cost

    def rest(self, role: ModelRole, provider: str, model: str) -> float:
        return float(self._session.call("reader", "ledger_client.model_rest", role, provider, model)[0][0])

    def record(self, call: ModelCall) -> None:
        if not log(self._session, call):
            _unlogged.record(call)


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
