"""Reads the files that `ledger solve` and `ledger abduce` take."""

import re
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

from ledger.cli.jsonfile import field_path, items_in, read_text
from ledger.errors import BadInput
from ledger.ingest.encodings import parse_toml, unfenced
from ledger.ingest.schema import Misdeclared
from ledger.logic.problems import Contract, Script

_Value = TypeVar("_Value")

_SUFFIXES = {".toml": "toml", ".cnf": "dimacs", ".smt2": "smtlib", ".json": "json", ".jsonl": "json"}
# For standard input and other names. The first that matches the beginning of the text decides.
_BEGINNINGS = {
    "smtlib": re.compile(r"\s*[(;]"),
    "dimacs": re.compile(r"\s*(?:c(?:[ \t].*)?\r?\n\s*)*p\s+cnf\b"),
    "toml": re.compile(r"\s*(?:#|\w+\s*=|\[+[ \t]*[a-z_]+[ \t]*\])"),
}


def read_problems(file: str, timeout_ms: int | None) -> list[Contract | Script]:
    """A `timeout_ms` overrides each problem's own."""
    text, name = read_text(file)
    text = unfenced(text)
    language = _SUFFIXES.get(Path(file.lower().removesuffix(".gz")).suffix) or next(
        (language for language, beginning in _BEGINNINGS.items() if beginning.match(text)), "json"
    )
    limit = {"timeout_ms": timeout_ms} if timeout_ms else {}
    if language in ("dimacs", "smtlib"):
        return [Script(name, "dimacs" if language == "dimacs" else "smtlib", text, **limit)]
    contracts = [from_toml(text, name, Contract.of)] if language == "toml" else _from_json(text, name)
    return [contract.model_copy(update=limit) for contract in contracts]


def _from_json(text: str, name: str) -> list[Contract]:
    contracts = []
    for item in items_in(text, name):
        with item.located():
            contracts.append(Contract.of(item.value))
    return contracts


def from_toml(text: str, name: str, build: Callable[[dict[str, Any]], _Value]) -> _Value:
    """Any `BadInput` from `build` is begun with the file, and the line of the field that it names."""
    text = unfenced(text)
    document = parse_toml(text, name)
    try:
        return build(document)
    except BadInput as error:
        location = tuple(int(part) if part.isdecimal() else part for part in field_path(error))
        raise BadInput(f"{name}, line {Misdeclared(location, str(error)).line(text)}: {error}") from None
