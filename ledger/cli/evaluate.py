"""Assembles `ledger eval`."""

import typer

from ledger.cli import (
    eval_ablations,
    eval_clutrr,
    eval_drill,
    eval_entailment,
    eval_folio,
    eval_logic,
    eval_reasoning,
    eval_recall,
    eval_report,
    eval_two_sat,
)

app = typer.Typer(help="Measure the ledger, and the models behind it.", no_args_is_help=True)
for suite in (
    eval_reasoning,
    eval_ablations,
    eval_drill,
    eval_logic,
    eval_two_sat,
    eval_entailment,
    eval_recall,
    eval_folio,
    eval_clutrr,
    eval_report,
):
    app.add_typer(suite.app)
