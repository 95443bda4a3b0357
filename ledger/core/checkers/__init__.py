"""The verifiers, which alone can pass a step. They see that step and nothing else."""

from ledger.core.checkers.chain import REPLAYED, VERIFIERS, check
from ledger.core.checkers.exact import NAME, VERSION
from ledger.core.checkers.routine import routine
from ledger.core.checkers.verifier import Doubt, Opinion, Verifier

__all__ = ["NAME", "REPLAYED", "VERIFIERS", "VERSION", "Doubt", "Opinion", "Verifier", "check", "routine"]
