"""Adds to the Logic Gate what needs a database: recording a result, and the log of every call."""

from dataclasses import replace

from ledger.api import deriving
from ledger.errors import BadInput
from ledger.logic import solving
from ledger.records.logic_calls import SolverCall
from ledger.records.problems import Contract, Script
from ledger.records.record import Record
from ledger.records.results import Outcome
from ledger.records.solutions import Solution
from ledger.store.logic_calls import log_calls
from ledger.store.session import Session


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
            outcome = deriving.derive(session, record)
    finally:
        log_calls(session, [replace(call, derivation_id=outcome.derivation_id if outcome else None)])
    return outcome
