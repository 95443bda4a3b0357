"""The head of a ledger's chain, what checking it finds, and what became of the beliefs that were used."""

import re
from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum
from typing import Self

from ledger.core.vocabulary import Status
from ledger.errors import BadInput

_NO_HASH = "0" * 64


@dataclass(frozen=True, slots=True)
class Head:
    """The end of a chain after `position` writes. Before the first, the hash is empty, and is written as zeros."""

    position: int = 0
    hash: bytes = b""

    @classmethod
    def parse(cls, token: str) -> Self:
        found = re.fullmatch("([0-9]{1,18}):([0-9a-f]{64})", token.strip().lower()) if isinstance(token, str) else None
        if not found:
            raise BadInput("head: expected what `ledger head` prints: a position, a colon and 64 hexadecimal digits")
        return cls(int(found[1]), b"" if found[2] == _NO_HASH else bytes.fromhex(found[2]))

    def __str__(self) -> str:
        return f"{self.position}:{self.hash.hex() or _NO_HASH}"


class Fault(StrEnum):
    """The first three are found against the chain. A row is inconsistent if it does not follow from the others."""

    ALTERED = "altered"
    REMOVED = "removed"
    ADDED = "added"
    INCONSISTENT = "inconsistent"


@dataclass(frozen=True, slots=True)
class Problem:
    """`subject` names what differs, such as `node 14`."""

    subject: str
    fault: Fault
    detail: str

    def __str__(self) -> str:
        return f"{self.subject}: {self.fault}: {self.detail}"


@dataclass(frozen=True, slots=True)
class Replays:
    """How many verdicts were replayed, and how many could not be, by cause. `undecided`: the solver gave up."""

    replayed: int = 0
    erased: int = 0
    revoked: int = 0
    other_verifiers: int = 0
    undecided: int = 0


@dataclass(frozen=True, slots=True)
class CheckReport:
    """`head` is where the chain ended when it was checked.

    Without a `kept_head`, even an `ok` report cannot rule out a chain that was wholly rewritten or cut short.
    """

    head: str
    kept_head: str | None
    writes: int
    rows: int
    verdicts: Replays
    problems: tuple[Problem, ...]

    @property
    def ok(self) -> bool:
        return not self.problems


@dataclass(frozen=True, slots=True)
class Use:
    """A recorded use, with the status that the belief had at the time."""

    use_id: int
    belief_id: int
    status: Status


@dataclass(frozen=True, slots=True)
class Event:
    """A change in the status of a belief that had been used. `tier` is the highest among those uses."""

    event_id: int
    changed_at: datetime
    belief_id: int
    claim: str | None
    was: Status
    status: Status
    cause_id: int | None
    reason: str
    use_ids: tuple[int, ...]
    tier: int
