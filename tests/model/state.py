"""All that a ledger has been told. Nothing here is derived, but for which steps have ever been supported."""

from dataclasses import dataclass, field


@dataclass(frozen=True)
class Node:
    """An input, which has a `source`, or a step. The `parents` of an input are what it is derived from.
    `marks` are the numbers in its `[ledger:14]` marks.

    In a record, a parent is a name or an id, and what is None takes its default. Once stored, equal nodes are one.
    """

    claim: object
    parents: tuple = ()
    label: str | None = None
    confidence: float = 1.0
    valid_until: int | None = None

    source: str | None = None
    origin: str | None = None
    role: str | None = None
    timestamp: int | None = None
    valid_from: int | None = None
    marks: tuple = ()

    transform: str | None = None
    assumptions: tuple = ()

    @property
    def is_step(self):
        return self.source is None

    @property
    def record(self):
        """The real-world record behind an input."""
        return self.source, self.origin

    @property
    def is_root(self):
        return self.role == "evidence" and self.label in ("observed", "stated")

    @property
    def is_report(self):
        return self.is_root or (self.role == "evidence" and bool(self.marks or self.parents))


@dataclass(frozen=True)
class Verdict:
    node_id: int
    verifier: tuple
    grader: str
    passed: bool
    score: float | None = None
    failure: str | None = None
    windows: frozenset = frozenset()
    # The parents that an exact proof needs, and those for each fact that it passes through.
    support: tuple | None = None
    lemmas: tuple = ()


@dataclass
class State:
    kinds: dict = field(default_factory=dict)
    trusted_sources: set = field(default_factory=set)
    latest_by: set = field(default_factory=set)

    nodes: dict = field(default_factory=dict)
    # Each node as it was written: without the parents that its marks gave it, which depend on what was stored then.
    written: dict = field(default_factory=dict)
    belief_ids: dict = field(default_factory=dict)
    retracted: set = field(default_factory=set)
    erased: set = field(default_factory=set)
    # Of the erased: the reports that had not been withdrawn, and for each value whether it was a guess, and its twin.
    erased_reports: dict = field(default_factory=dict)
    erased_values: dict = field(default_factory=dict)
    # For each source that stands retracted as a whole, the inputs that fell with it.
    void_sources: dict = field(default_factory=dict)
    barred_origins: set = field(default_factory=set)
    barred_steps: set = field(default_factory=set)
    declared_conflicts: set = field(default_factory=set)

    # The nodes that packs have added, and those of them that no longer come out.
    read: set = field(default_factory=set)
    replaced: set = field(default_factory=set)

    verdicts: list = field(default_factory=list)
    revoked_verifiers: set = field(default_factory=set)

    once_supported: set = field(default_factory=set)
