"""What a state means. Each method is a definition, worked out from nothing whenever it is asked for."""

from dataclasses import dataclass, replace
from functools import cache, cached_property, reduce
from math import inf
from operator import and_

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
        self.held, self.needed, self.lineage = cache(self.held), cache(self.needed), cache(self.lineage)

    # Lineage

    def ancestors(self, node):
        return set(node.parents).union(*(self.ancestors(self.nodes[parent]) for parent in node.parents))

    def lineage(self, node_id):
        return self.ancestors(self.nodes[node_id]) | {node_id}

    def roots(self, node_id):
        return sorted(other for other in self.needed(node_id) if self.nodes[other].is_root)

    def support(self, node_id):
        verdict = node_id not in self.state.erased and self.verdict(node_id)
        return verdict.support if verdict and verdict.support else self.nodes[node_id].parents

    def lemmas(self, node_id):
        verdict = node_id not in self.state.erased and self.verdict(node_id)
        return verdict.lemmas if verdict else ()

    def needed(self, node_id):
        return {node_id}.union(*map(self.needed, self.support(node_id)))

    def is_indirect(self, node_id):
        return any(self.support(it) != self.nodes[it].parents or self.lemmas(it) for it in self.lineage(node_id))

    def origins(self, node_id):
        return {self.nodes[root].record for root in self.roots(node_id)}

    def confirming_origins(self, node_id):
        """A summary has roots, but confirms nothing."""
        node = self.nodes[node_id]
        return self.origins(node_id) if node.is_step or node.is_root else set()

    def reported_origins(self, node_id):
        """A guess is no root, but it is a report all the same."""
        reports = {*self.roots(node_id), *self.conditions(node_id)}
        return {self.nodes[other].record for other in reports if self.nodes[other].role == "evidence"}

    # Time

    def observed_at(self, node):
        under = [self.nodes[ancestor] for ancestor in self.ancestors(node)]
        stamps = [it.timestamp for it in under if it.is_root and it.label == "observed" and it.timestamp is not None]
        return max(stamps, default=None)

    def has_period(self, node_id):
        node = self.nodes[node_id]
        is_document = self.state.kinds.get(node.source) == "document" and not node.parents
        return is_document and (node.valid_from, node.valid_until) != (None, None)

    def dated_documents(self, step):
        """The parents whose period applies to the events under a step, and not to the step."""
        return {parent for parent in step.parents if self.has_period(parent) and self.observed_at(step) is not None}

    def event(self, *support):
        under = [self.nodes[root] for each in support for root in self.roots(each)]
        return max((it.timestamp for it in under if it.label == "observed" and it.timestamp is not None), default=None)

    def binding(self, *support):
        """The period of the documents under them. No conclusion here holds a time, so none is rid of it."""
        documents = [other for each in support for other in self.needed(each) if self.has_period(other)]
        return reduce(and_, (own_period(self.nodes[each]) for each in documents), Period())

    def period_of_support(self, *support):
        period = reduce(and_, (self.held(each) for each in support if not self.has_period(each)), Period())
        return period if self.event(*support) is not None else period & self.binding(*support)

    def held(self, node_id):
        """The period in which it takes part in conflicts."""
        node = self.nodes[node_id]
        if not self.is_indirect(node_id):
            return self.period(node)
        period = self.period_of_support(*self.support(node_id))
        return period if node.is_step else Period(end=period.end) & self.period(node)

    def end(self, node_id):
        return min(self.period(self.nodes[node_id]).end, self.held(node_id).end)

    def is_untimely(self, node_id):
        supports = [self.support(node_id), *(support for _, support in self.lemmas(node_id))]
        return (
            self.nodes[node_id].is_step
            and self.assurance(node_id) is not None
            and any(self.event(*each) is not None and self.event(*each) not in self.binding(*each) for each in supports)
        )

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

    def repeats(self, node_id, among=None):
        """Whether it makes a retracted step again, from inputs that include that step's."""

        def inputs(of):
            return {other for other in self.needed(of) if not self.nodes[other].is_step}

        made = [self.nodes[node_id].claim, *(fact for fact, _ in self.lemmas(node_id))]
        return (self.nodes[node_id].is_step and not self.is_retracted(node_id)) and any(
            self.nodes[other].is_step and self.nodes[other].claim in made and inputs(other) <= inputs(node_id)
            for other in self.state.retracted - self.state.erased
            if among is None or other in among
        )

    def is_condition(self, node_id):
        node, verdict = self.nodes[node_id], self.verdict(node_id)
        model_pass = verdict and verdict.grader == "model" and verdict.passed
        hearsay = self.state.kinds.get(node.source) == "person" and node.source not in self.state.trusted_sources
        return bool(
            node.label == "speculative" or node.role == "assumption" or node.assumptions or hearsay or model_pass
        )

    def is_waiting(self, node_id):
        node = self.nodes[node_id]
        if node.is_step:
            return self.verdict(node_id) is None
        return (node.valid_from or 0) > NOW or (
            self.is_keyed(node) and node.timestamp > NOW and node_id not in self.state.erased
        )

    def is_keyed(self, node):
        """Whether it is stamped evidence of a `latest_by` predicate, whose first argument is its key."""
        claim = node.claim
        is_value = isinstance(claim, Fact) and claim.holds and claim.predicate in self.state.latest_by
        return is_value and node.role == "evidence" and node.timestamp is not None

    def holds_value(self, node, other, same):
        return (
            self.is_keyed(node)
            and self.is_keyed(other)
            and (node.claim.predicate, node.claim.args[0]) == (other.claim.predicate, other.claim.args[0])
            and (_values(node.claim) == _values(other.claim)) == same
        )

    def holds_other_value(self, node, other):
        return self.holds_value(node, other, same=False)

    def is_forgotten(self, node_id):
        """An erased value is known only through a twin that still has its words."""
        _, twin = self.state.erased_values.get(node_id, (None, None))
        return node_id in self.state.erased and (twin is None or self.is_forgotten(twin))

    def why_superseded(self, node_id):
        node = self.nodes[node_id]
        # What a step took to be absent is a fact about the step, so it outlasts the verdict that found it.
        windows = [window for it in self.state.verdicts if it.node_id == node_id for window in it.windows]
        if node_id in self.state.replaced:
            return "by a pack"
        if any(window.source in self.state.void_sources for window in windows):
            return "by a retracted source"
        for other_id, other in self.nodes.items():
            counts = not self.is_retracted(other_id) and other_id not in self.state.replaced
            if any(window.is_refuted_by(other) for window in windows) and counts:
                return "by a late record"
            remains = self.state.erased_reports.get(other_id, ())
            if any(window.is_refuted_by(replace(other, claim=fact)) for fact in remains for window in windows):
                return "by an erased record"
            is_guess, _ = self.state.erased_values.get(other_id, (self.conditions(other_id), None))
            is_unlike = self.is_forgotten(other_id) and self.holds_value(node, other, same=True)
            if (
                (counts or other_id in self.state.erased_values)
                and (self.holds_other_value(node, other) or is_unlike)
                and node.timestamp < other.timestamp < NOW
                and (self.conditions(node_id) or not is_guess)
            ):
                return "by a later value"
        return None

    def fall(self, node_id):
        verdict = self.verdict(node_id)
        if self.is_retracted(node_id) or self.repeats(node_id):
            return "retracted"
        if (verdict and not verdict.passed) or self.is_untimely(node_id):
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

    def awaits_check(self, node_id):
        unjudged = (self.nodes[it].is_step and not self.verdict(it) for it in self.lineage(node_id))
        return self.standings[node_id] == "pending" and any(unjudged)

    def assertions(self, node_id):
        """Its claim, and then each lemma: with a belief, if there is one, and a period."""
        yield self.nodes[node_id].claim, self.state.belief_ids[node_id], self.held(node_id)
        for fact, support in self.lemmas(node_id):
            same = (other for other in self.nodes if self.nodes[other].claim == fact and other not in self.state.erased)
            yield fact, self.state.belief_ids.get(next(same, None)), self.period_of_support(*support)

    def why_in_conflict(self, assertion, other_id):
        claim, belief_id, period = assertion
        for other_claim, other_belief_id, other_period in self.assertions(other_id):
            if period & other_period and isinstance(claim, Fact) and claim.negated() == other_claim:
                return "by its negation"
            if period & other_period and frozenset([belief_id, other_belief_id]) in self.state.declared_conflicts:
                return "by declaration"
        return None

    @cached_property
    def contests(self):
        """Each node that takes part in conflicts, with each that is at least as strong."""
        live = {node_id: it for node_id, it in self.standings.items() if it in ("supported", "conditional")}
        return [
            (one, other) for one in live for other in live if live[one] == "conditional" or live[other] == "supported"
        ]

    @cached_property
    def contradicted(self):
        """Why, for each node that is."""

        def why(node_id, other_id):
            node, other = self.nodes[node_id], self.nodes[other_id]
            if self.holds_other_value(node, other) and node.timestamp == other.timestamp:
                return "by another value"
            return self.why_in_conflict(own[node_id], other_id)

        own = {node_id: next(self.assertions(node_id)) for node_id in self.nodes}
        return {node_id: reason for node_id, other_id in self.contests if (reason := why(node_id, other_id))}

    @cached_property
    def through_a_conflict(self):
        return {
            node_id
            for node_id, other_id in self.contests
            if self.lemmas(node_id)
            if any(self.why_in_conflict(lemma, other_id) for lemma in [*self.assertions(node_id)][1:])
        }

    @cached_property
    def statuses(self):
        def status(node_id):
            standing = self.standings[node_id]
            if standing not in ("supported", "conditional", "pending"):
                return standing
            if self.end(node_id) <= NOW:
                return "expired"
            if node_id in self.contradicted:
                return "contradicted"
            return (
                "undermined"
                if self.lineage(node_id) & (self.contradicted.keys() | self.through_a_conflict)
                else standing
            )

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
            -self.end(node_id),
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
