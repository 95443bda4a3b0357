"""What a step's parents state, and the premises that are judged on the parents themselves: counts and windows."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from typing import TypeGuard

from ledger.core.checkers.premises import Count, Window
from ledger.core.checkers.rules import Rule, eliminations, plain_fact, rules_of
from ledger.core.checkers.terms import is_writable, moment, say, written_literal
from ledger.core.checkers.values import (
    NUMBER,
    TIME,
    Binding,
    Fact,
    Fresh,
    Gap,
    Key,
    Literal,
    Quantity,
    Signed,
    Term,
    Value,
    Var,
    evaluate,
    ground,
    match,
    may_coincide,
    microseconds,
)
from ledger.core.checkers.work import Work
from ledger.core.formula.syntax import Atom, Formula, Not
from ledger.core.verification import Parent, Watch
from ledger.core.vocabulary import Label, Role


@dataclass(frozen=True, slots=True)
class Met:
    """`node_ids` are the parents that meet it."""

    node_ids: tuple[int, ...]
    watches: tuple[Watch, ...] = ()
    result: Value | None = None


@dataclass(frozen=True, slots=True)
class Unmet:
    """A premise that no proof may use. Unless that is `certain`, no model may take it to be false either."""

    why: str
    certain: bool = True


class Parents:
    """The formal parents, as facts and as rules, each with the node that it was read from."""

    def __init__(self, parents: Sequence[Parent], now: datetime, work: Work) -> None:
        self.facts: dict[Fact, int] = {}
        self.rules: list[tuple[Rule, Formula]] = []
        self.node_of: dict[Rule, int] = {}
        self.compound: dict[Formula, int] = {}
        self.awaits_window = False
        self._stated: list[tuple[Literal, Parent, Fact | None]] = []
        self._judged: dict[Hashable, Met | Unmet] = {}
        self._now = now
        self._work = work
        for parent in parents:
            if parent.formula is None:
                continue
            if fact := plain_fact(parent.formula):
                self.facts.setdefault(fact, parent.node_id)
                self._stated.append((fact, parent, fact))
                continue
            self.compound.setdefault(parent.formula, parent.node_id)
            for rule in rules_of(parent.formula, work):
                outright = None if rule.premises else rule.head
                if outright and not isinstance(value := ground(outright, {}), Gap):
                    self.facts.setdefault(value, parent.node_id)
                    self._stated.append((value, parent, value))
                    continue
                self.rules.append((rule, parent.formula))
                self.node_of.setdefault(rule, parent.node_id)
                if outright:
                    self._stated.append((outright, parent, None))

    @cached_property
    def definite(self) -> dict[Rule, int]:
        """The rules that conclude one literal, outright or by elimination."""
        return {
            each: node_id
            for rule, node_id in self.node_of.items()
            for each in ([rule] if rule.head else eliminations(rule, self._work))
        }

    def judge(self, premise: Count | Window, binding: Binding) -> Met | Unmet:
        if any(each not in binding for each in premise.inputs) or any(isinstance(v, Fresh) for v in binding.values()):
            return Unmet("at_least, absent and aggregates are never met for an arbitrary value", certain=False)
        fixed = {each: binding[each] for each in premise.inputs}
        instance = (premise, *fixed.values())
        if instance not in self._judged:
            self._judged[instance] = self._judge(premise, fixed)
        return self._judged[instance]

    def _judge(self, premise: Count | Window, fixed: Binding) -> Met | Unmet:
        args: list[Term] = []
        for arg in premise.pattern.args:
            value = arg if isinstance(arg, Var) and arg not in fixed else evaluate(arg, fixed)
            if isinstance(value, Gap):
                return Unmet(f"{say(premise.pattern, fixed)} cannot be calculated", certain=value is Gap.UNDEFINED)
            args.append(value)
        pattern = Signed(premise.pattern.positive, premise.pattern.predicate, tuple(args))
        return self._count(premise, pattern) if isinstance(premise, Count) else self._window(premise, pattern, fixed)

    @cached_property
    def _by_key(self) -> dict[Key, list[tuple[Literal, Parent, Fact | None]]]:
        index = defaultdict(list)
        for entry in self._stated:
            index[entry[0].key].append(entry)
        return index

    def _stating(self, pattern: Literal) -> list[tuple[Parent, Fact | None]]:
        """The parents that state a match, each with that fact, or with None if what it states has variables."""
        entries = self._by_key.get(pattern.key, [])
        self._work.spend(len(entries))
        return [
            (parent, fact)
            for literal, parent, fact in entries
            if (match(pattern, fact, {}) is not None if fact else may_coincide(pattern, literal))
        ]

    def _count(self, count: Count, pattern: Literal) -> Met | Unmet:
        if isinstance(count.within, Quantity):
            return self._events(count.least, pattern, count.within)
        # A parent takes up its claim as well as its origins, so disjoint sets are also different claims.
        takes: dict[frozenset[Hashable], int] = {
            frozenset([fact, *parent.root_origins]): parent.node_id
            for parent, fact in self._stating(pattern)
            if fact and parent.root_origins and _is_one_literal(parent)
        }
        if chosen := _disjoint(count.least, list(takes), self._work):
            return Met(tuple(takes[each] for each in chosen))
        return Unmet(
            f"fewer than {count.least} parents state {say(pattern, {})} in different claims, on evidence that shares "
            "no origin"
        )

    def _events(self, least: int, pattern: Literal, within: Quantity) -> Met | Unmet:
        """One of them is at the pattern's time, so that the time rests on what is counted."""
        *others, end = pattern.args
        events = [
            (time.amount == end.amount, parent.root_origins, parent.node_id)
            for parent, fact in self._stating(Signed(pattern.positive, pattern.predicate, (*others, Var("#time"))))
            if fact and parent.root_origins and _is_one_literal(parent) and isinstance(end, Quantity) and _is_time(end)
            if _is_time(time := fact.args[-1]) and 0 <= end.amount - time.amount <= within.amount
        ]
        for _, origins, latest in (event for event in events if event[0]):
            takes: dict[frozenset[Hashable], int] = {
                each: node_id for _, each, node_id in events if each.isdisjoint(origins)
            }
            self._work.spend(len(events))
            if len(chosen := _disjoint(least - 1, list(takes), self._work)) == least - 1:
                return Met((latest, *(takes[each] for each in chosen)))
        return Unmet(
            f"fewer than {least} parents state {say(pattern, {})} or its like soon before, with no shared origin"
        )

    def _window(self, window: Window, pattern: Literal, fixed: Binding) -> Met | Unmet:
        source, start, end = (evaluate(term, fixed) for term in (window.source, window.start, window.end))
        if not (isinstance(source, str) and _is_time(start) and _is_time(end) and start <= end):
            return Unmet(f"{window.function}(...) needs the name of a source and two times, the earlier first")
        if end.amount > microseconds(self._now):
            self.awaits_window = True
            return Unmet("the window is not over", certain=False)
        if isinstance(cover := self._cover(source, start, end), Signed):
            return Unmet(f"no parent states {say(cover, {})}; a guess or an assumption does not count")
        first, last = moment(start.amount), moment(end.amount - (1 if window.result else 0))
        if not (first and last and all(is_writable(arg) for arg in pattern.args if isinstance(arg, Quantity))):
            return Unmet("the window holds a value that cannot be written exactly, to be watched", certain=False)
        found = [
            (parent, fact)
            for parent, fact in self._stating(pattern)
            if parent.role is Role.EVIDENCE and parent.label is not Label.SPECULATIVE and parent.source == source
            if parent.timestamp is None or first <= parent.timestamp <= last
        ]
        counted = tuple(sorted({parent.node_id for parent, _ in found}))
        watches = (Watch(written_literal(pattern, {}), source, first, last, counted),)
        if window.of is None:
            if found:
                return Unmet(f"{say(pattern, {})} is not absent: node {counted[0]} records it")
            return Met((*cover,), watches)
        records = {}
        for parent, fact in found:
            if parent.timestamp is None:
                return Unmet(f"node {parent.node_id} matches {say(pattern, {})}, but has no timestamp")
            if fact is None or not _is_one_literal(parent):
                return Unmet(f"node {parent.node_id} matches {say(pattern, {})}, but is more than one fact")
            records[fact, parent.origin] = fact.args[window.pattern.args.index(window.of)]
        result = _aggregate(window.function, list(records.values()))
        return result if isinstance(result, Unmet) else Met((*cover, *counted), watches, result)

    def _cover(self, source: str, start: Quantity, end: Quantity) -> list[int] | Fact:
        """The parents that cover a window, or else the `covered` fact that would close its first gap."""
        spans = []
        for parent, fact in self._stating(Signed(True, "covered", (source, Var(""), Var("")))):
            guessed = parent.role is Role.ASSUMPTION or (parent.role is not None and parent.label is Label.SPECULATIVE)
            if fact and not guessed and _is_time(a := fact.args[1]) and _is_time(b := fact.args[2]) and a <= b:
                spans.append((a, b, parent.node_id))
        reached = start
        used: list[int] = []
        for a, b, node_id in sorted(spans):
            if a > reached:
                return Signed(True, "covered", (source, reached, min(a, end)))
            if b >= end:
                return [*used, node_id]
            if b > reached:
                reached = b
                used.append(node_id)
        return Signed(True, "covered", (source, reached, end))


