"""From an entry's fields to its facts and its time."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime

from ledger import limits
from ledger.formula import show
from ledger.formula.syntax import Atom, Not, Number, Text, Time, Value, Variable
from ledger.ingest.clock import Clock
from ledger.ingest.entry import TIMESTAMP, Entry, answers_to, fold
from ledger.ingest.numbers import read_number
from ledger.ingest.problems import Unreadable
from ledger.records.reading import Predicate

PLACEHOLDER = re.compile(r"\{([^{}]*)\}")


@dataclass(frozen=True, slots=True)
class Extract:
    """One `[[extract]]`, checked. `groups` pairs the folded name of each group of `match` with its index."""

    name: str
    field: str
    match: re.Pattern[str] | None
    groups: tuple[tuple[str, int], ...]
    predicate: Predicate
    args: tuple[Value | Variable, ...]
    negated: bool


@dataclass(frozen=True, slots=True)
class Need:
    """A field that a pack cannot do without. `extract` and `key` say where: the index of an extract, and its key."""

    field: str
    purpose: str
    extract: int
    key: str

    def met_by(self, names: Sequence[str]) -> bool:
        return any(answers_to(name, self.field) for name in names)


@dataclass(frozen=True, slots=True)
class Extractor:
    """`timestamp` holds the fields that the pack names for an entry's time: none, if it leaves that to the default."""

    extracts: tuple[Extract, ...]
    timestamp: tuple[str, ...]
    clock: Clock

    def needs(self) -> Iterator[Need]:
        """Yield the fields that must come from the entries themselves."""
        for index, extract in enumerate(self.extracts):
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

    def apply(self, entry: Entry) -> tuple[tuple[Atom | Not, ...], datetime | None]:
        """Return the entry's facts, each once, and its time. Where there is no fact the time is not read."""
        if entry.is_preamble:
            return (), None
        facts: dict[Atom | Not, None] = {}
        timestamp = None
        for extract in self.extracts:
            found = None if extract.match is None else _search(extract.match, entry, extract.field)
            if extract.match is not None and found is None:
                continue
            scope = _Scope(self, extract, entry, found)
            stamped = scope.timestamp()
            if timestamp and stamped and stamped != timestamp:
                raise Unreadable(entry.line, f"{extract.name} gives the entry a second, different time", TIMESTAMP)
            timestamp = timestamp or stamped
            facts[scope.fact(stamped)] = None
        return tuple(facts), timestamp


def _search(pattern: re.Pattern[str], entry: Entry, field: str) -> re.Match[str] | None:
    if (value := entry.value(field)) is not None:
        return pattern.search(value)
    return next(filter(None, map(pattern.search, entry.within(field))), None)


class _Scope:
    """An entry as one extract sees it: the groups of its match hide fields of the same name."""

    def __init__(self, extractor: Extractor, extract: Extract, entry: Entry, found: re.Match[str] | None) -> None:
        self._extractor = extractor
        self._extract = extract
        self._entry = entry
        self._groups = {} if found is None else {name: found[index] for name, index in extract.groups}

    def timestamp(self) -> datetime | None:
        if fields := self._extractor.timestamp:
            return self._time(" and ".join(fields), " ".join(self._required(field) for field in fields))
        if (text := self._optional(TIMESTAMP)) and text.strip():
            return self._time(TIMESTAMP, text)
        if self._extract.predicate.latest_by is not None:
            reason = f"there is no timestamp, which the latest_by of {self._extract.predicate.name} needs"
            raise Unreadable(self._entry.line, reason, TIMESTAMP)
        return None

    def fact(self, timestamp: datetime | None) -> Atom | Not:
        predicate = self._extract.predicate
        values = [
            self._fill(fold(arg.name), kind, timestamp) if isinstance(arg, Variable) else arg
            for arg, (_, kind) in zip(self._extract.args, predicate.args, strict=True)
        ]
        atom = Atom(predicate.name, tuple(values))
        fact = Not(atom) if self._extract.negated else atom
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
            return Number(read_number(text))
        except ValueError as error:
            raise Unreadable(self._entry.line, str(error), field) from None

    def _is_own_time(self) -> bool:
        """Whether `?timestamp` is the entry's time: it is, unless a field of that name holds something else."""
        return not self._extractor.timestamp or self._optional(TIMESTAMP) is None

    def _time(self, field: str, text: str) -> datetime:
        try:
            return self._extractor.clock.instant(text)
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
        # Writing a fact out costs more than reading it, and few come near the limit. No character takes over 6 bytes.
        most = sum(4 + (len(value.value) if isinstance(value, Text) else limits.NUMBER_DIGITS) for value in values)
        says = predicate.says or ""
        if 6 * (len(f"not {predicate.name}{says}") + most * (1 + says.count("{"))) <= limits.CLAIM_BYTES:
            return
        words = {
            name: value.value if isinstance(value, Text) else show(value)
            for (name, _), value in zip(predicate.args, values, strict=True)
        }
        said = PLACEHOLDER.sub(lambda found: words[found[1]], says)
        if max(len(show(fact).encode()), len(said.encode())) > limits.CLAIM_BYTES:
            sizes = {
                fold(arg.name): len(word)
                for arg, word in zip(self._extract.args, words.values(), strict=True)
                if isinstance(arg, Variable)
            }
            reason = f"the fact from {self._extract.name} passes the limit of {limits.CLAIM_BYTES} bytes for a claim"
            raise Unreadable(self._entry.line, reason, max(sizes, key=sizes.__getitem__, default=None))
