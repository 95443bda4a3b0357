"""The facts that some formulas could entail about the things that they name."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from decimal import Decimal
from itertools import product

from ledger.formula import atom_of, negate, show, walk
from ledger.formula.syntax import Arithmetic, Atom, Connective, Duration, Formula, Not, Number, Quantified, Term, Value
from ledger.verify.words import Quantity
from ledger.verify.work import Work

MOST_FACTS = 20_000
_LITTLE = Decimal("0.001")


def named_facts(formulas: Sequence[Formula], claim: Formula) -> list[Atom | Not]:
    """Each atom of the formulas with each sign that it has there, for all the values that they or the claim name."""
    named = {node for formula in (*formulas, claim) for node in walk(formula) if isinstance(node, Value)}
    work = Work(MOST_FACTS)
    facts: set[Atom | Not] = set()
    for atom, positive in {signed for formula in formulas for signed in _atoms(formula, True)}:
        for args in product(*({arg} if isinstance(arg, Value) else named for arg in atom.args)):
            work.spend()
            fact = Atom(atom.predicate, args)
            facts.add(fact if positive else Not(fact))
    return sorted(facts, key=show)


def nudged(fact: Atom | Not, words: Collection[object]) -> Atom | Not | None:
    """The fact with a little added to each of the words, if there are some and all are quantities."""
    if not words or not all(isinstance(word, Quantity) for word in words):
        return None

    def more(arg: Term) -> Term:
        return Arithmetic("+", arg, Number(_LITTLE) if isinstance(arg, Number) else Duration(_LITTLE))

    atom = atom_of(fact)
    other = replace(atom, args=tuple(more(arg) if arg in words else arg for arg in atom.args))
    return other if atom is fact else negate(other)


def _atoms(formula: Formula, positive: bool) -> Iterator[tuple[Atom, bool]]:
    match formula:
        case Atom():
            yield formula, positive
        case Not(operand):
            yield from _atoms(operand, not positive)
        case Quantified(_, _, body):
            yield from _atoms(body, positive)
        case Connective("and" | "or", operands):
            for operand in operands:
                yield from _atoms(operand, positive)
        case Connective("->", (left, right)):
            yield from _atoms(left, not positive)
            yield from _atoms(right, positive)
        case _:
            yield from product((node for node in walk(formula) if isinstance(node, Atom)), (True, False))
