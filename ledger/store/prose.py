"""Finding nodes by their words, and the worker's bookmark over prose evidence."""

from collections.abc import Callable
from datetime import UTC

from ledger.records.questions import Known
from ledger.records.vocabulary import Label, Status
from ledger.store.session import Row, Session

_PAGE = 2000


def relevant(session: Session, text: str, limit: int) -> list[Known]:
    """Supported and conditional nodes that share words with the text, the best match first."""
    index_words(session)
    return [_known(row) for row in session.call("reader", "ledger_client.relevant", text, limit)]


def index_words(session: Session, should_stop: Callable[[], bool] = lambda: False) -> int:
    """Index the nodes written since last time, and return how many. Searching does it too, so this only spares it."""
    indexed = 0
    while not should_stop():
        ((page,),) = session.call("reader", "ledger_client.index_words", _PAGE)
        indexed += page
        if page < _PAGE:
            break
    return indexed


def new_evidence(session: Session, limit: int) -> list[Known]:
    """Observed or stated prose evidence past the bookmark, oldest first."""
    return [_known(row) for row in session.call("reader", "ledger_client.new_evidence", limit)]


def mark_read(session: Session, node_id: int) -> None:
    """Move the bookmark up to a node. It never moves back."""
    session.call("verifier", "ledger_client.mark_read", node_id)


def _known(row: Row) -> Known:
    node_id, claim, excerpt, label, status, source, stamped, formula = row
    stamped = stamped and stamped.astimezone(UTC)
    return Known(node_id, claim, excerpt, Label(label), Status(status), source, stamped, formula)
