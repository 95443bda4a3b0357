"""What a guard answers."""

from dataclasses import dataclass

from ledger.core.vocabulary import Failure


@dataclass(frozen=True, slots=True)
class Objection:
    """A veto. The reason tells the proposer what to say instead.

    It quotes the claim at most, never a parent, so that erasing a parent leaves none of its words in a verdict.
    """

    guard: str
    failure: Failure
    reason: str
