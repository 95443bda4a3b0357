"""The local entailment model's opinion of steps in prose."""

import math
import os
import threading
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

from ledger.core.vocabulary import Failure
from ledger.prose.graders.entailment_model import SETTING, Classifier, Scores
from ledger.prose.graders.entailment_words import new_words

NAME = "entailment"
RULE = 2  # Raise it with any change to what passes: an administrator's trust is given to one version.
# The least score that passes a claim with no new word, with one, and with more. These models supply a missing premise
# from what they know of the world, and a word that no parent has is the sign of one. A plain synonym still passes,
# since they are surer of that than of a fact. Speech is seldom remembered in its own words, so there none counts.
THRESHOLDS = (0.7, 0.98, 0.99)
_WORDS_SHOWN = 5


class Shown(NamedTuple):
    claim: str
    parents: Sequence[str]
    is_speech: bool = False


@dataclass(frozen=True, slots=True)
class Judgement:
    """`passed` and `score` are None where the step cannot be read whole."""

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
            return f"{self._loaded().digest[:16]}/{RULE}"

    def judge(self, steps: Sequence[Shown]) -> list[Judgement]:
        if not steps:
            return []
        pairs = [(" ".join(map(_sentence, parents)), _sentence(claim)) for claim, parents, *_ in steps]
        with self._lock:
            scores = self._loaded().scores(pairs)
        return [decide(step[0], step[1], found, *step[2:]) for step, found in zip(steps, scores, strict=True)]

    def _loaded(self) -> Classifier:
        if self._classifier is None:
            self._classifier = Classifier(self.source)
        return self._classifier


_shared = cache(Entailment)


def configured() -> Entailment | None:
    source = os.environ.get(SETTING, "").strip()
    return _shared(source) if source else None


def decide(claim: str, parents: Sequence[str], scores: Scores | None, is_speech: bool = False) -> Judgement:
    """A reason quotes the claim at most, so that erasing a parent leaves none of its words in a verdict."""
    if scores is None:
        reason = "The entailment model cannot read the step whole: it is too long, or has symbols that the model lacks."
        return Judgement(None, None, None, reason)
    score, new = scores.entailment, [] if is_speech else new_words(claim, parents)
    needed = THRESHOLDS[min(len(new), len(THRESHOLDS) - 1)]
    scored = f"The entailment model scores it {math.floor(score * 1000) / 1000:.3f}"  # Never rounded up to a pass.
    if score >= needed:
        return Judgement(True, score, None, f"{scored}.")
    if scores.contradiction > 0.5:
        return Judgement(False, score, Failure.CONTRADICTION_BLINDNESS, f"{scored}: its parents seem to contradict it.")
    reason = f"{scored}, and it needs {needed}."
    if new:
        words = ", ".join(f"'{word[:40]}'" for word in new[:_WORDS_SHOWN])
        reason += f" No parent has {words}: keep to the parents' words, or cite a node that makes the link."
    return Judgement(False, score, Failure.UNSUPPORTED_BRIDGE, reason)


def _sentence(text: str) -> str:
    """Without a full stop, one parent would run into the next."""
    text = text.strip()
    return text if text.endswith((".", "!", "?")) else f"{text}."
