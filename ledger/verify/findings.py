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
    # A bound was reached, or a window is not over.
    UNDECIDED = auto()


@dataclass(frozen=True, slots=True)
class Finding:
    result: Result
    reason: str | None = None
    watches: tuple[Watch, ...] = ()


SHOWN = Finding(Result.SHOWN)
