"""Reads about one node. None of them writes or locks."""

from collections.abc import Iterable, Sequence
from typing import TypeVar

from ledger.records.details import (
    Dependant,
    Dependants,
    Detail,
    GivenLabel,
    GivenVerdict,
    Joint,
    PastUse,
    Rivalry,
    Some,
    Turn,
)
from ledger.records.samples import Finding
from ledger.records.vocabulary import Failure, Grader, Label, Role, Status, Transform, UseKind
from ledger.store.session import Row, Session

_T = TypeVar("_T")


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
