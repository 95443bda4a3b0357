"""The checkers, which alone can pass a step. They see that step and nothing else."""

from ledger.verify.exact import NAME, VERSION, check

__all__ = ["NAME", "VERSION", "check"]
