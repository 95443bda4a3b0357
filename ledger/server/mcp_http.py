"""MCP over streamable HTTP.

It keeps no sessions. Each request is authenticated by its own token, so nothing can pass from one token to another, a
revoked token stops at once, and any replica can answer.
"""

from collections.abc import AsyncIterator
from contextlib import AbstractAsyncContextManager, asynccontextmanager
from dataclasses import dataclass

from fastapi import FastAPI, HTTPException, Request
from mcp.server.transport_security import TransportSecuritySettings
from starlette.routing import Route
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from ledger.access.principals import AccessRole, Principal
from ledger.agent.pool import Pool
from ledger.errors import Busy, NotAllowed
from ledger.server import bodies, guard
from ledger.server.callers import authenticate, enlisted
from ledger.server.mcp_server import CALL, Call, Server
from ledger.server.mcp_tools import create_server

_PRINCIPAL = "ledger.principal"

# A rebound host name has no token, so any Host will do, as a proxy needs. Of web pages, only local ones may call.
_LOCAL_PAGES = TransportSecuritySettings(
    validate_host=False, allowed_origins=["http://127.0.0.1:*", "http://localhost:*", "http://[::1]:*"]
)


def mount(app: FastAPI, pool: Pool) -> AbstractAsyncContextManager[None]:
    """Add /mcp to an app, and /mcp/memory with fewer tools. They answer while the returned context is entered."""

    @asynccontextmanager
    async def turn(call: Call, is_quick: bool) -> AsyncIterator[None]:
        try:
            async with (app.state.quick_turns if is_quick else app.state.slow_turns).take(_caller(call).ledger):
                yield
        except HTTPException as busy:
            raise Busy(busy.detail) from None

    def add(path: str, memory_only: bool) -> Server:
        server = create_server(pool, lambda: _caller(CALL.get()), turn, memory_only=memory_only)
        server.streamable_http_app(stateless_http=True, json_response=True, transport_security=_LOCAL_PAGES)
        app.router.routes.append(Route(path, _Guarded(server.session_manager.handle_request), methods=["POST"]))
        return server

    whole, memory = add("/mcp", False), add("/mcp/memory", True)

    @asynccontextmanager
    async def answering() -> AsyncIterator[None]:
        async with whole.session_manager.run(), memory.session_manager.run():
            yield

    return answering()


def _caller(call: Call | None) -> Principal:
    request = call.request_context.request if call else None
    assert request is not None, "every call over HTTP has its request"
    principal: Principal = request.scope[_PRINCIPAL]
    return principal


@dataclass(frozen=True, slots=True)
class _Guarded:
    """Admits a request as the other routes do: the token first, then a bounded body."""

    inner: ASGIApp

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        request = Request(scope, receive)
        if (caller := await authenticate(request)).principal.role is AccessRole.REVIEWER:
            raise NotAllowed("a reviewer's token is a person's. Give an agent a writer's or a reader's")
        caller = await enlisted(request, caller)
        unread: list[Message] = [{"type": "http.request", "body": await bodies.read(request, guard.BODY_BYTES)}]

        async def replay() -> Message:
            return unread.pop() if unread else await receive()

        await self.inner({**scope, _PRINCIPAL: caller.principal}, replay, send)
