"""The `ledger serve` process: its socket, its log, and how it stops."""

import logging
import os
import socket
import threading
import warnings
from collections.abc import Callable
from contextlib import ExitStack, closing

import uvicorn

from ledger.agent.pool import Pool
from ledger.errors import BadInput, Unavailable
from ledger.server.app import create_app
from ledger.server.problems import log
from ledger.server.signals import QuietServer
from ledger.server.worker import Worker

_GRACE_SECONDS = 5
_PATIENCE_SECONDS = 9  # Within the ten that container runtimes allow.


class _Server(QuietServer):
    def __init__(self, config: uvicorn.Config, stopping: threading.Event, worker: Worker | None) -> None:
        super().__init__(config)
        self._stopping, self._worker = stopping, worker

    async def on_tick(self, counter: int) -> bool:
        return await super().on_tick(counter) or (self._worker is not None and not self._worker.tend())

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        self._stopping.set()
        if self._worker:
            self._worker.ask_to_stop()
        # A thread that waits on the solver or the database cannot be interrupted. PostgreSQL rolls its work back.
        last_resort = threading.Timer(_PATIENCE_SECONDS, os._exit, [3 if self._worker and self._worker.failed else 0])
        last_resort.daemon = True
        last_resort.start()
        await super().shutdown(sockets)


def serve(host: str, port: int, *, with_worker: bool, announce: Callable[[str], None]) -> None:
    """Returns after SIGTERM or SIGINT. `announce` is told the URL once connections are taken."""
    logging.basicConfig(format="%(asctime)s %(levelname)-7s %(message)s", datefmt="%Y-%m-%dT%H:%M:%S%z")
    # FastAPI silences this as it builds a body's validator, but ours are built later, at their first use.
    warnings.filterwarnings("ignore", "The 'alias' attribute with value")
    with ExitStack() as stack:
        listener = stack.enter_context(_listen(host, port))
        pool = stack.enter_context(closing(Pool()))
        pool.authenticate("")  # A login that may not check tokens is told so now, and not by every client.
        app = create_app(pool)
        worker = stack.enter_context(closing(Worker())) if with_worker else None
        # There is no access log: a query string holds users' words, which `ledger erase` could not reach there.
        config = uvicorn.Config(
            app,
            lifespan="on",
            log_config=None,
            access_log=False,
            server_header=False,
            ws="none",
            timeout_graceful_shutdown=_GRACE_SECONDS,
        )
        server = _Server(config, app.state.stopping, worker)
        with server.capture_signals():
            address, port = listener.getsockname()[:2]
            if not address.startswith("127.") and address != "::1":
                log.warning("tokens cross the network in the clear. Put a proxy with TLS in front")
            announce(f"http://[{address}]:{port}" if ":" in address else f"http://{address}:{port}")
            server.run([listener])
    if worker and worker.failed:
        raise Unavailable("the server stopped because its reason-worker failed")


def _listen(host: str, port: int) -> socket.socket:
    try:
        listener = socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except (OSError, TypeError, UnicodeError) as error:
        cause = str(getattr(error, "strerror", None) or error).partition(" (while")[0]
        raise BadInput(f"cannot listen on {host}, port {port}: {cause}") from None
    # Connections inherit it. Without it, a reply's body waits some 40 ms for its headers to be acknowledged.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener
