"""Whole ledgers: which there are, and the end of one."""

from datetime import UTC

from ledger.access.principals import ListedLedger
from ledger.db.session import Session
from ledger.errors import BadInput


def listed(session: Session, prefix: str, after: str, limit: int | None) -> list[ListedLedger]:
    rows = session.query("reader", "SELECT * FROM ledger_client.ledgers(%s, %s, %s)", (prefix, after, limit))
    return [ListedLedger(name, nodes, written and written.astimezone(UTC)) for name, nodes, written in rows]


def delete(session: Session) -> int:
    """Returns how many nodes it had."""
    ((nodes,),) = session.call("admin", "ledger_client.delete_ledger")
    if nodes is None:
        raise BadInput(f"ledger {session.name!r}: there is no such ledger. `ledger list` shows them")
    if session.query("admin", "SELECT to_regnamespace('ledger_citus')") != [(None,)]:
        session.query("admin", "SELECT ledger_client.forget_place(%s)", [session.name])
    return int(nodes)
