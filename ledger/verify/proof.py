"""Show that a claim follows from its parents."""

from collections.abc import Iterator, Sequence
from itertools import chain

from ledger.formula.syntax import Connective, Formula, Not, Quantified
from ledger.records.verification import Watch
from ledger.verify.closure import Closure, facts_among
from ledger.verify.findings import Finding, Result
from ledger.verify.instances import conjuncts, is_instance
from ledger.verify.parents import Parents
from ledger.verify.premises import plan, terms_of
from ledger.verify.reasons import why_no_fact, why_unmet
from ledger.verify.rules import Rule, plain_fact, rules_of
from ledger.verify.values import Fresh, Gap, Term, ground
from ledger.verify.work import Work


def follows(claim: Formula, parents: Parents, work: Work) -> Finding:
    if fact := plain_fact(claim):
        closure = Closure(parents, work, fact.args)
        found = closure.derive(fact)
        return why_no_fact(fact, closure, parents) if found is None else Finding(Result.SHOWN, watches=found)
    parts = [part for part in conjuncts(claim) if not _instantiates(part, parents, work)]
    goals = [goal for part in parts for goal in rules_of(part, work)]
    asked = list(_terms(goals))
    shared = Closure(parents, work, asked)
    watches: list[Watch] = []
    for goal in goals:
        # The claim holds for all values if it holds for ones of which nothing is known but its own premises.
        binding = {each: Fresh(each.name) for each in goal.universal}
        closure = shared
        if binding or goal.premises:
            work.spend(len(parents.facts) + len(asked))
            closure = Closure(parents, work, [*asked, *binding.values()], facts_among(goal.premises, binding))
        if goal.head and not isinstance(head := ground(goal.head, binding), Gap):
            found = closure.derive(head)
            failure = why_no_fact(head, closure, parents) if found is None else None
        else:
            ways = [plan(alternative, work) for alternative in goal.alternatives]
            found = closure.meet(ways, binding)
            failure = why_unmet(ways, binding, closure, parents) if found is None else None
        if failure:
            # Under premises that may never hold, a false conclusion refutes nothing.
            return Finding(Result.NOT_SHOWN, failure.reason) if goal.premises else failure
        watches += found or ()
    return Finding(Result.SHOWN, watches=tuple(dict.fromkeys(watches)))


def _instantiates(part: Formula, parents: Parents, work: Work) -> bool:
    """Literals and comparisons are left to be calculated, so that `p(1 / 0)` is no instance of `p(1 / ?x)`."""
    if not isinstance(part.operand if isinstance(part, Not) else part, Connective | Quantified):
        return False
    return any(is_instance(part, general, work) for formula in parents.compound for general in conjuncts(formula))


def _terms(goals: Sequence[Rule]) -> Iterator[Term]:
    for goal in goals:
        for part in chain(goal.premises, *goal.alternatives):
            yield from terms_of(part)
