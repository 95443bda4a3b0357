"""/health and /metrics. They need no token, so they say nothing of any ledger."""

import time
from collections.abc import Iterator
from dataclasses import asdict
from http import HTTPMethod

from fastapi import APIRouter, FastAPI, Request, Response
from fastapi.responses import PlainTextResponse
from prometheus_client import CollectorRegistry, Counter, Histogram, ProcessCollector, generate_latest
from prometheus_client.core import GaugeMetricFamily
from prometheus_client.registry import Collector
from starlette.datastructures import State
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from ledger.server.replies import Reply
from ledger.server.shapes import Health

router = APIRouter(tags=["monitoring"], generate_unique_id_function=lambda route: route.name)


def install(app: FastAPI) -> None:
    registry = app.state.registry = CollectorRegistry()
    ProcessCollector(registry=registry)
    registry.register(_Load(app.state))
    app.add_middleware(_Counted, registry=registry)
    app.include_router(router)


@router.get("/health", response_model=Health)
def health(request: Request) -> Reply:
    """Whether the database answers."""
    request.app.state.pool.ping()
    return Reply(Health("ok"))


@router.get("/metrics", response_class=PlainTextResponse)
async def metrics(request: Request) -> Response:
    """Counts of this process's work, for Prometheus."""
    return Response(generate_latest(request.app.state.registry), media_type="text/plain; version=0.0.4")


class _Load(Collector):
    def __init__(self, state: State) -> None:
        self._state = state

    def collect(self) -> Iterator[GaugeMetricFamily]:
        yield GaugeMetricFamily("ledger_feed_streams", "Open streams of the feed.", self._state.turns.streams.total())
        for name, value in asdict(self._state.pool.stats()).items():
            yield GaugeMetricFamily(f"ledger_pool_{name}", f"The pool of connections: {name}.", value)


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
