"""From an entry's fields to its facts and its time."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import datetime
from functools import cached_property
from zoneinfo import ZoneInfo

from ledger import limits
from ledger.core.formula import show
from ledger.core.formula.syntax import Atom, Not, Number, Text, Time, Value, Variable
from ledger.ingest.clock import Clock
from ledger.ingest.entry import TIMESTAMP, Entry, answers_to, fold
from ledger.ingest.formats import TimeFormats
from ledger.ingest.matcher import search
from ledger.ingest.numbers import Notation
from ledger.ingest.patterns import Match, Pattern
from ledger.ingest.problems import Unreadable
from ledger.ingest.readings import Predicate
from ledger.ingest.timeline import Timeline
from ledger.redaction import MARK

PLACEHOLDER = re.compile(r"\{([^{}]*)\}")


@dataclass(frozen=True)
class Extract:
    """One `[[extract]]`, checked. `groups` pairs the folded name of each group of `match` with its index."""

    name: str
    field: str
    match: Pattern | None
    groups: tuple[tuple[str, int], ...]
    predicate: Predicate
    args: tuple[Value | Variable, ...]
    negated: bool
    where: tuple[tuple[str, Pattern], ...] = ()

    @cached_property
    def slots(self) -> tuple[tuple[str | Value, str], ...]:
        """For each argument, the field that fills it or its fixed value, and its type."""
        return tuple(
            (fold(arg.name) if isinstance(arg, Variable) else arg, kind)
            for arg, (_, kind) in zip(self.args, self.predicate.args, strict=True)
        )

    @cached_property
    def room(self) -> int:
        """With no more characters in its texts, a fact is within the limit for a claim. None takes over 6 bytes."""
        name, says = self.predicate.name, self.predicate.says or ""
        others = sum(4 if kind == "text" else 4 + limits.NUMBER_DIGITS for _, kind in self.slots)
        return (limits.CLAIM_BYTES // 6 - len(f"not {name}{says}")) // (1 + says.count("{")) - others


@dataclass(frozen=True, slots=True)
class Need:
    """A field that a pack cannot do without. `extract` and `key` say where: the index of an extract, and its key."""

    field: str
    purpose: str
    extract: int
    key: str
    aliases: tuple[str, ...] = ()

    def met_by(self, names: Sequence[str]) -> bool:
        return any(answers_to(name, field) for name in names for field in (self.field, *self.aliases))


@dataclass(frozen=True, slots=True)
class Extractor:
    """`timestamp` holds the fields that the pack names for an entry's time: none, if it leaves that to the default.

    `aliases` pairs a field with the others that may stand in for it. `formats`, if any, read times in place of `clock`.
    """

    extracts: tuple[Extract, ...]
    timestamp: tuple[str, ...]
    clock: Clock
    aliases: tuple[tuple[str, tuple[str, ...]], ...] = ()
    formats: TimeFormats | None = None
    decimal: str | None = None
    year: int | None = None

    def timeline(self, may_grow: bool = False) -> Timeline:
        return Timeline(self.formats or self.clock, self.year, may_grow)

    def needs(self) -> Iterator[Need]:
        """Yield the fields that must come from the entries themselves."""
        aliases = dict(self.aliases)
        return (replace(need, aliases=aliases.get(need.field, ())) for need in self._needs())

    def _needs(self) -> Iterator[Need]:
        for index, extract in enumerate(self.extracts):
            yield from (Need(field, f"the where of {extract.name}", index, "where") for field, _ in extract.where)
            if extract.match is not None:
                yield Need(extract.field, f"the match of {extract.name}", index, "match")
            wanted = [(fold(arg.name), f"?{arg.name}") for arg in extract.args if isinstance(arg, Variable)]
            if self.timestamp:
                wanted = [(field, purpose) for field, purpose in wanted if field != TIMESTAMP]
                wanted += [(field, "input.timestamp") for field in self.timestamp]
            elif extract.predicate.latest_by is not None:
                wanted.append((TIMESTAMP, f"the latest_by of {extract.predicate.name}"))
            groups = dict(extract.groups)
            yield from (Need(field, purpose, index, "formula") for field, purpose in wanted if field not in groups)

    def apply(
        self, entry: Entry, notation: Notation, timeline: Timeline
    ) -> tuple[tuple[Atom | Not, ...], datetime | None]:
        """Return the entry's facts, each once, and its time. Where there is no fact the time is not checked."""
        if entry.is_preamble:
            return (), None
        facts: list[Atom | Not] = []
        timestamp = None
        entry = self._with_aliases(entry) if self.aliases else entry
        for extract in self.extracts:
            if extract.where and not all(_search(pattern, entry, field, notation) for field, pattern in extract.where):
                continue
            found = None if extract.match is None else _search(extract.match, entry, extract.field, notation)
            if extract.match is not None and found is None:
                if extract.where and entry.value(extract.field) is None and not entry.within(extract.field):
                    raise Unreadable(
                        entry.line, f"{extract.name} needs a value here, but it is missing or null", extract.field
                    )
                continue
            scope = _Scope(self, extract, entry, found, notation, timeline)
            stamped = scope.timestamp()
            if timestamp and stamped and stamped != timestamp:
                raise Unreadable(entry.line, f"{extract.name} gives the entry a second, different time", TIMESTAMP)
            timestamp = timestamp or stamped
            if (fact := scope.fact(stamped)) not in facts:
                facts.append(fact)
        if timestamp is None and (self.year or isinstance(self.clock.zone, ZoneInfo)):
            with suppress(ValueError, Unreadable):
                text = " ".join(entry.value(field) or "" for field in self.timestamp or [TIMESTAMP])
                timeline.instant(text, entry.line, is_used=False)
        return tuple(facts), timestamp

    def _with_aliases(self, entry: Entry) -> Entry:
        added = []
        for field, others in self.aliases:
            if entry.value(field) is None:
                values = (value for value in map(entry.value, others) if value is not None)
                # Loggers write "msg": "" beside the key that says what happened.
                if (first := next(values, None)) is not None:
                    added.append((field, first or next(filter(None, values), "")))
        return Entry(entry.line, entry.excerpt, [*entry.fields, *added]) if added else entry


