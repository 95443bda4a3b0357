"""A ledger in memory. It shares no code with the product, and keeps nothing that it can work out again."""

from dataclasses import dataclass, replace
from hashlib import sha256

from ledger.core import solver
from model.claims import THINGS, Fact, clash, consequences, is_prose, is_routine, satisfiable, weighs, written
from model.definitions import Definitions
from model.state import Node, State, Verdict
from model.write_rules import Malformed, admit

EXACT = ("exact", "1")
PACK_SOURCE = "log"
RULEBOOK = f"pack:{PACK_SOURCE}"


@dataclass(frozen=True)
class Entry:
    hour: int
    thing: str
    value: str

    def __str__(self):
        return f"{written(self.hour)} {self.thing} {self.value}"

    @property
    def origin(self):
        return f"entry:{sha256(str(self).encode()).hexdigest()[:32]}#1"


@dataclass(frozen=True)
class Pack:
    """Each of `extracts` is a predicate, and the value that an entry needs to give it, if any."""

    extracts: tuple
    rules: tuple
    latest_by: bool

    def facts(self, entry):
        for predicate, value in self.extracts:
            if value in (None, entry.value):
                yield Fact(predicate, (entry.thing, entry.value, entry.hour)[: ARITIES[predicate]])


ARITIES = {"p": 1, "q": 1, "state": 2, "beat": 3}
KEYED = {"state", "beat"}