def _is_time(value: Value | Gap) -> TypeGuard[Quantity]:
    return isinstance(value, Quantity) and value.kind == TIME


def _is_one_literal(parent: Parent) -> bool:
    return isinstance(parent.formula.operand if isinstance(parent.formula, Not) else parent.formula, Atom)


def _aggregate(function: str, values: list[Value]) -> Quantity | Unmet:
    if not values:
        return (
            Quantity(NUMBER, 0) if function == "sum" else Unmet(f"the window holds nothing to take the {function} of")
        )
    quantities = [value for value in values if isinstance(value, Quantity)]
    kind, *others = {quantity.kind for quantity in quantities} or [None]
    if kind is None or others or len(quantities) < len(values) or (function == "sum" and kind == TIME):
        return Unmet(f"{function}(...) needs all numbers or all durations; min and max also take all times")
    if function == "sum":
        return Quantity(kind, sum(quantity.amount for quantity in quantities))
    return min(quantities) if function == "min" else max(quantities)


def _disjoint(needed: int, sets: list[frozenset[Hashable]], work: Work) -> list[frozenset[Hashable]]:
    """`needed` of the sets that are pairwise disjoint, or none."""
    sets = sorted(sets, key=len)
    work.spend(sum(map(len, sets)))
    # Disjoint sets have different commonest members. Counting those settles most refusals without a search.
    frequency = Counter(member for each in sets for member in each)
    if len({max(each, key=lambda member: (frequency[member], repr(member))) for each in sets}) < needed:
        return []
    chosen: list[int] = []
    taken: set[Hashable] = set()
    position = 0
    while len(chosen) < needed:
        if len(chosen) + len(sets) - position >= needed:
            work.spend(len(sets[position]))
            if taken.isdisjoint(sets[position]):
                chosen.append(position)
                taken |= sets[position]
        elif chosen:
            position = chosen.pop()
            taken -= sets[position]
        else:
            return []
        position += 1
    return [sets[position] for position in chosen]
