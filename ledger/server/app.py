"""Assembles the HTTP service. To add to it, list a router here whose routes have a guard from `guard.py`."""

import threading
from collections import Counter
from functools import cache
from importlib.metadata import version

from fastapi import FastAPI

from ledger.agent.pool import Pool
from ledger.server import (
    admin_routes,
    auditor_routes,
    feed,
    health,
    mcp_http,
    memory_routes,
    openapi,
    problems,
    reader_routes,
    writer_routes,
)
from ledger.server.callers import Tokens
from ledger.server.pages import site
from ledger.server.turns import Turns

_ROUTERS = (reader_routes.router, feed.router, writer_routes.router, auditor_routes.router, admin_routes.router)


def create_app(pool: Pool) -> FastAPI:
    """The pool stays the caller's to close. Setting `app.state.stopping` ends the feed's streams."""
    app = FastAPI(
        title="belief-ledger",
        version=version("belief-ledger"),
        description="A token opens one ledger, and a service's the one in the header `Ledger-Name`. "
        "Each operation's `x-roles` lists the roles that may call it.",
        docs_url=None,  # FastAPI's pages load their scripts from another site.
        redoc_url=None,
        redirect_slashes=False,
        separate_input_output_schemas=False,
        lifespan=lambda built: built.state.mcp,
    )
    app.state.pool, app.state.tokens, app.state.stopping = pool, Tokens(pool), threading.Event()
    # Of the pool's ten connections, four are kept from work that may wait for a ledger's lock.
    app.state.slow_turns, app.state.quick_turns, app.state.streams = Turns(6, spare=2), Turns(8, spare=2), Counter()
    problems.install(app)
    health.install(app)
    for router in (*_ROUTERS, *memory_routes.routers):
        app.include_router(router)
    site.install(app)
    app.state.mcp = mcp_http.mount(app, pool)
    app.openapi = cache(lambda: openapi.document(app))  # type: ignore[method-assign]
    return app
