"""The command that has a model translate a text for the solver."""

import json
import sys
from typing import TYPE_CHECKING, Annotated

import typer

from ledger.cli.options import Encoding, Json, open_ledger
from ledger.cli.output import count, print_json, say
from ledger.cli.questions import spent, text_or_input
from ledger.cli.solve import RecordIt, SourceName, require_source, show
from ledger.text import visible

if TYPE_CHECKING:
    from ledger import Formalization

app = typer.Typer()


@app.command()
def formalize(
    text: Annotated[str, typer.Argument(metavar="TEXT", help="A problem in words. - is standard input.")],
    solve: Annotated[bool, typer.Option("--solve", help="Print the translation and the answer.")] = False,
    record: RecordIt = False,
    source: SourceName = None,
    encoding: Encoding = None,
    as_json: Json = False,
) -> None:
    """Have the proposer model turn a text into a contract for `solve`. Exits 2 if it cannot."""
    require_source(record, source)
    text = text_or_input(text)
    with open_ledger() as ledger:
        result = ledger.formalize(text, solve=solve, record=record, source=source)
    contract = result.contract.model_dump(exclude_defaults=True) if result.contract else None
    if as_json:
        print_json({**{name: getattr(result, name) for name in result.__slots__}, "contract": contract})
    elif result.solution:
        show(result.solution, first=True)
        say()
        say((_account(result), "dim"))
    else:
        # Standard output is the contract alone, so that it can be kept, corrected and solved.
        print(json.dumps(contract, indent=2))
        for found in result.warnings:
            print(visible(f"warning: {found.where or 'problem'}: {found.message}"), file=sys.stderr)
        print(visible(_account(result)), file=sys.stderr)
    recorded = result.solution.recorded if result.solution else None
    raise typer.Exit(2 if result.contract is None else int(recorded is not None and recorded.refused))


def _account(result: "Formalization") -> str:
    repairs = f" after {count(len(result.repairs), 'repair')}" if result.repairs else ""
    cost = spent(result.usage)
    if result.contract is None:
        return f"Gave up{repairs} ({cost})."
    return f"Translated by {result.contract.formalizer_model}{repairs} ({cost}). Check that it says what the text says."
