"""Rules in the form that the engine can run forwards: premises that all hold, and one literal that follows."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass, field, replace
from datetime import timedelta
from itertools import count, islice, product
from typing import Literal

from ledger.core.formula import atom_of, free_variables, is_literal, negate, uses_finite_sets
from ledger.core.formula.syntax import (
    Absent,
    Aggregate,
    Arithmetic,
    AtLeast,
    Atom,
    Comparison,
    Connective,
    Formula,
    Not,
    Quantified,
    Term,
    Variable,
    Wildcard,
    Window,
)
from ledger.core.vocabulary import Transform
from ledger.rules.premises import Bindings

Pattern = Atom | Not
Signature = tuple[type, str, int]

_AGES = 10**18  # Microseconds: more than lie between any two times.
MOST_CLAUSES = 256  # Each `or` among a rule's premises multiplies them.

_Operator = Literal["=", "!=", "<", "<=", ">", ">="]
_OPPOSITE: dict[_Operator, _Operator] = {"=": "!=", "!=": "=", "<": ">=", "<=": ">", ">": "<=", ">=": "<"}


@dataclass(frozen=True, slots=True)
class Bind:
    """Give a variable the value of a term."""

    variable: str
    term: Term


Condition = Comparison | Bind
Operation = Pattern | Condition  # A literal is joined with the facts.


@dataclass(frozen=True, slots=True, eq=False)
class Plan:
    """Compared by identity, so that the goals that share one are run together."""

    operations: tuple[Operation, ...]

    @property
    def first_literal(self) -> Pattern | None:
        return next((operation for operation in self.operations if isinstance(operation, Pattern)), None)


@dataclass(frozen=True, slots=True, eq=False)
class Clause:
    """No literal or window holds arithmetic: a variable of the engine's own stands there, and a condition defines it.

    `joined` are the variables that literals and conditions bind. `at_least`, unless 0, counts the only literal,
    or its events `within` some time.
    Among the `windows`, aggregates come first, since an `absent` may use their results. The `anchor` of a clause
    with windows is the literal that says most about their times.
    """

    rule_id: int
    head: Pattern
    literals: tuple[Pattern, ...]
    conditions: tuple[Comparison, ...]
    windows: tuple[Absent | Aggregate, ...]
    at_least: int
    within: timedelta | None
    joined: frozenset[str]
    anchor: Pattern | None
    transform: Transform
    _plans: dict[object, Plan] = field(default_factory=dict)

    @property
    def needs(self) -> tuple[Pattern, ...]:
        """The patterns of the facts that a step by it may cite, if they are concluded."""
        return (*self.literals, *[Atom("covered", (Wildcard(),) * 3)] * bool(self.windows))

    @property
    def computes(self) -> bool:
        """Whether it can conclude something of a value that no premise has."""
        return not set(free_variables(self.head)) <= {name for each in self.literals for name in free_variables(each)}

    def plan(
        self, known: Collection[str] = (), *, without: int | None = None, also: tuple[Comparison, ...] = ()
    ) -> Plan:
        """How to join the literals, but for the one that a fact has already met, once `known` have values.

        `also` are conditions on the times of its windows. With them, the anchor goes first among equals.
        """
        key = (frozenset(known), without, also)
        if key not in self._plans:
            literals = [literal for place, literal in enumerate(self.literals) if place != without]
            if also:
                literals.sort(key=lambda literal: literal != self.anchor)
            self._plans[key] = Plan(tuple(schedule(literals, [*self.conditions, *also], set(known))))
        return self._plans[key]

    def closing_plan(self, known: Collection[str]) -> Plan:
        """The conditions again, now that the aggregates have their results."""
        key = ("closing", frozenset(known))
        if key not in self._plans:
            self._plans[key] = Plan(tuple(schedule([], list(self.conditions), set(known))))
        return self._plans[key]


def clauses_of(rule_id: int, rule: Formula) -> list[Clause]:
    """What can be run of a rule: not a part that concludes something of every value, or of none in particular.

    Nor a part with a function or a finite set, which no join over facts can settle.
    """
    drafts = (_clause(rule_id, *split) for split in islice(_split(rule, ()), MOST_CLAUSES))
    return [clause for clause in drafts if clause is not None]


def bind(pattern: Pattern, fact: Formula, known: Bindings | None = None) -> dict[str, Term] | None:
    """The values that make `pattern` the `fact`, if any do. A wildcard on either side matches anything."""
    if isinstance(pattern, Not):
        return bind(atom_of(pattern), fact.operand, known) if isinstance(fact, Not) else None
    if not isinstance(fact, Atom) or pattern.predicate != fact.predicate or len(pattern.args) != len(fact.args):
        return None
    bindings = dict(known) if known else {}
    for term, value in zip(pattern.args, fact.args, strict=True):
        if isinstance(value, Wildcard):
            continue
        wanted = bindings.setdefault(term.name, value) if isinstance(term, Variable) else term
        if wanted is not value and wanted != value and not isinstance(term, Wildcard):
            return None
    return bindings


def signature_of(literal: Pattern) -> Signature:
    atom = atom_of(literal)
    return type(literal), atom.predicate, len(atom.args)


def opposite_of(comparison: Comparison) -> Comparison:
    return replace(comparison, operator=_OPPOSITE[comparison.operator])


def schedule(literals: list[Pattern], conditions: list[Comparison], known: set[str]) -> Iterator[Operation]:
    """Conditions as soon as they can be judged, and then the literal about which most is known.

    What it yields is taken off the lists, and what that binds is added to `known`.
    """
    while True:
        ready = next(((c, operation) for c in conditions if (operation := _as_operation(c, known))), None)
        if ready:
            conditions.remove(ready[0])
            known.update(free_variables(ready[0]))
            yield ready[1]
        elif literals:
            literal = max(literals, key=lambda candidate: len(known.intersection(free_variables(candidate))))
            literals.remove(literal)
            known.update(free_variables(literal))
            yield literal
        else:
            return


def _as_operation(condition: Comparison, known: set[str]) -> Condition | None:
    if known.issuperset(free_variables(condition)):
        return condition
    if condition.operator == "=":
        for variable, term in ((condition.left, condition.right), (condition.right, condition.left)):
            if isinstance(variable, Variable) and known.issuperset(free_variables(term)):
                return Bind(variable.name, term)
    return None


def _split(formula: Formula, premises: tuple[Formula, ...]) -> Iterator[tuple[tuple[Formula, ...], Pattern, Transform]]:
    match formula:
        case Quantified("forall", variable, body) if not any(variable in free_variables(p) for p in premises):
            yield from _split(body, premises)
        case Connective("and", operands):
            for operand in operands:
                yield from _split(operand, premises)
        case Connective("->", (left, right)):
            for alternative in _alternatives(left):
                yield from _split(right, premises + alternative)
        case Connective("<->", (left, right)):
            yield from _split(Connective("->", (left, right)), premises)
            yield from _split(Connective("->", (right, left)), premises)
        case Connective("or", operands) if all(map(is_literal, operands)) and not uses_finite_sets(formula):
            literals = dict.fromkeys(filter(is_literal, operands))
            for head in literals:
                yield (*premises, *(negate(other) for other in literals if other != head)), head, Transform.ELIMINATION
        case _ if is_literal(formula) and not uses_finite_sets(formula):
            yield premises, formula, Transform.RULE_APPLICATION if premises else Transform.CONJUNCTION


def _alternatives(formula: Formula) -> list[tuple[Formula, ...]]:
    """The ways in which a rule's left side can be met by stated facts."""
    match formula:
        case Connective("or", operands):
            return [way for operand in operands for way in _alternatives(operand)]
        case Connective("and", operands):
            return [sum(ways, ()) for ways in islice(product(*map(_alternatives, operands)), MOST_CLAUSES)]
        case _ if uses_finite_sets(formula):
            return []
        case Not(Comparison() as comparison):
            return [(opposite_of(comparison),)]
        case Atom() | Not(Atom()) | Comparison() | AtLeast() | Absent() | Aggregate():
            return [(formula,)]
    return []


