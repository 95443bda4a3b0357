"""The lists: beliefs, conflicts and refused records."""

import json
import re
from collections.abc import Iterable
from enum import StrEnum
from typing import Annotated, Literal, TypeVar

from fastapi import Path, Query, Request, Response

from ledger.agent import advice
from ledger.audit.views.lists import Sought
from ledger.core.vocabulary import Failure, Grader, Label, Status
from ledger.errors import BadInput
from ledger.server.pages.frame import Visiting, pages
from ledger.server.pages.replies import pager, render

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
        paging=pager(request, before=found.before),
    )


@router.get("/conflicts")
def conflicts(request: Request, visit: Visiting, before: _Place = None) -> Response:
    with visit.open() as ledger:
        found = ledger.inspector().conflicts(before, CARDS)
    return render(request, "conflicts.html", found=found, paging=pager(request, before=found.before))


@router.get("/refused")
def refusals(request: Request, visit: Visiting, tag: str = "", before: _Place = None) -> Response:
    with visit.open() as ledger:
        found = ledger.inspector().refusals(_choice("tag", tag, Failure), before, ROWS)
    return render(request, "refusals.html", found=found, tag=tag, paging=pager(request, before=found.before))


@router.get("/refused/{derivation_id}")
def refusal(request: Request, visit: Visiting, derivation_id: _Id) -> Response:
    with visit.open() as ledger:
        refused, record = ledger.inspector().refusal(derivation_id, RECORD_SHOWN + 1)
    cited, is_memory, unsaid = _outline(record)
    return render(
        request,
        "refusal.html",
        refusal=refused,
        record=record,
        most=RECORD_SHOWN,
        advice=(advice.on_memory if is_memory else advice.on_refusal)(refused.status, refused.failure),
        cited=cited,
        unsaid=unsaid,
    )


@router.get("/refused/{derivation_id}/record")
def refused_record(visit: Visiting, derivation_id: _Id) -> Response:
    with visit.open() as ledger:
        _, record = ledger.inspector().refusal(derivation_id)
    if record is None:
        raise BadInput(f"derivation {derivation_id}: there is no such record any more. It was erased, or not kept")
    saved = {"Content-Disposition": f'attachment; filename="record-{derivation_id}.json"'}
    return Response(record, headers=saved, media_type="application/json")


def _outline(record: str | None) -> tuple[list[int], bool, list[str]]:
    """The stored nodes that it names, whether it is a memory, and its quotes that nobody said."""
    try:
        sent = json.loads(record or "")
        nodes = (*sent.get("evidence_nodes", ()), *sent.get("derived_nodes", ()))
        named = (each for node in nodes for each in (*node.get("parent_node_ids", ()), *node.get("derived_from", ())))
        is_memory = any("quotes" in node for node in nodes)
        unsaid = sent.get("missing_evidence", []) if is_memory else []
        return sorted({each for each in named if isinstance(each, int)}), is_memory, unsaid
    except (ValueError, TypeError, AttributeError):  # It is erased, or too long to be shown whole.
        return [], False, []


def _choice(name: str, given: str, words: Iterable[_Word]) -> _Word | None:
    known = {word.value: word for word in words}
    if given and given not in known:
        raise BadInput(f"{name}: expected one of {', '.join(known)}")
    return known.get(given)
