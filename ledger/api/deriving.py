"""Deriving a record, checking what is pending, and applying the rules."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial

from ledger import verify
from ledger.api import grading, verifying
from ledger.api.submitting import Submitter
from ledger.reason.contests import contested
from ledger.reason.engine import Engine
from ledger.reason.proposals import PRODUCER, PRODUCER_VERSION
from ledger.records.jobs import WorkReport
from ledger.records.premises import Proposal
from ledger.records.record import Record
from ledger.records.results import Outcome, Pass
from ledger.store import jobs, verdicts, writes
from ledger.store.session import Session


def derive(session: Session, record: Record, *, prose: bool = True) -> Outcome:
    """Without `prose`, no model is asked: a caller that holds a transaction must say so."""
    submitter = Submitter(session, prose)
    outcome = submitter.submit(writes.submission(record))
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


def verify_pending(session: Session, should_stop: Callable[[], bool] = lambda: False) -> int:
    """Check the steps that await a verdict, and return how many got one. A model's fault is not raised."""
    judged = verifying.verify_formal(session, should_stop)
    for graded in grading.grade_pending(session, should_stop):
        # Models are slow, so formal steps that have come meanwhile do not wait for the rest of the prose.
        judged += graded + (verifying.verify_formal(session, should_stop) if graded else 0)
    return judged


def write_proposals(session: Session, batches: Iterable[Sequence[Proposal]]) -> Iterator[int]:
    """Submit each batch of the engine's steps, and yield how many of them added one."""
    records = ([writes.one_step(PRODUCER, PRODUCER_VERSION, *proposal) for proposal in batch] for batch in batches)
    for outcomes in Submitter(session, prose=False, log_repeats=False).stream(records):
        yield sum(not outcome.refused for outcome in outcomes)


def apply_rules(session: Session, should_stop: Callable[[], bool] = lambda: False) -> Pass:
    return Engine(session, partial(write_proposals, session), should_stop).run()


def reason(session: Session, *, prose: bool = True) -> Pass:
    """One pass. Pending steps come first, since rules may apply to them. Without `prose`, no model is asked."""
    check = verify_pending if prose else verifying.verify_formal
    verified = check(session, session.out_of_time) if "verifier" in session.roles else 0
    done = replace(apply_rules(session, session.out_of_time), verified=verified)
    # The engine can reach the end of the history although steps were left unchecked.
    return replace(done, complete=False, reason="the request's time ran out") if session.out_of_time() else done


def status(session: Session) -> WorkReport:
    report = _report(session)
    problem = grading.setup_problem()
    return replace(report, stuck=True, problems=(*report.problems, problem)) if problem else report


def _report(session: Session) -> WorkReport:
    """The later verifiers' versions are read only if some step may be waiting for them."""
    later = verify.VERIFIERS[1:]
    report = jobs.report(session, verify.NAME, verify.VERSION, [(each.name, None) for each in later])
    if not report.backlog.awaiting_checker:
        return report
    return jobs.report(session, verify.NAME, verify.VERSION, [(each.name, each.version()) for each in later])
