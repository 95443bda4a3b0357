"""Assembles `ledger eval`."""

import typer

from ledger.cli import eval_clutrr, eval_entailment

app = typer.Typer(help="Measure the ledger, and the models behind it.", no_args_is_help=True)
for suite in (eval_entailment, eval_clutrr):
    app.add_typer(suite.app)
