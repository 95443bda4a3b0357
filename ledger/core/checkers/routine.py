"""Pass the commonest steps quickly: one use of one rule on facts, and facts that are joined or taken apart.

A routine step needs all of its ground, passes through no other fact, and has no words of its own. This fails nothing,
and leaves whatever else to the general checkers. Its answer depends on the formulas alone, not even on their order, so
a step can be checked before it is stored, and the replay of that check cannot differ.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from functools import lru_cache

from ledger.core.checkers.joins import Solution, tested
from ledger.core.checkers.premises import Test
from ledger.core.checkers.rules import Rule, plain_fact, rules_of
from ledger.core.checkers.values import Binding, Fact, Key, Signed, ground, match
from ledger.core.checkers.work import OutOfWork, Work
from ledger.core.formula import uses_finite_sets
from ledger.core.formula.syntax import Connective, Formula
from ledger.core.vocabulary import Transform


def routine(claim: Formula, cited: Sequence[Formula]) -> Transform | None:
    """The kind of step that it is, if it is routine. `cited` is its ground, which is then consistent."""
    try:
        return _routine(claim, cited, Work())
    except OutOfWork:
        return None


def _routine(claim: Formula, cited: Sequence[Formula], work: Work) -> Transform | None:
    facts: dict[Fact, int] = {}
    rules: dict[Rule, int] = {}
    for place, formula in enumerate(cited):
        for part in _conjuncts(formula):
            if fact := plain_fact(part):
                if facts.setdefault(fact, place) != place:
                    return None
                continue
            read, cost = _definite_rules(part)
            if not read:
                return None
            work.spend(cost)
            rules |= dict.fromkeys(read, place)
    by_key: dict[Key, list[Fact]] = defaultdict(list)
    for fact in facts:
        if not fact.positive and fact.opposite() in facts:
            return None
        by_key[fact.key].append(fact)
    # If no rule concludes a predicate that also stands with the other sign, all conclusions can be true at once.
    concluded = {rule.head.key for rule in rules if rule.head}
    for positive, predicate, arity in concluded:
        if (opposite := (not positive, predicate, arity)) in by_key or opposite in concluded:
            return None
    parts = [plain_fact(part) for part in _conjuncts(claim)]
    if all(part in facts for part in parts):
        return Transform.CONJUNCTION if len({facts[part] for part in parts if part}) == len(cited) else None
    if len(parts) > 1 or not parts[0] or len(set(rules.values())) != 1:
        return None
    ways = [
        len({place, *(facts[fact] for fact in used)})
        for rule, place in rules.items()
        for used in _ways(rule, parts[0], by_key, work)
    ]
    return Transform.RULE_APPLICATION if ways and min(ways) == len(cited) else None


def _conjuncts(formula: Formula) -> Sequence[Formula]:
    return formula.operands if isinstance(formula, Connective) and formula.operator == "and" else (formula,)


@lru_cache(maxsize=256)
def _definite_rules(formula: Formula) -> tuple[tuple[Rule, ...], int]:
    """The rules that it is, if each concludes one literal from literals and comparisons that bind all its variables,
    and the work of reading them."""
    work = Work()
    rules = () if uses_finite_sets(formula) else rules_of(formula, work)
    definite = all(rule.head and all(isinstance(part, Signed | Test) for part in rule.plan) for rule in rules)
    return rules if definite else (), work.spent


def _ways(rule: Rule, wanted: Fact, facts: Mapping[Key, Sequence[Fact]], work: Work) -> Iterator[list[Fact]]:
    """The facts that each use of the rule takes to give the one that is wanted."""
    work.spend()
    if not rule.head or rule.head.key != wanted.key or (start := match(rule.head, wanted, {})) is None:
        return
    ways: list[tuple[Binding, list[Fact]]] = [(start, [])]
    for step in rule.plan:
        if isinstance(step, Signed):
            stated = facts.get(step.key, ())
            work.spend(1 + len(ways) * len(stated))
            ways = [
                (met, [*used, fact])
                for way, used in ways
                for fact in stated
                if (met := match(step, fact, way)) is not None
            ]
        elif isinstance(step, Test):
            work.spend(1 + len(ways))
            ways = [(met.binding, used) for way, used in ways for met in tested(step, Solution(way)) if met.certain]
    yield from (used for way, used in ways if ground(rule.head, way) == wanted)
