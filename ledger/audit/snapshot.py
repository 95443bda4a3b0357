"""Reads a whole ledger for `ledger check`, a page at a time. Any value here may have been tampered with."""

import json
from collections.abc import Generator, Iterator, Mapping, Sequence
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum
from itertools import count, groupby
from operator import itemgetter
from typing import Any, cast

import psycopg

from ledger.audit.results import Fault, Head, Problem
from ledger.core.formula import from_tree
from ledger.core.formula.syntax import Atom, Not
from ledger.core.verdicts import step_from, warrant_from
from ledger.core.verification import StepToCheck, Warrant, Watch
from ledger.db.session import Row, Session
from ledger.errors import LedgerError

SEAL_BYTES = 16
# The kinds of row that a write seals, in the order of their seals.
KINDS = ("act", "change", "derivation", "node", "outcome", "use", "verdict")

_PAGE = 500
_NOUNS = {"change": "history row", "state": "state of node"}
# The classes of SQLSTATE that a stored value can cause: no such case, too many rows, a bad value, too deep.
_CAUSED_BY_DATA = ("20", "21", "22", "54")
_cursor_numbers = count()


class Malformed(LedgerError):
    """A stored value is one that no write could have made, and a computation stopped at it."""


class Computation(StrEnum):
    """What the database can compute again from other rows."""

    DATES = "dates"
    REFERENCES = "references"
    SETTINGS = "settings"
    ERASURES = "erasures"
    NODES = "nodes"
    STATES = "states"
    INDEXES = "indexes"


class Hindrance(StrEnum):
    """Why a verdict cannot be replayed."""

    ERASED = "erased"
    REVOKED = "revoked"
    OTHER_VERIFIER = "other"
    UNDECIDED = "undecided"


@dataclass(frozen=True, slots=True)
class HeadRow:
    """Times are seconds since 1970, as text: the form in which they are hashed."""

    head: Head
    written_at: str | None
    last_ids: Mapping[str, int]


@dataclass(frozen=True, slots=True)
class Entry:
    """One write. `spans` is JSON. `seals` comes in pieces, which can be read once, and only until the next entry."""

    position: int
    written_at: str
    login: str
    action: str
    reason: str | None
    spans: str
    hash: bytes
    seal_bytes: int
    seals: Iterator[bytes]


@dataclass(frozen=True, slots=True)
class Case:
    """A step as its verifier saw it, and what the verdict relied on."""

    step: StepToCheck
    given_at: datetime
    watches: frozenset[Watch]
    warrant: Warrant


@dataclass(frozen=True, slots=True)
class GivenVerdict:
    """`case` is None if the stored step cannot be read."""

    verdict_id: int
    node_id: int
    verifier: str
    version: str
    passed: bool
    failure: str | None
    case: Case | None

    @property
    def name(self) -> str:
        """A routine verdict is on its step's own row."""
        return f"verdict {self.verdict_id}" if self.verdict_id else f"node {self.node_id}"


def subject(kind: str, key: object) -> str:
    return f"{_NOUNS.get(kind, kind)} {key}"


def head_row(session: Session) -> HeadRow:
    for position, digest, written_at, last_ids in session.call("auditor", "ledger_client.head"):
        return HeadRow(Head(position, digest), written_at, last_ids)
    return HeadRow(Head(), None, dict.fromkeys(KINDS, 0))


@contextmanager
def snapshot(session: Session) -> Iterator["Snapshot"]:
    with session.transaction("auditor", snapshot=True) as connection, ExitStack() as readers:
        yield Snapshot(connection, session.name, readers)


class Snapshot:
    """A ledger at one moment. Writers do not wait for it, nor it for them."""

    def __init__(self, connection: psycopg.Connection[Any], name: str, readers: ExitStack) -> None:
        self._connection = connection
        self._readers = readers
        self._name = name

    def entries(self) -> Iterator[Entry]:
        for fields, pieces in groupby(self._rows("chain_entries"), key=itemgetter(slice(-1))):
            position, written_at, login, action, reason, spans, digest, size = fields
            seals = map(itemgetter(-1), pieces)
            yield Entry(position, written_at, login, action, reason, spans, digest, size, seals)

    def seals(self, kind: str) -> Iterator[tuple[int, bytes]]:
        """The id of every row of a kind, in order, with the seal that it would get now."""
        return self._rows("row_seals", kind)

    def inconsistencies(self, computation: Computation) -> Iterator[Problem]:
        with self._surviving_bad_values():
            for kind, key, detail in self._rows(f"check_{computation}"):
                yield Problem(subject(kind, key), Fault.INCONSISTENT, detail)

    def verdicts(self, verifiers: Sequence[str]) -> Iterator[GivenVerdict | Hindrance]:
        with self._surviving_bad_values():
            for row in self._rows("verdicts_to_replay", list(verifiers)):
                hindrance, verdict_id, node_id, verifier, version, passed, failure, *case = row
                if hindrance:
                    yield Hindrance(hindrance)
                else:
                    yield GivenVerdict(verdict_id, node_id, verifier, version, passed, failure, _case(*case))

    def _rows(self, function: str, *args: object) -> Iterator[Row]:
        # Left to the garbage collector, a cursor that an error cut short would be closed in some later transaction.
        return self._readers.enter_context(closing(self._fetch(function, *args)))

    def _fetch(self, function: str, *args: object) -> Generator[Row, None, None]:
        query = f"SELECT * FROM ledger_client.{function}(%s{', %s' * len(args)})"
        with self._connection.cursor(name=f"check_{next(_cursor_numbers)}") as cursor:
            cursor.itersize = _PAGE
            yield from cursor.execute(query.encode(), [self._name, *args])

    @contextmanager
    def _surviving_bad_values(self) -> Iterator[None]:
        """A savepoint, so that the snapshot outlives the error."""
        try:
            with self._connection.transaction():
                yield
        except psycopg.Error as error:
            if (error.sqlstate or "").startswith(_CAUSED_BY_DATA):
                raise Malformed(error.diag.message_primary) from error
            raise


def _case(given_at: str, watches: str, warrant: str, step: str) -> Case | None:
    try:
        windows = frozenset(map(_watch, json.loads(watches)))
        moment = datetime.fromisoformat(given_at)
        return Case(step_from(json.loads(step)), moment, windows, warrant_from(json.loads(warrant)))
    except (ValueError, TypeError, AttributeError, LookupError, ArithmeticError, RecursionError):
        return None


def _watch(stored: dict[str, Any]) -> Watch:
    start, end = datetime.fromisoformat(stored["from"]), datetime.fromisoformat(stored["to"])
    pattern = cast("Atom | Not", from_tree(stored["pattern"]))
    return Watch(pattern, stored["source"], start, end, tuple(stored["counted"]))
