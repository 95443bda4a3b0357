"""Judges again the steps that release 0.1.0 checked. It joins the transaction of the upgrade or the load."""

import logging
from dataclasses import replace
from datetime import datetime

from ledger import verify
from ledger.records.verification import StepToCheck, Verdict, Warrant
from ledger.records.vocabulary import Failure, Grader
from ledger.store import upgrades, verdicts
from ledger.store.connection import Driver
from ledger.store.session import Session
from ledger.verify.chain import REPLAYED
from ledger.verify.classical import weighs_evidence

_log = logging.getLogger(__name__)
_NODES_AT_ONCE = 2000


def judge_all_again(driver: Driver) -> None:
    for session in upgrades.ledgers_to_judge_again(driver):
        judge_again(session)


def judge_again(session: Session) -> None:
    revoked = verdicts.revoked(session)
    names = [verifier.name for verifier in REPLAYED]
    nodes, after = upgrades.begin(session), 0
    while after < nodes:
        found: list[Verdict] = []
        steps, after = upgrades.steps(session, names, after, after + _NODES_AT_ONCE), after + _NODES_AT_ONCE
        for step, verifier, given_at, passed in steps:
            if found and any(node.formula and weighs_evidence(node.formula) for node in (*step.parents, *step.beneath)):
                after = step.node_id - 1  # What it counts may have lost roots, so it is read again.
                break
            if again := _again(step, names.index(verifier), given_at, passed, revoked):
                found.append(again)
        if found:
            upgrades.judge(session, found)
        if nodes > _NODES_AT_ONCE:
            _log.warning("Judging %s again: %s of %s nodes.", session.name, f"{min(after, nodes):,}", f"{nodes:,}")


def _again(
    step: StepToCheck, turn: int, given_at: datetime, passed: bool, revoked: frozenset[tuple[str, str]]
) -> Verdict | None:
    """The new verdict, unless it plainly says what the old one does. A pass that cannot be confirmed does not stand."""
    chain = (each for each in REPLAYED[turn:] if (each.name, each.version()) not in revoked)
    again = verify.check(step, given_at, chain)
    if again is None and passed:
        reason = "No checker could show that it follows from its ground, and that this is consistent."
        return Verdict(step.node_id, "upgrade", "1", Grader.EXACT, False, None, Failure.UNSUPPORTED_BRIDGE, reason)
    if again is None or (passed and again.passed and again.warrant.agrees_with(Warrant()) and not again.watches):
        return None
    return replace(again, warrant=replace(again.warrant, transform=None))
