"""A PostgreSQL ledger of evidence and derivations. The names here are its whole public Python interface.

They are imported on first use, so that the command line can answer `--help` without loading a database driver.
"""

from importlib import import_module
from typing import TYPE_CHECKING

from ledger.errors import BadInput, BadRecord, LedgerError, NotAllowed, Unavailable

if TYPE_CHECKING:
    from ledger.access.principals import ListedLedger
    from ledger.agent.memory import AsyncMemory, Memory
    from ledger.api import Ledger
    from ledger.audit.blind.samples import AuditLabel, Finding, Labelled, ReviewPacket, Sample, SampleKind, SampleReport
    from ledger.audit.exports.results import Export, ExportFormat
    from ledger.audit.results import CheckReport, Event, Use
    from ledger.core.record import Input, Packet, Record, RecordUsage, Step
    from ledger.core.results import Belief, Change, Node, Outcome, Proof, Source
    from ledger.core.verification import KnownVerifier
    from ledger.core.vocabulary import Failure, Grader, Label, Role, SourceKind, Status, Transform, Truth, UseKind
    from ledger.ingest.results import Followed, Imported, Ingested
    from ledger.jobs.reports import WorkReport
    from ledger.logic.abduction.results import Abduction, AbductionOptions, Library
    from ledger.logic.formalizer.results import Formalization
    from ledger.logic.problems import Contract, Script
    from ledger.logic.router.routes import Route, TaskClass
    from ledger.logic.solutions import Solution, SolverStatus
    from ledger.memory.captures import Capture, Speaker
    from ledger.memory.results import Observed
    from ledger.prose.answers import ProseAnswer, QueuedQuestion
    from ledger.prose.questions import Review
    from ledger.rules.results import Answer, Pass
    from ledger.search.results import Found, Match, Recall

__all__ = [
    "Abduction",
    "AbductionOptions",
    "Answer",
    "AsyncMemory",
    "AuditLabel",
    "BadInput",
    "BadRecord",
    "Belief",
    "Capture",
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
    "ListedLedger",
    "Match",
    "Memory",
    "Node",
    "NotAllowed",
    "Observed",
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
    "Speaker",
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
    "core.vocabulary",
    "core.results",
    "access.principals",
    "rules.results",
    "audit.results",
    "search.results",
    "memory.results",
    "ingest.results",
    "audit.blind.samples",
    "audit.exports.results",
    "core.verification",
    "jobs.reports",
    "logic.router.routes",
    "logic.solutions",
    "prose.answers",
    "prose.questions",
    "core.record",
    "logic.problems",
    "logic.formalizer.results",
    "logic.abduction.results",
    "api",
    "memory.captures",
    "agent.memory",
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
