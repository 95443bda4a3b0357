"""The local entailment model's opinion of steps in prose."""

import os
import threading
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

from ledger.records.vocabulary import Failure
from ledger.verify.entailment_model import SETTING, Classifier, Scores

NAME = "entailment"
RULE = 1  # Raise it with any change to what passes: an administrator's trust is given to one version.
THRESHOLD = 0.9


@dataclass(frozen=True, slots=True)
class Judgement:
    """`passed` and `score` are None where the step is too long to read whole."""

    passed: bool | None
    score: float | None
    failure: Failure | None
    reason: str


class Entailment:
    """Loads its model on first use, and raises `Unavailable` if it cannot."""

    name = NAME

    def __init__(self, source: str) -> None:
        self.source = source
        self._classifier: Classifier | None = None
        self._lock = threading.Lock()  # A tokenizer cannot be shared between threads.

    @property
    def version(self) -> str:
        """The weights and the decision rule. It is the same wherever the model is kept."""
        with self._lock:
            return f"{self._loaded().digest[:12]}.{RULE}"

    def judge(self, steps: Sequence[tuple[str, Sequence[str]]]) -> list[Judgement]:
        """For each claim and the texts of its parents."""
        if not steps:
            return []
        pairs = [(" ".join(map(_sentence, parents)), _sentence(claim)) for claim, parents in steps]
        with self._lock:
            scores = self._loaded().scores(pairs)
        return [decide(claim, parents, found) for (claim, parents), found in zip(steps, scores, strict=True)]

    def _loaded(self) -> Classifier:
        if self._classifier is None:
            self._classifier = Classifier(self.source)
        return self._classifier


_shared = cache(Entailment)


def configured() -> Entailment | None:
    source = os.environ.get(SETTING, "").strip()
    return _shared(source) if source else None


def decide(claim: str, parents: Sequence[str], scores: Scores | None) -> Judgement:
    if scores is None:
        return Judgement(None, None, None, "the step is too long for the entailment model to read whole")
    score = scores.entailment
    if score >= THRESHOLD:
        return Judgement(True, score, None, f"the entailment model scores it {score:.3f}")
    return Judgement(False, score, Failure.UNSUPPORTED_BRIDGE, f"the entailment model scores it {score:.3f}")


def _sentence(text: str) -> str:
    """Without a full stop, one parent would run into the next."""
    text = text.strip()
    return text if text.endswith((".", "!", "?")) else f"{text}."
