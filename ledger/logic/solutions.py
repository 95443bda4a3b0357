"""What the Logic Gate answers."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import StrEnum
from typing import TYPE_CHECKING

from ledger.core.results import Outcome

if TYPE_CHECKING:
    from ledger.logic.findings import Validation

Witness = Mapping[str, bool | int | str]


class SolverStatus(StrEnum):
    SAT = "SAT"
    UNSAT = "UNSAT"
    ENTAILED = "ENTAILED"
    CONTRADICTED = "CONTRADICTED"
    UNDERDETERMINED = "UNDERDETERMINED"
    OPTIMUM_FOUND = "OPTIMUM_FOUND"
    UNKNOWN = "UNKNOWN"
    TIMEOUT = "TIMEOUT"
    FORMALIZATION_FAILED = "FORMALIZATION_FAILED"


class Severity(StrEnum):
    ERROR = "error"
    WARNING = "warning"


class Code(StrEnum):
    """What a diagnostic is about."""

    PARSE = "parse"
    UNDECLARED = "undeclared"
    TYPE = "type"
    UNSUPPORTED = "unsupported"
    OUTSIDE_DOMAIN = "outside_domain"
    UNCOVERED = "uncovered"
    SPAN_NOT_FOUND = "span_not_found"
    EXAMPLE = "example"
    INCONSISTENT = "inconsistent"
    VACUOUS = "vacuous"
    REDUNDANT = "redundant"
    IMPOSSIBLE = "impossible"
    VAGUE = "vague"
    NEAR_MISS = "near_miss"


@dataclass(frozen=True, slots=True)
class Diagnostic:
    """`where` is a constraint's id, or a field such as `query`. `column` counts from 1 in that formula."""

    severity: Severity
    code: Code
    where: str | None
    message: str
    column: int | None = None


@dataclass(frozen=True, slots=True)
class Breach:
    """A rule that an assignment breaks. `cases` says for which values, such as `p = ann, d = tue`."""

    id: str
    cases: tuple[str, ...] = ()


@dataclass(frozen=True, slots=True)
class Score:
    """The value of an objective under the witness."""

    objective: str
    value: int | str | None


@dataclass(frozen=True, slots=True)
class Alternative:
    """The answer under other readings. `readings` maps a constraint's id to the one taken, counted from 1."""

    readings: Mapping[str, int]
    status: SolverStatus
    changes_answer: bool | None
    witness: Witness | None = None


@dataclass(frozen=True, slots=True)
class Solution:
    """The answer to one problem. A field that is None does not apply, or was not settled in the time.

    `core` holds the constraints that conflict or, with a query, that settle it. `spans` has the source's words for
    each id named here. `counterexample` is a second solution: one where the query fails, or that differs from the
    witness. `text` says all this to a person, and is built from the other fields.
    """

    id: str | int
    status: SolverStatus
    text: str = ""
    reason: str | None = None
    witness: Witness | None = None
    replayed: bool | None = None
    unique: bool | None = None
    counterexample: Witness | None = None
    core: tuple[str, ...] = ()
    core_is_minimal: bool | None = None
    breaks: tuple[Breach, ...] = ()
    unmet_preferences: tuple[Breach, ...] = ()
    objectives: tuple[Score, ...] = ()
    spans: Mapping[str, str] = field(default_factory=dict)
    alternatives: tuple[Alternative, ...] = ()
    answer_changes: bool | None = None
    diagnostics: tuple[Diagnostic, ...] = ()
    formalization_confidence: float | None = None
    validation: "Validation | None" = None
    recorded: Outcome | None = None
    not_recorded: str | None = None

    @property
    def failed_validation(self) -> bool:
        """Whether validation was asked for, and found an error."""
        return self.validation is not None and any(d.severity is Severity.ERROR for d in self.validation.diagnostics)
