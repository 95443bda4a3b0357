"""A certificate. Files outlive releases: version 1 lacks `plain_marks`, `passage` and `words_confirmed`."""

from typing import Annotated, Literal

from pydantic import AwareDatetime, BaseModel, ConfigDict, Field

from ledger.core.vocabulary import Failure, Grader, Label, Role, SourceKind, Status, Transform

Id = Annotated[int, Field(ge=1, lt=2**63)]
Fraction = Annotated[float, Field(ge=0, le=1)]


class _Part(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", strict=True, defer_build=True)


class CertifiedSource(_Part):
    name: str
    kind: SourceKind
    trusted: bool


class Wording(_Part):
    """How a pack words the facts of a predicate."""

    predicate: str
    args: tuple[str, ...]
    says: str


class CertifiedVerdict(_Part):
    """The verdict that decides a step. Only a model's can be other than `trusted`."""

    verifier: str
    version: str
    grader_tier: Grader
    passed: bool
    trusted: bool
    score: Fraction | None = None
    failure: Failure | None = None
    reason: str | None = None


class _Node(_Part):
    node_id: Id
    kind: str
    claim: str | None = None
    formula: str | None = None
    parent_node_ids: tuple[Id, ...]
    epistemic_label: Label
    status: Status
    reason: str | None = None
    confidence: Fraction
    valid_from: AwareDatetime | None = None
    valid_until: AwareDatetime | None = None
    pending_until: AwareDatetime | None = None
    erased: bool


class CertifiedInput(_Node):
    kind: Literal["input"]
    role: Role
    source: str
    source_ref: str | None = None
    origin: str | None = None
    timestamp: AwareDatetime | None = None
    excerpt: str | None = None
    excerpt_hash: str | None = None
    plain_marks: bool | None = None
    passage: bool | None = None

    @property
    def is_root(self) -> bool:
        return self.role is Role.EVIDENCE and self.epistemic_label in (Label.OBSERVED, Label.STATED)


class CertifiedStep(_Node):
    """`speculative` is how it was submitted. Its label also reads so until it has been supported.

    `words_confirmed` says that a person has passed words of its writer's own.
    """

    kind: Literal["step"]
    transform_type: Transform
    assumptions: tuple[str, ...]
    speculative: bool
    words_confirmed: bool | None = None
    verdict: CertifiedVerdict | None = None


CertifiedNode = CertifiedInput | CertifiedStep


class Certificate(_Part):
    """The node `node_id` and all that it rests on, parents first, as they stood at `exported_at`."""

    format: Literal["belief-ledger certificate"]
    version: Literal[1, 2]
    ledger: str
    head: str
    exported_at: AwareDatetime
    belief_id: Id
    node_id: Id
    sources: tuple[CertifiedSource, ...]
    wordings: tuple[Wording, ...]
    nodes: Annotated[tuple[Annotated[CertifiedNode, Field(discriminator="kind")], ...], Field(min_length=1)]


FORMAT = "belief-ledger certificate"
VERSION = 2
