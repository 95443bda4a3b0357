"""What reasoning in prose reads from the ledger: evidence, queued questions, and steps that want a person."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum
from typing import Any

from ledger.core.vocabulary import Label, Status


@dataclass(frozen=True, slots=True)
class Known:
    """A node that is supported or conditional. `excerpt`, `source` and `timestamp` are set on inputs only."""

    node_id: int
    claim: str
    excerpt: str | None
    label: Label
    status: Status
    source: str | None
    timestamp: datetime | None
    formula: str | None = None


class QuestionState(StrEnum):
    WAITING = "waiting"
    ANSWERED = "answered"
    FAILED = "failed"
    ERASED = "erased"


@dataclass(frozen=True, slots=True)
class Question:
    """A question left for the reason-worker. `options` and `answer` are JSON that the store keeps and does not read."""

    question_id: int
    state: QuestionState
    text: str | None
    tier: int
    options: Mapping[str, Any]
    asked_at: datetime
    answered_at: datetime | None
    answer: Mapping[str, Any] | None
    derivation_id: int | None


class ReviewCause(StrEnum):
    """Why a step wants a person.

    It has no verdict, an untrusted model's pass, a trusted one's under tier 4, a veto, an audit's adverse label,
    or one that has failed it.
    """

    PENDING = "pending"
    MODEL_PASS = "model_pass"
    TIER_4 = "tier_4"
    MODEL_VETO = "model_veto"
    AUDIT_LABEL = "audit_label"
    AUDIT_FAIL = "audit_fail"


@dataclass(frozen=True, slots=True)
class ReviewParent:
    """`source` and `excerpt` are set on inputs only."""

    node_id: int
    claim: str
    epistemic_label: Label
    source: str | None
    excerpt: str | None


@dataclass(frozen=True, slots=True)
class Review:
    """A step for a person to judge. `consequence_tier` is the highest among the derivations that rest on it.

    An `exact` verdict outranks a person's, so such a step, which only an audit's label can queue, takes none.
    Give `seen` back with a verdict, and that is refused if another has been given meanwhile.
    """

    node_id: int
    claim: str
    parents: tuple[ReviewParent, ...]
    assumptions: tuple[str, ...]
    why: ReviewCause
    consequence_tier: int
    exact: bool
    seen: str = ""
