"""What the shape of a formula says, before any of it is encoded."""

from collections.abc import Iterable

from ledger.core.formula import free_variables, syntax
from ledger.core.formula.syntax import Connective, Domain, Formula, Member, Quantified, Range, Variable

_MOST_INSTANCES = 2_000  # A quantifier over a wider range is not written out.


def closed(formula: Formula) -> Formula:
    """Bind the free variables, so that `not` denies the whole of it."""
    for name in reversed(free_variables(formula)):
        formula = Quantified("forall", name, formula)
    return formula


def for_some(literal: Formula) -> Formula:
    """Give each `_` of a literal a variable, with a name that no formula can hold, and say that it exists."""
    atom = literal.operand if isinstance(literal, syntax.Not) else literal
    assert isinstance(atom, syntax.Atom)
    names = {place: f"#{place}" for place, arg in enumerate(atom.args) if isinstance(arg, syntax.Wildcard)}
    args = tuple(Variable(names[place]) if place in names else arg for place, arg in enumerate(atom.args))
    formula: Formula = syntax.Atom(atom.predicate, args)
    if atom is not literal:
        formula = syntax.Not(formula)
    for name in names.values():
        formula = Quantified("exists", name, formula)
    return formula


def finite_range(formula: Quantified) -> Domain | None:
    """A small set outside which the variable cannot matter to the quantifier."""
    for domain in _guards(formula.body, formula.variable, holds=formula.quantifier == "exists"):
        if not isinstance(domain, Range) or domain.high - domain.low < _MOST_INSTANCES:
            return domain
    return None


def _guards(formula: Formula, name: str, *, holds: bool) -> Iterable[Domain]:
    """Sets that the variable must be in, for the formula's truth to be `holds`."""
    match formula:
        case Member(Variable(variable), domain) if holds and variable == name:
            yield domain
        case syntax.Not(operand):
            yield from _guards(operand, name, holds=not holds)
        case Quantified(_, variable, body) if variable != name:
            yield from _guards(body, name, holds=holds)
        case Connective("->", (condition, consequence)) if not holds:
            yield from _guards(condition, name, holds=True)
            yield from _guards(consequence, name, holds=False)
        case Connective(sign, operands) if sign == ("and" if holds else "or"):
            for operand in operands:
                yield from _guards(operand, name, holds=holds)


def may_declare(formula: Formula) -> bool:
    match formula:
        case Quantified("forall", _, body) | Connective("->", (Member(), body)):
            return may_declare(body)
        case Connective("and", operands):
            return any(map(may_declare, operands))
    return isinstance(formula, Member)
