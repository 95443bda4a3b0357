"""The experiment record: for each mechanism, what was predicted, the arms before and after it, and the decision."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from enum import StrEnum
from importlib.metadata import version

from ledger.audit.blind.rates import Rate
from ledger.core import checkers
from ledger.core.vocabulary import Failure
from ledger.evaluate.ablations.arms import Arm, Measures, Played
from ledger.evaluate.reasoning.generator import DEPTHS
from ledger.evaluate.results import Basis
from ledger.rules.proposals import PRODUCER_VERSION

_MOST_NEEDLESS_ABSTENTION = 0.08


class Decision(StrEnum):
    KEEP = "KEEP"
    MODIFY = "MODIFY"
    REVERT = "REVERT"


@dataclass(frozen=True, slots=True)
class Standing:
    """One arm. What was not measured is None. Latency and cost are a case's mean, and count only a model's calls."""

    arm: Arm
    measures: Measures
    accuracy_by_depth: tuple[Rate, ...]
    tokens: float | None
    latency_ms: float | None
    cost: float | None
    overall: float | None = None
    production_supported_rate: float | None = None

    @classmethod
    def of(cls, played: Sequence[Played], arm: Arm) -> "Standing":
        marks = [each.marks[arm] for each in played]
        used = [each.usage[arm] for each in played if each.usage]
        tokens = [None if u.prompt_tokens is None else u.prompt_tokens + (u.completion_tokens or 0) for u in used]
        return cls(
            arm,
            Measures.of(marks),
            tuple(Rate.of(each.correct for each in marks if each.case.depth == depth) for depth in DEPTHS),
            _mean(tokens),
            _mean([each.latency_ms for each in used]),
            _mean([None if each.cost is None else float(each.cost) for each in used]),
        )


@dataclass(frozen=True, slots=True)
class Experiment:
    """`failure_changes` has the change in the number of cases under each tag, as the scorer assigns them."""

    intervention: str
    basis: Basis
    date: str
    ledger_version: str
    reason_worker_version: str
    verifier_version: str
    proposer: str
    benchmark: str
    hypothesis: str
    predicted_effect: str
    predicted_side_effects: str
    before: Standing
    after: Standing
    effect: tuple[Rate, Rate]
    failure_changes: tuple[tuple[Failure, int], ...]
    production_audit: str
    decision: Decision
    reason: str


@dataclass(frozen=True, slots=True)
class _Prediction:
    intervention: str
    arms: tuple[Arm, Arm]
    hypothesis: str
    effect: str
    measure: Callable[[Measures], Rate]
    rises: bool
    side_effects: str


_PREDICTIONS = (
    _Prediction(
        "structure",
        (Arm.A, Arm.B),
        "Writing the steps down exposes gaps to the proposer itself.",
        "accuracy rises",
        lambda measures: measures.accuracy,
        True,
        "more tokens",
    ),
    _Prediction(
        "verifier",
        (Arm.B, Arm.C),
        "A proposer does not notice its own invalid steps.",
        "unproven answers fall",
        lambda measures: measures.unproven,
        False,
        "right answers by wrong paths are withheld too",
    ),
    _Prediction(
        "sufficiency gate",
        (Arm.C, Arm.D),
        "A proposer concludes something whenever it is asked.",
        "right abstentions rise",
        lambda measures: measures.abstention,
        True,
        "needless abstention",
    ),
    _Prediction(
        "more paths",
        (Arm.D, Arm.E),
        "Paths go wrong in different places, so one of several passes.",
        "accuracy rises",
        lambda measures: measures.accuracy,
        True,
        "more tokens, and more chances for a fault that no check catches",
    ),
)


def experiments(played: Sequence[Played], basis: Basis, proposer: str, seed: int) -> list[Experiment]:
    """A simulated proposer gives the same answer with structure or without, so that has no record."""
    records = []
    for prediction in _PREDICTIONS:
        if basis is Basis.SIMULATED and Arm.A in prediction.arms:
            continue
        before, after = (Standing.of(played, arm) for arm in prediction.arms)
        was, now = (Counter(tag for each in played for tag in each.marks[arm].failures) for arm in prediction.arms)
        records.append(
            Experiment(
                prediction.intervention,
                basis,
                datetime.now(UTC).date().isoformat(),
                version("belief-ledger"),
                PRODUCER_VERSION,
                f"{checkers.NAME} {checkers.VERSION}",
                proposer,
                f"reasoning, seed {seed}",
                prediction.hypothesis,
                prediction.effect,
                prediction.side_effects,
                before,
                after,
                (prediction.measure(before.measures), prediction.measure(after.measures)),
                tuple((tag, now[tag] - was[tag]) for tag in Failure if now[tag] != was[tag]),
                Basis.NOT_MEASURED.words,
                *_decide(prediction, before.measures, after.measures),
            )
        )
    return records


def _decide(prediction: _Prediction, before: Measures, after: Measures) -> tuple[Decision, str]:
    was, now = prediction.measure(before), prediction.measure(after)
    low, high = (was, now) if prediction.rises else (now, was)
    if (high.value or 0) <= (low.value or 0):
        return Decision.REVERT, "the predicted effect is not there"
    sure = "" if high.low > low.high else " (the intervals overlap)"
    needless, earlier = after.needless_abstention.value or 0, before.needless_abstention.value or 0
    if needless > max(earlier, _MOST_NEEDLESS_ABSTENTION):
        return Decision.MODIFY, f"as predicted{sure}, but needless abstention rose to {needless:.0%}"
    return Decision.KEEP, f"as predicted{sure}"


def _mean(amounts: Sequence[float | None]) -> float | None:
    known = [each for each in amounts if each is not None]
    return sum(known) / len(known) if known else None
