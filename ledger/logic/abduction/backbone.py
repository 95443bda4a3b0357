"""The backbone of any premises, from the solver. Each model that it finds rules out every literal false in it."""

from collections.abc import Sequence

from ledger.core.formula import is_fact
from ledger.core.formula.syntax import Formula, Not
from ledger.core.solver import Answer, Model, evaluate
from ledger.core.solver.shapes import closed
from ledger.logic.abduction.literals import Implication, Literal
from ledger.logic.abduction.theory import OutOfReach, candidates
from ledger.logic.search import Search
from ledger.logic.witnesses import all_of


class Probing:
    """A `Theory`. Each of its questions has `timeout_ms`, so time spent waiting for a model does not count."""

    def __init__(self, formulas: Sequence[Formula], queries: Sequence[Formula], timeout_ms: int) -> None:
        self._formulas, self._queries, self._timeout_ms = list(formulas), queries, timeout_ms
        self._known = dict.fromkeys(Literal.of(formula) for formula in formulas if is_fact(formula))
        self._models: list[Model] = []

    def backbone(self) -> Sequence[Literal]:
        search = Search(self._timeout_ms)
        unsettled = [
            literal
            for literal in candidates(self._formulas, self._queries)
            if literal not in self._known and literal.negated not in self._known
        ]
        groups = [unsettled]
        while groups:
            group = [literal for literal in groups.pop() if not self._seen(Not(literal.formula))]
            if not group:
                continue
            if not self._can_hold(Not(all_of([literal.formula for literal in group])), search):
                self._known |= dict.fromkeys(group)
            elif any(self._seen(Not(literal.formula)) for literal in group):
                groups.append(group)
            elif len(group) > 1:  # The model does not say which of them failed.
                groups += [group[len(group) // 2 :], group[: len(group) // 2]]
        return list(self._known)

    def decides(self, query: Formula) -> bool | None:
        search, query = Search(self._timeout_ms), closed(query)
        return True if not self._can_hold(Not(query), search) else None if self._can_hold(query, search) else False

    def admits(self, rule: Implication) -> bool:
        return self._can_hold(rule.formula, Search(self._timeout_ms))

    def add(self, rule: Implication) -> None:
        self._formulas.append(formula := rule.formula)
        self._models = [model for model in self._models if evaluate(formula, model)]
        if all(premise in self._known for premise in rule.premises):
            self._known[rule.conclusion] = None

    def _seen(self, formula: Formula) -> bool:
        return any(evaluate(formula, model) for model in reversed(self._models))

    def _can_hold(self, formula: Formula, search: Search) -> bool:
        if self._seen(formula):
            return True
        result = search.check(self._formulas, [formula])
        if result.answer not in (Answer.SAT, Answer.UNSAT):
            raise OutOfReach(result.reason)
        if result.model and result.replayed:
            self._models.append(result.model)
        return result.answer is Answer.SAT
