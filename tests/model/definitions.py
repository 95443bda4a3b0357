"""What a state means. Each method is a definition, worked out from nothing whenever it is asked for."""

from dataclasses import dataclass
from functools import cached_property
from math import inf

from model.claims import NOW, Fact

BELIEF_ORDER = (
    "supported",
    "conditional",
    "contradicted",
    "pending",
    "expired",
    "undermined",
    "superseded",
    "retracted",
    "verification_failed",
)
GRADERS = ("exact", "human", "model")


@dataclass(frozen=True)
class Period:
    start: float = -inf
    end: float = inf

    def __and__(self, other):
        return Period(max(self.start, other.start), min(self.end, other.end))

    def __bool__(self):
        return self.start < self.end

    def __contains__(self, hour):
        return self.start <= hour < self.end


def own_period(node):
    start = node.timestamp if node.valid_from is None else node.valid_from
    return Period(-inf if start is None else start, inf if node.valid_until is None else node.valid_until)


class Definitions:
    """Good for one state only: make another after any change."""

    def __init__(self, state):
        self.state, self.nodes = state, state.nodes

    # Lineage

    def ancestors(self, node):
        return set(node.parents).union(*(self.ancestors(self.nodes[parent]) for parent in node.parents))

    def lineage(self, node_id):
        return self.ancestors(self.nodes[node_id]) | {node_id}

    def roots(self, node_id):
        return sorted(other for other in self.lineage(node_id) if self.nodes[other].is_root)

    def origins(self, node_id):
        return {self.nodes[root].record for root in self.roots(node_id)}

    def confirming_origins(self, node_id):
        """A summary has roots, but confirms nothing."""
        node = self.nodes[node_id]
        return self.origins(node_id) if node.is_step or node.is_root else set()

    def reported_origins(self, node_id):
        """A guess is no root, but it is a report all the same."""
        return {self.nodes[other].record for other in self.lineage(node_id) if self.nodes[other].role == "evidence"}

    # Time

    def observed_at(self, node):
        under = [self.nodes[ancestor] for ancestor in self.ancestors(node)]
        stamps = [it.timestamp for it in under if it.is_root and it.label == "observed" and it.timestamp is not None]
        return max(stamps, default=None)

    def dated_documents(self, step):
        """The parents whose period applies to the events under a step, and not to the step."""
        return {
            parent
            for parent in step.parents
            if self.state.kinds.get(self.nodes[parent].source) == "document"
            and not self.nodes[parent].parents
            and (self.nodes[parent].valid_from, self.nodes[parent].valid_until) != (None, None)
            and self.observed_at(step) is not None
        }

    def period(self, node):
        period = own_period(node)
        for parent in node.parents:
            if not node.is_step:
                period &= Period(end=self.period(self.nodes[parent]).end)
            elif parent not in self.dated_documents(node):
                period &= self.period(self.nodes[parent])
        return period

    # Verdicts

    def verdict(self, node_id):
        """The highest grader's latest."""
        valid = [
            verdict
            for verdict in reversed(self.state.verdicts)
            if verdict.node_id == node_id and verdict.verifier not in self.state.revoked_verifiers
        ]
        return min(valid, key=lambda verdict: GRADERS.index(verdict.grader), default=None)

    def assurance(self, node_id):
        """None while a step under it has not passed."""
        verdicts = [self.verdict(other) for other in self.lineage(node_id) if self.nodes[other].is_step]
        if not all(verdict and verdict.passed for verdict in verdicts):
            return None
        return max((verdict.grader for verdict in verdicts), key=GRADERS.index, default="exact")

    def confidence(self, node_id):
        lineage = self.lineage(node_id)
        deciding = [it for it in map(self.verdict, lineage) if it and it.grader == "model"]
        passes = [
            it
            for it in self.state.verdicts
            if it.grader == "model" and it.passed and it.verifier not in self.state.revoked_verifiers
            if any(it.node_id == other.node_id for other in deciding)
        ]
        scores = [it.score for it in deciding + passes if it.score is not None]
        return min([self.nodes[other].confidence for other in lineage] + scores)

    def label(self, node_id):
        if not self.nodes[node_id].is_step:
            return self.nodes[node_id].label
        return "inferred" if node_id in self.state.once_supported else "speculative"

    # What is true of a node itself

    def is_retracted(self, node_id):
        return node_id in self.state.retracted or node_id in self.state.erased

    def is_condition(self, node_id):
        node, verdict = self.nodes[node_id], self.verdict(node_id)
        model_pass = verdict and verdict.grader == "model" and verdict.passed
        hearsay = self.state.kinds.get(node.source) == "person" and node.source not in self.state.trusted_sources
        return bool(
            node.label == "speculative" or node.role == "assumption" or node.assumptions or hearsay or model_pass
        )

    def is_waiting(self, node_id):
        node = self.nodes[node_id]
        return self.verdict(node_id) is None if node.is_step else (node.valid_from or 0) > NOW

    def holds_other_value(self, node, other):
        """Whether both are stamped evidence of a `latest_by` predicate, whose first argument is its key."""
        return (
            all(
                it.role == "evidence"
                and it.timestamp is not None
                and isinstance(it.claim, Fact)
                and it.claim.holds
                and it.claim.predicate in self.state.latest_by
                for it in (node, other)
            )
            and (node.claim.predicate, node.claim.args[0]) == (other.claim.predicate, other.claim.args[0])
            and _values(node.claim) != _values(other.claim)
        )

    def why_superseded(self, node_id):
        node = self.nodes[node_id]
        # What a step took to be absent is a fact about the step, so it outlasts the verdict that found it.
        windows = [window for it in self.state.verdicts if it.node_id == node_id for window in it.windows]
        if node_id in self.state.replaced:
            return "by a pack"
        for other_id, other in self.nodes.items():
            if self.is_retracted(other_id) or other_id in self.state.replaced:
                continue
            if any(window.is_refuted_by(other) for window in windows):
                return "by a late record"
            if (
                self.holds_other_value(node, other)
                and other.timestamp > node.timestamp
                and (self.is_condition(node_id) or not self.is_condition(other_id))
            ):
                return "by a later value"
        return None

    def fall(self, node_id):
        verdict = self.verdict(node_id)
        if self.is_retracted(node_id):
            return "retracted"
        if verdict and not verdict.passed:
            return "verification_failed"
        return "superseded" if self.why_superseded(node_id) else None

    # Status

    def conditions(self, node_id):
        return sorted(filter(self.is_condition, self.lineage(node_id)))

    @cached_property
    def standings(self):
        """Each node's status, were expiry and conflicts ignored."""
        falls = {node_id: self.fall(node_id) for node_id in self.nodes}

        def standing(node_id):
            if any(falls[other] for other in self.lineage(node_id)):
                return falls[node_id] or "undermined"
            if any(map(self.is_waiting, self.lineage(node_id))):
                return "pending"
            return "conditional" if self.conditions(node_id) else "supported"

        return {node_id: standing(node_id) for node_id in self.nodes}

    def why_in_conflict(self, node_id, other_id):
        node, other = self.nodes[node_id], self.nodes[other_id]
        beliefs = frozenset([self.state.belief_ids[node_id], self.state.belief_ids[other_id]])
        if self.holds_other_value(node, other) and node.timestamp == other.timestamp:
            return "by another value"
        if isinstance(node.claim, Fact) and node.claim.negated() == other.claim:
            reason = "by its negation"
        elif beliefs in self.state.declared_conflicts:
            reason = "by declaration"
        else:
            return None
        return reason if self.period(node) & self.period(other) else None

    @cached_property
    def contradicted(self):
        """Why, for each node that is."""
        live = {node_id: it for node_id, it in self.standings.items() if it in ("supported", "conditional")}
        return {
            node_id: reason
            for node_id in live
            for other_id in live
            if (live[node_id] == "conditional" or live[other_id] == "supported")
            and (reason := self.why_in_conflict(node_id, other_id))
        }

    @cached_property
    def statuses(self):
        def status(node_id):
            standing = self.standings[node_id]
            if standing not in ("supported", "conditional", "pending"):
                return standing
            if self.period(self.nodes[node_id]).end <= NOW:
                return "expired"
            if node_id in self.contradicted:
                return "contradicted"
            return "undermined" if self.lineage(node_id) & self.contradicted.keys() else standing

        return {node_id: status(node_id) for node_id in self.nodes}

    # Beliefs

    @cached_property
    def beliefs(self):
        """The nodes of each belief, the best first."""
        beliefs = {}
        for node_id in sorted(self.nodes, key=self.weakness):
            beliefs.setdefault(self.state.belief_ids[node_id], []).append(node_id)
        return beliefs

    def weakness(self, node_id):
        return (
            BELIEF_ORDER.index(self.statuses[node_id]),
            (*GRADERS, None).index(self.assurance(node_id)),
            -self.confidence(node_id),
            -self.period(self.nodes[node_id]).end,
            node_id,
        )

    def belief_status(self, belief_id):
        return self.statuses[self.beliefs[belief_id][0]]

    def confirmations(self, belief_id):
        supported = sorted(node_id for node_id in self.beliefs[belief_id] if self.statuses[node_id] == "supported")
        counted = []
        for origins in sorted(filter(None, map(self.confirming_origins, supported)), key=len):
            if not any(origins & other for other in counted):
                counted.append(origins)
        return len(counted)


def _values(fact):
    return [arg for arg in fact.args[1:] if not isinstance(arg, int)]
