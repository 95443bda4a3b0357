"""The command that looks for the unstated rules that would settle a query."""

import sys
from collections import Counter
from dataclasses import replace
from typing import TYPE_CHECKING, Annotated

import typer

from ledger.cli import render
from ledger.cli.options import Encoding, Json, open_ledger
from ledger.cli.output import count, print_json, say, status
from ledger.text import visible

if TYPE_CHECKING:
    from ledger.logic.abduction.results import Abduction

app = typer.Typer()

_STOPS = {
    "decided": "the solver did not confirm what the rules seemed to settle",
    "no_more_rules": "no further rule was found",
    "max_rules": "the limit of --max-rules was reached",
    "max_tries": "the limit on rules to try was reached",
    "solver_limit": "the solver reached a limit",
    "vote": "the vote passed its threshold",
}


@app.command()
def abduce(
    file: Annotated[str, typer.Argument(metavar="FILE", help="Contracts with a query. - is standard input.")],
    library: Annotated[
        str | None, typer.Option(metavar="FILE", help="Take rules from this TOML file, and ask no model.")
    ] = None,
    record: Annotated[bool, typer.Option("--record", help="Store the answer, with the rules it needs.")] = False,
    source: Annotated[str | None, typer.Option(metavar="NAME", help="For --record: whose words these are.")] = None,
    threshold: Annotated[float, typer.Option(min=0, max=1, metavar="P", help="Both scores must be above it.")] = 0.3,
    max_rules: Annotated[int, typer.Option(min=0, max=1000, metavar="N", help="Rules to keep.")] = 100,
    max_tries: Annotated[int, typer.Option(min=0, max=10_000, metavar="N", help="Requests to a model for rules.")] = 50,
    votes: Annotated[int, typer.Option(min=0, max=50, metavar="N", help="Votes a round. 0 never guesses.")] = 5,
    decay: Annotated[
        float, typer.Option(min=0, max=1, metavar="P", help="How far each rule lowers what a vote needs.")
    ] = 0.1,
    encoding: Encoding = None,
    as_json: Json = False,
) -> None:
    """Assume plausible rules until a query is settled. Exits 2 if a formula has an error, and 1 if a record fails."""
    from ledger.cli.jsonfile import read_text
    from ledger.cli.problemfile import from_toml, read_problems
    from ledger.errors import BadInput
    from ledger.logic.abduction.results import AbductionOptions, Library
    from ledger.logic.compiler import compile
    from ledger.logic.problems import Contract
    from ledger.logic.solutions import SolverStatus

    if record != (source is not None):
        raise BadInput("--record and --source go together: the source is whose words the constraints are")
    options = AbductionOptions(threshold=threshold, max_rules=max_rules, max_tries=max_tries, votes=votes, decay=decay)
    rules = None if library is None else from_toml(*read_text(library), Library.of)
    problems = []
    for problem in read_problems(file, None):
        if not isinstance(problem, Contract) or not problem.query:
            raise BadInput(f"{file}: {problem.id}: abduction needs a contract with a query")
        problems.append(problem)
    if not problems:
        print(f"{visible(file)} holds no problem.", file=sys.stderr)
    # Bad input must store nothing, so an error in one problem keeps the others from being recorded.
    if held_back := record and not all(compile(problem).ok for problem in problems):
        record, source = False, None
    exit_status = 0
    with open_ledger() as ledger:
        for place, problem in enumerate(problems):
            found = ledger.abduce(problem, library=rules, options=options, record=record, source=source)
            if held_back:
                found = replace(found, not_recorded="a problem in this file has errors")
            if as_json:
                print_json(found)
            else:
                _show(found, first=not place)
            sys.stdout.flush()
            failed = found.solution.status is SolverStatus.FORMALIZATION_FAILED
            exit_status = max(exit_status, 2 if failed else int(found.recorded is not None and found.recorded.refused))
    raise typer.Exit(exit_status)


def _show(found: "Abduction", *, first: bool) -> None:
    if not first:
        say()
    answer = "true" if found.answer else "false"
    if found.needed:
        rules = count(len(found.needed), "abduced rule")
        say((f"{found.id}: {answer}, ", "bold"), status("conditional"), (f" on {rules}", "bold"))
        for rule in found.needed:
            say(f"  {rule.id}: {rule.formula}")
            scores = f"commonsense {rule.commonsense:.2f}, relevance {rule.relevance:.2f}"
            say((f"    from {rule.origin} ({scores})" + (f": {rule.source_span}" if rule.source_span else ""), "dim"))
    elif found.answer is not None:
        say((f"{found.id}: {answer}, with no abduced rule", "bold"))
    else:
        say((f"{found.id}: undecided" + (f": {why}" if (why := _STOPS.get(found.stopped)) else ""), "bold"))
    if not found.needed and found.solution.status != "UNDERDETERMINED":
        for line in found.solution.text.split("\n"):
            say(f"  {line}".rstrip())
    else:
        if found.solution.answer_changes:
            say(("  Another reading of the contract changes the answer: see `ledger solve`.", "yellow"))
        for diagnostic in found.solution.diagnostics:
            say((f"  {diagnostic.severity}: {diagnostic.message}", "yellow"))
    if guess := found.guess:
        leaning = f"{guess.votes_for} of {count(guess.votes, 'vote')} said {'true' if guess.leans else 'false'}"
        say((f"  Only a guess, which nothing has checked: {leaning}.", "yellow"))
    if found.unused:
        say((f"  {count(len(found.unused), 'rule')} kept and not used", "dim"))
    if objections := Counter(each.objection.replace("_", " ") for each in found.set_aside):
        say(("  set aside: " + ", ".join(f"{times:,} {objection}" for objection, times in objections.items()), "dim"))
    if found.recorded:
        render.outcome(found.recorded)
    if found.not_recorded:
        say((f"Nothing was recorded: {found.not_recorded}.", "yellow"))
