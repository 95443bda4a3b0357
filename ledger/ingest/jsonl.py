"""The entries of a file of JSON objects: one a line, spread over lines, or in an array."""

import json
import re
from collections.abc import Iterable, Iterator

from ledger import limits
from ledger.ingest.entry import Entry, fold, nfc
from ledger.ingest.lines import Line, too_long
from ledger.ingest.problems import Report, Unreadable, stop, syntax_hint
from ledger.text import storable

JSON_START = re.compile(r"\s*(?:\{|\[\s*(?:\{|\]?\s*$))")

_JSON_LINE = re.compile(r'\{(?![\'\d])|\s*(?:$|[,[]?\s*\{\s*(?:"|$))|[,[]\s*]?\s*$')
_ESCAPE = re.compile(r"\\(?:x[0-9a-fA-F]{2}|.)")
# A string, which may be left open, or else one character.
_TOKEN = re.compile(r'"(?:[^"\\]++|\\.)*+"?|\S')
_NESTING = {"{": 1, "[": 1, "}": -1, "]": -1}
# Numbers stay as they are spelled, so none passes through a float. Objects become tuples, which keep repeated keys.
_DECODER = json.JSONDecoder(parse_float=str, parse_int=str, parse_constant=str, object_pairs_hook=tuple)
_COMMA_DECODER = json.JSONDecoder(
    parse_float=lambda text: text.replace(".", ","), parse_int=str, parse_constant=str, object_pairs_hook=tuple
)


def json_entries(lines: Iterable[Line], report: Report = stop, is_a_log: bool = False) -> Iterator[Entry]:
    """Yield an entry for each object. Only one is held at a time, even from an array.

    If it `is_a_log`, lines between the objects that are not JSON, such as a stack trace, are left out with a warning.
    """
    cutter, stray, has_objects = _Cutter(report), None, False
    for line in lines:
        if is_a_log and cutter.is_idle and not _JSON_LINE.match(line.text):
            stray = stray or line
            report(Unreadable(line.number, "this is not JSON, and is left out", is_minor=True))
            continue
        has_objects = has_objects or "{" in line.text
        if line.text.startswith("{") and line.text.endswith("}") and (entry := _whole(line)):
            if not cutter.size:
                yield entry
                continue
            if not cutter.awaits_an_item():
                cutter.give_up()
                yield entry
                continue
        for text in cutter.feed(line):
            try:
                yield _entry(text)
            except Unreadable as problem:
                report(problem)
    if stray and not has_objects:
        report(Unreadable(stray.number, "malformed JSON: no line starts an object", unfinished=True))
    cutter.finish()


def with_decimal_commas(entry: Entry) -> Entry:
    """JSON's own numbers have a point, whatever a pack says of those in strings. Respell them to agree with it."""
    return _entry(Line(entry.line, entry.excerpt, 0), _COMMA_DECODER)


def _whole(line: Line) -> Entry | None:
    try:
        return _entry(line)
    except Unreadable:
        return None


def _entry(line: Line, decoder: json.JSONDecoder = _DECODER) -> Entry:
    return Entry(line.number, line.text, _flatten(line, _parse(line, decoder)))


class _Cutter:
    """Finds where objects begin and end by counting brackets. What is inside them is for the decoder to judge."""

    def __init__(self, report: Report) -> None:
        self.size = 0
        self._report = report
        self._array_line: int | None = None
        self._first = self._depth = 0
        self._held: list[str] = []

    @property
    def is_idle(self) -> bool:
        return not self._held and self._array_line is None

    def feed(self, line: Line) -> Iterator[Line]:
        """Yield each object that ends on this line, as if it were one line."""
        start = 0
        if line.is_lost and self._depth:
            self._hold("", line.size)
            return
        for token in _TOKEN.finditer(line.text):
            if self._depth:
                self._depth += _NESTING.get(token[0], 0)
                if not self._depth:
                    self._hold(line.text[start : token.end()])
                    if not (whole := self._take()).is_lost:
                        yield whole
            elif token[0] == "{":
                self._first, self._depth, start = line.number, 1, token.start()
            elif token[0] == ("[" if self._array_line is None else "]"):
                self._array_line = line.number if self._array_line is None else None
            elif token[0] != ",":
                reason = f"malformed JSON: each entry must be an object, and none starts at column {token.start() + 1}"
                self._report(Unreadable(line.number, reason + syntax_hint(line.text, token.start())))
                if self._array_line == line.number:
                    self._array_line = None
                return
        if self._depth:
            self._hold(line.text[start:])

    def awaits_an_item(self) -> bool:
        """Whether a whole object on a line of its own is part of the open one. If not, that one was cut short."""
        return self._held[-1].rstrip().endswith(("[", ",") if len(self._held) > 1 else "[")

    def give_up(self, *, unfinished: bool = False) -> None:
        try:
            if not (text := self._take()).is_lost:
                _parse(text)
        except Unreadable as problem:
            problem.unfinished = unfinished
            self._report(problem)

    def finish(self) -> None:
        if self._held:
            self.give_up(unfinished=True)
        elif self._array_line is not None:
            reason = "malformed JSON: the array is never closed; is the file cut short?"
            self._report(Unreadable(self._array_line, reason, unfinished=True))

    def _hold(self, text: str, lost: int = 0) -> None:
        """An object that is too long is still followed to its end, or those inside it would be read as entries."""
        did_fit = self.size <= limits.EXCERPT_BYTES
        self.size += len(text.encode()) + lost + bool(self._held)
        self._held.append(text)
        if self.size > limits.EXCERPT_BYTES:
            del self._held[1:-1]
            if did_fit:
                hint = "; is a bracket left open?"
                self._report(too_long(self._first, hint))

    def _take(self) -> Line:
        text = Line(self._first, "\n".join(self._held), self.size)
        self._held, self.size, self._depth = [], 0, 0
        return text


def decodable(text: str) -> str:
    """An invalid byte was decoded as `\\xff`, which JSON lacks. With its backslash escaped, it stays visible."""
    if "\\x" not in text:
        return text
    return _ESCAPE.sub(lambda found: "\\" + found[0] if len(found[0]) > 2 else found[0], text)


def _parse(line: Line, decoder: json.JSONDecoder = _DECODER) -> object:
    text = decodable(line.text)
    try:
        return decoder.decode(text)
    except json.JSONDecodeError as error:
        place = f"column {error.colno}" + (f" of line {line.number + error.lineno - 1}" if error.lineno > 1 else "")
        hint = "; is the object cut short?" if error.pos == len(text) else syntax_hint(text, error.pos)
        raise Unreadable(line.number, f"malformed JSON: {error.msg.removesuffix(' at')} at {place}{hint}") from None
    except RecursionError:
        raise Unreadable(line.number, "the JSON is nested too deeply") from None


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
