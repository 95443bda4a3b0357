"""The command that measures a system on 2-SAT formulas of known structure."""

import os
from pathlib import Path
from typing import Annotated

import typer

from ledger import progress
from ledger.cli import eval_output
from ledger.cli.eval_output import AnswersFile, CasesFile, JournalFile, OneJson, Seed, UseModel
from ledger.cli.options import Encoding
from ledger.cli.output import count, say
from ledger.errors import BadInput
from ledger.evaluate.two_sat.families import Family

app = typer.Typer()


@app.command("two-sat")
def two_sat(
    seed: Seed = 0,
    pairs: Annotated[
        int, typer.Option(min=1, max=100, metavar="N", help="SAT and UNSAT pairs for each value of a parameter.")
    ] = 5,
    family: Annotated[
        list[Family] | None,
        typer.Option(metavar="NAME", help=f"Only this one, of {', '.join(Family)}. May be repeated."),
    ] = None,
    model: UseModel = False,
    answers: AnswersFile = None,
    write_cases: CasesFile = None,
    journal: JournalFile = None,
    write_answers: Annotated[
        str | None, typer.Option(metavar="FILE", help="Also save this run's answers in a new file, for --against.")
    ] = None,
    against: Annotated[
        list[str] | None, typer.Option(metavar="FILE", help="Compare with these answers, in pairs. May be repeated.")
    ] = None,
    encoding: Encoding = None,
    as_json: OneJson = False,
) -> None:
    """Measure decisions and witnesses on five families of 2-SAT formulas. By default, the solver's."""
    from ledger.evaluate import runs
    from ledger.evaluate.two_sat import score, systems
    from ledger.evaluate.two_sat.cases import certify, suite
    from ledger.evaluate.two_sat.texts import Form

    eval_output.check_options(model, answers, write_cases, journal)
    cases = suite(seed, pairs, family or Family)
    shown = {case.shown.id: case.shown for case in cases}
    if write_cases is not None:
        say(f"Wrote {count(runs.write_cases(write_cases, shown.values()), 'case')} to {write_cases}.")
        return

    def read(file: str) -> systems.Responses:
        given = eval_output.read_answers(file, shown, systems.read_answer)
        # A system may take one form only. Within a form, leaving out the hard cases must not raise its score.
        forms = {shown[name].form for name in given}
        return {name: given.get(name, systems.Response()) for name in shown if shown[name].form in forms}

    others = {file: read(file) for file in against or ()}
    if unscored := [file for file, given in others.items() if not any(given.values())]:
        raise BadInput(f"{unscored[0]}: every answer is an error, so there is nothing to compare")
    if write_answers is not None:  # Before a run that may cost money.
        if os.path.lexists(write_answers):
            raise BadInput(f"{write_answers} exists. Choose another name for --write-answers.")
        if not os.access(Path(write_answers).parent, os.W_OK):
            raise BadInput(f"{write_answers}: its folder is missing, or cannot be written to")
    responses: systems.Responses
    if model:
        with eval_output.configured_model() as proposer:
            system = proposer.name
            saved = runs.Journal(journal, suite="two-sat", seed=seed, system=system)
            certify(cases)
            responses = {
                name: systems.ask_model(each, proposer, saved)
                for name, each in progress.each("asking the model", shown.items())
            }
        eval_output.warn_of_errors(saved)
    elif answers is not None:
        system, responses = f"answers in {answers}", read(answers)
        certify(cases)
    else:
        certify(cases)
        system = "Logic Gate"
        responses = {
            name: systems.ask_gate(each)
            for name, each in progress.each("solving", shown.items())
            if each.form is Form.FORMULAS
        }
    eval_output.show(score.score(seed, system, cases, responses, others), as_json)
    if write_answers is not None:
        runs.write_cases(write_answers, (systems.as_answer(*each) for each in responses.items()))
