"""The page of one belief, and the two that hold what is too large for it."""

from typing import Annotated

from fastapi import Query, Request, Response

from ledger import limits
from ledger.service.pages import belief_case, graph
from ledger.service.pages.belief_case import CHARACTERS, DESCENDANTS, ROWS
from ledger.service.pages.frame import Visiting, pages
from ledger.service.pages.rendering import render
from ledger.store import details

router = pages()

_PREMISES = 100
_Skipped = Annotated[int, Query(ge=0)]


@router.get("/nodes/{node_id}")
def node(request: Request, visit: Visiting, node_id: int, skip: _Skipped = 0) -> Response:
    with visit.session() as session:
        case = belief_case.gather(session, node_id, skip)
    return render(
        request,
        "belief.html",
        case=case,
        drawing=graph.draw(case),
        fault_name=case.fault and graph.fault_name(case.fault),
        skip=skip,
        step=ROWS,
        most=CHARACTERS,
        most_descendants=DESCENDANTS,
    )


@router.get("/nodes/{node_id}/text")
def text(request: Request, visit: Visiting, node_id: int) -> Response:
    with visit.session() as session:
        found = details.details(session, [belief_case.storable_id(node_id)], limits.EXCERPT_BYTES)
    if not found:
        raise belief_case.no_such(node_id)
    return render(request, "belief_text.html", node=found[0])


@router.get("/nodes/{node_id}/premises")
def premises(request: Request, visit: Visiting, node_id: int, skip: _Skipped = 0) -> Response:
    with visit.session() as session, session.transaction("auditor", snapshot=True):
        ids = belief_case.outline(session, node_id)[node_id].parent_ids
        step, *listed = details.details(session, [node_id, *ids[skip:][:_PREMISES]], CHARACTERS)
    return render(request, "belief_premises.html", node=step, listed=listed, total=len(ids), skip=skip, step=_PREMISES)
