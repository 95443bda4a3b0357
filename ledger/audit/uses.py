"""Uses of beliefs, and the feed that reports when one of those changes."""

from datetime import UTC

from ledger.audit.results import Event, Use
from ledger.core.vocabulary import Status, UseKind
from ledger.db.session import Session


def record_use(session: Session, node_id: int, kind: UseKind, tier: int, note: str | None) -> Use:
    ((use_id, belief_id, status),) = session.call("writer", "ledger.record_use", node_id, kind.value, tier, note)
    return Use(use_id, belief_id, Status(status))


def feed(session: Session, after: int, most: int) -> list[Event]:
    rows = session.call("reader", "ledger.feed", after, most)
    return [
        Event(event_id, at.astimezone(UTC), belief, claim, Status(was), Status(now), cause, reason, tuple(uses), tier)
        for event_id, at, belief, claim, was, now, cause, reason, uses, tier in rows
    ]