class Memory:
    """Methods are named as `Ledger`'s are. They raise `Malformed` for bad input and `Refused` for a rejected record."""

    def __init__(self, sources):
        self.state = State(
            kinds={name: kind for name, (kind, _) in sources.items()},
            trusted_sources={name for name, (_, trusted) in sources.items() if trusted},
        )
        self.now = Definitions(self.state)
        self.feed = {}
        self._last_told = {}

    def _commit(self):
        self.now = Definitions(self.state)
        self.state.once_supported |= {node_id for node_id, it in self.now.statuses.items() if it == "supported"}
        for belief_id, was in self._last_told.items():
            if (status := self.now.belief_status(belief_id)) != was:
                self.feed.setdefault(belief_id, []).append((was, status))
                self._last_told[belief_id] = status

    def _node(self, node_id):
        if node_id not in self.state.nodes:
            raise Malformed
        return self.state.nodes[node_id]

    # Writing and checking

    def derive(self, record, checked):
        stored = set(self.state.nodes)
        ids = admit(self.state, record, checked and EXACT not in self.state.revoked_verifiers)
        if checked and EXACT not in self.state.revoked_verifiers:
            for node_id in set(ids.values()):
                node = self.state.nodes[node_id]
                parents = [self.state.nodes[each].claim for each in node.parents]
                verdict = self.now.verdict(node_id) if node_id in stored else None
                if node.is_step and is_routine(node.claim, parents) and not (verdict and verdict.grader == "exact"):
                    self.state.verdicts.append(Verdict(node_id, EXACT, "exact", passed=True))
        self._commit()
        if checked and any(node.is_step for node in record.values()):
            self.verify(ids.values())
        return ids

    def verify(self, node_ids):
        """In rounds, since a count waits for the verdicts on what it counts."""
        while found := [verdict for node_id in set(node_ids) - self.state.erased for verdict in self._turn(node_id)]:
            self.state.verdicts.extend(found)
            self._commit()

    def _awaits(self, node_id):
        node, verdict = self.state.nodes[node_id], self.now.verdict(node_id)
        return node.is_step and (not verdict or (not is_prose(node.claim) and verdict.grader != "exact"))

    def _turn(self, node_id):
        step, now = self.state.nodes[node_id], self.now
        if is_prose(step.claim) or not self._awaits(node_id):
            return []
        counted = [
            it for it in step.parents if self.state.nodes[it].is_step and not is_prose(self.state.nodes[it].claim)
        ]
        counts = any("at_least" in str(self.state.nodes[it].claim) for it in step.parents)
        unsettled = any(now.awaits_check(it) or (self._awaits(it) and now.assurance(it) is None) for it in counted)
        if counts and unsettled and EXACT not in self.state.revoked_verifiers:
            return []
        return self._exact_verdicts(node_id, step)

    def _pass(self, node_id, verifier, gives):
        """`gives` has the facts that follow from some parents, each with its windows. The newest are left out first."""

        def support_of(fact, kept):
            for parent in reversed(kept):
                kept = rest if fact in gives(rest := tuple(it for it in kept if it != parent)) else kept
            return kept

        claim = self.state.nodes[node_id].claim
        support = support_of(claim, self.state.nodes[node_id].parents)
        passed = gives(support).keys() - {claim, *(self.state.nodes[it].claim for it in support)}
        lemmas = tuple((fact, support_of(fact, support) if verifier == EXACT else support) for fact in passed)
        return Verdict(node_id, verifier, "exact", True, windows=gives(support)[claim], support=support, lemmas=lemmas)

    def _exact_verdicts(self, node_id, step):
        parents = [self.state.nodes[parent] for parent in step.parents]
        may_fail = not step.assumptions and not any(is_prose(parent.claim) for parent in parents)

        def gives(some, weighed=True):
            plain = [it for it in some if weighed or not weighs(self.state.nodes[it].claim)]
            return consequences([self.state.nodes[it] for it in plain], [*map(self.now.confirming_origins, plain)])

        if EXACT not in self.state.revoked_verifiers:
            origins = [self.now.confirming_origins(parent) for parent in step.parents]
            known = consequences(parents, origins)
            if clash(known):
                return [Verdict(node_id, EXACT, "exact", passed=False, failure="R-10")]
            if step.claim in known:
                return [self._pass(node_id, EXACT, gives)]
            if step.claim.negated() in known or not clash(consequences(parents, origins, step.claim.negated())):
                return [Verdict(node_id, EXACT, "exact", passed=False, failure="R-3")] * may_fail
        z3 = ("z3", solver.version())
        if z3 in self.state.revoked_verifiers:
            return []
        claims = [parent.claim for parent in parents]
        denied = [*claims, step.claim.negated()]
        if not satisfiable(claims, weighed=False):
            return [Verdict(node_id, z3, "exact", passed=False, failure="R-10")]
        if satisfiable(denied, weighed=True):
            return [Verdict(node_id, z3, "exact", passed=False, failure="R-3")] * may_fail
        passes = satisfiable(claims, weighed=True) and not satisfiable(denied, weighed=False)
        return [self._pass(node_id, z3, lambda some: gives(some, weighed=False))] if passes else []

    def judge(self, verdict):
        if not self._node(verdict.node_id).is_step:
            raise Malformed
        if verdict.node_id not in self.state.erased:
            self.state.verdicts.append(verdict)
        self._commit()

    def ingest(self, pack, entries):
        """Returns the number of new evidence nodes."""
        self.state.kinds[RULEBOOK] = "document"
        self.state.latest_by = KEYED if pack.latest_by else set()
        self._read(RULEBOOK, {"rules"}, [Node(rule, source=RULEBOOK, origin="rules") for rule in pack.rules])
        facts = [
            Node(fact, source=PACK_SOURCE, origin=entry.origin, timestamp=entry.hour)
            for entry in entries
            for fact in pack.facts(entry)
        ]
        return self._read(PACK_SOURCE, {entry.origin for entry in entries}, facts)

    def _read(self, source, origins, nodes):
        state, earlier, was_retracted = self.state, set(self.state.nodes), set(self.state.retracted)
        allowed = {f"E{place}": node for place, node in enumerate(nodes) if node.record not in state.barred_origins}
        current = set(admit(state, allowed).values())
        before = state.read - state.replaced - state.erased
        state.read |= current - earlier
        for node_id in (
            current & state.read if source == PACK_SOURCE else ()
        ):  # What was retracted of an entry stays so.
            node = state.nodes[node_id]
            had = {it: state.nodes[it].claim for it in before if state.nodes[it].record == node.record}
            kept = [claim for it, claim in had.items() if it not in was_retracted]
            gone = {claim.predicate for it, claim in had.items() if it in was_retracted}
            if gone and (not kept or (node.claim.predicate in gone and node.claim not in kept)):
                state.retracted = state.retracted | {node_id}
        state.replaced |= {it for it in state.read if state.nodes[it].record in {(source, o) for o in origins}}
        state.replaced -= current
        self._commit()
        return len(current - earlier)

    def record_use(self, node_id):
        self._node(node_id)
        belief_id = self.state.belief_ids[node_id]
        if self.state.erased.issuperset(self.now.beliefs[belief_id]):
            raise Malformed
        self._last_told[belief_id] = self.now.belief_status(belief_id)
        return belief_id, self._last_told[belief_id]

    # Changing one's mind. Each returns the new status of every node whose status changed.

    def _change(self, dry_run=False, **changed):
        before, state = self.now.statuses, replace(self.state, **changed)
        if not dry_run:
            self.state = state
            self._commit()
        return {node_id: it for node_id, it in Definitions(state).statuses.items() if it != before[node_id]}

    def retract(self, node_id, dry_run):
        self._node(node_id)
        return self._change(dry_run, retracted=self.state.retracted | {node_id})

    def retract_source(self, source, dry_run):
        inputs = {node_id for node_id, node in self.state.nodes.items() if node.source == source}
        void = self.state.void_sources
        fallen = void.get(source, set()) | (inputs - self.state.retracted)
        return self._change(dry_run, retracted=self.state.retracted | inputs, void_sources=void | {source: fallen})

    def restore(self, node_id):
        source, void = self._node(node_id).source, dict(self.state.void_sources)
        if node_id in self.state.erased or self.now.repeats(node_id):
            raise Malformed
        if node_id in void.get(source, ()):
            void[source] = void[source] - {node_id} - self.state.erased
            void = {name: fallen for name, fallen in void.items() if fallen or name != source}
        return self._change(retracted=self.state.retracted - {node_id}, void_sources=void)

    def contradict(self, node_id, other_id, withdraw):
        declared = self.state.declared_conflicts
        pair = frozenset(self._node(it) and self.state.belief_ids[it] for it in (node_id, other_id))
        if len(pair) == 1 or (withdraw and pair not in declared):
            raise Malformed
        return self._change(declared_conflicts=declared - {pair} if withdraw else declared | {pair})

    def trust_source(self, source, withdraw):
        if self.state.kinds[source] != "person":
            raise Malformed
        trusted = self.state.trusted_sources
        return self._change(trusted_sources=trusted - {source} if withdraw else trusted | {source})

    def revoke_verifier(self, name, version):
        if not any(verdict.verifier == (name, version) for verdict in self.state.verdicts):
            raise Malformed
        return self._change(revoked_verifiers=self.state.revoked_verifiers | {(name, version)})

    def erase(self, node_id):
        state, target = self.state, self._node(node_id)
        if target.is_step:
            first = {node_id}
            if node_id not in state.erased:
                under = max(self.now.roots(node_id) or target.parents)
                state.barred_steps.add((target.claim, under))
                twins = (it for it, node in state.nodes.items() if node.is_step and node.claim == target.claim)
                first |= {it for it in twins if under in self.now.ancestors(state.nodes[it])}
        else:
            first = {other_id for other_id, other in state.nodes.items() if other.record == target.record}
            state.barred_origins.add(target.record)
        gone = {other for other in state.nodes if self.now.lineage(other) & first} - state.erased
        is_watched = any(
            weighs(node.claim) and "absent" in str(node.claim)
            for it, node in state.nodes.items()
            if it not in state.erased
        )
        reports, values = dict(state.erased_reports), dict(state.erased_values)
        wrong = {it for it in state.retracted if state.nodes[it].source not in state.void_sources}
        for other in gone - wrong - state.replaced:
            node = state.nodes[other]
            if node.is_report and isinstance(node.claim, Fact):
                # What it was about is kept only if a rule's window asks.
                reports[other] = (
                    [node.claim]
                    if is_watched
                    else [replace(node.claim, args=(it,)) for it in THINGS if len(node.claim.args) == 1]
                )
            if self.now.is_keyed(node):
                left = (it for it in state.nodes if it not in gone | state.erased)
                twin = next((it for it in left if self.now.holds_value(state.nodes[it], node, same=True)), None)
                values[other] = bool(self.now.conditions(other)), twin
        retracted = state.retracted | {other for other in state.nodes if self.now.repeats(other, among=gone)}
        return self._change(
            erased=state.erased | gone, retracted=retracted, erased_reports=reports, erased_values=values
        )
