"""The shape of formulas. Nothing here infers, so proposers and checkers may both use it.

A quantifier or a total binds its variable in its body, and an aggregate binds the variable that it ranges over in its
pattern.
"""

from collections.abc import Iterator, Mapping
from itertools import count
from typing import TypeGuard, get_args, overload

from ledger.core.formula.syntax import (
    Absent,
    Aggregate,
    AllDifferent,
    Apply,
    Arithmetic,
    AtLeast,
    Atom,
    Comparison,
    Connective,
    Formula,
    Member,
    Not,
    Quantified,
    Term,
    Total,
    Value,
    Variable,
    Window,
)

_LEAVES = frozenset({*get_args(Value), Variable})


def is_literal(formula: Formula) -> TypeGuard[Atom | Not]:
    """Whether this is an atom, or `not` on an atom."""
    return isinstance(formula.operand if isinstance(formula, Not) else formula, Atom)


def is_fact(formula: Formula) -> TypeGuard[Atom | Not]:
    """Whether this is a literal whose arguments are all values."""
    return is_literal(formula) and all(isinstance(arg, Value) for arg in atom_of(formula).args)


def atom_of(literal: Atom | Not) -> Atom:
    atom = literal.operand if isinstance(literal, Not) else literal
    if not isinstance(atom, Atom):
        raise TypeError(f"not a literal: {literal!r}")
    return atom


def negate(literal: Atom | Not) -> Atom | Not:
    return Not(literal) if isinstance(literal, Atom) else atom_of(literal)


def parts_of(node: Formula | Term) -> tuple[Formula | Term, ...]:
    """Return the formulas and terms directly within a node. A listed set gives its values, and a range none."""
    if type(node) in _LEAVES:  # Most nodes are, and trying each case on them would be most of a walk.
        return ()
    match node:
        case Atom(_, parts) | Apply(_, parts) | Connective(_, parts) | AllDifferent(parts):
            return parts
        case Arithmetic(_, left, right) | Comparison(_, left, right):
            return left, right
        case Not(inner) | AtLeast(_, inner) | Quantified(_, _, inner):
            return (inner,)
        case Member(subject, domain) | Total(_, domain, subject):
            return (subject, *domain) if isinstance(domain, tuple) else (subject,)
        case Absent(window):
            return window.pattern, window.source, window.start, window.end
        case Aggregate(_, result, of, window):
            return result, of, *parts_of(Absent(window))
    return ()


def walk(node: Formula | Term) -> Iterator[Formula | Term]:
    """Yield a node and then every formula and term in it."""
    waiting = [node]
    while waiting:
        yield (node := waiting.pop())
        waiting.extend(reversed(parts_of(node)))


def free_variables(node: Formula | Term) -> tuple[str, ...]:
    """Return the names of the free variables, in order of first occurrence."""
    return tuple(dict.fromkeys(_free(node)))


@overload
def substitute(node: Atom, bindings: Mapping[str, Term]) -> Atom: ...
@overload
def substitute(node: Not, bindings: Mapping[str, Term]) -> Not: ...
@overload
def substitute(node: Formula, bindings: Mapping[str, Term]) -> Formula: ...
@overload
def substitute(node: Term, bindings: Mapping[str, Term]) -> Term: ...
def substitute(node: Formula | Term, bindings: Mapping[str, Term]) -> Formula | Term:
    """Replace free variables, all at once. A bound variable is renamed where it would capture a new one.

    An aggregate's result can only be a variable, so it stays as it is unless it is bound to another variable.
    """
    match node:
        case Variable(name):
            return bindings.get(name, node)
        case Atom(predicate, args):
            return Atom(predicate, tuple([substitute(arg, bindings) for arg in args]))
        case Arithmetic(operator, left, right):
            return Arithmetic(operator, substitute(left, bindings), substitute(right, bindings))
        case Comparison(operator, left, right):
            return Comparison(operator, substitute(left, bindings), substitute(right, bindings))
        case Not(operand):
            return Not(substitute(operand, bindings))
        case Connective(operator, operands):
            return Connective(operator, tuple([substitute(operand, bindings) for operand in operands]))
        case Quantified(quantifier, variable, body):
            variable, inner = _enter(variable, body, bindings)
            return Quantified(quantifier, variable, substitute(body, inner))
        case Apply(name, args):
            return Apply(name, tuple([substitute(arg, bindings) for arg in args]))
        case Member(term, domain):
            return Member(substitute(term, bindings), domain)
        case AllDifferent(terms):
            return AllDifferent(tuple([substitute(term, bindings) for term in terms]))
        case Total(variable, domain, summand):
            variable, inner = _enter(variable, summand, bindings)
            return Total(variable, domain, substitute(summand, inner))
        case AtLeast(least, pattern, within):
            return AtLeast(least, substitute(pattern, bindings), within)
        case Absent(window):
            return Absent(_substitute_window(window, bindings, bindings))
        case Aggregate(function, result, of, window):
            if isinstance(renamed := bindings.get(result.name), Variable):
                result = renamed
            variable, inner = _enter(of.name, window.pattern, bindings)
            return Aggregate(function, result, Variable(variable), _substitute_window(window, inner, bindings))
    return node


def _free(node: Formula | Term) -> Iterator[str]:
    match node:
        case Variable(name):
            yield name
        case Atom(_, parts) | Apply(_, parts) | Connective(_, parts) | AllDifferent(parts):
            for part in parts:
                yield from _free(part)
        case Arithmetic(_, left, right) | Comparison(_, left, right):
            yield from _free(left)
            yield from _free(right)
        case Not(inner) | AtLeast(_, inner) | Member(inner):
            yield from _free(inner)
        case Quantified(_, variable, body) | Total(variable, _, body):
            yield from (name for name in _free(body) if name != variable)
        case Absent(window):
            yield from _free_in_window(window, None)
        case Aggregate(_, result, of, window):
            yield result.name
            yield from _free_in_window(window, of.name)


def _free_in_window(window: Window, bound: str | None) -> Iterator[str]:
    yield from (name for name in _free(window.pattern) if name != bound)
    for term in (window.source, window.start, window.end):
        yield from _free(term)


def _enter(variable: str, body: Formula | Term, bindings: Mapping[str, Term]) -> tuple[str, Mapping[str, Term]]:
    """Return the name that a bound variable takes, and the bindings that hold in its scope."""
    inner = {name: bindings.get(name, Variable(name)) for name in _free(body) if name != variable}
    taken = {name for term in inner.values() for name in _free(term)}
    if variable not in taken:
        return variable, inner
    fresh = next(name for number in count(1) if (name := f"{variable}_{number}") not in taken)
    return fresh, inner | {variable: Variable(fresh)}


def _substitute_window(window: Window, in_pattern: Mapping[str, Term], outside: Mapping[str, Term]) -> Window:
    source, start, end = (substitute(term, outside) for term in (window.source, window.start, window.end))
    return Window(substitute(window.pattern, in_pattern), source, start, end)
