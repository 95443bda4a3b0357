"""What a pass of the rules and a query answer."""

from collections.abc import Mapping
from dataclasses import dataclass

from ledger.core.vocabulary import Status, Truth


@dataclass(frozen=True, slots=True)
class Answer:
    """What can be said of a query.

    `node_ids` are the nodes that settle it or, where they conflict, that unsettle it. When it is unknown, the rules
    that could answer have some premises `established`, some that are `missing_evidence`, and some that the evidence
    speaks against, which are `unmet`. `complete` is false if the rules have yet to meet the latest changes.
    `values` has the first few ways in which a true query's variables are met, each value written as in a formula.
    """

    answer: Truth
    status: Status
    node_ids: tuple[int, ...] = ()
    established: tuple[str, ...] = ()
    missing_evidence: tuple[str, ...] = ()
    unmet: tuple[str, ...] = ()
    complete: bool = True
    values: tuple[Mapping[str, str], ...] = ()


@dataclass(frozen=True, slots=True)
class Pass:
    """One pass of the reason-worker: steps written, and pending steps of others checked.

    If it is not `complete`, `reason` says what stopped it. If that was rules which are `set_aside`, the rest are done.
    """

    derived: int
    complete: bool
    verified: int = 0
    reason: str | None = None
    set_aside: tuple[int, ...] = ()