def _search(pattern: Pattern, entry: Entry, field: str, notation: Notation) -> Match | None:
    if (value := entry.value(field)) is not None:
        return search(pattern, value, notation, entry.line, field)
    return next(
        filter(None, (search(pattern, value, notation, entry.line, field) for value in entry.within(field))), None
    )


class _Scope:
    """An entry as one extract sees it: the groups of its match hide fields of the same name."""

    __slots__ = ("_entry", "_extract", "_extractor", "_groups", "_notation", "_timeline")

    def __init__(
        self,
        extractor: Extractor,
        extract: Extract,
        entry: Entry,
        found: Match | None,
        notation: Notation,
        timeline: Timeline,
    ) -> None:
        self._timeline = timeline
        self._notation = notation
        self._extractor = extractor
        self._extract = extract
        self._entry = entry
        self._groups = {} if found is None else {name: found[index] for name, index in extract.groups}

    def timestamp(self) -> datetime | None:
        if fields := self._extractor.timestamp:
            return self._time(" and ".join(fields), " ".join(self._required(field) for field in fields), is_own=True)
        if (text := self._optional(TIMESTAMP)) and text.strip():
            return self._time(TIMESTAMP, text, is_own=True)
        if self._extract.predicate.latest_by is not None:
            reason = f"there is no timestamp, which the latest_by of {self._extract.predicate.name} needs"
            raise Unreadable(self._entry.line, reason, TIMESTAMP)
        return None

    def fact(self, timestamp: datetime | None) -> Atom | Not:
        predicate = self._extract.predicate
        values: list[Value] = []
        characters = 0
        for filler, kind in self._extract.slots:
            values.append(value := self._fill(filler, kind, timestamp) if isinstance(filler, str) else filler)
            if isinstance(value, Text):
                characters += len(value.value)
        for (name, _), value in zip(predicate.args, values, strict=True) if predicate.latest_by else ():
            if name in (predicate.latest_by or ()) and isinstance(value, Text) and MARK in value.value:
                reason = f"the latest_by of {predicate.name} cannot tell redacted values apart"
                raise Unreadable(self._entry.line, reason, name)
        atom = Atom(predicate.name, tuple(values))
        fact = Not(atom) if self._extract.negated else atom
        # Writing a fact out costs more than reading it, and few come near the limit.
        if characters > self._extract.room:
            self._check_size(fact, values)
        return fact

    def _fill(self, field: str, kind: str, timestamp: datetime | None) -> Value:
        if kind == "time" and field == TIMESTAMP and timestamp is not None and self._is_own_time():
            return Time(timestamp)
        text = self._required(field)
        if kind == "text":
            return Text(text)
        if kind == "time":
            return Time(self._time(field, text))
        try:
            return Number(self._notation.read(text))
        except ValueError as error:
            raise Unreadable(self._entry.line, str(error), field) from None

    def _is_own_time(self) -> bool:
        """Whether `?timestamp` is the entry's time: it is, unless a field of that name holds something else."""
        return not self._extractor.timestamp or self._optional(TIMESTAMP) is None

    def _time(self, field: str, text: str, is_own: bool = False) -> datetime:
        try:
            return self._timeline.instant(text, self._entry.line) if is_own else self._timeline.reader.instant(text)
        except ValueError as error:
            raise Unreadable(self._entry.line, str(error), field) from None

    def _optional(self, field: str) -> str | None:
        return self._groups[field] if field in self._groups else self._entry.value(field)

    def _required(self, field: str) -> str:
        if (value := self._optional(field)) is not None:
            return value
        if field in self._groups:
            cause = "its group took no part in the match"
        elif self._entry.within(field):
            cause = "it is an object or an array; name a value inside it"
        else:
            cause = "it is missing or null, or its group took no part in the match"
        raise Unreadable(self._entry.line, f"{self._extract.name} needs a value here, but {cause}", field)

    def _check_size(self, fact: Atom | Not, values: Sequence[Value]) -> None:
        predicate = self._extract.predicate
        words = {
            name: value.value if isinstance(value, Text) else show(value)
            for (name, _), value in zip(predicate.args, values, strict=True)
        }
        said = PLACEHOLDER.sub(lambda found: words[found[1]], predicate.says or "")
        if max(len(show(fact).encode()), len(said.encode())) > limits.CLAIM_BYTES:
            sizes = {
                fold(arg.name): len(word)
                for arg, word in zip(self._extract.args, words.values(), strict=True)
                if isinstance(arg, Variable)
            }
            reason = f"the fact from {self._extract.name} passes the limit of {limits.CLAIM_BYTES} bytes for a claim"
            raise Unreadable(self._entry.line, reason, max(sizes, key=sizes.__getitem__, default=None))
