"""Commands that read the ledger."""

import sys
import time
from typing import Annotated

import typer

from ledger.cli import questions, render
from ledger.cli.options import Encoding, Json, NodeId, open_ledger
from ledger.cli.output import cell, count, print_json, say, status, table
from ledger.errors import BadInput

app = typer.Typer()

_FOLLOW_SECONDS = 1.0
_WITHOUT = (
    "For --prose: leave out sufficiency, minimal-support, counter-derivation, repair, paths or effort. "
    "Repeat it for more."
)


@app.command()
def beliefs(
    pattern: Annotated[str | None, typer.Argument(metavar="PATTERN", help="Such as 'down(_)'.")] = None,
    every: Annotated[bool, typer.Option("--all", help="Whatever their status.")] = False,
    as_of: Annotated[str | None, typer.Option(metavar="TIME", help="As the ledger stood then.")] = None,
    valid_at: Annotated[str | None, typer.Option(metavar="TIME", help="What held at that time in the world.")] = None,
    as_json: Json = False,
) -> None:
    """List the supported beliefs."""
    with open_ledger() as ledger:
        found = ledger.beliefs(pattern, all=every, as_of=as_of, valid_at=valid_at)
        unused = not found and not ledger.sources()
    if as_json:
        for belief in found:
            print_json(belief)
    elif found:
        render.beliefs(found)
    elif unused:
        say(f"The ledger {ledger.name} has no sources yet, and so no beliefs. LEDGER_NAME chooses the ledger.")
    elif pattern:
        say("No belief fits that formula." if every else "No supported belief fits that formula. --all tries the rest.")
        say("`ledger search` finds words.")
    else:
        say("No beliefs." if every else "No supported beliefs. --all lists those of any status.")


@app.command()
def why(node_id: NodeId, as_json: Json = False) -> None:
    """Draw the derivation of a node."""
    with open_ledger() as ledger:
        (print_json if as_json else render.proof)(ledger.why(node_id))


@app.command()
def ask(
    query: Annotated[
        str | None,
        typer.Argument(metavar="QUERY", help="A formula, such as 'down(db1)', or with --prose a question."),
    ] = None,
    packets: Annotated[
        str | None, typer.Option(metavar="FILE", help="Answer each packet of a file from its own evidence alone.")
    ] = None,
    prose: Annotated[bool, typer.Option("--prose", help="Have the proposer model answer, and check it.")] = False,
    tier: Annotated[
        int | None, typer.Option(metavar="N", help="For --prose: how much hangs on it, from 0 to 4.  [default: 1]")
    ] = None,
    queue: Annotated[bool, typer.Option("--queue", help="For --prose: leave it to the reason-worker.")] = False,
    without: Annotated[list[str] | None, typer.Option(metavar="RUNG", help=_WITHOUT)] = None,
    paths: Annotated[
        int | None, typer.Option(metavar="N", help="For --prose: how many proposals to try.  [default: by tier]")
    ] = None,
    encoding: Encoding = None,
    as_json: Json = False,
) -> None:
    """Answer true, false, or "cannot tell" with what is missing. With --prose, answer a question in words."""
    if prose:
        if query is None or packets is not None:
            raise BadInput("--prose needs a question, and does not go with --packets")
        questions.ask_prose(query, 1 if tier is None else tier, without or (), paths, queue, as_json)
    elif queue or without or tier is not None or paths is not None:
        raise BadInput("--tier, --queue, --without and --paths need --prose")
    elif packets is not None and query is None:
        _ask_packets(packets, as_json)
    elif query is not None and packets is None:
        _ask_formula(query, as_json)
    else:
        raise BadInput("give either a QUERY or --packets FILE")


def _ask_formula(query: str, as_json: bool) -> None:
    with open_ledger() as ledger:
        try:
            answer = ledger.ask(query)
        except BadInput as error:
            in_words = " " in query.strip() and "(" not in query
            raise BadInput(f"{error}\nTo ask in words, add --prose.") if in_words else error from None
    (print_json if as_json else render.answer)(answer)


def _ask_packets(file: str, as_json: bool) -> None:
    from ledger.cli.jsonfile import read_items
    from ledger.core.record import Packet

    items, packets = read_items(file), []
    for item in items:
        with item.located():
            packets.append(Packet.of(item.value))
    with open_ledger() as ledger:
        answers = ledger.ask_packets(packets)
        for item, packet in zip(items, packets, strict=True):
            with item.located():
                answer = next(answers)
            if as_json:
                print_json(answer, id=packet.id)
            else:
                say((f"{packet.id}: {packet.question or packet.query}", "dim"))
                render.answer(answer)


@app.command()
def sql(
    query: Annotated[str, typer.Argument(metavar="QUERY", help="One statement. - is standard input.")],
    as_json: Json = False,
) -> None:
    """Run a query over the audit views, read-only."""
    with open_ledger() as ledger:
        rows = ledger.sql(sys.stdin.buffer.read().decode("utf-8-sig", "backslashreplace") if query == "-" else query)
    if as_json:
        for row in rows:
            print_json(row)
    elif rows:
        table(list(rows[0]), (list(row.values()) for row in rows))
    else:
        say("No rows.")


@app.command()
def feed(
    after: Annotated[int, typer.Option(metavar="EVENT", min=0, help="Resume after this event_id.")] = 0,
    follow: Annotated[bool, typer.Option("--follow", help="Wait for more, until interrupted.")] = False,
    as_json: Json = False,
) -> None:
    """List the changes to beliefs that had been used, in commit order."""
    with open_ledger() as ledger:
        while (events := ledger.feed(after)) or follow:
            for event in events:
                after = event.event_id
                if as_json:
                    print_json(event)
                    continue
                say(f"event {after}, {cell(event.changed_at)}: belief {event.belief_id}, {event.claim or '(erased)'}")
                uses = f"{count(len(event.use_ids), 'use')}, up to tier {event.tier}"
                say(f"  was {event.was}, now ", status(event.status), f" ({event.reason}); {uses}")
            sys.stdout.flush()
            if not events:
                time.sleep(_FOLLOW_SECONDS)
