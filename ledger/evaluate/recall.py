"""How many of the turns that answer a question `Memory.recall` finds, on conversations such as LoCoMo's."""

import re
import time
from collections.abc import Iterator, Sequence
from datetime import datetime
from statistics import mean, median
from typing import Annotated, Any, NamedTuple

from pydantic import ConfigDict, Field

from ledger import progress
from ledger.agent.memory import Memory
from ledger.core.record import Text, _Strict
from ledger.db.session import Session
from ledger.errors import BadInput, Unavailable
from ledger.evaluate.reasoning.scratch import scratch_session
from ledger.evaluate.results import Basis, Figure, Result, Table
from ledger.memory.captures import Capture
from ledger.search.meaning.settings import EMBEDDING, RERANKER, source_of
from ledger.search.recall import BUDGETS


class Question(_Strict):
    """`turns` count from 0."""

    model_config = ConfigDict(extra="ignore")

    question: Text
    turns: Annotated[tuple[Annotated[int, Field(ge=0)], ...], Field(min_length=1)]
    category: int | str = "all"


class Conversation(_Strict):
    model_config = ConfigDict(extra="ignore")

    turns: tuple[Capture, ...]
    questions: tuple[Question, ...]


class _Answer(NamedTuple):
    category: str
    share: float
    seconds: float


def read(value: object) -> Conversation:
    conversation = Conversation.of(_from_locomo(value) if isinstance(value, dict) and "qa" in value else value)
    for place, question in enumerate(conversation.questions):
        if max(question.turns) >= len(conversation.turns):
            raise BadInput(f"questions[{place}].turns: there are only {len(conversation.turns)} turns, counting from 0")
    return conversation


def _from_locomo(sample: dict[str, Any]) -> dict[str, object]:
    """As it is published. Questions of its fifth category have no answer, and are left out."""
    turns: dict[str, object] = {}
    try:
        for thread, said in sample["conversation"].items():
            if re.fullmatch(r"session_\d+", thread):
                at = datetime.strptime(f"{sample['conversation'][f'{thread}_date_time']} Z", "%I:%M %p on %d %B, %Y %z")
                for turn in said:
                    fields = {"text": turn["text"], "name": turn["speaker"], "role": "user", "at": at, "thread": thread}
                    turns[turn["dia_id"]] = fields
        places = {turn: place for place, turn in enumerate(turns)}
        questions = [
            {"question": each["question"], "turns": cited, "category": each["category"]}
            for each in sample["qa"]
            if each["category"] != 5 and (cited := [places[turn] for turn in each["evidence"] if turn in places])
        ]
    except (KeyError, TypeError, AttributeError, ValueError) as error:
        raise BadInput(f"it has `qa`, but is not a sample of LoCoMo: {error!r}") from None
    return {"turns": list(turns.values()), "questions": questions}


def measure(session: Session, conversations: Sequence[Conversation], limit: int) -> Result:
    with scratch_session(session) as scratch:
        answers = [answer for conversation in conversations for answer in _ask(scratch, conversation, limit)]
    if not answers:
        raise BadInput("there are no questions to measure")
    name = f"recall@{limit}"
    share, milliseconds = mean(each.share for each in answers), 1000 * median(each.seconds for each in answers)
    rows = [
        (category, len(shares), round(100 * mean(shares), 1))
        for category in sorted({each.category for each in answers})
        if (shares := [each.share for each in answers if each.category == category])
    ]
    note = f"The share of a question's turns among its first {limit} matches, in percent."
    figures = (
        Figure(name, Basis.MEASURED, round(100 * share, 1), note=note),
        Figure("median time, in ms", Basis.MEASURED, round(milliseconds, 1)),
    )
    headline = {"questions": len(answers), "limit": limit, "recall": share, "median_ms": milliseconds}
    table = Table("By category", Basis.MEASURED, ("category", "questions", name), tuple(rows))
    system = " and ".join(filter(None, ("words", source_of(EMBEDDING), source_of(RERANKER))))
    return Result("recall", None, system, headline, figures, (table,))


def _ask(scratch: Session, conversation: Conversation, limit: int) -> Iterator[_Answer]:
    """The conversation has a ledger of its own, which is then rolled back."""
    with scratch.transaction("admin", keep=False):
        memory = Memory(scratch)
        passages = [set(observed.node_ids) for observed in memory.observe_all(conversation.turns)]
        for question in progress.each("asking", conversation.questions):
            started = time.perf_counter()
            recalled = memory.recall(question.question, limit=limit, budget=BUDGETS[-1])
            seconds, found = time.perf_counter() - started, {match.node_id for match in recalled.matches[:limit]}
            if recalled.notice:
                raise Unavailable(f"the figure would not be the named system's. {recalled.notice}")
            share = mean(not found.isdisjoint(passages[turn]) for turn in set(question.turns))
            yield _Answer(str(question.category), share, seconds)
