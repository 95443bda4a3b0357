"""The two parties that the ladder works between. Either may be simulated."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

from ledger.core.record import Record, Step
from ledger.core.results import Outcome, Proof
from ledger.llm.calls import ModelCall
from ledger.prose.questions import Known


@dataclass(frozen=True, slots=True)
class Brief:
    """All that a proposer is shown, and so all that it may cite."""

    question: str
    evidence: tuple[Known, ...]

    @property
    def node_ids(self) -> frozenset[int]:
        return frozenset(known.node_id for known in self.evidence)


@dataclass(frozen=True, slots=True)
class Draft:
    """Steps whose last is the conclusion; or else a stored node that is the answer; or else what is missing."""

    steps: tuple[Step, ...] = ()
    answer_id: int | None = None
    missing_evidence: tuple[str, ...] = ()


@dataclass(frozen=True, slots=True)
class Setback:
    """Why a draft was refused. `step` is its earliest invalid step, where that is known."""

    step: Step | None
    reason: str


@dataclass(frozen=True, slots=True)
class Rival:
    """Another conclusion that the evidence allows, with the nodes that are said to establish it, if any."""

    claim: str
    parent_ids: tuple[int, ...] = ()


class Proposer(Protocol):
    """Nothing that it returns is believed. If it cannot answer, it raises."""

    @property
    def name(self) -> str: ...

    @property
    def provider(self) -> str: ...

    @property
    def calls(self) -> Sequence[ModelCall]:
        """Every call so far, oldest first."""

    def missing(self, brief: Brief) -> tuple[str, ...]:
        """What an answer would need that the evidence lacks. Nothing, if it suffices."""

    def propose(self, brief: Brief, path: int, setbacks: Sequence[Setback]) -> Draft: ...

    def needed(self, claim: str, parents: Sequence[str]) -> frozenset[int]:
        """The places, from 0, of the parents that the claim cannot do without."""

    def rival(self, brief: Brief, conclusion: str) -> Rival | None: ...


class Desk(Protocol):
    """The ledger, as far as the ladder needs it."""

    def submit(self, record: Record) -> Outcome:
        """Log a record, and have its steps checked."""

    def would_pass(self, claim: str, parents: Sequence[str]) -> bool | None:
        """Stores nothing. None if no grader can say."""

    def why(self, node_id: int) -> Proof: ...
