"""Answers a query from the beliefs as they stand. What is not stated is unknown."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import islice

from ledger.core.formula import (
    atom_of,
    free_variables,
    is_fact,
    is_literal,
    negate,
    show,
    substitute,
    uses_finite_sets,
    values_of,
)
from ledger.core.formula.sets import cases_in
from ledger.core.formula.syntax import (
    Arithmetic,
    Atom,
    Comparison,
    Connective,
    Formula,
    Member,
    Not,
    Quantified,
    Value,
    Variable,
    Wildcard,
)
from ledger.core.vocabulary import Status, Truth
from ledger.db.session import Session
from ledger.errors import BadInput
from ledger.rules import queries
from ledger.rules.arithmetic import holds
from ledger.rules.clauses import Clause, bind, clauses_of, opposite_of
from ledger.rules.gaps import Gaps
from ledger.rules.joins import Facts, Goal, solve
from ledger.rules.premises import Bindings, Premise
from ledger.rules.results import Answer
from ledger.rules.strength import apply_together, strength_of

MOST_JOIN_ROWS = 200_000
MOST_CASES = 1000  # Each case of a bounded quantifier is a query of its own.
MOST_VALUES = 100

_STANDING = (Status.SUPPORTED, Status.CONDITIONAL)
_UNKNOWN = Answer(Truth.UNKNOWN, Status.INSUFFICIENT)


def answer(session: Session, query: Formula) -> Answer:
    if uses_finite_sets(query) and free_variables(query):
        raise BadInput("query: with a function or a set, bind each variable, as in exists x in {a, b} (p(x))")
    if cases_in(query) > MOST_CASES:
        raise BadInput(f"query: the sets that it ranges over make more than {MOST_CASES:,} cases")
    found = _judge(session, query)
    if found.status is not Status.INSUFFICIENT:
        return found
    gaps = Gaps(session)
    for part in _parts(query):
        if _judge(session, part).status is not Status.INSUFFICIENT:
            continue
        if is_literal(part) and not uses_finite_sets(part):
            gaps.explore(substitute(part, dict.fromkeys(free_variables(part), Wildcard())))
        else:
            gaps.explore_premises(_as_premises(part))
    return replace(found, established=gaps.established, missing_evidence=gaps.missing, unmet=gaps.unmet)


def _judge(session: Session, query: Formula) -> Answer:
    if is_literal(query) and not is_fact(query) and not uses_finite_sets(query):
        if any(isinstance(arg, Arithmetic) for arg in atom_of(query).args):
            raise BadInput("query: an argument is a value, a variable or _, and not a calculation")
        # A pattern asks whether some fact matches. No number of others could make that false.
        (nodes,) = queries.matching(session, [query], current=True)
        found = _from_nodes(nodes, [])
        ways = (bind(query, node.formula) or {} for node in nodes if node.status is found.status)
        return _with_values(found, query, ways)
    opposite = negate(query) if is_literal(query) else Not(query)
    stated = _from_nodes(*queries.claiming(session, [query, opposite]))
    if stated.status is Status.SUPPORTED or is_literal(query):
        return stated
    computed = _from_join(session, query) if free_variables(query) else _from_parts(session, query)
    if computed.status is Status.SUPPORTED:  # What is stated is at best a guess, which unseats nothing.
        return computed
    if Truth.UNKNOWN not in (stated.answer, computed.answer) and stated.answer is not computed.answer:
        return Answer(Truth.UNKNOWN, Status.CONTRADICTED, stated.node_ids + computed.node_ids)
    return stated if computed.status is Status.INSUFFICIENT else computed


def _from_nodes(for_it: Sequence[Premise], against: Sequence[Premise]) -> Answer:
    sides = [
        Answer(truth, best.status, (best.node_id,))
        for truth, nodes in ((Truth.TRUE, for_it), (Truth.FALSE, against))
        if (best := max((node for node in nodes if node.status in _STANDING), key=strength_of, default=None))
    ]
    if len(sides) == 1 or len({side.status for side in sides}) == 2:
        return min(sides, key=lambda side: _STANDING.index(side.status))
    disputed = [node.node_id for node in (*for_it, *against) if node.status in (*_STANDING, Status.CONTRADICTED)]
    return Answer(Truth.UNKNOWN, Status.CONTRADICTED, tuple(sorted(disputed))) if disputed else _UNKNOWN


def _from_join(session: Session, query: Formula) -> Answer:
    """Whether some values meet a query, as they would the premises of a rule."""
    solutions = solve(session, [Goal(clause.plan(), {}) for clause in _as_premises(query)], Facts(), MOST_JOIN_ROWS)
    if solutions is None:
        raise BadInput(f"query: it joins more than {MOST_JOIN_ROWS:,} rows. Put values in place of some variables")
    solutions = [way for way in solutions if apply_together(way.facts)]
    ways = [(_all([_from_nodes([fact], []) for fact in way.facts]), way.bindings) for way in solutions]
    found = min((way for way, _ in ways), key=lambda way: list(Status).index(way.status), default=_UNKNOWN)
    return _with_values(found, query, (bindings for way, bindings in ways if way.status is found.status))


def _with_values(found: Answer, query: Formula, ways: Iterable[Bindings]) -> Answer:
    """The values of the ways that are as strong as the answer, so that no guess is given with a supported one."""
    if found.answer is not Truth.TRUE or not (names := free_variables(query)):
        return found
    shown = dict.fromkeys(tuple((name, show(way[name])) for name in names if name in way) for way in ways)
    return replace(found, values=tuple(map(dict, islice(shown, MOST_VALUES))))


def _from_parts(session: Session, query: Formula) -> Answer:
    """Three-valued logic over the parts of a query."""
    match query:
        case Quantified() if written_out := _written_out(query):
            return _from_parts(session, written_out)
        case Member(term, domain) if isinstance(term, Value):
            return Answer(Truth.TRUE if term in values_of(domain) else Truth.FALSE, Status.SUPPORTED)
        case Comparison() if not uses_finite_sets(query):
            for truth, comparison in ((Truth.TRUE, query), (Truth.FALSE, opposite_of(query))):
                if holds(comparison, {}):
                    return Answer(truth, Status.SUPPORTED)
        case Not(operand):
            return _negated(_judge(session, operand))
        case Quantified("exists"):
            return _judge(session, _opened(query))
        case Connective("and", operands):
            return _all([_judge(session, operand) for operand in operands])
        case Connective("or", operands):
            return _negated(_all([_negated(_judge(session, operand)) for operand in operands]))
        case Connective("->", (left, right)):
            return _negated(_all([_judge(session, left), _negated(_judge(session, right))]))
        case Connective(operator, operands):
            left_side, right_side = (_judge(session, operand) for operand in operands)
            both = _all([_settled(left_side), _settled(right_side)])
            same = left_side.answer is right_side.answer
            return both if same == (operator == "<->") else _negated(both)
    return _UNKNOWN


def _negated(found: Answer) -> Answer:
    opposite = {Truth.TRUE: Truth.FALSE, Truth.FALSE: Truth.TRUE}.get(found.answer, Truth.UNKNOWN)
    return replace(found, answer=opposite, values=())


def _settled(found: Answer) -> Answer:
    return _negated(found) if found.answer is Truth.FALSE else found


def _all(parts: Sequence[Answer]) -> Answer:
    if false := [part for part in parts if part.answer is Truth.FALSE]:
        return min(false, key=lambda part: _STANDING.index(part.status))
    if unknown := [part for part in parts if part.answer is Truth.UNKNOWN]:
        return min(unknown, key=lambda part: part.status is Status.INSUFFICIENT)
    status = max((part.status for part in parts), key=_STANDING.index, default=Status.SUPPORTED)
    return Answer(Truth.TRUE, status, tuple(dict.fromkeys(i for part in parts for i in part.node_ids)))


def _as_premises(query: Formula) -> list[Clause]:
    return clauses_of(0, Connective("->", (query, Atom("met"))))


def _written_out(query: Formula) -> Connective | None:
    """A bounded quantifier as the `and` or the `or` of its cases."""
    match query:
        case Quantified(quantifier, variable, Connective(joint, (Member(Variable(name), domain), *rest))) if (
            name == variable and (quantifier, joint) in (("forall", "->"), ("exists", "and"))
        ):
            body = rest[0] if len(rest) == 1 else Connective("and", tuple(rest))
            cases = tuple(substitute(body, {variable: value}) for value in values_of(domain))
            return Connective("and" if quantifier == "forall" else "or", cases)
    return None


def _opened(query: Formula) -> Formula:
    """Without its leading `exists`, which a free variable in a query implies."""
    return _opened(query.body) if isinstance(query, Quantified) and query.quantifier == "exists" else query


def _parts(query: Formula) -> Iterator[Formula]:
    """What evidence is needed for: literals, and the parts that variables hold together."""
    if written_out := _written_out(query):
        yield from _parts(written_out)
    elif is_literal(query := _opened(query)) or free_variables(query):
        yield query
    elif isinstance(query, Not):
        yield from _parts(query.operand)
    elif isinstance(query, Connective):
        for operand in query.operands:
            yield from _parts(operand)
