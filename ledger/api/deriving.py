"""Submits as a writer, then checks as a verifier.

They are two transactions, so no check runs while the ledger's head is held. A crash between them leaves the whole
record stored and its steps pending, for the worker to check.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial

from ledger import verify
from ledger.api import grading, verifying
from ledger.formula import show
from ledger.reason.engine import Engine
from ledger.reason.proposals import PRODUCER, PRODUCER_VERSION
from ledger.records.jobs import WorkReport
from ledger.records.premises import Proposal
from ledger.records.record import Record, Step
from ledger.records.results import Outcome, Pass
from ledger.store import jobs, verdicts, writes
from ledger.store.session import Session


def derive(
    session: Session, records: Sequence[Record], *, log_repeats: bool = True, prose: bool = True
) -> list[Outcome]:
    """Without `prose`, no model is asked: a caller that holds a transaction must say so."""
    outcomes = writes.submit(session, records, log_repeats=log_repeats)
    with_steps = [outcome for outcome in outcomes if outcome.belief_id is not None]
    if "verifier" not in session.roles or not with_steps:
        return outcomes
    node_ids = [node_id for outcome in with_steps for node_id in outcome.nodes.values()]
    submitted = [outcome.derivation_id for outcome in with_steps]
    found = verifying.verdicts_on(session, node_ids)
    judged = verdicts.judge(session, found, submitted) if found else []
    decided = {verdict.node_id for verdict in found}
    steps = (
        outcome.nodes.get(step.node_id)
        for record, outcome in zip(records, outcomes, strict=True)
        for step in record.derived_nodes
    )
    if prose and (left := [node_id for node_id in steps if node_id is not None and node_id not in decided]):
        judged += grading.grade(session, left, submitted)
    by_id = {outcome.derivation_id: outcome for outcome in judged}
    return [by_id.get(outcome.derivation_id, outcome) for outcome in outcomes]


def verify_pending(session: Session, should_stop: Callable[[], bool] = lambda: False) -> int:
    """Check the steps that await a verdict, and return how many got one. A model's fault is not raised."""
    judged = verifying.verify_formal(session, should_stop)
    for graded in grading.grade_pending(session, should_stop):
        # Models are slow, so formal steps that have come meanwhile do not wait for the rest of the prose.
        judged += graded + (verifying.verify_formal(session, should_stop) if graded else 0)
    return judged


def write_proposals(session: Session, batches: Iterable[Sequence[Proposal]]) -> Iterator[int]:
    """Submit each batch of the engine's steps, and yield how many of them added one."""
    for batch in batches:
        records = [_record(proposal) for proposal in batch]
        yield sum(not outcome.refused for outcome in derive(session, records, log_repeats=False, prose=False))


def _record(proposal: Proposal) -> Record:
    formula, parent_ids, transform = proposal
    step = Step(node_id="D1", formula=show(formula), parent_node_ids=parent_ids, transform_type=transform)
    return Record(producer=PRODUCER, producer_version=PRODUCER_VERSION, derived_nodes=(step,))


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
