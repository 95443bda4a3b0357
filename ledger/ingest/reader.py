"""Reading a file with a pack: bytes to lines, lines to entries, entries to readings."""

from collections.abc import Callable, Iterator
from contextlib import closing
from dataclasses import replace
from itertools import chain, dropwhile, islice
from pathlib import PurePath
from typing import BinaryIO, NamedTuple

from ledger.ingest.encodings import FENCE
from ledger.ingest.entry import MESSAGE, Entry
from ledger.ingest.jsonl import JSON_START, json_entries, with_decimal_commas
from ledger.ingest.lines import Line
from ledger.ingest.log import EVERY_LINE, log_entries
from ledger.ingest.numbers import Notation
from ledger.ingest.opening import lines_of
from ledger.ingest.origin import Origins, identity_of
from ledger.ingest.pack import Pack
from ledger.ingest.problems import Report, Unreadable, stop
from ledger.ingest.readings import Reading
from ledger.ingest.schema import Format
from ledger.ingest.table import DELIMITERS, HEADER_LINES, SEP_LINE, header_names, read_table
from ledger.ingest.timeline import Timeline
from ledger.text import storable

# `.log` and `.txt` say nothing: many a service writes JSON Lines to app.log.
_EXTENSIONS: dict[str, Format] = {".csv": "csv", ".tsv": "csv", ".jsonl": "jsonl", ".ndjson": "jsonl", ".json": "jsonl"}


class Piece(NamedTuple):
    """The lines of a growing file from `first` on, which go on its `timeline`. Those before only show its layout."""

    first: int
    timeline: Timeline


def read(
    pack: Pack,
    stream: BinaryIO,
    name: str,
    on_progress: Callable[[int], None] | None = None,
    on_unreadable: Report | None = None,
    piece: Piece | None = None,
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
        needs = None if piece or pack.format == "log" else list(pack.extractor.needs())
        lines, held_as = lines_of(stream, pack.encoding, pack.layout, needs, report, on_progress)
        lines = dropwhile(lambda line: not line.text.strip(), lines)
        if not (head := list(islice(lines, HEADER_LINES))):
            return
        is_fenced = FENCE.fullmatch(head[0].text) is not None and len(head) > 1
        file_format = held_as or pack.format or _by_extension(base_name) or _by_content(pack, head[is_fenced:])
        body: Iterator[Line] = chain(head, lines)
        if is_fenced and file_format != "log":
            body = (line for line in body if not FENCE.fullmatch(line.text))
        layout = pack.layout._replace(delimiter=",") if held_as else pack.layout
        layout = layout._replace(totals=False) if piece else layout
        yield from _readings(
            replace(pack, layout=layout), file_format, body, pack.redactor.text(base_name), report, piece
        )
    except Unreadable as problem:
        raise problem.in_file(pack.redactor.text(name)) from None


def line_of(reading: Reading) -> int:
    return int(reading.source_ref.rpartition(":")[2])


def _readings(
    pack: Pack, file_format: Format, lines: Iterator[Line], name: str, report: Report, piece: Piece | None
) -> Iterator[Reading]:
    # Rows of two files are often alike, so a row is finished only in a file with the same name, or that name rotated.
    extractor, past, stem = pack.extractor, pack.past, "" if file_format == "log" else name.partition(".")[0]
    after = stem
    unended: list[int] = []
    notation, timeline = Notation(extractor.decimal), extractor.timeline()

    def watched() -> Iterator[Line]:
        for line in lines:
            unended[:] = () if line.has_end else (line.number,)
            yield line

    with closing(Origins()) as origins:
        for raw, entry in _redacted(pack, file_format, watched(), notation, report):
            times = piece.timeline if piece and entry.line >= piece.first else timeline
            try:
                facts, timestamp = extractor.apply(entry, notation, times)
            except Unreadable as problem:
                report(problem)
                facts, timestamp = (), None
            identity = identity_of(entry, file_format, extractor.clock, extractor.decimal)
            formers = (*past.formers(raw, entry, identity, file_format, origins),) if past.editions else ()
            formers += (*past.halves(after, raw.excerpt, entry.excerpt),) if past.ends else ()
            origin, rest = origins.next(identity), entry.excerpt.partition("\n")[2] if file_format == "log" else None
            is_open = unended == [entry.line] and file_format != "jsonl"
            yield Reading(
                origin, f"{name}:{entry.line}", entry.excerpt, timestamp, facts, rest, formers, after, is_open
            )
            after = stem + origin.rpartition("#")[0]
    timeline.finish(report)


def _redacted(
    pack: Pack, file_format: Format, lines: Iterator[Line], notation: Notation, report: Report
) -> Iterator[tuple[Entry, Entry]]:
    """Each entry as it is, and as it may be kept."""

    def report_unquoted(problem: Unreadable) -> None:
        report(pack.redactor.unquoted(problem))

    try:
        for entry in _entries(pack, file_format, lines, notation, report_unquoted):
            try:
                redacted = pack.redactor.entry(entry, file_format)
            except Unreadable as problem:
                report_unquoted(problem)
            else:
                has_commas = file_format == "jsonl" and notation.decimal == ","
                yield entry, with_decimal_commas(redacted) if has_commas else redacted
    except Unreadable as problem:
        raise pack.redactor.unquoted(problem) from None


def _entries(
    pack: Pack, file_format: Format, lines: Iterator[Line], notation: Notation, report: Report
) -> Iterator[Entry]:
    match file_format:
        case "log":
            return log_entries(lines, pack.entry or EVERY_LINE, report)
        case "csv":
            table = read_table(lines, pack.layout, list(pack.extractor.needs()), report)
            notation.is_separated_by(table.delimiter)
            return table.entries
        case "jsonl":
            return json_entries(lines, report, is_a_log=True)


def _by_extension(name: str) -> Format | None:
    return _EXTENSIONS.get(PurePath(name.lower().removesuffix(".gz")).suffix)


def _by_content(pack: Pack, head: list[Line]) -> Format:
    first = head[0].text.strip()
    if JSON_START.match(first):
        return "jsonl"
    if pack.layout.header_row is not None or SEP_LINE.fullmatch(first):
        return "csv"
    # Commas prove nothing. But a plain log has only `message`, so a pack that needs more expects a table.
    needs = list(pack.extractor.needs())
    if any(need.field != MESSAGE for need in needs):
        return "csv"
    headers = [header_names(head, delimiter) for delimiter in pack.layout.delimiter or DELIMITERS]
    return "csv" if any(need.met_by(names) for need in needs for names in headers) else "log"
