"""Satisfiability by Z3, with witnesses replayed apart from it. Importing this does not import Z3."""

from ledger.core.solver.calls import check, version
from ledger.core.solver.evaluation import evaluate, evaluate_term
from ledger.core.solver.model import Element, Model, Unnamed, element_of, show_element
from ledger.core.solver.results import Answer, Limits, Objective, Result

__all__ = [
    "Answer",
    "Element",
    "Limits",
    "Model",
    "Objective",
    "Result",
    "Unnamed",
    "check",
    "element_of",
    "evaluate",
    "evaluate_term",
    "show_element",
    "version",
]
