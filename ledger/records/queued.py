"""A question that was left for the reason-worker, as its asker sees it."""

from dataclasses import dataclass
from datetime import datetime

from ledger.records.answers import ProseAnswer
from ledger.records.questions import QuestionState


@dataclass(frozen=True, slots=True)
class QueuedQuestion:
    """The answer's status is that of its node now, and not when it was given. An erased question has no words."""

    question_id: int
    state: QuestionState
    question: str | None
    tier: int
    asked_at: datetime
    answered_at: datetime | None
    answer: ProseAnswer | None
