"""The backbone of Horn premises, with no solver.

They have a least model, so an atom follows just if forward chaining reaches it, and its denial follows just if
chaining on from the atom reaches a conflict.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from ledger.core.formula import is_fact
from ledger.core.formula.syntax import Connective, Formula
from ledger.errors import BadInput
from ledger.logic.abduction.literals import Bindings, Implication, Kind, Literal
from ledger.logic.abduction.theory import OutOfReach, candidates

MOST_MATCHES = 5_000_000
MOST_BODY = 100


def horn_clauses(formulas: Sequence[Formula]) -> list[Implication] | None:
    """None unless each is facts, or a rule whose premises are all atoms."""
    parts = [
        part
        for formula in formulas
        for part in (formula.operands if isinstance(formula, Connective) and formula.operator == "and" else (formula,))
    ]
    try:
        clauses = [Implication.of(part) for part in parts]
    except BadInput:
        return None
    return clauses if all(map(_is_horn, clauses)) else None


def _is_horn(clause: Implication) -> bool:
    return len(clause.premises) <= MOST_BODY and all(premise.positive for premise in clause.premises)


class Propagation:
    """A `Theory` for queries that are facts. A denial that is reached is held like an atom, and triggers nothing."""

    def __init__(self, clauses: Sequence[Implication], formulas: Sequence[Formula], queries: Sequence[Formula]) -> None:
        self._formulas, self._queries = list(formulas), queries
        self._reached: dict[Literal, None] = {}
        self._by_kind: dict[Kind, list[Literal]] = defaultdict(list)
        self._watching: dict[Kind, list[tuple[Implication, int]]] = defaultdict(list)
        self._denies = False
        self._matches = 0
        if not all(map(self._extend, clauses)):
            raise OutOfReach("the premises conflict")

    def backbone(self) -> Sequence[Literal]:
        if self._denies and any(self._watching.values()):
            for literal in candidates(self._formulas, self._queries):
                if not literal.positive and literal not in self._reached and self._follows(literal):
                    self._chain([literal])
        return list(self._reached)

    def decides(self, query: Formula) -> bool | None:
        assert is_fact(query)
        literal = Literal.of(query)
        return True if self._follows(literal) else False if self._follows(literal.negated) else None

    def admits(self, rule: Implication) -> bool:
        return not (all(map(self._follows, rule.premises)) and self._follows(rule.conclusion.negated))

    def add(self, rule: Implication) -> None:
        # A rule whose premises follow comes to its conclusion, which is Horn even if the rule is not.
        clause = Implication((), rule.conclusion) if all(map(self._follows, rule.premises)) else rule
        assert _is_horn(clause)
        self._formulas.append(clause.formula)
        self._extend(clause)

    def _follows(self, literal: Literal) -> bool:
        if literal in self._reached:
            return True
        if literal.positive or not self._denies:
            return False
        before = len(self._reached)
        consistent = self._chain([literal.negated])
        while len(self._reached) > before:
            self._by_kind[self._reached.popitem()[0].kind].pop()
        return not consistent

    def _extend(self, clause: Implication) -> bool:
        self._denies |= not clause.conclusion.positive
        for place, premise in enumerate(clause.premises):
            self._watching[premise.kind].append((clause, place))
        return self._chain(list(self._conclusions(clause, clause.premises, {})))

    def _chain(self, waiting: list[Literal]) -> bool:
        """Returns whether there was no conflict."""
        while waiting:
            literal = waiting.pop()
            if literal in self._reached:
                continue
            if literal.negated in self._reached:
                return False
            self._reached[literal] = None
            self._by_kind[literal.kind].append(literal)
            for clause, place in self._watching[literal.kind]:
                if (bindings := self._match(clause.premises[place], literal, {})) is not None:
                    others = clause.premises[:place] + clause.premises[place + 1 :]
                    waiting.extend(self._conclusions(clause, others, bindings))
        return True

    def _conclusions(self, clause: Implication, unmet: Sequence[Literal], bindings: Bindings) -> Iterator[Literal]:
        if not unmet:
            if clause.applies(bindings):
                yield clause.conclusion.under(bindings)
            return
        for fact in self._by_kind[unmet[0].kind]:
            if (extended := self._match(unmet[0], fact, bindings)) is not None:
                yield from self._conclusions(clause, unmet[1:], extended)

    def _match(self, pattern: Literal, fact: Literal, bindings: Bindings) -> Bindings | None:
        self._matches += 1
        if self._matches > MOST_MATCHES:
            raise OutOfReach(f"propagation passed {MOST_MATCHES:,} matches")
        return pattern.match(fact, bindings)
