"""The command that measures abduction on CLUTRR."""

import sys
from typing import TYPE_CHECKING, Annotated

import typer

from ledger.cli.options import Json
from ledger.cli.output import count, print_json, say

if TYPE_CHECKING:
    from ledger.evaluate.clutrr import Measurement

app = typer.Typer()


@app.command()
def clutrr(
    files: Annotated[list[str], typer.Argument(metavar="FILE...", help="CLUTRR's problems, as CSV.")],
    relations: Annotated[str, typer.Option(metavar="FILE", help="CLUTRR's relations_store.yaml.")],
    rules: Annotated[
        str | None,
        typer.Option(metavar="FILE", help="CLUTRR's rules_store.yaml. Omit it to measure the proposer."),
    ] = None,
    ablations: Annotated[
        bool, typer.Option("--ablations", help="Also simulate a noisy proposer, with each part of the search off.")
    ] = False,
    seed: Annotated[int, typer.Option(metavar="N", help="For the simulation.")] = 0,
    limit: Annotated[int | None, typer.Option(min=1, metavar="N", help="Take only each file's first N.")] = None,
    max_rules: Annotated[int, typer.Option(min=0, max=1000, metavar="N", help="Rules to keep, a problem.")] = 100,
    max_tries: Annotated[int, typer.Option(min=0, max=10_000, metavar="N", help="Requests for rules, a problem.")] = 50,
    as_json: Json = False,
) -> None:
    """Measure abduction on CLUTRR's family stories, asking every relation of each pair."""
    from ledger.cli.jsonfile import read_text
    from ledger.errors import BadInput
    from ledger.evaluate import clutrr, clutrr_ablations, clutrr_files
    from ledger.records.abductions import AbductionOptions

    if ablations and rules is None:
        raise BadInput("--ablations needs --rules: the simulated proposer draws on them")
    named = clutrr_files.read_relations(*read_text(relations))
    problems = [each for file in files for each in clutrr_files.read_problems(*read_text(file), named)[:limit]]
    if not problems:
        raise BadInput("the files hold no problem")
    options = AbductionOptions(max_rules=max_rules, max_tries=max_tries)
    if rules is None:
        from ledger.api.abducing import proposer
        from ledger.store.session import Session

        session = Session(None, None)  # The spending cap and the log of calls are the ledger's.
        try:
            model = proposer(session)
            _show(clutrr.measure(model.name, problems, named, clutrr.with_model(model, options)), as_json)
        finally:
            session.close()
        return
    kinship = clutrr_files.read_kinship(*read_text(rules))
    library = clutrr.library_of(kinship, named)
    _show(clutrr.measure("library", problems, named, clutrr.with_library(library, options)), as_json)
    for measurement in clutrr_ablations.ablations(problems, kinship, named, options, seed) if ablations else ():
        _show(measurement, as_json)


def _show(found: "Measurement", as_json: bool) -> None:
    if as_json:
        print_json(found)
    else:
        say((found.run, "bold"), " (simulated: wrong rules mixed in, and noisy scores)" if found.simulated else "")
        say(f"  the label and no other  {found.label_only}")
        say(f"  the label and others    {found.label_and_others}")
        say(f"  only wrong answers      {found.wrong_only}")
        say(f"  no answer               {found.no_answer}")
        say(
            f"  {count(found.rules_kept, 'rule')} kept, {count(found.at_a_bound, 'problem')} stopped at a bound, "
            f"{found.unconfirmed:,} not confirmed by the solver"
        )
    sys.stdout.flush()
