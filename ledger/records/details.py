"""What is known about one node, for the page that explains it."""

from dataclasses import dataclass
from datetime import datetime
from typing import Generic, TypeVar

from ledger.records.samples import Finding
from ledger.records.vocabulary import Failure, Grader, Label, Role, Status, Transform, UseKind

_T = TypeVar("_T")


@dataclass(frozen=True, slots=True)
class Some(Generic[_T]):
    """The first few of `total`."""

    items: tuple[_T, ...]
    total: int


@dataclass(frozen=True, slots=True)
class Joint:
    """A node's place in a proof. Only evidence has an `origin`. The first node `at_fault` is why the proof fails."""

    node_id: int
    parent_ids: tuple[int, ...]
    role: Role | None
    origin: bytes | None
    at_fault: bool
    is_condition: bool


@dataclass(frozen=True, slots=True)
class Detail:
    """A node's words, which may have been cut short. An erased one has no `claim`."""

    node_id: int
    belief_id: int
    claim: str | None
    formula: str | None
    gloss: str | None
    label: Label
    status: Status
    reason: str | None
    confidence: float
    assurance: Grader | None
    grader: Grader | None
    transform: Transform | None
    role: Role | None
    depth: int
    assumptions: tuple[str, ...]
    source: str | None
    source_ref: str | None
    origin: str | None
    excerpt: str | None
    excerpt_bytes: int
    excerpt_hash: str | None
    stamped_at: datetime | None
    valid_from: datetime | None
    valid_until: datetime | None
    written_at: datetime
    producer: str
    reservation: str | None


@dataclass(frozen=True, slots=True)
class GivenVerdict:
    node_id: int
    verifier: str
    version: str
    grader: Grader
    passed: bool
    score: float | None
    failure: Failure | None
    reason: str | None
    revoked: bool
    given_at: datetime


@dataclass(frozen=True, slots=True)
class GivenLabel:
    """What a blind audit found."""

    node_id: int
    sample_id: int
    finding: Finding
    grader: Grader
    grader_name: str
    dismissed: bool
    given_at: datetime


@dataclass(frozen=True, slots=True)
class Rivalry:
    node_id: int
    rival_id: int
    kind: str


@dataclass(frozen=True, slots=True)
class Turn:
    """A change in a node's status."""

    changed_at: datetime
    was: Status | None
    status: Status
    cause_id: int | None
    action: str
    login: str
    reason: str | None


@dataclass(frozen=True, slots=True)
class PastUse:
    used_at: datetime
    login: str
    kind: UseKind
    tier: int
    note: str | None
    status: Status


@dataclass(frozen=True, slots=True)
class Dependant:
    """A belief that stands on some node, through `node_id`. `status_without` is None if it has no other support."""

    belief_id: int
    node_id: int
    status: Status
    status_without: Status | None
    used: bool


@dataclass(frozen=True, slots=True)
class Dependants:
    """Unless it is `complete`, more may fall than is said here."""

    beliefs: tuple[Dependant, ...]
    complete: bool
