"""What a pack declares, and what it reads from a file."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, Literal, NamedTuple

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
    name: str = field(default="", compare=False)
    edition: Mapping[str, Any] = field(default_factory=dict, compare=False)
    folder: str = field(default="", compare=False)


class Former(NamedTuple):
    """An origin that an entry had. Its excerpt has `exposed` what is now redacted, or is `half`, or is the `same`.

    It is this entry's only if the stored excerpt holds the `sign`.
    """

    origin: str
    kind: Literal["same", "exposed", "half"]
    sign: str


@dataclass(frozen=True, slots=True)
class Reading:
    """One entry of a file. One that gave no fact is kept too, since it replaces any earlier reading of that entry.

    `rest` is the lines that continue an entry of a log, and None for a row. One that `is_open` had no line end, and
    came `after` some entry.
    """

    origin: str
    source_ref: str
    excerpt: str
    timestamp: datetime | None
    facts: tuple[Atom | Not, ...]

    rest: str | None = None
    formers: tuple[Former, ...] = ()
    after: str = field(default="", compare=False)
    is_open: bool = field(default=False, compare=False)
