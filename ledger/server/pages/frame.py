"""What every page has: a signed-in visitor, forms that no other site can send, and errors that are pages too."""

import re
from collections.abc import AsyncGenerator, Callable, Coroutine
from typing import Annotated, Any
from urllib.parse import urlsplit

from fastapi import APIRouter, Depends, Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.exceptions import RequestValidationError
from fastapi.routing import APIRoute
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect

from ledger.errors import BadInput, NotAllowed, Unavailable
from ledger.server import bodies
from ledger.server.guard import BODY_BYTES
from ledger.server.pages.replies import redirect, render
from ledger.server.pages.visits import Visit, same
from ledger.server.problems import log

_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; style-src 'self'; img-src 'self'; form-action 'self'; "
    "base-uri 'none'; frame-ancestors 'none'",
    "Cache-Control": "no-store",  # A browser's cache is beyond the reach of `ledger erase`.
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}
_ABSENT = re.compile(r"there is no such|has no such")


def cookie_name(request: Request, purpose: str = "visit") -> str:
    """Browsers share a host's cookies among its ports, and two servers must not sign each other out."""
    port = request.headers.get("host", "").rpartition(":")[2]
    return f"ledger_{purpose}_{port}" if port.isascii() and port.isdigit() else f"ledger_{purpose}"


class OpenPage(APIRoute):
    """Needs no sign-in."""

    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        handle = super().get_route_handler()

        async def framed(request: Request) -> Response:
            try:
                _require_own_host(request)
                response = await self.admit(request)
                if response is None and request.method in ("GET", "HEAD"):
                    response = await handle(request)
                elif response is None:
                    response = await handle(await self._form(request))
            except Exception as error:
                status, cause = _explain(request, error)
                response = render(request, "error.html", status, status=status, cause=cause)
            for name, value in _HEADERS.items():
                response.headers.setdefault(name, value)
            return response

        return framed

    async def admit(self, request: Request) -> Response | None:
        """A reply that turns the request away, if it may not go on."""
        return None

    def csrf(self, request: Request) -> str | None:
        return request.cookies.get(cookie_name(request, "form"))

    async def _form(self, request: Request) -> Request:
        _require_own_origin(request)
        read = _Read(request, await bodies.read(request, BODY_BYTES))
        if not same((await read.form()).get("csrf"), self.csrf(request)):
            await read.close()
            raise NotAllowed("this form is out of date, or is not from these pages. Reload its page and send it again")
        return read


class Page(OpenPage):
    async def admit(self, request: Request) -> Response | None:
        key = request.cookies.get(cookie_name(request), "")
        request.state.visit = await run_in_threadpool(request.app.state.visits.find, key)
        if request.state.visit:
            return None
        wanted = request.url.path + (f"?{request.url.query}" if request.url.query else "")
        return redirect("/ui/sign-in", next=wanted if request.method == "GET" and wanted != "/ui" else None)

    def csrf(self, request: Request) -> str | None:
        visit: Visit = request.state.visit
        return visit.csrf


def pages(guard: type[OpenPage] = Page) -> APIRouter:
    return APIRouter(prefix="/ui", route_class=guard, include_in_schema=False)


async def _visit(request: Request) -> Visit:
    visit: Visit = request.state.visit
    return visit


Visiting = Annotated[Visit, Depends(_visit)]


class _Read(Request):
    """A request whose body has already been read, within its bounds."""

    def __init__(self, request: Request, raw: bytes) -> None:
        super().__init__(request.scope, request.receive)
        self._raw = raw

    async def stream(self) -> AsyncGenerator[bytes, None]:
        if self._raw:
            yield self._raw
        yield b""


def _require_own_host(request: Request) -> None:
    """Another site can point a name of its own at the loopback address, but the browser then sends that name."""
    host = request.app.state.only_host
    if host is not None and request.headers.get("host") != host:
        raise HTTPException(421, f"these pages are served only at http://{host}")


def _require_own_origin(request: Request) -> None:
    """A browser's own word comes first, since a proxy may have rewritten Host."""
    site, origin = request.headers.get("sec-fetch-site"), request.headers.get("origin")
    try:
        own = site == "same-origin" if site else not origin or urlsplit(origin).netloc == request.headers.get("host")
    except ValueError:
        own = False
    if not own:
        raise NotAllowed("this form was sent from another site, so nothing was done")


def _explain(request: Request, error: Exception) -> tuple[int, str]:
    match error:
        case HTTPException():
            return error.status_code, error.detail
        case RequestValidationError():
            first = error.errors()[0]
            return 422, f"{first['loc'][-1]}: {first['msg'].replace('Input should be', 'expected')}"
        case ClientDisconnect():
            return 400, "the form was cut short"
        case BadInput():
            return 404 if request.path_params and _ABSENT.search(str(error)) else 422, str(error)
        case NotAllowed():
            return 403, str(error)
        case Unavailable():
            log.warning("unavailable: %r", str(error))  # It may name the database's address.
            return 503, "the database is down or busy"
    log.error("a page failed", exc_info=error)
    return 500, "the server failed"
