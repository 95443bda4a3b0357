"""The truth of a formula in a model, worked out with no solver, so that a solver's witness need not be trusted.

A quantifier ranges over infinitely many things. Where its body can matter for only finitely many, as in
`p(?x) -> ...`, those are tried. Otherwise every familiar element is tried, and then one stranger, which stands for
all the rest and leaves open whatever depends on which of them it is.
"""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from fractions import Fraction
from functools import cached_property
from itertools import pairwise

from ledger.core.formula import free_variables, walk
from ledger.core.formula.syntax import (
    AllDifferent,
    Apply,
    Arithmetic,
    Atom,
    Comparison,
    Connective,
    Domain,
    Formula,
    Member,
    Not,
    Quantified,
    Range,
    Term,
    Total,
    Value,
    Variable,
    Wildcard,
)
from ledger.core.solver.lookup import Lookup
from ledger.core.solver.model import Element, Model, element_of
from ledger.core.solver.things import (
    Gap,
    OutOfWork,
    Quantity,
    Sort,
    Stranger,
    Thing,
    Truth,
    calculate,
    compare,
    joined,
    negated,
    quantity_of,
    thing_of,
)

OPERATIONS = 2_000_000

_Scope = Mapping[str, Thing]
_Few = Collection[Thing] | None  # None: not known to be finitely many.


def evaluate(formula: Formula, model: Model) -> bool | None:
    """Whether a formula holds, or None if the model does not say enough or the work allowed runs out.

    An atom or comparison with an undefined part is false, and so its `not` is true.
    """
    try:
        return _Evaluation(formula, model).quantified(True, free_variables(formula), formula, {})
    except (OutOfWork, RecursionError):
        return None


def evaluate_term(term: Term, model: Model) -> Element | None:
    """Return a term's value, or None if it is undefined, is not known, or cannot be written, as `1s / 3` cannot."""
    try:
        thing = _Evaluation(term, model).term(term, {})
    except (OutOfWork, RecursionError):
        return None
    return thing if isinstance(thing, Element) else None


