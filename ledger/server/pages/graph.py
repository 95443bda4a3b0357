"""What each box of a proof's drawing says. `templates/graph.html` turns the drawing into SVG."""

from collections.abc import Mapping
from dataclasses import dataclass

from rich.cells import cell_len, chop_cells

from ledger.audit.views.case import Case
from ledger.audit.views.details import Detail
from ledger.audit.views.folds import Gap, MoreParents, Part
from ledger.core.vocabulary import Grader, Status, Transform
from ledger.server.pages.graph_layout import Layout, lay_out

# The server cannot measure a font, so claims are set in a fixed-width one and counted in cells.
_CELLS = 30
_CAPTION_CELLS = 36
_LINES = 4
_CHECKED = {
    Grader.EXACT: "exact check",
    Grader.HUMAN: "a person's word",
    Grader.MODEL: "a model's word",
    None: "unchecked",
}


@dataclass(frozen=True, slots=True)
class Box:
    node: Detail
    lines: tuple[str, ...]
    caption: str
    marks: tuple[str, ...]
    fault: str | None

    @property
    def height(self) -> int:
        return 56 + 16 * len(self.lines) + 20 * len(self.marks) + 22 * bool(self.fault)


@dataclass(frozen=True, slots=True)
class Fold:
    """Stands for nodes that are not drawn, and leads to them."""

    text: str
    href: str
    height: int = 34


@dataclass(frozen=True, slots=True)
class Drawing:
    """The same boxes, laid out for a wide window and for a narrow one. `above_fault` includes the fault."""

    boxes: Mapping[Part, Box | Fold]
    wide: Layout
    narrow: Layout
    hidden: int
    above_fault: frozenset[Part]


def draw(case: Case) -> Drawing:
    boxes = {part: _box(case, part) if isinstance(part, int) else _fold(case, part) for part in case.parts}
    heights = {part: box.height for part, box in boxes.items()}
    hidden = len(case.proof) - sum(isinstance(part, int) for part in case.parts)
    wide, narrow = (lay_out(case.parts, heights, per_row) for per_row in (4, 1))
    above_fault: set[Part] = {case.fault.node_id} if case.fault else set()
    for place in reversed(wide.places):
        if above_fault.intersection(case.parts[place.part]):
            above_fault.add(place.part)
    return Drawing(boxes, wide, narrow, hidden, frozenset(above_fault))


def fault_name(node: Detail) -> str:
    """A step that has yet to be checked, or that ran out of time, is not called bad."""
    kind = "input" if node.role else "step"
    match node.status:
        case Status.PENDING:
            return "not valid yet" if node.role else "first unchecked step"
        case Status.EXPIRED | Status.CONTRADICTED:
            return f"{node.status} {kind}"
        case Status.VERIFICATION_FAILED:
            return "first bad step"
        case _:
            return f"fallen {kind}"


def _box(case: Case, node_id: int) -> Box:
    node = case.nodes[node_id]
    marks = []
    if case.proof[node_id].is_condition:
        marks.append("? a condition")
    if origin := case.shared_origins.get(node_id):
        first = origin.first_id == node_id
        marks.append(
            f"= origin shared with {origin.count - 1:,} more" if first else f"= same origin as #{origin.first_id}"
        )
    if node.transform:
        how = "step" if node.transform is Transform.OTHER else node.transform.replace("_", " ")
        caption = f"{how} · {_CHECKED[node.grader]}"
    else:
        caption = f"{node.role} · {node.source_ref if node.role == 'evidence' and node.source_ref else node.source}"
    return Box(
        node,
        wrap("(erased)" if node.claim is None else node.claim, _CELLS, _LINES),
        _cut(_printable(caption), _CAPTION_CELLS),
        tuple(marks),
        fault_name(node) if node == case.fault else None,
    )


def _fold(case: Case, part: MoreParents | Gap) -> Fold:
    if isinstance(part, Gap):
        return Fold(f"{part.count:,} steps in between", f"/ui/nodes/{part.node_id}")
    page = f"/ui/nodes/{part.node_id}"
    noun = "premise" if part.count == 1 else "premises"
    if part.count < len(case.proof[part.node_id].parent_ids):
        return Fold(f"{part.count:,} more {noun}", f"{page}/premises")
    depth = case.nodes[part.node_id].depth
    return Fold(f"{part.count:,} {noun}" + (f", {depth:,} deep" if depth > 1 else ""), page)


def wrap(text: str, cells: int, most_lines: int) -> tuple[str, ...]:
    lines = [""]
    for word in _printable(text).split():
        for piece in chop_cells(word, cells):
            if lines[-1] and cell_len(f"{lines[-1]} {piece}") > cells:
                lines.append("")
            lines[-1] = f"{lines[-1]} {piece}".lstrip()
    return (*lines[: most_lines - 1], *filter(None, [_cut(" ".join(lines[most_lines - 1 :]), cells)]))


def _cut(text: str, cells: int) -> str:
    return text if cell_len(text) <= cells else chop_cells(text, cells - 1)[0] + "…"


def _printable(text: str) -> str:
    """Escaped before it is measured, since an escape is wider than what it stands for."""
    return "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in " ".join(text.split()))
