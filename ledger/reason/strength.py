"""How strong a node is, and how strong a step would be, with conflicts ignored."""

from bisect import bisect_left
from collections.abc import Callable, Iterable, Sequence
from datetime import UTC, datetime
from typing import NamedTuple

from ledger.records.premises import Premise
from ledger.records.vocabulary import Grader, Status

ALWAYS = datetime.min.replace(tzinfo=UTC)
FOREVER = datetime.max.replace(tzinfo=UTC)
_ASSURANCE = {None: 0, Grader.MODEL: 1, Grader.HUMAN: 2, Grader.EXACT: 3}


class Strength(NamedTuple):
    """Greater is stronger."""

    supported: bool
    assurance: int
    confidence: float
    until: datetime


def strength_of(node: Premise) -> Strength:
    supported = node.standing is Status.SUPPORTED
    return Strength(supported, _ASSURANCE[node.assurance], node.confidence, node.valid_until or FOREVER)


def best_of(nodes: Iterable[Premise], now: datetime) -> Strength | None:
    """How strong the belief of these nodes is, or None if it does not stand."""
    return max((s for node in nodes if node.usable and (s := strength_of(node)).until > now), default=None)


def ceiling(parents: Sequence[Premise]) -> Strength:
    """No step that has these among its parents is stronger, whatever its other parents."""
    until = min((parent.valid_until or FOREVER for parent in parents if not parent.has_period), default=FOREVER)
    return _weakest(parents, until)


def strength_from(parents: Sequence[Premise], now: datetime) -> Strength | None:
    """How strong a step from these parents would be. None if it would be refused, or would not stand now."""
    event = None
    for parent in parents:
        if parent.observed_at and (event is None or parent.observed_at > event):
            event = parent.observed_at
    start, until = now, FOREVER
    for parent in parents:
        begins, ends = parent.valid_from or ALWAYS, parent.valid_until or FOREVER
        if not parent.usable:
            return None
        if not (event and parent.has_period):
            start, until = begins if begins > start else start, ends if ends < until else until
        elif not begins <= event < ends:
            return None
    return _weakest(parents, until) if until > start else None


def strongest_choice(
    candidates: Sequence[Premise], choose: Callable[[list[Premise]], list[Premise] | None]
) -> list[Premise] | None:
    """What `choose` makes of the strongest candidates that are enough for it."""
    floors = sorted({strength_of(node) for node in candidates}, reverse=True)

    def attempt(floor: Strength) -> list[Premise] | None:
        return choose([node for node in candidates if strength_of(node) >= floor])

    place = bisect_left(floors, True, hi=max(len(floors) - 1, 0), key=lambda floor: attempt(floor) is not None)
    return attempt(floors[place]) if floors else None


def _weakest(parents: Sequence[Premise], until: datetime) -> Strength:
    supported, assurance, confidence = True, _ASSURANCE[Grader.EXACT], 1.0
    for parent in parents:
        supported = supported and parent.standing is Status.SUPPORTED
        assurance = min(assurance, _ASSURANCE[parent.assurance])
        confidence = min(confidence, parent.confidence)
    return Strength(supported, assurance, confidence, until)
