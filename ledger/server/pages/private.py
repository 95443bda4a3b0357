"""The `ledger ui` process: the pages on a loopback port, for the user's own login."""

import logging
import socket
from collections.abc import Callable
from contextlib import closing

import uvicorn

from ledger.agent.pool import Pool
from ledger.server.pages import site
from ledger.server.pages.visits import Invitation, OwnLogin
from ledger.server.signals import QuietServer

_ADDRESS = "127.0.0.1"


def serve(name: str, announce: Callable[[str], None]) -> None:
    """Returns after SIGTERM or SIGINT. `announce` is told the one-time link once connections are taken."""
    logging.basicConfig(format="%(levelname)s %(message)s")
    with closing(Pool(size=9)) as pool, socket.create_server((_ADDRESS, 0)) as listener:
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        invitation, host = Invitation(OwnLogin(pool, name)), f"{_ADDRESS}:{listener.getsockname()[1]}"
        config = uvicorn.Config(
            site.private_app(invitation, host),
            lifespan="off",
            log_config=None,
            access_log=False,
            server_header=False,
            proxy_headers=False,
            ws="none",
            timeout_graceful_shutdown=2,
        )
        server = QuietServer(config)
        with server.capture_signals():
            announce(f"http://{host}/ui/enter?key={invitation.key}")
            server.run([listener])
