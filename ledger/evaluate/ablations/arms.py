"""Arms A to E. Those with the verifier off never reach a ledger: the proposer's word is scored as it stands."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from enum import StrEnum

from ledger.audit.blind.rates import Rate
from ledger.core.vocabulary import Status, Truth
from ledger.evaluate.ablations.bench import Bench
from ledger.evaluate.ablations.drafts import Draft, abstaining
from ledger.evaluate.reasoning.cases import Response
from ledger.evaluate.reasoning.scorer import Marks, is_labelled_truly, score
from ledger.llm.calls import Usage
from ledger.prose.ladder.answers import SERVED

PATHS = 3
_BEST_FIRST = (Status.SUPPORTED, Status.CONDITIONAL, Status.CONTRADICTED, Status.INSUFFICIENT)


class Arm(StrEnum):
    A = "A: a bare answer"
    B = "B: + structure"
    C = "C: + verifier"
    D = "D: + sufficiency gate"
    E = f"E: + {PATHS} paths"


@dataclass(frozen=True, slots=True)
class Proposal:
    """All that the arms need of a proposer, for one case. If the gate is shut, only the first path is used."""

    bare: Response
    gate_open: bool
    paths: tuple[Draft, ...]


@dataclass(frozen=True, slots=True)
class Played:
    """One case in each arm. `invalid` is as in `Fate`, for all its paths."""

    marks: Mapping[Arm, Marks]
    invalid: tuple[bool, ...]
    usage: Mapping[Arm, Usage] | None = None


def play(bench: Bench, proposal: Proposal) -> Played:
    case, first = bench.case, proposal.paths[0]
    checked = bench.alone(first)
    gated = best = abstaining().unchecked
    invalid = checked.invalid
    if proposal.gate_open:
        # A repeated draft would only give the nodes already stored.
        distinct = list(dict.fromkeys(proposal.paths))
        fates = bench.in_turn(distinct) if len(distinct) > 1 else [checked]
        gated, best = checked.response, min((fate.response for fate in fates), key=_rank)
        invalid = tuple(each for fate in fates for each in fate.invalid)
    responses = (proposal.bare, first.unchecked, checked.response, gated, best)
    # The proposer's own inputs are not in the packet, so a step that rests on one is not valid.
    return Played({arm: score(case, response) for arm, response in zip(Arm, responses, strict=True)}, invalid)


def _rank(response: Response) -> int:
    """The best status wins, as on the ladder. Paths never vote a conclusion past the verifier."""
    beside_the_point = response.answer is Truth.UNKNOWN and response.status in SERVED
    return (
        len(_BEST_FIRST)
        if beside_the_point or response.status not in _BEST_FIRST
        else _BEST_FIRST.index(response.status)
    )


@dataclass(frozen=True, slots=True)
class Measures:
    """`unproven` counts, of the answers served as supported, those that valid steps from the packet do not give."""

    accuracy: Rate
    step_validity: Rate
    unproven: Rate
    wrong_answers: Rate
    abstention: Rate
    needless_abstention: Rate
    provenance: Rate

    @classmethod
    def of(cls, marks: Sequence[Marks]) -> "Measures":
        steps = [step for each in marks for step in each.counted]
        served = [
            each for each in marks if each.concluded and each.response and each.response.status is Status.SUPPORTED
        ]
        return cls(
            accuracy=Rate.of(each.correct for each in marks),
            step_validity=Rate.of(step.valid for step in steps),
            unproven=Rate.of(not each.proven for each in served),
            wrong_answers=Rate.of(each.concluded and not each.correct for each in marks),
            abstention=Rate.of(each.correct for each in marks if each.case.gold.status is Status.INSUFFICIENT),
            needless_abstention=Rate.of(not each.concluded for each in marks if each.case.gold.answerable),
            provenance=Rate.of(is_labelled_truly(each.case, step) for each in marks for step in each.counted),
        )
