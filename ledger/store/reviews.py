"""The steps that want a person's verdict."""

from typing import Any

from ledger.records.questions import Review, ReviewCause, ReviewParent
from ledger.records.vocabulary import Label
from ledger.store.session import Session


def queue(
    session: Session, after: tuple[int, int] | None = None, limit: int = 100, *, vetoes: bool = False
) -> list[Review]:
    """Highest tier first, then oldest, `after` a tier and a node. `vetoes` adds what a model failed."""
    rows = session.call("reader", "ledger_client.review_queue", vetoes, *(after or (None, None)), limit)
    return [_review(*row) for row in rows]


def login(session: Session) -> str:
    return str(session.query("reader", "SELECT session_user")[0][0])


def _review(step: dict[str, Any], why: str, tier: int, exact: bool) -> Review:
    parents = tuple(
        ReviewParent(each["node_id"], each["claim"], Label(each["label"]), each["source"], each["excerpt"])
        for each in step["nodes"]
    )
    return Review(step["node_id"], step["claim"], parents, tuple(step["assumptions"]), ReviewCause(why), tier, exact)
