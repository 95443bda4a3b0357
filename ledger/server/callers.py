"""Who is calling, and for which ledger."""

import asyncio
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from urllib.parse import unquote

from fastapi import HTTPException, Request
from fastapi.concurrency import run_in_threadpool

from ledger.access.principals import AccessRole, Principal
from ledger.agent.memory import Memory
from ledger.agent.pool import Pool
from ledger.api import Ledger
from ledger.errors import BadInput, NotAllowed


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


class Tokens:
    """Looks up together the tokens that come while it is busy. Nothing is cached, so a revoked one stops at once."""

    def __init__(self, pool: Pool) -> None:
        self._pool = pool
        self._waiting: dict[tuple[str, str], None] = {}
        self._next: asyncio.Task[dict[tuple[str, str], Principal | None]] | None = None
        self._turn = asyncio.Lock()

    async def principal(self, token: str, ledger: str) -> Principal | None:
        self._waiting[token, ledger] = None
        self._next = self._next or asyncio.create_task(self._look_up())
        return (await asyncio.shield(self._next))[token, ledger]

    async def _look_up(self) -> dict[tuple[str, str], Principal | None]:
        async with self._turn:
            asked, self._waiting, self._next = list(self._waiting), {}, None
            return dict(zip(asked, await asyncio.to_thread(self._pool.authenticate_all, asked), strict=True))


async def authenticate(request: Request) -> Caller:
    """A service's `principal` may yet have to be `enlisted`."""
    scheme, _, token = request.headers.get("authorization", "").partition(" ")
    token = token.strip()
    if scheme.lower() != "bearer" or not token:
        missing = "send the header Authorization: Bearer TOKEN. `ledger token create` makes a token"
        raise HTTPException(401, missing, {"WWW-Authenticate": "Bearer"})
    wanted = _wanted(request)
    principal: Principal | None = await request.app.state.tokens.principal(token, wanted)
    if principal is None:
        raise HTTPException(
            401, "the token is unknown or revoked", {"WWW-Authenticate": 'Bearer error="invalid_token"'}
        )
    if wanted and not (wanted == principal.ledger and wanted.startswith(principal.prefix or "")):
        own = repr(principal.ledger) if principal.prefix is None else f"ledgers named {principal.prefix}*"
        raise NotAllowed(f"{principal.name} is for {own} alone")
    return Caller(request.app.state.pool, principal, token)


async def enlisted(request: Request, caller: Caller) -> Caller:
    """A service that may write makes a ledger on first use. A feed connects again by itself, and is no such use."""
    principal = caller.principal
    if principal.uid:
        return caller
    if not principal.ledger.strip():
        raise BadInput(f"{principal.name} is for many ledgers. Say which, with the header Ledger-Name")
    may_write = principal.role in (AccessRole.WRITER, AccessRole.HOST, AccessRole.ADMIN)
    create = may_write and request.method != "DELETE" and request.url.path != "/v1/feed"
    async with request.app.state.slow_turns.take(principal.ledger):
        principal = await run_in_threadpool(caller.pool.enlist, principal, create=create)
    return Caller(caller.pool, principal, caller.token)


def _wanted(request: Request) -> str:
    """A name that could be read in two ways might be two users'."""
    named = request.headers.getlist("ledger-name")
    try:
        names = {unquote(name.encode("ascii"), errors="strict") for name in named}
    except UnicodeError:
        raise BadInput("Ledger-Name: expected the name in UTF-8, percent-encoded") from None
    names |= {request.path_params["ledger"]} if "ledger" in request.path_params else set()
    if len(names) > 1 or not all(name.isprintable() for name in names):
        raise BadInput("Ledger-Name: expected one printable name")
    return names.pop() if names else ""
