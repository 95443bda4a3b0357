"""Which joins a batch of changes calls for. This is what makes a pass cost what is new, rather than what is stored.

A firing is found when the last of its premises to change is read, so only changes need be looked at:

    a fact that is usable          each premise that it meets, joined with the others
    a rule that is usable          the whole rule
    a belief that has weakened     each rule that concludes it, from the conclusion back
    a record in a window's pattern that rule, for the values that the record fixes and the windows that hold it
    coverage                       each windowed rule, for the windows that the coverage touches
    an erasure                     every rule, since what the erased nodes said can no longer be read
"""

import hashlib
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from functools import cached_property
from itertools import chain
from typing import NamedTuple

from ledger.core.formula import atom_of, is_fact, is_literal
from ledger.core.formula.syntax import Absent, Aggregate, Comparison, Connective, Formula, Term, Time, Variable, Window
from ledger.core.vocabulary import Status
from ledger.rules.clauses import Clause, Pattern, Signature, bind, clauses_of, signature_of
from ledger.rules.joins import EVERY_ID, Facts, Goal
from ledger.rules.premises import Bindings, Changes, Premise, Span
from ledger.rules.strength import ALWAYS, FOREVER
from ledger.rules.timetable import Timetable
from ledger.rules.windows import span_of

_Known = frozenset[tuple[str, Term]]
_Touched = Mapping[tuple[Clause, Window, _Known], list[Span]]


class Task(NamedTuple):
    clause: Clause
    goal: Goal


class Subset(NamedTuple):
    """The supported rules that conclude some predicates. They have a bookmark of their own, by their `name`."""

    heads: frozenset[Signature]

    @property
    def name(self) -> str:
        return hashlib.sha256(repr(sorted(map(repr, self.heads))).encode()).hexdigest()[:16]


