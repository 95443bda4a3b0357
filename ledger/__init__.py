"""A PostgreSQL ledger of evidence and derivations. The names here are its whole public Python interface.

They are imported on first use, so that the command line can answer `--help` without loading a database driver.
"""

from importlib import import_module
from typing import TYPE_CHECKING

from ledger.errors import BadInput, LedgerError, NotAllowed, Unavailable

if TYPE_CHECKING:
    from ledger.api.ledger import Ledger
    from ledger.records.checking import CheckReport, Fault, Problem, Replays
    from ledger.records.jobs import Backlog, JobReport, WorkReport
    from ledger.records.problems import Contract, Script
    from ledger.records.record import Input, Packet, Record, Step
    from ledger.records.results import Answer, Belief, Change, Event, Ingested, Node, Outcome, Pass, Proof, Source, Use
    from ledger.records.routes import Route, TaskClass
    from ledger.records.solutions import Diagnostic, Solution, SolverStatus
    from ledger.records.vocabulary import Failure, Grader, Label, Role, SourceKind, Status, Transform, Truth, UseKind

__all__ = [
    "Answer",
    "Backlog",
    "BadInput",
    "Belief",
    "Change",
    "CheckReport",
    "Contract",
    "Diagnostic",
    "Event",
    "Failure",
    "Fault",
    "Grader",
    "Ingested",
    "Input",
    "JobReport",
    "Label",
    "Ledger",
    "LedgerError",
    "Node",
    "NotAllowed",
    "Outcome",
    "Packet",
    "Pass",
    "Problem",
    "Proof",
    "Record",
    "Replays",
    "Role",
    "Route",
    "Script",
    "Solution",
    "SolverStatus",
    "Source",
    "SourceKind",
    "Status",
    "Step",
    "TaskClass",
    "Transform",
    "Truth",
    "Unavailable",
    "Use",
    "UseKind",
    "WorkReport",
]

# The lightest first.
_HOMES = (
    "records.vocabulary",
    "records.results",
    "records.checking",
    "records.jobs",
    "records.routes",
    "records.solutions",
    "records.record",
    "records.problems",
    "api.ledger",
)

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        if name in __all__:
            for home in _HOMES:
                if value := getattr(import_module(f"ledger.{home}"), name, None):
                    return value
        raise AttributeError(f"module 'ledger' has no attribute {name!r}")

    def __dir__() -> list[str]:
        return __all__
