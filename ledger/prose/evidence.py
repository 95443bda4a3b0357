"""Finding nodes by their words, and the worker's bookmark over prose evidence."""

from datetime import UTC

from ledger.core.vocabulary import Label, Status
from ledger.db.session import Row, Session
from ledger.prose.questions import Known
from ledger.search.queries import index_some


def relevant(session: Session, text: str, limit: int) -> list[Known]:
    """Supported and conditional nodes that share words with the text, the best match first."""
    index_some(session)
    return [_known(row) for row in session.call("reader", "ledger_client.relevant", text, limit)]


def new_evidence(session: Session, limit: int, from_id: int | None = None) -> list[Known]:
    """Observed or stated prose evidence past the bookmark, or else from a node on, oldest first."""
    return [_known(row) for row in session.call("reader", "ledger_client.new_evidence", limit, from_id)]


def mark_read(session: Session, node_id: int) -> None:
    """Move the bookmark up to a node. It never moves back."""
    session.call("verifier", "ledger_client.mark_read", "read", node_id)


def _known(row: Row) -> Known:
    node_id, claim, excerpt, label, status, source, stamped, formula = row
    stamped = stamped and stamped.astimezone(UTC)
    return Known(node_id, claim, excerpt, Label(label), Status(status), source, stamped, formula)
