"""The lists that an auditor pages through."""

from dataclasses import dataclass
from datetime import datetime
from typing import Generic, TypeVar

from ledger.records.vocabulary import Failure, Grader, Label, Status

_T = TypeVar("_T")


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
