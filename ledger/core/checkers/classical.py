"""Say in classical logic what the exact checkers take a formula to mean, so that the solver is asked the same thing.

They differ where a term is undefined. Neither `1 / 0 > 1` nor its `not` holds, and a rule that would conclude an
atom with such an argument concludes nothing. So negations are moved inwards, and such atoms get a guard.
"""

from decimal import Decimal

from ledger.core.checkers.rules import NEGATED
from ledger.core.checkers.work import Work
from ledger.core.formula import atom_of, free_variables, substitute, walk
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
    Number,
    Quantified,
    Term,
    Total,
    Variable,
    Wildcard,
)

_TRUE = Comparison("=", Number(Decimal(0)), Number(Decimal(0)))
_FALSE = Not(_TRUE)


def weighs_evidence(formula: Formula) -> bool:
    """Whether it holds a count or a window. Those are met by who recorded what, of which the solver knows nothing."""
    return any(isinstance(node, AtLeast | Absent | Aggregate) for node in walk(formula))


def asserted(parent: Formula, work: Work) -> Formula:
    """What a parent says. Counts and windows are taken as met, so of a rule with one this is the most it could say."""
    return _read(parent, True, work, top=True, given=True)


def denied(claim: Formula, work: Work) -> Formula:
    """That a claim fails. Its universal variables become constants, so that a counterexample names their values."""
    while isinstance(claim, Quantified) and claim.quantifier == "forall":
        claim = claim.body
    constants = {name: Apply(f"?{name}") for name in free_variables(claim)}
    instance = substitute(_read(claim, True, work, top=True, given=False), constants)
    # Not its `not`, which fails as well where the claim is undefined.
    return Not(instance) if _is_classical(instance, work) else Connective("->", (instance, _FALSE))


def _read(formula: Formula, positive: bool, work: Work, *, top: bool, given: bool) -> Formula:
    """`top` is where an `->` is a rule, which applies only if its premises hold. `given` is what a parent concludes."""

    def read(operand: Formula, sign: bool, top: bool = False) -> Formula:
        return _read(operand, sign, work, top=top, given=given)

    if _is_classical(formula, work):
        return formula if positive else Not(formula)
    match formula:
        case Not(operand) if not isinstance(operand, Atom):
            return read(operand, not positive, top)
        case Atom() | Not():
            return _literal(formula, positive, given)
        case Comparison(sign, left, right):
            return formula if positive else Comparison(NEGATED[sign], left, right)
        case Member() | AllDifferent():
            terms = (formula.term,) if isinstance(formula, Member) else formula.terms
            return _all(*_defined(terms), formula if positive else Not(formula))
        case AtLeast(_, pattern):
            return read(pattern, positive)
        case Absent() | Aggregate():
            return _TRUE
        case Quantified(quantifier, name, body):
            every = (quantifier == "forall") == positive
            return Quantified("forall" if every else "exists", name, read(body, positive, top and every))
        case Connective("and" | "or" as sign, operands):
            every = (sign == "and") == positive
            return Connective("and" if every else "or", tuple(read(each, positive, top and every) for each in operands))
        case Connective("->", (left, right)) if not positive:
            return _all(read(left, True, top), read(right, False, top))
        case Connective("->", (left, right)) if top:
            return Connective("->", (_read(left, True, work, top=False, given=False), read(right, True, top)))
        case Connective("->", (left, right)):
            return Connective("or", (read(left, False), read(right, True)))
        case Connective("<->", (left, right)) if positive and top:
            met = tuple(_read(side, True, work, top=False, given=False) for side in (left, right))
            if met == (read(left, True, top), read(right, True, top)):
                return Connective("<->", met)  # Left whole, the solver can take it for a definition.
            return _all(*(read(Connective("->", sides), True, top) for sides in ((left, right), (right, left))))
    left_side, right_side = formula.operands
    same = (formula.operator == "<->") == positive
    return Connective("or", tuple(_all(read(left_side, way), read(right_side, way == same)) for way in (True, False)))


def _is_classical(formula: Formula, work: Work) -> bool:
    for node in walk(formula):
        work.spend()
        if isinstance(node, Arithmetic | Total | Wildcard | AtLeast | Absent | Aggregate):
            return False
        if isinstance(node, Comparison) and node.operator not in ("=", "!="):
            return False
    return True


def _literal(literal: Atom | Not, positive: bool, given: bool) -> Formula:
    atom = atom_of(literal)
    # No written name holds a space, so these capture nothing.
    some = {place: f"value {place}" for place, arg in enumerate(atom.args) if isinstance(arg, Wildcard)}
    named = Atom(atom.predicate, tuple(Variable(some[n]) if n in some else arg for n, arg in enumerate(atom.args)))
    said: Formula = named if (atom is literal) == positive else Not(named)
    for name in some.values():
        said = Quantified("exists" if positive else "forall", name, said)
    if not (guards := _defined(atom.args)):
        return said
    return Connective("->", (_all(*guards), said)) if given else _all(*guards, said)


def _defined(terms: tuple[Term, ...]) -> list[Formula]:
    """A term equals itself only if it has a value."""
    calculated = (term for term in terms if any(isinstance(node, Arithmetic | Total) for node in walk(term)))
    return [Comparison("=", term, term) for term in calculated]


def _all(*formulas: Formula) -> Formula:
    return Connective("and", formulas) if len(formulas) > 1 else formulas[0]
