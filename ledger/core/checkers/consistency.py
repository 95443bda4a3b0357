"""Show that the parents can all be true together, by finding a model of them.

That their closure holds no clash is not enough: `p -> q`, `not p -> q` and `not q` have none, and no model either.
Values are without number, so a model here is a default truth for each predicate, with finitely many exceptions.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import chain

from ledger.core.checkers.closure import Closure
from ledger.core.checkers.findings import SHOWN, Finding, Result
from ledger.core.checkers.joins import Facts, Matcher, Triggers
from ledger.core.checkers.parents import Parents
from ledger.core.checkers.premises import Conjunction, Opaque, Part, Plan, Test, plan, terms_of
from ledger.core.checkers.rules import Rule
from ledger.core.checkers.terms import say
from ledger.core.checkers.values import (
    Binding,
    Calculation,
    Fact,
    Fresh,
    Gap,
    Key,
    Literal,
    Signed,
    compare,
    evaluate,
    ground,
    may_coincide,
)
from ledger.core.checkers.work import MODEL_ATTEMPTS, Work
from ledger.core.formula import show
from ledger.core.formula.syntax import Formula

_Predicate = tuple[str, int]
_Defaults = frozenset[_Predicate]
"""The predicates that are true unless excepted."""


def consistent(parents: Parents, work: Work) -> Finding:
    stated = set(parents.facts)
    for fact in parents.facts:
        if not fact.positive and fact.opposite() in stated:
            return _clash(fact)
    if _conclusions_agree(parents, work):
        return SHOWN
    tried: set[_Defaults] = set()
    untried = [frozenset(_calculated(rule for rule, _ in parents.rules))]
    while untried and len(tried) < MODEL_ATTEMPTS:
        if (defaults := untried.pop()) in tried:
            continue
        tried.add(defaults)
        search = _Search(parents, stated, defaults, work)
        if search.finds_model():
            return SHOWN
        if search.broken and search.doubted is None:
            return Finding(Result.INCONSISTENT, f"{show(search.broken)} cannot be true beside the rest")
        untried += [defaults ^ {predicate} for predicate in search.doubted or ()]
    if clash := Closure(parents, work).clash():
        return _clash(clash)
    return Finding(Result.NOT_SHOWN, "no model of them was found, so they may be inconsistent")


def _clash(fact: Fact) -> Finding:
    return Finding(Result.INCONSISTENT, f"they give both {say(fact, {})} and {say(fact.opposite(), {})}")


def _conclusions_agree(parents: Parents, work: Work) -> bool:
    """Whether everything that could ever be concluded can be true at once. If so, that is a model."""
    concluded: list[Literal] = []
    for rule, _ in parents.rules:
        literals = [part for part in rule.alternatives[0] if isinstance(part, Signed)]
        if len(literals) < len(rule.alternatives[0]):
            return False
        concluded += literals
    by_key: dict[Key, list[Literal]] = defaultdict(list)
    for literal in chain(parents.facts, concluded):
        by_key[literal.key].append(literal)
    for opposite in map(Signed.opposite, concluded):
        work.spend(len(by_key[opposite.key]))
        if any(may_coincide(opposite, other) for other in by_key[opposite.key]):
            return False
    return True


def _calculated(rules: Iterable[Rule]) -> Iterator[_Predicate]:
    """The predicates that rules may conclude without end, which are best tried first as true everywhere."""
    for rule in rules:
        if rule.head and rule.head.positive:
            terms = chain(rule.head.args, *(terms_of(part) for part in rule.premises if _is_equation(part)))
            if any(isinstance(term, Calculation) for term in terms):
                yield rule.head.key[1:]


def _is_equation(part: Part) -> bool:
    return isinstance(part, Test) and part.sign == "="


def _disjunctions(rule: Rule, work: Work) -> list[tuple[Part, ...]]:
    """The rule's conclusion in conjunctive normal form, less the disjunctions that always hold."""
    disjunctions: list[tuple[Part, ...]] = [()]
    for alternative in rule.alternatives:
        work.spend(len(disjunctions) * len(alternative))
        longer = []
        for picked in disjunctions:
            if any(part in picked for part in alternative):
                longer.append(picked)
            else:
                useful = (part for part in alternative if not (isinstance(part, Signed) and part.opposite() in picked))
                longer += [(*picked, part) for part in useful]
        disjunctions = list({frozenset(picked): picked for picked in longer}.values())
    return disjunctions


@dataclass(frozen=True, slots=True)
class _Clause:
    """Wherever `plan` is met among the exceptions, a remedy must hold: a test, or one more exception."""

    plan: Plan
    remedies: Conjunction
    witnesses: Binding
    predicates: tuple[_Predicate, ...]
    parent: Formula


