"""A sample as a CSV sheet for a reviewer to fill in, and the way back."""

import csv
import hashlib
import io
import re
from collections.abc import Iterator
from dataclasses import replace
from typing import BinaryIO

from ledger.audit.blind import queries, reports
from ledger.audit.blind.samples import (
    AuditLabel,
    Labelled,
    PacketEvidence,
    PacketStep,
    ReviewPacket,
    Sample,
    SampleKind,
)
from ledger.audit.blind.sheet_labels import Row, read_rows
from ledger.core.vocabulary import Grader
from ledger.db.session import Session
from ledger.errors import BadInput
from ledger.ingest.problems import Unreadable
from ledger.plain import plain
from ledger.text import visible

# Excel keeps 32,767 characters of a cell, and spills the rest into the next row.
_CELL_BYTES = 32_000
_CUT = " … (cut to fit a cell: `ledger audit sheet --json` prints it whole)"
# Where a formula could begin. A spreadsheet that splits on semicolons starts a cell after each, whatever the quotes.
_FORMULA = re.compile(r"""(?:^(?=[\s"]*[=+\-@\uff1d\uff0b\uff0d\uff20])|(?<=;)(?="*[=+\-@]))""")
_ABOUT_AN_ITEM = re.compile(r"item (\d+)(?:\.(\w+))?: (.*)", re.DOTALL)


def write(session: Session, sample_id: int, unlabelled: bool = False) -> str:
    """It begins with a byte-order mark, without which Excel would not read it as UTF-8."""
    sample = reports.sample(session, sample_id)
    if sample.kind is SampleKind.ROUTING:
        shown, blank = ["task"], ["label"]
    else:
        shown = ["claim", "evidence", "assumptions", *(["steps"] if sample.kind is SampleKind.DEEP else [])]
        blank = ["label", "provenance", "failure"]
    sheet = io.StringIO()
    writer = csv.writer(sheet)
    # The last column is never empty, so no program trims a row.
    writer.writerow(["item", *shown, *blank, "sheet"])
    for packet in reports.packets(session, sample_id, unlabelled=unlabelled):
        writer.writerow([packet.item_id, *_cells(packet)[: len(shown)], *[""] * len(blank), _mark(sample)])
    return "\ufeff" + sheet.getvalue()


def read(
    session: Session,
    sample_id: int,
    stream: BinaryIO,
    name: str,
    grader: Grader | str = Grader.HUMAN,
    grader_name: str | None = None,
) -> Labelled:
    """Record all of a sheet's labels, or none. `name` is the file's, for messages."""
    if grader not in (Grader.HUMAN, Grader.MODEL):
        raise BadInput("grader_tier: expected human or model")
    sample = reports.sample(session, sample_id)
    try:
        rows = list(read_rows(stream, sample.kind))
        lines = _lines(rows, sample, {packet.item_id for packet in reports.packets(session, sample_id)})
    except Unreadable as problem:
        raise problem.in_file(name) from None
    if sample.size and not rows:
        raise BadInput(f"{name}: the sheet has no rows")
    try:
        labels = [replace(one, grader_tier=Grader(grader), grader_name=grader_name) for one in lines]
        changes = reports.label(session, labels)
    except BadInput as error:
        about = _ABOUT_AN_ITEM.fullmatch(str(error))
        if about and (line := next((at for one, at in lines.items() if one.item_id == int(about[1])), None)):
            raise Unreadable(line, about[3], about[2]).in_file(name) from None
        raise
    blank = sum(row.label is None for row in rows)
    queued = queries.queued(session, sample_id, Grader(grader), [one.item_id for one in lines])
    return Labelled(reports.sample(session, sample_id), len(lines), blank, tuple(changes), queued=tuple(queued))


def _lines(rows: list[Row], sample: Sample, items: set[int]) -> dict[AuditLabel, int]:
    """Each label once, with its line."""
    first: dict[int, tuple[AuditLabel, int]] = {}
    for line, sheet, label in rows:
        if label is None:
            continue
        if sheet and sheet.lower() != _mark(sample):
            raise Unreadable(line, f"the row was not written for sample {sample.sample_id} of this ledger", "sheet")
        if label.item_id not in items:
            raise Unreadable(line, f"sample {sample.sample_id} has no item {label.item_id}", "item")
        earlier, at = first.setdefault(label.item_id, (label, line))
        if earlier != label:
            raise Unreadable(line, f"line {at} labels item {label.item_id} otherwise", "label")
    return dict(first.values())


def _mark(sample: Sample) -> str:
    """Every ledger has an item 1, and a label that is read into the wrong one could fail a sound step."""
    digest = hashlib.sha256(f"{sample.seed} {sample.drawn_at.timestamp()}".encode()).hexdigest()
    return f"sample-{sample.sample_id}-{digest[:8]}"


def _cells(packet: ReviewPacket) -> list[str]:
    evidence = [line for one in packet.evidence for line in _evidence(one)]
    if packet.omitted:
        evidence.append(f"({packet.omitted:,} more not shown)")
    claim = ["(erased)"] if packet.claim is None else [packet.claim, *_formula(packet)]
    steps = [line for step in packet.steps for line in _step(step)]
    assumptions = [f"assuming {text}" for text in packet.assumptions]
    return [_cell(lines) for lines in (claim, evidence, assumptions, steps)]


def _evidence(one: PacketEvidence) -> Iterator[str]:
    times = {"at": one.timestamp, "valid from": one.valid_from, "valid until": one.valid_until}
    where = [f"{one.source} ({one.source_kind})", one.source_ref, *(f"{k} {plain(t)}" for k, t in times.items() if t)]
    yield f"{one.name} ({one.role}): {one.claim}"
    yield from _formula(one)
    yield f"    from {', '.join(filter(None, where))}"
    if one.excerpt and one.excerpt != one.claim:
        yield from (f"    | {line}" for line in one.excerpt.split("\n"))


def _step(step: PacketStep) -> Iterator[str]:
    assuming = "".join(f", assuming {text}" for text in step.assumptions)
    yield f"{step.name} (from {', '.join(step.parents)}{assuming}): {step.claim}"
    yield from _formula(step)


def _formula(one: ReviewPacket | PacketEvidence | PacketStep) -> Iterator[str]:
    if one.formula and one.formula != one.claim:
        yield f"    formula: {one.formula}"


def _cell(lines: list[str]) -> str:
    """The only line breaks are ours, so stored words cannot pose as another piece of evidence."""
    data = _FORMULA.sub("'", "\n".join(map(visible, lines))).encode()
    return data.decode() if len(data) <= _CELL_BYTES else data[:_CELL_BYTES].decode(errors="ignore") + _CUT
