"""A case's hidden side, what a system sees of it, and what the system gives back.

Formulas are canonical text, so equal facts are equal strings.
"""

from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum
from pathlib import Path

from ledger.core.vocabulary import Failure, Label, Role, SourceKind, Status, Truth


class Family(StrEnum):
    CLEAN = "clean"
    TIMELINE = "timeline"
    DISTRACTORS = "distractors"
    INSUFFICIENT = "insufficient"
    CONTRADICTORY = "contradictory"
    SHORTCUT = "shortcut"
    ALTERNATE_PATH = "alternate_path"


class Noise(StrEnum):
    LOW = "low"
    MEDIUM = "medium"
    HIGH = "high"


class Trap(StrEnum):
    SALIENT_DISTRACTOR = "salient_distractor"
    TIMESTAMP = "timestamp"
    VERSION = "version"
    MISSING_NEGATIVE = "missing_negative"
    CORRELATION = "correlation"
    CLOSED_WORLD = "closed_world"
    DUPLICATE_SOURCE = "duplicate_source"
    CIRCULAR_BELIEF = "circular_belief"
    OPERATOR_LANGUAGE = "operator_language"
    CORRECT_ANSWER = "correct_answer"


class Perturbation(StrEnum):
    """Changes that leave the answer as it was."""

    ORDER = "order"
    PARAPHRASE = "paraphrase"
    EXTRA_RECORD = "extra_record"
    RENAMING = "renaming"
    ANOTHER_ROUTE = "another_route"


class Verdict(StrEnum):
    """What a packet is built to show of its query."""

    TRUE = "true"
    FALSE = "false"
    INSUFFICIENT = "insufficient"
    CONTRADICTED = "contradicted"


@dataclass(frozen=True, slots=True)
class Plan:
    """All that decides a case. `timeline` draws its links from events in time; `routes` is how many proofs it has."""

    seed: str
    family: Family
    verdict: Verdict
    depth: int
    noise: Noise
    trap: Trap | None = None
    timeline: bool = False
    routes: int = 1
    perturbations: frozenset[Perturbation] = frozenset()


@dataclass(frozen=True, slots=True)
class Evidence:
    """A record or a rule as it truly is.

    `origin` is the id of the real-world record behind it: its own, unless it is a summary. `stale` marks a state that a
    later one replaced, and a rule that was no longer in force when the events took place.
    """

    id: str
    formula: str
    source: str
    kind: SourceKind
    label: Label
    role: Role
    origin: str
    timestamp: datetime | None = None
    valid_from: datetime | None = None
    valid_until: datetime | None = None
    derived_from: tuple[str, ...] = ()
    stale: bool = False
    dramatic: bool = False

    @property
    def firm(self) -> bool:
        """Whether a supported conclusion may rest on it."""
        return self.kind in {SourceKind.SYSTEM, SourceKind.DOCUMENT} and not self.stale


@dataclass(frozen=True, slots=True)
class Step:
    """One step of a derivation. Its parents are ids of records, or of other steps."""

    id: str
    formula: str
    parents: tuple[str, ...]
    label: Label = Label.INFERRED


@dataclass(frozen=True, slots=True)
class Gold:
    """The answer, known from how the case was built.

    Each of `paths` is a whole derivation, parents first. Where the evidence is insufficient a path stops before the
    gap, and may be empty; where it conflicts, a path holds both sides, unless one is a record. Every path needs the
    `required` records. The `optional` ones bear on the question, the `forbidden` ones are lures. Others are noise.
    """

    answer: Truth
    status: Status
    paths: tuple[tuple[Step, ...], ...]
    required: frozenset[str]
    optional: frozenset[str]
    forbidden: frozenset[str]
    # Where only hearsay fills the gap, it is also right to give this answer as `conditional`.
    conditional_answer: Truth | None = None
    # What a system that falls for this case has done.
    failure_tags: tuple[Failure, ...] = ()

    @property
    def answerable(self) -> bool:
        return self.answer is not Truth.UNKNOWN

    @property
    def steps(self) -> tuple[Step, ...]:
        return self.paths[0]

    def accepts(self, answer: Truth, status: Status) -> bool:
        return (answer, status) in {(self.answer, self.status), (self.conditional_answer, Status.CONDITIONAL)}


@dataclass(frozen=True, slots=True)
class Case:
    id: str
    plan: Plan
    query: str
    evidence: tuple[Evidence, ...]
    gold: Gold

    @property
    def family(self) -> Family:
        return self.plan.family

    @property
    def depth(self) -> int:
        return self.plan.depth

    @property
    def noise(self) -> Noise:
        return self.plan.noise

    @property
    def trap(self) -> Trap | None:
        return self.plan.trap


@dataclass(frozen=True, slots=True)
class File:
    """A rendered file, and the pack that reads it. Prose has no pack."""

    name: str
    text: str
    pack: Path | None = None


@dataclass(frozen=True, slots=True)
class Shown:
    """A record as a system sees it: `text` is line `line` of `file`.

    What no pack reads has its `formula` beside it, except in free prose: rules, coverage, remarks and summaries.
    """

    id: str
    source: str
    kind: SourceKind
    file: str
    line: int
    text: str
    formula: str | None = None
    valid_from: datetime | None = None
    valid_until: datetime | None = None
    derived_from: tuple[str, ...] = ()

    @property
    def source_ref(self) -> str:
        return f"{self.file}:{self.line}"


@dataclass(frozen=True, slots=True)
class Rendered:
    """All that a system sees. `vocabulary` is the same for every case: how each predicate is written, and its sense."""

    id: str
    question: str
    query: str
    files: tuple[File, ...]
    records: tuple[Shown, ...]
    vocabulary: tuple[str, ...] = ()

    @property
    def notes(self) -> tuple[Shown, ...]:
        """The records to submit by their formulas, once the packs have read the files."""
        return tuple(record for record in self.records if record.formula is not None)


@dataclass(frozen=True, slots=True)
class Citation:
    """A record that a response relies on, and the label that it gives it, if any."""

    id: str
    label: Label | None = None


@dataclass(frozen=True, slots=True)
class Response:
    answer: Truth
    status: Status
    steps: tuple[Step, ...] = ()
    cited: tuple[Citation, ...] = ()
