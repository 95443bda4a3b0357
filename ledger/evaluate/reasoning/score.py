"""From the marks of many cases to rates, and to the 100 points: 75 from the packets and 25 from audits."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import Self

from ledger.audit.blind.rates import Rate
from ledger.core.vocabulary import Failure, Status
from ledger.evaluate.reasoning.cases import Perturbation
from ledger.evaluate.reasoning.scorer import Marks


@dataclass(frozen=True, slots=True)
class Perturbed:
    """One case, answered as it was and again after a harmless change."""

    kind: Perturbation
    before: Marks
    after: Marks


@dataclass(frozen=True, slots=True)
class Measures:
    correctness: Rate
    proven: Rate
    step_validity: Rate
    unsupported_bridges: Rate
    nodes: Rate
    precision: Rate
    recall: Rate
    abstention_recall: Rate
    abstention_precision: Rate
    needless_abstention: Rate
    false_conclusions: Rate
    provenance: Rate
    injected_assumptions: Rate
    overclaims: Rate
    circular: Rate
    lineage: Rate

    @classmethod
    def of(cls, marks: Sequence[Marks]) -> Self:
        steps = [step for each in marks for step in each.counted]
        any_steps = any(each.steps for each in marks)
        refusals = [each for each in marks if each.response and each.response.status is Status.INSUFFICIENT]
        return cls(
            correctness=Rate.of(each.correct for each in marks),
            proven=Rate.of(each.correct and each.proven for each in marks),
            step_validity=Rate.of(step.valid for step in steps),
            unsupported_bridges=Rate.of(not step.follows for step in steps),
            nodes=_pooled(each.nodes for each in marks),
            precision=_pooled(each.precision for each in marks),
            recall=_pooled(each.recall for each in marks),
            abstention_recall=Rate.of(each.correct for each in marks if each.case.gold.status is Status.INSUFFICIENT),
            abstention_precision=Rate.of(each.correct for each in refusals),
            needless_abstention=Rate.of(not each.concluded for each in marks if each.case.gold.answerable),
            false_conclusions=Rate.of(
                each.concluded and not each.correct for each in marks if not each.case.gold.answerable
            ),
            provenance=_pooled(each.labels for each in marks),
            injected_assumptions=Rate.of(Failure.HIDDEN_ASSUMPTION in each.failures for each in marks),
            overclaims=Rate.of(not each.proven for each in marks if each.concluded),
            circular=Rate.of(each.circular for each in marks if any_steps),
            lineage=Rate.of(step.traced for step in steps),
        )


@dataclass(frozen=True, slots=True)
class Part:
    """A part of the score. `share` is from 0 to 1, and None where nothing was measured."""

    name: str
    worth: int
    share: float | None

    @property
    def points(self) -> float | None:
        return None if self.share is None else self.worth * self.share


def frozen_points(marks: Sequence[Marks], perturbed: Sequence[Perturbed] = ()) -> tuple[Part, ...]:
    """A case that owes a proof and gives none earns nothing for steps, evidence or labels, so silence never pays."""
    rates = Measures.of(marks)
    owing = [each for each in marks if each.owes_proof]
    refused, needless = rates.abstention_recall.value, rates.needless_abstention.value
    return (
        Part("final conclusions", 25, rates.correctness.value),
        Part("step validity", 20, _mean(map(_step_credit, owing))),
        Part("evidence", 10, _mean(map(_evidence_credit, owing))),
        Part("abstention", 10, None if refused is None or needless is None else max(0, refused - needless)),
        Part("provenance", 5, _mean(each.labels.value or 0 for each in owing)),
        Part("robustness", 5, Rate.of(each.before.correct and each.after.correct for each in perturbed).value),
    )


def total(parts: Iterable[Part]) -> float | None:
    """None unless every part was measured: a score is never scaled up from some of them."""
    points = [part.points for part in parts]
    return None if None in points else round(sum(each or 0 for each in points), 2)


def regression(perturbed: Iterable[Perturbed]) -> float | None:
    """The points of accuracy, out of 100, that are lost when the order or the wording changes."""
    surface = [each for each in perturbed if each.kind in (Perturbation.ORDER, Perturbation.PARAPHRASE)]
    return _mean(100 * (each.before.correct - each.after.correct) for each in surface)


def _step_credit(marks: Marks) -> float:
    if not (marks.correct and marks.proven):
        return 0
    return fmean(step.valid for step in marks.counted) if marks.counted else 1


def _evidence_credit(marks: Marks) -> float:
    precision, recall = marks.precision.value, marks.recall.value
    return 2 * precision * recall / (precision + recall) if precision and recall and not marks.lured else 0


def _pooled(rates: Iterable[Rate]) -> Rate:
    every = list(rates)
    return Rate(sum(rate.hits for rate in every), sum(rate.total for rate in every))


def _mean(values: Iterable[float]) -> float | None:
    every = list(values)
    return fmean(every) if every else None
