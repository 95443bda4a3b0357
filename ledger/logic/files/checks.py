"""Satisfiability of DIMACS and SMT-LIB files. They are read here, and searched in a child process."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from ledger.core.solver.isolation import Stopped, run_to_best
from ledger.core.solver.results import Limits
from ledger.logic.files.dimacs import Clause, read_clauses
from ledger.logic.files.results import FileResult, refuted
from ledger.logic.files.smtlib import Script, read_script

__all__ = ["FileResult", "check_dimacs", "check_smtlib"]

_DEFAULT = Limits()


def check_dimacs(text: str, limits: Limits = _DEFAULT) -> FileResult:
    """Decide a CNF file. The witness has each variable that a clause uses, by its number. BadInput names the line."""
    clauses = read_clauses(text)
    result = _solve(clauses, limits)
    if result.witness is not None:
        if failed := next((clause for clause in clauses if not clause.holds(result.witness)), None):
            result = refuted(failed.name)
        else:
            result = replace(result, replayed=True)
    return replace(result, fragment="propositional", constraints=len(clauses))


def check_smtlib(text: str, limits: Limits = _DEFAULT) -> FileResult:
    """Decide an SMT-LIB 2 script. `fragment` is the logic that it declares. BadInput names the line."""
    script = read_script(text)
    return replace(_solve(script, limits), fragment=script.logic or "ALL", constraints=len(script.assertions))


def _solve(problem: Script | Sequence[Clause], limits: Limits) -> FileResult:
    try:
        return run_to_best(_search, (problem, limits), limits)
    except Stopped as stopped:
        return FileResult(stopped.answer, reason=stopped.reason)


def _search(problem: Script | Sequence[Clause], limits: Limits) -> Iterator[FileResult]:
    from ledger.logic.files.search import search_clauses, search_script

    return search_script(problem, limits) if isinstance(problem, Script) else search_clauses(problem, limits)
