"""A guarded route settles who is calling before it reads a byte of the body, and then waits for its turn.

PostgreSQL decides what a principal may do. The roles here only refuse sooner, and say so in the OpenAPI document.
"""

import asyncio
from collections.abc import Callable, Coroutine
from typing import Annotated, Any, ClassVar

from fastapi import APIRouter, Depends, HTTPException, Request, Response
from fastapi.routing import APIRoute

from ledger import limits
from ledger.core.record import Record
from ledger.errors import BadInput, NotAllowed
from ledger.memory.captures import Capture
from ledger.server import bodies
from ledger.server.callers import Caller, authenticate, enlisted

BODY_BYTES = 4 * 1024 * 1024
"""For all but a record and a capture, which may be as large as a record."""


async def _caller(request: Request) -> Caller:
    caller: Caller = request.state.caller
    return caller


Calling = Annotated[Caller, Depends(_caller)]


class ForReaders(APIRoute):
    """A subclass may narrow `roles`. Any route but a GET is taken to be slow, and to need the ledger's lock."""

    roles: ClassVar[tuple[str, ...]] = ("reader", "writer", "host", "auditor", "reviewer", "admin")

    def __init__(self, path: str, endpoint: Callable[..., Any], **options: Any) -> None:
        options["openapi_extra"] = {"security": [{"token": []}], "x-roles": list(self.roles)}
        super().__init__(path, endpoint, **options)

    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        handle = super().get_route_handler()
        parameters = [each.alias for each in self.dependant.query_params]
        model: Any = self.body_field.field_info.annotation if self.body_field else None
        most_bytes = limits.RECORD_BYTES if model in (Record, Capture) else BODY_BYTES

        is_quick = "GET" in (self.methods or ()) or self.name == "context"

        async def guarded(request: Request) -> Response:
            caller, state = await authenticate(request), request.app.state
            if caller.principal.role not in self.roles:
                raise NotAllowed(
                    f"this needs the role {' or '.join(self.roles)}; the token's is {caller.principal.role}"
                )
            _require_known(request, parameters)
            try:
                parsed = await bodies.parsed(request, model, most_bytes)
                request.state.caller = caller if self.name == "ledgers" else await enlisted(request, caller)
                async with (state.quick_turns if is_quick else state.slow_turns).take(caller.principal.ledger):
                    return await handle(parsed)
            except asyncio.CancelledError:
                if not request.app.state.stopping.is_set():
                    raise
                raise HTTPException(503, "the server stopped before this was finished", {"Retry-After": "1"}) from None

        return guarded


class ForWriters(ForReaders):
    roles = ("writer", "host", "admin")


class ForHosts(ForReaders):
    roles = ("host", "admin")


class ForAuditors(ForReaders):
    roles = ("auditor", "reviewer", "admin")


class ForAdmins(ForReaders):
    roles = ("admin",)


def v1(guard: type[ForReaders], tag: str) -> APIRouter:
    return APIRouter(prefix="/v1", route_class=guard, tags=[tag], generate_unique_id_function=lambda route: route.name)


def _require_known(request: Request, parameters: list[str]) -> None:
    """A misspelt filter that was ignored would answer with everything."""
    for name in request.query_params:
        if name not in parameters:
            raise BadInput(
                f"{name[:100]}: there is no such parameter. This route takes {', '.join(parameters) or 'none'}"
            )
        if len(request.query_params.getlist(name)) > 1:
            raise BadInput(f"{name}: this parameter is given twice")
