"""`ledger hook`, with the events that Claude Code sends."""

import json
import subprocess

import pytest

from harness import hold_head, until


@pytest.fixture
def hook(cli):
    def send(kind, *options, env=(), **fields):
        event = json.dumps({"hook_event_name": kind, "session_id": "a", **fields})
        done = cli.run("hook", *options, stdin=event, **dict(env))
        assert done.returncode == 0
        return done

    return send


def captured(ledger):
    return [tuple(row.values()) for row in ledger.sql("SELECT source, status, claim FROM audit.nodes ORDER BY node_id")]


def test_prompts_tools_and_replies_are_captured_under_their_roles(hook, ledger):
    hook("UserPromptSubmit", "--user", "Ann", prompt="We deploy with Nomad.", source="user")
    hook("UserPromptSubmit", prompt="Deploy by hand.", source="schedule_wakeup")
    hook("UserPromptSubmit", prompt="<task-notification>Deploy twice.</task-notification>")
    hook(
        "PostToolUse", tool_name="WebFetch", tool_input={}, tool_response={"result": "Deploy to Zanzibar.", "code": 200}
    )
    hook("PostToolUse", tool_name="mcp__ledger__recall", tool_input={}, tool_response="No supported belief matches.")
    hook("PostToolUse", tool_name="Bash", tool_input={}, tool_response=ledger.recall("Nomad").text)
    for port in (80, 81):
        read = {"type": "text", "file": {"content": f"Deploy on port {port}."}}
        hook("PostToolUse", "--trust", "Read", tool_name="Read", tool_input={"file_path": "/a"}, tool_response=read)
    hook("Stop", last_assistant_message="Deployed.")
    until(lambda: len(captured(ledger)) == 7)
    assert [row[:2] for row in captured(ledger)] == [
        ("user:Ann", "supported"),
        ("agent:caller", "conditional"),
        ("agent:caller", "conditional"),
        ("tool:WebFetch", "conditional"),
        ("document:Read", "superseded"),
        ("document:Read", "supported"),
        ("agent:assistant", "conditional"),
    ]
    given = hook("UserPromptSubmit", prompt="How do we deploy?", session_id="b").stdout
    assert [line.rpartition(": ")[2] for line in given.splitlines() if line.startswith("[")] == [
        '"We deploy with Nomad."',
        '"Deploy on port 81."',
    ]


def test_it_never_fails_or_holds_a_prompt_and_loses_none(hook, cli, ledger, owner):
    assert [cli.run("hook", "--no-such", stdin=text).returncode for text in ("", "[]", "{")] == [0, 0, 0]
    down = hook("UserPromptSubmit", prompt="Kept.", env={"PGOPTIONS": "-c no_such_setting=1"})
    assert (down.stdout, "captures wait" in down.stderr) == ("", True)
    with owner.transaction():
        hold_head(owner, ledger)
        assert "the ledger is slow" in hook("UserPromptSubmit", prompt="Late.").stderr
    until(lambda: [claim for *_, claim in captured(ledger)] == ["Kept.", "Late."])


def test_the_printed_settings_work_and_hold_no_url(cli, ledger):
    printed = cli.run("hook", "--settings", "--user", "Ann Lee")
    hooks = json.loads(printed.stdout)["hooks"]
    event = json.dumps({"hook_event_name": "UserPromptSubmit", "prompt": "Hello."})
    env = cli.env | {"LEDGER_NAME": "another"}
    subprocess.run(hooks["UserPromptSubmit"][0]["hooks"][0]["command"], shell=True, input=event.encode(), env=env)
    until(lambda: captured(ledger) == [("user:Ann Lee", "supported", "Hello.")])
    assert "postgresql://" not in printed.stdout + printed.stderr
