"""What a check can find."""

from dataclasses import dataclass, field
from enum import Enum, auto

from ledger.core.formula import syntax
from ledger.core.verification import Watch
from ledger.core.vocabulary import Transform

Premise = int | syntax.Atom | syntax.Not
"""A node, by its id, or a lemma."""


class Result(Enum):
    SHOWN = auto()
    REFUTED = auto()
    INCONSISTENT = auto()
    # It may yet be true: a stronger checker could show it.
    NOT_SHOWN = auto()
    # A bound was reached, or a formula is not for these checkers.
    UNDECIDED = auto()
    # It may depend on a window that is not over.
    TOO_EARLY = auto()


@dataclass(slots=True)
class Proof:
    """What a claim was shown from. Each of the `lemmas` comes after those among its premises.

    Its rules `computed` some values, and were `tried` with others for variables that no premise binds.
    `transforms` has one for each use of a rule.
    """

    premises: list[Premise] = field(default_factory=list)
    lemmas: dict[syntax.Atom | syntax.Not, list[Premise]] = field(default_factory=dict)
    watches: list[Watch] = field(default_factory=list)
    computed: set[syntax.Term] = field(default_factory=set)
    tried: set[syntax.Term] = field(default_factory=set)
    transforms: list[Transform] = field(default_factory=list)

    @property
    def node_ids(self) -> set[int]:
        return {each for some in (self.premises, *self.lemmas.values()) for each in some if isinstance(each, int)}


@dataclass(frozen=True, slots=True)
class Finding:
    result: Result
    reason: str | None = None
    proof: Proof | None = None


SHOWN = Finding(Result.SHOWN)
