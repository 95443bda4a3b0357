"""Reading a file with a pack: bytes to lines, lines to entries, entries to readings."""

import re
from collections.abc import Callable, Iterator
from contextlib import closing
from itertools import chain, dropwhile, islice
from pathlib import PurePath
from typing import BinaryIO

from ledger.ingest.encodings import FENCE
from ledger.ingest.entry import MESSAGE, Entry
from ledger.ingest.jsonl import JSON_START, json_entries, with_decimal_commas
from ledger.ingest.lines import Line, read_lines
from ledger.ingest.log import EVERY_LINE, log_entries
from ledger.ingest.numbers import Notation
from ledger.ingest.origin import Origins, line_identity, row_identity
from ledger.ingest.pack import Pack
from ledger.ingest.problems import Report, Unreadable, stop
from ledger.ingest.readings import Reading
from ledger.ingest.schema import Format
from ledger.ingest.table import DELIMITERS, HEADER_LINES, SEP_LINE, header_names, read_table
from ledger.text import storable

# `.log` and `.txt` say nothing: many a service writes JSON Lines to app.log.
_EXTENSIONS: dict[str, Format] = {".csv": "csv", ".tsv": "csv", ".jsonl": "jsonl", ".ndjson": "jsonl", ".json": "jsonl"}
_FIRST_ITEM = re.compile(r".+?\.0\.(.+)")


def read(
    pack: Pack,
    stream: BinaryIO,
    name: str,
    on_progress: Callable[[int], None] | None = None,
    on_unreadable: Report | None = None,
) -> Iterator[Reading]:
    """Yield a reading for each entry of `stream`, in order and in constant memory.

    `name` is the file's name, and `on_progress` is told how many of its bytes have been consumed. What cannot be read
    raises BadInput when it is reached, so read a file through before storing any of it. The stream is left open.

    With `on_unreadable`, a fault in one entry goes to it instead. If the entry has an origin, it then gives no facts.
    """
    name = storable(name)
    base_name = PurePath(name).name
    report = on_unreadable or stop
    try:
        lines = dropwhile(lambda line: not line.text.strip(), read_lines(stream, on_progress, pack.encoding, report))
        if not (head := list(islice(lines, HEADER_LINES))):
            return
        is_fenced = FENCE.fullmatch(head[0].text) is not None and len(head) > 1
        file_format = pack.format or _by_extension(base_name) or _by_content(pack, head[is_fenced:])
        body: Iterator[Line] = chain(head, lines)
        if is_fenced and file_format != "log":
            body = (line for line in body if not FENCE.fullmatch(line.text))
        yield from _readings(pack, file_format, body, pack.redactor.text(base_name), report)
    except Unreadable as problem:
        raise problem.in_file(pack.redactor.text(name)) from None


def line_of(reading: Reading) -> int:
    return int(reading.source_ref.rpartition(":")[2])


def _readings(pack: Pack, file_format: Format, lines: Iterator[Line], name: str, report: Report) -> Iterator[Reading]:
    extractor = pack.extractor
    notation = Notation(extractor.decimal)
    with closing(Origins()) as origins:
        for entry in _redacted(pack, file_format, lines, notation, report):
            is_line = file_format == "log"
            identity = line_identity(entry) if is_line else row_identity(entry, extractor.clock, extractor.decimal)
            try:
                facts, timestamp = extractor.apply(entry, notation)
            except Unreadable as problem:
                report(problem)
                facts, timestamp = (), None
            yield Reading(origins.next(identity), f"{name}:{entry.line}", entry.excerpt, timestamp, facts)


def _redacted(
    pack: Pack, file_format: Format, lines: Iterator[Line], notation: Notation, report: Report
) -> Iterator[Entry]:
    def report_unquoted(problem: Unreadable) -> None:
        unquoted = pack.redactor.unquoted(problem)
        unquoted.unfinished = problem.unfinished
        report(unquoted)

    try:
        for entry in _entries(pack, file_format, lines, notation, report_unquoted):
            try:
                redacted = pack.redactor.entry(entry, file_format)
            except Unreadable as problem:
                report_unquoted(problem)
            else:
                yield with_decimal_commas(redacted) if file_format == "jsonl" and notation.decimal == "," else redacted
    except Unreadable as problem:
        raise pack.redactor.unquoted(problem) from None


def _entries(
    pack: Pack, file_format: Format, lines: Iterator[Line], notation: Notation, report: Report
) -> Iterator[Entry]:
    match file_format:
        case "log":
            return log_entries(lines, pack.entry or EVERY_LINE, report)
        case "csv":
            table = read_table(lines, pack.delimiter, pack.header_row, list(pack.extractor.needs()), report)
            if table.delimiter == ";":
                notation.has_semicolons()
            return table.entries
        case "jsonl":
            return _not_a_wrapper(pack, json_entries(lines, report), report)


def _not_a_wrapper(pack: Pack, entries: Iterator[Entry], report: Report) -> Iterator[Entry]:
    """Refuse a lone object such as {"items": [...]}, which would be one entry that gives nothing."""
    first = list(islice(entries, 2))
    if len(first) == 1:
        names = [name for name, _ in first[0].fields]
        inner = [found[1] for found in map(_FIRST_ITEM.fullmatch, names) if found]
        needs = list(pack.extractor.needs())
        if any(need.met_by(inner) and not need.met_by(names) for need in needs):
            reason = "the entries seem to be in an array inside this object; save the array alone, as jq .KEY does"
            report(Unreadable(first[0].line, reason))
    return chain(first, entries)


def _by_extension(name: str) -> Format | None:
    return _EXTENSIONS.get(PurePath(name.lower().removesuffix(".gz")).suffix)


def _by_content(pack: Pack, head: list[Line]) -> Format:
    first = head[0].text.strip()
    if JSON_START.match(first):
        return "jsonl"
    if pack.header_row is not None or SEP_LINE.fullmatch(first):
        return "csv"
    # Commas prove nothing. But a plain log has only `message`, so a pack that needs more expects a table.
    needs = list(pack.extractor.needs())
    if any(need.field != MESSAGE for need in needs):
        return "csv"
    headers = [header_names(head, delimiter) for delimiter in pack.delimiter or DELIMITERS]
    return "csv" if any(need.met_by(names) for need in needs for names in headers) else "log"
