"""The facts that some formulas could entail about the things that they name."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from decimal import Decimal
from itertools import product

from ledger.core.checkers.words import Quantity
from ledger.core.checkers.work import Work
from ledger.core.formula import atom_of, free_variables, is_fact, negate, show, walk
from ledger.core.formula.syntax import (
    Apply,
    Arithmetic,
    Atom,
    Comparison,
    Connective,
    Duration,
    Formula,
    Not,
    Number,
    Quantified,
    Total,
    Value,
    Variable,
)

MOST_FACTS = 20_000
_LITTLE = Decimal("0.001")
_CALCULATION = Arithmetic | Apply | Total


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


def hides_facts(formulas: Sequence[Formula], claim: Formula) -> bool:
    """Whether a proof could pass through a fact with a computed value, which nothing names."""
    rules = [formula for formula in (*formulas, claim) if not is_fact(formula)]
    uses = Counter((atom.predicate, positive) for rule in rules for atom, positive in _atoms(rule, rule is not claim))
    return any(uses[atom.predicate, True] and uses[atom.predicate, False] for rule in rules for atom in _computed(rule))


def _computed(rule: Formula) -> Iterator[Atom]:
    """Its atoms with an argument that it calculates, or that only a comparison with a calculation could fix."""
    atoms = [node for node in walk(rule) if isinstance(node, Atom)]
    compared = {
        node
        for comparison in walk(rule)
        if isinstance(comparison, Comparison) and any(isinstance(each, _CALCULATION) for each in walk(comparison))
        for node in map(Variable, free_variables(comparison))
        if comparison.operator == "=" or sum(node in atom.args for atom in atoms) < 2
    }
    return (atom for atom in atoms if any(isinstance(arg, _CALCULATION) or arg in compared for arg in atom.args))


def nudged(fact: Atom | Not, word: Quantity) -> Iterator[Atom | Not]:
    """The fact with a little more of a quantity, and with a little less."""
    atom, little = atom_of(fact), Number(_LITTLE) if isinstance(word, Number) else Duration(_LITTLE)
    for near in (Arithmetic("+", word, little), Arithmetic("-", word, little)):
        other = replace(atom, args=tuple(near if arg == word else arg for arg in atom.args))
        yield other if atom is fact else negate(other)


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
