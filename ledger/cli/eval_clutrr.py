"""The command that measures abduction on CLUTRR."""

from typing import Annotated

import typer

from ledger.cli.eval_output import OneJson, show
from ledger.cli.options import Encoding

app = typer.Typer()


@app.command()
def clutrr(
    files: Annotated[list[str], typer.Argument(metavar="FILE", help="CLUTRR's problems, as CSV.")],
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
    encoding: Encoding = None,
    as_json: OneJson = False,
) -> None:
    """Measure abduction on CLUTRR's family stories, asking every relation of each pair."""
    from ledger.cli.jsonfile import read_text
    from ledger.errors import BadInput
    from ledger.evaluate import clutrr, clutrr_ablations, clutrr_files
    from ledger.logic.abduction.results import AbductionOptions

    if ablations and rules is None:
        raise BadInput("--ablations needs --rules: the simulated proposer draws on them")
    named = clutrr_files.read_relations(*read_text(relations))
    problems = [each for file in files for each in clutrr_files.read_problems(*read_text(file), named)[:limit]]
    if not problems:
        raise BadInput("the files hold no problem")
    options = AbductionOptions(max_rules=max_rules, max_tries=max_tries)
    if rules is None:
        from ledger.db.session import Session
        from ledger.logic.abduction.abduce import proposer

        session = Session(None, None)  # The spending cap and the log of calls are the ledger's.
        try:
            model = proposer(session)
            runs = [clutrr.measure(model.name, problems, named, clutrr.with_model(model, options))]
        finally:
            session.close()
    else:
        kinship = clutrr_files.read_kinship(*read_text(rules))
        library = clutrr.library_of(kinship, named)
        runs = [clutrr.measure(clutrr.LIBRARY, problems, named, clutrr.with_library(library, options))]
        if ablations:
            runs += clutrr_ablations.ablations(problems, kinship, named, options, seed)
    show(clutrr.result(runs, seed if ablations else None), as_json)
