"""The command that an agent's client starts."""

import sys
from contextlib import closing
from importlib.util import find_spec
from typing import Annotated

import typer

from ledger.errors import Unavailable

app = typer.Typer()

_CONNECTIONS = 4


@app.command()
def mcp(
    agent: Annotated[
        str, typer.Option(metavar="NAME", help="Whose notes these are. Give each agent its own name.")
    ] = "agent",
) -> None:
    """Serve an agent over the Model Context Protocol, on standard input and output."""
    if find_spec("mcp") is None:
        raise Unavailable("`ledger mcp` needs the server extra: pip install 'belief-ledger[server]'")
    from ledger.db.address import ledger_name
    from ledger.server.mcp_tools import create_server
    from ledger.server.pool import Pool

    with closing(Pool(size=_CONNECTIONS)) as pool:
        principal = pool.agent(ledger_name(), agent)
        if sys.stdin.isatty():
            print("Waiting for an MCP client, which normally starts this command. Ctrl-D ends it.", file=sys.stderr)
        create_server(pool, lambda _: principal).run("stdio")
