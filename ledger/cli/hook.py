"""The command that Claude Code's hooks run."""

import json
import os
import select
import shlex
import sys
from pathlib import Path
from typing import Annotated, Any, NoReturn

import typer

from ledger.errors import BadInput
from ledger.text import visible

app = typer.Typer()

_SECONDS = 3
_SECONDS_TO_MAKE_A_SERVER = 20
_EVENTS = ("UserPromptSubmit", "PostToolUse", "Stop")


# A usage error exits with 2, which would block the prompt.
@app.command(context_settings={"ignore_unknown_options": True, "allow_extra_args": True})
def hook(
    context: typer.Context,
    settings: Annotated[bool, typer.Option("--settings", help="Print the settings that turn it on.")] = False,
    user: Annotated[str, typer.Option(metavar="NAME", help="Whose prompts they are.")] = "user",
    trust: Annotated[
        list[str] | None, typer.Option(metavar="TOOL", help="A tool whose results are believed. Repeatable.")
    ] = None,
    versions: Annotated[
        list[str] | None,
        typer.Option(metavar="TOOL=ARG", help="A tool that returns the file or page that ARG names. Repeatable."),
    ] = None,
) -> None:
    """Give Claude Code a memory. Reads a hook's event on standard input, and never fails."""
    if settings:
        if context.args:
            raise BadInput(f"{context.args[0]} is not an option of `ledger hook`")
        options = [f"--user={user}"] * (user != "user") + [f"--trust={tool}" for tool in trust or ()]
        return _print_settings(options + [f"--versions={each}" for each in versions or ()])
    if sys.stdin.isatty():
        raise BadInput("Claude Code runs this command. To set that up, run: ledger hook --settings")
    versioned = {"Read": "file_path"} | dict(each.partition("=")[::2] for each in versions or ())
    return _in_a_child(sys.stdin.buffer.read(), {"user": user, "trusted": trust or [], "versions": versioned})


def _in_a_child(event: bytes, options: dict[str, Any]) -> None:
    """The prompt goes on after a few seconds, and the child stays to store it."""
    from ledger.db.address import configured_url
    from ledger.db.embedded.server import EmbeddedServer

    seconds = _SECONDS if configured_url() or EmbeddedServer().exists else _SECONDS_TO_MAKE_A_SERVER
    reading, writing = os.pipe()
    if not os.fork():
        _handle(event, options, writing)
    os.close(writing)
    context, faults = "", "the ledger is slow, so this goes on without it\n"
    if select.select([reading], [], [], seconds)[0]:
        context, faults = json.loads(os.fdopen(reading).readline() or '["", "it was killed\\n"]')
    sys.stdout.buffer.write(context.encode() + b"\n" * bool(context))
    print(faults and f"ledger hook: {visible(faults, keep=chr(10))}", end="", file=sys.stderr)


def _handle(event: bytes, options: dict[str, Any], pipe: int) -> NoReturn:
    import io
    import logging

    faults = io.StringIO()
    answered: list[int] = []

    def answer(context: str) -> None:
        if not answered:
            answered.append(os.write(pipe, json.dumps([context, faults.getvalue()]).encode() + b"\n"))

    try:
        os.setsid()
        for stream in range(3):  # Claude Code would wait for these to close.
            os.dup2(os.open(os.devnull, os.O_RDWR), stream)
        logging.basicConfig(stream=faults, format="%(message)s")
        try:
            from ledger.integrations import claude_code

            claude_code.handle(json.loads(event), answer, **options)
        except Exception as error:
            faults.write(f"this event was not stored: {error!r}\n")
        answer("")
    finally:
        os._exit(0)


def _print_settings(options: list[str]) -> None:
    """It also starts the server and fetches the model, so that no prompt waits for those."""
    from ledger.agent.memory import Memory

    name = os.environ.get("LEDGER_NAME") or f"project:{Path.cwd()}"
    with Memory.open(name) as memory:
        memory.recall("ready")
    kept = {key: os.environ[key] for key in ("LEDGER_HOME", "LEDGER_EMBEDDING_MODEL") if key in os.environ}
    ledger = [
        "env",
        *(f"{key}={value}" for key, value in {"LEDGER_NAME": name, **kept}.items()),
        str(Path(sys.argv[0]).absolute()),
    ]
    hooks = [
        {"hooks": [{"type": "command", "command": shlex.join([*ledger, "hook", *options]) + " || true", "timeout": 30}]}
    ]
    print(json.dumps({"hooks": dict.fromkeys(_EVENTS, hooks)}, indent=2))
    tools = shlex.join(["claude", "mcp", "add", "ledger", "--", *ledger, "mcp", "--memory", "--agent", "assistant"])
    print(f"Put that in .claude/settings.local.json. To give Claude its tools too, run:\n  {tools}", file=sys.stderr)
    if "LEDGER_URL" in os.environ:
        print("LEDGER_URL may hold a password, so it is left out. Set it where you start Claude Code.", file=sys.stderr)
