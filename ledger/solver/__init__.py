"""Satisfiability by Z3, with witnesses replayed apart from it. Importing this does not import Z3."""

from ledger.solver.checking import check, version
from ledger.solver.evaluation import evaluate, evaluate_term
from ledger.solver.file_results import FileResult
from ledger.solver.files import check_dimacs, check_smtlib
from ledger.solver.model import Element, Model, Unnamed, element_of, show_element
from ledger.solver.results import Answer, Limits, Objective, Result
from ledger.solver.sorts import SortError, type_errors

__all__ = [
    "Answer",
    "Element",
    "FileResult",
    "Limits",
    "Model",
    "Objective",
    "Result",
    "SortError",
    "Unnamed",
    "check",
    "check_dimacs",
    "check_smtlib",
    "element_of",
    "evaluate",
    "evaluate_term",
    "show_element",
    "type_errors",
    "version",
]
