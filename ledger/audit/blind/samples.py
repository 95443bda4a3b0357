"""The blind audit: samples, what a reviewer is shown of them, labels, and the rates that labels give."""

from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum

from ledger.audit.blind.rates import Rate
from ledger.core.results import Change
from ledger.core.vocabulary import Failure, Grader, Role, SourceKind


class Finding(StrEnum):
    """The first five are for beliefs. The last three say whether a routed task called for the solver."""

    SUPPORTED = "supported"
    OVERSTATED = "overstated"
    UNSUPPORTED = "unsupported"
    CONTRADICTED = "contradicted"
    CANNOT_EVALUATE = "cannot_evaluate"

    WARRANTED = "warranted"
    OPTIONAL = "optional"
    INAPPROPRIATE = "inappropriate"


class SampleKind(StrEnum):
    RANDOM = "random"
    CONSEQUENTIAL = "consequential"
    DAILY = "daily"
    DEEP = "deep"
    ROUTING = "routing"
    IMPORTED = "imported"

    @property
    def default_size(self) -> int:
        return {SampleKind.CONSEQUENTIAL: 20, SampleKind.DAILY: 3, SampleKind.DEEP: 1}.get(self, 100)

    @property
    def findings(self) -> tuple[Finding, ...]:
        """Those that an item of such a sample can be given."""
        return tuple(Finding)[5:] if self is SampleKind.ROUTING else tuple(Finding)[:5]


@dataclass(frozen=True, slots=True)
class Sample:
    """`size` items of a `population`, as the ledger stood after the write at `position`. Both may be 0."""

    sample_id: int
    kind: SampleKind
    seed: int
    size: int
    population: int
    position: int
    drawn_at: datetime
    login: str
    human_labelled: int
    model_labelled: int
    scheduled: bool


@dataclass(frozen=True, slots=True)
class PacketEvidence:
    """An input under the claim. Its `name` (E1, R1 or A1, by role) means nothing outside its packet."""

    name: str
    role: Role
    claim: str
    excerpt: str | None
    source: str
    source_kind: SourceKind
    source_ref: str | None
    timestamp: datetime | None
    valid_from: datetime | None
    valid_until: datetime | None
    formula: str | None = None


@dataclass(frozen=True, slots=True)
class PacketStep:
    """`parents` are the names of evidence and of earlier steps in the packet."""

    name: str
    claim: str
    parents: tuple[str, ...]
    assumptions: tuple[str, ...]
    formula: str | None = None


@dataclass(frozen=True, slots=True)
class ReviewPacket:
    """All that a reviewer is shown: no node id, confidence, verdict, status, producer or rationale.

    `claim` is the task in a routing sample, and None once erased. `assumptions` are those declared by any step on the
    way. `omitted` counts inputs that did not fit. Only a deep audit has `steps`, and it omits nothing.
    A formal claim, input or step has its `formula`, since a pack's wording does not name the predicates that rules do.
    """

    item_id: int
    sample_id: int
    kind: SampleKind
    claim: str | None
    evidence: tuple[PacketEvidence, ...] = ()
    assumptions: tuple[str, ...] = ()
    steps: tuple[PacketStep, ...] = ()
    omitted: int = 0
    formula: str | None = None


@dataclass(frozen=True, slots=True)
class AuditLabel:
    """`provenance`, from 0 to 1, scores how well the evidence can be traced, whether or not the claim follows.

    `grader_tier` is human or model. The login is recorded beside `grader_name`, which a model must give.
    """

    item_id: int
    finding: Finding
    provenance: float | None = None
    failure: Failure | None = None
    grader_tier: Grader = Grader.HUMAN
    grader_name: str | None = None


@dataclass(frozen=True, slots=True)
class FindingRate:
    finding: Finding
    rate: Rate


@dataclass(frozen=True, slots=True)
class FailureCount:
    failure: Failure
    count: int


@dataclass(frozen=True, slots=True)
class Tally:
    """What one type of grader found. An item counts once, by the least favourable of its graders' latest labels.

    Each of `findings` is out of all that were `labelled`, so a belief that cannot be evaluated is not supported.
    `provenance` is the mean of `provenance_scored` scores, and `full_provenance` the share of them that are 1.
    Only a routing sample has `precision` and `recall`, and neither counts tasks for which the solver was optional.
    `agreement` is out of the items that several labelled.
    """

    grader_tier: Grader
    labelled: int
    findings: tuple[FindingRate, ...]
    provenance: float | None
    provenance_scored: int
    full_provenance: Rate
    failures: tuple[FailureCount, ...]
    precision: Rate | None
    recall: Rate | None
    agreement: Rate

    def rate(self, finding: Finding) -> Rate:
        return next((found.rate for found in self.findings if found.finding == finding), Rate(0, self.labelled))


@dataclass(frozen=True, slots=True)
class SampleReport:
    """People's labels and models' are never pooled."""

    sample: Sample
    human: Tally
    model: Tally


@dataclass(frozen=True, slots=True)
class Labelled:
    """`labelled` counts a sheet's filled rows, or a judge's answers; `skipped` the blank rows, or the items left.

    `sample` is as it stands afterwards. `fault` is the judge's last, if it had one. `queued` are the steps that a
    sheet's labels hold for review.
    """

    sample: Sample
    labelled: int
    skipped: int
    changes: tuple[Change, ...] = ()
    fault: str | None = None
    queued: tuple[int, ...] = ()
