"""The entries of a log."""

from collections.abc import Iterable, Iterator

from ledger import limits
from ledger.ingest.entry import MESSAGE, Entry, nfc
from ledger.ingest.lines import Line, too_long
from ledger.ingest.patterns import Pattern
from ledger.ingest.problems import Report, Unreadable, stop

EVERY_LINE = Pattern.compile("input.entry", rf"(?P<{MESSAGE}>.+)")


def log_entries(lines: Iterable[Line], pattern: Pattern, report: Report = stop) -> Iterator[Entry]:
    """Yield an entry for each line that `pattern` matches. Lines before the first make a preamble."""
    groups = pattern.groups
    draft: _Draft | None = None
    for line in lines:
        is_lost, found = line.is_lost, None
        if not is_lost and (not line.text or line.text.isspace()):
            if draft is not None:
                draft.hold(line)
            continue
        try:
            found = pattern.match(nfc(line.text), line.number)
        except Unreadable as problem:
            report(problem)
            is_lost = True
        if is_lost:
            # The line may have started an entry, so what follows it must not join the one before.
            if draft is not None:
                yield draft.finish()
            draft = None
        elif found:
            if draft is not None:
                yield draft.finish()
            draft = _Draft(line, {name: value for name, index in groups if (value := found[index]) is not None})
        elif draft is None:
            draft = _Draft(line, None)
        else:
            try:
                draft.extend(line)
            except Unreadable as problem:
                report(problem)
                draft = None
    if draft is not None:
        yield draft.finish()


class _Draft:
    """An entry that later lines may still continue. Blank lines belong to it only if more text follows them."""

    __slots__ = ("_fields", "_first", "_kept", "_rest", "_size")

    def __init__(self, first: Line, fields: dict[str, str] | None) -> None:
        self._first = first
        self._fields = fields
        self._rest: list[str] = []
        self._kept = 0
        self._size = first.size

    def hold(self, line: Line) -> None:
        self._size += 1 + line.size
        if self._size <= limits.EXCERPT_BYTES:
            self._rest.append(line.text)

    def extend(self, line: Line) -> None:
        self.hold(line)
        if self._size > limits.EXCERPT_BYTES:
            raise too_long(self._first.number, f"; input.entry matches no line after it, up to line {line.number}")
        self._kept = len(self._rest)

    def finish(self) -> Entry:
        fields = self._fields or {}
        rest = "\n" + "\n".join(self._rest[: self._kept]) if self._kept else ""
        if MESSAGE in fields:
            fields[MESSAGE] = (fields[MESSAGE] + nfc(rest)).rstrip()
        return Entry(self._first.number, self._first.text + rest, fields.items(), is_preamble=self._fields is None)