class _Evaluation:
    """A variable that is not in scope reads as something unknown, so what is found holds for each value of it."""

    def __init__(self, root: Formula | Term, model: Model) -> None:
        self._root = root
        self._lookup = Lookup(model)
        self._columns: dict[object, _Few] = {}
        self._spent = 0

    def term(self, term: Term, scope: _Scope) -> Thing | Gap:
        self._spend()
        match term:
            case Variable(name):
                return scope.get(name, Gap.SOMETHING)
            case Wildcard():
                return Gap.SOMETHING
            case Arithmetic(sign, left, right):
                return calculate(sign, self.term(left, scope), self.term(right, scope))
            case Apply(function, terms):
                args = self._arguments(terms, scope)
                value = args if isinstance(args, Gap) else self._lookup.value(function, args)
                return Gap.SOMETHING if value is None else value
            case Total():
                return self._total(term, scope)
        return element_of(term)

    def formula(self, formula: Formula, scope: _Scope) -> Truth:
        self._spend()
        match formula:
            case Atom(_, terms) | Not(Atom(_, terms)) if Wildcard() in terms:
                return self.quantified(False, *_name_wildcards(formula), scope)
            case Atom():
                return self._atom(formula, scope)
            case Comparison(sign, left, right):
                return compare(sign, self.term(left, scope), self.term(right, scope))
            case Member(term, domain):
                return self._member(self.term(term, scope), domain)
            case AllDifferent(terms):
                return self._different([self.term(term, scope) for term in terms])
            case Not(operand):
                return negated(self.formula(operand, scope))
            case Connective("and" | "or" as operator, operands):
                return joined(operator == "and", (self.formula(operand, scope) for operand in operands))
            case Connective("->", (premise, conclusion)):
                met = self.formula(premise, scope)
                return met is False or joined(False, (negated(met), self.formula(conclusion, scope)))
            case Connective(operator, (first, second)):
                one, other = self.formula(first, scope), self.formula(second, scope)
                return None if one is None or other is None else (one == other) == (operator == "<->")
            case Quantified(quantifier):
                names = {}
                while isinstance(formula, Quantified) and formula.quantifier == quantifier:
                    names[formula.variable], formula = True, formula.body
                return self.quantified(quantifier == "forall", tuple(names), formula, _without(scope, names))
        return None  # Counts and windows speak of evidence, which a model does not hold.

    def quantified(self, every: bool, names: Sequence[str], body: Formula, scope: _Scope) -> Truth:
        """Evaluate `forall` or `exists` over several variables, taking first the one with the fewest cases."""
        if not names:
            return self.formula(body, scope)
        guarded = {name: few for name in names if (few := self._exceptions(name, body, every, scope)) is not None}
        name = min(guarded, key=lambda each: len(guarded[each]), default=names[0])
        rest = [each for each in names if each != name]

        def over(things: Iterable[Thing]) -> Truth:
            return joined(every, (self.quantified(every, rest, body, {**scope, name: each}) for each in things))

        if guarded:
            return over(guarded[name])
        strangers = dict.fromkeys(each for each in scope.values() if isinstance(each, Stranger))
        truth = over((*self._familiar, *strangers, Stranger(self._familiar.keys())))
        return joined(every, (None, over(self._probes(scope)))) if truth is None else truth

    def _exceptions(self, name: str, formula: Formula, usual: bool, scope: _Scope) -> _Few:
        """Return values of a variable, outside which the formula is surely as true as `usual`."""
        self._spend()

        def within(*parts: tuple[Formula, bool]) -> Iterator[_Few]:
            return (self._exceptions(name, part, truth, scope) for part, truth in parts)

        match formula:
            case Not(operand):
                return self._exceptions(name, operand, not usual, scope)
            case Connective("and" | "or" as operator, operands):
                found = within(*((operand, usual) for operand in operands))
                return _union(found) if (operator == "and") == usual else _smallest(found)
            case Connective("->", (premise, conclusion)):
                found = within((premise, not usual), (conclusion, usual))
                return _smallest(found) if usual else _union(found)
            case Connective(operator, (one, other)):
                alike = (operator == "<->") == usual
                return _smallest(_union(within((one, truth), (other, truth == alike))) for truth in (False, True))
            case Quantified(_, variable, body) if variable != name:
                return self._exceptions(name, body, usual, _without(scope, [variable]))
            case Member(Variable(variable), domain) if variable == name and not usual:
                return None if _size(domain) > OPERATIONS - self._spent else self._elements(domain)
            case Comparison("=" | "!=" as sign, left, right) if usual == (sign == "!=") and Variable(name) in (
                left,
                right,
            ):
                thing = self.term(right if left == Variable(name) else left, scope)
                return None if isinstance(thing, Gap) else [thing]
            case Atom():
                return self._unusual_arguments(name, formula, usual, scope)
        return None

    def _unusual_arguments(self, name: str, atom: Atom, usual: bool, scope: _Scope) -> _Few:
        if Variable(name) not in atom.args:
            return None
        args = [self.term(term, scope) for term in atom.args]
        if usual and (Gap.NOTHING in args or Gap.UNKNOWN in args):
            return None
        key = atom.predicate, tuple(args), atom.args.index(Variable(name)), usual
        # A join asks again about each variable that is still unbound, mostly with the same arguments.
        if key not in self._columns:
            self._columns[key] = column = self._lookup.unusual(*key)
            self._spend(len(column or ()))
        return self._columns[key]

    def _atom(self, atom: Atom, scope: _Scope) -> Truth:
        args = self._arguments(atom.args, scope)
        if isinstance(args, Gap):
            return False if args is Gap.NOTHING else None
        return self._lookup.truth(atom.predicate, args)

    def _arguments(self, terms: Sequence[Term], scope: _Scope) -> list[Thing] | Gap:
        args = [self.term(term, scope) for term in terms]
        things = [arg for arg in args if not isinstance(arg, Gap)]
        if len(things) == len(args):
            return things
        return next(gap for gap in (Gap.NOTHING, Gap.UNKNOWN, Gap.SOMETHING) if gap in args)

    def _member(self, thing: Thing | Gap, domain: Domain) -> Truth:
        if not isinstance(domain, Range):
            return joined(False, (compare("=", thing, each) for each in self._elements(domain)))
        if isinstance(thing, Gap | Stranger):
            return False if thing is Gap.NOTHING else None
        return isinstance(thing, Fraction) and thing.denominator == 1 and domain.low <= thing <= domain.high

    def _different(self, things: Sequence[Thing | Gap]) -> Truth:
        known = [thing for thing in things if not isinstance(thing, Gap)]
        if Gap.NOTHING in things or len(set(known)) < len(known):
            return False
        if len(known) < len(things):
            return None
        strangers = [thing for thing in known if isinstance(thing, Stranger)]
        self._spend(len(strangers) * len(known))
        return joined(True, (compare("!=", one, other) for one in strangers for other in known if other is not one))

    def _total(self, total: Total, scope: _Scope) -> Thing | Gap:
        result: Thing | Gap | None = None
        for element in self._elements(total.over):
            inner = {**scope, total.variable: element}
            part: Thing | Gap
            if isinstance(total.body, Term):
                part = self.term(total.body, inner)
            else:
                truth = self.formula(total.body, inner)
                part = Gap.SOMETHING if truth is None else Fraction(truth)
            # Only numbers and durations add up, and only they can be multiplied.
            part = calculate("*", part, Fraction(1))
            result = part if result is None else calculate("+", result, part)
        return Fraction(0) if result is None else result

    def _elements(self, domain: Domain) -> list[Element]:
        self._spend(_size(domain))
        if isinstance(domain, Range):
            return [Fraction(number) for number in range(domain.low, domain.high + 1)]
        return [element_of(value) for value in domain]

    @cached_property
    def _familiar(self) -> dict[Element, None]:
        """The elements that the model or the formula names, in an order that is the same in every run."""
        values: list[Value] = []
        for node in walk(self._root):
            if isinstance(node, Value):
                values.append(node)
            elif isinstance(node, Member) and not isinstance(node.of, Range):
                values += node.of
        return dict.fromkeys((*self._lookup.mentioned, *map(element_of, values)))

    def _probes(self, scope: _Scope) -> Iterator[Thing]:
        """Quantities at, between and beyond those in sight. One may be the example that a stranger left open."""
        seen = [each for each in map(quantity_of, (*self._familiar, *scope.values(), Fraction(0))) if each]
        self._spend(len(seen))
        for sort in Sort:
            if amounts := sorted({each.amount for each in seen if each.sort is sort}):
                between = ((low + high) / 2 for low, high in pairwise(amounts))
                things = (thing_of(Quantity(sort, at)) for at in (amounts[0] - 1, amounts[-1] + 1, *between, *amounts))
                yield from (thing for thing in things if thing not in self._familiar)

    def _spend(self, operations: int = 1) -> None:
        self._spent += operations
        if self._spent > OPERATIONS:
            raise OutOfWork


def _smallest(choices: Iterable[_Few]) -> _Few:
    return min((few for few in choices if few is not None), key=len, default=None)


def _union(parts: Iterable[_Few]) -> _Few:
    things: dict[Thing, None] = {}
    for few in parts:
        if few is None:
            return None
        things |= dict.fromkeys(few)
    return things


def _size(domain: Domain) -> int:
    return max(0, domain.high - domain.low + 1) if isinstance(domain, Range) else len(domain)


def _without(scope: _Scope, names: Collection[str]) -> _Scope:
    return {name: thing for name, thing in scope.items() if name not in names}


def _name_wildcards(literal: Formula) -> tuple[list[str], Formula]:
    """Give each `_` of a literal a name that no formula can spell. `not p(_)` says that `p` is false of something."""
    if isinstance(literal, Not):
        names, atom = _name_wildcards(literal.operand)
        return names, Not(atom)
    assert isinstance(literal, Atom)
    named = {at: f"_ {at}" for at, arg in enumerate(literal.args) if isinstance(arg, Wildcard)}
    args = tuple(Variable(named[at]) if at in named else arg for at, arg in enumerate(literal.args))
    return list(named.values()), Atom(literal.predicate, args)
