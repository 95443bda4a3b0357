"""`ledger pack`: commands that need no database."""

import sys
from typing import TYPE_CHECKING, Annotated

import typer

from ledger.cli.options import Encoding, Json, Timezone, Year
from ledger.cli.output import count, print_json, say, table
from ledger.errors import BadInput

if TYPE_CHECKING:
    from ledger.ingest.results import PackCheck

_LISTED_PROBLEMS = 50

app = typer.Typer()
pack_app = typer.Typer(help="Try a pack on a file, and see the built-in packs.", no_args_is_help=True)
app.add_typer(pack_app, name="pack")


@pack_app.command()
def check(
    pack: Annotated[str, typer.Argument(metavar="PACK", help="A TOML file, or the name of a built-in pack.")],
    file: Annotated[str, typer.Argument(metavar="FILE", help="A log, CSV or JSON Lines. - is standard input.")],
    sample: Annotated[
        int, typer.Option(min=0, metavar="N", help="How many facts of each extract, and unmatched lines, to show.")
    ] = 5,
    encoding: Encoding = None,
    timezone: Timezone = None,
    year: Year = None,
    as_json: Json = False,
) -> None:
    """Show what a pack would extract, and write nothing. Exits 1 if an entry cannot be read."""
    from ledger.ingest.trial import check_pack

    checked = check_pack(pack, file, sample, encoding=encoding, timezone=timezone, year=year)
    (print_json if as_json else _render)(checked)
    raise typer.Exit(int(bool(checked.unreadable)))


@pack_app.command("list")
def list_packs(as_json: Json = False) -> None:
    """List the built-in packs."""
    from ledger.ingest.builtin import BUILT_IN

    # A built-in pack opens with a comment that says what it reads.
    rows = [(name, path.read_text("utf-8").partition("\n")[0].lstrip("# ")) for name, path in BUILT_IN.items()]
    if not as_json:
        table(("name", "summary"), rows)
        return
    for name, summary in rows:
        print_json({"name": name, "summary": summary})


@pack_app.command()
def show(
    name: Annotated[str, typer.Argument(metavar="NAME", help="A built-in pack.")],
    as_json: Json = False,
) -> None:
    """Print a built-in pack's TOML, to read or to start a pack of your own from."""
    from ledger.ingest.builtin import BUILT_IN
    from ledger.ingest.problems import choices, quoted

    if name not in BUILT_IN:
        raise BadInput(f"{quoted(name)} is not a built-in pack; {choices(name, BUILT_IN)}")
    if as_json:
        print_json({"name": name, "toml": BUILT_IN[name].read_text("utf-8")})
    else:
        sys.stdout.buffer.write(BUILT_IN[name].read_bytes())  # TOML is UTF-8, whatever the terminal is.


def _render(checked: "PackCheck") -> None:
    say(
        f"{checked.file}: {count(checked.entries, 'entry', 'entries')} read, {checked.matched:,} matched, "
        f"{checked.unmatched:,} unmatched, {checked.unreadable:,} unreadable. Nothing was stored."
    )
    for extract in checked.extracts:
        facts = [(fact.line, fact.formula) for fact in extract.sample]
        _section(f"{extract.extract} {extract.predicate}: {count(extract.facts, 'fact')}", facts, extract.facts)
    for title, lines, total in (
        ("unmatched", checked.unmatched_sample, checked.unmatched),
        ("unreadable", checked.problems[:_LISTED_PROBLEMS], checked.unreadable),
    ):
        if total:
            _section(f"{title}: {count(total, 'entry', 'entries')}", [(one.line, one.text) for one in lines], total)
    for warning in checked.warnings:
        say(("warning: ", "yellow"), f"{warning.field}: {warning.message}")


def _section(title: str, lines: list[tuple[int, str]], total: int) -> None:
    say((title, "bold"))
    for number, text in lines:
        say(f"  line {number}: {text}")
    if lines and total > len(lines):
        say(f"  and {total - len(lines):,} more")
