"""The blind audit: draw a sample, show it, label it and report its rates."""

from collections import Counter
from collections.abc import Sequence
from enum import StrEnum
from statistics import fmean
from typing import TypeVar

from ledger.audit.blind import queries
from ledger.audit.blind.rates import Rate
from ledger.audit.blind.samples import (
    AuditLabel,
    FailureCount,
    Finding,
    FindingRate,
    ReviewPacket,
    Sample,
    SampleKind,
    SampleReport,
    Tally,
)
from ledger.core.results import Change
from ledger.core.vocabulary import Failure, Grader
from ledger.db.session import Session
from ledger.errors import BadInput

_LARGEST_SAMPLE = 10_000
_LARGEST_ID = 2**63 - 1
_Word = TypeVar("_Word", bound=StrEnum)


def draw(
    session: Session,
    kind: SampleKind | str,
    *,
    size: int | None = None,
    seed: int | None = None,
    last_seen: int | None = None,
) -> Sample:
    """Draw and record a sample. A population smaller than `size` is taken whole, even an empty one.

    `size` is 100 unless given, but 20 for a consequential sample, 3 for a daily one and 1 for a deep audit.
    """
    kind = _word("kind", kind, tuple(SampleKind))
    size = None if size is None else _whole("size", size, 1, _LARGEST_SAMPLE)
    return queries.draw(session, kind, size, None if seed is None else _whole("seed", seed, 0), last_seen)


def draw_due(session: Session) -> list[Sample]:
    """For the worker: today's daily sample, and this week's random, consequential, deep and routing ones, once each."""
    return queries.draw_due(session)


def reproduces(session: Session, sample_id: int) -> bool:
    """Whether its recorded seed gives the same items again, from the ledger as it stood at the draw.

    Erasure removes the mark of an imported belief, so an imported sample from before it can no longer be made again.
    """
    return queries.reproduces(session, _whole("sample", sample_id))


def samples(session: Session) -> list[Sample]:
    """Newest first."""
    return queries.samples(session)


def sample(session: Session, sample_id: int) -> Sample:
    return queries.sample(session, _whole("sample", sample_id))


def packets(
    session: Session,
    sample_id: int,
    *,
    unlabelled: bool = False,
    grader: Grader | str = Grader.HUMAN,
    limit: int | None = None,
) -> list[ReviewPacket]:
    """In shuffled order. `unlabelled` leaves out what that type of `grader` labelled, or was erased."""
    grader = _word("grader", grader, (Grader.HUMAN, Grader.MODEL))
    limit = None if limit is None else _whole("limit", limit)
    return queries.packets(session, sample(session, sample_id), grader if unlabelled else None, limit)


def label(session: Session, labels: Sequence[AuditLabel]) -> list[Change]:
    """Record all the labels or none, and return the statuses that they changed. Repeating a label changes nothing."""
    seen = set()
    for one in labels:
        item = f"item {_whole('item', one.item_id)}"
        score = one.provenance
        if score is not None and not (isinstance(score, int | float) and 0 <= score <= 1):
            raise BadInput(f"{item}.provenance: expected a number from 0 to 1")
        if one.grader_tier not in (Grader.HUMAN, Grader.MODEL):
            raise BadInput(f"{item}.grader_tier: expected human or model")
        if (key := (one.item_id, one.grader_tier, one.grader_name)) in seen:
            raise BadInput(f"{item}: it is labelled twice by the same grader")
        seen.add(key)
    return queries.label(session, labels)


def dismiss(session: Session, node_id: int) -> None:
    """Take a step that labels have queued out of the review queue, until it gets another. No status changes."""
    if not queries.dismiss(session, _whole("node", node_id)):
        raise BadInput(f"node {node_id}: no audit label has queued it for review")


def report(session: Session, sample_id: int) -> SampleReport:
    with session.transaction("auditor", snapshot=True):
        drawn = sample(session, sample_id)
        labels = queries.counted(session, sample_id)
        human, model = (
            _tally(drawn.kind, grader, labels, Rate.of(queries.agreements(session, sample_id, grader)))
            for grader in (Grader.HUMAN, Grader.MODEL)
        )
    return SampleReport(drawn, human, model)


def _tally(kind: SampleKind, grader: Grader, every: Sequence[queries.Counted], agreement: Rate) -> Tally:
    """All of a population had the same chance of being drawn, so no label needs a weight."""
    labels = [one for one in every if one.grader is grader]
    scores = [one.provenance for one in labels if one.provenance is not None]
    failures = Counter(one.failure for one in labels)
    decided = [
        (one.task_class.needs_solver, one.finding is Finding.WARRANTED)
        for one in labels
        if one.task_class and one.finding is not Finding.OPTIONAL
    ]
    routing = kind is SampleKind.ROUTING
    return Tally(
        grader_tier=grader,
        labelled=len(labels),
        findings=tuple(FindingRate(each, Rate.of(one.finding is each for one in labels)) for each in kind.findings),
        provenance=fmean(scores) if scores else None,
        provenance_scored=len(scores),
        full_provenance=Rate.of(score == 1 for score in scores),
        failures=tuple(FailureCount(tag, failures[tag]) for tag in Failure if failures[tag]),
        precision=Rate.of(warranted for sent, warranted in decided if sent) if routing else None,
        recall=Rate.of(sent for sent, warranted in decided if warranted) if routing else None,
        agreement=agreement,
    )


def _whole(field: str, value: object, least: int = 1, most: int = _LARGEST_ID) -> int:
    if isinstance(value, bool) or not isinstance(value, int) or not least <= value <= most:
        raise BadInput(f"{field}: expected a whole number from {least} to {most:,}")
    return value


def _word(field: str, given: str, words: tuple[_Word, ...]) -> _Word:
    if given not in words:
        raise BadInput(f"{field}: expected one of {', '.join(words)}")
    return words[words.index(given)]
