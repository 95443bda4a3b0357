"""Show that a claim follows from its parents."""

from collections.abc import Iterator, Sequence
from itertools import chain

from ledger.core.checkers.closure import Closure, facts_among
from ledger.core.checkers.findings import Finding, Proof, Result
from ledger.core.checkers.instances import conjuncts, is_instance
from ledger.core.checkers.parents import Parents
from ledger.core.checkers.premises import plan, terms_of
from ledger.core.checkers.reasons import why_no_fact, why_unmet
from ledger.core.checkers.rules import Rule, plain_fact, rules_of
from ledger.core.checkers.values import Fresh, Gap, Term, ground
from ledger.core.checkers.work import Work
from ledger.core.formula.syntax import Connective, Formula, Not, Quantified


def follows(claim: Formula, parents: Parents, work: Work) -> Finding:
    proof = Proof()
    if fact := plain_fact(claim):
        if fact in parents.facts:
            return Finding(Result.SHOWN, proof=Proof([parents.facts[fact]]))
        closure = Closure(parents, work, fact.args)
        if not (uses := closure.derive(fact)):
            return why_no_fact(fact, closure, parents)
        closure.trace(uses, proof)
        return Finding(Result.SHOWN, proof=proof)
    generals = {part: _general(part, parents, work) for part in conjuncts(claim)}
    proof.premises += [node_id for node_id in generals.values() if node_id is not None]
    parts = [part for part, node_id in generals.items() if node_id is None]
    goals = [goal for part in parts for goal in rules_of(part, work)]
    asked = list(_terms(goals))
    shared = Closure(parents, work, asked)
    for goal in goals:
        # The claim holds for all values if it holds for ones of which nothing is known but its own premises.
        binding = {each: Fresh(each.name) for each in goal.universal}
        closure = shared
        if binding or goal.premises:
            work.spend(len(parents.facts) + len(asked))
            closure = Closure(parents, work, [*asked, *binding.values()], facts_among(goal.premises, binding))
        if goal.head and not isinstance(head := ground(goal.head, binding), Gap):
            uses = closure.derive(head)
            failure = None if uses else why_no_fact(head, closure, parents)
        else:
            ways = [plan(alternative, work) for alternative in goal.alternatives]
            uses = closure.meet(ways, binding)
            failure = None if uses else why_unmet(ways, binding, closure, parents)
        if failure:
            # Under premises that may never hold, a false conclusion refutes nothing.
            return Finding(Result.NOT_SHOWN, failure.reason) if goal.premises else failure
        closure.trace(uses, proof)
    return Finding(Result.SHOWN, proof=proof)


def _general(part: Formula, parents: Parents, work: Work) -> int | None:
    """The parent that it is an instance of. Literals are calculated instead, so `p(1 / 0)` is none of `p(1 / ?x)`."""
    if isinstance(part.operand if isinstance(part, Not) else part, Connective | Quantified):
        for formula, node_id in parents.compound.items():
            if any(is_instance(part, general, work) for general in conjuncts(formula)):
                return node_id
    return None


def _terms(goals: Sequence[Rule]) -> Iterator[Term]:
    for goal in goals:
        for part in chain(goal.premises, *goal.alternatives):
            yield from terms_of(part)
