"""Reaches an answer as a careless reader would, where the evidence gives none.

It trusts stale records and hearsay, and skips a rule's comparisons, windows and counts. If that is not enough, it
once takes a record about one service for another's.
"""

from collections.abc import Iterator, Mapping, Sequence

from ledger.core.formula import atom_of, is_fact, is_literal, parse, show, substitute
from ledger.core.formula.syntax import Absent, AtLeast, Atom, Connective, Formula, Not, Term, Variable, Wildcard
from ledger.core.vocabulary import Role, Truth
from ledger.evaluate.ablations.drafts import truth_of
from ledger.evaluate.reasoning.cases import Case, Step

_Facts = dict[Atom | Not, Step]  # A record is a step with no parents.
_Rules = Mapping[str, Connective]
_Bindings = Mapping[str, Term]


def careless(case: Case) -> tuple[Step, ...]:
    """Parents first. There are no steps if even this reaches no answer."""
    facts: _Facts = {}
    rules: dict[str, Connective] = {}
    for record in sorted(case.evidence, key=lambda each: not each.stale):
        formula = parse(record.formula)
        if is_fact(formula):
            facts.setdefault(formula, Step(record.id, record.formula, ()))
        elif record.role is Role.RULE and isinstance(formula, Connective):
            rules[record.id] = formula
    facts = _closed(facts, rules)
    for slip in ({}, *({head: step} for head, step in _firings(facts, rules, slips=1))):
        reached = [step for step in _closed(facts | slip, rules).values() if step.parents]
        if end := next((step for step in reached if truth_of(case, step.formula) is not Truth.UNKNOWN), None):
            return under(end, reached)
    return ()


def under(end: Step, steps: Sequence[Step]) -> tuple[Step, ...]:
    """A step and those that it rests on, from steps that are listed parents first."""
    needed = {end.id}
    for step in reversed(steps):
        if step.id in needed:
            needed.update(step.parents)
    return tuple(step for step in steps if step.id in needed)


def _closed(facts: _Facts, rules: _Rules) -> _Facts:
    while new := next(_firings(facts, rules, slips=0), None):
        facts = facts | {new[0]: new[1]}
    return facts


def _firings(facts: _Facts, rules: _Rules, slips: int) -> Iterator[tuple[Atom | Not, Step]]:
    for name, rule in rules.items():
        body, head = rule.operands
        premises = body.operands if isinstance(body, Connective) else (body,)
        for bindings, parents in _ways(premises, {}, facts, slips):
            if is_fact(fact := substitute(head, bindings)) and fact not in facts:
                yield fact, Step(f"D{len(facts)}", show(fact), (*dict.fromkeys(parents), name))


def _ways(
    premises: Sequence[Formula], bindings: _Bindings, facts: _Facts, slips: int
) -> Iterator[tuple[_Bindings, tuple[str, ...]]]:
    if not premises:
        yield bindings, ()
        return
    for met, cited, slipped in _meeting(premises[0], bindings, facts):
        if slipped <= slips:
            for whole, more in _ways(premises[1:], met, facts, slips - slipped):
                yield whole, (*cited, *more)


def _meeting(premise: Formula, bindings: _Bindings, facts: _Facts) -> Iterator[tuple[_Bindings, list[str], bool]]:
    """Each way to meet it: the bindings, what is cited, and whether that is about another service."""
    if isinstance(premise, AtLeast):
        matches = [each for each in _meeting(premise.pattern, bindings, facts) if not each[2]]
        for met, _, _ in matches:
            yield met, [name for other, names, _ in matches if other == met for name in names], False
    elif isinstance(premise, Absent):
        yield bindings, [step.id for fact, step in facts.items() if atom_of(fact).predicate == "covered"], False
    elif is_literal(premise):
        for fact, step in facts.items():
            if (alone := _match(premise, fact)) is not None:
                slipped = any(bindings.get(name, value) != value for name, value in alone.items())
                yield {**alone, **bindings}, [step.id], slipped
    else:
        yield bindings, [], False


def _match(pattern: Atom | Not, fact: Atom | Not) -> _Bindings | None:
    wanted, found = atom_of(pattern), atom_of(fact)
    if (type(pattern), wanted.predicate, len(wanted.args)) != (type(fact), found.predicate, len(found.args)):
        return None
    pairs = list(zip(wanted.args, found.args, strict=True))
    if any(term != value for term, value in pairs if not isinstance(term, Variable | Wildcard)):
        return None
    return {term.name: value for term, value in pairs if isinstance(term, Variable)}
