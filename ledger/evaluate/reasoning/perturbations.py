"""Harmless changes to a case, which a system's answer should survive."""

from dataclasses import replace
from hashlib import sha256

from ledger.evaluate.reasoning.builder import build
from ledger.evaluate.reasoning.cases import Case, Perturbation


def perturb(case: Case, *changes: Perturbation) -> Case:
    """The same graph and verdict under another id. Where records are added, all are numbered anew."""
    plan = replace(case.plan, perturbations=case.plan.perturbations.union(changes))
    # The id must tell a system neither which case this repeats nor how it was changed.
    digest = sha256("+".join((plan.seed, case.id, *changes)).encode()).hexdigest()
    return build(f"case-{digest[:16]}" if changes else case.id, plan)
