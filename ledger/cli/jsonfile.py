"""Reads a file of JSON objects, and says where in it a bad field is."""

import json
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from ledger.cli.options import named_encoding
from ledger.errors import BadInput
from ledger.files import opened
from ledger.ingest.encodings import decode_text, unfenced
from ledger.ingest.problems import syntax_hint

_SPACE = re.compile(r"[ \t\r\n]*")
_PATH = re.compile(r"(?:\w+(?:\[\d+\])*\.?)+(?=: )")


def _unique(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    fields = dict(pairs)
    if len(fields) < len(pairs):
        names = [name for name, _ in pairs]
        raise ValueError(f"{next(name for name in names if names.count(name) > 1)}: this field is given twice")
    return fields


_DECODER = json.JSONDecoder(object_pairs_hook=_unique)


@dataclass(frozen=True, slots=True)
class Item:
    """One value of a file, and the offset at which it starts."""

    value: Any
    file: str
    text: str
    start: int

    @contextmanager
    def located(self) -> Iterator[None]:
        """Begin any `BadInput` with the file and the line of the field that it names."""
        try:
            yield
        except BadInput as error:
            offset = _descend(self.text, self.start, field_path(error))
            raise BadInput(f"{self.file}, line {_line(self.text, offset)}: {error}") from None


def field_path(error: BadInput) -> list[str]:
    """The keys and indexes of the field with which a message begins."""
    path = _PATH.match(str(error))
    return re.findall(r"\w+", path[0]) if path else []


def read_items(file: str) -> list[Item]:
    return items_in(*read_text(file))


def read_text(file: str) -> tuple[str, str]:
    """A file's text, and its name in messages."""
    with opened(file) as (stream, name):
        return decode_text(stream, name, named_encoding.get()), name


def items_in(text: str, name: str) -> list[Item]:
    """One object, an array of them, or JSON Lines."""
    text, items = unfenced(text), []
    start = _skip(text, 0)
    while start < len(text):
        value, end = _decode(name, text, start)
        if isinstance(value, list):
            items += [Item(value[int(place)], name, text, offset) for place, offset in _members(text, start)]
        else:
            items.append(Item(value, name, text, start))
        start = _skip(text, end)
    return items


def _decode(name: str, text: str, start: int) -> tuple[Any, int]:
    try:
        return _DECODER.raw_decode(text, start)
    except json.JSONDecodeError as error:
        first = _line(text, start)
        within = f", in the value that starts on line {first}" if first != error.lineno else ""
        problem = f"malformed JSON at column {error.colno}{within}: {error.msg.removesuffix(' at')}"
        raise BadInput(f"{name}, line {error.lineno}: {problem}{syntax_hint(text, error.pos)}") from None
    except (RecursionError, ValueError) as error:
        problem = "the JSON is nested too deeply" if isinstance(error, RecursionError) else str(error).partition(";")[0]
        raise BadInput(f"{name}, line {_line(text, start)}: {problem}") from None


def _members(text: str, start: int) -> Iterator[tuple[str, int]]:
    """The key or index of each member of the well-formed object or array at `start`, and where its value starts."""
    offset, place = _skip(text, start + 1), 0
    while text[offset] not in "]}":
        key = str(place)
        if text[start] == "{":
            key, offset = _DECODER.raw_decode(text, offset)
            offset = _skip(text, _skip(text, offset) + 1)
        yield key, offset
        offset = _skip(text, _DECODER.raw_decode(text, offset)[1])
        offset, place = _skip(text, offset + (text[offset] == ",")), place + 1


def _descend(text: str, offset: int, path: list[str]) -> int:
    for part in path:
        inner = next((at for key, at in _members(text, offset) if key == part), None) if text[offset] in "[{" else None
        if inner is None:
            break
        offset = inner
    return offset


def _skip(text: str, offset: int) -> int:
    return space.end() if (space := _SPACE.match(text, offset)) else offset


def _line(text: str, offset: int) -> int:
    return text.count("\n", 0, offset) + 1
