"""Adds to the Logic Gate what needs a database: recording a result, and the log of every call."""

from dataclasses import replace

from ledger.core.record import Record
from ledger.core.results import Outcome
from ledger.core.verdicts import log_calls
from ledger.core.verification import SolverCall
from ledger.db.session import Session
from ledger.errors import BadInput
from ledger.logic import solve as solving
from ledger.logic.problems import Contract, Script
from ledger.logic.solutions import Solution
from ledger.rules import passes


def solve(session: Session, problem: Contract | Script, validate: bool, record: bool, source: str | None) -> Solution:
    require_recordable(session, record, source)
    solved = solving.solve(problem, validate=validate, source=source)
    return replace(solved.solution, recorded=submit_and_log(session, solved.record, solved.call))


def require_recordable(session: Session, record: bool, source: str | None) -> None:
    if record != bool(source and source.strip()) or (source is not None and not record):
        raise BadInput("record and source go together: the source is whose words the constraints are")
    if record:
        session.require("writer")


def submit_and_log(session: Session, record: Record | None, call: SolverCall) -> Outcome | None:
    outcome = None
    try:
        if record:
            outcome = passes.derive(session, record)
    finally:
        log_calls(session, [replace(call, derivation_id=outcome.derivation_id if outcome else None)])
    return outcome
