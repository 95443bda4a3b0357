"""What the commands share."""

import re
from contextvars import ContextVar
from typing import TYPE_CHECKING, Annotated

import typer

from ledger.errors import BadInput

if TYPE_CHECKING:
    from ledger import Ledger


def node(given: str) -> int:
    """An id, or the mark that cites it."""
    if found := re.fullmatch(r"(-?\d{1,99})|\[ledger:(\d{1,99})\]", given):
        return int(found[1] or found[2])
    raise typer.BadParameter("expected a node's id, such as 14")


Json = Annotated[bool, typer.Option("--json", help="Print one JSON object a line.")]
NodeId = Annotated[int, typer.Argument(metavar="ID", parser=node, help="A node's id.")]
Reason = Annotated[str, typer.Option(metavar="TEXT", help="Why. It is kept in the history.")]
Withdraw = Annotated[bool, typer.Option("--withdraw", help="Take it back.")]
Timezone = Annotated[str | None, typer.Option(metavar="ZONE", help="For times that name none.")]
Year = Annotated[int | None, typer.Option(metavar="YYYY", help="That of the first line, for times that name none.")]

named_encoding: ContextVar[str | None] = ContextVar("named_encoding", default=None)


def _name_encoding(name: str | None) -> str | None:
    """It holds for every file that the command reads."""
    if name is not None:
        from ledger.ingest.encodings import codec

        try:
            named_encoding.set(codec(name))
        except ValueError as error:
            raise BadInput(f"--encoding: {error}") from None
    return name


Encoding = Annotated[
    str | None,
    typer.Option(metavar="NAME", callback=_name_encoding, help="For a file that is not Unicode: windows-1250, say."),
]


def open_ledger() -> "Ledger":
    from ledger.api import Ledger

    return Ledger.open()
