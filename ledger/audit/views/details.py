"""What is known about one node, for the page that explains it."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Generic, TypeVar

from ledger.audit.blind.samples import Finding
from ledger.core.vocabulary import Failure, Grader, Label, Role, Status, Transform, UseKind
from ledger.db.session import Row, Session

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


def outline(session: Session, node_id: int) -> list[Joint]:
    """The node and its ancestors, parents first. Empty if there is no such node."""
    rows = session.call("reader", "ledger_client.outline", node_id)
    return [Joint(id, tuple(parents), role and Role(role), *marks) for id, parents, role, *marks in rows]


def details(session: Session, ids: Iterable[int], most_characters: int) -> list[Detail]:
    """A text that was cut has one character more than `most_characters`."""
    return [_detail(row) for row in session.call("reader", "ledger_client.node_details", list(ids), most_characters)]


def _detail(row: Row) -> Detail:
    node_id, belief_id, claim, formula, gloss, label, status, reason, confidence = row[:9]
    assurance, grader, transform, role, depth, assumptions = row[9:15]
    return Detail(
        node_id,
        belief_id,
        claim,
        formula,
        gloss,
        Label(label),
        Status(status),
        reason,
        confidence,
        assurance and Grader(assurance),
        grader and Grader(grader),
        transform and Transform(transform),
        role and Role(role),
        depth,
        tuple(assumptions),
        *row[15:],
    )


def other_derivations(session: Session, node_id: int, most: int) -> Some[int]:
    rows = session.call("reader", "ledger_client.other_derivations", node_id, most)
    return _some(rows, (row[0] for row in rows))


def conflicts(session: Session, ids: Sequence[int], most: int) -> Some[Rivalry]:
    rows = session.call("reader", "ledger_client.conflicts_of", list(ids), most)
    return _some(rows, (Rivalry(*row[:-1]) for row in rows))


def dependants(session: Session, node_id: int, most_nodes: int) -> Dependants:
    rows = session.call("reader", "ledger_client.dependants", node_id, most_nodes)
    beliefs = tuple(
        Dependant(belief_id, through, Status(status), without and Status(without), used)
        for belief_id, through, status, without, used, _ in rows
        if belief_id is not None
    )
    return Dependants(beliefs, rows[0][-1])


def verdicts(session: Session, ids: Sequence[int], most: int) -> Some[GivenVerdict]:
    """In the order of `ids`, and the latest first."""
    rows = session.query(
        "auditor",
        """SELECT node_id, verifier_type, verifier_version, grader_tier, result = 'pass', score, failure, reason,
                  revoked, created_at, count(*) OVER ()
           FROM audit.verifier_results WHERE ledger = %s AND node_id = ANY (%s::bigint[])
           ORDER BY array_position(%s::bigint[], node_id), created_at DESC LIMIT %s""",
        [session.name, list(ids), list(ids), most],
    )
    found = (
        GivenVerdict(id, name, version, Grader(grader), passed, score, failure and Failure(failure), why, void, at)
        for id, name, version, grader, passed, score, failure, why, void, at, _ in rows
    )
    return _some(rows, found)


def labels(session: Session, ids: Sequence[int], most: int) -> Some[GivenLabel]:
    """In the order of `ids`, and the latest first. One that its grader has corrected is left out."""
    rows = session.query(
        "auditor",
        """SELECT node_id, sample_id, finding, grader_tier, coalesce(grader_name, login), dismissed_at IS NOT NULL,
                  labelled_at, count(*) OVER ()
           FROM audit.labels WHERE ledger = %s AND node_id = ANY (%s::bigint[]) AND latest
           ORDER BY array_position(%s::bigint[], node_id), label_id DESC LIMIT %s""",
        [session.name, list(ids), list(ids), most],
    )
    found = (GivenLabel(id, sample, Finding(said), Grader(by), *rest) for id, sample, said, by, *rest, _ in rows)
    return _some(rows, found)


def doubted(session: Session, ids: Sequence[int], most: int) -> Some[int]:
    """Those whose latest label, from a person or from a model, is adverse and not dismissed. The newest node first."""
    rows = session.query(
        "auditor",
        """SELECT node_id, count(*) OVER () FROM audit.labels
           WHERE ledger = %s AND node_id = ANY (%s::bigint[]) AND latest AND dismissed_at IS NULL
             AND finding IN ('overstated', 'unsupported', 'contradicted')
           GROUP BY node_id ORDER BY node_id DESC LIMIT %s""",
        [session.name, list(ids), most],
    )
    return _some(rows, (row[0] for row in rows))


def history(session: Session, node_id: int, most: int) -> Some[Turn]:
    """The latest first."""
    rows = session.query(
        "auditor",
        """SELECT changed_at, was, status, cause_id, action, login, reason, count(*) OVER ()
           FROM audit.history WHERE ledger = %s AND node_id = %s ORDER BY position DESC LIMIT %s""",
        [session.name, node_id, most],
    )
    return _some(rows, (Turn(at, was and Status(was), Status(status), *rest) for at, was, status, *rest, _ in rows))


def uses(session: Session, belief_id: int, most: int) -> Some[PastUse]:
    """The latest first."""
    rows = session.call("auditor", "ledger_client.uses_of", belief_id, most)
    found = (PastUse(at, by, UseKind(kind), tier, note, Status(status)) for at, by, kind, tier, note, status, _ in rows)
    return _some(rows, found)


def _some(rows: list[Row], items: Iterable[_T]) -> Some[_T]:
    return Some(tuple(items), rows[0][-1] if rows else 0)
