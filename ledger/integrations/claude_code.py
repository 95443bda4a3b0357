"""The events of Claude Code's hooks."""

import os
import re
from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager, closing
from dataclasses import replace
from typing import Any

from ledger.db.address import ledger_name
from ledger.db.session import Session
from ledger.integrations.host import Host
from ledger.integrations.runs import Message
from ledger.search.meaning import steps
from ledger.search.meaning.settings import EMBEDDING

_OWN_TOOL = re.compile(r"mcp__(?:\w*[-_])?ledger__\w+")
# Where an event does not say who sent its prompt, these show that no person did.
_RELAYED = re.compile(
    r"\A\s*<[a-z]+[-_ ]|(?m:^)<(?:task-notification|[\w-]+-message|channel)\b|\AAnother Claude session"
)
_EMBEDDED_AFTER_A_REPLY = 100_000  # Characters.


class _OneEvent(Host):
    def _session(self, ledger: str) -> AbstractContextManager[Session]:
        return closing(Session(None, ledger))


def handle(event: Mapping[str, Any], answer: Callable[[str], None], user: str, **options: Any) -> None:
    """`answer` is given what to put before the model, once the event is stored. Nobody waits for the rest."""
    host, kind = _OneEvent(user=user, **options), event.get("hook_event_name")
    run = replace(host.run({"user_name": user}, thread=event.get("session_id")), ledger=ledger_name())
    if kind == "UserPromptSubmit":
        prompt = event["prompt"]
        is_users = event["source"] == "user" if "source" in event else not _RELAYED.search(prompt)
        return answer(host.begin(replace(run, from_user=is_users and "agent_id" not in event), [Message(prompt)]))
    model, os.environ[EMBEDDING] = os.environ.get(EMBEDDING, ""), "none"  # It takes a second to load.
    if kind == "PostToolUse" and not _OWN_TOOL.fullmatch(tool := event["tool_name"]):
        args, result = event.get("tool_input") or {}, event["tool_response"]
        if tool == "Read" and isinstance(result, dict) and result.get("type"):
            if result["type"] != "text":  # A picture, or word that the file is unchanged.
                return None
            if result["file"].get("numLines") == result["file"].get("totalLines"):
                args = {"file_path": args["file_path"]}
            result = result["file"]["content"]
        host.reply(run, "", [(tool, args)])
        host.result(run, tool, args, result)
    elif kind == "Stop":
        host.reply(run, event.get("last_assistant_message") or "")
        answer("")
        os.environ[EMBEDDING] = model
        with closing(Session()) as session:
            steps.embed(session, _EMBEDDED_AFTER_A_REPLY)
    return None
