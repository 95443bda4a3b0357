"""Decides one reading of a problem: its query, its proposal, or else whether it has a solution and which is best."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from decimal import Decimal

from ledger.core.formula.syntax import Arithmetic, Comparison, Formula, Not, Number, Term, Total
from ledger.core.solver import Answer, Objective, Result, evaluate, evaluate_term
from ledger.core.solver.shapes import closed
from ledger.logic.compiler import PREFERENCES, Aim, Compiled, Rule
from ledger.logic.search import Search
from ledger.logic.solutions import Breach, Code, Diagnostic, Score, Severity, Solution, SolverStatus, Witness
from ledger.logic.witnesses import Assignment, all_of, failing_cases, model_of, plain, term_of

_ZERO = Number(Decimal(0))


@dataclass(frozen=True, slots=True)
class Decision:
    """`assignment` is the solution that was found. `best` holds just where every objective is at its optimum."""

    solution: Solution
    assignment: Assignment | None = None
    best: tuple[Formula, ...] = ()


def decide(compiled: Compiled, search: Search) -> Decision:
    if compiled.query:
        return Decision(_judge(compiled, closed(compiled.query), search))
    found = search.check(premises(compiled), compiled.proposed or ())
    if found.answer is Answer.SAT:
        return _solved(compiled, found, search)
    if found.answer is not Answer.UNSAT:
        return Decision(undecided(compiled, found))
    return Decision(_refuted(compiled, search) if compiled.proposed else _conflict(compiled, search))


def premises(compiled: Compiled) -> list[Formula]:
    return [*compiled.background, *_formulas(compiled.hard)]


def undecided(compiled: Compiled, result: Result, context: str = "") -> Solution:
    status = SolverStatus.TIMEOUT if result.answer is Answer.TIMEOUT else SolverStatus.UNKNOWN
    return Solution(compiled.problem.id, status, reason=context + (result.reason or "the solver gave no reason"))


def _judge(compiled: Compiled, query: Formula, search: Search) -> Solution:
    """Both sides are always asked: that the query cannot fail means nothing unless it can hold."""
    holds, fails = (search.check(premises(compiled), [side]) for side in (query, Not(query)))
    strays = _strays(compiled, holds, fails)
    match holds.answer, fails.answer:
        case Answer.UNSAT, Answer.UNSAT:
            return _conflict(compiled, search)
        case Answer.SAT, Answer.UNSAT:
            settled = _conflict(compiled, search, Not(query))
            return replace(settled, status=SolverStatus.ENTAILED, replayed=holds.replayed, diagnostics=strays)
        case Answer.UNSAT, Answer.SAT:
            settled = _conflict(compiled, search, query)
            return replace(settled, status=SolverStatus.CONTRADICTED, replayed=fails.replayed, diagnostics=strays)
        case Answer.SAT, Answer.SAT:
            return Solution(
                compiled.problem.id,
                SolverStatus.UNDERDETERMINED,
                witness=_witness(compiled, holds),
                counterexample=_witness(compiled, fails),
                replayed=holds.replayed and fails.replayed,
                diagnostics=strays,
            )
    stuck = fails if holds.answer in (Answer.SAT, Answer.UNSAT) else holds
    if Answer.UNSAT in (holds.answer, fails.answer):
        side = "hold" if holds.answer is Answer.UNSAT else "fail"
        return undecided(compiled, stuck, f"the query cannot {side}, but the constraints may be inconsistent: ")
    return undecided(compiled, stuck)


def _conflict(compiled: Compiled, search: Search, *given: Formula) -> Solution:
    places, minimal = search.core(_formulas(compiled.hard), [*compiled.background, *given])
    core = tuple(compiled.hard[place][0].id for place in places)
    return Solution(compiled.problem.id, SolverStatus.UNSAT, core=core, core_is_minimal=minimal)


def _refuted(compiled: Compiled, search: Search) -> Solution:
    """Names each rule that the proposal breaks by itself. One that breaks none leaves no way to go on."""
    proposed = compiled.proposed or ()
    model = model_of(proposed)

    def broken(formula: Formula, given: Sequence[Formula]) -> bool:
        truth = evaluate(formula, model)
        return search.check([formula], [*given, *proposed]).answer is Answer.UNSAT if truth is None else not truth

    bounds = {variable.id: formula for variable in compiled.variables if (formula := variable.bounds())}
    breaks = [Breach(name, failing_cases(formula, model)) for name, formula in bounds.items() if broken(formula, ())]
    kept = [formula for name, formula in bounds.items() if all(name != breach.id for breach in breaks)]
    breaks += [Breach(rule.id, failing_cases(f, model)) for rule, f in compiled.hard if broken(f, kept)]
    reason = "the time limit was reached, so it may break more" if search.is_over else None
    return replace(_conflict(compiled, search, *proposed), breaks=tuple(breaks), reason=reason)


def _solved(compiled: Compiled, found: Result, search: Search) -> Decision:
    status, reason = SolverStatus.SAT, None if found.replayed else found.reason
    aims = _aims(compiled)
    if aims:
        objectives = [objective for _, objective in aims]
        improved = search.check(premises(compiled), compiled.proposed or (), objectives=objectives)
        found = improved if improved.answer is Answer.SAT else found
        if found.optimum is None:
            reason = f"this solution was not proved to be the best: {improved.reason or 'the solver gave no reason'}"
        elif not compiled.proposed:  # The best way to complete a proposal need not be the best solution.
            status = SolverStatus.OPTIMUM_FOUND
    solution = Solution(compiled.problem.id, status, reason=reason, replayed=found.replayed)
    if (model := found.model) is None:
        return Decision(solution)
    assignment = Assignment(compiled, model)
    reached = [(wording, objective.term, evaluate_term(objective.term, model)) for wording, objective in aims]
    best = [Comparison("=", term, term_of(value)) for _, term, value in reached if found.optimum and value is not None]
    # An optimum that no value names, such as `1s / 3`, is not held fixed, so a worse solution would seem to tie.
    ties_can_be_told = not found.optimum or len(best) == len(aims)
    solution = replace(
        solution,
        witness=assignment.witness,
        objectives=tuple(Score(wording, None if value is None else plain(value)) for wording, _, value in reached),
        unmet_preferences=tuple(
            Breach(rule.id, failing_cases(formula, model))
            for rule, formula in compiled.soft
            if evaluate(formula, model) is False
        ),
        diagnostics=_strays(compiled, found),
    )
    if facts := assignment.formulas:
        other = search.check(premises(compiled), [*(compiled.proposed or ()), *best, Not(all_of(facts))])
        if other.answer is Answer.SAT and ties_can_be_told:
            solution = replace(solution, unique=False, counterexample=_witness(compiled, other))
        elif other.answer is Answer.UNSAT and assignment.whole:
            solution = replace(solution, unique=True)
    return Decision(solution, assignment, tuple(best) if ties_can_be_told else ())


def _witness(compiled: Compiled, result: Result) -> Witness | None:
    return Assignment(compiled, result.model).witness if result.model else None


def _aims(compiled: Compiled) -> list[tuple[str, Objective]]:
    aims = list(compiled.objectives)
    if compiled.soft and all(aim.term for aim in aims):
        aims.append(Aim(PREFERENCES, None))
    costs: list[Term] = [
        Arithmetic("*", Number(Decimal(str(rule.weight))), Total("once", (_ZERO,), Not(closed(formula))))
        for rule, formula in compiled.soft
    ]
    return [(aim.wording, Objective(aim.term or _sum(costs), aim.maximize)) for aim in aims]


def _sum(terms: Sequence[Term]) -> Term:
    """Balanced, so that thousands of preferences make no deep tree."""
    if len(terms) < 2:
        return terms[0] if terms else _ZERO
    return Arithmetic("+", _sum(terms[: len(terms) // 2]), _sum(terms[len(terms) // 2 :]))


def _strays(compiled: Compiled, *results: Result) -> tuple[Diagnostic, ...]:
    """What is settled only by a value that is no part of the solution, such as Sunday's `shift(p, d + 1)`."""
    if not compiled.variables:
        return ()
    formulas = [(rule.id, formula) for rule, formula in (*compiled.hard, *compiled.soft)]
    formulas += [("query", compiled.query)] if compiled.query else []
    terms = [(f"objectives[{place}]", aim.term) for place, aim in enumerate(compiled.objectives) if aim.term]
    places: list[str] = []
    for whole in (result.model for result in results if result.model):
        shown = model_of(Assignment(compiled, whole).formulas)
        places += [at for at, f in formulas if evaluate(f, shown) is None and evaluate(f, whole) is not None]
        places += [at for at, t in terms if evaluate_term(t, shown) is None and evaluate_term(t, whole) is not None]
    message = "it depends on a variable's value outside the sets declared for its arguments, which the solver chose"
    return tuple(Diagnostic(Severity.WARNING, Code.OUTSIDE_DOMAIN, at, message) for at in dict.fromkeys(places))


def _formulas(rules: Sequence[Rule]) -> list[Formula]:
    return [formula for _, formula in rules]
