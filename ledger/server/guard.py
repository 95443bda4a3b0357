"""Who is calling. A guarded route settles that before it reads a byte of the body.

PostgreSQL decides what a principal may do. The roles here only refuse sooner, and say so in the OpenAPI document.
"""

import asyncio
from collections.abc import Callable, Coroutine
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from typing import Annotated, Any, ClassVar

from fastapi import APIRouter, Depends, HTTPException, Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.routing import APIRoute

from ledger import limits
from ledger.access.principals import Principal
from ledger.agent.memory import Memory
from ledger.agent.pool import Pool
from ledger.api import Ledger
from ledger.core.record import Record
from ledger.errors import BadInput, NotAllowed
from ledger.memory.captures import Capture
from ledger.server import bodies

BODY_BYTES = 4 * 1024 * 1024
"""For all but a record and a capture, which may be as large as a record."""


@dataclass(frozen=True, slots=True)
class Caller:
    pool: Pool
    principal: Principal
    token: str = field(repr=False)

    def ledger(self) -> AbstractContextManager[Ledger]:
        """It holds a pooled connection, so keep the block short."""
        return self.pool.ledger(self.principal)

    def memory(self) -> AbstractContextManager[Memory]:
        return self.pool.memory(self.principal)


async def authenticate(request: Request) -> Caller:
    scheme, _, token = request.headers.get("authorization", "").partition(" ")
    token = token.strip()
    if scheme.lower() != "bearer" or not token:
        missing = "send the header Authorization: Bearer TOKEN. `ledger token create` makes a token"
        raise HTTPException(401, missing, {"WWW-Authenticate": "Bearer"})
    pool: Pool = request.app.state.pool
    principal = await run_in_threadpool(pool.authenticate, token)
    if principal is None:
        raise HTTPException(
            401, "the token is unknown or revoked", {"WWW-Authenticate": 'Bearer error="invalid_token"'}
        )
    return Caller(pool, principal, token)


async def _caller(request: Request) -> Caller:
    caller: Caller = request.state.caller
    return caller


Calling = Annotated[Caller, Depends(_caller)]


class ForReaders(APIRoute):
    """A subclass may narrow `roles`."""

    roles: ClassVar[tuple[str, ...]] = ("reader", "writer", "host", "auditor", "admin")

    def __init__(self, path: str, endpoint: Callable[..., Any], **options: Any) -> None:
        options["openapi_extra"] = {"security": [{"token": []}], "x-roles": list(self.roles)}
        super().__init__(path, endpoint, **options)

    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        handle = super().get_route_handler()
        parameters = [each.alias for each in self.dependant.query_params]
        model: Any = self.body_field.field_info.annotation if self.body_field else None
        most_bytes = limits.RECORD_BYTES if model in (Record, Capture) else BODY_BYTES

        async def guarded(request: Request) -> Response:
            caller = request.state.caller = await authenticate(request)
            if caller.principal.role not in self.roles:
                raise NotAllowed(
                    f"this needs the role {' or '.join(self.roles)}; the token's is {caller.principal.role}"
                )
            _require_known(request, parameters)
            try:
                return await handle(await bodies.parsed(request, model, most_bytes))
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
    roles = ("auditor", "admin")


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
