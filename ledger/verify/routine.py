"""Pass the commonest steps quickly: facts and comparisons that the parents state, or give by one use of one rule.

It fails nothing, and leaves whatever else to the general checkers. Its answer depends on the formulas alone, not even
on their order, for every search is finished once begun. So a step can be checked before it is stored, and the replay
of that check cannot differ.
"""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence

from ledger.formula import uses_finite_sets
from ledger.formula.syntax import Comparison, Connective, Formula
from ledger.verify.matching import Solution, tested
from ledger.verify.premises import Each, Test
from ledger.verify.rules import Rule, plain_fact, rules_of
from ledger.verify.values import Binding, Fact, Key, Signed, compare, evaluate, ground, match
from ledger.verify.work import OutOfWork, Work


def is_routine(claim: Formula, parents: Iterable[Formula]) -> bool:
    """True only if the parents are consistent and the claim follows from them."""
    try:
        return _is_routine(claim, parents, Work())
    except OutOfWork:
        return False


def _is_routine(claim: Formula, parents: Iterable[Formula], work: Work) -> bool:
    facts: set[Fact] = set()
    rules: list[Rule] = []
    for parent in parents:
        for part in _conjuncts(parent):
            if fact := plain_fact(part):
                facts.add(fact)
            elif read := _definite_rules(part, work):
                rules += read
            elif not _is_true(part, work):
                return False
    by_key: dict[Key, list[Fact]] = defaultdict(list)
    for fact in facts:
        if not fact.positive and fact.opposite() in facts:
            return False
        by_key[fact.key].append(fact)
    # If no rule concludes a predicate that also stands with the other sign, all conclusions can be true at once.
    concluded = {rule.head.key for rule in rules if rule.head}
    for positive, predicate, arity in concluded:
        if (opposite := (not positive, predicate, arity)) in by_key or opposite in concluded:
            return False
    for part in _conjuncts(claim):
        if not (wanted := plain_fact(part)):
            if not _is_true(part, work):
                return False
        elif wanted not in facts and not sum(_gives(rule, wanted, by_key, work) for rule in rules):
            return False
    return True


def _conjuncts(formula: Formula) -> Sequence[Formula]:
    return formula.operands if isinstance(formula, Connective) and formula.operator == "and" else (formula,)


def _definite_rules(formula: Formula, work: Work) -> tuple[Rule, ...]:
    """The rules that it is, if each concludes one literal from literals and comparisons. Otherwise none."""
    rules = () if uses_finite_sets(formula) else rules_of(formula, work)
    definite = all(rule.head and all(isinstance(part, Signed | Test) for part in rule.premises) for rule in rules)
    return rules if definite else ()


def _is_true(formula: Formula, work: Work) -> bool:
    """Whether it is a comparison that holds by calculation alone."""
    if not isinstance(formula, Comparison) or uses_finite_sets(formula):
        return False
    (rule,) = rules_of(formula, work)
    ((test,),) = rule.alternatives
    return isinstance(test, Test) and compare(test.sign, evaluate(test.left, {}), evaluate(test.right, {})) is True


def _gives(rule: Rule, wanted: Fact, facts: Mapping[Key, Sequence[Fact]], work: Work) -> bool:
    work.spend()
    if not rule.head or rule.head.key != wanted.key or (start := match(rule.head, wanted, {})) is None:
        return False
    ways: list[Binding] = [start]
    for step in rule.plan:
        if isinstance(step, Signed):
            stated = facts.get(step.key, ())
            work.spend(1 + len(ways) * len(stated))
            ways = [met for way in ways for fact in stated if (met := match(step, fact, way)) is not None]
        elif isinstance(step, Test):
            work.spend(1 + len(ways))
            ways = [met.binding for way in ways for met in tested(step, Solution(way)) if met.certain]
        else:
            ways = [way for way in ways if isinstance(step, Each) and step.variable in way]
    return wanted in [ground(rule.head, way) for way in ways]
