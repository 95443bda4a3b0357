"""Reading the labels of an audit sheet, whatever a spreadsheet has done to it."""

import re
from collections.abc import Iterator
from typing import BinaryIO, NamedTuple

from ledger.audit.blind.samples import AuditLabel, Finding, SampleKind
from ledger.core.vocabulary import Failure
from ledger.ingest.entry import Entry
from ledger.ingest.extract import Need
from ledger.ingest.numbers import plain_number, read_number
from ledger.ingest.opening import lines_of
from ledger.ingest.problems import Unreadable, quoted
from ledger.ingest.table import Layout, read_table

_NEEDS = (Need("item", "a sheet", 0, "item"), Need("label", "a sheet", 0, "label"))
# The reader advises a change to the pack, and a sheet has none.
_PACK_ADVICE = re.compile(r"; (?:to skip it, )?set input\..*")
# A number may come back formatted: 1,204 or 1 204 or 1204.00.
_WHOLE = re.compile(r"'?([0-9]{1,18}|[0-9]{1,3}(?:[,. '\u2019][0-9]{3}){1,5})(?:[.,]0{1,2})?")


def _key(words: str) -> str:
    return re.sub(r"[\W_]", "", words.casefold())


_FINDINGS = {
    **{_key(prefix + finding): finding for finding in SampleKind.ROUTING.findings for prefix in ("", "solver")},
    **{_key(finding): finding for finding in SampleKind.RANDOM.findings},
    _key("partially supported"): Finding.OVERSTATED,
    _key("partially supported / overstated"): Finding.OVERSTATED,
    _key("can't evaluate"): Finding.CANNOT_EVALUATE,
    _key("cannot evaluate from recorded evidence"): Finding.CANNOT_EVALUATE,
}
_FAILURES = {_key(words): tag for tag in Failure for words in (tag, tag.description, f"{tag} {tag.description}")}


class Row(NamedTuple):
    """`label` is None if the row was left blank, and `sheet` if that column was deleted."""

    line: int
    sheet: str | None
    label: AuditLabel | None


def read_rows(stream: BinaryIO, kind: SampleKind) -> Iterator[Row]:
    """Raises `Unreadable`."""
    try:
        # All that is read is ASCII, so it does not matter in which code page the evidence was saved.
        for entry in read_table(lines_of(stream, "utf-8", Layout(), _NEEDS)[0], Layout(totals=False), _NEEDS).entries:
            yield Row(entry.line, entry.value("sheet") or None, _label(entry, kind))
    except Unreadable as problem:
        raise Unreadable(problem.line, _PACK_ADVICE.sub("", str(problem)), problem.field) from None


def _label(entry: Entry, kind: SampleKind) -> AuditLabel | None:
    item, word, score, tag = (
        (entry.value(column) or "").strip() for column in ("item", "label", "provenance", "failure")
    )
    if not (word or score or tag):
        return None
    if not (number := _WHOLE.fullmatch(item)):
        raise Unreadable(entry.line, f"{quoted(item)} is not an item's number", "item")
    finding = _FINDINGS.get(_key(word))
    if finding is None or finding not in kind.findings:
        said = f"{quoted(word)} is not a label here" if word else "the row has a score or a tag, but no label"
        raise Unreadable(entry.line, f"{said}; expected one of {', '.join(kind.findings)}", "label")
    if tag and _key(tag) not in _FAILURES:
        raise Unreadable(entry.line, f"{quoted(tag)} is not a tag from R-1 to R-{len(Failure)}", "failure")
    provenance = _share(entry.line, score) if score else None
    return AuditLabel(int(re.sub(r"\D", "", number[1])), finding, provenance, _FAILURES.get(_key(tag)))


def _share(line: int, text: str) -> float:
    # No share has thousands, so a comma can only be the decimal mark.
    number = plain_number(text.removesuffix("%").strip().replace(",", "."))
    if number is None or not 0 <= (share := read_number(number) / (100 if text.endswith("%") else 1)) <= 1:
        raise Unreadable(line, f"{quoted(text)} is not from 0 to 1, or 0% to 100%", "provenance")
    return float(share)
