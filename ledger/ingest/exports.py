"""The objects of a JSON export that is wrapped, as in {"items": [...]}, or that is one line too long to hold."""

import io
import json
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import islice
from typing import Any

from ledger import limits
from ledger.ingest.encodings import BROKEN_STREAM, UNDECODED, not_unicode
from ledger.ingest.entry import fold
from ledger.ingest.extract import Need
from ledger.ingest.lines import LONGEST, Line, too_long
from ledger.ingest.problems import Unreadable, quoted

_OPENERS = {"start_map": "{", "start_array": "["}
_CLOSERS = {"end_map": "}", "end_array": "]"}
_LOOKED_AT = 5000  # Events.


def items_path(head: str, needs: Sequence[Need]) -> str | None:
    """Where the entries are, if the reader of JSON Lines would not find them. `head` begins the file."""
    first = head.lstrip("\ufeff \t\n")
    if first.startswith("["):
        return (
            "item"
            if any(len(line.encode(errors="replace")) > limits.EXCERPT_BYTES for line in first.split("\n"))
            else None
        )
    if not first.startswith("{") or "[" not in first:
        return None
    import ijson

    fields: dict[str, set[str]] = defaultdict(set)  # By the path of the outermost array that they are in.
    with suppress(ijson.JSONError, UnicodeError):
        for path, event, _ in islice(ijson.parse(first.encode(), multiple_values=True), _LOOKED_AT):
            array, is_within, name = path.partition(".item.")
            if event in ("string", "number", "boolean"):
                fields[f"{array}.item" if is_within else ""].add(fold(name or path))
                if is_within and name.count(".") == 1:  # As in hits.hits[]._source.
                    fields[path.rpartition(".")[0]].add(fold(name.partition(".")[2]))
    merits = {path: sum(need.met_by(list(names)) for need in needs) for path, names in fields.items()}
    best = [path for path in merits if merits[path] == max(merits.values()) > merits.get("", 0)]
    best = [path for path in best if path.rpartition(".")[0] not in best]
    if len(best) > 1:
        arrays = " or ".join(quoted(path.removesuffix(".item")) for path in best[:2])
        raise Unreadable(1, f"the entries may be in {arrays}; save one array alone, as jq .KEY does")
    return best[0] if best else None


def items(head: str, rest: io.TextIOWrapper, wanted: str) -> Iterator[Line]:
    """Each object as a line of its own. They are numbered from 1."""
    import ijson

    feed, number = _Feed(head.removeprefix("\ufeff"), rest), 1
    parts: list[str] = []
    has_array = False
    try:
        for path, event, value in ijson.parse(feed, multiple_values=True):
            has_array = has_array or path == re.sub(r"(^|\.)item(\.[^.]*)?$", "", wanted)
            if (path, event) == ("", "end_map"):
                if not has_array or wanted == "item":
                    raise Unreadable(number, "the entries were in an array, but an object here has no such array")
                has_array = False
            if parts or path == wanted:
                is_next = parts and event not in _CLOSERS and parts[-1] not in _OPENERS.values() and parts[-1] != ":"
                parts += [","] * bool(is_next) + _written(event, value)
                if path == wanted and event not in ("start_map", "map_key"):
                    if event != "end_map":
                        raise Unreadable(number, "malformed JSON: each entry must be an object")
                    text = "".join(parts).encode(errors="backslashreplace")
                    if len(text) > limits.EXCERPT_BYTES:
                        raise too_long(number)
                    yield Line(number, text.decode(), len(text))
                    parts, number, feed.room = [], number + 1, _Feed.room
    except ijson.JSONError as error:
        raise Unreadable(number, f"malformed JSON, after {number - 1} objects: {str(error).splitlines()[0]}") from None
    except (*BROKEN_STREAM, UnicodeError) as error:
        raise Unreadable(number, f"cannot be read: {error}") from None
    except OverflowError:
        raise too_long(number) from None


def _written(event: str, value: Any) -> list[str]:
    if bracket := _OPENERS.get(event) or _CLOSERS.get(event):
        return [bracket]
    return [str(value) if event == "number" else json.dumps(value, ensure_ascii=False), *[":"] * (event == "map_key")]


class _Feed:
    """The parser would hold a string of any length, so only so much is given to it between two entries."""

    room = 4 * LONGEST

    def __init__(self, head: str, rest: io.TextIOWrapper) -> None:
        self._head, self._rest = io.StringIO(head), rest

    def read(self, size: int) -> bytes:
        text = self._head.read(size) or self._rest.read(size)
        self.room -= len(text)
        if self.room < 0:
            raise OverflowError
        if UNDECODED.search(text):
            raise not_unicode(1, text)
        return text.encode()
