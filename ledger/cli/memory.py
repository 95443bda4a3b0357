"""Commands for a talking agent's memory."""

import os
from typing import TYPE_CHECKING, Annotated

import typer

from ledger import progress
from ledger.cli import render
from ledger.cli.options import Encoding, Json, NodeId
from ledger.cli.output import count, print_json, say
from ledger.errors import BadInput, BadRecord

if TYPE_CHECKING:
    from ledger.agent.memory import Memory

app = typer.Typer()

Budget = Annotated[int, typer.Option(metavar="N", help="The most characters to print.")]
Conditional = Annotated[bool, typer.Option("--conditional", help="Also an agent's words, and untrusted sources.")]
Redact = Annotated[bool, typer.Option(help="Take out passwords, keys and tokens.")]


@app.command()
def observe(
    file: Annotated[
        str,
        typer.Argument(metavar="FILE", help="JSON Lines of {text, role, name, ref, at, thread}. - is standard input."),
    ],
    role: Annotated[
        str | None,
        typer.Option(
            "--role",
            metavar="ROLE",
            help="Capture the file's text as that of a user, document, person, tool or assistant.",
        ),
    ] = None,
    name: Annotated[
        str | None, typer.Option("--name", metavar="NAME", help="Who said it. By default, the role.")
    ] = None,
    ref: Annotated[
        str | None,
        typer.Option("--ref", metavar="REF", help="What it is a version of. For a document, the file's path."),
    ] = None,
    at: Annotated[str | None, typer.Option(metavar="TIME", help="When. By default, now.")] = None,
    thread: Annotated[str | None, typer.Option(metavar="NAME", help="The conversation.")] = None,
    redact: Redact = True,
    encoding: Encoding = None,
    as_json: Json = False,
) -> None:
    """Capture what users, documents and tools said."""
    from pathlib import Path

    from ledger.cli.jsonfile import read_items, read_text
    from ledger.memory.captures import Capture

    options = {"name": name, "ref": ref, "at": at, "thread": thread}
    if role is not None:
        if ref is None and role == "document" and Path(file).is_file():
            options["ref"] = str(Path(file).absolute())
        if " " in file and not os.path.lexists(file):
            raise BadInput(f"{file[:80]}: there is no such file. To capture words: echo WORDS | ledger observe - ...")
        items, given = [], [Capture.of({"text": read_text(file)[0], "role": role, **options})]
    elif stray := [option for option, value in options.items() if value is not None]:
        raise BadInput(f"--{stray[0]} goes with --role. In JSON Lines it is a field of each capture.")
    else:
        try:
            items = read_items(file)
        except BadInput as error:
            hint = "\nTo capture a file's own text, give --role." if "malformed JSON" in str(error) else ""
            raise BadInput(f"{error}{hint}") from None
        given = [item.value for item in items]
    with _open(redact=redact) as memory:
        try:
            with progress.bar("capturing"):
                results = memory.observe_all(given)
        except BadRecord as error:
            with items[error.place].located():
                raise BadInput(error.problem) from None
    for result in results:
        if as_json:
            print_json(result)
        else:
            shown = ", ".join(map(str, result.node_ids[:10])) + (", …" if len(result.node_ids) > 10 else "")
            say(
                count(len(result.node_ids), "passage"),
                shown and f": {shown}",
                " (what was erased is left out)" * result.erased,
            )


@app.command()
def remember(
    claim: Annotated[str, typer.Argument(metavar="CLAIM", help="One sentence that stands alone.")],
    quotes: Annotated[
        list[str] | None, typer.Option("--quote", metavar="TEXT", help="Captured words that say so. Repeatable.")
    ] = None,
    key: Annotated[
        str | None,
        typer.Option(
            "--key", metavar="KEY", help="Puts those words in every context, ahead of the key's earlier ones."
        ),
    ] = None,
    until: Annotated[str | None, typer.Option(metavar="TIME", help="When it stops being true.")] = None,
    agent: Annotated[str, typer.Option(metavar="NAME", help="Who remembers.")] = "assistant",
    redact: Redact = True,
    as_json: Json = False,
) -> None:
    """As the agent, store a claim on captured words. Exits 1 if it is refused."""
    with _open(agent, redact) as memory:
        outcome = memory.remember(claim, quotes=quotes or (), key=key, until=until)
    (print_json if as_json else render.outcome)(outcome)
    raise typer.Exit(int(outcome.refused))


@app.command()
def recall(
    query: Annotated[list[str], typer.Argument(metavar="QUERY", help="A question, or a few words.")],
    conditional: Conditional = False,
    limit: Annotated[int | None, typer.Option(metavar="N", help="The most matches, up to 200.")] = None,
    budget: Budget = 4000,
    as_json: Json = False,
) -> None:
    """Find passages and beliefs, as an agent is shown them."""
    with _open() as memory:
        found = memory.recall(" ".join(query), conditional=conditional, limit=limit, budget=budget)
    print_json(found) if as_json else render.served(found.text)


@app.command()
def context(
    message: Annotated[list[str], typer.Argument(metavar="MESSAGE", help="What the model is to answer.")],
    budget: Budget = 4000,
    as_json: Json = False,
) -> None:
    """Print the text to put before a model."""
    with _open() as memory:
        text = memory.context(" ".join(message), budget=budget)
    print_json({"text": text}) if as_json else render.served(text)


@app.command()
def read(node_id: NodeId, conditional: Conditional = False, budget: Budget = 4000, as_json: Json = False) -> None:
    """Print a passage, and more of its text or conversation."""
    with _open() as memory:
        text = memory.read(node_id, conditional=conditional, budget=budget)
    print_json({"text": text}) if as_json else render.served(text)


def _open(agent: str = "assistant", redact: bool = True) -> "Memory":
    from ledger.agent.memory import Memory

    return Memory.open(agent=agent, redact=redact)
