"""Commands on whole ledgers."""

from contextlib import closing
from typing import Annotated

import typer

from ledger.cli.options import Json
from ledger.cli.output import count, print_json, say, table
from ledger.errors import BadInput

app = typer.Typer()


@app.command("list")
def list_ledgers(
    prefix: Annotated[str, typer.Argument(metavar="PREFIX", help="Only those whose names begin so.")] = "",
    as_json: Json = False,
) -> None:
    """List the ledgers that this login may see."""
    from ledger.api import Ledger
    from ledger.db.address import configured_url
    from ledger.db.link import Link
    from ledger.db.session import Session

    with closing(Session.on(Link(configured_url()), "")) as session:  # The login need not have LEDGER_NAME's.
        found = Ledger(session).ledgers(prefix)
    if as_json:
        for each in found:
            print_json(each)
    else:
        rows = ((each.ledger, each.nodes, each.written_at and each.written_at.replace(microsecond=0)) for each in found)
        table(("ledger", "nodes", "last write"), rows)


@app.command()
def delete(
    name: Annotated[str, typer.Argument(metavar="NAME", help="As `ledger list` shows it.")],
    yes: Annotated[bool, typer.Option("--yes", help="It cannot be undone, and nothing is done without this.")] = False,
    as_json: Json = False,
) -> None:
    """Remove a ledger, and all that it holds, for good."""
    from ledger.api import Ledger

    if not yes:
        raise BadInput(f"deleting {name!r} cannot be undone. To go on, add --yes. `ledger dump` keeps a copy")
    with Ledger.open(name=name) as ledger:
        nodes = ledger.delete()
    if as_json:
        print_json({"ledger": name, "nodes": nodes})
    else:
        say(f"Deleted {name}, with its {count(nodes, 'node')}.")
