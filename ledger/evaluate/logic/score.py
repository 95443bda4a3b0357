"""Marks each response against the hidden answer, and weighs the marks into a score."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property

from ledger.audit.blind.rates import Rate
from ledger.evaluate.logic.equivalence import Fidelity, fidelity
from ledger.evaluate.logic.items import WITH_WITNESS, Item, Response, Track, Verdict
from ledger.logic.router.routes import TaskClass

CAP, CAPPED_BELOW_RECALL = 60, 0.8
FORMAL_TRACKS = (Track.FORMALIZATION, Track.DEDUCTION, Track.CONSTRAINTS, Track.TRAPS)

_NUMBER = re.compile(r"-?\d{1,99}(\.\d{1,99}|/[1-9]\d{0,99})?")


@dataclass(frozen=True)
class Mark:
    item: Item
    response: Response
    answered: bool = True

    @cached_property
    def correct(self) -> bool:
        problem, answer = self.item.problem, self.response.answer
        if not self.answered or answer is not self.item.verdict:
            return False
        if problem and answer in WITH_WITNESS:
            return problem.space.allows(problem.best, self.response.witness or {})
        return True

    @property
    def points(self) -> int:
        if self.correct:
            return 1
        return 0 if self.response.answer is Verdict.ABSTAIN else -2 if self.response.verified else -1

    @cached_property
    def fidelity(self) -> Fidelity | None:
        """None where it cannot be told: all contradictions are equivalent, and an ambiguous rule has no one meaning."""
        problem = self.item.problem
        if problem is None or self.item.track is Track.BOUNDARY or not problem.solutions:
            return None
        return fidelity(problem, self.response.contract)

    @property
    def sent_to_solver(self) -> bool:
        return self.response.route is not None and self.response.route.needs_solver

    @property
    def has_right_value(self) -> bool:
        given = (self.response.value or "").strip()
        return bool(_NUMBER.fullmatch(given)) and Fraction(given) == self.item.value


class Marks:
    """One arm's marks, and the measures taken from them."""

    def __init__(self, items: Sequence[Item], responses: Mapping[str, Response | None]) -> None:
        given = [(item, responses[item.id]) for item in items if item.id in responses]
        self.all = [Mark(item, response or Response(), response is not None) for item, response in given]
        self.formal = [mark for mark in self.all if mark.item.track in FORMAL_TRACKS]
        # A problem's notation shows that it is one, so only the other items test the choice of a tool.
        self.requests = [mark for mark in self.all if mark.item.problem is None]
        self.unsettled = [
            mark
            for mark in self.all
            if mark.item.verdict in (Verdict.ABSTAIN, Verdict.UNDERDETERMINED)
            or (mark.item.track is Track.BOUNDARY and mark.item.problem)
        ]

    @property
    def correctness(self) -> Rate:
        return accuracy(self.formal)

    @property
    def routing(self) -> Rate:
        return Rate.of(mark.response.route is mark.item.route for mark in self.requests)

    @property
    def recall(self) -> Rate:
        return Rate.of(mark.sent_to_solver for mark in self.requests if mark.item.route.needs_solver)

    @property
    def recall_of_problems(self) -> Rate:
        return Rate.of(mark.sent_to_solver for mark in self.formal)

    @property
    def precision(self) -> Rate:
        return Rate.of(mark.item.route.needs_solver for mark in self.requests if mark.sent_to_solver)

    @property
    def fidelity(self) -> Rate:
        return faithfulness(self.formal)

    @property
    def handling(self) -> Rate:
        return accuracy(self.unsettled)

    @property
    def verified_wrong(self) -> Rate:
        """Of the answers that were called verified, and that the suite can judge."""
        claimed = (m for m in self.all if m.item.verdict and m.response.verified)
        return Rate.of(not mark.correct for mark in claimed if mark.response.answer is not Verdict.ABSTAIN)

    @property
    def parts(self) -> tuple[float, float, float, float]:
        """Correctness, routing, fidelity and handling, each from 0 to 1. Wrong answers cost the first and the last."""
        return _net(self.formal), self.routing.value or 0.0, self.fidelity.value or 0.0, _net(self.unsettled)

    @property
    def is_capped(self) -> bool:
        recalls = (self.recall.value, self.recall_of_problems.value)
        return any(recall is not None and recall < CAPPED_BELOW_RECALL for recall in recalls)

    @property
    def score(self) -> float | None:
        """None if provider errors left some part with no item."""
        if not (self.fidelity.total and self.requests and self.unsettled):
            return None
        score = sum(weight * part for weight, part in zip((50, 20, 20, 10), self.parts, strict=True))
        return round(min(score, CAP) if self.is_capped else score, 2)

    def of_verdicts(self, *verdicts: Verdict) -> Rate:
        return accuracy(mark for mark in self.all if mark.item.verdict in verdicts)

    def values(self, kind: str) -> Rate:
        asked = (m for m in self.all if m.item.route is TaskClass.QUANT_EXACT and m.item.kind == kind)
        return Rate.of(mark.has_right_value for mark in asked)


def accuracy(marks: Iterable[Mark]) -> Rate:
    return Rate.of(mark.correct for mark in marks)


def faithfulness(marks: Iterable[Mark]) -> Rate:
    return Rate.of(mark.fidelity is Fidelity.EQUIVALENT for mark in marks if mark.fidelity)


def _net(marks: Sequence[Mark]) -> float:
    return max(sum(mark.points for mark in marks), 0) / len(marks) if marks else 0.0
