"""Commands that prove a ledger's history whole, or a certificate sound."""

from typing import TYPE_CHECKING, Annotated

import typer

from ledger.cli.export import check_file
from ledger.cli.options import Json, open_ledger
from ledger.cli.output import count, print_json, say
from ledger.errors import BadInput

if TYPE_CHECKING:
    from ledger.audit.results import CheckReport

app = typer.Typer()


@app.command()
def head(as_json: Json = False) -> None:
    """Print the end of the hash chain, to keep elsewhere for `check --head`."""
    with open_ledger() as ledger:
        token = ledger.head()
    if as_json:
        position, _, digest = token.partition(":")
        print_json({"head": token, "position": int(position), "hash": digest})
    else:
        print(token)


@app.command()
def check(
    file: Annotated[
        str | None, typer.Argument(metavar="FILE", help="A certificate to replay, with no database.")
    ] = None,
    digest: Annotated[
        str | None, typer.Option("--digest", metavar="DIGEST", help="What `ledger export` printed for FILE.")
    ] = None,
    kept: Annotated[
        str | None, typer.Option("--head", metavar="TOKEN", help="What `ledger head` once printed.")
    ] = None,
    as_json: Json = False,
) -> None:
    """Verify the hash chain, compute every status again, and replay the exact verdicts. Or check a certificate."""
    if file is not None:
        if kept is not None:
            raise BadInput("--head is for a ledger. For a certificate, give --digest.")
        raise typer.Exit(0 if check_file(file, digest, as_json) else 1)
    if digest is not None:
        raise BadInput("--digest is for a certificate: give its FILE too")
    with open_ledger() as ledger:
        report = ledger.check(kept)
    if as_json:
        print_json(report, ok=report.ok)
    else:
        _show(report)
    if not report.ok:
        raise typer.Exit(1)


def _show(report: "CheckReport") -> None:
    for problem in report.problems:
        say((problem.subject, "bold"), ": ", (problem.fault, "red"), ": ", problem.detail)
    if not report.writes and report.ok:
        say(("This ledger has had no write, so there is nothing to check. LEDGER_NAME chooses the ledger.", "yellow"))
        return
    verdicts = report.verdicts
    say(
        f"Checked {count(report.writes, 'write')} and {count(report.rows, 'sealed row')}, "
        f"and replayed {count(verdicts.replayed, 'verdict')}."
    )
    hindered = {
        "erased": verdicts.erased,
        "revoked": verdicts.revoked,
        "by other verifiers": verdicts.other_verifiers,
        "that the solver could not decide in time": verdicts.undecided,
    }
    if causes := [f"{number:,} {cause}" for cause, number in hindered.items() if number]:
        say(f"Could not replay {count(sum(hindered.values()), 'verdict')}: {', '.join(causes)}.")
    if not report.ok:
        say((f"Found {count(len(report.problems), 'problem')}.", "red"))
        return
    say(("Nothing differs.", "green"), f" The head is {report.head}")
    if report.kept_head:
        say(f"The chain passes through the kept head, at write {report.kept_head.partition(':')[0]}.")
    else:
        say("Without --head, a chain that was wholly rewritten or truncated cannot be ruled out.")
