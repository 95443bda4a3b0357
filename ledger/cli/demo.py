"""`ledger demo`."""

import shutil
import textwrap
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import typer

from ledger.cli import render
from ledger.cli.options import Json
from ledger.cli.output import print_json, say

if TYPE_CHECKING:
    from ledger.demo import Result

app = typer.Typer()


@app.command()
def demo(as_json: Json = False) -> None:
    """Reconstruct a bundled incident, start to end, in a ledger of its own."""
    from ledger.demo import scenes, unused_ledger

    width = min(shutil.get_terminal_size().columns, 100)
    drawn: set[int] = set()
    with unused_ledger() as ledger:
        for number, scene in enumerate(scenes(ledger), 1):
            if as_json:
                print_json(scene, ledger=ledger.name)
                continue
            say((f"{number}. {scene.title}", "bold underline"))
            for text in textwrap.wrap(scene.story, width):
                say((text, "italic"))
            say()
            for result in scene.results:
                _show(result, drawn)
            say()
    if not as_json:
        say("Look around: ", (f"LEDGER_NAME={ledger.name} ledger beliefs --all", "bold"))
        say("The embedded server, if it was used, runs until: ", ("ledger db stop", "bold"))


def _show(result: "Result", drawn: set[int]) -> None:
    from ledger.core.results import Belief, Change, Outcome, Proof
    from ledger.ingest.results import Ingested
    from ledger.rules.results import Answer, Pass

    match result:
        case Ingested():
            render.ingested(replace(result, file=Path(result.file).name))
        case Pass():
            render.reasoned(result)
        case Proof():
            render.proof(result, already_drawn=drawn)
            drawn.update(node.node_id for node in result.nodes)
        case Answer():
            render.answer(result)
        case Outcome():
            render.outcome(result)
        case _ if beliefs := [item for item in result if isinstance(item, Belief)]:
            say()
            render.beliefs(beliefs)
            say()
        case _:
            render.changes([item for item in result if isinstance(item, Change)], dry_run=True)
