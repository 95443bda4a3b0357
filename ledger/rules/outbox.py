"""Keeps the engine at work while its earlier steps are checked and stored."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence, Set
from dataclasses import dataclass, field

from ledger.rules.premises import Proposal

# Submits each batch, verified if it can, and yields how many of its proposals added a step. It may take batches ahead.
Write = Callable[[Iterable[Sequence[Proposal]]], Iterable[int]]


@dataclass(frozen=True, slots=True)
class Batch:
    """`claims` has the canonical text of each proposal, and may have more."""

    proposals: Sequence[Proposal]
    claims: Set[str | None]


@dataclass(frozen=True, slots=True)
class Wait:
    """The engine is about to read what the batches before this may change."""


@dataclass(frozen=True, slots=True)
class _Unstored:
    batch: Batch
    then: list[Callable[[], None]] = field(default_factory=list)


class Outbox:
    def __init__(self, write: Write) -> None:
        self._write = write
        self._unstored: deque[_Unstored] = deque()
        self.added = 0

    @property
    def expected(self) -> int:
        """How many steps will have been added, if none that is on its way is refused."""
        return self.added + sum(len(each.batch.proposals) for each in self._unstored)

    def holds_any(self, claims: Set[str | None]) -> bool:
        return any(not each.batch.claims.isdisjoint(claims) for each in self._unstored)

    def once_stored(self, action: Callable[[], None]) -> None:
        """Do something as soon as every batch that has been taken is stored."""
        if self._unstored:
            self._unstored[-1].then.append(action)
        else:
            action()

    def store(self, work: Iterator[Batch | Wait]) -> None:
        while (first := next(work, None)) is not None:
            if isinstance(first, Batch):
                for added in self._write(self._until_wait(first, work)):
                    self.added += added
                    for action in self._unstored.popleft().then:
                        action()

    def _until_wait(self, item: Batch | Wait | None, work: Iterator[Batch | Wait]) -> Iterator[Sequence[Proposal]]:
        while isinstance(item, Batch):
            self._unstored.append(_Unstored(item))
            yield item.proposals
            item = next(work, None)
