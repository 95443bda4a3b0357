"""Judges again the steps that release 0.1.0 checked. It joins the transaction of the upgrade or the load."""

import logging
import time
from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import datetime

from ledger.core import checkers, verdicts
from ledger.core.checkers.chain import REPLAYED
from ledger.core.checkers.classical import weighs_evidence
from ledger.core.verification import StepToCheck, Verdict, Warrant
from ledger.core.vocabulary import Failure, Grader
from ledger.db.connection import Driver
from ledger.db.session import Session
from ledger.db.tables import SCHEMA

_log = logging.getLogger(__name__)
_NODES_AT_ONCE = 2000
_TELL_EVERY_SECONDS = 5


def judge_all_again(driver: Driver) -> None:
    for session in ledgers_to_judge_again(driver):
        judge_again(session)


def judge_again(session: Session) -> None:
    revoked = verdicts.revoked(session)
    names = [verifier.name for verifier in REPLAYED]
    nodes, after, told = begin(session), 0, time.monotonic()
    while after < nodes:
        found: list[Verdict] = []
        batch, after = _steps(session, names, after, after + _NODES_AT_ONCE), after + _NODES_AT_ONCE
        for step, verifier, given_at, passed in batch:
            if found and any(node.formula and weighs_evidence(node.formula) for node in (*step.parents, *step.beneath)):
                after = step.node_id - 1  # What it counts may have lost roots, so it is read again.
                break
            if again := _again(step, names.index(verifier), given_at, passed, revoked):
                found.append(again)
        if found:
            judge(session, found)
        if time.monotonic() - told > _TELL_EVERY_SECONDS:
            told = time.monotonic()
            _log.warning("Judging %s again: %s of %s nodes.", session.name, f"{min(after, nodes):,}", f"{nodes:,}")


def _again(
    step: StepToCheck, turn: int, given_at: datetime, passed: bool, revoked: frozenset[tuple[str, str]]
) -> Verdict | None:
    """The new verdict, unless it plainly says what the old one does. A pass that cannot be confirmed does not stand."""
    chain = (each for each in REPLAYED[turn:] if (each.name, each.version()) not in revoked)
    again = checkers.check(step, given_at, chain)
    if again is None and passed:
        reason = "No checker could show that it follows from its ground, and that this is consistent."
        return Verdict(step.node_id, "upgrade", "1", Grader.EXACT, False, None, Failure.UNSUPPORTED_BRIDGE, reason)
    if again is None or (passed and again.passed and again.warrant.agrees_with(Warrant()) and not again.watches):
        return None
    return replace(again, warrant=replace(again.warrant, transform=None))


def ledgers_to_judge_again(driver: Driver) -> Iterator[Session]:
    """Each within the transaction that is open."""
    names = driver.execute(
        f"SELECT l.name FROM {SCHEMA}.progress p JOIN {SCHEMA}.ledgers l USING (ledger_id) "
        "WHERE p.name = 'judged by 0.1.0' ORDER BY ledger_id"
    ).fetchall()
    ((role,),) = driver.execute("SELECT current_setting('role')")
    for (name,) in names:
        yield Session.within(driver, name)
    driver.execute("SELECT set_config('role', %s, true)", [role])


def begin(session: Session) -> int:
    """Apply the rules that need no verifier, and return the number of nodes."""
    ((nodes,),) = session.call("admin", "ledger_client.begin_judging_again")
    return int(nodes)


def _steps(
    session: Session, verifiers: Sequence[str], after: int, through: int
) -> list[tuple[StepToCheck, str, datetime, bool]]:
    """Each with the verifier that decides it, when that did, and whether it passed."""
    rows = session.call("admin", "ledger_client.steps_to_judge_again", list(verifiers), after, through)
    return [(verdicts.step_from(step), verifier, given_at, passed) for step, verifier, given_at, passed in rows]


def judge(session: Session, found: Sequence[Verdict]) -> None:
    session.call("admin", "ledger_client.judge_again", verdicts.as_json(found))
