"""The command that says which tool a task belongs to."""

import sys
from typing import Annotated

import typer

from ledger.cli.options import Json, open_ledger
from ledger.cli.output import count, print_json, say

app = typer.Typer()


@app.command()
def route(
    text: Annotated[str, typer.Argument(metavar="TEXT", help="The task, or - to read it from standard input.")],
    tier: Annotated[int, typer.Option(metavar="N", help="How much hangs on the answer, from 0 to 4.")] = 1,
    keep_text: Annotated[bool, typer.Option("--keep-text", help="Log the words too, for auditors to label.")] = False,
    erase: Annotated[bool, typer.Option("--erase", help="TEXT is a task_id: remove its kept words for good.")] = False,
    as_json: Json = False,
) -> None:
    """Say which tool a task needs, and why. Answer plain arithmetic, probability and syntax questions."""
    from ledger.logic.router.route import TEXT_BYTES

    if erase:
        with open_ledger() as ledger:
            erased = ledger.erase_route(text)
        if as_json:
            print_json({"task_id": text, "erased": erased})
        else:
            say(f"The text is erased from {count(erased, 'routing decision')}.")
        return
    if text == "-":
        text = sys.stdin.buffer.read(TEXT_BYTES + 4).decode("utf-8-sig", errors="replace")
    with open_ledger() as ledger:
        routed = ledger.route(text, tier=tier, keep_text=keep_text)
    if as_json:
        print_json(routed)
        return
    say((routed.task_class, "bold"), f": {', '.join(routed.reasons)}")
    if routed.answer is not None:
        say((routed.answer, "bold"))
    say(routed.detail)
    if routed.route_id is None:
        say(("This login cannot write, so the decision was not logged.", "yellow"))
