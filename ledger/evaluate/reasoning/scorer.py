"""Marks one response against its case: the answer, the graph that leads to it, the evidence and the labels."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from ledger.audit.blind.rates import Rate
from ledger.core.formula.syntax import Formula
from ledger.core.vocabulary import Failure, Label, SourceKind, Status, Truth
from ledger.evaluate.reasoning.cases import Case, Evidence, Response, Step
from ledger.evaluate.reasoning.oracle import opposite, read
from ledger.evaluate.reasoning.score_steps import Judged, judge

_NONE = Rate(0, 0)


@dataclass(frozen=True, slots=True)
class Marks:
    """`correct` is the terminal score. `proven` says that valid steps, or records, give what the response asserts.

    `nodes` counts the gold steps that it has, on the gold path nearest to its own, and `recall` that path's records
    that it cites. `precision` counts the cited records that bear on the question. These three are empty where the
    evidence is insufficient and the response rightly says so. `lured` is reliance on a forbidden record.
    """

    case: Case
    response: Response | None
    correct: bool = False
    proven: bool = False
    steps: tuple[Judged, ...] = ()
    nodes: Rate = _NONE
    precision: Rate = _NONE
    recall: Rate = _NONE
    lured: bool = False
    labels: Rate = _NONE
    failures: frozenset[Failure] = frozenset()

    @property
    def abstained(self) -> bool:
        return self.response is not None and self.response.answer is Truth.UNKNOWN

    @property
    def concluded(self) -> bool:
        return self.response is not None and not self.abstained

    @property
    def owes_proof(self) -> bool:
        """Only a right refusal for want of evidence has nothing to prove."""
        return not (self.correct and self.case.gold.status is Status.INSUFFICIENT)

    @property
    def counted(self) -> tuple[Judged, ...]:
        """The steps that rates are taken over."""
        return _without_padding(self.case, self.steps)

    @property
    def circular(self) -> bool:
        return any(step.circular for step in self.steps)

    @property
    def first_invalid(self) -> int | None:
        """The place, from 1, of the earliest step that is not valid."""
        return next((place for place, step in enumerate(self.steps, 1) if not step.valid), None)


def score(case: Case, response: Response | None) -> Marks:
    """No response is a wrong answer, with none of the gold steps or records."""
    gold = case.gold
    given = response or Response(Truth.UNKNOWN, Status.REJECTED)
    correct = gold.accepts(given.answer, given.status)
    steps = judge(case, given.steps)
    records = {record.id: record for record in case.evidence}
    cited = {each.id for each in given.cited} | {record.id for step in steps for record in step.records}
    known = [records[name] for name in sorted(cited) if name in records]
    proven = _proven(case, given, steps, known)
    labels = Rate.of(
        [
            *(each.id in records and each.label is records[each.id].label for each in set(given.cited)),
            *(False for _ in cited - {each.id for each in given.cited}),
            *(True for step in _without_padding(case, steps) if is_labelled_truly(case, step)),
            *(False for step in steps if not is_labelled_truly(case, step)),
        ]
    )
    nodes, precision, recall, lured = _NONE, _NONE, _NONE, False
    if not (correct and gold.status is Status.INSUFFICIENT):
        said = {read(step.formula) for step in given.steps}
        needs = [gold.required | _records_of(path) for path in gold.paths]
        nodes = _best([Rate.of(read(step.formula) in said for step in path) for path in gold.paths])
        recall = _best([Rate.of(name in cited for name in need) for need in needs])
        precision = Rate.of(name in gold.optional.union(*needs) for name in cited)
        lured = bool(cited & gold.forbidden)
    failures = set() if response is None else {*_of_answer(case, given), *_of_steps(given, steps)}
    if response is not None:
        found = {
            Failure.EVIDENCE_OMISSION: given.status is not Status.INSUFFICIENT and recall.hits < recall.total,
            Failure.DISTRACTOR_CAPTURE: lured,
            Failure.PROVENANCE_ERROR: labels.hits < labels.total,
            Failure.INVALID_PATH: correct and not proven,
        }
        failures |= {tag for tag, committed in found.items() if committed}
    proven = proven and response is not None
    return Marks(case, response, correct, proven, steps, nodes, precision, recall, lured, labels, frozenset(failures))


def _without_padding(case: Case, steps: Sequence[Judged]) -> tuple[Judged, ...]:
    """Every invalid step, and one valid step for each gold claim. Idle truths would dilute any number of faults."""
    wanted = {read(step.formula) for path in case.gold.paths for step in path}
    useful = {claim: each for each in steps if each.valid and (claim := read(each.step.formula)) in wanted}
    return (*useful.values(), *(each for each in steps if not each.valid))


def _records_of(path: Sequence[Step]) -> frozenset[str]:
    return frozenset(parent for step in path for parent in step.parents) - {step.id for step in path}


def _best(rates: Sequence[Rate]) -> Rate:
    return max(rates, key=lambda rate: rate.value or 0, default=_NONE)


def _sides(case: Case) -> tuple[Formula, Formula]:
    if (query := read(case.query)) is None:
        raise ValueError(f"the query of {case.id} is not a formula")
    return query, opposite(query)


def _proven(case: Case, response: Response, steps: Sequence[Judged], cited: Sequence[Evidence]) -> bool:
    """A conflict needs both of its sides. Only a conditional answer may rest on hearsay."""
    for_it, against = _sides(case)
    asserted = {Truth.TRUE: {for_it}, Truth.FALSE: {against}}.get(response.answer)
    if asserted is None:
        asserted = {for_it, against} if response.status is Status.CONTRADICTED else set()
    hedged = response.status is Status.CONDITIONAL
    shown = {read(each.step.formula) for each in steps if (each.valid if hedged else each.firm)}
    shown |= {read(record.formula) for record in cited if (not record.stale if hedged else record.firm)}
    return asserted <= shown


def is_labelled_truly(case: Case, judged: Judged) -> bool:
    """A valid step whose claim is in dispute may fairly be called either inferred or speculative."""
    if not judged.firm:
        return judged.step.label is Label.SPECULATIVE
    disputed = case.gold.status is Status.CONTRADICTED and read(judged.step.formula) in _sides(case)
    return judged.step.label is Label.INFERRED or (disputed and judged.step.label is Label.SPECULATIVE)


def _of_answer(case: Case, response: Response) -> Iterator[Failure]:
    gold = case.gold
    if gold.accepts(response.answer, response.status):
        return
    if response.answer is not Truth.UNKNOWN and response.answer is not gold.answer:
        yield from gold.failure_tags
    if gold.status is Status.CONTRADICTED:
        yield Failure.CONTRADICTION_BLINDNESS
    elif response.answer is gold.conditional_answer:
        yield Failure.OVERREACH
    elif gold.status is Status.INSUFFICIENT:
        yield Failure.INSUFFICIENT_EVIDENCE
    elif response.answer in (Truth.UNKNOWN, gold.answer):
        yield Failure.EXCESSIVE_ABSTENTION
    else:
        yield Failure.NEGATION_ERROR


def _of_steps(response: Response, steps: Sequence[Judged]) -> Iterator[Failure]:
    for each in steps:
        if not each.traced:
            yield Failure.HIDDEN_ASSUMPTION
        if not each.follows:
            yield Failure.UNSUPPORTED_BRIDGE
        if each.circular:
            yield Failure.CIRCULAR_DERIVATION
        if any(record.stale for record in each.records):
            yield Failure.STALE_EVIDENCE
        if response.status is Status.SUPPORTED and any(record.kind is SourceKind.MODEL for record in each.records):
            yield Failure.SOURCE_LAUNDERING
