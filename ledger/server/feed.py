"""The change feed, as pages or as server-sent events.

A stream polls. LISTEN would need a connection of its own, which a transaction pooler cannot give.
"""

import asyncio
import json
import time
from collections.abc import AsyncIterator
from typing import Annotated

from fastapi import Header, HTTPException, Query, Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import StreamingResponse

from ledger.audit.results import Event
from ledger.errors import NotAllowed, Unavailable
from ledger.plain import plain
from ledger.server.callers import Caller
from ledger.server.guard import Calling, ForReaders, v1
from ledger.server.replies import Cursor, Page, PageSize, Reply, page
from ledger.server.shapes import MOST_ID

STREAMS_OF_A_LEDGER = 32

_EVENTS = "text/event-stream"
_POLL_SECONDS = 0.5
_QUIET_SECONDS = 15  # Proxies close a connection that says nothing.

router = v1(ForReaders, "reading")


@router.get(
    "/feed", response_model=Page[Event], responses={200: {"content": {_EVENTS: {"schema": {"type": "string"}}}}}
)
async def feed(
    request: Request,
    caller: Calling,
    after: Annotated[int, Query(ge=0, le=MOST_ID, description="Begin after this `event_id`.")] = 0,
    limit: PageSize = 100,
    cursor: Cursor = "0",
    last_event_id: Annotated[str, Header(pattern="^[0-9]{0,18}$", description="Resume after this event.")] = "",
) -> Response:
    """Changes to beliefs that had been used, in commit order. With `Accept: text/event-stream`, as they come."""
    # A client that resumes repeats its first request, so the furthest mark is the true one.
    after = max(after, int(cursor), int(last_event_id or 0))
    events = await run_in_threadpool(_read, caller, after, limit + 1)
    if _EVENTS not in request.headers.get("accept", "").lower():
        return Reply(page(events, limit, lambda event: event.event_id))
    if request.app.state.streams[caller.principal.ledger] >= STREAMS_OF_A_LEDGER:
        raise HTTPException(429, f"this ledger has {STREAMS_OF_A_LEDGER} streams open already", {"Retry-After": "5"})
    headers = {"Cache-Control": "no-store", "X-Accel-Buffering": "no"}
    return StreamingResponse(_stream(request, caller, after, events), headers=headers, media_type=_EVENTS)


async def _stream(request: Request, caller: Caller, after: int, events: list[Event] | None) -> AsyncIterator[str]:
    state, spoke_at = request.app.state, time.monotonic()
    state.streams[caller.principal.ledger] += 1
    try:
        yield "retry: 1000\n\n"
        while events is not None and not state.stopping.is_set() and not await request.is_disconnected():
            if events:
                after, spoke_at = events[-1].event_id, time.monotonic()
                yield "".join(f"id: {e.event_id}\nevent: change\ndata: {json.dumps(plain(e))}\n\n" for e in events)
            elif time.monotonic() - spoke_at > _QUIET_SECONDS:
                spoke_at = time.monotonic()
                yield ": still here\n\n"
            else:
                await asyncio.sleep(_POLL_SECONDS)
            events = await run_in_threadpool(_poll, caller, after)
    finally:
        state.streams[caller.principal.ledger] -= 1


def _poll(caller: Caller, after: int) -> list[Event] | None:
    """None ends the stream. A client that connects again is told why, by a status."""
    try:
        return _read(caller, after, 1000) if caller.pool.authenticate(caller.token) else None
    except (NotAllowed, Unavailable):
        return None


def _read(caller: Caller, after: int, limit: int) -> list[Event]:
    with caller.ledger() as ledger:
        return ledger.feed(after, limit=limit)
