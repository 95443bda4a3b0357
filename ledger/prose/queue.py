"""Questions in prose that wait for the reason-worker, and its answers."""

from collections.abc import Mapping, Sequence
from datetime import UTC
from typing import Any

from ledger.db.connection import to_json
from ledger.db.session import Row, Session
from ledger.llm.calls import ModelFault
from ledger.prose.questions import Question, QuestionState
from ledger.text import storable


def enqueue(session: Session, text: str, tier: int, options: Mapping[str, Any]) -> int:
    """Erasure leaves `options`, so they must hold nobody's words."""
    return int(session.call("writer", "ledger_client.enqueue_question", text, tier, _json(options))[0][0])


def waiting(session: Session, limit: int, *, after: int = 0) -> list[Question]:
    """Oldest first."""
    return [_question(row) for row in session.call("verifier", "ledger_client.waiting_questions", after, limit)]


def finish(
    session: Session, question_id: int, answer: Mapping[str, Any], derivation_id: int | None, shown: Sequence[int] = ()
) -> bool:
    """Store an answer, if the question still waits. Erasing a node that the model was `shown` will erase it."""
    args = question_id, _json(answer), derivation_id, list(shown)
    return bool(session.call("verifier", "ledger_client.finish_question", *args)[0][0])


def fail(session: Session, question_id: int, fault: ModelFault) -> None:
    """Count a try that failed through the question itself. After three, it waits no longer."""
    session.call("verifier", "ledger_client.fail_question", question_id, fault.value)


def get(session: Session, question_id: int) -> Question:
    """For the login that asked, an auditor or a verifier. Raises `BadInput` if there is no such question."""
    return _question(session.call("reader", "ledger_client.question", question_id)[0])


def listed(session: Session) -> list[Question]:
    """All that `get` would show this login, oldest first."""
    return [_question(row) for row in session.call("reader", "ledger_client.questions")]


def erase(session: Session, question_id: int) -> None:
    session.call("admin", "ledger_client.erase_question", question_id)


def _question(row: Row) -> Question:
    question_id, state, text, tier, options, asked, answered, answer, derivation_id = row
    times = asked.astimezone(UTC), answered and answered.astimezone(UTC)
    return Question(question_id, QuestionState(state), text, tier, options, *times, answer, derivation_id)


def _json(fields: Mapping[str, Any]) -> str:
    def clean(value: object) -> object:
        if isinstance(value, Mapping):
            return {clean(key): clean(item) for key, item in value.items()}
        if isinstance(value, list | tuple):
            return [clean(item) for item in value]
        return storable(value) if isinstance(value, str) else value

    return to_json(clean(fields))
