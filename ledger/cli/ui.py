"""The command that opens the pages."""

import threading
from typing import Annotated

import typer

from ledger.cli.serve import require_server_extra

app = typer.Typer()


@app.command()
def ui(no_browser: Annotated[bool, typer.Option("--no-browser", help="Only print the link.")] = False) -> None:
    """Open this ledger's pages in a browser, signed in as you."""
    require_server_extra()
    import webbrowser

    from ledger.db.address import ledger_name
    from ledger.db.session import checked_name
    from ledger.server.pages import private

    def announce(link: str) -> None:
        print(f"This link signs one browser in, once: {link}\nPress Ctrl-C to stop.", flush=True)
        if not no_browser:  # Some browsers do not return until they are closed.
            threading.Thread(target=webbrowser.open, args=[link], daemon=True).start()

    private.serve(checked_name(ledger_name()), announce)
