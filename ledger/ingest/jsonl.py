"""The entries of a JSON Lines file."""

import json
import re
from collections.abc import Iterable, Iterator

from ledger import limits
from ledger.formula.text import storable
from ledger.ingest.entry import Entry, fold, nfc
from ledger.ingest.lines import Line
from ledger.ingest.problems import Unreadable

# Numbers stay as they are spelled, so none passes through a float. Objects become tuples, which keep repeated keys.
_DECODER = json.JSONDecoder(parse_float=str, parse_int=str, parse_constant=str, object_pairs_hook=tuple)
_ESCAPE = re.compile(r"\\(?:x[0-9a-fA-F]{2}|.)")


def json_entries(lines: Iterable[Line]) -> Iterator[Entry]:
    """Yield an entry for each line that is not blank."""
    for line in lines:
        if line.text.strip():
            yield Entry(line.number, line.text, _flatten(line, _parse(line)))


def _parse(line: Line) -> object:
    text = line.text
    if "\\x" in text:
        # An invalid byte was decoded as `\xff`, which JSON lacks. With its backslash escaped, it stays visible.
        text = _ESCAPE.sub(lambda found: "\\" + found[0] if len(found[0]) > 2 else found[0], text)
    try:
        parsed = _DECODER.decode(text)
    except json.JSONDecodeError as error:
        reason = f"{error.msg.removesuffix(' at')} at column {error.colno}"
        raise Unreadable(line.number, f"malformed JSON: {reason}; each line must hold one whole object") from None
    except RecursionError:
        raise Unreadable(line.number, "the JSON is nested too deeply") from None
    if not isinstance(parsed, tuple):
        raise Unreadable(line.number, "the line is JSON, but not an object")
    return parsed


def _flatten(line: Line, parsed: object) -> list[tuple[str, str]]:
    """Name each value by its path, such as `http.status` or `tags.0`. A null is no value, so it makes no field."""
    fields = []
    # A long key over many values is repeated in every path, so a short line could fill the memory.
    room = limits.RECORD_BYTES
    pending = [("", parsed)]
    while pending:
        prefix, container = pending.pop()
        assert isinstance(container, tuple | list)
        for key, value in container if isinstance(container, tuple) else enumerate(container):
            path = prefix + fold(storable(str(key)))
            room -= len(path)
            if room < 0:
                raise Unreadable(line.number, f"the paths of the nested keys pass {limits.RECORD_BYTES} characters")
            if isinstance(value, str):
                fields.append((path, nfc(storable(value))))
            elif isinstance(value, bool):
                fields.append((path, "true" if value else "false"))
            elif value is not None:
                pending.append((path + ".", value))
    return fields
