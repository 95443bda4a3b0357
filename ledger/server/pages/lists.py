"""The lists: beliefs, conflicts, refused records and the review queue."""

import re
from collections.abc import Iterable
from enum import StrEnum
from itertools import islice
from typing import Annotated, Any, Literal, TypeVar

from fastapi import Form, Path, Query, Request, Response

from ledger.audit.views.lists import Sought
from ledger.core.vocabulary import Failure, Grader, Label, Status
from ledger.errors import BadInput
from ledger.server.pages.frame import Visiting, pages
from ledger.server.pages.replies import link, redirect, render

router = pages()

ROWS = 50
CARDS = 20
RECORD_SHOWN = 100_000

_Word = TypeVar("_Word", bound=StrEnum)
_Place = Annotated[int | None, Query(ge=1, le=2**62)]
_Id = Annotated[int, Path(ge=0, le=2**62)]
_STATUSES = [each for each in Status if each not in (Status.RECORDED, Status.INSUFFICIENT, Status.REJECTED)]


@router.get("")
def beliefs(
    request: Request,
    visit: Visiting,
    q: str = "",
    status: str = "",
    label: str = "",
    assurance: str = "",
    kind: Literal["", "derived", "evidence"] = "",
    before: _Place = None,
) -> Response:
    sought = Sought(
        q.strip() or None,
        _choice("status", status, _STATUSES),
        _choice("label", label, Label),
        _choice("assurance", assurance, Grader),
        kind == "derived" if kind else None,
    )
    with visit.open() as ledger:
        found = ledger.inspector().beliefs(sought, before, ROWS)
    named = re.fullmatch(r"(?:#|node )?([0-9]{1,18})", q.strip())
    return render(
        request,
        "beliefs.html",
        found=found,
        filtered=sought != Sought(),
        named=named and int(named[1]),
        choices={"status": _STATUSES, "label": Label, "assurance": Grader, "kind": ("derived", "evidence")},
        **_paging(request, before=found.before),
    )


@router.get("/conflicts")
def conflicts(request: Request, visit: Visiting, before: _Place = None) -> Response:
    with visit.open() as ledger:
        found = ledger.inspector().conflicts(before, CARDS)
    return render(request, "conflicts.html", found=found, **_paging(request, before=found.before))


@router.get("/refused")
def refusals(request: Request, visit: Visiting, tag: str = "", before: _Place = None) -> Response:
    with visit.open() as ledger:
        found = ledger.inspector().refusals(_choice("tag", tag, Failure), before, ROWS)
    return render(request, "refusals.html", found=found, tag=tag, **_paging(request, before=found.before))


@router.get("/refused/{derivation_id}")
def refusal(request: Request, visit: Visiting, derivation_id: _Id) -> Response:
    with visit.open() as ledger:
        refused, record = ledger.inspector().refusal(derivation_id, RECORD_SHOWN + 1)
    return render(request, "refusal.html", refusal=refused, record=record, most=RECORD_SHOWN)


@router.get("/refused/{derivation_id}/record")
def refused_record(visit: Visiting, derivation_id: _Id) -> Response:
    with visit.open() as ledger:
        _, record = ledger.inspector().refusal(derivation_id)
    if record is None:
        raise BadInput(f"derivation {derivation_id}: there is no such record any more. It was erased, or not kept")
    saved = {"Content-Disposition": f'attachment; filename="record-{derivation_id}.json"'}
    return Response(record, headers=saved, media_type="application/json")


@router.get("/review")
def review_queue(
    request: Request,
    visit: Visiting,
    vetoes: bool = False,
    tier: Annotated[int, Query(ge=0, le=4)] = 4,
    after: _Place = None,
    judged: _Place = None,
) -> Response:
    with visit.open() as ledger:
        steps = list(islice(ledger.review_queue(vetoes=vetoes, after=(tier, after) if after else None), CARDS + 1))
        done = judged and next(node for node in ledger.why(judged).nodes if node.node_id == judged)
    end = steps[CARDS - 1] if len(steps) > CARDS else None
    return render(
        request,
        "review.html",
        steps=steps[:CARDS],
        vetoes=vetoes,
        done=done,
        place={"vetoes": vetoes or None, "tier": after and tier, "after": after},
        **_paging(request, tier=end.consequence_tier if end else None, after=end.node_id if end else None),
    )


@router.post("/review/{node_id}")
def review(
    request: Request,
    visit: Visiting,
    node_id: _Id,
    verdict: Annotated[Literal["pass", "fail", "dismiss"], Form()],
    tag: Annotated[str, Form()] = "",
    reason: Annotated[str, Form()] = "",
) -> Response:
    with visit.open() as ledger:
        if verdict == "dismiss":
            ledger.dismiss(node_id)
        else:
            ledger.review(node_id, passed=verdict == "pass", failure=tag or None, reason=reason)
    place = {name: request.query_params.get(name) for name in ("vetoes", "tier", "after")}
    return redirect("/ui/review", judged=node_id, **place)


def _choice(name: str, given: str, words: Iterable[_Word]) -> _Word | None:
    known = {word.value: word for word in words}
    if given and given not in known:
        raise BadInput(f"{name}: expected one of {', '.join(known)}")
    return known.get(given)


def _paging(request: Request, **place: int | None) -> dict[str, Any]:
    """Links to the first page and to the one at `place`, with the same filters."""
    kept = {name: value for name, value in request.query_params.items() if name not in (*place, "judged")}
    return {
        "first": link(request.url.path, **kept) if place.keys() & request.query_params.keys() else None,
        "next": None if None in place.values() else link(request.url.path, **kept, **place),
    }
