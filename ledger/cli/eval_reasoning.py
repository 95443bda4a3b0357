"""The command that runs the reasoning suite."""

from contextlib import closing
from typing import Annotated

import typer

from ledger.cli import eval_output
from ledger.cli.eval_output import AnswersFile, CasesFile, JournalFile, OneJson, Seed, UseModel
from ledger.cli.options import Encoding
from ledger.cli.output import count, print_json, say
from ledger.errors import BadInput, Unavailable

app = typer.Typer()


@app.command()
def reasoning(
    seed: Seed = 0,
    seeds: Annotated[int, typer.Option(min=1, max=1000, metavar="K", help="Pool K consecutive seeds.")] = 1,
    model: UseModel = False,
    answers: AnswersFile = None,
    write_cases: CasesFile = None,
    prose: Annotated[
        bool, typer.Option("--prose", help="With --write-cases or --answers: the free-prose variants.")
    ] = False,
    journal: JournalFile = None,
    encoding: Encoding = None,
    as_json: OneJson = False,
) -> None:
    """Score answers and their derivations on 80 generated packets of evidence. By default, the rule worker's."""
    from ledger.db.session import Session
    from ledger.evaluate import runs
    from ledger.evaluate.reasoning import files, run, score_audits, score_report, systems, systems_file

    eval_output.check_options(model, answers, write_cases, journal)
    if prose and not model and answers is None and write_cases is None:
        raise BadInput("--prose needs --write-cases, --answers or --model: the rule worker reads no prose")
    pooled = range(seed, seed + seeds)
    trials = run.trials(pooled)
    if write_cases is not None:
        apart = sorted(run.packets(trials), key=lambda case: case.id)  # Or each variant would follow its pair.
        shown = (systems_file.as_shown(files.render(case, prose=prose)) for case in apart)
        written = runs.write_cases(write_cases, shown)
        if as_json:
            print_json({"cases": written, "file": write_cases})
        else:
            say(f"Wrote {count(written, 'case')}, half of them perturbed, to {write_cases}")
        return
    ids = {case.id for case in run.packets(trials)}
    given = None if answers is None else eval_output.read_answers(answers, ids, systems_file.read_response)
    with closing(Session()) as session:
        audits = score_audits.production(session)
        if given is not None:
            system = f"answers to {len(given):,} of {len(ids):,} packets, from {answers}"
            done = run.of_answers(trials, given, prose=prose)
        elif model:
            with eval_output.configured_model() as proposer:
                system = proposer.name if systems.has_grader() else f"{proposer.name}, with no grader"
                saved = runs.Journal(journal, suite=score_report.SUITE, seed=seed, system=system)
                done = run.of_model(session, trials, proposer, saved)
            if not done.marks:
                raise Unavailable(f"the model answered no case: {next(iter(saved.errors.values()))}")
            eval_output.warn_of_errors(saved)
        else:
            system, done = "rule worker", run.of_rule_worker(session, trials)
    eval_output.show(score_report.result(done, audits, system, pooled), as_json)
