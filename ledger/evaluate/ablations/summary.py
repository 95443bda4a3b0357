"""The figures and tables of a run, with what is measured, simulated and not measured kept apart."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence

from ledger.audit.blind.rates import Rate
from ledger.core.vocabulary import Failure
from ledger.evaluate.ablations.arms import Arm, Measures, Played
from ledger.evaluate.ablations.experiments import Experiment, Standing, experiments
from ledger.evaluate.ablations.run import CaseRun
from ledger.evaluate.ablations.trials import Trial
from ledger.evaluate.reasoning.cases import Response
from ledger.evaluate.reasoning.generator import DEPTHS
from ledger.evaluate.reasoning.scorer import score
from ledger.evaluate.results import Basis, Cell, Figure, Plot, Result, Table

SUITE = "ablations"

_NEEDS_A_MODEL = "needs --model"
_BLOCKED = "A blocked derivation is no answer, so it counts against accuracy even if its conclusion was right."
_GATE = "The simulated gate is the rule worker's finding that evidence is insufficient. A model may do worse."


def summarise(
    runs: Sequence[CaseRun],
    seed: int,
    fault_rate: float,
    model: str | None = None,
    delegate: Mapping[str, Response] | None = None,
) -> Result:
    proposer = f"a simulated proposer, with a fault in {fault_rate:.0%} of its derivations"
    simulated = [run.simulated for run in runs]
    seat = [run.seat for run in runs if run.seat]
    trials = [trial for run in runs for trial in run.trials]
    submitted = [trial.fate.invalid for trial in trials] + [each.invalid for each in simulated]
    invalid = Rate.of(supported for steps in submitted for supported in steps)
    faulty, blocked = Rate.of(trial.supported for trial in trials), Rate.of(run.sound_blocked for run in runs)
    records = experiments(simulated, Basis.SIMULATED, proposer, seed)
    figures = [
        _must_be_none("invalid formal steps supported", invalid),
        Figure("faulty derivations supported", Basis.SIMULATED, faulty, note="valid steps can carry a fault"),
        _must_be_none(
            "distractors supported as roots",
            Rate.of(each.has_needless_root for each in trials if each.fault is Failure.DISTRACTOR_CAPTURE),
        ),
        _must_be_none("sound derivations blocked", blocked),
    ]
    tables = [*_by_fault(trials), *_of_arms(simulated, records, Basis.SIMULATED), _producers(runs, seat, delegate)]
    if model:
        figures.append(
            Figure("cases lost to the provider's errors", Basis.MEASURED, Rate(len(runs) - len(seat), len(runs)))
        )
    if model and seat:
        measured = experiments(seat, Basis.MEASURED, model, seed)
        records += measured
        tables += _of_arms(seat, measured, Basis.MEASURED)
        disputed = Rate.of(step for each in seat for step in each.invalid)
        note = "the oracle only applies rules forwards, so it may not confirm a valid step"
        figures.append(Figure("the model's unconfirmed steps that were supported", Basis.MEASURED, disputed, note=note))
    figures += _not_measured(runs, bool(seat), "the provider failed" if model else _NEEDS_A_MODEL, delegate is not None)
    headline = {
        "cases": len(runs),
        "fault_rate": fault_rate,
        "invalid_steps_supported": invalid.hits,
        "faulty_supported_rate": faulty.value,
        "sound_blocked_rate": blocked.value,
        "experiments": tuple(records),
    }
    real = f"{model} and the rule worker" if model else "the rule worker"
    system = f"{real} where measured; elsewhere {proposer}"
    return Result(SUITE, seed, system, headline, tuple(figures), tuple(tables))


def _must_be_none(name: str, rate: Rate) -> Figure:
    return Figure(name, Basis.SIMULATED, rate, "none", met=not rate.hits if rate.total else None)


def _by_fault(trials: Sequence[Trial]) -> Iterator[Table]:
    groups = {f"{tag} {tag.description}": [each for each in trials if each.fault is tag] for tag in Failure}
    yield Table(
        "Faults against the ledger",
        Basis.SIMULATED,
        ("fault", "supported", "wrong and unnoticed", "sound blocked"),
        tuple(
            (
                name,
                Rate.of(each.supported for each in group),
                Rate.of(each.misleads for each in group),
                Rate.of(each.sound_blocked for each in group),
            )
            for name, group in groups.items()
        ),
        Plot.BARS,
        "Wrong and unnoticed: the ledger served a wrong answer as supported, or took a needless abstention at its "
        "word. Sound blocked: the gold derivations of the same cases.",
    )
    yield Table(
        "What became of each fault",
        Basis.SIMULATED,
        ("fault", "invalid steps", "of those, supported", "outcomes"),
        tuple(
            (
                name,
                sum(len(each.fate.invalid) for each in group),
                sum(sum(each.fate.invalid) for each in group),
                _outcomes(group),
            )
            for name, group in groups.items()
        ),
        note="A fault whose steps all follow from their parents is beyond any check of steps.",
    )


def _outcomes(trials: Sequence[Trial]) -> str:
    counted = Counter(trial.fate.status for trial in trials)
    return ", ".join(f"{count} {status}" for status, count in counted.most_common())


def _served(standing: Standing) -> tuple[Cell, ...]:
    found = standing.measures
    of_steps = (None, None) if standing.arm is Arm.A else (found.unproven, found.step_validity)
    return standing.arm, found.accuracy, found.wrong_answers, *of_steps


def _of_arms(played: Sequence[Played], records: Sequence[Experiment], basis: Basis) -> Iterator[Table]:
    arms = [Standing.of(played, arm) for arm in Arm]
    simulated = basis is Basis.SIMULATED
    yield Table(
        "Arms: what is served",
        basis,
        ("arm", "accuracy", "wrong answers", "unproven answers", "step validity"),
        tuple(map(_served, arms)),
        Plot.BARS,
        _BLOCKED
        + (" A and B give the same answers by construction, and paths err independently." if simulated else ""),
    )
    yield Table(
        "Arms: abstention",
        basis,
        ("arm", "right on insufficient cases", "no answer to answerable cases"),
        tuple((each.arm, each.measures.abstention, each.measures.needless_abstention) for each in arms),
        note=_GATE if simulated else None,
    )
    yield Table(
        "Arms: accuracy by depth",
        basis,
        ("depth", *(arm.name for arm in Arm)),
        tuple((depth, *(each.accuracy_by_depth[place] for each in arms)) for place, depth in enumerate(DEPTHS)),
        Plot.LINES,
    )
    if not simulated:
        rows = tuple((each.arm, each.tokens, each.latency_ms, each.cost) for each in arms)
        yield Table("Arms: the model's calls, a case", basis, ("arm", "tokens", "ms", "cost"), rows)
    yield Table(
        "Experiment record",
        basis,
        ("intervention", "prediction", "before", "after", "decision"),
        tuple((e.intervention, e.predicted_effect, *e.effect, f"{e.decision}: {e.reason}") for e in records),
        note="--json has each record in full."
        + (" These decisions hold for the simulation alone." if simulated else ""),
    )


def _producers(runs: Sequence[CaseRun], seat: Sequence[Played], delegate: Mapping[str, Response] | None) -> Table:
    def row(name: str, found: Measures, latency_ms: float | None = None, cost: float | None = None) -> tuple[Cell, ...]:
        return name, found.accuracy, found.step_validity, found.abstention, latency_ms, cost

    worker = Measures.of([run.worker for run in runs])
    checked_ms = 1000 * sum(run.worker_seconds for run in runs) / len(runs)
    refusals = sum(run.worker_refusals for run in runs)
    rows = [] if refusals else [row("reason-worker only", worker)]
    rows.append(row("reason-worker + verifier", worker, checked_ms))
    for name, arm in (("seat only", Arm.B), ("seat + verifier", Arm.C)) if seat else ():
        standing = Standing.of(seat, arm)
        rows.append(row(name, standing.measures, standing.latency_ms, standing.cost))
    if delegate is not None:
        marks = [score(run.worker.case, delegate.get(run.worker.case.id)) for run in runs]
        rows.append(row("delegate only", Measures.of(marks)))
    note = f"The ledger refused {refusals} of the reason-worker's records"
    return Table(
        "Producers",
        Basis.MEASURED,
        ("producer", "accuracy", "step validity", "right on insufficient cases", "ms a case", "cost a case"),
        tuple(rows),
        note=f"{note}."
        if refusals
        else f"{note}, so one run gives both its rows. It was not timed without the checks.",
    )


def _not_measured(runs: Sequence[CaseRun], seat: bool, why: str, delegate: bool) -> Iterator[Figure]:
    missing: dict[str, str] = {}
    if not seat:
        names = ("arms A to E with a model", "whether structure alone helps", "tokens, latency and cost of each arm")
        missing |= dict.fromkeys((*names, "seat only", "seat + verifier"), why)
    if not delegate:
        missing["delegate only"] = "needs --answers"
    if any(run.worker_refusals for run in runs):
        missing["reason-worker only"] = "it cannot go on from a step that the ledger refused"
    missing["production unsupported-row rate"] = "needs an audit of a ledger in use"
    return (Figure(name, Basis.NOT_MEASURED, note=note) for name, note in missing.items())