def _clause(rule_id: int, premises: tuple[Formula, ...], head: Pattern, transform: Transform) -> Clause | None:
    conditions = [premise for premise in premises if isinstance(premise, Comparison)]
    fresh = (Variable(f"#{number}") for number in count())  # No user's variable has a # in its name.

    def simple(term: Term) -> Term:
        if not isinstance(term, Arithmetic):
            return term
        variable = next(fresh)
        conditions.append(Comparison("=", variable, term))
        return variable

    def plain(literal: Pattern) -> Pattern:
        atom = Atom(atom_of(literal).predicate, tuple(map(simple, atom_of(literal).args)))
        return atom if isinstance(literal, Atom) else Not(atom)

    def bounded(window: Window) -> Window:
        return replace(window, start=simple(window.start), end=simple(window.end))

    counts = [premise for premise in premises if isinstance(premise, AtLeast)]
    literals = [plain(premise) for premise in premises if is_literal(premise)] + [c.pattern for c in counts]
    windows = [replace(p, window=bounded(p.window)) for p in premises if isinstance(p, Absent | Aggregate)]
    windows.sort(key=lambda window: isinstance(window, Absent))
    head = plain(head)

    joined: set[str] = set()
    waiting = list(conditions)
    list(schedule(list(literals), waiting, joined))
    aggregated = joined | {window.result.name for window in windows if isinstance(window, Aggregate)}
    closed = set(aggregated)
    list(schedule([], waiting, closed))
    if waiting or not closed.issuperset(free_variables(head)) or (counts and len(premises) > 1):
        return None
    if not all(_is_fixed(window, joined, aggregated, closed) for window in windows):
        return None
    at_least, within = (counts[0].count, counts[0].within) if counts else (0, None)
    anchor = _anchor(literals, conditions, windows) if windows else None
    return Clause(
        rule_id,
        head,
        tuple(literals),
        tuple(conditions),
        tuple(windows),
        at_least,
        timedelta(microseconds=min(int(within.seconds * 10**6), _AGES)) if within else None,
        frozenset(joined),
        anchor,
        Transform.AGGREGATION if counts else transform,
    )


def _anchor(literals: list[Pattern], conditions: list[Comparison], windows: list[Absent | Aggregate]) -> Pattern | None:
    timed = {name for each in windows for term in (each.window.start, each.window.end) for name in free_variables(term)}
    for condition in reversed(conditions):
        if condition.operator == "=" and not timed.isdisjoint(names := free_variables(condition)):
            timed.update(names)
    return max(literals, key=lambda literal: len(timed.intersection(free_variables(literal))), default=None)


def _is_fixed(premise: Absent | Aggregate, joined: set[str], aggregated: set[str], closed: set[str]) -> bool:
    """Whether all that a window shares with the rest of its rule has a value by the time that it is read."""
    window = premise.window
    shared = closed.intersection(free_variables(window.pattern))
    in_time = shared <= aggregated if isinstance(premise, Absent) else shared - {premise.of.name} <= joined
    return in_time and all(joined.issuperset(free_variables(t)) for t in (window.source, window.start, window.end))
