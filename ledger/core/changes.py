"""Writes that change how stored nodes stand, and the feed that reports them."""

from ledger.core.results import Change
from ledger.core.vocabulary import SourceKind, Status
from ledger.db.connection import DatabaseRole
from ledger.db.session import Session


def add_source(session: Session, name: str, kind: SourceKind, trusted: bool) -> None:
    session.call("admin", "ledger_client.add_source", name, kind.value, trusted)


def set_grant(session: Session, login: str, source: str | None, granted: bool) -> None:
    session.call("admin", "ledger_client.set_grant", login, source, granted)


def trust_source(session: Session, name: str, trusted: bool) -> list[Change]:
    return _changes(session, "admin", "ledger_client.trust_source", name, trusted)


def trust_verifier(session: Session, name: str, version: str, trusted: bool) -> list[Change]:
    return _changes(session, "admin", "ledger_client.trust_verifier", name, version, trusted)


def revoke_verifier(session: Session, name: str, version: str) -> list[Change]:
    return _changes(session, "admin", "ledger_client.revoke_verifier", name, version)


def contradict(session: Session, one: int, other: int, declared: bool) -> list[Change]:
    return _changes(session, "admin", "ledger_client.contradict", one, other, declared)


def retract(session: Session, node_id: int, reason: str, dry_run: bool) -> list[Change]:
    return _changes(session, "writer", "ledger.retract", node_id, reason, keep=not dry_run)


def retract_source(session: Session, name: str, reason: str, dry_run: bool) -> list[Change]:
    return _changes(session, "admin", "ledger_client.retract_source", name, reason, keep=not dry_run)


def restore(session: Session, node_id: int, reason: str) -> list[Change]:
    return _changes(session, "admin", "ledger_client.restore", node_id, reason)


def restore_source(session: Session, name: str, reason: str) -> list[Change]:
    return _changes(session, "admin", "ledger_client.restore_source", name, reason)


def erase(session: Session, node_id: int, reason: str) -> list[Change]:
    return _changes(session, "admin", "ledger_client.erase", node_id, reason)


def erase_derivation(session: Session, derivation_id: int, reason: str) -> None:
    session.call("admin", "ledger_client.erase_derivation", derivation_id, reason)


def _changes(session: Session, role: DatabaseRole, function: str, *args: object, keep: bool = True) -> list[Change]:
    with session.transaction(role, keep=keep):
        rows = session.call(role, function, *args)
    return [Change(node_id, Status(status), Status(was), claim) for node_id, status, was, claim in rows]
