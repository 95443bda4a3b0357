"""Apply the parents' rules forwards, only as far as a question needs. Every fact here follows from the parents."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain

from ledger.verify.matching import Facts, Matcher, Triggers, Watches, joined
from ledger.verify.parents import Parents
from ledger.verify.premises import Part, Plan, terms_of
from ledger.verify.rules import Rule
from ledger.verify.values import Binding, Calculation, Fact, Fresh, Gap, Signed, Term, Value, evaluate, ground, match
from ledger.verify.work import Work


class Closure:
    """`supposed` facts are taken as true beside the parents. `asked` holds the terms that the claim speaks of."""

    def __init__(self, parents: Parents, work: Work, asked: Sequence[Term] = (), supposed: Iterable[Fact] = ()):
        self.facts = Facts(chain(parents.facts, supposed))
        self._parents = parents
        self._work = work
        self._asked = asked
        self._values: list[Value] = []
        self._applied = self._widened = False
        self._tried = 0

    @property
    def matcher(self) -> Matcher:
        return Matcher(self.facts, self._parents, self._work, self._known_values)

    def derive(self, wanted: Fact) -> Watches | None:
        """Show a fact. Return the watches that its proof rests on, or None if it is not in the closure."""
        if wanted not in self.facts:
            self._apply_towards(wanted)
        if wanted not in self.facts and any(chain(self.concluding(wanted), self.concluding(wanted.opposite()))):
            for _ in self._grow():
                if wanted in self.facts:
                    break
        return self.facts.watches.get(wanted)

    def meet(self, ways: Sequence[Plan], binding: Binding) -> Watches | None:
        """Show that one of the ways holds."""
        if (watches := self._first(ways, binding)) is not None:
            return watches
        triggers = Triggers(((way, way) for way in ways), self._work)
        for fact in self._grow():
            for way, start in triggers.of(fact):
                if (watches := self._first([way], {**start, **binding})) is not None:
                    return watches
        watches = self._first(ways, binding)
        return self._meet_in_every_alternative(ways, binding) if watches is None else watches

    def clash(self) -> Fact | None:
        """A fact that is in the closure along with its opposite."""
        return next((fact for fact in self._grow() if fact.opposite() in self.facts), None)

    def concluding(self, wanted: Fact) -> Iterator[tuple[Rule, Binding]]:
        """The rules whose head could be this fact, with the binding that it takes."""
        self._work.spend(len(self._parents.rules))
        for rule, _ in self._parents.rules:
            if rule.head and rule.head.key == wanted.key and (binding := match(rule.head, wanted, {})) is not None:
                yield rule, binding

    def _first(self, ways: Sequence[Plan], binding: Binding) -> Watches | None:
        return next((found.watches for way in ways for found in self.matcher.solutions(way, binding)), None)

    def _apply_towards(self, wanted: Fact) -> None:
        """Most steps apply one rule once. Starting from its head finds that instance without listing the others."""
        for rule, binding in self.concluding(wanted):
            for found in self.matcher.solutions(rule.plan, binding):
                if rule.head and ground(rule.head, found.binding) == wanted:
                    self.facts.add(wanted, found.watches)
                    return

    def _grow(self) -> Iterator[Fact]:
        """Yield each new fact, oldest first, so that a rule without end starves no other. It can be resumed."""
        definite = [rule for rule, _ in self._parents.rules if rule.head]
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
                self.facts.add(fact, found.watches)

    def _meet_in_every_alternative(self, ways: Sequence[Plan], binding: Binding) -> Watches | None:
        """Use a rule that concludes an `or` or an `exists`: whichever alternative is true must meet a way outright."""
        for rule, _ in self._parents.rules:
            for found in [] if rule.head else list(self.matcher.solutions(rule.plan, {})):
                instance = {**found.binding, **{each: Fresh(each.name) for each in rule.existential}}
                watches = found.watches
                for alternative in rule.alternatives:
                    size = len(self.facts.order)
                    for fact in facts_among(alternative, instance):
                        self.facts.add(fact)
                    met = self._first(ways, binding)
                    self.facts.truncate(size)
                    if met is None:
                        break
                    watches = joined(watches, met)
                else:
                    return watches
        return None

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
