"""Commands for the database as a whole."""

import typer

from ledger.cli.options import Json
from ledger.cli.output import print_json, say

app = typer.Typer(help="The database and its embedded server.", no_args_is_help=True)


@app.command()
def url(as_json: Json = False) -> None:
    """Print the database's URL. The embedded server is started, with its schema, if need be."""
    from ledger.store.address import configured_url, database_url
    from ledger.store.session import Session

    if not configured_url():
        Session().close()
    if as_json:
        print_json({"url": database_url()})
    else:
        print(database_url())


@app.command()
def upgrade(as_json: Json = False) -> None:
    """Build the schema, or bring it up to date."""
    from ledger.store import migrate
    from ledger.store.address import database_url
    from ledger.store.connection import REVISION

    migrate.upgrade(database_url())
    if as_json:
        print_json({"revision": REVISION})
    else:
        say(f"The schema is at revision {REVISION}.")


@app.command()
def stop(as_json: Json = False) -> None:
    """Stop the embedded server. The next command starts it again."""
    from ledger.store.embedded import EmbeddedServer

    stopped = EmbeddedServer().stop()
    if as_json:
        print_json({"stopped": stopped})
    else:
        say("The embedded server has stopped." if stopped else "The embedded server was not running.")
