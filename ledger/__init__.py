"""A PostgreSQL ledger of evidence and derivations. The names here are its whole public Python interface.

They are imported on first use, so that the command line can answer `--help` without loading a database driver.
"""

from importlib import import_module
from typing import TYPE_CHECKING

from ledger.errors import BadInput, BadRecord, LedgerError, NotAllowed, Unavailable

if TYPE_CHECKING:
    from ledger.api.ledger import Ledger
    from ledger.records.abductions import Abduction, AbductionOptions, Library
    from ledger.records.answers import ProseAnswer
    from ledger.records.checking import CheckReport
    from ledger.records.exports import Export, ExportFormat
    from ledger.records.following import Followed
    from ledger.records.formalizations import Formalization
    from ledger.records.importing import Imported
    from ledger.records.jobs import WorkReport
    from ledger.records.labelling import Labelled
    from ledger.records.problems import Contract, Script
    from ledger.records.questions import Review
    from ledger.records.queued import QueuedQuestion
    from ledger.records.record import Input, Packet, Record, RecordUsage, Step
    from ledger.records.results import Answer, Belief, Change, Event, Ingested, Node, Outcome, Pass, Proof, Source, Use
    from ledger.records.routes import Route, TaskClass
    from ledger.records.samples import AuditLabel, Finding, ReviewPacket, Sample, SampleKind, SampleReport
    from ledger.records.searching import Found, Match, Recall
    from ledger.records.solutions import Solution, SolverStatus
    from ledger.records.verification import KnownVerifier
    from ledger.records.vocabulary import Failure, Grader, Label, Role, SourceKind, Status, Transform, Truth, UseKind

__all__ = [
    "Abduction",
    "AbductionOptions",
    "Answer",
    "AuditLabel",
    "BadInput",
    "BadRecord",
    "Belief",
    "Change",
    "CheckReport",
    "Contract",
    "Event",
    "Export",
    "ExportFormat",
    "Failure",
    "Finding",
    "Followed",
    "Formalization",
    "Found",
    "Grader",
    "Imported",
    "Ingested",
    "Input",
    "KnownVerifier",
    "Label",
    "Labelled",
    "Ledger",
    "LedgerError",
    "Library",
    "Match",
    "Node",
    "NotAllowed",
    "Outcome",
    "Packet",
    "Pass",
    "Proof",
    "ProseAnswer",
    "QueuedQuestion",
    "Recall",
    "Record",
    "RecordUsage",
    "Review",
    "ReviewPacket",
    "Role",
    "Route",
    "Sample",
    "SampleKind",
    "SampleReport",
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
    "records.searching",
    "records.following",
    "records.importing",
    "records.checking",
    "records.jobs",
    "records.exports",
    "records.samples",
    "records.labelling",
    "records.routes",
    "records.solutions",
    "records.answers",
    "records.verification",
    "records.questions",
    "records.queued",
    "records.record",
    "records.problems",
    "records.formalizations",
    "records.abductions",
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
