"""Rules from a library: the instances of its rules whose premises are at hand."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from ledger.core.record import parse_once
from ledger.logic.abduction.literals import Bindings, Implication, Kind, Literal, by_kind
from ledger.logic.abduction.results import AbducedRule, Library, LibraryRule
from ledger.logic.abduction.search import Exhausted, Suggestion

MOST_PAIRS = 1_000_000


class Shelf:
    """A library, indexed by its rules' first premises. Many searches may share one."""

    def __init__(self, library: Library) -> None:
        self.entries = {entry.id: entry for entry in library.rules}
        self.starting: dict[Kind | None, list[tuple[LibraryRule, Implication]]] = defaultdict(list)
        for entry in library.rules:
            rule = Implication.of(parse_once(entry.formula))
            self.starting[rule.premises[0].kind if rule.premises else None].append((entry, rule))


class FromLibrary:
    """A `RuleSource`."""

    def __init__(self, shelf: Shelf) -> None:
        self._shelf = shelf
        self._tried: dict[tuple[str, Literal | None], set[Literal | None]] = defaultdict(set)
        self._pairs = 0

    def suggest(self, literals: Sequence[Literal], kept: Sequence[AbducedRule]) -> Iterator[Suggestion]:
        index = by_kind(literals)
        for first in (*literals, None):
            for entry, rule in self._shelf.starting.get(first.kind if first else None, ()):
                tried = self._tried[entry.id, first]
                for second in index[rule.premises[1].kind] if len(rule.premises) > 1 else (None,):
                    if second in tried:
                        continue
                    tried.add(second)
                    self._pairs += 1
                    if self._pairs > MOST_PAIRS:
                        raise Exhausted
                    if instance := _instance(rule, [fact for fact in (first, second) if fact]):
                        yield Suggestion(instance, entry.id, entry.source_span)

    def commonsense(self, suggestion: Suggestion) -> float:
        return self._shelf.entries[suggestion.origin].commonsense

    def relevance(self, suggestion: Suggestion, kept: Sequence[AbducedRule]) -> float:
        return self._shelf.entries[suggestion.origin].relevance


def _instance(rule: Implication, facts: Sequence[Literal]) -> Implication | None:
    bindings: Bindings = {}
    for premise, fact in zip(rule.premises, facts, strict=True):
        if (extended := premise.match(fact, bindings)) is None:
            return None
        bindings = extended
    return Implication(tuple(dict.fromkeys(facts)), rule.conclusion.under(bindings)) if rule.applies(bindings) else None
