"""Apply the parents' rules forwards, only as far as a question needs. Every fact here follows from the parents."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from typing import NamedTuple

from ledger.core.checkers.findings import Premise, Proof
from ledger.core.checkers.joins import Facts, Matcher, Triggers
from ledger.core.checkers.parents import Met, Parents
from ledger.core.checkers.premises import Count, Each, Part, Plan, Window, terms_of
from ledger.core.checkers.rules import Rule
from ledger.core.checkers.terms import written, written_literal
from ledger.core.checkers.values import (
    Binding,
    Calculation,
    Fact,
    Fresh,
    Gap,
    Signed,
    Term,
    Value,
    evaluate,
    ground,
    match,
)
from ledger.core.checkers.work import Work
from ledger.core.formula import is_fact
from ledger.core.vocabulary import Transform


class Use(NamedTuple):
    """Premises that were met: those of a parent's `rule`, or else some of the claim's own."""

    steps: Plan
    binding: Binding
    rule: Rule | None = None


class Closure:
    """`supposed` facts are taken as true beside the parents. `asked` holds the terms that the claim speaks of."""

    def __init__(self, parents: Parents, work: Work, asked: Sequence[Term] = (), supposed: Iterable[Fact] = ()):
        self._supposed = dict.fromkeys(supposed)
        self.facts = Facts(chain(parents.facts, self._supposed))
        self._parents = parents
        self._work = work
        self._asked = asked
        self._values: list[Value] = []
        self._given_by: dict[Fact, Use] = {}
        self._applied = self._widened = False
        self._tried = 0

    @property
    def matcher(self) -> Matcher:
        return Matcher(self.facts, self._parents, self._work, self._known_values)

    def derive(self, wanted: Fact) -> list[Use]:
        """Show a fact. Nothing is returned if it is not in the closure."""
        if wanted not in self.facts:
            self._apply_towards(wanted)
        if wanted not in self.facts and any(chain(self.concluding(wanted), self.concluding(wanted.opposite()))):
            for _ in self._grow():
                if wanted in self.facts:
                    break
        return [Use((wanted,), {})] if wanted in self.facts else []

    def meet(self, ways: Sequence[Plan], binding: Binding) -> list[Use]:
        """Show that one of the ways holds. Nothing is returned if none does."""
        if met := self._first(ways, binding):
            return met
        triggers = Triggers(((way, way) for way in ways), self._work)
        for fact in self._grow():
            for way, start in triggers.of(fact):
                if met := self._first([way], {**start, **binding}):
                    return met
        return self._first(ways, binding) or self._meet_in_every_alternative(ways, binding)

    def trace(self, uses: Sequence[Use], proof: Proof) -> None:
        """Add to a proof all that some uses rest on. A fact that rests on a supposition is no lemma."""
        direct = [premise for use in uses for premise in self._premises(use, proof)]
        needs: dict[Fact, list[int | Fact]] = {}
        waiting = list(direct)
        while waiting:
            if not isinstance(fact := waiting.pop(), int) and fact not in needs and fact in self._given_by:
                needs[fact] = self._premises(self._given_by[fact], proof)
                waiting += needs[fact]
        lemmas: dict[int | Fact, Premise] = {}

        def certain(premises: list[int | Fact]) -> list[Premise]:
            return [lemmas.get(each) or each for each in premises if isinstance(each, int) or each in lemmas]  # type: ignore[misc]

        for fact in filter(needs.__contains__, self._given_by):
            lemma, premises = written_literal(fact, {}), certain(needs[fact])
            if is_fact(lemma) and len(premises) == len(needs[fact]):
                lemmas[fact] = lemma
                proof.lemmas.setdefault(lemma, premises)
            else:
                direct += needs[fact]
        proof.premises += certain(direct)

    def clash(self) -> Fact | None:
        """A fact that is in the closure along with its opposite."""
        return next((fact for fact in self._grow() if fact.opposite() in self.facts), None)

    def concluding(self, wanted: Fact) -> Iterator[tuple[Rule, Binding]]:
        """The rules whose head could be this fact, with the binding that it takes."""
        self._work.spend(len(self._parents.rules))
        for rule in self._parents.definite:
            if rule.head and rule.head.key == wanted.key and (binding := match(rule.head, wanted, {})) is not None:
                yield rule, binding

    def _premises(self, use: Use, proof: Proof) -> list[int | Fact]:
        """The parents and the other facts that a use takes. The proof is told its windows and values."""
        steps, binding, rule = use
        counted = [step.pattern for step in steps if isinstance(step, Count)]
        premises: list[int | Fact] = []
        for step in steps:
            if isinstance(step, Signed) and step not in counted and not isinstance(fact := ground(step, binding), Gap):
                premises.append(fact if fact in self._supposed else self._parents.facts.get(fact, fact))
                if fact in self._supposed:  # Its values are the writer's choice.
                    proof.tried.update(written(value, {}) for value in fact.args if not isinstance(value, Fresh))
            elif isinstance(step, Count | Window) and isinstance(met := self._parents.judge(step, binding), Met):
                premises += met.node_ids
                proof.watches += met.watches
            elif isinstance(step, Each) and not isinstance(binding[step.variable], Fresh):
                proof.tried.add(written(step.variable, binding))
        if rule:
            premises.append(self._parents.node_of.get(rule) or self._parents.definite.get(rule, 0))
            values = (evaluate(term, binding) for term in (*binding, *(rule.head.args if rule.head else ())))
            proof.computed.update(written(value, {}) for value in values if not isinstance(value, Gap))
            applied = Transform.AGGREGATION if counted else Transform.RULE_APPLICATION
            proof.transforms.append(Transform.ELIMINATION if rule.eliminates else applied)
        return premises

    def _first(self, ways: Sequence[Plan], binding: Binding) -> list[Use]:
        return next(([Use(way, found.binding)] for way in ways for found in self.matcher.solutions(way, binding)), [])

    def _apply_towards(self, wanted: Fact) -> None:
        """Most steps apply one rule once. Starting from its head finds that instance without listing the others."""
        for rule, binding in self.concluding(wanted):
            for found in self.matcher.solutions(rule.plan, binding):
                if rule.head and ground(rule.head, found.binding) == wanted:
                    self._add(wanted, rule, found.binding)
                    return

    def _add(self, fact: Fact, rule: Rule, binding: Binding) -> None:
        if fact not in self.facts:
            self.facts.add(fact)
            self._given_by[fact] = Use(rule.plan, binding, rule)

    def _grow(self) -> Iterator[Fact]:
        """Yield each new fact, oldest first, so that a rule without end starves no other. It can be resumed."""
        definite = self._parents.definite
        triggers = Triggers(((rule.plan, rule) for rule in definite), self._work)
        while True:
            if not self._applied:
                self._applied, self._tried = True, len(self.facts.order)
                for rule in definite:
                    self._apply(rule, {})
            while self._tried < len(self.facts.order):
                fact = self.facts.order[self._tried]
                yield fact
                self._tried += 1
                for rule, binding in triggers.of(fact):
                    self._apply(rule, binding)
            if not self._widen():
                return

    def _apply(self, rule: Rule, binding: Binding) -> None:
        for found in list(self.matcher.solutions(rule.plan, binding)):
            if rule.head and not isinstance(fact := ground(rule.head, found.binding), Gap):
                self._add(fact, rule, found.binding)

    def _meet_in_every_alternative(self, ways: Sequence[Plan], binding: Binding) -> list[Use]:
        """Use a rule that concludes an `or` or an `exists`: whichever alternative is true must meet a way outright."""
        for rule, _ in self._parents.rules:
            for found in [] if rule.head else list(self.matcher.solutions(rule.plan, {})):
                instance = {**found.binding, **{each: Fresh(each.name) for each in rule.existential}}
                uses = [Use(rule.plan, found.binding, rule)]
                for alternative in rule.alternatives:
                    size = len(self.facts.order)
                    for fact in facts_among(alternative, instance):
                        self.facts.add(fact)
                    met = self._first(ways, binding)
                    self.facts.truncate(size)
                    if not met:
                        break
                    uses += met
                else:
                    return uses
        return []

    def _known_values(self) -> list[Value]:
        """The values to try for a variable that no premise binds. There is always one, as the world is not empty."""
        if not self._values:
            parts = (part for rule, _ in self._parents.rules for part in chain(rule.premises, *rule.alternatives))
            terms = chain(self._asked, *map(terms_of, parts), *(fact.args for fact in self.facts.order))
            self._values = [*dict.fromkeys(_values_in(*terms)), Fresh("")]
            self._work.spend(len(self._values))
        return self._values

    def _widen(self) -> bool:
        """Go round once more, with the values that have been calculated. Only once, as each round can make more."""
        if self._widened or not self._values:
            return False
        self._widened, self._applied, self._values = True, False, []
        return True


def facts_among(parts: Iterable[Part], binding: Binding) -> list[Fact]:
    """The parts that are facts under the binding. To suppose only these is to suppose less, which is safe."""
    grounded = (ground(part, binding) for part in parts if isinstance(part, Signed))
    return [fact for fact in grounded if not isinstance(fact, Gap)]


def _values_in(*terms: Term) -> Iterator[Value]:
    for term in terms:
        if not isinstance(value := evaluate(term, {}), Gap):
            yield value
        if isinstance(term, Calculation):
            yield from _values_in(term.left, term.right)