class _Search:
    """Look for the exceptions that make a model of given defaults.

    When there are none, the parents are inconsistent, and `broken` is the one that failed last. But if the search had
    to guess, it shows nothing: `doubted` then names the predicates whose other default might serve.
    """

    def __init__(self, parents: Parents, stated: set[Fact], defaults: _Defaults, work: Work) -> None:
        self.doubted: tuple[_Predicate, ...] | None = None
        self.broken: Formula | None = None
        self._stated = stated
        self._defaults = defaults
        self._work = work
        work.spend(len(parents.facts))
        self._exceptions = Facts(filter(self._is_exception, parents.facts))
        self._matcher = Matcher(self._exceptions, parents, work, None)
        self._clauses = [clause for rule, parent in parents.rules for clause in self._clauses_of(rule, parent)]
        self._triggers = Triggers(((clause.plan, clause) for clause in self._clauses), work)

    def finds_model(self) -> bool:
        exceptions = self._exceptions
        size = len(exceptions.order)
        choices: list[list[Fact]] = []
        alive = all(self._enforce(clause, {}, choices) for clause in self._clauses) and self._spread(size, choices)
        branches: list[tuple[int, Fact, list[list[Fact]]]] = []
        while True:
            if alive:
                self._work.spend(len(choices))
                choices = [choice for choice in choices if not any(fact in exceptions for fact in choice)]
                if not choices:
                    return True
                branches += [(len(exceptions.order), fact, choices) for fact in reversed(choices[0])]
            if not branches:
                return False
            size, fact, inherited = branches.pop()
            choices = list(inherited)
            exceptions.truncate(size)
            exceptions.add(fact)
            alive = self._spread(size, choices)

    def _is_exception(self, literal: Literal) -> bool:
        return literal.positive != (literal.key[1:] in self._defaults)

    def _clauses_of(self, rule: Rule, parent: Formula) -> Iterator[_Clause]:
        witnesses = {each: Fresh(each.name) for each in rule.existential}
        for picked in _disjunctions(rule, self._work):
            self._work.spend(len(rule.premises) + len(picked))
            conditions: list[Part] = [part for part in rule.premises if not isinstance(part, Signed)]
            remedies: list[Part] = [part for part in picked if not isinstance(part, Signed)]
            literals = [part.opposite() for part in rule.premises if isinstance(part, Signed)]
            literals += [part for part in picked if isinstance(part, Signed)]
            # One of the literals must be true. One that is true by default is false only where it is excepted.
            for literal in literals:
                if self._is_exception(literal):
                    remedies.append(literal)
                else:
                    conditions.append(literal.opposite())
            if witnesses and rule.universal:
                conditions.append(Opaque("one witness for all values is more than the rule asks"))
            predicates = tuple(literal.key[1:] for literal in literals)
            yield _Clause(plan(conditions, self._work), tuple(remedies), witnesses, predicates, parent)

    def _spread(self, position: int, choices: list[list[Fact]]) -> bool:
        """Enforce the clauses that the exceptions from `position` on take part in."""
        while position < len(self._exceptions.order):
            for clause, binding in self._triggers.of(self._exceptions.order[position]):
                if not self._enforce(clause, binding, choices):
                    return False
            position += 1
        return True

    def _enforce(self, clause: _Clause, start: Binding, choices: list[list[Fact]]) -> bool:
        """Add the exceptions that a clause forces, and note the choices that it leaves. False if it cannot hold."""
        for binding, certain in list(self._matcher.solutions(clause.plan, {**start, **clause.witnesses})):
            self._work.spend(len(clause.remedies))
            states = [self._state(remedy, binding) for remedy in clause.remedies]
            if True in states:
                continue
            if not certain or None in states:
                self.doubted = clause.predicates
            choice = [state for state in states if isinstance(state, Signed)]
            if not choice:
                self.broken = clause.parent
                return False
            if len(choice) == 1:
                self._exceptions.add(choice[0])
            else:
                choices.append(choice)
        return True

    def _state(self, remedy: Part, binding: Binding) -> Fact | bool | None:
        """Whether a remedy holds, None if that cannot be told, or the exception that would make it hold."""
        if isinstance(remedy, Test):
            return compare(remedy.sign, evaluate(remedy.left, binding), evaluate(remedy.right, binding))
        fact = ground(remedy, binding) if isinstance(remedy, Signed) else Gap.UNKNOWN
        if isinstance(fact, Gap):
            # An atom with an undefined argument is neither met nor concluded, so it asks nothing of a model.
            return True if fact is Gap.UNDEFINED else None
        if fact in self._exceptions:
            return True
        return False if fact.opposite() in self._stated else fact
