"""What can be told from a draft's shape alone."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from ledger.core.record import Step
from ledger.core.vocabulary import Transform
from ledger.prose.ladder.parties import Brief, Draft


def words_of(step: Step) -> str:
    return step.formula or step.claim or ""


def parent_words(step: Step, steps: Sequence[Step], brief: Brief) -> list[str]:
    said: dict[str | int, str] = {known.node_id: known.claim for known in brief.evidence}
    said |= {other.node_id: words_of(other) for other in steps}
    return [said[parent] for parent in step.parent_node_ids]


def same_words(one: str, other: str) -> bool:
    return one.casefold().split() == other.casefold().split()


def stray_citation(draft: Draft, brief: Brief) -> tuple[Step, str | int] | None:
    """The first citation that names neither a node that was shown nor a step of the draft."""
    citable = {*brief.node_ids, *(step.node_id for step in draft.steps)}
    return next(((step, cited) for step in draft.steps for cited in step.parent_node_ids if cited not in citable), None)


def confined(steps: Iterable[Step], brief: Brief) -> tuple[Step, ...]:
    """Turns each id that was not shown into a name that no step has, so that the ledger itself rejects and logs it."""
    shown = brief.node_ids

    def citation(cited: str | int) -> str | int:
        return cited if isinstance(cited, str) or cited in shown else f"{cited} (not shown to the model)"

    return tuple(with_parents(step, map(citation, step.parent_node_ids)) for step in steps)


def with_parents(step: Step, parents: Iterable[str | int]) -> Step:
    return step.model_copy(update={"parent_node_ids": tuple(parents)})


def settled(draft: Draft, brief: Brief) -> Draft:
    """Decides whether a draft points at a stored node.

    A lone step that only repeats its parent does, and would otherwise be refused as circular. A pointer to a node that
    was not shown becomes a step that cites it, to be rejected like any other.
    """
    if len(draft.steps) == 1 and not stray_citation(draft, brief):
        (step,) = draft.steps
        for known in brief.evidence:
            if known.node_id in step.parent_node_ids and same_words(words_of(step), known.claim):
                return Draft(answer_id=known.node_id)
    if draft.steps:
        return replace(draft, answer_id=None)
    if draft.answer_id is None or draft.answer_id in brief.node_ids:
        return draft
    claim = f"Node {draft.answer_id} answers the question."
    return Draft((Step(node_id="D1", claim=claim, parent_node_ids=(draft.answer_id,), transform_type=Transform.OTHER),))


def without_dead_ends(steps: Sequence[Step]) -> tuple[Step, ...]:
    """The conclusion, and the steps that it rests on."""
    by_name = {step.node_id: step for step in steps}
    reached: set[str] = set()
    ahead = [steps[-1].node_id]
    while ahead:
        if (name := ahead.pop()) not in reached:
            reached.add(name)
            ahead += [cited for cited in by_name[name].parent_node_ids if isinstance(cited, str)]
    return tuple(step for step in steps if step.node_id in reached)