class Rulebook:
    """The usable rules, indexed by the predicates that they mention."""

    def __init__(self, rules: Iterable[Premise], subset: Subset | None = None) -> None:
        # A guess unseats nothing that is supported, so no write waits for what follows from one.
        rules = (rule for rule in rules if not subset or rule.standing is Status.SUPPORTED)
        self._rules = {rule.node_id: rule for rule in sorted(rules, key=lambda rule: rule.node_id)}
        clauses = (clause for rule in self._rules.values() for clause in clauses_of(rule.node_id, rule.formula))
        self.clauses = [clause for clause in clauses if not subset or signature_of(clause.head) in subset.heads]
        self._windowed = [clause for clause in self.clauses if clause.windows]
        self._needing: dict[Signature, list[tuple[Clause, int]]] = defaultdict(list)
        self._watching: dict[Signature, list[tuple[Clause, Absent | Aggregate]]] = defaultdict(list)
        self._concluding: dict[Signature, list[Clause]] = defaultdict(list)
        for clause in self.clauses:
            self._concluding[signature_of(clause.head)].append(clause)
            for place, literal in enumerate(clause.literals):
                self._needing[signature_of(literal)].append((clause, place))
            for premise in clause.windows:
                self._watching[signature_of(premise.window.pattern)].append((clause, premise))

    def rule(self, rule_id: int) -> Premise | None:
        return self._rules.get(rule_id)

    @cached_property
    def growing(self) -> dict[bool, set[int]]:
        """The rules that compute values which may come back to them: among the supported (False), and among all."""
        supported = {clause for clause in self.clauses if self._rules[clause.rule_id].standing is Status.SUPPORTED}
        return {
            conditional: {clause.rule_id for clause in among if clause.computes and self._feeds_itself(clause, among)}
            for conditional, among in ((False, supported), (True, set(self.clauses)))
        }

    @cached_property
    def metered(self) -> bool:
        return bool(self.growing[True]) or any(rule.unvouched for rule in self._rules.values())

    def _feeds_itself(self, clause: Clause, among: set[Clause]) -> bool:
        seen: set[Clause] = set()
        waiting = [clause]
        while waiting and clause not in seen:
            found = {each for need in waiting.pop().needs for each in self.concluding(need) if each in among} - seen
            seen |= found
            waiting += found
        return clause in seen

    def concluding(self, literal: Pattern) -> list[Clause]:
        return self._concluding.get(signature_of(literal), [])

    def predicates(self, through: int) -> set[str]:
        """Those whose facts matter to the rules that last changed by `through`."""
        clauses = [clause for clause in self.clauses if self._changed(clause) <= through]
        watched = [premise.window.pattern for clause in clauses for premise in clause.windows]
        patterns = chain(watched, *(clause.literals for clause in clauses))
        return {atom_of(pattern).predicate for pattern in patterns} | ({"covered"} if watched else set())

    def tasks(self, changes: Changes, timetable: Timetable) -> tuple[list[Task], Facts]:
        """The joins to make, and the facts to make them over."""
        after = 0 if changes.erasure else changes.after
        whole = [Task(c, Goal(c.plan(), {})) for c in self.clauses if after < self._changed(c) <= changes.through]
        earlier = {clause for clause in self.clauses if self._changed(clause) <= after}
        recent: dict[Signature, list[Premise]] = defaultdict(list)
        from_facts: list[Task] = []
        for node in changes.facts:
            if node.usable and node.change_id <= changes.through and is_literal(fact := node.formula):
                recent[signature := signature_of(fact)].append(node)
                for clause, place in self._needing.get(signature, ()):
                    if clause in earlier and (bindings := bind(clause.literals[place], fact)) is not None:
                        plan = clause.plan(bindings, without=place)
                        from_facts.append(Task(clause, Goal(plan, bindings, (node,), since=node.node_id)))
        others = self._for_losses(changes)
        if self._windowed:
            coverage = [span for node in changes.facts if (span := span_of(node.formula))]
            others = chain(others, _touching(self._windows_of(changes), timetable), self.touching(coverage, timetable))
        return whole + from_facts + [task for task in others if task.clause in earlier], Facts(changes.after, recent)

    def touching(self, spans: list[Span], timetable: Timetable) -> Iterator[Task]:
        """Every rule, where it has a window that touches the time from the first of the spans to the last."""
        windows = ((clause, each.window) for clause in self._windowed for each in clause.windows)
        return _touching({(*window, frozenset()): spans for window in windows} if spans else {}, timetable)

    def _changed(self, clause: Clause) -> int:
        return self._rules[clause.rule_id].change_id

    def _for_losses(self, changes: Changes) -> Iterator[Task]:
        seeds = dict.fromkeys(
            (clause, _joined(clause, bindings))
            for node in changes.lost
            if is_fact(fact := node.formula)
            for clause in self.concluding(fact)
            if (bindings := bind(clause.head, fact)) is not None
        )
        for clause, known in seeds:
            yield Task(clause, Goal(clause.plan(dict(known)), dict(known)))

    def _windows_of(self, changes: Changes) -> _Touched:
        """The windows that could hold a record that has changed."""
        spans: dict[tuple[Clause, Window, _Known], list[Span]] = defaultdict(list)
        changed = chain(changes.facts, changes.others)
        inputs = (node for node in changed if node.origin is not None)  # A window holds no steps.
        for node, fact in ((each, part) for each in inputs for part in _facts_in(each.formula)):
            for clause, premise in self._watching.get(signature_of(fact), []):
                if (bindings := bind(premise.window.pattern, fact)) is None:
                    continue
                if isinstance(premise, Aggregate):
                    del bindings[premise.of.name]  # It is the aggregate's own, even if another premise has its name.
                span = node.timestamp or ALWAYS, node.timestamp or FOREVER
                spans[clause, premise.window, _joined(clause, bindings)].append(span)
        return spans


def _facts_in(formula: Formula) -> list[Pattern]:
    parts = formula.operands if isinstance(formula, Connective) and formula.operator == "and" else (formula,)
    return [part for part in parts if is_fact(part)]


def _joined(clause: Clause, bindings: Bindings) -> _Known:
    return frozenset(item for item in bindings.items() if item[0] in clause.joined)


def _touching(touched: _Touched, timetable: Timetable) -> Iterator[Task]:
    if not touched:
        return
    anchors = timetable.ids(_hull(chain.from_iterable(touched.values())))
    for (clause, window, known), spans in touched.items():
        start, end = _hull(spans)
        bindings = {**dict(known), "#from": Time(start), "#to": Time(end)}
        touches = Comparison("<=", window.start, Variable("#to")), Comparison(">=", window.end, Variable("#from"))
        plan = clause.plan(bindings, also=touches)
        for ids in anchors if clause.anchor and plan.first_literal == clause.anchor else [EVERY_ID]:
            yield Task(clause, Goal(plan, bindings, ids=ids))


def _hull(spans: Iterable[Span]) -> Span:
    starts, ends = zip(*spans, strict=True)
    return min(starts), max(ends)
