"""Texts on which a model has failed. `setbacks.sql` explains."""

from ledger.db.session import Session
from ledger.llm.calls import ModelFault

_TRIES = 3
_AT_ONCE = 100


def note(session: Session, job: str, first_id: int, last_id: int, setup: str, fault: ModelFault) -> None:
    """A model that has refused a text would only refuse it again."""
    weight = _TRIES if fault is ModelFault.REFUSAL else 1
    session.call("verifier", "ledger_client.note_setback", job, first_id, last_id, setup, weight)


def clear(session: Session, job: str, first_id: int) -> None:
    session.call("verifier", "ledger_client.note_setback", job, first_id, None, None, None)


def to_try_again(session: Session, job: str, setup: str) -> list[tuple[int, int]]:
    """The first and last node of each."""
    return session.call("verifier", "ledger_client.setbacks", job, setup, _AT_ONCE, False)


def given_up(session: Session, job: str, setup: str) -> set[int]:
    return {first_id for first_id, _ in session.call("verifier", "ledger_client.setbacks", job, setup, None, True)}
