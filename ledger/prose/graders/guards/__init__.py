"""Deterministic guards against overreach in prose. They only ever veto: no objection is not a pass."""

from collections.abc import Sequence

from ledger.prose.graders.guards.clauses import clauses
from ledger.prose.graders.guards.inferences import (
    cause_from_sequence,
    converse,
    invalid_join,
    one_side,
    part_to_whole,
    some_to_all,
)
from ledger.prose.graders.guards.objections import Objection
from ledger.prose.graders.guards.particulars import normalized, unfounded
from ledger.prose.graders.guards.speakers import wrong_speaker
from ledger.prose.graders.guards.weakened import dropped_scope, strengthened, unmet_condition
from ledger.prose.graders.guards.words import can_read

__all__ = ["NAME", "VERSION", "Objection", "can_read", "objection", "wrong_speaker"]

NAME = "guards"
VERSION = "2"

_GUARDS = (
    strengthened,
    unmet_condition,
    dropped_scope,
    part_to_whole,
    some_to_all,
    cause_from_sequence,
    one_side,
    converse,
    invalid_join,
)
# Each clause of the claim is held against every clause of the parents, so their number is bounded.
_CLAIM_CLAUSES = 16


def objection(claim: str, parents: Sequence[str]) -> Objection | None:
    """The first way in which the claim says more than its parents do, if a guard sees one."""
    claim, parents = normalized(claim), [normalized(parent) for parent in parents]
    if found := unfounded(claim, parents):
        return found
    given = [clause for parent in parents for clause in clauses(parent)]
    texts = {(clause.text, clause.marks, clause.condition) for clause in given}
    new = [clause for clause in clauses(claim) if (clause.text, clause.marks, clause.condition) not in texts]
    for clause in new[:_CLAIM_CLAUSES]:
        for guard in _GUARDS:
            if found := guard(clause, given):
                return found
    return None
