"""Beliefs, conflicts and refused records, a page at a time, newest first."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import datetime
from itertools import groupby
from typing import Generic, TypeVar

from ledger.core.vocabulary import Failure, Grader, Label, Status
from ledger.db.session import Row, Session
from ledger.errors import BadInput
from ledger.search.queries import index_words

_T = TypeVar("_T")

REACH = 250_000
"""How many nodes one page passes over, in search of those that fit a filter."""
RIVALS = 5


@dataclass(frozen=True, slots=True)
class Listing(Generic[_T]):
    """One page. The next begins below the id `before`, which is None on the last."""

    items: tuple[_T, ...]
    before: int | None


@dataclass(frozen=True, slots=True)
class Sought:
    """Which beliefs to list. None takes any."""

    words: str | None = None
    status: Status | None = None
    label: Label | None = None
    assurance: Grader | None = None
    derived: bool | None = None


@dataclass(frozen=True, slots=True)
class Listed:
    """A node, in a line. An erased one has no `claim`, and a step has no `source`."""

    node_id: int
    claim: str | None
    label: Label
    status: Status
    assurance: Grader | None
    source: str | None
    created_at: datetime


@dataclass(frozen=True, slots=True)
class Conflict:
    """A node and the first few that unseat it. `kinds` are as in `audit.conflicts`."""

    node: Listed
    rivals: tuple[Listed, ...]
    more_rivals: int
    kinds: tuple[str, ...]


@dataclass(frozen=True, slots=True)
class Refusal:
    """A record that was rejected, or that was stored and failed its check at once. Only that has a `conclusion_id`."""

    derivation_id: int
    status: Status
    failure: Failure | None
    reason: str | None
    producer: str
    login: str
    created_at: datetime
    conclusion_id: int | None


def beliefs(session: Session, sought: Sought, before: int | None, limit: int, reach: int = REACH) -> Listing[Listed]:
    if sought.words is not None:
        index_words(session)
    words = [each and each.value for each in (sought.status, sought.label, sought.assurance)]
    rows = session.call(
        "auditor", "ledger_client.browse_beliefs", sought.words, *words, sought.derived, before, limit + 1, reach
    )
    if rows and rows[-1][1] is None:
        return Listing(tuple(_listed(row[1:]) for row in rows[:-1]), rows[-1][0])
    return _page(rows, limit, lambda row: _listed(row[1:]))


def conflicts(session: Session, before: int | None, limit: int) -> Listing[Conflict]:
    rows = session.call("auditor", "ledger_client.browse_conflicts", before, limit + 1, RIVALS)
    return _page([(place, *sides) for place, sides in groupby(rows, lambda row: row[0])], limit, _conflict)


def refusals(session: Session, failure: Failure | None, before: int | None, limit: int) -> Listing[Refusal]:
    rows = session.call("auditor", "ledger_client.browse_refused", failure and failure.value, before, limit + 1)
    return _page(rows, limit, _refusal)


def refusal(session: Session, derivation_id: int) -> Refusal:
    rows = session.call("auditor", "ledger_client.browse_refused", None, derivation_id + 1, 1)
    if not rows or rows[0][0] != derivation_id:
        raise BadInput(f"derivation {derivation_id}: there is no such refused record in this ledger")
    return _refusal(rows[0])


def record_text(session: Session, derivation_id: int, most: int | None = None) -> str | None:
    """The record as indented JSON, cut after `most` characters. None if it was erased, or not kept."""
    query = (
        "SELECT left(jsonb_pretty(record), coalesce(%s, 2147483647)) FROM audit.derivations "
        "WHERE ledger = %s AND derivation_id = %s"
    )
    rows = session.query("auditor", query, [most, session.name, derivation_id])
    return rows[0][0] if rows else None


def _page(rows: Sequence[Row], limit: int, read: Callable[[Row], _T]) -> Listing[_T]:
    """Each row begins with its place. One more than `limit` was asked for, to learn whether a page follows."""
    return Listing(tuple(map(read, rows[:limit])), rows[limit - 1][0] if len(rows) > limit else None)


def _listed(row: Row) -> Listed:
    node_id, claim, label, status, assurance, source, created_at = row
    return Listed(node_id, claim, Label(label), Status(status), assurance and Grader(assurance), source, created_at)


def _conflict(group: Row) -> Conflict:
    _, own, *rivals = group
    kinds = tuple(sorted({row[2] for row in rivals}))
    return Conflict(_listed(own[3:]), tuple(_listed(row[3:]) for row in rivals), own[1] - len(rivals), kinds)


def _refusal(row: Row) -> Refusal:
    derivation_id, status, failure, *rest = row
    return Refusal(derivation_id, Status(status), failure and Failure(failure), *rest)
