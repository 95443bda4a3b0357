"""The shape of a pack's TOML, and how a fault in it is traced to a line."""

import bisect
import tomllib
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Annotated, Any, Literal

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError

from ledger.core.vocabulary import SourceKind

Format = Literal["log", "csv", "jsonl"]
Location = tuple[str | int, ...]

_Name = Annotated[str, Field(pattern=r"\S")]
_Names = Annotated[list[_Name], BeforeValidator(lambda value: [value] if isinstance(value, str) else value)]
_REASONS = {
    "extra_forbidden": "unknown key",
    "missing": "this key is required",
    "string_pattern_mismatch": "must not be blank",
    "model_type": "must be a table",
    "dict_type": "must be a table",
    "list_type": "must be an array",
}


def _formats(value: object) -> object:
    if isinstance(value, str) or (isinstance(value, list) and value and all(isinstance(item, str) for item in value)):
        return value
    raise ValueError("must be a format, or an array of formats")


class _Table(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, strict=True)


class SourceTable(_Table):
    name: _Name
    kind: SourceKind = Field(strict=False)


class InputTable(_Table):
    format: Format | None = None
    entry: _Name | None = None
    delimiter: str | None = None
    timestamp: _Names = []
    time_format: Annotated[str | list[str] | None, BeforeValidator(_formats)] = None
    aliases: dict[str, _Names] = {}
    timezone: str | None = None
    year: int | None = Field(default=None, ge=1, le=9999)
    encoding: _Name | None = None
    decimal: Literal[".", ","] | None = None
    day_first: bool | None = None
    header_row: int | None = Field(default=None, ge=1)
    totals: bool | None = None
    sheet: _Name | None = None


class PredicateTable(_Table):
    args: dict[str, Literal["text", "number", "time"]] = {}
    says: _Name | None = None
    latest_by: list[str] | None = None


class ExtractTable(_Table):
    field: _Name = "message"
    match: str | None = None
    where: dict[str, str] = {}
    formula: str


class RedactTable(_Table):
    field: _Names = []
    match: _Name | None = None


class PackFile(_Table):
    extends: str | None = None
    name: _Name | None = None
    marks: bool = True
    redact_secrets: bool = False
    source: SourceTable
    input: InputTable = InputTable()
    predicates: dict[str, PredicateTable] = {}
    extract: list[ExtractTable] = []
    redact: list[RedactTable] = []
    rules: dict[str, str] = {}


class Misdeclared(Exception):
    """A fault at one key of a pack."""

    def __init__(self, location: Location, reason: str) -> None:
        super().__init__(reason)
        self.location = location

    @property
    def field(self) -> str:
        """The key as a person counts: `extract[1].match` is in the first extract."""
        return "".join(f"[{part + 1}]" if isinstance(part, int) else f".{part}" for part in self.location)[1:]

    def line(self, toml: str) -> int:
        """Return the line of `toml` on which the key starts or, if it is missing, the table that lacks it."""
        lines = toml.split("\n")

        # tomllib keeps no positions, so look for the shortest beginning of the file that holds as much of the key.
        def depth_by(count: int) -> int:
            while True:
                try:
                    return _depth(tomllib.loads("\n".join(lines[:count]) + "\n"), self.location)
                except tomllib.TOMLDecodeError:
                    count += 1

        return 1 + bisect.bisect_left(range(1, len(lines) + 1), depth_by(len(lines)), key=depth_by)


def _depth(node: Any, location: Location) -> int:
    for depth, part in enumerate(location):
        try:
            node = node[part]
        except (LookupError, TypeError):
            return depth
    return len(location)


@contextmanager
def at(*location: str | int) -> Iterator[None]:
    """Blame this key for any ValueError."""
    try:
        yield
    except ValueError as error:
        raise Misdeclared(location, str(error)) from None


def validate(document: object) -> PackFile:
    try:
        return PackFile.model_validate(document)
    except ValidationError as error:
        # A misspelt key is also a missing one, and the misspelling is the cause.
        first = min(error.errors(), key=lambda fault: fault["type"] != "extra_forbidden")
        reason = _REASONS.get(first["type"], first["msg"].replace("Input should", "must").removeprefix("Value error, "))
        if first["loc"] in (("extract",), ("redact",)):
            reason += f": write [[{first['loc'][0]}]]"
        raise Misdeclared(first["loc"], reason) from None
