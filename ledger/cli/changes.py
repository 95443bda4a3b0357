"""Commands that change how stored nodes stand."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Annotated

import typer

from ledger.cli import render
from ledger.cli.options import Json, Reason, Withdraw, open_ledger
from ledger.cli.output import print_json, say
from ledger.errors import BadInput

if TYPE_CHECKING:
    from ledger import Change

app = typer.Typer()


@app.command()
def retract(
    reason: Reason,
    node_id: Annotated[int | None, typer.Argument(metavar="ID", help="A node's id.")] = None,
    source: Annotated[str | None, typer.Option(metavar="NAME", help="Every input from this source instead.")] = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Show what would change, and change nothing.")] = False,
    as_json: Json = False,
) -> None:
    """Withdraw a node. Nothing that rests on it stays supported."""
    with open_ledger() as ledger:
        if node_id is not None and source is None:
            changed = ledger.retract(node_id, reason=reason, dry_run=dry_run)
        elif source is not None and node_id is None:
            changed = ledger.retract_source(source, reason=reason, dry_run=dry_run)
        else:
            raise BadInput("give either an ID or --source NAME")
    report(changed, as_json, dry_run=dry_run)


@app.command()
def restore(
    reason: Reason,
    node_id: Annotated[int | None, typer.Argument(metavar="ID", help="A node's id.")] = None,
    source: Annotated[str | None, typer.Option(metavar="NAME", help="A source that was retracted as a whole.")] = None,
    as_json: Json = False,
) -> None:
    """Undo a retraction."""
    with open_ledger() as ledger:
        if node_id is not None and source is None:
            changed = ledger.restore(node_id, reason=reason)
        elif source is not None and node_id is None:
            changed = ledger.restore_source(source, reason=reason)
        else:
            raise BadInput("give either an ID or --source NAME")
    report(changed, as_json)


@app.command()
def contradict(
    node_ids: Annotated[tuple[int, int], typer.Argument(metavar="ID ID", help="Two nodes.")],
    withdraw: Withdraw = False,
    as_json: Json = False,
) -> None:
    """Declare that two claims cannot both hold."""
    with open_ledger() as ledger:
        report(ledger.contradict(*node_ids, withdraw=withdraw), as_json)


@app.command()
def erase(
    target: Annotated[int, typer.Argument(metavar="ID", help="A node's id or, with --derivation, a derivation's.")],
    reason: Reason,
    derivation: Annotated[bool, typer.Option("--derivation", help="Erase a rejected record.")] = False,
    as_json: Json = False,
) -> None:
    """Delete a node's text for good, with all that was derived from it.

    It cannot be undone. To see first what rests on the node, use `ledger retract ID --dry-run`.
    """
    with open_ledger() as ledger:
        if not derivation:
            report(ledger.erase(target, reason=reason), as_json)
            return
        ledger.erase_derivation(target, reason=reason)
    if as_json:
        print_json({"derivation_id": target})
    else:
        say(f"The words of derivation {target} are erased.")


def report(changed: Sequence["Change"], as_json: bool, *, dry_run: bool = False) -> None:
    if as_json:
        for change in changed:
            print_json(change)
    else:
        render.changes(changed, dry_run=dry_run)
