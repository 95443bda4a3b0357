"""The command that an agent's client starts."""

import sys
from contextlib import ExitStack, closing
from functools import partial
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
    user: Annotated[
        str | None, typer.Option(metavar="NAME", help="Let `remember` ask this user to confirm, and capture that.")
    ] = None,
    memory_only: Annotated[bool, typer.Option("--memory", help="Only recall, remember, read and why.")] = False,
) -> None:
    """Serve an agent over the Model Context Protocol, on standard input and output."""
    if find_spec("mcp") is None:
        raise Unavailable("`ledger mcp` needs the server extra: pip install 'belief-ledger[server]'")
    from ledger.agent.memory import Memory
    from ledger.agent.pool import Pool
    from ledger.db.address import ledger_name
    from ledger.memory.captures import Capture
    from ledger.server.mcp_asking import asking
    from ledger.server.mcp_tools import create_server

    with ExitStack() as stack:
        pool = stack.enter_context(closing(Pool(size=_CONNECTIONS)))
        principal, remember = pool.agent(ledger_name(), agent), None
        if user is not None:
            Capture.of({"text": "", "role": "user", "name": user})
            host = stack.enter_context(Memory.open())
            host.ledger._session.require("host")
            remember = partial(asking, host, user)
        if sys.stdin.isatty():
            print("Waiting for an MCP client, which normally starts this command. Ctrl-D ends it.", file=sys.stderr)
        create_server(pool, lambda: principal, memory_only=memory_only, remember=remember).run("stdio")
