"""What the commands share."""

from typing import TYPE_CHECKING, Annotated

import typer

if TYPE_CHECKING:
    from ledger import Ledger

Json = Annotated[bool, typer.Option("--json", help="Print one JSON object a line.")]
NodeId = Annotated[int, typer.Argument(metavar="ID", help="A node's id.")]
Reason = Annotated[str, typer.Option(metavar="TEXT", help="Why. It is kept in the history.")]
Withdraw = Annotated[bool, typer.Option("--withdraw", help="Take it back.")]


def open_ledger() -> "Ledger":
    from ledger.api import Ledger

    return Ledger.open()
