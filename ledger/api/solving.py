"""Adds to the Logic Gate what needs a database: recording a result, and the log of every call."""

from dataclasses import replace

from ledger.api import deriving
from ledger.errors import BadInput
from ledger.logic import solving
from ledger.records.problems import Contract, Script
from ledger.records.solutions import Solution
from ledger.store.logic_calls import log_calls
from ledger.store.session import Session


def solve(session: Session, problem: Contract | Script, validate: bool, record: bool, source: str | None) -> Solution:
    if record != bool(source and source.strip()) or (source is not None and not record):
        raise BadInput("record and source go together: the source is whose words the constraints are")
    if record:
        session.require("writer")
    solved = solving.solve(problem, validate=validate, source=source)
    outcome = None
    try:
        if solved.record:
            (outcome,) = deriving.derive(session, [solved.record])
    finally:
        log_calls(session, [replace(solved.call, derivation_id=outcome.derivation_id if outcome else None)])
    return replace(solved.solution, recorded=outcome)
