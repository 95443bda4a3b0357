"""The command that puts exact questions to the solver."""

import sys
from dataclasses import replace
from typing import TYPE_CHECKING, Annotated

import typer

from ledger.cli import render
from ledger.cli.options import Encoding, Json, open_ledger
from ledger.cli.output import print_json, say
from ledger.errors import BadInput
from ledger.text import visible

if TYPE_CHECKING:
    from ledger import Solution

app = typer.Typer()

RecordIt = Annotated[bool, typer.Option("--record", help="Store what follows, with the premises it needs.")]
SourceName = Annotated[str | None, typer.Option(metavar="NAME", help="For --record: whose words these are.")]


@app.command()
def solve(
    file: Annotated[
        str, typer.Argument(metavar="FILE", help="Contracts in TOML or JSON, DIMACS, or SMT-LIB. - is standard input.")
    ],
    validate: Annotated[bool, typer.Option("--validate", help="Also test the formulas against their words.")] = False,
    record: RecordIt = False,
    source: SourceName = None,
    timeout_ms: Annotated[
        int | None, typer.Option(min=1, max=86_400_000, metavar="N", help="Each problem's time limit.")
    ] = None,
    encoding: Encoding = None,
    as_json: Json = False,
) -> None:
    """Solve logic problems. Exits 2 if a formula has an error, and 1 if validation or a record fails."""
    from ledger.cli.problemfile import read_problems
    from ledger.logic.compiler import compile
    from ledger.logic.problems import Contract, Script
    from ledger.logic.solutions import SolverStatus

    require_source(record, source)
    problems = read_problems(file, timeout_ms)
    if not problems:
        print(f"{visible(file)} holds no problem.", file=sys.stderr)
    # Bad input must store nothing, so an error in one problem keeps the others from being recorded.
    held_back = record and not all(compile(each).ok for each in problems if isinstance(each, Contract))
    if held_back:
        record, source = False, None
    exit_status = 0
    with open_ledger() as ledger:
        for place, problem in enumerate(problems):
            try:
                solution = ledger.solve(problem, validate=validate, record=record, source=source)
            except BadInput as error:
                raise BadInput(f"{problem.id}, {error}") if isinstance(problem, Script) else error from None
            if held_back:
                solution = replace(solution, not_recorded="a problem in this file has errors")
            if as_json:
                print_json(solution)
            else:
                show(solution, first=not place)
            sys.stdout.flush()
            failed = solution.status is SolverStatus.FORMALIZATION_FAILED
            refused = solution.recorded is not None and solution.recorded.refused
            exit_status = max(exit_status, 2 if failed else int(refused or solution.failed_validation))
    raise typer.Exit(exit_status)


def require_source(record: bool, source: str | None) -> None:
    if record != (source is not None):
        raise BadInput("--record and --source go together: the source is whose words the constraints are")


def show(solution: "Solution", *, first: bool) -> None:
    headline, *details = solution.text.split("\n")
    if not first:
        say()
    say((f"{solution.id}: {headline}", "bold"))
    for detail in details:
        say(detail.rstrip())
    if solution.validation:
        from ledger.cli import validation

        validation.show(solution.validation)
    if solution.recorded:
        render.outcome(solution.recorded)
    if solution.not_recorded:
        say((f"Nothing was recorded: {solution.not_recorded}.", "yellow"))
