"""The verifiers, which alone can pass a step. They see that step and nothing else."""

from ledger.verify.chain import REPLAYED, VERIFIERS, check
from ledger.verify.exact import NAME, VERSION
from ledger.verify.routine import routine
from ledger.verify.verifier import Doubt, Opinion, Verifier

__all__ = ["NAME", "REPLAYED", "VERIFIERS", "VERSION", "Doubt", "Opinion", "Verifier", "check", "routine"]
