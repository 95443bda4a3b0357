"""Passes of the rules: a whole one, and the short one that a write waits for."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial

from ledger import progress
from ledger.core import submissions, verdicts
from ledger.core.record import Record
from ledger.core.results import Outcome
from ledger.core.submissions import Submission
from ledger.core.submitter import Grade, Submitter
from ledger.core.vocabulary import Status
from ledger.db.session import Session
from ledger.rules import queries
from ledger.rules.allowances import Allowances
from ledger.rules.contests import contested
from ledger.rules.engine import Engine
from ledger.rules.premises import Bookmark, Proposal
from ledger.rules.proposals import PRODUCER, PRODUCER_VERSION
from ledger.rules.results import Pass


def derive(session: Session, record: Record, grade: Grade | None = None) -> Outcome:
    submitter = Submitter(session, grade)
    outcome = submitter.submit(submissions.submission(record))
    return after_contests(submitter, [outcome])[0]


def after_contests(submitter: Submitter, outcomes: list[Outcome]) -> list[Outcome]:
    """Apply the rules that could contradict what was just written, and return the outcomes as they then stand."""
    if not (submitter.met_negations and apply_contested(submitter.session)):
        return outcomes
    concluded = [outcome.derivation_id for outcome in outcomes if outcome.belief_id]
    now = {outcome.derivation_id: outcome for outcome in verdicts.judge(submitter.session, [], concluded)}
    return [now.get(outcome.derivation_id, outcome) for outcome in outcomes]


def apply_contested(session: Session) -> int:
    """Apply the rules that could lead to the negation of a fact, if this login may. Returns the steps added."""
    if not (session.may_write and "verifier" in session.roles and (subset := contested(session))):
        return 0
    return Engine(session, partial(write_proposals, session), session.out_of_time, subset).run().derived


def write_proposals(session: Session, batches: Iterable[Sequence[Proposal]]) -> Iterator[int]:
    """Submit each batch of the engine's steps as one record, and yield how many it added."""
    submitter, sent = Submitter(session, whole=False), deque[Sequence[Proposal]]()

    def as_record(batch: Sequence[Proposal]) -> Submission:
        return submissions.steps(PRODUCER, PRODUCER_VERSION, [proposal[:3] for proposal in batch])

    def records() -> Iterator[list[Submission]]:
        for batch in batches:
            sent.append(batch)
            yield [as_record(batch)]

    for outcomes in submitter.stream(records()):
        # One step that is refused must not keep the others out.
        if len(batch := sent.popleft()) > 1 and any(outcome.status is Status.REJECTED for outcome in outcomes):
            list(submitter.stream([[as_record([proposal]) for proposal in batch]]))
        yield max(submitter.added, 0)
        submitter.added = 0


def apply_rules(
    session: Session, should_stop: Callable[[], bool] = lambda: False, should_yield: Callable[[], bool] = lambda: False
) -> Pass:
    derived = 0

    def write(batches: Iterable[Sequence[Proposal]]) -> Iterator[int]:
        nonlocal derived
        for added in write_proposals(session, batches):
            report("applying the rules", derived := derived + added, None)
            yield added

    with progress.bar("applying the rules") as report:
        return Engine(session, write, should_stop, should_yield=should_yield).run()


def set_aside(session: Session, mark: Bookmark) -> tuple[int, ...]:
    """Those that still stand."""
    return tuple(
        rule.node_id for rule in queries.by_id(session, Allowances(mark.allowances).set_aside()) if rule.usable
    )
