"""Which joins a batch of changes calls for. This is what makes a pass cost what is new, rather than what is stored.

A firing is found when the last of its premises to change is read, so only changes need be looked at:

    a fact that is usable          each premise that it meets, joined with the others
    a rule that is usable          the whole rule
    a belief that has weakened     each rule that concludes it, from the conclusion back
    a fact in a window's pattern   that rule, for the values that the fact fixes
    coverage                       each windowed rule, for the windows that the coverage touches
    an erasure                     every rule, since what the erased nodes said can no longer be read
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from ledger.formula import atom_of, is_fact
from ledger.formula.syntax import Comparison, Time, Variable
from ledger.reason.clauses import Clause, Pattern, bind, clauses_of
from ledger.reason.windows import span_of
from ledger.records.premises import Bindings, Changes, Goal, Premise

_Signature = tuple[type, str, int]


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
        self._watching: dict[_Signature, list[tuple[Clause, Pattern]]] = defaultdict(list)
        self._concluding: dict[_Signature, list[Clause]] = defaultdict(list)
        for clause in self.clauses:
            self._concluding[_signature(clause.head)].append(clause)
            for place, literal in enumerate(clause.literals):
                self._needing[_signature(literal)].append((clause, place))
            for premise in clause.windows:
                self._watching[_signature(premise.window.pattern)].append((clause, premise.window.pattern))

    def concluding(self, literal: Pattern) -> list[Clause]:
        return self._concluding.get(_signature(literal), [])

    def tasks(self, changes: Changes, ids: range) -> list[Task]:
        """`ids` are those of every node."""
        after = 0 if changes.erasure else changes.after
        whole = [
            whole_task(c, ids) for c in self.clauses if after < self._rules[c.rule_id].change_id <= changes.through
        ]
        partial = [*self._for_facts(changes), *self._for_seeds(changes, ids), *self._for_coverage(changes, ids)]
        return whole + [task for task in partial if self._rules[task.clause.rule_id].change_id <= after]

    def _for_facts(self, changes: Changes) -> Iterator[Task]:
        for node in changes.nodes:
            if node.usable and node.change_id <= changes.through and is_fact(fact := node.formula):
                for clause, place in self._needing.get(_signature(fact), []):
                    if (bindings := bind(clause.literals[place], fact)) is not None:
                        yield Task(clause, Goal(clause.plan(bindings, without=place), bindings), (node.node_id,))

    def _for_seeds(self, changes: Changes, ids: range) -> Iterator[Task]:
        conclusions = [(c, c.head, fact) for fact in _facts(changes.lost) for c in self.concluding(fact)]
        watched = [(c, p, fact) for fact in _facts(changes.nodes) for c, p in self._watching.get(_signature(fact), [])]
        seeds: dict[object, tuple[Clause, Bindings]] = {}
        for clause, pattern, fact in conclusions + watched:
            if (bindings := bind(pattern, fact)) is not None:
                known = {name: value for name, value in bindings.items() if name in clause.joined}
                seeds[clause, frozenset(known.items())] = clause, known
        return (Task(clause, Goal(clause.plan(known), known, ids)) for clause, known in seeds.values())

    def _for_coverage(self, changes: Changes, ids: range) -> Iterator[Task]:
        spans = [span for node in changes.nodes if (span := span_of(node.formula))]
        if not spans:
            return
        hull = {"#from": Time(min(start for start, _ in spans)), "#to": Time(max(end for _, end in spans))}
        for clause in self.windowed:
            for premise in clause.windows:
                touches = (
                    Comparison("<=", premise.window.start, Variable("#to")),
                    Comparison(">=", premise.window.end, Variable("#from")),
                )
                yield Task(clause, Goal(clause.plan(hull, also=touches), hull, ids))


def whole_task(clause: Clause, ids: range) -> Task:
    return Task(clause, Goal(clause.plan(), {}, ids))


def _facts(nodes: Iterable[Premise]) -> list[Pattern]:
    return [fact for node in nodes if is_fact(fact := node.formula)]


def _signature(literal: Pattern) -> _Signature:
    atom = atom_of(literal)
    return type(literal), atom.predicate, len(atom.args)
