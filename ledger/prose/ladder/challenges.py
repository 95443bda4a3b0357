"""The rungs that question a draft before it is stored: a node never changes, so afterwards would be too late."""

from collections.abc import Sequence
from dataclasses import dataclass

from ledger.core.record import Step
from ledger.prose.ladder.drafts import parent_words, same_words, with_parents, without_dead_ends
from ledger.prose.ladder.parties import Brief, Desk, Proposer


@dataclass(frozen=True, slots=True)
class Contest:
    """An alternative to a conclusion. It is `established` if it would itself pass the check."""

    alternative: str
    established: bool


def is_formal(steps: Sequence[Step], brief: Brief) -> bool:
    """Whether exact checks will decide every step. No model's opinion outranks those."""
    prose = {known.node_id for known in brief.evidence if not known.formula}
    return all(step.formula and not step.assumptions and prose.isdisjoint(step.parent_node_ids) for step in steps)


def would_fail(steps: Sequence[Step], brief: Brief, desk: Desk) -> bool:
    """Such a draft goes in as it is. Dropping the parent that speaks against a step must not be what rescues it."""
    return any(
        desk.would_pass(step.claim, [*parent_words(step, steps, brief), *step.assumptions]) is False
        for step in steps
        if step.claim and not step.formula
    )


def minimal_support(steps: Sequence[Step], brief: Brief, proposer: Proposer, desk: Desk) -> tuple[Step, ...]:
    return without_dead_ends([_pruned(step, parent_words(step, steps, brief), proposer, desk) for step in steps])


def _pruned(step: Step, parents: Sequence[str], proposer: Proposer, desk: Desk) -> Step:
    """Takes away each parent in turn. One goes only if the grader and the proposer can both do without it.

    Graders often pass a step that lacks a premise, and a belief would then outlive that premise's retraction.
    """
    if step.formula or not step.claim:
        return step
    kept = list(range(len(parents)))
    needed: frozenset[int] | None = None
    for place in range(len(parents)):
        rest = [other for other in kept if other != place]
        if not rest or (needed is not None and place in needed):
            continue
        if desk.would_pass(step.claim, [*(parents[other] for other in rest), *step.assumptions]):
            needed = proposer.needed(step.claim, parents) if needed is None else needed
            if needed and place not in needed:
                kept = rest
    return with_parents(step, (step.parent_node_ids[place] for place in kept))


def contest(conclusion: str, brief: Brief, proposer: Proposer, desk: Desk) -> Contest | None:
    rival = proposer.rival(brief, conclusion)
    if rival is None or same_words(rival.claim, conclusion):
        return None
    parents = [known.claim for known in brief.evidence if known.node_id in rival.parent_ids]
    return Contest(rival.claim, bool(parents and desk.would_pass(rival.claim, parents)))
