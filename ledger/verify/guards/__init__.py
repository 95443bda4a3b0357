"""Deterministic guards against overreach in prose. They only ever veto: no objection is not a pass."""

from collections.abc import Sequence

from ledger.verify.guards.objections import Objection
from ledger.verify.guards.particulars import normalized, unfounded

__all__ = ["NAME", "VERSION", "Objection", "objection"]

NAME = "guards"
VERSION = "1"


def objection(claim: str, parents: Sequence[str]) -> Objection | None:
    """The first way in which the claim says more than its parents do, if a guard sees one."""
    return unfounded(normalized(claim), [normalized(parent) for parent in parents])
