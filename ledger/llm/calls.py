"""What is kept of each call to a language model: counts and names, and none of its words."""

from collections.abc import Iterable
from dataclasses import dataclass
from decimal import Decimal
from enum import StrEnum
from typing import Literal, Self, TypeVar

ModelRole = Literal["proposer", "judge", "entailment", "embedding"]

_Amount = TypeVar("_Amount", int, Decimal)


class ModelFault(StrEnum):
    """Why a call gave no answer. None of these says anything about the question."""

    OUTAGE = "outage"
    TIMEOUT = "timeout"
    RATE_LIMITED = "rate_limited"
    CUT_OFF = "cut_off"
    REFUSAL = "refusal"
    UNREADABLE = "unreadable"
    REJECTED = "rejected"
    SPENDING_CAP = "spending_cap"


@dataclass(frozen=True, slots=True)
class ModelCall:
    """One call, with its retries. Tokens are None where the endpoint gave none; so is cost, or without prices."""

    role: ModelRole
    purpose: str
    provider: str
    model: str
    prompt_tokens: int | None
    completion_tokens: int | None
    cost: Decimal | None
    latency_ms: float
    error: ModelFault | None = None
    retry_after: float | None = None


@dataclass(frozen=True, slots=True)
class Usage:
    """The sum of some calls. An amount that none of them reported is None, not zero."""

    calls: int = 0
    prompt_tokens: int | None = None
    completion_tokens: int | None = None
    cost: Decimal | None = None
    latency_ms: float = 0.0

    @classmethod
    def of(cls, calls: Iterable[ModelCall]) -> Self:
        made = list(calls)
        return cls(
            calls=len(made),
            prompt_tokens=_total(call.prompt_tokens for call in made),
            completion_tokens=_total(call.completion_tokens for call in made),
            cost=_total(call.cost for call in made),
            latency_ms=sum((call.latency_ms for call in made), 0.0),
        )


def _total(amounts: Iterable[_Amount | None]) -> _Amount | None:
    known = [amount for amount in amounts if amount is not None]
    return sum(known[1:], known[0]) if known else None
