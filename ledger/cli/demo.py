"""`ledger demo`."""

import os
import shutil
import textwrap
from dataclasses import replace
from itertools import chain, repeat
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
    """Reconstruct a bundled incident, and then follow an assistant's memory, each in a ledger of its own."""
    from ledger.agent.memory import Memory
    from ledger.demo import scenes, talk, unused_ledger

    os.environ.setdefault("LEDGER_EMBEDDING_MODEL", "none")  # It downloads nothing.
    width = min(shutil.get_terminal_size().columns, 100)
    drawn: dict[str, set[int]] = {}
    with unused_ledger("demo") as ledger, unused_ledger("demo-memory") as other, Memory.open(other.name) as memory:
        told = chain(zip(repeat(ledger.name), scenes(ledger)), zip(repeat(other.name), talk.scenes(memory)))
        for number, (name, scene) in enumerate(told, 1):
            if as_json:
                print_json(scene, ledger=name)
                continue
            say((f"{number}. {scene.title}", "bold underline"))
            for text in textwrap.wrap(scene.story, width):
                say((text, "italic"))
            say()
            for result in scene.results:
                _show(result, drawn.setdefault(name, set()))
            say()
    if not as_json:
        say("Look around: ", (f"LEDGER_NAME={ledger.name} ledger beliefs --all", "bold"))
        say("         or: ", (f"LEDGER_NAME={other.name} ledger recall Berlin", "bold"))
        say("The embedded server, if it was used, runs until: ", ("ledger db stop", "bold"))


def _show(result: "Result", drawn: set[int]) -> None:
    from ledger.core.results import Belief, Change, Outcome, Proof
    from ledger.ingest.results import Ingested
    from ledger.rules.results import Answer, Pass

    match result:
        case Ingested():
            render.ingested(replace(result, file=Path(result.file).name))
        case str():
            render.served(result)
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
