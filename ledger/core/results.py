"""What the ledger answers. Fields have the names of the columns in the `audit` views."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime
from functools import partial
from typing import TYPE_CHECKING

from ledger.core.vocabulary import Failure, Grader, Label, Role, SourceKind, Status, Transform


@dataclass(frozen=True, slots=True)
class Outcome:
    """What became of a record. `nodes` maps the record's names to stored ids."""

    derivation_id: int
    status: Status
    belief_id: int | None
    confidence: float | None
    nodes: Mapping[str, int]
    failure: Failure | None
    failed_node: str | None
    reason: str | None

    @property
    def refused(self) -> bool:
        """Whether it was rejected, or failed its check."""
        return self.status in (Status.REJECTED, Status.VERIFICATION_FAILED)


@dataclass(frozen=True)
class Belief:
    """A claim, as strong as its best node, `node_id`. An erased one has no `claim`."""

    ledger: str
    belief_id: int
    node_id: int
    claim: str | None
    formula: str | None
    epistemic_label: Label
    status: Status
    confidence: float
    assurance: Grader | None
    root_evidence_ids: tuple[int, ...]
    independent_confirmations: int

    if not TYPE_CHECKING:

        def __getattribute__(self, name):
            """The roots of all the beliefs of a long chain are quadratic, so those are worked out only when read."""
            value = super().__getattribute__(name)
            if isinstance(value, partial):
                value = vars(self)[name] = value()
            return value


@dataclass(frozen=True, slots=True)
class Node:
    """One node of a proof. `reason` says why it is not supported, and `rival_ids` what contradicts it.

    A step's `transform_type` is the one that its checker found, where that knows. Its proof can do without the
    `needless_parent_ids`, and with `own_words` it says something that its support does not. The last three fields are
    the doubts of the records that concluded it, which nobody checked.
    """

    node_id: int
    belief_id: int
    claim: str | None
    formula: str | None
    gloss: str | None
    epistemic_label: Label
    status: Status
    reason: str | None
    confidence: float
    transform_type: Transform | None
    parent_node_ids: tuple[int, ...]
    assumptions: tuple[str, ...]
    role: Role | None
    source: str | None
    source_ref: str | None
    excerpt: str | None
    timestamp: datetime | None
    grader_tier: Grader | None
    rival_ids: tuple[int, ...]
    needless_parent_ids: tuple[int, ...] = ()
    own_words: bool = False
    contradictions: tuple[str, ...] = ()
    alternative_conclusions: tuple[str, ...] = ()
    missing_evidence: tuple[str, ...] = ()

    @property
    def doubts(self) -> list[tuple[str, str]]:
        """Each with what kind it is."""
        kinds = {
            "against": self.contradictions,
            "alternative": self.alternative_conclusions,
            "missing": self.missing_evidence,
        }
        return [(kind, text) for kind, texts in kinds.items() for text in texts]


@dataclass(frozen=True, slots=True)
class Proof:
    """A node and all that it rests on. `nodes` has each once, the newest first."""

    node_id: int
    status: Status
    root_evidence_ids: tuple[int, ...]
    conditions: tuple[int, ...]
    nodes: tuple[Node, ...]


@dataclass(frozen=True, slots=True)
class Change:
    """A node whose status a write has changed."""

    node_id: int
    status: Status
    was: Status
    claim: str | None


@dataclass(frozen=True, slots=True)
class Source:
    name: str
    kind: SourceKind
    trusted: bool
    granted_to: tuple[str, ...]
