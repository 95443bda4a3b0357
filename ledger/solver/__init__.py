"""Satisfiability by Z3, with witnesses replayed apart from it. Importing this does not import Z3."""

from ledger.solver.results import Answer, Limits, Objective, Result

__all__ = ["Answer", "Limits", "Objective", "Result"]
