"""The steps that want a person's verdict."""

from typing import Any

from ledger.core.vocabulary import Label
from ledger.db.session import Session
from ledger.prose.questions import Review, ReviewCause, ReviewParent


def queue(
    session: Session, after: tuple[int, int] | None = None, limit: int = 100, *, vetoes: bool = False
) -> list[Review]:
    """Highest tier first, then oldest, `after` a tier and a node. `vetoes` adds what a model failed."""
    rows = session.call("reader", "ledger_client.review_queue", vetoes, *(after or (None, None)), limit)
    return [_review(*row) for row in rows]


def _review(step: dict[str, Any], why: str, tier: int, exact: bool) -> Review:
    parents = tuple(
        ReviewParent(each["node_id"], each["claim"], Label(each["label"]), each["source"], each["excerpt"])
        for each in step["nodes"]
    )
    return Review(step["node_id"], step["claim"], parents, tuple(step["assumptions"]), ReviewCause(why), tier, exact)
