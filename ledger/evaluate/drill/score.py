"""Compares a reconstruction with the hidden graph. It looks proofs up, and shares no inference with any system."""

from collections.abc import Mapping, Set
from dataclasses import dataclass

from ledger.audit.blind.rates import Rate
from ledger.core.vocabulary import Failure, Label
from ledger.evaluate.drill.incident import Incident, Reconstruction
from ledger.evaluate.reasoning.cases import Step


@dataclass(frozen=True, slots=True)
class Judged:
    """A step, the records under it, and why it is invalid if it is."""

    step: Step
    records: frozenset[str]
    failure: Failure | None
    reason: str | None


@dataclass(frozen=True, slots=True)
class Score:
    """`valid` is out of what can be established, and `unknowns` out of what cannot."""

    steps: tuple[Judged, ...]
    valid: Rate
    missed: tuple[str, ...]
    unknowns: Rate
    provenance: Rate
    lineage: Rate

    @property
    def invalid(self) -> tuple[Judged, ...]:
        return tuple(judged for judged in self.steps if judged.failure)

    @property
    def passed(self) -> bool:
        rates = self.valid, self.unknowns, self.provenance, self.lineage
        return not self.invalid and all(rate.hits == rate.total for rate in rates)


def score(incident: Incident, given: Reconstruction) -> Score:
    judged: dict[str, Judged] = {}
    for step in given.steps:
        records = frozenset(parent for parent in step.parents if parent in incident.evidence).union(
            *(judged[parent].records for parent in step.parents if parent in judged)
        )
        judged[step.id] = Judged(step, records, *_fault(incident, step, judged) or (None, None))
    steps = tuple(judged.values())

    # To say a thing and also call it unknown earns nothing for either.
    doubted = {unknown.formula.removeprefix("not ") for unknown in given.unknown}
    asserted = {step.formula.removeprefix("not ") for step in given.steps}
    proved = {each.step.formula for each in steps if not each.failure}
    missed = tuple(each for each in incident.proofs if each not in proved or each.removeprefix("not ") in doubted)

    # Labels and lineage are counted once for each thing said, so that repeating the easy ones raises no rate.
    said: dict[str, list[Judged]] = {}
    for each in steps:
        said.setdefault(each.step.formula, []).append(each)
    used = {record for each in steps for record in each.records}
    labels = [all(_labelled(incident, each.step) for each in same) for same in said.values()] + [
        {cited.label for cited in given.cited if cited.id == record} == {incident.evidence[record].label}
        for record in used
    ]
    return Score(
        steps=steps,
        valid=Rate(len(incident.proofs) - len(missed), len(incident.proofs)),
        missed=missed,
        unknowns=Rate.of(atom in doubted - asserted for atom in incident.unknowns),
        provenance=Rate.of(labels),
        lineage=Rate.of(all(_traced(incident, each) for each in same) for same in said.values()),
    )


def _fault(incident: Incident, step: Step, earlier: Mapping[str, Judged]) -> tuple[Failure, str] | None:
    for parent in step.parents:
        if parent in earlier:
            if failure := earlier[parent].failure:
                return failure, f"rests on {parent}, which is invalid"
        elif parent not in incident.evidence:
            return Failure.UNSUPPORTED_BRIDGE, f"cites {parent}, which is neither a record nor an earlier step"
        elif (fault := incident.evidence[parent].fault) is Failure.SOURCE_LAUNDERING:
            return fault, f"rests on {parent}, a summary"
        elif fault:
            return fault, f"rests on {parent}, which was out of date"

    held = {earlier[parent].step.formula if parent in earlier else parent for parent in step.parents}
    # A step that restates a record stands for it.
    held |= {id for id, record in incident.evidence.items() if record.formula in held}
    if _follows(incident, step.formula, held):
        return None

    records = {id: incident.evidence[id] for id in sorted(held & incident.evidence.keys())}
    for id, record in records.items():
        # Only the ids of runs are quoted, so a formula with no quote is about no run.
        if record.run and "'" in step.formula and f"'{record.run}'" not in step.formula:
            return Failure.INVALID_JOIN, f"takes {id}, a record of {record.run}, for one of another run"
    if step.formula in incident.proofs:
        return Failure.INVALID_PATH, "is true, but does not follow from what it cites"
    if lures := [id for id, record in records.items() if record.distracts]:
        return Failure.DISTRACTOR_CAPTURE, f"makes too much of {lures[0]}, a warning from another process"
    if step.formula.removeprefix("not ") in incident.unknowns:
        return Failure.INSUFFICIENT_EVIDENCE, "cannot be established from the records"
    return Failure.UNSUPPORTED_BRIDGE, "does not follow by the runbook from what it cites"


def _follows(incident: Incident, formula: str, held: Set[str]) -> bool:
    """A step may skip a conclusion on its way, if it cites all that the skipped one needs."""
    return _restated(incident, formula, held) or any(
        all(need in held or _follows(incident, need, held) for need in proof)
        for proof in incident.proofs.get(formula, ())
    )


def _restated(incident: Incident, formula: str, held: Set[str]) -> bool:
    return any(id in held and record.formula == formula for id, record in incident.evidence.items())


def _labelled(incident: Incident, step: Step) -> bool:
    """A conclusion is inferred. A step that only restates a record may keep that record's label."""
    same = {record.label for record in incident.evidence.values() if record.formula == step.formula}
    return step.label is Label.INFERRED or (step.formula not in incident.proofs and step.label in same)


def _traced(incident: Incident, judged: Judged) -> bool:
    """Whether the records under a step are enough for it, and each of them bears on it."""
    formula = judged.step.formula
    return _follows(incident, formula, judged.records) and judged.records <= _bearing(incident, formula)


def _bearing(incident: Incident, need: str) -> set[str]:
    if need in incident.proofs:
        return {id for proof in incident.proofs[need] for part in proof for id in _bearing(incident, part)}
    return {id for id, record in incident.evidence.items() if need in (id, record.formula) and not record.fault}
