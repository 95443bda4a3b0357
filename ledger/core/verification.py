"""What a verifier is shown, and what it answers."""

from dataclasses import dataclass, replace
from datetime import datetime

from ledger.core.formula.syntax import Atom, Formula, Not
from ledger.core.vocabulary import Failure, Grader, Label, Role, Transform


@dataclass(frozen=True, slots=True)
class Parent:
    """A node under a step. `role`, `source`, `origin` and `timestamp` are set on inputs only.

    `root_origins` identifies the origins of its roots. Finding them can take a walk, so they are filled in only where
    another node uses `at_least`. They are empty for a summary, and None until the verdicts that decide them are in.
    `excerpt`, an input's own words, is filled in only for a step that is judged as prose.
    `parent_ids` is set on a step whose formula is more than one fact. A verifier looks through those.
    """

    node_id: int
    claim: str
    formula: Formula | None = None
    label: Label = Label.INFERRED
    role: Role | None = None
    source: str | None = None
    origin: str | None = None
    timestamp: datetime | None = None
    root_origins: frozenset[str] | None = frozenset()
    excerpt: str | None = None
    parent_ids: tuple[int, ...] = ()
    is_passage: bool = False


@dataclass(frozen=True, slots=True)
class StepToCheck:
    """`beneath` has the nodes that `parent_ids` lead down to from its parents.

    `proposed_by` is the `model_version` of the record that first stored it, and `turn_before` is what was said just
    before its first parent. Only graders of prose are told those.
    """

    node_id: int
    claim: str
    formula: Formula | None
    parents: tuple[Parent, ...]
    assumptions: tuple[str, ...] = ()
    proposed_by: str | None = None
    beneath: tuple[Parent, ...] = ()
    transform: Transform | None = None
    turn_before: Parent | None = None


@dataclass(frozen=True, slots=True)
class Lemma:
    """A fact that a proof passes through. A premise is a node's id, or -n for the proof's nth lemma."""

    fact: Atom | Not
    premises: tuple[int, ...]


@dataclass(frozen=True, slots=True)
class Part:
    """One part of a conjunction, or the whole of any other claim. `premises` are as a lemma's.

    A part that could hide a conjunction is not `dated`: an event in one half must not apply a document to the other.
    """

    premises: tuple[int, ...]
    dated: bool = True


@dataclass(frozen=True, slots=True)
class Warrant:
    """Where an exact proof differs from what its step cites. Most steps need just their parents, and have an empty one.

    The nodes that `parts` and `lemmas` name are its support. `needless` parents lead to none of them.
    A model's pass has one only to say that it needed the `turn_before`.
    """

    parts: tuple[Part, ...] = ()
    lemmas: tuple[Lemma, ...] = ()
    needless: tuple[int, ...] = ()
    own_words: bool = False
    transform: Transform | None = None
    turn_before: bool = False

    def agrees_with(self, stored: "Warrant") -> bool:
        """A verifier need not have named a transform, and release 0.1.0 never did."""
        return replace(self, transform=stored.transform and self.transform) == stored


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
    warrant: Warrant = Warrant()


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


@dataclass(frozen=True, slots=True)
class SolverCall:
    """`task_id` is a digest of the problem. `derivation_id` is set where the result was recorded.

    `repair_attempts` is None unless whoever wrote the formulas said how often they were corrected.
    """

    task_id: str
    result: str
    solver_name: str
    solver_version: str
    logic_fragment: str
    latency_ms: float
    formalizer_model: str | None = None
    source_constraint_count: int | None = None
    formal_constraint_count: int | None = None
    parse_ok: bool = True
    type_ok: bool = True
    witness_checks: int = 0
    witness_failures: int = 0
    repair_attempts: int | None = None
    derivation_id: int | None = None
