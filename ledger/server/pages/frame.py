"""What every page has: a signed-in visitor, forms that no other site can send, and errors that are pages too."""

import re
from collections.abc import AsyncGenerator, Callable, Coroutine
from dataclasses import dataclass
from typing import Annotated, Any
from urllib.parse import urlsplit

from fastapi import APIRouter, Depends, Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.exceptions import RequestValidationError
from fastapi.routing import APIRoute
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect

from ledger.errors import BadInput, Busy, NotAllowed, Unavailable
from ledger.server import bodies
from ledger.server.guard import BODY_BYTES
from ledger.server.pages.replies import redirect, render
from ledger.server.pages.visits import Visit, same, secret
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
_OUT_OF_DATE = "this form is out of date, or is not from these pages, so nothing was done"
_Handler = Callable[[Request], Coroutine[Any, Any, Response]]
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
                if request.method not in ("GET", "HEAD"):
                    _require_own_origin(request)
                    request = _Read(request, await bodies.read(request, BODY_BYTES))
                    request.state.sent = await request.form()
                response = await self.answer(request, handle)
            except Exception as error:
                status, cause = _explain(request, error)
                kept = _kept(request) if status in (429, 503) else None
                response = render(request, "error.html", status, status=status, cause=cause, kept=kept)
            finally:
                await request.close()
            for name, value in _HEADERS.items():
                response.headers.setdefault(name, value)
            return response

        return framed

    async def answer(self, request: Request, handle: _Handler) -> Response:
        if request.method == "POST" and not same(
            request.state.sent.get("csrf"), request.cookies.get(cookie_name(request, "form"))
        ):
            raise NotAllowed(_OUT_OF_DATE)
        return await handle(request)


class Page(OpenPage):
    """A form that cannot be taken now is kept, so that no work is lost to a restart, an outage or a visit's end."""

    async def answer(self, request: Request, handle: _Handler) -> Response:
        state, key, is_post = request.app.state, request.cookies.get(cookie_name(request), ""), request.method == "POST"
        visit = request.state.visit = await run_in_threadpool(state.visits.find, key)
        if not visit:
            if kept := _kept(request):
                return sign_in_page(request, "", state.visits.why_ended(key) or "over", kept=kept)
            wanted = None if is_post or (here := _address(request)) == "/ui" else here
            return redirect("/ui/sign-in", next=wanted, ended=state.visits.why_ended(key))
        sent = request.state.sent.get("csrf") if is_post else visit.csrf
        if not (same(sent, visit.csrf) or same(sent, visit.resent.pop(request.url.path, None))):
            return render(request, "error.html", 403, status=403, cause=_OUT_OF_DATE, kept=_kept(request))
        if not visit.visitor.ledger and request.url.path not in ("/ui/ledgers", "/ui/sign-out"):
            return redirect("/ui/ledgers", next=None if is_post or request.url.path == "/ui" else _address(request))
        async with (state.slow_turns if is_post else state.quick_turns).take(visit.visitor.ledger):
            return await handle(request)


@dataclass(frozen=True, slots=True)
class Kept:
    """A form of one of a ledger's pages, as it was sent."""

    action: str
    ledger: str
    csrf: str
    fields: list[tuple[str, str]]


def _kept(request: Request) -> Kept | None:
    """Only if the browser has said where it came from."""
    sent = getattr(request.state, "sent", {})
    if "ledger" not in sent or "token" in sent or not {"origin", "sec-fetch-site"}.intersection(request.headers):
        return None
    fields = [(name, value) for name, value in sent.items() if isinstance(value, str) and name != "csrf"]
    return Kept(_address(request), str(sent["ledger"]), str(sent.get("csrf", "")), fields)


def _address(request: Request) -> str:
    return request.url.path + (f"?{request.url.query}" if request.url.query else "")


def sign_in_page(
    request: Request, wanted: str, ended: str = "", problem: str | None = None, kept: Kept | None = None
) -> Response:
    name = cookie_name(request, "form")
    csrf = request.cookies.get(name, "")
    csrf = csrf if re.fullmatch(r"[A-Za-z0-9_-]{43}", csrf) else secret()
    values = {"csrf": csrf, "wanted": wanted, "ended": ended, "problem": problem, "kept": kept}
    return with_cookie(request, render(request, "sign_in.html", 403 if problem or kept else 200, **values), name, csrf)


def with_cookie(request: Request, response: Response, name: str, value: str) -> Response:
    """Lax, so that a link to a belief works from anywhere. No GET changes a ledger."""
    secure = request.url.scheme == "https" or request.headers.get("origin", "").startswith("https:")
    response.set_cookie(name, value, path="/ui", httponly=True, samesite="lax", secure=secure)
    return response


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
        case Busy():
            return 503, str(error)
        case Unavailable():
            log.warning("unavailable: %r", str(error))  # It may name the database's address.
            return 503, "the database is down or busy"
    log.error("a page failed", exc_info=error)
    return 500, "the server failed"
