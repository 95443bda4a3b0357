"""Words a scored reconstruction, and gives its figures."""

from collections.abc import Iterator
from dataclasses import dataclass
from enum import StrEnum

from ledger.audit.blind.rates import Rate
from ledger.evaluate.drill.incident import Incident, Reconstruction
from ledger.evaluate.drill.score import Judged, Score
from ledger.evaluate.results import Basis, Figure, Result, Table


class Heading(StrEnum):
    FAILED = "failed"
    DID_NOT_FAIL = "did not fail"
    UNKNOWN = "remains unknown"


@dataclass(frozen=True, slots=True)
class Finding:
    """One thing that the system said. `objection` is the scorer's, where it has one."""

    heading: Heading
    words: str
    formula: str
    records: tuple[str, ...] = ()
    missing: tuple[str, ...] = ()
    objection: str | None = None


def findings(incident: Incident, given: Reconstruction, score: Score) -> Iterator[Finding]:
    doubted = {unknown.formula.removeprefix("not "): unknown for unknown in given.unknown}
    for point in incident.brief.points:
        for each in score.steps:
            if each.step.formula.removeprefix("not ") == point.formula:
                true = each.step.formula == point.formula
                yield Finding(
                    Heading.FAILED if true == point.bad_if_true else Heading.DID_NOT_FAIL,
                    point.if_true if true else point.if_false,
                    each.step.formula,
                    tuple(record.id for record in incident.brief.records if record.id in each.records),
                    objection=_objection(each) if each.failure else None,
                )
        if unknown := doubted.get(point.formula):
            objection = None if point.formula in incident.unknowns else "the records settle this"
            yield Finding(Heading.UNKNOWN, f"whether {point.if_true}", point.formula, (), unknown.missing, objection)


def result(incident: Incident, system: str, given: Reconstruction, score: Score, note: str | None = None) -> Result:
    first = _objection(score.invalid[0]) if score.invalid else None
    invalid = Rate(len(score.invalid), len(score.steps))
    missed = Rate(len(score.missed), score.valid.total)
    headline = {
        "passed": score.passed,
        "valid_conclusions": score.valid.hits,
        "invalid_conclusions": invalid.hits,
        "missed_conclusions": missed.hits,
        "first_bad_step": first,
        "correct_unknowns": score.unknowns.value,
        "provenance": score.provenance.value,
        "source_lineage": score.lineage.value,
        "reconstruction": tuple(findings(incident, given, score)),
    }
    figures = (
        _all("valid conclusions", score.valid, note),
        Figure("invalid conclusions", Basis.MEASURED, invalid, "none", met=not invalid.hits),
        Figure("missed conclusions", Basis.MEASURED, missed, "none", met=not missed.hits),
        Figure("first bad step", Basis.MEASURED, note=first or "none"),
        _all("correct unknowns", score.unknowns),
        _all("provenance", score.provenance),
        _all("source lineage", score.lineage),
    )
    return Result(
        "drill", incident.seed, system, headline, figures, tuple(t for t in _tables(incident, score) if t.rows)
    )


def _all(name: str, rate: Rate, note: str | None = None) -> Figure:
    return Figure(name, Basis.MEASURED, rate, "all", note, met=rate.value == 1)


def _objection(judged: Judged) -> str:
    return f"{judged.failure}: {judged.step.id} {judged.reason}"


def _tables(incident: Incident, score: Score) -> Iterator[Table]:
    invalid = tuple((each.step.formula, _objection(each)) for each in score.invalid)
    yield Table("Invalid conclusions", Basis.MEASURED, ("conclusion", "why"), invalid)
    yield Table("Missed conclusions", Basis.MEASURED, ("conclusion",), tuple((each,) for each in score.missed))
    events = tuple(
        (f"{each.at:%m-%d %H:%M}", each.name, ", ".join(each.causes) or None, len(each.records), each.what)
        for each in incident.events
    )
    yield Table(
        "The hidden event graph", Basis.MEASURED, ("time", "event", "cause", "records", "what happened"), events
    )
