"""Chooses the part of a proof to draw: all of a small one; of a large one, its top and the place where it fails."""

from collections import deque
from collections.abc import Mapping
from dataclasses import dataclass

from ledger.audit.views.details import Joint

WHOLE = 24  # A proof of no more nodes than this is never folded.
_NEAR_TOP = 12
_LEVELS = 3
_FAN = 3


@dataclass(frozen=True, slots=True)
class MoreParents:
    """The parents of `node_id` that are not drawn."""

    node_id: int
    count: int


@dataclass(frozen=True, slots=True)
class Gap:
    """`count` nodes on the way down to the fault, the first of which is `node_id`."""

    node_id: int
    count: int


Part = int | MoreParents | Gap
Parts = Mapping[Part, tuple[Part, ...]]


def fold(proof: Mapping[int, Joint], top: int, focus: int | None) -> Parts:
    """Each part to draw, with those that it rests on. `top` comes first, and `focus` is always among them."""
    if len(proof) <= WHOLE:
        return {id: proof[id].parent_ids for id in sorted(proof, reverse=True)}

    path = _path(proof, top, top if focus is None else focus)
    # A gap of one would take as much room as the node that it hides.
    skipped = path[_LEVELS:-2] if len(path) > _LEVELS + 3 else []
    shown = dict.fromkeys([*path[:_LEVELS], *path[_LEVELS + len(skipped) :]])
    if focus is not None:
        shown |= dict.fromkeys(_first_parents(proof[focus]))
    hidden = set(skipped)
    room = len(shown) + _NEAR_TOP
    queue = deque([(top, 1)])
    while queue:
        id, level = queue.popleft()
        parents = [parent for parent in _first_parents(proof[id]) if parent not in hidden]
        if len(shown.keys() | parents) <= room:
            shown |= dict.fromkeys(parents)
            queue.extend((parent, level + 1) for parent in parents if level < _LEVELS)

    parts: dict[Part, tuple[Part, ...]] = {}
    for id in shown:
        below: list[Part] = [parent for parent in proof[id].parent_ids if parent in shown]
        if skipped and id == path[_LEVELS - 1]:
            gap = Gap(skipped[0], len(skipped))
            below.append(gap)
            parts[gap] = (path[-2],)
        if more := len(proof[id].parent_ids) - len(below):
            below.append(MoreParents(id, more))
            parts[below[-1]] = ()
        parts[id] = tuple(below)
    return parts


def _first_parents(joint: Joint) -> tuple[int, ...]:
    return joint.parent_ids if len(joint.parent_ids) <= _FAN + 1 else joint.parent_ids[:_FAN]


def _path(proof: Mapping[int, Joint], top: int, goal: int) -> list[int]:
    """A shortest way from `top` down to `goal`."""
    reached_from = {top: top}
    queue = deque([top])
    while goal not in reached_from:
        id = queue.popleft()
        for parent in proof[id].parent_ids:
            if parent not in reached_from:
                reached_from[parent] = id
                queue.append(parent)
    path = [goal]
    while path[-1] != top:
        path.append(reached_from[path[-1]])
    return path[::-1]
