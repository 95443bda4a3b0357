"""What is known about one node, for the page that explains it."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Generic, TypeVar

from psycopg.rows import DictRow

from ledger.audit.blind.samples import Finding
from ledger.core.vocabulary import Failure, Grader, Label, Role, Status, Transform, UseKind
from ledger.db.rows import call, select, shaped
from ledger.db.session import Session

_T = TypeVar("_T")


@dataclass(frozen=True, slots=True)
class Some(Generic[_T]):
    """A few of `total`, after those that were `skipped`."""

    items: tuple[_T, ...]
    total: int
    skipped: int = 0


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
    successor_id: int | None
    is_passage: bool
    takes_verdict: bool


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


def outline(session: Session, node_id: int) -> Sequence[Joint]:
    """The node and its ancestors, parents first. Empty if there is no such node."""
    return shaped(Joint, call(session, "reader", "ledger_client.outline", node_id))


def details(session: Session, ids: Iterable[int], most_characters: int) -> Sequence[Detail]:
    """A text that was cut has one character more than `most_characters`."""
    return shaped(Detail, call(session, "reader", "ledger_client.node_details", list(ids), most_characters))


def other_derivations(session: Session, node_id: int, most: int) -> Some[int]:
    return _some_ids(call(session, "reader", "ledger_client.other_derivations", node_id, most))


def conflicts(session: Session, ids: Sequence[int], most: int) -> Some[Rivalry]:
    return _some(Rivalry, call(session, "reader", "ledger_client.conflicts_of", list(ids), most))


def dependants(session: Session, node_id: int, most_nodes: int) -> Dependants:
    rows = call(session, "reader", "ledger_client.dependants", node_id, most_nodes)
    return Dependants(shaped(Dependant, [row for row in rows if row["belief_id"] is not None]), rows[0]["complete"])


def fallen_with(session: Session, node_id: int, most_nodes: int) -> list[int]:
    return [each for (each,) in session.call("auditor", "ledger_client.fallen_with", node_id, most_nodes)]


def verdicts(session: Session, ids: Sequence[int], most: int) -> Some[GivenVerdict]:
    """In the order of `ids`, and the latest first."""
    query = """
        SELECT node_id, verifier_type AS verifier, verifier_version AS version, grader_tier AS grader,
               result = 'pass' AS passed, score, failure, reason, revoked, created_at AS given_at,
               count(*) OVER () AS total
        FROM audit.verifier_results WHERE ledger = %s AND node_id = ANY (%s::bigint[])
        ORDER BY array_position(%s::bigint[], node_id), created_at DESC LIMIT %s"""
    return _some(GivenVerdict, select(session, "auditor", query, session.name, list(ids), list(ids), most))


def labels(session: Session, ids: Sequence[int], most: int) -> Some[GivenLabel]:
    """In the order of `ids`, and the latest first. One that its grader has corrected is left out."""
    query = """
        SELECT node_id, sample_id, finding, grader_tier AS grader, coalesce(grader_name, login) AS grader_name,
               dismissed_at IS NOT NULL AS dismissed, labelled_at AS given_at, count(*) OVER () AS total
        FROM audit.labels WHERE ledger = %s AND node_id = ANY (%s::bigint[]) AND NOT corrected
        ORDER BY array_position(%s::bigint[], node_id), label_id DESC LIMIT %s"""
    return _some(GivenLabel, select(session, "auditor", query, session.name, list(ids), list(ids), most))


def doubted(session: Session, ids: Sequence[int], most: int) -> Some[int]:
    """Those with a label, from a person or from a model, that is adverse and not dismissed. The newest node first."""
    query = """
        SELECT node_id, count(*) OVER () AS total FROM audit.labels
        WHERE ledger = %s AND node_id = ANY (%s::bigint[]) AND NOT corrected AND dismissed_at IS NULL
          AND finding IN ('overstated', 'unsupported', 'contradicted')
        GROUP BY node_id ORDER BY node_id DESC LIMIT %s"""
    return _some_ids(select(session, "auditor", query, session.name, list(ids), most))


def history(session: Session, node_id: int, most: int) -> Some[Turn]:
    """The latest first."""
    query = """
        SELECT *, count(*) OVER () AS total FROM audit.history
        WHERE ledger = %s AND node_id = %s ORDER BY position DESC LIMIT %s"""
    return _some(Turn, select(session, "auditor", query, session.name, node_id, most))


def uses(session: Session, belief_id: int, most: int) -> Some[PastUse]:
    """The latest first."""
    return _some(PastUse, call(session, "auditor", "ledger_client.uses_of", belief_id, most))


def _some(shape: type[_T], rows: Sequence[DictRow]) -> Some[_T]:
    return Some(shaped(shape, rows), rows[0]["total"] if rows else 0)


def _some_ids(rows: Sequence[DictRow]) -> Some[int]:
    return Some(tuple(row["node_id"] for row in rows), rows[0]["total"] if rows else 0)
