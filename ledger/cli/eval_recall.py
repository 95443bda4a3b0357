"""The command that measures recall."""

from contextlib import closing
from typing import Annotated

import typer

from ledger.cli.eval_output import OneJson, show
from ledger.cli.options import Encoding

app = typer.Typer()


@app.command()
def recall(
    file: Annotated[str, typer.Argument(metavar="FILE", help="Conversations, as lines of {turns, questions}.")],
    limit: Annotated[int, typer.Option(min=1, max=200, metavar="N", help="How many matches count.")] = 10,
    encoding: Encoding = None,
    as_json: OneJson = False,
) -> None:
    """Measure how many of the turns that answer a question are recalled."""
    from ledger.cli.jsonfile import read_items
    from ledger.db.session import Session
    from ledger.evaluate.recall import measure, read

    conversations = []
    for item in read_items(file):
        with item.located():
            conversations.append(read(item.value))
    with closing(Session()) as session:
        show(measure(session, conversations, limit), as_json)
