"""Commands for the database as a whole."""

import sys
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from ledger.cli.options import Json
from ledger.cli.output import count, print_json, say, table
from ledger.errors import BadInput
from ledger.text import visible

if TYPE_CHECKING:
    from ledger.db.backup import CopiedLedger

app = typer.Typer(help="The database and its embedded server.", no_args_is_help=True)


@app.command()
def url(as_json: Json = False) -> None:
    """Print the database's URL. The embedded server is started, with its schema, if need be."""
    from ledger.db.address import configured_url, database_url
    from ledger.db.session import Session

    if not configured_url():
        Session().close()
    if as_json:
        print_json({"url": database_url()})
    else:
        print(database_url())


@app.command()
def upgrade(as_json: Json = False) -> None:
    """Build the schema, or bring it up to date."""
    from ledger.db import schema
    from ledger.db.address import database_url
    from ledger.db.connection import REVISION
    from ledger.db.link import Link, lacking

    schema.upgrade(database_url())
    with closing((link := Link(database_url())).connection):
        if missing := [role for role in ("admin", "verifier") if role not in link.roles]:
            print(visible(f"To use the ledger as {link.login}, {lacking(link.login, *missing)}"), file=sys.stderr)
    if as_json:
        print_json({"revision": REVISION})
    else:
        say(f"The schema is at revision {REVISION}.")


@app.command()
def distribute(as_json: Json = False) -> None:
    """Shard the tables by ledger over the workers of a Citus cluster."""
    from ledger.db import schema
    from ledger.db.address import database_url

    workers = schema.distribute(database_url())
    if as_json:
        print_json({"workers": workers})
    else:
        say(f"The ledgers are distributed over {count(len(workers), 'worker')}: {', '.join(workers)}.")


@app.command()
def stop(as_json: Json = False) -> None:
    """Stop the embedded server. The next command starts it again."""
    from ledger.db.embedded.server import EmbeddedServer

    stopped = EmbeddedServer().stop()
    if as_json:
        print_json({"stopped": stopped})
    else:
        say("The embedded server has stopped." if stopped else "The embedded server was not running.")


@app.command()
def backup(
    file: Annotated[str, typer.Argument(metavar="FILE", help="The file to write.")],
    force: Annotated[bool, typer.Option("--force", help="Replace FILE if it exists.")] = False,
    as_json: Json = False,
) -> None:
    """Write every ledger of the database to a file. Writers need not stop."""
    from ledger.db.address import database_url
    from ledger.db.backup import back_up

    if file == "-":
        raise BadInput("a backup is written to a file, not to standard output")
    _show_copied(back_up(database_url(), Path(file), overwrite=force), "Backed up", as_json)


@app.command()
def restore(
    file: Annotated[str, typer.Argument(metavar="FILE", help="What `ledger db backup` wrote. - is standard input.")],
    as_json: Json = False,
) -> None:
    """Load a backup into a database that has no ledgers."""
    from ledger.db.address import database_url
    from ledger.db.backup import restore as load
    from ledger.files import opened

    with opened(file) as (source, name):
        _show_copied(load(database_url(), source, name), "Restored", as_json)


def _show_copied(ledgers: Sequence["CopiedLedger"], done: str, as_json: bool) -> None:
    if as_json:
        for copied in ledgers:
            print_json(copied)
        return
    say(f"{done} {count(len(ledgers), 'ledger')}.")
    if ledgers:
        table(("ledger", "head"), ((copied.ledger, copied.head) for copied in ledgers))
