"""The steps that want a person's verdict."""

from typing import Any

from ledger.core.vocabulary import Label
from ledger.db.session import Session
from ledger.prose.questions import Review, ReviewCause, ReviewParent


def queue(
    session: Session, after: tuple[int, int] | None = None, limit: int = 100, *, vetoes: bool = False
) -> list[Review]:
    """Highest tier first, then oldest, `after` a tier and a node. `vetoes` adds what a model or an audit failed."""
    rows = session.call("reader", "ledger_client.review_queue", vetoes, *(after or (None, None)), limit)
    return [_review(*row) for row in rows]


def one(session: Session, node_id: int) -> tuple[Review, str | None]:
    """Any step, with the latest that a person has said of it, or a model against it."""
    ((step, exact, seen, news),) = session.call("auditor", "ledger_client.step_to_review", node_id)
    return _review(step, ReviewCause.PENDING, 1, exact, seen), news


def _review(step: dict[str, Any], why: str, tier: int, exact: bool, seen: str) -> Review:
    parents = tuple(
        ReviewParent(each["node_id"], each["claim"], Label(each["label"]), each["source"], each["excerpt"])
        for each in step["nodes"] or ()
    )
    assumed = tuple(step["assumptions"] or ())
    return Review(step["node_id"], step["claim"], parents, assumed, ReviewCause(why), tier, exact, seen)
