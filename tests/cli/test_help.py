"""What a person at a terminal is shown: the help, and the progress of long work."""

import os
import pty
import shlex
import subprocess
from contextlib import suppress

import typer

from harness import BIN
from ledger.cli import guide
from ledger.cli.app import app
from records import derive, fact, rule


def test_every_command_has_an_example_that_it_accepts():
    leaves = {path: each for path, each in guide.walk(typer.main.get_command(app)) if not hasattr(each, "commands")}
    for path, command in leaves.items():
        command.make_context(path, shlex.split(guide.example(path).removeprefix(path)))
    assert len(leaves) == sum(map(len, guide.JOBS.values()))


def test_help_goes_by_job_and_the_commands_for_access_name_each_other(cli):
    assert "Start here:\n  demo " in cli.run("--help").stdout
    shown = cli.run("grant", "--help").stdout
    assert "Example: ledger grant loader\n" in shown
    assert all(f"ledger {other} " in shown for other in ("token create", "login add", "source grant"))


def test_progress_is_shown_at_a_terminal_and_nowhere_else(cli, ledger):
    derive(ledger, fact("E", "p"), rule("R", "p -> q"))
    for command, doing in (("reason", b"applying the rules"), ("check", b"checking the chain")):
        screen, terminal = pty.openpty()
        env, drawn = cli.env | {"TERM": "xterm"}, b""
        with subprocess.Popen([BIN / "ledger", command], env=env, stdout=subprocess.DEVNULL, stderr=terminal):
            os.close(terminal)
            with suppress(OSError), open(screen, "rb", buffering=0) as shown:  # noqa: PTH123
                while piece := shown.read(4096):
                    drawn += piece
        assert doing in drawn
        assert cli.run(command).stderr == ""


def test_a_missing_argument_is_named(cli):
    assert "Missing argument 'ID'" in cli.run("why").stderr


def test_a_newcomers_slips_are_understood_or_explained(cli, ledger):
    derive(ledger, fact("E", "p"))
    assert cli("why", "[ledger:1]") == cli("why", 1)
    assert "expected a node's id" in cli.run("why", "p").stderr
    assert "| ledger observe -" in cli.run("observe", "I like tea", "--role", "user").stderr
    assert "`ledger search` finds words" in cli.run("beliefs", "Berlin").stdout
    assert cli.run("-h").stdout == cli.run("--help").stdout
