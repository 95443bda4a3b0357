"""The command that measures the solver, or a model's translations, on FOLIO."""

from typing import Annotated

import typer

from ledger import progress
from ledger.cli import eval_output
from ledger.cli.eval_output import AnswersFile, CasesFile, JournalFile, OneJson, UseModel
from ledger.cli.options import Encoding
from ledger.cli.output import count, print_json, say

app = typer.Typer()


@app.command()
def folio(
    file: Annotated[str, typer.Argument(metavar="FILE", help="FOLIO's rows, as JSON Lines.")],
    limit: Annotated[int | None, typer.Option(min=1, metavar="N", help="Take only the first N rows.")] = None,
    model: UseModel = False,
    answers: AnswersFile = None,
    write_cases: CasesFile = None,
    journal: JournalFile = None,
    encoding: Encoding = None,
    as_json: OneJson = False,
) -> None:
    """Measure the solver on FOLIO's formulas, or a model's translation of its sentences."""
    from ledger.cli.jsonfile import read_text
    from ledger.evaluate import folio, runs
    from ledger.evaluate.folio_files import read_label, read_rows

    eval_output.check_options(model, answers, write_cases, journal)
    text, name = read_text(file)
    rows = read_rows(text, name)[:limit]
    folio.require_some(rows, name, in_words=model or answers is not None or write_cases is not None)
    if write_cases is not None:
        written = runs.write_cases(write_cases, folio.cases(rows))
        if as_json:
            print_json({"cases": written, "malformed": len(rows) - written})
        else:
            say(f"Wrote {count(written, 'case')} to {write_cases}, and left out {len(rows) - written:,} malformed.")
        return
    if model:
        with eval_output.configured_model() as proposer:
            saved = runs.Journal(journal, suite="folio", seed=None, system=proposer.name)
            result = folio.result(
                [folio.by_model(row, proposer, saved) for row in progress.each("asking the model", rows)], proposer.name
            )
        eval_output.warn_of_errors(saved)
    elif answers is not None:
        known = {case.id for case in folio.cases(rows)}
        given = eval_output.read_answers(answers, known, lambda fields: read_label(fields.get("answer"), "answer"))
        result = folio.result([folio.by_answers(row, given) for row in rows], f"the answers in {answers}")
    else:
        result = folio.result([folio.by_solver(row) for row in progress.each("solving", rows)], folio.SOLVER)
    eval_output.show(result, as_json)
