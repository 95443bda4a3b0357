"""The command that brings in an existing table of beliefs."""

from typing import Annotated

import typer

from ledger.cli.options import Encoding, Json, open_ledger
from ledger.cli.output import count, print_json, say
from ledger.errors import BadInput

app = typer.Typer()


@app.command("import")
def import_beliefs(
    file: Annotated[str, typer.Argument(metavar="FILE", help="CSV or JSON Lines. - is standard input.")],
    source: Annotated[str, typer.Option(metavar="NAME", help="A model source. A new one is registered.")],
    column: Annotated[
        list[str] | None, typer.Option(metavar="FIELD=COLUMN", help="Where a field is. FIELD= leaves it out.")
    ] = None,
    label: Annotated[
        list[str] | None, typer.Option(metavar="THEIRS=OURS", help="What a label means. THEIRS=skip drops its rows.")
    ] = None,
    timezone: Annotated[str | None, typer.Option(metavar="ZONE", help="For times that name none.")] = None,
    day_first: Annotated[
        bool | None, typer.Option("--day-first/--month-first", help="How to read 01/02/2026.", show_default=False)
    ] = None,
    encoding: Encoding = None,
    as_json: Json = False,
) -> None:
    """Bring in a table of beliefs, as speculative inputs."""
    columns, labels = _pairs("--column", column), _pairs("--label", label)
    with open_ledger() as ledger:
        done = ledger.import_beliefs(
            file,
            source=source,
            columns=columns,
            labels=labels,
            timezone=timezone,
            day_first=day_first,
            encoding=encoding,
        )
    if as_json:
        print_json(done)
        return
    others = {"skipped": done.skipped, "left out as erased": done.erased, "superseded": done.superseded}
    rest = "".join(f", {number:,} {what}" for what, number in others.items() if number)
    say(f"{done.file}: {count(done.rows, 'row')}, {count(done.stored, 'new speculative input')}{rest}")
    if done.columns:
        say("  read: ", ", ".join(f"{field}={name}" for field, name in done.columns.items()))
    if done.unread:
        say("  not read: ", ", ".join(done.unread))


def _pairs(option: str, given: list[str] | None) -> dict[str, str]:
    pairs: dict[str, str] = {}
    for pair in given or ():
        name, sign, value = map(str.strip, pair.partition("="))
        if not sign:
            raise BadInput(f"{option}: expected two names with = between them, not {pair!r}")
        if pairs.setdefault(name, value) != value:
            raise BadInput(f"{option}: {name!r} is given twice")
    return pairs
