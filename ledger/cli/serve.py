"""The command that serves the ledger over HTTP."""

from importlib.util import find_spec
from typing import Annotated

import typer

from ledger.errors import BadInput, Unavailable

app = typer.Typer()

_NEEDED = ("fastapi", "jinja2", "mcp", "prometheus_client", "python_multipart", "uvicorn")


@app.command()
def serve(
    port: Annotated[int, typer.Option(min=0, max=65535, metavar="N", help="0 takes any free port.")] = 8000,
    host: Annotated[str, typer.Option(metavar="ADDRESS", help="The address to listen on.")] = "127.0.0.1",
    worker: Annotated[bool, typer.Option("--worker", help="Also run a reason-worker for every ledger.")] = False,
) -> None:
    """Serve the HTTP API, MCP and the pages, to holders of a token."""
    if not host.strip():  # To a socket, no address means every address.
        raise BadInput("--host: expected an address, such as 127.0.0.1")
    require_server_extra()
    from ledger.server import serve as server_serve

    server_serve.serve(host, port, with_worker=worker, announce=lambda url: print(f"Serving on {url}", flush=True))


def require_server_extra() -> None:
    if not all(map(find_spec, _NEEDED)):
        raise Unavailable("serving needs the server extra: pip install 'belief-ledger[server]'")
