"""What a check can find."""

from dataclasses import dataclass
from enum import Enum, auto

from ledger.records.verification import Watch


class Result(Enum):
    SHOWN = auto()
    REFUTED = auto()
    INCONSISTENT = auto()
    # It may yet be true: a stronger checker could show it.
    NOT_SHOWN = auto()
    # A bound was reached, or a formula is not for these checkers.
    UNDECIDED = auto()
    # It may depend on a window that is not over.
    TOO_EARLY = auto()


@dataclass(frozen=True, slots=True)
class Finding:
    result: Result
    reason: str | None = None
    watches: tuple[Watch, ...] = ()


SHOWN = Finding(Result.SHOWN)
