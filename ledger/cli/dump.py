"""Commands that move one ledger as JSON Lines."""

import sys
from contextlib import closing
from pathlib import Path
from typing import Annotated

import typer

from ledger import progress
from ledger.cli.options import Json
from ledger.cli.output import count, print_json, say
from ledger.errors import BadInput, Unavailable

app = typer.Typer()


@app.command()
def dump(
    out: Annotated[str, typer.Option(metavar="FILE", help="The file to write. - is standard output.")] = "-",
    force: Annotated[bool, typer.Option("--force", help="Replace FILE if it exists.")] = False,
    as_json: Json = False,
) -> None:
    """Write the whole ledger as JSON Lines. Writers need not stop."""
    from ledger.audit.dump import transfer
    from ledger.db.session import Session
    from ledger.files import new_file

    if as_json and out == "-":
        raise BadInput("--json prints the head, so the dump needs a file: give --out FILE")
    with closing(Session()) as session:
        try:
            if out == "-":
                progress.wanted &= not sys.stdout.isatty()
                transfer.dump(session, sys.stdout.buffer)
                return
            with new_file(Path(out), force) as target:
                moved = transfer.dump(session, target)
        except BrokenPipeError:
            raise
        except OSError as error:
            raise Unavailable(f"cannot write {'standard output' if out == '-' else out}: {error.strerror}") from error
    if as_json:
        print_json({"ledger": moved.ledger, "head": moved.head, "lines": moved.lines, "nodes": moved.nodes})
    else:
        say(f"Dumped {count(moved.nodes, 'node')} in {count(moved.lines, 'line')}. The head is {moved.head}")


@app.command()
def load(
    file: Annotated[str, typer.Argument(metavar="FILE", help="What `ledger dump` wrote. - is standard input.")],
    as_json: Json = False,
) -> None:
    """Fill an empty ledger from a dump, after checking all of it again."""
    from ledger.audit.dump import transfer
    from ledger.db.session import Session
    from ledger.files import opened

    with opened(file) as (stream, name), closing(Session()) as session:
        moved = transfer.load(session, stream, name)
    if as_json:
        print_json(moved)
        return
    say(f"Loaded {count(moved.nodes, 'node')} into {moved.ledger}, and replayed {count(moved.replayed, 'verdict')}.")
    say(f"The chain passes through {moved.head}")
    say("Grants and tokens do not travel. Give them again with `ledger grant` and `ledger token create`.")
