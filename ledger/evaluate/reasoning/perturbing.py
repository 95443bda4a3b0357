"""Harmless changes to a case, which a system's answer should survive."""

from dataclasses import replace

from ledger.evaluate.reasoning.building import build
from ledger.evaluate.reasoning.cases import Case, Perturbation


def perturb(case: Case, *changes: Perturbation) -> Case:
    """The same graph and verdict under another id. Where records are added, all are numbered anew."""
    plan = replace(case.plan, perturbations=case.plan.perturbations.union(changes))
    return build("+".join((case.id, *changes)), plan)
