"""A question in prose: how hard to try, and what came of it."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum
from typing import Self

from ledger.core.vocabulary import Failure, Grader, Status
from ledger.errors import BadInput
from ledger.llm.calls import Usage
from ledger.prose.questions import QuestionState

MOST_PATHS = 8
MOST_REPAIRS = 5


class Rung(StrEnum):
    """What can be switched off. The step verifier cannot, so it is not here."""

    SUFFICIENCY = "sufficiency"
    MINIMAL_SUPPORT = "minimal-support"
    COUNTER_DERIVATION = "counter-derivation"
    REPAIR = "repair"
    PATHS = "paths"
    EFFORT = "effort"


@dataclass(frozen=True, slots=True)
class Ladder:
    """The rungs to leave out, how many paths to try (None: the tier decides), and how often to repair each."""

    without: frozenset[Rung] = frozenset()
    paths: int | None = None
    repairs: int = 2

    def __post_init__(self) -> None:
        object.__setattr__(self, "without", frozenset(map(_rung, self.without)))
        require_between("repairs", self.repairs, 0, MOST_REPAIRS)
        if self.paths is not None:
            require_between("paths", self.paths, 1, MOST_PATHS)
            if self.paths > 1 and Rung.PATHS in self.without:
                raise BadInput(f"paths: {self.paths} were asked for, but the rung `paths` is switched off")

    @classmethod
    def of(cls, without: Iterable[Rung | str] = (), paths: int | None = None, repairs: int = 2) -> Self:
        """From rungs as a user names them."""
        return cls(frozenset(map(_rung, [without] if isinstance(without, str) else without)), paths, repairs)


@dataclass(frozen=True, slots=True)
class Attempt:
    """One record that was submitted, as `audit.derivations` has it. Paths count from 1, and repairs from 0."""

    derivation_id: int
    path: int
    repair: int
    status: Status
    failure: Failure | None = None
    reason: str | None = None


@dataclass(frozen=True, slots=True)
class Condition:
    """A node that an answer is conditional on, and why it is one."""

    node_id: int
    claim: str | None
    why: str


@dataclass(frozen=True, slots=True)
class ProseAnswer:
    """`claim` is the stored claim of `node_id`, and is set only if `status` is supported or conditional.

    Under any other status, a stored conclusion is only a `candidate`. `missing_evidence` and `alternatives` are the
    proposer's own words, which nobody has checked. Of the `paths` tried, `agreeing` reached this claim and passed;
    `other_node_ids` are the different conclusions that passed too.
    """

    status: Status
    derivation_id: int
    tier: int = 1
    claim: str | None = None
    candidate: str | None = None
    node_id: int | None = None
    reason: str | None = None
    failure: Failure | None = None
    confidence: float | None = None
    assurance: Grader | None = None
    root_evidence_ids: tuple[int, ...] = ()
    conditions: tuple[Condition, ...] = ()
    missing_evidence: tuple[str, ...] = ()
    alternatives: tuple[str, ...] = ()
    paths: int = 0
    agreeing: int = 0
    other_node_ids: tuple[int, ...] = ()
    attempts: tuple[Attempt, ...] = ()
    usage: Usage | None = None

    @property
    def refused(self) -> bool:
        """Whether every attempt was rejected, or failed its check."""
        return self.status in (Status.REJECTED, Status.VERIFICATION_FAILED)


def require_between(field: str, value: object, least: int, most: int) -> None:
    if type(value) is not int or not least <= value <= most:
        raise BadInput(f"{field}: expected a whole number from {least} to {most}")


def _rung(name: Rung | str) -> Rung:
    try:
        return Rung(str(name).replace("_", "-"))
    except ValueError:
        problem = "the verifier cannot be switched off" if "verif" in str(name) else f"there is no rung {name!r}"
        raise BadInput(f"without: {problem}. Choose from {', '.join(Rung)}") from None


@dataclass(frozen=True, slots=True)
class QueuedQuestion:
    """The answer's status is that of its node now, and not when it was given. An erased question has no words."""

    question_id: int
    state: QuestionState
    question: str | None
    tier: int
    asked_at: datetime
    answered_at: datetime | None
    answer: ProseAnswer | None
