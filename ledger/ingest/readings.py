"""What a pack declares, and what it reads from a file."""

from dataclasses import dataclass
from datetime import datetime
from typing import Literal

from ledger.core.formula.syntax import Atom, Formula, Not
from ledger.core.vocabulary import SourceKind


@dataclass(frozen=True, slots=True)
class Predicate:
    """`says` words a fact, with `{name}` for each argument. `latest_by` is None unless one value holds per key."""

    name: str
    args: tuple[tuple[str, Literal["text", "number", "time"]], ...]
    says: str | None = None
    latest_by: tuple[str, ...] | None = None


@dataclass(frozen=True, slots=True)
class Declarations:
    """All that a pack registers in a ledger. Each rule comes with its name.

    Without `marks`, a mark such as [ledger:14] in an entry is plain text.
    """

    source: str
    kind: SourceKind
    predicates: tuple[Predicate, ...]
    rules: tuple[tuple[str, Formula], ...]
    marks: bool = True


@dataclass(frozen=True, slots=True)
class Reading:
    """One entry of a file. One that gave no fact is kept too, since it replaces any earlier reading of that entry."""

    origin: str
    source_ref: str
    excerpt: str
    timestamp: datetime | None
    facts: tuple[Atom | Not, ...]
