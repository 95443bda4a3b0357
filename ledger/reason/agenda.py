"""Which joins a batch of changes calls for. This is what makes a pass cost what is new, rather than what is stored.

A firing is found when the last of its premises to change is read, so only changes need be looked at:

    a fact that is usable          each premise that it meets, joined with the others
    a rule that is usable          the whole rule
    a belief that has weakened     each rule that concludes it, from the conclusion back
    a record in a window's pattern that rule, for the values that the record fixes and the windows that hold it
    coverage                       each windowed rule, for the windows that the coverage touches
    an erasure                     every rule, since what the erased nodes said can no longer be read
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import chain

from ledger.formula import atom_of, is_fact
from ledger.formula.syntax import Absent, Aggregate, Comparison, Connective, Formula, Term, Time, Variable, Window
from ledger.reason.clauses import Clause, Pattern, bind, clauses_of
from ledger.reason.strength import ALWAYS, FOREVER
from ledger.reason.windows import Span, span_of
from ledger.records.premises import Bindings, Changes, Goal, Premise

_Signature = tuple[type, str, int]
_Known = frozenset[tuple[str, Term]]


@dataclass(frozen=True, slots=True)
class Task:
    """A goal for one clause. `met` are the parents that it starts from."""

    clause: Clause
    goal: Goal
    met: tuple[int, ...] = ()


class Rulebook:
    """The usable rules, indexed by the predicates that they mention."""

    def __init__(self, rules: Iterable[Premise]) -> None:
        self._rules = {rule.node_id: rule for rule in sorted(rules, key=lambda rule: rule.node_id)}
        self.clauses = [clause for rule in self._rules.values() for clause in clauses_of(rule.node_id, rule.formula)]
        self.windowed = [clause for clause in self.clauses if clause.windows]
        self._needing: dict[_Signature, list[tuple[Clause, int]]] = defaultdict(list)
        self._watching: dict[_Signature, list[tuple[Clause, Absent | Aggregate]]] = defaultdict(list)
        self._concluding: dict[_Signature, list[Clause]] = defaultdict(list)
        for clause in self.clauses:
            self._concluding[_signature(clause.head)].append(clause)
            for place, literal in enumerate(clause.literals):
                self._needing[_signature(literal)].append((clause, place))
            for premise in clause.windows:
                self._watching[_signature(premise.window.pattern)].append((clause, premise))

    def concluding(self, literal: Pattern) -> list[Clause]:
        return self._concluding.get(_signature(literal), [])

    def tasks(self, changes: Changes, ids: range) -> list[Task]:
        """`ids` are those of every node."""
        after = 0 if changes.erasure else changes.after
        whole = [
            whole_task(c, ids) for c in self.clauses if after < self._rules[c.rule_id].change_id <= changes.through
        ]
        partial = chain(
            self._for_facts(changes),
            self._for_losses(changes, ids),
            self._for_records(changes, ids),
            self._for_coverage(changes, ids),
        )
        return whole + [task for task in partial if self._rules[task.clause.rule_id].change_id <= after]

    def _for_facts(self, changes: Changes) -> Iterator[Task]:
        for node in changes.nodes:
            if node.usable and node.change_id <= changes.through and is_fact(fact := node.formula):
                for clause, place in self._needing.get(_signature(fact), []):
                    if (bindings := bind(clause.literals[place], fact)) is not None:
                        yield Task(clause, Goal(clause.plan(bindings, without=place), bindings), (node.node_id,))

    def _for_losses(self, changes: Changes, ids: range) -> Iterator[Task]:
        seeds = dict.fromkeys(
            (clause, _joined(clause, bindings))
            for node in changes.lost
            if is_fact(fact := node.formula)
            for clause in self.concluding(fact)
            if (bindings := bind(clause.head, fact)) is not None
        )
        for clause, known in seeds:
            yield Task(clause, Goal(clause.plan(dict(known)), dict(known), ids))

    def _for_records(self, changes: Changes, ids: range) -> Iterator[Task]:
        spans: dict[tuple[Clause, Window, _Known], list[Span]] = defaultdict(list)
        inputs = (node for node in changes.nodes if node.origin is not None)  # A window holds no steps.
        for node, fact in ((each, part) for each in inputs for part in _facts_in(each.formula)):
            for clause, premise in self._watching.get(_signature(fact), []):
                if (bindings := bind(premise.window.pattern, fact)) is None:
                    continue
                if isinstance(premise, Aggregate):
                    del bindings[premise.of.name]  # It is the aggregate's own, even if another premise has its name.
                span = node.timestamp or ALWAYS, node.timestamp or FOREVER
                spans[clause, premise.window, _joined(clause, bindings)].append(span)
        return (_touching(*seed, found, ids) for seed, found in spans.items())

    def _for_coverage(self, changes: Changes, ids: range) -> Iterator[Task]:
        if spans := [span for node in changes.nodes if (span := span_of(node.formula))]:
            for clause in self.windowed:
                yield from (_touching(clause, premise.window, frozenset(), spans, ids) for premise in clause.windows)


def whole_task(clause: Clause, ids: range) -> Task:
    return Task(clause, Goal(clause.plan(), {}, ids))


def _facts_in(formula: Formula) -> list[Pattern]:
    parts = formula.operands if isinstance(formula, Connective) and formula.operator == "and" else (formula,)
    return [part for part in parts if is_fact(part)]


def _joined(clause: Clause, bindings: Bindings) -> _Known:
    return frozenset(item for item in bindings.items() if item[0] in clause.joined)


def _touching(clause: Clause, window: Window, known: _Known, spans: list[Span], ids: range) -> Task:
    """The clause, where its window touches the time from the first of the spans to the last."""
    starts, ends = zip(*spans, strict=True)
    bindings = {**dict(known), "#from": Time(min(starts)), "#to": Time(max(ends))}
    touches = Comparison("<=", window.start, Variable("#to")), Comparison(">=", window.end, Variable("#from"))
    return Task(clause, Goal(clause.plan(bindings, also=touches), bindings, ids))


def _signature(literal: Pattern) -> _Signature:
    atom = atom_of(literal)
    return type(literal), atom.predicate, len(atom.args)
