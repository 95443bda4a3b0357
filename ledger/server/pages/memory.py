"""What an agent remembers: by key, by source, and each passage where it was said."""

from typing import Annotated, Literal

from fastapi import Query, Request, Response

from ledger.audit.views.memories import REACH, TOPICS
from ledger.core.vocabulary import Status
from ledger.server.pages.frame import Visiting, pages
from ledger.server.pages.replies import by_offset, render

router = pages()

_PASSAGES = 50
_Count = Annotated[int, Query(ge=0, lt=2**31)]


@router.get("/memory")
def memory(request: Request, visit: Visiting, skip: _Count = 0, done: str = "", changed: _Count = 0) -> Response:
    with visit.open() as ledger:
        found = ledger.inspector().memories(skip)
    paging = by_offset(request, found.topics, TOPICS)
    return render(request, "memory.html", found=found, done=done, changed=changed, paging=paging)


@router.get("/memory/passages")
def passages(
    request: Request,
    visit: Visiting,
    source: str | None = None,
    status: Literal["supported", "conditional"] = "conditional",
    skip: _Count = 0,
) -> Response:
    with visit.open() as ledger:
        found = ledger.inspector().passages(source, Status(status), skip, _PASSAGES)
    paging = by_offset(request, found, _PASSAGES)
    return render(request, "passages.html", found=found, source=source, status=status, paging=paging)


@router.get("/memory/passages/{node_id}")
def passage(request: Request, visit: Visiting, node_id: int, version: int | None = None) -> Response:
    with visit.open() as ledger:
        return render(request, "passage.html", found=ledger.inspector().surroundings(node_id, version), reach=REACH)
