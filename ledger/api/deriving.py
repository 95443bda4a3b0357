"""Submits as a writer, then checks as a verifier.

They are two transactions, so no check runs while the ledger's head is held. A crash between them leaves the whole
record stored and its steps pending, for the worker to check.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace

from ledger import verify
from ledger.api.verifying import verdicts_on, verify_pending
from ledger.reason.engine import Engine
from ledger.records.jobs import WorkReport
from ledger.records.record import Record
from ledger.records.results import Outcome, Pass
from ledger.store import jobs, verdicts, writes
from ledger.store.session import Session

__all__ = ["apply_rules", "derive", "reason", "status", "verify_pending"]


def derive(session: Session, records: Sequence[Record], *, log_repeats: bool = True) -> list[Outcome]:
    outcomes = writes.submit(session, records, log_repeats=log_repeats)
    with_steps = [outcome for outcome in outcomes if outcome.belief_id is not None]
    if "verifier" not in session.roles or not with_steps:
        return outcomes
    node_ids = [node_id for outcome in with_steps for node_id in outcome.nodes.values()]
    found = verdicts_on(session, node_ids)
    if not found:
        return outcomes
    judged = verdicts.judge(session, found, [outcome.derivation_id for outcome in with_steps])
    by_id = {outcome.derivation_id: outcome for outcome in judged}
    return [by_id.get(outcome.derivation_id, outcome) for outcome in outcomes]


def apply_rules(session: Session, should_stop: Callable[[], bool] = lambda: False) -> Pass:
    def write(records: Sequence[Record]) -> int:
        return sum(not outcome.refused for outcome in derive(session, records, log_repeats=False))

    return Engine(session, write, should_stop).run()


def reason(session: Session) -> Pass:
    """One pass. Pending steps come first, since rules may apply to them."""
    verified = verify_pending(session) if "verifier" in session.roles else 0
    return replace(apply_rules(session), verified=verified)


def status(session: Session) -> WorkReport:
    """The later verifiers' versions are read only if some step may be waiting for them."""
    later = verify.VERIFIERS[1:]
    report = jobs.report(session, verify.NAME, verify.VERSION, [(each.name, None) for each in later])
    if not report.backlog.awaiting_checker:
        return report
    return jobs.report(session, verify.NAME, verify.VERSION, [(each.name, each.version()) for each in later])
