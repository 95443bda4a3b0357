"""What the rule engine asks of the store, and what it learns."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime

from ledger.formula.syntax import Atom, Comparison, Formula, Not, Term
from ledger.records.vocabulary import Grader, Status

Bindings = Mapping[str, Term]


@dataclass(frozen=True, slots=True)
class Premise:
    """A formal node, with all that decides how strong a step from it would be.

    `standing` is its status with conflicts and the clock ignored. It is `usable` if rules may be applied to it now.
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


@dataclass(frozen=True, slots=True)
class Bind:
    """Give a variable the value of a term."""

    variable: str
    term: Term


# A literal is joined with the stored facts, and a comparison is tested.
Operation = Atom | Not | Comparison | Bind


@dataclass(frozen=True, slots=True, eq=False)
class Plan:
    """Compared by identity, so that a plan that many goals share is sent once."""

    operations: tuple[Operation, ...]


@dataclass(frozen=True, slots=True)
class Goal:
    """A plan to run from some bindings. Its first literal matches only among `ids`."""

    plan: Plan
    bindings: Bindings
    ids: range | None = None


@dataclass(frozen=True, slots=True)
class Solution:
    """`goal` is an index into the goals that were sent."""

    goal: int
    bindings: Bindings
    node_ids: tuple[int, ...]


@dataclass(frozen=True, slots=True)
class Changes:
    """The formal nodes that changed in a stretch of the history. Those `lost` may have left their beliefs weaker."""

    after: int
    through: int
    nodes: tuple[Premise, ...]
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
