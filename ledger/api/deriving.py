"""Submits as a writer, then checks as a verifier.

They are two transactions, so no check runs while the ledger's head is held. A crash between them leaves the whole
record stored and its steps pending, for the worker to check.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from datetime import datetime

from ledger import verify
from ledger.reason.engine import Engine
from ledger.records.record import Record
from ledger.records.results import Outcome, Pass
from ledger.records.verification import StepToCheck, Verdict
from ledger.store import verdicts, writes
from ledger.store.session import Session


def derive(session: Session, records: Sequence[Record], *, log_repeats: bool = True) -> list[Outcome]:
    outcomes = writes.submit(session, records, log_repeats=log_repeats)
    with_steps = [outcome for outcome in outcomes if outcome.belief_id is not None]
    if "verifier" not in session.roles or not with_steps:
        return outcomes
    node_ids = [node_id for outcome in with_steps for node_id in outcome.nodes.values()]
    found = _check(session, *verdicts.pending_steps(session, verify.NAME, verify.VERSION, among=node_ids))
    if not found:
        return outcomes
    judged = verdicts.judge(session, found, [outcome.derivation_id for outcome in with_steps])
    by_id = {outcome.derivation_id: outcome for outcome in judged}
    return [by_id.get(outcome.derivation_id, outcome) for outcome in outcomes]


def verify_pending(session: Session, should_stop: Callable[[], bool] = lambda: False) -> int:
    """Check the formal steps that await a verdict, and return how many got one."""
    after = judged = 0
    while not should_stop():
        steps, now = verdicts.pending_steps(session, verify.NAME, verify.VERSION, after=after)
        if not steps:
            break
        if found := _check(session, steps, now):
            verdicts.judge(session, found)
        after = steps[-1].node_id
        judged += len(found)
    return judged


def apply_rules(session: Session, should_stop: Callable[[], bool] = lambda: False) -> Pass:
    def write(records: Sequence[Record]) -> int:
        return sum(not outcome.refused for outcome in derive(session, records, log_repeats=False))

    return Engine(session, write, should_stop).run()


def reason(session: Session) -> Pass:
    """One pass. Pending steps come first, since rules may apply to them."""
    verified = verify_pending(session) if "verifier" in session.roles else 0
    return replace(apply_rules(session), verified=verified)


def _check(session: Session, steps: Sequence[StepToCheck], now: datetime | None) -> list[Verdict]:
    results = [(step, verify.check(step, now)) for step in steps if now]
    if undecided := [step.node_id for step, verdict in results if verdict is None and not verify.awaits_clock(step)]:
        verdicts.abstain(session, verify.NAME, verify.VERSION, undecided)
    return [verdict for _, verdict in results if verdict]
