"""GET /health, for whatever restarts the worker."""

import threading
import time
from collections.abc import Callable
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from ledger.errors import BadInput

_SILENCE_SECONDS = 10


def serve(address: str, answered_at: Callable[[], float | None]) -> int:
    """`answered_at` is when the database last answered the worker's look for work. Returns the port."""

    class Handler(BaseHTTPRequestHandler):
        timeout = 5

        def do_GET(self) -> None:
            is_well = (at := answered_at()) is not None and time.monotonic() - at < _SILENCE_SECONDS
            self.send_response(404 if self.path != "/health" else 200 if is_well else 503)
            self.send_header("Content-Length", "0")
            self.end_headers()

        def log_message(self, *_: object) -> None:
            pass

    host, _, port = address.rpartition(":")
    try:
        server = ThreadingHTTPServer((host or "127.0.0.1", int(port)), Handler)
    except (OSError, ValueError, OverflowError, TypeError) as error:
        raise BadInput(f"--health: cannot listen on {address}, which should be [HOST:]PORT: {error}") from None
    threading.Thread(target=server.serve_forever, daemon=True).start()
    return server.server_port
