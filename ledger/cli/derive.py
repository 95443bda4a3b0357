"""Commands that add to the ledger."""

import shlex
import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Annotated, Any

import typer

from ledger import progress
from ledger.cli import render
from ledger.cli.options import Encoding, Json, NodeId, Timezone, Year, open_ledger
from ledger.cli.output import count, discard_output, print_json, say, status
from ledger.core.vocabulary import UseKind
from ledger.errors import BadInput, BadRecord
from ledger.text import visible

if TYPE_CHECKING:
    from ledger.core.results import Outcome
    from ledger.ingest.results import Ingested

app = typer.Typer()


@app.command()
def ingest(
    files: Annotated[
        list[str], typer.Argument(metavar="FILE", help="Logs, CSV, workbooks or JSON. - is standard input.")
    ],
    pack: Annotated[
        str, typer.Option("--pack", metavar="PACK", help="How to read them: a TOML file, or a built-in pack's name.")
    ],
    follow: Annotated[
        bool, typer.Option("--follow", help="Go on reading one file as it grows and is rotated, until interrupted.")
    ] = False,
    encoding: Encoding = None,
    timezone: Timezone = None,
    year: Year = None,
    as_json: Json = False,
) -> None:
    """Read files with a pack, and store their facts as evidence."""
    settings: dict[str, Any] = {"encoding": encoding, "timezone": timezone, "year": year}
    if follow:
        if len(files) > 1 or files == ["-"]:
            raise BadInput("--follow takes one file, by its name. Run a command for each file.")
        raise typer.Exit(_follow(files[0], pack, settings, as_json))
    with open_ledger() as ledger, progress.bar("starting") as report:
        results = ledger.ingest(*files, pack=pack, progress=report, **settings)
    for result in results:
        (print_json if as_json else render.ingested)(result)
        _warn(result, pack)


def _follow(file: str, pack: str, settings: dict[str, Any], as_json: bool) -> int:
    """Return the exit status."""
    unreadable = 0
    with _stop_on_signal() as stop, open_ledger() as ledger:
        for found in ledger.follow(file, pack=pack, stop=stop, **settings):
            for message in (*found.notices, *(f"error: {problem}" for problem in found.unreadable)):
                print(visible(message), file=sys.stderr)
            if as_json or found.entries:
                (print_json if as_json else render.ingested)(found)
            sys.stdout.flush()
            _warn(found, pack)
            unreadable += len(found.unreadable)
    if unreadable:
        print(f"{count(unreadable, 'entry', 'entries')} could not be read.", file=sys.stderr)
    return int(bool(unreadable))


def _warn(result: "Ingested", pack: str) -> None:
    if result.warnings:
        sys.stdout.flush()
        for warning in result.warnings:
            print(visible(f"warning: {result.file}: {warning}"), file=sys.stderr)
        print(visible(f"To see why: ledger pack check {shlex.join([pack, result.file])}"), file=sys.stderr)


@contextmanager
def _stop_on_signal() -> Iterator[threading.Event]:
    """The first SIGINT or SIGTERM sets the event. A second ends the process, should the database not answer."""
    stop = threading.Event()
    numbers = signal.SIGINT, signal.SIGTERM

    def handle(*_: object) -> None:
        for number in numbers:
            signal.signal(number, signal.SIG_DFL)
        threading.Thread(target=stop.set).start()  # The interrupted thread may hold the event's lock.

    before = {number: signal.signal(number, handle) for number in numbers}
    try:
        yield stop
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)


@app.command()
def derive(
    file: Annotated[str, typer.Argument(metavar="FILE", help="A JSON object, an array, or JSON Lines.")],
    encoding: Encoding = None,
    as_json: Json = False,
) -> None:
    """Submit Derivation Records. Exits 1 if one is rejected or fails its check."""
    from ledger.cli.jsonfile import read_items

    def show(outcome: "Outcome") -> None:
        try:
            (print_json if as_json else render.outcome)(outcome)
            sys.stdout.flush()
        except BrokenPipeError:  # Nobody reads on, but the rest is still to be stored.
            discard_output()

    items = read_items(file)
    if not items:
        print(f"{visible(file)} holds no record.", file=sys.stderr)
    with open_ledger() as ledger:
        try:
            outcomes = ledger.derive_all((item.value for item in items), progress=show)
        except BadRecord as error:
            with items[error.place].located():
                raise BadInput(error.problem) from None
    raise typer.Exit(int(any(outcome.refused for outcome in outcomes)))


@app.command()
def reason(as_json: Json = False) -> None:
    """Check pending steps, and apply the rules until nothing is new."""
    with open_ledger() as ledger:
        (print_json if as_json else render.reasoned)(ledger.reason())


@app.command()
def use(
    node_id: NodeId,
    kind: Annotated[UseKind, typer.Option(help="What was done.")],
    tier: Annotated[int, typer.Option(min=0, max=4, help="How much hangs on it.")] = 1,
    note: Annotated[str | None, typer.Option(metavar="TEXT", help="What to look at if the belief falls.")] = None,
    as_json: Json = False,
) -> None:
    """Record that something was done on the strength of a belief."""
    with open_ledger() as ledger:
        recorded = ledger.record_use(node_id, kind, tier=tier, note=note)
    if as_json:
        print_json(recorded)
    else:
        say(f"use {recorded.use_id}: belief {recorded.belief_id} is ", status(recorded.status))
