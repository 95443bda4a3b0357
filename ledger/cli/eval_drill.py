"""`ledger eval drill`."""

from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING

import typer

from ledger.cli.eval_output import (
    AnswersFile,
    CasesFile,
    JournalFile,
    OneJson,
    Seed,
    UseModel,
    check_options,
    configured_model,
    read_answers,
    show,
)
from ledger.cli.options import Encoding
from ledger.cli.output import print_json, say
from ledger.errors import Unavailable

if TYPE_CHECKING:
    from ledger.evaluate.drill.report import Finding

app = typer.Typer()


@app.command()
def drill(
    seed: Seed = 0,
    model: UseModel = False,
    answers: AnswersFile = None,
    write_cases: CasesFile = None,
    journal: JournalFile = None,
    encoding: Encoding = None,
    as_json: OneJson = False,
) -> None:
    """Reconstruct a generated incident, and score that against its hidden event graph."""
    from ledger.evaluate import runs
    from ledger.evaluate.drill import answers as drill_answers
    from ledger.evaluate.drill import generator, report, worker
    from ledger.evaluate.drill import score as drill_score

    check_options(model, answers, write_cases, journal)
    incident = generator.incident(seed)
    brief, note = incident.brief, None
    if write_cases is not None:
        runs.write_cases(write_cases, [drill_answers.seen(brief)])
        if as_json:
            print_json({"file": write_cases, "cases": 1})
        else:
            say(f"Wrote {brief.id} to {write_cases}.")
        return
    if answers is not None:
        system, given = (
            f"answers in {answers}",
            read_answers(answers, [brief.id], partial(drill_answers.read, brief))[brief.id],
        )
    elif model:
        with configured_model() as proposer:
            saved = runs.Journal(journal, suite="drill", seed=seed, system=proposer.name)
            if (reply := drill_answers.ask(brief, proposer, saved)) is None:
                raise Unavailable(f"nothing was scored. {saved.errors[brief.id]}")
        given, problem = drill_answers.read_reply(brief, reply)
        system, note = proposer.name, problem and f"the reply could not be read: {problem}"
    else:
        system, given = "rule worker", worker.reconstruct(brief)
    score = drill_score.score(incident, given)
    if not as_json:
        _tell(list(report.findings(incident, given, score)))
    show(report.result(incident, system, given, score, note), as_json)


def _tell(findings: Sequence["Finding"]) -> None:
    from ledger.evaluate.drill.report import Heading

    for heading in Heading:
        say((f"What {heading}", "bold"))
        own = [finding for finding in findings if finding.heading is heading]
        for finding in own:
            say(f"  {finding.words}", (f"  {', '.join(finding.records)}" if finding.records else "", "dim"))
            for missing in finding.missing:
                say((f"    needs {missing}", "dim"))
            if finding.objection:
                say((f"    WRONG: {finding.objection}", "red"))
        if not own:
            say(("  nothing was said", "dim"))
        say()
