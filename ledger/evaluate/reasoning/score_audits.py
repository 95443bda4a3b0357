"""The 25 production points, from the blind audits of a real ledger. No suite can stand in for them."""

from dataclasses import dataclass

from ledger.audit.blind import reports
from ledger.audit.blind.rates import Rate
from ledger.audit.blind.samples import Finding, SampleKind, Tally
from ledger.db.session import Session
from ledger.evaluate.reasoning.score import Part


@dataclass(frozen=True, slots=True)
class Audit:
    sample_id: int
    tally: Tally

    @property
    def supported(self) -> Rate:
        return self.tally.rate(Finding.SUPPORTED)

    @property
    def note(self) -> str:
        return f"sample {self.sample_id}, {self.tally.grader_tier}-labelled"


@dataclass(frozen=True, slots=True)
class Production:
    random: Audit | None = None
    consequential: Audit | None = None

    @property
    def parts(self) -> tuple[Part, ...]:
        random, consequential = self.random, self.consequential
        return (
            Part("random audit", 15, random.supported.value if random else None),
            Part("consequential audit", 5, consequential.supported.value if consequential else None),
            Part("audited provenance", 5, random.tally.provenance if random else None),
        )


def production(session: Session) -> Production:
    return Production(_latest(session, SampleKind.RANDOM), _latest(session, SampleKind.CONSEQUENTIAL))


def _latest(session: Session, kind: SampleKind) -> Audit | None:
    """The newest sample that one type of grader labelled in full: people if they did, or else a model."""
    for sample in reports.samples(session):
        if sample.kind is kind and 0 < sample.size <= max(sample.human_labelled, sample.model_labelled):
            report = reports.report(session, sample.sample_id)
            for tally in (report.human, report.model):
                if tally.labelled == sample.size:
                    return Audit(sample.sample_id, tally)
    return None
