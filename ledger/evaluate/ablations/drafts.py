"""A derivation before anything has checked it, and the Derivation Record that carries it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from ledger.core import record
from ledger.core.vocabulary import Label, Status, Transform, Truth
from ledger.evaluate.reasoning.cases import Case, Evidence, Response, Step
from ledger.evaluate.reasoning.oracle import opposite, read


@dataclass(frozen=True, slots=True)
class Draft:
    """What a proposer answers, and why. `conclusion` names the step or record that settles it; an abstention has none.

    `inputs` are records that the proposer adds itself. `withdrawn` is one that is retracted after it was read.
    """

    answer: Truth
    status: Status
    steps: tuple[Step, ...] = ()
    conclusion: str | None = None
    inputs: tuple[Evidence, ...] = ()
    withdrawn: str | None = None

    @property
    def unchecked(self) -> Response:
        """What would be served if nothing checked it."""
        return Response(self.answer, self.status, self.steps)


def sound(case: Case) -> Draft:
    steps = case.gold.steps
    if case.gold.status is Status.INSUFFICIENT:
        return abstaining(steps)
    return Draft(case.gold.answer, case.gold.status, steps, steps[-1].id)


def abstaining(steps: Sequence[Step] = ()) -> Draft:
    return Draft(Truth.UNKNOWN, Status.INSUFFICIENT, tuple(steps))


def concluding(case: Case, steps: Sequence[Step]) -> Draft:
    """Asserts whatever the last step says of the query."""
    return Draft(truth_of(case, steps[-1].formula), Status.SUPPORTED, tuple(steps), steps[-1].id)


def truth_of(case: Case, formula: str) -> Truth:
    said, query = read(formula), read(case.query)
    if said is None or query is None:
        return Truth.UNKNOWN
    return {query: Truth.TRUE, opposite(query): Truth.FALSE}.get(said, Truth.UNKNOWN)


def as_seen(case: Case, draft: Draft) -> Case:
    """The case with the draft's own inputs, for judging its steps."""
    return replace(case, evidence=(*case.evidence, *draft.inputs))


def as_record(draft: Draft, stored: Mapping[str, int], producer: str) -> record.Record:
    """`stored` gives the node of each of the case's records."""
    if not draft.steps:
        return record.Record(producer=producer, missing_evidence=("evidence that settles the query",))
    return record.Record(
        producer=producer,
        evidence_nodes=tuple(
            record.Input(evidence_id=each.id, source=each.source, formula=each.formula) for each in draft.inputs
        ),
        derived_nodes=tuple(
            record.Step.of(
                {
                    "node_id": step.id,
                    "formula" if read(step.formula) else "claim": step.formula,
                    "parent_node_ids": [stored.get(name, name) for name in step.parents],
                    "transform_type": Transform.RULE_APPLICATION,
                    **({} if step.label is Label.INFERRED else {"epistemic_label": step.label}),
                }
            )
            for step in draft.steps
        ),
    )
