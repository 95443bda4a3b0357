"""What the rule engine asks of the store, and what it learns."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import NamedTuple

from ledger.core.formula.syntax import Atom, Formula, Not, Term
from ledger.core.vocabulary import Grader, Status, Transform

Bindings = Mapping[str, Term]
Span = tuple[datetime, datetime]


class Premise(NamedTuple):
    """A formal node, with all that decides how strong a step from it would be.

    `standing` is its status with conflicts and the clock ignored. It is `usable` if rules may be applied to it now.
    It is `direct` if each step to it needs just its parents, and `calm` if nothing under it is contradicted.
    Documents bind it to events from `events_from` until `events_until`.
    A conditional step or speculative input is `unvouched`.
    """

    node_id: int
    formula: Formula
    change_id: int
    standing: Status
    status: Status
    usable: bool
    assurance: Grader | None
    confidence: float
    valid_from: datetime | None
    valid_until: datetime | None
    has_period: bool
    observed_at: datetime | None
    timestamp: datetime | None
    origin: str | None
    parent_ids: tuple[int, ...]
    direct: bool
    calm: bool
    events_from: datetime | None
    events_until: datetime | None
    unvouched: bool = False


class Lookup(NamedTuple):
    """The facts among `ids` that match a literal under any of `each`, which all bind the same variables."""

    literal: Atom | Not
    each: Sequence[Bindings]
    ids: range


class Proposal(NamedTuple):
    """A step that the engine offers. Nothing in it is trusted."""

    formula: Atom | Not
    parent_ids: tuple[int, ...]
    transform: Transform
    rule_id: int


@dataclass(frozen=True, slots=True)
class Changes:
    """What changed in a stretch of the history: facts, and `others` that are formal, such as rules.

    The facts that are `lost` may have left their beliefs weaker.
    """

    after: int
    through: int
    facts: tuple[Premise, ...]
    others: tuple[Premise, ...]
    lost: tuple[Premise, ...]
    erasure: bool


@dataclass(frozen=True, slots=True)
class Bookmark:
    """How far reasoning has read the history, and how far that goes."""

    change_id: int
    revisit_at: datetime | None
    last_change_id: int
    last_node_id: int
    now: datetime
    allowances: Mapping[str, float]
