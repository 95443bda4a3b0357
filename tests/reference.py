"""The generated tables of docs/reference.md."""

import asyncio
import inspect
import re

import typer

from ledger import Failure, Ledger, Memory, limits
from ledger.cli import guide
from ledger.cli.app import app as commands
from ledger.server.app import create_app
from ledger.server.mcp_tools import create_server
from workers.cli import app as worker

ROLES = ("reader", "writer", "host", "auditor", "admin", "verifier")
SIZES = {"MiB": 2**20, "KiB": 2**10}


def rewritten(page, connection):
    tables = {
        "commands": ("command | does | options", command_line()),
        "python": ("method | returns | does", python()),
        "http": ("role | route | arguments", http()),
        "mcp": ("tool | does", mcp()),
        "sql": ("view or function | role | holds", sql(connection)),
        "failures": ("tag | name | meaning", ((each, each.description, each.meaning) for each in Failure)),
        "limits": ("at most | of", bounds()),
    }
    for name, (header, rows) in tables.items():
        lines = [f"| {header} |", "|---" * (header.count("|") + 1) + "|", *(f"| {' | '.join(row)} |" for row in rows)]
        before, begin, rest = page.partition(f"<!-- {name} -->\n")
        page = before + begin + "\n".join(lines) + "\n\n" + rest[rest.index("<!-- end -->") :]
    return page


def sentence(text):
    return re.split(r"(?<=\.) ", " ".join(text.split()))[0]


def command_line():
    found = dict(guide.walk(typer.main.get_command(commands)))
    leaves = {guide.example(path): (f"ledger {path}", each) for path, each in found.items()}
    ordered = [leaves[example] for job in guide.JOBS.values() for example in job]
    for name, command in (*ordered, ("reason-worker", typer.main.get_command(worker))):
        arguments = [
            (each.metavar if each.required else f"[{each.metavar}]") + "..." * (each.nargs < 0)
            for each in command.params
            if each.opts[0][0] != "-"
        ]
        options = [word for each in command.params for word in (*each.opts, *each.secondary_opts) if word[0] == "-"]
        shown = " ".join(word for word in options if word != "--json")
        yield f"`{' '.join([name, *arguments])}`", sentence(command.help), shown and f"`{shown}`"


def python():
    for door in (Memory, Ledger):
        yield f"**{door.__name__}**", "", ""
        for name, method in vars(door).items():
            if inspect.isfunction(method) and not name.startswith("_") and name not in ("close", "inspector"):
                _, *given = inspect.signature(method).parameters.values()
                arguments = inspect.Signature([each.replace(annotation=each.empty) for each in given])
                returned = method.__annotations__["return"]
                yield f"`{name}{arguments}`", "" if returned == "None" else f"`{returned}`", sentence(method.__doc__)


def http():
    document, rows = create_app(None).openapi(), []
    for path, operations in document["paths"].items():
        for method, operation in operations.items() if path.startswith("/v1") else ():
            query = [f"?{each['name']}" for each in operation.get("parameters", ()) if each["in"] == "query"]
            body = operation.get("requestBody", {}).get("content", {}).get("application/json", {}).get("schema", {})
            model = body.get("$ref", "").split("/")[-1]
            fields = list(document["components"]["schemas"].get(model, {}).get("properties", ()))
            whole, fields = (f"a {model.lower()} ", []) if model in ("Record", "Contract") else ("", fields)
            named = " ".join([*query, *fields])
            rows.append((operation["x-roles"][0], f"`{method.upper()} {path}`", whole + (named and f"`{named}`")))
    return sorted(rows, key=lambda row: ROLES.index(row[0]))


def mcp():
    for tool in asyncio.run(create_server(None, None).list_tools()):
        yield f"`{tool.name}({', '.join(tool.input_schema['properties'])})`", sentence(tool.description)


def sql(connection):
    rows = connection.execute(
        """
        SELECT name, (SELECT r FROM unnest(%s::text[]) r WHERE acl::text ~ ('ledger_' || r) LIMIT 1), about
        FROM (SELECT 1, oid::regclass::text, relacl, obj_description(oid, 'pg_class')
              FROM pg_class WHERE relnamespace = 'audit'::regnamespace
              UNION ALL
              SELECT 2, format('%%s.%%s(%%s)', pronamespace::regnamespace, proname,
                               array_to_string(proargnames[:pronargs], ', ')),
                     proacl, obj_description(oid, 'pg_proc')
              FROM pg_proc WHERE pronamespace::regnamespace::text IN ('audit', 'ledger')) o (place, name, acl, about)
        ORDER BY place, name COLLATE "C" """,
        [list(ROLES)],
    )
    return [(f"`{name}`", role, sentence(about)) for name, role, about in rows]


def bounds():
    for name, meaning in re.findall(r"(?m)^(\w+) = .*  # (.*)", inspect.getsource(limits)):
        value = getattr(limits, name)
        unit = next((unit for unit in SIZES if "BYTES" in name and value >= SIZES[unit]), None)
        yield f"{value // SIZES[unit]} {unit}" if unit else f"{value:,}", meaning
