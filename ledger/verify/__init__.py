"""The checkers, which alone can pass a step. They see that step and nothing else."""

from ledger.verify.exact import NAME, VERSION, awaits_clock, check

__all__ = ["NAME", "VERSION", "awaits_clock", "check"]
