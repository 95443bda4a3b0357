"""What the search needs to know of the premises, and the literals that could be in their backbone."""

from collections.abc import Iterator, Sequence
from itertools import chain, islice, product
from typing import Protocol

from ledger.core.formula import free_variables, walk
from ledger.core.formula.structure import parts_of
from ledger.core.formula.syntax import Atom, Connective, Formula, Not, Quantified, Term, Value, Variable
from ledger.logic.abduction.literals import Implication, Literal, Thing, thing_of

MOST_CANDIDATES = 2_000


class OutOfReach(Exception):
    """A question about the premises was not answered within the limits."""


class Theory(Protocol):
    """Consistent premises, and the rules that were added to them. It only guides the search, and proves nothing."""

    def backbone(self) -> Sequence[Literal]:
        """The literals that hold in every model."""

    def decides(self, query: Formula) -> bool | None: ...

    def admits(self, rule: Implication) -> bool:
        """Whether it would stay consistent with the rule."""

    def add(self, rule: Implication) -> None: ...


def candidates(formulas: Sequence[Formula], queries: Sequence[Formula]) -> list[Literal]:
    """The instances of the formulas' literals over the things that are named. Those written out come first.

    Only a literal that occurs with its sign can follow from consistent formulas.
    """
    named = (node for formula in (*formulas, *queries) for node in walk(formula) if isinstance(node, Value))
    things = list(dict.fromkeys(map(thing_of, named)))
    patterns = dict.fromkeys(pattern for formula in formulas for pattern in _signed(formula, (True,)))
    in_order = sorted(patterns, key=lambda pattern: len(free_variables(pattern.formula)))
    instances = chain.from_iterable(_instances(pattern, things) for pattern in in_order)
    return list(dict.fromkeys(islice(instances, MOST_CANDIDATES)))


def _instances(pattern: Literal, things: Sequence[Thing]) -> Iterator[Literal]:
    names = free_variables(pattern.formula)
    return (pattern.under(dict(zip(names, choice, strict=True))) for choice in product(things, repeat=len(names)))


def _signed(node: Formula | Term, signs: tuple[bool, ...]) -> Iterator[Literal]:
    opposite = tuple(not sign for sign in signs)
    match node:
        case Atom(predicate, args):
            # A computed argument may be anything.
            plain = [arg if isinstance(arg, Value | Variable) else Variable(f"#{n}") for n, arg in enumerate(args)]
            yield from (Literal(predicate, tuple(map(thing_of, plain)), sign) for sign in signs)
        case Not(operand):
            yield from _signed(operand, opposite)
        case Connective("->", (condition, consequence)):
            yield from _signed(condition, opposite)
            yield from _signed(consequence, signs)
        case _:
            keeps_sign = isinstance(node, Quantified) or (
                isinstance(node, Connective) and node.operator in ("and", "or")
            )
            for part in parts_of(node):
                yield from _signed(part, signs if keeps_sign else (True, False))
