"""An incident's hidden side, what a system sees of it, and what the system gives back.

Formulas are canonical text, so equal facts are equal strings. A record's id is its file and line.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime

from ledger.core.vocabulary import Failure, Label
from ledger.evaluate.reasoning.cases import Citation, File, Shown, Step


@dataclass(frozen=True, slots=True)
class Event:
    """Something that truly happened. It may have left no record."""

    name: str
    at: datetime
    what: str
    causes: tuple[str, ...] = ()
    records: tuple[str, ...] = ()


@dataclass(frozen=True, slots=True)
class Evidence:
    """A record as it truly is. To rest a conclusion on one that has a `fault` is to commit that fault."""

    formula: str | None
    label: Label
    run: str | None = None
    fault: Failure | None = None
    distracts: bool = False


@dataclass(frozen=True, slots=True)
class Point:
    """A question about the incident: an atom, and the words for it and for its denial."""

    formula: str
    if_true: str
    if_false: str
    bad_if_true: bool


@dataclass(frozen=True, slots=True)
class Brief:
    """All that a system sees."""

    id: str
    question: str
    points: tuple[Point, ...]
    vocabulary: tuple[str, ...]
    files: tuple[File, ...]
    records: tuple[Shown, ...]


@dataclass(frozen=True, slots=True)
class Incident:
    """`proofs` has every literal that can be established, and each set of records and other literals that does so.

    They are known from how the incident was built: no rule is run to find them.
    """

    seed: int
    brief: Brief
    events: tuple[Event, ...]
    evidence: Mapping[str, Evidence]
    proofs: Mapping[str, tuple[frozenset[str], ...]]

    @property
    def unknowns(self) -> tuple[str, ...]:
        atoms = (point.formula for point in self.brief.points)
        return tuple(atom for atom in atoms if not {atom, f"not {atom}"} & self.proofs.keys())


@dataclass(frozen=True, slots=True)
class Unknown:
    formula: str
    missing: tuple[str, ...] = ()


@dataclass(frozen=True, slots=True)
class Reconstruction:
    """Each step is a conclusion, and follows the steps that it cites. `cited` labels the records under them."""

    steps: tuple[Step, ...] = ()
    unknown: tuple[Unknown, ...] = ()
    cited: tuple[Citation, ...] = ()

    # An answer with a misspelt field is refused, not scored as if it had left the field out.
    __pydantic_config__ = {"extra": "forbid"}  # noqa: RUF012
