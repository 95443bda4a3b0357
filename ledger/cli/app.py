"""Assembles the commands, and turns errors into exit statuses."""

import atexit
import gc
import os
import sys
from collections.abc import Callable
from typing import Annotated

import typer

from ledger import progress
from ledger.cli import (
    abduce,
    admin,
    agent,
    beliefs,
    changes,
    check,
    database,
    demo,
    derive,
    dump,
    evaluate,
    export,
    formalize,
    guide,
    hook,
    imports,
    jobs,
    ledgers,
    memory,
    packs,
    questions,
    review,
    route,
    samples,
    search,
    serve,
    solve,
    tokens,
    ui,
)
from ledger.cli.output import discard_output
from ledger.errors import BadInput, LedgerError, NotAllowed
from ledger.text import visible

app = typer.Typer(
    cls=guide.ByJob,
    help="A ledger of evidence and derivations that serves a belief only while its checked proof stands.",
    epilog="`ledger COMMAND --help` has its options and an example. `reason-worker` does the background work. "
    "The manual is the repository's docs folder: start with tutorial.md.\n\n"
    "Settings: LEDGER_URL (unset: an embedded server in LEDGER_HOME) and LEDGER_NAME. "
    "Exit status: 0 done, 1 rejected or failed a check, 2 bad input, 3 the database or a model is unavailable.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,  # Plain help is on the screen in a third of the time.
    context_settings={"max_content_width": 110, "help_option_names": ["--help", "-h"]},
)
for commands in (
    demo,
    memory,
    hook,
    derive,
    imports,
    packs,
    beliefs,
    search,
    questions,
    route,
    solve,
    formalize,
    abduce,
    changes,
    review,
    check,
    export,
    samples,
    ui,
    dump,
    jobs,
    ledgers,
    serve,
    agent,
    admin,
    tokens,
):
    app.add_typer(commands.app)
app.add_typer(evaluate.app, name="eval")
app.add_typer(database.app, name="db")


def _show_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print(f"belief-ledger {version('belief-ledger')}")
        raise typer.Exit


@app.callback()
def _options(
    context: typer.Context,
    version: Annotated[bool, typer.Option("--version", callback=_show_version, help="Print the version.")] = False,
) -> None:
    can_draw = sys.stderr.isatty() and os.environ.get("TERM") != "dumb"
    progress.wanted = can_draw and context.invoked_subcommand not in ("serve", "ui", "mcp", "hook")


def run(command: Callable[[], object]) -> None:
    try:
        try:
            command()
        except SystemExit as ending:
            if isinstance(ending.__context__, BrokenPipeError):  # Typer would exit with 1, which means a refusal.
                raise ending.__context__ from None
            raise
        finally:
            sys.stdout.flush()
    except LedgerError as error:
        print("error:", visible(str(error), keep="\n"), file=sys.stderr)
        sys.exit(2 if isinstance(error, BadInput) else 1 if isinstance(error, NotAllowed) else 3)
    except BrokenPipeError:
        discard_output()
        sys.exit(141)  # As if by SIGPIPE.


def main() -> None:
    # Most of what a command allocates, its modules above all, lives until it exits. Collecting finds little in that.
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)
    run(guide.explained(typer.main.get_command(app)))
