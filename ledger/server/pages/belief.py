"""The page of one belief, and the two that hold what is too large for it."""

from typing import Annotated

from fastapi import Query, Request, Response

from ledger import limits
from ledger.audit.views.case import CHARACTERS, DESCENDANTS, OPENED_ROWS, ROWS, Opened
from ledger.server.pages import graph
from ledger.server.pages.frame import Visiting, pages
from ledger.server.pages.replies import by_offset, render

router = pages()

_PREMISES = 100
_Skipped = Annotated[int, Query(ge=0, lt=2**30)]


@router.get("/nodes/{node_id}")
def node(
    request: Request, visit: Visiting, node_id: int, skip: _Skipped = 0, open: str = "", start: _Skipped = 0
) -> Response:
    with visit.open() as ledger:
        case = ledger.inspector().case(node_id, skip, Opened(open, start))
    return render(
        request,
        "belief.html",
        case=case,
        drawing=graph.draw(case),
        fault_name=case.fault and graph.fault_name(case.fault),
        skip=skip,
        step=ROWS,
        opened=open,
        opened_rows=OPENED_ROWS,
        most=CHARACTERS,
        most_descendants=DESCENDANTS,
    )


@router.get("/nodes/{node_id}/text")
def text(request: Request, visit: Visiting, node_id: int) -> Response:
    with visit.open() as ledger:
        found = ledger.inspector().node(node_id, limits.EXCERPT_BYTES)
    return render(request, "belief_text.html", node=found)


@router.get("/nodes/{node_id}/premises")
def premises(request: Request, visit: Visiting, node_id: int, skip: _Skipped = 0) -> Response:
    with visit.open() as ledger:
        step, parents = (
            ledger.inspector().node(node_id, CHARACTERS),
            ledger.inspector().parents(node_id, skip, _PREMISES),
        )
    return render(
        request, "belief_premises.html", node=step, parents=parents, paging=by_offset(request, parents, _PREMISES)
    )
