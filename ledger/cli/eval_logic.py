"""The command that runs the logic suite, or scores the router alone."""

from typing import TYPE_CHECKING, Annotated

import typer

from ledger.cli import eval_output
from ledger.cli.eval_output import AnswersFile, CasesFile, JournalFile, OneJson, Seed, UseModel
from ledger.cli.options import Encoding
from ledger.cli.output import count, say
from ledger.errors import BadInput

if TYPE_CHECKING:
    from ledger.evaluate.results import Result

app = typer.Typer()

_HELD_OUT = "held-out"
_Wordings = Annotated[
    str | None,
    typer.Option(metavar="FILE", help=f"Score only the router, on these labelled requests, or on `{_HELD_OUT}`."),
]
_ShowMisses = Annotated[bool, typer.Option("--show-misses", help="With --wordings FILE: list the misrouted texts.")]


@app.command()
def logic(
    seed: Seed = 0,
    model: UseModel = False,
    answers: AnswersFile = None,
    write_cases: CasesFile = None,
    journal: JournalFile = None,
    wordings: _Wordings = None,
    show_misses: _ShowMisses = False,
    encoding: Encoding = None,
    as_json: OneJson = False,
) -> None:
    """Score routing, formalization and exact answers on 420 items. Fidelity and the score need a model."""
    eval_output.check_options(model, answers, write_cases, journal)
    if show_misses and wordings in (None, _HELD_OUT):
        raise BadInput("--show-misses needs --wordings with a file of your own")
    if wordings is not None:
        if model or answers is not None or write_cases is not None:
            raise BadInput(
                "--wordings scores only the router, so it cannot go with --model, --answers or --write-cases"
            )
        eval_output.show(_route(wordings, show_misses), as_json)
    elif write_cases is not None:
        from ledger.evaluate import runs
        from ledger.evaluate.logic.suite import suite

        written = runs.write_cases(write_cases, (item.shown for item in suite(seed)))
        say(f"Wrote {count(written, 'case')} to {write_cases}.")
    else:
        eval_output.show(_run(seed, model, answers, journal), as_json)


def _run(seed: int, use_model: bool, answers: str | None, journal_file: str | None) -> "Result":
    from ledger.evaluate.logic import arms
    from ledger.evaluate.logic.report import report
    from ledger.evaluate.logic.suite import suite
    from ledger.evaluate.runs import Journal

    items = suite(seed)
    if answers is not None:
        given = eval_output.read_answers(answers, {item.id for item in items}, arms.read_response)
        return report(seed, answers, items, {arms.Arm.ANSWERS: {item.id: given.get(item.id) for item in items}})
    if not use_model:
        return report(seed, "the router and the solver, with no model", items, arms.without_model(items))
    with eval_output.configured_model() as model:
        journal = Journal(journal_file, suite="logic", seed=seed, system=model.name)
        found = arms.with_model(items, model, journal)
    eval_output.warn_of_errors(journal)
    return report(seed, model.name, items, {**found, **arms.without_model(items)})


def _route(file: str, show_misses: bool) -> "Result":
    from ledger.cli.jsonfile import read_items
    from ledger.evaluate.logic.wordings import Wording, held_out, score_router

    if file == _HELD_OUT:
        return score_router(held_out())
    wordings = []
    for item in read_items(file):
        with item.located():
            wordings.append(Wording.of(item.value))
    if not wordings:
        raise BadInput(f"{file}: there are no wordings")
    return score_router(wordings, show_misses=show_misses)
