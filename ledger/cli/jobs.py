"""Commands that watch over the workers."""

from datetime import UTC, datetime
from typing import TYPE_CHECKING, Annotated

import typer

from ledger.cli.options import Json, open_ledger
from ledger.cli.output import count, print_json, say, table

if TYPE_CHECKING:
    from ledger.jobs.reports import Backlog, FailingModel, JobReport, WorkReport

app = typer.Typer()


@app.command()
def status(as_json: Json = False) -> None:
    """Show the backlog, the workers' jobs and failing models. Exit 1 if work is stuck."""
    with open_ledger() as ledger:
        report = ledger.status()
    print_json(report) if as_json else _show(ledger.name, report)
    if report.stuck:
        raise typer.Exit(1)


@app.command()
def retry(
    job: Annotated[str, typer.Argument(metavar="JOB", help="A job that `ledger status` lists.")], as_json: Json = False
) -> None:
    """Run a job again now: one that stopped after failures, or that set work aside."""
    with open_ledger() as ledger:
        ledger.retry(job)
    if as_json:
        print_json({"job": job})
    else:
        say(f"{job} is due. The next free worker will run it.")


def _show(name: str, report: "WorkReport") -> None:
    say("The ledger ", (name, "bold"), " has:")
    _show_backlog(report.backlog)
    say(f"{count(report.awaiting_review, 'step')} awaiting `ledger review`")
    say(f"{count(report.queued_questions, 'question')} queued")
    say()
    if report.jobs:
        rows = ((job.name, _when(job.last_success_at), _when(job.next_due_at), _state(job)) for job in report.jobs)
        table(("job", "last success", "due", "state"), rows)
    else:
        say("No worker has run on this ledger. `reason-worker` starts one, and `ledger reason` makes a single pass.")
    notes = [(note, "yellow") for job in report.jobs for note in _warnings(job)]
    notes += [(_fault(model), "yellow") for model in report.failing_models]
    for note in notes + [(f"Stuck: {problem}", "red") for problem in report.problems]:
        say()
        say(note)


def _show_backlog(backlog: "Backlog") -> None:
    say(f"{count(backlog.unread_changes, 'change')} that reasoning has not read")
    if backlog.window_ended:
        say("A window that a rule was waiting out has ended")
    say(f"{count(backlog.awaiting_checker, 'formal step')} awaiting the checkers or the solver")
    say(f"{count(backlog.awaiting_grader, 'step')} awaiting a model or a person")


def _state(job: "JobReport") -> str:
    if job.holder:
        return f"held by {job.holder} since {_when(job.held_since)}"
    return "parked" if job.parked else "overdue" if job.overdue else "idle"


def _warnings(job: "JobReport") -> list[str]:
    notes = []
    if job.error and not job.parked:
        notes.append(f"{job.name} has had {count(job.failed_tries, 'failed try', 'failed tries')}: {job.error}.")
    if job.bound:
        notes.append(f"{job.name} ended early ({count(job.bounded_runs, 'run')} in a row): {job.bound.rstrip('.')}.")
    return notes


def _fault(model: "FailingModel") -> str:
    if model.role == "entailment":
        return f"The entailment model, {model.model}, could not be loaded or run at {_when(model.failed_at)}."
    return (
        f"The {model.role}, {model.model} at {model.provider}, has had {count(model.failed_calls, 'failed call')} "
        f"since it last answered: {model.fault} at {_when(model.failed_at)}."
    )


def _when(moment: datetime | None) -> str:
    return "-" if moment is None else f"{moment.astimezone(UTC):%Y-%m-%dT%H:%M:%SZ}"
