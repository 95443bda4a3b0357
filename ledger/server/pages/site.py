"""Puts the pages into an app. To add to them, list a router here that `frame.pages` made."""

from pathlib import Path

from fastapi import FastAPI, HTTPException, Response

from ledger.server.pages import audits, belief, changes, dashboard, lists, memory, review, sign_in
from ledger.server.pages.frame import OpenPage, pages
from ledger.server.pages.replies import redirect
from ledger.server.pages.visits import Invitation, Visits
from ledger.server.turns import Turns

_STATIC = Path(__file__).with_name("static")
_MEDIA_TYPES = {".css": "text/css", ".svg": "image/svg+xml"}

_assets = pages(OpenPage)
_rest = pages()
_ROUTERS = (
    _assets,
    sign_in.router,
    sign_in.inside,
    lists.router,
    belief.router,
    memory.router,
    changes.router,
    review.router,
    audits.router,
    dashboard.router,
)


def install(app: FastAPI) -> None:
    """Holders of a token sign in, through the app's pool."""
    app.state.visits, app.state.invitation, app.state.only_host = Visits(), None, None
    for router in (*_ROUTERS, _rest):
        app.include_router(router)
    app.add_api_route("/", lambda: redirect("/ui"), include_in_schema=False)


def private_app(invitation: Invitation, host: str) -> FastAPI:
    """The pages alone, for one visitor, under one name. It takes no tokens."""
    app = FastAPI(openapi_url=None, redirect_slashes=False)
    install(app)
    app.state.pool, app.state.invitation, app.state.only_host = None, invitation, host
    app.state.slow_turns, app.state.quick_turns = Turns(3, spare=2), Turns(3, spare=2)
    return app


@_assets.get("/static/{name}")
def asset(name: str) -> Response:
    for file in _STATIC.iterdir():
        if file.name == name and file.suffix in _MEDIA_TYPES:
            return Response(file.read_bytes(), 200, {"Cache-Control": "max-age=300"}, _MEDIA_TYPES[file.suffix])
    raise HTTPException(404, "there is no such file")


@_rest.api_route("/{rest:path}", methods=["GET", "POST"])
def elsewhere(rest: str) -> Response:
    if not rest:
        return redirect("/ui")
    raise HTTPException(404, "there is no such page")
