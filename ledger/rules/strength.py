"""How strong a node is, and what a step would be worth."""

from bisect import bisect_left
from collections.abc import Callable, Sequence
from datetime import UTC, datetime
from typing import NamedTuple

from ledger.core.formula import atom_of
from ledger.core.formula.syntax import Atom, Not, Time
from ledger.core.vocabulary import Grader, Status
from ledger.rules.premises import Premise

ALWAYS = datetime.min.replace(tzinfo=UTC)
FOREVER = datetime.max.replace(tzinfo=UTC)
_ASSURANCE = {None: 0, Grader.MODEL: 1, Grader.HUMAN: 2, Grader.EXACT: 3}


class Strength(NamedTuple):
    """Greater is stronger. Conflicts are ignored."""

    supported: bool
    assurance: int
    confidence: float
    until: datetime


def strength_of(node: Premise) -> Strength:
    supported = node.standing is Status.SUPPORTED
    return Strength(supported, _ASSURANCE[node.assurance], node.confidence, node.valid_until or FOREVER)


class Worth(NamedTuple):
    """All that can make one node of a belief worth having beside another. `as_of` counts only with latest_by."""

    strength: Strength
    direct: bool
    calm: bool
    events: tuple[datetime, datetime]
    as_of: datetime
    newest_parents: tuple[int, ...]

    def covers(self, other: "Worth") -> bool:
        """Between equals, the step from older parents is the worker's own choice, so no other can take its place."""
        return (
            self.strength >= other.strength
            and self.direct >= other.direct
            and self.calm >= other.calm
            and self.events[0] <= other.events[0]
            and self.events[1] >= other.events[1]
            and self.as_of >= other.as_of
            and (self[:-1] != other[:-1] or self.newest_parents <= other.newest_parents)
        )


def worth_of(node: Premise, keyed: bool) -> Worth:
    as_of = (node.timestamp if node.origin else node.observed_at or node.valid_from) if keyed else None
    events = node.events_from or ALWAYS, node.events_until or FOREVER
    return Worth(strength_of(node), node.direct, node.calm, events, as_of or ALWAYS, node.parent_ids[::-1])


def ceiling(parents: Sequence[Premise], keyed: bool) -> Worth:
    """No step that has these among its parents is worth more, whatever its other parents."""
    until = min((parent.valid_until or FOREVER for parent in parents if not parent.has_period), default=FOREVER)
    as_of = FOREVER if keyed else ALWAYS
    return Worth(_weakest(parents, until), *_footing(parents), (ALWAYS, FOREVER), as_of, (2**63,))


def worth_from(parents: Sequence[Premise], fact: Atom | Not, now: datetime, keyed: bool) -> Worth | None:
    """What a step from a rule and its facts would be worth. None if it would be refused, or would not stand now."""
    event = max((parent.observed_at for parent in parents if parent.observed_at), default=None)
    start, until, first, last = ALWAYS, FOREVER, ALWAYS, FOREVER
    for parent in parents:
        if not parent.usable:
            return None
        if parent.events_from or parent.events_until:
            first, last = max(first, parent.events_from or first), min(last, parent.events_until or last)
        if not (event and parent.has_period):
            start, until = max(start, parent.valid_from or start), min(until, parent.valid_until or until)
    if until <= max(start, now) or (event and not first <= event < last):
        return None
    if any(isinstance(arg, Time) and first <= arg.value < last for arg in atom_of(fact).args):
        first, last = ALWAYS, FOREVER
    ids = tuple(sorted({parent.node_id for parent in parents}, reverse=True))
    return Worth(
        _weakest(parents, until), *_footing(parents), (first, last), (event or start) if keyed else ALWAYS, ids
    )


def apply_together(facts: Sequence[Premise]) -> bool:
    """Whether their newest event lies in the period of every document under them."""
    event = max((fact.observed_at for fact in facts if fact.observed_at), default=None)
    return not event or all((fact.events_from or ALWAYS) <= event < (fact.events_until or FOREVER) for fact in facts)


def is_calm(node: Premise) -> bool:
    return node.calm and node.status is not Status.CONTRADICTED


def _footing(parents: Sequence[Premise]) -> tuple[bool, bool]:
    """Whether a step from them is direct, and calm. A verifier would look through a rule that is itself a step."""
    return not parents[0].parent_ids and all(parent.direct for parent in parents), all(map(is_calm, parents))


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
