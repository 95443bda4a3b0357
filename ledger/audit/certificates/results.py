"""What the check of a certificate finds."""

from dataclasses import dataclass
from datetime import datetime

from ledger.core.vocabulary import Grader, Label, Role, SourceKind, Status


@dataclass(frozen=True, slots=True)
class Flaw:
    """`node_id` is None for a flaw of the whole file."""

    node_id: int | None
    detail: str


@dataclass(frozen=True, slots=True)
class StepOnWord:
    """A step that a model or a person passed, and that no checker can confirm."""

    node_id: int
    claim: str
    grader_tier: Grader
    verifier: str
    version: str


@dataclass(frozen=True, slots=True)
class InputOnTrust:
    node_id: int
    claim: str
    role: Role
    epistemic_label: Label
    source: str
    source_kind: SourceKind | None
    source_ref: str | None


@dataclass(frozen=True, slots=True)
class CertificateReport:
    """`unchanged` is None if no digest was given. `status` is the one stated, which holds only if the report is `ok`.

    A formal claim is always given as its formula, since that is what was checked.
    """

    digest: str
    unchanged: bool | None
    problems: tuple[Flaw, ...]
    ledger: str | None = None
    exported_at: datetime | None = None
    node_id: int | None = None
    claim: str | None = None
    status: Status | None = None
    replayed: int = 0
    on_word: tuple[StepOnWord, ...] = ()
    on_trust: tuple[InputOnTrust, ...] = ()
    not_shown: tuple[str, ...] = ()

    @property
    def ok(self) -> bool:
        return not self.problems
