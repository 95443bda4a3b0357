"""Words an answer from what the ledger stores. No text of a proposer's comes in here."""

from dataclasses import replace

from ledger.core.results import Node, Proof
from ledger.core.vocabulary import Grader, Label, Role, Status
from ledger.prose.answers import Condition, ProseAnswer
from ledger.prose.ladder.effort import HIGHEST_TIER

SERVED = (Status.SUPPORTED, Status.CONDITIONAL)
_NOT_ON_A_MODEL = "only a model has checked it, and tier 4 needs an exact check or a person"


def as_it_stands(answer: ProseAnswer, proof: Proof) -> ProseAnswer:
    """The answer, with all that it says of its conclusion read from the proof."""
    conclusion = proof.nodes[0]
    status, reason = proof.status, conclusion.reason
    conditions = {node.node_id: _condition(node) for node in proof.nodes if node.node_id in proof.conditions}
    by_model = [node for node in proof.nodes if node.grader_tier is Grader.MODEL]
    if answer.tier == HIGHEST_TIER and by_model and status in SERVED:
        conditions = {
            node.node_id: Condition(node.node_id, node.claim, _NOT_ON_A_MODEL) for node in by_model
        } | conditions
        status = Status.CONDITIONAL
        reason = "tier 4 needs exact checks or a person, and a model's pass is neither. Confirm it with `ledger review`"
    elif status is Status.PENDING and (waiting := _unchecked(proof)):
        reason = f"no grader has checked node {waiting}. Configure one, or confirm it with `ledger review`"
    elif status is Status.CONDITIONAL and answer.alternatives:
        reason = "the counter-derivation found another conclusion that the evidence allows"
    served = status in SERVED
    graders = [node.grader_tier for node in proof.nodes if node.grader_tier]
    return replace(
        answer,
        status=status,
        node_id=proof.node_id,
        claim=conclusion.claim if served else None,
        candidate=None if served else conclusion.claim,
        reason=reason,
        confidence=conclusion.confidence if served else None,
        assurance=max(graders, key=list(Grader).index, default=None) if served else None,
        root_evidence_ids=proof.root_evidence_ids,
        conditions=tuple(conditions[node_id] for node_id in sorted(conditions)) if served else (),
    )


def _unchecked(proof: Proof) -> str:
    steps = (node for node in reversed(proof.nodes) if node.transform_type and not node.grader_tier)
    return ", ".join(str(node.node_id) for node in steps)


def _condition(node: Node) -> Condition:
    if node.assumptions:
        why = f"it assumes: {'; '.join(node.assumptions)}"
    elif node.role is Role.ASSUMPTION:
        why = "it is an assumption"
    elif node.source:
        why = "it is speculative" if node.epistemic_label is Label.SPECULATIVE else f"it is the word of {node.source}"
    else:
        why = "only a model has checked it" if node.grader_tier is Grader.MODEL else "it is speculative"
    return Condition(node.node_id, node.claim, why)
