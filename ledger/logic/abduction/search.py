"""The search for rules: each round ranks the backbone, and keeps the first rule that passes every test."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import count
from typing import Protocol

from ledger.core.formula import is_fact, show
from ledger.core.formula.syntax import Formula
from ledger.logic.abduction.backbone import Probing
from ledger.logic.abduction.literals import Implication, Literal, ranked
from ledger.logic.abduction.propagation import Propagation, horn_clauses
from ledger.logic.abduction.results import AbducedRule, AbductionOptions, Objection, SetAside, Stop
from ledger.logic.abduction.theory import Theory
from ledger.logic.compiler import Compiled
from ledger.logic.decisions import premises
from ledger.logic.sorts import type_errors
from ledger.logic.spelling import slips

MOST_SET_ASIDE = 10_000


@dataclass(frozen=True, slots=True)
class Suggestion:
    rule: Implication
    origin: str
    source_span: str | None = None


class Exhausted(Exception):
    """A source may have more rules, but has been asked as often as it may be."""


class RuleSource(Protocol):
    """Suggests and scores rules, for one search."""

    def suggest(self, literals: Sequence[Literal], kept: Sequence[AbducedRule]) -> Iterator[Suggestion | SetAside]:
        """Rules whose premises are among the literals, the earliest literals first, and none a second time."""

    def commonsense(self, suggestion: Suggestion) -> float: ...

    def relevance(self, suggestion: Suggestion, kept: Sequence[AbducedRule]) -> float: ...


class RuleSearch:
    """Over consistent premises. It and its methods raise `OutOfReach` when the solver does not answer."""

    def __init__(
        self, compiled: Compiled, queries: Sequence[Formula], source: RuleSource, options: AbductionOptions
    ) -> None:
        self._compiled, self._source, self._options = compiled, source, options
        self._formulas = premises(compiled)
        self._queries = queries
        self._asked = {Literal.of(query) for query in queries if is_fact(query)}
        self._fitting: set[object] = set()
        taken = {rule.id for rule, _ in (*compiled.constraints, *compiled.assumptions)}
        self._ids = (name for number in count(1) if (name := f"abduced-{number}") not in taken)
        clauses = horn_clauses(self._formulas) if all(map(is_fact, queries)) else None
        self.theory: Theory = (
            Probing(self._formulas, queries, compiled.problem.timeout_ms)
            if clauses is None
            else Propagation(clauses, self._formulas, queries)
        )
        self.kept: list[AbducedRule] = []
        self.rules: list[Implication] = []
        self.set_aside: list[SetAside] = []

    def step(self) -> Stop | None:
        """Keep one more rule, or say why not."""
        if len(self.kept) >= self._options.max_rules:
            return Stop.MAX_RULES
        backbone = self.theory.backbone()
        known = set(backbone)
        try:
            for found in self._source.suggest(self.starting_points(backbone), self.kept):
                if isinstance(found, SetAside):
                    self.set_aside.append(found)
                elif found.rule.conclusion not in known:
                    if not (objection := self._keep(found)):
                        return None
                    self.set_aside.append(SetAside(show(found.rule.formula), objection))
                if len(self.set_aside) >= MOST_SET_ASIDE:
                    return Stop.MAX_TRIES
        except Exhausted:
            return Stop.MAX_TRIES
        return Stop.NO_MORE_RULES

    def starting_points(self, backbone: Sequence[Literal]) -> Sequence[Literal]:
        """The literals that may be a rule's premises, the most promising first."""
        return ranked(backbone)

    def _keep(self, suggestion: Suggestion) -> Objection | None:
        """The scores come last, since each may cost a call to a model."""
        rule = suggestion.rule
        if not rule.premises and self._asked & {rule.conclusion, rule.conclusion.negated}:
            return Objection.BEGS_THE_QUESTION
        if not self._fits(rule.conclusion):
            return Objection.MISFIT
        if not self.theory.admits(rule):
            return Objection.INCONSISTENT
        if (commonsense := self._source.commonsense(suggestion)) <= self._options.threshold:
            return Objection.NOT_COMMONSENSE
        if (relevance := self._source.relevance(suggestion, self.kept)) <= self._options.threshold:
            return Objection.IRRELEVANT
        self.theory.add(rule)
        self.rules.append(rule)
        self._formulas.append(formula := rule.formula)
        self.kept.append(
            AbducedRule(
                next(self._ids), show(formula), suggestion.origin, suggestion.source_span, commonsense, relevance
            )
        )
        return None

    def _fits(self, literal: Literal) -> bool:
        """Whether the contract could hold it: its declarations allow it, and its types agree."""
        variables = {variable.name: variable for variable in self._compiled.variables}
        if any(slips(literal.formula, variables, self._compiled.names.sets)):
            return False
        shape = (literal.predicate, *map(type, literal.args))
        if shape not in self._fitting and type_errors([*self._formulas, *self._queries, literal.formula]):
            return False
        self._fitting.add(shape)
        return True
