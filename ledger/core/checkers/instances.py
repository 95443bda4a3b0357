"""Recognise a claim that is a parent with values or variables put for its universal variables."""

from collections.abc import Iterator, Mapping

from ledger.core.checkers.work import Work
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
    Value,
    Variable,
)

_Node = Formula | Term
_Depths = Mapping[str, int]


def conjuncts(formula: Formula) -> Iterator[Formula]:
    """The formulas that this one asserts, each on its own. Their free variables are universal."""
    match formula:
        case Connective("and", operands):
            for operand in operands:
                yield from conjuncts(operand)
        case Quantified("forall", _, body):
            yield from conjuncts(body)
        case _:
            yield formula


def is_instance(special: Formula, general: Formula, work: Work) -> bool:
    put: dict[str, Term] = {}

    def same(a: _Node, b: _Node, in_a: _Depths, in_b: _Depths, depth: int) -> bool:
        """`in_a` and `in_b` give the depth of the quantifier that binds each name, in `general` and in `special`."""
        work.spend()
        if isinstance(a, Variable):
            if a.name in in_a:
                return isinstance(b, Variable) and in_b.get(b.name) == in_a[a.name]
            if isinstance(b, Value) or (isinstance(b, Variable) and b.name not in in_b):
                return put.setdefault(a.name, b) == b
            return False
        # To fix a variable that is local to a window would weaken the premise, so such a rule has no instances.
        if type(a) is not type(b) or isinstance(a, Absent | Aggregate):
            return False
        if isinstance(a, Quantified) and isinstance(b, Quantified):
            in_a, in_b, depth = {**in_a, a.variable: depth}, {**in_b, b.variable: depth}, depth + 1
        (label, parts), (other_label, others) = _opened(a), _opened(b)
        if label != other_label or len(parts) != len(others):
            return False
        return all(same(x, y, in_a, in_b, depth) for x, y in zip(parts, others, strict=True))

    return same(general, special, {}, {}, 0)


def _opened(node: _Node) -> tuple[object, tuple[_Node, ...]]:
    """What tells a node from others of its type, and its children."""
    match node:
        case Atom():
            return node.predicate, node.args
        case Connective():
            return node.operator, node.operands
        case Comparison() | Arithmetic():
            return node.operator, (node.left, node.right)
        case Quantified():
            return node.quantifier, (node.body,)
        case AtLeast():
            return (node.count, node.within), (node.pattern,)
        case Not():
            return None, (node.operand,)
        case _:
            return node, ()
