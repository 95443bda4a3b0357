"""/health and /metrics. They need no token, so they say nothing of any ledger."""

import asyncio
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import asdict
from http import HTTPMethod
from typing import Generic, TypeVar

from fastapi import APIRouter, FastAPI, Request, Response
from fastapi.responses import PlainTextResponse
from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, ProcessCollector, generate_latest
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from ledger.errors import LedgerError, Unavailable
from ledger.jobs import agenda
from ledger.jobs.reports import Workload
from ledger.server.replies import Reply
from ledger.server.shapes import Health

router = APIRouter(tags=["monitoring"], generate_unique_id_function=lambda route: route.name)

_T = TypeVar("_T")
_PATIENCE_SECONDS = 1.5


class _Probe(Generic[_T]):
    """Asks the database one question at a time, in a thread that no request shares and nobody waits long for."""

    def __init__(self, ask: Callable[[], _T]) -> None:
        self._ask, self._thread = ask, ThreadPoolExecutor(1)
        self._asked: asyncio.Future[_T] | None = None

    async def answer(self) -> _T:
        if self._asked is None or self._asked.done():
            self._asked = asyncio.wrap_future(self._thread.submit(self._ask))
            self._asked.add_done_callback(lambda done: done.exception())  # It may come when all have left.
        try:
            return await asyncio.wait_for(asyncio.shield(self._asked), _PATIENCE_SECONDS)
        except TimeoutError:
            raise Unavailable(f"the database gave no answer in {_PATIENCE_SECONDS} s") from None


def install(app: FastAPI) -> None:
    def workload() -> Workload:
        with app.state.pool.as_login("") as session:
            return agenda.workload(session)

    app.state.ping, app.state.workload = _Probe(lambda: app.state.pool.ping()), _Probe(workload)
    registry = app.state.registry = CollectorRegistry()
    ProcessCollector(registry=registry)
    app.add_middleware(_Counted, registry=registry)
    app.include_router(router)


@router.get("/health", response_model=Health)
async def health(request: Request) -> Reply:
    """Whether the database answers."""
    await request.app.state.ping.answer()
    return Reply(Health("ok"))


@router.get("/metrics", response_class=PlainTextResponse)
async def metrics(request: Request) -> Response:
    """Counts of this process's work and, if the database answers, of all that waits in it. For Prometheus."""
    state, now = request.app.state, CollectorRegistry()
    gauges = {f"pool_{name}": value for name, value in asdict(state.pool.stats()).items()}
    gauges["feed_streams"] = state.streams.total()
    gauges["requests_waiting"] = state.slow_turns.waiting + state.quick_turns.waiting
    with suppress(LedgerError):
        gauges |= asdict(await state.workload.answer())
    for name, value in gauges.items():
        Gauge(f"ledger_{name}", name.replace("_", " ").capitalize(), registry=now).set(value)
    return Response(generate_latest(state.registry) + generate_latest(now), media_type="text/plain; version=0.0.4")


class _Counted:
    """No label takes a value from the client: a route is its template, and what is unknown is `other`."""

    def __init__(self, app: ASGIApp, registry: CollectorRegistry) -> None:
        self._app = app
        labels = ["method", "route"]
        self._requests = Counter("ledger_http_requests", "Requests answered.", [*labels, "status"], registry=registry)
        self._seconds = Histogram("ledger_http_request_seconds", "Time until a reply began.", labels, registry=registry)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        began, counted = time.monotonic(), False

        def count(status: int) -> None:
            nonlocal counted
            counted = True
            method = scope["method"] if scope["method"] in HTTPMethod.__members__ else "other"
            route = getattr(scope.get("route"), "path", "other")
            self._requests.labels(method, route, status).inc()
            self._seconds.labels(method, route).observe(time.monotonic() - began)

        async def counting(message: Message) -> None:
            if message["type"] == "http.response.start":
                count(message["status"])
            await send(message)

        try:
            await self._app(scope, receive, counting)
        except Exception:
            if scope["type"] == "http" and not counted:  # The 500 is sent from outside every middleware.
                count(500)
            raise
