"""The `reason-worker` command."""

import threading
from contextlib import closing
from typing import Annotated

import typer

from ledger import limits
from ledger.cli.app import run
from ledger.errors import BadInput
from workers.health import serve as serve_health
from workers.process import log, log_to_stderr, until_signalled

app = typer.Typer(add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None)


@app.command(
    epilog="Example: reason-worker --all --every 1m\n\n"
    "Settings: LEDGER_URL (unset: an embedded server in LEDGER_HOME) and LEDGER_NAME. Exit status: 0 stopped "
    "or done, 1 the login lacks a role, 2 bad usage. With --once also: 1 a job failed or is parked, 3 the database "
    "or a model is unavailable.",
    context_settings={"max_content_width": 110},
)
def reason_worker(
    every: Annotated[
        str | None, typer.Option(metavar="DURATION", help="Run at start, and then this often.  [default: 30m]")
    ] = None,
    cron: Annotated[
        str | None, typer.Option(metavar="FIELDS", help="Run on a cron schedule, in UTC, such as '0 * * * *'.")
    ] = None,
    once: Annotated[bool, typer.Option("--once", help="Run each job now, and exit.")] = False,
    ledgers: Annotated[
        list[str] | None,
        typer.Option("--ledger", metavar="NAME", help="A ledger to serve. Repeat it for more.  [default: LEDGER_NAME]"),
    ] = None,
    every_ledger: Annotated[
        bool, typer.Option("--all", help="Serve every ledger that the login may use, new ones too.")
    ] = False,
    health: Annotated[
        str | None, typer.Option(metavar="[HOST:]PORT", help="Answer GET /health there.  [default host: 127.0.0.1]")
    ] = None,
    lease: Annotated[
        str, typer.Option(metavar="DURATION", help="How long a job waits for a worker that has fallen silent.")
    ] = "1m",
) -> None:
    """Check pending steps, apply the rules and draw audit samples, on a schedule. Any number may share a ledger.

    With LEDGER_PROPOSER_URL and LEDGER_PROPOSER_MODEL, also answer queued questions and reason from new prose.
    """
    if (every is not None) + (cron is not None) + once > 1:
        raise BadInput("give only one of --every, --cron and --once")
    if every_ledger and ledgers:
        raise BadInput("give either --all or --ledger")
    if once and health:
        raise BadInput("--health is for a worker that stays, and not for --once")
    if not all(name.strip() and len(name.encode(errors="replace")) <= limits.NAME_BYTES for name in ledgers or ()):
        raise BadInput(f"--ledger: expected a name that is not blank, of at most {limits.NAME_BYTES} bytes")

    def work(stopping: threading.Event) -> bool:
        # These are slow to import. By now --help has been answered, and signals are being heard.
        from ledger.db.address import ledger_name
        from workers import service
        from workers.crew import Crew
        from workers.schedule import Schedule, duration

        names = None if every_ledger else list(dict.fromkeys(ledgers or [ledger_name()]))
        schedule = Schedule.every("30m" if every is None else every) if cron is None else Schedule.cron(cron)
        with closing(Crew(None if once else schedule, duration("--lease", lease), stopping)) as crew:
            if once:
                return service.run_once(names, crew)
            running = service.Service(names, crew)
            if health is not None:
                log.info("/health is on port %s", serve_health(health, lambda: running.answered_at))
            running.run()
        return True

    log_to_stderr()
    if not until_signalled(work):
        raise typer.Exit(1)


def main() -> None:
    run(app)
