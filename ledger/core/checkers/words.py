"""An exactly checked step brings no words of its own: `q or p(a)` follows from `p(a)`, but nobody vouched for `q`."""

import re
from collections.abc import Iterable, Iterator
from decimal import Decimal

from ledger.core.checkers.findings import Proof
from ledger.core.formula import walk
from ledger.core.formula.syntax import (
    Apply,
    Atom,
    Comparison,
    Duration,
    Formula,
    Member,
    Number,
    Quantified,
    Range,
    Term,
    Time,
    Total,
    Value,
    Variable,
)

Quantity = Number | Time | Duration
# The ledger gives a step's variables such names. Release 0.1.0 kept the writer's.
_MEANINGLESS = re.compile("[A-Za-z][0-9]*")


def own_words(part: Formula, support: Iterable[Formula], proof: Proof) -> set[object]:
    """The predicates, functions and values of a part that its support neither holds nor computes."""
    held = {word for formula in support for word in _words(formula)}
    ranges = [word for word in held if isinstance(word, Range)]

    def unheld(words: Iterable[object]) -> set[object]:
        return {word for word in words if word not in held and not any(_is_in(word, each) for each in ranges)}

    if not unheld(proof.tried):
        held |= proof.computed
    if isinstance(part, Comparison) and part.operator == "=":
        for value, term in ((part.left, part.right), (part.right, part.left)):
            if isinstance(value, Quantity) and not unheld(_words(term)):
                return set()
    return unheld(word for word in _words(part) if not isinstance(word, Range))


def _words(formula: Formula | Term) -> Iterator[object]:
    for node in walk(formula):
        match node:
            case Atom(name, args) | Apply(name, args):
                yield name, len(args)
            case Variable(name) | Quantified(_, name) | Total(name) if not _MEANINGLESS.fullmatch(name):
                yield Variable(name)
            case _ if isinstance(node, Value):
                yield node
        match node:
            case Member(_, Range(low, high) as whole) | Total(_, Range(low, high) as whole):
                yield from (whole, Number(Decimal(low)), Number(Decimal(high)))


def _is_in(word: object, whole: Range) -> bool:
    return isinstance(word, Number) and whole.low <= word.value <= whole.high and word.value == int(word.value)
