"""How often a grader of prose passes valid steps, and how often it passes the others."""

from collections.abc import Sequence
from dataclasses import dataclass

from ledger import progress
from ledger.audit.blind.rates import Rate
from ledger.evaluate.entailment_steps import Kind, Step
from ledger.evaluate.results import Basis, Plot, Result, Table
from ledger.prose.graders import guards, premises
from ledger.prose.graders.entailment import Entailment, Judgement
from ledger.prose.graders.judge import Judge

_STEPS_AT_ONCE = 64
ALL_CORRUPT = "all_corrupt"
_BARE_THRESHOLD = 0.5


@dataclass(frozen=True, slots=True)
class Passes:
    """Of one kind of step. Those that the model could not read are in each total, and did not pass."""

    kind: str
    bare_model: Rate
    guards_and_model: Rate
    vetoed_by_guards: int
    unread: int


@dataclass(frozen=True, slots=True)
class _Outcome:
    kind: Kind
    bare: bool
    vetoed: bool
    passed: bool | None


def measure(steps: Sequence[Step], grader: Entailment | Judge) -> list[Passes]:
    """A row for each kind that is present, and one for the corruptions together."""
    judgements = []
    for start in progress.each("grading", range(0, len(steps), _STEPS_AT_ONCE)):
        some = [step.to_check() for step in steps[start : start + _STEPS_AT_ONCE]]
        if isinstance(grader, Entailment):
            judgements += grader.judge(list(map(premises.as_words, some)))
        else:
            judgements += grader.judge(list(map(premises.for_the_judge, some)))
    outcomes = [
        _Outcome(step.kind, _bare(found, grader), premises.objection(step.to_check()) is not None, found.passed)
        for step, found in zip(steps, judgements, strict=True)
    ]
    groups = {kind.value: [each for each in outcomes if each.kind is kind] for kind in Kind}
    groups[ALL_CORRUPT] = [each for each in outcomes if each.kind not in (Kind.VALID, Kind.INVALID)]
    return [_passes(kind, group) for kind, group in groups.items() if group]


def result(rows: Sequence[Passes], grader: Entailment | Judge, seed: int, half: str | None) -> Result:
    passes = Table(
        f"Steps that pass, in the {half} half" if half else "Steps that pass",
        Basis.MEASURED,
        ("kind", "bare model", "guards and model", "vetoed by guards", "unread"),
        tuple((row.kind, row.bare_model, row.guards_and_model, row.vetoed_by_guards, row.unread) for row in rows),
        Plot.BARS,
        "Only valid steps should pass. One that could not be read whole counts as not passed.",
    )
    run = {"verifier": grader.name, "version": grader.version, "guards_version": guards.VERSION, "half": half}
    system = f"{grader.name} {grader.version}, {guards.NAME} {guards.VERSION}"
    return Result("entailment", seed, system, {**run, "passes": rows}, tables=(passes,))


def _bare(found: Judgement, grader: Entailment | Judge) -> bool:
    """The model's own answer, before the ledger asks anything more of it."""
    return (found.score or 0) >= _BARE_THRESHOLD if isinstance(grader, Entailment) else bool(found.passed)


def _passes(kind: str, outcomes: Sequence[_Outcome]) -> Passes:
    return Passes(
        kind,
        bare_model=Rate.of(each.bare for each in outcomes),
        guards_and_model=Rate.of(bool(each.passed) and not each.vetoed for each in outcomes),
        vetoed_by_guards=sum(each.vetoed for each in outcomes),
        unread=sum(each.passed is None for each in outcomes),
    )
