"""Takes secrets out of entries, before anything is hashed, extracted, quoted or written down."""

import csv
import io
import json
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from functools import lru_cache

from ledger import limits
from ledger.ingest.entry import MESSAGE, Entry, answers_to, fold, nfc
from ledger.ingest.jsonl import decodable, json_entries
from ledger.ingest.lines import Line, too_long
from ledger.ingest.patterns import Pattern
from ledger.ingest.problems import Unreadable
from ledger.ingest.schema import Format
from ledger.redaction import MARK, Span, masked

SECRET = "secret"

_MOST_CLEAN = 4096
_NAMING = re.compile(r"(?P<place>[0-9]{1,9})|(?P<stem>.*)(?:name|key)|field|header|k")

_JSON_TOKEN = re.compile(r'"(?:[^"\\]++|\\.)*+"|[{}\[\]]|[^\s,:{}\[\]"]+')
_QUOTATION = re.compile(r"""(?<!\w)(['"])(?:\\.|(?!\1).)*\1""")


@dataclass(frozen=True, slots=True)
class Redactor:
    """`fields` are folded names, in which `*` is any text. `start` is a log's `input.entry`."""

    patterns: tuple[Pattern, ...]
    fields: tuple[str, ...]
    start: Pattern
    # Short texts in which no pattern finds anything. Keys and many values recur on every row.
    _clean: set[str] = field(default_factory=set, compare=False, repr=False)

    @property
    def rules(self) -> set[str]:
        return {*self.fields, *(pattern.compiled.pattern for pattern in self.patterns)}

    def entry(self, entry: Entry, file_format: Format) -> Entry:
        if not self.patterns and not self.fields:
            return entry
        redacted = {"log": self._log_entry, "csv": self._row, "jsonl": self._object}[file_format](entry)
        if redacted is not entry and len(redacted.excerpt.encode()) > limits.EXCERPT_BYTES:
            raise too_long(entry.line, ", once it is redacted")
        return redacted

    def unquoted(self, problem: Unreadable) -> Unreadable:
        """Word a fault in text that is not yet redacted: what was taken for a header may be a row of secrets."""
        if self.patterns or self.fields:
            problem.args = (_QUOTATION.sub(lambda found: found[0] if len(found[0]) <= 4 else MARK, str(problem)),)
        return problem

    def text(self, text: str, line: int = 1) -> str:
        composed = nfc(text)
        spans = self._spans(composed, line)
        return masked(composed, spans) if spans else text

    def _spans(self, text: str, line: int) -> list[Span]:
        return [span for _, span in self._secrets(text, line)]

    def _secrets(self, text: str, line: int) -> list[tuple[int, Span]]:
        """Return where each match starts, and the place of its secret."""
        if text in self._clean:
            return []
        # Every pattern sees the original, so none can hide from another the words that announce a secret.
        secrets = [
            (found.start(), span)
            for pattern in self.patterns
            for found in pattern.every(text, line)
            for span in found.spans(dict(pattern.groups).get(SECRET, 0)) or [found.span()]
            if span[0] < span[1]
        ]
        if not secrets and len(text) < 100:
            if len(self._clean) >= _MOST_CLEAN:
                self._clean.clear()
            self._clean.add(text)
        return secrets

    def _hides(self, name: str) -> bool:
        # Short names recur on every row. Long ones would let a file decide how much the cache holds.
        return (_cached_among if len(name) < 100 else _among)(self.fields, name)

    def _log_entry(self, entry: Entry) -> Entry:
        text = nfc(entry.excerpt)
        spans = self._spans(text, entry.line)
        if not spans and not self.fields:
            return entry
        # Fields are cut from the original, since the mark may not be what `entry` expects in a secret's place.
        found = None if entry.is_preamble else self.start.match(text.partition("\n")[0], entry.line)
        places = {name: found.span(i) for name, i in self.start.groups if found[i] is not None} if found else {}
        rest = (len(text.partition("\n")[0]), len(text))
        pieces = {name: [place, rest] if name == MESSAGE else [place] for name, place in places.items()}
        spans += [span for name in pieces if self._hides(name) for span in pieces[name] if span[0] < span[1]]
        if not spans:
            return entry
        fields = [(name, "".join(masked(text, spans, *span) for span in pieces[name])) for name in pieces]
        fields = [(name, value.rstrip() if name == MESSAGE else value) for name, value in fields]
        return Entry(entry.line, masked(text, spans), fields, is_preamble=entry.is_preamble)

    def _row(self, entry: Entry) -> Entry:
        for wanted in self.fields:
            if "*" not in wanted and not any(names_field(wanted, name) for name, _ in entry.fields):
                raise Unreadable(entry.line, "no column has this name, which the pack redacts", wanted)
        fields = [
            (name, MARK if value and self._hides(name) else self.text(value, entry.line))
            for name, value in entry.fields
        ]
        if fields == list(entry.fields):
            return entry
        excerpt = io.StringIO()
        csv.writer(excerpt).writerow(value for _, value in fields)
        return Entry(entry.line, excerpt.getvalue().removesuffix("\r\n"), fields)

    def _object(self, entry: Entry) -> Entry:
        text, pieces, done = entry.excerpt, [], 0
        for (start, end), replacement in self._json_edits(text, entry.line, self._named_beside(entry)):
            pieces += [text[done:start], json.dumps(replacement, ensure_ascii=False)]
            done = end
        if not pieces:
            return entry
        # An escape may have spelt half a surrogate pair, which goes back to being an escape.
        data = ("".join(pieces) + text[done:]).encode(errors="backslashreplace")
        return next(json_entries([Line(entry.line, data.decode(), len(data))]))

    def _named_beside(self, entry: Entry) -> set[str]:
        """The paths of values that a value names, as in ["Cookie", "a"] and {"name": "PASSWORD", "value": "a"}."""
        paths = set()
        for path, value in entry.fields:
            parent, dot, key = path.rpartition(".")
            if (named := _NAMING.fullmatch(key)) and " " not in value and self._hides(fold(value)):
                if named["place"] is None:
                    paths |= {parent + dot + (named["stem"] or "") + other for other in ("value", "values", "val", "v")}
                elif len(value) > 4:  # "auth" and "pass" are common tags.
                    paths.add(f"{parent}{dot}{int(key) + 1}")
        return paths

    def _json_edits(self, text: str, line: int, hidden: set[str]) -> Iterator[tuple[Span, str]]:
        """Yield the place of each key or value to replace, and its new text. `text` is known to be well formed."""
        tokens = _JSON_TOKEN.finditer(text)
        # The path of each open object or array, and for an array the number of its items so far.
        opened: list[tuple[str, int | None]] = []
        key, path = None, ""
        for token in tokens:
            if token[0] in ("}", "]"):
                opened.pop()
                continue
            prefix, items = opened[-1] if opened else ("", 0)
            if items is None and key is None:
                key, word = token, _json_text(token[0])
                path = prefix + fold(word)
                if (redacted := self.text(word, line)) != word:
                    yield token.span(), redacted
                continue
            if opened and items is not None:
                path, opened[-1] = f"{prefix}{items}", (prefix, items + 1)
            if (
                opened
                and token[0] != "null"
                and (path in hidden or self._hides(path) or self._announces(key, token, line))
            ):
                yield (token.start(), _end_of_value(token, tokens)), MARK
            elif token[0] in ("{", "["):
                opened.append((path + "." if opened else "", None if token[0] == "{" else 0))
            elif (redacted := self.text(word := _json_text(token[0]), line)) != word:
                yield token.span(), redacted
            key = None

    def _announces(self, key: re.Match[str] | None, value: re.Match[str], line: int) -> bool:
        """Whether a pattern for the file's own text, such as `"pin": \\d+`, runs from the key into the value."""
        if key is None:
            return False
        member, split = key.string[key.start() : value.end()], value.start() - key.start()
        return any(start <= split < end for start, (_, end) in self._secrets(member, line))


def names_field(wanted: str, name: str) -> bool:
    """Whether a `redact.field` takes the field `name`: by its whole path, or by its last key at any depth."""
    if "*" in wanted:
        return fnmatchcase(name, wanted) or fnmatchcase(name, "*." + wanted)
    return answers_to(name, wanted) or name.endswith("." + wanted) or answers_to(name.rpartition(".")[2], wanted)


def _among(fields: tuple[str, ...], name: str) -> bool:
    return any(names_field(wanted, name) for wanted in fields)


_cached_among = lru_cache(maxsize=4096)(_among)


def _json_text(token: str) -> str:
    return str(json.loads(decodable(token))) if "\\" in token else token.strip('"')


def _end_of_value(token: re.Match[str], rest: Iterator[re.Match[str]]) -> int:
    depth = 0
    while depth := depth + (token[0] in ("{", "[")) - (token[0] in ("}", "]")):
        token = next(rest)
    return token.end()
