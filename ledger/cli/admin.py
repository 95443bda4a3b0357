"""Commands that say who and what is trusted."""

from typing import Annotated

import typer

from ledger.cli.changes import report
from ledger.cli.options import Json, Withdraw, open_ledger
from ledger.cli.output import print_json, say, table
from ledger.core.vocabulary import SourceKind

app = typer.Typer()
source = typer.Typer(help="Register, grant and trust sources.", no_args_is_help=True)
verifier = typer.Typer(help="Decide whose verdicts count.", no_args_is_help=True)
app.add_typer(source, name="source")
app.add_typer(verifier, name="verifier")

Name = Annotated[str, typer.Argument(metavar="NAME")]
Version = Annotated[str, typer.Argument(metavar="VERSION", help="As `ledger verifier list` shows it.")]
Login = Annotated[str, typer.Argument(metavar="LOGIN", help="A PostgreSQL login.")]


@source.command("add")
def add_source(
    name: Name,
    kind: Annotated[SourceKind, typer.Option(help="It decides how strong its inputs can be, and never changes.")],
    trusted: Annotated[bool, typer.Option("--trusted", help="Take this person's word as supported.")] = False,
    as_json: Json = False,
) -> None:
    """Register a source."""
    with open_ledger() as ledger:
        ledger.add_source(name, kind, trusted=trusted)
        added = [known for known in ledger.sources() if known.name == name]
    for known in added:
        if as_json:
            print_json(known)
        else:
            say(f"{known.name} is a {'trusted ' * known.trusted}{known.kind} source.")


@source.command("list")
def list_sources(as_json: Json = False) -> None:
    """List the sources, and who may write from them."""
    with open_ledger() as ledger:
        sources = ledger.sources()
    if as_json:
        for known in sources:
            print_json(known)
    else:
        table(("name", "kind", "trusted", "granted to"), ((s.name, s.kind, s.trusted, s.granted_to) for s in sources))


@source.command("grant")
def grant_source(
    name: Name,
    writer: Annotated[str, typer.Argument(metavar="WRITER", help="A PostgreSQL login, token:NAME or agent:NAME.")],
    withdraw: Withdraw = False,
    as_json: Json = False,
) -> None:
    """Let a login, a token or an agent write inputs from a source. A login is granted this ledger too."""
    _grant(writer, name, withdraw, as_json)


@source.command("trust")
def trust_source(name: Name, withdraw: Withdraw = False, as_json: Json = False) -> None:
    """Take a person's or a tool's word as supported, in what is already stored too."""
    with open_ledger() as ledger:
        report(ledger.trust_source(name, withdraw=withdraw), as_json)


@verifier.command("list")
def list_verifiers(as_json: Json = False) -> None:
    """List the names and versions of the verifiers, and their verdicts."""
    with open_ledger() as ledger:
        verifiers = ledger.verifiers()
    if as_json:
        for known in verifiers:
            print_json(known)
    else:
        table(
            ("name", "version", "tier", "passes", "fails", "trusted", "revoked"),
            ((v.name, v.version, v.grader_tier, v.passes, v.fails, v.trusted, v.revoked) for v in verifiers),
        )


@verifier.command("trust")
def trust_verifier(name: Name, version: Version, withdraw: Withdraw = False, as_json: Json = False) -> None:
    """Take the passes of one version of a model as supported, those already given too."""
    with open_ledger() as ledger:
        report(ledger.trust_verifier(name, version, withdraw=withdraw), as_json)


@verifier.command("revoke")
def revoke_verifier(name: Name, version: Version, as_json: Json = False) -> None:
    """Void every verdict of one version of a verifier, for good."""
    with open_ledger() as ledger:
        report(ledger.revoke_verifier(name, version), as_json)


@app.command()
def grant(login: Login, withdraw: Withdraw = False, as_json: Json = False) -> None:
    """Let a login use this ledger, as far as its roles allow."""
    _grant(login, None, withdraw, as_json)


def _grant(login: str, source_name: str | None, withdraw: bool, as_json: bool) -> None:
    with open_ledger() as ledger:
        ledger.grant(login, source=source_name, withdraw=withdraw)
    if as_json:
        print_json({"ledger": ledger.name, "login": login, "source": source_name, "granted": not withdraw})
    else:
        what = f"write from {source_name} in" if source_name else "use"
        say(f"{login} may {'no longer ' * withdraw}{what} the ledger {ledger.name}.")
