"""The steps that want a person's verdict."""

from ledger.records.questions import Review, ReviewCause
from ledger.store.session import Session
from ledger.store.verdicts import step_from


def queue(session: Session, after: Review | None = None, limit: int = 100, *, vetoes: bool = False) -> list[Review]:
    """Highest tier first, then oldest. `after` is the last of the page before. `vetoes` adds what a model failed."""
    place = (after.consequence_tier, after.node_id) if after else (None, None)
    rows = session.call("reader", "ledger_client.review_queue", vetoes, *place, limit)
    steps = ((step_from(shown), ReviewCause(why), tier) for shown, why, tier in rows)
    return [Review(step.node_id, step.claim, step.parents, step.assumptions, why, tier) for step, why, tier in steps]


def login(session: Session) -> str:
    return str(session.query("reader", "SELECT session_user")[0][0])
