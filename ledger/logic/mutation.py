"""Small wrong versions of a constraint, and whether anything would tell them from it."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from decimal import Decimal
from functools import cached_property
from typing import Literal

from ledger.core.formula.syntax import (
    Arithmetic,
    Comparison,
    Connective,
    Formula,
    Member,
    Not,
    Number,
    Quantified,
    Term,
    Total,
    Variable,
)
from ledger.core.solver.shapes import closed
from ledger.logic.ambiguity import alternatives
from ledger.logic.compiler import Compiled, Rule
from ledger.logic.decisions import Decision, decide
from ledger.logic.findings import Change, Effect
from ledger.logic.illustration import Trial
from ledger.logic.probes import Prober, Unsettled
from ledger.logic.search import Search
from ledger.logic.solutions import SolverStatus
from ledger.logic.spelling import bounded

_Operator = Literal["=", "!=", "<", "<=", ">", ">="]
# An order is got wrong at its boundary, or in its direction.
_FLIPS: dict[str, tuple[_Operator, ...]] = {
    "=": ("!=",),
    "!=": ("=",),
    "<": ("<=", ">"),
    "<=": ("<", ">="),
    ">": (">=", "<"),
    ">=": (">", "<="),
}
_ALWAYS = Comparison("=", Number(Decimal(0)), Number(Decimal(0)))


def mutants(formula: Formula) -> Iterator[tuple[Change, Formula]]:
    """Each formula that is one slip away, outermost slip first. The set that a variable ranges over is left alone."""
    match formula:
        case Quantified(quantifier, name, body):
            if binder := bounded(formula):
                guard = Member(Variable(name), binder[1])
                for change, inner in mutants(binder[2]):
                    guarded = Connective("->" if quantifier == "forall" else "and", (guard, inner))
                    yield change, Quantified(quantifier, name, guarded)
            else:
                yield from ((change, Quantified(quantifier, name, inner)) for change, inner in mutants(body))
        case Not(operand):
            yield Change.DROP_NOT, operand
            yield from ((change, Not(inner)) for change, inner in mutants(operand))
        case Connective(operator, operands):
            if operator == "and":
                yield Change.AND_TO_OR, Connective("or", operands)
            for place, operand in enumerate(operands):
                for change, inner in mutants(operand):
                    yield change, Connective(operator, (*operands[:place], inner, *operands[place + 1 :]))
        case Comparison(operator, left, right):
            if operator == "=" and (_counts(left) or _counts(right)):
                yield Change.EXACTLY_TO_AT_LEAST, Comparison(">=" if _counts(left) else "<=", left, right)
            yield from ((Change.FLIP_COMPARISON, Comparison(flipped, left, right)) for flipped in _FLIPS[operator])
            yield from ((change, Comparison(operator, term, right)) for change, term in _within(left))
            yield from ((change, Comparison(operator, left, term)) for change, term in _within(right))


def _within(term: Term) -> Iterator[tuple[Change, Term]]:
    match term:
        case Total(name, over, body):
            changed = mutants(body) if isinstance(body, Formula) else _within(body)
            yield from ((change, Total(name, over, inner)) for change, inner in changed)
        case Arithmetic(operator, left, right):
            yield from ((change, Arithmetic(operator, inner, right)) for change, inner in _within(left))
            yield from ((change, Arithmetic(operator, left, inner)) for change, inner in _within(right))


def _counts(term: Term) -> bool:
    return isinstance(term, Total) or (isinstance(term, Arithmetic) and _counts(term.left))


class Mutator:
    """A mutant is judged as another reading of its rule would be, so "the answer" means the same for both."""

    def __init__(self, compiled: Compiled, prober: Prober) -> None:
        self._compiled = replace(compiled, constraints=(*compiled.constraints, *compiled.assumptions), assumptions=())
        self._prober = prober

    def effect(self, rule: Rule, mutant: Formula | None, passed: Sequence[tuple[Trial, bool]]) -> Effect:
        """A mutant of None drops the rule. `passed` are the author's examples that the rule itself agrees with."""
        constraint, formula = rule[0], closed(rule[1])
        changed = closed(mutant or _ALWAYS)
        if any(trial.allowed_by(changed, self._prober) != holds for trial, holds in passed):
            return Effect.FAILS_EXAMPLE
        if not (self._prober.possible(changed, Not(formula)) or self._prober.possible(formula, Not(changed))):
            return Effect.SAME_MEANING
        if self._answer.solution.status in (SolverStatus.UNKNOWN, SolverStatus.TIMEOUT):
            raise Unsettled("the problem itself was not decided in its share of the time limit")
        if mutant is None and not (self._compiled.variables or self._compiled.query):
            changed = Connective("->", (formula, formula))  # Says nothing, but keeps its names in the solution.
        variant = replace(self._compiled, readings={constraint.id: ((constraint, changed),)})
        (other,) = alternatives(variant, self._answer, self._search())
        if other.changes_answer is None:
            raise Unsettled("the mutated problem was not decided")
        return Effect.CHANGES_ANSWER if other.changes_answer else Effect.UNNOTICED

    @cached_property
    def _answer(self) -> Decision:
        return decide(self._compiled, self._search())

    def _search(self) -> Search:
        return Search(self._prober.allowance().timeout_ms)
