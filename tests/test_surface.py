"""Holds the public interface to `surface.txt`, where each line is a subject and what is promised of it.

After adding to the interface, run `make reference`. Nothing that was released may leave the file.
"""

import asyncio
import dataclasses
import inspect
import os
import re
from enum import Enum
from typing import get_args, get_type_hints

import pytest
import typer
from pydantic import BaseModel

import ledger
import reference
from harness import ROOT
from ledger.cli.app import app as commands
from ledger.client import AsyncLedger
from ledger.llm.settings import _NAMES as MODEL_SETTINGS
from ledger.logic.findings import Validation
from ledger.server.app import create_app
from ledger.server.mcp_tools import create_server
from workers.cli import app as worker

LISTING = ROOT / "tests" / "surface.txt"


def python():
    yield "ledger", ledger.__all__
    for door in (ledger.Ledger, ledger.Memory, ledger.AsyncMemory, AsyncLedger):
        for name, member in inspect.getmembers(door):
            if not name.startswith("_") or (door, name) == (AsyncLedger, "__init__"):
                yield f"{door.__name__}.{name}", parameters(member) if callable(member) else []
    exported = [getattr(ledger, name) for name in ledger.__all__]
    seen = set(exported)
    for kind in exported:
        yield from shape(kind.__name__, kind, seen)


def parameters(function):
    return [
        "*" * (each.kind is each.VAR_POSITIONAL)
        + each.name
        + ":" * (each.kind is each.KEYWORD_ONLY)
        + ("" if each.default is each.empty else f"={each.default!r}")
        for each in inspect.signature(function).parameters.values()
        if each.name != "self"
    ]


def shape(path, kind, seen):
    """A class that is not exported goes by the field that leads to it, since its own name may change."""
    if issubclass(kind, Enum):
        yield path, [member.value for member in kind]
        return
    if issubclass(kind, BaseModel):
        fields = {name: field.annotation for name, field in kind.model_fields.items()}
    elif dataclasses.is_dataclass(kind):
        fields = get_type_hints(kind, localns={"Validation": Validation})
    else:
        return
    yield path, [*fields, *(name for name, member in vars(kind).items() if isinstance(member, property))]
    for name, annotation in fields.items():
        for inner in classes_in(annotation):
            if inner not in seen:
                seen.add(inner)
                yield from shape(f"{path}.{name}", inner, seen)


def classes_in(annotation):
    if isinstance(annotation, type) and annotation.__module__.startswith("ledger."):
        yield annotation
    for argument in get_args(annotation):
        yield from classes_in(argument)


def command_line(path, command):
    yield path, [word for each in command.params for word in (*each.opts, *each.secondary_opts) if word[0] == "-"]
    for name, inner in getattr(command, "commands", {}).items():
        yield from command_line(f"{path} {name}", inner)


def settings():
    sources = (path.read_text() for path in (ROOT / "ledger").rglob("*.py"))
    yield "names", sorted({name for text in sources for name in re.findall(r'"(LEDGER_[A-Z_]*[A-Z])"', text)})
    yield "of a model", MODEL_SETTINGS


def http():
    document = create_app(None).openapi()

    def fields(message):
        schema = message.get("content", {}).get("application/json", {}).get("schema", {})
        return document["components"]["schemas"].get(schema.get("$ref", "").split("/")[-1], {}).get("properties", {})

    for path, operations in document["paths"].items():
        for method, operation in operations.items():
            query = [f"?{each['name']}" for each in operation.get("parameters", ()) if each["in"] == "query"]
            status = min(operation["responses"])
            asked, replied = fields(operation.get("requestBody", {})), fields(operation["responses"][status])
            yield f"{method.upper()} {path}", [*query, *asked, "->", status, *replied]


def mcp():
    for tool in asyncio.run(create_server(None, None).list_tools()):
        yield tool.name, list(tool.input_schema["properties"])


def sql(connection):
    yield from connection.execute("""
        SELECT table_schema || '.' || table_name, array_agg(column_name || ':' || udt_name ORDER BY ordinal_position)
        FROM information_schema.columns WHERE table_schema IN ('ledger', 'audit') GROUP BY 1
        UNION ALL
        SELECT format('%s.%s(%s)', pronamespace::regnamespace, proname, oidvectortypes(proargtypes)),
               ARRAY(SELECT name FROM unnest(proargnames, proargmodes) a (name, mode) WHERE mode IN ('o', 't'))
        FROM pg_proc WHERE pronamespace::regnamespace::text IN ('ledger', 'audit')""")


@pytest.mark.filterwarnings("ignore:The 'alias' attribute")
def test_the_public_interface_is_as_listed(owner):
    doors = {
        "python": python(),
        "command": [
            *command_line("ledger", typer.main.get_command(commands)),
            *command_line("reason-worker", typer.main.get_command(worker)),
        ],
        "settings": settings(),
        "http": http(),
        "mcp": mcp(),
        "sql": sql(owner),
    }
    found = sorted(" ".join([door, subject, "|", *words]) for door, lines in doors.items() for subject, words in lines)
    if os.environ.get("LEDGER_TEST_RECORD_SURFACE"):
        LISTING.write_text("".join(f"{line}\n" for line in found))
    listed = LISTING.read_text().splitlines()
    assert promises(listed) - promises(found) == set(), "A release may add to the interface, and never take from it."
    assert found == listed, "If this is meant to be public for good, run `make reference`."


@pytest.mark.filterwarnings("ignore:The 'alias' attribute")
def test_the_reference_is_as_the_code_gives_it(owner):
    page = ROOT / "docs" / "reference.md"
    if os.environ.get("LEDGER_TEST_RECORD_SURFACE"):
        page.write_text(reference.rewritten(page.read_text(), owner))
    assert page.read_text() == reference.rewritten(page.read_text(), owner), "Run `make reference`."
    assert [name for _, names in settings() for name in names if f"`{name}`" not in page.read_text()] == []


def promises(lines):
    parts = (line.partition(" |") for line in lines)
    return {(subject, word) for subject, _, words in parts for word in ("", *words.split())}
