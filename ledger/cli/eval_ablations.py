"""The command that measures what each mechanism adds."""

from contextlib import ExitStack, closing
from typing import Annotated

import typer

from ledger.cli import eval_output
from ledger.cli.eval_output import JournalFile, OneJson, Seed, UseModel
from ledger.cli.options import Encoding
from ledger.errors import BadInput, Unavailable

app = typer.Typer()


@app.command()
def ablations(
    seed: Seed = 0,
    fault_rate: Annotated[
        float, typer.Option(metavar="P", help="The share of the simulated proposer's derivations that have a fault.")
    ] = 0.3,
    model: UseModel = False,
    answers: Annotated[
        str | None,
        typer.Option(metavar="FILE", help="A delegate's answers to `eval reasoning --write-cases`, to compare."),
    ] = None,
    journal: JournalFile = None,
    encoding: Encoding = None,
    as_json: OneJson = False,
) -> None:
    """Measure what the verifier, the sufficiency gate and more paths each add, and which faults get through."""
    from ledger.db.session import Session
    from ledger.evaluate.ablations import run as ablations_run
    from ledger.evaluate.ablations import summary
    from ledger.evaluate.ablations.seat import Seat
    from ledger.evaluate.reasoning import generator, systems_file
    from ledger.evaluate.reasoning.run import packets, trials
    from ledger.evaluate.runs import Journal

    eval_output.check_options(model, journal=journal)
    if not 0 <= fault_rate <= 1:
        raise BadInput("--fault-rate: expected a number from 0 to 1")
    delegate = None
    if answers is not None:
        ids = {case.id for case in packets(trials(range(seed, seed + 1)))}
        delegate = eval_output.read_answers(answers, ids, systems_file.read_response)
    with ExitStack() as stack:
        seat = None
        if model:
            proposer = stack.enter_context(eval_output.configured_model())
            seat = Seat(proposer, Journal(journal, suite=summary.SUITE, seed=seed, system=proposer.name))
        runs = ablations_run.run(stack.enter_context(closing(Session())), generator.suite(seed), seed, fault_rate, seat)
    if seat:
        if not any(run.seat for run in runs):
            raise Unavailable(f"the model answered no case: {next(iter(seat.journal.errors.values()))}")
        eval_output.warn_of_errors(seat.journal)
    eval_output.show(summary.summarise(runs, seed, fault_rate, seat.model.name if seat else None, delegate), as_json)
