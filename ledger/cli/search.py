"""Finding beliefs by their words."""

import sys
from typing import Annotated

import typer

from ledger import progress
from ledger.cli.options import Json, open_ledger
from ledger.cli.output import count, print_json, say, table

app = typer.Typer()


@app.command()
def search(
    query: Annotated[list[str], typer.Argument(metavar="QUERY", help="Words and identifiers, such as J-41 timeout.")],
    every: Annotated[bool, typer.Option("--all", help="Whatever their status.")] = False,
    limit: Annotated[int, typer.Option(metavar="N", help="The most to show, up to 200.")] = 20,
    as_json: Json = False,
) -> None:
    """Find supported beliefs by their words, or their evidence's."""
    with open_ledger() as ledger:
        found = ledger.search(" ".join(query), all=every, limit=limit)
    if as_json:
        for match in found:
            print_json(match)
    elif found:
        rows = (
            (m.node_id, m.status, m.epistemic_label, f"{m.claim}  > {m.snippet}" if m.snippet else m.claim)
            for m in found
        )
        table(("node", "status", "label", "claim"), rows)
    else:
        say("No belief matches." if every else "No supported belief matches.")
    notes = []
    if found.over_limit:
        notes.append(f"{count(found.over_limit, 'more match', 'more matches')} past --limit {limit}.")
    if found.left_out:
        notes.append(
            f"{count(found.left_out, 'match', 'matches')} left out as not supported. --all shows every status."
        )
    for note in notes:
        print(note, file=sys.stderr if as_json else sys.stdout)


@app.command()
def index(
    prune: Annotated[bool, typer.Option("--prune", help="Also drop the vectors of other embedding models.")] = False,
    as_json: Json = False,
) -> None:
    """Index and embed all that is waiting, as a worker would."""
    import logging
    from contextlib import closing

    from ledger.db.session import Session
    from ledger.search import queries
    from ledger.search.meaning import steps

    logging.getLogger("ledger.meaning").disabled = True  # A model that fails is this command's error.
    with closing(Session()) as session, progress.bar("indexing words") as report:
        indexed = queries.index_words(session)
        embedded = steps.embed(session, on_page=lambda done: report("embedding", done, None))
        dropped = steps.drop_others(session) if prune else 0
    if as_json:
        print_json({"indexed": indexed, "embedded": embedded, "dropped": dropped})
    else:
        say(f"Indexed the words of {count(indexed, 'node')}, and embedded {embedded:,}.")
        if prune:
            say(f"Dropped {count(dropped, 'vector')}.")
