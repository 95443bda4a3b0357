"""Reading a file with a pack: bytes to lines, lines to entries, entries to readings."""

from collections.abc import Callable, Iterator
from contextlib import closing
from itertools import chain, dropwhile, islice
from pathlib import PurePath
from typing import BinaryIO

from ledger.formula.text import storable
from ledger.ingest.entry import MESSAGE, Entry
from ledger.ingest.jsonl import json_entries
from ledger.ingest.lines import Line, read_lines
from ledger.ingest.log import EVERY_LINE, log_entries
from ledger.ingest.origin import Origins, line_identity, row_identity
from ledger.ingest.pack import Pack
from ledger.ingest.problems import Unreadable
from ledger.ingest.schema import Format
from ledger.ingest.table import DELIMITERS, HEADER_LINES, header_names, table_entries
from ledger.records.reading import Reading

# `.log` and `.txt` say nothing: many a service writes JSON Lines to app.log.
_EXTENSIONS: dict[str, Format] = {".csv": "csv", ".tsv": "csv", ".jsonl": "jsonl", ".ndjson": "jsonl", ".json": "jsonl"}


def read(
    pack: Pack, stream: BinaryIO, name: str, on_progress: Callable[[int], None] | None = None
) -> Iterator[Reading]:
    """Yield a reading for each entry of `stream`, in order and in constant memory.

    `name` is the file's name, and `on_progress` is told how many of its bytes have been consumed. What cannot be read
    raises BadInput when it is reached, so read a file through before storing any of it. The stream is left open.
    """
    name = storable(name)
    base_name = PurePath(name).name
    try:
        lines = dropwhile(lambda line: not line.text.strip(), read_lines(stream, on_progress))
        if not (head := list(islice(lines, HEADER_LINES))):
            return
        file_format = pack.format or _by_extension(base_name) or _by_content(pack, head)
        with closing(Origins()) as origins:
            for entry in _entries(pack, file_format, chain(head, lines)):
                identity = line_identity(entry) if file_format == "log" else row_identity(entry, pack.extractor.clock)
                facts, timestamp = pack.extractor.apply(entry)
                yield Reading(origins.next(identity), f"{base_name}:{entry.line}", entry.excerpt, timestamp, facts)
    except Unreadable as problem:
        raise problem.in_file(name) from None


def _entries(pack: Pack, file_format: Format, lines: Iterator[Line]) -> Iterator[Entry]:
    match file_format:
        case "log":
            return log_entries(lines, pack.entry or EVERY_LINE)
        case "csv":
            return table_entries(lines, pack.delimiter, list(pack.extractor.needs()))
        case "jsonl":
            return json_entries(lines)


def _by_extension(name: str) -> Format | None:
    return _EXTENSIONS.get(PurePath(name.lower().removesuffix(".gz")).suffix)


def _by_content(pack: Pack, head: list[Line]) -> Format:
    first = head[0].text.strip()
    if first.startswith(("{", "[{")) or first == "[":
        return "jsonl"
    # Commas prove nothing. But a plain log has only `message`, so a pack that needs more expects a table.
    needs = list(pack.extractor.needs())
    if any(need.field != MESSAGE for need in needs):
        return "csv"
    headers = [header_names(head, delimiter) for delimiter in pack.delimiter or DELIMITERS]
    return "csv" if any(need.met_by(names) for need in needs for names in headers) else "log"
