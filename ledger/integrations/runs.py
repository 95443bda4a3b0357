"""Whose run it is, and what of it becomes which capture."""

import hashlib
import json
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any, NamedTuple

from pydantic_core import to_jsonable_python

from ledger import limits
from ledger.errors import BadInput
from ledger.memory.captures import Capture, Speaker, checked_name
from ledger.memory.context import HEADING
from ledger.text import storable

_SERVED = re.compile(rf"^(?:{re.escape(HEADING)}|(?:[\w ]+: )?\[ledger:[0-9]+\] [a-z_]+[,:] .*)$", re.MULTILINE)
_ENCODED = re.compile(r"[\w+/=:;,-]{2000,}", re.ASCII)
_ECHO_WORDS, _ECHO_BYTES = 4, 24
_tool_caller: ContextVar["Run | None"] = ContextVar("tool_caller", default=None)


class Message(NamedTuple):
    """One that came as a user's. `id` is the framework's, if it has one."""

    text: str
    speaker: str | None = None
    id: str | None = None


@dataclass(frozen=True, slots=True)
class Run:
    """`names` are those by which a message may call the user. Unless it is `from_user`, an agent wrote the input."""

    ledger: str
    thread: str
    names: tuple[str, ...]
    from_user: bool

    def heard(self, message: Message) -> Capture:
        if not self.from_user:
            return _capture(message.text, Speaker.ASSISTANT, "caller", self.thread)
        if message.speaker and message.speaker not in self.names:
            return _capture(message.text, Speaker.PERSON, message.speaker, self.thread)
        return _capture(message.text, Speaker.USER, self.names[0] or "user", self.thread)

    def replied(self, agent: str, text: str, arguments: Sequence[object]) -> list[Capture]:
        """What an agent gives a tool is its word too. If that comes back in a file, it is known for a copy."""
        given = [each for each in _strings(arguments) if len(each) >= 40]
        return [
            _capture(text, Speaker.ASSISTANT, agent, self.thread),
            *(_capture(each, Speaker.ASSISTANT, agent) for each in given),
        ]


def result_of(tool: str, args: Mapping[str, Any], result: object, trusted: bool, names_it: str | None) -> Capture:
    """`names_it` is the argument that says what it is a version of. Any others may ask for only a part of that.

    A trusted tool that repeats what the model asked, as in "Nothing found for X", does not vouch for X.
    """
    text = "\n".join(_lines(to_jsonable_python(result, bytes_mode="base64", fallback=str)))
    others = {name: value for name, value in args.items() if name != names_it and value is not None}
    trusted = trusted and not any(_echoes(text, each) for each in _strings(others))
    ref = None
    if names_it and args.get(names_it):
        ref = f"{args[names_it]} {json.dumps(others, sort_keys=True, default=str)}".removesuffix(" {}")
        ref = ref if len(ref) <= 500 else f"{ref[:400]} {digest(ref)}"
    return _capture(text, Speaker.DOCUMENT if trusted else Speaker.TOOL, tool, ref=ref)


def ledger_of(user_id: object) -> str:
    """No id can name another's ledger, or one that is not a user's."""
    if not isinstance(user_id, bool | None) and (text := str(user_id)).strip():
        return f"user:{text}" if is_plain(f"user:{text}") else f"user#{digest(text)}"
    raise BadInput(
        "this run has no user_id, so it has no memory. Pass one with the run, or give LedgerMemory a `user`."
    )


def is_plain(name: str) -> bool:
    return name.isprintable() and name == name.strip() and len(name.encode()) <= limits.NAME_BYTES


def field_of(holder: object, name: str) -> Any:
    return holder.get(name) if isinstance(holder, Mapping) else getattr(holder, name, None)


def digest(value: object) -> str:
    return hashlib.sha256(ascii(value).encode()).hexdigest()[:32]


@contextmanager
def calling_a_tool(run: Run) -> Iterator[None]:
    """It tells the ledger's tools whose they are. An agent that starts within it was asked by an agent."""
    token = _tool_caller.set(run)
    try:
        yield
    finally:
        _tool_caller.reset(token)


def tool_caller() -> Run | None:
    return _tool_caller.get()


def _capture(text: str, role: Speaker, name: str, thread: str | None = None, ref: str | None = None) -> Capture:
    """It has its time from now, so to store it twice changes nothing."""
    if role in (Speaker.TOOL, Speaker.DOCUMENT):
        text = _SERVED.sub("", text)
    text, ref = storable(_ENCODED.sub("(data)", text)), ref and storable(ref)
    return Capture.model_construct(
        text=text, role=role, name=source_name(name), ref=ref, at=datetime.now(UTC), thread=thread
    )


def source_name(given: str) -> str:
    with suppress(ValueError):
        return checked_name(given)
    return f"{re.sub('[^A-Za-z0-9]+', '-', given)[:40]}#{digest(given)[:12]}"


def _echoes(result: str, asked: str) -> bool:
    words = re.findall(r"[^\W_]+", asked.casefold())
    is_long = len(words) >= _ECHO_WORDS or len("".join(words).encode()) >= _ECHO_BYTES
    return is_long and "".join(words) in re.sub(r"[\W_]+", "", result.casefold())


def _strings(value: object) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, Mapping | list | tuple):
        for each in value.values() if isinstance(value, Mapping) else value:
            yield from _strings(each)


def _lines(value: object, label: str = "") -> Iterator[str]:
    """JSON as a person would quote it: texts as they read, each after its key."""
    if isinstance(value, dict) and value.get("type") == "text" and isinstance(value.get("text"), str):
        yield label + value["text"]
    elif isinstance(value, dict):
        for key, each in value.items():
            yield from _lines(each, f"{label}{key}: ")
    elif isinstance(value, list):
        for each in value:
            yield from _lines(each, label)
            yield from [""] * isinstance(each, dict)
    elif value not in (None, ""):
        yield f"{label}{value}"
