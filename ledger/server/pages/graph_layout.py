"""Lays a graph out in rows of bounded width, each part below all that rest on it.

A line that must pass a row takes a lane there, so none runs through a box. Lines from one box share a lane.
"""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from statistics import fmean

from ledger.audit.views.folds import Part, Parts

_WIDTH = 244
_LANE = 4
_SPACE = 14
_MARGIN = 12
_BETWEEN_ROWS = 44


@dataclass(frozen=True, slots=True)
class Place:
    """The top left corner of a part's box."""

    part: Part
    x: int
    y: int
    width: int
    height: int


@dataclass(frozen=True, slots=True)
class Line:
    """An SVG path from a part down to one that it rests on."""

    upper: Part
    lower: Part
    path: str


@dataclass(frozen=True, slots=True)
class Layout:
    width: int
    height: int
    places: tuple[Place, ...]
    lines: tuple[Line, ...]


@dataclass(frozen=True, slots=True)
class _Lane:
    owner: Part


def lay_out(parts: Parts, heights: Mapping[Part, int], per_row: int) -> Layout:
    rows = _rows(parts, per_row)
    row_of = {part: number for number, row in enumerate(rows) for part in row}
    lanes = [
        [_Lane(part) for part in row_of if row_of[part] < number and any(row_of[p] > number for p in parts[part])]
        for number in range(len(rows))
    ]
    needs = (len(r) * (_WIDTH + _SPACE) + len(x) * (_LANE + _SPACE) for r, x in zip(rows, lanes, strict=True))
    width = max(per_row * (_WIDTH + _SPACE), *needs)

    centres: list[dict[Part, float]] = []  # In each row, where a part's box or else its lane is.
    for row, passing in zip(rows, lanes, strict=True):
        above = centres[-1] if centres else {}
        wishes: dict[Part | _Lane, float] = {
            part: fmean([x for upper, x in above.items() if part in parts[upper]] or [width / 2]) for part in row
        }
        # Among equal wishes a lane goes in the middle, under the box that it comes from.
        order: list[Part | _Lane] = [*row[: len(row) // 2], *passing, *row[len(row) // 2 :]]
        wishes |= {lane: above[lane.owner] for lane in passing}
        if per_row == 1:  # Like an outline: the boxes in line, and the lanes to their left.
            wishes = {item: 0 if isinstance(item, _Lane) else width for item in order}
        order.sort(key=wishes.__getitem__)
        sizes = [(_LANE if isinstance(item, _Lane) else _WIDTH) + _SPACE for item in order]
        placed = zip(order, _pack([wishes[item] for item in order], sizes, width), strict=True)
        centres.append({item.owner if isinstance(item, _Lane) else item: x for item, x in placed})

    tops = [_MARGIN]
    for row in rows:
        tops.append(tops[-1] + max(heights[part] for part in row) + _BETWEEN_ROWS)

    def line(upper: Part, lower: Part) -> Line:
        first, last = row_of[upper], row_of[lower]
        x = centres[first][upper] + _MARGIN
        path = f"M{x:.0f} {tops[first] + heights[upper]}"
        for number in range(first + 1, last + 1):
            to, y = centres[number][lower if number == last else upper] + _MARGIN, tops[number]
            bend = y - _BETWEEN_ROWS // 2
            path += f"V{y - _BETWEEN_ROWS + 8}C{x:.0f} {bend + 6} {to:.0f} {bend - 6} {to:.0f} {y}"
            x = to
        return Line(upper, lower, path)

    places = tuple(
        Place(part, round(centres[number][part] - _WIDTH / 2) + _MARGIN, tops[number], _WIDTH, heights[part])
        for part, number in row_of.items()
    )
    lines = tuple(line(upper, lower) for upper in parts for lower in parts[upper])
    return Layout(width + 2 * _MARGIN, tops[-1] - _BETWEEN_ROWS + _MARGIN, places, lines)


def _rows(parts: Parts, per_row: int) -> list[list[Part]]:
    """Leaves go before their siblings, which keeps them near what cites them. One column reads best depth first."""
    waiting = Counter(lower for below in parts.values() for lower in below)
    ready = [part for part in parts if not waiting[part]]
    rows = []
    while ready:
        row, ready = ready[:per_row], ready[per_row:]
        rows.append(row)
        freed = []
        for part in row:
            waiting.subtract(parts[part])
            freed += sorted((p for p in parts[part] if not waiting[p]), key=lambda p: bool(parts[p]))
        ready = freed + ready if per_row == 1 else ready + freed
    return rows


def _pack(wishes: Sequence[float], sizes: Sequence[int], width: int) -> list[float]:
    """Centres in the given order, as near their wishes as they can be without overlap: pool adjacent violators."""
    offsets = [sum(sizes[:place]) + size / 2 for place, size in enumerate(sizes)]
    pools: list[list[float]] = []
    for wish, offset in zip(wishes, offsets, strict=True):
        pools.append([wish - offset])
        while len(pools) > 1 and fmean(pools[-2]) > fmean(pools[-1]):
            pools[-2:] = [pools[-2] + pools[-1]]
    shifts = [min(max(fmean(pool), 0), width - sum(sizes)) for pool in pools for _ in pool]
    return [shift + offset for shift, offset in zip(shifts, offsets, strict=True)]
