"""Gathers what the page of one belief says, from one snapshot."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import TypeVar

from ledger.audit.views import details
from ledger.audit.views.details import Dependant, Detail, GivenLabel, GivenVerdict, Joint, PastUse, Rivalry, Some, Turn
from ledger.audit.views.folds import Parts, fold
from ledger.core.vocabulary import Role, Status
from ledger.db.session import Session
from ledger.errors import BadInput

CHARACTERS = 600
ROWS = 20
DESCENDANTS = 2_000
OPENED_ROWS = 200
_NAMED = 3
_STANDING = (Status.SUPPORTED, Status.CONDITIONAL, Status.PENDING)
_T = TypeVar("_T")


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
    """`nodes` has the words of every node that the other fields name. `faults` are those besides the first `fault`."""

    node: Detail
    nodes: Mapping[int, Detail]
    proof: Mapping[int, Joint]
    parts: Parts
    roles: Mapping[Role | None, int]
    origin_count: int
    shared_origins: Mapping[int, Origin]
    fault: Detail | None
    fault_turn: Turn | None
    faults: Some[int]
    inputs: Some[int]
    conditions: Some[int]
    verdicts: Some[GivenVerdict]
    labels: Some[GivenLabel]
    doubted: Some[int]
    conflicts: Some[Rivalry]
    others: Some[int]
    last_turn: Turn
    history: Some[Turn]
    uses: Some[PastUse]
    fall: Fall
    fallen: Some[int]


@dataclass(frozen=True, slots=True)
class Opened:
    """One of the page's lists may be opened, to show more of its rows from some place on."""

    name: str = ""
    skipped: int = 0

    def reach(self, name: str) -> int:
        return self.skipped + OPENED_ROWS if name == self.name else ROWS

    def cut(self, name: str, rows: Sequence[_T] | Some[_T]) -> Some[_T]:
        items, total = (rows.items, rows.total) if isinstance(rows, Some) else (rows, len(rows))
        skipped = self.skipped * (name == self.name)
        return Some(tuple(items[skipped : self.reach(name)]), total, skipped)


def gather(session: Session, node_id: int, skipped_inputs: int, opened: Opened) -> Case:
    cut, reach = opened.cut, opened.reach
    with session.transaction("auditor", snapshot=True):
        proof = outline(session, node_id)
        (node,) = details.details(session, [node_id], CHARACTERS)
        at_fault = [id for id, joint in proof.items() if joint.at_fault]
        fault_id = next(iter(at_fault), None)
        conditions = [id for id, joint in proof.items() if joint.is_condition]
        parts = fold(proof, node_id, fault_id or next(iter(conditions), None))
        drawn = sorted((part for part in parts if isinstance(part, int)), key=lambda id: (id != fault_id, -id))

        inputs = [id for id, joint in proof.items() if joint.role]
        inputs.sort(key=lambda id: (id != fault_id, id not in parts, proof[id].role is not Role.EVIDENCE))
        listed = Some(tuple(inputs[skipped_inputs:][:ROWS]), len(inputs))

        by_id = {
            "faults": at_fault[1:] if node.status is Status.UNDERMINED else [],
            "conditions": conditions,
            "fallen": [] if node.status in _STANDING else details.fallen_with(session, node_id, DESCENDANTS),
        }
        faults, conditional, fallen = (cut(name, ids) for name, ids in by_id.items())
        conflicts = cut("conflicts", details.conflicts(session, drawn, reach("conflicts")))
        others = cut("others", details.other_derivations(session, node_id, reach("others")))
        fall = _fall(session, node, opened)
        named = chain(
            drawn,
            conditions[:_NAMED],
            at_fault[: _NAMED + 1],
            *(some.items for some in (listed, faults, conditional, fallen, others)),
            (rivalry.rival_id for rivalry in conflicts.items),
            (belief.node_id for belief in fall.falling.items + fall.kept.items),
        )
        nodes = {found.node_id: found for found in details.details(session, set(named), CHARACTERS)}
        origins, history = _origins(proof), details.history(session, node_id, reach("history"))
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
            faults=faults,
            inputs=listed,
            conditions=conditional,
            verdicts=cut("verdicts", details.verdicts(session, drawn, reach("verdicts"))),
            labels=cut("audits", details.labels(session, drawn, reach("audits"))),
            doubted=details.doubted(session, list(proof), ROWS),
            conflicts=conflicts,
            others=others,
            last_turn=history.items[0],
            history=cut("history", history),
            uses=cut("uses", details.uses(session, node.belief_id, reach("uses"))),
            fall=fall,
            fallen=fallen,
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


def _fall(session: Session, node: Detail, opened: Opened) -> Fall:
    found = details.dependants(session, node.node_id, DESCENDANTS)
    # Those that an agent has acted on matter most.
    rest = sorted((b for b in found.beliefs if b.belief_id != node.belief_id), key=lambda belief: not belief.used)
    falling = [belief for belief in rest if belief.status_without is None]
    kept = [belief for belief in rest if belief.status_without is not None]
    own = next((belief for belief in found.beliefs if belief.belief_id == node.belief_id), None)
    return Fall(own, opened.cut("fall", falling), opened.cut("kept", kept), found.complete)
