"""Joins the ladder to the store: questions asked now, questions left for the worker, and new prose evidence."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache, partial
from typing import Any

from pydantic import TypeAdapter, ValidationError

from ledger import limits, llm
from ledger.core import beliefs
from ledger.core.record import Record
from ledger.core.results import Outcome, Proof
from ledger.core.vocabulary import Status
from ledger.db.session import Session
from ledger.errors import BadInput, Unavailable
from ledger.llm import setbacks
from ledger.llm.calls import ModelFault
from ledger.llm.spending import model_for
from ledger.prose import grades, queue
from ledger.prose.answers import Ladder, ProseAnswer, QueuedQuestion, Rung, require_between
from ledger.prose.evidence import mark_read, new_evidence, relevant
from ledger.prose.faults import work_through
from ledger.prose.ladder import prompts
from ledger.prose.ladder.answers import as_it_stands
from ledger.prose.ladder.effort import HIGHEST_TIER
from ledger.prose.ladder.hops import gather, lead_of
from ledger.prose.ladder.parties import Brief
from ledger.prose.ladder.proposer import ModelProposer
from ledger.prose.ladder.rungs import climb
from ledger.prose.questions import Known, Question
from ledger.rules import passes
from ledger.text import storable

_Signal = Callable[[], bool]

NEW_EVIDENCE_PER_RUN = 10
_QUEUE_PAGE = 50
_EVERY_RUNG = Ladder()
# Nothing was asked, so there is nothing for the evidence to be sufficient for.
_UNASKED = Ladder(frozenset({Rung.SUFFICIENCY}))


@dataclass(frozen=True, slots=True)
class StoreDesk:
    """The door that every producer writes through, and the graders that this process is set up with."""

    session: Session

    def submit(self, record: Record) -> Outcome:
        outcome = passes.derive(self.session, record, grades.grade)
        if outcome.status is Status.PENDING and "verifier" in self.session.roles:
            self._raise_if_a_grader_is_down(outcome.nodes[record.derived_nodes[-1].node_id])
        return outcome

    def would_pass(self, claim: str, parents: Sequence[str]) -> bool | None:
        return grades.would_pass(self.session, claim, parents)

    def why(self, node_id: int) -> Proof:
        return beliefs.proof(self.session, node_id)

    def _raise_if_a_grader_is_down(self, conclusion_id: int) -> None:
        """`derive` leaves a step pending if there is no grader, or if one fails. Only the first is an answer."""
        nodes = {node.node_id: node for node in self.why(conclusion_id).nodes}
        for node in nodes.values():
            if node.transform_type and node.claim and not node.grader_tier and not node.formula:
                parents = [nodes[parent].claim or "" for parent in node.parent_node_ids]
                self.would_pass(node.claim, [*parents, *node.assumptions])
                return


def ask_prose(session: Session, question: str, *, tier: int = 1, ladder: Ladder = _EVERY_RUNG) -> ProseAnswer:
    question = _checked(question, tier)
    session.require("writer")
    model = model_for(session, "proposer")
    if model is None:
        raise Unavailable(
            "a question in prose needs a proposer: set LEDGER_PROPOSER_URL and LEDGER_PROPOSER_MODEL, "
            "or leave it with --queue for a reason-worker that has one."
        )
    return climb(_brief(session, question), ModelProposer(model), StoreDesk(session), tier=tier, ladder=ladder)


def queue_question(session: Session, question: str, tier: int = 1, ladder: Ladder = _EVERY_RUNG) -> int:
    return queue.enqueue(session, _checked(question, tier), tier, _ladders().dump_python(ladder, mode="json"))


def queued_answer(session: Session, question_id: int) -> ProseAnswer | None:
    """None while it waits, and once it is erased. The conclusion is read as it stands now, not as it stood then."""
    question = queue.get(session, question_id)
    if question.answer is None:
        return None
    answer = _answers().validate_python(question.answer)
    return answer if answer.node_id is None else as_it_stands(answer, beliefs.proof(session, answer.node_id))


def answer_queued(session: Session, should_stop: _Signal = lambda: False, should_yield: _Signal | None = None) -> int:
    """Returns how many were answered. The error of one that fails is raised after the rest are tried."""
    model = model_for(session, "proposer")
    if model is None:
        return 0

    def failed(question: Question, fault: ModelFault) -> None:
        queue.fail(session, question.question_id, fault)

    answer = partial(_answer, session, model, should_stop)
    return work_through(session, model, _waiting(session), answer, failed, should_yield or should_stop)


def derive_from_new_prose(
    session: Session, should_stop: _Signal = lambda: False, should_yield: _Signal | None = None
) -> int:
    """Proposes from the oldest unread prose evidence, and returns how many conclusions were stored and not refused.

    Only inputs are ever new evidence, so nothing that this derives can set it off again. Evidence that has had a
    setback comes last.
    """
    model = model_for(session, "proposer")
    if model is None:
        return 0

    again = [first for first, _ in setbacks.to_try_again(session, "propose", model.setup)]

    def unread() -> Iterator[Known]:
        yield from new_evidence(session, NEW_EVIDENCE_PER_RUN)
        yield from (known for first in again for known in new_evidence(session, 1, first) if known.node_id == first)

    def derive(known: Known) -> bool:
        stored = _derive_from(session, model, should_stop, known)
        if known.node_id in again:
            setbacks.clear(session, "propose", known.node_id)
        return stored

    def failed(known: Known, fault: ModelFault) -> None:
        setbacks.note(session, "propose", known.node_id, known.node_id, model.setup, fault)
        mark_read(session, known.node_id)

    return work_through(session, model, unread(), derive, failed, should_yield or should_stop)


def _waiting(session: Session) -> Iterator[Question]:
    after = 0
    while page := queue.waiting(session, _QUEUE_PAGE, after=after):
        yield from page
        after = page[-1].question_id


def _answer(session: Session, model: llm.Model, should_stop: Callable[[], bool], listed: Question) -> bool:
    question = queue.get(session, listed.question_id)  # It may have been erased since its page was read.
    if question.text is None or question.answer is not None:
        return False
    brief, ladder = _brief(session, question.text), _ladder(question.options)
    answer = climb(
        brief,
        ModelProposer(model),
        StoreDesk(session),
        tier=question.tier,
        ladder=ladder,
        trigger=f"queued question {question.question_id}",  # Not its words, which must go when it is erased.
        should_stop=should_stop,
    )
    # A node's words are kept in the node alone, and read from there.
    kept = _answers().dump_python(replace(answer, claim=None, candidate=None, conditions=()), mode="json")
    return queue.finish(session, question.question_id, kept, answer.derivation_id, sorted(brief.node_ids))


def _derive_from(session: Session, model: llm.Model, should_stop: Callable[[], bool], known: Known) -> bool:
    evidence = gather(partial(relevant, session), lead_of(known), [known])
    stored = False
    if len(evidence) > 1:  # From one node alone there would only be rewordings.
        answer = climb(
            Brief(prompts.NEW_EVIDENCE.format(node_id=known.node_id), evidence),
            ModelProposer(model),
            StoreDesk(session),
            tier=1,
            ladder=_UNASKED,
            trigger=f"new evidence [ledger:{known.node_id}]",
            should_stop=should_stop,
        )
        stored = answer.node_id is not None and answer.attempts[-1].status is not Status.RECORDED
    mark_read(session, known.node_id)
    return stored


def _brief(session: Session, question: str) -> Brief:
    return Brief(question, gather(partial(relevant, session), question))


def _checked(question: str, tier: int) -> str:
    require_between("tier", tier, 0, HIGHEST_TIER)
    if not isinstance(question, str) or not question.strip():
        raise BadInput("question: expected text that is not blank")
    question = storable(question)
    if (size := len(question.encode())) > limits.CLAIM_BYTES:
        raise BadInput(f"question: {size:,} bytes is past the limit of {limits.CLAIM_BYTES:,}")
    return question


def _ladder(options: Mapping[str, Any]) -> Ladder:
    """A writer in plain SQL may queue any JSON. Options that cannot be read switch nothing off."""
    try:
        return _ladders().validate_python(options)
    except (BadInput, ValidationError):
        return _EVERY_RUNG


@cache
def _ladders() -> TypeAdapter[Ladder]:
    return TypeAdapter(Ladder)


@cache
def _answers() -> TypeAdapter[ProseAnswer]:
    return TypeAdapter(ProseAnswer)


def queued(session: Session, question_id: int | None) -> list[QueuedQuestion]:
    found = queue.listed(session) if question_id is None else [queue.get(session, question_id)]
    return [_with_answer(session, question) for question in found]


def _with_answer(session: Session, asked: Question) -> QueuedQuestion:
    answer = None if asked.answer is None else queued_answer(session, asked.question_id)
    return QueuedQuestion(
        asked.question_id, asked.state, asked.text, asked.tier, asked.asked_at, asked.answered_at, answer
    )
