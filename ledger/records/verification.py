"""What a verifier is shown, and what it answers."""

from dataclasses import dataclass
from datetime import datetime

from ledger.formula.syntax import Atom, Formula, Not
from ledger.records.vocabulary import Failure, Grader, Label, Role


@dataclass(frozen=True, slots=True)
class Parent:
    """One parent of a step. `role`, `source`, `origin` and `timestamp` are set on inputs only.

    `root_origins` identifies the origins of the parent's roots. Finding them can take a walk, so they are filled in
    only where another parent uses `at_least`. They are empty for a summary or an echo, which confirms nothing.
    `excerpt`, an input's own words, is filled in only for a step that is judged as prose.
    """

    node_id: int
    claim: str
    formula: Formula | None = None
    label: Label = Label.INFERRED
    role: Role | None = None
    source: str | None = None
    origin: str | None = None
    timestamp: datetime | None = None
    root_origins: frozenset[str] = frozenset()
    excerpt: str | None = None


@dataclass(frozen=True, slots=True)
class StepToCheck:
    """`proposed_by` is the `model_version` of the record that first stored it. Only graders of prose are told."""

    node_id: int
    claim: str
    formula: Formula | None
    parents: tuple[Parent, ...]
    assumptions: tuple[str, ...] = ()
    proposed_by: str | None = None


@dataclass(frozen=True, slots=True)
class Watch:
    """A window that a step took to be completely known. Other evidence that turns up in it supersedes the step.

    `pattern` holds values, wildcards and variables; a variable stands for some value, the same wherever it recurs.
    Both ends are included. `counted` names the parents that the step found there: none, for `absent`.
    """

    pattern: Atom | Not
    source: str
    start: datetime
    end: datetime
    counted: tuple[int, ...] = ()


@dataclass(frozen=True, slots=True)
class Verdict:
    node_id: int
    verifier: str
    version: str
    grader: Grader
    passed: bool
    score: float | None = None
    failure: Failure | None = None
    reason: str | None = None
    watches: tuple[Watch, ...] = ()


@dataclass(frozen=True, slots=True)
class KnownVerifier:
    """A version of a verifier, and its verdicts in this ledger. It has no `grader_tier` until it has given one."""

    name: str
    version: str
    grader_tier: Grader | None
    passes: int
    fails: int
    trusted: bool
    revoked: bool
