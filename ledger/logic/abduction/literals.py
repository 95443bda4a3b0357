"""Literals in a form that is quick to hash and to match, and their ranking."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from ledger.core.formula import atom_of
from ledger.core.formula.syntax import Atom, Connective, Formula, Not, Term, Text, Variable
from ledger.logic.abduction.results import rule_parts

Thing = str | Term
"""An argument. Text, by far the most common, is held as the `str` itself."""
Bindings = Mapping[str, Thing]
Kind = tuple[str, int, bool]


class Literal(NamedTuple):
    predicate: str
    args: tuple[Thing, ...]
    positive: bool = True

    @staticmethod
    def of(formula: Atom | Not) -> "Literal":
        atom = atom_of(formula)
        return Literal(atom.predicate, tuple(map(thing_of, atom.args)), atom is formula)

    @property
    def kind(self) -> Kind:
        """What two literals must share for one to match the other."""
        return self.predicate, len(self.args), self.positive

    @property
    def negated(self) -> "Literal":
        return Literal(self.predicate, self.args, not self.positive)

    @property
    def formula(self) -> Atom | Not:
        atom = Atom(self.predicate, tuple(Text(arg) if isinstance(arg, str) else arg for arg in self.args))
        return atom if self.positive else Not(atom)

    def match(self, fact: "Literal", bindings: Bindings) -> Bindings | None:
        """Extend `bindings` so that this pattern is `fact`, which is of the same kind."""
        extended = dict(bindings)
        for arg, value in zip(self.args, fact.args, strict=True):
            if (extended.setdefault(arg.name, value) if isinstance(arg, Variable) else arg) != value:
                return None
        return extended

    def under(self, bindings: Bindings) -> "Literal":
        return Literal(self.predicate, tuple([_bound(arg, bindings) for arg in self.args]), self.positive)


class Implication(NamedTuple):
    """A rule. Each pair in `distinct` must differ for it to apply."""

    premises: tuple[Literal, ...]
    conclusion: Literal
    distinct: tuple[tuple[Thing, Thing], ...] = ()

    @staticmethod
    def of(formula: Formula) -> "Implication":
        """Raises `BadInput` unless it is literals that imply a literal."""
        parts = rule_parts(formula)
        distinct = tuple((thing_of(each.left), thing_of(each.right)) for each in parts.distinct)
        return Implication(tuple(map(Literal.of, parts.premises)), Literal.of(parts.conclusion), distinct)

    @property
    def formula(self) -> Formula:
        """Of an instance, which has no conditions left to meet."""
        premises = tuple(premise.formula for premise in self.premises)
        if not premises:
            return self.conclusion.formula
        body = premises[0] if len(premises) == 1 else Connective("and", premises)
        return Connective("->", (body, self.conclusion.formula))

    def applies(self, bindings: Bindings) -> bool:
        return all(_bound(left, bindings) != _bound(right, bindings) for left, right in self.distinct)


def thing_of(term: Term) -> Thing:
    return term.value if isinstance(term, Text) else term


def ranked(backbone: Sequence[Literal]) -> list[Literal]:
    """First come those that share an entity with the most others. Ties keep their order."""
    mentions: dict[Thing, int] = defaultdict(int)  # A bit for each literal.
    for place, literal in enumerate(backbone):
        for entity in literal.args:
            mentions[entity] |= 1 << place

    def neighbours(literal: Literal) -> int:
        found = 0
        for entity in literal.args:
            found |= mentions[entity]
        return found.bit_count()

    return sorted(backbone, key=neighbours, reverse=True)


def by_kind(literals: Iterable[Literal]) -> defaultdict[Kind, list[Literal]]:
    index = defaultdict(list)
    for literal in literals:
        index[literal.kind].append(literal)
    return index


def _bound(arg: Thing, bindings: Bindings) -> Thing:
    return bindings[arg.name] if isinstance(arg, Variable) else arg
