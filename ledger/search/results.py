"""What a search finds, and what an agent is told of it."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime

from ledger.core.results import Belief


@dataclass(frozen=True, slots=True)
class Match(Belief):
    """A belief that a search found, through the words of `matched_node_id`.

    `snippet` is from that node's excerpt, if the claim alone does not show why it matched. The rest describes the
    belief's best node: `reason` says why it is not supported, and `assumes` has its first few `conditions` in words.
    A step's `sources` are those of its roots, and `created_at` and `timestamp` the newest of theirs. It is `doubted` if
    each of the belief's best nodes came with doubts from its writer. A passage is `replaced_by` a later one if a
    memory's key says so, and only a passage has a `source_ref`.
    """

    rank: float
    matched_node_id: int
    snippet: str | None
    source: str | None
    created_at: datetime
    timestamp: datetime | None
    reason: str | None
    conditions: tuple[int, ...]
    assumes: tuple[str, ...]
    sources: tuple[str, ...]
    doubted: bool
    is_passage: bool = False
    replaced_by: int | None = None
    source_ref: str | None = None


@dataclass(frozen=True, slots=True)
class Found:
    """The best matches, in order. Others were `left_out` for their status, or were `over_limit`."""

    matches: tuple[Match, ...]
    left_out: int
    conditional_left_out: int
    over_limit: int
    notice: str | None = None

    def __iter__(self) -> Iterator[Match]:
        return iter(self.matches)

    def __len__(self) -> int:
        return len(self.matches)

    def __getitem__(self, place: int) -> Match:
        return self.matches[place]


@dataclass(frozen=True, slots=True)
class Recall:
    """`text` is for an agent, and tells of `matches`. `over_budget` counts those that did not fit.

    `rules_behind` says that rules which could contradict a match have yet to meet the latest changes. A `notice`
    says that a model was wanted, but not all was searched with it.
    """

    text: str
    matches: tuple[Match, ...]
    conditional_left_out: int
    over_budget: int
    rules_behind: bool = False
    notice: str | None = None
