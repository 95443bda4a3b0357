"""The gate itself: a problem goes in, and a `Solution` comes out."""

import hashlib
from dataclasses import dataclass, replace

from ledger.core import solver
from ledger.core.record import Record
from ledger.core.verification import SolverCall
from ledger.errors import BadInput
from ledger.logic import ambiguity, coverage, records, validation
from ledger.logic.compiler import Compiled, compile
from ledger.logic.decisions import Decision, decide
from ledger.logic.files.checks import check_dimacs, check_smtlib
from ledger.logic.problems import Contract, Script
from ledger.logic.search import Search
from ledger.logic.solutions import Code, Diagnostic, Severity, Solution, SolverStatus
from ledger.logic.wording import describe


@dataclass(frozen=True, slots=True)
class Solved:
    """A solution, the entry for the log of calls and, where a source was named, the record to submit."""

    solution: Solution
    call: SolverCall
    record: Record | None = None


def solve(problem: Contract | Script, *, validate: bool = False, source: str | None = None) -> Solved:
    search = Search(problem.timeout_ms)
    if isinstance(problem, Script):
        return _solve_script(problem, search, source)
    compiled = compile(problem)
    decision = _decide(compiled, search)
    solution, record = decision.solution, None
    if source is not None:
        try:
            record = records.record(compiled, decision, source, search)
        except records.NothingToRecord as why:
            solution = replace(solution, not_recorded=str(why))
    if validate and solution.status is not SolverStatus.FORMALIZATION_FAILED:
        solution = replace(solution, validation=validation.validate(compiled, search.limits))
        if record and solution.failed_validation:
            solution, record = replace(solution, not_recorded="validation found an error in the formulas"), None
    solution = replace(
        solution,
        spans=_spans(compiled, solution),
        diagnostics=(*compiled.diagnostics, *solution.diagnostics, *coverage.uncovered(problem)),
        formalization_confidence=problem.formalization_confidence,
    )
    faults = {found.code for found in solution.diagnostics if found.severity is Severity.ERROR}
    call = replace(
        _call(repr(problem), solution, search),
        formalizer_model=problem.formalizer_model,
        source_constraint_count=len({rule.source_span for rule in problem.constraints}),
        formal_constraint_count=len(compiled.constraints),
        parse_ok=Code.PARSE not in faults,
        type_ok=not faults - {Code.PARSE},
    )
    return Solved(replace(solution, text=describe(solution, compiled)), call, record)


def _decide(compiled: Compiled, search: Search) -> Decision:
    failed = Solution(compiled.problem.id, SolverStatus.FORMALIZATION_FAILED)
    if not compiled.ok:
        return Decision(failed)
    try:
        decision = decide(compiled, search)
        others = tuple(ambiguity.alternatives(compiled, decision, search))
    except BadInput as error:  # It is well formed, but past what the solver takes.
        return Decision(replace(failed, diagnostics=(Diagnostic(Severity.ERROR, Code.UNSUPPORTED, None, str(error)),)))
    verdicts = {other.changes_answer for other in others}
    changes = True if True in verdicts else False if verdicts == {False} else None
    return replace(decision, solution=replace(decision.solution, alternatives=others, answer_changes=changes))


def _solve_script(script: Script, search: Search, source: str | None) -> Solved:
    result = (check_dimacs if script.language == "dimacs" else check_smtlib)(script.text, search.limits)
    search.note(result)
    status = SolverStatus[result.answer.name]
    solution = Solution(
        script.id,
        status,
        reason=result.reason,
        witness=result.witness,
        replayed=result.replayed if status is SolverStatus.SAT else None,
        core=result.core,
        core_is_minimal=result.core_is_minimal if status is SolverStatus.UNSAT else None,
        not_recorded=None if source is None else "only a contract has formulas that the ledger can hold",
    )
    call = replace(_call(script.text, solution, search), formal_constraint_count=result.constraints)
    return Solved(replace(solution, text=describe(solution)), call)


def _spans(compiled: Compiled, solution: Solution) -> dict[str, str]:
    words = {variable.id: variable.wording for variable in compiled.variables}
    words |= {rule.id: rule.source_span for rule, _ in (*compiled.constraints, *compiled.assumptions)}
    breached = (breach.id for breach in (*solution.breaks, *solution.unmet_preferences))
    return {name: words[name] for name in (*solution.core, *breached, *compiled.readings)}


def _call(problem: str, solution: Solution, search: Search) -> SolverCall:
    return SolverCall(
        task_id=hashlib.sha256(problem.encode(errors="surrogatepass")).hexdigest(),
        result=solution.status.value,
        solver_name="z3",
        solver_version=solver.version(),
        logic_fragment=search.fragment or "none",
        latency_ms=search.elapsed_ms,
        witness_checks=search.witness_checks,
        witness_failures=search.witness_failures,
    )
