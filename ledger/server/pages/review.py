"""A person's verdicts: the queue, and any one step."""

from itertools import islice
from typing import Annotated, Literal

from fastapi import Form, Path, Query, Request, Response

from ledger.errors import BadInput
from ledger.server.pages.frame import Visiting, pages
from ledger.server.pages.replies import pager, redirect, render

router = pages()

CARDS = 20
_Id = Annotated[int, Path(ge=0, le=2**62)]
_Place = Annotated[int | None, Query(ge=1, le=2**62)]


@router.get("/review")
def queue(
    request: Request,
    visit: Visiting,
    vetoes: bool = False,
    tier: Annotated[int, Query(ge=0, le=4)] = 4,
    after: _Place = None,
    judged: _Place = None,
) -> Response:
    with visit.open() as ledger:
        steps = list(islice(ledger.review_queue(vetoes=vetoes, after=(tier, after) if after else None), CARDS + 1))
        done = judged and ledger.inspector().node(judged, 300)
        waiting, with_failed = (ledger.inspector().awaiting_review(each) for each in (False, True))
    end = steps[CARDS - 1] if len(steps) > CARDS else None
    return render(
        request,
        "review.html",
        steps=steps[:CARDS],
        total=with_failed if vetoes else waiting,
        failed=with_failed - waiting,
        vetoes=vetoes,
        done=done,
        place={"vetoes": vetoes or None, "tier": after and tier, "after": after},
        paging=pager(request, tier=end.consequence_tier if end else None, after=end.node_id if end else None),
    )


@router.get("/review/{node_id}")
def one_step(request: Request, visit: Visiting, node_id: _Id) -> Response:
    return _step_page(request, visit, node_id, None)


@router.post("/review/{node_id}")
def review(
    request: Request,
    visit: Visiting,
    node_id: _Id,
    verdict: Annotated[Literal["pass", "fail", "dismiss"], Form()],
    seen: Annotated[str, Form()] = ".",
    tag: Annotated[str, Form()] = "",
    reason: Annotated[str, Form()] = "",
) -> Response:
    try:
        with visit.open() as ledger:
            if verdict == "dismiss":
                ledger.dismiss(node_id)
            else:
                ledger.review(node_id, passed=verdict == "pass", failure=tag or None, reason=reason, seen=seen)
    except BadInput as refusal:
        return _step_page(request, visit, node_id, str(refusal), reason, tag)
    place = {name: request.query_params.get(name) for name in ("vetoes", "tier", "after")}
    return redirect("/ui/review", judged=node_id, **place)


def _step_page(
    request: Request, visit: Visiting, node_id: int, problem: str | None, reason: str = "", tag: str = ""
) -> Response:
    with visit.open() as ledger:
        (step, news), node = ledger.inspector().step_to_review(node_id), ledger.inspector().node(node_id, 300)
    values = {"step": step, "node": node, "news": news, "problem": problem, "reason": reason, "tag": tag}
    return render(request, "review_step.html", 409 if problem else 200, **values)
