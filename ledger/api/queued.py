"""Joins queued questions to their answers."""

from ledger.api import asking
from ledger.records.questions import Question
from ledger.records.queued import QueuedQuestion
from ledger.store import questions
from ledger.store.session import Session


def queued(session: Session, question_id: int | None) -> list[QueuedQuestion]:
    found = questions.listed(session) if question_id is None else [questions.get(session, question_id)]
    return [_with_answer(session, question) for question in found]


def _with_answer(session: Session, asked: Question) -> QueuedQuestion:
    answer = None if asked.answer is None else asking.queued_answer(session, asked.question_id)
    return QueuedQuestion(
        asked.question_id, asked.state, asked.text, asked.tier, asked.asked_at, asked.answered_at, answer
    )
