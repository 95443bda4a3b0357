"""Which records are refused, and what the others add."""

from dataclasses import replace
from graphlib import CycleError, TopologicalSorter

from model.claims import Fact, Rule, is_prose, is_routine, normal, repeats
from model.definitions import Definitions, own_period

LABELS = ("observed", "stated", "speculative")
STRONGEST = {"system": "observed", "document": "stated", "person": "stated", "model": "speculative"}


class Malformed(Exception):
    """Bad input, of which nothing is kept."""


class Refused(Exception):
    def __init__(self, failure, rule):
        self.failure, self.rule = failure, rule


def admit(state, record, checked=False):
    """Add the nodes of a record to the state, and return their ids by name, parents first."""
    _check_whole(state, record)
    before, ids = Definitions(state), {}
    after = replace(state, nodes={**state.nodes}, written={**state.written}, belief_ids={**state.belief_ids})

    def add(name):
        sent = record[name]
        for parent in sent.parents:
            if parent in record and parent not in ids:
                add(parent)
        cited = [ids.get(parent, parent) for parent in sent.parents]
        node = replace(_with_defaults(state, sent), parents=tuple(sorted(set(cited))))
        if node.is_step:
            by_id = [parent for parent in sent.parents if parent not in record]
            _check_step(before, Definitions(after), node, cited, by_id, checked)
        ids[name] = _store(after, node, marked=state.nodes.keys() & node.marks)

    for name in record:
        if name not in ids:
            add(name)
    state.nodes, state.written, state.belief_ids = after.nodes, after.written, after.belief_ids
    return ids


def _with_defaults(state, node):
    if node.is_step:
        return replace(node, claim=normal(node.claim), label="speculative" if node.label == "speculative" else None)
    label = "speculative" if node.parents or node.marks else node.label or STRONGEST[state.kinds[node.source]]
    role = node.role or ("rule" if isinstance(node.claim, Rule) else "evidence")
    return replace(node, claim=normal(node.claim), label=label, role=role)


def _identity(node):
    return replace(node, valid_from=node.timestamp) if node.valid_from is None else node


def _store(state, node, marked):
    legible = {node_id: other for node_id, other in state.written.items() if node_id not in state.erased}
    for node_id, other in legible.items():
        if _identity(other) == _identity(node):
            return node_id
    node_id = len(state.nodes) + 1
    state.written[node_id] = node
    state.nodes[node_id] = replace(node, parents=tuple(sorted({*node.parents, *marked})))
    same_claim = (state.belief_ids[other] for other in legible if legible[other].claim == node.claim)
    state.belief_ids[node_id] = next(same_claim, node_id)
    return node_id


def _check_whole(state, record):
    inputs = [node for node in record.values() if not node.is_step]
    steps = [node for node in record.values() if node.is_step]
    for node in inputs:
        keyed = isinstance(node.claim, Fact) and node.claim.holds and node.claim.predicate in state.latest_by
        if not own_period(node) or (keyed and node.role in (None, "evidence") and node.timestamp is None):
            raise Malformed

    if any(node.record in state.barred_origins for node in inputs):
        raise Refused("R-17", "erased origin")
    if any(state.erased & {*node.parents, *node.marks} for node in record.values()):
        raise Refused("R-17", "erased parent")

    for node in inputs:
        if node.source not in state.kinds:
            raise Refused("R-14", "unknown source")
        if node.label not in (None, *LABELS[LABELS.index(STRONGEST[state.kinds[node.source]]) :]):
            raise Refused("R-14", "label of an input")
    if any(node.label in ("observed", "stated") for node in steps):
        raise Refused("R-14", "label of a step")

    if not all(node.parents for node in steps):
        raise Refused("R-3", "no parents")
    if not all(parent in record or parent in state.nodes for node in record.values() for parent in node.parents):
        raise Refused("R-3", "unknown parent")

    try:
        TopologicalSorter({name: node.parents for name, node in record.items()}).prepare()
    except CycleError:
        raise Refused("R-16", "loop") from None


def _check_step(before, now, step, cited, by_id, checked):
    """A parent has fallen if it had `before` the record: one that the record itself supersedes may still be cited."""
    if any((step.claim, other) in now.state.barred_steps for other in now.ancestors(step)):
        raise Refused("R-17", "erased step")

    if any(repeats(step.claim, now.nodes[other].claim) for other in now.ancestors(step)):
        raise Refused("R-16", "repeats an ancestor")

    origins = [origin for parent in cited for origin in now.reported_origins(parent)]
    if step.transform == "aggregation" and len(origins) > len(set(origins)):
        raise Refused("R-15", "shared origin")

    documents = now.dated_documents(step)
    for parent in by_id:
        if before.standings[parent] == "verification_failed":
            raise Refused("R-3", "failed parent")
        if before.standings[parent] in ("retracted", "superseded", "undermined"):
            raise Refused("R-17", "fallen parent")
        if before.statuses[parent] == "expired" and parent not in documents:
            raise Refused("R-17", "expired parent")

    # Unless the step is known to need all its parents, the event of any of them may be its support's.
    needs_all = is_prose(step.claim) or (
        checked and is_routine(step.claim, [now.nodes[it].claim for it in step.parents])
    )
    events = [event for parent in step.parents if (event := now.event(parent)) is not None]
    bound = [parent for parent in step.parents if needs_all or now.has_period(parent)]
    if events and not all(
        any(it in now.binding(parent) for it in ([max(events)] if needs_all else events)) for parent in bound
    ):
        raise Refused("R-7", "document of another period")
    if not now.period(step):
        raise Refused("R-7", "no overlap")
