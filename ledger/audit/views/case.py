"""Gathers what the page of one belief says, from one snapshot."""

from collections import Counter, defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from itertools import chain

from ledger.audit.views import details
from ledger.audit.views.details import Dependant, Detail, GivenLabel, GivenVerdict, Joint, PastUse, Rivalry, Some, Turn
from ledger.audit.views.folds import Parts, fold
from ledger.core.vocabulary import Role
from ledger.db.session import Session
from ledger.errors import BadInput

CHARACTERS = 600
ROWS = 20
DESCENDANTS = 2_000
_DOUBTS = 3


@dataclass(frozen=True, slots=True)
class Origin:
    """One record in the world that `count` inputs of a proof were read from. It is called after the first of them."""

    first_id: int
    count: int


@dataclass(frozen=True, slots=True)
class Fall:
    """What retracting a node would do. `own` is its own belief, which the others leave out."""

    own: Dependant | None
    falling: Some[Dependant]
    kept: Some[Dependant]
    complete: bool


@dataclass(frozen=True, slots=True)
class Case:
    """`nodes` has the words of every node that the other fields name."""

    node: Detail
    nodes: Mapping[int, Detail]
    proof: Mapping[int, Joint]
    parts: Parts
    roles: Mapping[Role | None, int]
    origin_count: int
    shared_origins: Mapping[int, Origin]
    fault: Detail | None
    fault_turn: Turn | None
    inputs: Some[int]
    conditions: Some[int]
    verdicts: Some[GivenVerdict]
    labels: Some[GivenLabel]
    doubted: Some[int]
    conflicts: Some[Rivalry]
    others: Some[int]
    history: Some[Turn]
    uses: Some[PastUse]
    fall: Fall


def gather(session: Session, node_id: int, skipped_inputs: int) -> Case:
    with session.transaction("auditor", snapshot=True):
        proof = outline(session, node_id)
        fault_id = next((id for id, joint in proof.items() if joint.at_fault), None)
        conditions = [id for id, joint in proof.items() if joint.is_condition]
        parts = fold(proof, node_id, fault_id or next(iter(conditions), None))
        drawn = sorted((part for part in parts if isinstance(part, int)), key=lambda id: (id != fault_id, -id))

        inputs = [id for id, joint in proof.items() if joint.role]
        inputs.sort(key=lambda id: (id != fault_id, id not in parts, proof[id].role is not Role.EVIDENCE))
        listed = Some(tuple(inputs[skipped_inputs:][:ROWS]), len(inputs))

        conflicts = details.conflicts(session, drawn, ROWS)
        others = details.other_derivations(session, node_id, ROWS)
        (node,) = details.details(session, [node_id], CHARACTERS)
        fall = _fall(session, node)
        named = chain(
            drawn,
            listed.items,
            conditions[:ROWS],
            others.items,
            (rivalry.rival_id for rivalry in conflicts.items),
            (belief.node_id for belief in fall.falling.items + fall.kept.items),
        )
        nodes = {found.node_id: found for found in details.details(session, set(named), CHARACTERS)}
        origins = _origins(proof)
        return Case(
            node=node,
            nodes=nodes,
            proof=proof,
            parts=parts,
            roles=Counter(joint.role for joint in proof.values()),
            origin_count=len(origins),
            shared_origins={id: Origin(ids[0], len(ids)) for ids in origins if len(ids) > 1 for id in ids},
            fault=None if fault_id is None else nodes[fault_id],
            fault_turn=None if fault_id is None else details.history(session, fault_id, 1).items[0],
            inputs=listed,
            conditions=Some(tuple(conditions[:ROWS]), len(conditions)),
            verdicts=details.verdicts(session, drawn, 2 * ROWS),
            labels=details.labels(session, drawn, ROWS),
            doubted=details.doubted(session, list(proof), _DOUBTS),
            conflicts=conflicts,
            others=others,
            history=details.history(session, node_id, ROWS),
            uses=details.uses(session, node.belief_id, ROWS),
            fall=fall,
        )


def outline(session: Session, node_id: int) -> dict[int, Joint]:
    joints = details.outline(session, storable_id(node_id))
    if not joints:
        raise no_such(node_id)
    return {joint.node_id: joint for joint in joints}


def storable_id(node_id: int) -> int:
    if not 0 < node_id < 2**63:
        raise no_such(node_id)
    return node_id


def no_such(node_id: int) -> BadInput:
    return BadInput(f"node {node_id}: there is no such node in this ledger")


def _origins(proof: Mapping[int, Joint]) -> list[list[int]]:
    readers = defaultdict(list)
    for id, joint in proof.items():
        if joint.origin is not None:
            readers[joint.origin].append(id)
    return list(readers.values())


def _fall(session: Session, node: Detail) -> Fall:
    found = details.dependants(session, node.node_id, DESCENDANTS)
    # Those that an agent has acted on matter most.
    rest = sorted((b for b in found.beliefs if b.belief_id != node.belief_id), key=lambda belief: not belief.used)
    falling = [belief for belief in rest if belief.status_without is None]
    kept = [belief for belief in rest if belief.status_without is not None]
    own = next((belief for belief in found.beliefs if belief.belief_id == node.belief_id), None)
    return Fall(own, Some(tuple(falling[:ROWS]), len(falling)), Some(tuple(kept[:ROWS]), len(kept)), found.complete)
