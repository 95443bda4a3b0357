"""Models whose calls are counted in PostgreSQL, so that one spending cap holds for all of a ledger's processes."""

from decimal import Decimal

from ledger.llm import MemoryMeter, Model, Settings
from ledger.records.model_calls import ModelCall, ModelRole
from ledger.store import model_calls
from ledger.store.session import Session

# The calls of a login that cannot write to the log still count against the cap, within its own process.
_unlogged = MemoryMeter()


def model_for(session: Session, role: ModelRole) -> Model | None:
    """None if no model is configured for the role."""
    settings = Settings.from_env(role)
    return None if settings is None else Model(settings, _LedgerMeter(session.payer or session))


class _LedgerMeter:
    def __init__(self, session: Session) -> None:
        self._session = session

    def spent(self, role: ModelRole) -> tuple[int, Decimal]:
        tokens, cost = model_calls.spent(self._session, role)
        own_tokens, own_cost = _unlogged.spent(role)
        return tokens + own_tokens, cost + own_cost

    def record(self, call: ModelCall) -> None:
        if not model_calls.log(self._session, call):
            _unlogged.record(call)
