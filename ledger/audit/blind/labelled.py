"""People's labels, each with what came of it. These name the belief, so they are only for items already labelled."""

from dataclasses import dataclass

from ledger.audit.blind.samples import Finding
from ledger.core.vocabulary import Failure, Status
from ledger.db.session import Row, Session

# The review queue is worked out once, and only if some label is adverse.
_LABELS = """
    SELECT b.item_id, b.sample_id, b.login, b.finding, b.provenance, b.failure, b.node_id, n.claim, n.status,
           n.status IS NOT DISTINCT FROM 'verification_failed' AND
           EXISTS (SELECT FROM audit.verifier_results v
                   WHERE (v.ledger, v.node_id, v.verifier_version) = (b.ledger, b.node_id, b.login)
                     AND v.verifier_type = 'audit' AND NOT v.revoked OFFSET 0),
           CASE WHEN b.finding IN ('overstated', 'unsupported', 'contradicted') AND b.dismissed_at IS NULL
                THEN b.node_id IN (SELECT q.node_id FROM audit.review_queue q WHERE q.ledger = %s) ELSE false END
    FROM audit.labels b
    LEFT JOIN LATERAL (SELECT x.claim, x.status FROM audit.nodes x
                       WHERE (x.ledger, x.node_id) = (b.ledger, b.node_id) OFFSET 0) n ON true
    WHERE b.ledger = %s AND b.grader_tier = 'human' AND {}"""


@dataclass(frozen=True, slots=True)
class Labelled:
    """`failed` says that the step stands failed by this login's label, and `queued` that this one holds it for review.

    A routed task has no node, claim or status.
    """

    item_id: int
    sample_id: int
    login: str
    finding: Finding
    provenance: float | None
    failure: Failure | None
    node_id: int | None
    claim: str | None
    status: Status | None
    failed: bool
    queued: bool


def own(session: Session, item_id: int, login: str) -> Labelled | None:
    """That login's latest label on the item."""
    query = _LABELS.format("b.item_id = %s AND b.login = %s ORDER BY b.label_id DESC LIMIT 1")
    rows = session.query("auditor", query, [session.name, session.name, item_id, login])
    return _labelled(rows[0]) if rows else None


def of_sample(session: Session, sample_id: int, after: int, limit: int) -> list[Labelled]:
    """Each person's latest label, on the items past `after`. The last item has all of its own."""
    query = _LABELS.format(
        "b.sample_id = %s AND NOT b.corrected AND b.item_id > %s ORDER BY b.item_id FETCH FIRST %s ROWS WITH TIES"
    )
    rows = session.query("auditor", query, [session.name, session.name, sample_id, after, limit])
    return [_labelled(row) for row in rows]


def _labelled(row: Row) -> Labelled:
    item_id, sample_id, login, finding, score, failure, node_id, claim, status, failed, queued = row
    tag, standing = failure and Failure(failure), status and Status(status)
    return Labelled(item_id, sample_id, login, Finding(finding), score, tag, node_id, claim, standing, failed, queued)
