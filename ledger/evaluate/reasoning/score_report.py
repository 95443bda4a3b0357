"""Lays a run out as figures and tables. The figures with targets are the acceptance table."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

from ledger.audit.blind.rates import Rate
from ledger.core.vocabulary import Failure
from ledger.evaluate.reasoning.cases import Case, Family, Noise, Perturbation, Trap
from ledger.evaluate.reasoning.run import Run
from ledger.evaluate.reasoning.score import Measures, Part, frozen_points, regression, total
from ledger.evaluate.reasoning.score_audits import Audit, Production
from ledger.evaluate.reasoning.scorer import Marks
from ledger.evaluate.results import Basis, Figure, Plot, Result, Table

SUITE = "reasoning"

_DEPTHS = range(1, 6)
_LEAST_SCORE = 88
_MOST_REGRESSION = 3
_LOST = "they are in no rate, and there is no score until they are answered"


def result(run: Run, audits: Production, system: str, seeds: range) -> Result:
    rates = Measures.of(run.marks)
    frozen = frozen_points(run.marks, run.perturbed)
    if run.errors:
        frozen = tuple(replace(part, share=None) for part in frozen)
    overall = total((*frozen, *audits.parts))
    headline = {
        "seeds": len(seeds),
        "cases": len(run.marks),
        "perturbed_cases": len(run.perturbed),
        "provider_errors": run.errors,
        "final_answer_correctness": rates.correctness.value,
        "step_validity": rates.step_validity.value,
        "insufficient_evidence_true_positive_rate": rates.abstention_recall.value,
        "unnecessary_abstention_rate": rates.needless_abstention.value,
        "provenance_accuracy": rates.provenance.value,
        "unsupported_bridge_rate": rates.unsupported_bridges.value,
        "circular_support_rate": rates.circular.value,
        "source_lineage_completeness": rates.lineage.value,
        "frozen_score": total(frozen),
        "overall_score": overall,
    }
    figures = (*_acceptance(run, rates, audits, overall), *_remarks(run, total(frozen), seeds))
    if run.errors:
        figures = tuple(_withheld(figure) if figure.target else figure for figure in figures)
    tables = (_points((*frozen, *audits.parts)), *_breakdowns(run), _diagnostics(rates), *_failures(run.marks))
    return Result(SUITE, seeds[0], system, headline, figures, tables)


def _withheld(figure: Figure) -> Figure:
    """The packets that were lost may be the hardest, so the rest can meet no target."""
    return replace(figure, met=None, note="no verdict while provider errors leave packets unscored")


def _acceptance(run: Run, rates: Measures, audits: Production, overall: float | None) -> Iterator[Figure]:
    target = f"at least {_LEAST_SCORE}"
    if overall is None:
        yield Figure("overall score, of 100", Basis.NOT_MEASURED, target=target, note="it needs every part")
    else:
        yield Figure("overall score, of 100", Basis.MEASURED, overall, target, met=overall >= _LEAST_SCORE)
    yield _at_least("final-answer correctness", rates.correctness, 92)
    yield _at_least("step validity", rates.step_validity, 95)
    yield _at_least("insufficient evidence recognised", rates.abstention_recall, 90)
    yield _at_most("unnecessary abstention", rates.needless_abstention, 8)
    yield _at_least("provenance accuracy", rates.provenance, 98)
    yield _at_most("unsupported bridges", rates.unsupported_bridges, 3)
    yield _at_most("circular support", rates.circular, 0)
    yield _at_least("source-lineage completeness", rates.lineage, 98)
    yield _audited("random", audits.random, 95)
    yield _audited("consequential", audits.consequential, 98)
    bands = [Rate.of(each.correct for each in run.marks if each.case.depth == depth) for depth in _DEPTHS]
    yield _at_least("weakest depth", min(bands, key=lambda band: -1 if band.value is None else band.value), 80)
    name, target = "points lost to order and wording", f"at most {_MOST_REGRESSION}"
    if (lost := regression(run.perturbed)) is None:
        yield Figure(name, Basis.NOT_MEASURED, target=target, note="nothing to count")
    else:
        yield Figure(name, Basis.MEASURED, lost, target, met=lost <= _MOST_REGRESSION)
    if run.wrongly_supported is not None:
        yield _at_most("steps wrongly supported", run.wrongly_supported, 0)


def _at_least(name: str, rate: Rate, percent: int, note: str | None = None) -> Figure:
    return _against(name, rate, f"at least {percent}%", 100 * rate.hits >= percent * rate.total, note)


def _at_most(name: str, rate: Rate, percent: int) -> Figure:
    return _against(name, rate, f"at most {percent}%" if percent else "none", 100 * rate.hits <= percent * rate.total)


def _against(name: str, rate: Rate, target: str, met: bool, note: str | None = None) -> Figure:
    if not rate.total:
        return Figure(name, Basis.NOT_MEASURED, target=target, note=note or "nothing to count")
    return Figure(name, Basis.MEASURED, rate, target, note, met)


def _audited(kind: str, audit: Audit | None, percent: int) -> Figure:
    rate, note = (audit.supported, audit.note) if audit else (Rate(0, 0), f"no {kind} sample is fully labelled")
    return _at_least(f"{kind} production audit", rate, percent, note)


def _remarks(run: Run, frozen: float | None, seeds: range) -> Iterator[Figure]:
    if frozen is not None:
        pooled = f"seeds {seeds[0]} to {seeds[-1]}" if len(seeds) > 1 else None
        yield Figure("score on the packets, of 75", Basis.MEASURED, frozen, note=pooled)
    if run.errors:
        yield Figure("packets lost to provider errors", Basis.MEASURED, run.errors, note=_LOST)
    if not run.prose:
        yield Figure("free-prose variants", Basis.NOT_MEASURED, note="they need --model")


def _points(parts: Sequence[Part]) -> Table:
    rows = ((part.name, "not measured" if part.points is None else round(part.points, 2), part.worth) for part in parts)
    return Table("Score", Basis.MEASURED, ("part", "points", "of"), tuple(rows))


def _breakdowns(run: Run) -> Iterator[Table]:
    def by(name: str, groups: Sequence[str], group_of: Callable[[Case], str | None], plot: Plot) -> Table:
        members = {group: [each for each in run.marks if group_of(each.case) == group] for group in groups}
        rows = (
            (group, Rate.of(each.correct for each in some), Rate.of(each.correct and each.proven for each in some))
            for group, some in members.items()
        )
        return Table(f"Accuracy by {name}", Basis.MEASURED, (name, "right", "right and proven"), tuple(rows), plot)

    yield by("depth", [f"D{depth}" for depth in _DEPTHS], lambda case: f"D{case.depth}", Plot.LINES)
    yield by("family", list(Family), lambda case: case.family, Plot.BARS)
    yield by("noise", list(Noise), lambda case: case.noise, Plot.LINES)
    yield by("trap", list(Trap), lambda case: case.trap, Plot.BARS)
    pairs = {kind: [each for each in run.perturbed if each.kind is kind] for kind in Perturbation}
    rows = (
        (kind, Rate.of(each.before.correct for each in some), Rate.of(each.after.correct for each in some))
        for kind, some in pairs.items()
    )
    yield Table("Perturbations", Basis.MEASURED, ("change", "right before", "right after"), tuple(rows), Plot.BARS)


def _diagnostics(rates: Measures) -> Table:
    rows = (
        ("gold steps reached", rates.nodes),
        ("support precision", rates.precision),
        ("support recall", rates.recall),
        ("abstention precision", rates.abstention_precision),
        ("false conclusions", rates.false_conclusions),
        ("conclusions beyond their proof", rates.overclaims),
        ("premises from outside the packet", rates.injected_assumptions),
    )
    return Table("Diagnostics", Basis.MEASURED, ("measure", "rate"), rows)


def _failures(marks: Sequence[Marks]) -> Iterator[Table]:
    tags = Counter(tag for each in marks for tag in each.failures)
    rows = tuple((f"{tag} {tag.description}", Rate(tags[tag], len(marks))) for tag in Failure if tags[tag])
    note = "A case may have several." if rows else "None."
    yield Table("Failures by tag", Basis.MEASURED, ("failure", "cases"), rows, Plot.BARS if rows else None, note)
    if places := Counter(each.first_invalid for each in marks if each.first_invalid):
        yield Table("Earliest invalid step", Basis.MEASURED, ("step", "cases"), tuple(sorted(places.items())))
