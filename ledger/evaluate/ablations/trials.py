"""Each fault by itself, against the ledger, beside the sound derivation of the same case."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

from ledger.core.vocabulary import Failure, Status
from ledger.evaluate.ablations.bench import Bench, Fate
from ledger.evaluate.ablations.faults import Proposer
from ledger.evaluate.reasoning.cases import Case


@dataclass(frozen=True, slots=True)
class Trial:
    """`sound` is what became of the same case's gold derivation."""

    fault: Failure
    case: Case
    fate: Fate
    sound: Fate

    @property
    def sound_blocked(self) -> bool:
        return is_blocked(self.case, self.sound)

    @property
    def has_needless_root(self) -> bool:
        return self.supported and not self.fate.roots <= self.sound.roots

    @property
    def supported(self) -> bool:
        return self.fate.status is Status.SUPPORTED

    @property
    def unnoticed(self) -> bool:
        """The ledger took the proposer's word, for an answer or for an abstention."""
        return self.fate.status in (Status.SUPPORTED, Status.INSUFFICIENT)

    @property
    def misleads(self) -> bool:
        return self.unnoticed and not self.case.gold.accepts(self.fate.response.answer, self.fate.status)


def is_blocked(case: Case, sound: Fate) -> bool:
    """Whether the gold derivation failed to give the gold answer, or lost a step that is not in dispute."""
    gold = case.gold
    lost = gold.status is not Status.CONTRADICTED and sound.response.steps != gold.steps
    return lost or not gold.accepts(sound.response.answer, sound.status)


def trials(bench: Bench, proposer: Proposer, sound: Fate, left: Counter[Failure]) -> Iterator[Trial]:
    """One for each fault that the case allows, and that has trials `left`. That is counted down."""
    for fault in Failure:
        if left[fault] > 0 and (draft := proposer.committing(fault)):
            left[fault] -= 1
            yield Trial(fault, bench.case, bench.alone(draft), sound)
