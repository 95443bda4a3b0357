"""Short forms that have no node of their own: counts of listed formulas, and a term for each value of a set."""

from collections.abc import Sequence
from functools import reduce
from itertools import count, product
from math import prod

from ledger import limits
from ledger.core.formula.expression import FormulaError
from ledger.core.formula.sets import values_of
from ledger.core.formula.structure import free_variables, substitute, walk
from ledger.core.formula.syntax import Arithmetic, Domain, Formula, Range, Term, Text, Total

Binder = tuple[str, Domain]

_LONGEST_CHAIN = 8  # A longer sum is halved, since each `+` in a chain is a level of nesting.


def total(binders: Sequence[Binder], body: Term | Formula) -> Total:
    (variable, over), *inner = binders
    return Total(variable, over, total(inner, body) if inner else body)


def how_many(formulas: Sequence[Formula]) -> Term:
    """The number of `formulas` that hold. Each is counted over a set of one value."""
    taken = {name for formula in formulas for name in free_variables(formula)}
    unused = next(name for number in count() if (name := f"i{number or ''}") not in taken)
    return _added([Total(unused, Range(1, 1), formula) for formula in formulas])


def instances(binders: Sequence[Binder], term: Term, column: int) -> tuple[Term, ...]:
    """`term`, once for each way to give the binders values."""
    variables, choices = [variable for variable, _ in binders], [values_of(over) for _, over in binders]
    if prod(map(len, choices)) * len(list(walk(term))) > limits.CLAIM_BYTES:
        raise FormulaError(column, f"written out, this passes the limit of {limits.CLAIM_BYTES // 1024} KiB on a claim")
    terms = tuple(substitute(term, dict(zip(variables, chosen, strict=True))) for chosen in product(*choices))
    for node in (node for each in terms for node in walk(each)):
        if isinstance(node, Arithmetic) and (isinstance(node.left, Text) or isinstance(node.right, Text)):
            raise FormulaError(column, "text takes no arithmetic, and this set holds text")
    return terms


def _added(terms: Sequence[Term]) -> Term:
    if len(terms) > _LONGEST_CHAIN:
        half = len(terms) // 2
        terms = [_added(terms[:half]), _added(terms[half:])]
    return reduce(lambda left, right: Arithmetic("+", left, right), terms)
