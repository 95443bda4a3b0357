"""Beliefs, conflicts and refused records, a page at a time, newest first."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from itertools import groupby
from typing import Generic, TypeVar

from psycopg.rows import DictRow

from ledger.core.vocabulary import Failure, Grader, Label, Status
from ledger.db.rows import call, shaped
from ledger.db.session import Session
from ledger.errors import BadInput
from ledger.search.queries import index_some

_T = TypeVar("_T")

REACH = 250_000
"""How many nodes one page passes over, in search of those that fit a filter."""
RIVALS = 5
MOST_COUNTED = 1000


@dataclass(frozen=True, slots=True)
class Listing(Generic[_T]):
    """One page. The next begins below the id `before`, which is None on the last.

    There may be more than a `total` that is not `exact`.
    """

    items: tuple[_T, ...]
    before: int | None
    total: int = 0
    exact: bool = True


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
    stamped_at: datetime | None = None
    source_ref: str | None = None
    excerpt: str | None = None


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
        index_some(session)
    words = [each and each.value for each in (sought.status, sought.label, sought.assurance)]
    asked = sought.words, *words, sought.derived
    rows = call(session, "auditor", "ledger_client.browse_beliefs", *asked, before, limit + 1, reach)
    if rows and rows[-1]["node_id"] is None:
        page = Listing(shaped(Listed, rows[:-1]), rows[-1]["place"])
    else:
        page = _page(shaped(Listed, rows), [row["place"] for row in rows], limit)
    if sought == Sought(status=sought.status):
        counts = by_status(session)
        return replace(page, total=counts.get(sought.status, 0) if sought.status else sum(counts.values()))
    return _counted(session, page, "node_id", "browse_beliefs", *asked, None, MOST_COUNTED + 1, reach)


def by_status(session: Session) -> dict[Status, int]:
    return {Status(status): count for status, count in session.call("auditor", "ledger_client.count_beliefs")}


def conflicts(session: Session, before: int | None, limit: int) -> Listing[Conflict]:
    rows = call(session, "auditor", "ledger_client.browse_conflicts", before, limit + 1, RIVALS)
    found = {place: _conflict(*sides) for place, sides in groupby(rows, lambda row: row["place"])}
    page = _page(tuple(found.values()), list(found), limit)
    return _counted(session, page, "place", "browse_conflicts", None, MOST_COUNTED + 1, 0)


def refusals(session: Session, failure: Failure | None, before: int | None, limit: int) -> Listing[Refusal]:
    tag = failure and failure.value
    rows = call(session, "auditor", "ledger_client.browse_refused", tag, before, limit + 1)
    page = _page(shaped(Refusal, rows), [row["derivation_id"] for row in rows], limit)
    return _counted(session, page, "derivation_id", "browse_refused", tag, None, MOST_COUNTED + 1)


def refusal(session: Session, derivation_id: int) -> Refusal:
    found = shaped(Refusal, call(session, "auditor", "ledger_client.browse_refused", None, derivation_id + 1, 1))
    if not found or found[0].derivation_id != derivation_id:
        raise BadInput(f"derivation {derivation_id}: there is no such refused record in this ledger")
    return found[0]


def _counted(session: Session, page: Listing[_T], column: str, function: str, *args: object) -> Listing[_T]:
    """A row without the column says that the search stopped short."""
    query = f"SELECT count({column}), count(*) FROM ledger_client.{function}(%s{', %s' * len(args)})"
    ((found, rows),) = session.query("auditor", query, (session.name, *args))
    return replace(page, total=min(found, MOST_COUNTED), exact=found == rows <= MOST_COUNTED)


def record_text(session: Session, derivation_id: int, most: int | None = None) -> str | None:
    """The record as indented JSON, cut after `most` characters. None if it was erased, or not kept."""
    query = (
        "SELECT left(jsonb_pretty(record), coalesce(%s, 2147483647)) FROM audit.derivations "
        "WHERE ledger = %s AND derivation_id = %s"
    )
    rows = session.query("auditor", query, [most, session.name, derivation_id])
    return rows[0][0] if rows else None


def _page(items: tuple[_T, ...], places: Sequence[int], limit: int) -> Listing[_T]:
    """One more than `limit` was asked for, to learn whether a page follows."""
    return Listing(items[:limit], places[limit - 1] if len(items) > limit else None)


def _conflict(own: DictRow, *rivals: DictRow) -> Conflict:
    kinds = tuple(sorted({row["kind"] for row in rivals}))
    return Conflict(shaped(Listed, [own])[0], shaped(Listed, rivals), own["rivals"] - len(rivals), kinds)
