"""What is found when a problem's formulas are held against its words, before the answer is trusted."""

from dataclasses import dataclass
from enum import StrEnum

from ledger.logic.solutions import Diagnostic, Witness


class Change(StrEnum):
    """A slip that a translator might make."""

    FLIP_COMPARISON = "flip_comparison"
    DROP_NOT = "drop_not"
    AND_TO_OR = "and_to_or"
    EXACTLY_TO_AT_LEAST = "exactly_to_at_least"
    DROP_PREMISE = "drop_premise"


class Effect(StrEnum):
    """What comes of a mutation: the first of these that applies."""

    FAILS_EXAMPLE = "fails_example"
    SAME_MEANING = "same_meaning"
    CHANGES_ANSWER = "changes_answer"
    UNNOTICED = "unnoticed"
    NOT_CHECKED = "not_checked"


@dataclass(frozen=True, slots=True)
class Mutation:
    """`reading` is the whole constraint after the change, in plain words. A dropped premise has none."""

    change: Change
    reading: str | None
    effect: Effect


@dataclass(frozen=True, slots=True)
class Review:
    """One constraint or assumption. Some solution of it extends each of `allows`, and none extends any of `forbids`."""

    id: str
    source_span: str
    reading: str
    allows: tuple[Witness, ...] = ()
    forbids: tuple[Witness, ...] = ()
    mutations: tuple[Mutation, ...] = ()


class Check(StrEnum):
    COVERAGE = "coverage"
    EXAMPLES = "examples"
    CONSISTENCY = "consistency"
    VACUITY = "vacuity"
    REDUNDANCY = "redundancy"
    ASSIGNMENTS = "assignments"
    MUTATIONS = "mutations"


@dataclass(frozen=True, slots=True)
class Unchecked:
    """A check that was not finished, for these ids or, if there are none, for the whole problem."""

    check: Check
    ids: tuple[str, ...]
    reason: str


@dataclass(frozen=True, slots=True)
class Validation:
    """`consistent` says whether the hard rules can all hold, or is None if that was not settled."""

    constraints: tuple[Review, ...]
    query_reading: str | None
    consistent: bool | None
    diagnostics: tuple[Diagnostic, ...]
    unchecked: tuple[Unchecked, ...]
