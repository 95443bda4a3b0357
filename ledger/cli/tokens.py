"""Commands that let others in: tokens for the service, and logins for SQL."""

import sys
from contextlib import closing
from typing import TYPE_CHECKING, Annotated

import typer

from ledger.access.principals import AccessRole
from ledger.cli.options import Json
from ledger.cli.output import print_json, say, table

if TYPE_CHECKING:
    from ledger.db.session import Session

app = typer.Typer()
token = typer.Typer(help="Create, list and revoke tokens for `ledger serve`.", no_args_is_help=True)
login = typer.Typer(help="Add PostgreSQL logins.", no_args_is_help=True)
app.add_typer(token, name="token")
app.add_typer(login, name="login")

Name = Annotated[str, typer.Argument(metavar="NAME")]
Role = Annotated[AccessRole, typer.Option(help="What it may do.")]
Sources = Annotated[
    list[str] | None,
    typer.Option("--source", metavar="SOURCE", help="A source that a writer may write from. Repeatable."),
]


@token.command("create")
def create_token(
    role: Role,
    sources: Sources = None,
    name: Annotated[str | None, typer.Option("--name", metavar="NAME", help="Its name in the history.")] = None,
    ledgers: Annotated[
        str | None, typer.Option(metavar="'PREFIX*'", help="Make it a service's, for every ledger so named.")
    ] = None,
    as_json: Json = False,
) -> None:
    """Create a token for this ledger, or for many, and print it once."""
    from ledger.access import tokens

    with _session() as session:
        made = tokens.create_token(session, role, sources or (), name, ledgers)
    if as_json:
        print_json(made)
    else:
        print(made.token)  # Alone on standard output, for TOKEN=$(ledger token create ...).
        print(f"This is {made.name}, with the role {made.role}. It cannot be shown again.", file=sys.stderr)


@token.command("list")
def list_tokens(as_json: Json = False) -> None:
    """List this ledger's tokens and the services', revoked ones too."""
    from ledger.access import tokens

    with _session() as session:
        found = tokens.tokens(session) + tokens.services(session)
    if as_json:
        for known in found:
            print_json(known)
    else:
        rows = (
            (
                t.name,
                t.role,
                t.ledgers or session.name,
                t.sources,
                t.created_at.date(),
                t.revoked_at and t.revoked_at.date(),
            )
            for t in found
        )
        table(("name", "role", "ledgers", "sources", "created", "revoked"), rows)


@token.command("revoke")
def revoke_token(name: Name, as_json: Json = False) -> None:
    """End a token at once, and for good. What it wrote stays."""
    from ledger.access import tokens

    with _session() as session:
        name = tokens.revoke_token(session, name)
    if as_json:
        print_json({"name": name, "revoked": True})
    else:
        say(f"{name} is revoked.")


@login.command("add")
def add_login(name: Name, role: Role, sources: Sources = None, as_json: Json = False) -> None:
    """Make a PostgreSQL login, grant it this ledger, and print its password once."""
    from ledger.access import tokens

    with _session() as session:
        made = tokens.add_login(session, name, role, sources or ())
    if as_json:
        print_json(made)
        return
    if made.every_ledger:
        say(f"{made.login} is an administrator of EVERY ledger, in every database of this server that it can reach.")
        say("For an administrator of one ledger, use `ledger token create --role admin`.")
    else:
        say(f"{made.login} has the role {made.role} in the ledger {made.ledger}.")
    print(f"Its password, which cannot be shown again: {made.password}")


def _session() -> "closing[Session]":
    from ledger.db.session import Session

    return closing(Session())
